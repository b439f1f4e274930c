"""The search against float64 brute force, on each of its paths."""

import os
import platform
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

import knnlab
from knnlab.search import axes, index, plan, tree
from knnlab.search.codes import Coder, filter_norm
from knnlab.search.measure import Folds, Measure
from tests import oracle

MEASURES = {
    "euclidean": Measure(),
    "manhattan": Measure(1),
    "chebyshev": Measure(np.inf),
    "minkowski:3": Measure(3),
    "minkowski:1.5": Measure(1.5),
    "minkowski:0.5": Measure(0.5),
    "minkowski:20": Measure(20),
    "cosine": Measure(cosine=True),
    "sliding": Measure(radius=1),
    "sliding:2": Measure(radius=2),
}
WHOLE_ARITHMETIC = ("euclidean", "manhattan", "chebyshev", "sliding", "sliding:2")


def correlated(rng, n, shape, dtype):
    d = int(np.prod(shape))
    x = rng.normal(size=(n, 6)) @ rng.normal(size=(6, d)) + 0.3 * rng.normal(size=(n, d))
    return ((x * 20 + 128).clip(0, 255) if dtype == np.uint8 else x).astype(dtype).reshape(n, *shape)


@settings(max_examples=250)
@given(
    seed=st.integers(0, 2**32 - 1),
    n=st.sampled_from([1, 2, 31, 33, 500, 2500]),
    m=st.sampled_from([1, 3, 9, 70, 200]),
    shape=st.sampled_from([(1, 1), (1, 3), (2, 2), (5, 3), (8, 8), (5, 13), (4, 6, 3)]),
    dtype=st.sampled_from([np.uint8, np.int16, np.float32, np.float64]),
    metric=st.sampled_from(list(MEASURES)),
    offset=st.sampled_from([0, 0, 1e4, -1e7]),
    scale=st.sampled_from([1, 1e-6, 1e6]),
    flavour=st.sampled_from(["plain", "few values", "duplicates", "outliers", "sorted", "sparse"]),
    k=st.sampled_from([1, 3, 10, 60]),
    threads=st.sampled_from([1, 2, 5]),
)
def test_nearest_equals_brute_force(seed, n, m, shape, dtype, metric, offset, scale, flavour, k, threads):
    rng, whole = np.random.default_rng(seed), np.issubdtype(dtype, np.integer)
    x = correlated(rng, n + m, shape, np.uint8 if whole else float)
    if flavour == "few values":
        x = rng.integers(3, size=x.shape)
    elif flavour == "duplicates":
        x = x[rng.integers(max(n // 10, 1), size=len(x))]
    elif flavour == "outliers" and not whole:
        x[rng.integers(len(x), size=3)] *= 1e5
    elif flavour == "sorted":
        x = np.sort(x, axis=0)
    elif flavour == "sparse":
        x = x * (rng.random(x.shape) < 0.05)
    x = (x.astype(int) - 99 * (dtype == np.int16) if whole else (x + offset) * scale).astype(dtype)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KNNLAB_THREADS", str(threads))
        found = knnlab.nearest(x[:n], x[n:], min(k, n), metric)
    matrix = oracle.distances(x[:n], x[n:], metric)
    if metric == "cosine":  # it rounds absolutely, not relatively
        found, matrix = (found[0] + 1, found[1]), matrix + 1
    oracle.assert_nearest(found, matrix, exact_ties=whole and metric in WHOLE_ARITHMETIC)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("metric", MEASURES)
def test_every_code_is_a_lower_bound(metric, dtype):
    """Whichever axes and step the plan picks, even poor ones, the result is the same."""
    measure, rng = MEASURES[metric], np.random.default_rng(0)
    x = correlated(rng, 1540, (10, 10), dtype)
    x, queries, matrix = x[40:], x[:40], oracle.distances(x[40:], x[:40], metric)
    points = plan._points(x.reshape(len(x), -1), measure)
    centred = (points - points.mean(axis=0)).astype(np.float32)
    for matrix_of_axes in [None, *axes.candidates(centred, filter_norm(measure.power))]:
        for step in centred.std() * np.array([1e-4, 0.03, 3]):
            searched = index.Index(x, measure)
            coder = Coder(measure, (10, 10), points.mean(axis=0), float(step), matrix_of_axes)
            searched.planned = plan.Plan(coder, cycles=0, dimension=100)
            oracle.assert_nearest(searched.search(queries, 5), matrix)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "minkowski:3", "cosine", "sliding"])
def test_the_bound_skips_most_pairs(metric, monkeypatch):
    x = correlated(np.random.default_rng(1), 22_000, (16, 16), np.float32)
    refined, scan = [], index.kernels.scan
    monkeypatch.setattr(index.kernels, "scan", lambda *args: refined.append(scan(*args)) or refined[-1])
    distances, indices = knnlab.nearest(x[2000:], x[:2000], 5, metric)
    oracle.assert_nearest((distances[:10], indices[:10]), oracle.distances(x[2000:], x[:10], metric))
    assert sum(refined) < 0.05 * 20_000 * 2000


@pytest.mark.parametrize("metric", ["euclidean", "minkowski:3", "cosine", "sliding"])
def test_results_do_not_depend_on_threads_or_blocks(metric, monkeypatch):
    x = correlated(np.random.default_rng(2), 700, (6, 6), np.float32)[np.arange(3000) % 700]
    expected = knnlab.nearest(x, x[:150], 7, metric)
    for threads, shard_bytes, m in [(1, 2**12, 150), (3, 2**11, 150), (7, 2**13, 20), (2, 2**12, 1)]:
        monkeypatch.setenv("KNNLAB_THREADS", str(threads))
        monkeypatch.setattr(index, "_SHARD_BYTES", shard_bytes)
        for found, wanted in zip(knnlab.nearest(x, x[:m], 7, metric), expected):
            np.testing.assert_array_equal(found, wanted[:m])


@pytest.mark.parametrize("folds", [None, 2, 10, 3000])
@pytest.mark.parametrize("power", [1, 2, 3, np.inf])
@pytest.mark.parametrize("values", [4, 10**6])
def test_the_tree_gives_what_the_scan_gives(values, power, folds, monkeypatch):
    x = np.random.default_rng(3).integers(values, size=(3000, 3)) / 7
    fold = folds and Folds(*[np.arange(3000, dtype=np.int32) % folds] * 2)
    results = []
    for suits in (True, False):
        monkeypatch.setattr(tree, "suits", lambda *_, suits=suits: suits)
        results.append(index.Index(x, Measure(power)).search(x, 6, fold)[:2])
    np.testing.assert_array_equal(*results)


def test_a_ceiling_that_is_too_low_is_repaired(monkeypatch):
    x = correlated(np.random.default_rng(4), 2100, (20,), np.float64)
    matrix = oracle.distances(x[100:], x[:100])
    monkeypatch.setattr(index.Index, "_ceilings", lambda *_: np.median(np.sort(matrix)[:, 49]) ** 2)
    oracle.assert_nearest(knnlab.nearest(x[100:], x[:100], 50), matrix)


def test_mixed_types_and_layouts():
    rng = np.random.default_rng(5)
    x, queries = correlated(rng, 900, (40,), np.uint8), rng.normal(128, 40, (80, 40))
    for train, asked in [(x, queries), (np.asfortranarray(x), queries[::-1]), (x[:, ::2] > 128, x[:50, ::2])]:
        oracle.assert_nearest(knnlab.nearest(train, asked, 4), oracle.distances(train, asked))


def test_the_longest_samples_overflow_nothing():
    x = np.zeros((40, 10**6), np.uint8)
    x[::2] = 255
    distances, indices = knnlab.nearest(x, x[:4], 21)
    assert distances[0, -1] == 255_000
    assert indices[0].tolist() == [*range(0, 40, 2), 1]


def test_high_powers_stay_in_range():
    for size in (1e-20, 1e20):
        distances, indices = knnlab.nearest(
            size * np.array([[3.0, 0], [2, 2], [1, 0]]), [[0, 0]], 3, "minkowski:500"
        )
        assert indices.tolist() == [[2, 1, 0]]
        np.testing.assert_allclose(distances[0] / size, [1, 2 * 2 ** (1 / 500), 3])


@pytest.mark.parametrize(("metric", "shape"), [("euclidean", (32,)), ("sliding", (6, 6))])
def test_a_million_mapped_samples_take_little_memory(metric, shape, tmp_path):
    x = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float32, (1_000_000, *shape))
    np.random.default_rng(7).standard_normal(dtype=np.float32, out=x)
    queries = np.array(x[::5000])
    knnlab.nearest(x[:5000], queries, 3, metric)
    tracemalloc.start()
    indices = knnlab.nearest(x, queries, 3, metric)[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert indices[:, 0].tolist() == list(range(0, 1_000_000, 5000))
    assert peak < 0.7 * x.nbytes


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names x86 processors")
def test_a_plainer_processor_gives_the_same_bits(tmp_path):
    script = """if True:
        import hashlib, numpy as np, knnlab
        x = np.random.default_rng(0).normal(size=(2100, 9, 9)).cumsum(axis=1)
        for data in (x.astype("f4"), (x * 15 + 128).clip(0, 255).astype("u1")):
            for metric in ("euclidean", "manhattan", "chebyshev", "minkowski:3", "cosine", "sliding"):
                print(hashlib.sha256(np.array(knnlab.nearest(data[100:], data[:100], 5, metric))).hexdigest())
    """
    plain = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": "+sse2", "NUMBA_CACHE_DIR": str(tmp_path)}
    here, there = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | env, cwd=Path(__file__).parent
        )
        for env in ({}, plain)
    )
    assert here == there
    assert len(here.split()) == 12


def test_searches_side_by_side_leave_blas_as_it_was():
    x = np.random.default_rng(8).normal(size=(2000, 30))
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        found = list(pool.map(lambda _: knnlab.nearest(x, x[:200], 3)[1], range(40)))
        assert all(library in threadpool_info() for library in before)
    assert all((indices[:, 0] == np.arange(200)).all() for indices in found)


def test_no_tree_is_built_of_a_mapped_file(tmp_path):
    x = np.random.default_rng(9).normal(size=(50_000, 2))
    np.save(tmp_path / "x.npy", x)
    mapped = np.asarray(np.load(tmp_path / "x.npy", mmap_mode="r"))
    slow_scan = plan.Plan(plan.unfiltered(Measure(), (2,)), cycles=1e9, dimension=2)
    assert [tree.suits(each, slow_scan, 1000, 3) for each in (x, mapped)] == [True, False]
