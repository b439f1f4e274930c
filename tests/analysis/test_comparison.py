"""What a run says of itself beside the constant answer, and what compare says of two."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint

import knnlab
from knnlab import KnnlabError, store
from knnlab.analysis import comparison, estimates, phrases
from knnlab.core import margins, scores
from knnlab.store import recorded
from tests import commands


def rare(signal, n=1000):
    """One sample in thirty is a fraud."""
    rng, y = np.random.default_rng(0), np.arange(n) % 30 == 0
    return rng.normal(size=(n, 4)) + signal * y[:, None], np.where(y, "fraud", "ok")


def patients():
    """Eight like rows for each of 60 patients, whose labels are random."""
    rng, who = np.random.default_rng(1), np.arange(480) // 8
    x = rng.normal(size=(60, 6))[who] + 0.1 * rng.normal(size=(480, 6))
    return pd.DataFrame(x).add_prefix("x").assign(patient_id=who, label=rng.choice(["ill", "well"], 60)[who])


def predictions(run, k=None):
    return knnlab.sql(f"from predictions where run_id = {run.run_id} and k = {k or run.k} order by sample_id")


def test_noise_with_a_rare_class_is_no_better_than_the_constant_answer():
    run = knnlab.run(rare(0))
    first = phrases.headline(run).split(". ")[0]
    assert first.startswith("No better than always answering ok")
    assert "fraud, is 0.00%" in first
    assert (run.score, run.majority, run.balanced_accuracy) == (
        "balanced",
        0.965,
        pytest.approx(0.5, abs=0.02),
    )
    assert run.score_low < 0.5 < run.score_high
    assert "No better than always answering ok" in comparison.ranking([run, knnlab.run(rare(0), k=1)])[1]


def test_guessing_beats_the_constant_answers_f1_but_is_no_finding():
    rng = np.random.default_rng(0)
    run = knnlab.run((rng.normal(size=(2000, 3)), rng.integers(2, size=2000)), score="f1")
    assert run.score_low > 0.4  # the constant answer has a third
    assert phrases.headline(run).startswith("No better than")


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_every_stored_score_equals_scikit_learns_and_the_rare_class_is_shown(weights):
    run = knnlab.run(rare(1.5), cv=5, weights=weights, balance=True, k=9)
    for row in knnlab.sql("from accuracy").itertuples():
        rows = predictions(run, row.k)
        labels = rows.true_label, rows.predicted_label
        for_ok = rows.confidence.where(rows.predicted_label == "ok", 1 - rows.confidence).round(12)
        assert row.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(*labels))
        assert row.f1 == pytest.approx(metrics.f1_score(*labels, average="macro"))
        assert row.roc_auc == pytest.approx(metrics.roc_auc_score(rows.true_label == "ok", for_ok))
    rows = predictions(run)
    precision, recall, *_ = metrics.precision_recall_fscore_support(rows.true_label, rows.predicted_label)
    assert phrases.headline(run).startswith("Run 1")
    assert f"rarest class, fraud, is {recall[0]:.2%}" in phrases.headline(run)
    line = next(line for line in commands.succeed("show", 1).splitlines() if line.startswith("fraud"))
    assert [word for word in line.split() if "%" in word] == [f"{recall[0]:.2%}", f"{precision[0]:.2%}"]


def test_twelve_test_patients_give_an_interval_as_wide_as_twelve_samples_do():
    run = knnlab.run(patients())
    low, high = proportion_confint(run.accuracy * 12, 12, method="wilson")
    assert run.n == 96
    assert run.ci_low < 0.5 < run.ci_high
    assert run.ci_high - run.ci_low == pytest.approx(high - low, rel=0.25)
    assert phrases.headline(run).startswith("No better than")
    assert knnlab.compare(run, knnlab.run(patients(), k=1)).test == "McNemar test corrected for groups"


def test_the_stored_intervals_are_those_of_the_predictions_as_read_back():
    rng = np.random.default_rng(0)
    x = rng.integers(3, size=(400, 2))
    run = knnlab.run((x, x[:, 0] + rng.integers(3, size=400) > 2), cv="loo", group=np.arange(400) // 2)
    with store.reading() as db:
        answers = recorded.at(db, run, 7)
    for name in scores.SCORES:
        stored = estimates.at([run], 7, score=name, level=0.9).iloc[0]
        expected = margins.estimate(name, answers).interval(level=0.9)
        assert (stored.ci_low, stored.ci_high) == pytest.approx(expected)
    by_fold = estimates.folds(knnlab.run(patients(), cv=4)).query("k == 3")
    assert by_fold.n.sum() == 480
    assert (by_fold.ci_high - by_fold.ci_low > 0.3).all()


def test_plain_accuracy_keeps_wilson_and_exact_mcnemar_and_the_level_sets_the_threshold():
    a, b = knnlab.run("digits", k=1), knnlab.run("digits", metric="chebyshev", k=10)
    assert (a.ci_low, a.ci_high) == pytest.approx(proportion_confint(a.correct, a.n, method="wilson"))
    exact = estimates.at([a], method="clopper-pearson", level=0.99).iloc[0]
    assert (exact.ci_low, exact.ci_high) == pytest.approx(proportion_confint(a.correct, a.n, 0.01, "beta"))
    test = knnlab.compare(a, b)
    expected = mcnemar(pd.crosstab(predictions(a).correct, predictions(b).correct)).pvalue
    assert test.p_value == test.mcnemar_p == test.holm_p == pytest.approx(expected)
    assert "597 test samples of digits, by the exact McNemar test" in test.verdict
    assert knnlab.compare(a, b, level=100 - 110 * expected).finding == "worse"
    assert knnlab.compare(a, b, level=100 - 90 * expected).finding == "no difference shown"
    assert "Grover" not in commands.succeed("compare", 1, 2)
    assert "Grover and Toghi" in commands.succeed("compare", 1, 2, "--z-test")
    for flag, value in (("--level", 100), ("--level", 5), ("--level", "nan"), ("--score", "auc")):
        assert flag in commands.fail("compare", 1, 2, flag, value)
    with pytest.raises(KnnlabError, match="score"):
        knnlab.compare(a, b, score="auc")


def test_compare_and_rankings_follow_the_score():
    plain, balanced = (knnlab.run(rare(0.8, 3000), cv=5, k=25, balance=flag) for flag in (False, True))
    [test] = commands.records("compare", 1, 2)
    assert (test["score"], test["test"]) == ("balanced", "paired Wald test corrected for cross-validation")
    assert test["difference"] == pytest.approx(balanced.balanced_accuracy - plain.balanced_accuracy)
    assert test["ci_low"] > 0
    assert test["holm_p"] == test["p_value"] != test["mcnemar_p"]
    assert knnlab.compare(plain, balanced, score="accuracy").finding == "worse"
    for score, order in ((None, ["2", "1"]), ("accuracy", ["1", "2"])):
        rows, _ = comparison.ranking([plain, balanced], score)
        assert [(row["run"], row["against the best"]) for row in rows] == list(zip(order, ["best", "worse"]))


def test_equal_runs_are_joint_best():
    rows, _ = comparison.ranking([knnlab.run("digits"), knnlab.run("digits")])
    assert [row["against the best"] for row in rows] == ["joint best"] * 2


@pytest.mark.parametrize("same_samples", [False, True])
def test_a_run_on_its_training_samples_is_not_compared_with_folds(same_samples):
    seen, folds = knnlab.run(rare(0), test_on_train=True, k=1), knnlab.run(rare(0), cv=10, k=1)
    for pair in ((seen, folds), (folds, seen)):
        with pytest.raises(KnnlabError, match="Run 1 was tested on its own training samples"):
            knnlab.compare(*pair, same_samples=same_samples)
