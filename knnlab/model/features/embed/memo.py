"""Vectors on disk, by the images' content and the weights' identity.

They are written under KNNLAB_HOME/embeddings/<data_id>/, which goes with the last run on that data.
They are read from any such folder, so a data set that gains a photo embeds only that one.
"""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import numpy as np

from knnlab.core import parallel, paths

_KEY = "S16"
_data_id: ContextVar[str | None] = ContextVar("data_id", default=None)


@contextmanager
def kept_for(data_id: str) -> Iterator[None]:
    """Keep what is embedded inside this block with that data set. Outside any, nothing is written."""
    token = _data_id.set(data_id)
    try:
        yield
    finally:
        _data_id.reset(token)


def keys_of(images: np.ndarray) -> np.ndarray:
    layout = f"{images.dtype.str}{images.shape[1:]}".encode()

    def key(image: np.ndarray) -> bytes:
        digest = hashlib.sha256(layout)
        digest.update(np.ascontiguousarray(image).data)
        return digest.digest()

    blocks = parallel.blocks(len(images), 64)
    return np.concatenate(parallel.each(lambda block: np.array([*map(key, images[block])], _KEY), blocks))


def recall(weights: str, keys: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Places among the sorted `keys`, and their vectors. A file that is damaged or gone is passed over."""
    for file in sorted(_folder().glob(f"*/{weights}-*.npy")):
        with suppress(OSError, ValueError, EOFError):
            kept = np.load(file, mmap_mode="r")
            at = np.searchsorted(keys, kept["key"]).clip(max=len(keys) - 1)
            there = keys[at] == kept["key"]
            yield at[there], kept["vector"][there]


def keep(weights: str, keys: np.ndarray, vectors: np.ndarray) -> None:
    if not (data_id := _data_id.get()):
        return
    rows = np.rec.fromarrays([keys, vectors], [("key", _KEY), ("vector", np.float32, vectors.shape[1:])])
    draft = _folder() / data_id / f"{weights}-{uuid.uuid4().hex}.part"
    with suppress(OSError):  # a read-only store or a full disk only makes the next run slower
        draft.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            np.save(file, rows)
        draft.rename(draft.with_suffix(".npy"))


def _folder() -> Path:
    return paths.home() / "embeddings"
