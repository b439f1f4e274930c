"""What the pages say about runs and samples, against plain computations."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import knnlab
from knnlab import store
from knnlab.analysis import differences, explanations, queries
from tests import dashboard

runs = dashboard.runs


@pytest.mark.parametrize("kind", ["baseline", "folds"])
def test_mean_distances_are_over_all_that_the_sample_could_meet(runs, kind):
    run = getattr(runs, kind)
    data, first = store.dataset(run), 120 if kind == "folds" else 0  # sample 5 is in the first of ten folds
    query = data.splits[run.sample_split].x[5].reshape(1, -1)
    distances = cdist(query, data.train.x[first:].reshape(-1, 64))[0]
    means, total = explanations.class_distances(run, 5)
    assert total == means.n.sum() == 1200 - first
    np.testing.assert_allclose(means.distance, pd.Series(distances).groupby(data.train.y[first:]).mean())


def test_mean_distances_use_what_the_run_fitted():
    x = np.random.default_rng(0).normal(size=(9, 3)) * [1, 10, 100]
    run = knnlab.run((x, np.arange(9)), features="standardize", metric="mahalanobis", cv="loo", max_k=8)
    stored = queries.neighbors(run, 4, 8).sort_values("neighbor_id")
    np.testing.assert_allclose(explanations.class_distances(run, 4)[0].distance, stored.distance)


def test_a_slow_metric_uses_a_sample_of_every_class(runs):
    means, total = explanations.class_distances(runs.idm, 0)
    assert (len(means), total) == (10, 1200)
    assert means.n.sum() < total


def test_a_shifted_neighbour_lies_at_its_stored_distance(runs):
    query = f"from neighbors where run_id = {runs.sliding.run_id} and shift_right != 0"
    row = queries.predictions(runs.sliding, 10, "sample_id = ?", int(store.sql(query).sample_id[0])).iloc[0]
    case = explanations.stored_case(runs.sliding, row)
    seen, matches = explanations.matches(case, 10)
    gaps = [np.linalg.norm(seen.astype(float) - match.deformed) for match in matches]
    np.testing.assert_allclose(gaps, case.near.distance)


@pytest.mark.parametrize("kind", ["embedding", "sliding", "coarse", "mixed"])
def test_the_vote_and_a_fresh_search_agree_with_the_store(runs, kind):
    run = getattr(runs, kind)
    stored = queries.predictions(run).sort_values("confidence").iloc[0]
    case = explanations.stored_case(run, stored)
    shares = explanations.vote(case).set_index("label").share
    assert shares[stored.predicted_label] == shares.max() == pytest.approx(stored.confidence)
    x = case.sample[None]
    fresh = explanations.new_case(run, x, explanations.classifier(run)(x), 0)
    assert (fresh.winner, fresh.more_tied) == (case.winner, case.more_tied)
    assert list(fresh.near.neighbor_id) == list(case.near.neighbor_id)


def test_columns_share_a_euclidean_distance_by_their_squared_differences():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), columns=list("abc"))
    run = knnlab.run(table.assign(label=list("xy" * 10)), k=2, features="none")
    case = explanations.stored_case(run, queries.predictions(run).iloc[0])
    squares = (table.to_numpy()[case.near.neighbor_id] - case.sample) ** 2
    expected = (squares / squares.sum(axis=1, keepdims=True)).mean(axis=0)
    np.testing.assert_allclose(explanations.contributions(case), expected, rtol=1e-5)


def test_coverage_counts_the_predictions_above_each_threshold(runs):
    rows, curve = queries.predictions(runs.baseline, 5), queries.coverage(runs.baseline, 5)
    assert curve.coverage.iloc[0] == 1
    for point in curve.itertuples():
        kept = rows.correct[rows.confidence > point.threshold - 1e-9]
        assert (point.n, point.correct) == (len(kept), kept.sum())


def test_outcomes_agree_with_the_paired_test(runs):
    test = knnlab.compare(runs.baseline, runs.imported, k=3)
    counts = queries.paired(runs.baseline, runs.imported, 3).outcome.value_counts()
    assert (counts["broken"], counts["fixed"], counts.sum()) == (test.only_a, test.only_b, test.n)


def test_a_wrong_label_is_ranked_first():
    x, y = np.arange(60.0)[:, None], np.repeat([0, 1], 30)
    y[12] = 1
    assert queries.likely_label_errors(knnlab.run((x, y), cv="loo")).sample_id.iloc[0] == 12


def test_sweeps_are_found_in_the_settings():
    made = knnlab.run("digits", features=["blur:1", "blur:2", "deskew"], train_size=[50, 100], test_size=20)
    points = differences.swept(made)
    assert points.groupby("setting").series.nunique().to_dict() == {"blur sigma": 2, "training size": 3}
    assert sorted(points[points.setting == "blur sigma"].value) == [1, 1, 2, 2]
    assert list(differences.differing(made)) == ["run", "features", "train_size"]
