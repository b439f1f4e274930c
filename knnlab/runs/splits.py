"""Subsets, hold-outs and folds. Each takes class codes, and returns rows in the source's order.

Stratified draws depend on the seed and on which rows share a class or a group, never on what the classes
are called. A draw is first made as if there were no groups, and stands if it happens to part none.
"""

from dataclasses import dataclass, replace

import numpy as np

from knnlab.core.errors import KnnlabError

HOLD_OUT = 0.2


@dataclass(frozen=True)
class Pool:
    """Rows to draw from, and how."""

    y: np.ndarray
    split: str = "stratified"
    seed: int = 0
    groups: np.ndarray | None = None  #: rows that share a number stay together

    def rows(self, ids: np.ndarray) -> "Pool":
        return replace(self, y=self.y[ids], groups=None if self.groups is None else self.groups[ids])

    def subset(self, size: float | None, flag: str) -> np.ndarray:
        """`size` rows, a share of them, or all. Without groups, a smaller subset lies within a larger one."""
        n, count = len(self.y), _count(size or len(self.y), len(self.y))
        if count > n:
            raise KnnlabError(f"{flag} is {count:,}, but there are only {n:,} such samples. Lower it.")
        if count == n:
            return np.arange(n)
        left_out = np.arange(n) >= count
        if self.split != "ordered":
            rows, place, sizes = self._shuffled()
            left_out[rows[_fair_order(place, sizes)]] = left_out.copy()
        if self._parts_a_group(left_out):
            left_out = self._deal([count, n - count]) == 1
        return np.flatnonzero(~left_out)

    def hold_out(self, size: float | None) -> tuple[np.ndarray, np.ndarray]:
        """Training and test rows. A stratified draw leaves a sample of every class for training."""
        n = len(self.y)
        spare = np.arange(n - 1, 0, -1)
        if self.split != "ordered":
            rows, place, sizes = self._shuffled()
            others = place < sizes - 1
            spare = rows[others][_fair_order(place[others], sizes[others])]
        if not len(spare):
            raise KnnlabError(
                f"None of the {n:,} samples can be held out, since no two share a class. "
                "Check the label column (--label), or give --test."
            )
        if size and size > len(spare):
            raise KnnlabError(
                f"--test-size is {size:,}, but at most {len(spare):,} of {n:,} can be held out. Lower it."
            )
        held = np.zeros(n, bool)
        held[spare[: _count(size or HOLD_OUT, n)]] = True
        if self._parts_a_group(held):
            held = self._deal([n - held.sum(), held.sum()]) == 1
        if not held.any():
            raise KnnlabError(
                "No group can be held out, since each holds all of some class. Give --test, or --group none if "
                "the rows are independent."
            )
        return np.flatnonzero(~held), np.flatnonzero(held)

    def folds(self, cv: int | str) -> np.ndarray:
        """Each row's fold. Without groups, folds differ in size by one at most; with them, `loo` leaves one out."""
        n, units = len(self.y), self.units
        count = max(units, 2) if cv == "loo" else int(cv)
        if count > units:
            fix = "Lower --cv, or use more samples." if units == n else "Lower --cv, or give --group none."
            raise KnnlabError(
                f"Cannot make {count:,} folds of {units:,} {'samples' if units == n else 'groups'}. {fix}"
            )
        if cv == "loo":
            return self._numbered().astype(np.int32)
        sizes = n // count + (np.arange(count) < n % count)
        fold = np.repeat(np.arange(count, dtype=np.int32), sizes)
        if self.split != "ordered":
            rows = self._permutation(n)
            _, first_seen, label = np.unique(self.y[rows], return_index=True, return_inverse=True)
            fold[rows[np.argsort(first_seen[label], kind="stable")]] = np.arange(n) % count
        return self._deal(sizes.tolist(), folds=True) if self._parts_a_group(fold) else fold

    @property
    def units(self) -> int:
        """How many groups there are, with each lone row as one."""
        return len(self.y) if self.groups is None else len(np.unique(self.groups))

    def _numbered(self) -> np.ndarray:
        """Each row's group, numbered from 0 as they appear."""
        if self.groups is None:
            return np.arange(len(self.y))
        _, first, group = np.unique(self.groups, return_index=True, return_inverse=True)
        return np.argsort(np.argsort(first))[group]

    def _parts_a_group(self, side: np.ndarray) -> bool:
        if self.groups is None:
            return False
        last = np.empty(self.groups.max() + 1, side.dtype)
        last[self.groups] = side
        return bool((last[self.groups] != side).any())

    def _deal(self, sizes: list[int], folds: bool = False) -> np.ndarray:
        """Each row's part, with whole groups, as near to these sizes as they allow."""
        from knnlab.runs import dealing

        group = self._numbered()
        if self.split == "ordered":
            return dealing.in_order(np.bincount(group), np.array(sizes))[group]
        group = self._permutation(group.max() + 1)[group]
        # Classes are numbered as they appear, so that no sum depends on their names.
        y = replace(self, groups=self.y)._numbered()
        return dealing.stratified(y, group, np.array(sizes), folds)[group]

    def _permutation(self, n: int) -> np.ndarray:
        return np.random.RandomState(self.seed).permutation(n)  # NumPy keeps this generator's stream fixed

    def _shuffled(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Permuted rows, each one's place within its class, and the size of its class."""
        n, rows = len(self.y), self._permutation(len(self.y))
        labels, sizes, place = self.y[rows], np.bincount(self.y), np.empty(n, int)
        place[np.argsort(labels, kind="stable")] = np.arange(n) - np.repeat(sizes.cumsum() - sizes, sizes)
        return rows, place, sizes[labels]


def _count(size: float, n: int) -> int:
    return max(round(size * n), 1) if size < 1 else int(size)


def _fair_order(place: np.ndarray, count: np.ndarray) -> np.ndarray:
    """One of each class first, then so that every prefix keeps the classes' shares."""
    return np.argsort(np.where(place == 0, 0, (place + 0.5) / count), kind="stable")
