"""What every reader gives."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

#: What the samples are. A `table` has columns that each mean something of their own; `vectors` are
#: plain arrays or one column of lists.
Form = Literal["table", "vectors", "series", "images", "photos"]
Kind = Literal["number", "category", "label", "group", "left out"]


@dataclass(frozen=True)
class Column:
    """What was decided about one column of a table."""

    name: str
    kind: Kind
    why: str = ""  #: a few words, such as "an id"
    gaps: int = 0
    values: int = 0  #: how many different ones


@dataclass(frozen=True)
class Split:
    """Labelled samples, in the source's own order."""

    #: (n, d), (n, h, w) or (n, h, w, c). In a table, a missing number is NaN, and a category is a
    #: position in `Dataset.levels`.
    x: np.ndarray
    y: np.ndarray  #: (n,) int32 positions in `Dataset.classes`
    names: np.ndarray | None = None  #: (n,) file names, where samples came from files
    ids: np.ndarray | None = None  #: (n,) the text of `Dataset.id_column`
    groups: np.ndarray | None = None  #: (n,) int32, numbered alike in both splits


@dataclass(frozen=True)
class Dataset:
    name: str  #: the built-in name, or the file's or folder's name
    train: Split  #: every row, where the source has no test split
    test: Split | None
    classes: tuple[str, ...]  #: the labels of both splits, lowest first (numbers in numeric order)
    columns: tuple[str, ...] | None = None  #: a table's feature names
    notes: tuple[str, ...] = ()  #: what the reader decided, as sentences for the user
    builtin: bool = False
    #: The levels of each category, by its position in a sample. A missing category is the level "".
    levels: dict[int, tuple[str, ...]] = field(default_factory=dict)
    form: Form = "vectors"
    decided: tuple[Column, ...] = ()  #: every column of a table, in the file's order
    label_column: str | None = None
    id_column: str | None = None
    group_column: str | None = None
    kept_together: tuple[str, ...] = ()  #: what the groups stand for, once copies have joined them

    @property
    def splits(self) -> dict[str, Split]:
        return {"train": self.train} | ({"test": self.test} if self.test else {})

    @property
    def categories(self) -> tuple[int, ...]:
        return tuple(sorted(self.levels))
