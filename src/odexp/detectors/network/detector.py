"""The network as a detector like any other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
from annotated_types import Ge, Le, Len, Lt

from odexp.core import storage
from odexp.core.errors import SettingError
from odexp.core.estimator import Count, Positive, Seed, Upgrades
from odexp.datasets.sample import Sample
from odexp.detectors.base import Detector, ModelSource
from odexp.detectors.detection import Detection
from odexp.detectors.network import grading, inference
from odexp.detectors.network.inference import Spot
from odexp.detectors.network.inputs import CROP_PLANES, FieldMap
from odexp.detectors.network.requirements import require_training_libraries
from odexp.detectors.network.search import Search, Sighting
from odexp.detectors.network.shipped import shipped_model
from odexp.imaging import shapes

if TYPE_CHECKING:
    from odexp.detectors.network.crop_examples import Lessons
    from odexp.detectors.network.training import Regimen

Widths = Annotated[Sequence[Annotated[int, Ge(4)]], Len(3, 5)]
Probability = Annotated[float, Ge(0), Le(1)]

_CLOSING_OWN_CAMERA_SHARE = 0.75


def _upgrade_from_0_1(state: dict[str, Any]) -> None:
    """Keep an older model's answers. With no architecture it looks once, and with no error scale it grades nothing."""
    for name in ("start_from", "encoder", "other_schools", "calibration_fraction", "min_clarity", "min_confidence"):
        state.setdefault(name, getattr(Network, name))
    if "finder_" in state:
        outliners = [state.pop("outliner_")] if "outliner_" in state else []
        state |= {"outliners_": outliners, "architecture_": None, "error_scale_": None}


def _upgrade_from_0_2(state: dict[str, Any]) -> None:
    state |= {"teacher_steps": state["outliner_steps"] or 1, "closing_steps": 0, "disc_widths": {}}
    if state.get("architecture_"):
        state["architecture_"]["outliner_inputs"] = 3


