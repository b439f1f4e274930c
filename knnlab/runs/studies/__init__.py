"""Studies: named lists of ordinary runs, each with a summary.

A study's module has `plan(get, data, base)`, which asks `get` for each run and returns them by
key, and `summary(result)`.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from knnlab import store
from knnlab.core import progress
from knnlab.core.errors import KnnlabError
from knnlab.datasets import Dataset
from knnlab.runs import groups
from knnlab.runs.design import design
from knnlab.runs.evaluation import describe
from knnlab.runs.experiment import Experiment
from knnlab.runs.settings import Settings, Source
from knnlab.runs.studies import preprocessing, record, sliding_window
from knnlab.runs.studies.result import Result, Section
from knnlab.store import Run

STUDIES: dict[str, Any] = {"sliding-window": sliding_window, "preprocessing": preprocessing, "record": record}


class _NotStored(Exception):
    pass


def run(name: str, source: Source) -> Result:
    """Make those of a study's runs that are not stored yet."""
    experiment = Experiment(source, study=name)
    if experiment.data.train.x.ndim < 3:
        raise KnnlabError(
            f"A study needs images, but {experiment.data.name} holds plain vectors. "
            "If they are images, give --image-shape H,W."
        )
    return _result(name, experiment.data, experiment.data_id, experiment)


def stored(name: str, data_id: str) -> Result | None:
    """The study on this data, if all its runs are stored."""
    some = store.runs("study = ? AND data_id = ?", name, data_id)
    if not some:
        return None
    # The same samples may have come both from a file and as a built-in set, which alone is taken in order.
    for _, run in sorted({run.builtin: run for run in some}.items(), reverse=True):
        data = replace(store.dataset(run), name=run.dataset)
        # Whether copies were kept together changes the sizes of a hold-out and of folds.
        grouped = not run.builtin and any(each.groups for each in some)
        for each in [groups.with_copies(data), data] if grouped else [data]:
            with suppress(_NotStored):
                return _result(name, each, data_id, None)
    return None


def summary(result: Result) -> list[Section]:
    return STUDIES[result.study].summary(result)


def _result(name: str, data: Dataset, data_id: str, experiment: Experiment | None) -> Result:
    known = store.runs("study = ? AND data_id = ?", name, data_id)

    def get(settings: Settings, best_k: bool = False) -> Run:
        wanted = describe(design(data, settings))
        for name in ("equidistant", "score", *(["k"] if best_k else [])):  # a study leaves these open
            del wanted[name]
        for run in known:
            if all(getattr(run, column) == value for column, value in wanted.items()):
                return run
        if not experiment:
            raise _NotStored
        progress.say(f"Running {settings.name}")
        known.append(experiment.run(settings, best_k=best_k))
        return known[-1]

    # A user's file may be sorted by label; the published studies take the built-in sets in order.
    base = Settings(split="ordered" if data.builtin else "stratified")
    return Result(name, data, STUDIES[name].plan(get, data, base))
