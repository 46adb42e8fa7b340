import shutil
import unicodedata
from pathlib import Path

import pytest
from PIL import Image

from odexp.core.errors import InputError
from odexp.datasets import folder
from odexp.datasets.duplicates import related_groups


@pytest.mark.parametrize(
    ("photograph", "mask"),
    [
        ("images/{}.jpg", "masks/{}.png"),
        ("{}.JPG", "{}_mask.png"),
        ("{}.jpg", "Ground Truth/{}.bmp"),
        ("img/a.{}.png", "gt/a.{}.png"),
        ("image_{}.jpg", "mask_{}.gif"),
        ("{}.jpg", "{}_OD.tif"),
        ("{}_OD.jpg", "{}_OD-seg.png"),
        ("OD/{}.jpg", "labels/OD/{}.png"),
        ("p{}/fundus.jpg", "p{}/mask.png"),
        ("images/p{}/left.jpg", "masks/p{}/left.png"),
        ("Segmentation/1. Original Images/{}.jpg", "Segmentation/2. All Groundtruths/5. Optic Disc/{}_OD.tif"),
        ("photos 2023/Training Set/{}.jpg", "masks_v2/train/{}.png"),
        ("0. Images/p{}/left.jpg", "1. Masks/p{}/left.png"),
        ("images/Müller ({}), v2.jpg", unicodedata.normalize("NFD", "masks/MÜLLER ({}), v2.png")),
    ],
)
def test_masks_are_matched_in_the_usual_layouts(files, photograph, mask):
    for index in range(2):
        files.photograph(photograph.format(index), index)
        files.mask(mask.format(index), index)
    files.text("._0.jpg", "left by another system")
    dataset = folder.load(files.root)
    files.assert_labels(dataset, [0, 1])
    assert dataset.notes == ()
    assert Path(dataset[0].name) == files.root / photograph.format(0)


@pytest.mark.parametrize(
    "names", [("a_disc.png", "a_cup.png"), ("disc/a.png", "cup/a.png"), ("gt/OD/a.png", "gt/OC/a.png")]
)
def test_separate_cup_masks(files, names):
    files.photograph("a.jpg")
    files.mask(names[0])
    files.mask(names[1], values=(0, 0, 255))
    files.assert_labels(folder.load(files.root), [0], cup=True)


def test_folders_give_the_split_and_part_equal_stems(files):
    for index, split in enumerate(["Test", "train", "val"]):
        files.photograph(f"{split}/images/1.jpg", index)
        files.mask(f"{split}/masks/1.png", index, (255, 128, 0))
    dataset = folder.load(files.root)
    files.assert_labels(dataset, [0, 1, 2], cup=True)
    assert [sample.split for sample in dataset.samples] == ["test", "train", "validation"]


def test_all_that_is_left_out_is_named(files):
    for name in ("good", "bare", "empty"):
        files.photograph(f"train/{name}.jpg")
    files.mask("train/masks/good.png")
    files.mask("train/masks/empty.png", values=(0, 0, 0))
    files.mask("test/masks/bare.png")  # another split's mask is not this photograph's
    dataset = folder.load(files.root)
    assert len(dataset) == 1
    assert dataset.notes == (
        "Left out, with no label (1): train/bare.jpg",
        "Left out, with an empty mask and so no disc (1): masks/empty.png",
        "Masks with no photograph (1): masks/bare.png",
    )


def test_two_masks_are_refused_until_a_folder_is_chosen(files):
    files.photograph("a.jpg")
    files.mask("masks/first/a.png", 0)
    files.mask("masks/second/a.png", 1)
    with pytest.raises(InputError, match=r"two masks.*dataset\.masks="):
        folder.load(files.root)
    files.assert_labels(folder.load(files.root, masks=Path("masks/second")), [1])


def test_a_mask_for_either_of_two_photographs_is_refused(files):
    files.photograph("left/a.jpg")
    files.photograph("right/a.jpg")
    files.mask("masks/a.png")
    with pytest.raises(InputError, match="could belong to"):
        folder.load(files.root)


def test_masks_in_a_folder_of_another_name_need_naming(files):
    files.photograph("one/a.jpg")
    files.mask("two/a.png")
    with pytest.raises(InputError, match=r"no mask or centre.*dataset\.masks="):
        folder.load(files.root)
    files.assert_labels(folder.load(files.root, masks=files.root / "two"), [0])


def test_a_mask_of_another_size(files):
    files.photograph("a.jpg")
    files.mask("a_mask.png")
    mask = Image.open(files.root / "a_mask.png").copy()
    mask.resize((640, 720), Image.Resampling.NEAREST).save(files.root / "a_mask.png")
    with pytest.raises(InputError, match=r"640 x 720.*320 x 240.*resize_masks=true"):
        folder.load(files.root)
    files.assert_labels(folder.load(files.root, resize_masks=True), [0])
    mask.transpose(Image.Transpose.ROTATE_90).save(files.root / "a_mask.png")
    with pytest.raises(InputError, match="EXIF rotation"):
        folder.load(files.root, resize_masks=True)


