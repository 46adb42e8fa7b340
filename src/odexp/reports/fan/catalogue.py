"""Fan et al.'s tables and figures in order, with the runs that each takes and the claims that the paper makes."""

from collections.abc import Callable
from functools import partial

from odexp.reports import claims
from odexp.reports.claims import Claim
from odexp.reports.exhibits import Catalogue, Content, Exhibit
from odexp.reports.fan import figures, tables
from odexp.reports.fan.ablation import ABLATION_RUNS, ablation
from odexp.reports.fan.tables import FOREST, GRADED_METHODS
from odexp.reports.held_out import HeldOut, select_held_out
from odexp.reports.remedies import Experiment
from odexp.reports.selection import Query, of_detectors

_INTRODUCTION = (
    "Z. Fan, Y. Rong, X. Cai, J. Lu, W. Li, H. Lin and X. Chen, Optic Disk Detection in Fundus Image Based on "
    "Structured Learning, IEEE Journal of Biomedical and Health Informatics, 2018. Their method is structured_forest. "
    "The rivals are our readings of Morales et al. (IEEE Transactions on Medical Imaging 32(4), 2013), Walter et al. "
    "(21(10), 2002), Aquino et al. (29(11), 2010) and Lowell et al. (23(2), 2004). TP, FP, FN and TN count the pixels "
    "that are in both the answer and the expert's disc, in the answer alone, in the expert's alone, and in neither."
)
_DEFINITIONS = {
    "AOL": "Area overlap, TP / (TP + FP + FN). A missed disc scores 0.",
    "S": "Dice's coefficient, 2 TP / (2 TP + FP + FN).",
    "Ac": "Accuracy, (TP + TN) / (TP + FP + FN + TN).",
    "TPF": "The true positive fraction, TP / (TP + FN).",
    "FPF": "The false positive fraction, FP / (FP + TN).",
    "Crops": (
        "Automatic crops are the locator's. Corrected ones are the paper's protocol: where the locator missed the "
        "disc, the crop is placed on the labelled centre."
    ),
    "Grade": (
        "Excellent, Good, Fair or Poor, for a discrepancy up to 1, up to 2, up to 5, or beyond. The discrepancy is the "
        "distance from the experts' mean outline, divided by their standard deviation plus 0.5 px, averaged over 24 "
        "spokes. It depends on how well the experts agree, so datasets can't be compared."
    ),
}
_SPREAD = "Mean ± standard deviation over photographs."
_OVER_CROP = f"{_SPREAD} Measured Ac and FPF are over the crop."
_READINGS = "Measured rivals are our readings of their papers."
_OVER_PHOTOGRAPH = (
    f"{_SPREAD} Measured Ac and FPF are over the whole photograph, as the published rivals' seem to be; Fan et al.'s "
    f"own seem to be over the crop. {_READINGS}"
)
_MEDIAN = "On the held-out photograph of median AOL."
_OUTLINES = "Dashed white: the label. Blue: the answer, from an automatic crop."

_CLAIMS = [
    Claim("The forest beats Morales et al. (V, VI)", FOREST, "morales"),
    Claim("The forest beats Walter et al. (V)", FOREST, "walter"),
    Claim("The forest beats Aquino et al.'s circle (VII)", FOREST, "aquino_circle"),
    Claim("The forest beats Aquino et al.'s ellipse (VII)", FOREST, "aquino_ellipse"),
    Claim("A depth of 64 beats 4 (10a)", FOREST, f"{FOREST} max_depth=4"),
    Claim("Several trees beat 1 (10b)", FOREST, f"{FOREST} n_trees=1"),
    Claim("Many patches beat 1,000 (10c)", FOREST, f"{FOREST} n_patches=1000"),
    Claim("1,932 features beat 16 (10d)", FOREST, f"{FOREST} n_features=16"),
    Claim("256 pixel pairs beat 4 (10e)", FOREST, f"{FOREST} n_pairs=4"),
    Claim("A patch size of 32 beats 16 (10f)", FOREST, f"{FOREST} patch_size=16"),
    Claim("A label size of 16 beats 4 (10g)", FOREST, f"{FOREST} label_size=4"),
    Claim("5 components beat 1 (10h)", FOREST, f"{FOREST} n_components=1"),
]

_KFOLD = Experiment("fan_kfold", {FOREST: 1}, protocol="kfold")
_COMPARISONS = Experiment(
    "fan_comparisons",
    {FOREST: 1, "morales": 1, "walter": 1, "aquino_circle": 1, "lowell": 1, "aquino_ellipse": 4},
    protocol="kfold",
)
_HELD_OUT = partial(select_held_out, detector=FOREST, metric="aol")


def _comparison(name: str, title: str, rivals: list[str], prefer: str) -> Exhibit:
    query = Query(about=of_detectors(FOREST, *rivals), metric="aol", prefer=prefer)
    make = partial(tables.comparison, methods=[FOREST, *rivals])
    return Exhibit(name, title, _COMPARISONS, query, make, _OVER_PHOTOGRAPH, needs="aol")


