"""What spreadsheets leave round a table: empty rows and columns, totals and footnotes."""

import math
from functools import reduce

import numpy as np

from knnlab.datasets import cells
from knnlab.datasets.cells import Cells, Text
from knnlab.datasets.contents import Request
from knnlab.datasets.refusals import listing

_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")


def inside(
    columns: list[Cells], header: list[str] | None, what: str, request: Request
) -> tuple[list[int], slice | np.ndarray]:
    """The columns and the rows that are the table."""
    blanks = list(map(_blank, columns))
    empty = reduce(np.logical_and, blanks).copy()
    for row in np.flatnonzero(~empty)[:0:-1]:
        filled = [column for column, blank in zip(columns, blanks) if not blank[row]]
        first = filled[0]
        if len(columns) == 1 or not isinstance(first, Text) or first.counts[first.rows[row]] > 1:
            break
        text = first.values[first.rows[row]]
        if text.strip(" :").lower() not in _TOTALS and not (len(filled) == 1 and is_remark(text)):
            break
        request.notes.append(f"The row {listing([text])} below the table in {what} was skipped.")
        empty[row] = True
    kept = [at for at, blank in enumerate(blanks) if (header and header[at]) or not (blank | empty).all()]
    # Without a header, a later table's columns go by their places, even where one has only gaps.
    if request.like and not header and kept and (size := math.prod(request.shape or ())) >= len(columns) - 1:
        kept = list(range(size) if size == len(columns) else range(kept[0], kept[-1] + 1))
    return kept, ~empty if empty.any() else slice(None)


def is_remark(text: str) -> bool:
    return " " in text or text.startswith(("#", "`", "*", "\x1a"))


def _blank(column: Cells) -> np.ndarray:
    if isinstance(column, Text):
        return np.array([not value for value in column.values], bool)[column.rows]
    return cells.gaps(column)
