"""A Numba type for 64 numbers that are worked on together, and that stay in the processor's vector registers.

A tree has tens of thousands of nodes with a few dozen patches each. A loop over so few numbers spends most of its time
on starting and ending, and on passing its sums through memory. LLVM compiles lanes for whatever processor it runs on.

Lanes take the operators in the tables below, lane by lane. The right operand may be a plain number, which is then cast
to the lanes' type. These functions exist only inside compiled code.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

N_LANES = 64

# Each operator has LLVM's instruction for floats, and that for integers and truth values.
_ARITHMETIC = {
    (operator.add, operator.iadd): ("fadd", "add"),
    (operator.sub, operator.isub): ("fsub", "sub"),
    (operator.mul, operator.imul): ("fmul", "mul"),
    (operator.truediv, operator.itruediv): ("fdiv", None),
    (operator.and_, operator.iand): (None, "and_"),
    (operator.floordiv, operator.ifloordiv): (None, "udiv"),
    (operator.xor, operator.ixor): (None, "xor"),
}
_COMPARISONS = {operator.gt: ">", operator.ge: ">=", operator.le: "<=", operator.ne: "!="}


class Lanes(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        super().__init__(f"Lanes({dtype})")
        self.dtype = dtype


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), N_LANES))


def _as_lanes(context: Any, builder: Any, value: Any, given: types.Type, wanted: Lanes) -> Any:
    """Repeat a plain number in every lane. Lanes stay as they are."""
    if given == wanted:
        return value
    empty = context.get_value_type(wanted)(None)
    first = builder.insert_element(empty, context.cast(builder, value, given, wanted.dtype), cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, N_LANES)(None))


def _define(function: Callable[..., Any], for_floats: str | None, for_integers: str | None) -> None:
    is_comparison = function in _COMPARISONS

    def result_type(left: types.Type, right: types.Type) -> Lanes | None:
        if not isinstance(left, Lanes):
            return None
        return Lanes(types.boolean) if is_comparison else left

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = signature.args[0]
        left, right = arguments[0], _as_lanes(context, builder, arguments[1], signature.args[1], lanes)
        is_float = isinstance(lanes.dtype, types.Float)
        instruction = getattr(builder, str(for_floats if is_float else for_integers))
        return instruction(_COMPARISONS[function], left, right) if is_comparison else instruction(left, right)

    type_callable(function)(lambda context: result_type)
    lower_builtin(function, Lanes, types.Any)(generate)


for _functions, _instructions in _ARITHMETIC.items():
    for _function in _functions:
        _define(_function, *_instructions)
for _function in _COMPARISONS:
    _define(_function, "fcmp_ordered", "icmp_signed")


def _run_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table = signature.args[0]
    data = context.make_array(table)(context, builder, arguments[0]).data
    runs = builder.bitcast(data, context.get_value_type(Lanes(table.dtype)).as_pointer())
    return builder.gep(runs, [arguments[1]])


def _call_llvm(builder: Any, name: str, result: ir.Type, *arguments: Any) -> Any:
    declared = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, declared, f"llvm.{name}")
    return builder.call(function, arguments, fastmath=("fast",) if result == ir.FloatType() else ())


@intrinsic
def load(typing: Any, table: Any, run: Any) -> Any:
    """Return a run of 64 numbers from a contiguous array, counting runs from its start. No bound is checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_run_pointer(context, builder, signature, arguments), align=1)

    return Lanes(table.dtype)(table, types.intp), generate


@intrinsic
def store(typing: Any, table: Any, run: Any, values: Any) -> Any:
    """Write lanes where `load` would read them. No bound is checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _run_pointer(context, builder, signature, arguments), align=1)

    return types.void(table, types.intp, Lanes(table.dtype)), generate


@intrinsic
def repeat(typing: Any, number: Any) -> Any:
    """Return lanes that all hold one number, and have its type."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_lanes(context, builder, arguments[0], number, signature.return_type)

    return Lanes(number)(number), generate


