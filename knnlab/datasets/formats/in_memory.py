"""Sources that are already in memory."""

from dataclasses import replace
from typing import Any

import numpy as np

from knnlab.core.errors import KnnlabError
from knnlab.datasets import cells, matching, tables
from knnlab.datasets.cells import Cells, Text
from knnlab.datasets.contents import Contents, Part, Request, Table
from knnlab.datasets.label_column import is_label_name
from knnlab.datasets.refusals import reading


def is_frame(source: Any) -> bool:
    return hasattr(source, "columns") and hasattr(source, "iloc")


def read(source: Any, request: Request) -> Contents | Table:
    if is_frame(source):
        return table(source)
    if _is_pair(source, request):
        x, y = source
    elif request.labelled:
        raise KnnlabError(
            f"This {type(source).__name__} is not labelled data. Give a built-in name, a path, an (X, y) "
            "pair or a DataFrame."
        )
    else:
        x, y = source, None
    if not _is_table(x, request):
        return Contents(Part(x, y))
    found = _without(table(x), y)
    if request.like:
        part = matching.matched(found, request.like, "X", request, explicit=True)
    elif request.label is not None:
        raise KnnlabError("The labels of an (X, y) pair are y. Leave --label out.")
    else:
        part = tables.explicit(found, "X", request)
    return Contents(replace(part, labels=y))


def table(rows: Any) -> Table:
    """A DataFrame, or rows of values whose columns are then numbered."""
    if is_frame(rows):
        return Table([str(name) for name in rows.columns], [_series(series) for _, series in rows.items()])
    array: Any = np.ma.array(rows, dtype=None if isinstance(rows, np.ndarray) else object, ndmin=2)
    if array.ndim != 2:
        raise ValueError(f"its shape is {array.shape}")
    if array.dtype.kind in "buif":
        columns: list[Cells] = list(
            (array.astype(float).filled(np.nan) if np.ma.is_masked(array) else array.data).T
        )
    else:
        columns = [cells.text_of(np.array(column.tolist(), dtype=object)) for column in array.T]
    return Table([str(at) for at in range(len(columns))], columns)


def _is_pair(source: Any, request: Request) -> bool:
    if not isinstance(source, tuple | list) or len(source) != 2:
        return False
    # Unlabelled, it may as well be two samples.
    return request.labelled or (isinstance(source, tuple) and np.ndim(source[0]) > max(1, np.ndim(source[1])))


def _is_table(x: Any, request: Request) -> bool:
    """A DataFrame, or plain rows that hold text, have columns named for them, or must match a table."""
    if is_frame(x):
        return True
    if not isinstance(x, np.ndarray | list | tuple):
        return False
    if request.like:
        return (
            request.like.form == "table"
            and np.ndim(x) in (1, 2)
            and (np.ndim(x) == 2 or request.shape != (1,))
        )
    if np.ndim(x) != 2:
        return False
    try:
        np.asarray(x, dtype=None if np.asarray(x).dtype.kind in "buifc" else float)
    except (TypeError, ValueError):
        return True
    return bool(request.drop or request.category or request.group not in (None, "none"))


def _without(found: Table, y: Any) -> Table:
    """If X still holds y, that column is no feature."""

    def is_y(name: str, column: Cells) -> bool:
        if (
            column.ndim != 1
            or np.ndim(y) != 1
            or not (name == getattr(y, "name", None) or is_label_name(name))
        ):
            return False
        return np.array_equal(cells.text_of(column).array(), cells.text_of(np.asarray(y)).array())

    kept = [pair for pair in zip(found.names, found.columns) if not is_y(*pair)]
    return Table([name for name, _ in kept], [column for _, column in kept])


def _series(series: Any) -> Cells:
    declared = series.dtype == "category"
    if not declared and series.dtype.kind in "buif" and (column := series.to_numpy()).dtype != object:
        return column
    if len(series) and isinstance(series.iloc[0], list | np.ndarray):
        with reading(f"Column {series.name!r}", "lists of one length"):
            return np.stack(series.to_numpy())
    rows, values = series.factorize()
    return Text.of([None, *values], rows + 1, declared)
