"""A score's interval, and the paired test of two runs, for any score, groups and folds.

Accuracy takes the classical formulas, on the number of independent samples that the results are worth.
A mean over classes takes the delta method, with a few made-up results added, as Agresti and Coull do.
"""

import math
from typing import NamedTuple

import numpy as np

from knnlab.core import dependence, scores, stats
from knnlab.core.dependence import Answers
from knnlab.core.scores import Score, Tally


class Estimate(NamedTuple):
    """A score, with what its interval needs at any level. These are columns of `scores`."""

    score: str
    value: float
    centre: float  #: the value, after any made-up results
    effective_n: float  #: the standard error is sqrt(centre (1 - centre) / effective_n)
    df: float

    @property
    def std_error(self) -> float:
        return math.sqrt(self.centre * (1 - self.centre) / self.effective_n)

    def interval(self, method: str = "wilson", level: float = stats.LEVEL) -> tuple[float, float]:
        """`method` is for accuracy alone."""
        if scores.named(self.score).slopes:
            return _Wald(self.value, self.centre, self.std_error, self.df).interval(level, lowest=0.0)
        n = self.effective_n * _thinning(level, self.df)
        return stats.interval(self.value * n, n, method, level)


class _Wald(NamedTuple):
    value: float
    centre: float
    std_error: float
    df: float

    def interval(self, level: float, lowest: float) -> tuple[float, float]:
        half = stats.critical(level, self.df) * self.std_error
        low, high = min(self.centre - half, self.value), max(self.centre + half, self.value)
        return max(low, lowest), min(high, 1.0)


class Difference(NamedTuple):
    """Run b's score minus run a's."""

    value: float
    ci_low: float
    ci_high: float
    p_value: float
    test: str


def estimate(name: str, answers: Answers) -> Estimate:
    score = scores.named(name)
    if score.slopes:
        value, centre, error, df = _by_class(score, answers)
        return Estimate(name, value, centre, centre * (1 - centre) / error**2, df)
    value, n = float(answers.right.mean()), len(answers.true) / _design_effect(answers)
    return Estimate(name, value, value, n, dependence.freedom(None, answers.groups))


def difference(name: str, a: Answers, b: Answers, level: float = stats.LEVEL) -> Difference:
    """The paired, two-sided test of runs on the same samples."""
    groups = [run.groups for run in (a, b) if run.groups is not None]
    score, b = scores.named(name), b._replace(groups=min(groups, key=np.max, default=None))  # the coarser
    causes = {"groups": groups, "cross-validation": a.overlap or b.overlap}
    named = " and ".join(cause for cause, present in causes.items() if present)
    corrected = f" corrected for {named}" if named else ""
    if score.slopes:
        found = _by_class(score, b, a)
        p = (
            stats.two_sided(found.centre / found.std_error, found.df)
            if found.value * found.centre > 0
            else 1.0
        )
        return Difference(found.value, *found.interval(level, lowest=-1.0), p, f"paired Wald test{corrected}")
    n, only_a, only_b = len(a.true), int((a.right & ~b.right).sum()), int((b.right & ~a.right).sum())
    effect, df = _design_effect(b, a), dependence.freedom(None, b.groups)
    if corrected:
        p = stats.two_sided((only_b - only_a) / math.sqrt(max(only_a + only_b, 1) * effect), df)
        test = f"McNemar test{corrected}"
    else:
        p, test = stats.mcnemar(only_a, only_b), "exact McNemar test"
    worth = _thinning(level, df) / effect
    low, high = stats.tango(only_a * worth, only_b * worth, n * worth, level)
    return Difference((only_b - only_a) / n, low, high, p, test)


