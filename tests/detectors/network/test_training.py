from dataclasses import replace

import cv2
import numpy as np
import onnxruntime
import pytest
import skimage.data

from odexp.core import storage
from odexp.core.errors import SettingError
from odexp.datasets import synthetic
from odexp.datasets.sample import Labels, Sample
from odexp.detectors.network.calibration import set_aside
from odexp.detectors.network.crop_examples import CropExamples, Lessons
from odexp.detectors.network.damage import clarity
from odexp.detectors.network.detector import Network
from odexp.detectors.network.field_examples import FieldExamples
from odexp.detectors.network.grading import ratio_of
from odexp.detectors.network.shipped import shipped_model
from odexp.detectors.network.teaching import completed
from odexp.evaluation.scoring import detect_and_score
from odexp.imaging.photograph import ArrayPhotograph
from odexp.imaging.shapes import circle, equivalent_radius


def drawn_disc():
    """A white disc off the middle of a dim field, so that its pixels show where its label should be."""
    pixels = cv2.circle(np.zeros((300, 400, 3), np.uint8), (200, 150), 190, (110, 80, 60), -1)
    cv2.circle(pixels, (120, 170), 32, (255, 255, 255), -1)
    return Sample(ArrayPhotograph(pixels), Labels.from_outline(circle((120, 170), 32.5)))


def test_labels_follow_the_pixels_through_augmentation():
    rng, overlaps, on_disc = np.random.default_rng(0), [], []
    crops, fields = CropExamples(Lessons([drawn_disc()])), FieldExamples([drawn_disc()])
    for _ in range(40):
        crop, field = crops.draw(rng), fields.draw(rng)
        if crop["known"][0]:
            bright, labelled = crop["image"][:3].mean(axis=0)[::2, ::2] > 0, crop["distances"][0] < 0
            overlaps.append(np.sum(bright & labelled) / np.sum(bright | labelled))
        if field["disc"].any():
            grey = cv2.resize(field["image"].mean(axis=0), field["disc"].shape, interpolation=cv2.INTER_AREA)
            on_disc.append(grey.flat[field["disc"].argmax()] > 0.6 * grey.max())
    assert np.median(overlaps) > 0.9 and np.mean(on_disc) > 0.9


def test_it_learns_and_gives_only_what_it_had_labels_for():
    pytest.importorskip("torch")
    samples = synthetic.load(n_images=16, width=320, height=240).samples
    without_cups = [Sample(s.photograph, Labels.from_outline(s.truth.disc)) for s in samples[:12]]
    small = {"finder_widths": (8, 16, 16), "outliner_widths": (8, 16, 16), "batch_size": 8, "learning_rate": 0.02}
    network = Network(finder_steps=150, outliner_steps=100, min_presence=0, **small).fit(without_cups)
    assert all(curve[-1] < 0.6 * curve[0] for curve in network.training_log().values())
    answers = detect_and_score(network, samples[12:])
    assert np.median([answer.scores["dice"] for answer in answers]) > 0.6
    assert network.finds == ("disc",)
    assert all(a.detection.cup is None and a.detection.fovea is None and a.detection.eye is None for a in answers)


TINY = {"finder_steps": 2, "outliner_steps": 2, "finder_widths": (4, 4, 4), "batch_size": 2}


def test_fitting_leaves_the_callers_threads_and_random_numbers():
    torch = pytest.importorskip("torch")
    threads = torch.get_num_threads()
    torch.manual_seed(5)
    state = torch.get_rng_state()
    Network(**TINY, threads=threads + 1).fit([drawn_disc()])
    assert torch.get_num_threads() == threads
    assert torch.equal(torch.get_rng_state(), state)


def test_a_warped_cups_label_follows_its_pixels():
    pixels = cv2.circle(np.full((300, 300, 3), 60, np.uint8), (150, 150), 60, (110, 110, 110), -1)
    cv2.circle(pixels, (150, 150), 30, (220, 220, 220), -1)
    sample = Sample(ArrayPhotograph(pixels), Labels.from_outline(circle((150, 150), 60.5), circle((150, 150), 30.5)))
    examples, rng, drawn, labelled, ratios = CropExamples(Lessons([sample])), np.random.default_rng(0), [], [], []
    for _ in range(80):
        example = examples.draw(rng)
        if example["clarity"] > 0.8:
            grey, (disc, cup) = example["image"][1, ::2, ::2], example["distances"]
            middle = (np.median(grey[cup < 0]) + np.median(grey[(disc < 0) & (cup > 0)])) / 2
            drawn.append(np.sum((grey > middle) & (disc < 0)))
            labelled.append(np.sum(cup < 0))
            ratios.append(np.sqrt(np.sum(cup < 0) / np.sum(disc < 0)))
    assert min(ratios) < 0.42 and max(ratios) > 0.58
    assert np.mean(np.isclose(drawn, labelled, rtol=0.15)) > 0.9  # glare and lesions mislead the threshold in a few


def test_another_schools_cups_go_to_a_plane_of_their_own():
    sample, rng = drawn_disc(), np.random.default_rng(0)
    for source, plane in (("ours", 1), ("theirs", 2)):
        examples = CropExamples(Lessons([replace(sample, source=source)], other_schools=["theirs"]))
        assert max(examples.draw(rng)["cup_plane"] for _ in range(3)) == plane


