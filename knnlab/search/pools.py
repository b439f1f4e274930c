"""The rows that passed the filter wait in a pool for each query, and the most promising are refined first."""

import math
from typing import NamedTuple

import numpy as np

from knnlab.core.jit import inner
from knnlab.search.codes import Sieve
from knnlab.search.exact import Formula, Samples, pair_cost, prefetch
from knnlab.search.lists import Best, offer, select
from knnlab.search.simd import POWER, PRODUCT, SQUARE
from knnlab.search.tiles import PANEL, ROWS
from knnlab.search.tree import ROW_BITS, aligned

_AHEAD = 2  #: pairs between fetching a row and refining it


class Errand(NamedTuple):
    """What is searched for what."""

    formula: Formula
    refs: Samples
    first: int  #: the index of the first reference
    queries: Samples
    best: Best


class Work(NamedTuple):
    """Room for one thread's block of queries, which are known by their places in it."""

    queries: np.ndarray  #: (size,) which query is in each place
    slacks: np.ndarray  #: (size,) its code's and the references'
    codes: np.ndarray  #: (size, words)
    leads: np.ndarray  #: (size / PANEL, leading, PANEL)
    homes: np.ndarray  #: (size,) the panel that each query would fall in
    limits: np.ndarray  #: (size,) the highest total that can still matter to each query
    masks: np.ndarray  #: (size / PANEL,) a bit for each query that is near the current branch
    alive: np.ndarray  #: the queries that are near the current panel
    totals: np.ndarray  #: theirs, for the panel's references
    passed: np.ndarray  #: the places in `totals` that are within their limits
    zeros: np.ndarray  #: the totals before the first stage
    pools: np.ndarray  #: (size, capacity) keys of the rows that passed, and are not refined yet
    pooled: np.ndarray  #: (size,) how many
    moved: np.ndarray  #: one shifted image
    counts: np.ndarray  #: (stages + 2,) how many pairs entered each stage, the pools, and the exact distance

    @classmethod
    def of(cls, sieve: Sieve, size: int, capacity: int, x: np.ndarray) -> "Work":
        size = -(-size // PANEL) * PANEL
        return cls(
            queries=np.empty(size, np.int64),
            slacks=np.empty(size),
            codes=np.empty((size, sieve.words), np.int32),
            leads=aligned((size // PANEL, sieve.leading, PANEL), np.float32),
            homes=np.empty(size, np.int32),
            limits=np.empty(size, np.float32),
            masks=np.empty(size // PANEL, np.int64),
            alive=np.empty(size + PANEL, np.int32),
            totals=aligned((size + PANEL, PANEL), np.float32),
            passed=np.empty((size + 1) * PANEL, np.int32),
            zeros=np.zeros((ROWS, PANEL), np.float32),
            pools=np.empty((size, capacity + 1), np.int64),
            pooled=np.zeros(size, np.int64),
            moved=np.empty(x.shape[1], x.dtype),
            counts=np.zeros(len(sieve.weights) + 2, np.int64),
        )


@inner
def limit_for(cost: float, slack: float, kind: int, sieve: Sieve) -> np.float32:
    """The highest total that a reference at `cost` or nearer can have.

    Coding is a map that never lengthens a difference, followed by rounding. So by the triangle
    inequality, |code(q) - code(x)| <= distance(q, x) / step + slack. A total sums part of the left side.
    """
    if kind == PRODUCT:
        cost = 2 * cost + 1e-10  # the squared distance of the unit vectors, or more for a zero vector
    reach = (math.sqrt(cost) if sieve.filter == SQUARE else cost) * sieve.per_distance + slack + 1e-9
    if sieve.filter == SQUARE:
        reach *= reach
    elif sieve.filter == POWER:
        reach = 1.07 * reach**sieve.power + 1e-30
    return np.float32(reach * (1 + 2.0**-22 * (4 * sieve.words + 8)))  # for rounding in the total


@inner
def settle(errand: Errand, sieve: Sieve, twins: np.ndarray, work: Work, member: int, room: int) -> None:
    """Refine the most promising rows in a query's pool, and drop those that its new limit rules out.

    It goes on until at most `room` are left. Those wait, since the limit may yet fall.
    """
    (formula, refs, first, queries, best), query = errand, work.queries[member]
    pool, count, costs, rows = work.pools[member], work.pooled[member], best.costs[query], best.rows[query]
    copies, take, d = len(formula.shifts), len(costs), len(work.moved)
    while count:
        take = min(take, count)
        select(pool[:count], take)
        for at in range(-_AHEAD, take):
            if at + _AHEAD < take:
                row = pool[at + _AHEAD] & ROW_BITS
                prefetch(refs.x, row // copies if copies > 1 else row, d)
            if at < 0:
                continue
            row = pool[at] & ROW_BITS
            i, shift = (row // copies, row % copies) if copies > 1 else (row, 0)
            cost = -1.0
            while i >= 0:  # the sample, and its twins in the order of their indices
                if len(refs.folds) == 0 or refs.folds[i] != queries.folds[query]:
                    if cost < 0:
                        cost = pair_cost(formula, refs, i, shift, queries, query, work.moved)
                    if cost > costs[0] or not offer(costs, rows, cost, (first + i) * copies + shift, copies):
                        break
                i = twins[i]
        work.counts[-1] += take
        work.limits[member] = limit = limit_for(costs[0], work.slacks[member], formula.kind, sieve)
        highest, kept = np.int64(np.float32(limit).view(np.int32)) << 32 | ROW_BITS, 0
        for key in pool[take:count]:
            pool[np.uint64(kept)] = key
            kept += key <= highest
        count, take = kept, 2 * take
        if count <= room and limit < np.inf:
            break
    work.pooled[member] = count
