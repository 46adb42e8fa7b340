"""Make format-N.tar.xz, a small working folder as a release left it. All its photographs are synthetic.

Run it with that release installed: python make_folder.py RELEASED_CHECKOUT
Release 0.1.0 (commit d3366ee) stored format 1, and release 0.2.0 (commit 9631fea) format 2.
"""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import odexp
from odexp.core import storage
from odexp.imaging import shapes

FORMAT = {"0.1.0": 1, "0.2.0": 2}[odexp.__version__]
FOLDER = Path(f"/tmp/odexp-format-{FORMAT}")
SMALL = ["dataset.n_images=6", "dataset.width=240", "dataset.height=180", "engine=serial"]
FOREST = {"detector.n_trees": 1, "detector.n_patches": 1500}
SMALL_FOREST = [] if FORMAT == 1 else ["budget.n_trees=1", "budget.n_patches=1500"]
LFSA = {"detector": "lfsa", "detector.n_atoms": 10, "detector.pool_size": 300}
MODELS = {
    "structured_forest": {"detector": "structured_forest", **FOREST},
    "forest_contour": {"detector": "forest_contour", "detector.n_views": 1, **FOREST},
    "lfsa_sparse_svm": LFSA,
    "lfsa_kmeans_knn": LFSA | {"dictionary": "kmeans", "classifier": "knn"},
    "lfsa_random_svdd": LFSA | {"dictionary": "random", "classifier": "svdd"},
    "raw_pixels": {"detector": "raw_pixels", "detector.side": 10},
    "walter_after_lfsa": {"detector": "walter", "locator": "lfsa", "locator.n_atoms": 10, "locator.pool_size": 300},
    "lowell_after_oracle": {"detector": "lowell", "locator": "oracle"},
    **{name: {"detector": name} for name in ("aquino_circle", "aquino_ellipse", "morales", "second_expert")},
    "network": {
        "detector": "network",
        "detector.finder_widths": [4, 8, 8],
        "detector.outliner_widths": [4, 8, 8],
        "detector.finder_steps": 80,
        "detector.outliner_steps": 80,
        "detector.batch_size": 4,
        "detector.learning_rate": 0.03,
        "detector.min_presence": 0.0,
    },
}


def command(*words):
    subprocess.run([sys.executable, "-m", "odexp", *words], cwd=FOLDER, check=True)


def make_photographs(samples):
    for part in ("images", "masks"):
        (FOLDER / "study" / part).mkdir(parents=True)
    for index, sample in enumerate(samples):
        pixels = cv2.GaussianBlur(sample.photograph.decode().pixels, (0, 0), 0.7)
        Image.fromarray(pixels).save(FOLDER / f"study/images/{index}.jpg", quality=85)
        disc, cup = (shapes.rasterise(line, sample.photograph.size) for line in (sample.truth.disc, sample.truth.cup))
        Image.fromarray(np.uint8(128 * disc + 127 * cup)).save(FOLDER / f"study/masks/{index}.png")


def detector(settings):
    if FORMAT == 1:
        from odexp.runs import composition, config, schema

        return schema.build(config.cell_config(composition.Composer().compose(settings))["detector"])
    from odexp.runs.config import cell_config, composition

    return cell_config.cell_config(composition.Composer(), settings).detector.build()


def make_models(samples):
    (FOLDER / "models").mkdir()
    answers = {}
    for name, settings in MODELS.items():
        model = detector(settings).fit(samples[:-1])
        storage.save(model, FOLDER / f"models/{name}.odexp", compress=True)
        (found,) = model.predict(samples[-1:])
        answers[name] = {"centre": found.centre, "area": None if found.disc is None else shapes.area(found.disc)}
    return answers


def make_runs():
    command("detector.max_depth=2,64", *SMALL, *SMALL_FOREST)
    command("detector=lfsa", "protocol=repeated_holdout", "classifier=svm,knn", *SMALL)
    command("+experiment=tune", "search.n_trials=2", "search.inner_folds=2", "budget.pool_size=300", *SMALL)
    command("dataset=folder", "dataset.path=study", "detector=walter", "engine=serial")
    command("predict", "study/images", "--out", "predictions")
    command("evaluate", "predictions", "dataset=folder", "dataset.path=study", "budget.folds=2", "--name", "shipped")
    if FORMAT > 1:
        across = ["protocol=cross_dataset", "protocol.test=folder", "protocol.test.path=study"]
        command("detector=morales", "seed=0,1", *across, *SMALL)
    command("report", "--out", "report", "--dataset", "synthetic")


def main(checkout):
    FOLDER.mkdir()
    samples = odexp.load_dataset("synthetic", n_images=7, width=240, height=180).samples
    make_photographs(samples[:4])
    expected = {"answers": make_models(samples)}
    make_runs()
    expected["report"] = sorted(path.relative_to(FOLDER / "report").as_posix() for path in FOLDER.glob("report/*/*"))
    (FOLDER / "expected.json").write_text(json.dumps(expected, indent=1))
    for path in [*FOLDER.glob("report/*/*.p[nd][gf]"), FOLDER / "report/index.html"]:
        path.unlink()
    shutil.rmtree(FOLDER / "mlruns/cache")
    if FORMAT > 1:  # The runs' pictures would be most of the archive.
        for path in [*FOLDER.glob("mlruns/*/*/artifacts/figures/*"), *FOLDER.glob("mlruns/optuna-artifacts/*")]:
            path.unlink()
    for name in ("docs", "notebooks"):
        shutil.copytree(checkout / name, FOLDER / "manual" / name, ignore=shutil.ignore_patterns("images"))
    with tarfile.open(Path(__file__).with_name(f"format-{FORMAT}.tar.xz"), "w:xz") as archive:
        archive.add(FOLDER, ".")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
