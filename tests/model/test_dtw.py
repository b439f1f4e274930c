import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import knnlab
from knnlab.model.features import Training
from knnlab.model.fitting import Model
from knnlab.model.metrics import dtw
from knnlab.model.pipeline import Pipeline
from knnlab.search.measure import Folds
from tests.oracle import assert_nearest


def plain(x, queries, band):
    """The textbook table, for every pair at once."""
    d = x.shape[1]
    table = np.full((d + 1, d + 1, len(queries), len(x)), np.inf)
    table[0, 0] = 0
    for i in range(d):
        for j in range(max(i - band, 0), min(i + band + 1, d)):
            before = np.minimum(np.minimum(table[i, j], table[i, j + 1]), table[i + 1, j])
            table[i + 1, j + 1] = (queries[:, i, None] - x[:, j]) ** 2 + before
    return np.sqrt(table[d, d])


def series(kind, n, d):
    rng = np.random.default_rng(n + d)
    if kind == "walks":
        return rng.normal(size=(n, d)).cumsum(axis=1)
    if kind == "spikes":
        return (rng.random((n, d)) < 0.1) * 1.0
    return np.sin(np.arange(d) / 3 + rng.random((n, 1)) * 6) + rng.normal(0, 0.02, (n, d))


@pytest.mark.parametrize("kind", ["walks", "spikes", "waves"])
@pytest.mark.parametrize(("d", "w"), [(1, 10), (2, 100), (30, 0), (30, 3), (30, 10), (37, 25), (24, 100)])
def test_it_equals_the_plain_dynamic_programme(kind, d, w):
    x, queries = series(kind, 203, d), series(kind, 25, d)
    queries[0] = x[77]
    matrix = plain(x, queries, math.ceil(w * d / 100))
    for k in (1, 5, 40, 203):
        assert_nearest(knnlab.nearest(x, queries, k, f"dtw:{w}"), matrix, exact_ties=True)


@pytest.mark.parametrize("kind", ["walks", "spikes"])
@pytest.mark.parametrize("count", [2, 600])
def test_folds_hold_over_several_tiles(kind, count, monkeypatch):
    monkeypatch.setattr(dtw, "_TILE_VALUES", 2**11)
    x, fold = series(kind, 600, 12), np.arange(600, dtype=np.int32) % count
    matrix = np.where(fold[:40, None] == fold, np.inf, plain(x, x[:40], 2))
    model = Model(Pipeline.parse(metric="dtw"), Training(x))
    assert_nearest(model.neighbors(x[:40], 3, Folds(fold, fold[:40])), matrix, exact_ties=True)


@pytest.mark.parametrize("w", [0, 10, 100])
def test_the_path_stays_in_the_band_and_costs_the_distance(w):
    x, query = series("walks", 4, 40), series("walks", 1, 40)
    model = Model(Pipeline.parse(metric=f"dtw:{w}"), Training(x))
    rows = np.array([3, 1])
    for row, match, distance in zip(rows, model.matches(query[0], rows)[1], model.distances(query, rows)[0]):
        ours, theirs = match.path.T
        assert match.path[[0, -1]].tolist() == [[0, 0], [39, 39]]
        assert set(map(tuple, np.diff(match.path, axis=0).tolist())) <= {(0, 1), (1, 0), (1, 1)}
        assert abs(ours - theirs).max() <= w * 0.4
        assert_allclose(np.linalg.norm(query[0, ours] - x[row, theirs]), distance)


def test_the_window_is_rounded_up_without_float_error():
    x = np.zeros((3, 1000))
    x[[0, 1, 2], [100, 111, 112]] = 1
    assert_allclose(knnlab.nearest(x[1:], x[:1], 2, "dtw:1.1")[0], [[0, 2**0.5]])
