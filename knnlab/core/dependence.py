"""How far a run's results are from independent draws: within groups, and between folds."""

from typing import NamedTuple

import numpy as np

# These three were set on simulated data, to the least that held the levels in every setting.
# benchmarks/calibration.py measures the result.
_SHARED = 0.85  #: the variance added where a vote is open, as a share of a sample's own
_FADE = 12.0  #: that fades as exp(-z² / _FADE) with the vote's lead of z standard errors
_PRIOR = 0.25  #: squared residuals that count a group as one sample, until its results show otherwise
_NEAR_ZERO = 1e-12  #: rounding can leave identical rows this far apart by angle


class Answers(NamedTuple):
    """A run's predictions at one k. Each array has a value for each sample."""

    true: np.ndarray
    predicted: np.ndarray
    groups: np.ndarray | None = None  #: from `numbered`
    inflation: np.ndarray | None = None  #: from `inflation`, under cross-validation

    @property
    def right(self) -> np.ndarray:
        return self.true == self.predicted

    @property
    def independent(self) -> bool:
        return self.groups is None and self.inflation is None

    def subset(self, rows: np.ndarray) -> "Answers":
        true, predicted, groups, factors = (None if values is None else values[rows] for values in self)
        return self._replace(true=true, predicted=predicted, groups=numbered(groups), inflation=factors)  # type: ignore[arg-type]


def numbered(groups: np.ndarray | None) -> np.ndarray | None:
    """Groups as numbers from 0, or None where no two samples share one."""
    if groups is None:
        return None
    distinct, codes = np.unique(groups, return_inverse=True)
    return codes if len(distinct) < len(codes) else None


def inflation(
    true: np.ndarray,
    predicted: np.ndarray,
    *,
    confidence: np.ndarray | None,
    k: int,
    more_tied: np.ndarray,
    furthest: np.ndarray | None,
    folds: int,
    balance: bool,
) -> np.ndarray:
    """The factor by which cross-validation multiplies each sample's share of a score's variance.

    A sample is tested once, but its label also votes for its neighbours, and so results rise and fall
    together wherever one label can turn a vote. `furthest` is the distance of the k-th neighbour.
    """
    if confidence is None:
        return np.full(len(true), 1 + _SHARED)
    voters = k + more_tied
    weights = 1 / np.bincount(true)[true] if balance else None
    # Votes of m independent labels have squared errors (m + 1) / (m - 1) times their own variance.
    # That shows how many voters they are worth, after unequal weights and voters from one group.
    error = np.average(((true == predicted) - confidence) ** 2, weights=weights)
    variance = np.average(confidence * (1 - confidence), weights=weights)
    expected = np.average(1 / voters, weights=weights) * (error + variance)
    worth = voters * expected / (error - variance) if error - variance > expected else voters
    lead = np.maximum(2 * confidence - 1, 0) ** 2 * worth  # z²
    added = _SHARED * np.exp(-lead / _FADE)
    if furthest is not None and (crowded := (more_tied > 0) & (furthest < _NEAR_ZERO)).any():
        # Identical rows share one vote, which near a draw turns against whichever of them are left out.
        # Over f folds, a draw adds 2 (f - 1) / (π √(2f - 3)) to the variance.
        spread = np.clip(voters, 2, folds)
        at_draw = 2 / np.pi * (spread - 1) / np.sqrt(2 * spread - 3)
        added += crowded * np.maximum(at_draw - _SHARED / 2, 0) * np.sqrt(2) * np.exp(-lead / 2)
    return 1 + added


def across_folds(influence: np.ndarray, answers: Answers) -> float:
    """The factor for the variance of a sum of these terms."""
    if answers.inflation is None:
        return 1.0
    squares = influence**2
    return float(np.average(answers.inflation, weights=squares if squares.any() else None))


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
    return max(float(totals.sum() ** 2 / (totals**2).sum()) - 1, 0.5)
