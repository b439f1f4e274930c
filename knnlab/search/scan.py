"""The scan of one tree by blocks of queries: skip boxes, sift codes in stages, and refine what is left."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from knnlab.core import parallel
from knnlab.core.jit import inner, kernel
from knnlab.search.codes import Coded, Rule
from knnlab.search.exact import Formula, Samples, pair_cost, prefetch, refining
from knnlab.search.lists import Best, offer, select
from knnlab.search.simd import POWER, PRODUCT, SQUARE
from knnlab.search.tiles import PANEL, enlist, in_ring, near_box, sift, within
from knnlab.search.tree import BRANCH, ROW_BITS, Tree, aligned, find_homes

FAR = 2**31 - 1  #: the last ring
_BLOCK, _POOL_KEYS = 256, 2**19  #: queries in a block, as far as their pools fit
_AHEAD = 2  #: pairs between fetching a row and refining it


class Job(NamedTuple):
    """What is searched for what."""

    formula: Formula
    refs: Samples
    first: int  #: the index of the first reference
    queries: Samples
    best: Best


class Work(NamedTuple):
    """Room for one thread's block of queries, which are known by their places in it."""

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
    def of(cls, rule: Rule, size: int, capacity: int, x: np.ndarray) -> "Work":
        size = -(-size // PANEL) * PANEL
        return cls(
            codes=np.empty((size, rule.words), np.int32),
            leads=aligned((size // PANEL, rule.leading, PANEL), np.float32),
            homes=np.empty(size, np.int32),
            limits=np.empty(size, np.float32),
            masks=np.empty(size // PANEL, np.int64),
            alive=np.empty(size + PANEL, np.int32),
            totals=aligned((size + PANEL, PANEL), np.float32),
            passed=np.empty((size + 1) * PANEL, np.int32),
            zeros=np.zeros(PANEL, np.float32),
            pools=np.empty((size, capacity + 1), np.int64),
            pooled=np.zeros(size, np.int64),
            moved=np.empty(x.shape[1], x.dtype),
            counts=np.zeros(len(rule.weights) + 2, np.int64),
        )


def in_blocks(job: Job, rule: Rule, tree: Tree, coded: Coded, each: Callable) -> Iterator[int]:
    """Scan a tree for all of a job's queries. Yields how many more are done."""
    (m, k), threads = job.best.costs.shape, 1 if each is map else parallel.threads()
    homes = np.zeros(m, np.int32)
    if rule.leading:
        find_homes(tree, coded.leads, 1 << (len(tree.codes) - 1).bit_length() >> 1, homes)
    order = np.argsort(homes)
    # The dearer an exact distance, the more candidates it pays to gather before choosing among them.
    gathered = k * int(min(max(refining(job.formula, job.refs.x) / 25, 2), 12))
    seed, capacity = 1 << (gathered // PANEL).bit_length(), min(2 * gathered + PANEL, len(tree.rows))
    rings = np.array(
        [0, *(ring for ring in (seed, 8 * seed) if rule.leading and 2 * ring < len(tree.codes)), FAR]
    )
    size = max(min(_BLOCK, _POOL_KEYS // capacity, -(-m // threads)), 1)

    def scan_task(task: slice) -> int:
        work, own = Work.of(rule, size, capacity, job.refs.x), order[task]
        for block in parallel.blocks(len(own), size):
            scan(job, rule, tree, coded, own[block], homes, rings, work)
        return len(own)

    return each(scan_task, parallel.blocks(m, size * min(m // (8 * threads * size) + 1, 8)))


@inner
def limit_for(cost: float, slack: float, kind: int, rule: Rule) -> np.float32:
    """The highest total that a reference at `cost` or nearer can have.

    Coding is a map that never lengthens a difference, followed by rounding. So by the triangle
    inequality, |code(q) - code(x)| <= distance(q, x) / step + slack. A total sums part of the left side.
    """
    if kind == PRODUCT:
        cost = 2 * cost + 1e-10  # the squared distance of the unit vectors, or more for a zero vector
    reach = (math.sqrt(cost) if rule.filter == SQUARE else cost) * rule.per_distance + slack + 1e-9
    if rule.filter == SQUARE:
        reach *= reach
    elif rule.filter == POWER:
        reach = 1.07 * reach**rule.power + 1e-30
    return np.float32(reach * (1 + 2.0**-22 * (4 * rule.words + 8)))  # for rounding in the total


@inner
def _settle(
    job: Job, rule: Rule, twins: np.ndarray, work: Work, member: int, query: int, slack: float, room: int
) -> None:
    """Refine the most promising rows in a query's pool, and drop those that its new limit rules out.

    It goes on until at most `room` are left. Those wait, since the limit may yet fall.
    """
    formula, refs, first, queries, best = job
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
            cost = pair_cost(formula, refs, i, shift, queries, query, work.moved)
            while i >= 0 and cost <= costs[0]:
                outside = len(refs.folds) == 0 or refs.folds[i] != queries.folds[query]
                if outside and not offer(costs, rows, cost, (first + i) * copies + shift, copies):
                    break
                i = twins[i]
        work.counts[-1] += take
        work.limits[member] = limit = limit_for(costs[0], slack, formula.kind, rule)
        highest, kept = np.int64(np.float32(limit).view(np.int32)) << 32 | ROW_BITS, 0
        for key in pool[take:count]:
            pool[np.uint64(kept)] = key
            kept += key <= highest
        count, take = kept, 2 * take
        if count <= room and limit < np.inf:
            break
    work.pooled[member] = count


@kernel(_nrt=False)
def scan(
    job: Job, rule: Rule, tree: Tree, coded: Coded, block: np.ndarray, homes: np.ndarray, rings: np.ndarray, work: Work
) -> None:  # fmt: skip
    """Improve the lists of the queries in `block` with a tree's references.

    Each query visits the panels in `rings` round its home, nearest first, so that its limit falls early.
    A pair is dropped only if a total passes `limit_for` the query's k-th cost, so none is lost that
    could enter the list.
    """
    panels, groups, capacity = len(tree.codes), -(-len(block) // PANEL), work.pools.shape[1] - 1
    limits, masks, alive, pools, pooled = work.limits, work.masks, work.alive, work.pools, work.pooled
    totals, passed = work.totals, work.passed
    for member in range(groups * PANEL):
        query = block[min(member, len(block) - 1)]
        limits[member] = limit_for(
            job.best.costs[query, 0], tree.slack + coded.slacks[query], job.formula.kind, rule
        )
        if member >= len(block):
            limits[member] = -1
        work.homes[member] = homes[query]
        for word in range(rule.words):
            work.codes[member, word] = coded.codes[query, word]
        for lead in range(rule.leading):
            work.leads[member // PANEL, lead, member % PANEL] = coded.leads[query, lead]

    for ring in range(len(rings) - 1):
        inside, outside = rings[ring], rings[ring + 1]
        for start in range(0, panels, BRANCH):
            wanted = 0
            for group in range(groups):
                mask = in_ring(work.homes, group * PANEL, start, inside & -BRANCH, max(outside, BRANCH))
                if mask:
                    mask &= near_box(
                        rule, tree.boxes, panels + start // BRANCH, work.leads, group, limits, group * PANEL
                    )
                masks[group] = mask
                wanted |= mask
            for panel in range(start, min(start + BRANCH, panels) if wanted else 0):
                count = 0
                for group in range(groups):
                    near = masks[group]
                    if near:
                        near &= in_ring(work.homes, group * PANEL, panel, inside, outside)
                    if near:
                        near &= near_box(rule, tree.boxes, panel, work.leads, group, limits, group * PANEL)
                        count = enlist(alive, count, group * PANEL, near)
                for stage in range(len(rule.weights)):
                    if not count:
                        break
                    work.counts[stage] += count * PANEL
                    count = sift(rule, stage, tree.codes, panel, work.codes, work, count)
                pairs = 0
                for slot in range(count):
                    pairs = enlist(passed, pairs, slot * PANEL, within(totals, slot, limits[alive[slot]]))
                work.counts[-2] += pairs
                for at in range(pairs):
                    slot, lane = passed[at] >> 5, passed[at] & 31
                    member, row = (
                        int(np.int64(alive[np.uint32(slot)])),
                        tree.rows[np.uint64(panel * PANEL + lane)],
                    )
                    total = np.float32(totals[np.uint32(slot), np.uint32(lane)]).view(np.int32)
                    own = np.uint64(member)
                    pools[own, np.uint64(pooled[own])] = np.int64(total) << 32 | row
                    pooled[own] += row >= 0
                    if pooled[own] > capacity:
                        query = block[member]
                        _settle(
                            job,
                            rule,
                            tree.twins,
                            work,
                            member,
                            query,
                            tree.slack + coded.slacks[query],
                            capacity // 2,
                        )
        for member, query in enumerate(block):
            room = capacity if ring < len(rings) - 2 else 0
            _settle(job, rule, tree.twins, work, member, query, tree.slack + coded.slacks[query], room)
