"""Generate fundus photographs. This default dataset needs no download, and is no evidence about real eyes."""

from functools import cached_property
from typing import Annotated

from annotated_types import Ge, Le

from odexp.core.estimator import Seed
from odexp.core.fingerprint import code_fingerprint, fingerprint
from odexp.datasets.sample import Dataset, Labels, Sample
from odexp.datasets.synthetic.eye import Eye, invent, paint
from odexp.imaging.frames import Frame, View
from odexp.imaging.photograph import Photograph

Side = Annotated[int, Ge(128), Le(8192)]


class SyntheticPhotograph(Photograph):
    """A generated photograph, which is drawn afresh at each decode, at just the scale asked for."""

    def __init__(self, eye: Eye) -> None:
        self.eye = eye
        self.name = f"synthetic/{eye.index:04d}"

    @property
    def size(self) -> tuple[int, int]:
        return self.eye.size

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.eye.seed, self.eye.index, self.size, code_fingerprint(__name__))

    def decode(self, max_step: float = 1) -> View:
        step = max(1, int(max_step))
        frame = Frame(0, 0, step, *(-(-side // step) for side in self.size))
        return View(paint(self.eye, frame), frame)


def load(
    n_images: Annotated[int, Ge(2)] = 24, width: Side = 600, height: Side = 450, random_state: Seed = 0
) -> Dataset:
    """Generate a dataset. A larger `n_images` adds photographs and changes none."""
    eyes = (invent(random_state, index, (width, height)) for index in range(n_images))
    samples = (
        Sample(
            SyntheticPhotograph(eye), Labels.from_outline(eye.disc, eye.cup, eye.fovea, (eye.disc, eye.second_opinion))
        )
        for eye in eyes
    )
    return Dataset("synthetic", tuple(samples), synthetic=True)
