"""Fill a predictions folder from many photographs: in order, on several cores, and from where the last try stopped."""

import os
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from odexp.core.errors import InputError, OdexpError
from odexp.core.parallel import thread_pool
from odexp.datasets.predictions_folder import GALLERY, OUTPUTS, PATIENTS, RESULTS, SAVED, TRAINING
from odexp.prediction.cohort import Cohort, patients_table
from odexp.prediction.corrections import Correction, pixel_digest
from odexp.prediction.decoding import RememberingPhotograph
from odexp.prediction.folder import mask_file, shared_folder, table_line, table_lines
from odexp.prediction.gallery import gallery_page
from odexp.prediction.journal import Journal, JournalEntry, file_digest
from odexp.prediction.keeping import Keeper
from odexp.prediction.outputs import COCO, Outputs, coco_file, exported_outlines, file_content
from odexp.prediction.predictors import Predictor
from odexp.prediction.result import COLUMNS, Prediction, ResultRow
from odexp.prediction.resume import BatchPlan, Task, content_of, plan_batch, stamp_of

_QUEUED_PER_THREAD = 4

Progress = Callable[[Iterator[JournalEntry], int, int], Iterable[JournalEntry]]
"""Passes on the entries as they finish. It is also told how many were finished before, and the total."""


@dataclass(frozen=True)
class Batch:
    """Everything that `odexp predict` or `odexp measure` was asked to do."""

    images: Sequence[str]
    """Absolute paths, each once."""
    out: Path
    predictor: Predictor
    outputs: Outputs = field(default_factory=Outputs)
    cohort: Cohort = field(default_factory=Cohort)
    mm_per_pixel: float | None = None
    threads: int = 1

    def run(self, tell: Callable[[str], None], progress: Progress) -> Counter[str]:
        """Return the number of rows with each status. Whatever stops the batch, its finished rows stay."""
        self._refuse_outputs_as_inputs()
        try:
            with Journal.writing(self.out) as journal:
                keeper = Keeper(journal)
                try:
                    return self._with_earlier_formats(journal)._complete(keeper, tell, progress)
                finally:
                    if note := keeper.note():
                        tell(note)
        except OSError as error:
            raise OdexpError(f"{self.out}: the results can't be written: {error}") from error

    def _refuse_outputs_as_inputs(self) -> None:
        outputs = [self.out.resolve() / name for name in (*OUTPUTS, PATIENTS)]
        prefixes = tuple(f"{output}{os.sep}" for output in outputs if output.exists())
        if not prefixes:
            return
        for image in (*self.cohort.tables, *self.images):
            if f"{os.path.realpath(image)}{os.sep}".startswith(prefixes):
                raise InputError(f"{image} lies where the results are written. Choose another --out.")

    def _with_earlier_formats(self, journal: Journal) -> "Batch":
        """Go on saving the formats that the folder has, so that none of their files is left out of date."""
        save = self.outputs.save | {name for name in journal.recall(SAVED) if (self.out / SAVED / name).is_dir()}
        journal.remember(SAVED, sorted(save))
        return replace(self, outputs=replace(self.outputs, save=save))

    def _complete(self, keeper: Keeper, tell: Callable[[str], None], progress: Progress) -> Counter[str]:
        journal, columns = keeper.journal, (*COLUMNS, *self.cohort.columns)
        plan = plan_batch(keeper, self.images, self.predictor, self.outputs)
        for note in plan.notes:
            tell(note)
        for summary in (GALLERY, COCO, PATIENTS):
            keeper.withdraw(summary)
        keeper.replace(TRAINING, [self.predictor.training.as_file()])
        keeper.replace(RESULTS, table_lines(map(self._row, _listed(journal, plan)), columns))

        n_kept = len(self.images) - len(plan.tasks)
        counts: Counter[str] = Counter()
        try:
            with closing(self._in_order(keeper, plan.tasks)) as work, keeper.appending(RESULTS) as append:
                for entry in progress(work, n_kept, len(self.images)):
                    journal.put(entry)
                    append(table_line(map(self._row(entry).get, columns)))
        finally:
            if n_kept and plan.tasks:  # The new rows were added below the kept ones.
                keeper.replace(RESULTS, table_lines(map(self._row, _listed(journal, plan)), columns))
            rows = ((entry, self._row(entry)) for entry in _counted(_listed(journal, plan), counts))
            keeper.replace(GALLERY, gallery_page(self.out, rows, columns, self.images, self.predictor.description))
        if "coco" in self.outputs.save:
            keeper.replace(COCO, coco_file(_listed(journal, plan), shared_folder(self.images)))
        if self.cohort.subjects:
            keeper.replace(PATIENTS, patients_table(map(self._row, _listed(journal, plan)), self.cohort))
        return counts

    def _row(self, entry: JournalEntry) -> ResultRow:
        """Add what the user gave to what was measured. Neither a new scale nor a new column needs the model again."""
        row = entry.row | self.cohort.cells_of(entry.image)
        if self.mm_per_pixel is not None:
            row["mm_per_pixel"] = self.mm_per_pixel
        return row

    def _in_order(self, keeper: Keeper, tasks: Iterable[Task]) -> Generator[JournalEntry, None, None]:
        pool = thread_pool(self.threads)
        waiting: deque[Future[JournalEntry]] = deque()
        try:
            for task in tasks:
                waiting.append(pool.submit(self._do, keeper, task))
                if len(waiting) >= _QUEUED_PER_THREAD * self.threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _do(self, keeper: Keeper, task: Task) -> JournalEntry:
        """Predict one photograph and write its files."""
        photograph = RememberingPhotograph(task.image)
        # These come first, so that a file which changes in the meantime is done again next time.
        key, stamp, content = self.predictor.key(task.image), stamp_of(task.image), content_of(photograph)
        digests = {}
        try:
            prediction = self.predictor.predict(photograph)
            if task.correction is not None:
                digests[task.correction] = file_digest(self.out / task.correction) or ""
                prediction = Correction(self.out / task.correction).applied_to(prediction)
            row, has_outline = prediction.row(), prediction.disc is not None
            files = self.outputs.files(task.name, row, has_outline=has_outline, has_photograph=bool(content))
            contents = {
                file: file_content(kind, self.out / file, photograph, prediction)
                for kind, file in files.items()
                if file != task.correction
            }
        except Exception as error:  # One file never ends the batch.
            prediction, files, contents, digests = Prediction.failure(task.image, error), {}, {}, {}
        finally:
            photograph.last_view = None  # A cache may hold on to the photograph.
        digests |= {file: keeper.create(file, data) for file, data in contents.items()}
        if mask_file(task.name) not in (*contents, task.correction):
            keeper.remove(mask_file(task.name), [])  # A mask that a killed batch left would pass for a correction.
        is_exported = self.outputs.has_annotations and prediction.status != "error"
        return JournalEntry(
            name=task.name,
            image=task.image,
            key=key,
            stamp=stamp,
            content=content,
            correction=task.correction,
            row=prediction.row() | {"mask": files.get("mask")},
            size=list(prediction.size) if any(prediction.size) else None,
            files=digests,
            pixels=pixel_digest(prediction.detection, prediction.size),
            outlines=exported_outlines(prediction) if is_exported else None,
        )


def _listed(journal: Journal, plan: BatchPlan) -> Iterator[JournalEntry]:
    return (entry for entry in journal.entries(plan.names) if entry.listed)


def _counted(entries: Iterable[JournalEntry], counts: Counter[str]) -> Iterator[JournalEntry]:
    for entry in entries:
        counts[str(entry.row["status"])] += 1
        yield entry
