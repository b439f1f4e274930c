"""What a feature step says of itself, and what it learns from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from knnlab.core import arrays
from knnlab.core.spec import Entry

if TYPE_CHECKING:
    from knnlab.datasets import Dataset


@dataclass(frozen=True)
class Training:
    """Training samples, and what is known of them."""

    x: Any  #: an array; a step that learns gets a `Lazy`, which gives one for each slice of rows
    y: np.ndarray | None = None  #: class codes
    categories: tuple[int, ...] = ()  #: columns that stand for levels; for a step, the encoded ones
    gaps: bool = False  #: whether these samples, or later queries, may have NaN for a missing number
    scaled: bool = False  #: an earlier step has learnt how much each column weighs
    #: What is dear to learn from these labels, kept for the other pipelines that are fitted to them.
    learnt: dict[Any, Any] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of(cls, data: "Dataset", ids: np.ndarray) -> "Training":
        """These rows of a data set's training split."""
        x = arrays.take(data.train.x, ids)
        return cls(x, data.train.y[ids], data.categories, gaps=x.ndim == 2)

    def rows(self, ids: np.ndarray) -> "Training":
        return replace(self, x=self.x[ids], y=None if self.y is None else self.y[ids], learnt={})


@dataclass(frozen=True, kw_only=True)
class Step(Entry):
    """A row of STEPS. Its function maps a block of samples to a block of samples, unless the step learns."""

    learns: bool = False  #: the function takes a `Training`, and returns such a map
    labels: bool = False  #: it learns from the labels too
    #: A sample's shape after it, from (shape, classes=, samples=, **options). It refuses what it cannot take.
    shape: Callable[..., tuple[int, ...]] | None = None
    keeps_columns: bool = False  #: each column stays in its place, and a category's stay a category's
    whole: bool = False  #: its map takes all the samples in one call, and makes its own blocks
    #: From the options, a name for what the step reads from outside, such as a network's weights.
    identity: Callable[..., str] | None = None
