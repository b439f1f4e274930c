"""Codes whose distances bound the true ones from below: short rows of bytes, or of float32."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from knnlab.core import parallel
from knnlab.core.jit import kernel
from knnlab.search.exact import Formula, Samples, crop, kind_of, squared_length
from knnlab.search.words import copy_floats, quantize

MAX_WIDTH = 16_384  #: later columns are left to the exact distance
MAX_STAGE = 256  #: bytes; a stage's own word is summed in float32, which is exact up to here
_MAX_POWER = 12  #: higher powers would leave float32's range
_REACH = 1e15  #: centred values are clipped here, in steps, so that no total overflows
_PLAIN_VALUES, _PROJECTED_VALUES = 2**21, 2**17  #: coded at one time; the latter must stay in cache


class Sieve(NamedTuple):
    """How codes are compared, as the kernels take it."""

    filter: int  #: the kind of total
    power: float
    floats: bool
    products: bool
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


@dataclass(frozen=True, eq=False)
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
    #: Whether floats are multiplied, for squares. That is quicker, but blurs distances far from the centre.
    products: bool = False

    @cached_property
    def norm(self) -> float:
        return filter_norm(self.formula.power)

    @cached_property
    def sieve(self) -> Sieve:
        widths = np.diff((0, *self.ends))
        words = 1 + (widths if self.units is None else -(-widths // 8) * 2)
        # What float32 loses in a reference's point grows with its length: at most the query's plus the distance.
        lost = self._float_error * len(self.centre) ** max(1 / 2 - 1 / self.norm, 0)
        return Sieve(
            filter=kind_of(self.norm),
            power=float(self.norm),
            floats=self.units is None,
            products=self.products,
            leading=len(self.lead),
            words=int(words.sum()),
            starts=np.cumsum([0, *words]),
            weights=-2 * np.square(self.units or np.ones(len(widths))).astype(np.float32),
            per_distance=(1 + lost) / self.step,
        )

    def encode(self, samples: Samples, each: Callable, queries: bool) -> Coded:
        """`each` maps work over items, on all cores or on this one."""
        copies, (n, d) = 1 if queries else len(self.formula.shifts), samples.x.shape
        rows = n * copies
        codes, leads = (
            np.empty((rows, self.sieve.words), np.int32),
            np.empty((rows, len(self.lead)), np.float32),
        )
        errors, lengths = np.zeros((2, rows), np.float32)
        centre = self.centre.astype(np.result_type(samples.x, self.centre))
        scaling = _Scaling(self.formula, centre, centre.dtype.type(1 / self.step))
        coding = _Coding(
            self.sieve,
            self.lead,
            np.array((0, *self.ends)),
            1 / np.array(self.units or (), np.float32),
            queries,
        )

        def encode(block: slice) -> None:
            part, x, norms = (
                slice(block.start * copies, block.stop * copies),
                samples.x[block],
                samples.norms[block],
            )
            out = codes[part].view(np.int8), leads[part], errors[part]
            # Without axes, each point is coded as soon as it is made, while the next sample is fetched.
            points = np.empty((1 if self.axes is None else len(out[0]), d), np.float32)
            _place(
                scaling,
                x,
                norms,
                np.empty(d, x.dtype),
                points,
                lengths[part],
                coding,
                self.axes is None,
                *out,
            )
            if self.axes is not None:
                _code_all(coding, points @ self.axes, *out)

        size = _PLAIN_VALUES // d if self.axes is None else max(_PROJECTED_VALUES // d, 256)
        list(each(encode, parallel.blocks(n, max(size // copies, 1))))
        slacks = self._rounding(errors)
        if not queries:
            return Coded(codes, leads, slacks, strays=0)
        lengths = np.sqrt(lengths)
        strays = int(np.sum(lengths > 256 * math.sqrt(d))) if self.units else 0
        return Coded(codes, leads, slacks + np.float32(2 * self._float_error) * lengths, strays)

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


class _Scaling(NamedTuple):
    formula: Formula
    centre: np.ndarray
    inverse: float  #: of the step, in the centre's type


class _Coding(NamedTuple):
    sieve: Sieve
    lead: np.ndarray
    starts: np.ndarray  #: (stages + 1,) each stage's first coordinate
    scales: np.ndarray  #: the inverses of the stages' units
    queries: bool


@kernel(_nrt=False, fastmath={"nsz", "nnan"})
def _place(
    scaling: _Scaling, x: np.ndarray, norms: np.ndarray, moved: np.ndarray, points: np.ndarray,
    lengths: np.ndarray, coding: _Coding, now: bool, codes: np.ndarray, leads: np.ndarray, errors: np.ndarray,
) -> None:  # fmt: skip
    """Make (x - centre) / step in float32 for each shift, and keep it or code it `now`.

    With `norms`, x has length 1. Queries' points get their squared `lengths`.
    """
    (formula, centre, inverse), copies, reach = scaling, len(codes) // len(x), np.float32(_REACH)
    for row in range(len(codes)):
        sample, point = x[row // copies if copies > 1 else row], points[0 if now else row]
        if len(norms):
            scale = 1 / math.sqrt(norms[row]) if norms[row] > 0 else 1.0
            for j in range(len(point)):
                point[j] = min(max(np.float32((sample[j] * scale - centre[j]) * inverse), -reach), reach)
        else:
            if copies > 1:
                crop(sample, formula, row % copies, moved)
                sample = moved
            for j in range(len(point)):
                point[j] = min(max(np.float32((sample[j] - centre[j]) * inverse), -reach), reach)
        if coding.queries:
            lengths[row] = squared_length(point)
        if now:
            errors[row] = _code(coding, point, codes[row], leads[row])


@kernel(_nrt=False)
def _code_all(
    coding: _Coding, points: np.ndarray, codes: np.ndarray, leads: np.ndarray, errors: np.ndarray
) -> None:
    for row in range(len(points)):
        errors[row] = _code(coding, points[row], codes[row], leads[row])


@kernel(inline="always")
def _code(coding: _Coding, point: np.ndarray, code: np.ndarray, leads: np.ndarray) -> np.float32:
    """Write the words that `tiles.sift` reads. Returns the squared rounding error."""
    sieve, lead, starts, scales, queries = coding
    for at in range(len(lead)):
        leads[at] = point[lead[at]]
    error = np.float32(0)
    for stage in range(len(sieve.weights)):
        values, out = point[starts[stage] : starts[stage + 1]], code[4 * sieve.starts[stage] :]
        if sieve.floats:
            # A float32 sum of w products and the own words is off by at most (w + 3) 2^-24 (x² + q²).
            own = squared_length(values) * ((len(values) + 8) * 2.0**-24 - 0.5) if sieve.products else 0.0
            copy_floats(values, len(values), own, out)
        else:
            error += (
                quantize(values, len(values), scales[stage], sieve.filter, queries, out) / scales[stage] ** 2
            )
    return error
