"""The scikit-learn estimator."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from knnlab.core import arrays
from knnlab.core.errors import KnnlabError
from knnlab.model.features import Training
from knnlab.model.fitting import Model, check_k
from knnlab.model.pipeline import Pipeline
from knnlab.model.vote import Votes
from knnlab.search.measure import Folds


class KNNClassifier(ClassifierMixin, BaseEstimator):
    """k-nearest-neighbour classification with knnlab's feature steps, metrics and vote.

    X is (n, d), (n, h, w) or (n, h, w, c); `image_shape` makes images of flat rows.
    The other parameters are written as on the command line.
    """

    def __init__(
        self,
        n_neighbors: int = 3,
        *,
        metric: str = "euclidean",
        features: str | None = None,
        weights: str = "uniform",
        ties: str = "nearest",
        image_shape: tuple[int, ...] | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.features = features
        self.weights = weights
        self.ties = ties
        self.image_shape = image_shape

    def fit(self, X: Any, y: Any) -> "KNNClassifier":
        pipeline = Pipeline.parse(self.features, self.metric, self.weights, self.ties)
        check_k(self.n_neighbors, available=np.iinfo(int).max)
        rows, shape = _flat(X)
        rows, y = validate_data(self, rows, y, ensure_all_finite=False, copy=True, order="C")
        check_classification_targets(y)
        self.classes_, self.y_ = np.unique(y, return_inverse=True)
        self.x_ = _shaped(arrays.samples(rows, "X"), arrays.parse_shape(self.image_shape) or shape)
        self.model_ = Model(pipeline, Training(self.x_, self.y_)).prepare(self.n_neighbors)
        return self

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Distances and training indices, nearest first. With no X, of each training sample among the others."""
        x, folds = self._queries(X)
        found = self.model_.neighbors(x, self.n_neighbors if n_neighbors is None else n_neighbors, folds)
        return found[:2] if return_distance else found.indices

    def predict(self, X: Any) -> np.ndarray:
        winner = self._vote(X).winner[-1]
        return self.classes_[winner]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's share of the vote. On a draw the winner's is one ulp higher, so that it is the largest."""
        votes = self._vote(X, shares=True)
        shares, winner = votes.shares, votes.winner[-1]
        drawn = np.flatnonzero(shares.argmax(axis=1) != winner)
        shares[drawn, winner[drawn]] = np.nextafter(shares[drawn].max(axis=1), 2)
        return shares

    def _vote(self, X: Any, shares: bool = False) -> Votes:
        x, folds = self._queries(X)
        return self.model_.pipeline.vote(self.model_.poll(x, self.n_neighbors, folds), shares=shares)

    def _queries(self, X: Any) -> tuple[np.ndarray, Folds | None]:
        check_is_fitted(self)
        if X is None:
            each = np.arange(len(self.x_), dtype=np.int32)
            return self.x_, Folds(each, each)
        rows, shape = _flat(X)
        rows = validate_data(self, rows, reset=False, ensure_all_finite=False)
        return _shaped(arrays.samples(rows, "X"), shape), None


def _flat(X: Any) -> tuple[Any, tuple[int, ...] | None]:
    """scikit-learn's checks take rows. Returns them, and the images' shape if X holds images."""
    X = np.asarray(X) if isinstance(X, list) else X
    return (arrays.flat(np.asarray(X)), X.shape[1:]) if getattr(X, "ndim", 2) > 2 else (X, None)


def _shaped(rows: np.ndarray, shape: tuple[int, ...] | None) -> np.ndarray:
    if shape and np.prod(shape) != rows.shape[1]:
        raise KnnlabError(
            f"image_shape is {shape}, but a sample has {rows.shape[1]} values. Make them agree."
        )
    return rows.reshape(len(rows), *shape) if shape else rows
