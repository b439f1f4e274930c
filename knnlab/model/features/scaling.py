"""Steps that rescale each sample by itself, be it a vector or an image."""

import numpy as np

from knnlab.core.arrays import flat
from knnlab.model.features.chain import float_type


def normalize(x: np.ndarray, p: float) -> np.ndarray:
    rows: np.ndarray = flat(x).astype(float_type(x))
    # With the largest value at 1, no power overflows or vanishes, and only a zero row's norm is below 1.
    largest = np.abs(rows).max(axis=1, keepdims=True)
    rows /= np.where(largest > 0, largest, 1)
    rows /= np.maximum((np.abs(rows) ** p).sum(axis=1, keepdims=True) ** (1 / p), 1)
    return rows.reshape(x.shape)


def demean(x: np.ndarray) -> np.ndarray:
    rows = flat(x).astype(np.float64)
    rows -= rows[:, :1].copy()  # makes a constant sample exactly 0
    rows -= rows.mean(axis=1, keepdims=True)
    return rows.astype(float_type(x), copy=False).reshape(x.shape)
