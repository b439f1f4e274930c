"""Threads and memory follow what the process is allowed, and cached kernels follow their source."""

import os
import subprocess
import sys

import joblib
import pytest

from knnlab import KnnlabError
from knnlab.core import limits, parallel, quota

GB = 10**9
GROUPS = {
    "version 2, in a container": {
        "membership": "0::/",
        "cpu.max": "250000 100000",
        "memory.max": 3 * GB,
        "memory.current": 3 * GB,
        "memory.stat": f"anon {2 * GB}\nactive_file {GB // 4}\ninactive_file {3 * GB // 4}",
    },
    "version 2, limited from above": {
        "membership": "0::/jobs/mine",
        "jobs/mine/cpu.max": "max 100000",
        "jobs/mine/memory.max": "max",
        "jobs/mine/memory.current": GB,
        "jobs/cpu.max": "250000 100000",
        "jobs/memory.max": 3 * GB,
        "jobs/memory.current": 2 * GB,
    },
    "version 1, whose own group is mounted as the root": {
        "membership": "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n1:name=systemd:/",
        "cpu,cpuacct/cpu.cfs_quota_us": 250_000,
        "cpu,cpuacct/cpu.cfs_period_us": 100_000,
        "memory/memory.limit_in_bytes": 3 * GB,
        "memory/memory.usage_in_bytes": 3 * GB,
        "memory/memory.stat": f"inactive_file 5\ntotal_inactive_file {GB}",
    },
}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """64 cores, under the control groups that a test writes to the folder."""
    monkeypatch.setattr(quota, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(quota, "_GROUPS", tmp_path)
    monkeypatch.setattr(parallel, "_allowed_cores", quota.cores)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    for variable in ("KNNLAB_THREADS", "NUMBA_NUM_THREADS"):
        monkeypatch.delenv(variable, raising=False)
    return tmp_path


@pytest.mark.parametrize("files", GROUPS.values(), ids=GROUPS)
def test_a_quota_is_respected(machine, files):
    for name, text in files.items():
        (machine / name).parent.mkdir(parents=True, exist_ok=True)
        (machine / name).write_text(f"{text}\n")
    assert parallel.threads() == 3
    with pytest.raises(KnnlabError, match=r"needs 1\.5 GB.*the 1\.0 GB that is free"):
        limits.need_memory(1.5 * GB, "This", "Use less.")


def test_without_a_quota_every_core_is_used(machine):
    assert parallel.threads() == 64
    assert quota.free_memory() == float("inf")


def test_a_joblib_worker_takes_its_share(monkeypatch):
    monkeypatch.delenv("KNNLAB_THREADS", raising=False)
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)(joblib.delayed(parallel.threads)() for _ in range(2)) == [1, 1]


def test_the_cache_follows_every_file_that_a_kernel_uses(tmp_path):
    package = tmp_path / "made"
    package.mkdir()
    header = "from knnlab.core.jit import kernel\n"
    (package / "__init__.py").touch()
    (package / "near.py").write_text(f"{header}from made.far import (\n    N,\n)\n@kernel\ndef g(): return N")
    (package / "top.py").write_text(f"{header}from made import near\n@kernel\ndef f(_): return near.g()")

    def result_and_cache_hits(value):
        (package / "far.py").write_text(
            f"import typing\nN = {value}\nclass T{value}(typing.NamedTuple): a: int"
        )
        script = f"from made import far; from made.top import f; print(f(far.T{value}(0)), len(f.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path, text=True).split()

    assert [result_and_cache_hits(value) for value in (1, 1, 2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
