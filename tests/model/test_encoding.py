"""Categories and gaps, against scikit-learn's imputer and one-hot encoder."""

import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from knnlab.model.encoding import Encoding
from knnlab.model.features import Training
from knnlab.model.fitting import Model, cross_validate
from knnlab.model.pipeline import Pipeline


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    x = np.c_[rng.integers(3, size=80), rng.lognormal(size=(80, 2)) * [1, 900], rng.geometric(0.3, 80)]
    x[rng.random(80) < 0.2, 1] = np.nan
    return Training(x, rng.integers(2, size=80), categories=(0, 3), gaps=True)


def by_hand():
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer((numbers, [1, 2]), (levels, [0, 3]))


def test_nothing_fitted_sees_a_held_out_row(rows):
    fold = np.arange(80, dtype=np.int32) % 4
    found = cross_validate(Pipeline.parse("standardize"), rows, fold, 3).neighbors
    for held in (fold == number for number in range(4)):
        encode = by_hand().fit(rows.x[~held]).transform
        expected = np.sort(cdist(encode(rows.x[held]), encode(rows.x[~held])))[:, :3]
        np.testing.assert_allclose(found.distances[held], expected)


def test_a_query_may_have_a_gap_or_a_level_that_training_lacks(rows):
    queries = np.array([[-1, 1, np.nan, 99], [0, np.nan, np.nan, 1]])
    encode = by_hand().fit(rows.x).transform
    found = Model(Pipeline.parse("standardize"), rows).distances(queries, np.arange(80))
    np.testing.assert_allclose(found, cdist(encode(queries), encode(rows.x)))


@pytest.mark.parametrize(("power", "usual"), [(2, 2**0.5), (1, 2), (np.inf, 1)])
@pytest.mark.parametrize("levels", [2, 64, 65, 1500])
def test_two_levels_are_about_equally_far_apart(levels, power, usual):
    x = np.arange(levels * 1.0)[:, None]
    apart = pdist(Encoding(Training(x, categories=(0,)), power)(x), "minkowski", p=power)
    assert np.median(apart) == pytest.approx(usual)
    assert 1 - 1e-6 <= apart.min() <= apart.max() <= 1.5 * usual + 1e-6


def test_thousands_of_levels_take_few_columns():
    x = (np.arange(20_000.0) % 5000)[:, None]
    tracemalloc.start()
    encoded = Encoding(Training(x, categories=(0,)), 2)(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert encoded.shape == (20_000, 64)
    assert peak < 2 * encoded.nbytes


def test_each_columns_share_of_a_distance(rows):
    model, (query, neighbour) = Model(Pipeline.parse("standardize"), rows), rows.x[[4, 9]]
    a, b = by_hand().fit(rows.x).transform(rows.x[[4, 9]])
    squares = np.array(
        [2.0 * (query[0] != neighbour[0]), *(a - b)[:2] ** 2, 2.0 * (query[3] != neighbour[3])]
    )
    np.testing.assert_allclose(model.contributions(query, neighbour, 9), squares / squares.sum(), atol=1e-12)
