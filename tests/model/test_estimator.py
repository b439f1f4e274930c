import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import knnlab
from knnlab import KNNClassifier, KnnlabError, datasets


def test_scikit_learns_checks():
    results = check_estimator(KNNClassifier(), on_fail=None, on_skip=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert len(results) > 40


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_equals_scikit_learn(metric, weights):
    rng = np.random.default_rng(0)
    x, y, queries = rng.normal(size=(600, 20)), rng.choice([7, 2, 5], 600), rng.normal(size=(200, 20))
    ours = KNNClassifier(4, metric=metric, weights=weights, ties="lowest").fit(x, y)
    theirs = KNeighborsClassifier(4, metric=metric, weights=weights).fit(x, y)
    np.testing.assert_array_equal(ours.predict(queries), theirs.predict(queries))
    np.testing.assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))
    np.testing.assert_allclose(ours.kneighbors(queries, 9), theirs.kneighbors(queries, 9))
    np.testing.assert_allclose(ours.kneighbors(), theirs.kneighbors())


@pytest.mark.parametrize("metric", ["sliding", "mahalanobis", "tangent", "idm"])
def test_equals_a_run_after_pickling(metric):
    digits = datasets.load("digits")
    rows = digits.train.x.reshape(-1, 64).copy()
    model = KNNClassifier(metric=metric, features="deskew", image_shape=(8, 8)).fit(rows, digits.train.y)
    rows[:] = 0  # the model must not depend on the caller's array
    model = pickle.loads(pickle.dumps(model))
    knnlab.run("digits", metric=metric, features="deskew")
    stored = knnlab.sql("from predictions where k = 3 order by sample_id").predicted_label.astype(int)
    np.testing.assert_array_equal(model.predict(digits.test.x.reshape(-1, 64)), stored)
    np.testing.assert_array_equal(model.predict_proba(digits.test.x).argmax(axis=1), stored)


def test_in_a_grid_search():
    digits = datasets.load("digits").train
    searches = [
        GridSearchCV(
            make_pipeline(StandardScaler(), model), {f"{type(model).__name__.lower()}__n_neighbors": [1, 9]}
        )
        for model in (KNNClassifier(ties="lowest"), KNeighborsClassifier())
    ]
    scores = [
        search.fit(digits.x.reshape(-1, 64), digits.y).cv_results_["mean_test_score"] for search in searches
    ]
    np.testing.assert_allclose(*scores)


def weighed(a, b, power=1):
    return (np.abs(a - b) ** power * np.arange(1, len(a) + 1)).sum()


def inverse_squares(distances):
    return 1 / (1 + distances**2)


def blobs(n=120, d=4):
    rng = np.random.default_rng(n)
    return rng.random((n, d)), rng.integers(0, 3, n)


def assert_same_answers(options, x, y, queries):
    ours = pickle.loads(pickle.dumps(KNNClassifier(5, ties="lowest", **options).fit(x, y)))
    theirs = KNeighborsClassifier(**options).fit(x, y)
    for asked in (queries, None):
        np.testing.assert_array_equal(ours.predict(asked), theirs.predict(asked))
        np.testing.assert_allclose(ours.predict_proba(asked), theirs.predict_proba(asked))
        for mode in ("connectivity", "distance"):
            graphs = (model.kneighbors_graph(asked, 4, mode).toarray() for model in (ours, theirs))
            np.testing.assert_allclose(*graphs)
    for name in ("classes_", "n_features_in_", "n_samples_fit_", "outputs_2d_", "effective_metric_"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))


@pytest.mark.parametrize(
    "options",
    [
        {"p": 1, "n_jobs": -1, "algorithm": "kd_tree", "leaf_size": 5, "weights": None},
        {"p": 3, "metric": "minkowski", "weights": inverse_squares},
        {"p": np.inf},
        {"p": 1, "metric": "euclidean"},
        {"p": None, "metric_params": {"p": 1.5, "w": np.array([1.0, 2, 0, 9])}},
        *({"metric": name, "weights": "distance"} for name in ("l1", "l2", "cityblock", "sqeuclidean")),
        {"metric": "mahalanobis", "metric_params": {"VI": np.eye(4) + 0.5}},
        {"metric": "mahalanobis", "metric_params": {"V": np.eye(4) + 0.5}},
        {"metric": "seuclidean", "metric_params": {"V": np.arange(1.0, 5)}},
        {"metric": weighed, "metric_params": {"power": 2}, "algorithm": "brute"},
    ],
)
def test_takes_scikit_learns_parameters(options):
    assert_same_answers(options, *blobs(), blobs(30)[0])


