"""Copies of a row, which stay on one side of every split as a named group does."""

from dataclasses import replace

import numpy as np

from knnlab.core import arrays
from knnlab.datasets import Dataset

_FALL = 10  # repeats are copies if shuffling the columns leaves fewer than one in this many
_MEASURED = 100  # different values in a column, before it can pass for a measurement
_LARGE_CLASS = 50  # smaller ones are shuffled together, since alone they would keep their copies
_MANY = 10  # of one row, before it can pass for the blank row


def with_copies(data: Dataset) -> Dataset:
    """The data with each row's copies in its group, unless chance explains them."""
    parts = [arrays.flat(split.x) for split in data.splits.values()]
    kind = arrays.row_kinds(*parts)
    if kind.max() + 1 == len(kind):
        return data
    blank = _blank_rows(parts, kind)
    kind[blank] = kind.max() + 1 + np.arange(blank.sum())
    copies = len(kind) - len(np.unique(kind))
    y = np.concatenate([split.y for split in data.splits.values()])
    if not copies or _chance_explains(parts, y, copies, blank):
        return data
    if data.train.groups is not None:
        kind = _joined(kind, [split.groups for split in data.splits.values()])
    train, test = np.split(np.unique(kind, return_inverse=True)[1].astype(np.int32), [len(data.train.y)])
    said = "1 row is a copy of another" if copies == 1 else f"{copies:,} rows are copies of others"
    return replace(
        data,
        train=replace(data.train, groups=train),
        test=data.test and replace(data.test, groups=test),
        notes=(*data.notes, f"{said}. Copies stay on one side of each split that is drawn."),
        kept_together=(*kept_together(data), "copies"),
    )


def kept_together(data: Dataset) -> tuple[str, ...]:
    named = () if data.train.groups is None else (data.group_column or "group",)
    return data.kept_together or named


def _column(parts: list[np.ndarray], at: int) -> np.ndarray:
    """Each row's place among the column's values."""
    return np.unique(np.concatenate([x[:, at] for x in parts]), return_inverse=True)[1]


def _blank_rows(parts: list[np.ndarray], kind: np.ndarray) -> np.ndarray:
    """Those that hold every column's commonest value, such as all zeros.

    Among oversampled rows the commonest does that too, so it must also be far commoner than the next.
    """
    counts = np.bincount(kind)
    rows = kind == counts.argmax()
    if counts.max() >= max(_MANY, 2 * np.append(0, np.sort(counts))[-2]):
        columns, first = (_column(parts, at) for at in range(parts[0].shape[1])), rows.argmax()
        if all((tally := np.bincount(column))[column[first]] == tally.max() for column in columns):
            return rows
    return np.zeros(len(kind), bool)


def _chance_explains(parts: list[np.ndarray], y: np.ndarray, copies: int, blank: np.ndarray) -> bool:
    """Whether rows repeat nearly as often once each column is shuffled on its own, within each class.

    It does not, however few the columns, if two of them each tell all the different rows apart.
    """
    random, n = np.random.RandomState(0), len(blank)
    kind, still_blank = np.zeros(n, np.int64), np.full(n, blank.any())
    strata, telling = np.where(np.bincount(y)[y] < _LARGE_CLASS, -1, y).astype(np.int64), 0
    stratum = np.sort(strata)
    for at in random.permutation(parts[0].shape[1]):
        column = _column(parts, at)
        in_order = np.sort(strata * n + column) % n  # so that the rows' own order cannot matter
        shuffled = in_order[np.argsort(stratum + random.random_sample(n))]
        still_blank &= shuffled == column[blank.argmax()]
        kind = np.unique(kind * n + shuffled, return_inverse=True)[1]
        telling += column.max() + 1 >= max(n - copies - blank.sum(), _MEASURED)
        if telling == 2 or _FALL * (n - kind.max() - 1) < copies:  # more columns can only part more rows
            return False
    others = kind[~still_blank]
    return _FALL * (len(others) - len(np.unique(others))) >= copies


def _joined(kind: np.ndarray, named: list) -> np.ndarray:
    """Groups that share a copy become one. A test row with no group stands alone."""
    from scipy.sparse import coo_array, csgraph

    groups = np.concatenate([part for part in named if part is not None]) + kind.max() + 1
    links = coo_array(
        (np.ones(len(groups), bool), (kind[: len(groups)], groups)), shape=(groups.max() + 1,) * 2
    )
    return csgraph.connected_components(links, directed=False)[1][kind]
