"""Rows of a memory-mapped file, named so that another machine which sees the file can read them itself."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Mapped:
    file: str
    offset: int
    shape: tuple[int, ...]
    dtype: str
    stamp: tuple  #: tells this file from another of its name

    @classmethod
    def of(cls, x: np.ndarray) -> "Mapped | None":
        """None unless x is one stretch of a file that is mapped for reading only."""
        whole = x
        while isinstance(whole.base, np.ndarray):
            whole = whole.base
        if not (
            isinstance(whole, np.memmap) and whole.filename and whole.mode == "r" and x.flags.c_contiguous
        ):
            return None
        file, offset = str(whole.filename), whole.offset + x.ctypes.data - whole.ctypes.data
        return cls(file, offset, x.shape, x.dtype.str, _stamp(file, x)) if Path(file).exists() else None

    def open(self) -> np.ndarray | None:
        """The rows, or None if the file is missing here, or is another."""
        try:
            x = np.memmap(self.file, np.dtype(self.dtype), "r", self.offset, self.shape)
        except (OSError, ValueError):
            return None
        return x if _stamp(self.file, x) == self.stamp else None


def _stamp(file: str, x: np.ndarray) -> tuple:
    status = Path(file).stat()
    return status.st_size, status.st_mtime_ns, hashlib.sha256(x[:: len(x) // 64 + 1].tobytes()).digest()
