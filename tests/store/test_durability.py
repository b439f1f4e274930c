"""Nothing is lost, whatever happens to real processes."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

import knnlab
from knnlab import KnnlabError, store
from knnlab.store import connection
from tests import commands

posix = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and limits")


def data(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(3000, 10)), rng.integers(3, size=3000)


def whole_runs():
    """The stored runs' names, once it is checked that each has all its rows and samples, and no row is astray."""
    runs = store.runs()
    with store.reading() as db:
        for table, rows in {
            "predictions": "n * max_k",
            "neighbors": "n * max_k",
            "accuracy": "max_k",
            "training": "train_size",
        }.items():
            found = db.execute(f"select run_id, count(*) from {table} group by all order by all").fetchall()
            assert found == db.execute(f"select run_id, {rows} from runs order by all").fetchall()
    assert all(len(store.dataset(run).train.x) for run in runs)
    return [run.name for run in runs]


def act(action, home, pipe):
    os.environ["KNNLAB_HOME"] = str(home)
    if action == "run":
        knnlab.KNNClassifier().fit(*data(2)).predict(data(2)[0])  # loads the kernels
    pipe.send(None)
    {
        "run": lambda: knnlab.run(data(2), name="c"),
        "delete": lambda: store.delete(["b"]),
        "create": store.runs,
    }[action]()
    pipe.send(None)


@pytest.mark.parametrize(
    ("action", "outcomes"), [("run", {"ab", "abc"}), ("delete", {"ab", "a"}), ("create", {""})]
)
def test_a_kill_at_any_moment(action, outcomes, home, tmp_path, monkeypatch):
    home.mkdir()
    if action != "create":
        knnlab.run(data(0), name="a")
        knnlab.run(data(1), name="b")
    context = multiprocessing.get_context("forkserver" if os.name == "posix" else "spawn")
    context.set_forkserver_preload(
        ["knnlab.model.estimator", "knnlab.runs.experiment", "knnlab.search.index", "pytest"]
    )
    seconds, killed = None, 0
    for number, moment in enumerate([None, *np.random.default_rng(0).random(50)]):
        copy = shutil.copytree(home, tmp_path / f"copy{number}")
        ours, theirs = context.Pipe()
        child = context.Process(target=act, args=(action, copy, theirs))
        child.start()
        theirs.close()
        ours.recv()
        start = time.perf_counter()
        finished = ours.poll(None if seconds is None else moment * seconds)
        if finished:  # which shows how long the action takes
            seconds = time.perf_counter() - start
        child.kill()
        child.join()
        killed += not finished
        monkeypatch.setenv("KNNLAB_HOME", str(copy))
        assert "".join(whole_runs()) in outcomes
        store.delete([])  # it can still be written
        shutil.rmtree(copy)
    assert killed >= 30


@contextmanager
def outside_client(read_only):
    code = f"import duckdb, sys; db = duckdb.connect(sys.argv[1], {read_only}); print(flush=True); sys.stdin.read()"
    command = [sys.executable, "-c", code, connection.path()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        client.stdout.readline()
        yield client


@pytest.mark.parametrize("read_only", [True, False])
def test_an_outside_client_holds_the_file(read_only, monkeypatch):
    knnlab.run(data(0), name="a")
    monkeypatch.setattr(connection, "PATIENCE", 0.5)
    monkeypatch.setattr(connection, "READ_PATIENCE", 0.5)
    with outside_client(read_only) as client:
        with pytest.raises(KnnlabError, match=f"PID {client.pid}.*finished run is kept"):
            knnlab.run(data(1), name="b")
        if read_only:
            assert whole_runs() == ["a"]
        else:
            assert f"PID {client.pid}" in commands.fail("runs")
    assert whole_runs() == ["a", "b"]


def test_a_run_waits_for_an_outside_client():
    store.runs()
    with outside_client(read_only=True) as client:
        run = commands.start("run", "digits", "--name", "a")
        assert any(f"PID {client.pid}" in line for line in run.stderr)
    run.communicate()
    assert (run.returncode, whole_runs()) == (0, ["a"])


@posix
@pytest.mark.parametrize("kilobytes", [100, 700, 1500])
def test_a_full_disk(kilobytes):
    import resource

    knnlab.run("digits", name="a")
    message = commands.fail(
        *("run", "digits", "--name", "b", "--max-k", 60),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000 * kilobytes,) * 2),
    )
    assert "disk has space" in message
    assert whole_runs() == (["a", "b"] if "finished run is kept" in message else ["a"])


@posix
@pytest.mark.parametrize("delay", [0, 0.03, 0.06, 0.1])
def test_ctrl_c(delay):
    sweep = [word for size in range(100, 400) for word in ("--train-size", size)]
    run = commands.start(
        "run", "digits", *sweep, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    assert any(line.startswith("Run 3 of") for line in run.stderr)
    time.sleep(delay)
    run.send_signal(signal.SIGINT)
    assert "Interrupted" in commands.error_of(run)
    assert whole_runs()[:2] == ["train=100", "train=101"]
