"""The vote, for every k at once."""

from typing import NamedTuple

import numpy as np

from knnlab.core.jit import kernel


class Votes(NamedTuple):
    """Arrays of shape (max_k, m): row k - 1 is the vote of the k nearest."""

    winner: np.ndarray
    confidence: np.ndarray  #: the winner's share of the vote
    tied: np.ndarray  #: several classes shared the top vote


def vote(labels: np.ndarray, weights: np.ndarray, ties: str) -> Votes:
    """Count (m, max_k) class codes, nearest first. Lower codes are lower labels."""
    shape = labels.shape[::-1]
    votes = Votes(np.empty(shape, np.int32), np.empty(shape), np.empty(shape, bool))
    _count(np.ascontiguousarray(labels, np.int32), weights, ties == "lowest", int(labels.max()) + 1, *votes)
    return votes


def shares(labels: np.ndarray, weights: np.ndarray, classes: int) -> np.ndarray:
    """(m, classes): each class's share of the vote of all the neighbours given."""
    totals = np.zeros((len(labels), classes))
    np.add.at(totals, (np.arange(len(labels))[:, None], labels), weights)
    return totals / weights.sum(axis=1, keepdims=True)


@kernel
def _count(
    labels: np.ndarray, weights: np.ndarray, lowest: bool, classes: int,
    winner: np.ndarray, confidence: np.ndarray, tied: np.ndarray,
) -> None:  # fmt: skip
    totals, priority = np.zeros(classes), np.arange(classes)
    for i in range(len(labels)):
        for rank in range(labels.shape[1] - 1, -1, -1):
            totals[labels[i, rank]] = 0
            if not lowest:
                priority[labels[i, rank]] = rank
        leader, top, cast, drawn = labels[i, 0], 0.0, 0.0, False
        for rank in range(labels.shape[1]):
            label = labels[i, rank]
            totals[label] += weights[i, rank]
            cast += weights[i, rank]
            if totals[label] > top:
                leader, top, drawn = label, totals[label], False
            elif totals[label] == top and label != leader:
                leader, drawn = (label if priority[label] < priority[leader] else leader), True
            winner[rank, i], confidence[rank, i], tied[rank, i] = leader, top / cast, drawn
