"""Kernels of the exact search: encode samples as bytes, filter on the bytes, refine what passes."""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from knnlab.core.jit import kernel
from knnlab.search.simd import (
    ABSOLUTE,
    PANEL,
    PEAK,
    POWER,
    PRODUCT,
    ROWS,
    SQUARE,
    prefetch,
    push_back,
    reduce_pair,
    score_tile,
)

NOBODY = np.iinfo(np.int64).max
_OPEN, _SHUT = np.iinfo(np.int32).min, np.iinfo(np.int32).max
#: Centred values are clipped here, in steps, which bounds the rounding of their projection.
_REACH = 4096.0
_AHEAD = 2  #: pairs between fetching a row and refining it

#: For kernels that allocate nothing. Counting references to arrays would cost as much as a distance.
without_refcounts = kernel(_nrt=False)


class Rule(NamedTuple):
    """How a pair is filtered and refined."""

    filter: int  #: the kind of sum over the codes
    refine: int  #: the kind of sum over the samples; PRODUCT is the cosine distance
    power: float
    step: float  #: the length of one unit of code
    shifts: np.ndarray  #: (copies, 2) moves down and right; the first is no move
    height: int
    channels: int


class Coded(NamedTuple):
    """Consecutive samples with their codes. Shifted copies of a reference are coded one after another."""

    x: np.ndarray  #: (n, d)
    norms: np.ndarray  #: (n,) squared lengths, under the cosine distance
    codes: np.ndarray  #: (panels, words, lanes) with four bytes to a word; queries have one lane
    sums: np.ndarray  #: (panels * lanes,) the part of the score that depends on one sample alone
    slack: float  #: no code is further than this from the point that it stands for


class Best(NamedTuple):
    """Each query's nearest rows so far, ordered by (cost, row). A row is index * copies + shift."""

    costs: np.ndarray  #: (m, k) distances, squared for SQUARE
    rows: np.ndarray  #: (m, k)


@kernel(inline="always")
def crop(x: np.ndarray, i: int, rule: Rule, shift: int, out: np.ndarray, at: int) -> None:
    """Write image x[i], moved by one of the rule's shifts, to out[at]. What leaves the frame is lost."""
    d = x.shape[1]
    line = d // rule.height
    right = rule.shifts[shift, 1] * rule.channels
    offset = rule.shifts[shift, 0] * line + right
    start, stop = min(max(offset, 0), d), max(min(d + offset, d), 0)
    for j in range(start):
        out[at, j] = 0
    for j in range(stop - start):
        out[at, np.uint64(start + j)] = x[i, np.uint64(start + j - offset)]
    for j in range(stop, d):
        out[at, j] = 0
    for column in range(min(abs(right), line)):
        for j in range(column if right > 0 else line - 1 - column, d, line):
            out[at, np.uint64(j)] = 0


