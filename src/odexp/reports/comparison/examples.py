"""Draw the same photographs under every method."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import cv2
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from odexp.core.errors import InputError, OdexpError, SettingError
from odexp.core.text import without_spreadsheet_mark
from odexp.datasets.sample import Dataset, Sample
from odexp.detectors.detection import Detection
from odexp.evaluation.catalogue import METRICS, Metric
from odexp.evaluation.scoring import describe_samples
from odexp.imaging.drawing import ANSWER_COLOUR, CUP_COLOUR, LABEL_COLOUR
from odexp.imaging.frames import Frame, View
from odexp.reports.comparison.comparison import Comparison
from odexp.reports.comparison.entries import Entry
from odexp.reports.comparison.figures import MOST_METHODS
from odexp.reports.comparison.matching import TestSet, some
from odexp.reports.comparison.methods import Method
from odexp.reports.comparison.tables import SEEN
from odexp.reports.rendering.figures import WIDTH, colour, draw_outline, show

RULES = {
    "spread": "the best, the upper quartile, the median, the lower quartile and the worst by the methods' mean {}",
    "worst": "the worst by the methods' mean {}",
    "disagreement": "those on which the methods differ most in {}",
}
_COUNT = 5
_SIDE = 300  # pixels of a close-up
_RADII = 3.6  # the width of a close-up
_NAMES = 1.3  # inches for the methods' names
_KEY = (
    "White: the label. Light blue: the method's disc. Dark blue: its cup. Each picture is of one seed, with its score."
)


@dataclass(frozen=True, eq=False)
class ExamplePage:
    test_set: TestSet
    figure: Figure
    caption: str


def example_pages(comparison: Comparison, choice: Sequence[str], gaps: list[str]) -> Iterator[ExamplePage]:
    """Yield the pages for `choice`, which is one rule or the names of photographs. `gaps` gets what can't be drawn."""
    is_rule = len(choice) == 1 and choice[0] in RULES
    named = {} if is_rule else _named(comparison.test_sets, choice)
    datasets: dict[str, Dataset] = {}
    for test_set in comparison.test_sets:
        methods = [method for method in comparison.methods if method in test_set.entries][:MOST_METHODS]
        metric = _telling_metric(comparison, test_set)
        if is_rule:
            photographs, how = _by_rule(test_set, methods, metric, choice[0])
        else:
            photographs, how = named.get(test_set, []), "The photographs were picked by name."
        if len(methods) < len(test_set.entries):
            how += f" These are the first {len(methods)} of {len(test_set.entries)} methods."
        for start in range(0, len(photographs), _COUNT):
            try:
                samples = _samples(test_set, photographs[start : start + _COUNT], datasets)
            except OdexpError as error:
                gaps.append(f"No examples of {test_set.name}: {error}")
                break
            figure, has_seen = _figure(test_set, methods, metric, samples, gaps)
            seen = f" {SEEN} The model was trained on this photograph." if has_seen else ""
            yield ExamplePage(test_set, figure, f"{how} {_KEY}{seen}")


def _telling_metric(comparison: Comparison, test_set: TestSet) -> Metric:
    """Return the first metric that has a score for each photograph."""
    own = [column.metric for column in comparison.columns if column.test_set is test_set]
    return next((metric for metric in own if metric.name in test_set.rows), METRICS["centre_error"])


def _named(test_sets: Sequence[TestSet], names: Sequence[str]) -> dict[TestSet, list[str]]:
    """Find photographs by their file's name, with or without its folder and its ending."""
    known = [(one, digest, image) for one in test_sets for digest, image in _images(one).items()]
    found: dict[TestSet, list[str]] = {}
    for name in names:
        fitting = [(one, digest, image) for one, digest, image in known if name in _ways_to_name(one, image)]
        if not fitting:
            raise SettingError(
                f"{name!r} is neither a rule ({', '.join(RULES)}) nor a photograph that all the methods held out, "
                f"such as {known[0][2]}"
            )
        if len({digest for _, digest, _ in fitting}) > 1:
            candidates = some(f"{one.name}:{image}" for one, _, image in fitting)
            raise SettingError(f"{name!r} fits several photographs. Name one of: {candidates}")
        for one, digest, _ in fitting:
            found[one] = list(dict.fromkeys([*found.get(one, []), digest]))
    return found


def _images(test_set: TestSet) -> pd.Series:
    return test_set.rows.groupby("photograph")["image"].first().map(without_spreadsheet_mark)


def _ways_to_name(test_set: TestSet, image: str) -> tuple[str, ...]:
    return f"{test_set.name}:{image}", image, PurePosixPath(image).name, PurePosixPath(image).stem


def _by_rule(test_set: TestSet, methods: Sequence[Method], metric: Metric, rule: str) -> tuple[list[str], str]:
    scores = test_set.by_photograph(metric.name)
    merits = metric.merit(scores[[method.name for method in methods if method.name in scores]])
    answered = [set().union(*(entry.run.answered() for entry in test_set.entries[method])) for method in methods]
    drawable = merits.index.intersection(list(set(merits.index).intersection(*filter(None, answered))))
    how = f"The photographs are {RULES[rule].format(metric.label)}"
    if 0 < len(drawable) < len(merits):
        merits = merits.loc[drawable]
        how += f", among the {len(drawable)} for which older runs kept a model"
    if rule == "disagreement":
        order = (merits.min(axis="columns") - merits.max(axis="columns")).sort_values(kind="stable").index
    else:
        order = merits.mean(axis="columns").sort_values(ascending=rule == "worst", kind="stable").index
    if rule == "spread":
        order = order[np.unique(np.linspace(0, len(order) - 1, _COUNT).round().astype(int))]
    return order[:_COUNT].tolist(), f"{how}."


