"""Zhou et al.'s tables and figures in order, with the runs that each takes and the claims that the paper makes."""

from collections.abc import Callable
from functools import partial

from odexp.reports import claims
from odexp.reports.claims import Claim
from odexp.reports.exhibits import Catalogue, Content, Exhibit
from odexp.reports.held_out import HeldOut, select_held_out
from odexp.reports.remedies import Experiment
from odexp.reports.zhou import figures, tables
from odexp.reports.zhou.training_size import TRAINING_SIZE_RUNS, training_size

_INTRODUCTION = (
    "W. Zhou, H. Wu, C. Wu, X. Yu and Y. Yi, Automatic Optic Disc Detection in Color Retinal Images by Local Feature "
    "Spectrum Analysis, Computational and Mathematical Methods in Medicine, 2018. Their method is lfsa, and their "
    "baseline is raw_pixels. The paper does not describe how it finds candidates, so the measured candidates are our "
    "own. Measured splits are of photographs, where the paper's are of candidates."
)
_DEFINITIONS = {
    "M": "The side of a patch, in pixels.",
    "Dsize": "The number of atoms in the dictionary.",
    "Classification accuracy": (
        "The share of candidates that are rightly called disc or not, with both classes weighed equally. It leaves out "
        "the photographs with no candidate on the disc, so methods are ranked by detection rate instead."
    ),
    "Detection rate (%)": "The share of photographs whose answer lies within the disc. No answer is a miss.",
    "Candidate recall (%)": "The share of photographs with a candidate in the disc. It bounds the detection rate.",
    "R_error": "The error of a candidate that is rebuilt from the nearest atom for each of its patches.",
}
_CENTRES = "Black ring: the labelled centre. Blue cross: the answer."
_ACCURACY = "Classification accuracy (%) on balanced candidates, ± its standard deviation over the repeats."

_CLAIMS = [
    Claim("Sparse beats k-means (2 to 6)", "lfsa", "lfsa dictionary=kmeans"),
    Claim("k-means beats random (2 to 6)", "lfsa dictionary=kmeans", "lfsa dictionary=random"),
    Claim("SVM beats kNN (2 to 6)", "lfsa", "lfsa classifier=knn"),
    Claim("M = 10 beats M = 50 (3, 5)", "lfsa", "lfsa n_atoms=300 patch_size=50"),
    Claim("Spectra beat raw pixels (7)", "lfsa", "raw_pixels"),
    Claim("SVDD beats SVM, 25 discs (Fig. 7)", "lfsa classifier=svdd n_training_discs=25", "lfsa n_training_discs=25"),
]
_CLAIM_SCORES = {"Detection rate": "detection_rate", "Accuracy": "classification_accuracy"}

_DETECTION = Experiment("zhou_detection", {"lfsa": 4})
_HELD_OUT = partial(select_held_out, detector="lfsa", metric="classification_accuracy")


def _grid(patch_size: int, name: str) -> Exhibit:
    # The sizes are spelt out because the quick budget's grids hold only some of them.
    sizes = tables.published_sizes(patch_size)
    experiment = Experiment(
        "zhou_grids",
        {"lfsa": len(sizes) * len(tables.CLASSIFIERS) * len(tables.DICTIONARIES)},
        protocol="repeated_holdout",
        settings=[f"detector.patch_size={patch_size}", f"detector.n_atoms={','.join(sizes)}"],
    )
    return Exhibit(
        name,
        f"Table {name[-1]}. Dictionaries and classifiers at M = {patch_size}",
        experiment,
        tables.grid_runs(patch_size),
        partial(tables.grid, patch_size=patch_size),
        f"{_ACCURACY} The measured R_error is the RMS error per pixel on a scale of 0 to 1; "
        "the published one has no stated scale, so the two can't be compared.",
    )


def _pictures(name: str, title: str, draw: Callable[[HeldOut], Content], legend: str = "") -> Exhibit:
    return Exhibit(name, title, _DETECTION, _HELD_OUT, lambda chosen: draw(*chosen), legend)


_EXHIBITS = [
    *(_grid(patch_size, name) for patch_size, name in tables.GRID_TABLES.items()),
    Exhibit(
        "zhou/table7",
        "Table 7. Against raw grey values",
        Experiment("zhou_baseline", {"lfsa": 2, "raw_pixels": 2}, protocol="repeated_holdout"),
        tables.BASELINE_RUNS,
        tables.baseline,
        _ACCURACY,
    ),
    Exhibit(
        "zhou/table8",
        "Table 8. Discs found",
        _DETECTION,
        tables.DETECTION_RUNS,
        tables.detection,
        "Measured rates are on held-out photographs; Zhou et al.'s seems to include those trained on.",
    ),
    _pictures(
        "zhou/fig3",
        "Figure 3. Candidates",
        figures.candidates,
        "A column for each photograph, as the classifier sees it.",
    ),
    _pictures("zhou/fig4", "Figure 4. Patch sizes", figures.partitions),
    _pictures("zhou/fig5", "Figure 5. Patches and the selected dictionary", figures.dictionary),
    _pictures(
        "zhou/fig6",
        "Figure 6. Reconstructions and spectra",
        figures.spectra,
        "All errors share one scale, from none (black) to their 99th percentile (white).",
    ),
    Exhibit(
        "zhou/fig7",
        "Figure 7. SVM against SVDD by training size",
        Experiment("zhou_training_size", {"lfsa": 16}, {"lfsa": 6}, protocol="repeated_holdout"),
        TRAINING_SIZE_RUNS,
        training_size,
        "Each photograph counts once, with its mean over the repeats and over the seeds that its whole curve has.",
    ),
    _pictures(
        "zhou/fig8",
        "Figure 8. Successes",
        figures.successes,
        f"Evenly spread from the nearest answer to the farthest. {_CENTRES}",
    ),
    _pictures(
        "zhou/fig9", "Figure 9. Failures", figures.failures, f"The misses, then the farthest answers. {_CENTRES}"
    ),
    Exhibit(
        "zhou/claims",
        "Claims. Which of Zhou et al.'s claims held",
        Experiment("zhou_claims", {"lfsa": 21, "raw_pixels": 3}, protocol="repeated_holdout"),
        claims.claims_query(_CLAIMS, "detection_rate"),
        partial(claims.verdicts, claims=_CLAIMS, scores=_CLAIM_SCORES),
        f"{claims.LEGEND} The paper's claims are about classification accuracy, in which a missed disc may not count. "
        "M is 10 and Dsize is 90, except that M = 50 has the paper's best Dsize for it, 300.",
    ),
]

ZHOU = Catalogue("Zhou et al.", _INTRODUCTION, _DEFINITIONS, _EXHIBITS)
