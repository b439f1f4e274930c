"""The one check that turns what a user passes into samples the engine can take."""

import hashlib
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from knnlab.core import limits, parallel
from knnlab.core.errors import KnnlabError


def samples(values: Any, what: str, columns: Sequence[str] | None = None) -> np.ndarray:
    """Return finite (n, d), (n, h, w) or (n, h, w, c) samples as uint8, float32 or float64.

    No value changes, and an array that already has such a type is not copied.
    `what` and `columns` name the data in messages.
    """
    try:
        x = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
        if x.dtype.kind not in "buifc":
            x = x.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise KnnlabError(f"{what} must be numbers, as many in each sample ({error}).") from None
    if x.dtype.kind == "c":
        raise KnnlabError(f"{what} holds complex numbers. Give the real and imaginary parts as columns.")
    if not 2 <= x.ndim <= 4 or x.size == 0:
        raise KnnlabError(
            f"{what} has shape {x.shape}. Give (n, d) vectors, (n, h, w) images or (n, h, w, c) colour "
            "images, at least one."
        )
    limits.at_most(len(x), limits.MAX_SAMPLES, "samples", "Use a subset.")
    limits.at_most(x[0].size, limits.MAX_VALUES_PER_SAMPLE, "values in a sample", "Shrink the samples.")
    if x.dtype.kind == "f":
        _check_finite(x, what, columns)
    if x.dtype in (np.uint8, np.float32, np.float64):
        return x
    smallest = _smallest_type(x)
    limits.need_memory(x.size * np.dtype(smallest).itemsize, f"Converting {what}", "Save it as float32.")
    return x.astype(smallest)


def flat(x: np.ndarray) -> np.ndarray:
    """One row for each sample."""
    return x.reshape(len(x), math.prod(x.shape[1:]))


def channels_first(shape: Sequence[int]) -> bool:
    """Whether a sample's shape looks like (c, h, w), as PyTorch keeps images."""
    return len(shape) == 3 and shape[0] in (1, 3) and shape[2] > 4


def channels_last(x: np.ndarray) -> np.ndarray:
    """The one rule for images that have their channels first: they are moved."""
    return np.ascontiguousarray(np.moveaxis(x, 1, 3)) if channels_first(x.shape[1:]) else x


def row_kinds(*parts: np.ndarray) -> np.ndarray:
    """A number for each sample of these arrays in turn, from 0, which only identical samples share.

    Whole samples are compared only where a fingerprint of a few columns repeats.
    """
    parts = tuple(map(flat, parts))
    random = np.random.default_rng(0)
    columns = np.sort(random.permutation(parts[0].shape[1])[:64])
    factors = random.integers(2**63, size=len(columns), dtype=np.uint64) * np.uint64(2) + np.uint64(1)

    def fingerprints(rows: np.ndarray) -> np.ndarray:
        bits = _comparable(rows.take(columns, axis=1)).view(np.uint64)
        return (bits ^ (bits >> np.uint64(32))) @ factors

    blocks = [x[block] for x in parts for block in parallel.blocks(len(x), 4096)]
    prints = np.concatenate(parallel.each(fingerprints, blocks))
    _, kind, count = np.unique(prints, return_inverse=True, return_counts=True)
    start, seen = 0, dict[bytes, int]()
    for x in parts:
        doubtful = np.flatnonzero(count[kind[start : start + len(x)]] > 1)
        for block in parallel.blocks(len(doubtful), max(2**20 // x.shape[1], 1)):
            rows = _comparable(x[doubtful[block]])
            keys = (hashlib.sha256(row).digest() for row in rows)
            kind[start + doubtful[block]] = [len(count) + seen.setdefault(key, len(seen)) for key in keys]
        start += len(x)
    return np.unique(kind, return_inverse=True)[1] if seen else kind


def _comparable(rows: np.ndarray) -> np.ndarray:
    """With equal bits for equal values, whatever their type, the sign of a zero or the kind of NaN."""
    values = np.add(rows, 0.0, dtype=np.float64, order="C")
    if rows.dtype.kind == "f":
        values[np.isnan(values)] = np.inf
    return values


def is_mapped(x: object) -> bool:
    """Whether an array is, or is a view of, a memory-mapped file."""
    return isinstance(x, np.memmap) or (isinstance(x, np.ndarray) and is_mapped(x.base))


def take(x: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """The rows `ids`, which ascend. Consecutive ones are not copied."""
    if ids[-1] - ids[0] + 1 == len(ids):
        return x[ids[0] : ids[-1] + 1]
    limits.need_memory(
        len(ids) * x[0].nbytes, f"Taking {len(ids):,} samples", "Use fewer, or --split ordered."
    )
    return x[ids]


def parse_shape(shape: str | Sequence[int] | None) -> tuple[int, ...] | None:
    if shape is None:
        return None
    sizes = re.split("[,x]", shape) if isinstance(shape, str) else np.ravel(shape).tolist()
    if len(sizes) not in (2, 3) or not all(re.fullmatch(r"\s*[1-9]\d{0,8}\s*", str(size)) for size in sizes):
        raise KnnlabError(f"--image-shape is {shape!r}. Give H,W or H,W,C in whole numbers, such as 28,28.")
    parsed = tuple(map(int, sizes))
    return parsed[:2] if parsed[2:] == (1,) else parsed


def shape_text(shape: Sequence[int]) -> str:
    """A sample's shape in words."""
    return f"{shape[0]:,} values" if len(shape) == 1 else " x ".join(map(str, shape))


def _smallest_type(x: np.ndarray) -> type:
    if x.dtype.kind == "f":
        return np.float32 if x.itemsize <= 4 else np.float64
    low, high = int(x.min()), int(x.max())
    if low >= 0 and high <= 255:
        return np.uint8
    return np.float32 if max(-low, high) <= 2**24 else np.float64


def _check_finite(x: np.ndarray, what: str, columns: Sequence[str] | None) -> None:
    limit = np.float64(limits.MAX_MAGNITUDE)

    def sound(block: slice) -> bool:
        values = x[block].ravel("K")
        with np.errstate(all="ignore"):  # one pass clears nearly all data
            return bool(values @ values < limit or (-limit <= values.min() and values.max() <= limit))

    blocks = parallel.blocks(len(x), max(1, 2**22 // x[0].size))
    for block, ok in zip(blocks, parallel.each(sound, blocks)):
        if not ok:
            rows = flat(x[block])
            row, column = np.argwhere(~(np.abs(rows) <= limit))[0]
            value = str(rows[row, column]).replace("nan", "NaN")
            raise KnnlabError(
                f"{what} has {value} at row {block.start + row}, column "
                f"{repr(columns[column]) if columns else column} (counting from 0). Fill or drop it: "
                f"values must be finite and within ±{limit:g}."
            )
