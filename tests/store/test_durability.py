"""Nothing is lost, whatever happens to real processes."""

import multiprocessing
import os
import shutil
import signal
import time
from types import SimpleNamespace

import numpy as np
import pytest

import knnlab
from knnlab import store
from tests import commands
from tests.store.checks import FORMAT_1, data, posix, whole_runs

KILLS = 50


def act(action, home, pipe):
    os.environ["KNNLAB_HOME"] = str(home)
    if action == "run":
        knnlab.KNNClassifier().fit(*data(2)).predict(data(2)[0])  # loads the kernels
    if action == "delete in place":
        shutil.disk_usage = lambda _: SimpleNamespace(free=0)
    pipe.send(None)
    if action == "run":
        knnlab.run(data(2), name="c")
    elif action.startswith("delete"):
        store.delete(["b"])
    else:
        store.runs()
    pipe.send(None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("action", "outcomes"),
    [
        ("run", {"a b", "a b c"}),
        ("delete", {"a b", "a"}),
        ("delete in place", {"b a", "a"}),
        ("create", {""}),
        ("migrate", {"plain shifted folds imported spooled"}),
    ],
)
def test_a_kill_at_any_moment(action, outcomes, home, tmp_path, monkeypatch):
    home.mkdir()
    if action == "migrate":
        shutil.unpack_archive(FORMAT_1, home)
    elif action == "delete in place":
        knnlab.run(data(1), name="b", cv=2, max_k=50)
        knnlab.run(data(0), name="a", cv=2, max_k=50)
    elif action != "create":
        knnlab.run(data(0), name="a")
        knnlab.run(data(1), name="b")
    context = multiprocessing.get_context("forkserver" if os.name == "posix" else "spawn")
    preloaded = ["model.estimator", "runs.experiment", "search.index", "store.spool"]
    context.set_forkserver_preload(["pytest", *(f"knnlab.{module}" for module in preloaded)])
    seconds, killed, whole = None, 0, None
    for moment in [None, *np.linspace(0.97, 0.03, KILLS)]:
        copy = shutil.copytree(home, tmp_path / "copy")
        ours, theirs = context.Pipe()
        child = context.Process(target=act, args=(action, copy, theirs))
        child.start()
        theirs.close()
        ours.recv()
        start = time.perf_counter()
        finished = ours.poll(None if seconds is None else moment * seconds)
        if finished:  # which shows how long the action takes
            ours.recv()
            seconds = time.perf_counter() - start
        child.kill()
        child.join()
        killed += not finished
        monkeypatch.setenv("KNNLAB_HOME", str(copy))
        assert " ".join(whole_runs()) in outcomes
        if action == "migrate":
            whole = whole or store.runs()
            assert store.runs() == whole
        store.delete([])  # it can still be written
        shutil.rmtree(copy)
    assert killed >= KILLS // 2


@posix
@pytest.mark.slow
@pytest.mark.parametrize("kilobytes", [100, 700, 1500])
def test_a_run_that_meets_a_limit_on_file_size(kilobytes):
    import resource

    knnlab.run("digits", name="a")
    message = commands.fail(
        *("run", "digits", "--name", "b", "--max-k", 60),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000 * kilobytes,) * 2),
    )
    assert "disk has space" in message
    assert whole_runs() == (["a", "b"] if "finished run is kept" in message else ["a"])


@posix
@pytest.mark.slow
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
