"""The filter's innermost loops: a box against 32 queries, and a few queries against 32 references.

All of them sum the same kind of total, a lower bound that `pools.limit_for` turns a distance into.
"""

from collections.abc import Callable
from functools import partial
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
    PEAK,
    POWER,
    PRODUCT,
    SQUARE,
    Vectors,
    written,
)

PANEL = 32  #: references that are coded side by side, and a leaf of the tree
ROWS = 6 if LANES == 16 else 2  #: queries in a tile: about as many as the registers hold
_KINDS = SQUARE, ABSOLUTE, PEAK, POWER
_FLOATS = ir.VectorType(F32, PANEL)


def _add_gaps(v: Vectors, kind: int, power: ir.Value, total: ir.Value, gaps: ir.Value) -> ir.Value:
    """Add one coordinate's differences to the totals.

    POWER adds nearly |gap|**power, and at most 1.062 times it: a float's bits are close to its
    logarithm, so scaling the bits raises it to a power.
    """
    b = v.b
    if kind == SQUARE:
        return v.lanewise("fmuladd", gaps, gaps, total)
    gaps = v.lanewise("fabs", gaps)
    if kind == POWER:
        one, highest = (v.splat(F32(exponent * 2**23), PANEL) for exponent in (127, 230))
        logarithm = b.fsub(b.sitofp(v.view(gaps, I32), _FLOATS), one)
        bits = v.lanewise("fmuladd", logarithm, v.splat(power, PANEL), one)
        gaps = v.view(v.convert(b.fptosi, v.smaller(v.larger(bits, _FLOATS(None)), highest), I32), F32)
    return v.larger(total, gaps) if kind == PEAK else b.fadd(total, gaps)


def _by_kind(v: Vectors, kind: ir.Value, body: Callable[[int], ir.Value], kinds: tuple = _KINDS) -> ir.Value:
    """Write `body` once for each kind of total, and run the one that `kind` names."""
    result = v.variable(I64(0))
    for known in kinds:
        with v.b.if_then(v.b.icmp_signed("==", kind, I64(known))):
            v.b.store(body(known), result)
    return v.b.load(result)


def _mask(v: Vectors, lanes: ir.Value) -> ir.Value:
    return v.b.zext(v.b.bitcast(lanes, I32), I64)


@intrinsic
def near_box(
    _: Any, sieve: Any, boxes: Any, box: Any, leads: Any, group: Any, limits: Any, first: Any
) -> Any:
    """A bit for each query of leads[group] that boxes[box] is within the limit of. Theirs start at limits[first]."""

    def body(
        v: Vectors, sieve: Any, boxes: Any, box: Any, leads: Any, group: Any, limits: Any, first: Any
    ) -> Any:
        b, power = v.b, v.b.fptrunc(sieve.power, F32)
        lows = b.gep(boxes, [b.mul(box, b.mul(sieve.leading, I64(2)))])
        highs = b.gep(lows, [sieve.leading])
        points = b.gep(leads, [b.mul(group, b.mul(sieve.leading, I64(PANEL)))])

        def test(kind: int) -> ir.Value:
            total = v.variable(_FLOATS(None))
            with cgutils.for_range(b, sieve.leading) as axis:
                low, high = (v.splat(v.item(side, axis.index), PANEL) for side in (lows, highs))
                point = v.load(points, b.mul(axis.index, I64(PANEL)), PANEL)
                gaps = b.fsub(point, v.smaller(v.larger(point, low), high))
                b.store(_add_gaps(v, kind, power, b.load(total), gaps), total)
            return _mask(v, b.fcmp_ordered("<=", b.load(total), v.load(limits, first, PANEL)))

        return _by_kind(v, sieve.filter, test)

    return types.int64(sieve, boxes, types.int64, leads, types.int64, limits, types.int64), written(body)


@intrinsic
def in_ring(_: Any, homes: Any, first: Any, panel: Any, inner: Any, outer: Any) -> Any:
    """A bit for each of the 32 queries from `first` that has inner <= home ^ panel < outer."""

    def body(v: Vectors, homes: Any, first: Any, *numbers: Any) -> Any:
        panel, inner, outer = (v.splat(number, PANEL) for number in numbers)
        apart = v.b.xor(v.load(homes, first, PANEL), panel)
        return _mask(v, v.b.and_(v.b.icmp_signed(">=", apart, inner), v.b.icmp_signed("<", apart, outer)))

    return types.int64(homes, types.int64, types.int32, types.int32, types.int32), written(body)


