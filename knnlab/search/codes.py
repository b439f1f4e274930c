"""Codes whose distances bound the true ones from below: short rows of bytes, or of float32."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from knnlab.core import parallel
from knnlab.core.jit import kernel
from knnlab.search import simd
from knnlab.search.exact import Formula, Samples, crop, kind_of
from knnlab.search.simd import ABSOLUTE, SQUARE

MAX_WIDTH = 16_384  #: later columns are left to the exact distance
MAX_STAGE = 256  #: bytes; a stage's own word is summed in float32, which is exact up to here
_MAX_POWER = 12  #: higher powers would leave float32's range
_REACH = 1e15  #: centred values are clipped here, in steps, so that no total overflows
_BLOCK_VALUES = 2**17  #: coded at one time, so that they stay in cache


class Rule(NamedTuple):
    """How codes are compared, as the kernels take it."""

    filter: int  #: the kind of total
    power: float
    floats: bool
    leading: int  #: coordinates in a box
    words: int  #: in a code
    starts: np.ndarray  #: (stages + 1,) each stage's first word
    weights: np.ndarray  #: (stages,) float32: what a stage's sum of bytes is worth in the total
    per_distance: float  #: a distance of 1 leaves two points at most this far apart


class Coded(NamedTuple):
    """Samples' codes. A reference's shifted copies follow one another."""

    codes: np.ndarray  #: (rows, words) int32
    leads: np.ndarray  #: (rows, leading) float32
    slacks: np.ndarray  #: (rows,) float32: how far a code is from its point, at most
    strays: int  #: queries that lie far outside the range of the bytes


@dataclass(frozen=True)
class Coder:
    """Centre, divide by `step` and project on `axes` to get a point; for bytes, clip and round it.

    The axes never lengthen a difference in the filter's norm, nor does clipping. So any centre,
    axes and steps give exact results; good ones give fast results.
    """

    formula: Formula
    centre: np.ndarray  #: (d,) float32, or float64 for such samples
    step: float
    ends: tuple[int, ...]  #: of the stages, in coordinates
    #: Each stage's unit for bytes, in steps: at most 1, and less only for squares. None gives floats.
    units: tuple[float, ...] | None
    lead: np.ndarray  #: the few coordinates of a point that the tree orders by
    axes: np.ndarray | None = None  #: (d, coordinates) float32; None keeps the columns

    @cached_property
    def norm(self) -> float:
        return filter_norm(self.formula.power)

    @cached_property
    def rule(self) -> Rule:
        widths = np.diff((0, *self.ends))
        words = widths if self.units is None else 1 + -(-widths // 8) * 2
        # What float32 loses in a reference's point grows with its length: at most the query's plus the distance.
        lost = self._float_error * len(self.centre) ** max(1 / 2 - 1 / self.norm, 0)
        return Rule(
            filter=kind_of(self.norm),
            power=float(self.norm),
            floats=self.units is None,
            leading=len(self.lead),
            words=int(words.sum()),
            starts=np.cumsum([0, *words]),
            weights=-2 * np.square(self.units or np.ones(len(widths))).astype(np.float32),
            per_distance=(1 + lost) / self.step,
        )

    def encode(self, samples: Samples, each: Callable, queries: bool) -> Coded:
        """`each` maps work over items, on all cores or on this one."""
        copies, (n, d) = 1 if queries else len(self.formula.shifts), samples.x.shape
        leads, slacks = np.empty((n * copies, len(self.lead)), np.float32), np.zeros(n * copies, np.float32)
        codes = np.empty((n * copies, self.rule.words), np.int32)
        centre = self.centre.astype(np.result_type(samples.x, self.centre))
        inverse, ends, units = (
            centre.dtype.type(1 / self.step),
            np.array(self.ends),
            np.array(self.units or (), np.float32),
        )

        def encode(block: slice) -> int:
            rows = slice(block.start * copies, block.stop * copies)
            points, moved = np.empty((rows.stop - rows.start, d), np.float32), np.empty(d, samples.x.dtype)
            _centre(self.formula, samples.x[block], samples.norms[block], centre, inverse, moved, points)
            if queries:  # the float32 error of both points of a pair
                slacks[rows] = (
                    2 * self._float_error * np.sqrt(np.einsum("ij,ij->i", points, points, dtype=float))
                )
            if self.axes is not None:
                points = points @ self.axes
            leads[rows] = points[:, self.lead]
            if self.units is None:
                codes[rows] = points[:, : self.ends[-1]].view(np.int32)
                return 0
            errors = np.empty(len(points), np.float32)
            _quantize(self.rule, points, ends, units, queries, codes[rows], errors)
            slacks[rows] += self._rounding(errors)
            if not queries:
                return 0
            return int(np.sum(np.abs(points[:, : ends[-1]]).max(axis=1) > 2 * simd.HALF))

        strays = sum(each(encode, parallel.blocks(n, max(max(_BLOCK_VALUES // d, 256) // copies, 1))))
        return Coded(codes, leads, slacks, strays)

    def _rounding(self, squared: np.ndarray) -> np.ndarray:
        """Bound the norm of a rounding error, given its squared length and that no part exceeds 1/2."""
        length, width = 1.001 * np.sqrt(squared), self.ends[-1]
        if self.norm <= 2:
            return length * width ** (1 / self.norm - 1 / 2)
        return np.minimum(length, 0.5 ** (1 - 2 / self.norm) * length ** (2 / self.norm))

    @cached_property
    def _float_error(self) -> float:
        """Bound the norm of what float32 loses in centring, projecting and scaling a row of length 1."""
        if self.axes is None:
            return 2.0**-21 * len(self.centre) ** max(1 / self.norm - 1 / 2, 0)
        lost = 2.0**-24 * (np.count_nonzero(self.axes, axis=0) + 8) * np.linalg.norm(self.axes, axis=0)
        return 1.01 * float(np.linalg.norm(lost, self.norm))


def filter_norm(power: float) -> float:
    """The norm in which codes are compared. It never exceeds the norm of order `power`."""
    return math.inf if power > _MAX_POWER else max(power, 1)


@kernel(_nrt=False, fastmath={"nsz", "nnan"})
def _centre(
    formula: Formula, x: np.ndarray, norms: np.ndarray, centre: np.ndarray, inverse: float,
    moved: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """Write (x - centre) / step as float32, for as many shifts as fill `out`. With `norms`, x has length 1."""
    copies, reach = len(out) // len(x), np.float32(_REACH)
    for row in range(len(out)):
        sample, point = x[row // copies], out[row]
        if len(norms):
            scale = 1 / math.sqrt(norms[row]) if norms[row] > 0 else 1.0
            for j in range(len(point)):
                point[j] = min(max(np.float32((sample[j] * scale - centre[j]) * inverse), -reach), reach)
            continue
        if row % copies:
            crop(sample, formula, row % copies, moved)
            sample = moved
        for j in range(len(point)):
            point[j] = min(max(np.float32((sample[j] - centre[j]) * inverse), -reach), reach)


@kernel(fastmath={"reassoc", "nsz", "nnan", "contract"})
def _quantize(
    rule: Rule, points: np.ndarray, ends: np.ndarray, units: np.ndarray, queries: bool,
    codes: np.ndarray, errors: np.ndarray,
) -> None:  # fmt: skip
    """Clip and round points to the words that `tiles.sift` reads, and give each one's squared rounding error."""
    square = np.float32(rule.filter == SQUARE)
    offset = np.int32(simd.OFFSET * (rule.filter == SQUARE))
    linear = np.float32(2 * offset * (not queries) + (rule.filter == ABSOLUTE))
    added, low, high = np.int32(offset * queries), np.float32(-simd.HALF), np.float32(simd.HALF - 1)
    for i in range(len(points)):
        row, start, errors[i] = codes[i].view(np.int8), 0, 0
        for stage in range(len(ends)):
            values = points[i, start : ends[stage]]
            out = row[4 * rule.starts[stage] + 4 : 4 * rule.starts[stage + 1]]
            error, own, scale = np.float32(0), np.float32(0), np.float32(1) / units[stage]
            for j in range(len(values)):
                value = min(max(values[j] * scale, low), high)
                code = np.rint(value)
                error += (value - code) * (value - code)
                own += code * (code * square + linear)
                out[j] = np.int32(code) + added
            for j in range(len(values), len(out)):
                out[j] = added
            codes[i, rule.starts[stage]] = -(np.int32(own) >> 1)
            errors[i] += error * units[stage] ** 2
            start = ends[stage]
