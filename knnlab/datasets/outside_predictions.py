"""Another model's predictions, for `knnlab import`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from knnlab.core.errors import KnnlabError
from knnlab.datasets import builtin, cells, columns, formats, labels, numerals, roles, tables
from knnlab.datasets.cells import Text
from knnlab.datasets.contents import Request, Table
from knnlab.datasets.label_column import is_label_name
from knnlab.datasets.refusals import listing

_NAMES = ("prediction", "predictions", "predicted", "predicted label", "pred", "y pred")


@dataclass(frozen=True)
class Predictions:
    labels: np.ndarray  #: (n,) text, spelt like `Dataset.classes`
    ids: np.ndarray | None = None  #: (n,) text, as the file spells it
    id_column: str | None = None


def load_predictions(source: Any, classes: Sequence[str] = (), id_column: str | None = None) -> Predictions:
    """Read one label for each sample, in the file's order.

    `source` is a table with a `prediction` column or a single column: a path, an array or a
    DataFrame. `classes` tell a single column's header from its first label, and let numbers stand
    for the classes of a built-in set that names them. `id_column` is the data's own.
    """
    what = formats.name_of(source)
    found = formats.read(source, Request(labelled=False)).train
    ids = None
    if not isinstance(found, Table):
        values: Any = found.x
        id_column = None
    elif found.names == ["0"]:
        lone = columns.typed(found, "0")
        if start := _first_row(lone, classes):
            _columns({lone[start - 1 : start].values[0]: lone[start:]}, id_column, what)  # not ids alone
        values, id_column = lone[start:], None
    else:
        name, id_column = _columns(columns.by_name(found, what), id_column, what)
        values = tables.labels_of(found, name, what)
        ids = None if id_column is None else columns.typed(found, id_column).array()
    named = any(tuple(classes) == info.class_names for info in builtin.BUILTIN.values())
    text = labels.spelt(values, what, classes if named else ())
    if not len(text):
        raise KnnlabError(f"{what} holds no predictions. Give one for each sample.")
    if "" in text.values:
        row = np.argmax(text.rows == text.values.index(""))
        raise KnnlabError(f"{what} has no prediction at row {row} (counting from 0). Fill it in.")
    exact, loose = set(classes), {labels.loosely(name): name for name in classes}
    unguarded = (
        value if value in exact else value.removeprefix("'") for value in text.values
    )  # as a CSV export guards
    text = text.respelt(
        value if value in exact else loose.get(labels.loosely(value), value) for value in unguarded
    )
    return Predictions(text.array().astype(str), ids, id_column)


def _columns(found: roles.Columns, id_column: str | None, what: str) -> tuple[str, str | None]:
    """The columns of predictions and of ids."""
    ids = roles.ids(found, id_column)
    named = [name for wanted in _NAMES if (name := roles.find(wanted, found)) is not None]
    # Kaggle's ImageId,Label, and what `knnlab predict` writes.
    rest = [name for name in found if name != "confidence" and name not in ids]
    if not rest and len(ids) == 2:  # the classes may be ids too
        rest = ids[1:]
    names = named[:1] or list(filter(is_label_name, rest if "confidence" in found else ())) or rest
    if len(names) != 1:
        raise KnnlabError(f"{what} has the columns {listing(found)}. Name the predicted one 'prediction'.")
    return names[0], next((name for name in ids if name != names[0]), None)


def _first_row(column: Text, classes: Sequence[str]) -> int:
    """Where a lone column's labels start, below any title and header."""
    head = [cells.spell(value) for value in column[:100].array()]
    for row, text in enumerate(head):
        if text in classes or numerals.is_number(text):
            break
        if roles.key(text) in _NAMES or is_label_name(text):
            return row + 1
    first, *rest = head
    if first in classes or first in rest or numerals.is_number(first) or not rest:
        return 0
    return int(bool(classes) or all(map(numerals.is_number, rest)))
