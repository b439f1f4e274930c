"""What passes between the readers and the code that makes a Dataset of their findings."""

from collections.abc import Callable, Container
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass(frozen=True)
class Request:
    """What the caller wants of a reader, and where the reader notes what it decided."""

    labelled: bool = True  #: false when the samples are to be classified
    label: str | None = None  #: the label column that the user named
    shape: tuple[int, ...] | None = None  #: --image-shape, or the training samples' shape
    columns: tuple[str, ...] | None = None  #: the training samples' columns
    likely_label: str | None = None  #: the label column of the training table
    prepare: Callable[["Image"], np.ndarray] | None = None  #: makes a sample of a picture
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Part:
    """One split as the source has it, not yet checked."""

    x: np.ndarray
    labels: np.ndarray | None = None
    names: np.ndarray | None = None  #: file names
    columns: tuple[str, ...] | None = None
    label_column: str | None = None


@dataclass(frozen=True)
class Contents:
    train: Part
    test: Part | None = None
    class_names: tuple[str, ...] = ()  #: what the labels 0, 1, ... stand for


@dataclass(frozen=True)
class Table:
    """Columns whose roles are still to be decided. Without a header they are named 0, 1, ..."""

    names: list[str]
    columns: list[np.ndarray]  #: (n,) numbers or objects; (n, ...) for lists and images
    likely_label: str | None = None  #: where the format keeps the label
    as_typed: Callable[[str], np.ndarray] | None = None  #: a column again, as the file spells it
    coded: Container[str] = ()  #: columns of numbers that are spelt like codes
