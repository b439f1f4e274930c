"""Each query's nearest rows so far, as a heap with the worst on top, and the selection that feeds it."""

from typing import NamedTuple

import numpy as np

from knnlab.core.jit import inner, kernel

NOBODY = np.iinfo(np.int64).max
_ONE = np.uint64(1)  # unsigned indices spare Numba's test for negative ones


class Best(NamedTuple):
    """Rows compare by (cost, row). A row is index * copies + shift.

    Empty places come first, and cost infinity. While there are any, the first row is NOBODY less the number filled.
    """

    costs: np.ndarray  #: (m, k) distances, squared for the Euclidean one
    rows: np.ndarray  #: (m, k)

    @classmethod
    def empty(cls, m: int, k: int) -> "Best":
        return cls(np.full((m, k), np.inf), np.full((m, k), NOBODY))


@inner
def _sink(costs: np.ndarray, rows: np.ndarray, at: np.uint64, size: np.uint64, cost: float, row: int) -> None:
    """Put a row in the place of a worse one, and restore the heap below it."""
    while at + at + _ONE < size:
        child = np.uint64(at + at + _ONE)
        other = min(child + _ONE, size - _ONE)
        right = costs[other] > costs[child]
        if costs[other] == costs[child]:
            right = rows[other] > rows[child]
        child += np.uint64(right)
        if costs[child] < cost or (costs[child] == cost and rows[child] <= row):
            break
        costs[at], rows[at] = costs[child], rows[child]
        at = child
    costs[at], rows[at] = cost, row


@inner
def offer(costs: np.ndarray, rows: np.ndarray, cost: float, row: int, copies: int) -> bool:
    """Put a row in one query's list, which keeps one copy of each image. False if the list's worst is better."""
    if cost > costs[0] or (cost == costs[0] and row >= rows[0]):
        return False
    at = -1
    if copies > 1:
        first = row - row % copies
        for place in range(len(rows)):
            if first <= rows[place] < first + copies:
                at = place
    if at < 0:
        at = 0
        if costs[0] == np.inf:  # a heap is quickest filled from its end
            at = len(rows) - 1 - (NOBODY - rows[0])
            rows[0] -= 1
    elif cost > costs[at] or (cost == costs[at] and row > rows[at]):
        return True
    _sink(costs, rows, np.uint64(at), np.uint64(len(costs)), cost, row)
    return True


@kernel(_nrt=False)
def merge(best: Best, other: Best, copies: int) -> None:
    """Add to `best` the rows that were found among other references."""
    for query in range(len(other.costs)):
        for at in range(other.costs.shape[1]):
            if other.costs[query, at] < np.inf:
                offer(
                    best.costs[query], best.rows[query], other.costs[query, at], other.rows[query, at], copies
                )


@kernel(_nrt=False)
def sort(all_costs: np.ndarray, all_rows: np.ndarray) -> None:
    """Turn heaps into lists, nearest first."""
    for query in range(len(all_costs)):
        costs, rows = all_costs[query], all_rows[query]
        for last in range(len(costs) - 1, 0, -1):
            cost, row = costs[last], rows[last]
            costs[last], rows[last] = costs[0], rows[0]
            _sink(costs, rows, np.uint64(0), np.uint64(last), cost, row)


@inner
def select(keys: np.ndarray, middle: int) -> None:
    """Move the smallest of the distinct keys before `middle`: quickselect, with few branches."""
    start, stop = 0, len(keys)
    while start < middle < stop:
        part = keys[start:stop]
        a, b, c = part[len(part) >> 3], part[len(part) >> 1], part[len(part) - 1 - (len(part) >> 3)]
        pivot = max(max(min(a, b), min(max(a, b), c)), min(min(a, b), c) + 1)  # so that both sides get a key
        below = 0
        for at in range(len(part)):
            key = part[at]
            part[at] = part[np.uint64(below)]
            part[np.uint64(below)] = key
            below += key < pivot
        if start + below <= middle:
            start += below
        else:
            stop = start + below
