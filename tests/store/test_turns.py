"""Another program holds the store."""

import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

import knnlab
from knnlab import KnnlabError, store
from knnlab.store import backlog, connection
from tests import commands
from tests.store.checks import data, posix, whole_runs


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE", 0.5)
    monkeypatch.setattr(connection, "READ_PATIENCE", 0.3)


@contextmanager
def holder(code, file):
    command = [sys.executable, "-c", f"import sys; {code}; print(flush=True); sys.stdin.read()", file]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.kill()


def outside_client(read_only):
    return holder(f"import duckdb; db = duckdb.connect(sys.argv[1], {read_only})", connection.path())


@pytest.mark.parametrize("read_only", [True, False])
def test_an_outside_client_holds_the_file(read_only):
    knnlab.run(data(0), name="a")
    with outside_client(read_only) as client:
        with pytest.raises(KnnlabError, match=f"PID {client.pid}.*finished run is kept"):
            knnlab.run(data(1), name="b")
        if read_only:
            assert whole_runs() == ["a"]
        else:
            with pytest.raises(store.Busy, match=f"PID {client.pid}"):
                store.runs()
    assert whole_runs() == ["a", "b"]


@pytest.mark.slow
def test_a_run_waits_for_an_outside_client():
    store.runs()
    with outside_client(read_only=True) as client:
        run = commands.start("run", "digits", "--name", "a")
        assert any(f"PID {client.pid}" in line for line in run.stderr)
    run.communicate()
    assert (run.returncode, whole_runs()) == (0, ["a"])


@posix
def test_a_stopped_process_holds_the_turnstile():
    import signal

    knnlab.run(data(0), name="a")
    code = "import filelock; lock = filelock.FileLock(sys.argv[1]); lock.acquire()"
    with holder(code, connection.lock_path()) as stopped:
        stopped.send_signal(signal.SIGSTOP)
        for use in (store.runs, lambda: store.delete([1])):
            start = time.monotonic()
            with pytest.raises(store.Busy, match=r"another knnlab process.*Ctrl-Z"):
                use()
            assert connection.PATIENCE <= time.monotonic() - start < 10
        with pytest.raises(store.Busy, match="finished run is kept"):
            knnlab.run(data(1), name="b")
    assert whole_runs() == ["a", "b"]


def test_a_sweep_is_made_whole_and_waits_only_once(monkeypatch):
    store.runs()
    waits, take_in = [], backlog.take_in
    monkeypatch.setattr(backlog, "take_in", lambda wait, **own: take_in(waits.append(wait) or wait, **own))
    with outside_client(read_only=True), pytest.raises(store.Busy, match="3 finished runs are kept"):
        knnlab.run(data(0), train_size=[50, 60, 70])
    assert waits.count(connection.PATIENCE) == 1
    assert len(whole_runs()) == 3
