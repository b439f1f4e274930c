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


def _accuracy(counts: Tally) -> float:
    return counts.hits.sum() / counts.actual.sum()


def _balanced(counts: Tally) -> float:
    present = counts.actual > 0
    return (counts.hits[present] / counts.actual[present]).mean()


def _f1(counts: Tally) -> float:
    both = counts.actual + counts.answered
    return (2 * counts.hits[both > 0] / both[both > 0]).mean()


SCORES = {
    "accuracy": Score("accuracy", "accuracy", _accuracy),
    "balanced": Score("balanced accuracy", "balanced_accuracy", _balanced),
    "f1": Score("macro F1", "f1", _f1),
}


def named(name: str) -> Score:
    if name not in SCORES:
        raise KnnlabError(f"Unknown score {name!r}. Give --score one of: {', '.join(SCORES)}.")
    return SCORES[name]


def tally(true: np.ndarray, predicted: np.ndarray) -> Tally:
    classes = int(max(true.max(), predicted.max())) + 1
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
