"""Sources that are already in memory."""

from dataclasses import replace
from typing import Any

import numpy as np

from knnlab.core.errors import KnnlabError
from knnlab.datasets import tables
from knnlab.datasets.contents import Contents, Part, Request, Table
from knnlab.datasets.refusals import reading


def is_frame(source: Any) -> bool:
    return hasattr(source, "columns") and hasattr(source, "iloc")


def read(source: Any, request: Request) -> Contents | Table:
    if is_frame(source):
        return table(source)
    if not _is_pair(source, request):
        if request.labelled:
            raise KnnlabError(
                f"This {type(source).__name__} is not labelled data. Give a built-in name, a path, an (X, y) "
                "pair or a DataFrame."
            )
        return Contents(Part(source))
    x, y = source
    if not is_frame(x):
        return Contents(Part(x, y))
    name = getattr(y, "name", None)
    label = name if isinstance(name, str) else None  # if X still holds y, that column is no feature
    part = tables.part(table(x), "X", replace(request, labelled=False, label=label))
    return Contents(replace(part, labels=y))


def _is_pair(source: Any, request: Request) -> bool:
    if not isinstance(source, tuple | list) or len(source) != 2:
        return False
    # Unlabelled, it may as well be two samples.
    return request.labelled or (isinstance(source, tuple) and np.ndim(source[0]) > max(1, np.ndim(source[1])))


def table(frame: Any) -> Table:
    columns = []
    for name, series in frame.items():
        column = series.to_numpy()
        if column.dtype == object and len(column) and isinstance(column[0], list | np.ndarray):
            with reading(f"Column {name!r}", "lists of one length"):
                column = np.stack(column)
        columns.append(column)
    return Table([str(name) for name in frame.columns], columns)
