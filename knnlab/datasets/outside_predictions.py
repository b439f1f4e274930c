"""Another model's predictions, for `knnlab import`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from knnlab.core.errors import KnnlabError
from knnlab.datasets import builtin, formats, labels, roles, tables
from knnlab.datasets.contents import Request, Table
from knnlab.datasets.formats import images
from knnlab.datasets.refusals import listing

_NAMES = ("prediction", "predictions", "predicted", "predicted label", "pred", "y pred")


def load_predictions(source: Any, classes: Sequence[str] = (), rows: int = 0) -> np.ndarray:
    """Read one label for each sample, as text spelt like `Dataset.classes`.

    `source` is a table with a `prediction` column or a single column: a path, an array or a
    DataFrame. `classes` tell a single column's header from its first label, and let numbers stand
    for the classes of a built-in set that names them. Ids up to `rows` are taken for row numbers.
    """
    what = formats.name_of(source)
    found = formats.read_raw(source, Request(labelled=False))
    if isinstance(found, Table):
        _check_order(found, what, rows)
    values = _column(found, what, classes) if isinstance(found, Table) else found.train.x
    named = any(tuple(classes) == info.class_names for info in builtin.BUILTIN.values())
    texts, places = labels.distinct(values, what, classes if named else ())
    texts = [text if text in classes else text.removeprefix("'") for text in texts]  # as a CSV export guards
    if not texts:
        raise KnnlabError(f"{what} holds no predictions. Give one for each sample.")
    return np.array(texts, dtype=str)[places]


def _check_order(table: Table, what: str, rows: int) -> None:
    """Predictions go by position, so row numbers or file names that are out of order contradict them."""
    for name, column in zip(table.names, table.columns):
        if len(table.names) == 1 or not roles.is_id(name, column):
            continue
        if column.dtype.kind in "iuf":
            order = column.tolist() if column.max() <= rows else []
        else:
            order = [str(path).split("/") for path in column if str(path).lower().endswith(images.SUFFIXES)]
        if order != sorted(order):
            raise KnnlabError(
                f"The column {name!r} of {what} is out of order. Sort the rows by it, or drop it if they are "
                "in the data's order already."
            )


def _column(table: Table, what: str, classes: Sequence[str]) -> np.ndarray:
    columns = tables.by_name(table, what)
    if table.names == ["0"]:
        lone = table.columns[0]
        start = _first_row(lone, classes)
        columns = {str(lone[start - 1]) if start else "prediction": lone[start:]}
    keys = {roles.key(name): column for name, column in columns.items()}
    for name in _NAMES:
        if name in keys:
            return keys[name]
    # Kaggle's ImageId,Label, and what `knnlab predict` writes.
    rest = [
        column for name, column in columns.items() if name != "confidence" and not roles.is_id(name, column)
    ]
    if len(rest) != 1:
        raise KnnlabError(f"{what} has the columns {listing(columns)}. Name the predicted one 'prediction'.")
    return rest[0]


def _first_row(column: np.ndarray, classes: Sequence[str]) -> int:
    """Where a lone column's labels start, below any title and header."""
    head = [labels.spell(value) for value in column[:100]]
    for row, text in enumerate(head):
        if text in classes or roles.is_number(text):
            break
        if roles.key(text) in _NAMES or roles.is_label_name(text):
            return row + 1
    first, *rest = head
    if first in classes or first in rest or roles.is_number(first) or not rest:
        return 0
    return int(bool(classes) or all(map(roles.is_number, rest)))
