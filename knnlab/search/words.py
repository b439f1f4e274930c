"""Writing the words that `tiles.sift` reads: from a point, and from rows of codes into a panel."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from knnlab.search.simd import (
    ABSOLUTE,
    F32,
    I8,
    I32,
    I64,
    LANES,
    OFFSET,
    SQUARE,
    Vectors,
    half_range,
    written,
)
from knnlab.search.tiles import PANEL

_AT_ONCE = max(LANES, 8)
#: Adding this rounds a small float32 to a whole number, and leaves that number in its low bits.
_ROUNDER = 1.5 * 2**23


@intrinsic
def quantize(_: Any, values: Any, width: Any, scale: Any, kind: Any, query: Any, out: Any) -> Any:
    """Scale, clip and round values[:width] to a stage: its own word, then bytes, filled up to a multiple of 8.

    Returns the squared rounding error.
    """

    def body(v: Vectors, values: Any, width: Any, scale: Any, kind: Any, query: Any, out: Any) -> Any:
        b, zeros = v.b, ir.VectorType(F32, _AT_ONCE)(None)
        square, absolute = (b.icmp_signed("==", kind, I64(known)) for known in (SQUARE, ABSOLUTE))
        # A query's bytes carry the offset, and a reference's own word takes it out of the products.
        rounder = b.select(b.and_(square, query), F32(_ROUNDER + OFFSET), F32(_ROUNDER))
        linear = b.select(square, b.select(query, F32(0), F32(2 * OFFSET)), b.uitofp(absolute, F32))
        half = b.select(square, F32(half_range(SQUARE)), F32(half_range(ABSOLUTE)))
        scale, rounder, linear, squared, low, high = (
            v.splat(each, _AT_ONCE)
            for each in (scale, rounder, linear, b.uitofp(square, F32), b.fneg(half), b.fsub(half, F32(1)))
        )
        error, own = v.variable(zeros), v.variable(zeros)

        def rounded(loaded: ir.Value) -> ir.Value:
            value = v.smaller(v.larger(b.fmul(loaded, scale), low), high)
            raised = b.fadd(value, rounder)
            code = b.fsub(raised, rounder)
            gap = b.fsub(value, code)
            b.store(v.lanewise("fmuladd", gap, gap, b.load(error)), error)
            b.store(
                v.lanewise("fmuladd", code, v.lanewise("fmuladd", code, squared, linear), b.load(own)), own
            )
            return v.convert(b.trunc, v.view(raised, I32), I8)

        codes, whole = b.gep(out, [I64(4)]), b.and_(width, I64(-_AT_ONCE))
        with cgutils.for_range_slice(b, I64(0), whole, I64(_AT_ONCE)) as (at, _):
            v.store(rounded(v.load(values, at, _AT_ONCE)), codes, at)
        with cgutils.for_range_slice(b, whole, width, I64(8)) as (at, _):
            left = b.sub(width, at)
            used = b.select(b.icmp_signed("<", left, I64(8)), left, I64(8))
            v.store(v.pick(rounded(v.load_first(values, at, _AT_ONCE, used)), range(8)), codes, at)
        halved = b.ashr(b.fptosi(v.fold(b.fadd, b.load(own)), I32), I32(1))
        b.store(b.neg(halved), b.bitcast(out, I32.as_pointer()))
        return v.fold(b.fadd, b.load(error))

    return types.float32(values, types.int64, types.float32, types.int64, types.boolean, out), written(body)


@intrinsic
def copy_floats(_: Any, values: Any, width: Any, own: Any, out: Any) -> Any:
    """Write a stage of floats to an array of bytes: its own word, then values[:width]."""

    def body(v: Vectors, values: Any, width: Any, own: Any, out: Any) -> None:
        v.b.store(own, v.b.bitcast(out, F32.as_pointer()))
        cgutils.raw_memcpy(v.b, v.b.gep(out, [I64(4)]), values, width, 4)

    return types.void(values, types.int64, types.float32, out), written(body)


@intrinsic
def transpose(_: Any, codes: Any, words: Any, rows: Any, word: Any, panel: Any) -> Any:
    """Copy eight words, from `word`, of codes[rows[:PANEL]] into the lanes of a (words, PANEL) panel."""

    def body(v: Vectors, codes: Any, words: Any, rows: Any, word: Any, panel: Any) -> None:
        b = v.b
        with cgutils.for_range_slice(b, I64(0), I64(PANEL), I64(8)) as (lane, _):
            starts = (b.mul(b.sext(v.item(rows, b.add(lane, I64(at))), I64), words) for at in range(8))
            square = [v.load(codes, b.add(start, word), 8) for start in starts]
            for _ in range(3):  # three perfect shuffles
                halves = ([0, 8, 1, 9, 2, 10, 3, 11], [4, 12, 5, 13, 6, 14, 7, 15])
                square = [v.pick(square[at], half, square[at + 4]) for at in range(4) for half in halves]
            for at, column in enumerate(square):
                v.store(column, panel, b.add(b.mul(b.add(word, I64(at)), I64(PANEL)), lane))

    return types.void(codes, types.int64, rows, types.int64, panel), written(body)
