"""scikit-learn's ways of naming a metric, in knnlab's terms."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import DistanceMetric, pairwise_distances
from sklearn.neighbors import VALID_METRICS

from knnlab.core import arrays
from knnlab.core.errors import KnnlabError
from knnlab.model.metrics import METRICS, searchers
from knnlab.model.metrics.searchers import Searcher, Tuned
from knnlab.search.measure import Folds, Measure, Neighbors

_ALIASES = {
    "l1": "manhattan",
    "cityblock": "manhattan",
    "l2": "euclidean",
    "infinity": "chebyshev",
    "p": "minkowski",
}
_ORDERS = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}


class Translation(NamedTuple):
    effective: Any  #: the metric and its parameters, as scikit-learn would report them
    params: dict[str, Any]
    metric: str | Callable = "euclidean"  #: for `Pipeline.parse`
    search: Callable[[np.ndarray], Searcher] | None = (
        None  #: in place of that one's, if no row has the metric
    )


def translate(metric: Any, p: float | None, metric_params: dict[str, Any] | None) -> Translation:
    if not isinstance(metric_params, dict | None):
        raise KnnlabError(f"`metric_params` is {metric_params!r}. Give a dict, or None.")
    params = {key: value for key, value in (metric_params or {}).items() if value is not None}
    if isinstance(metric, DistanceMetric):
        return Translation(metric, params, search=partial(searchers.by_matrix, metric.pairwise))
    if callable(metric):
        return Translation(metric, params, partial(metric, **params) if params else metric)
    name = _ALIASES.get(str(metric), str(metric))
    if name == "minkowski":
        order = params.pop("p", p)
        if not (isinstance(order, Real) and float(order) > 0):
            raise KnnlabError(f"`p` is {order!r}. Give a number above 0.")
        if params:
            return _borrowed(name, params | {"p": order})
        if named := _ORDERS.get(float(order)):
            return Translation(named, {}, named)
        return Translation(name, {"p": order, "w": None}, f"minkowski:{order}")
    if name == "precomputed":
        return Translation(name, params, search=partial(searchers.by_matrix, _looked_up))
    if name == "sqeuclidean" and not params:
        return Translation(name, params, search=partial(_Squared, Measure))
    row = METRICS.get(name.partition(":")[0])
    if name in VALID_METRICS["brute"] and not (row and params.keys() <= row.takes.keys()):
        return _borrowed(name, params)
    return Translation(metric, params, ":".join([name, *(f"{key}={value}" for key, value in params.items())]))


def _borrowed(name: str, params: dict[str, Any]) -> Translation:
    """With scikit-learn's own distances, and so at its speed."""
    given = {"VI": np.linalg.inv(params["V"])} if name == "mahalanobis" and "V" in params else params
    distances = partial(pairwise_distances, metric=name, **given)
    return Translation(name, params, search=partial(searchers.by_matrix, distances))


def numbered(n: int) -> np.ndarray:
    """Training samples for a precomputed metric: as wide as a query, and each holding only its own index."""
    return np.broadcast_to(np.arange(n, dtype=np.float64)[:, None], (n, n))


def stored_distances(graph: Any) -> np.ndarray:
    """A sparse matrix of distances as a dense one. What it does not store is infinitely far."""
    stored, out = graph.tocoo(), np.full(graph.shape, np.inf)
    out[stored.row, stored.col] = stored.data
    return out


def _looked_up(queries: np.ndarray, x: np.ndarray) -> np.ndarray:
    return queries[:, arrays.flat(x)[:, 0].astype(int)]


class _Squared(Tuned):
    def search(self, queries: np.ndarray, k: int, folds: Folds | None, scheduler: str | None) -> Neighbors:
        found = super().search(queries, k, folds, scheduler)
        return found._replace(distances=found.distances**2)