def against_constant(name: str, answers: Answers, constant: int) -> float:
    """The two-sided p-value for beating one fixed answer; 1 where the run is not ahead of it."""
    if not scores.named(name).slopes:
        test = difference(name, Answers(answers.true, np.full_like(answers.true, constant)), answers)
        return test.p_value if test.value > 0 else 1.0
    # Blind guesses beat a constant's F1. But they and the constant all have a mean recall of 1 / classes.
    found, sizes = _by_class(scores.SCORES["balanced"], answers), np.bincount(answers.true)
    blocks, classes = (
        dependence.within_groups(answers.right, answers.true, answers.groups),
        np.count_nonzero(sizes),
    )
    # Less half a hit in the smallest class, or one lucky hit in a class of three would be a finding.
    lead = found.centre - (1 + (blocks[sizes > 0] / sizes[sizes > 0]).max() / 2) / classes
    return (
        stats.two_sided(lead / found.std_error, found.df) if lead > 0 and found.value > 1 / classes else 1.0
    )


def _results(b: Answers, a: Answers | None) -> np.ndarray:
    return b.right if a is None else b.right.astype(float) - a.right


def _design_effect(b: Answers, a: Answers | None = None) -> float:
    """How many samples are worth one independent sample, in b's accuracy or its lead over a's."""
    runs, results = [run for run in (a, b) if run], _results(b, a)
    if all(run.independent for run in runs):
        return 1.0
    [grouped] = dependence.within_groups(results, np.zeros(len(results), int), b.groups)
    own = [(run, run.right - run.right.mean()) for run in runs]
    return float(grouped) * dependence.across_folds(results - results.mean(), own)


def _thinning(level: float, df: float) -> float:
    """The share of the samples with which a normal interval is as wide as Student's."""
    return (stats.critical(level) / stats.critical(level, df)) ** 2


class _Linear(NamedTuple):
    """A score near the observed counts, as a sum with one term for each sample."""

    value: float
    centre: float  #: with the made-up results
    terms: np.ndarray  #: (n,)
    hit: np.ndarray  #: (classes,) the term of a made-up right answer
    miss: np.ndarray


def _linear(score: Score, answers: Answers, made_up: np.ndarray) -> _Linear:
    assert score.slopes
    counts = scores.tally(answers.true, answers.predicted, len(made_up))
    padded = Tally(counts.hits + made_up, counts.actual + 2 * made_up, counts.answered + 2 * made_up)
    slopes = score.slopes(padded)
    terms = (slopes.actual[answers.true] + slopes.hits[answers.true] * answers.right) + slopes.answered[
        answers.predicted
    ]
    miss = slopes.actual + slopes.answered
    return _Linear(float(score.of(counts)), float(score.of(padded)), terms, miss + slopes.hits, miss)


def _by_class(score: Score, b: Answers, a: Answers | None = None) -> _Wald:
    """b's score, or its lead over a."""
    results = _results(b, a)
    classes = 1 + max(int(codes.max()) for codes in (b.true, b.predicted, (a or b).predicted))
    sizes, block = np.bincount(b.true, minlength=classes), np.ones(classes)
    block[: b.true.max() + 1] = dependence.within_groups(results, b.true, b.groups)
    # The made-up results go to the classes whose recalls are least certain, in blocks as the real ones come.
    share = np.where(sizes, block / np.maximum(sizes, 1), 0)
    share /= share.sum()
    made_up = (2 if a is None else 1) * share * block
    value, centre, terms, hit, miss = _linear(score, b, made_up)
    per_hit, own = hit - miss, [(b, terms)]
    if a is not None:
        other = _linear(score, a, made_up)
        own.append((a, other.terms))
        value, centre, terms = value - other.value, centre - other.centre, terms - other.terms
        per_hit = (per_hit + other.hit - other.miss) / 2
        hit, miss = hit - other.miss, miss - other.hit
    variance = ((terms if b.groups is None else np.bincount(b.groups, terms)) ** 2).sum()
    variance += (made_up * block * (hit**2 + miss**2)).sum()
    # A class's own recall absorbs one block's variance, which is all of it in a class of one.
    variance += ((1 - share) * (block * per_hit) ** 2)[sizes > 0].sum() * results.var()
    variance *= dependence.across_folds(terms, own)
    df = dependence.freedom(1 / sizes[b.true], b.groups)
    return _Wald(value, centre, math.sqrt(variance), df)
