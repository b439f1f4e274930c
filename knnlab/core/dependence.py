"""How far a run's results are from independent draws: within groups, and between folds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# These were set on simulated data, to about the least that held the levels in every setting.
# benchmarks/calibration.py measures the result, on other draws.
_SHARED = 0.9  #: the variance added where a vote is open, as a share of a sample's own
_FADE = 12.0  #: that fades as exp(-z² / _FADE) with the vote's lead of z standard errors
_SWAY = 0.75  #: for each voter of an open vote. The normal approximation gives 2 / π
_BALANCED_SWAY = 1.5  #: more, since one rare voter can turn a vote that looks decided
_CROWD_FOLDS, _CROWD_ROWS = 0.64, 1.8  #: on average 0.45 and 0.8, but those errors have a long tail
_PRIOR = 0.25  #: the squared residual of one made-up group, whose samples are all right or all wrong
_NORMAL_DF = 1000  #: here t is within 0.2% of the normal at 95%, which needs no import of SciPy
_ROUNDING = 1e-9  #: distances this close are equal


class Overlap(NamedTuple):
    """What cross-validation adds to the variance, for each sample."""

    mutual: np.ndarray  #: as a share of the sample's own
    sway: np.ndarray  #: the covariance of its answer with all the others, through the voters that they share


class Answers(NamedTuple):
    """A run's predictions at one k. Each array has a value for each sample."""

    true: np.ndarray
    predicted: np.ndarray
    groups: np.ndarray | None = None  #: from `numbered`
    overlap: Overlap | None = None  #: under cross-validation

    @property
    def right(self) -> np.ndarray:
        return self.true == self.predicted

    @property
    def independent(self) -> bool:
        return self.groups is None and self.overlap is None

    def subset(self, rows: np.ndarray) -> "Answers":
        groups = None if self.groups is None else numbered(self.groups[rows])
        overlap = self.overlap and Overlap(self.overlap.mutual[rows], self.overlap.sway[rows])
        return Answers(self.true[rows], self.predicted[rows], groups, overlap)


def numbered(groups: np.ndarray | None) -> np.ndarray | None:
    """Groups as numbers from 0, or None where no two samples share one."""
    if groups is None:
        return None
    distinct, codes = np.unique(groups, return_inverse=True)
    return codes if len(distinct) < len(codes) else None


def overlap(
    true: np.ndarray,
    predicted: np.ndarray,
    *,
    confidence: np.ndarray | None,
    k: int,
    more_tied: np.ndarray,
    distances: np.ndarray | None,
    folds: int,
    balance: bool,
) -> Overlap:
    """A sample is tested once, but its label also votes for its neighbours. So results rise and fall
    together wherever one label can turn a vote. `distances` are those of the k nearest."""
    if confidence is None:
        return Overlap(np.full(len(true), _SHARED), np.zeros(len(true)))
    voters, twins = _voters(k, more_tied, distances)
    weights = 1 / np.bincount(true)[true] if balance else None
    # Votes of m independent labels have squared errors (m + 1) / (m - 1) times their own variance.
    # That shows how many voters they are worth, after unequal weights and voters from one group.
    error = np.average(((true == predicted) - confidence) ** 2, weights=weights)
    variance = np.average(confidence * (1 - confidence), weights=weights)
    expected = np.average(1 / voters, weights=weights) * (error + variance)
    worth = voters * expected / (error - variance) if error - variance > expected else voters
    lead = np.maximum(2 * confidence - 1, 0) ** 2 * worth  # z²
    mutual, is_open = _SHARED * np.exp(-lead / _FADE), np.exp(-lead / 2)
    # Identical rows share one vote, which near a draw turns against whichever of them are left out.
    # That adds variance as √folds for very many such rows, and as √rows in very many folds.
    mutual += twins * is_open / np.sqrt(1 / (_CROWD_FOLDS**2 * folds) + 1 / (_CROWD_ROWS**2 * voters))
    if weights is None:
        return Overlap(mutual, _SWAY * worth * is_open)
    # Balancing makes the voters worth less, but they reach as many samples.
    reach = np.minimum(worth * np.mean(weights**2) / np.mean(weights) ** 2, voters)
    return Overlap(mutual, _BALANCED_SWAY * reach * is_open)


def _voters(k: int, more_tied: np.ndarray, distances: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """How many equal voters each vote is worth; and of a shared vote, the part that identical rows cast."""
    voters, twins, shared = np.full(len(more_tied), float(k)), np.zeros(len(more_tied)), more_tied > 0
    if distances is not None and shared.any():
        listed = distances[shared]
        nearer = (listed < listed[:, -1:] * (1 - _ROUNDING) - _ROUNDING).sum(axis=1)
        voters[shared] = k**2 / (nearer + (k - nearer) ** 2 / (k - nearer + more_tied[shared]))
        twins[shared] = (listed < _ROUNDING).mean(axis=1)
    return voters, twins


def across_folds(terms: np.ndarray, runs: Sequence[tuple[Answers, np.ndarray]]) -> float:
    """The factor for the variance of a sum of `terms`: one run's own, or the differences of two runs'."""
    squares = terms**2 if terms.any() else None
    added = [
        np.average(run.overlap.mutual, weights=squares) + _drift(own, run.predicted, run.overlap.sway)
        for run, own in runs
        if run.overlap
    ]
    return 1 + float(np.mean(added or 0))


def _drift(terms: np.ndarray, predicted: np.ndarray, sway: np.ndarray) -> float:
    """The variance from moving the borders between classes, as a share of the terms' own.

    It is nil where the score is the same on both sides of a border, and large where the score favours
    a class more than the vote does.
    """
    if not (sway.any() and terms.any()):
        return 0.0
    centred, totals = terms - np.average(terms, weights=sway), np.bincount(predicted, sway)
    # Each answer's squared mean, from the products of different samples alone, so that noise adds nothing.
    products = np.bincount(predicted, sway * centred) ** 2 - np.bincount(predicted, (sway * centred) ** 2)
    return max(float((products[totals > 0] / totals[totals > 0]).sum()), 0) / float((terms**2).sum())


def within_groups(results: np.ndarray, strata: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """For each stratum, how many samples are worth one independent sample in the mean of its results."""
    sizes = np.maximum(np.bincount(strata), 1)
    if groups is None:
        return np.ones(len(sizes))
    residuals = results - (np.bincount(strata, results) / sizes)[strata]
    cells, cell = np.unique(groups * len(sizes) + strata, return_inverse=True)
    stratum, members, sums = cells % len(sizes), np.bincount(cell), np.bincount(cell, residuals)
    # A group pulls the mean toward itself, and so its own residual down.
    unbiased = sums**2 / np.maximum(1 - members / sizes[stratum], 1e-9)
    at_worst = np.bincount(stratum, members**2) / sizes
    seen = (np.bincount(stratum, unbiased) + _PRIOR * at_worst**2) / (
        np.bincount(strata, residuals**2) + _PRIOR * at_worst + 1e-12
    )
    return np.maximum(seen, 1)


def freedom(weights: np.ndarray | None, groups: np.ndarray | None) -> float:
    """Student's degrees of freedom: the groups, counted by their weight in a score, less one."""
    if groups is None:
        return np.inf
    totals = np.bincount(groups, weights).astype(float)
    df = max(float(totals.sum() ** 2 / (totals**2).sum()) - 1, 0.5)
    return df if df < _NORMAL_DF else np.inf
