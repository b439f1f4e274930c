"""Every instruction path that this processor can run is exact, and gives the same bits."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core.codegen import get_host_cpu_features

from knnlab.search import simd
from knnlab.search.index import Index
from knnlab.search.measure import Measure


def only(features):
    return {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": features}


#: The feature that a path needs, the variables that select it, and what it then multiplies bytes with.
PATHS = [
    ("+avx", {"NUMBA_ENABLE_AVX": "0"}, "portable 4"),
    ("+avx2", only("+avx2,+fma"), "vpmaddubsw 8"),
    ("+avxvnni", only("+avx2,+fma,+avxvnni"), "vpdpbusd 8"),
    ("+avx512bw", only("+avx512bw,+avx512vl"), "vpmaddubsw 16"),
]


def digest():
    """A hash of the results of searches that take each kind of code."""
    found, x = hashlib.sha256(), np.random.default_rng(0).integers(-99, 99, (2400, 9, 9)).cumsum(axis=1) / 70
    for data in (x.astype(np.float32), (x * 15 + 128).clip(0, 255).astype(np.uint8)):
        for measure in (*map(Measure, (1, 2, 3, np.inf)), Measure(cosine=True), Measure(radius=1)):
            for m in (1, 40, 400):
                found.update(np.array(Index(data[400:], measure).search(data[:m], 5)[:2]))
    return found.hexdigest()


@pytest.mark.slow
@pytest.mark.parametrize(("needed", "variables", "path"), PATHS, ids=[path for *_, path in PATHS])
def test_another_instruction_path(needed, variables, path):
    if needed not in get_host_cpu_features().split(","):
        pytest.skip(f"this processor lacks {needed}")
    child = subprocess.run(
        [sys.executable, "-m", __name__],
        env=os.environ | variables,
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert child.returncode == 0, child.stdout + child.stderr
    assert child.stdout.splitlines()[-1] == f"{path} {digest()}"


if __name__ == "__main__":
    exactness = [str(Path(__file__).with_name("test_search.py")), "-k", "brute_force or saturation"]
    assert pytest.main([*exactness, "-q", "-p", "no:cacheprovider"]) == 0
    print(simd.INSTRUCTION, simd.LANES, digest())
