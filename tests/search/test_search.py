"""The search against float64 brute force, on each of its paths."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

import knnlab
from knnlab.search import index, plan, pools, scan, simd
from knnlab.search.coders import Fitter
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
FLAVOURS = [
    *("plain", "few values", "extremes", "duplicates", "sorted", "sparse", "outliers", "heavy tails"),
    *("sentinels", "far queries", "rescaled queries", "far clusters"),
]


def correlated(rng, n, shape, dtype):
    d = int(np.prod(shape))
    x = rng.normal(size=(n, 6)) @ rng.normal(size=(6, d)) + 0.3 * rng.normal(size=(n, d))
    return ((x * 20 + 128).clip(0, 255) if dtype == np.uint8 else x).astype(dtype).reshape(n, *shape)


def fitter(x, measure, ordered):
    searched = index.Index(x, measure)
    return Fitter(searched.formula, searched.x, np.arange(min(len(x), 600)), ordered)


def search_with(coder, x, queries, measure, k, folds=None):
    searched = index.Index(x, measure)
    searched.coder = coder
    return searched.search(queries, k, folds)


def awkward(rng, x, n, flavour):
    """Floats as they defeat a byte code. The first n are references."""
    some = rng.random(x.shape) < 0.01
    return {
        "outliers": x * np.where(rng.random((len(x),) + (1,) * (x.ndim - 1)) < 0.01, 1e5, 1),
        "heavy tails": rng.standard_cauchy(x.shape),
        "sentinels": np.where(some, rng.choice([-9999, 1e20]), x),
        "far queries": np.concatenate([x[:n], x[n:] + 100]),
        "rescaled queries": np.concatenate([x[:n], x[n:] * rng.choice([1 / 255, 255])]),
        "far clusters": x + 1e4 * rng.normal(size=(3, *x.shape[1:]))[rng.integers(3, size=len(x))],
    }.get(flavour, x)


@settings(max_examples=300)
@given(
    seed=st.integers(0, 2**32 - 1),
    n=st.sampled_from([1, 2, 31, 33, 500, 1100, 2500]),
    m=st.sampled_from([1, 3, 9, 40, 70]),
    shape=st.sampled_from([(1, 1), (1, 3), (2, 2), (5, 3), (8, 8), (5, 13), (4, 6, 3)]),
    dtype=st.sampled_from([np.uint8, np.int16, np.float32, np.float64]),
    metric=st.sampled_from(list(MEASURES)),
    offset=st.sampled_from([0, 0, 1e4, -1e7]),
    scale=st.sampled_from([1, 1e-6, 1e6]),
    flavour=st.sampled_from(FLAVOURS),
    k=st.sampled_from([1, 3, 10, 60, 700]),
    threads=st.sampled_from([1, 2, 5]),
    code=st.sampled_from(["planned", "floats", "products", "plain", "projected"]),
    ordered=st.booleans(),
)
def test_nearest_equals_brute_force(
    seed, n, m, shape, dtype, metric, offset, scale, flavour, k, threads, code, ordered
):
    rng, whole = np.random.default_rng(seed), np.issubdtype(dtype, np.integer)
    x = correlated(rng, n + m, shape, np.uint8 if whole else float)
    if flavour == "few values":
        x = rng.integers(3, size=x.shape)
    elif flavour == "extremes":
        x = 255 * rng.integers(2, size=x.shape)
    elif flavour == "duplicates":
        x = x[rng.integers(rng.choice([1, n // 10 + 1]), size=len(x))]
    elif flavour == "sorted":
        x = np.sort(x, axis=0)
    elif flavour == "sparse":
        x = x * (rng.random(x.shape) < 0.05)
    elif not whole:
        x = awkward(rng, x, n, flavour)
    x = (x.astype(int) - 99 * (dtype == np.int16) if whole else (x + offset) * scale).astype(dtype)

    def choose(x, formula, *_):
        fitted = Fitter(formula, x, np.arange(min(n, 200)), ordered)
        if code == "projected" and fitted.norm < np.inf:
            return fitted.projected(min(x.shape[1], 48))
        return fitted.plain() if code == "plain" else fitted.floats(code == "products" and fitted.norm == 2)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KNNLAB_THREADS", str(threads))
        patch.setattr(index, "_SHARED_FROM", 0)
        if code != "planned":
            patch.setattr(plan, "choose", choose)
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
    fitted = fitter(x, measure, ordered=True)
    for coder in [
        fitted.floats(fitted.norm == 2),
        fitted.floats(),
        fitted.plain(),
        *([fitted.projected(48)] if fitted.norm < np.inf else []),
    ]:
        for coarser in (1e-3, 1, 100):
            found = search_with(replace(coder, step=coder.step * coarser), x, queries, measure, 5)
            oracle.assert_nearest(found, matrix)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "minkowski:3"])
def test_sums_at_the_edge_of_saturation(metric):
    """Whole rows of the lowest or the highest code, in the longest stages."""
    rng, measure = np.random.default_rng(10), MEASURES[metric]
    x = np.repeat(255 * rng.integers(2, size=(700, 16)), 32, axis=1)
    x[:40], x[40:80] = 0, 255
    x = np.abs(x - (rng.random(x.shape) < 0.02) * rng.integers(9, size=x.shape)).astype(np.uint8)
    coder = fitter(x, measure, ordered=False).plain()
    assert (coder.ends, coder.step) == ((256, 512), 128 / simd.half_range(coder.sieve.filter))
    found = search_with(coder, x, x[::9], measure, 45)
    oracle.assert_nearest(found, oracle.distances(x, x[::9], metric), exact_ties=metric in WHOLE_ARITHMETIC)


@pytest.fixture
def counts(monkeypatch):
    """A function that gives how many pairs were sifted, and how many refined, outside the plan's trials."""
    made = []

    class Counted:
        @staticmethod
        def of(*args):
            made.append(pools.Work.of(*args))
            return made[-1]

    monkeypatch.setattr(scan, "Work", Counted)
    return lambda: sum(work.counts[[0, -1]] for work in made)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "minkowski:3", "cosine", "sliding"])
