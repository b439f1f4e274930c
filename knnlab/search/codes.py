"""Byte codes whose distances bound the true ones from below."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knnlab.core import parallel
from knnlab.search import kernels
from knnlab.search.measure import Measure
from knnlab.search.simd import ABSOLUTE, PANEL, PEAK, POWER, PRODUCT, ROWS, SQUARE

MAX_WIDTH = 16_384  #: longer codes would overflow the filter's 32-bit sums
_MAX_POWER = 12  #: higher powers of a byte would overflow its float32 sums
_BLOCK_VALUES = 2**17
_NO_NORMS = np.empty(0)


@dataclass(frozen=True)
class Coder:
    """Centre, project on `axes`, divide by `step`, clip and round.

    The axes never lengthen a difference in the filter's norm, nor does clipping. So any centre,
    axes and step give exact results; good ones give fast results.
    """

    measure: Measure
    shape: tuple[int, ...]  #: of a sample
    centre: np.ndarray
    step: float
    axes: np.ndarray | None  #: (d, width) float32; None keeps the coordinates

    @property
    def width(self) -> int:
        return min(len(self.centre), MAX_WIDTH) if self.axes is None else self.axes.shape[1]

    @cached_property
    def rule(self) -> kernels.Rule:
        kinds = {2: SQUARE, 1: ABSOLUTE, math.inf: PEAK}
        power = self.measure.power
        refine = PRODUCT if self.measure.cosine else kinds.get(power, POWER)
        return kernels.Rule(
            kinds.get(filter_norm(power), POWER), refine, float(power), self.step,
            self.measure.shifts, self.shape[0], math.prod(self.shape[2:]),
        )  # fmt: skip

    def references(self, x: np.ndarray) -> kernels.Coded:
        """Code (n, d) samples and their shifted copies, on this thread."""
        return self._encode(x, queries=False)

    def queries(self, x: np.ndarray) -> kernels.Coded:
        """Code (m, d) samples, on all cores."""
        return self._encode(x, queries=True)

    def _encode(self, x: np.ndarray, queries: bool) -> kernels.Coded:
        x = read_only(x)
        copies, lanes = (1, 1) if queries else (len(self.rule.shifts), PANEL)
        panels = len(x) + ROWS if queries else -(-len(x) * copies // PANEL)
        codes = aligned_zeros((panels, -(-self.width // 4), lanes))
        sums = np.zeros(panels * lanes, np.int32)
        norms = kernels.squared_norms(x) if self.measure.cosine else _NO_NORMS

        def encode(block: slice) -> float:
            rows = read_only(kernels.shifted_copies(x[block], self.rule)) if copies > 1 else x[block]
            points = np.empty(rows.shape, np.float32)
            longest = kernels.centred(rows, norms[block], self.centre, self.step, points)
            if self.axes is not None:
                points = points @ self.axes
            error = kernels.quantize(points, self.rule.filter, queries, codes, sums, block.start * copies)
            return self._rounding(error) + longest * self._float_error

        size = max(1, max(_BLOCK_VALUES // x.shape[1], 128) // copies)
        blocks = parallel.blocks(len(x), size) if self.width else []
        slack = max((parallel.imap if queries else map)(encode, blocks), default=0.0)
        return kernels.Coded(x, norms, codes, sums, slack)

    def _rounding(self, squared: float) -> float:
        """Bound the norm of a rounding error, given its squared length and that no part exceeds 1/2."""
        norm, length = filter_norm(self.measure.power), 1.001 * math.sqrt(squared)
        if norm <= 2:
            return length * self.width ** (1 / norm - 1 / 2)
        return min(length, 0.5 ** (1 - 2 / norm) * length ** (2 / norm))

    @cached_property
    def _float_error(self) -> float:
        """Bound the norm of what float32 loses in centring and projecting a row of length 1."""
        norm = filter_norm(self.measure.power)
        if self.axes is None:
            return 2.0**-22 * self.width ** max(1 / norm - 1 / 2, 0)
        lengths = np.linalg.norm(self.axes, axis=0)
        return 2.0**-24 * (len(self.centre) + 4) * float(np.linalg.norm(lengths.astype(float), norm))


def filter_norm(power: float) -> float:
    """The norm in which codes are compared. It never exceeds the norm of order `power`."""
    return math.inf if power > _MAX_POWER else max(power, 1)


def read_only(x: np.ndarray) -> np.ndarray:
    """One layout and one flag for all inputs, so that each kernel is compiled once for each type."""
    view = np.require(np.asarray(x), requirements=["C", "A"]).view()
    view.flags.writeable = False
    return view


def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """int32 zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    buffer = np.zeros(size + 16, np.int32)
    skip = -buffer.ctypes.data % 64 // 4
    return buffer[skip : skip + size].reshape(shape)
