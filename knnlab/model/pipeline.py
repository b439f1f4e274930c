"""The one chain behind runs, predictions, nearest() and the estimator: features, search, re-rank, vote."""

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from knnlab.core import arrays, limits, parallel, progress, spec
from knnlab.core.errors import KnnlabError
from knnlab.model import features, metrics
from knnlab.model.weights import WEIGHTS
from knnlab.search.measure import Folds, Measure, Neighbors

if TYPE_CHECKING:
    from knnlab.model.vote import Votes

TIES = ("nearest", "lowest")


@dataclass(frozen=True)
class Pipeline:
    steps: tuple[spec.Spec, ...]
    metric: spec.Spec
    weights: spec.Spec
    ties: str

    @classmethod
    def parse(
        cls,
        steps: str | None = None,
        metric: str = "euclidean",
        weights: str = "uniform",
        ties: str = "nearest",
    ) -> "Pipeline":
        if not isinstance(steps, str | None):
            raise KnnlabError(
                f"features is {steps!r}. Give one text, with commas between steps: 'deskew,blur:1'."
            )
        if ties not in TIES:
            raise KnnlabError(f"Unknown tie rule {ties!r}. Choose from: {', '.join(TIES)}.")
        return cls(
            features.parse(steps or "none"),
            spec.parse(metric, metrics.METRICS, "metric"),
            spec.parse(weights, WEIGHTS, "weighting"),
            ties,
        )

    @classmethod
    def of(cls, run: Any) -> "Pipeline":
        """A stored run's pipeline."""
        if not run.metric:
            raise KnnlabError(
                f"Run {run.run_id} holds imported predictions, and has no pipeline. Choose a k-NN run."
            )
        return cls.parse(run.features, run.metric, run.weights, run.ties)

    def texts(self) -> tuple[str, str, str, str]:
        return features.text(self.steps), str(self.metric), str(self.weights), self.ties

    def __reduce__(self) -> tuple:
        return Pipeline.parse, self.texts()

    @property
    def exact(self) -> bool:
        return metrics.is_exact(self.metric.name)

    @property
    def learns(self) -> bool:
        """Whether anything is fitted, so that each fold needs a model of its own."""
        return any(part.entry.fitted for part in (*self.steps, self.metric))

    def check(self, shape: tuple[int, ...]) -> None:
        """Refuse, before any work, what cannot run on samples of this shape."""
        on_images = any(part.entry.images for part in (*self.steps, self.metric))
        if on_images and arrays.channels_first(shape):
            raise KnnlabError(
                f"Images of {arrays.shape_text(shape)} seem to have their channels first. "
                "Move them last, as np.moveaxis(X, 1, 3) does."
            )
        if len(features.output_shape(self.steps, shape)) == 1 and self.metric.entry.images:
            if len(shape) > 1:
                raise KnnlabError(
                    f"The metric {self.metric} needs images, but pca gives vectors. Drop one of them."
                )
            raise KnnlabError(
                f"The metric {self.metric} needs images, but the samples are plain vectors. "
                "If they are images, give --image-shape H,W (in Python, an (n, h, w) array)."
            )

    def vote(self, found: Neighbors, y: np.ndarray) -> "Votes":
        """`y` holds the training samples' class codes."""
        from knnlab.model.vote import vote

        return vote(y[found.indices], self.weights(found.distances), self.ties)


