"""Draw a dataset's labels over its photographs, all on one picture."""

from collections.abc import Collection, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageDraw

from odexp.core.errors import InputError, SettingError
from odexp.core.parallel import thread_map
from odexp.datasets.sample import Sample
from odexp.imaging.drawing import ANSWER_COLOUR, CUP_COLOUR, LABEL_COLOUR, draw
from odexp.imaging.frames import Frame

MAX_TILES = 120
_SIDE, _CAPTION, _COLUMNS = 160, 18, 6
_WARNING_COLOUR = (255, 220, 0)
_SIGNATURE = "odexp check"


def require_writable(path: Path) -> None:
    """A sheet replaces an earlier sheet and nothing else, least of all a photograph or a mask."""
    if path.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise SettingError(f"{path}: the contact sheet must be a .jpg or .png file")
    try:
        with Image.open(path) as image:
            ours = image.getexif().get(ExifTags.Base.Software) == _SIGNATURE
    except OSError:
        ours = not path.exists()
    if not ours:
        raise SettingError(f"{path} exists and is not a contact sheet. Choose another --out")


def write_contact_sheet(samples: Sequence[Sample], doubted: Collection[Sample], path: Path) -> int:
    """Draw the doubted samples first and then an even spread of the rest, and return how many fitted."""
    require_writable(path)
    shown = [sample for sample in samples if sample in doubted][:MAX_TILES]
    rest = [sample for sample in samples if sample not in doubted]
    shown += [rest[i] for i in np.linspace(0, len(rest) - 1, min(len(rest), MAX_TILES - len(shown)), dtype=int)]
    width, height = 2 * _SIDE + 8, _SIDE + _CAPTION
    sheet = Image.new("RGB", (width * min(len(shown), _COLUMNS), height * -(-len(shown) // _COLUMNS)), (32, 32, 32))
    pen = ImageDraw.Draw(sheet)
    for index, (sample, tile) in enumerate(zip(shown, thread_map(_tile, shown), strict=True)):
        left, top = index % _COLUMNS * width, index // _COLUMNS * height
        sheet.paste(Image.fromarray(tile), (left, top + _CAPTION))
        caption, colour = "/".join(Path(sample.name).parts[-2:])[-42:], LABEL_COLOUR
        if sample in doubted:
            caption, colour = f"CHECK  {caption}", _WARNING_COLOUR
        pen.text((left + 2, top + 3), caption, colour, font_size=12)
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = _SIGNATURE
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        sheet.save(path, exif=exif, quality=90, subsampling=0)
    except OSError as error:
        raise InputError(f"{path}: the contact sheet can't be written ({error.strerror})") from error
    return len(shown)


def _tile(sample: Sample) -> np.ndarray:
    """Draw the whole photograph beside a close-up of its disc."""
    labels, (width, height) = sample.truth, sample.photograph.size
    whole = Frame.around(((width - 1) / 2, (height - 1) / 2), max(width, height) / _SIDE, _SIDE)
    close = Frame.around(labels.centre, 3.2 * max(labels.radius, 4) / _SIDE, _SIDE)
    view = sample.photograph.decode(min(whole.step, close.step))
    marks = [
        *((line, ANSWER_COLOUR) for line in labels.experts if line is not labels.disc),
        (labels.centre if labels.disc is None else labels.disc, LABEL_COLOUR),
        (labels.cup, CUP_COLOUR),
        (labels.fovea, ANSWER_COLOUR),
    ]
    return np.hstack([draw(view.resample(frame, cv2.BORDER_CONSTANT), marks) for frame in (whole, close)])
