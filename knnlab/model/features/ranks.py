"""Replace each number by its place among the training values."""

import math
from dataclasses import dataclass

import numpy as np

from knnlab.core import limits
from knnlab.core.arrays import flat
from knnlab.model.features.chain import float_type
from knnlab.model.features.step import Training


@dataclass(frozen=True, eq=False)
class Ranking:
    columns: np.ndarray  #: those that hold numbers
    values: np.ndarray  #: a row of sorted training values for each

    def __call__(self, x: np.ndarray) -> np.ndarray:
        rows = flat(x)
        out: np.ndarray = rows.astype(float_type(x))
        for column, values in zip(self.columns, self.values):
            below, up_to = (np.searchsorted(values, rows[:, column], side) for side in ("left", "right"))
            # Quantiles have variance 1/12. At 1, they weigh as much against a category as standardize's.
            out[:, column] = (below + up_to) * (math.sqrt(12) / 2 / len(values))
        return out.reshape(x.shape)


def rank(train: Training) -> Ranking:
    limits.need_memory(4 * len(train.x) * train.x[:1].nbytes, "rank", "Use a subset, or standardize.")
    x = flat(train.x[:])
    columns = np.setdiff1d(np.arange(x.shape[1]), train.categories)
    return Ranking(columns, np.sort(np.ascontiguousarray(x.T[columns])))
