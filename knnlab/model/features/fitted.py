"""Steps that learn from the training samples. All arithmetic is float64, on centred values."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from knnlab.core import limits, parallel
from knnlab.core.arrays import flat
from knnlab.core.errors import KnnlabError
from knnlab.model.features.chain import Lazy, float_type
from knnlab.model.features.step import Training

R = TypeVar("R")
Samples = np.ndarray | Lazy


@dataclass(frozen=True, eq=False)
class Scaling:
    mean: np.ndarray
    scale: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return ((flat(x) - self.mean) / self.scale).astype(float_type(x), copy=False).reshape(x.shape)


@dataclass(frozen=True, eq=False)
class Projection:
    mean: np.ndarray
    axes: np.ndarray  #: one in each row, C-contiguous

    def __call__(self, x: np.ndarray) -> np.ndarray:
        from knnlab.model.features import loops

        out = np.empty((len(x), len(self.axes)))
        loops.project(flat(x) - self.mean, np.require(self.axes, requirements=["C", "W"]), out)
        return out.astype(float_type(x), copy=False)


def standardize(train: Training) -> Scaling:
    """A category's columns stay as they are, or a rare level would be far from everything."""
    x, levels = train.x, list(train.categories)
    mean = mean_of(x)
    deviation = np.sqrt(sum(over_blocks(x, mean, lambda rows: (rows * rows).sum(axis=0))) / len(x))
    mean[levels], deviation[levels] = 0, 1
    return Scaling(mean, np.where(deviation > 0, deviation, 1))


def pca(train: Training, n: int) -> Projection:
    x = train.x
    mean = mean_of(x)
    with parallel.one_blas_thread():
        if len(x) < len(mean):  # the samples are smaller than their covariance
            limits.need_memory(32 * len(x) * len(mean), "pca", "Use a subset, or shrink the samples.")
            axes = np.linalg.svd(flat(x[:]) - mean, full_matrices=False).Vh[:n]
        else:
            axes = np.linalg.eigh(covariance(x, mean)).eigenvectors.T[::-1][:n]
    # An axis's sign is arbitrary: make its largest entry positive.
    signs = np.sign(axes[np.arange(n), np.abs(axes).argmax(axis=1)])
    return Projection(mean, np.ascontiguousarray(axes * signs[:, None]))


def pca_shape(shape: tuple[int, ...], n: int, samples: int, **_: int) -> tuple[int, ...]:
    if n > samples:
        raise KnnlabError(
            f"pca:{n} needs {n:,} training samples, but there are {samples:,}. Ask for fewer axes."
        )
    if n > (size := math.prod(shape)):
        raise KnnlabError(f"pca:{n} asks for more axes than a sample's {size:,} values. Ask for fewer.")
    return (n,)


def mean_of(x: Samples) -> np.ndarray:
    """Measured from the first sample, so that a constant column's mean is exact."""
    first = x[:1].ravel().astype(np.float64)
    return first + sum(over_blocks(x, first, lambda rows: rows.sum(axis=0))) / len(x)


def covariance(x: Samples, mean: np.ndarray) -> np.ndarray:
    d = len(mean)
    size = 8 * d * d * (5 + parallel.threads())
    limits.need_memory(size, f"The covariance of {d:,} columns", "Use fewer columns, as pca:N gives.")
    return sum(over_blocks(x, mean, lambda rows: rows.T @ rows), np.zeros((d, d))) / len(x)


def over_blocks(x: Samples, origin: np.ndarray, work: Callable[[np.ndarray], R]) -> Iterator[R]:
    """work(rows - origin) for each block of rows. The blocks are the same for any thread count."""
    blocks = parallel.blocks(len(x), max(1, 2**20 // len(origin)))
    return parallel.imap(lambda block: work(np.subtract(flat(x[block]), origin, order="C")), blocks)
