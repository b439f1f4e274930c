"""Runs: split the data, evaluate a pipeline, store the outcome."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np

from knnlab import store
from knnlab.core import arrays, progress
from knnlab.core.errors import KnnlabError
from knnlab.core.spec import Spec
from knnlab.datasets import Dataset
from knnlab.model import features
from knnlab.model.pipeline import Model, cross_validate
from knnlab.runs import remarks
from knnlab.runs.design import Design, design
from knnlab.runs.settings import SWEPT, Settings, Source, command, is_list, join_name, parse
from knnlab.store import Outcome, Run, hashes

_TUNING_FOLDS = 10


def run(data: Any, **options: Any) -> Any:
    """Evaluate a pipeline on `data`, store the run and return it. Keywords mirror `knnlab run`'s flags.

    `data` is a built-in name, a path, an (X, y) pair or a DataFrame. A list for `features`, `metric`
    or `train_size` runs every combination, and returns a list of runs.
    """
    source, sweep = parse(data, **options)
    runs = list(Experiment(source).sweep(sweep))
    return runs if any(is_list(options.get(name)) for name in SWEPT) else runs[0]


class Experiment:
    """Runs on one data set, which is loaded and hashed once."""

    def __init__(self, source: Source, study: str | None = None) -> None:
        store.check()
        self.source, self.study, self.data = source, study, source.load()
        self.remarks = list(remarks.on_data(self.data))
        self._said: set[str] = set()
        self._features = _SharedFeatures(self.data)
        self._say(self.remarks)

    @cached_property
    def data_id(self) -> str:
        return hashes.data_id(self.data)

    def sweep(self, sweep: Sequence[Settings]) -> Iterator[Run]:
        """Check every run, then make each in turn."""
        for settings in sweep:
            self._features.expect(design(self.data, settings))
            if settings.k == "auto":
                design(self.data, tuning(self.data, settings))
        for number, settings in enumerate(sweep, 1):
            if len(sweep) > 1:
                progress.say(f"Run {number} of {len(sweep)}: {settings.name}")
            yield self.run(settings)

    def run(self, settings: Settings, *, best_k: bool = False) -> Run:
        """Make one run. With `best_k` its headline k is the most accurate, the smallest on a draw."""
        from knnlab.core.jit import clock

        steps = None if settings.features == "none" else settings.features
        name, notes = settings.name or join_name(self.data.name, steps, settings.metric), []
        k = settings.k
        if k == "auto":
            tuned = self.run(replace(tuning(self.data, settings), name=join_name(name, "cv")), best_k=True)
            k = tuned.k
            notes.append(f"Cross-validation on the training samples (run {tuned.run_id}) chose k = {k}.")
        plan = design(self.data, settings)
        notes += remarks.on_design(self.data, plan, settings.split)
        self._say(notes)

        # Steps that learn nothing are applied once, before folds are made and for all runs that share them.
        pipeline = settings.pipeline
        shared = tuple(takewhile(lambda step: not step.entry.fitted, pipeline.steps))
        rest = replace(pipeline, steps=pipeline.steps[len(shared) :])
        self._features.expect(plan)
        train, seconds = self._features.get(shared, "train", plan.train_ids)
        if plan.folds is None:
            queries, more = self._features.get(shared, plan.sample_split, plan.sample_ids)
            start = clock() - more
            found = Model(rest, train, settings.scheduler).neighbors(queries, plan.max_k)
        else:
            start = clock()
            found = cross_validate(rest, train, plan.folds, plan.max_k, settings.scheduler)
        found = found._replace(indices=plan.train_ids[found.indices])
        votes = pipeline.vote(found, self.data.train.y)
        seconds += clock() - start

        if best_k:
            true = self.data.splits[plan.sample_split].y[plan.sample_ids]
            k = int((votes.winner == true).sum(axis=1).argmax()) + 1
            settings = replace(settings, k=k)
        columns = describe(settings, plan) | {
            "name": name,
            "k": k,
            "study": self.study,
            "dataset": self.data.name,
            "data_id": self.data_id,
            "eval_id": hashes.eval_id(self.data, plan.sample_split, plan.sample_ids),
            "sample_split": plan.sample_split,
            "exact": pipeline.exact,
            "seconds": seconds,
            "command": command(self.source, settings),
            "notes": "\n".join(self.remarks + notes),
        }
        return store.save(
            Outcome(columns, plan.sample_ids, plan.folds, *votes, found, plan.train_ids), self.data
        )

    def _say(self, notes: list[str]) -> None:
        for note in notes:
            if note not in self._said:
                self._said.add(note)
                progress.say(note)


def tuning(data: Dataset, settings: Settings) -> Settings:
    """The cross-validation that chooses k for these settings. It leaves their test samples out."""
    plan = design(data, settings)
    if len(plan.train_ids) < 2:
        raise KnnlabError("Choosing k needs at least 2 training samples. Use more, or give --k 1.")
    folds = min(_TUNING_FOLDS, len(plan.train_ids))
    return replace(settings, k=1, cv=folds, test_size=plan.held_out or None, test_on_train=False)


def describe(settings: Settings, plan: Design) -> dict[str, Any]:
    """The columns of `runs` that, with k and the data, decide a run's result."""
    columns = {
        name: getattr(settings, name) for name in ("features", "metric", "weights", "ties", "split", "seed")
    }
    sizes = {"max_k": plan.max_k, "train_size": len(plan.train_ids), "n": len(plan.sample_ids)}
    return columns | sizes | {"evaluation": plan.evaluation}


class _SharedFeatures:
    """The latest steps' output for each split, on all the rows that any expected run needs."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.needed = {name: np.zeros(len(split.y), bool) for name, split in data.splits.items()}
        self.latest: dict[str, tuple[tuple[Spec, ...], np.ndarray, float]] = {}

    def expect(self, plan: Design) -> None:
        for split, ids in (("train", plan.train_ids), (plan.sample_split, plan.sample_ids)):
            if not self.needed[split][ids].all():
                self.needed[split][ids] = True
                self.latest.pop(split, None)

    def get(self, steps: tuple[Spec, ...], split: str, ids: np.ndarray) -> tuple[np.ndarray, float]:
        """These rows after the steps, and their share of the time that the steps took."""
        from knnlab.core.jit import clock

        raw, rows = self.data.splits[split].x, np.flatnonzero(self.needed[split])
        if not steps:
            return arrays.take(raw, ids), 0.0
        done, x, seconds = self.latest.pop(split, ((), raw, 0.0))
        if not done or steps[: len(done)] != done:
            done, x, seconds = (), arrays.take(raw, rows), 0.0
        start = clock()
        x = features.fit(steps[len(done) :], x)[1]
        seconds += clock() - start
        self.latest[split] = steps, x, seconds
        return arrays.take(x, np.searchsorted(rows, ids)), seconds * len(ids) / len(rows)