def _samples(test_set: TestSet, digests: Sequence[str], loaded: dict[str, Dataset]) -> dict[str, Sample]:
    """Load some photographs of a test set, from where its newest run found them."""
    entry = max((entry for own in test_set.entries.values() for entry in own), key=lambda entry: entry.run.started)
    dataset, images = entry.run.held_out_dataset().build(loaded), _images(test_set)
    samples = dataset.members.get(entry.dataset, dataset).samples  # A mixture itself lacks its members' test splits.
    found = {}
    for digest in digests:
        named = [sample for sample in samples if sample.name.endswith(PurePosixPath(images[digest]).name)]
        same = [s for s in named if s.photograph.fingerprint == digest and _has_labels(entry, s, dataset)]
        if not same and dataset.synthetic and len(named) == 1:
            same = named  # Its digest changes with any edit to the code, but the run's settings draw it again.
        if not same:
            raise InputError(f"{images[digest]} or its labels have changed since run {entry.run.id}.")
        found[digest] = same[0]
    return found


def _has_labels(entry: Entry, sample: Sample, dataset: Dataset) -> bool:
    """Tell whether a sample's labels are those that an entry was scored on, as far as its run recorded them."""
    if recorded := entry.labels.get(sample.photograph.fingerprint):
        return recorded == describe_samples([sample], entry.dataset)[sample]["labels"]
    return entry.dataset_digest in (None, dataset.fingerprint)


def _answers(entries: Sequence[Entry], samples: dict[str, Sample]) -> dict[str, tuple[Entry, Detection]]:
    """Return the answer for each photograph, from the first seed that has one."""
    found: dict[str, tuple[Entry, Detection]] = {}
    for entry in entries:
        answered = entry.run.answered()
        if wanted := {key: sample for key, sample in samples.items() if key in answered and key not in found}:
            found |= {key: (entry, answer) for key, answer in entry.run.answers(wanted).items()}
    return found


def _figure(
    test_set: TestSet, methods: Sequence[Method], metric: Metric, samples: dict[str, Sample], gaps: list[str]
) -> tuple[Figure, bool]:
    """Draw a row for each method, and say whether any model had seen its photograph."""
    views = {digest: _close_up(sample) for digest, sample in samples.items()}
    side = (WIDTH - _NAMES) / _COUNT
    figure = Figure(figsize=(WIDTH, len(methods) * side + 0.75))
    grid, images, has_seen = figure.subplots(len(methods), _COUNT, squeeze=False), _images(test_set), False
    for axes in grid.flat:
        axes.set_axis_off()
    for row, method in zip(grid, methods, strict=True):
        name = textwrap.fill(method.name, 22, max_lines=7, placeholder="...")
        row[0].text(-0.05, 0.5, name, transform=row[0].transAxes, ha="right", va="center", fontsize=7)
        try:
            answers = _answers(test_set.entries[method], samples)
            cause = "its release kept no outlines, and no model that held them out."
        except OdexpError as error:
            answers, cause = {}, str(error)
        if len(answers) < len(samples):
            gaps.append(f"Some examples of {method.name} on {test_set.name} are not drawn: {cause}")
        for axes, (digest, sample) in zip(row, samples.items(), strict=False):
            title = textwrap.fill(PurePosixPath(images[digest]).name, 20, max_lines=2, placeholder="...")
            show(axes, views[digest].pixels, title if method is methods[0] else "")
            axes.title.set_fontsize(6.5)
            if digest not in answers:
                _write(axes, "not kept")
                continue
            entry, answer = answers[digest]
            scores = entry.rows[entry.rows["photograph"] == digest].iloc[0]
            has_seen |= scores.get("seen") == 1
            _draw_answer(axes, views[digest], sample, answer)
            _write(axes, _caption(scores, metric, answer, views[digest]))
    return figure, has_seen


def _close_up(sample: Sample) -> View:
    frame = Frame.around(sample.truth.centre, _RADII * sample.truth.radius / _SIDE, _SIDE)
    return sample.photograph.decode(max(frame.step, 1)).resample(frame, cv2.BORDER_CONSTANT)


def _draw_answer(axes: Axes, view: View, sample: Sample, answer: Detection) -> None:
    truth = sample.truth
    for centre, disc, cup, colours in (
        (truth.centre, truth.disc, None if answer.cup is None else truth.cup, (LABEL_COLOUR, LABEL_COLOUR)),
        (answer.centre, answer.disc, answer.cup, (ANSWER_COLOUR, CUP_COLOUR)),
    ):
        draw_outline(axes, view, disc, colours[0])
        draw_outline(axes, view, cup, colours[1])
        if centre is not None and (disc is None or answer.disc is None):
            axes.plot(*view.frame.from_photograph(centre), "+", color=colour(colours[0]), markersize=6)


def _caption(scores: pd.Series, metric: Metric, answer: Detection, view: View) -> str:
    score = scores.get(metric.name, np.nan)
    words = [] if np.isnan(score) else [f"{score:.{metric.digits}f}"]
    if scores.get("seen") == 1:
        words.append(SEEN)
    if answer.centre is None:
        words.append("no answer")
    elif np.abs(view.frame.from_photograph(answer.centre) - _SIDE / 2).max() > _SIDE / 2:
        words.append("out of view")
    return " ".join(words)


def _write(axes: Axes, text: str) -> None:
    ground = {"facecolor": "black", "alpha": 0.55, "pad": 1, "linewidth": 0}
    axes.text(0.03, 0.03, text, transform=axes.transAxes, color="white", fontsize=6.5, va="bottom", bbox=ground)