@intrinsic
def within(_: Any, totals: Any, slot: Any, limit: Any) -> Any:
    """A bit for each of totals[slot] that is at most `limit`."""

    def body(v: Vectors, totals: Any, slot: Any, limit: Any) -> Any:
        row = v.load(totals, v.b.mul(slot, I64(PANEL)), PANEL)
        return _mask(v, v.b.fcmp_ordered("<=", row, v.splat(limit, PANEL)))

    return types.int64(totals, types.int64, types.float32), written(body)


@intrinsic
def enlist(_: Any, alive: Any, count: Any, first: Any, mask: Any) -> Any:
    """Append `first` plus each bit's place to alive[:count], without a branch. Returns the new count."""

    def body(v: Vectors, alive: Any, count: Any, first: Any, mask: Any) -> Any:
        b = v.b
        places = (bytes(bit for bit in range(8) if byte >> bit & 1).ljust(8, b"\0") for byte in range(256))
        table = v.context.insert_const_bytes(b.module, b"".join(places), "knnlab_bit_places")
        for shift in range(0, PANEL, 8):
            byte = b.and_(b.lshr(mask, I64(shift)), I64(255))
            members = v.convert(b.zext, v.load(table, b.mul(byte, I64(8)), 8), I32)
            v.store(b.add(members, v.splat(b.add(first, I32(shift)), 8)), alive, count)
            count = b.add(count, b.ctpop(byte))
        return count

    return types.int64(alive, types.int64, types.int32, types.int64), written(body)


def _words(v: Vectors, panel: ir.Value, queries: list, at: ir.Value) -> tuple[ir.Value, list]:
    """One word of a panel's references, and of each query in every lane."""
    x = v.load(panel, v.b.mul(at, I64(PANEL)), PANEL)
    return x, [v.splat(v.item(query, at), PANEL) for query in queries]


def _float_sums(
    v: Vectors, kind: int, sieve: Any, words: Any, panel: Any, queries: list, before: Any
) -> list:
    """The totals after one stage of float codes: a word of the sample's own, then a value to a word.

    PRODUCT takes squares as x² + q² - 2xq, in half the operations. The own words hold minus half of the
    first two terms, less what the sum can lose to rounding.
    """
    b, power = v.b, v.b.fptrunc(sieve.power, F32)

    def word_at(at: ir.Value) -> tuple[ir.Value, list]:
        x, qs = _words(v, panel, queries, at)
        return v.view(x, F32), [v.view(q, F32) for q in qs]

    def earlier(row: int) -> ir.Value:
        return v.load(before, I64(row * PANEL), PANEL)

    own, theirs = word_at(I64(0))
    totals = [v.variable(b.fadd(own, q) if kind == PRODUCT else earlier(row)) for row, q in enumerate(theirs)]
    with cgutils.for_range(b, words, start=I64(1)) as word:
        x, qs = word_at(word.index)
        for q, total in zip(qs, totals):
            if kind == PRODUCT:
                b.store(v.lanewise("fmuladd", x, q, b.load(total)), total)
            else:
                b.store(_add_gaps(v, kind, power, b.load(total), b.fsub(x, q)), total)
    if kind != PRODUCT:
        return [b.load(total) for total in totals]
    weight = v.splat(sieve.weight, PANEL)
    return [v.lanewise("fmuladd", b.load(total), weight, earlier(row)) for row, total in enumerate(totals)]


