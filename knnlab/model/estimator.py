"""The scikit-learn estimator."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d

from knnlab.core import limits
from knnlab.core.errors import KnnlabError, worded_for_python
from knnlab.datasets import Features
from knnlab.model import dialect, estimator_input
from knnlab.model.features import Training
from knnlab.model.fitting import Model
from knnlab.model.metrics.searchers import Searcher
from knnlab.model.pipeline import Pipeline
from knnlab.model.vote import Votes
from knnlab.search.measure import Folds

_ALGORITHMS = ("auto", "ball_tree", "kd_tree", "brute")
_WORDS = {"--drop": "`X.drop`", "--category": "a categorical dtype", "--keep": "a categorical dtype"}


class KNNClassifier(ClassifierMixin, BaseEstimator):
    """scikit-learn's KNeighborsClassifier, with knnlab's search, feature steps, metrics and vote.

    Two defaults differ from it: `n_neighbors=5, ties="lowest"` gives its answers. `algorithm`, `leaf_size`
    and `n_jobs` have no effect. `metric`, `weights` and the parameters from `features` on also take what
    the command line's flags take.

    X is (n, d), dense or sparse; a table, which may hold text and gaps; or (n, h, w) or (n, h, w, c) images.
    `image_shape` makes images of flat rows.
    """

    def __init__(
        self,
        n_neighbors: int = 3,
        *,
        weights: str | Callable | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: str | Callable = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        features: str | None = None,
        ties: str = "nearest",
        equidistant: str = "first",
        balance: bool = False,
        image_shape: tuple[int, ...] | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.features = features
        self.ties = ties
        self.equidistant = equidistant
        self.balance = balance
        self.image_shape = image_shape

    @worded_for_python(_WORDS)
    def fit(self, X: Any, y: Any) -> "KNNClassifier":
        if y is None:
            raise KnnlabError("KNNClassifier requires y to be passed, but the target y is None. Give labels.")
        x, columns = estimator_input.training(self, X)
        y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
        y = column_or_1d(y, warn=True) if y.shape[1:] == (1,) else y
        check_consistent_length(x, y)
        check_classification_targets(y)
        outputs = [np.unique(labels, return_inverse=True) for labels in y.reshape(len(y), -1).T]
        return fitted(self, x, outputs, columns)

    @worded_for_python(_WORDS)
    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Distances and training indices, nearest first. With no X, of each training sample among the others."""
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        x, folds = self._queries(X, k)
        found = self._models[0].neighbors(x, k, folds)
        return found[:2] if return_distance else found.indices

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """The same as a sparse (m, n) matrix, of ones or of distances."""
        if mode not in ("connectivity", "distance"):
            raise KnnlabError(f"`mode` is {mode!r}. Choose from: connectivity, distance.")
        distances, indices = self.kneighbors(X, n_neighbors)
        values = distances.ravel() if mode == "distance" else np.ones(indices.size)
        starts = np.arange(0, indices.size + 1, indices.shape[1])
        return sparse.csr_matrix((values, indices.ravel(), starts), (len(indices), self.n_samples_fit_))

    def predict(self, X: Any) -> np.ndarray:
        found = [labels[votes.winner[-1]] for labels, votes in self._votes(X)]
        return np.column_stack(found) if self.outputs_2d_ else found[0]

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the vote. On a draw the winner's is one ulp higher, so that it is the largest."""
        found = [_shares(labels, votes) for labels, votes in self._votes(X, shares=True)]
        return found if self.outputs_2d_ else found[0]

    def __sklearn_tags__(self) -> Any:
        tags, precomputed = super().__sklearn_tags__(), self.metric == "precomputed"
        tags.input_tags.sparse = tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = precomputed
        tags.input_tags.allow_nan = not precomputed
        return tags

    def _pipeline(self, steps: str | None = None, metric: str | Callable = "euclidean") -> Pipeline:
        if self.balance not in (True, False):
            raise KnnlabError(f"`balance` is {self.balance!r}. Give True or False.")
        weights = "uniform" if self.weights is None else self.weights
        return Pipeline.parse(steps, metric, weights, self.ties, self.equidistant, bool(self.balance))

    @worded_for_python(_WORDS)
    def _votes(self, X: Any, shares: bool = False) -> list[tuple[np.ndarray, Votes]]:
        """For each output, its labels and its vote, by the rules that the parameters give now."""
        (x, folds), rules, found = self._queries(X, self.n_neighbors), self._pipeline(), []
        for labels, model in zip(self._labels, self._models):
            pipeline = replace(rules, steps=model.pipeline.steps, metric=model.pipeline.metric)
            if pipeline != model.pipeline:
                model = copy.copy(model)
                model.pipeline = pipeline
            found.append((labels, pipeline.vote(model.poll(x, self.n_neighbors, folds), shares=shares)))
        return found

    def _queries(self, X: Any, k: int) -> tuple[np.ndarray, Folds | None]:
        check_is_fitted(self)
        _check_count(k)
        each = np.arange(self.n_samples_fit_, dtype=np.int32) if X is None else None
        x = self._x if X is None else estimator_input.queries(self, X, self._x.shape[1:], self._columns)
        known = np.isfinite(x).sum(axis=1).min() if self.effective_metric_ == "precomputed" else len(self._x)
        if k > (available := known - (X is None)):
            raise KnnlabError(
                f"`n_neighbors` is {k}, but a sample has only {available} to choose from. Lower it."
            )
        return x, None if each is None else Folds(each, each)


