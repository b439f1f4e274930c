"""Margins of error and hypothesis tests for counts of correct predictions."""

import math
from collections.abc import Sequence
from numbers import Real
from statistics import NormalDist

from knnlab.core.errors import KnnlabError

INTERVALS = {"wilson": "Wilson", "wald": "Wald", "clopper-pearson": "Clopper-Pearson"}
LEVEL = 0.95


def std_error(correct: float, n: float) -> float:
    p = correct / n
    return math.sqrt(p * (1 - p) / n)


def interval(correct: float, n: float, method: str = "wilson", level: float = LEVEL) -> tuple[float, float]:
    """A confidence interval for an accuracy. At 0 and 1, where Wald's has no width, Wilson's stands in."""
    check_method(method)
    p, z = correct / n, critical(level)
    if method == "clopper-pearson":
        from scipy.special import betaincinv

        low = betaincinv(correct, n - correct + 1, (1 - level) / 2)
        high = betaincinv(correct + 1, n - correct, (1 + level) / 2)
    elif method == "wald" and 0 < correct < n:
        low, high = p - z * std_error(correct, n), p + z * std_error(correct, n)
    else:
        middle, half = p + z * z / (2 * n), z * math.sqrt(p * (1 - p) / n + (z / (2 * n)) ** 2)
        low, high = (middle - half) / (1 + z * z / n), (middle + half) / (1 + z * z / n)
    return (max(float(low), 0.0) if correct else 0.0), (min(float(high), 1.0) if correct < n else 1.0)


def mcnemar(only_a: int, only_b: int) -> float:
    """The exact two-sided p-value, from the samples that only one of two runs got right."""
    fewer, more = sorted((only_a, only_b))
    if more - fewer <= 1:
        return 1.0
    # Every run is tested against the constant answer, and importing SciPy would slow each by a tenth.
    n, tail = fewer + more, 0.0
    term = math.exp(math.lgamma(n + 1) - math.lgamma(fewer + 1) - math.lgamma(more + 1) - n * math.log(2))
    while tail + term > tail:
        tail, term, fewer = tail + term, term * fewer / (n - fewer + 1), fewer - 1
    return min(2 * tail, 1.0)


def tango(only_a: float, only_b: float, n: float, level: float = LEVEL) -> tuple[float, float]:
    """Tango's score interval for the paired difference in accuracy, b minus a."""
    z, observed = critical(level), (only_b - only_a) / n

    def plausible(difference: float) -> bool:
        linear = -only_a - only_b + (2 * n - only_b + only_a) * difference
        root = math.sqrt(max(linear**2 + 8 * n * only_a * difference * (1 - difference), 0))
        share_a = (root - linear) / (4 * n)  # its likeliest value, given the difference
        return n * (observed - difference) ** 2 <= z * z * (2 * share_a + difference * (1 - difference))

    def edge(outside: float) -> float:
        inside = observed  # a root finder cannot start here: with no disagreement the score is 0/0
        for _ in range(60):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if plausible(middle) else (inside, middle)
        return inside

    return edge(-1.0), edge(1.0)


def z_test(correct_a: int, correct_b: int, n: int) -> tuple[float, float]:
    """z and the one-sided p-value for "b is better", ignoring that the samples are the same."""
    difference = (correct_b - correct_a) / n
    spread = math.hypot(std_error(correct_a, n), std_error(correct_b, n))
    z = difference / spread if spread else math.copysign(math.inf, difference) if difference else 0.0
    return z, math.erfc(z / math.sqrt(2)) / 2


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given."""
    adjusted, highest = list(p_values), 0.0
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[at] = highest = max(highest, min((len(p_values) - rank) * p_values[at], 1.0))
    return adjusted


def critical(level: float, df: float = math.inf) -> float:
    """The standard errors on each side of an interval: Student's t, or the normal distribution's."""
    if not 0 < level < 1:
        raise KnnlabError(f"The confidence level is {level}. Give a number between 0 and 1, such as 0.95.")
    if df == math.inf:
        return NormalDist().inv_cdf((1 + level) / 2)
    from scipy.special import stdtrit

    return float(stdtrit(df, (1 + level) / 2))


def two_sided(errors: float, df: float) -> float:
    """The p-value of a difference of this many standard errors."""
    if df == math.inf:
        return math.erfc(abs(errors) / math.sqrt(2))
    from scipy.special import stdtr

    return 2 * float(stdtr(df, -abs(errors)))


def check_method(method: str) -> None:
    if method not in INTERVALS:
        raise KnnlabError(f"Unknown interval {method!r}. Give --interval one of: {', '.join(INTERVALS)}.")


def level_of(percent: float) -> float:
    """A user's level, such as 99 or 0.99, as a share."""
    if not isinstance(percent, Real) or not (50 <= percent < 100 or 0.5 <= percent < 1):
        raise KnnlabError(f"--level is {percent}. Give a percentage from 50 to below 100, such as 99.")
    return round(percent / 100, 12) if percent > 1 else percent
