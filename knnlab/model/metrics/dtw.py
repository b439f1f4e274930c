"""Dynamic time warping within a band: exact, and for one query against LANES references at a time.

The table has a row for each of a reference's places, and a column for each of the query's. A path
enters every row, at a cost of at least the squared gap between the reference's value and the range of the
query's values within the band (Keogh's bound). So a cell is dead if its cost, plus these gaps of the
later rows, is above the k-th best. So is a whole reference, if all its gaps are.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from knnlab.core import arrays, limits, parallel
from knnlab.core.jit import inner, kernel
from knnlab.model.metrics import heaps, lanes
from knnlab.model.metrics.heaps import Offer
from knnlab.model.metrics.lanes import LANES, any_within, filled, least, load, most, store
from knnlab.model.metrics.searchers import Match
from knnlab.search.measure import Folds, Neighbors

_TILE_VALUES = 2**19
_SPENT = np.nan  # a bound that no limit admits, not even infinity
_SLACK = 1 + 1e-9  # above the rounding of a sum of the most terms that a sample may have


class _Query(NamedTuple):
    values: ndarray
    low: ndarray  #: for each row, the least and the greatest value that its path may meet
    high: ndarray
    band: int


def search(x: ndarray, queries: ndarray, k: int, folds: Folds | None, w: float) -> Neighbors:
    x, asked = arrays.flat(x), np.array(arrays.flat(queries), np.float64, order="C")
    band = _band(w, x.shape[1])
    low, high = (
        extreme(asked, 2 * band + 1, mode="nearest") for extreme in (minimum_filter1d, maximum_filter1d)
    )
    low[:, [0, -1]] = high[:, [0, -1]] = asked[:, [0, -1]]  # every path pairs the ends
    lists = heaps.Lists(len(asked), len(x), k, folds)
    costs = lanes.aligned(x.shape[1] + 1, LANES)
    for rows in parallel.blocks(len(x), LANES * max(_TILE_VALUES // LANES // x.shape[1], 1)):
        _scan(asked, low, high, band, lanes.panels(x[rows]), costs, lists.tile(rows))
    return lists.in_order()


def match(query: ndarray, neighbour: ndarray, w: float) -> Match:
    """The best path, and the neighbour along it: at each of the query's places, the mean of its partners."""
    a, b = query.ravel().astype(np.float64), neighbour.ravel().astype(np.float64)
    band = _band(w, len(a))
    limits.need_memory(len(a) * (2 * band + 1), "Tracing the warping path", "Use a narrower window.")
    path = _path(a, b, band)
    warped = np.bincount(path[:, 0], b[path[:, 1]]) / np.bincount(path[:, 0])
    return Match(warped.reshape(query.shape), path=path)


def _band(percent: float, length: int) -> int:
    return min(math.ceil(Fraction(str(percent)) * length / 100), length - 1)


@kernel
def _scan(
    queries: ndarray, low: ndarray, high: ndarray, band: int, panels: ndarray, costs: ndarray, tile: Offer
) -> None:
    n, k = len(tile.folds), tile.distances.shape[1]
    bounds, straight = np.empty(len(panels) * LANES), np.empty(len(panels) * LANES)
    batch, spare = np.empty(LANES, np.intp), np.empty(LANES)
    for i in range(len(queries)):
        query, distances, indices = (
            _Query(queries[i], low[i], high[i], band),
            tile.distances[i],
            tile.indices[i],
        )
        _bounds(query, panels, bounds, straight)
        for j in range(n):
            if tile.folds[j] == tile.own[i]:
                bounds[j] = straight[j] = _SPENT
        size = _likeliest(straight[:n], batch)
        # The straight path is one of those allowed, so the k-th best is no farther than that of any k.
        ceiling = _ceiling(straight, batch[:size], k)
        limit, at = min(distances[0] ** 2, ceiling) * _SLACK, 0
        while size or at < n:
            if size and _warp(query, panels, batch[:size], bounds, limit, costs, spare):
                for lane in range(size):
                    heaps.offer(distances, indices, np.sqrt(costs[-1, lane]), tile.first + batch[lane])
                limit = min(distances[0] ** 2 * _SLACK, limit)
            for lane in range(size):
                bounds[batch[lane]] = _SPENT
            size = 0
            while size < LANES and at < n:
                batch[size] = at
                size += bounds[at] <= limit
                at += 1