@intrinsic
def where(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Choose each lane from one of two, as `numpy.where` does. The last argument may be a plain number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(*arguments[:2], _as_lanes(context, builder, arguments[2], if_false, if_true))

    return if_true(Lanes(types.boolean), if_true, if_false), generate


@intrinsic
def as_floats(typing: Any, integers: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], context.get_value_type(signature.return_type))

    return Lanes(types.float32)(integers), generate


@intrinsic
def count_bits(typing: Any, words: Any) -> Any:
    """Count the set bits of each of the 32-bit lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call_llvm(builder, f"ctpop.v{N_LANES}i32", arguments[0].type, arguments[0])

    return Lanes(types.uint32)(Lanes(types.uint32)), generate


@intrinsic
def total(typing: Any, floats: Any) -> Any:
    """Add up lanes of single-precision floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        single = ir.FloatType()
        return _call_llvm(builder, f"vector.reduce.fadd.v{N_LANES}f32", single, single(0), arguments[0])

    return types.float32(Lanes(types.float32)), generate


@intrinsic
def first_least(typing: Any, floats: Any) -> Any:
    """Return the least of some single-precision floats, and the number of the first lane that holds it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        least = _call_llvm(builder, f"vector.reduce.fmin.v{N_LANES}f32", ir.FloatType(), arguments[0])
        is_least = builder.fcmp_ordered("<=", arguments[0], _as_lanes(context, builder, least, types.float32, floats))
        lane = builder.cttz(builder.bitcast(is_least, ir.IntType(N_LANES)), cgutils.true_bit)
        return context.make_tuple(builder, signature.return_type, [least, lane])

    return types.Tuple([types.float32, types.int64])(Lanes(types.float32)), generate


def _pick(builder: Any, first: Any, second: Any, places: range) -> Any:
    """Return the elements at these places of two vectors that are laid end to end."""
    return builder.shuffle_vector(first, second, ir.VectorType(cgutils.int32_t, len(places))(list(places)))


def _byte_products_in_one_step(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """Use the instruction that AVX-512 has for this, which LLVM would not find by itself. It takes 16 lanes."""
    parts = []
    for start in range(0, N_LANES, 16):
        operands = [_pick(builder, lanes, lanes, range(start, start + 16)) for lanes in (sums, unsigned, signed)]
        parts.append(_call_llvm(builder, "x86.avx512.vpdpbusd.512", operands[0].type, *operands))
    low, high = (_pick(builder, parts[k], parts[k + 1], range(32)) for k in (0, 2))
    return _pick(builder, low, high, range(N_LANES))


def _byte_products_by_halves(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """Multiply the low bytes of each 16 bits, and then the high ones."""
    halves, wide = ir.VectorType(ir.IntType(16), 2 * N_LANES), ir.VectorType(cgutils.int32_t, 2 * N_LANES)
    unsigned, signed, eight = builder.bitcast(unsigned, halves), builder.bitcast(signed, halves), halves(8)
    for shift in (eight, halves(0)):
        left = builder.lshr(builder.shl(unsigned, shift), eight)
        right = builder.ashr(builder.shl(signed, shift), eight)
        products = builder.mul(builder.sext(left, wide), builder.sext(right, wide))
        even, odd = (_pick(builder, products, products, range(start, 2 * N_LANES, 2)) for start in (0, 1))
        sums = builder.add(sums, builder.add(even, odd))
    return sums


@intrinsic
def add_byte_products(typing: Any, sums: Any, pixels: Any, start: Any, weights: Any) -> Any:
    """Add to each 32-bit sum the dot product of `pixels[start : start + 4]` and its lane's four signed bytes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = builder.gep(context.make_array(pixels)(context, builder, arguments[1]).data, [arguments[2]])
        four = builder.load(builder.bitcast(place, cgutils.int32_t.as_pointer()), align=1)
        *_, features = context.codegen().magic_tuple()
        add = _byte_products_in_one_step if "+avx512vnni" in features else _byte_products_by_halves
        return add(builder, arguments[0], _as_lanes(context, builder, four, types.int32, sums), arguments[3])

    return sums(Lanes(types.int32), pixels, types.intp, Lanes(types.int32)), generate
