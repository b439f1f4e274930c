"""The exact cost of a pair: in integers for bytes, else in float64, summed in a fixed order."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from knnlab.core import parallel
from knnlab.core.jit import inner, kernel
from knnlab.search.lists import Best, offer
from knnlab.search.measure import Folds, Measure
from knnlab.search.simd import (
    ABSOLUTE,
    F64,
    I8,
    I16,
    I32,
    I64,
    PEAK,
    POWER,
    PRODUCT,
    SQUARE,
    Vectors,
    written,
)

NO_FOLDS = Folds(np.empty(0, np.int32), np.empty(0, np.int32))


class Formula(NamedTuple):
    """A measure on samples of one shape, as the kernels take it."""

    kind: int  #: of sum; PRODUCT is the cosine distance
    power: float
    shifts: np.ndarray  #: (copies, 2) moves down and right; the first is no move
    height: int
    channels: int

    @classmethod
    def of(cls, measure: Measure, shape: tuple[int, ...]) -> "Formula":
        kind = PRODUCT if measure.cosine else kind_of(measure.power)
        return cls(kind, float(measure.power), measure.shifts, shape[0], math.prod(shape[2:]))


class Samples(NamedTuple):
    x: np.ndarray  #: (n, d)
    norms: np.ndarray  #: (n,) squared lengths, under the cosine distance; else empty
    folds: np.ndarray  #: (n,), or empty

    @classmethod
    def of(
        cls, x: np.ndarray, formula: Formula, folds: np.ndarray = NO_FOLDS.queries, each: Callable = map
    ) -> "Samples":
        """One layout and one flag for all inputs, so that each kernel is compiled once for each type."""
        x = np.require(np.asarray(x), requirements=["C", "A"]).view()
        x.flags.writeable = False
        norms = np.empty(len(x) if formula.kind == PRODUCT else 0)
        list(
            each(
                lambda part: _squared_norms(x[part], norms[part]),
                parallel.blocks(len(norms), 2**21 // x.shape[1] + 1),
            )
        )
        return cls(x, norms, folds)


def refining(formula: Formula, x: np.ndarray) -> float:
    """About how many cycles one exact distance takes."""
    per_value = 0.15 if x.dtype == np.uint8 else 0.6
    if formula.kind == POWER:
        per_value = 60 if formula.power % 1 else 0.8
    return 40 + x.shape[1] * per_value * (2 if len(formula.shifts) > 1 else 1)


def kind_of(power: float) -> int:
    return {2: SQUARE, 1: ABSOLUTE, math.inf: PEAK}.get(power, POWER)


@intrinsic(prefer_literal=True)
def _reduce(_: Any, kind: Any, x: Any, y: Any, d: Any, power: Any) -> Any:
    """Reduce two rows of length d. `power` is a whole number, and matters to POWER alone."""
    if not isinstance(kind, types.IntegerLiteral):
        return None
    which, whole = kind.literal_value, x.dtype == y.dtype == types.uint8 and kind.literal_value != POWER
    count = (
        64 if whole else 16
    )  # d is at most a million, so the 16 unsigned whole-number lanes cannot overflow

    def term(v: Vectors, power: ir.Value, x: ir.Value, y: ir.Value) -> ir.Value:
        b = v.b
        if whole:
            if which != PRODUCT:
                x = y = b.sub(v.lanewise("umax", x, y), v.lanewise("umin", x, y))
            if which == PEAK:
                return x
            x, y, low, eight = v.view(x, I16), v.view(y, I16), v.splat(I16(255), 32), v.splat(I16(8), 32)
            if which == ABSOLUTE:
                y = v.splat(I16(0x0101), 32)
            return b.add(v.dot2(b.and_(x, low), b.and_(y, low)), v.dot2(b.lshr(x, eight), b.lshr(y, eight)))
        x, y = (v.convert(b.uitofp if z.type.element == I8 else b.fpext, z, F64) for z in (x, y))
        if which == PRODUCT:
            return b.fmul(x, y)
        gap = b.fsub(x, y)
        if which != POWER:
            return b.fmul(gap, gap) if which == SQUARE else v.lanewise("fabs", gap)
        product = v.variable(gap)
        with cgutils.for_range(b, power, start=I64(1)):
            b.store(b.fmul(b.load(product), gap), product)
        return v.lanewise("fabs", b.load(product))

    def body(v: Vectors, _: Any, x: Any, y: Any, d: Any, power: Any) -> ir.Value:
        def join(x: ir.Value, y: ir.Value) -> ir.Value:
            if which == PEAK:
                return v.lanewise("umax", x, y) if whole else v.larger(x, y)
            return b.add(x, y) if whole else b.fadd(x, y)

        b = v.b
        rest = b.urem(d, I64(count))
        end = b.sub(d, rest)
        total = v.variable(
            term(v, power, v.load_first(x, end, count, rest), v.load_first(y, end, count, rest))
        )
        with cgutils.for_range_slice(b, I64(0), end, I64(count)) as (at, _):
            b.store(join(b.load(total), term(v, power, v.load(x, at, count), v.load(y, at, count))), total)
        if not whole:
            return v.fold(join, b.load(total))
        return b.uitofp(
            v.fold(join, b.load(total) if which == PEAK else v.convert(b.zext, b.load(total), I64)), F64
        )

    return types.float64(kind, x, y, types.int64, types.int64), written(body)


@intrinsic
def prefetch(_: Any, x: Any, i: Any, d: Any) -> Any:
    """Start fetching row x[i] of length d, or its first 4 KB. The row need not exist."""

    def body(v: Vectors, data: Any, i: Any, d: Any) -> None:
        b = v.b
        row = b.bitcast(b.gep(data, [b.mul(i, d)]), I8.as_pointer())
        size = b.mul(d, I64(x.dtype.bitwidth // 8))
        size = b.select(b.icmp_signed("<", size, I64(4096)), size, I64(4096))
        with cgutils.for_range_slice(b, I64(0), size, I64(64)) as (at, _):
            v.call("llvm.prefetch.p0", ir.VoidType(), b.gep(row, [at]), I32(0), I32(3), I32(1))

    return types.void(x, types.int64, types.int64), written(body)


@inner
def squared_length(x: np.ndarray) -> float:
    return _reduce(PRODUCT, x, x, len(x), 0)


@kernel(_nrt=False)
def _squared_norms(x: np.ndarray, norms: np.ndarray) -> None:
    for i in range(len(x)):
        norm = squared_length(x[i])
        norms[i] = norm if norm > 1e-305 else 0.0  # a smaller one has lost its digits


@inner
def crop(image: np.ndarray, formula: Formula, shift: int, out: np.ndarray) -> None:
    """Write an image, moved by one of the formula's shifts. What leaves the frame is lost."""
    d = len(image)
    line = d // formula.height
    right = formula.shifts[shift, 1] * formula.channels
    offset = formula.shifts[shift, 0] * line + right
    start, stop = min(max(offset, 0), d), max(min(d + offset, d), 0)
    for j in range(start):
        out[j] = 0
    for j in range(stop - start):
        out[np.uint64(start + j)] = image[np.uint64(start + j - offset)]
    for j in range(d - stop):
        out[np.uint64(stop + j)] = 0
    for column in range(min(abs(right), line)):
        for j in range(column if right > 0 else line - 1 - column, d, line):
            out[np.uint64(j)] = 0


