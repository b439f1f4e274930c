"""Each query's nearest samples so far, as a heap with the largest (distance, index) on top."""

import numpy as np
from numpy import ndarray

from knnlab.core.jit import kernel
from knnlab.search.measure import Folds, Neighbors


def empty(m: int, k: int) -> tuple[ndarray, ndarray]:
    return np.full((m, k), np.inf), np.full((m, k), np.iinfo(np.int64).max)


def fold_numbers(folds: Folds | None, m: int, n: int) -> tuple[ndarray, ndarray]:
    """The folds of the references and of the queries. Without any, no query shares a reference's."""
    references, queries = folds or (np.zeros(n), np.ones(m))
    return np.array(references, np.int32), np.array(queries, np.int32)


def in_order(distances: ndarray, indices: ndarray) -> Neighbors:
    _sort(distances, indices)
    return Neighbors(distances, indices)


@kernel
def offer(distances: ndarray, indices: ndarray, distance: float, index: int) -> None:
    if (distance, index) < (distances[0], indices[0]):
        _replace_top(distances, indices, len(distances), distance, index)


@kernel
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
