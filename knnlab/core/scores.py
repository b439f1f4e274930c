"""Scores of predictions. Each is a function of three counts for each class, and a row of SCORES."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from knnlab.core.errors import KnnlabError


class Tally(NamedTuple):
    """Counts of samples, one for each class."""

    hits: np.ndarray  #: of the class, and answered so
    actual: np.ndarray  #: of the class
    answered: np.ndarray  #: answered so


class Score(NamedTuple):
    title: str
    column: str  #: of `runs` and `accuracy`
    of: Callable[[Tally], float]
    #: The score's derivative by each count, which gives a mean over classes its margin of error.
    slopes: Callable[[Tally], Tally] | None = None


def _accuracy(counts: Tally) -> float:
    return counts.hits.sum() / counts.actual.sum()


def _balanced(counts: Tally) -> float:
    present = counts.actual > 0
    return (counts.hits[present] / counts.actual[present]).mean()


def _balanced_slopes(counts: Tally) -> Tally:
    inverse = _inverse(counts.actual)
    per_hit = inverse / np.count_nonzero(inverse)
    return Tally(per_hit, -per_hit * counts.hits * inverse, np.zeros_like(inverse))


def _f1(counts: Tally) -> float:
    both = counts.actual + counts.answered
    return (2 * counts.hits[both > 0] / both[both > 0]).mean()


def _f1_slopes(counts: Tally) -> Tally:
    inverse = _inverse(counts.actual + counts.answered)
    per_hit = 2 * inverse / np.count_nonzero(inverse)
    per_sample = -per_hit * counts.hits * inverse
    return Tally(per_hit, per_sample, per_sample)


def _inverse(counts: np.ndarray) -> np.ndarray:
    return np.divide(1, counts, out=np.zeros(len(counts)), where=counts > 0)


SCORES = {
    "accuracy": Score("accuracy", "accuracy", _accuracy),
    "balanced": Score("balanced accuracy", "balanced_accuracy", _balanced, _balanced_slopes),
    "f1": Score("macro F1", "f1", _f1, _f1_slopes),
}


def named(name: str) -> Score:
    if name not in SCORES:
        raise KnnlabError(f"Unknown score {name!r}. Give --score one of: {', '.join(SCORES)}.")
    return SCORES[name]


def tally(true: np.ndarray, predicted: np.ndarray, classes: int = 0) -> Tally:
    classes = classes or int(max(true.max(), predicted.max())) + 1
    return Tally(
        *(np.bincount(codes, minlength=classes) for codes in (true[true == predicted], true, predicted))
    )


def measure(name: str, true: np.ndarray, predicted: np.ndarray) -> Any:
    """The score of (n,) class codes, as a float; or of (max_k, n), as an array of (max_k,)."""
    score = named(name)
    if name == "accuracy":  # needs no count by class
        values = np.count_nonzero(np.atleast_2d(predicted) == true, axis=1) / len(true)
    else:
        values = np.array([score.of(tally(true, row)) for row in np.atleast_2d(predicted)])
    return values if predicted.ndim == 2 else float(values[0])


def roc_auc(true: np.ndarray, predicted: np.ndarray, confidence: np.ndarray) -> float:
    """For the classes 0 and 1: how often a 1 got more of the vote for 1 than a 0 did, a draw counting half."""
    share = np.where(predicted == 1, confidence, 1 - confidence).round(12)  # so that 1 - 2/3 equals 1/3
    place = np.unique(share, return_inverse=True)[1]
    ones, zeros = np.bincount(place, true == 1), np.bincount(place, true == 0)
    return float((ones * (zeros.cumsum() - zeros / 2)).sum() / (ones.sum() * zeros.sum()))
