"""Run fitted steps over a data set, block by block, on all cores."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from knnlab.core import limits, parallel, progress
from knnlab.core.errors import KnnlabError

_BLOCK_VALUES = 2**16  # a block and its temporaries stay in a core's cache


@dataclass(frozen=True)
class AtOnce:
    """A map that takes all the samples in one call."""

    function: Callable[[np.ndarray], np.ndarray]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.function(x)


@dataclass(frozen=True)
class Chain:
    """Maps from block to block, applied in turn. A sample's result does not depend on its block."""

    maps: tuple[Callable[[np.ndarray], np.ndarray], ...] = ()

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if not self.maps:
            return x
        for at, apply in enumerate(self.maps):
            if isinstance(apply, AtOnce):
                return Chain(self.maps[at + 1 :])(apply(Chain(self.maps[:at])(x)))
        blank = np.zeros((1, *x.shape[1:]), x.dtype)
        first = self.block(x[:1] if len(x) else blank)
        limits.need_memory(len(x) * first.nbytes, "Holding the features", "Use a subset, or end with pca:N.")
        out = np.empty((len(x), *first.shape[1:]), first.dtype)

        def fill(rows: slice) -> int:
            out[rows] = self.block(x[rows])
            return rows.stop - rows.start

        blocks = parallel.blocks(len(x), max(1, _BLOCK_VALUES // max(blank.size, first.size)))
        with progress.task("Features", len(x)) as advance:
            for done in parallel.imap(fill, blocks):
                advance(done)
        return out

    def block(self, x: np.ndarray) -> np.ndarray:
        """Transform a few samples, on the calling thread."""
        x = np.ascontiguousarray(x)  # NumPy's sums round differently in another layout
        with np.errstate(over="ignore", invalid="ignore"):
            for apply in self.maps:
                x = apply(x)
        if not np.isfinite(x).all():
            raise KnnlabError("The feature steps overflow on these values. Start the steps with normalize.")
        return x


@dataclass(frozen=True)
class Lazy:
    """Samples after a chain, computed as they are read, so that fitting holds no copy of them."""

    chain: Chain
    x: np.ndarray

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.chain.block(self.x[rows])


def float_type(x: np.ndarray) -> type:
    """The type of a step's result on vectors: float64 keeps its precision."""
    return np.float64 if x.dtype == np.float64 else np.float32


def with_channels(images: np.ndarray) -> np.ndarray:
    """Images in the one form that kernels are compiled for: (n, h, w, c), float32, writable."""
    images = np.require(images, np.float32, ["C", "W", "E"])
    return images if images.ndim == 4 else images.reshape(*images.shape, 1)
