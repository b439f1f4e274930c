"""The steps and the metric that learn a distance."""

import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from sklearn.covariance import ledoit_wolf
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import knnlab
from knnlab.model import features
from knnlab.model.features import Training, trees
from knnlab.model.fitting import Model, cross_validate
from knnlab.model.pipeline import Pipeline

LEARNED = [
    ("rank", "manhattan"),
    ("relevance", "manhattan"),
    ("lda", "euclidean"),
    ("none", "forest:trees=12"),
    ("none", "forest:trees=12:blend=0.5"),
]


def table(n=120, d=6, classes=3, seed=0):
    """Only the first column tells the class."""
    random, y = np.random.default_rng(seed), np.arange(n) % classes
    x = random.normal(size=(n, d))
    x[:, 0] += 3 * y
    return x, y


def fitted(steps, x, y=None, **more):
    return features.fit(features.parse(steps), Training(x, y, **more))


def test_rank_is_the_middle_quantile_and_spares_categories():
    x = np.random.default_rng(0).integers(0, 9, (50, 3)).astype(float)
    chain, ranked = fitted("rank", x, categories=(2,))
    np.testing.assert_allclose(ranked[:, :2] / 12**0.5, (rankdata(x[:, :2], axis=0) - 0.5) / 50)
    np.testing.assert_array_equal(ranked[:, 2], x[:, 2])
    np.testing.assert_allclose(chain(np.array([[-5, 1e9, 1.0]])), [[0, 12**0.5, 1]])


def test_relevance_shrinks_the_noise():
    x, y = table()
    spreads = fitted("relevance", x * [1e-9, 1, 1e9, 1, 1, 0], y)[1].std(axis=0)
    assert spreads[0] == pytest.approx(1) and spreads[1:].max() < 0.2 and spreads[5] == 0


@pytest.mark.parametrize("n, d", [(120, 6), (30, 50)])
def test_lda_joins_scikit_learns_discriminants_to_the_columns(n, d):
    x, y = table(n, d)
    x[:, 1:] += x[:, :1] - 3 * y[:, None]
    unit = (x - x.mean(axis=0)) / x.std(axis=0)
    residuals = unit - np.array([unit[y == label].mean(axis=0) for label in y])
    shrinkage = max(ledoit_wolf(residuals, assume_centered=True)[1], 0.01)

    class Shrunk:
        """scikit-learn would shrink the total covariance by another amount, and so the one between classes."""

        def fit(self, rows):
            self.covariance_ = (1 - shrinkage) * np.cov(rows.T, bias=True)
            self.covariance_ += shrinkage * residuals.var(axis=0).mean() * np.eye(d)

    expected = LinearDiscriminantAnalysis("eigen", covariance_estimator=Shrunk()).fit(unit, y).transform(unit)
    expected *= np.sqrt(d / expected.var(axis=0).sum())
    joined = fitted("lda", x * 10.0 ** np.linspace(-4, 4, d), y)[1]
    np.testing.assert_allclose(joined[:, :d], unit, atol=1e-9)
    np.testing.assert_allclose(np.abs(joined[:, d:]), np.abs(expected), atol=1e-7)


def test_lda_keeps_the_weights_of_an_earlier_step():
    x, y = table()
    np.testing.assert_allclose(fitted("relevance,lda", x, y)[1][:, :6], fitted("relevance", x, y)[1])


@pytest.mark.parametrize("blend", [0, 0.5])
def test_forest_is_the_share_of_leaves_apart_plus_the_blend(blend):
    (x, y), queries = table(), table(20, seed=1)[0]
    forest = trees.grow(Training(x, y), trees.FEW)
    expected = cdist(forest.leaves(queries), forest.leaves(x), "hamming")
    chain, joined = fitted("relevance,lda", x, y)
    expected += blend * cdist(chain(queries), joined) / np.sqrt(cdist(joined, joined, "sqeuclidean").mean())
    model = Model(Pipeline.parse(metric=f"forest:trees={trees.FEW}:blend={blend}"), Training(x, y))
    found = model.neighbors(queries, 7)
    np.testing.assert_allclose(found.distances, np.sort(expected)[:, :7], atol=1e-6)
    np.testing.assert_allclose(np.take_along_axis(expected, found.indices, 1), found.distances, atol=1e-6)


@pytest.mark.parametrize("steps, metric", LEARNED)
def test_distances_ignore_row_order_units_threads_and_batches(steps, metric, monkeypatch):
    (x, y), queries, pipeline = table(), table(9, seed=1)[0], Pipeline.parse(steps, metric)
    expected = Model(pipeline, Training(x, y)).distances(queries, np.arange(120))
    order, units = np.random.default_rng(0).permutation(120), 2.0 ** np.array([-40, 0, 200, 1, 2, 3])
    monkeypatch.setenv("KNNLAB_THREADS", "3")
    other = Model(pipeline, Training(x[order] * units, 2 - y[order]))
    chain = pickle.loads(pickle.dumps(other.chain))
    np.testing.assert_array_equal(chain(queries[3:4] * units), other.seen(queries * units)[3:4])
    np.testing.assert_allclose(other.distances(queries * units, np.argsort(order)), expected, atol=1e-5)


@pytest.mark.parametrize("steps, metric", LEARNED)
@pytest.mark.parametrize(
    "x, y",
    [
        (np.ones((6, 3)), np.arange(6) % 2),
        (np.eye(4), np.zeros(4, int)),
        (np.eye(4), np.arange(4)),
        (np.repeat([[0.0], [1.0], [3.0]], 3, axis=0), np.arange(9) // 3),
        (np.arange(32, dtype=np.uint8).reshape(8, 2, 2), np.arange(8) // 4 * 2),
    ],
    ids=["constant", "one class", "a class each", "no spread within classes", "images"],
)
def test_degenerate_data_gives_finite_distances(steps, metric, x, y):
    found = Model(Pipeline.parse(steps, metric), Training(x, y)).neighbors(x, 2)
    assert np.isfinite(found.distances).all() and not found.distances[:, 0].any()


@pytest.mark.parametrize("steps, metric", LEARNED[1:])
def test_a_held_out_label_is_never_seen(steps, metric):
    (x, y), fold, pipeline = table(60), np.arange(60) // 30, Pipeline.parse(steps, metric)
    changed = np.where(fold == 0, np.roll(y, 1) % 2, y)
    one, other = (cross_validate(pipeline, Training(x, labels), fold, 3).neighbors for labels in (y, changed))
    np.testing.assert_array_equal(one.distances[:30], other.distances[:30])
    assert (one.distances[30:] != other.distances[30:]).any()


def test_nearest_has_no_labels_for_a_forest():
    with pytest.raises(knnlab.KnnlabError, match="forest learns from labels"):
        knnlab.nearest(np.eye(4), np.eye(4), 1, metric="forest")