def test_takes_sparse_rows_several_outputs_and_precomputed_distances():
    (x, y), queries = blobs(), blobs(30)[0]
    assert_same_answers({}, sparse.csr_matrix(x), y, sparse.coo_array(queries))
    assert_same_answers({"weights": "distance"}, x, np.c_[y, y[::-1]], queries)
    assert_same_answers({"metric": "precomputed"}, cdist(x, x), y, cdist(queries, x))
    graphs = KNeighborsTransformer(n_neighbors=6).fit(x)
    assert_same_answers({"metric": "precomputed"}, graphs.transform(x), y, graphs.transform(queries))
    with pytest.raises(KnnlabError, match="only 7 to choose from"):
        KNNClassifier(8, metric="precomputed").fit(graphs.transform(x), y).predict(graphs.transform(queries))


@pytest.mark.parametrize(
    "change",
    [{"weights": "triangular"}, {"balance": True}, {"equidistant": "share"}, {"n_neighbors": 9}],
)
def test_the_vote_can_be_changed_after_fitting(change):
    x, y = blobs()
    x = (x * 3).round()
    model = KNNClassifier().fit(x, y)
    before, after = model.predict_proba(x), model.set_params(**change).predict_proba(x)
    np.testing.assert_array_equal(after, KNNClassifier(**change).fit(x, y).predict_proba(x))
    assert not np.allclose(before, after)


def test_metric_params_are_a_metrics_options():
    x, y = blobs(40, 12)
    found = KNNClassifier(metric="dtw", metric_params={"w": 50}).fit(x, y).kneighbors(x)
    np.testing.assert_array_equal(found, knnlab.nearest(x, x, 3, "dtw:50"))


def test_a_table_may_hold_categories_and_gaps():
    table = pd.DataFrame({"size": [1, 2, None, 9], "colour": ["red", "blue", "red", None]})
    asked = pd.DataFrame({"colour": ["blue", "green", None], "size": [None, 1, 9], "extra": 0})
    model = KNNClassifier(1).fit(table, list("abcd"))
    assert model.predict(asked).tolist() == list("bad")
    np.testing.assert_allclose(model.kneighbors(asked)[0].ravel(), [0, 1, 0])
    assert model.feature_names_in_.tolist() == ["size", "colour"]
    assert KNNClassifier(1).fit(table.to_numpy(), list("abcd")).predict([[2, "red"]]) == "c"
    assert KNNClassifier(1).fit([[0], [5], [np.nan], [6]], list("abcd")).predict([[np.nan]]) == "b"


def test_channels_may_come_first():
    x, y = np.random.default_rng(0).random((20, 6, 7, 3)), np.arange(20) % 2
    first = np.moveaxis(x, 3, 1)
    expected = KNNClassifier(features="blur:1").fit(x, y).kneighbors(x)
    for train, asked in ((first, first), (x, first)):
        np.testing.assert_array_equal(
            KNNClassifier(features="blur:1").fit(train, y).kneighbors(asked), expected
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_neighbors": 0}, "`n_neighbors` is 0"),
        ({"n_neighbors": 121}, "`n_neighbors` is 121"),
        ({"p": 0}, "`p` is 0"),
        ({"algorithm": "fast"}, "`algorithm`"),
        ({"ties": "first"}, "`ties`"),
        ({"balance": "no"}, "`balance`"),
        ({"features": "blur:1"}, "`image_shape`"),
        ({"image_shape": (3, 3)}, "`image_shape`"),
        ({"metric": "precomputed"}, "square"),
    ],
)
def test_errors_name_its_own_parameters(options, message):
    x, y = blobs()
    with pytest.raises(KnnlabError, match=message):
        KNNClassifier(**options).fit(x, y).predict(x)
