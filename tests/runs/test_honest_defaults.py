"""Ordinary data on which a naive k-NN prints a misleading number. No run here has a flag that it does not need."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

import knnlab
from knnlab import KnnlabError, store
from knnlab.search.index import Index


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def table(x, y, **more):
    return pd.DataFrame(x).add_prefix("c").assign(**more, label=y)


def predictions(run):
    return knnlab.sql(f"from predictions where run_id = {run.run_id} and k = {run.k} order by sample_id")


def test_coarse_rows_score_alike_sorted_or_shuffled(rng):
    x = rng.integers(2, size=(600, 4))
    rows = table(x, np.where(x[:, 0] ^ (rng.random(600) < 0.1), "yes", "no"))
    ordered = rows.sort_values("label")
    runs = [knnlab.run(each) for each in (rows, ordered)]
    assert all(0.83 < run.accuracy < 0.97 and run.groups is None for run in runs)
    assert knnlab.run(ordered, equidistant="first").accuracy < 0.65
    a, b = (predictions(knnlab.run(each, test=rows[:99])).drop(columns="run_id") for each in (rows, ordered))
    pd.testing.assert_frame_equal(a, b)


@pytest.fixture
def patients(rng):
    patient = np.arange(60).repeat(8)
    x = rng.normal(size=(60, 6))[patient] + 0.1 * rng.normal(size=(480, 6))
    return table(x, rng.choice(["ill", "well"], 60)[patient], patient_id=patient + 100)


def test_a_patients_rows_stay_together(patients):
    run = knnlab.run(patients)
    assert (run.groups, run.n, patients.patient_id[predictions(run).sample_id].nunique()) == (
        "patient_id",
        96,
        12,
    )
    folds = knnlab.run(patients, cv=10)
    assert folds.ci_low < 0.5 < folds.ci_high
    assert run.ci_high - run.ci_low > 0.35
    assert knnlab.run(patients, group="none").accuracy > 0.95


@pytest.mark.parametrize("options", [{"cv": 5}, {"cv": "loo"}, {"k": "auto", "train_size": 200}])
def test_no_neighbour_shares_its_samples_group(patients, options):
    x, y, group = patients.iloc[:, :6].to_numpy(), patients.label.to_numpy(), patients.patient_id.to_numpy()
    knnlab.run((x, y), group=group, **options)
    near = knnlab.sql("from neighbors")
    assert (group[near.sample_id] != group[near.neighbor_id]).all()
    assert set(np.bincount(group[knnlab.sql("from training where run_id = 1").sample_id])) == {0, 8}


def test_grouped_folds_are_one_search_and_equal_scikit_learn(patients, monkeypatch):
    searches, search = [], Index.search
    monkeypatch.setattr(Index, "search", lambda *given: searches.append(1) or search(*given))
    found = predictions(knnlab.run(patients, cv=5))
    expected = cross_val_predict(
        KNeighborsClassifier(3),
        patients.iloc[:, :6],
        patients.label.to_numpy(),
        cv=PredefinedSplit(found.fold),
    )
    assert (found.predicted_label.tolist(), len(searches)) == (expected.tolist(), 1)


def test_copies_stay_together(rng):
    rows = np.r_[np.arange(800), rng.integers(800, size=400)]
    data = table(rng.normal(size=(800, 8)).round(1)[rows], rng.integers(4, size=800)[rows])
    run = knnlab.run(data, k=1, cv=10)
    assert (run.groups, "400 rows are copies" in run.notes) == ("copies", True)
    assert run.accuracy == pytest.approx(0.25, abs=0.06)
    assert knnlab.run(data, k=1, cv=10, group="none").accuracy > 0.55


def test_k_auto_is_not_misled_by_copies_and_looks_far_enough(rng):
    x = rng.normal(size=(700, 3))
    y = x[:, 0] + 1.5 * rng.normal(size=700) > 0
    assert knnlab.run(table(x.repeat(2, axis=0), y.repeat(2)), k="auto").k > 10
    assert store.runs()[0].max_k == 50
    assert knnlab.run(table(x, y), k="auto", max_k=7).k <= 7


@pytest.mark.parametrize(("evenly", "d"), [(True, 8), (False, 8), (False, 2)])
def test_oversampled_noise_is_no_better_than_chance(rng, evenly, d):
    rare = rng.normal(size=(20, d))[np.arange(1000) % 20 if evenly else rng.integers(20, size=1000)]
    run = knnlab.run(
        table(np.r_[rare, rng.normal(size=(1000, d))], np.repeat(["rare", "usual"], 1000)), cv=10
    )
    assert run.accuracy < 0.56
    assert knnlab.sql("from neighbors where distance = 0").empty


def test_rows_that_repeat_by_chance_within_their_class_are_no_copies(rng):
    benign, malignant = rng.geometric(0.8, (450, 9)), rng.integers(1, 11, (250, 9))
    assert knnlab.run(table(np.r_[benign, malignant], np.repeat([2, 4], [450, 250]))).groups is None


def test_the_blank_row_is_no_copy(rng):
    x = rng.normal(size=(300, 5)) * (np.arange(300) % 3 > 0)[:, None]
    assert knnlab.run(table(x, np.arange(300) % 2)).groups is None


def test_groups_that_share_a_copy_become_one(patients):
    patients.iloc[8, :6] = patients.iloc[0, :6]
    run = knnlab.run(patients, cv="loo")
    assert (run.groups, predictions(run).fold.nunique()) == ("patient_id, copies", 59)


def test_a_sources_own_test_split_is_also_scored_without_what_it_shares(patients):
    run = knnlab.run(patients[:244], test=patients[244:])
    right = predictions(run).correct[4:]
    assert "4 of the 236 test samples share their 'patient_id' with the training set" in run.notes
    assert f"Without them, {right.sum()} of 232 are correct" in run.notes


def test_a_rare_class_is_scored_by_balanced_accuracy_and_can_win_votes(rng):
    y = np.where(np.arange(1500) % 25, "clear", "spill")
    data = table(rng.normal(size=(1500, 3)) + 1.2 * (y == "spill")[:, None], y)
    run = knnlab.run(data, k="auto")
    folds = knnlab.sql("from predictions where run_id = 1").groupby("k")
    curve = pd.Series(
        {k: balanced_accuracy_score(rows.true_label, rows.predicted_label) for k, rows in folds}
    )
    assert (run.score, run.k) == ("balanced", curve.idxmax())
    assert knnlab.run(data, k="auto", score="accuracy").k > run.k
    plain, balanced = (knnlab.run(data, k=25, balance=balance) for balance in (False, True))
    assert balanced.balanced_accuracy > plain.balanced_accuracy + 0.15


def test_a_table_is_scaled_where_it_needs_to_be(rng):
    x = rng.normal(size=(400, 3))
    units, even = table(x * [0.01, 20_000, 15], x[:, 0] > 0), table(x * [1, 2, 3], x[:, 0] > 0)
    run = knnlab.run(units)
    assert (run.features, run.accuracy > 0.9, "--features none" in run.notes) == ("standardize", True, True)
    assert knnlab.run(units, features="none").accuracy < 0.7
    assert knnlab.run(even.assign(colour=rng.choice(["red", "blue"], 400))).features == "standardize"
    wide = table(rng.normal(size=(50, 120)) * np.linspace(1, 50, 120), np.arange(50) % 2)
    for data, options in (
        (even, {}),
        (wide, {}),
        ((x * [1, 1, 999], even.label), {}),
        (units, {"metric": "canberra"}),
    ):
        assert knnlab.run(data, **options).features == "none"


def test_testing_on_the_training_samples_honours_the_size():
    assert knnlab.run("digits", test_on_train=True, test_size=50).n == 50
    with pytest.raises(KnnlabError, match=r"`test_on_train` is 'false'"):
        knnlab.run("digits", test_on_train="false")
