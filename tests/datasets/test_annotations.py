"""Annotation files as their tools write them, and as odexp exports them."""

import base64
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from skimage import draw

from odexp.core.errors import InputError
from odexp.datasets import folder
from odexp.datasets.labels import coco, geojson, labelme
from odexp.datasets.labels.annotation import Annotation
from odexp.datasets.labels.formats import read_annotations
from odexp.datasets.sample import Labels
from odexp.imaging import shapes

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")  # from pycocotools

SIZE = (320, 240)
SQUARE = [[100, 80], [140, 80], [140, 120], [100, 120]]  # the pixels 100 to 139 and 80 to 119
WRITERS = {"a.json": labelme.encode, "a.geojson": geojson.encode, "coco.json": lambda a: b"".join(coco.encode([a]))}


def pixels(contour):
    return draw.polygon2mask(SIZE[::-1], contour[:, ::-1])


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def runs(flat):
    """The lengths of the runs of a boolean vector, beginning with False."""
    return np.diff([0, *np.flatnonzero(np.diff(flat, prepend=False)), len(flat)]).tolist()


def labelme_file(image, *drawn, size=SIZE):
    listed = [{"label": label, "shape_type": kind, "points": points} for label, kind, points in drawn]
    return json.dumps({"shapes": listed, "imagePath": image, "imageWidth": size[0], "imageHeight": size[1]})


def coco_file(objects):
    """`objects` gives each image's segmentations by category."""
    names = sorted({name for found in objects.values() for name in found})
    return json.dumps(
        {
            "categories": [{"id": number, "name": name} for number, name in enumerate(names)],
            "images": [{"id": i, "file_name": name, "width": 320, "height": 240} for i, name in enumerate(objects)],
            "annotations": [
                {"image_id": number, "category_id": names.index(name), "segmentation": segmentation}
                for number, found in enumerate(objects.values())
                for name, segmentation in found.items()
            ],
        }
    )


def cvat_file(*elements):
    return f'<annotations><image name="a.jpg" width="320" height="240">{"".join(elements)}</image></annotations>'


def feature(name, kind, coordinates):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": {"classification": {"name": name}}}


def square_as(kind):
    """Return the name and the content of a file that draws `SQUARE` as a disc."""
    region = np.zeros(SIZE[::-1], bool)
    region[80:120, 100:140] = True
    compressed = coco_mask.encode(np.asfortranarray(region, np.uint8))
    Image.fromarray(region[78:120, 100:140]).save(png := io.BytesIO(), "PNG")
    painted = json.loads(labelme_file("a.jpg", ("OD", "mask", [[100, 78], [139, 119]])))
    painted["shapes"][0]["mask"] = base64.b64encode(png.getvalue()).decode()
    cvat_runs = ", ".join(map(str, runs(region[80:120, 98:141].ravel())))
    ring, speck = [*SQUARE, SQUARE[0]], [[5, 5], [8, 5], [8, 8], [5, 5]]
    return {
        "labelme": ("a.json", labelme_file("a.jpg", ("Optic Disc", "polygon", SQUARE), ("vein", "line", [[1, 1]]))),
        "labelme, renamed": ("labels/a.json", labelme_file(r"..\old\IMG_1.jpg", ("disk", "linestrip", SQUARE))),
        "labelme mask": ("a.json", json.dumps(painted)),
        "coco": ("annotations/instances.json", coco_file({"a.jpg": {"optic_disc": [np.ravel(SQUARE).tolist()]}})),
        "coco runs": (
            "c.json",
            coco_file({"a.jpg": {"disc": {"size": [240, 320], "counts": runs(region.ravel("F"))}}}),
        ),
        "coco string": (
            "c.json",
            coco_file({"a.jpg": {"disc": compressed | {"counts": compressed["counts"].decode()}}}),
        ),
        "cvat": ("annotations.xml", cvat_file('<polygon label="ONH" points="100,80;140,80;140,120;100.00,120"/>')),
        "cvat mask": (
            "annotations.xml",
            cvat_file(f'<mask label="disc" rle="{cvat_runs}" left="98" top="80" width="43" height="40"/>'),
        ),
        "geojson": ("a.geojson", json.dumps(feature("Disc", "Polygon", [ring]))),
        "geojson list": ("geojson/a.jpg.json", json.dumps([feature("disc", "MultiPolygon", [[ring], [speck]])])),
        "contour": ("contours/a.txt", "99.5 79.5\n139.5 79.5\n139.5 119.5\n99.5 119.5\n"),
        "contour table": ("a_disc.csv", "y;x\n79,5;99,5\n79,5;139,5\n119,5;139,5\n119,5;99,5\n"),
    }[kind]