@dataclass(kw_only=True, eq=False)
class Network(Detector):
    """Two networks: a finder looks at the whole field for disc and fovea, and an outliner at the disc's crop.

    It learns what its training samples have labels for, and gives no outline, cup or fovea if none had one.

    Parameters
    ----------
    start_from : str or None
        "shipped", or the file of a trained network, to fine-tune. That model's widths and schools then replace
        those given here, and no teachers are trained. Its finder is trained further only if the samples have fovea
        labels or it misses one of their discs.
    finder_steps, outliner_steps, teacher_steps : int
        The number of batches that each network is trained on. With no outliner steps there is no outliner.
    closing_steps : int
        Further batches for the outliner, at a slow rate, in which most crops keep their own camera's look.
    finder_widths, outliner_widths : sequence of int
        The channels at each level of the U-Nets.
    encoder : str or None
        A pretrained ResNet-18, by its name on Hugging Face, such as "timm/resnet18.a1_in1k", or its safetensors file.
        With it, two teachers are trained first, one of them on this encoder. They draw the discs and cups that the
        samples lack, and the outliner learns from those too.
    other_schools : sequence of str
        The members of a mixture whose experts draw cups differently. Their cups are learnt apart from the one that
        the network answers with or, if there are teachers, are resized to the teachers' convention.
    disc_widths : dict of str to float
        The members of a mixture whose experts draw discs wider than the rest, and by what factor. The network learns
        that convention only for pictures that look like that member's.
    calibration_fraction : float
        The share of the photographs with cups that is kept from the outliner, to measure its error on. If that is
        fewer than 20, none are kept, and the calibration is that of `start_from`. Without any, there is no interval
        and no disc is called ungradable.
    batch_size, learning_rate, weight_decay : int, float, float
        The optimiser's settings. Weights that were trained before move at 0.15 of the rate.
    boundary_weight : float
        The weight of the loss that charges each wrong pixel by its distance from the true edge.
    min_presence : float
        Below this probability of a disc, the answer is that there is none.
    min_clarity, min_confidence : float
        A disc is ungradable if less than this share of its detail seems to be preserved, or if its ratio is less
        likely than this to lie within 0.1 of an expert's.
    bfloat16 : bool
        Whether to train in 16 bits. That is faster where the processor has them, and far slower where it has not.
    device : {"cpu", "cuda", "mps"}
        Where to train.
    threads : int
        PyTorch's threads. More are quicker, but change the rounding and so the result.
    random_state : int
        The seed of the first weights, the examples and the calibration's share.

    Examples
    --------
    >>> tuned = Network(start_from="shipped").fit(samples)  # doctest: +SKIP
    >>> tuned.predict(["eye.jpg"])[0].vcdr_interval  # doctest: +SKIP
    """

    start_from: ModelSource | None = None
    finder_steps: Count = 300
    outliner_steps: Annotated[int, Ge(0)] = 300
    teacher_steps: Count = 300
    closing_steps: Annotated[int, Ge(0)] = 0
    finder_widths: Widths = (16, 32, 48, 64, 96)
    outliner_widths: Widths = (16, 48, 64, 96, 128)
    encoder: str | None = None
    other_schools: Sequence[str] = ()
    disc_widths: Mapping[str, Annotated[float, Ge(0.5), Le(2)]] = field(default_factory=dict)
    calibration_fraction: Annotated[float, Ge(0), Lt(1)] = 0.1
    batch_size: Annotated[int, Ge(2)] = 16
    learning_rate: Positive = 0.006
    weight_decay: Annotated[float, Ge(0)] = 0.1
    boundary_weight: Annotated[float, Ge(0)] = 0.5
    min_presence: Probability = 0.5
    min_clarity: Probability = 0.65
    min_confidence: Probability = 0.8
    bfloat16: bool = False
    device: Literal["cpu", "cuda", "mps"] = "cpu"
    threads: Count = 1
    random_state: Seed = 0

    upgrades: ClassVar[Upgrades] = {"0.2": _upgrade_from_0_1, "0.3": _upgrade_from_0_2}
    fitted_attributes = ("finds_", "finder_", "outliners_", "architecture_", "error_scale_")

    def check(self) -> None:
        require_training_libraries()
        if self.encoder and not self.start_from:
            require_training_libraries("huggingface_hub", "safetensors")

    @property
    def finds(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.finds_

    def fit(self, samples: Sequence[Sample]) -> Self:
        from odexp.detectors.network.calibration import error_scale, set_aside
        from odexp.detectors.network.crop_examples import Lessons
        from odexp.detectors.network.training import train_finder, train_outliner

        start = self._starting_model()
        labelled = {part for part in ("disc", "cup", "fovea") for s in samples if getattr(s.truth, part) is not None}
        learnable = ("disc", "cup", "fovea") if self.outliner_steps else ("fovea",)
        finds = tuple(part for part in learnable if part in labelled or (start and part in start.finds_))
        built = dict((start and start.architecture_) or self._architecture())
        curves: dict[str, float | list[float]] = {}

        # Training a finder that already does its job on a few photographs would only make it forget.
        if start and "fovea" not in labelled and start._finds_every_disc(samples):
            finder = start.finder_
        else:
            finder, curves["finder_loss"] = train_finder(
                samples, self._regimen(self.finder_steps), built["finder_widths"], start.finder_ if start else None
            )
        outliners, scale = (start.outliners_, start.error_scale_) if start else ([], None)
        if "disc" in finds and "disc" in labelled:
            schools = built["other_schools"]
            training, held_out = set_aside(samples, self.calibration_fraction, schools, self.random_state)
            lessons = Lessons(training, schools, self.disc_widths)
            if self.encoder and not start:
                lessons = self._with_teachers_labels(lessons, finder, self.encoder, curves)
                built["other_schools"] = lessons.other_schools
            design = built["outliner_widths"], built["outliner_inputs"]
            # A model of odexp 0.2 may hold a ResNet's outliner before its small one. Only the small one goes on.
            earlier = outliners[-1] if outliners else None
            outliner, curves["outliner_loss"] = train_outliner(
                lessons, self._regimen(self.outliner_steps), *design, earlier
            )
            if self.closing_steps:
                as_taken = replace(lessons, own_camera_share=_CLOSING_OWN_CAMERA_SHARE)
                outliner, curves["closing_loss"] = train_outliner(
                    as_taken, self._regimen(self.closing_steps), *design, outliner
                )
            outliners = [outliner]
            if held_out and (measured := error_scale(held_out, finder, outliners)):
                curves["error_scale"] = scale = measured

        self.finds_: tuple[str, ...] = finds
        self.finder_: bytes = finder
        self.outliners_: list[bytes] = outliners if "disc" in finds else []
        self.architecture_: dict[str, Any] | None = built
        self.error_scale_: float | None = scale
        self.curves_ = curves
        return self

    def training_log(self) -> dict[str, float | list[float]]:
        return self.curves_

    def detect(self, sample: Sample) -> Detection:
        search, found = self._look(sample)
        if found.presence < self.min_presence:
            return Detection(field_width=search.field_width)
        return self._graded(self._answer(search, found), search, found)

    def locate(self, sample: Sample) -> Detection:
        """Return the likeliest place for a disc, however unlikely, with a circle of the size that the finder sees."""
        search, found = self._look(sample)
        return replace(self._answer(search, found), disc=shapes.circle(found.centre, found.spot.radius))

    def stages(self, sample: Sample) -> dict[str, np.ndarray]:
        _, found = self._look(sample)
        planes = FieldMap.DISC, FieldMap.FOVEA
        stages = {f"{plane.name.lower()} belief": inference.belief_map(found.maps, plane) for plane in planes}
        if outline := found.outline:
            stages |= {"crop": outline.crop.pixels, "disc": outline.beliefs[0], "cup": outline.beliefs[1]}
        return stages

    def _look(self, sample: Sample) -> tuple[Search, Sighting]:
        search = Search(sample.photograph, self.finder_, self.outliners_)
        found = search.whole_field()
        if self.architecture_ is not None and not found.is_sure:
            in_tile = search.tiles()
            if in_tile and in_tile.presence > found.presence:
                found = in_tile
        return search, found

    def _answer(self, search: Search, found: Sighting) -> Detection:
        outline = found.outline
        fovea = found.fovea if "fovea" in self.finds_ else None
        return Detection(
            centre=found.centre,
            disc=outline.disc if outline else None,
            cup=outline.cup if outline and "cup" in self.finds_ else None,
            fovea=fovea,
            eye=_eye(found.centre, fovea, found.spot) if "fovea" in self.finds_ else None,
            confidence=found.presence * (outline.expected_dice if outline else 1),
            window=outline.crop.frame if outline else None,
            field_width=search.field_width,
        )

    def _graded(self, detection: Detection, search: Search, found: Sighting) -> Detection:
        """Add the interval and the calibrated confidence, and the cause if the disc can't be measured."""
        quality = found.outline.quality if found.outline else None
        if self.error_scale_ is None or quality is None or detection.disc is None:
            return detection
        error = self.error_scale_ * quality.error
        confidence = found.presence * grading.chance_within_tolerance(error)
        cause = ""
        if second := search.second_disc(found):
            cause = grading.two_discs(found.centre, second)
        elif grading.is_cut_off(detection.disc, search.field):
            cause = grading.CUT_OFF
        elif quality.clarity < self.min_clarity:
            cause = grading.FLAWS[quality.flaw]
        elif confidence < self.min_confidence or detection.cup is None:
            cause = grading.UNCLEAR_CUP
        if cause:
            return replace(detection, confidence=confidence, ungradable=True, message=cause)
        ratio = grading.ratio_of(detection.cup, detection.disc)
        return replace(detection, confidence=confidence, vcdr_interval=grading.interval(ratio, error))

    def built_on(self) -> list[Detector]:
        start = self._starting_model()
        return [start] if start else []

    def _architecture(self) -> dict[str, Any]:
        """Return what must be known to build the networks again, for further training."""
        names = "finder_widths", "outliner_widths", "other_schools"
        return {name: getattr(self, name) for name in names} | {"outliner_inputs": CROP_PLANES}

    def _regimen(self, steps: int) -> "Regimen":
        from odexp.detectors.network.loop import Recipe
        from odexp.detectors.network.training import Regimen

        recipe = Recipe(steps, self.batch_size, self.bfloat16, self.device, self.threads, self.random_state)
        return Regimen(recipe, self.learning_rate, self.weight_decay, self.boundary_weight)

    def _with_teachers_labels(
        self, lessons: "Lessons", finder: bytes, encoder: str, curves: dict[str, float | list[float]]
    ) -> "Lessons":
        """Train two teachers, add their learning curves to `curves`, and let them fill in the missing labels."""
        from odexp.detectors.network.teaching import completed
        from odexp.detectors.network.training import train_outliner, train_resnet_outliner

        regimen = self._regimen(self.teacher_steps)
        large, curves["resnet_teacher_loss"] = train_resnet_outliner(lessons, regimen, encoder)
        small, curves["small_teacher_loss"] = train_outliner(lessons, regimen, self.outliner_widths, CROP_PLANES, None)
        return completed(lessons, finder, [large, small])

    def _starting_model(self) -> "Network | None":
        if self.start_from is None:
            return None
        start = shipped_model() if self.start_from == "shipped" else storage.load(Path(self.start_from).expanduser())
        if not isinstance(start, Network) or not start.__sklearn_is_fitted__():
            raise SettingError(f"detector.start_from={self.start_from} is not a trained network")
        if start.architecture_ is None:
            raise SettingError(
                f"detector.start_from={self.start_from} was saved by odexp 0.1, in a form that can predict but can't "
                "be trained further. Start from the shipped model, or train that one again"
            )
        return start

    def _finds_every_disc(self, samples: Sequence[Sample]) -> bool:
        answers = zip(samples, self.predict(samples), strict=True)
        return all(answer.centre is not None and sample.truth.in_disc(answer.centre) for sample, answer in answers)


def _eye(centre: shapes.Point, fovea: shapes.Point | None, spot: Spot) -> Literal["left", "right"] | None:
    """A left eye's fovea is to the right of its disc. With none in view, the disc's own look decides, if clear."""
    if fovea is not None:
        across, down = np.subtract(fovea, centre)
        return None if abs(across) < abs(down) else "left" if across > 0 else "right"
    return "left" if spot.fovea_is_right > 0.9 else "right" if spot.fovea_is_right < 0.1 else None
