"""Many files into one predictions folder: in order, on all cores, and from where the last attempt stopped."""

import hashlib
import inspect
import io
import os
import sqlite3
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import odexp
from odexp.core import storage
from odexp.core.errors import InputError, OdexpError
from odexp.core.fingerprint import fingerprint
from odexp.core.parallel import thread_pool
from odexp.detectors.base import Detector
from odexp.imaging.photograph import file_stamp
from odexp.prediction.api import answer
from odexp.prediction.folder import TABLE, OutputNames, write_file, write_mask, write_row, write_table
from odexp.prediction.journal import OUTPUTS, THUMBNAILS, Entry, Journal
from odexp.prediction.report import write_report
from odexp.prediction.result import Prediction
from odexp.prediction.thumbnails import RememberingPhotograph, thumbnail

_QUEUED_PER_THREAD = 4
_CODE_THAT_ANSWERS = ("imaging", "detectors", "prediction")

Progress = Callable[[Iterator[Entry], int, int], Iterable[Entry]]
"""Passes on entries as they finish; also given how many were finished before, and the total."""


@dataclass(frozen=True)
class Batch:
    images: Sequence[str]
    """Absolute paths, each once."""
    out: Path
    model: Detector
    model_name: str
    masks: bool = True
    threads: int = 1

    def run(self, tell: Callable[[str], None], progress: Progress) -> Counter[str]:
        """Returns the number of rows with each status. Whatever stops it, finished rows stay."""
        self._refuse_outputs_as_inputs()
        try:
            with closing(Journal(self.out)) as journal:
                return self._complete(journal, tell, progress)
        except (OSError, sqlite3.Error) as error:
            raise OdexpError(f"{self.out}: the results can't be written: {error}") from error

    def _refuse_outputs_as_inputs(self) -> None:
        outputs = [self.out.resolve() / name for name in OUTPUTS]
        prefixes = tuple(f"{output}{os.sep}" for output in outputs if output.exists())
        for image in self.images if prefixes else ():
            if f"{os.path.realpath(image)}{os.sep}".startswith(prefixes):
                raise InputError(f"{image} lies where the results are written. Choose another --out.")

    def _complete(self, journal: Journal, tell: Callable[[str], None], progress: Progress) -> Counter[str]:
        settings = fingerprint(_model_digest(self.model), self.masks)
        keys = {image: _key(image, settings) for image in self.images}
        for note in journal.keep_only(keys):
            tell(note)
        names = OutputNames(self.images, taken=(entry.name for entry in journal))
        for entry in journal:
            del keys[entry.image]
        if finished := len(self.images) - len(keys):
            tell(f"Keeping {finished} finished row(s).")

        work = self._in_order((image, key, names.take(image)) for image, key in keys.items())
        try:
            with closing(work), (self.out / TABLE).open("a", encoding="utf-8", newline="") as table:
                for entry in progress(work, finished, len(self.images)):
                    journal.add(entry)
                    write_row(table, entry.row)
                    table.flush()
        finally:
            if finished:  # new rows were added below the kept ones
                write_table(self.out / TABLE, (entry.row for entry in journal.entries(self.images)))
            counts = write_report(journal, self.images, self.model_name)
        return counts

    def _in_order(self, jobs: Iterable[tuple[str, str, str]]) -> Generator[Entry, None, None]:
        pool = thread_pool(self.threads)
        waiting: deque[Future[Entry]] = deque()
        try:
            for job in jobs:
                waiting.append(pool.submit(self._process, *job))
                if len(waiting) >= _QUEUED_PER_THREAD * self.threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _process(self, image: str, key: str, name: str) -> Entry:
        photograph = RememberingPhotograph(image)
        try:
            result = answer(self.model, photograph)
            picture = thumbnail(photograph, result)
        except Exception as error:  # one file never ends the batch
            return Entry(image, key, name, Prediction.failure(image, error).row() | {"mask": None}, None)
        finally:
            photograph.last_view = None
        mask, preview = write_mask(self.out, name, result) if self.masks else None, f"{THUMBNAILS}/{name}.jpg"
        write_file(self.out / preview, picture)
        return Entry(image, key, name, result.row() | {"mask": mask}, preview)


def _key(image: str, settings: str) -> str:
    try:
        return fingerprint(settings, file_stamp(Path(image).stat()))
    except OSError:
        return ""


def _model_digest(model: Detector) -> str:
    """Of what the model learnt and the code that runs it. `fingerprint` would parse that code, which takes longer."""
    stored = io.BytesIO()
    storage.save(model, stored)
    digest = hashlib.sha256(stored.getbuffer())
    package = Path(odexp.__file__).parent
    sources = {path for layer in _CODE_THAT_ANSWERS for path in (package / layer).rglob("*.py")}
    for path in sorted(sources | {Path(inspect.getfile(type(model)))}):
        digest.update(path.read_bytes())
    return digest.hexdigest()
