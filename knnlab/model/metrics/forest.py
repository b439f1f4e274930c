"""The share of a forest's trees in which two samples fall in different leaves.

With `blend`, a Euclidean distance is added: on the columns as `relevance,lda` would give them, were it to
use this forest. Leaves find what is local and not linear, and the columns order what the leaves cannot.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy import ndarray

from knnlab.core.arrays import flat
from knnlab.core.jit import kernel
from knnlab.model.features import Chain, Training, discriminant
from knnlab.model.features.trees import Forest, grow, weighted
from knnlab.model.metrics import columnwise
from knnlab.model.metrics.columnwise import Offer, keep
from knnlab.search.measure import Folds, Neighbors

_FAR = 1e15  # keeps a sum of squares within float32


@dataclass(frozen=True, eq=False)
class Blended:
    """A sample's leaves, and then its coordinates."""

    forest: Forest
    coordinates: Chain
    factor: float

    def __call__(self, x: ndarray) -> ndarray:
        place = (self.coordinates(flat(x)) * self.factor).clip(-_FAR, _FAR)
        return np.hstack([self.forest.leaves(x), place], dtype=np.float32)


def fit(train: Training, trees: int, blend: float) -> object:
    forest = grow(train, trees)
    if not blend:
        return forest.leaves
    x = flat(train.x[:])
    coordinates = Chain((discriminant.joined(weighted(forest), x, train.y),))
    # The root mean square distance between two training samples becomes `blend`.
    apart = math.sqrt(2 * coordinates(x).var(axis=0, dtype=np.float64).sum())
    return Blended(forest, coordinates, blend / (apart or 1))


def search(x: ndarray, queries: ndarray, k: int, folds: Folds | None, trees: int, blend: float) -> Neighbors:
    if not blend:
        return columnwise.hamming(x, queries, k, folds)
    return columnwise.scan(partial(_blended, trees), np.asarray, x, queries, k, folds)


@kernel
def _blended(trees: int, queries: ndarray, columns: ndarray, tile: Offer) -> None:
    d, n = columns.shape
    apart, squares, row = np.empty(n, np.float32), np.empty(n, np.float32), np.empty(n)
    for i in range(len(queries)):
        apart[:], squares[:] = 0, 0
        for c in range(trees):
            q = queries[i, c]
            for j in range(n):
                apart[j] += np.float32(columns[c, j] != q)
        for c in range(trees, d):
            q = queries[i, c]
            for j in range(n):
                squares[j] += (columns[c, j] - q) * (columns[c, j] - q)
        for j in range(n):
            row[j] = apart[j] * (1 / trees) + np.sqrt(squares[j])
        keep(row, i, tile)
