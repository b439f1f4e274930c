"""The search on a real Dask cluster, with workers in processes of their own."""

import sys
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

import knnlab
from knnlab import KnnlabError
from knnlab.search import cluster, lists

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def dask():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as running:
        yield running
        cluster.disconnect(running.scheduler_address)


@pytest.fixture
def sent(monkeypatch):
    """The lengths of the arrays that go to the workers."""
    lengths, scatter = [], Client.scatter
    monkeypatch.setattr(
        Client, "scatter", lambda client, x, **how: lengths.append(len(x)) or scatter(client, x, **how)
    )
    return lengths


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "sliding", "cv": 5},
        {"metric": "cosine", "cv": "loo"},
        {"train_size": 12, "features": "pca:3"},
    ],
)
def test_a_run_equals_a_local_one(dask, options):
    for scheduler in (None, dask.scheduler_address):
        knnlab.run("digits", scheduler=scheduler, **options)
    for table in ("neighbors", "predictions"):
        here, there = (
            knnlab.sql(f"select * exclude run_id from {table} where run_id = {i} order by all")
            for i in (1, 2)
        )
        assert len(here)
        assert here.equals(there)


def test_references_are_sent_once_until_they_change(dask, sent):
    x = np.random.default_rng(1).normal(size=(3000, 20))
    for metric, change in [("euclidean", 0), ("manhattan", 0), ("euclidean", 0), ("euclidean", 9)]:
        x[-1] += change
        found = knnlab.nearest(x.copy(), x[-7:], 5, metric, scheduler=dask.scheduler_address)
        np.testing.assert_array_equal(found, knnlab.nearest(x, x[-7:], 5, metric))
    assert sent == [7, 1500, 1500, 7, 7, 7, 1500]


def test_workers_read_a_mapped_file_unless_they_see_another(dask, sent, tmp_path):
    x, file = np.random.default_rng(2).normal(size=(3000, 20)), tmp_path / "x.npy"
    np.save(file, x)
    mapped, expected = np.load(file, mmap_mode="r")[1000:], knnlab.nearest(x[1000:], x[:7], 5)
    np.testing.assert_array_equal(
        knnlab.nearest(mapped, x[:7], 5, scheduler=dask.scheduler_address), expected
    )
    assert sent == [7]
    np.save(tmp_path / "other.npy", -x)
    (tmp_path / "other.npy").replace(file)
    np.testing.assert_array_equal(
        knnlab.nearest(mapped, x[:7], 5, scheduler=dask.scheduler_address), expected
    )
    assert sent[-2:] == [1000, 1000]


def test_a_worker_is_killed_midway(dask, monkeypatch):
    x = np.random.default_rng(0).normal(size=(20_000, 30)).astype(np.float32)
    expected = knnlab.nearest(x, x[:2000], 5)
    victim, merge, killed = psutil.Process(dask.workers[0].pid), lists.merge, threading.Event()

    def merge_and_kill(*parts):
        merge(*parts)
        if not killed.is_set():
            killed.set()
            victim.kill()

    monkeypatch.setattr(cluster, "_SHARD_BYTES", 100_000)
    monkeypatch.setattr(lists, "merge", merge_and_kill)
    np.testing.assert_array_equal(knnlab.nearest(x, x[:2000], 5, scheduler=dask.scheduler_address), expected)
    assert killed.is_set()


def test_the_manual_keeps_dashboards_on_loopback():
    manual = (Path(__file__).parents[2] / "docs/cluster.md").read_text()
    commands = [line for line in manual.splitlines() if line.startswith("dask ")]
    assert len(commands) == 2
    assert all("--host " in command and "--dashboard-address 127.0.0.1:" in command for command in commands)


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:9", "nonsense://127.0.0.1:9"])
def test_a_scheduler_that_cannot_be_reached(address, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    with pytest.raises(KnnlabError, match=f"{address}.*scheduler runs there"):
        knnlab.run("digits", scheduler=address)


def test_without_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(KnnlabError, match=r"pip install.*\[cluster\]"):
        knnlab.run("digits", scheduler="127.0.0.1:9")
