"""Hashes that say when two runs share their data, or their evaluated samples."""

import hashlib
import json
from typing import Any

import numpy as np

from knnlab.core import parallel
from knnlab.datasets import Dataset


def data_id(data: Dataset) -> str:
    parts: list[Any] = [data.classes, data.columns]
    for split in data.splits.values():
        names = None if split.names is None else split.names.tolist()
        parts += [split.x.shape, _rows(split.x), _rows(split.y), names]
    return _digest([*parts, data.levels] if data.levels else parts)


def eval_id(data: Dataset, sample_split: str, ids: np.ndarray) -> str:
    """Of the evaluated samples' ids, values and labels, whatever the training data is."""
    split = data.splits[sample_split]
    labels = np.array(data.classes, object)[split.y[ids]].tolist()
    return _digest([_rows(ids.astype(np.int64)), _rows(split.x, ids), labels])


def _digest(parts: list[Any]) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


def _rows(x: np.ndarray, ids: np.ndarray | None = None) -> list[str]:
    def of_block(block: slice) -> str:
        return hashlib.sha256(np.ascontiguousarray(x[block if ids is None else ids[block]]).data).hexdigest()

    blocks = parallel.blocks(len(x if ids is None else ids), max(2**22 // x[:1].nbytes, 1))
    return [x.dtype.str, *parallel.each(of_block, blocks)]
