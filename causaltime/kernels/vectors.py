"""Eight doubles as one value, for the innermost loops of kernels.

Numba gives the processor's vector registers only long, plain loops, and ours are short. A `Vector` is LLVM's own type,
which any processor can run. It has `+`, `-`, `*` and `/`, with a vector or a float on either side.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from causaltime.model.arrays import Floats

Vector = Any
LANES = 8

_DOUBLES, _WORDS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(64), LANES)
_INDEX = ir.IntType(32)
_FUSED = ("contract",)


class _VectorType(types.Type):
    pass


_VECTOR = _VectorType("Vector")


@register_model(_VectorType)
class _Register(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, _DOUBLES)


def aligned(*shape: int) -> Floats:
    """An empty array that starts on a vector's boundary, so that no load straddles two cache lines."""
    room = np.empty(math.prod(shape) + LANES)
    first = -room.__array_interface__["data"][0] // room.itemsize % LANES
    return room[first : first - LANES].reshape(shape)


def _shuffled(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, LANES), lanes))


def _spread(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    lone = builder.insert_element(ir.Constant(ir.VectorType(value.type, LANES), None), value, _INDEX(0))
    return _shuffled(builder, lone, lone, [0] * LANES)


def _all(kind: ir.VectorType, number: float) -> Any:
    return ir.Constant(kind, [number] * LANES)


def _define_operator(symbol: Any, instruction: str) -> None:
    pairs = (_VECTOR, _VECTOR), (_VECTOR, types.float64), (types.float64, _VECTOR)
    type_callable(symbol)(lambda _: lambda left, right: _VECTOR if (left, right) in pairs else None)
    for pair in pairs:
        lower_builtin(symbol, *pair)(
            lambda _, builder, __, sides: getattr(builder, instruction)(
                *(_spread(builder, side) for side in sides), flags=_FUSED
            )
        )


for _symbol, _instruction in (("add", "fadd"), ("iadd", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define_operator(getattr(operator, _symbol), _instruction)


def _instruction_for(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a kernel's function of one that emits its code. An array arrives as the address of its first number."""

    def define(emit: Callable[..., Any]) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = (
                context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
                for kind, value in zip(signature.args, arguments, strict=True)
            )
            return emit(builder, *values)

        def typed(*kinds: Any) -> Any:
            assert all(kind.layout == "C" for kind in kinds if isinstance(kind, types.Array))
            return result(*kinds), build

        by_count = (
            lambda _, a: typed(a),
            lambda _, a, b: typed(a, b),
            lambda _, a, b, c: typed(a, b, c),
            lambda _, a, b, c, d: typed(a, b, c, d),
        )
        return intrinsic(by_count[emit.__code__.co_argcount - 2])

    return define


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    kind = ir.FunctionType(_DOUBLES, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _address(builder: Any, numbers: Any, place: Any) -> Any:
    return builder.bitcast(builder.gep(numbers, [place]), _DOUBLES.as_pointer())


def _first_lanes(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", ir.Constant(_WORDS, list(range(LANES))), _spread(builder, count))


@_instruction_for(_VECTOR)
def filled(builder: Any, number: Any) -> Any:
    """The float in every lane."""
    return _spread(builder, number)


@_instruction_for(_VECTOR)
def load(builder: Any, numbers: Any, place: Any) -> Any:
    """Eight numbers from this place on, counted through all of the array's axes."""
    return builder.load(_address(builder, numbers, place), align=8)


@_instruction_for(_VECTOR)
def load_some(builder: Any, numbers: Any, place: Any, count: Any, padding: Any) -> Any:
    """As `load`, but no more than `count` are read, and the padding fills the other lanes."""
    address, mask = _address(builder, numbers, place), _first_lanes(builder, count)
    return _call(builder, "llvm.masked.load.v8f64.p0", address, _INDEX(8), mask, _spread(builder, padding))


@_instruction_for(types.none)
def store(builder: Any, numbers: Any, place: Any, vector: Any) -> None:
    builder.store(vector, _address(builder, numbers, place), align=8)


@_instruction_for(_VECTOR)
def first_of(builder: Any, vector: Any, count: Any) -> Any:
    """With zero in the lanes from `count` on."""
    return builder.select(_first_lanes(builder, count), vector, _all(_DOUBLES, 0.0))


@_instruction_for(types.float64)
def lane(builder: Any, vector: Any, index: Any) -> Any:
    return builder.extract_element(vector, index)


@_instruction_for(_VECTOR)
def with_lane(builder: Any, vector: Any, index: Any, number: Any) -> Any:
    chosen = builder.icmp_signed("==", ir.Constant(_WORDS, list(range(LANES))), _spread(builder, index))
    return builder.select(chosen, _spread(builder, number), vector)


@_instruction_for(types.int64)
def gaps_in(builder: Any, vector: Any) -> Any:
    """A bit for each lane that holds NaN."""
    return builder.zext(
        builder.bitcast(builder.fcmp_unordered("uno", vector, vector), ir.IntType(LANES)), ir.IntType(64)
    )


@_instruction_for(types.int64)
def lowest_bit(builder: Any, bits: Any) -> Any:
    """Its place, in a number that is not zero."""
    return builder.cttz(bits, ir.IntType(1)(1))


@_instruction_for(types.float64)
def sum_of(builder: Any, vector: Any) -> Any:
    for bit in (4, 2, 1):
        vector = builder.fadd(vector, _shuffled(builder, vector, vector, [index ^ bit for index in range(LANES)]))
    return builder.extract_element(vector, _INDEX(0))


@_instruction_for(_VECTOR)
def if_less(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane. Any of them may be a float, and NaN is not less than anything."""
    left, right, then, otherwise = (_spread(builder, each) for each in (left, right, then, otherwise))
    return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)


@_instruction_for(types.UniTuple(_VECTOR, 3))
def without_bits(builder: Any, vector: Any) -> Any:
    """For each bit of a lane's number: what the lane without that bit holds, or zero where there is none to take."""
    lanes = ([index ^ bit if index & bit else LANES for index in range(LANES)] for bit in (1, 2, 4))
    return cgutils.pack_array(builder, [_shuffled(builder, vector, _all(_DOUBLES, 0.0), each) for each in lanes])


def _times_plus(builder: Any, factor: Any, other: Any, term: Any) -> Any:
    return builder.fadd(builder.fmul(factor, other, flags=_FUSED), term, flags=_FUSED)


@_instruction_for(_VECTOR)
def look_up(builder: Any, table: Any, positions: Any) -> Any:
    """The whole part of a position picks a row of eight coefficients, and its fraction is that polynomial's argument.

    Estrin's scheme halves each row three times, which also brings the eight rows into one vector.
    """
    cells = builder.fptosi(positions, ir.VectorType(_INDEX, LANES))
    power, rows = builder.fsub(positions, builder.sitofp(cells, _DOUBLES)), []
    for index in range(LANES):
        place = builder.mul(builder.extract_element(cells, _INDEX(index)), _INDEX(LANES))
        rows.append(builder.load(_address(builder, table, place), align=8))
    while len(rows) > 1:
        length, halved = len(rows) // 2, []
        for pair, (left, right) in enumerate(zip(rows[::2], rows[1::2], strict=True)):
            even, odd = (_shuffled(builder, left, right, [*range(at, 2 * LANES, 2)]) for at in (0, 1))
            own = _shuffled(builder, power, power, [(pair * LANES + index) // length for index in range(LANES)])
            halved.append(_times_plus(builder, odd, own, even))
        rows, power = halved, builder.fmul(power, power)
    return rows[0]


def _series(builder: Any, power: Any, coefficients: list[float]) -> Any:
    terms = [_all(_DOUBLES, each) for each in coefficients]
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        terms = [_times_plus(builder, odd, power, even) for even, odd in pairs] + terms[len(terms) & ~1 :]
        power = builder.fmul(power, power)
    return terms[0]


@_instruction_for(_VECTOR)
def sqrt(builder: Any, numbers: Any) -> Any:
    return _call(builder, "llvm.sqrt.v8f64", numbers)


@_instruction_for(_VECTOR)
def exp(builder: Any, powers: Any) -> Any:
    """To 1e-13, for powers under 709. Those under -708 give zero."""
    rounder = 1.5 * 2**52 + 1023  # Adding this leaves a double's exponent in the last bits.
    rounded = _times_plus(builder, powers, _all(_DOUBLES, 1 / math.log(2)), _all(_DOUBLES, rounder))
    rest = _times_plus(builder, builder.fsub(rounded, _all(_DOUBLES, rounder)), _all(_DOUBLES, -math.log(2)), powers)
    scale = builder.bitcast(builder.shl(builder.bitcast(rounded, _WORDS), _all(_WORDS, 52)), _DOUBLES)
    value = builder.fmul(scale, _series(builder, rest, [1 / math.factorial(order) for order in range(12)]))
    return builder.select(builder.fcmp_ordered("<", powers, _all(_DOUBLES, -708.0)), _all(_DOUBLES, 0.0), value)


@_instruction_for(_VECTOR)
def log(builder: Any, numbers: Any) -> Any:
    """For finite numbers above 1e-307, by the series of artanh."""
    bits, root_half = builder.bitcast(numbers, _WORDS), int(np.float64(0.5**0.5).view(np.int64))
    twos = builder.ashr(builder.sub(bits, _all(_WORDS, root_half)), _all(_WORDS, 52))
    rest, one = builder.bitcast(builder.sub(bits, builder.shl(twos, _all(_WORDS, 52))), _DOUBLES), _all(_DOUBLES, 1.0)
    ratio = builder.fdiv(builder.fsub(rest, one), builder.fadd(rest, one))
    series = _series(builder, builder.fmul(ratio, ratio), [2 / order for order in range(1, 20, 2)])
    twos = builder.sitofp(builder.trunc(twos, ir.VectorType(_INDEX, LANES)), _DOUBLES)
    return _times_plus(builder, twos, _all(_DOUBLES, math.log(2)), builder.fmul(ratio, series))