@pytest.mark.parametrize("cell", ["photos/007.jpg", r"photos\007.JPG", r"C:\Users\me\photos\007.jpg", "007", "7"])
def test_a_table_of_centres_finds_its_photographs(files, cell):
    files.photograph("photos/007.jpg")
    files.photograph("photos/008.jpg")
    files.text("labels.csv", f"image,x,y,radius,fovea_x,fovea_y,split,age\n{cell},200.5,120,21,90,125,Testing,61\n")
    dataset = folder.load(files.root)
    (sample,) = dataset.samples
    assert (sample.name, sample.split) == (str(files.root / "photos/007.jpg"), "test")
    assert (sample.truth.centre, sample.truth.radius, sample.truth.fovea) == ((200.5, 120), 21, (90, 125))
    assert dataset.notes == (
        "Columns of labels.csv that are not used: age",
        "Left out, not in the table (1): photos/008.jpg",
    )


def test_without_a_radius_the_field_gives_a_typical_one(files):
    files.photograph("a.png")
    files.text("labels.csv", "image,x,y\na,200,120\n")
    field_width = 2 * files.samples[0].photograph.eye.field_radius
    assert folder.load(files.root / "labels.csv")[0].truth.radius == pytest.approx(0.0825 * field_width, rel=0.03)


def test_a_table_may_name_the_masks(files):
    files.photograph("x/a.jpg", 1)
    files.mask("y/b.png", 1)
    files.text("labels.csv", "image;mask\nx\\a.jpg;y\\b.png\n")
    dataset = folder.load(files.root)
    files.assert_labels(dataset, [1])
    assert dataset.notes == ()


def test_patients_group_within_a_dataset_and_survive_a_move(files, tmp_path):
    for index in range(5):
        files.photograph(f"{index // 3}/{index}.jpg", index)
        files.mask(f"{index // 3}/masks/{index}.png", index)
    files.text("0/people.csv", "image,patient\n0,P1\n1,p2\n2,p1\n")
    files.text("1/people.csv", "image,patient\n3,p1\n4,p1\n")
    first, second = folder.load(files.root / "0"), folder.load(files.root / "1")
    assert related_groups(first.samples + second.samples).tolist() == [0, 1, 0, 2, 2]
    assert folder.load(shutil.copytree(files.root / "0", tmp_path / "moved")).fingerprint == first.fingerprint


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("one/a,100,300,,", r"line 2: the centre at \(100, 300\) is outside.*swapped"),
        ("one/a,900,700,,", "outside.*resized"),
        ("one/a,0.4,0.5,,", "pixels, not fractions"),
        ("one/a,100,100,-3,", "radius of -3"),
        ("one/a,100,100,,holdout", "must be train, validation or test"),
        ("one/a,100,100,,test\ntwo/a,100,100,,", "line 3: the split is ''"),
        ("a,100,100,,", "could be .*one.* or .*two"),
        ("three/a,100,100,,", "there is no file 'three/a'"),
        ("one/a,100,100,,\none/a.jpg,90,100,,", "line 3: a.jpg is already listed"),
        ("", "no rows"),
    ],
)
def test_faulty_rows_are_refused(files, rows, message):
    files.photograph("one/a.jpg")
    files.photograph("two/a.jpg")
    files.text("labels.csv", f"image,x,y,radius,split\n{rows}\n")
    with pytest.raises(InputError, match=message):
        folder.load(files.root)


def test_a_table_that_is_not_understood_is_never_passed_over(files):
    files.photograph("a.jpg")
    files.mask("a_mask.png")
    files.text("people.csv", "Bild,Person\na,1\n")
    with pytest.raises(InputError, match=r"dataset\.table"):
        folder.load(files.root)
    assert len(folder.load(files.root, table=None)) == 1


@pytest.mark.parametrize("other", ["P\u00a01-a", "p  1\u2011a", "P\u202f1\u2013A\u200e"])
def test_one_patient_under_two_spellings(files, other):
    for index in range(3):
        files.photograph(f"{index}.jpg", index)
    files.text("t.csv", f"image,x,y,patient\n0,90,90,P 1-a\n1,90,90,P 11-a\n2,90,90,{other}\n")
    assert related_groups(folder.load(files.root).samples).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("table", "centre"),
    [
        ("left,top,width,height\na,80,50,40,44", (99.5, 71.5)),
        ("width,height,xmin,ymin,xmax,ymax\na,320,240,80,50,120,94", (99.5, 71.5)),
        ("centre_x,centre_y,width,height\na,80,50,40,44", (80, 50)),
        ("x,y,width,height\na,80,50,320,240", (80, 50)),
    ],
)
def test_a_box_gives_its_centre(files, table, centre):
    files.photograph("a.jpg")
    files.text("t.csv", f"image,{table}\n")
    assert folder.load(files.root)[0].truth.centre == centre


@pytest.mark.parametrize("sides", ["width,height", "w,h"])
def test_a_point_that_could_be_a_corner_is_refused(files, sides):
    files.photograph("a.jpg")
    files.text("t.csv", f"image,x,y,{sides}\na,80,50,40,44\n")
    with pytest.raises(InputError, match=r"line 2.*corner or its centre.*left and top"):
        folder.load(files.root)


def test_labels_can_not_be_changed(files):
    files.photograph("a.jpg")
    files.text("a_disc.txt", "100 100\n120 100\n110 120\n")
    with pytest.raises(ValueError, match="read-only"):
        folder.load(files.root)[0].truth.disc[:] = 0
