"""The scan of one tree by blocks of queries: skip boxes, sift codes in stages, and pool what is left."""

from collections.abc import Callable, Iterator

import numpy as np

from knnlab.core import parallel
from knnlab.core.jit import kernel
from knnlab.search.codes import Coded, Sieve
from knnlab.search.exact import refining
from knnlab.search.pools import Errand, Work, limit_for, settle
from knnlab.search.tiles import PANEL, enlist, in_ring, near_box, sift, within
from knnlab.search.tree import BRANCH, Tree, find_homes

FAR = 2**31 - 1  #: the last ring
_BLOCK, _POOL_KEYS = 256, 2**19  #: queries in a block, as far as their pools fit


def in_blocks(errand: Errand, sieve: Sieve, tree: Tree, coded: Coded, each: Callable) -> Iterator[int]:
    """Scan a tree for all of an errand's queries. Yields how many more are done."""
    (m, k), threads = errand.best.costs.shape, 1 if each is map else parallel.threads()
    homes = np.zeros(m, np.int32)
    if sieve.leading:
        find_homes(tree, coded.leads, 1 << (len(tree.codes) - 1).bit_length() >> 1, homes)
    order = np.argsort(homes)
    # The dearer an exact distance, the more candidates it pays to gather before choosing among them.
    gathered = k * int(min(max(refining(errand.formula, errand.refs.x) / 25, 2), 12))
    seed, capacity = 1 << (gathered // PANEL).bit_length(), min(2 * gathered + PANEL, len(tree.rows))
    rings = np.array(
        [0, *(ring for ring in (seed, 8 * seed) if sieve.leading and 2 * ring < len(tree.codes)), FAR]
    )
    size = max(min(_BLOCK, _POOL_KEYS // capacity, -(-m // threads)), 1)

    def scan_task(task: slice) -> int:
        work, own = Work.of(sieve, size, capacity, errand.refs.x), order[task]
        for block in parallel.blocks(len(own), size):
            scan(errand, sieve, tree, coded, own[block], homes, rings, work)
        return len(own)

    return each(scan_task, parallel.blocks(m, size * min(m // (8 * threads * size) + 1, 8)))


@kernel(_nrt=False)
def scan(
    errand: Errand, sieve: Sieve, tree: Tree, coded: Coded,
    block: np.ndarray, homes: np.ndarray, rings: np.ndarray, work: Work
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
        work.queries[member], work.slacks[member] = query, tree.slack + coded.slacks[query]
        limit = limit_for(errand.best.costs[query, 0], work.slacks[member], errand.formula.kind, sieve)
        limits[member] = limit if member < len(block) else np.float32(-1)
        work.homes[member] = homes[query]
        for word in range(sieve.words):
            work.codes[member, word] = coded.codes[query, word]
        for lead in range(sieve.leading):
            work.leads[member // PANEL, lead, member % PANEL] = coded.leads[query, lead]

    for ring in range(len(rings) - 1):
        inside, outside = rings[ring], rings[ring + 1]
        for start in range(0, panels, BRANCH):
            wanted = 0
            for group in range(groups):
                mask = in_ring(work.homes, group * PANEL, start, inside & -BRANCH, max(outside, BRANCH))
                if mask:
                    mask &= near_box(
                        sieve, tree.boxes, panels + start // BRANCH, work.leads, group, limits, group * PANEL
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
                        near &= near_box(sieve, tree.boxes, panel, work.leads, group, limits, group * PANEL)
                        count = enlist(alive, count, group * PANEL, near)
                for stage in range(len(sieve.weights)):
                    if not count:
                        break
                    work.counts[stage] += count * PANEL
                    count = sift(sieve, stage, tree.codes, panel, work.codes, work, count)
                pairs = 0
                for slot in range(count):
                    pairs = enlist(passed, pairs, slot * PANEL, within(totals, slot, limits[alive[slot]]))
                work.counts[-2] += pairs
                for at in range(pairs):
                    place, lane = np.uint64(passed[at] >> 5), np.uint64(passed[at] & 31)
                    own, row = np.uint64(alive[place]), tree.rows[np.uint64(panel * PANEL) + lane]
                    bits = np.float32(totals[place, lane]).view(np.int32)
                    pools[own, np.uint64(pooled[own])] = np.int64(bits) << 32 | row
                    pooled[own] += row >= 0
                    if pooled[own] > capacity:
                        settle(errand, sieve, tree.twins, work, np.int64(own), capacity // 2)
        for member in range(len(block)):
            settle(errand, sieve, tree.twins, work, member, capacity if outside < FAR else 0)
