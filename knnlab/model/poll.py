"""Who may vote on each query: its listed neighbours, and all that are as near as the last of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from knnlab.core import arrays, parallel
from knnlab.model.metrics.searchers import Searcher
from knnlab.search.measure import Folds, Neighbors

_FEW_COPIES = 32  # a search that lists this many more costs less than a second index
_BLOCK_PAIRS = 2**22


@dataclass(frozen=True)
class Poll:
    """One search's answer, from which every k and every weighting can vote."""

    neighbors: Neighbors  #: (m, k)
    labels: np.ndarray  #: (m, k) class codes
    sizes: np.ndarray  #: each class's number of training samples
    beyond: np.ndarray  #: (m,) the distance of the first sample after the list and its ties; else infinity
    tolerance: float | None = None  #: distances this close, relatively, are equal. With None, none are
    #: (t, 3) rows of query, class and count, by query: all at the last distance, where the list cuts them off.
    cut: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.int64))

    @property
    def distances(self) -> np.ndarray:
        """The neighbours' distances, with those that count as equal made so."""
        listed = self.neighbors.distances
        if self.tolerance is None:
            return listed
        rises = np.ones(listed.shape, bool)
        rises[:, 1:] = listed[:, 1:] > listed[:, :-1] * (1 + self.tolerance)
        return np.maximum.accumulate(listed * rises, axis=1)

    def numbered(self, ids: np.ndarray) -> "Poll":
        """With each neighbour's index i replaced by ids[i]."""
        return replace(self, neighbors=self.neighbors._replace(indices=ids[self.neighbors.indices]))


def joined(polls: Sequence[Poll], places: Sequence[np.ndarray], sizes: np.ndarray) -> Poll:
    """One poll of several, whose queries go to these places."""
    back = np.argsort(np.concatenate(places))

    def join(parts: Sequence[Any]) -> Any:
        return None if parts[0] is None else np.concatenate(parts)[back]

    cut = np.concatenate([np.c_[at[poll.cut[:, 0]], poll.cut[:, 1:]] for poll, at in zip(polls, places)])
    return Poll(
        neighbors=Neighbors(*map(join, zip(*(poll.neighbors for poll in polls)))),
        labels=join([poll.labels for poll in polls]),
        sizes=sizes,
        beyond=join([poll.beyond for poll in polls]),
        tolerance=polls[0].tolerance,
        cut=cut[np.argsort(cut[:, 0], kind="stable")],
    )


class TieCounter:
    """Counts the training samples of each class at one distance from a query, however many they are.

    Identical samples are searched as one, so a table of a few coarse columns costs no more than another.
    """

    def __init__(self, searcher: Searcher, y: np.ndarray, again: Callable[[np.ndarray], Searcher] | None):
        """`again` builds the same search on other samples, where that gives the same distances."""
        self.searcher, self.y, self.kind = searcher, y, np.arange(len(y))
        if again and np.bincount(kind := arrays.row_kinds(searcher.x)).max() > _FEW_COPIES:
            self.searcher, self.kind = again(searcher.x[np.unique(kind, return_index=True)[1]]), kind
        self.totals = _Tally(self.kind, y)

    def complete(self, poll: Poll, queries: np.ndarray, which: np.ndarray, folds: Folds | None) -> Poll:
        """The poll with `cut` and `beyond` filled in for the queries `which`."""
        assert poll.tolerance is not None
        kinds, beyond, cuts = len(self.searcher.x), poll.beyond.copy(), []
        low, high = poll.distances[:, -1], poll.neighbors.distances[:, -1] * (1 + poll.tolerance)
        outside = _Outside(self, folds)
        k = 2 * poll.labels.shape[1] + 8
        while len(which):
            k, unsettled = min(k, kinds), []
            for block in parallel.blocks(len(which), max(_BLOCK_PAIRS // k, 1)):
                asked = which[block]
                distances, indices = self.searcher.search(queries[asked], k, None, None)[:2]
                present = outside.sizes(asked, indices) > 0
                farther = np.where(present & (distances > high[asked, None]), distances, np.inf)
                beyond[asked] = farther.min(axis=1)
                settled = np.isfinite(beyond[asked]) | (k == kinds)
                level = (distances >= low[asked, None]) & (distances <= high[asked, None]) & settled[:, None]
                cuts.append(outside.counts(asked[level.nonzero()[0]], indices[level]))
                unsettled.append(asked[~settled])
            which, k = np.concatenate(unsettled), 4 * k
        cut = np.concatenate(cuts)
        return replace(poll, beyond=beyond, cut=cut[np.argsort(cut[:, 0], kind="stable")])


class _Tally:
    """The number of samples of each class that have each key."""

    def __init__(self, keys: np.ndarray, y: np.ndarray) -> None:
        self.classes = int(y.max()) + 1
        self.keys, place = np.unique(keys, return_inverse=True)
        cells, self.counts = np.unique(place * self.classes + y, return_counts=True)
        self.labels = cells % self.classes
        self.starts = np.searchsorted(cells // self.classes, np.arange(len(self.keys) + 1))
        self.sizes = np.bincount(place)

    def find(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each key's place, and whether it is there."""
        place = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return place, self.keys[place] == keys

    def of(self, queries: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For pairs of a query and a key: cells, numbered query * classes + class, and their counts."""
        place, there = self.find(keys)
        lengths = np.diff(self.starts)[place] * there
        entries = np.arange(lengths.sum()) + np.repeat(
            self.starts[place] - lengths.cumsum() + lengths, lengths
        )
        return queries.repeat(lengths) * self.classes + self.labels[entries], self.counts[entries]


class _Outside:
    """The samples of each kind, less those in the query's own fold."""

    def __init__(self, counter: TieCounter, folds: Folds | None) -> None:
        self.all, kinds = counter.totals, len(counter.searcher.x)
        self.own = folds and _Tally(folds.references.astype(np.int64) * kinds + counter.kind, counter.y)
        self.offsets = folds.queries.astype(np.int64) * kinds if folds else np.empty(0, np.int64)

    def sizes(self, queries: np.ndarray, kinds: np.ndarray) -> np.ndarray:
        if not self.own:
            return self.all.sizes[kinds]
        place, there = self.own.find(self.offsets[queries, None] + kinds)
        return self.all.sizes[kinds] - self.own.sizes[place] * there

    def counts(self, queries: np.ndarray, kinds: np.ndarray) -> np.ndarray:
        """Rows of query, class and count, summed over pairs of a query and a kind."""
        cells, counts = self.all.of(queries, kinds)
        if self.own:
            own_cells, own_counts = self.own.of(queries, self.offsets[queries] + kinds)
            cells, counts = np.append(cells, own_cells), np.append(counts, -own_counts)
        cells, place = np.unique(cells, return_inverse=True)
        counts = np.bincount(place, counts).astype(np.int64)
        return np.column_stack([*np.divmod(cells, self.all.classes), counts])[counts > 0]
