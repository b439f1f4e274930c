"""The exact search: shards of references, scanned by blocks of queries on all cores."""

import math
from collections.abc import Callable

import numpy as np

from knnlab.core import arrays, parallel, progress
from knnlab.search import kernels, plan, simd, tree
from knnlab.search.codes import Coder
from knnlab.search.measure import Folds, Measure, Neighbors

_SHARD_BYTES = 2**20  #: of codes, so that a shard stays in cache from coding to scanning
_HELD_SHARDS = 32  #: coded at one time
_TASK_QUERIES = 1280
_PILOT_SHARE, _PILOT_BYTES = 1 / 16, 2**26

Advance = Callable[[float], None]


class Index:
    """References that can be searched. They are neither copied nor changed."""

    def __init__(self, x: np.ndarray, measure: Measure) -> None:
        self.x, self.shape, self.measure = arrays.flat(x), x.shape[1:], measure
        self.planned: plan.Plan | None = None
        self.coded: dict[int, kernels.Coded] = {}

    def prepare(self, k: int) -> None:
        """Code the references once for many searches, as far as the codes are no burden on memory."""
        with parallel.one_blas_thread():
            self.planned = self._plan(10_000, k)
            coder = self.planned.coder
            held = self._shards(coder)[: (self.x.nbytes + 2**28) // _SHARD_BYTES]
            coded = parallel.each(lambda shard: coder.references(self.x[shard]), held)
        self.coded = {shard.start: codes for shard, codes in zip(held, coded)}

    def __getstate__(self) -> dict:
        """Codes refer to the references, which pickling would copy, and are quick to make again."""
        return {"x": self.x, "shape": self.shape, "measure": self.measure, "prepared": bool(self.planned)}

    def __setstate__(self, state: dict) -> None:
        Index.__init__(self, state["x"].reshape(-1, *state["shape"]), state["measure"])
        if state["prepared"]:
            self.prepare(10)

    def search(self, queries: np.ndarray, k: int, folds: Folds | None = None) -> Neighbors:
        with progress.task("Searching", len(queries) * len(self.x)) as advance:
            return neighbors(self.lists(queries, k, folds, advance), self.measure)

    def lists(self, queries: np.ndarray, k: int, folds: Folds | None, advance: Advance) -> kernels.Best:
        """The k best rows for each query; fewer where the references run out."""
        queries = arrays.flat(queries)
        if queries.dtype != self.x.dtype:
            queries = queries.astype(np.result_type(queries, self.x, np.float32))
        m, n = len(queries), len(self.x)
        with parallel.one_blas_thread():
            chosen = self._plan(m, k)
            coder = chosen.coder
            if tree.suits(self.x, chosen, m, k):
                best = tree.lists(self.x, queries, self.measure, k, folds)
            else:
                asked, best = coder.queries(queries), plan.empty_lists(m, k)
                if k >= plan.PILOT_FROM_K and n > 10 * k and m > 16:
                    best.costs[:] = self._ceilings(coder, asked, k, folds)
                self._scan(coder, asked, best, folds, advance)
            # The tree and the ceilings are short cuts, which leave a list unfilled where they fail.
            if len(again := np.flatnonzero(best.rows[:, -1] == kernels.NOBODY)):
                coder = self._plan(len(again), k).coder
                redone, own = (
                    plan.empty_lists(len(again), k),
                    folds and folds._replace(queries=folds.queries[again]),
                )
                self._scan(coder, coder.queries(queries[again]), redone, own, advance)
                best.costs[again], best.rows[again] = redone
        return best

    def _plan(self, m: int, k: int) -> plan.Plan:
        return self.planned or plan.choose(self.x, self.shape, self.measure, m, k)

    def _ceilings(self, coder: Coder, asked: kernels.Coded, k: int, folds: Folds | None) -> np.ndarray:
        """(m, 1) costs just above each query's k-th, guessed from a random few of the references.

        A scan that starts from them refines a third as many pairs as one that starts from infinity.
        """
        size = max(int(len(self.x) * min(_PILOT_SHARE, _PILOT_BYTES / self.x.nbytes)), 1)
        rows = np.sort(np.random.default_rng(0).choice(len(self.x), size, replace=False))
        expected = k * size / len(self.x)
        best = plan.empty_lists(len(asked.x), math.ceil(expected + 4.2 * math.sqrt(expected) + 3))
        own = folds and folds._replace(references=folds.references[rows])
        Index(self.x[rows], self.measure)._scan(coder, asked, best, own, lambda _: None)
        return best.costs[:, -1:]

    def _scan(
        self, coder: Coder, asked: kernels.Coded, best: kernels.Best, folds: Folds | None, advance: Advance
    ) -> None:
        (m, k), threads, shards = best.costs.shape, parallel.threads(), self._shards(coder)
        both_folds = folds or (plan.NO_FOLDS, plan.NO_FOLDS)

        def coded(shard: slice) -> kernels.Coded:
            return self.coded.get(shard.start) or coder.references(self.x[shard])

        def scan(shard: slice, codes: kernels.Coded, block: slice, lists: kernels.Best) -> int:
            kernels.scan(coder.rule, codes, shard.start, asked, block.start, block.stop, *both_folds, lists)
            return len(codes.x) * (block.stop - block.start)

        def with_own_lists(part: list[slice]) -> kernels.Best:
            lists = kernels.Best(best.costs.copy(), best.rows.copy())
            for shard in part:
                scan(shard, coded(shard), slice(0, m), lists)
            return lists

        if m <= 16 * threads or (m <= 128 and not self.coded and len(shards) >= threads):
            # Too few queries to share out: each thread takes references, and the lists are merged.
            row_work = coder.width if self.coded else 8 * self.x.shape[1]
            parts = min(
                threads, len(shards), 1 + m * len(self.x) * len(coder.rule.shifts) * row_work // 2**24
            )
            for lists in parallel.each(with_own_lists, [shards[part::parts] for part in range(parts)]):
                kernels.merge(best, lists, len(coder.rule.shifts))
            return

        # A block's codes and lists stay in a core's own cache, and a shard's rows in the shared one.
        tasks, block_size = (
            parallel.blocks(m, _task_size(m, threads)),
            max(2**16 // (coder.width + 16 * k), 4) * 8,
        )
        for group in parallel.blocks(len(shards), max(_HELD_SHARDS, threads)):
            held = list(zip(shards[group], parallel.each(coded, shards[group])))

            def scan_held(task: slice, held: list = held) -> int:
                blocks = [
                    slice(at, min(at + block_size, task.stop))
                    for at in range(task.start, task.stop, block_size)
                ]
                return sum(scan(shard, codes, block, best) for shard, codes in held for block in blocks)

            for pairs in parallel.imap(scan_held, tasks):
                advance(pairs)

    def _shards(self, coder: Coder) -> list[slice]:
        d = self.x.shape[1]
        row_bytes = max(coder.width or d // 4, d // 16, 16) * len(coder.rule.shifts)
        shards = parallel.blocks(len(self.x), max(_SHARD_BYTES // row_bytes // simd.PANEL, 1) * simd.PANEL)
        return [shards[at] for at in kernels.scattered(len(shards))]


def _task_size(m: int, threads: int) -> int:
    """So that the threads share the tasks evenly."""
    count = -(-m // (_TASK_QUERIES * threads)) * threads
    return -(-m // (count * simd.ROWS)) * simd.ROWS


def neighbors(best: kernels.Best, measure: Measure) -> Neighbors:
    squared = measure.power == 2 and not measure.cosine
    distances = np.sqrt(best.costs, out=best.costs) if squared else best.costs
    if not measure.radius:
        return Neighbors(distances, best.rows)
    indices, shift = np.divmod(best.rows, len(measure.shifts))
    return Neighbors(distances, indices, measure.shifts.astype(np.int8)[shift])
