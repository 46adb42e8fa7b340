"""A predictions folder, corrected or not, is a dataset."""

import numpy as np
import pytest

from odexp.core.errors import InputError
from odexp.datasets import folder
from odexp.datasets.labels import labelme
from odexp.datasets.labels.annotation import Annotation
from odexp.imaging import shapes


def export(files, number, index):
    """Write the outlines of the sample at `index` as the LabelMe file of the photograph `number`."""
    truth = files.samples[index].truth
    annotation = Annotation(f"../../../photos/{number}.jpg", (320, 240), truth.disc, truth.cup)
    files.path(f"out/saved/labelme/{number}.jpg.json").write_bytes(labelme.encode(annotation))


@pytest.fixture
def out(files):
    lines = ["image,status,disc_x,disc_y,disc_area,cup_area,mask,patient,x"]
    for index, status in enumerate(["ok", "ok", "ungradable"]):
        truth = files.samples[index].truth
        files.photograph(f"photos/{index}.jpg", index)
        files.photograph(f"out/thumbnails/{index}.jpg.jpg", index)
        files.mask(f"out/masks/{index}.jpg.png", index, (0, 128, 255))
        export(files, index, index)
        areas = [np.count_nonzero(shapes.rasterise(outline, (320, 240))) for outline in (truth.disc, truth.cup)]
        cells = [f'"{files.root}/photos/{index}.jpg"', status, *truth.centre, *areas, f"masks/{index}.jpg.png", "p", 7]
        lines.append(",".join(map(str, cells)))
    files.text("out/results.csv", "\n".join([*lines, "/gone.jpg,error"]))
    files.text("out/patients.csv", "patient,vcdr_left\np,0.4")
    return files.root / "out"


def test_the_rows_that_are_ok_become_samples(files, out):
    dataset = folder.load(out)
    files.assert_labels(dataset, [0, 1], cup=True)
    assert dataset[0].patient == dataset[1].patient is not None
    assert "another status than ok (2)" in dataset.notes[0]
    assert "model's own answers" in dataset.notes[1]


def test_a_corrected_mask_or_annotation_is_the_label(files, out):
    files.mask("out/masks/0.jpg.png", 4, (255, 128, 0))
    export(files, 1, 5)
    files.assert_labels(folder.load(out), [4, 5], cup=True)


def test_two_different_corrections_are_refused(files, out):
    files.mask("out/masks/0.jpg.png", 4, (0, 128, 255))
    export(files, 0, 5)
    with pytest.raises(InputError, match=r"different outlines.*odexp measure"):
        folder.load(out)


def test_predictions_inside_a_dataset_are_never_its_labels(files, out):
    files.text("centres.csv", "image,x,y\n0.jpg,50,60\n")
    (sample,) = folder.load(files.root).samples
    assert (sample.truth.centre, sample.truth.disc) == ((50, 60), None)
