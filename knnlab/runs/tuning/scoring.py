"""From a candidate's cross-validated votes to its trials, and how two trials compare."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from knnlab.core import scores, spec
from knnlab.model.poll import Poll
from knnlab.model.weights import WEIGHTS
from knnlab.runs.tuning.candidates import Candidate

#: A sample counts as its class's size to this power. Macro F1 lies between the other two.
_EMPHASIS = {"accuracy": 0.0, "balanced": -1.0, "f1": -0.5}
_UNEVEN = 1.2  # the ratio of class sizes below which --balance changes too little to try


@dataclass(frozen=True, eq=False)
class Trial:
    """A candidate and a rule for the vote, at the k with the least Brier score."""

    candidate: Candidate
    weights: str
    balance: bool
    k: int
    brier: float
    answers: np.ndarray  #: (max_k, n)
    true: np.ndarray  #: (n,) The trials of one heat have the same samples, as far as each got
    worth: np.ndarray  #: (n,) how much each sample counts, 1 on average
    briers: np.ndarray  #: (n,) at k
    scored_by: str

    @property
    def n(self) -> int:
        return len(self.true)

    def counted(self, which: np.ndarray | slice = slice(None)) -> float:
        """What these samples are worth as evidence: fewer than they are, where a rare class decides."""
        worth = self.worth[which]
        return worth.sum() ** 2 / (worth**2).sum() if len(worth) else 0.0

    @property
    def settings(self) -> dict[str, Any]:
        vote = {"weights": self.weights, "balance": self.balance, "k": self.k}
        return {"features": self.candidate.features, "metric": self.candidate.metric} | vote

    @property
    def errors(self) -> np.ndarray:
        return self.answers[self.k - 1] != self.true

    def score(self, n: int | None = None) -> float:
        return scores.measure(self.scored_by, self.true[:n], self.answers[self.k - 1, :n])

    @cached_property
    def loss(self) -> float:
        """The score alone moves in steps, and rewards luck. The Brier score sees how narrow each vote was."""
        return self.brier + 1 - self.score()

    def noise(self, other: "Trial") -> float:
        """The standard error of the difference in loss, on the same samples."""
        return _standard_error(self.worth * (self.briers + self.errors - other.briers - other.errors))

    def against(self, winner: "Trial") -> tuple[float, bool]:
        """How far the score is behind the winner's on the samples that both had, and whether chance may be why."""
        n = min(self.n, winner.n)
        behind = winner.score(n) - self.score(n)
        margin = 1.96 * _standard_error(self.worth[:n] * (1.0 * self.errors[:n] - winner.errors[:n]))
        return behind, behind <= margin


def _standard_error(values: np.ndarray) -> float:
    return float(values.std() / math.sqrt(len(values)))


class Entrant:
    """A candidate's votes so far, under each rule."""

    def __init__(self, candidate: Candidate, score: str) -> None:
        self.candidate, self.score = candidate, score
        self.votes: dict[tuple[str, bool], list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)
        self.true: list[np.ndarray] = []
        self.trials: list[Trial] = []  #: the best first

    def add(self, poll: Poll, true: np.ndarray) -> None:
        pipeline, sizes = self.candidate.pipeline(), poll.sizes[poll.sizes > 0]
        uneven = sizes.max() > _UNEVEN * sizes.min()
        for weights in self.candidate.weights:
            weighted = replace(pipeline, weights=spec.parse(weights, WEIGHTS, "weighting"))
            for balance in (False, True) if uneven and self.score != "accuracy" else (False,):
                votes = replace(weighted, balance=balance).vote(poll, true)
                self.votes[weights, balance].append((votes.winner, votes.brier))
        self.true.append(true)
        trials = sorted(self._trials(), key=lambda trial: round(trial.brier, 9))
        # Weights are chosen by the Brier score alone, like k. Balance shifts every share, so the loss decides.
        best = min(
            {trial.balance: trial for trial in reversed(trials)}.values(), key=lambda trial: trial.loss
        )
        self.trials = [best, *(trial for trial in trials if trial is not best)]

    def _trials(self) -> Iterator[Trial]:
        true = np.concatenate(self.true)
        worth = np.bincount(true)[true] ** _EMPHASIS[self.score]
        worth /= worth.mean()
        for (weights, balance), parts in self.votes.items():
            answers, briers = (np.hstack(part) for part in zip(*parts))
            means = np.einsum("kn,n->k", briers, worth) / len(true)
            at = int(means.round(9).argmin())
            yield Trial(
                self.candidate,
                weights=weights,
                balance=balance,
                k=at + 1,
                brier=float(means[at]),
                answers=answers,
                true=true,
                worth=worth,
                briers=briers[at].copy(),
                scored_by=self.score,
            )
