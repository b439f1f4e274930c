"""A table's raw rows as plain vectors: gaps filled and categories encoded, as the training rows teach."""

import warnings
from functools import cached_property
from itertools import combinations

import numpy as np

from knnlab.core import limits
from knnlab.model.features.step import Training

_BITS = 6
WIDEST = 2**_BITS  #: columns for one category


def has_gaps(x: np.ndarray) -> bool:
    return x.dtype.kind == "f" and bool(np.isnan(x.min()))


class Encoding:
    """The numbers first, then each category's columns. Two levels are 2^(1/power) apart, however rare."""

    def __init__(self, train: Training, power: float) -> None:
        self.train = train
        self.numbers = np.setdiff1d(np.arange(train.x.shape[1]), train.categories)
        self.words = {column: _words(train.x[:, column], power) for column in train.categories}
        self.width = len(self.numbers) + sum(words.shape[1] for _, words in self.words.values())

    @property
    def categories(self) -> tuple[int, ...]:
        return tuple(range(len(self.numbers), self.width))

    @cached_property
    def medians(self) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):  # a column may have no value in these rows
            return np.nan_to_num([np.nanmedian(column) for column in self.train.x.T])

    def filled(self, x: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(x), self.medians.astype(x.dtype), x) if has_gaps(x) else x

    def __call__(self, x: np.ndarray) -> np.ndarray:
        x = self.filled(x)
        if not self.words:
            return x
        limits.need_memory(8 * len(x) * self.width, "Encoding the categories", "Leave some out with --drop.")
        out, at = np.empty((len(x), self.width)), len(self.numbers)
        out[:, :at] = x[:, self.numbers]
        for column, (levels, words) in self.words.items():
            place = np.searchsorted(levels, x[:, column]).clip(max=len(levels) - 1)
            out[:, at : at + words.shape[1]] = words[np.where(levels[place] == x[:, column], place + 1, 0)]
            at += words.shape[1]
        return out


def _words(column: np.ndarray, power: float) -> tuple[np.ndarray, np.ndarray]:
    """The training levels, and the columns of each, after a row of zeros for any other level.

    Few levels are one-hot. Many get words of the second-order Reed-Muller code, any two of which differ
    in 16 to 48 of 64 places, and nearly always in 24 to 40. The commonest 63 differ in exactly 32.
    """
    levels, counts = np.unique(column, return_counts=True)
    if len(levels) <= WIDEST:
        return levels, np.eye(len(levels) + 1)[:, 1:]
    bits = np.arange(WIDEST) >> np.arange(_BITS)[:, None] & 1
    basis = [*bits, *(a & b for a, b in combinations(bits, 2))]
    limits.at_most(len(levels), 2 ** len(basis) - 1, "levels in a category", "Leave it out with --drop.")
    rank = np.append(0, 1 + np.argsort(np.argsort(-counts, kind="stable")))
    words = np.zeros((len(rank), WIDEST), bool)
    for place, word in enumerate(basis):
        words[rank >> place & 1 == 1] ^= word == 1
    return levels, words * np.float32((4 / WIDEST) ** (1 / power))
