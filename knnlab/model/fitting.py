"""A pipeline fitted to training samples: the one chain behind runs, predictions, nearest() and the estimator."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import numpy as np

from knnlab.core import arrays, limits, progress
from knnlab.core.errors import KnnlabError, worded_for_python
from knnlab.model import features, poll
from knnlab.model.encoding import Encoding, has_gaps
from knnlab.model.features.step import Training
from knnlab.model.metrics import searchers
from knnlab.model.metrics.searchers import Match, Searcher
from knnlab.model.pipeline import Pipeline
from knnlab.model.poll import Poll, TieCounter
from knnlab.search.measure import Folds, Neighbors

#: Steps round, so that equal distances come out a few units in the last place apart.
_TOLERANCE = {np.dtype(np.float32): 1e-6}
_FINE_TOLERANCE = 1e-10


class Model:
    def __init__(self, pipeline: Pipeline, train: Training, scheduler: str | None = None) -> None:
        self.pipeline, self.scheduler, self.y = pipeline, scheduler, train.y
        self.shape, self.size = train.x.shape[1:], len(train.x)
        self.sizes = np.bincount(train.y) if train.y is not None else np.zeros(0, int)
        self.readers: list[Callable[[np.ndarray], np.ndarray]] = []
        if pipeline.on_images and arrays.channels_first(self.shape):
            self.readers.append(arrays.channels_last)
        elif train.categories or train.gaps:
            encoding = Encoding(train, self.power)
            if pipeline.metric.entry.takes_levels and not pipeline.all_steps:
                self.readers.append(encoding.filled)
            else:
                self.readers.append(encoding)
                train = replace(train, categories=encoding.categories)
        train = replace(train, x=self._read(train.x))
        pipeline.check(train.x.shape[1:], self.size, int(np.count_nonzero(self.sizes)))
        self.chain, x = features.fit(pipeline.all_steps, train)
        self.searcher = self._searcher(x)

    @property
    def power(self) -> float:
        """The order of the metric's norm; 2 where it has none."""
        metric = self.pipeline.metric
        return metric().power if metric.entry.search is searchers.Tuned else 2

    def prepare(self, k: int) -> "Model":
        """Do now what would slow each of many small searches."""
        self.searcher.prepare(min(k, self.size))
        return self

    def seen(self, queries: np.ndarray) -> np.ndarray:
        """Raw samples as the metric sees them."""
        if queries.shape[1:] != self.shape:
            if queries[0].size != np.prod(self.shape) or min(queries.ndim - 1, len(self.shape)) > 1:
                raise KnnlabError(
                    f"The queries have {arrays.shape_text(queries.shape[1:])} each, but the training samples "
                    f"have {arrays.shape_text(self.shape)}. Give both in one shape."
                )
            queries = queries.reshape(-1, *self.shape)
        return self.chain(self._read(queries))

    def neighbors(self, queries: np.ndarray, k: int, folds: Folds | None = None) -> Neighbors:
        """Each query's k nearest training samples; with `folds`, outside its own fold."""
        self._check(len(queries), k, folds)
        return self.searcher.search(self.seen(queries), k, folds, self.scheduler)

    def poll(self, queries: np.ndarray, k: int, folds: Folds | None = None) -> Poll:
        """The same neighbours, with all else that `Pipeline.vote` needs."""
        assert self.y is not None
        shared, available = self.pipeline.equidistant == "share", self._check(len(queries), k, folds)
        look_beyond = (shared or self.pipeline.weights.entry.sloped) and k < available
        x = self.seen(queries)
        found = self.searcher.search(x, k + look_beyond, folds, self.scheduler)
        beyond = found.distances[:, k].copy() if look_beyond else np.full(len(x), np.inf)
        listed: list[Any] = [part if part is None else np.ascontiguousarray(part[:, :k]) for part in found]
        result = Poll(Neighbors(*listed), self.y[found.indices[:, :k]], self.sizes, beyond)
        if not shared:
            return result
        tolerance = _TOLERANCE.get(x.dtype, _FINE_TOLERANCE) if self.chain.maps else _FINE_TOLERANCE
        result = replace(result, tolerance=tolerance)
        # A list that is as long as the largest fold allows may still have left a smaller fold's ties out.
        cut_off = beyond <= found.distances[:, k - 1] * (1 + tolerance)
        which = np.flatnonzero(cut_off | (bool(folds) and not look_beyond))
        return self._ties.complete(result, x, which, folds) if len(which) else result

    def distances(self, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(m, len(rows)) distances to these training samples."""
        return self.searcher.distances(self.seen(queries), rows)

    def matches(self, query: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, list[Match]]:
        """The query after the steps, and each of these training samples fitted to it, if the metric does that."""
        seen, explain = self.seen(query[None])[0], self.pipeline.metric.entry.explain
        return seen, [explain(self.searcher, seen, int(row)) for row in rows] if explain else []

    def contributions(self, query: np.ndarray, neighbour: np.ndarray, row: int) -> np.ndarray:
        """Each raw column's share of the distance from a query to the training sample `row`.

        It is how far the distance, to the metric's power, falls when the query takes the neighbour's value.
        """
        differing = np.flatnonzero((query != neighbour) & ~(np.isnan(query) & np.isnan(neighbour)))
        changed = np.tile(query.astype(np.result_type(query, neighbour)), (len(differing) + 1, 1))
        changed[np.arange(len(differing)), differing] = neighbour[differing]
        distances = self.distances(changed, np.array([row]))[:, 0]
        costs = (distances / (distances[-1] or 1)) ** (self.power if np.isfinite(self.power) else 1)
        falls = np.zeros(len(query))
        falls[differing] = (costs[-1] - costs[:-1]).clip(0)
        return falls / (falls.sum() or 1)

    def _read(self, x: np.ndarray) -> np.ndarray:
        for read in self.readers:
            x = read(x)
        return x

    def _searcher(self, x: np.ndarray) -> Searcher:
        metric = self.pipeline.metric
        return metric.entry.search(partial(metric.entry.function, **metric.args), x)

    @cached_property
    def _ties(self) -> TieCounter:
        assert self.y is not None
        return TieCounter(self.searcher, self.y, self._searcher if self.pipeline.exact else None)

    def _check(self, m: int, k: int, folds: Folds | None) -> int:
        available = searchers.available(self.size, folds)
        check_k(k, available, in_folds=bool(folds))
        searchers.check_lists(m, k)
        return available


def refits(pipeline: Pipeline, train: Training, folds: int) -> bool:
    """Whether each fold needs a model of its own."""
    # A shortlist learns too, from 2,000 unlabelled images: too little from any one to fit again for each.
    shortlist = not pipeline.exact and folds < len(train.x)
    return pipeline.learns or shortlist or bool(train.categories) or (train.gaps and has_gaps(train.x))


def cross_validate(
    pipeline: Pipeline,
    train: Training,
    fold: np.ndarray,
    k: int,
    scheduler: str | None = None,
) -> Poll:
    """The neighbours in other folds of each sample. Nothing fitted sees their own fold."""
    assert train.y is not None
    count = int(fold.max()) + 1
    if not refits(pipeline, train, count):
        model = Model(pipeline, train, scheduler)
        return model.poll(train.x, k, Folds(fold, fold))
    limits.at_most(
        count, limits.MAX_FITTED_FOLDS, "folds, each fitted again,", "Use --cv 10, or --features none."
    )
    polls, places = [], []
    with progress.task("Folds", count) as advance:
        for number in np.unique(fold):
            others, own = np.flatnonzero(fold != number), np.flatnonzero(fold == number)
            model = Model(pipeline, train.rows(others), scheduler)
            polls.append(model.poll(train.x[own], k).numbered(others))
            places.append(own)
            advance(1)
    # With each fold's own class sizes, --balance would favour the class that the fold was taken from.
    return poll.joined(polls, places, np.bincount(train.y))


def check_k(k: int, available: int, in_folds: bool = False, name: str = "k") -> None:
    if not isinstance(k, Integral) or k < 1:
        raise KnnlabError(f"k is {k!r}. Give a whole number from 1.")
    if k > available:
        where = " outside the largest fold" if in_folds else ""
        raise KnnlabError(f"{name} is {k}, but there are only {available} training samples{where}. Lower it.")
    limits.at_most(k, limits.MAX_K, "neighbours", "Lower k.")


@worded_for_python({"--image-shape": "an (n, h, w) array"})
def nearest(
    train: Any,
    queries: Any,
    k: int = 10,
    metric: str | Callable[[np.ndarray, np.ndarray], float] = "euclidean",
    *,
    scheduler: str | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The k nearest training samples of each query, as (m, k) distances and indices. Nothing is stored.

    Samples are (n, d) vectors, (n, h, w) images or (n, h, w, c) colour images. `metric` may be a function
    of two vectors.
    """
    pipeline = Pipeline.parse(metric=metric)
    train, queries = arrays.samples(train, "train"), arrays.samples(queries, "queries")
    return Model(pipeline, Training(train), scheduler).neighbors(queries, k)[:2]
