import pickle

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import knnlab
from knnlab import KNNClassifier, datasets


def test_scikit_learns_checks():
    results = check_estimator(KNNClassifier(), on_fail=None, on_skip=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert len(results) > 40


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_equals_scikit_learn(metric, weights):
    rng = np.random.default_rng(0)
    x, y, queries = rng.normal(size=(600, 20)), rng.choice(["b", "a", "c"], 600), rng.normal(size=(200, 20))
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
