"""List the photographs that the files and folders on a command line stand for."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from odexp.core.errors import InputError
from odexp.datasets.files import absolute, is_folder, is_hidden, walk
from odexp.datasets.predictions_folder import JOURNAL, OUTPUTS
from odexp.imaging import formats
from odexp.imaging.photograph import SUFFIXES

# These are looked for in a file with another ending, or none. Other formats' signatures also start raw files and text.
_TOLD_BY_CONTENT = ("Dicom", "Jpeg", "Png")


@dataclass
class Inputs:
    images: list[str] = field(default_factory=list)
    """Absolute paths, each once, in order. What can't be opened is here too, so that it gets a row with its error."""
    passed_over: Counter[str] = field(default_factory=Counter)
    """The number of other files in the folders, by ending."""

    def note(self) -> str:
        """Return a sentence that counts the files that were passed over, or nothing if there are none."""
        total = self.passed_over.total()
        if not total:
            return ""
        kinds = ", ".join(f"{count} {kind}" for kind, count in self.passed_over.most_common(8))
        return f"Passed over {total} {'file' if total == 1 else 'files'}, not taken for photographs: {kinds}."


def find_inputs(paths: Iterable[Path]) -> Inputs:
    """Take each file as given, and the photographs at any depth in each folder. Earlier outputs are left out."""
    inputs, given = Inputs(), [absolute(path) for path in paths]
    for path in given:
        if is_folder(path):
            _add_folder(path, inputs)
        else:
            inputs.images.append(str(path))
    inputs.images = list(dict.fromkeys(inputs.images))
    if not any(map(os.path.lexists, inputs.images)):
        named = [str(path) for path in given[:3]]
        if len(given) > 3:
            named.append("...")
        cause = "no photographs there" if any(map(os.path.lexists, given)) else "no such file or folder"
        raise InputError(f"{', '.join(named)}: {cause}. {inputs.note()}".strip())
    return inputs


def is_output(path: Path) -> bool:
    """Tell whether a file or folder is one that odexp claims in a predictions folder."""
    return (path.name in OUTPUTS or is_hidden(path)) and os.path.lexists(path.with_name(JOURNAL))


def _add_folder(folder: Path, inputs: Inputs) -> None:
    def skip(path: Path) -> bool:
        if is_output(path):
            return True
        if is_hidden(path):
            inputs.passed_over["hidden"] += 1
        return is_hidden(path)

    for path in walk(folder, skip):
        if path.suffix.lower() in SUFFIXES or is_folder(path) or _is_photograph(path):
            inputs.images.append(str(path))
        else:
            inputs.passed_over[path.suffix.lower() or "without an ending"] += 1


def _is_photograph(path: Path) -> bool:
    try:
        if path.name.upper() == "DICOMDIR" or not path.is_file():
            return False
        with path.open("rb") as file:
            return formats.identify(file.read(formats.SIGNATURE_LENGTH)) in _TOLD_BY_CONTENT
    except OSError:
        return False
