"""Do intervals and p-values hold their level? A seeded simulation on knnlab's own splits, votes and statistics.

Each data set has three views of the same samples. Two are equally good, so a difference shown between
them is a false finding. The third has half the signal, so a difference shown from it is the power.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from knnlab.core import margins, scores, stats
from knnlab.core.dependence import Answers
from knnlab.datasets.dataset import Dataset, Split
from knnlab.runs.evaluation import evaluate
from knnlab.runs.settings import Settings
from knnlab.store import Outcome, summary

KS = (1, 5, 15)
SIZES = (100, 500, 2000)
#: `--cv`, and the share of the samples that each model trains on.
DESIGNS = {"hold-out": (None, 0.8), "10 folds": (10, 0.9), "leave-one-out": ("loo", 1.0)}


@dataclass(frozen=True)
class World:
    """Normal columns, of which one for each class is shifted by `signal` in that class."""

    shares: tuple[float, ...]
    signal: float
    columns: int = 5
    coarse: bool = False  #: each column is cut into three values
    balance: bool = False
    grouped: bool = False  #: about five samples share a label and 70% of their variance

    def draw(self, rng: np.random.Generator, n: int, views: tuple[float, ...] = (1,)) -> list[Split]:
        groups = np.arange(n).repeat(1 + rng.poisson(4, n))[:n] if self.grouped else np.arange(n)
        y = rng.choice(len(self.shares), n, p=self.shares).astype(np.int32)[groups]
        splits = []
        for strength in views:
            shared, own = rng.normal(size=(2, n, self.columns))
            x = math.sqrt(0.7) * shared[groups] + math.sqrt(0.3) * own
            x[np.arange(n), y] += strength * self.signal
            x = np.digitize(x, (-0.3, 0.7)).astype(float) if self.coarse else x
            splits.append(Split(x, y, groups=groups.astype(np.int32) if self.grouped else None))
        return splits

    def run(self, train: Split, test: Split | None = None, cv: int | str | None = None) -> Outcome:
        data = Dataset("simulated", train, test, tuple(map(str, range(len(self.shares)))))
        return evaluate(data, Settings(k=1, max_k=max(KS), cv=cv, balance=self.balance))

    def truth(self, rng: np.random.Generator, train: Split) -> np.ndarray:
        """(scores, ks) of the model that these samples train, on many fresh ones."""
        [fresh] = self.draw(rng, max(1000, 4 * len(train.y)))
        predicted = self.run(train, fresh).predicted[np.subtract(KS, 1)]
        return np.array([scores.measure(name, fresh.y, predicted) for name in scores.SCORES])


WORLDS = {
    "noise": World((0.5, 0.5), 0),
    "signal": World((0.5, 0.3, 0.2), 1.4),
    "rare class": World((0.85, 0.15), 1.2, balance=True),
    "coarse noise": World((0.5, 0.5), 0, columns=3, coarse=True),
    "coarse signal": World((0.6, 0.4), 1, columns=3, coarse=True),
}


class Case(NamedTuple):
    design: str
    groups: bool
    data: str
    n: int


def trials(case: Case, repeats: int, seed: int = 0) -> Iterator[dict]:
    """For each simulated data set, score and k: whether the interval covered, and what the tests found."""
    rng = np.random.default_rng([seed, *repr(case).encode()])
    world, (cv, share) = replace(WORLDS[case.data], grouped=case.groups), DESIGNS[case.design]
    if cv:
        fresh = (world.draw(rng, round(share * case.n))[0] for _ in range(10 + 4000 // case.n))
        truth = np.mean([world.truth(rng, train) for train in fresh], axis=0)
    for repeat in range(repeats):
        views = world.draw(rng, case.n, (1, 1, 0.5) if world.signal and repeat % 4 == 0 else (1, 1))
        outcomes = [world.run(view, cv=cv) for view in views]
        y, ids = views[0].y, outcomes[0].train_ids
        if not cv:
            truth = world.truth(rng, Split(views[0].x[ids], y[ids]))
        for column, k in enumerate(KS):
            a, b, *weaker = (summary.answers(outcome, y[outcome.sample_ids], k) for outcome in outcomes)
            for row, name in enumerate(scores.SCORES):
                low, high = margins.estimate(name, a).interval()
                found = {"covered": low <= truth[row, column] <= high, "false": _shown(name, a, b) != 0}
                if weaker:
                    found["power"] = _shown(name, weaker[0], a) > 0
                if not world.signal and name != "f1":  # which is tested as balanced accuracy is
                    p = margins.against_constant(name, a, int(np.bincount(y[ids]).argmax()))
                    found["beats constant"] = p < 1 - stats.LEVEL
                yield case._asdict() | {"score": name, "k": k} | found


def _shown(name: str, a: Answers, b: Answers) -> float:
    test = margins.difference(name, a, b)
    return test.value if test.p_value < 1 - stats.LEVEL else 0


def simulate(cases: list[Case], repeats: int, seed: int = 0) -> pd.DataFrame:
    rows = pd.DataFrame([row for case in cases for row in trials(case, repeats, seed)])
    return rows.astype(dict.fromkeys(rows.columns[len(Case._fields) + 2 :], float))