def _byte_sums(v: Vectors, kind: int, sieve: Any, words: Any, panel: Any, queries: list, before: Any) -> list:
    """The totals after one stage of byte codes: a word of the sample's own, then four bytes to a word.

    (x - q)² = x² + q² - 2xq and |x - q| = x + q - 2 min(x, q). The own words hold minus half of the
    first two terms, rounded up, so their sum with the products is at least minus half the distance.
    """
    b, power, ones = v.b, v.b.fptrunc(sieve.power, F32), v.splat(I32(0x01010101), PANEL)
    word_at = partial(_words, v, panel, queries)

    def bytewise(name: str, x: ir.Value, q: ir.Value) -> ir.Value:
        return v.view(v.lanewise(name, v.view(x, I8), v.view(q, I8)), I32)

    def spread(word: ir.Value) -> list[ir.Value]:
        shifted = (b.lshr(word, v.splat(I32(shift), PANEL)) for shift in (0, 8, 16, 24))
        return [b.sitofp(b.and_(each, v.splat(I32(255), PANEL)), _FLOATS) for each in shifted]

    def add(total: ir.Value, pairs: list) -> ir.Value:
        if kind == SQUARE:
            return v.dot8(total, *(word for x, q in pairs for word in (q, x)))
        if kind == ABSOLUTE:
            return v.dot8(total, *(word for x, q in pairs for word in (ones, bytewise("smin", x, q))))
        for x, q in pairs:
            gaps = v.view(b.sub(*(v.view(bytewise(name, x, q), I8) for name in ("smax", "smin"))), I32)
            if kind == PEAK:
                total = bytewise("umax", total, gaps)
            else:
                for byte in spread(gaps):
                    total = v.view(_add_gaps(v, kind, power, v.view(total, F32), byte), I32)
        return total

    def finish(total: ir.Value, earlier: ir.Value) -> ir.Value:
        if kind == PEAK:
            for byte in spread(total):
                earlier = v.larger(earlier, byte)
            return earlier
        if kind == POWER:
            return b.fadd(earlier, v.view(total, F32))
        return v.lanewise("fmuladd", b.sitofp(total, _FLOATS), v.splat(sieve.weight, PANEL), earlier)

    own, theirs = word_at(I64(0))
    totals = [v.variable(b.add(own, each)) for each in theirs]
    with cgutils.for_range_slice(b, I64(1), words, I64(2)) as (at, _):
        (x, qs), (next_x, next_qs) = word_at(at), word_at(b.add(at, I64(1)))
        for total, q, next_q in zip(totals, qs, next_qs):
            b.store(add(b.load(total), [(x, q), (next_x, next_q)]), total)
    return [
        finish(b.load(total), v.load(before, I64(row * PANEL), PANEL)) for row, total in enumerate(totals)
    ]


@intrinsic
def sift(
    _: Any, sieve: Any, stage: Any, codes: Any, panel: Any, query_codes: Any, work: Any, count: Any
) -> Any:
    """Add one stage of codes[panel] to the totals of the queries in work.alive[:count].

    A query stays if one of its 32 totals is within its limit. Those that stay move to the front of
    `alive`, and their totals likewise, so the next stage's tiles are full again. Returns how many.
    """

    def body(
        v: Vectors, sieve: Any, stage: Any, codes: Any, panel: Any, query_codes: Any, work: Any, count: Any
    ) -> Any:
        b = v.b
        start = v.item(sieve.starts, stage)
        words = b.sub(v.item(sieve.starts, b.add(stage, I64(1))), start)
        sieve.weight = v.item(sieve.weights, stage)
        panel = b.gep(codes, [b.mul(b.add(b.mul(panel, sieve.words), start), I64(PANEL))])
        fresh = b.icmp_signed("==", stage, I64(0))
        earlier, stride = b.select(fresh, work.zeros, work.totals), b.select(fresh, I64(0), I64(PANEL))
        v.store(v.splat(I32(0), 8), work.alive, count)  # the last tile's spare rows

        def tiles(sums: Callable, kind: int) -> ir.Value:
            rows, kept = 1 if kind == POWER else min(ROWS, 2) if kind == PEAK else ROWS, v.variable(I64(0))
            with cgutils.for_range_slice(b, I64(0), count, I64(rows)) as (first, _):
                slots = [b.add(first, I64(row)) for row in range(rows)]
                members = [b.zext(v.item(work.alive, slot), I64) for slot in slots]
                queries = [
                    b.gep(query_codes, [b.add(b.mul(member, sieve.words), start)]) for member in members
                ]
                before = b.gep(earlier, [b.mul(first, stride)])
                totals = sums(v, kind, sieve, words, panel, queries, before)
                # Read again, which frees the registers while the sums run; and before any place is overwritten.
                members = [b.load_atomic(b.gep(work.alive, [slot]), "monotonic", 4) for slot in slots]
                limits = [v.item(work.limits, b.zext(member, I64)) for member in members]
                for slot, member, total, limit in zip(slots, members, totals, limits):
                    stays = v.any_within(total, limit)
                    at = b.load(kept)
                    v.store(total, work.totals, b.mul(at, I64(PANEL)))
                    b.store(member, b.gep(work.alive, [at]))
                    b.store(b.add(at, b.zext(b.and_(stays, b.icmp_signed("<", slot, count)), I64)), kept)
            return b.load(kept)

        result = v.variable(I64(0))
        with b.if_else(sieve.floats) as (floats, in_bytes):
            with floats:
                kind = b.select(sieve.products, I64(PRODUCT), sieve.filter)
                b.store(_by_kind(v, kind, partial(tiles, _float_sums), (*_KINDS, PRODUCT)), result)
            with in_bytes:
                b.store(_by_kind(v, sieve.filter, partial(tiles, _byte_sums)), result)
        return b.load(result)

    return types.int64(sieve, types.int64, codes, types.int64, query_codes, work, types.int64), written(body)
