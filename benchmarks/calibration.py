"""Do intervals and p-values hold their level? A seeded simulation on knnlab's own splits, votes and statistics.

Each data set has three views of the same samples. Two are equally good, so a difference shown between
them is a false finding. The third has half the signal, so a difference shown from it is the power.

    python benchmarks/calibration.py [TIMES]    # TIMES as many data sets; about 6 minutes for each
"""

import itertools
import math
import sys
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

MEASURES = ["covered", "false", "power", "beats constant"]
KS = (1, 5, 15)
REPEATS = {100: 190, 500: 130, 2000: 35}  #: data sets of each size, for each design and kind of data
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
        y = np.zeros(n, np.int32)
        while len(np.unique(y)) < len(self.shares):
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
    "rare class": World((0.85, 0.15), 1.5),
    "rare, `--balance`": World((0.85, 0.15), 1.2, balance=True),
    "coarse noise": World((0.5, 0.5), 0, columns=2, coarse=True),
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
        fresh = (world.draw(rng, round(share * case.n))[0] for _ in range(10 + 8000 // case.n))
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
                ends = [margins.estimate(name, run).interval() for run in ((a, b) if cv else (a,))]
                found = {"covered": np.mean([low <= truth[row, column] <= high for low, high in ends])}
                found["false"] = _shown(name, a, b) != 0
                if weaker:
                    found["power"] = _shown(name, weaker[0], a) > 0
                if not world.signal and name != "f1":  # which is tested as balanced accuracy is
                    p = margins.against_constant(name, a, int(np.bincount(y[ids]).argmax()))
                    found["beats constant"] = p < 1 - stats.LEVEL
                yield case._asdict() | {"score": name, "k": k} | found


def _shown(name: str, a: Answers, b: Answers) -> float:
    test = margins.difference(name, a, b)
    return test.value if test.p_value < 1 - stats.LEVEL else 0


def simulate(cases: dict[Case, int], seed: int = 0) -> pd.DataFrame:
    """The trials of so many data sets for each case, in percent."""
    rows = pd.DataFrame([row for case, repeats in cases.items() for row in trials(case, repeats, seed)])
    rows[MEASURES] = 100 * rows.reindex(columns=MEASURES).astype(float)
    return rows


def table(rows: pd.DataFrame, by: list[str], across: list[str]) -> str:
    """Coverage / false findings / power, for each value of each field `across`."""

    def cell(part: pd.DataFrame) -> str:
        covered, false, power = part[MEASURES[:3]].mean()
        return f"{covered:.1f} / {false:.1f}" + ("" if np.isnan(power) else f" / {power:.0f}")

    columns = [(field, value) for field in across for value in rows[field].unique()]
    lines = [[*by, *(value if field == "score" else f"{field} = {value:,}" for field, value in columns)]]
    lines.append(["---"] * len(lines[0]))
    for names, part in rows.replace({"groups": {False: "no", True: "yes"}}).groupby(by, sort=False):
        lines.append([*names, *(cell(part[part[field] == value]) for field, value in columns)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def main(times: float) -> pd.DataFrame:
    every = itertools.product(DESIGNS, (False, True), WORLDS, REPEATS)
    rows = simulate({case: round(times * REPEATS[case.n]) for case in itertools.starmap(Case, every)})
    print(table(rows, ["design", "groups", "data"], ["score"]))
    print(table(rows, ["design", "groups"], ["k", "n"]))
    print("On average:", ", ".join(f"{name} {value:.1f}%" for name, value in rows[MEASURES].mean().items()))
    for fields in (["data", "score"], ["k"], ["n"], ["data", "score", "k"], ["data", "score", "k", "n"]):
        cells = rows.groupby(["design", "groups", *fields])[MEASURES].mean()
        print(
            f"Of {len(cells)} cells by design, groups, {', '.join(fields)}: coverage from {cells.covered.min():.1f}%, "
            f"false findings to {cells.false.max():.1f}%, beats the constant to {cells['beats constant'].max():.1f}%; "
            f"{(cells.covered < 90).sum()} cover under 90%, {(cells.false > 8).sum()} find over 8%"
        )
    return rows


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1)
