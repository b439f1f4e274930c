"""Evaluate a pipeline on a design's samples. Nothing is stored."""

from collections.abc import Hashable
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from knnlab.core import arrays, scores
from knnlab.core.spec import Spec
from knnlab.datasets import Dataset
from knnlab.model import features
from knnlab.model.encoding import has_gaps
from knnlab.model.features import Step, Training
from knnlab.model.fitting import Model, cross_validate
from knnlab.runs import groups, remarks
from knnlab.runs.design import Design, design
from knnlab.runs.settings import SETTINGS, Settings
from knnlab.store import Outcome

_CACHED_BYTES = 500_000_000  # beyond the newest two entries: a run's training samples and its queries


class FeatureCache:
    """Samples of one data set after steps that learn nothing, which runs and folds can therefore share."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.entries: dict[Hashable, tuple[np.ndarray, float]] = {}
        vectors = [split.x for split in data.splits.values() if split.x.ndim == 2]
        self.raw = bool(data.categories) or any(
            map(has_gaps, vectors)
        )  #: encoding, which learns, comes first

    def shared(self, steps: tuple[Spec[Step], ...]) -> tuple[Spec[Step], ...]:
        return () if self.raw else tuple(takewhile(lambda step: not step.entry.learns, steps))

    def get(self, steps: tuple[Spec[Step], ...], split: str, ids: np.ndarray) -> tuple[np.ndarray, float]:
        """These rows after the steps, and the seconds that the steps took."""
        from knnlab.core.jit import clock

        keys = [(features.text(steps[:done]), split, ids.tobytes()) for done in range(len(steps) + 1)]
        done = max((done for done, key in enumerate(keys) if key in self.entries), default=0)
        x, seconds = self.entries[keys[done]] if done else (arrays.take(self.data.splits[split].x, ids), 0.0)
        if done < len(steps):
            start = clock()
            x = features.fit(steps[done:], Training(x))[1]
            seconds += clock() - start
        if steps:
            self.entries.pop(keys[-1], None)
            self.entries[keys[-1]] = x, seconds
            while sum(older.nbytes for older, _ in list(self.entries.values())[:-2]) > _CACHED_BYTES:
                del self.entries[next(iter(self.entries))]
        return x, seconds


def evaluate(
    data: Dataset, settings: Settings, cache: FeatureCache | None = None, best_k: bool = False
) -> Outcome:
    """With `best_k`, the headline k is the one that scores best, the smallest on a draw."""
    from knnlab.core.jit import clock

    plan, cache = design(data, settings), cache or FeatureCache(data)
    pipeline, evaluated = plan.settings.pipeline, data.splits[plan.sample_split]
    shared = cache.shared(pipeline.steps)
    rest = replace(pipeline, steps=pipeline.steps[len(shared) :])
    x, seconds = cache.get(shared, "train", plan.train_ids)
    train = Training(x, data.train.y[plan.train_ids], data.categories, gaps=cache.raw)
    if plan.folds is None:
        queries, more = cache.get(shared, plan.sample_split, plan.sample_ids)
        start = clock() - more
        poll = Model(rest, train, settings.scheduler).poll(queries, plan.max_k)
    else:
        start = clock()
        poll = cross_validate(rest, train, plan.folds, plan.max_k, settings.scheduler)
    votes = pipeline.vote(poll)
    seconds += clock() - start

    true, k = evaluated.y[plan.sample_ids], settings.k
    if best_k:
        k = int(np.argmax(np.round(scores.measure(str(plan.settings.score), true, votes.winner), 12))) + 1
    notes = [*remarks.on_design(data, plan, settings), *remarks.on_overlap(data, plan, votes.winner[k - 1])]
    columns = describe(plan) | {"k": k, "resolved": pipeline.resolved(), "exact": pipeline.exact}
    return replace(
        outcome_of(data, plan, votes.winner, columns | {"seconds": seconds, "notes": "\n".join(notes)}),
        confidence=votes.confidence,
        tied=votes.tied,
        more_tied=votes.more_tied,
        neighbors=poll.numbered(plan.train_ids).neighbors,
    )


def outcome_of(data: Dataset, plan: Design, predicted: np.ndarray, columns: dict[str, Any]) -> Outcome:
    """What any predictions for a design's samples make, with or without a pipeline behind them."""
    split = data.splits[plan.sample_split]
    together = None if split.groups is None else split.groups[plan.sample_ids]
    if together is not None and len(np.unique(together)) == len(together):
        together = None
    drawn = {name: getattr(plan.settings, name) for name in ("split", "seed", "score")}
    drawn |= {
        "evaluation": plan.evaluation,
        "sample_split": plan.sample_split,
        "train_size": len(plan.train_ids),
    }
    return Outcome(
        columns=drawn | {"groups": ", ".join(groups.kept_together(data)) or None} | columns,
        sample_ids=plan.sample_ids,
        folds=plan.folds,
        predicted=predicted,
        train_ids=plan.train_ids,
        groups=together,
        row_ids=None if split.ids is None else split.ids[plan.sample_ids].astype(str),
    )


def describe(plan: Design) -> dict[str, Any]:
    """The columns of `runs` that, with the data, decide a run's result."""
    columns = {name: getattr(plan.settings, name) for name, setting in SETTINGS.items() if setting.stored}
    columns |= dict(zip(("features", "metric", "weights"), plan.settings.pipeline.texts()))
    sizes = {"max_k": plan.max_k, "train_size": len(plan.train_ids), "n": len(plan.sample_ids)}
    return columns | sizes | {"evaluation": plan.evaluation}
