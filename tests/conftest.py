import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

from odexp.core.sharing import using_cache
from tests.support import Folder

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_root():
    if not os.environ.get("ODEXP_DATA"):
        pytest.skip("ODEXP_DATA is not set")
    return Path(os.environ["ODEXP_DATA"]).resolve()


@pytest.fixture
def folder(tmp_path):
    """A user's working folder, with a toy detector of their own."""
    return Folder(tmp_path / "work")


@pytest.fixture
def use_cache():
    """A function that installs a cache for the rest of the test."""
    with ExitStack() as stack:
        yield lambda cache: stack.enter_context(using_cache(cache))
