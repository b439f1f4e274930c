import numpy as np
import pytest

import knnlab
from knnlab import KNNClassifier
from tests import oracle

SCIPY = ["hamming", "jaccard", "correlation", "canberra", "braycurtis"]


def draw(kind, n, d, seed):
    rng = np.random.default_rng(seed)
    whole = rng.integers(0, 4, (n, d))
    return {
        "bytes": (whole * 85).astype(np.uint8),
        "leaves": (whole * 256).astype(np.float32),
        "signed": rng.normal(size=(n, d)).round(1) * (whole > 0),
    }[kind]


@pytest.mark.parametrize("metric", SCIPY)
@pytest.mark.parametrize(
    ("kinds", "d"),
    [
        ("bytes bytes", 531),
        ("leaves leaves", 67),
        ("bytes leaves", 30),
        ("signed signed", 21),
        ("bytes signed", 19),
    ],
)
def test_a_metric_equals_scipy(metric, kinds, d):
    x, queries = (draw(kind, n, d, n) for kind, n in zip(kinds.split(), (1100, 23)))
    found = knnlab.nearest(x, queries, 40, metric)
    oracle.assert_nearest(found, oracle.distances(x, queries, metric), metric != "correlation")


@pytest.mark.parametrize("metric", SCIPY)
def test_a_sample_is_not_its_own_neighbour(metric):
    x = draw("signed", 90, 14, 0)
    matrix = oracle.distances(x, x, metric) + np.diag(np.full(90, np.inf))
    oracle.assert_nearest(KNNClassifier(89, metric=metric).fit(x, np.arange(90) % 2).kneighbors(), matrix)


def test_hamming_counts_past_a_byte_and_tells_fractions_apart():
    assert knnlab.nearest(np.zeros((1, 1000)), np.ones((1, 1000)), 1, "hamming")[0] == 1
    assert knnlab.nearest([[1.5, 2, 65536]], [[1, 2, 0]], 1, "hamming")[0] == 2 / 3


@pytest.mark.parametrize(
    ("metric", "a", "b", "distance"),
    [
        ("correlation", [0.1, 0.1, 0.1], [1, 2, 4], 1),
        ("correlation", [0.1, 0.1, 0.1], [0.1, 0.1, 0.1], 1),
        ("braycurtis", [0, 0], [0, 0], 0),
        ("braycurtis", [1, -2], [-1, 2], 1e30),
        ("jaccard", [0, 0], [0, 0], 0),
        ("canberra", [0, 0], [0, 0], 0),
    ],
)
def test_a_zero_divisor_gives_a_finite_distance(metric, a, b, distance):
    assert knnlab.nearest([a], [b], 1, metric)[0] == distance


@pytest.mark.parametrize(("offset", "scale"), [(1e8, 1), (0, 1e-42), (0, 1e-300), (0, 1e28)])
@pytest.mark.parametrize("metric", ["canberra", "braycurtis"])
def test_it_is_exact_where_float32_is_not(metric, offset, scale):
    x, queries = (draw("signed", n, 9, n) * scale + offset for n in (300, 20))
    oracle.assert_nearest(knnlab.nearest(x, queries, 3, metric), oracle.distances(x, queries, metric), True)
