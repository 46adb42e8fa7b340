import json
import tarfile
from pathlib import Path

import pytest


@pytest.fixture(params=[1, 2], ids=["0.1", "0.2"])
def released(request, folder, monkeypatch):
    """A working folder that make_folder.py made with an earlier release, unpacked in another place."""
    folder.format = request.param
    with tarfile.open(Path(__file__).with_name(f"format-{folder.format}.tar.xz")) as archive:
        archive.extractall(folder.path, filter="data")
    folder.expected = json.loads((folder.path / "expected.json").read_text())
    monkeypatch.chdir(folder.path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    return folder
