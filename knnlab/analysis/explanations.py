"""Why a run judged one sample as it did, worked out with the run's own pipeline."""

from functools import lru_cache

import numpy as np
import pandas as pd

from knnlab import store
from knnlab.analysis import queries
from knnlab.analysis.predictions import Classifier, pipeline_of
from knnlab.core import arrays
from knnlab.model import features
from knnlab.model.features import Training
from knnlab.model.fitting import Model
from knnlab.model.metrics.searchers import Match
from knnlab.model.pipeline import Pipeline
from knnlab.store import Run

# How many training samples a mean may be taken over, so that it answers at once.
_RAW, _PREPARED, _RERANKED = 100_000, 10_000, 1_000


def vote(run: Run, sample: np.ndarray, k: int, sample_id: int | None = None) -> pd.DataFrame:
    """Each label's share of the vote on a sample, largest first. `sample_id` keeps its own fold out."""
    data, model = store.dataset(run), _model(run, queries.trained_on(run, sample_id))
    shares = model.pipeline.vote(model.poll(sample[None], k), shares=True).shares[0]
    table = pd.DataFrame({"label": data.classes[: len(shares)], "share": shares})
    return table[table.share > 0].sort_values("share", ascending=False, kind="stable")


_classifier = lru_cache(1)(Classifier)


def classified(run: Run, sample: np.ndarray) -> tuple[str, float, pd.DataFrame]:
    """A new sample's label and confidence, and its neighbours as `queries.neighbors` gives stored ones."""
    classifier = _classifier(run)
    result, data = classifier(sample[None]), classifier.data
    ids, shifts = result.neighbors.indices[0], result.neighbors.shifts
    near = pd.DataFrame({"neighbor_id": ids, "distance": result.neighbors.distances[0]})
    near["neighbor_label"] = np.array(data.classes)[data.train.y[ids]]
    if shifts is not None:
        near[["shift_down", "shift_right"]] = shifts[0]
    return result.labels[0], result.confidence[0], near


@lru_cache(64)
def class_distances(run: Run, sample_id: int) -> tuple[pd.DataFrame, int]:
    """A sample's mean distance to each class, over n of its training samples; and how many all have."""
    data, pipeline, ids = store.dataset(run), Pipeline.of(run), queries.trained_on(run, sample_id)
    budget = (
        _RERANKED
        if not pipeline.exact
        else _PREPARED
        if pipeline.steps or pipeline.metric.entry.images
        else _RAW
    )
    chosen = ids
    if len(ids) > budget:
        shuffled = pd.Series(ids).sample(frac=1, random_state=0)
        each = max(budget // len(data.classes), 1)
        chosen = np.sort(shuffled.groupby(data.train.y[shuffled]).head(each))
    model, rows = _model_of(run, ids, chosen)
    distances = model.distances(data.splits[run.sample_split].x[[sample_id]], rows)[0]
    means = pd.Series(distances).groupby(data.train.y[chosen]).agg(distance="mean", n="size")
    return means.assign(label=np.array(data.classes)[means.index]), len(ids)


def matches(run: Run, query: np.ndarray, neighbors: pd.DataFrame) -> tuple[np.ndarray, list[Match]]:
    """For a metric on images: the query after the steps, and each neighbour moved or deformed to fit it."""
    model, rows = _model_of(run, queries.trained_on(run), neighbors.neighbor_id.to_numpy())
    return model.matches(query, rows)


def axes(image: np.ndarray) -> np.ndarray:
    """(2, 2, 2): the centroid, and the point two standard deviations along each principal axis."""
    centroid, spread = features.moments(image)
    variances, directions = np.linalg.eigh(spread)
    return np.array(
        [[centroid, centroid + reach] for reach in (2 * np.sqrt(variances.clip(0)) * directions).T]
    )


def preview(steps: str, train: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """A few training samples after these steps. What is fitted sees only a part of the data, to be quick."""
    parsed = features.parse(steps)
    some = train[:: max(len(train) // 2000, 1)] if any(step.entry.learns for step in parsed) else train[:1]
    return features.fit(parsed, Training(some))[0](train[ids])


def _model(run: Run, ids: np.ndarray) -> Model:
    data = store.dataset(run)
    x = arrays.take(data.train.x, ids)
    return Model(pipeline_of(run), Training(x, data.train.y[ids], data.categories, gaps=x.ndim == 2))


def _model_of(run: Run, ids: np.ndarray, wanted: np.ndarray) -> tuple[Model, np.ndarray]:
    """A model that holds the `wanted` of the training samples `ids`, and their rows in it."""
    if store.dataset(run).train.x.ndim > 2 and not Pipeline.of(run).learns:  # the others would change nothing
        ids = np.unique(wanted)
    return _model(run, ids), np.searchsorted(ids, wanted)
