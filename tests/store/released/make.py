"""Write the fixture for today's store format. Run it once for each new format, and never change an old one."""

import os
import shutil
import tempfile
from contextlib import chdir, suppress
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import knnlab
from knnlab import store
from knnlab.runs.imports import import_predictions
from knnlab.store import backlog, migrations

target = Path(__file__).resolve().parent / f"format-{migrations.FORMAT}"
rng, y = np.random.default_rng(0), np.arange(40) % 3
data = rng.integers(100, size=(40, 6, 6)) + 20 * y[:, None, None], np.array(["ant", "bee", "é"])[y]
table = pd.DataFrame(
    {
        "id": [f"row-{row}" for row in range(120)],
        "patient": np.arange(120) // 3,
        "colour": rng.choice(["red", "blue"], 120),
        "size": np.where(
            rng.random(120) < 0.1, np.nan, rng.normal(size=120).round(1) + 2 * (y == 0).repeat(3)
        ),
        "label": np.where(y == 0, "ill", "well").repeat(3),
    }
)
with tempfile.TemporaryDirectory() as folder, chdir(folder):
    os.environ["KNNLAB_HOME"] = "home"
    knnlab.run(data, name="plain")
    knnlab.run(data, name="shifted", metric="sliding", features="blur:0.5", weights="distance")
    knnlab.run(data, name="folds", cv=4)
    np.save("labels.npy", data[1])
    with mock.patch("knnlab.runs.imports.place", str):
        import_predictions("labels.npy", "plain", "imported")
    knnlab.run(table, name="table", cv=4, score="balanced", balance=True)
    knnlab.tune(table, name="tuned", budget=0.5)
    with mock.patch.object(backlog, "take_in", side_effect=store.Busy), suppress(store.Busy):
        knnlab.run(data, name="spooled")
    Path("home/results.reserve").unlink()
    shutil.make_archive(str(target), "zip", "home")