@inner
def _bounds(query: _Query, panels: ndarray, bounds: ndarray, straight: ndarray) -> None:
    """Each reference's lower bound, and its squared Euclidean distance."""
    values, low, high, _ = query
    for panel in range(len(panels)):
        below = above = filled(0.0)
        for place in range(len(values)):
            theirs = load(panels, (panel * len(values) + place) * LANES)
            gap, difference = theirs - least(most(theirs, low[place]), high[place]), theirs - values[place]
            below, above = below + gap * gap, above + difference * difference
        store(bounds, panel * LANES, below)
        store(straight, panel * LANES, above)


@inner
def _likeliest(straight: ndarray, batch: ndarray) -> int:
    """Fill the batch with each lane's nearest reference without warping, which soon gives a low limit."""
    size = 0
    for lane in range(min(LANES, len(straight))):
        nearest = np.inf
        for j in range(lane, len(straight), LANES):
            if straight[j] < nearest:
                nearest, batch[size] = straight[j], j
        size += nearest < np.inf
    return size


@inner
def _ceiling(straight: ndarray, batch: ndarray, k: int) -> float:
    """A distance that k of the batch are within: the largest of the least in each of k parts."""
    largest = 0.0
    for part in range(k):
        nearest = np.inf
        for lane in range(part, len(batch), k):
            nearest = min(nearest, straight[batch[lane]])
        largest = max(largest, nearest)
    return largest


@kernel
def _warp(
    query: _Query,
    panels: ndarray,
    batch: ndarray,
    bounds: ndarray,
    limit: float,
    costs: ndarray,
    spare: ndarray,
) -> bool:
    """Leave the batch's costs in the last line of `costs`, or return False if all are above the limit.

    Line j + 1 holds column j of the latest row. Only the columns from `first` to `last` are alive in some
    lane. A cost above the limit may come out too high.
    """
    values, low, high, band = query
    d, flat, starts = len(values), panels.reshape(-1), np.zeros(LANES, np.uintp)
    spare[:] = _SPENT
    for lane, j in enumerate(batch):
        starts[lane], spare[lane] = j // LANES * LANES * d + j % LANES, limit - bounds[j]
    room, far = load(spare, 0), filled(np.inf)
    first, last = 0, -1
    for row in range(d):
        for lane in range(LANES):
            spare[lane] = flat[starts[lane] + np.uintp(row * LANES)]
        theirs = load(spare, 0)
        gap = theirs - least(most(theirs, low[row]), high[row])
        room = room + gap * gap
        left, diagonal = far, far if row else filled(0.0)
        if first < row - band:
            diagonal = load(costs, (first + 1) * LANES)
            first += 1
        for column in range(first, last + 1):
            up, step = load(costs, (column + 1) * LANES), theirs - values[column]
            left, diagonal = step * step + least(least(up, diagonal), left), up
            store(costs, (column + 1) * LANES, left)
        left, end = least(left, diagonal), min(row + band, d - 1)
        while last < end and any_within(left, room):
            last += 1
            step = theirs - values[last]
            left = step * step + left
            store(costs, (last + 1) * LANES, left)
        while first <= last and not any_within(load(costs, (first + 1) * LANES), room):
            first += 1
        if first > last:
            return False
        while not any_within(load(costs, (last + 1) * LANES), room):
            last -= 1
    return last == d - 1


@kernel
def _path(a: ndarray, b: ndarray, band: int) -> ndarray:
    """(steps, 2) places in a and in b. Of equal moves, the diagonal one is taken."""
    d = len(a)
    moves, before, now = np.empty((d, 2 * band + 1), np.int8), np.full(d + 1, np.inf), np.full(d + 1, np.inf)
    before[0] = 0
    for i in range(d):
        now[max(i - band, 0)] = np.inf
        for j in range(max(i - band, 0), min(i + band + 1, d)):
            cost = min(before[j], before[j + 1], now[j])
            moves[i, j - i + band] = 0 if cost == before[j] else 1 if cost == before[j + 1] else 2
            now[j + 1] = cost + (a[i] - b[j]) ** 2
        before, now = now, before
    path, steps, i, j = np.empty((2 * d, 2), np.int64), 0, d - 1, d - 1
    while i >= 0:
        path[steps, 0], path[steps, 1], move = i, j, moves[i, j - i + band]
        steps, i, j = steps + 1, i - (move != 2), j - (move != 1)
    return path[:steps][::-1].copy()
