"""A Numba type for LANES float64 values that stay in SIMD registers.

Numba's own vectoriser carries a loop's running values through memory, which halves the speed of a
recurrence. No operations are fused, so each lane computes exactly what a plain loop would.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 32  # enough independent sums to hide an addition's latency

_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


_LANES = LanesType()
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _vector(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """Lanes as they are, and a float in every lane."""
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))


def _place(context: Any, builder: ir.IRBuilder, kind: types.Array, array: ir.Value, at: ir.Value) -> ir.Value:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [at])


@intrinsic
def filled(_: Any, value: Any) -> Any:
    return _LANES(types.float64), lambda _, builder, __, args: _vector(builder, args[0])


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """The values from place `at` on, of a C-contiguous array taken as flat."""

    def build(context: Any, builder: ir.IRBuilder, _: Any, args: Any) -> ir.Value:
        return builder.load(
            builder.bitcast(_place(context, builder, array, *args), _VECTOR.as_pointer()), align=8
        )

    return _LANES(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, at: Any, values: Any) -> Any:
    def build(context: Any, builder: ir.IRBuilder, _: Any, args: Any) -> None:
        place = _place(context, builder, array, *args[:2])
        builder.store(args[2], builder.bitcast(place, _VECTOR.as_pointer()), align=8)

    return types.void(array, types.intp, _LANES), build


@intrinsic
def any_within(_: Any, values: Any, limits: Any) -> Any:
    def build(_: Any, builder: ir.IRBuilder, __: Any, args: Any) -> ir.Value:
        mask = builder.bitcast(builder.fcmp_ordered("<=", *args), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", mask, mask.type(0))

    return types.boolean(_LANES, _LANES), build


def _of_two(instruction: Callable[[ir.IRBuilder, ir.Value, ir.Value], ir.Value]) -> Any:
    """An operation on lanes, either of which may be a float."""

    @intrinsic
    def operation(_: Any, a: Any, b: Any) -> Any:
        def build(_: Any, builder: ir.IRBuilder, __: Any, args: Any) -> ir.Value:
            return instruction(builder, *(_vector(builder, arg) for arg in args))

        return _LANES(*(_LANES if arg == _LANES else types.float64 for arg in (a, b))), build

    return operation


def _overload(symbol: Callable, operation: Any) -> None:
    overload(symbol)(lambda a, b: (lambda a, b: operation(a, b)) if _LANES in (a, b) else None)


least = _of_two(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
most = _of_two(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_overload(operator.add, _of_two(ir.IRBuilder.fadd))
_overload(operator.sub, _of_two(ir.IRBuilder.fsub))
_overload(operator.mul, _of_two(ir.IRBuilder.fmul))


def aligned(*shape: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no load straddles two."""
    spare = np.zeros(math.prod(shape) + 8)
    return spare[-spare.ctypes.data // 8 % 8 :][: math.prod(shape)].reshape(shape)


def panels(rows: np.ndarray) -> np.ndarray:
    """(n, d) rows as (panels, d, LANES), with one row to a lane. The last panel is filled with zeros."""
    whole, rest = divmod(len(rows), LANES)
    out = aligned(whole + bool(rest), rows.shape[1], LANES)
    out[:whole] = rows[: whole * LANES].reshape(whole, LANES, rows.shape[1]).transpose(0, 2, 1)
    out[whole:, :, :rest] = rows[whole * LANES :].T
    return out
