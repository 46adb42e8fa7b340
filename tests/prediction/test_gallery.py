import io
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from odexp.detectors.detection import Detection


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def gallery(browser, out):
    """Opens the gallery from disk. The test fails if the page meets any error."""
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))

    def gallery():
        page.goto((out / "report.html").as_uri())
        return page

    yield gallery
    page.close()
    assert errors == []


def test_order_filters_search_and_distributions(photos, run, spot, gallery):
    spot(photos / "90.png", grey=120)
    spot(photos / "blank.png", grey=0)
    (photos / "empty.jpg").touch()
    run(photos)
    page = gallery()
    names = page.locator(".card h2")
    expect(names).to_have_text(["empty.jpg", "blank.png", "90.png", "20.png", "40.png", "60.png", "80.png"])
    expect(page.locator("#order")).to_have_text(
        "1 to 7 of 7, by status (error, no_disc, ok), then least confident first."
    )
    page.uncheck("#show-error")
    page.select_option("#sort", "disc_x")
    page.check("#descending")
    expect(names).to_have_text(["80.png", "60.png", "40.png", "90.png", "20.png", "blank.png"])
    expect(page.locator("#distributions")).to_contain_text("disc_x median 40 of 5")
    page.fill("#search", "BLANK")
    expect(names).to_have_text(["blank.png"])


def test_no_order_is_claimed_for_a_model_without_confidences(photos, run, model, monkeypatch, gallery):
    monkeypatch.setattr(type(model), "detect", lambda self, sample: Detection(centre=(5, 5)))
    with pytest.raises(KeyboardInterrupt):
        run(photos, stop_after=3, thumbnails=False)
    page = gallery()
    expect(page.locator("#summary")).to_contain_text("3 of 4 (interrupted)")
    expect(page.locator("#order")).to_have_text("1 to 3 of 3, in the table's order.")
    page.select_option("#sort", "vcdr")
    expect(page.locator("#order")).to_contain_text("since vcdr is empty")


@pytest.mark.parametrize("has_photographs", [True, False])
def test_the_large_view_steps_and_its_outline_toggles_on_the_discs_edge(has_photographs, photos, run, gallery):
    if not has_photographs:  # A browser can't show these, so the thumbnail has to do.
        for path in list(photos.iterdir()):
            path.rename(path.with_suffix(".tif"))
    run(photos)
    page = gallery()
    page.locator(".card").first.click()
    page.keyboard.press("ArrowRight")
    expect(page.locator("#position")).to_have_text("2 of 4")
    expect(page.locator("#picture image")).to_have_count(1 + has_photographs)

    def picture():
        return np.asarray(Image.open(io.BytesIO(page.locator("#picture").screenshot())).convert("RGB")).astype(int)

    outlined = picture()
    page.keyboard.press("d")
    plain = picture()
    line, disc = np.argwhere(outlined[..., 2] - outlined[..., 0] > 90), np.argwhere(plain[..., 0] > 100)
    assert np.ptp(disc, axis=0).min() > 300
    assert [*line.min(axis=0), *line.max(axis=0)] == pytest.approx([*disc.min(axis=0), *disc.max(axis=0)], abs=5)
    assert (plain[..., 2] - plain[..., 0]).max() < 20
    page.keyboard.press("Escape")
    expect(page.locator(".card").nth(1)).to_be_focused()


def test_any_name_stays_text_and_finds_its_picture(tmp_path, run, spot, gallery):
    names = ["Müller (1), v2.JPG", "100% #1 &amp; $cards.png", "l/a.png"]
    if sys.platform == "linux":
        names += ["x</script><b>.png", "<!--?.png"]
    for name in names:
        spot(tmp_path / "photos" / name)
    run(*(tmp_path / "photos" / name for name in names))
    page = gallery()
    expect(page.locator(".card h2")).to_have_text([str(Path(name)) for name in names])
    expect(page.locator(".card image")).to_have_count(2 * len(names))
    page.wait_for_load_state("networkidle")


def test_a_long_table_is_shown_a_page_at_a_time(tmp_path, run, spot, gallery):
    for index in range(50):
        spot(tmp_path / f"photos/{index:02}.png")
    run(tmp_path / "photos", thumbnails=False)
    page = gallery()
    expect(page.locator(".card")).to_have_count(48)
    page.keyboard.press("ArrowRight")
    expect(page.locator(".card h2")).to_have_text(["48.png", "49.png"])
