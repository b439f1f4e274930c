"""Choose a pipeline on some training rows, within a budget of work.

Every candidate runs in a first heat, on as many rows as the budget allows. If that was not all of them,
the few that are left meet again on more.
"""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from knnlab.analysis.trials import pipeline_text
from knnlab.core import progress, scores
from knnlab.runs.design import encoded_shape, pool_of
from knnlab.runs.evaluation import FeatureCache
from knnlab.runs.settings import Settings
from knnlab.runs.tuning import candidates, costs
from knnlab.runs.tuning.candidates import Candidate
from knnlab.runs.tuning.heat import FOLDS, MOST_QUERIES, Heat
from knnlab.runs.tuning.scoring import Trial

BUDGET = 30.0  #: seconds of estimated work, for a search with no --budget
_LONGEST_RUN = 120.0  # with no --budget, a candidate whose own run would take longer is left out
_FIRST_HEAT, _FEWEST_ROWS = 12_000, 200
_FINALISTS = 3


class Race:
    def __init__(
        self, cache: FeatureCache, rows: np.ndarray, settings: Settings, max_k: int, budget: float | None
    ) -> None:
        """It sees the training split's `rows`, and no others. `settings` have their defaults filled in."""
        self.cache, self.rows, self.settings, self.max_k = cache, rows, settings, max_k
        self.budget, self.left = budget, budget or BUDGET
        self.values = math.prod(encoded_shape(cache.data))
        self.heats: list[Heat] = []
        self.left_out: list[str] = []  #: remarks for the user

    @property
    def final(self) -> Heat | None:
        """The last heat that has a leader."""
        return next((heat for heat in reversed(self.heats) if heat.running), None)

    @property
    def winner(self) -> Trial:
        assert self.final
        return self.final.running[0]

    def run(self, quiet: bool = False) -> Trial:
        suited = candidates.suiting(self.cache.data, self.rows, str(self.settings.features))
        field, n = self._affordable(suited), len(self.rows)
        size = self._most_rows(field, min(n, _FIRST_HEAT), self.left / 3)
        while len(field) > 1 and self._cost(field, size) > self.left:
            field.remove(max(field[1:], key=lambda candidate: self._cost([candidate], size)))
        if dear := len(suited) - len(field):
            self.left_out = [
                f"The budget leaves out {dear} of {len(suited)} distances. Raise --budget for all."
            ]
        self._heat(field, size, self.left if size == n else self.left / 2, quiet)
        field = [trial.candidate for trial in self.heats[0].running[:_FINALISTS]]
        undecided = len(field) > 1 or not self.heats[0].is_settled()
        if undecided and (more := self._most_rows(field, n, self.left)) >= 2 * size:
            self._heat(field, more, self.left, quiet)
        return self.winner

    def table(self) -> list[dict[str, Any]]:
        """The rows of `trials`: the winner, then those that went furthest. Each is as its last heat left it."""
        rows: dict[tuple, dict[str, Any]] = {}
        winner = self.winner
        for heat in reversed(self.heats):
            trials = [trial for entrant in heat.entrants for trial in entrant.trials]
            if not heat.running:
                continue
            own = (each for each in trials if each.candidate == winner.candidate)
            first = winner if heat is self.final else next(own)
            for trial in [first, *sorted(trials, key=lambda each: (-each.n, each.loss))]:
                rows.setdefault((trial.candidate, trial.weights, trial.balance), _row(trial, first))
        return [{"trial": place} | row for place, row in enumerate(rows.values(), 1)]

    def _heat(self, field: Sequence[Candidate], size: int, allowance: float, quiet: bool) -> None:
        pool = pool_of(self.cache.data, "train", self.settings).rows(self.rows)
        subset = pool.subset(size, "--budget")
        rows = self.rows[subset] if pool.rows(subset).units > 1 else self.rows  # one group makes no folds
        heat = Heat(self.cache, rows, self.settings, self.max_k)
        self.heats.append(heat)
        floor, said = self.left - allowance, None
        title = f"Trying {len(field)} distances on {len(heat.rows):,} samples"
        with progress.task(title, min(FOLDS * self._cost(field, size), allowance)) as advance:
            for scored in heat.folds(field):
                if scored:
                    self.left -= (cost := self._cost([scored], size))
                    advance(cost)
                    continue
                leader = heat.running[0]
                if not quiet and leader.candidate != said:
                    said, by = leader.candidate, scores.SCORES[leader.scored_by].title
                    figure = f"{by} {leader.score():.2%} on {leader.n:,} training samples"
                    progress.say(f"Leading is {pipeline_text(leader.settings)}: {figure}.")
                if self.left - self._cost([trial.candidate for trial in heat.running], size) < floor:
                    break

    def _cost(self, field: Sequence[Candidate], size: int) -> float:
        """Of one fold of a heat on so many rows."""
        train, asked = size - size // FOLDS, min(size // FOLDS, MOST_QUERIES)
        return sum(costs.seconds(each.pipeline(racing=True), self.values, train, asked) for each in field)

    def _most_rows(self, field: Sequence[Candidate], size: int, seconds: float) -> int:
        while size > _FEWEST_ROWS and self._cost(field, size) > seconds:
            size = max(math.floor(size * 0.8), _FEWEST_ROWS)
        return size

    def _affordable(self, field: list[Candidate]) -> list[Candidate]:
        """Those that could be run on all the rows, should they win. The first is the plain run's."""
        n, pipelines = len(self.rows), [candidate.pipeline() for candidate in field]
        seconds = [costs.seconds(pipeline, self.values, n, n // 4) for pipeline in pipelines]
        if self.budget:
            seconds = [cost + costs.embedding(pipeline, n) for cost, pipeline in zip(seconds, pipelines)]
        limit = max(self.budget or _LONGEST_RUN, 3 * seconds[0])
        return [candidate for candidate, cost in zip(field, seconds) if cost <= limit]


def _row(trial: Trial, winner: Trial) -> dict[str, Any]:
    behind, as_good = trial.against(winner)
    by_k = json.dumps(scores.measure(trial.scored_by, trial.true, trial.answers).round(6).tolist())
    found = {"score": trial.score(), "n": trial.n, "brier": trial.brier}
    return trial.settings | found | {"behind": behind, "as_good": as_good, "by_k": by_k}
