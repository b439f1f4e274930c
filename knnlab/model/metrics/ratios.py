"""Canberra and Bray-Curtis: ratios of differences to sums.

A pass in float32, with one reference to a SIMD lane, rules out most pairs. The others are added up in
float64 in the columns' order, so a listed distance is the same on any machine. u is 2^-24, float32's rounding.
"""

import numpy as np
from numpy import ndarray

from knnlab.core import limits
from knnlab.core.jit import inner, kernel
from knnlab.model.metrics import heaps
from knnlab.model.metrics.columnwise import scan
from knnlab.model.metrics.heaps import Offer
from knnlab.search.measure import Folds, Neighbors

_TINY = 1e-30  # far enough above float32's underflow
_FARTHEST = limits.MAX_MAGNITUDE


def canberra(x: ndarray, queries: ndarray, k: int, folds: Folds | None) -> Neighbors:
    return scan(_canberra, _doubles, x, queries, k, folds, _with_rough_columns)


def braycurtis(x: ndarray, queries: ndarray, k: int, folds: Folds | None) -> Neighbors:
    return scan(_braycurtis, _doubles, x, queries, k, folds, _with_rough_columns)


def _doubles(rows: ndarray) -> ndarray:
    return rows.astype(np.float64, copy=False)


def _with_rough_columns(rows: ndarray) -> tuple[ndarray, ndarray]:
    return rows.copy(), rows.T.astype(np.float32, "C")


@kernel
def _canberra(queries: ndarray, references: tuple[ndarray, ndarray], tile: Offer) -> None:
    """A float32 term is within 8u of the true one, and d of them add up to within 2du times their sum."""
    rows, columns = references
    d, n = columns.shape
    rough = np.empty(n, np.float32)
    for i in range(len(queries)):
        rough[:] = 0
        for c in range(d):
            q = np.float32(queries[i, c])
            if queries[i, c] == 0:
                for j in range(n):
                    rough[j] += np.float32(columns[c, j] != 0)
            elif abs(q) > _TINY:
                for j in range(n):
                    rough[j] += abs(columns[c, j] - q) / (abs(columns[c, j]) + abs(q))
        distances, indices = tile.distances[i], tile.indices[i]
        for j in range(n):
            if (
                max(rough[j] * (1 - d * 2.0**-23) - d * 2.0**-21, 0) < distances[0]
                and tile.folds[j] != tile.own[i]
            ):
                total = 0.0
                for c in range(d):
                    size = abs(rows[j, c]) + abs(queries[i, c])
                    total += abs(rows[j, c] - queries[i, c]) / (size + (size == 0))
                heaps.offer(distances, indices, total, tile.first + j)


@kernel
def _braycurtis(queries: ndarray, references: tuple[ndarray, ndarray], tile: Offer) -> None:
    """Rounding the values moves a sum by at most u times their sizes' sum.

    That sum of sizes is never below the divisor, and equals it where nothing is negative.
    """
    rows, columns = references
    (d, n), signed = columns.shape, columns.min() < 0
    above, below, sizes = np.empty(n, np.float32), np.empty(n, np.float32), np.empty(n, np.float32)
    bounds, loose, rounding = (
        np.empty(n, np.float32),
        np.float32(1 + (d + 8) * 2.0**-21),
        np.float32(2.0**-22),
    )
    _manhattan(queries[0], 0.0, columns, sizes)
    for i in range(len(queries)):
        query, size, mixed = queries[i], d * _TINY, signed
        for value in query:
            size, mixed = size + abs(value), mixed | (value < 0)
        _manhattan(query, 1.0, columns, above)
        if mixed:
            _manhattan(query, -1.0, columns, below)
        for j in range(n):
            both = sizes[j] + np.float32(size)
            error = both * rounding * loose
            bounds[j] = (above[j] - error) / (((below[j] if mixed else both) + error) * loose)
        distances, indices = tile.distances[i], tile.indices[i]
        j = _next_below(bounds, 0, distances[0])
        while j < n:
            if tile.folds[j] != tile.own[i]:
                differences = sums = 0.0
                for c in range(d):
                    differences += abs(rows[j, c] - query[c])
                    sums += abs(rows[j, c] + query[c])
                distance = min(differences / sums, _FARTHEST) if differences else 0.0
                heaps.offer(distances, indices, distance, tile.first + j)
            j = _next_below(bounds, j + 1, distances[0])


@inner
def _next_below(bounds: ndarray, start: int, top: float) -> int:
    """The first place from `start` on whose bound is below `top`, or else the length."""
    while start + 64 <= len(bounds):
        found = False
        for step in range(64):
            found |= bounds[np.uintp(start + step)] < top
        if found:
            break
        start += 64
    while start < len(bounds) and not bounds[start] < top:
        start += 1
    return start


@inner
def _manhattan(query: ndarray, factor: float, columns: ndarray, out: ndarray) -> None:
    """From the query times `factor` to each reference, in float32. Eight columns share a load and a store."""
    d, n = columns.shape
    out[:] = 0
    for c in range(0, d - 7, 8):
        for j in range(n):
            total = out[j]
            for step in range(8):
                total += abs(columns[np.uintp(c + step), j] - np.float32(factor * query[np.uintp(c + step)]))
            out[j] = total
    for c in range(d - d % 8, d):
        for j in range(n):
            out[j] += abs(columns[c, j] - np.float32(factor * query[c]))