def test_clarity_ignores_exposure_and_falls_with_any_loss_of_detail():
    crop = cv2.resize(skimage.data.retina()[460:820, 45:405], (128, 128), interpolation=cv2.INTER_AREA)
    disc = np.array([64.0, 64.0]), 35.0
    assert clarity(crop, crop // 2, *disc) > 0.95
    covered = cv2.circle(crop.copy(), (64, 64), 20, (200, 150, 100), -1)
    for changed in (cv2.blur(crop, (15, 15)), cv2.convertScaleAbs(crop, alpha=3), covered, crop * 0):
        assert clarity(crop, changed, *disc) < 0.6


def test_calibration_keeps_a_patient_on_one_side_and_leaves_a_small_set_whole():
    rng, labels = np.random.default_rng(0), Labels.from_outline(circle((16, 16), 8), circle((16, 16), 4))
    pictures = [ArrayPhotograph(rng.integers(0, 256, (48, 48, 3), np.uint8)) for _ in range(60)]
    samples = [Sample(picture, labels, patient=str(index // 2)) for index, picture in enumerate(pictures)]
    training, held_out = set_aside(samples, 0.4, (), seed=0)
    assert (len(training), len(held_out)) == (36, 24)
    assert not {sample.patient for sample in training} & {sample.patient for sample in held_out}
    assert set_aside(samples, 0.1, (), seed=0) == (samples, [])


def test_training_continues_from_a_file_with_that_models_widths(tmp_path):
    pytest.importorskip("torch")
    sample = drawn_disc()
    first = Network(**TINY, outliner_widths=(4, 8, 8), min_presence=0).fit([sample])
    storage.save(first, tmp_path / "first.odexp")
    barely = {"finder_steps": 1, "outliner_steps": 1, "batch_size": 2, "learning_rate": 1e-9, "random_state": 1}
    second = Network(start_from=str(tmp_path / "first.odexp"), **barely).fit([sample])
    pairs = (3, 160, first.finder_, second.finder_), (5, 128, *first.outliners_, *second.outliners_)
    for planes, side, before, after in pairs:
        image = {"image": np.random.default_rng(0).normal(size=(1, planes, side, side)).astype(np.float32)}
        maps = [onnxruntime.InferenceSession(model).run(None, image)[0] for model in (before, after)]
        assert maps[1] == pytest.approx(maps[0], abs=1e-3)


def test_starting_from_something_else_is_refused_by_name(tmp_path):
    pytest.importorskip("torch")
    storage.save(Network(), tmp_path / "unfitted.odexp")
    with pytest.raises(SettingError, match=r"unfitted\.odexp is not a trained network"):
        Network(start_from=str(tmp_path / "unfitted.odexp")).fit([drawn_disc()])


def test_a_wide_schools_discs_are_narrowed_only_in_pictures_of_other_cameras():
    sample, areas = replace(drawn_disc(), source="wide"), []
    for widths in ({}, {"wide": 1.25}):
        examples, rng = CropExamples(Lessons([sample], disc_widths=widths)), np.random.default_rng(0)
        drawn = [examples.draw(rng) for _ in range(40)]
        areas.append([np.sum(example["distances"][0] < 0) for example in drawn if example["known"][0]])
    widths = np.sqrt(np.divide(*areas))
    assert 0.1 < np.mean(widths == 1) < 0.5 and widths[widths != 1] == pytest.approx(1.25, abs=0.04)


def test_teachers_add_what_is_missing_and_resize_another_schools_cups():
    teacher, photograph = shipped_model(), ArrayPhotograph(skimage.data.retina())
    (found,) = teacher.predict([photograph])
    centre, radius = found.centre, equivalent_radius(found.disc)
    disc = circle(centre, radius)
    given = [
        (Labels(centre, radius), ""),
        (Labels.from_outline(disc), ""),
        (Labels.from_outline(disc, circle(centre, 0.2 * radius)), ""),
        (Labels.from_outline(circle((700, 700), radius)), ""),
        (Labels.from_outline(disc, circle(centre, 0.7 * radius)), "large"),
        (Labels.from_outline(disc, circle(centre, 0.9 * radius)), "large"),
    ]
    lessons = Lessons([Sample(photograph, labels, source=source) for labels, source in given], other_schools=["large"])
    taught = completed(lessons, teacher.finder_, teacher.outliners_)
    only_centre, only_disc, whole, elsewhere, *resized = (sample.truth for sample in taught.samples)
    assert (taught.teachers_cups, taught.other_schools) == ([0, 1], ())
    assert np.array_equal(only_centre.disc, found.disc) and np.array_equal(only_centre.cup, found.cup)
    assert np.array_equal(only_disc.disc, disc) and np.array_equal(only_disc.cup, found.cup)
    assert whole is given[2][0] and elsewhere.cup is None
    ratio = ratio_of(found.cup, found.disc)
    assert [ratio_of(one.cup, one.disc) for one in resized] == pytest.approx([ratio - 0.1, ratio + 0.1], abs=0.02)
