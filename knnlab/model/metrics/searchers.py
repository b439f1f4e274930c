"""The ways in which a metric can search. Each is built from the metric's function and the training samples."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from knnlab.core import arrays, limits, parallel, progress
from knnlab.core.errors import KnnlabError
from knnlab.search.measure import Folds, Measure, Neighbors

if TYPE_CHECKING:
    from knnlab.search.index import Index

_BLOCK_PAIRS = 2**18


class Match(NamedTuple):
    """Why a neighbour is near a query."""

    deformed: np.ndarray  #: the neighbour, moved or deformed to fit the query
    field: np.ndarray | None = (
        None  #: (h, w, 2): how far its pixel moved, down and right, to reach each place
    )
    shift: tuple[int, int] | None = None  #: how far all of it moved, down and right
    path: np.ndarray | None = (
        None  #: (steps, 2): the places in the query and in the neighbour that are paired
    )


class Searcher(Protocol):
    x: np.ndarray  #: the training samples

    def prepare(self, k: int) -> None:
        """Do now what would slow each of many small searches."""

    def search(self, queries: np.ndarray, k: int, folds: Folds | None, scheduler: str | None) -> Neighbors:
        """Each query's k nearest training samples; with `folds`, outside its own fold."""

    def distances(self, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(m, len(rows)) distances to these training samples."""


class Tuned:
    """The fast exact search, for a function that gives a `Measure`."""

    def __init__(self, function: Callable[[], Measure], x: np.ndarray) -> None:
        self.x, self.measure = x, function()
        self.index = self.index_of(x)

    def index_of(self, x: np.ndarray) -> "Index":
        from knnlab.search.index import Index

        return Index(x, self.measure)

    def prepare(self, k: int) -> None:
        self.index.prepare(k)

    def search(self, queries: np.ndarray, k: int, folds: Folds | None, scheduler: str | None) -> Neighbors:
        if not scheduler:
            return self.index.search(queries, k, folds)
        from knnlab.search import cluster

        return cluster.search(scheduler, self.index, queries, k, folds)

    def distances(self, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        out = np.empty((len(queries), len(rows)))
        for block in parallel.blocks(len(rows), limits.MAX_K):
            found = self.index_of(self.x[rows[block]]).search(queries, block.stop - block.start)
            np.put_along_axis(out[:, block], found.indices, found.distances, axis=1)
        return out


class Blocked:
    """An exact search on all cores, for a function that searches for a block of queries on one.

    The function takes the training samples, the queries, k and the folds, and gives `Neighbors`.
    """

    def __init__(self, function: Callable[..., Neighbors], x: np.ndarray, block: int = 1024) -> None:
        """A `block` of queries is enough to pay for the function's start, and few enough to show progress."""
        self.x, self.function, self.block = x, function, block

    def prepare(self, k: int) -> None:
        pass

    def search(self, queries: np.ndarray, k: int, folds: Folds | None, scheduler: str | None) -> Neighbors:
        if scheduler:
            raise KnnlabError("This metric cannot search on a cluster. Leave out --scheduler.")
        m, threads = len(queries), parallel.threads()
        found = Neighbors(np.empty((m, k)), np.empty((m, k), np.int64))

        def fill(block: slice) -> int:
            own = folds and folds._replace(queries=folds.queries[block])
            found.distances[block], found.indices[block] = self.function(self.x, queries[block], k, own)[:2]
            return block.stop - block.start

        rounds = -(-m // (self.block * threads))
        with progress.task("Searching", m) as advance:
            for done in parallel.imap(fill, parallel.blocks(m, -(-m // (rounds * threads)))):
                advance(done)
        return found

    def distances(self, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        found, out = (
            self.function(self.x[rows], queries, len(rows), None),
            np.empty((len(queries), len(rows))),
        )
        np.put_along_axis(out, found.indices, found.distances, axis=1)
        return out


def by_matrix(function: Callable[[np.ndarray, np.ndarray], np.ndarray], x: np.ndarray) -> Blocked:
    """The same search, for a function that gives the (m, n) distances between two blocks of float64 rows."""
    return Blocked(partial(_from_matrix, function), x, block=max(_BLOCK_PAIRS // len(x), 1))


def pairwise(function: Callable[[np.ndarray, np.ndarray], float], x: np.ndarray) -> Blocked:
    """The same search, for a plain function of two float64 vectors."""
    return by_matrix(partial(_each_pair, function), x)


def _each_pair(function: Callable, queries: np.ndarray, x: np.ndarray) -> np.ndarray:
    from scipy.spatial.distance import cdist

    if not np.isfinite(matrix := cdist(queries, x, function)).all() or matrix.min() < 0:
        raise KnnlabError("The metric gave a distance that is negative, infinite or NaN. Correct it.")
    return matrix


def _from_matrix(
    function: Callable, x: np.ndarray, queries: np.ndarray, k: int, folds: Folds | None
) -> Neighbors:
    x, asked = arrays.flat(x), np.asarray(arrays.flat(queries), np.float64)
    parts = parallel.blocks(len(x), max(2**22 // x.shape[1], 1))
    matrix = np.hstack([function(asked, np.asarray(x[part], np.float64)) for part in parts])
    matrix[np.isnan(matrix)] = np.inf
    if folds:
        matrix[folds.queries[:, None] == folds.references] = np.nan  # which sorts after infinity
    return _smallest(matrix, k)


def _smallest(matrix: np.ndarray, k: int) -> Neighbors:
    """The k smallest entries of each row and their columns, in order of (entry, column)."""
    rows, columns = np.nonzero(matrix <= np.partition(matrix, k - 1)[:, k - 1, None])
    order = np.lexsort((matrix[rows, columns], rows))
    best = columns[order[np.searchsorted(rows, np.arange(len(matrix)))[:, None] + np.arange(k)]]
    return Neighbors(np.take_along_axis(matrix, best, axis=1), best)


class Reranker(Protocol):
    """A distance to the training samples that it was built on, which is too slow for every pair."""

    shortlist: int  #: how many candidates to re-rank
    vectors: np.ndarray  #: the training samples, embedded

    def embed(self, samples: np.ndarray) -> np.ndarray:
        """(n, d) vectors. A query's candidates are its Euclidean neighbours among them."""

    def distances(self, queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """(m, s) float64 distances from m samples to their (m, s) training indices, on this thread."""


class Shortlisted:
    """A search that is not exact, for a function that builds a `Reranker` on the training samples."""

    def __init__(self, function: Callable[[np.ndarray], Any], x: np.ndarray) -> None:
        self.x, self.reranker = x, function(x)
        self.candidates = Tuned(Measure, self.reranker.vectors)

    def prepare(self, k: int) -> None:
        self.candidates.prepare(min(max(self.reranker.shortlist, k), len(self.x)))

    def search(self, queries: np.ndarray, k: int, folds: Folds | None, scheduler: str | None) -> Neighbors:
        listed = min(max(self.reranker.shortlist, k), available(len(self.x), folds))
        check_lists(len(queries), listed)
        shortlists = self.candidates.search(self.reranker.embed(queries), listed, folds, scheduler).indices
        found = Neighbors(np.empty((len(queries), k)), np.empty((len(queries), k), np.int64))

        def rerank(block: slice) -> int:
            candidates = shortlists[block].astype(np.int32)
            distances = self.reranker.distances(queries[block], candidates)
            order = np.lexsort((candidates, distances))[:, :k]
            found.distances[block] = np.take_along_axis(distances, order, axis=1)
            found.indices[block] = np.take_along_axis(candidates, order, axis=1)
            return len(candidates)

        with progress.task("Re-ranking", len(queries)) as advance:
            for done in parallel.imap(rerank, parallel.blocks(len(queries), 64)):
                advance(done)
        return found

    def distances(self, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.reranker.distances(queries, np.tile(rows.astype(np.int32), (len(queries), 1)))


def available(n: int, folds: Folds | None) -> int:
    """How many of n references every query can have as neighbours."""
    return n - int(np.bincount(folds.references).max()) if folds else n


def check_lists(m: int, k: int) -> None:
    limits.need_memory(m * k * 32, f"Listing {k:,} neighbours of {m:,} samples", "Use fewer.")
