import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from knnlab.core import paths

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Fixed now, since tests move KNNLAB_HOME and the working folder.
os.environ["KNNLAB_DATA"] = str(paths.data())
# A closed loopback port: no test downloads from outside.
os.environ["KNNLAB_MIRROR"] = "http://127.0.0.1:9"


def require(present, reason):
    """Skip on a user's machine, but fail in CI, which must run everything."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def pytest_collection_modifyitems(items):
    for item in items:
        if {"mnist", "chromium"} & set(item.fixturenames):
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty KNNLAB_HOME for each test."""
    monkeypatch.setenv("KNNLAB_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def mnist():
    from knnlab import datasets

    folder = Path(os.environ["KNNLAB_DATA"]) / "mnist"
    require(any(folder.glob("t10k-images*")), f"MNIST is not in {folder}: run `knnlab run mnist` once")
    return datasets.load("mnist")


@pytest.fixture(scope="session")
def chromium():
    """The browser's path."""
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    require(found, "no chromium on PATH")
    return found
