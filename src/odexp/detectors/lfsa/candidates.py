"""Find the bright, disc-sized places of a photograph, and cut a grey crop around each."""

from dataclasses import dataclass

import cv2
import numpy as np

from odexp.core.fingerprint import fingerprint
from odexp.core.sharing import shared
from odexp.detectors.correlation import vertical_vessels
from odexp.imaging.field import Field, working_field
from odexp.imaging.frames import Frame, View
from odexp.imaging.photograph import Photograph

CROP_SIDE = 300
_PAPER_FIELD_WIDTH = 910  # This is the width in a MESSIDOR photograph of 1440 x 960.
_SALIENCY_STEP = 6
_CLOSING = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))  # This is nearly half as wide as a disc.
_STANDARD_SPREAD = 32  # With this many grey levels, four deviations on each side fit in a byte.


@dataclass(frozen=True)
class CandidateSearch:
    """The settings with which candidates are found. `Lfsa` describes them, and calls the count `n_candidates`."""

    count: int
    spacing: float
    green_share: float
    close_vessels: bool = False
    vessel_weight: float = 0.0


@dataclass(frozen=True, eq=False)
class Crops:
    """Grey crops around some candidates.

    Attributes
    ----------
    pixels : ndarray of uint8, shape (n, 300, 300)
        The crops, each brought to the same mean and spread.
    scales : ndarray of float, shape (n,)
        How much one grey level of each crop is in the photograph, whose brightness runs from 0 to 1.
    fingerprint : str
        A digest of both, which is computed once.
    """

    pixels: np.ndarray
    scales: np.ndarray
    fingerprint: str

    @classmethod
    def of(cls, pixels: np.ndarray, scales: np.ndarray) -> "Crops":
        return cls(pixels, scales, fingerprint(pixels, scales))


def saliency(field: Field, search: CandidateSearch) -> View:
    """Take a difference of Gaussians at the disc's size, over lit pixels only, so that the field's rim is no edge.

    Its peak lies on the disc's bright side, or on atrophy beside that. Closing the vessels and adding their density
    both draw it to the middle.
    """
    size = (max(1, side // _SALIENCY_STEP) for side in field.frame.size)
    frame = Frame(field.frame.left, field.frame.top, field.frame.step * _SALIENCY_STEP, *size)
    grey, lit = (view.resample(frame).pixels for view in _grey_and_lit(field, search.green_share))
    weight = (lit == 255).astype(np.float32)
    if search.close_vessels:
        grey = cv2.morphologyEx(grey * weight, cv2.MORPH_CLOSE, _CLOSING)
    centre, surround = (
        cv2.GaussianBlur(grey * weight, None, sigma) / (cv2.GaussianBlur(weight, None, sigma) + 1e-6)
        for sigma in np.array([0.5, 0.8]) * field.disc_radius / _SALIENCY_STEP
    )
    values = (centre - surround) * weight
    if search.vessel_weight:
        green = field.resample(frame).pixels[..., 1].astype(np.float32)
        vessels = vertical_vessels(green, cv2.erode(weight, np.ones((3, 3))))
        values += search.vessel_weight * values.max() * vessels * weight
    return View(values, frame)


def _grey_and_lit(field: Field, green_share: float) -> tuple[View, View]:
    red, green, _ = cv2.split(field.pixels)
    grey = cv2.addWeighted(red, 1 - green_share, green, green_share, 0)
    # The field's mask may reach a little into the surround, which would then be the strongest edge of a crop.
    lit = field.inside & (grey >= 0.25 * cv2.mean(grey, field.inside.astype(np.uint8))[0])
    return View(grey, field.frame), View(cv2.erode(lit.astype(np.uint8) * 255, np.ones((7, 7))), field.frame)


def find_candidates(photograph: Photograph, search: CandidateSearch) -> np.ndarray:
    """Return the (n, 2) peaks of the saliency in the photograph's pixels, with the strongest first."""
    return salient_peaks(photograph, search)[0]


@shared
def salient_peaks(photograph: Photograph, search: CandidateSearch) -> tuple[np.ndarray, np.ndarray]:
    """Return the candidates as `find_candidates` does, and the saliency at each."""
    field = working_field(photograph)
    salient = saliency(field, search)
    values = salient.pixels
    rows, columns = np.nonzero((values == cv2.dilate(values, np.ones((3, 3)))) & (values > 0.05))
    peaks = np.column_stack([columns, rows])[np.argsort(-values[rows, columns], kind="stable")]
    kept = np.empty((0, 2), int)
    while len(peaks) and len(kept) < search.count:
        kept = np.vstack([kept, peaks[0]])
        peaks = peaks[np.hypot(*(peaks - peaks[0]).T) > search.spacing * field.disc_radius / _SALIENCY_STEP]
    return salient.frame.to_photograph(kept), values[kept[:, 1], kept[:, 0]]


def cut_crops(photograph: Photograph, centres: np.ndarray, green_share: float) -> Crops:
    """Cut a crop around each centre, at the scale of the paper's photographs. Unlit pixels get the crop's mean."""
    field = working_field(photograph)
    grey, lit = _grey_and_lit(field, green_share)
    step = field.frame.step * max(field.frame.size) / _PAPER_FIELD_WIDTH
    pixels, scales = np.empty((len(centres), CROP_SIDE, CROP_SIDE), np.uint8), np.empty(len(centres))
    for index, centre in enumerate(centres):
        frame = Frame.around(centre, step, CROP_SIDE)
        crop, inside = grey.resample(frame).pixels, lit.resample(frame, cv2.BORDER_CONSTANT).pixels == 255
        mean, spread = (value.item() for value in cv2.meanStdDev(crop, mask=inside.view(np.uint8)))
        gain = _STANDARD_SPREAD / max(spread, 1)
        levels = np.clip(128.5 + gain * (np.arange(256) - mean), 0, 255).astype(np.uint8)
        pixels[index], scales[index] = np.where(inside, cv2.LUT(crop, levels), 128), 1 / (255 * gain)
    return Crops.of(pixels, scales)


@shared
def cropped_peaks(photograph: Photograph, search: CandidateSearch) -> tuple[np.ndarray, np.ndarray, Crops]:
    """Return what `salient_peaks` does, and a crop around each peak."""
    centres, saliencies = salient_peaks(photograph, search)
    return centres, saliencies, cut_crops(photograph, centres, search.green_share)


def candidate_crops(photograph: Photograph, search: CandidateSearch) -> Crops:
    """Find a photograph's candidates for the disc, and cut a crop around each.

    Parameters
    ----------
    photograph : Photograph
        The photograph, such as a sample's `photograph`.
    search : CandidateSearch
        How candidates are found. A model's own settings are its `search`.

    Returns
    -------
    Crops
        The crops, with the most salient first. Their `pixels` are read-only bytes of shape (n, 300, 300), at the scale
        at which the field of view is 910 px wide.

    Examples
    --------
    >>> import odexp
    >>> sample = odexp.load_dataset("synthetic", n_images=2, width=240, height=180)[0]
    >>> candidate_crops(sample.photograph, CandidateSearch(count=2, spacing=2.5, green_share=0.5)).pixels.shape
    (2, 300, 300)
    """
    return cropped_peaks(photograph, search)[2]
