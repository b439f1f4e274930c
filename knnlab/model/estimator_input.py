"""What the estimator is given, as samples: arrays, sparse matrices, images, and tables with text or gaps."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from knnlab import datasets
from knnlab.core import arrays, limits
from knnlab.core.errors import KnnlabError
from knnlab.datasets import Features
from knnlab.model import dialect
from knnlab.model.encoding import has_gaps


def training(estimator: Any, X: Any) -> tuple[np.ndarray, Features | None]:
    """A copy of the samples, and a table's columns if some hold text."""
    if _has_text(X):
        validate_data(estimator, X, skip_check_array=True)
        table = datasets.feature_columns(X)
        return table.x.copy(), replace(table, x=table.x[:0].copy())
    return _numbers(estimator, X, arrays.parse_shape(estimator.image_shape), fitting=True), None


def queries(estimator: Any, X: Any, shape: tuple[int, ...], columns: Features | None) -> np.ndarray:
    if columns and (columns.levels or hasattr(X, "columns") or _has_text(X)):
        return datasets.feature_columns(_numbered_columns(X, columns.names or ()), like=columns).x
    x = _numbers(estimator, X, None, fitting=False)
    if len(shape) > 1 and x.shape[1:] != shape:
        x = arrays.channels_last(x)
        x = x[..., 0] if x.shape[1:] == (*shape, 1) else x
    return x if len(shape) == 1 else arrays.samples(x, "X")


def _numbered_columns(X: Any, names: tuple[str, ...]) -> Any:
    """A file with no header has its columns' places as names. Whole rows of it also hold the label or an id."""
    if not (names and all(map(str.isdecimal, names)) and len(getattr(X, "shape", ())) == 2):
        return X
    places, width = list(map(int, names)), X.shape[1]
    if width <= max(len(places), *places) or list(getattr(X, "columns", range(width))) != list(range(width)):
        return X
    return X.take(places, axis=1)


def _has_text(X: Any) -> bool:
    if hasattr(X, "iloc") and X.ndim == 2:
        return any(kind.kind not in "buifc" for kind in X.dtypes)
    x = np.asarray(X) if isinstance(X, list | tuple) else X
    if not isinstance(x, np.ndarray) or x.ndim != 2:
        return False
    return x.dtype.kind in "UT" or (x.dtype.kind == "O" and any(isinstance(value, str) for value in x.flat))


def _numbers(estimator: Any, X: Any, shape: tuple[int, ...] | None, fitting: bool) -> np.ndarray:
    X = np.asarray(X) if isinstance(X, list | tuple) else X
    if getattr(X, "ndim", 2) > 2:  # scikit-learn's checks take rows
        X, shape = arrays.flat(np.asarray(X)), shape or tuple(X.shape[1:])
    checks = {"accept_sparse": "csr", "ensure_all_finite": False, "order": "C" if fitting else None}
    rows = validate_data(estimator, X, reset=fitting, copy=fitting, **checks)
    if sparse.issparse(rows):
        limits.need_memory(
            8 * np.prod(rows.shape, dtype=float), "X as a dense array", "Reduce it with TruncatedSVD."
        )
    if estimator.metric == "precomputed":
        rows = (
            dialect.stored_distances(rows) if sparse.issparse(rows) else rows.astype(np.float64, copy=False)
        )
        if not rows.min() >= 0:
            raise KnnlabError("Negative values in data passed as X, or NaN. Give distances from 0.")
        return rows
    rows = rows.toarray() if sparse.issparse(rows) else rows
    if shape and np.prod(shape) != rows.shape[1]:
        raise KnnlabError(
            f"`image_shape` is {shape}, but a sample has {rows.shape[1]} values. Make them agree."
        )
    if shape or not has_gaps(rows):
        return arrays.samples(rows.reshape(len(rows), *shape) if shape else rows, "X")
    kind = arrays.samples(np.where(np.isnan(rows), 0, rows), "X").dtype
    return rows.astype(kind, copy=False)
