import io
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax

from odexp import DiscCrops
from odexp.core import storage
from odexp.core.errors import NotApplicable, SettingError
from odexp.core.fingerprint import fingerprint
from odexp.datasets import synthetic
from odexp.datasets.sample import Labels, Sample
from odexp.detectors.custom.crop_segmenter import CropSegmenter
from odexp.detectors.custom.torch_segmenter import TorchSegmenter
from odexp.detectors.oracle import OracleLocator
from odexp.evaluation.scoring import detect_and_score
from odexp.imaging import shapes
from odexp.imaging.photograph import ArrayPhotograph
from tests.support import SMALL, planned

NETWORKS = "tests.detectors.custom.networks"


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def samples():
    return synthetic.load(n_images=12, width=320, height=240).samples


def drawn(centre=(150, 120), radius=30):
    """A grey disc with a white cup off its middle, on a dark field."""
    cup = centre[0] + radius // 4, centre[1] - radius // 5
    pixels = cv2.circle(np.full((300, 400, 3), (60, 40, 20), np.uint8), centre, radius, (130, 130, 130), -1)
    cv2.circle(pixels, cup, radius // 2, (250, 250, 250), -1)
    labels = Labels.from_outline(shapes.circle(centre, radius + 0.2), shapes.circle(cup, radius // 2 + 0.2))
    return Sample(ArrayPhotograph(pixels), labels)


def segmenter(name="Tiny", steps=2, arguments=None, **settings):
    module = {"_target_": f"{NETWORKS}.{name}"} | (arguments or {})
    settings = {"crop_size": 48, "batch_size": 4, "locator": OracleLocator()} | settings
    return TorchSegmenter(module=module, steps=steps, **settings)


def overlap(first, second):
    return np.sum(first & second) / np.sum(first | second)


def test_the_masks_of_augmented_crops_follow_their_pixels():
    crops, rng, overlaps = DiscCrops([drawn()], size=96), np.random.default_rng(0), []
    for _ in range(30):
        item = crops.draw(rng)
        grey, (disc, cup) = item["image"].mean(axis=0), item["masks"] > 0
        ground, rim, middle = (np.median(grey[part]) for part in (~disc, disc & ~cup, cup))
        overlaps.append([overlap(grey > (ground + rim) / 2, disc), overlap(grey > (rim + middle) / 2, cup)])
    assert np.median(overlaps, axis=0).min() > 0.93


class ByBrightness(CropSegmenter):
    finds = ("disc", "cup")

    def logits(self, image):
        grey = cv2.resize(image[1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        low, high = grey.min(), grey.max()
        return np.stack([grey - low - share * (high - low) for share in (45 / 210, 150 / 210)])


@given(st.integers(100, 300), st.integers(100, 200), st.integers(22, 50))
def test_logits_in_a_crop_become_outlines_in_the_photograph(x, y, radius):
    sample = drawn((x, y), radius)
    (found,) = ByBrightness(locator=OracleLocator()).fit([]).predict([sample])
    for outline, truth in ((found.disc, sample.truth.disc), (found.cup, sample.truth.cup)):
        assert shapes.centroid(outline) == pytest.approx(shapes.centroid(truth), abs=0.3)
        assert shapes.equivalent_radius(outline) == pytest.approx(shapes.equivalent_radius(truth), abs=0.6)


def test_photographs_without_outlines_are_no_training_data():
    with pytest.raises(NotApplicable, match="outline"):
        DiscCrops([replace(drawn(), labels=Labels((150, 120), 30))])


def test_a_data_loader_gets_new_crops_that_the_torch_seed_repeats(torch):
    loader = torch.utils.data.DataLoader(DiscCrops([drawn(), drawn()], size=32), batch_size=2)
    torch.manual_seed(1)
    (first,), (second,) = loader, loader
    torch.manual_seed(1)
    (again,) = loader
    assert first["image"].shape == (2, 3, 32, 32) and first["masks"].shape == (2, 2, 32, 32)
    assert torch.equal(first["image"], again["image"]) and not torch.equal(first["image"], second["image"])


def test_a_module_learns_disc_and_cup_though_most_cups_are_not_labelled(torch, samples):
    few_cups = [*samples[:3], *(replace(s, labels=Labels.from_outline(s.truth.disc)) for s in samples[3:9])]
    fitted = segmenter(steps=200, batch_size=8, optimizer={"_target_": "torch.optim.Adam", "lr": 0.02}).fit(few_cups)
    scores = [answer.scores for answer in detect_and_score(fitted, samples[9:])]
    assert np.mean([one["dice"] for one in scores]) > 0.85 and np.mean([one["cup_dice"] for one in scores]) > 0.6
    curve = fitted.training_log()["loss"]
    assert curve[-1] < 0.5 * curve[0]


@pytest.mark.parametrize(
    ("name", "arguments", "finds"),
    [
        ("Tiny", {"outputs": 1}, ("disc",)),
        ("Tiny", {"outputs": 3, "activation": {"_target_": "torch.nn.ELU"}}, ("disc", "cup")),
        ("Named", {}, ("disc", "cup")),
        ("DeeplySupervised", {}, ("disc", "cup")),
        ("Backbone", {}, ("disc", "cup")),
    ],
)
def test_each_kind_of_output_is_understood(torch, name, arguments, finds):
    fitted = segmenter(name, arguments=arguments).fit([drawn()])
    assert fitted.finds == finds
    assert fitted.logits(np.zeros((3, 48, 48), np.float32)).shape == (len(finds), 48, 48)


def test_three_classes_give_the_chances_of_their_softmax(torch):
    from odexp.detectors.custom.adapter import Adapter
    from tests.detectors.custom.networks import Fixed

    _, rim, cup = softmax([0.3, 1.0, -0.8])
    logits = Adapter(Fixed([0.3, 1.0, -0.8]), "Fixed", 16, wants_cup=True)(torch.zeros(1, 3, 16, 16))
    assert expit(logits[0, :, 5, 5].numpy()) == pytest.approx([rim + cup, cup], abs=1e-6)


def test_the_seed_the_loss_and_the_optimizer_each_decide_the_weights(torch):
    choices = [
        {},
        {},
        {"random_state": 1},
        {"augment": False},
        {"loss": {"_target_": "torch.nn.BCEWithLogitsLoss"}},
        {"loss": {"_target_": "torch.nn.functional.mse_loss", "reduction": "none"}},
        {"optimizer": {"_target_": "torch.optim.SGD", "_partial_": True, "lr": 0.1}},
    ]
    weights = [segmenter(**choice).fit([drawn()]).network_ for choice in choices]
    assert weights[0] == weights[1] and len(set(weights)) == len(choices) - 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "Classifier"}, r"Classifier returns the shape \(2, 2\).*features_only"),
        ({"arguments": {"outputs": 21}}, r"returns the shape \(2, 21, 12, 12\)"),
        ({"arguments": {"output": 2}}, "detector.module: .*Tiny can't be built: .*'output'"),
        ({"name": "ThroughNumPy"}, "answers differently from ONNX"),
        ({"name": "Missing"}, "Missing can't be imported"),
        ({"steps": 20, "optimizer": {"_target_": "torch.optim.SGD", "lr": 1e30}}, "the loss became"),
    ],
)
def test_a_faulty_module_is_refused_with_its_cause(torch, settings, message):
    with pytest.raises(SettingError, match=message):
        segmenter(**settings).fit([drawn()])


def test_a_state_dict_is_stored_exactly_and_without_pickle(torch):
    weights = torch.nn.BatchNorm2d(3).state_dict() | {
        "half": torch.randn(2, 5).bfloat16().T,
        "flags": torch.tensor([True, False]),
        "empty": torch.zeros(0, 3),
    }
    file = io.BytesIO()
    storage.save(weights, file)
    loaded = storage.load(file)
    assert list(loaded) == list(weights) and fingerprint(loaded) == fingerprint(weights)
    assert all(loaded[name].dtype == kept.dtype and torch.equal(loaded[name], kept) for name, kept in weights.items())
    with pytest.raises(TypeError, match="state_dict"):
        storage.save(torch.nn.ReLU(), file)


def test_a_sweep_passes_any_argument_to_the_module_and_notices_its_code(torch, folder, monkeypatch):
    monkeypatch.chdir(folder.path)
    source = "from torch import nn\ndef make(**options):\n    return nn.Conv2d(3, 2, 1, **options)\n"
    folder.write("made.py", source)
    words = "detector=torch", "detector.module._target_=made.make", "detector.module.bias=true,false", *SMALL
    cells = planned(*words).cells
    assert [cell.config.detector.build().module["bias"] for cell in cells] == [True, False]
    assert cells[0].departures == {"detector.module._target_": "made.make", "detector.module.bias": "True"}
    assert {cell.config.choices["locator"] for cell in cells} == {"pretrained"}
    assert planned(*words, "locator=oracle").cells[0].config.choices["locator"] == "oracle"
    folder.write("made.py", source.replace("3, 2, 1", "3, 1, 1"))
    assert not {cell.key for cell in cells} & {cell.key for cell in planned(*words).cells}
