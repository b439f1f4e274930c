"""Each query's nearest samples so far, as a heap with the largest (distance, index) on top."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from knnlab.core.jit import inner, kernel
from knnlab.search.measure import Folds, Neighbors


class Offer(NamedTuple):
    """What a kernel needs in order to offer some consecutive references to every query."""

    first: int  #: the index of the first of them
    folds: ndarray  #: theirs
    own: ndarray  #: each query's fold
    distances: ndarray  #: (m, k)
    indices: ndarray


class Lists:
    def __init__(self, m: int, n: int, k: int, folds: Folds | None) -> None:
        self.distances, self.indices = np.full((m, k), np.inf), np.full((m, k), n, np.int64)
        self.folds, self.own = (np.array(part, np.int32) for part in folds or (np.zeros(n), np.ones(m)))

    def tile(self, rows: slice) -> Offer:
        return Offer(rows.start, self.folds[rows], self.own, self.distances, self.indices)

    def in_order(self) -> Neighbors:
        _sort(self.distances, self.indices)
        return Neighbors(self.distances, self.indices)


@inner
def offer(distances: ndarray, indices: ndarray, distance: float, index: int) -> None:
    if (distance, index) < (distances[0], indices[0]):
        _replace_top(distances, indices, len(distances), distance, index)


@inner
def _replace_top(distances: ndarray, indices: ndarray, size: int, distance: float, index: int) -> None:
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size:
            left, right = distances[child], distances[child + 1]
            child += (right > left) | ((right == left) & (indices[child + 1] > indices[child]))
        if (distances[child], indices[child]) < (distance, index):
            break
        distances[at], indices[at] = distances[child], indices[child]
        at = child
    distances[at], indices[at] = distance, index


@kernel
def _sort(all_distances: ndarray, all_indices: ndarray) -> None:
    for i in range(len(all_distances)):
        distances, indices = all_distances[i], all_indices[i]
        for last in range(len(distances) - 1, 0, -1):
            top = distances[0], indices[0]
            _replace_top(distances, indices, last, distances[last], indices[last])
            distances[last], indices[last] = top
