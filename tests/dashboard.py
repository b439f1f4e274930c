"""What the tests of the pages, reports and jobs share: a store with every kind of run, and a server."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from functools import cache
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd
import psutil
import pytest
from filelock import FileLock
from PIL import Image

import knnlab
from knnlab import datasets, store
from knnlab.core import paths
from knnlab.runs import jobs, studies
from knnlab.runs.imports import import_predictions
from knnlab.runs.settings import Source

#: Each of these is markup to some renderer. The addresses are a closed loopback port.
HOSTILE = [
    "*a*_b",
    "<b>x</b>",
    'it\'s "so" \\',
    "50%& $x$ #1",
    "=1+1",
    ":smile: :red[r] -> `c` | d",
    "![i](http://127.0.0.1:9/i.png)",
    "<img src=http://127.0.0.1:9/j onerror=alert(1)>",
]
HOSTILE_NAME = " ".join(HOSTILE)
STREAMLIT = ("streamlit", "run", str(paths.BUNDLE / "app.py"))


@pytest.fixture
def runs(tmp_path_factory, monkeypatch):
    """The shared store's runs, by kind. Tests must leave it as it is."""
    home = shared_home(tmp_path_factory)
    monkeypatch.setenv("KNNLAB_HOME", str(home))
    return filled(home)


def shared_home(tmp_path_factory):
    return tmp_path_factory.getbasetemp() / "filled"


@cache
def filled(home):
    """The first process to get here fills a store, and each takes a copy, since some tests hold theirs."""
    first = home.parents[1 if os.environ.get("PYTEST_XDIST_WORKER") else 0] / "first"
    ids = first.with_suffix(".json")
    with FileLock(first.with_suffix(".lock")), mock.patch.dict(os.environ, KNNLAB_HOME=str(first)):
        if not ids.exists():
            ids.write_text(json.dumps({kind: run.run_id for kind, run in fill(first).items()}))
    shutil.copytree(first, home, dirs_exist_ok=True)
    return SimpleNamespace(**{kind: store.find(ref)[0] for kind, ref in json.loads(ids.read_text()).items()})


def fill(home):
    home.mkdir(exist_ok=True)
    random, digits = np.random.default_rng(0), datasets.load("digits").train
    window = studies.run("sliding-window", Source("digits")).runs
    ladder = studies.run("record", Source("digits")).runs
    runs = {"folds": window["cross-validation"], "baseline": window["baseline"], "sliding": window["sliding"]}
    runs |= {"tangent": ladder["ladder/tangent"], "idm": ladder["ladder/idm"]}

    hostile = digits.x[:400], np.array(HOSTILE)[digits.y[:400] % len(HOSTILE)]
    for study in ("sliding-window", "record"):
        store.rename([*studies.run(study, Source(hostile)).runs.values()][-1], HOSTILE_NAME)
    runs["hostile"] = knnlab.run(hostile, name=HOSTILE_NAME, features="blur:2")
    runs["hostile_other"] = knnlab.run(hostile, name="</title></svg> {{7*7}}", features="blur:1")

    guesses = datasets.load("digits").test.y.copy()
    guesses[::20] = 3
    pd.DataFrame({"prediction": guesses}).to_csv(home / "guesses.csv", index=False)
    runs["imported"] = import_predictions(home / "guesses.csv", runs["baseline"], "network")

    table = pd.DataFrame(random.normal(size=(60, 3)), columns=["width", "open", "*depth*"])
    table["label"] = np.where(table.width > 0, "wide", "narrow")
    runs["table"] = knnlab.run(table, cv="loo", features="standardize", metric="mahalanobis", name="table")

    birds().to_csv(home / "birds.csv", index=False)
    runs["mixed"] = knnlab.run(str(home / "birds.csv"), name="mixed")
    runs["mixed_other"] = knnlab.run(str(home / "birds.csv"), features="none", name="mixed_other")
    coarse = pd.DataFrame({"deck": list("ab" * 20), "size": [1, 1, 2, 2] * 10, "label": list("xyyx" * 10)})
    runs["coarse"] = knnlab.run(coarse, name="coarse")
    runs["function"] = knnlab.run(table, metric=lambda a, b: np.abs(a - b).sum(), name="function")

    waves = np.sin(np.linspace(0, 6, 40) * (1 + np.arange(40)[:, None] % 2) + random.random((40, 1)))
    for name, part in (("TRAIN", slice(30)), ("TEST", slice(30, None))):
        np.savetxt(home / f"Waves_{name}.tsv", np.c_[np.arange(40) % 2, waves][part], "%.4g", "\t")
    runs["series"] = knnlab.run(
        str(home / "Waves_TRAIN.tsv"), test=str(home / "Waves_TEST.tsv"), metric="dtw", name="series"
    )

    y = np.tile(np.arange(1000), 3)
    centres = random.normal(size=(1000, 8))
    for name, noise in (("embedding", 0.5), ("other_embedding", 0.3)):
        x = (centres[y] + noise * random.normal(size=(len(y), 8))).astype(np.float32)
        runs[name] = knnlab.run((x, y), metric="cosine", weights="softmax:0.07", k=20, name=name)

    for place, image in enumerate(digits.x[:60]):
        folder = home / "photos" / ("odd" if digits.y[place] % 2 else "even")
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image[..., None] * np.uint8([15, 9, 3])).save(folder / f"photo_{place}.png")
    runs["colour"] = knnlab.run(str(home / "photos"), features="gradient:1", metric="sliding", name="colour")
    runs["float"] = knnlab.run((digits.x[:100] / 8 - 1, digits.y[:100]), k=1, max_k=1, name="float")
    return runs


def birds(n=90):
    """A mixed table with ids and gaps. The beak tells the species, and the weight is noise."""
    random, species = np.random.default_rng(0), np.arange(n) % 3
    table = pd.DataFrame(
        {
            "id": [f"B{number:03}" for number in range(n)],
            "island": random.choice(["Dream", "Biscoe"], n),
            "beak": (35.1 + 8 * species + random.normal(size=n)).round(1),
            "weight": random.integers(3000, 5000, n).astype(float),
            "species": np.array(["adelie", "chinstrap", "gentoo"])[species],
        }
    )
    table.loc[::9, "weight"] = np.nan
    return table


def until(condition, seconds=180):
    """Wait for a condition to be true, and give its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


def hold_the_queue():
    """Start a job that keeps others waiting, and uses no processor, until it is cancelled."""
    jobs.submit("in the way", {"data": "digits"})
    psutil.Process(jobs.listed()[-1].pid).suspend()


def finished_jobs():
    until(lambda: not any(job.active for job in jobs.listed()))
    return jobs.listed()


@contextmanager
def serving(home, *command, headless=True, **variables):
    """The dashboard, started from another folder. `command` follows `python -m`."""
    home.mkdir(parents=True, exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = [*(command or ["knnlab", "app"]), "--server.port", str(port), "--server.headless", str(headless)]
    environment = os.environ | {"KNNLAB_HOME": str(home)} | variables
    with subprocess.Popen([sys.executable, "-m", *words], cwd=home, env=environment) as process:
        server = SimpleNamespace(
            url=f"http://127.0.0.1:{port}", process=psutil.Process(process.pid), home=home
        )

        def answers():
            assert process.poll() is None, "the server has stopped"
            with suppress(OSError), urllib.request.urlopen(f"{server.url}/_stcore/health"):
                return True
            return False

        try:
            until(answers)
            yield server
        finally:
            for each in (*server.process.children(recursive=True), server.process):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
