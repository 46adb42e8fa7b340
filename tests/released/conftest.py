import json
import tarfile
from pathlib import Path

import pytest


@pytest.fixture
def released(folder, monkeypatch):
    """The working folder that make_format_1.py made with release 0.1.0, unpacked in another place."""
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(folder.path, filter="data")
    folder.expected = json.loads((folder.path / "expected.json").read_text())
    monkeypatch.chdir(folder.path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    return folder
