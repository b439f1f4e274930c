"""A spooled run is stored in bounded memory, and none holds up the others."""

import json
import os
import subprocess
import sys
import time
from unittest import mock

import duckdb
import numpy as np
import pytest

import knnlab
from knnlab import KnnlabError, store
from knnlab.core import children
from knnlab.store import backlog
from knnlab.store import spool as spooling
from tests import commands
from tests.store.checks import data, spool, whole_runs


def failing(folder, error):
    ingest = spooling.ingest

    def unless_that_one(db, run):
        if run == folder:
            raise error
        ingest(db, run)

    return mock.patch.object(spooling, "ingest", side_effect=unless_that_one)


@pytest.mark.parametrize(
    "error", [MemoryError(), duckdb.OutOfMemoryException("Out of Memory"), RuntimeError("?")]
)
def test_a_run_that_cannot_be_stored_blocks_nothing(error, capsys):
    stuck = spool(data(0, 50), name="stuck")
    with failing(stuck, error):
        knnlab.run(data(1, 50), name="next")
        assert whole_runs() == ["next"]
        store.delete(["next"])
    assert f"still waiting, in {stuck}" in capsys.readouterr().err
    assert whole_runs() == ["stuck"]  # with its samples, which the delete spared


def test_a_run_that_kills_its_reader_is_tried_ever_less_often(monkeypatch):
    with failing(spool(data(0, 50), name="big"), SystemExit) as ingest:
        for _ in range(3):
            with pytest.raises(SystemExit):
                store.runs()
        assert (store.runs(), ingest.call_count) == ([], 3)
    later = time.time() + 31
    monkeypatch.setattr(time, "time", lambda: later)
    assert whole_runs() == ["big"]


def test_a_run_with_no_memory_left_is_stored_by_a_fresh_process():
    with mock.patch.object(spooling, "ingest", side_effect=MemoryError):
        assert knnlab.run(data(0, 50), name="a").run_id == 1
    assert whole_runs() == ["a"]


def test_a_lack_of_memory_is_told_to_the_runs_maker(monkeypatch):
    monkeypatch.setattr(
        children, "start", lambda *_, **__: subprocess.Popen([sys.executable, "-c", "exit(1)"])
    )
    short = mock.patch.object(spooling, "ingest", side_effect=MemoryError)
    with short, pytest.raises(KnnlabError, match=r"too little memory.*finished run is kept"):
        knnlab.run(data(0, 50), name="a")
    assert whole_runs() == ["a"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda row: "{",
        lambda row: "[]",
        lambda row: "{}",
        lambda row: json.dumps(row | {"unknown": 1}),
        lambda row: json.dumps(row | {"k": "three"}),
    ],
)
def test_a_damaged_run_is_set_aside(damage, home):
    file = spool(data(0, 50)) / "run.json"
    file.write_text(damage(json.loads(file.read_text())))
    knnlab.run(data(1, 50), name="next")
    assert (whole_runs(), backlog.waiting()) == (["next"], [])
    assert len(list(home.glob("spool/*/run.json"))) == 1


def test_blocks_of_any_size_give_the_same_rows(monkeypatch):
    knnlab.run(data(0, 200))
    monkeypatch.setattr(spooling, "_BLOCK_ROWS", 37)
    knnlab.run(data(0, 200))
    for table in ("predictions", "neighbors", "training"):
        first, second = (
            knnlab.sql(f"select * exclude run_id from {table} where run_id = {i}") for i in (1, 2)
        )
        assert len(first) > 37
        assert first.equals(second)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="uses a limit on address space")
def test_long_labels_do_not_multiply_memory(tmp_path):
    import resource

    x, y = data(0, 5000)
    spool((x, np.array([letter * 186 for letter in "abc"])[y]), cv=2, max_k=1000, name="long")

    def limited():
        resource.setrlimit(resource.RLIMIT_AS, (1_500_000 * 1024,) * 2)
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])  # each thread takes address space

    assert "long" in commands.succeed("runs", preexec_fn=limited)
    assert knnlab.sql("select count(*), min(len(true_label)) from predictions").values.tolist() == [
        [5_000_000, 186]
    ]
    file = tmp_path / "sorted.parquet"
    commands.succeed("sql", "from neighbors order by distance", "--output", file, preexec_fn=limited)
    assert duckdb.read_parquet(str(file)).count("*").fetchall() == [(5_000_000,)]
    assert "Deleted" in commands.succeed("delete", "long", preexec_fn=limited)