@pytest.mark.parametrize(
    "kind",
    [
        *("labelme", "labelme, renamed", "labelme mask", "coco", "coco runs", "coco string", "cvat", "cvat mask"),
        *("geojson", "geojson list", "contour", "contour table"),
    ],
)
def test_each_format_gives_the_pixels_that_were_drawn(files, kind):
    files.photograph("a.jpg")
    files.photograph("b.jpg", 1)
    files.text(*square_as(kind))
    (sample,) = folder.load(files.root).samples
    assert sample.name.endswith("a.jpg")
    assert sample.truth.centre == pytest.approx((119.5, 99.5))
    assert np.array_equal(np.argwhere(pixels(sample.truth.disc))[[0, -1]], [[80, 100], [119, 139]])
    assert sample.truth.cup is None


@pytest.mark.parametrize("name", WRITERS)
@given(st.floats(60, 260), st.floats(60, 180), st.floats(8, 55), st.floats(0.2, 0.95), st.floats(0, 3))
def test_exports_come_back_as_they_were(tmp_path_factory, name, x, y, radius, ratio, angle):
    disc = shapes.ellipse((x, y), radius, 0.9 * radius, angle)[::-1]
    cup, path = shapes.circle((x, y), 0.9 * ratio * radius), tmp_path_factory.mktemp("export") / name
    path.write_bytes(WRITERS[name](Annotation("a", SIZE, disc, cup, (20.25, 30))))
    (found,) = read_annotations(path)
    for drawn, read in ((disc, found.disc), (cup, found.cup)):
        assert min(np.abs(read - drawn).max(), np.abs(read[::-1] - drawn).max()) < 0.001
    assert (found.image, found.fovea) == ("a", None if name == "coco.json" else (20.25, 30))


def test_pycocotools_reads_the_export(files):
    labels = [
        Labels.from_outline(shapes.ellipse((x, 99.3), 50, 55), shapes.circle((x, 95), 30)) for x in (70, 99.7, 201)
    ]
    annotations = [Annotation(f"ü/{i}.jpg", SIZE, truth.disc, truth.cup) for i, truth in enumerate(labels)]
    files.path("c.json").write_bytes(b"".join(coco.encode([Annotation("none.jpg", SIZE, None), *annotations])))
    loaded = COCO(files.root / "c.json")
    assert (len(loaded.imgs), len(loaded.anns)) == (4, 6)
    for item in loaded.anns.values():
        truth = labels[int(loaded.imgs[item["image_id"]]["file_name"][2])]
        expected = pixels(getattr(truth, loaded.cats[item["category_id"]]["name"]))
        assert dice(loaded.annToMask(item) > 0, expected) > 0.99
        assert item["bbox"] == pytest.approx(coco_mask.toBbox(loaded.annToRLE(item)), abs=1.1)


def test_circles_ellipses_boxes_and_points(files):
    for name in "abc":
        files.photograph(f"{name}.jpg")
    files.text("a.xml", cvat_file('<ellipse label="disc" cx="100" cy="90" rx="30" ry="10" rotation="45"/>'))
    files.text("b.json", labelme_file("b.jpg", ("disc", "circle", [[50, 60], [62, 76]]), ("fovea", "point", [[9, 8]])))
    files.text("c.json", labelme_file("c.jpg", ("disc", "rectangle", [[140, 120], [100, 80]])))
    turned, circle, box = (sample.truth for sample in folder.load(files.root))
    assert (turned.in_disc((118, 108)), turned.in_disc((118, 72))) == (True, False)
    assert (*circle.centre, circle.radius, *circle.fovea) == pytest.approx((49.5, 59.5, 20, 8.5, 7.5), abs=0.01)
    assert (box.centre, box.radius, box.disc) == ((119.5, 99.5), 20, None)


def test_a_disc_that_is_stored_as_its_rim_is_completed_with_the_cup(files):
    files.photograph("a.jpg")
    disc, cup = pixels(shapes.circle((100, 100), 30)), pixels(shapes.circle((112, 100), 20))
    cup &= disc
    parts = {"disc": disc & ~cup, "cup": cup}
    objects = {name: {"size": [240, 320], "counts": runs(region.ravel("F"))} for name, region in parts.items()}
    files.text("c.json", coco_file({"a.jpg": objects}))
    truth = folder.load(files.root)[0].truth
    assert (dice(pixels(truth.disc), disc), dice(pixels(truth.cup), cup)) == (1, 1)


