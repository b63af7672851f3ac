"""Short vectors for kernels, in the loops that Numba does not vectorise by itself.

They are LLVM's own portable vectors, so each processor gets its widest instructions. Arithmetic,
`&`, `|` and `>>` work lane by lane, with a number too. Places count through the whole of a
contiguous array, and are checked only under NUMBA_BOUNDSCHECK=1.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import binding, ir
from numba import extending, types
from numba.core.cgutils import do_boundscheck, get_or_insert_function
from numpy.typing import NDArray

NATIVE = 16 if binding.get_host_cpu_features().get("avx512f") else 8
"""So many floats fill one of this processor's registers, or two."""

_numba: Any = extending
_CACHE_LINE = 64
_WORD = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self, kind: Any, count: int) -> None:
        self.kind, self.count, self.whole = kind, count, isinstance(kind, types.Integer)
        super().__init__(f"{count} x {kind}")


@_numba.register_model(_Lanes)
class _Model(_numba.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, models: Any, lanes: _Lanes) -> None:
        element = models.lookup(lanes.kind).get_value_type()
        super().__init__(models, lanes, ir.VectorType(element, lanes.count))


def aligned[Array: NDArray[Any]](array: Array) -> Array:
    """A contiguous copy that begins a cache line. Lanes that straddle two load half as fast."""
    room = np.empty(array.nbytes + _CACHE_LINE, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, room, -room.ctypes.data % _CACHE_LINE)
    copy[...] = array
    return cast(Array, copy)


def _instruction(describe: Callable[..., Any]) -> Callable[..., Any]:
    """From the arguments' types, `describe` gives the signature and what writes the code."""
    compiled: Callable[..., Any] = _numba.intrinsic(prefer_literal=True)(describe)
    return compiled


@_instruction
def load(_: Any, array: Any, place: Any, count: Any) -> Any:
    def write(context: Any, code: Any, called: Any, values: Any) -> Any:
        return code.load(_address(context, code, called, values, called.return_type), align=1)

    return _Lanes(array.dtype, count.literal_value)(array, types.intp, count), write


@_instruction
def store(_: Any, array: Any, place: Any, lanes: Any) -> Any:
    def write(context: Any, code: Any, called: Any, values: Any) -> None:
        code.store(values[2], _address(context, code, called, values, lanes), align=1)

    return (types.void(array, types.intp, lanes), write) if array.dtype == lanes.kind else None


@_instruction
def repeat(_: Any, number: Any, count: Any) -> Any:
    lanes = _Lanes(types.unliteral(number), count.literal_value)

    def write(context: Any, code: Any, _: Any, values: Any) -> Any:
        return _as_lanes(context, code, values[0], number, lanes)

    return lanes(number, count), write


@_instruction
def convert(_: Any, lanes: Any, kind: Any) -> Any:
    """The other kind must have room. Floats are rounded towards zero."""
    result = _Lanes(kind.instance_type, lanes.count)

    def write(context: Any, code: Any, _: Any, values: Any) -> Any:
        value, wanted = values[0], context.get_value_type(result)
        if not lanes.whole:
            return code.trunc(code.fptosi(value, ir.VectorType(_WORD, lanes.count)), wanted)
        if not result.whole:
            return (code.sitofp if lanes.kind.signed else code.uitofp)(value, wanted)
        if result.kind.bitwidth < lanes.kind.bitwidth:
            return code.trunc(value, wanted)
        return (code.sext if lanes.kind.signed else code.zext)(value, wanted)

    return result(lanes, kind), write


@_instruction
def pick_pairs(_: Any, lanes: Any, places: Any) -> Any:
    """For each of 16 int16 places among 32 bytes: that byte, plus 256 times the next."""

    def write(context: Any, code: Any, _: Any, values: Any) -> Any:
        source, wide = values[0], values[1].type
        twice, next_one = (wide([number] * 16) for number in (257, 256))
        wanted = code.bitcast(code.add(code.mul(values[1], twice), next_one), source.type)
        # LLVM has no portable shuffle by variable places.
        if "+avx2" in context.codegen().magic_tuple()[2]:
            halves = (_shuffled(code, source, 2 * [*range(n, n + 16)]) for n in (16, 0))
            both = [_call(code, "x86.avx2.pshuf.b", half, wanted) for half in halves]
            picked = code.select(code.icmp_signed(">", wanted, source.type([15] * 32)), *both)
        else:
            picked = source
            for lane in map(_WORD, range(32)):
                byte = code.extract_element(source, code.extract_element(wanted, lane))
                picked = code.insert_element(picked, byte, lane)
        return code.bitcast(picked, wide)

    return places(lanes, places), write


@_instruction
def greater(_: Any, lanes: Any, other: Any) -> Any:
    return lanes(lanes, other), _lane_by_lane(lambda code, a, b: _choice(code, lanes, ">", a, b))


@_instruction
def lesser(_: Any, lanes: Any, other: Any) -> Any:
    return lanes(lanes, other), _lane_by_lane(lambda code, a, b: _choice(code, lanes, "<", a, b))


