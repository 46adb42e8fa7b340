"""What every dataset yields: samples, which are photographs with their labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from odexp.core.estimator import Upgrades
from odexp.core.fingerprint import fingerprint
from odexp.core.sharing import read_only
from odexp.imaging import shapes
from odexp.imaging.photograph import Photograph
from odexp.imaging.shapes import Contour, Point


@dataclass(frozen=True, eq=False)
class Labels:
    """The experts' truth for one photograph. None means that a thing is not labelled.

    Positions are 0-based pixel centres of the photograph as displayed, with x to the right and y down. The outlines
    are read-only, because all the cells of a sweep share them.

    Parameters
    ----------
    centre : (x, y)
        The disc's centre.
    radius : float
        The radius, in pixels, of the circle with the disc's area. Where only the centre is labelled, a typical one.
    disc, cup : array of shape (n, 2), optional
        Closed outlines, x then y.
    fovea : (x, y), optional
        The fovea's centre.
    experts : tuple of arrays of shape (n, 2)
        Each expert's own outline of the disc, where there are two or more.
    expert_cups : tuple of arrays of shape (n, 2) or None
        The cup of each of those experts, in the same order, if any of them drew one.

    Examples
    --------
    >>> labels = Labels.from_outline(shapes.circle((50, 40), 10))
    >>> round(labels.radius), labels.in_disc((55, 40))
    (10, True)
    """

    centre: Point
    radius: float
    disc: Contour | None = None
    cup: Contour | None = None
    fovea: Point | None = None
    experts: tuple[Contour, ...] = ()
    expert_cups: tuple[Contour | None, ...] = ()

    upgrades: ClassVar[Upgrades] = {"0.3": lambda state: state.setdefault("expert_cups", ())}

    def __post_init__(self) -> None:
        """Keep locked copies of the outlines, so that the caller's own arrays stay writable."""
        disc, cup = (None if outline is None else np.array(outline) for outline in (self.disc, self.cup))
        experts = tuple(disc if outline is self.disc else np.array(outline) for outline in self.experts)
        cups = tuple(None if outline is None else np.array(outline) for outline in self.expert_cups)
        self.__setstate__({"disc": disc, "cup": cup, "experts": experts, "expert_cups": cups})

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """Lock the outlines again after unpickling, as on their way to a worker."""
        vars(self).update(read_only(fields))

    @classmethod
    def from_outline(
        cls, disc: Contour, cup: Contour | None = None, fovea: Point | None = None, experts: tuple[Contour, ...] = ()
    ) -> "Labels":
        """Make labels whose centre and radius are those of the disc's outline. The parameters are the class's."""
        return cls(shapes.centroid(disc), shapes.equivalent_radius(disc), disc, cup, fovea, experts)

    def in_disc(self, point: Point) -> bool:
        """Say whether an (x, y) point lies inside the disc's outline or, without one, within `radius` of its centre."""
        if self.disc is not None:
            return shapes.contains(self.disc, point)
        return bool(np.hypot(*np.subtract(point, self.centre)) <= self.radius)


@dataclass(frozen=True, eq=False)
class Sample:
    """One photograph, and what a dataset knows about it.

    Parameters
    ----------
    photograph : Photograph
        The picture, which is decoded only on request.
    labels : Labels, optional
        The truth. A method is given it for training, and never for the photographs that it is tested on.
    patient : str, optional
        The photographs of one patient stay on one side of every split.
    split : {"train", "validation", "test"}, optional
        The publisher's split, where there is one.
    fold : str, optional
        The publisher's cross-validation group, where there is one.
    source : str
        The member of a mixture that the sample came from, so that training can weigh the members.
    glaucoma : bool, optional
        The diagnosis, where the dataset gives one.

    Examples
    --------
    >>> from odexp.imaging.photograph import ArrayPhotograph
    >>> sample = Sample(ArrayPhotograph(np.zeros((80, 100)), "left eye"), Labels((50, 40), 10))
    >>> sample.name, sample.photograph.size, sample.truth.centre
    ('left eye', (100, 80), (50, 40))
    """

    photograph: Photograph
    labels: Labels | None = None
    patient: str | None = None
    split: Literal["train", "validation", "test"] | None = None
    fold: str | None = None
    source: str = ""
    glaucoma: bool | None = None

    @property
    def name(self) -> str:
        """The photograph's name, which for a file is its path."""
        return self.photograph.name

    @property
    def truth(self) -> Labels:
        """The labels, for code that can't do without them. It raises `ValueError` if there are none."""
        if self.labels is None:
            raise ValueError(f"{self.name} has no labels")
        return self.labels

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the photograph's content and of everything else here."""
        # Without diagnoses and experts' cups, the digest is the one that earlier releases recorded.
        labels = None if self.labels is None else dict(vars(self.labels))
        if labels and not labels["expert_cups"]:
            del labels["expert_cups"]
        parts: list[Any] = [self.photograph, labels, self.patient, self.split, self.fold, self.source]
        if self.glaucoma is not None:
            parts.append(self.glaucoma)
        return fingerprint(*parts)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled samples in a fixed order. It can be indexed, iterated over and given to `len`.

    Parameters
    ----------
    name : str
        What messages call it.
    samples : tuple of Sample
        The photographs with their labels.
    synthetic : bool
        True if any photograph is generated. Every table and figure made from it then says so.
    n_folds : int
        The number of folds in the published protocol for this dataset.
    notes : tuple of str
        What loading left out, and why. Runs show these to the user.
    members : dict of str to Dataset
        For a mixture, the whole of each dataset that it draws on.

    Examples
    --------
    >>> from odexp.imaging.photograph import ArrayPhotograph
    >>> dataset = Dataset("mine", (Sample(ArrayPhotograph(np.zeros((80, 100))), Labels((50, 40), 10)),))
    >>> len(dataset), dataset[0].truth.radius
    (1, 10)
    """

    name: str
    samples: tuple[Sample, ...]
    synthetic: bool = False
    n_folds: int = 10
    notes: tuple[str, ...] = ()
    members: Mapping[str, "Dataset"] = field(default_factory=dict)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the samples, by which runs on the same data find each other wherever the files lie."""
        return fingerprint(self.samples, self.n_folds)

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> Sample:
        return self.samples[index]
