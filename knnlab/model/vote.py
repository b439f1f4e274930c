"""The vote, for every k at once."""

from typing import NamedTuple

import numpy as np

from knnlab.core.jit import kernel
from knnlab.model.poll import Poll


class Rules(NamedTuple):
    weights: np.ndarray  #: (m, max_k)
    sloped: bool  #: see `Weighting`
    worth: np.ndarray  #: what a vote for each class is multiplied by
    lowest: bool  #: a draw goes to the lowest class, not to the one with the nearest neighbour


class Votes(NamedTuple):
    """Arrays of shape (max_k, m): row k - 1 is the vote of the k nearest."""

    winner: np.ndarray
    confidence: np.ndarray  #: the winner's share of the vote
    tied: np.ndarray  #: several classes shared the top vote
    more_tied: np.ndarray  #: samples beyond the k nearest that took part
    brier: np.ndarray  #: the squared error of the classes' shares, if the true classes were given
    shares: np.ndarray  #: (m, classes) at max_k, if asked for


def count(poll: Poll, rule: Rules, true: np.ndarray | None = None, shares: bool = False) -> Votes:
    (m, max_k), classes = poll.labels.shape, len(rule.worth)
    votes = Votes(
        winner=np.empty((max_k, m), np.int32),
        confidence=np.empty((max_k, m)),
        tied=np.empty((max_k, m), bool),
        more_tied=np.empty((max_k, m), np.int32),
        brier=np.empty((max_k, 0 if true is None else m)),
        shares=np.zeros((m if shares else 0, classes)),
    )
    voters = _Voters(
        distances=np.ascontiguousarray(poll.distances),
        labels=np.ascontiguousarray(poll.labels, np.int32),
        beyond=np.ascontiguousarray(poll.beyond),
        tolerance=poll.tolerance or 0.0,
        cut=np.ascontiguousarray(poll.cut),
        cut_starts=np.searchsorted(poll.cut[:, 0], np.arange(m + 1)),
    )
    _count(voters, rule, np.array([] if true is None else true, np.int32), votes)
    return votes


class _Voters(NamedTuple):
    distances: np.ndarray
    labels: np.ndarray
    beyond: np.ndarray
    tolerance: float  #: 0 where equal distances do not share
    cut: np.ndarray
    cut_starts: np.ndarray


@kernel
def _count(voters: _Voters, rule: Rules, true: np.ndarray, votes: Votes) -> None:
    """The neighbours come in levels of equal distance. Where k ends inside one, it shares what is left."""
    distances, labels, beyond, tolerance, cut, cut_starts = voters
    winner, confidence, tied, more_tied, brier, shares = votes
    weights, worth, max_k, classes = rule.weights, rule.worth, labels.shape[1], len(rule.worth)
    # For each class met so far, in the order met: what earlier levels gave it, and its count in this one.
    slot, met, since = np.full(classes, -1), np.empty(classes, np.int64), np.empty(classes, np.int64)
    weight, heads, level, total = np.empty(classes), np.empty(classes), np.empty(classes), np.empty(classes)
    for i in range(len(labels)):
        seen = start = 0
        while start < max_k:
            stop = start + 1
            while tolerance and stop < max_k and distances[i, stop] == distances[i, start]:
                stop += 1
            is_cut = stop == max_k and cut_starts[i] < cut_starts[i + 1]
            first, last = (cut_starts[i], cut_starts[i + 1]) if is_cut else (start, stop)
            size = 0
            for at in range(first, last):
                label, many = (cut[at, 1], cut[at, 2]) if is_cut else (np.int64(labels[i, at]), 1)
                if slot[label] < 0:
                    slot[label], met[seen], since[seen] = seen, label, 0 if rule.lowest else start
                    weight[seen] = heads[seen] = level[seen] = 0
                    seen += 1
                level[slot[label]] += many
                size += many
            edge = distances[i, stop] if stop < max_k else beyond[i]
            for rank in range(start, stop):
                part, top, cast, squares = (rank + 1 - start) / size, 0.0, 0.0, 0.0
                for c in range(seen):
                    total[c] = weight[c] + part * level[c] * weights[i, start]
                    if rule.sloped:  # with nobody outside the vote, or nobody nearer, all count alike
                        voting = heads[c] + part * level[c]
                        total[c] = (
                            max(total[c] + edge * voting, 0) if distances[i, 0] < edge < np.inf else voting
                        )
                    total[c] *= worth[met[c]]
                    top, cast, squares = max(top, total[c]), cast + total[c], squares + total[c] ** 2
                leader, leaders = 0, 0
                for c in range(seen):
                    if total[c] >= top * (1 - tolerance):
                        if not leaders or (since[c], met[c]) < (since[leader], met[leader]):
                            leader = c
                        leaders += 1
                winner[rank, i], confidence[rank, i], tied[rank, i] = met[leader], top / cast, leaders > 1
                more_tied[rank, i] = start + size - rank - 1
                if len(true):
                    right = total[slot[true[i]]] if true[i] < classes and slot[true[i]] >= 0 else 0.0
                    brier[rank, i] = 1 - 2 * right / cast + squares / cast**2
                if len(shares) and rank == max_k - 1:
                    for c in range(seen):
                        shares[i, met[c]] = total[c] / cast
            for c in range(seen):
                weight[c], heads[c], level[c] = (
                    weight[c] + level[c] * weights[i, start],
                    heads[c] + level[c],
                    0,
                )
            start = stop
        for c in range(seen):
            slot[met[c]] = -1
