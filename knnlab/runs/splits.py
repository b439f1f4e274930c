"""Subsets, hold-outs and folds. Each takes class codes, and returns rows in the source's order.

Stratified draws depend on one seeded permutation of the rows and on which rows share a class,
never on what the classes are called.
"""

import numpy as np

from knnlab.core.errors import KnnlabError

HOLD_OUT = 0.2


def subset(y: np.ndarray, size: int | None, split: str, seed: int, flag: str) -> np.ndarray:
    """`size` rows, or all. With one seed, a smaller subset lies within a larger one."""
    if size is not None and size > len(y):
        raise KnnlabError(f"{flag} is {size:,}, but there are only {len(y):,} such samples. Lower it.")
    if size is None or split == "ordered":
        return np.arange(size or len(y))
    rows, place, count = _shuffled(y, seed)
    return np.sort(rows[_fair_order(place, count)[:size]])


def hold_out(y: np.ndarray, size: int | None, split: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Training and test rows. A stratified draw leaves a sample of every class for training."""
    n = len(y)
    if split == "ordered":
        spare = np.arange(n - 1, 0, -1)
    else:
        rows, place, count = _shuffled(y, seed)
        others = place < count - 1
        spare = rows[others][_fair_order(place[others], count[others])]
    if not len(spare):
        raise KnnlabError(
            f"None of the {n:,} samples can be held out, since no two share a class. "
            "Check the label column (--label), or give --test."
        )
    if size is not None and size > len(spare):
        raise KnnlabError(
            f"--test-size is {size:,}, but at most {len(spare):,} of {n:,} can be held out. Lower it."
        )
    held = np.zeros(n, bool)
    held[spare[: size or max(round(HOLD_OUT * n), 1)]] = True
    return np.flatnonzero(~held), np.flatnonzero(held)


def folds(y: np.ndarray, cv: int | str, split: str, seed: int) -> np.ndarray:
    """Each row's fold. Folds differ in size by one at most."""
    n = len(y)
    count = max(n, 2) if cv == "loo" else int(cv)
    if count > n:
        raise KnnlabError(f"Cannot make {count:,} folds of {n:,} samples. Lower --cv, or use more samples.")
    if cv == "loo" or split == "ordered":
        return np.repeat(np.arange(count, dtype=np.int32), n // count + (np.arange(count) < n % count))
    rows = _permutation(n, seed)
    _, first_seen, group = np.unique(y[rows], return_index=True, return_inverse=True)
    fold = np.empty(n, np.int32)
    fold[rows[np.argsort(first_seen[group], kind="stable")]] = np.arange(n) % count
    return fold


def _permutation(n: int, seed: int) -> np.ndarray:
    return np.random.RandomState(seed).permutation(n)  # NumPy keeps this generator's stream fixed


def _shuffled(y: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Permuted rows, each one's place within its class, and the size of its class."""
    rows = _permutation(len(y), seed)
    labels, sizes = y[rows], np.bincount(y)
    place = np.empty(len(y), int)
    place[np.argsort(labels, kind="stable")] = np.arange(len(y)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return rows, place, sizes[labels]


def _fair_order(place: np.ndarray, count: np.ndarray) -> np.ndarray:
    """One of each class first, then so that every prefix keeps the classes' shares."""
    return np.argsort(np.where(place == 0, 0, (place + 0.5) / count), kind="stable")