def test_coco_files_give_the_split_and_tell_equal_names_apart(files):
    for shift, split in enumerate(["train", "val"]):
        files.photograph(f"{split}2017/1.jpg")
        polygon = (np.ravel(SQUARE) + shift).tolist()
        files.text(f"annotations/instances_{split}2017.json", coco_file({"1.jpg": {"disc": [polygon]}}))
    found = [(sample.split, sample.truth.centre[0]) for sample in folder.load(files.root)]
    assert found == [("train", 119.5), ("validation", 120.5)]


def test_contours_of_two_experts(files):
    files.photograph("FundusImages/RET002OD.jpg")
    files.photograph("FundusImages/RET002OS.jpg")
    for name, radius in {"disc_exp1": 20, "disc_exp2": 22, "cup_exp1": 8, "cup_exp2": 11}.items():
        np.savetxt(files.path(f"ExpertsSegmentations/Contours/RET002OD_{name}.txt"), shapes.circle((99, 99), radius))
    (sample,) = folder.load(files.root).samples
    outlines = (sample.truth.disc, sample.truth.cup, *sample.truth.experts)
    assert [round(shapes.equivalent_radius(outline)) for outline in outlines] == [20, 8, 20, 22]


def test_other_names_are_listed_until_a_setting_names_them(files):
    files.photograph("a.jpg")
    files.text("a.json", labelme_file("a.jpg", ("Sehnerv", "polygon", SQUARE)))
    with pytest.raises(InputError, match=r"Shapes that are not used: Sehnerv.*dataset\.disc_name="):
        folder.load(files.root)
    assert folder.load(files.root, disc_name="sehnerv")[0].truth.centre == (119.5, 99.5)


def test_annotations_of_a_resized_picture(files):
    files.photograph("a.jpg")
    files.text("a.json", labelme_file("a.jpg", ("disc", "polygon", SQUARE), size=(640, 480)))
    with pytest.raises(InputError, match=r"a\.json.*640 x 480.*resize_masks=true"):
        folder.load(files.root)
    assert folder.load(files.root, resize_masks=True)[0].truth.centre == (59.5, 49.5)


def test_a_mask_outranks_an_annotation_until_that_is_chosen(files):
    files.photograph("a.jpg")
    files.mask("a_mask.png")
    files.text(*square_as("coco"))
    files.text("settings.json", "{not json")
    dataset = folder.load(files.root)
    files.assert_labels(dataset, [0])
    assert "since the photograph has a mask (1)" in dataset.notes[0]
    assert folder.load(files.root, masks="annotations/instances.json")[0].truth.centre == (119.5, 99.5)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", "<annotation><object/></annotation>", "Pascal VOC's XML is not read"),
        ("a.xml", "<annotations><track/></annotations>", "CVAT for video"),
        ("via.json", '{"a.jpg1": {"regions": []}}', "VGG Image Annotator's JSON is not read"),
        ("labels/a.txt", "0 0.5 0.5 0.1 0.1\n", "YOLO is not read"),
        ("a.mat", "MATLAB", r"unsupported format \(1\): .*a\.mat"),
        ("a.json", '{"shapes": [', r"a\.json: the file is cut short"),
        ("a.json", labelme_file("a.jpg", *[("disc", "polygon", SQUARE)] * 2), "2 shapes are named as the disc"),
        ("a.json", labelme_file("a.jpg", ("disc", "line", SQUARE[:2])), "Draw it as a polygon"),
        ("a.json", labelme_file("a.jpg", ("disc", "polygon", [[1, None]] * 3)), "not a number"),
        ("c.json", coco_file({"a.jpg": {"disc": {"size": [240, 320], "counts": [5, 5]}}}), "don't add up"),
        ("c.json", coco_file({"z.jpg": {"disc": [[1, 1, 9, 1, 9, 9]]}}), r"no photograph \(1\): z\.jpg"),
        ("a.txt", "100 80\n140 80\n140 12O\n", "line 3: '12O' is not a number"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_not_read_is_named(files, name, content, message):
    files.photograph("a.jpg")
    files.text(name, content)
    with pytest.raises(InputError, match=message):
        folder.load(files.root)


def test_a_photograph_with_two_annotations_is_refused(files):
    files.photograph("a.jpg")
    files.text(*square_as("labelme"))
    files.text(*square_as("coco"))
    with pytest.raises(InputError, match=r"labelled twice.*dataset\.masks="):
        folder.load(files.root)
