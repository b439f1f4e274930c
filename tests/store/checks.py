"""What the store's tests share."""

import os
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import knnlab
from knnlab import store
from knnlab.store import backlog

FORMAT_1 = Path(__file__).parent / "released" / "format-1.zip"
posix = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and limits")


def data(seed, size=3000):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(size, 10)), rng.integers(3, size=size)


def spool(source, **options):
    """Make a run that is left waiting, and return its folder."""
    with mock.patch.object(backlog, "take_in", side_effect=store.Busy), suppress(store.Busy):
        knnlab.run(source, **options)
    return backlog.waiting()[-1]


def whole_runs():
    """The stored runs' names, once it is checked that each has all its rows and samples, and no row is astray."""
    runs = store.runs()
    with store.reading() as db:
        for table, rows in {
            "predictions": "n * coalesce(max_k, 1)",
            "neighbors": "n * max_k",
            "accuracy": "coalesce(max_k, 1)",
            "training": "if(k is null, null, train_size)",
        }.items():
            found = db.execute(f"select run_id, count(*) from {table} group by all order by all").fetchall()
            expected = f"select run_id, {rows} as size from runs where size is not null order by all"
            assert found == db.execute(expected).fetchall()
    assert all(len(store.dataset(run).train.x) for run in runs)
    return [run.name for run in runs]