def _pictures(name: str, title: str, draw: Callable[[HeldOut], Content], legend: str = _MEDIAN) -> Exhibit:
    return Exhibit(name, title, _KFOLD, _HELD_OUT, lambda chosen: draw(*chosen), legend, needs="aol")


_EXHIBITS = [
    Exhibit(
        "fan/table4",
        "Table IV. Results under cross-validation",
        _KFOLD,
        Query(about=of_detectors(FOREST), metric="aol"),
        tables.cross_validation,
        _OVER_CROP,
        needs="aol",
    ),
    _comparison("fan/table5", "Table V. Against the morphological methods", ["morales", "walter"], prefer="drions"),
    _comparison("fan/table6", "Table VI. Against Morales et al.", ["morales"], prefer="messidor"),
    Exhibit(
        "fan/table7",
        "Table VII. Against the template methods",
        _COMPARISONS,
        Query(
            about=of_detectors(FOREST, "aquino_circle", "aquino_ellipse"),
            metric="aol",
            varied=["minimisation"],
            place=tables.template_method,
        ),
        tables.overlap_intervals,
        f"The share of photographs that reach each AOL. {_READINGS}",
        needs="aol",
    ),
    Exhibit(
        "fan/table8",
        "Table VIII. Metrics within each grade",
        _KFOLD,
        Query(about=of_detectors(FOREST), metric="discrepancy", prefer="onhsd"),
        tables.metrics_by_grade,
        f"{_OVER_CROP} Measured crops are automatic.",
        needs="discrepancy",
    ),
    Exhibit(
        "fan/table9",
        "Table IX. Photographs in each grade",
        _COMPARISONS,
        Query(about=of_detectors(*GRADED_METHODS), metric="discrepancy", prefer="onhsd"),
        tables.grade_shares,
        f"The grades are {_DEFINITIONS['Grade'].partition('. ')[0]}. Measured crops are automatic. {_READINGS}",
        needs="discrepancy",
    ),
    Exhibit(
        "fan/table10",
        "Table X. Trained on one dataset, tested on another",
        Experiment("fan_cross_dataset", {FOREST: 1}, protocol="cross_dataset"),
        Query(about=of_detectors(FOREST), metric="aol", protocol="cross_dataset"),
        tables.cross_dataset,
        _OVER_CROP,
        needs="aol",
    ),
    _pictures(
        "fan/fig1",
        "Figure 1. The forest's edges against Prewitt's",
        figures.edge_detectors,
        f"{_MEDIAN} Prewitt's edges are those above twice the RMS gradient.",
    ),
    _pictures("fan/fig2", "Figure 2. Cropping", figures.cropping),
    _pictures(
        "fan/fig4",
        "Figure 4. Patches and their local segmentations",
        figures.local_structures,
        f"{_MEDIAN} The forest learns the central 16 x 16 pixels of each L.",
    ),
    _pictures(
        "fan/fig6",
        "Figure 6. A patch's features",
        figures.features,
        f"{_MEDIAN} Each of the 13 channels is stretched to its own range.",
    ),
    _pictures("fan/fig7", "Figure 7. Otsu's threshold times f", figures.thresholds),
    _pictures("fan/fig8", "Figure 8. The Hough circle", figures.circle_fit),
    Exhibit(
        "fan/fig10",
        "Figure 10. Each parameter of Table III in turn",
        Experiment("fan_ablation", {FOREST: 34}, {FOREST: 26}),
        ABLATION_RUNS,
        ablation,
        "Each point is the mean over the seeds that its whole curve has. Values are evenly spaced along each axis. "
        "LS: local segmentation. PC: principal components. Whether a difference is real is tested under Claims.",
        needs="aol",
    ),
    _pictures(
        "fan/fig11",
        "Figure 11. Examples",
        figures.examples,
        f"Evenly spread from the best AOL to the worst. {_OUTLINES}",
    ),
    Exhibit(
        "fan/fig12",
        "Figure 12. An example of each grade",
        _KFOLD,
        partial(select_held_out, detector=FOREST, metric="discrepancy", prefer="onhsd"),
        lambda chosen: figures.grade_examples(*chosen),
        f"The median discrepancy δ of each grade. {_OUTLINES}",
        needs="discrepancy",
    ),
    Exhibit(
        "fan/claims",
        "Claims. Which of Fan et al.'s claims held",
        Experiment("fan_claims", {FOREST: 27, "morales": 3, "walter": 3, "aquino_circle": 3, "aquino_ellipse": 3}),
        claims.claims_query(_CLAIMS, "aol"),
        partial(claims.verdicts, claims=_CLAIMS, scores={"AOL": "aol"}),
        f"{claims.LEGEND} Crops are automatic. {_READINGS}",
        needs="aol",
    ),
]

FAN = Catalogue("Fan et al.", _INTRODUCTION, _DEFINITIONS, _EXHIBITS)
