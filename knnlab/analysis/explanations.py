"""Why a run judged one sample as it did, worked out with the run's own pipeline."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from knnlab import store
from knnlab.analysis import queries
from knnlab.analysis.predictions import Classified, Classifier, pipeline_of
from knnlab.core import arrays
from knnlab.datasets import Dataset
from knnlab.model import features
from knnlab.model.features import Training
from knnlab.model.fitting import Model
from knnlab.model.metrics.searchers import Match
from knnlab.model.pipeline import Pipeline
from knnlab.model.poll import Poll
from knnlab.search.measure import Neighbors
from knnlab.store import Run

# How many training samples a mean may be taken over, so that it answers at once.
_RAW, _PREPARED, _RERANKED = 100_000, 10_000, 1_000
_COMPARED = 10  # neighbours whose columns' shares are worked out


@dataclass(frozen=True)
class Case:
    """A sample that a run has judged."""

    run: Run
    data: Dataset
    sample: np.ndarray
    near: pd.DataFrame  #: the neighbours that voted: neighbor_id, neighbor_label and distance
    winner: str
    more_tied: int
    label: str | None = None
    fold: int | None = None  #: the fold that was kept out of its vote


classifier = lru_cache(1)(Classifier)


def stored_case(run: Run, prediction: pd.Series) -> Case:
    """From a row of `queries.predictions`."""
    data, sample_id = store.dataset(run), int(prediction.sample_id)
    return Case(
        run,
        data,
        sample=data.splits[run.sample_split].x[sample_id],
        near=queries.neighbors(run, sample_id, int(prediction.k)),
        winner=prediction.predicted_label,
        more_tied=0 if pd.isna(prediction.more_tied) else int(prediction.more_tied),
        label=prediction.true_label,
        fold=None if pd.isna(prediction.fold) else int(prediction.fold),
    )


def new_case(run: Run, x: np.ndarray, result: Classified, row: int) -> Case:
    data, ids = store.dataset(run), result.neighbors.indices[row]
    near = pd.DataFrame({"neighbor_id": ids, "distance": result.neighbors.distances[row]})
    near["neighbor_label"] = np.array(data.classes)[data.train.y[ids]]
    return Case(run, data, x[row], near, result.labels[row], int(result.more_tied[row]))


def vote(case: Case) -> pd.DataFrame:
    """Each label's share of the vote, largest first."""
    pipeline, y = Pipeline.of(case.run), case.data.train.y
    sizes = np.bincount(y[queries.trained_on(case.run)] if pipeline.balance else y)
    if case.more_tied or pipeline.weights.entry.sloped:  # the vote reached past the stored neighbours
        poll = replace(_model(case.run, case.fold)[0].poll(case.sample[None], len(case.near)), sizes=sizes)
    else:
        ids, distances = (case.near[name].to_numpy(copy=True)[None] for name in ("neighbor_id", "distance"))
        poll = Poll(Neighbors(distances, ids, None), y[ids], sizes, beyond=np.full(1, np.inf))
    shares = pipeline.vote(poll, shares=True).shares[0]
    table = pd.DataFrame({"label": case.data.classes[: len(shares)], "share": shares})
    return table[table.share > 0].sort_values("share", ascending=False, kind="stable")


@lru_cache(64)
def class_distances(run: Run, sample_id: int) -> tuple[pd.DataFrame, int]:
    """A sample's mean distance to each class, over n of its training samples; and how many all have."""
    data, pipeline = store.dataset(run), Pipeline.of(run)
    fold = None
    if run.evaluation not in ("test", "train"):
        fold = int(queries.predictions(run, None, "sample_id = ?", sample_id).fold[0])
    chosen = ids = queries.trained_on(run, fold)
    budget = _PREPARED if pipeline.steps or pipeline.metric.entry.explain else _RAW
    if len(ids) > (budget := budget if pipeline.exact else _RERANKED):
        shuffled = pd.Series(ids).sample(frac=1, random_state=0)
        each = max(budget // len(data.classes), 1)
        chosen = np.sort(shuffled.groupby(data.train.y[shuffled]).head(each))
    model, rows = _holding(run, fold, chosen)
    distances = model.distances(data.splits[run.sample_split].x[[sample_id]], rows)[0]
    means = pd.Series(distances).groupby(data.train.y[chosen]).agg(distance="mean", n="size")
    return means.assign(label=np.array(data.classes)[means.index]), len(ids)


def matches(case: Case, most: int) -> tuple[np.ndarray, list[Match]]:
    """The sample after the steps, and its nearest neighbours as the metric fitted them to it."""
    model, rows = _holding(case.run, case.fold, case.near.neighbor_id.to_numpy()[:most])
    return model.matches(case.sample, rows)


def as_seen(case: Case, ids: np.ndarray) -> np.ndarray:
    """These training samples after the steps."""
    return _holding(case.run, case.fold, ids)[0].seen(case.data.train.x[ids])


def contributions(case: Case) -> np.ndarray:
    """Each column's share of the distance to a neighbour, as a mean over the nearest that differ from the sample."""
    ids = case.near.neighbor_id.to_numpy()[:_COMPARED]
    model, rows = _holding(case.run, case.fold, ids)
    shares = np.sum(
        [model.contributions(case.sample, case.data.train.x[i], row) for i, row in zip(ids, rows)], 0
    )
    return shares / (shares.sum() or 1)


def axes(image: np.ndarray) -> np.ndarray:
    """(2, 2, 2): the centroid, and the point two standard deviations along each principal axis."""
    centroid, spread = features.moments(image)
    variances, directions = np.linalg.eigh(spread)
    return np.array(
        [[centroid, centroid + reach] for reach in (2 * np.sqrt(variances.clip(0)) * directions).T]
    )


def preview(steps: str, data: Dataset, ids: np.ndarray) -> np.ndarray:
    """A few training images after these steps. What is fitted sees only a part of the data, to be quick."""
    parsed, x, y = features.parse(steps), data.train.x, data.train.y
    some = (
        slice(None, None, max(len(x) // 2000, 1)) if any(step.entry.learns for step in parsed) else slice(1)
    )
    return features.fit(parsed, Training(arrays.channels_last(x[some]), y[some]))[0](
        arrays.channels_last(x[ids])
    )


@lru_cache(2)  # two runs may be shown side by side
def _model(run: Run, fold: int | None) -> tuple[Model, np.ndarray]:
    """The run's pipeline, fitted without a fold, and the ids of its training samples."""
    ids = queries.trained_on(run, fold)
    return _fitted(run, ids), ids


def _holding(run: Run, fold: int | None, wanted: np.ndarray) -> tuple[Model, np.ndarray]:
    """A model that holds the `wanted` training samples, and their rows in it."""
    if store.dataset(run).train.x.ndim > 2 and not Pipeline.of(run).learns:  # the others would change nothing
        ids = np.unique(wanted)
        return _fitted(run, ids), np.searchsorted(ids, wanted)
    model, ids = _model(run, fold)
    return model, np.searchsorted(ids, wanted)


def _fitted(run: Run, ids: np.ndarray) -> Model:
    return Model(pipeline_of(run), Training.of(store.dataset(run), ids))