class _Searching(Model):
    """A model that may be given its search."""

    def __init__(self, pipeline: Pipeline, train: Training, search: Callable[[np.ndarray], Searcher] | None):
        self.search = search
        super().__init__(pipeline, train)

    def _searcher(self, x: np.ndarray) -> Searcher:
        return self.search(x) if self.search else super()._searcher(x)


def fitted(
    model: KNNClassifier,
    x: np.ndarray,
    outputs: Sequence[tuple[np.ndarray, np.ndarray]],
    columns: Features | None,
) -> KNNClassifier:
    """Fit to checked samples. Each output is its labels, lowest first, and each sample's position in them."""
    _check_count(model.n_neighbors)
    if model.algorithm not in _ALGORITHMS:
        raise KnnlabError(f"`algorithm` is {model.algorithm!r}. Choose from: {', '.join(_ALGORITHMS)}.")
    metric = dialect.translate(model.metric, model.p, model.metric_params)
    pipeline, precomputed = model._pipeline(model.features, metric.metric), metric.effective == "precomputed"
    if precomputed and (x.shape != (len(x), len(x)) or pipeline.steps or columns):
        raise KnnlabError(
            f"A precomputed matrix must be square, with no `features`; X is {x.shape}. Give (n, n)."
        )
    train = Training(
        dialect.numbered(len(x)) if precomputed else x,
        categories=tuple(sorted(columns.levels)) if columns else (),
        gaps=x.ndim == 2 and metric.effective != "nan_euclidean",
    )
    model._models = [
        _Searching(pipeline, replace(train, y=y), metric.search).prepare(model.n_neighbors)
        for _, y in outputs
    ]
    model._x, model._columns, model._labels = x, columns, [labels for labels, _ in outputs]
    model.outputs_2d_, classes = len(outputs) > 1, [np.sort(labels) for labels in model._labels]
    model.classes_, model.n_samples_fit_ = classes if model.outputs_2d_ else classes[0], len(x)
    model.effective_metric_, model.effective_metric_params_ = metric.effective, metric.params
    return model


def _shares(labels: np.ndarray, votes: Votes) -> np.ndarray:
    order, winner = np.argsort(labels), votes.winner[-1]
    shares = np.pad(votes.shares, [(0, 0), (0, len(labels) - votes.shares.shape[1])])
    drawn = np.flatnonzero(order[shares[:, order].argmax(axis=1)] != winner)
    shares[drawn, winner[drawn]] = np.nextafter(shares[drawn].max(axis=1), 2)
    return shares.take(order, axis=1)


def _check_count(k: int) -> None:
    if not isinstance(k, Integral) or k < 1:
        raise KnnlabError(f"`n_neighbors` is {k!r}. Give a whole number from 1.")
    limits.at_most(k, limits.MAX_K, "neighbours", "Lower `n_neighbors`.")
