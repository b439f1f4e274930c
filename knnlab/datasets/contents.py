"""What passes between the readers and the code that makes a Dataset of their findings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from knnlab.datasets.cells import Cells, Text
from knnlab.datasets.dataset import Column, Form

if TYPE_CHECKING:
    from PIL.Image import Image

Levels = Mapping[int, tuple[str, ...]]


@dataclass(frozen=True)
class Template:
    """What later samples must match."""

    columns: tuple[str, ...] | None
    levels: Levels
    form: Form = "table"
    label_column: str | None = None
    id_column: str | None = None
    group_column: str | None = None
    left_out: frozenset[str] = frozenset()  #: the keys of the other columns


@dataclass(frozen=True)
class Request:
    """What the caller wants of a reader, and where the reader notes what it decided."""

    labelled: bool = True  #: false when the samples are to be classified
    label: str | None = None  #: this and the next four are the user's choices of columns
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    category: Sequence[str] = ()
    group: str | None = None
    shape: tuple[int, ...] | None = None  #: --image-shape, or the training samples' shape
    photos: bool = False  #: with `shape`: pictures are cut to it, not stretched
    like: Template | None = None  #: None while the training samples themselves are read
    prepare: Callable[["Image"], np.ndarray] | None = None  #: makes a sample of a picture
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Part:
    """One split as the source has it, not yet checked."""

    x: np.ndarray
    labels: Any = None
    names: np.ndarray | None = None  #: file names
    columns: tuple[str, ...] | None = None
    form: Form | None = None  #: where the shape does not tell it
    levels: Levels = field(default_factory=dict)  #: of this part alone
    decided: tuple[Column, ...] = ()
    label_column: str | None = None
    id_column: str | None = None
    ids: np.ndarray | None = None
    group_column: str | None = None
    groups: Text | None = None
    class_names: tuple[str, ...] = ()  #: what the labels 0, 1, ... stand for


@dataclass(frozen=True)
class Table:
    """Columns whose roles are still to be decided. Without a header they are named 0, 1, ..."""

    names: list[str]
    columns: list[Cells]  #: (n, ...) for lists and images
    likely_label: str | None = None  #: where the format keeps the label
    as_typed: Callable[[list[str]], list[Text]] | None = None  #: columns again, as the file spells them
    usual_mark: str | None = "."  #: the decimal mark where 1,200 could be read both ways, if one is likely
    grouped: bool = False  #: what was parsed as 1.2 may be 1.200, with a point between the thousands
    form: Form | None = None  #: of a column of images
    class_names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  #: by column


@dataclass(frozen=True)
class Contents:
    train: Part | Table
    test: Part | Table | None = None