def test_the_bound_skips_most_pairs(metric, counts):
    x = correlated(np.random.default_rng(1), 11_000, (12, 12), np.float32)
    distances, indices = knnlab.nearest(x[1000:], x[:1000], 5, metric)
    oracle.assert_nearest((distances[:10], indices[:10]), oracle.distances(x[1000:], x[:10], metric))
    assert 5 * 1000 <= counts()[1] < 0.02 * 10_000 * 1000


@pytest.mark.parametrize("prepared", [False, True])
@pytest.mark.parametrize("flavour", [*FLAVOURS[-6:], "all the same"])
def test_awkward_values_are_not_all_refined(flavour, prepared, counts):
    rng = np.random.default_rng(11)
    x = awkward(rng, rng.normal(size=(8500, 96)), 8000, flavour).astype(np.float32)
    x[x == np.float32(1e20)] = -9999
    if flavour == "all the same":
        x[:8000] = x[0]
    searched = index.Index(x[:8000], Measure())
    if prepared:
        searched.prepare(5)
    found = searched.search(x[8000:], 5)
    oracle.assert_nearest([part[:5] for part in found[:2]], oracle.distances(x[:8000], x[8000:8005]))
    assert counts()[1] < 0.05 * 8000 * 500


def test_boxes_skip_most_panels_in_few_dimensions(counts):
    x = np.random.default_rng(12).normal(size=(51_000, 3))
    found = knnlab.nearest(x[1000:], x[:1000], 5)
    oracle.assert_nearest([part[:10] for part in found], oracle.distances(x[1000:], x[:10]))
    assert counts()[0] < 0.01 * 50_000 * 1000


@pytest.mark.parametrize("metric", ["euclidean", "minkowski:3", "cosine", "sliding"])
def test_results_do_not_depend_on_threads_or_blocks(metric, monkeypatch):
    x = correlated(np.random.default_rng(2), 700, (6, 6), np.float32)[np.arange(3000) % 700]
    expected = knnlab.nearest(x, x[:400], 7, metric)
    monkeypatch.setattr(index, "_SHARED_FROM", 0)
    for threads, size, m in [
        (1, 2**14, 400),
        (3, 2**15, 400),
        (3, 2**13, 150),
        (7, 2**14, 20),
        (2, 2**12, 1),
    ]:
        monkeypatch.setenv("KNNLAB_THREADS", str(threads))
        monkeypatch.setattr(index, "_CACHE_BYTES", size)
        monkeypatch.setattr(index, "_TREE_BYTES", (size, size))
        for found, wanted in zip(knnlab.nearest(x, x[:m], 7, metric), expected):
            np.testing.assert_array_equal(found, wanted[:m])


@pytest.mark.parametrize("folds", [2, 10, 1200, "copies together"])
@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("values", [4, 10**4])
def test_neighbours_come_from_other_folds(values, power, folds):
    x = np.random.default_rng(3).integers(values, size=(1200, 3)).astype(float)
    fold = (np.arange(1200) % folds if isinstance(folds, int) else x[:, 0] % 3).astype(np.int32)
    matrix = oracle.distances(x, x, f"minkowski:{power}")
    matrix[fold[:, None] == fold] = np.inf
    oracle.assert_nearest(
        index.Index(x, Measure(power)).search(x, 30, Folds(fold, fold)), matrix, exact_ties=True
    )


@pytest.mark.parametrize("m", [3, 310])
def test_every_reference_can_be_listed(m):
    x = np.random.default_rng(4).integers(3, size=(3000, 20)).astype(np.float32)
    oracle.assert_nearest(
        index.Index(x, Measure()).search(x[:m], 3000), oracle.distances(x, x[:m]), exact_ties=True
    )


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


def test_vectors_too_short_to_square_count_as_zero():
    x = np.random.default_rng(13).normal(size=(9000, 2)) * 1e-200
    distances, indices = knnlab.nearest(x, x[:400], 2, "cosine")
    assert (distances == 1).all()
    assert (indices == [0, 1]).all()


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


def test_searches_side_by_side_leave_blas_as_it_was():
    x = np.random.default_rng(8).normal(size=(2000, 30))
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        found = list(pool.map(lambda _: knnlab.nearest(x, x[:200], 3)[1], range(40)))
        assert all(library in threadpool_info() for library in before)
    assert all((indices[:, 0] == np.arange(200)).all() for indices in found)
