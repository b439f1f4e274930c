"""Linear discriminant analysis, with a covariance that is shrunk by Ledoit and Wolf's rule.

scikit-learn's shrinking solvers need a matrix of columns by columns for each class, and fail where no
column varies within the classes. Tables have both many columns and few rows, so the algebra is done here.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from knnlab.core import limits, parallel
from knnlab.core.arrays import flat
from knnlab.model.features import fitted
from knnlab.model.features.chain import float_type
from knnlab.model.features.step import Training

_LEAST_SHRINKAGE = 0.01  # the rule may ask for none, though a category's columns always sum to 1


@dataclass(frozen=True, eq=False)
class Joined:
    """The scaled columns, and then the discriminant coordinates."""

    columns: fitted.Scaling
    coordinates: fitted.Projection

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.hstack([self.columns(flat(x)), self.coordinates(x)], dtype=float_type(x))


def lda(train: Training) -> Joined:
    x = flat(train.x[:])
    as_they_are = fitted.Scaling(np.zeros(x.shape[1]), np.ones(x.shape[1]))
    return joined(as_they_are if train.scaled else fitted.standardize(replace(train, x=x)), x, train.y)


def lda_shape(shape: tuple[int, ...], classes: int, **_: int) -> tuple[int, ...]:
    return (math.prod(shape) + min(max(classes - 1, 1), math.prod(shape)),)


def joined(columns: fitted.Scaling, x: np.ndarray, y: np.ndarray | None) -> Joined:
    """Both parts get the same total variance."""
    assert y is not None
    limits.need_memory(40 * x.size, "lda", "Use a subset, or put pca:N before it.")
    unit = fitted.standardize(Training(x))
    rows = (x - unit.mean) / unit.scale
    with parallel.one_blas_thread():
        axes = _axes(rows, np.unique(y, return_inverse=True)[1])
        variance = (rows @ axes.T).var(axis=0).sum()
    wanted = (rows.var(axis=0) * (unit.scale / columns.scale) ** 2).sum()
    axes *= math.sqrt(wanted / variance) if variance else 0
    return Joined(columns, fitted.Projection(unit.mean, np.ascontiguousarray(axes / unit.scale)))


def _axes(rows: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The discriminant directions of centred rows, scaled to variance 1 within the classes."""
    (n, d), sizes = rows.shape, np.bincount(y)
    means = np.add.reduceat(rows[np.argsort(y, kind="stable")], sizes.cumsum() - sizes) / sizes[:, None]
    residuals = rows - means[y]
    if n < d:
        _, lengths, basis = np.linalg.svd(residuals, full_matrices=False)
        variances = lengths**2 / n
    else:
        variances, vectors = np.linalg.eigh(residuals.T @ residuals / n)
        variances, basis = variances.clip(0), vectors.T
    average, squares = max(variances.sum() / d, 1e-12), (variances**2).sum()
    noise = (((residuals**2).sum(axis=1) ** 2).mean() - squares) / n
    spread = squares - d * average**2
    shrinkage = max(noise / spread, _LEAST_SHRINKAGE) if noise < spread and spread > 0 else 1.0
    floor = shrinkage * average
    gains = ((1 - shrinkage) * variances + floor) ** -0.5 - floor**-0.5

    def whitened(vectors: np.ndarray) -> np.ndarray:
        return vectors * floor**-0.5 + (vectors @ basis.T * gains) @ basis

    _, lengths, axes = np.linalg.svd(whitened(means) * np.sqrt(sizes / n)[:, None], full_matrices=False)
    # Along the rest the classes' means do not differ, and the direction is whatever rounding made it.
    axes = (whitened(axes) * (lengths > 1e-8 * max(lengths[0], 1))[:, None])[: max(len(sizes) - 1, 1)]
    return axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