@inner
def _minkowski(x: np.ndarray, y: np.ndarray, power: float) -> float:
    scale, d = 1.0, len(x)
    total = _reduce(POWER, x, y, d, int(power)) if power % 1 == 0 else 0.0
    for attempt in range(2):
        if 1e-280 < total < np.inf:
            break
        if attempt:  # the powers left float64's range
            scale = _reduce(PEAK, x, y, d, 0)
        total = 0.0
        for at in range(d):
            gap = abs(np.float64(x[at]) - np.float64(y[at]))
            if gap > 0:
                total += (gap / scale) ** power
    return scale * total ** (1 / power)


@kernel(inline="always")
def pair_cost(
    formula: Formula, refs: Samples, i: int, shift: int, queries: Samples, query: int, moved: np.ndarray
) -> float:
    """The cost of one shift of reference i for a query. `moved` is room for a sample."""
    x, y, d = refs.x[np.uint64(i)], queries.x[np.uint64(query)], len(moved)
    if shift:
        crop(x, formula, shift, moved)
        return _reduce(SQUARE, moved, y, d, 0)
    if formula.kind == SQUARE:
        return _reduce(SQUARE, x, y, d, 0)
    if formula.kind == ABSOLUTE:
        return _reduce(ABSOLUTE, x, y, d, 0)
    if formula.kind == PEAK:
        return _reduce(PEAK, x, y, d, 0)
    if formula.kind == POWER:
        return _minkowski(x, y, formula.power)
    lengths = math.sqrt(refs.norms[i] * queries.norms[query])  # exact for twins
    if lengths < 1e-140:
        lengths = math.sqrt(refs.norms[i]) * math.sqrt(queries.norms[query])
    return max(1 - _reduce(PRODUCT, x, y, d, 0) / lengths, 0.0) if lengths else 1.0


@kernel(_nrt=False)
def compare_all(
    formula: Formula, refs: Samples, first: int, queries: Samples, best: Best, moved: np.ndarray
) -> None:
    """Brute force: offer every query each of `refs` outside its fold. Their indices begin at `first`."""
    copies = len(formula.shifts)
    for i in range(len(refs.x)):
        for query in range(len(queries.x)):
            if len(refs.folds) == 0 or refs.folds[i] != queries.folds[query]:
                for shift in range(copies):
                    cost = pair_cost(formula, refs, i, shift, queries, query, moved)
                    if cost <= best.costs[query, 0]:
                        offer(best.costs[query], best.rows[query], cost, (first + i) * copies + shift, copies)
