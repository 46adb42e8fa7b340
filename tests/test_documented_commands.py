import os
import re
import sys
from pathlib import Path

import requests
import skimage.data

from tests.support import PROJECT, SMALL, serving, unused_port


def test_no_page_shows_a_setting_with_brackets_that_zsh_would_reject():
    for page in [PROJECT / "README.md", *PROJECT.glob("docs/*.md")]:
        assert not re.findall(r"(?<![\w.'\"])\w+\.[\w.]+=\[.*", page.read_text("utf-8")), page


def test_the_documented_command_serves_a_model(folder):
    folder.run("detector=toy", *SMALL, "engine=serial")
    (run,) = folder.cells()
    documented = re.search(r"`(mlflow models serve .*?)`", (PROJECT / "docs/runs.md").read_text("utf-8"))[1]
    port, words = unused_port(), documented.replace("RUN_ID", run.info.run_id).split()
    # MLflow starts the first uvicorn on the path.
    environment = folder.environment | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = [sys.executable, "-m", *words, "--host", "127.0.0.1", "--port", port]
    with serving(command, port, cwd=folder.path, env=environment):
        question = {"inputs": [f"{skimage.data.data_dir}/retina.jpg"]}
        response = requests.post(f"http://127.0.0.1:{port}/invocations", json=question, timeout=120)
    assert response.json()["predictions"][0]["status"] == "ok"
