"""Each loader on a tiny folder in its publisher's layout, and on the real files where they are at hand."""

import numpy as np
import openpyxl
import pytest
from PIL import Image
from scipy.io import savemat

from odexp.core.errors import InputError
from odexp.datasets.duplicates import related_groups
from odexp.datasets.published import drions, drishti, idrid, idrid_centres, messidor, onhsd, palm, refuge
from odexp.imaging import shapes


def splits(dataset):
    return [sample.split for sample in dataset.samples]


@pytest.mark.parametrize("module", [drions, drishti, idrid, idrid_centres, messidor, onhsd, palm, refuge])
def test_a_missing_dataset_says_where_and_what(tmp_path, module):
    with pytest.raises(InputError) as refusal:
        module.load(tmp_path / "nothing")
    for part in (str(tmp_path / "nothing"), module.PUBLICATION.address, module.PUBLICATION.layout[0]):
        assert part in str(refusal.value)


def write_drions(files, folder):
    files.photograph(f"{folder}/images/image_001.jpg")
    for expert in (1, 2):
        points = shapes.ellipse((101, 81), 10 * expert, 10 * expert, n_points=36)
        text = "".join(f"{x:.3f} , {y:.3f}\r\n" for x, y in points)
        files.text(f"{folder}/experts_annotation/anotExpert{expert}_001.txt", text)


def test_drions_counts_from_one_and_keeps_both_experts(files):
    write_drions(files, "DRIONS-DB")
    truth = drions.load(files.root / "DRIONS-DB")[0].truth
    assert truth.centre == pytest.approx((100, 80), abs=0.01)
    assert [truth.radius, *map(shapes.equivalent_radius, truth.experts)] == pytest.approx([10, 10, 20], rel=0.01)

    files.text("DRIONS-DB/experts_annotation/anotExpert1_001.txt", "100 , 80\n" * 20)
    with pytest.raises(InputError, match="20 points"):
        drions.load(files.root / "DRIONS-DB")


def test_real_drions_keeps_an_eye_taken_twice_together(data_root):
    if not (data_root / "DRIONS-DB").is_dir():
        pytest.skip("DRIONS-DB is not under ODEXP_DATA")
    groups = related_groups(drions.load(data_root / "DRIONS-DB").samples)
    assert (len(groups), len(set(groups))) == (110, 101)
    assert groups[103] == groups[104]


def test_a_usual_name_stands_for_the_default_but_not_for_a_chosen_one(files):
    write_drions(files, "drions_db/DRIONS-DB")
    assert len(drions.load(files.root / "DRIONS-DB")) == 1
    with pytest.raises(InputError, match="not found"):
        drions.load(files.root / "DRIONS-cleaned")


def test_idrid_takes_the_disc_and_no_lesion(files):
    for index, split in enumerate(["a. Training Set", "b. Testing Set"]):
        files.photograph(f"A. Segmentation/1. Original Images/{split}/IDRiD_0{index}.jpg", index)
        truths = f"A. Segmentation/2. All Segmentation Groundtruths/{split}"
        files.mask(f"{truths}/5. Optic Disc/IDRiD_0{index}_OD.tif", index, (0, 76, 76))
        files.mask(f"{truths}/3. Hard Exudates/IDRiD_0{index}_EX.tif", 3)
    dataset = idrid.load(files.root / "IDRiD")
    files.assert_labels(dataset, [0, 1])
    assert splits(dataset) == ["train", "test"]


def test_idrid_centres_whose_names_restart(files):
    header = "Image No,X- Coordinate,Y - Coordinate,,\n"
    for index, split in enumerate(["a. Training Set", "b. Testing Set"]):
        files.photograph(f"IDRiD/C. Localization/1. Original Images/{split}/IDRiD_001.jpg", index)
        for kind, y in (("1. Optic Disc", 50), ("2. Fovea", 60)):
            name = f"IDRiD/C. Localization/2. Groundtruths/{kind} Center Location/IDRiD_{split[3:]}_Markups.csv"
            files.text(name, f"{header}IDRiD_001,{100 + index},{y},,\n,,,,\n")
    found = [(s.split, s.truth.centre, s.truth.fovea) for s in idrid_centres.load(files.root / "IDRiD").samples]
    assert found == [("train", (100, 50), (100, 60)), ("test", (101, 50), (101, 60))]


