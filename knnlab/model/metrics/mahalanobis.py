"""The map to vectors whose Euclidean distance is the samples' Mahalanobis distance."""

import numpy as np

from knnlab.core import parallel
from knnlab.model.features import fitted
from knnlab.model.features.step import Training


def whitening(train: Training) -> fitted.Projection:
    """The columns' correlations are shrunk towards none, by Ledoit and Wolf's rule, so units do not matter.

    A constant column has no spread to measure by, and is ignored. A category's columns stay as they are,
    or a rare level would be far from everything.
    """
    x, levels = train.x, list(train.categories)
    mean = fitted.mean_of(x)
    with parallel.one_blas_thread():
        covariance = fitted.covariance(x, mean)
        used = np.setdiff1d(np.flatnonzero(covariance.diagonal()), levels).astype(int)
        deviations = np.sqrt(covariance.diagonal()[used])
        variances, axes = np.linalg.eigh(covariance[np.ix_(used, used)] / deviations / deviations[:, None])

    def fourth_powers(rows: np.ndarray) -> float:
        return (((rows[:, used] / deviations) ** 2).sum(axis=1) ** 2).sum()

    noise = (sum(fitted.over_blocks(x, mean, fourth_powers)) / len(x) - (variances**2).sum()) / len(x)
    spread = ((variances - 1) ** 2).sum()
    shrinkage = noise / spread if noise < spread and spread > 1e-20 else 1.0
    # The rule shrinks nothing for two samples, whose covariance is singular.
    shrunk = np.maximum((1 - shrinkage) * variances + shrinkage, 1e-12)
    out = np.zeros((max(len(used) + len(levels), 1), len(mean)))
    out[: len(used), used] = (axes / np.sqrt(shrunk)).T / deviations
    out[len(used) + np.arange(len(levels)), levels] = 1
    return fitted.Projection(mean, out)
