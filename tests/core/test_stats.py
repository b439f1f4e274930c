import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from scipy.stats import binomtest
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from knnlab import KnnlabError
from knnlab.core import stats


@pytest.mark.parametrize(
    ("correct", "error", "bounds"),
    [
        (9717, 0.00165829, [0.968450, 0.974950, 0.968264, 0.974773, 0.968259, 0.974862]),
        (9771, 0.00149585, [0.974168, 0.980032, 0.973980, 0.979854, 0.973975, 0.979942]),
    ],
)
def test_known_intervals(correct, error, bounds):
    assert round(stats.std_error(correct, 10_000), 8) == error
    methods = ("wald", "wilson", "clopper-pearson")
    assert [
        round(edge, 6) for method in methods for edge in stats.interval(correct, 10_000, method)
    ] == bounds


def test_textbook_cases():
    assert stats.interval(13, 16) == pytest.approx((0.5699, 0.9341), abs=5e-5)
    assert stats.interval(13, 16, "clopper-pearson") == pytest.approx((0.5435, 0.9595), abs=5e-5)
    assert round(stats.mcnemar(16, 6), 6) == 0.052479
    assert stats.tango(16, 6, 161) == pytest.approx((-0.1240, -0.0054), abs=5e-5)


@given(st.integers(1, 10**6), st.integers(1, 10**6), st.floats(0.5, 0.999))
def test_intervals_equal_statsmodels(right, wrong, level):
    for ours, theirs in {"wilson": "wilson", "wald": "normal", "clopper-pearson": "beta"}.items():
        expected = proportion_confint(right, right + wrong, 1 - level, theirs)
        assert stats.interval(right, right + wrong, ours, level) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("method", stats.INTERVALS)
def test_accuracy_of_0_or_1_has_a_margin(method):
    (low, high), (low_of_all, high_of_all) = stats.interval(0, 20, method), stats.interval(20, 20, method)
    assert 0 == low < high < low_of_all < high_of_all == 1


@given(st.integers(0, 3000), st.integers(0, 3000))
def test_mcnemar_equals_scipy(a, b):
    assert stats.mcnemar(a, b) == pytest.approx(
        binomtest(a, a + b).pvalue if a + b else 1, rel=1e-8, abs=1e-200
    )


@pytest.mark.parametrize(("a", "b", "n"), [(0, 0, 50), (0, 7, 50), (9, 0, 12), (30, 41, 900)])
def test_tango_inverts_the_score_test(a, b, n):
    """At each edge the score is 1.96, with the nuisance share found by maximising the likelihood."""
    from scipy.special import xlogy

    for edge in stats.tango(a, b, n):

        def misfit(share, edge=edge):
            return -(xlogy(a, share) + xlogy(b, share + edge) + xlogy(n - a - b, 1 - 2 * share - edge))

        share = optimize.fminbound(misfit, max(0, -edge), (1 - edge) / 2, xtol=1e-12)
        score = (b - a - n * edge) / np.sqrt(n * (2 * share + edge * (1 - edge)))
        assert abs(score) == pytest.approx(1.959964, abs=1e-4)


def test_holm_equals_statsmodels():
    p_values = [0.01, 0.04, 0.03, 0.005, 0.9, 0.03]
    assert stats.holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_z_without_spread():
    assert stats.z_test(5, 5, 5) == (0, 0.5)
    assert stats.z_test(0, 5, 5) == (np.inf, 0)


def test_a_level_in_percent_is_refused():
    with pytest.raises(KnnlabError, match=r"such as 0\.95"):
        stats.interval(1, 2, level=95)
