"""Raw columns as numbers, for the estimator."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from knnlab.datasets import columns, matching, shapes, tables
from knnlab.datasets.contents import Levels, Request, Template
from knnlab.datasets.formats import in_memory
from knnlab.datasets.refusals import reading


@dataclass(frozen=True)
class Features:
    x: np.ndarray  #: (n, d); a missing number is NaN, and a category is a position in `levels`
    names: tuple[str, ...] | None  #: None where the columns are merely numbered
    levels: Levels


def feature_columns(rows: Any, like: Features | None = None) -> Features:
    """Every column of a DataFrame or a two-dimensional array, as a number or a category.

    With `like`, later rows are matched to those: columns by name, and a level that they lack is -1.
    """
    with reading("X", "a table"):
        table = in_memory.table(rows)
    if like is None:
        request = Request(labelled=False)
        part = shapes.checked(tables.explicit(table, "X", request), "X", request)
        return Features(part.x.reshape(len(part.x), -1), part.columns, part.levels)
    training = Template(like.names, like.levels)
    request = Request(labelled=False, shape=like.x.shape[1:], like=training)
    part = shapes.checked(matching.matched(table, training, "X", request, explicit=True), "X", request)
    return Features(columns.recoded(part, like.levels), like.names, like.levels)
