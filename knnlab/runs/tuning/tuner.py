"""`tune`: choose on the training samples, then evaluate the plain run and the winner, and store them."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from knnlab import store
from knnlab.analysis.trials import STUDY, pipeline_text
from knnlab.core import limits, progress
from knnlab.core.errors import KnnlabError, worded_for_python
from knnlab.core.values import is_list
from knnlab.model.features import embed
from knnlab.model.metrics.searchers import Shortlisted, Tuned
from knnlab.runs import commands, remarks
from knnlab.runs.design import Design, design, pool_of
from knnlab.runs.evaluation import outcome_of
from knnlab.runs.experiment import Data, Experiment
from knnlab.runs.settings import AUTO_MAX_K, SETTINGS, Settings, join_name, parse
from knnlab.runs.tuning.heat import held_out_poll
from knnlab.runs.tuning.race import Race
from knnlab.runs.tuning.scoring import Trial
from knnlab.store import Outcome, Run, spool

if TYPE_CHECKING:
    from knnlab.runs.experiment import Value

_MOST_OUTER_FOLDS = 200


@worded_for_python()
def tune(data: Data, *, cv: int | str | None = None, budget: float | None = None, **options: "Value") -> Run:
    """Find the best pipeline for `data`, and return its run. Keywords mirror `knnlab tune`'s flags.

    The choice is made on the training samples alone. With `cv` it is repeated inside each fold, and the run
    that is returned holds the out-of-fold predictions. `budget` is in seconds of estimated work.
    """
    return Tuner(data, budget, cv=cv, **options).run()[-1]


def _seconds(budget: Any) -> float:
    with suppress(TypeError, ValueError):
        if 0 < float(budget) < math.inf:
            return float(budget)
    raise KnnlabError(f"--budget is {budget!r}. Give a number of seconds above 0.")


class Tuner:
    def __init__(self, data: Any, budget: float | None = None, **options: Any) -> None:
        for name, value in options.items():
            if name in SETTINGS and not SETTINGS[name].tuned and value is not None:
                raise KnnlabError(f"tune chooses the classifier itself. Leave out {SETTINGS[name].flag}.")
        if is_list(options.get("train_size")):
            raise KnnlabError("tune takes one --train-size. Tune once for each.")
        budget = None if budget is None else _seconds(budget)
        source, [self.asked] = parse(data, **options)
        self.budget, self.experiment = budget, Experiment(source, STUDY)
        self.data, self.name = self.experiment.data, self.asked.name
        self.plan = plan = design(self.data, replace(self.asked, k=1))
        # The fewest training rows that a choice is made on.
        self.available, rows = len(plan.train_ids), [plan.train_ids]
        if plan.folds is not None:
            limits.at_most(
                int(plan.folds.max()) + 1, _MOST_OUTER_FOLDS, "searches, one in each fold,", "Use --cv 10."
            )
            rows = [plan.train_ids[plan.folds != number] for number in np.unique(plan.folds)]
            self.available = min(map(len, rows))
        pool = pool_of(self.data, "train", self.asked)
        if min(pool.rows(each).units for each in rows) < 2:
            raise KnnlabError("Tuning needs at least 2 training samples, in different groups. Use more.")
        self.share = budget and budget / (len(rows) + 1 if plan.folds is not None else 1)

    def run(self) -> list[Run]:
        """The plain run, the winner, and with --cv the nested estimate."""
        self.experiment.say(remarks.on_design(self.data, self.plan, replace(self.asked, features="none")))
        race = self._race(self.plan.train_ids)
        try:
            with embed.kept_for(self.experiment.data_id):
                finished = self._evaluate(race)
        except KeyboardInterrupt:
            if race.final:
                [kept] = self._store([self._stopped(race)])
                progress.say(
                    f"The trials so far are kept with run {kept.run_id}. The leader was: {kept.command}"
                )
            raise
        return self._store(finished)

    def _evaluate(self, race: Race) -> list[Outcome]:
        winner = race.run()
        plain = replace(self.asked, k=min(self.asked.k, self.available), name=self._named("plain"))
        best, trials = self._settings(winner), race.table()
        note = f"Cross-validation on the training samples chose the winner among {len(trials)} candidates."
        nested = []
        if self.plan.folds is not None:
            nested.append(self._nested(self.plan.folds))
            note += (
                f" It was chosen on the samples that score it, so quote {self._named('nested')} in its place."
            )
        return [
            self.experiment.labelled(self.experiment.evaluate(plain), plain),
            self.experiment.labelled(
                replace(self.experiment.evaluate(best), trials=trials), best, [note, *race.left_out]
            ),
            *nested,
        ]

    def _race(self, rows: np.ndarray) -> Race:
        max_k = min(AUTO_MAX_K, self.available)
        return Race(self.experiment.cache, rows, self.plan.settings, max_k, self.share)

    def _settings(self, trial: Trial) -> Settings:
        settings = replace(self.asked, **trial.settings, name=self._best_name)
        on_cluster = settings.pipeline.metric.entry.search in (Tuned, Shortlisted)
        return settings if on_cluster else replace(settings, scheduler=None)

    @property
    def _best_name(self) -> str:
        return self.name or self._named("best")

    def _named(self, part: str) -> str:
        return join_name(self.name or self.data.name, part)

    def _nested(self, folds: np.ndarray) -> Outcome:
        """Each fold's samples are answered by a pipeline that was chosen and fitted without them."""
        ids, cache = self.plan.train_ids, self.experiment.cache
        answers, confidence = np.empty((1, len(ids)), np.int32), np.empty((1, len(ids)))
        for number in (numbers := np.unique(folds)):
            own = folds == number
            winner = self._race(ids[~own]).run(quiet=True)
            pipeline = replace(self.plan.settings, **winner.settings).pipeline
            votes = pipeline.vote(held_out_poll(cache, pipeline, ids, (~own, own), winner.k))
            answers[0, own], confidence[0, own] = votes.winner[-1], votes.confidence[-1]
            progress.say(f"Fold {number + 1} of {len(numbers)} chose {pipeline_text(winner.settings)}.")
        budget = {} if self.budget is None else {"budget": self.budget}
        command = commands.command(self.experiment.source, self.asked, verb="tune", **budget)
        return self.experiment.labelled(
            replace(outcome_of(self.data, self.plan, answers, {}), confidence=confidence),
            replace(self.asked, name=self._named("nested")),
            [f"The whole choice was made again in each fold. To predict, use {self._best_name}."],
            command=command,
        )

    def _stopped(self, race: Race) -> Outcome:
        """The leader's votes in the race, which cost nothing more, and leave the test samples unused."""
        heat, leader = race.final, race.winner
        assert heat
        places = np.concatenate(heat.asked)[: leader.n]
        order = np.argsort(places)
        evaluation, places = f"cv:{heat.fold.max() + 1}", places[order]
        plan: Design = replace(
            self.plan,
            evaluation=evaluation,
            train_ids=heat.rows,
            sample_split="train",
            sample_ids=heat.rows[places],
            folds=heat.fold[places],
        )
        outcome = outcome_of(self.data, plan, leader.answers[[leader.k - 1]][:, order], {})
        best = self._settings(leader)
        return self.experiment.labelled(
            replace(outcome, trials=race.table()),
            replace(best, name=self._named("stopped")),
            ["The search was stopped. These are its leader's answers on training samples, and flatter it."],
            command=commands.command(self.experiment.source, best),
        )

    def _store(self, outcomes: list[Outcome]) -> list[Run]:
        """In one turn at the store, which on a small table takes longer than the search."""
        return store.stored([spool.put(outcome, self.data) for outcome in outcomes])