@pytest.mark.parametrize("wrapper", ["Drishti-GS1_files", "{}-20211018T055246Z-001"])
def test_drishti_takes_three_experts_of_four(files, wrapper):
    for index, (split, truths) in enumerate([("Training", "GT"), ("Test", "Test_GT")]):
        part, name = f"Drishti-GS1_files/{wrapper.format(split)}/{split}", f"drishtiGS_00{index}"
        files.photograph(f"{part}/Images/{name}.png", index)
        files.mask(f"{part}/{truths}/{name}/SoftMap/{name}_ODsegSoftmap.png", index, (0, 191, 255))
        files.mask(f"{part}/{truths}/{name}/SoftMap/{name}_cupsegSoftmap.png", index, (0, 128, 191))
    dataset = drishti.load(files.root / "Drishti-GS1_files")
    files.assert_labels(dataset, [0, 1], cup=True)
    assert splits(dataset) == ["train", "test"]


def test_palm_as_published(files):
    for index, split in enumerate(["Testing", "Training", "Validation"]):
        files.photograph(f"PALM/{split}/Images/P{index}.jpg", index)
        files.mask(f"PALM/{split}/Disc Masks/P{index}.bmp", index, (255, 0, 0))
        files.mask(f"PALM/{split}/Lesion Masks/Atrophy/P{index}.bmp", 4, (255, 0, 0))
        book = openpyxl.Workbook()
        book.active.append(["imgName", "Fovea_X", "Fovea_Y"])
        book.active.append([f"P{index}.jpg", 50 * index, 60 * index])
        book.save(files.path(f"PALM/{split}/Fovea Localization.xlsx"))
    files.photograph("PALM/Training/Images/P7.jpg")
    files.mask("PALM/Training/Disc Masks/P7.bmp", values=(255, 255, 255))
    dataset = palm.load(files.root / "PALM")
    files.assert_labels(dataset, [0, 1, 2])
    assert splits(dataset) == ["test", "train", "validation"]
    assert [sample.truth.fovea for sample in dataset.samples] == [None, (50, 60), (100, 120)]
    assert "no disc (1)" in dataset.notes[0]


def test_palm_as_the_challenge_packs_it(files):
    parts = [
        ("PALM-Training400/PALM-Training400", "PALM-Training400/PALM-Training400-Annotation-D&F", "H1"),
        ("validation/PALM-Validation400", "valid_gt/PALM-Validation-GT", "V1"),
    ]
    for index, (images, labels, stem) in enumerate(parts):
        files.photograph(f"PALM/{images}/{stem}.jpg", index)
        files.mask(f"PALM/{labels}/Disc_Masks/{stem}.bmp", index, (255, 0, 0))
        files.mask(f"PALM/{labels}/Lesion_Masks/Atrophy/{stem}.bmp", 4, (255, 0, 0))
        files.photograph(f"PALM/{labels}/Disc_Fovea_Illustration/{stem}.jpg", index)
    book = openpyxl.Workbook()
    book.active.append(["ID", "imgName", "Label", "Fovea_X", "Fovea_Y"])
    book.active.append([1, "V1.jpg", 0, 50.5, 60])
    book.save(files.path("PALM/valid_gt/PALM-Validation-GT/PM_Label_and_Fovea_Location.xlsx"))
    dataset = palm.load(files.root / "PALM")
    files.assert_labels(dataset, [0, 1])
    assert [(sample.split, sample.truth.fovea) for sample in dataset] == [("train", None), ("validation", (50.5, 60))]
    assert dataset.notes == ("PALM is incomplete here: no photograph of its test split was found.",)


def test_palm_reduced(files):
    for index, split in enumerate(["train", "val", "test"]):
        files.photograph(f"PALM-512/JPEGImages/P{index}.jpg", index)
        files.mask(f"PALM-512/Annotations/P{index}.png", index, (0, 1, 1))
        files.text(f"PALM-512/{split}_list.txt", f"JPEGImages/P{index}.jpg Annotations/P{index}.png\n")
    dataset = palm.load(files.root / "PALM")
    files.assert_labels(dataset, [0, 1, 2])
    assert splits(dataset) == ["train", "validation", "test"]


