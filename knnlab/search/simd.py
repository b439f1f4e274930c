"""Vector instructions, which LLVM lowers to whatever the processor has. All that differs by processor is here.

Numba's own vectoriser neither keeps a tile of sums in registers nor fixes the order of a float
sum. The filter needs the first for its speed, and the exact distances the second, so that every
machine computes the same bits.
"""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen

#: What is summed over the coordinates: squares, absolute values, powers or products; or the largest.
SQUARE, ABSOLUTE, PEAK, POWER, PRODUCT = range(5)

_FEATURES = (codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(
    ","
)
#: The instruction that multiplies bytes, by the feature that brings it, best first; and its 32-bit lanes.
_PRODUCTS = {
    "+avx512vnni": ("vpdpbusd", 16),
    "+avxvnni": ("vpdpbusd", 8),
    "+avx512bw": ("vpmaddubsw", 16),
    "+avx2": ("vpmaddubsw", 8),
    "+dotprod": ("sdot", 4),
}
INSTRUCTION, LANES = next((_PRODUCTS[name] for name in _PRODUCTS if name in _FEATURES), ("portable", 4))

#: Codes that are multiplied lie in -_HALF.._HALF - 1: `vpmaddubsw` sums in 16 bits, which hold four products of 7 bits.
_HALF = 64 if INSTRUCTION == "vpmaddubsw" else 128
#: x86 multiplies unsigned bytes by signed ones, so this is added to one side.
OFFSET = _HALF if INSTRUCTION.startswith("vp") else 0
#: About how many bytes are multiplied in a cycle.
BYTES_PER_CYCLE = LANES * {"vpdpbusd": 8, "sdot": 8, "vpmaddubsw": 5, "portable": 2}[INSTRUCTION]

I1, I8, I16, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 16, 32, 64))
F32, F64 = ir.FloatType(), ir.DoubleType()


def half_range(kind: int) -> int:
    """Byte codes for this kind of sum run from minus this, to one less than this."""
    return _HALF if kind == SQUARE else 128