@kernel
def shifted_copies(x: np.ndarray, rule: Rule) -> np.ndarray:
    copies = len(rule.shifts)
    out = np.empty((len(x) * copies, x.shape[1]), x.dtype)
    for row in range(len(out)):
        crop(x, row // copies, rule, row % copies, out, row)
    return out


@kernel
def squared_norms(x: np.ndarray) -> np.ndarray:
    norms = np.empty(len(x))
    for i in range(len(x)):
        norms[i] = reduce_pair(PRODUCT, x, i, x, i, x.shape[1], 0)
    return norms


@kernel(fastmath={"reassoc", "nsz", "nnan"})
def centred(x: np.ndarray, norms: np.ndarray, centre: np.ndarray, step: float, out: np.ndarray) -> float:
    """Write (x - centre) / step as float32, with x of unit length if there are `norms`.

    Returns the length of the longest row. Clipping never moves two points apart.
    """
    longest, inverse, reach = np.float32(0), 1 / step, np.float32(_REACH)
    for i in range(len(x)):
        scale = 1 / math.sqrt(norms[i]) if len(norms) and norms[i] > 0 else 1.0
        total = np.float32(0)
        for j in range(x.shape[1]):
            value = min(max(np.float32((x[i, j] * scale - centre[j]) * inverse), -reach), reach)
            out[i, j] = value
            total += value * value
        longest = max(longest, total)
    return math.sqrt(longest)


@kernel(fastmath={"reassoc", "nsz", "nnan"})
def quantize(
    points: np.ndarray, kind: int, queries: bool, codes: np.ndarray, sums: np.ndarray, at: int
) -> float:
    """Clip and round points to bytes, from row `at` of `codes`. Returns the largest squared rounding error."""
    words, lanes = codes.shape[1:]
    width = min(points.shape[1], 4 * words)
    flip = np.uint8(0 if queries and kind == SQUARE else 128)  # the dot product takes signed queries
    row = np.full(4 * words, flip, np.uint8)
    packed = row.view(np.int32)
    worst = np.float32(0)
    for i in range(len(points)):
        error, total, squares = np.float32(0), np.float32(0), np.int32(0)
        for j in range(width):
            value = min(max(points[i, j], np.float32(-128)), np.float32(127))
            code = np.rint(value)
            error += (value - code) * (value - code)
            total += code
            squares = np.int32(squares + np.int32(code * code))
            row[j] = np.uint8(np.int32(code)) ^ flip
        worst = max(worst, error)
        panel, lane = divmod(at + i, lanes)
        for word in range(words):
            codes[panel, word, lane] = packed[word]
        own = 0
        if kind == SQUARE:
            own = int(squares) + 256 * int(total) * queries
        elif kind == ABSOLUTE:
            own = int(total) + 512 * words
        sums[at + i] = own if queries else -(own // 2)
    return float(worst)


@without_refcounts
def floor_for(cost: float, rule: Rule, slack: float, own: int) -> int:
    """The lowest score that a reference at `cost` or nearer can have.

    Encoding is a map that never lengthens a difference, followed by rounding. So by the triangle
    inequality, |code(q) - code(x)| <= distance(q, x) / step + slack.
    """
    if rule.refine == PRODUCT:
        cost = 2 * cost + 1e-10  # the squared distance of the unit vectors, or more for a zero vector
    reach = ((math.sqrt(cost) if rule.filter == SQUARE else cost) / rule.step + slack) * (1 + 1e-6)
    if rule.filter == POWER:
        floor = -float(np.float32(1.07 * reach**rule.power + 1e-20).view(np.int32))
    elif rule.filter == PEAK:
        floor = -reach
    else:
        floor = (own - (reach * reach if rule.filter == SQUARE else reach)) / 2
    return math.ceil(max(floor, _OPEN))


@without_refcounts
def minkowski(x: np.ndarray, i: int, y: np.ndarray, j: int, power: float) -> float:
    scale, d = 1.0, x.shape[1]
    total = reduce_pair(POWER, x, i, y, j, d, int(power)) if power % 1 == 0 else 0.0
    for attempt in range(2):
        if 1e-280 < total < np.inf:
            break
        if attempt:  # the powers left float64's range
            scale = reduce_pair(PEAK, x, i, y, j, d, 0)
        total = 0.0
        for at in range(d):
            gap = abs(np.float64(x[i, at]) - np.float64(y[j, at]))
            if gap > 0:
                total += (gap / scale) ** power
    return scale * total ** (1 / power)


@kernel(inline="always")
def pair_cost(kind: int, power: float, x: np.ndarray, i: int, y: np.ndarray, j: int) -> float:
    """The exact cost of x[i] and y[j] under a Minkowski distance."""
    if kind == SQUARE:
        return reduce_pair(SQUARE, x, i, y, j, x.shape[1], 0)
    if kind == ABSOLUTE:
        return reduce_pair(ABSOLUTE, x, i, y, j, x.shape[1], 0)
    if kind == PEAK:
        return reduce_pair(PEAK, x, i, y, j, x.shape[1], 0)
    return minkowski(x, i, y, j, power)


@without_refcounts
def offer(costs: np.ndarray, rows: np.ndarray, query: int, cost: float, row: int, copies: int) -> None:
    """Put a row into a query's list if it belongs there, keeping one copy of each image."""
    k = costs.shape[1]
    at, dropped = 0, k - 1
    for rank in range(k):
        at += costs[query, rank] < cost
    while at < k and costs[query, at] == cost and rows[query, at] < row:
        at += 1
    if copies > 1:
        first = row - row % copies
        for rank in range(k):
            if first <= rows[query, rank] < first + copies:
                dropped = rank
    if at <= dropped:
        push_back(costs, query * k + at, dropped - at)
        push_back(rows, query * k + at, dropped - at)
        costs[query, at], rows[query, at] = cost, row


@kernel
def refine(rule: Rule, x: np.ndarray, queries: np.ndarray, candidates: np.ndarray, best: Best) -> None:
    """Offer each query its (m, c) candidate rows of x. Negative ones are skipped."""
    for query in range(len(candidates)):
        for row in candidates[query]:
            if row >= 0:
                cost = pair_cost(rule.refine, rule.power, x, row, queries, query)
                offer(best.costs, best.rows, query, cost, row, 1)


@kernel
def merge(best: Best, other: Best, copies: int) -> None:
    """Add to `best` the rows that were found among other references."""
    for query in range(len(other.costs)):
        for rank in range(other.costs.shape[1]):
            offer(best.costs, best.rows, query, other.costs[query, rank], other.rows[query, rank], copies)


@kernel
def scattered(n: int) -> np.ndarray:
    """range(n), spread out. In sorted data, each next reference would otherwise be the nearest so far."""
    stride = int(0.618 * n) + 1
    while math.gcd(stride, n) > 1:
        stride += 1
    order = np.empty(n, np.int64)
    for i in range(n):
        order[i] = i * stride % n
    return order


class _Workspace(NamedTuple):
    """What a scan works in."""

    floors: np.ndarray  #: each query's lowest passing score, then ROWS that nothing passes
    scores: np.ndarray  #: of one tile
    masks: np.ndarray
    passed: np.ndarray  #: (query, row, score) of one panel's pairs that reach their floors
    moved: np.ndarray  #: one shifted image


@without_refcounts
def _sift(kind: int, power: float, refs: Coded, panel: int, codes: np.ndarray, workspace: _Workspace) -> int:
    """List the pairs of one panel that pass the filter. Returns how many."""
    floors, scores, masks, passed, _ = workspace
    panels, sums, words, count = refs.codes, refs.sums, refs.codes.shape[1], 0
    for tile in range(0, len(floors) - ROWS, ROWS):
        if kind == SQUARE:
            found = score_tile(SQUARE, power, words, panels, sums, panel, codes, floors, tile, scores, masks)
        elif kind == ABSOLUTE:
            found = score_tile(
                ABSOLUTE, power, words, panels, sums, panel, codes, floors, tile, scores, masks
            )
        elif kind == PEAK:
            found = score_tile(PEAK, power, words, panels, sums, panel, codes, floors, tile, scores, masks)
        else:
            found = score_tile(POWER, power, words, panels, sums, panel, codes, floors, tile, scores, masks)
        if found:
            waiting = 0
            for member in range(ROWS):
                waiting |= (masks[member] != 0) << member
            while waiting:
                member = trailing_zeros(waiting)
                lane = trailing_zeros(masks[member])
                masks[member] &= masks[member] - 1
                waiting ^= (masks[member] == 0) << member
                passed[count, 0], passed[count, 1] = tile + member, panel * PANEL + lane
                passed[count, 2] = scores[member, lane]
                count += 1
    return count


@kernel
def scan(
    rule: Rule, refs: Coded, first: int, queries: Coded, start: int, stop: int,
    ref_folds: np.ndarray, query_folds: np.ndarray, best: Best,
) -> int:  # fmt: skip
    """Improve the lists of queries start..stop with `refs`, whose indices begin at `first`.

    A pair is refined only if its score reaches `floor_for` the query's k-th cost, so none is lost
    that could enter the list. Pairs in one fold are skipped. Returns how many were refined.
    """
    workspace = _Workspace(
        np.full(stop - start + ROWS, _SHUT, np.int32),
        np.empty((ROWS, PANEL), np.int32),
        np.empty(ROWS, np.uint32),
        np.empty(((stop - start) * PANEL, 3), np.int32),
        np.empty((1, refs.x.shape[1]), refs.x.dtype),
    )
    panels = scattered(len(refs.codes)) if refs.codes.size else np.arange(len(refs.codes))
    return _scan(rule, refs, first, panels, queries, start, ref_folds, query_folds, best, workspace)


@without_refcounts
def _scan(
    rule: Rule, refs: Coded, first: int, panels: np.ndarray, queries: Coded, start: int,
    ref_folds: np.ndarray, query_folds: np.ndarray, best: Best, workspace: _Workspace,
) -> int:  # fmt: skip
    (costs, rows), (floors, _, _, passed, moved) = best, workspace
    x, q, codes, slack = refs.x, queries.x, queries.codes[start:], refs.slack + queries.slack
    d, last, copies = x.shape[1], costs.shape[1] - 1, np.uint32(len(rule.shifts))
    for member in range(len(floors) - ROWS):
        floors[member] = floor_for(costs[start + member, last], rule, slack, queries.sums[start + member])
    in_moved, refined = -1, 0
    for panel in panels:
        count = _sift(rule.filter, rule.power, refs, panel, codes, workspace)
        for pair in range(count):
            if pair + _AHEAD < count and codes.size:
                prefetch(x, np.uint32(passed[pair + _AHEAD, 1]) // copies, d)
                prefetch(q, start + passed[pair + _AHEAD, 0], d)
            member, row = passed[pair, 0], np.uint32(passed[pair, 1])
            query, i = start + member, np.int64(row // copies if copies > 1 else row)
            if i >= len(x) or passed[pair, 2] < floors[member]:
                continue
            if len(ref_folds) and ref_folds[first + i] == query_folds[query]:
                continue
            refined += 1
            if row != i * copies:
                if in_moved != row:
                    crop(x, i, rule, row - i * copies, moved, 0)
                    in_moved = int(row)
                cost = reduce_pair(SQUARE, moved, 0, q, query, d, 0)
            elif rule.refine == PRODUCT:
                lengths = math.sqrt(refs.norms[i] * queries.norms[query])  # exact for twins
                if lengths < 1e-140:
                    lengths = math.sqrt(refs.norms[i]) * math.sqrt(queries.norms[query])
                cost = max(1 - reduce_pair(PRODUCT, x, i, q, query, d, 0) / lengths, 0.0) if lengths else 1.0
            else:
                cost = pair_cost(rule.refine, rule.power, x, i, q, query)
            if cost <= costs[query, last]:
                offer(costs, rows, query, cost, first * copies + row, np.int64(copies))
                floors[member] = floor_for(costs[query, last], rule, slack, queries.sums[query])
    return refined
