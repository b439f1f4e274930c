"""The exact search: shards of references, each scanned by blocks of queries, on all cores."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from knnlab.core import arrays, parallel, progress
from knnlab.search import exact, lists, plan, scan, tree
from knnlab.search.codes import Coded, Coder
from knnlab.search.exact import NO_FOLDS, Formula, Samples
from knnlab.search.lists import Best
from knnlab.search.measure import Folds, Measure, Neighbors
from knnlab.search.pools import Errand

#: Of codes in a shard. With a tree, the more the better; without, it stays in cache from coding to scanning.
_TREE_BYTES, _CACHE_BYTES = (2**24, 2**26), 2**21
_TASK_SHARDS = 64  #: so that progress shows, and Ctrl-C is heard
_SHARED_FROM = 2**21  #: cycles of work that repay starting threads

Advance = Callable[[float], None]


class Index:
    """References that can be searched. They are neither copied nor changed."""

    def __init__(self, x: np.ndarray, measure: Measure) -> None:
        self.x, self.shape, self.measure = arrays.flat(x), x.shape[1:], measure
        self.formula = Formula.of(measure, self.shape)
        self.coder: Coder | None = None
        self.held: dict[int, tuple[Samples, tree.Tree]] = {}

    def prepare(self, k: int) -> None:
        """Code the references once for many searches, as far as the codes are no burden on memory."""
        with parallel.one_blas_thread():
            self.coder, self.held = plan.choose(self.x, self.formula, self.x, 10_000, k), {}
            if self.coder:
                shards = self._shards(self.coder)[: (self.x.nbytes + 2**28) // self._shard_bytes(self.coder)]
                self.held = {shard.start: self._built(self.coder, shard, parallel.each) for shard in shards}

    def __getstate__(self) -> dict:
        """Codes suit one processor, and are quick to make again."""
        return {"x": self.x, "shape": self.shape, "measure": self.measure, "prepared": bool(self.coder)}

    def __setstate__(self, state: dict) -> None:
        Index.__init__(self, state["x"].reshape(-1, *state["shape"]), state["measure"])
        if state["prepared"]:
            self.prepare(10)

    def __sizeof__(self) -> int:
        """So that a Dask worker knows what it holds."""
        return self.x.nbytes + sum(built.codes.nbytes for _, built in self.held.values())

    def search(self, queries: np.ndarray, k: int, folds: Folds | None = None) -> Neighbors:
        with progress.task("Searching", len(queries) * len(self.x)) as advance:
            return neighbors(self.lists(queries, k, folds, advance), self.measure)

    def lists(self, queries: np.ndarray, k: int, folds: Folds | None, advance: Advance) -> Best:
        """The k best rows for each query; fewer where the references run out."""
        queries = arrays.flat(queries)
        if queries.dtype != self.x.dtype:
            queries = queries.astype(np.result_type(queries, self.x, np.float32))
        folds = Folds(*(np.array(each, np.int32) for each in folds or NO_FOLDS))
        m, asked = len(queries), Samples.of(queries, self.formula, folds.queries)
        if not m:
            return Best.empty(0, k)
        cycles = len(self.x) * len(self.formula.shifts) * (m + 8) * exact.refining(self.formula, self.x) / 16
        threads = parallel.threads() if cycles > _SHARED_FROM else 1
        each = parallel.imap if threads > 1 else map
        with parallel.one_blas_thread():
            coder = self.coder or plan.choose(self.x, self.formula, queries, m, k)
            coded = coder.encode(asked, each, queries=True) if coder else None
            if self.coder and coded and coded.strays > 8 + m / 50:  # each would be compared with everything
                return Index(self.x.reshape(-1, *self.shape), self.measure).lists(queries, k, folds, advance)
            search, shards = (
                partial(self._search_shards, coder, asked, coded, folds.references, k),
                self._shards(coder),
            )
            if coder and (len(coder.lead) or len(shards) < threads):
                return search(shards, each, advance)
            # Too few queries to share out: each task takes some shards, and the lists are merged.
            best, count = (
                Best.empty(m, k),
                min(threads * (len(shards) // (threads * _TASK_SHARDS) + 1), len(shards)),
            )
            for found in each(search, [shards[at::count] for at in range(count)]):
                lists.merge(best, found, len(self.formula.shifts))
                advance(m * len(self.x) / count)
        return best

    def _search_shards(
        self, coder: Coder | None, asked: Samples, coded: Coded | None, folds: np.ndarray, k: int,
        shards: list[slice], each: Callable = map, advance: Advance = lambda _: None,
    ) -> Best:  # fmt: skip
        best = Best.empty(len(asked.x), k)
        for shard in shards:
            if coder and coded:
                refs, built = self.held.get(shard.start) or self._built(coder, shard, each)
                errand = Errand(self.formula, refs._replace(folds=folds[shard]), shard.start, asked, best)
                for done in scan.in_blocks(errand, coder.sieve, built, coded, each):
                    advance(done * len(refs.x))
            else:
                refs = Samples.of(self.x[shard], self.formula, folds[shard])
                exact.compare_all(self.formula, refs, shard.start, asked, best, np.empty_like(refs.x[0]))
        return best

    def _built(self, coder: Coder, shard: slice, each: Callable) -> tuple[Samples, tree.Tree]:
        refs = Samples.of(self.x[shard], self.formula, each=each)
        return refs, tree.build(refs.x, coder.encode(refs, each, queries=False), each)

    def _shard_bytes(self, coder: Coder) -> int:
        if not len(coder.lead):
            return _CACHE_BYTES
        return int(np.clip(self.x.nbytes * len(self.formula.shifts) // 4, *_TREE_BYTES))

    def _shards(self, coder: Coder | None) -> list[slice]:
        if coder:
            size = len(self.x) * len(self.formula.shifts) * 4 * (coder.sieve.words + len(coder.lead) // 2 + 2)
            count = math.ceil(size / self._shard_bytes(coder))
        else:
            count = math.ceil(self.x.nbytes / (4 * _CACHE_BYTES))
        shards = parallel.blocks(len(self.x), math.ceil(len(self.x) / count))
        # In sorted data, each next shard would otherwise hold the nearest so far.
        return sorted(shards, key=lambda shard: shard.start // shards[0].stop * 0.618 % 1)


def neighbors(best: Best, measure: Measure) -> Neighbors:
    m, k = best.costs.shape
    parallel.each(
        lambda block: lists.sort(best.costs[block], best.rows[block]), parallel.blocks(m, 2**16 // k + 1)
    )
    squared = measure.power == 2 and not measure.cosine
    distances = np.sqrt(best.costs, out=best.costs) if squared else best.costs
    if not measure.radius:
        return Neighbors(distances, best.rows)
    indices, shift = np.divmod(best.rows, len(measure.shifts))
    return Neighbors(distances, indices, measure.shifts.astype(np.int8)[shift])
