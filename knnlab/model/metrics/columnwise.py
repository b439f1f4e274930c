"""The scan for distances that no norm gives, and the two that count columns: hamming and jaccard.

A tile of references is held column by column, so that each SIMD lane is one reference.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import intrinsic
from numpy import ndarray

from knnlab.core import arrays, parallel
from knnlab.core.jit import inner, kernel
from knnlab.model.metrics import heaps
from knnlab.model.metrics.heaps import Offer
from knnlab.search.measure import Folds, Neighbors

_TILE_BYTES = 2**18  # stays in a core's own cache


def hamming(x: ndarray, queries: ndarray, k: int, folds: Folds | None) -> Neighbors:
    narrow = _narrowest(queries)
    if narrow.kind == "u":
        narrow = np.promote_types(narrow, _narrowest(x))
    if narrow.kind != "u":
        narrow = np.result_type(x, queries)
    found = scan(_hamming, lambda rows: rows.astype(narrow, copy=False), x, queries, k, folds)
    return found._replace(distances=found.distances / x[0].size)


def jaccard(x: ndarray, queries: ndarray, k: int, folds: Folds | None) -> Neighbors:
    return scan(_jaccard, _bits, x, queries, k, folds)


def scan(
    compare: Callable,
    code: Callable,
    x: ndarray,
    queries: ndarray,
    k: int,
    folds: Folds | None,
    layout: Callable[[ndarray], Any] = lambda rows: rows.T.copy(),
) -> Neighbors:
    """`compare` is a kernel of the coded queries, a tile's coded rows in this `layout`, and the `Offer`."""
    x, asked = arrays.flat(x), np.require(code(arrays.flat(queries)), requirements=["C", "W"])
    lists = heaps.Lists(len(asked), len(x), k, folds)
    step = max(256 // asked.itemsize, 128)  # a whole number of passes of a vector loop
    width = min(max(_TILE_BYTES // asked[0].nbytes // step, 1) * step, 1024)
    for rows in parallel.blocks(len(x), width):
        compare(asked, layout(code(x[rows])), lists.tile(rows))
    return lists.in_order()


def _narrowest(x: ndarray) -> np.dtype:
    """The smallest unsigned type that holds these values, or else their own."""
    if x.dtype.kind == "u" or x.min() < 0 or (top := x.max()) >= 2**16:
        return x.dtype
    narrow = np.min_scalar_type(int(top))
    blocks = parallel.blocks(len(x), max(2**16 // x[0].size, 1))
    return narrow if all((x[rows].astype(narrow) == x[rows]).all() for rows in blocks) else x.dtype


def _bits(rows: ndarray) -> ndarray:
    words = np.zeros((len(rows), -(-rows.shape[1] // 64)), np.int64)
    words.view(np.uint8)[:, : -(-rows.shape[1] // 8)] = np.packbits(rows != 0, axis=1)
    return words


@kernel
def _hamming(queries: ndarray, columns: ndarray, tile: Offer) -> None:
    """Counts in bytes, which fill the lanes best, and adds them up before they can overflow."""
    d, n = columns.shape
    counts, row = np.empty(n, np.uint8), np.empty(n, np.int32)
    for i in range(len(queries)):
        row[:] = 0
        for start in range(0, d, 252):
            counts[:] = 0
            stop = min(start + 252, d)
            for c in range(start, stop - 3, 4):
                q0, q1, q2, q3 = queries[i, c], queries[i, c + 1], queries[i, c + 2], queries[i, c + 3]
                for j in range(n):
                    low = np.uint8(columns[c, j] != q0) + np.uint8(columns[c + 1, j] != q1)
                    counts[j] += low + np.uint8(columns[c + 2, j] != q2) + np.uint8(columns[c + 3, j] != q3)
            for c in range(stop - (stop - start) % 4, stop):
                q0 = queries[i, c]
                for j in range(n):
                    counts[j] += np.uint8(columns[c, j] != q0)
            for j in range(n):
                row[j] += counts[j]
        keep(row, i, tile)


@intrinsic
def _ones(_: Any, word: Any) -> Any:
    return word(word), lambda _, builder, __, args: builder.ctpop(args[0])


@kernel
def _jaccard(queries: ndarray, columns: ndarray, tile: Offer) -> None:
    d, n = columns.shape
    differing, either, row = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n)
    for i in range(len(queries)):
        differing[:], either[:] = 0, 0
        for c in range(d):
            q = queries[i, c]
            for j in range(n):
                differing[j] += _ones(q ^ columns[c, j])
                either[j] += _ones(q | columns[c, j])
        for j in range(n):
            row[j] = np.int32(differing[j]) / np.int32(max(either[j], 1))
        keep(row, i, tile)


@inner
def keep(row: ndarray, i: int, tile: Offer) -> None:
    """References come in order, so one that only equals the farthest listed is not nearer."""
    distances, indices, folds, own = tile.distances[i], tile.indices[i], tile.folds, tile.own[i]
    top = distances[0]
    for start in range(0, len(row), 64):
        first, last = np.uintp(start), np.uintp(min(start + 64, len(row)))
        nearer = False
        for j in range(first, last):
            nearer |= row[j] < top
        if nearer:
            for j in range(first, last):
                if row[j] < top and folds[j] != own:
                    heaps.offer(distances, indices, np.float64(row[j]), tile.first + np.int64(j))
                    top = distances[0]
