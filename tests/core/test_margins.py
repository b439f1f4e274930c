"""The standard errors, against the bootstrap and statsmodels. benchmarks/calibration.py measures the levels."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import hypergeom

from knnlab.core import dependence, margins, scores
from knnlab.core.dependence import Answers


def two_runs(size, groups=2000):
    """Rows of a group share their class, and half of their luck."""
    rng, group = np.random.default_rng(0), np.arange(groups * size) // size
    true = rng.choice(3, groups, p=[0.7, 0.2, 0.1])[group]

    def run(skill):
        right = rng.normal(size=groups)[group] + rng.normal(size=len(group)) < skill - 0.5 * true
        return Answers(
            true, np.where(right, true, rng.integers(3, size=groups)[group]), dependence.numbered(group)
        )

    return run(1.0), run(1.1)


@pytest.mark.parametrize("size", [1, 4])
@pytest.mark.parametrize("name", scores.SCORES)
def test_standard_errors_equal_the_bootstraps_over_groups(name, size):
    (a, b), rng = two_runs(size), np.random.default_rng(1)
    draws = (rng.integers(2000, size=(600, 2000, 1)) * size + np.arange(size)).reshape(600, -1)
    values = np.array(
        [[scores.measure(name, a.true[rows], run.predicted[rows]) for run in (a, b)] for rows in draws]
    )
    assert margins.estimate(name, a).std_error == pytest.approx(values[:, 0].std(), rel=0.08)
    test = margins.difference(name, a, b)
    assert (test.ci_high - test.ci_low) / 3.92 == pytest.approx(np.diff(values).std(), rel=0.08)


def test_accuracy_by_groups_has_the_cluster_robust_error():
    a, _ = two_runs(8, groups=150)
    fit = sm.OLS(a.right * 1.0, np.ones(1200)).fit(
        cov_type="cluster", cov_kwds={"groups": a.groups}, use_t=True
    )
    estimate = margins.estimate("accuracy", a)
    assert (estimate.std_error, estimate.df) == pytest.approx((fit.bse[0], 149), rel=0.02)
    assert estimate.interval("wald") == pytest.approx(fit.conf_int()[0], abs=0.001)


def test_classes_of_one_sample_have_the_error_of_accuracy():
    true = np.arange(100_000)
    answers = Answers(true, np.where(true % 4, true, 1))
    expected = margins.estimate("accuracy", answers).std_error
    assert margins.estimate("balanced", answers).std_error == pytest.approx(expected, rel=0.01)


def test_groups_without_an_error_count_as_one_sample_each():
    true = np.arange(80) // 8 % 2
    assert margins.estimate("accuracy", Answers(true, true, np.arange(80) // 8)).effective_n == pytest.approx(
        10
    )


@settings(max_examples=150)
@given(
    rows=st.lists(st.tuples(*[st.integers(0, 3)] * 4), min_size=1, max_size=12),
    name=st.sampled_from(list(scores.SCORES)),
    grouped=st.booleans(),
    folds=st.booleans(),
)
def test_tiny_results_give_sound_figures(rows, name, grouped, folds):
    true, first, second, groups = np.array(rows).T
    overlap = dependence.Overlap(np.full(len(true), 0.8), first / 2)
    bonds = dependence.numbered(groups) if grouped else None, overlap if folds else None
    a, b = Answers(true, first, *bonds), Answers(true, second, *bonds)
    estimate = margins.estimate(name, a)
    for method in ("wilson", "wald", "clopper-pearson"):
        low, high = estimate.interval(method)
        assert 0 <= low <= estimate.value <= high <= 1
        assert low < high
    there, back = margins.difference(name, a, b), margins.difference(name, b, a)
    assert -1 <= there.ci_low <= there.value + 1e-9 <= there.ci_high + 2e-9 <= 1 + 2e-9
    assert (there.value, there.ci_low, there.p_value) == pytest.approx(
        (-back.value, -back.ci_high, back.p_value)
    )
    assert margins.difference(name, a, a).p_value == 1


@pytest.mark.parametrize("rare", [1, 2, 3, 6, 20])
def test_a_few_rare_samples_beat_the_constant_by_skill_and_seldom_by_luck(rare):
    true = (np.arange(400) < rare).astype(int)

    def beats(hits, false_alarms):
        predicted = (np.arange(400) < hits) | (np.arange(400) >= 400 - false_alarms)
        return margins.against_constant("balanced", Answers(true, predicted.astype(int)), 0) < 0.05

    assert beats(rare, 0) == (rare > 1)
    for guesses in (20, 40, 80, 200):
        luck = hypergeom(400, rare, guesses).pmf(range(rare + 1))
        assert sum(chance for hits, chance in enumerate(luck) if beats(hits, guesses - hits)) < 0.04