class Vectors:
    """Shorthand for writing an intrinsic."""

    def __init__(self, context: Any, builder: ir.IRBuilder) -> None:
        self.context, self.b = context, builder

    def unpack(self, kind: Any, value: ir.Value) -> Any:
        """A C-ordered array as the pointer to its first value, and a named tuple as its fields."""
        if isinstance(kind, types.Array):
            return self.context.make_array(kind)(self.context, self.b, value).data
        if isinstance(kind, types.BaseNamedTuple):
            fields = map(self.unpack, kind, cgutils.unpack_tuple(self.b, value))
            return SimpleNamespace(**dict(zip(kind.fields, fields)))
        return value

    def variable(self, value: ir.Value) -> ir.Value:
        return cgutils.alloca_once_value(self.b, value)

    def call(self, name: str, result: ir.Type, *args: ir.Value) -> ir.Value:
        signature = ir.FunctionType(result, [arg.type for arg in args])
        return self.b.call(cgutils.get_or_insert_function(self.b.module, signature, name), args)

    def lanewise(self, name: str, *args: ir.Value) -> ir.Value:
        return self.call(f"llvm.{name}.{_suffix(args[0].type)}", args[0].type, *args)

    def item(self, data: ir.Value, at: ir.Value) -> ir.Value:
        return self.b.load(self.b.gep(data, [at]))

    def load(self, data: ir.Value, at: ir.Value, count: int) -> ir.Value:
        return self.b.load(self._pointer(data, at, count), align=1)

    def store(self, vector: ir.Value, data: ir.Value, at: ir.Value) -> None:
        self.b.store(vector, self._pointer(data, at, vector.type.count), align=1)

    def load_first(self, data: ir.Value, at: ir.Value, count: int, used: ir.Value) -> ir.Value:
        """Load `used` values, and fill the other lanes with zeros."""
        vector = ir.VectorType(data.type.pointee, count)
        mask = self.b.icmp_signed("<", _numbers(range(count)), self.splat(self.b.trunc(used, I32), count))
        name = f"llvm.masked.load.{_suffix(vector)}.p0"
        return self.call(name, vector, self._pointer(data, at, count), I32(1), mask, vector(None))

    def _pointer(self, data: ir.Value, at: ir.Value, count: int) -> ir.Value:
        return self.b.bitcast(self.b.gep(data, [at]), ir.VectorType(data.type.pointee, count).as_pointer())

    def splat(self, value: ir.Value, count: int) -> ir.Value:
        single = self.b.insert_element(ir.VectorType(value.type, 1)(None), value, I32(0))
        return self.pick(single, [0] * count)

    def pick(self, vector: ir.Value, lanes: Any, second: ir.Value | None = None) -> ir.Value:
        return self.b.shuffle_vector(vector, vector if second is None else second, _numbers(lanes))

    def view(self, vector: ir.Value, element: ir.Type) -> ir.Value:
        count = vector.type.count * _bits(vector.type.element) // _bits(element)
        return self.b.bitcast(vector, ir.VectorType(element, count))

    def convert(self, how: Callable, vector: ir.Value, element: ir.Type) -> ir.Value:
        return how(vector, ir.VectorType(element, vector.type.count))

    def larger(self, x: ir.Value, y: ir.Value) -> ir.Value:
        return self.b.select(self.b.fcmp_ordered(">", x, y), x, y)

    def smaller(self, x: ir.Value, y: ir.Value) -> ir.Value:
        return self.b.select(self.b.fcmp_ordered("<", x, y), x, y)

    def any_within(self, vector: ir.Value, limit: ir.Value) -> ir.Value:
        """Whether any lane is at most `limit`."""
        while (count := vector.type.count) > LANES:
            vector = self.smaller(
                self.pick(vector, range(count // 2)), self.pick(vector, range(count // 2, count))
            )
        lanes = self.b.fcmp_ordered("<=", vector, self.splat(limit, count))
        return self.call(f"llvm.vector.reduce.or.v{count}i1", I1, lanes)

    def fold(self, join: Callable, vector: ir.Value) -> ir.Value:
        """Join all lanes, by halves."""
        half = vector.type.count
        while half := half // 2:
            vector = join(self.pick(vector, range(half)), self.pick(vector, range(half, 2 * half)))
        return self.b.extract_element(vector, I32(0))

    def dot2(self, x: ir.Value, y: ir.Value) -> ir.Value:
        """Multiply 16-bit lanes, and add each pair into a 32-bit lane."""
        product = self.b.mul(self.convert(self.b.sext, x, I32), self.convert(self.b.sext, y, I32))
        return self.b.add(*(self.pick(product, range(odd, x.type.count, 2)) for odd in (0, 1)))

    def dot8(self, total: ir.Value, *words: ir.Value) -> ir.Value:
        """Add to each 32-bit lane eight products of bytes: of words 0 and 1, and of words 2 and 3.

        Words 0 and 2 hold codes plus OFFSET, and words 1 and 3 hold codes.
        """
        b, count = self.b, total.type.count
        if count > LANES and INSTRUCTION != "portable":
            halves = (range(count // 2), range(count // 2, count))
            low, high = (self.dot8(*(self.pick(each, half) for each in (total, *words))) for half in halves)
            return self.pick(low, range(count), high)
        pairs = [[self.view(word, I8) for word in pair] for pair in (words[:2], words[2:])]
        if INSTRUCTION == "vpmaddubsw":
            names = "llvm.x86.avx2.pmadd.ub.sw", "llvm.x86.avx2.pmadd.wd"
            if LANES == 16:
                names = "llvm.x86.avx512.pmaddubs.w.512", "llvm.x86.avx512.pmaddw.d.512"
            narrow = b.add(*(self.call(names[0], ir.VectorType(I16, 2 * count), *pair) for pair in pairs))
            return b.add(total, self.call(names[1], total.type, narrow, self.splat(I16(1), 2 * count)))
        adders: dict[str, Callable] = {
            "vpdpbusd": partial(self.call, f"llvm.x86.avx512.vpdpbusd.{32 * count}", total.type),
            "sdot": partial(self.call, "llvm.aarch64.neon.sdot.v4i32.v16i8", total.type),
            "portable": self._dot4,
        }
        add = adders[INSTRUCTION]
        return add(add(total, *pairs[0]), *pairs[1])

    def _dot4(self, total: ir.Value, x: ir.Value, y: ir.Value) -> ir.Value:
        b, eight = self.b, self.splat(I16(8), x.type.count // 2)
        x, y = self.view(x, I16), self.view(y, I16)
        low = self.dot2(b.ashr(b.shl(x, eight), eight), b.ashr(b.shl(y, eight), eight))
        return b.add(total, b.add(low, self.dot2(b.ashr(x, eight), b.ashr(y, eight))))


def written(body: Callable) -> Callable:
    """An intrinsic's generator, from a function of `Vectors` and the unpacked arguments."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        v = Vectors(context, builder)
        return body(v, *map(v.unpack, signature.args, args))

    return generate


def _numbers(values: Any) -> ir.Value:
    return ir.VectorType(I32, len(values))(list(values))


def _suffix(vector: ir.VectorType) -> str:
    return f"v{vector.count}{vector.element.intrinsic_name}"


def _bits(element: ir.Type) -> int:
    return int(element.intrinsic_name[1:])
