"""A vector of numbers as one numba value, so that a node scores many thresholds at once.

`+ - * /` work lane by lane, and a plain number stands for itself in every lane.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from fbal.learners.forest.bits import BYTE, WORD, repeat, vector_at

LANES = 16  # slots of a histogram that are scored at once
GROUP = 4  # features whose thresholds can share a vector of 64 bytes
PLACE = 0xFF  # a cut keeps its bin or slot in these low bits of its score
INT32 = ir.IntType(32)
_INT32 = ir.VectorType(INT32, LANES)


class Lanes(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


BYTES, FLOATS = Lanes(types.uint8, WORD), Lanes(types.float32, WORD)


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        kind = a if isinstance(a, Lanes) else b

        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            operands = [
                x
                if t == kind
                else repeat(builder, context.cast(builder, x, t, kind.dtype), kind.width)
                for x, t in zip(args, (a, b), strict=True)
            ]
            return getattr(builder, instruction.lstrip("f") if kind == BYTES else instruction)(
                *operands
            )

        return kind(a, b), emit

    @overload(operation, jit_options={"forceinline": True})
    def _(a, b):  # type: ignore[no-untyped-def]
        if isinstance(a, Lanes) or isinstance(b, Lanes):
            return lambda a, b: apply(a, b)  # noqa: PLW0108 (numba wants a plain function)
        return None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@intrinsic
def running_sum(_: Any, histogram: Any, column: Any, chunk: Any, carry: Any) -> Any:
    """Empty 16 cells of histogram[column], and return their running sum on top of carry[column].

    The carry takes the last lane. Sums are integers, and become floats of the same width.
    """
    result = Lanes(types.float32 if histogram.dtype.bitwidth == 32 else types.float64, LANES)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        cells = vector_at(context, builder, histogram, args[0], args[1], args[2], LANES)
        sums = builder.load(cells, align=1)
        zeros = sums.type(None)
        builder.store(zeros, cells, align=1)
        for step in (1, 2, 4, 8):
            shift = _INT32(list(range(LANES - step, 2 * LANES - step)))
            sums = builder.add(sums, builder.shuffle_vector(zeros, sums, shift))
        slot = builder.gep(context.make_array(carry)(context, builder, args[3]).data, [args[1]])
        before = builder.load(slot)
        builder.store(builder.add(before, builder.extract_element(sums, args[1].type(15))), slot)
        sums = builder.add(sums, repeat(builder, before, LANES))
        return builder.sitofp(sums, context.get_value_type(result))

    return result(histogram, types.intp, types.intp, carry), emit


@intrinsic
def load_bytes(_: Any, matrix: Any, row: Any, chunk: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(vector_at(context, builder, matrix, *args), align=1)

    return BYTES(matrix, types.intp, types.intp), emit


@intrinsic
def store_bytes(_: Any, matrix: Any, row: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = vector_at(context, builder, matrix, args[0], args[1], args[1].type(0))
        builder.store(args[2], address, align=1)

    return types.void(matrix, types.intp, BYTES), emit


@intrinsic
def as_floats(_: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.uitofp(args[0], context.get_value_type(FLOATS))

    return FLOATS(BYTES), emit


@intrinsic
def add_if_left(_: Any, sums: Any, thresholds: Any, bins: Any, place: Any, weight: Any) -> Any:
    """`sums`, plus a row's weight in each lane whose threshold sends the row left.

    The row's four bins are the place-th four of bins[0]. They are repeated along the lanes.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = vector_at(context, builder, bins, args[2], args[3].type(0), args[3], GROUP)
        four = builder.load(builder.bitcast(address, INT32.as_pointer()), align=1)
        values = builder.bitcast(repeat(builder, four, WORD // GROUP), ir.VectorType(BYTE, WORD))
        left = builder.icmp_unsigned("<=", values, args[1])
        return builder.select(left, builder.add(args[0], repeat(builder, args[4])), args[0])

    return BYTES(BYTES, BYTES, bins, types.intp, types.uint8), emit


def _as_cuts(builder: Any, scores: Any, places: Any) -> Any:
    """A cut is one integer: its score's float32 bits, ending in PLACE minus its place.

    So cuts order like scores, and the lowest place wins among equal scores. NaN gives 0.
    """
    integers = places.type
    narrow = builder.fptrunc(scores, ir.VectorType(ir.FloatType(), integers.count))
    cuts = builder.or_(builder.bitcast(narrow, integers), integers([PLACE] * integers.count))
    is_number = builder.fcmp_ordered("ord", narrow, narrow)
    return builder.select(is_number, builder.sub(cuts, places), integers(None))


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed(">", a, b), a, b)


def _fold(builder: Any, cuts: Any, width: int) -> Any:
    """The largest of every width-th lane."""
    while cuts.type.count > width:
        half = ir.VectorType(INT32, cuts.type.count // 2)
        low, high = (
            builder.shuffle_vector(cuts, cuts, half(list(range(start, start + half.count))))
            for start in (0, half.count)
        )
        cuts = _larger(builder, low, high)
    return cuts


@intrinsic
def peak(_: Any, scores: Any) -> Any:
    """The best of sixteen scores as a cut, whose place is its lane."""

    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        cuts = _as_cuts(builder, args[0], _INT32(list(range(LANES))))
        return builder.extract_element(_fold(builder, cuts, 1), INT32(0))

    return types.int32(scores), emit


@intrinsic
def keep_peaks(_: Any, best: Any, scores: Any, thresholds: Any) -> Any:
    """Raise best[k] to the best cut in lanes k, k + 4, k + 8, ..., whose place is its threshold."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        cuts = _as_cuts(builder, args[1], builder.zext(args[2], ir.VectorType(INT32, WORD)))
        cuts = _fold(builder, cuts, GROUP)
        data = context.make_array(best)(context, builder, args[0]).data
        address = builder.bitcast(data, cuts.type.as_pointer())
        builder.store(_larger(builder, cuts, builder.load(address, align=1)), address, align=1)

    return types.void(best, FLOATS, BYTES), emit