class Model:
    """A pipeline fitted to training samples."""

    def __init__(self, pipeline: Pipeline, train: np.ndarray, scheduler: str | None = None) -> None:
        from knnlab.search.index import Index

        pipeline.check(train.shape[1:])
        self.pipeline, self.shape, self.size = pipeline, train.shape[1:], len(train)
        self.chain, x = features.fit(pipeline.steps, train)
        self.reranker = None if pipeline.exact else pipeline.metric(x)
        self.whiten = features.whitening(x) if pipeline.metric.entry.fitted else None
        measure = pipeline.metric() if pipeline.exact else Measure()
        self.index = Index(self._searchable(x), measure)
        self.scheduler = scheduler

    def prepare(self, k: int) -> "Model":
        """Do now what would slow each of many small searches."""
        self.index.prepare(self._listed(k, self.size))
        return self

    def neighbors(self, queries: np.ndarray, k: int, folds: Folds | None = None) -> Neighbors:
        """Each query's k nearest training samples; with `folds`, outside its own fold."""
        available = self.size - (int(np.bincount(folds.references).max()) if folds else 0)
        check_k(k, available, in_folds=bool(folds))
        if queries.shape[1:] != self.shape:
            if queries[0].size != np.prod(self.shape) or min(queries.ndim - 1, len(self.shape)) > 1:
                raise KnnlabError(
                    f"The queries have {arrays.shape_text(queries.shape[1:])} each, but the training samples "
                    f"have {arrays.shape_text(self.shape)}. Give both in one shape."
                )
            queries = queries.reshape(-1, *self.shape)
        listed = self._listed(k, available)
        limits.need_memory(
            len(queries) * listed * 32,
            f"Listing {listed:,} neighbours of {len(queries):,} samples",
            "Use fewer.",
        )
        x = self.chain(queries)
        if self.scheduler:
            from knnlab.search import cluster

            found = cluster.search(self.scheduler, self.index, self._searchable(x), listed, folds)
        else:
            found = self.index.search(self._searchable(x), listed, folds)
        return _rerank(self.reranker, x, found.indices, k) if self.reranker else found

    def _searchable(self, x: np.ndarray) -> np.ndarray:
        return self.reranker.embed(x) if self.reranker else self.whiten(x) if self.whiten else x

    def _listed(self, k: int, available: int) -> int:
        return min(max(self.reranker.shortlist, k), available) if self.reranker else k


def cross_validate(
    pipeline: Pipeline, x: np.ndarray, fold: np.ndarray, k: int, scheduler: str | None
) -> Neighbors:
    """Each sample's neighbours in the other folds. Whatever is fitted never sees the sample's fold."""
    count = int(fold.max()) + 1
    # A shortlist learns too, from 2,000 unlabelled images: too little from any one to fit again for each.
    if not pipeline.learns and (pipeline.exact or count == len(x)):
        return Model(pipeline, x, scheduler).neighbors(x, k, Folds(fold, fold))
    limits.at_most(count, limits.MAX_FITTED_FOLDS, "folds, each fitted again,", "Use --cv 10.")
    parts = []
    with progress.task("Folds", count) as advance:
        for number in range(count):
            others = np.flatnonzero(fold != number)
            found = Model(pipeline, x[others], scheduler).neighbors(x[fold == number], k)
            parts.append(found._replace(indices=others[found.indices]))
            advance(1)
    back = np.argsort(np.argsort(fold, kind="stable"))
    joined: list[Any] = [None if part[0] is None else np.concatenate(part)[back] for part in zip(*parts)]
    return Neighbors(*joined)


def check_k(k: int, available: int, in_folds: bool = False, name: str = "k") -> None:
    if not isinstance(k, Integral) or k < 1:
        raise KnnlabError(f"k is {k!r}. Give a whole number from 1.")
    if k > available:
        where = " outside the largest fold" if in_folds else ""
        raise KnnlabError(f"{name} is {k}, but there are only {available} training samples{where}. Lower it.")
    limits.at_most(k, limits.MAX_K, "neighbours", "Lower k.")


def _rerank(reranker: Any, queries: np.ndarray, shortlists: np.ndarray, k: int) -> Neighbors:
    found = Neighbors(np.empty((len(queries), k)), np.empty((len(queries), k), np.int64))

    def rerank(block: slice) -> int:
        candidates = shortlists[block].astype(np.int32)
        distances = reranker.distances(queries[block], candidates)
        order = np.lexsort((candidates, distances))[:, :k]
        found.distances[block] = np.take_along_axis(distances, order, axis=1)
        found.indices[block] = np.take_along_axis(candidates, order, axis=1)
        return len(candidates)

    with progress.task("Re-ranking", len(queries)) as advance:
        for done in parallel.imap(rerank, parallel.blocks(len(queries), 64)):
            advance(done)
    return found


def nearest(
    train: Any, queries: Any, k: int = 10, metric: str = "euclidean", *, scheduler: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The k nearest training samples of each query, as (m, k) distances and indices. Nothing is stored.

    Samples are (n, d) vectors, (n, h, w) images or (n, h, w, c) colour images.
    """
    pipeline = Pipeline.parse(metric=metric)
    train, queries = arrays.samples(train, "train"), arrays.samples(queries, "queries")
    return Model(pipeline, train, scheduler).neighbors(queries, k)[:2]
