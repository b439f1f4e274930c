import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.covariance import LedoitWolf

import knnlab
from knnlab.model.features import Training
from knnlab.model.metrics.mahalanobis import whitening


def correlated(n, d):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, d)) @ rng.normal(size=(d, d)) * np.geomspace(1e-3, 1e4, d) + 100


@pytest.mark.parametrize(("n", "d"), [(500, 12), (8, 30), (40, 1)])
def test_it_equals_scipy_with_the_shrunk_correlations(n, d):
    queries, x = np.split(correlated(n + 20, d), [20])
    spread = x.std(axis=0)
    matrix = cdist(queries / spread, x / spread, "mahalanobis", VI=LedoitWolf().fit(x / spread).precision_)
    distances, indices = knnlab.nearest(x, queries, 5, "mahalanobis")
    assert_array_equal(indices, np.argsort(matrix)[:, :5])
    assert_allclose(distances, np.sort(matrix)[:, :5], rtol=1e-7)


def test_units_change_nothing_beside_constant_and_one_hot_columns():
    x = np.c_[correlated(300, 4), np.full(300, 0.1), np.eye(3)[np.arange(300) % 3]]
    x[:20, 4] = 7
    units = np.array([1000, 1, 1e-6, 3, 1000, 1000, 1, 0.01])
    plain, scaled = (knnlab.nearest(z[20:], z[:20], 5, "mahalanobis") for z in (x, x * units))
    assert_array_equal(plain[1], scaled[1])
    assert_allclose(plain[0], scaled[0], rtol=1e-8)


def test_the_column_with_the_smallest_scale_tells_the_class():
    rng = np.random.default_rng(0)
    y = np.arange(600) % 2
    x = np.c_[rng.normal(y * 0.02, 0.004), rng.normal(50_000, 15_000, 600), rng.integers(18, 80, 600)]
    assert knnlab.run((x, y), features="none", metric="mahalanobis").accuracy > 0.9


def test_a_rare_level_is_no_farther_than_a_common_one():
    levels = np.eye(3)[[0, 1] * 100 + [2]]
    whiten = whitening(Training(np.c_[correlated(201, 2), levels], categories=(2, 3, 4)))
    out = whiten(np.c_[np.zeros((3, 2)), np.eye(3)])
    assert_allclose(cdist(out, out), 2**0.5 * (1 - np.eye(3)))


@pytest.mark.parametrize("x", [correlated(1, 4), correlated(2, 4), np.ones((5, 4))])
def test_a_singular_covariance_gives_finite_distances(x):
    distances, indices = knnlab.nearest(x, np.r_[x[:1], np.eye(4)], 1, "mahalanobis")
    assert np.isfinite(distances).all()
    assert distances[0] == indices[0] == 0