@pytest.mark.parametrize("root", ["REFUGE", "REFUGE/download {}"])
def test_refuge_as_published_and_doubled(files, root):
    parts = [
        ("REFUGE-Training400/Training400/Glaucoma", "Annotation-Training400/Annotation-Training400", "Glaucoma/", "g1"),
        ("REFUGE-Validation400/REFUGE-Validation400", "REFUGE-Validation400-GT", "", "V1"),
        ("Test400", "REFUGE-Test-GT", "G/", "T1"),
    ]
    for index, (images, labels, group, stem) in enumerate(parts):
        files.photograph(f"{root.format(index)}/{images}/{stem}.jpg", index)
        files.mask(f"{root.format(index)}/{labels}/Disc_Cup_Masks/{group}{stem}.bmp", index, (255, 128, 0))
        files.photograph(f"{root.format(index)}/{labels}/Disc_Cup_Fovea_Illustration/{stem}.jpg", index)
    dataset = refuge.load(files.root / "REFUGE")
    files.assert_labels(dataset, [0, 1, 2], cup=True)
    assert splits(dataset) == ["train", "validation", "test"]
    assert [sample.glaucoma for sample in dataset] == [True, None, True]


def test_refuge_crops(files):
    files.photograph("REFUGE-crops/images/g0001.png")
    files.mask("REFUGE-crops/masks/g0001.png", values=(255, 128, 0))
    files.assert_labels(refuge.load(files.root / "REFUGE"), [0], cup=True)


def test_messidor_with_a_table_or_masks(files):
    root, stems = files.root / "MESSIDOR", ["20051019_38557_0100_PP", "20060410_40481_0200_PP"]
    files.photograph(f"MESSIDOR/Base11/Base11/{stems[0]}.tif", 0)
    files.photograph(f"MESSIDOR/Base34/{stems[1]}.tif", 1)
    with pytest.raises(InputError, match="no disc labels"):
        messidor.load(root)
    files.text("centres.csv", f"image,x,y\n{stems[1]}.tif,30,40\n")
    assert [(s.fold, s.truth.centre) for s in messidor.load(root, files.root / "centres.csv").samples] == [
        ("Base34", (30, 40))
    ]
    for index, stem in enumerate(stems):
        files.mask(f"MESSIDOR/masks/{stem}.png", index)
    dataset = messidor.load(root)
    files.assert_labels(dataset, [0, 1])
    assert ([sample.fold for sample in dataset.samples], dataset.n_folds) == (["Base11", "Base34"], 12)


def test_onhsd_spokes(files):
    for stem in ("12-1", "12-2", "13-1"):
        files.photograph(f"ONHSD/Images/{stem}.bmp")
    for stem in ("12-1", "12-2"):
        savemat(files.path(f"ONHSD/Clinicians/{stem}_C.mat"), {"ONHCentre": [101, 81]})
        for name, radius in (("AnsuONH", 18), ("Bob", 20), ("David", 22), ("Lee", 24)):
            radii = np.full(24, radius)
            radii[6] *= name != "Lee"
            savemat(files.path(f"ONHSD/Clinicians/{stem}_{name}.mat"), {"ONHEdge": radii})
    dataset = onhsd.load(files.root / "ONHSD")
    truth = dataset[0].truth
    assert truth.disc[[0, 6, 12]] == pytest.approx(np.array([[121, 80], [100, 100], [79, 80]]))
    assert [len(line) for line in truth.experts] == [24, 24, 24, 23]
    assert [sample.patient for sample in dataset.samples] == ["onhsd/12"] * 2
    assert (dataset.n_folds, dataset.notes) == (9, ("Left out, with no label (1): Images/13-1.bmp",))


def test_real_idrid_masks_survive_the_trip_through_contours(data_root):
    dataset = idrid.load(data_root / "IDRiD")
    assert (splits(dataset).count("train"), splits(dataset).count("test")) == (54, 27)
    for sample in dataset.samples[::20]:
        (mask,) = (data_root / "IDRiD").rglob(f"{sample.photograph.path.stem}_OD.tif")
        expected = np.asarray(Image.open(mask).convert("L")) > 0
        assert np.mean(shapes.rasterise(sample.truth.disc, sample.photograph.size) != expected) < 1e-5
