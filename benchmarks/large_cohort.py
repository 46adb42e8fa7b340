"""Time `odexp measure`, its resuming and the gallery on many synthetic rows.

    python -m benchmarks.large_cohort 100000

The masks are tiny and there are no photographs, so this shows what odexp spends on each row besides decoding.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import sync_playwright

N_MASKS = 50


def make_folder(folder: Path, n_rows: int) -> None:
    rng = np.random.default_rng(0)
    for number in range(N_MASKS):
        mask = np.zeros((48, 64), np.uint8)
        for value, radii in ((128, rng.integers(13, 20, 2)), (255, rng.integers(4, 12, 2))):
            cv2.ellipse(mask, (30, 24), radii.tolist(), rng.uniform(0, 180), 0, 360, value, -1)
        cv2.imwrite(str(folder / f"{number}.png"), mask)
    with (folder / "results.csv").open("w") as table:
        print("image,mask,fovea_x,fovea_y,confidence,patient", file=table)
        for row in range(n_rows):
            cells = f"{rng.uniform(55, 63):.2f},{rng.uniform(20, 30):.2f},{rng.random():.4f},P{row // 2}"
            print(f"/study/{row // 1000}/{row}.jpg,{row % N_MASKS}.png,{cells}", file=table)


def time_measure(work: str, folder: Path) -> None:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    words = [sys.executable, "-m", "odexp", "measure", str(folder), "--out", str(folder / "out"), "--workers", "1"]
    subprocess.run(words, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{work}: {seconds:.1f} s of CPU time, and {after.ru_maxrss / 1024:.0f} MB at most so far")


def time_gallery(page_file: Path) -> None:
    with sync_playwright() as playwright:
        arguments = ["--disable-background-networking"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments).new_page()
        start = time.perf_counter()
        page.goto(page_file.as_uri())
        page.wait_for_selector(".card")
        seconds = time.perf_counter() - start
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable")
        usage = {metric["name"]: metric["value"] for metric in session.send("Performance.getMetrics")["metrics"]}
    cpu, heap = usage["ProcessTime"], usage["JSHeapUsedSize"] / 2**20
    print(f"Opening the gallery: {seconds:.1f} s, with {cpu:.1f} s of the page's CPU time and a heap of {heap:.0f} MB")


def main(n_rows: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_folder(folder, n_rows)
        time_measure("odexp measure", folder)
        time_measure("The same again, with nothing to do", folder)
        time_gallery(folder / "out/report.html")


if __name__ == "__main__":
    main(int(sys.argv[1]))