@_instruction
def pair_products(_: Any, lanes: Any, pair: Any) -> Any:
    """The dot product of every two int16 lanes with the two int16 that share an int32."""
    result = _Lanes(types.int32, lanes.count // 2)

    def write(context: Any, code: Any, _: Any, values: Any) -> Any:
        pairs = code.bitcast(_as_lanes(context, code, values[1], pair, result), values[0].type)
        wide = ir.VectorType(_WORD, lanes.count)
        products = code.mul(code.sext(values[0], wide), code.sext(pairs, wide))
        return code.add(*(_shuffled(code, products, range(n, lanes.count, 2)) for n in (0, 1)))

    return (
        (result(lanes, pair), write) if (lanes.kind, pair) == (types.int16, types.int32) else None
    )


@_instruction
def scaled(_: Any, lanes: Any, shares: Any) -> Any:
    """uint16 lanes times shares of 65,536."""

    def join(code: Any, *values: Any) -> Any:
        wide = ir.VectorType(_WORD, lanes.count)
        products = code.mul(*(code.zext(value, wide) for value in values))
        return code.trunc(code.lshr(products, wide([16] * lanes.count)), values[0].type)

    return lanes(lanes, shares), _lane_by_lane(join)


@_instruction
def bits_above(_: Any, lanes: Any, level: Any) -> Any:
    """A bit for each of up to 64 lanes, the first lowest."""

    def join(code: Any, values: Any, levels: Any) -> Any:
        flags = _compared(code, lanes, ">", values, levels)
        return code.zext(code.bitcast(flags, ir.IntType(lanes.count)), ir.IntType(64))

    return types.uint64(lanes, level), _lane_by_lane(join)


@_instruction
def lowest_bit(_: Any, bits: Any) -> Any:
    """Its place, or 64 if there is none."""

    def write(_: Any, code: Any, __: Any, values: Any) -> Any:
        return code.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.uint64), write


@_instruction
def roots(_: Any, lanes: Any) -> Any:
    return lanes(lanes), lambda _, code, __, values: _call(code, f"sqrt.v{lanes.count}f32", *values)


@_instruction
def total(_: Any, lanes: Any) -> Any:
    """Of floats."""

    def write(_: Any, code: Any, __: Any, values: Any) -> Any:
        return _folded(code, values[0], code.fadd)

    return lanes.kind(lanes), write


@_instruction
def largest(_: Any, lanes: Any) -> Any:
    def write(_: Any, code: Any, __: Any, values: Any) -> Any:
        return _folded(code, values[0], lambda a, b: _choice(code, lanes, ">", a, b))

    return lanes.kind(lanes), write


def _address(context: Any, code: Any, called: Any, values: Any, lanes: _Lanes) -> Any:
    assert called.args[0].layout == "C"
    array, place = context.make_array(called.args[0])(context, code, values[0]), values[1]
    if context.enable_boundscheck:
        for end in (place, code.add(place, place.type(lanes.count - 1))):
            do_boundscheck(context, code, end, array.nitems)
    return code.bitcast(code.gep(array.data, [place]), context.get_value_type(lanes).as_pointer())


def _as_lanes(context: Any, code: Any, value: Any, kind: Any, lanes: _Lanes) -> Any:
    if kind == lanes:
        return value
    empty = ir.Constant(context.get_value_type(lanes), None)
    first = code.insert_element(empty, context.cast(code, value, kind, lanes.kind), _WORD(0))
    return _shuffled(code, first, [0] * lanes.count)


def _lane_by_lane(join: Any) -> Any:
    """Writes the code for lanes and other lanes, or a number."""

    def write(context: Any, code: Any, called: Any, values: Any) -> Any:
        lanes, other = called.args
        return join(code, values[0], _as_lanes(context, code, values[1], other, lanes))

    return write


def _compared(code: Any, lanes: _Lanes, sign: str, a: Any, b: Any) -> Any:
    if not lanes.whole:
        return code.fcmp_ordered(sign, a, b)
    return (code.icmp_signed if lanes.kind.signed else code.icmp_unsigned)(sign, a, b)


def _choice(code: Any, lanes: _Lanes, sign: str, a: Any, b: Any) -> Any:
    return code.select(_compared(code, lanes, sign, a, b), a, b)


def _shuffled(code: Any, value: Any, places: Any) -> Any:
    return code.shuffle_vector(value, value, ir.VectorType(_WORD, len(places))(list(places)))


def _folded(code: Any, value: Any, join: Any) -> Any:
    """Half is joined to half, so the count must be a power of two."""
    while half := value.type.count // 2:
        value = join(*(_shuffled(code, value, range(n, n + half)) for n in (0, half)))
    return code.extract_element(value, _WORD(0))


def _call(code: Any, name: str, *values: Any) -> Any:
    kind = ir.FunctionType(values[0].type, [value.type for value in values])
    return code.call(get_or_insert_function(code.module, kind, f"llvm.{name}"), values)


def _define(name: str, for_whole: str, for_floats: str) -> None:
    @_instruction
    def apply(_: Any, lanes: Any, other: Any) -> Any:
        chosen = for_whole if lanes.whole else for_floats
        return lanes(lanes, other), _lane_by_lane(lambda code, a, b: getattr(code, chosen)(a, b))

    def choose(lanes: Any, other: Any) -> Any:
        return (lambda lanes, other: apply(lanes, other)) if isinstance(lanes, _Lanes) else None

    for form in (f"__{name}__", f"__i{name}__"):
        _numba.overload(getattr(operator, form), strict=False)(choose)


_define("add", "add", "fadd")
_define("sub", "sub", "fsub")
_define("mul", "mul", "fmul")
_define("truediv", "", "fdiv")
_define("and", "and_", "")
_define("or", "or_", "")
_define("rshift", "lshr", "")
