"""Why a run judged one sample as it did, worked out with the run's own pipeline."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from knnlab import store
from knnlab.analysis import queries
from knnlab.analysis.predictions import Classifier
from knnlab.core import arrays, limits, parallel
from knnlab.model import features
from knnlab.model.metrics.deform import Match
from knnlab.model.pipeline import Model, Pipeline
from knnlab.store import Run

# How many training samples a mean may be taken over, so that it answers at once.
_RAW, _PREPARED, _RERANKED = 100_000, 10_000, 1_000


def vote(run: Run, neighbors: pd.DataFrame) -> pd.DataFrame:
    """Each label's share of the vote of these neighbours, largest first."""
    from knnlab.model.vote import shares

    codes, labels = pd.factorize(neighbors.neighbor_label)
    weights = Pipeline.of(run).weights(neighbors.distance.to_numpy()[None])
    table = pd.DataFrame({"label": labels, "share": shares(codes[None], weights, len(labels))[0]})
    return table.sort_values("share", ascending=False, kind="stable")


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
    prepare, plain = _fitted(pipeline, data.train.x, ids)
    query = prepare(data.splits[run.sample_split].x[[sample_id]])
    distances = np.empty(len(chosen))
    for block in parallel.blocks(len(chosen), limits.MAX_K):
        model = Model(plain, prepare(data.train.x[chosen[block]]))
        found = model.neighbors(query, model.size)
        distances[block][found.indices[0]] = found.distances[0]
    means = pd.Series(distances).groupby(data.train.y[chosen]).agg(distance="mean", n="size")
    return means.assign(label=np.array(data.classes)[means.index]), len(ids)


def matches(run: Run, query: np.ndarray, neighbors: pd.DataFrame) -> tuple[np.ndarray, list[Match]]:
    """For a metric on images: the query after the steps, and each neighbour moved or deformed to fit it."""
    pipeline, train = Pipeline.of(run), store.dataset(run).train.x
    prepare, _ = _fitted(pipeline, train, queries.trained_on(run))
    seen, near = prepare(query[None])[0], prepare(train[neighbors.neighbor_id.to_numpy()])
    if not pipeline.exact:
        reranker = pipeline.metric(near)
        return seen, [reranker.explain(seen, place) for place in range(len(near))]
    moves = neighbors[["shift_down", "shift_right"]].to_numpy(int)
    return seen, [Match(shifted(image, *move), None) for image, move in zip(near, moves)]


def shifted(image: np.ndarray, down: int, right: int) -> np.ndarray:
    """One of the sliding window's crops."""
    from scipy import ndimage

    return ndimage.shift(image, (down, right, 0)[: image.ndim], order=0)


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
    some = train[:: max(len(train) // 2000, 1)] if any(step.entry.fitted for step in parsed) else train[:1]
    return features.fit(parsed, some)[0](train[ids])


def _fitted(pipeline: Pipeline, train: np.ndarray, ids: np.ndarray) -> tuple[features.Chain, Pipeline]:
    """Split a pipeline into what it fits to `train[ids]`, and the rest, which can search any part of them."""
    chain, x = features.fit(pipeline.steps, arrays.take(train, ids if pipeline.learns else ids[:1]))
    if pipeline.metric.entry.fitted:
        return features.Chain((*chain.maps, features.whitening(x))), Pipeline.parse()
    return chain, replace(pipeline, steps=())
