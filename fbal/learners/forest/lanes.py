"""Sixteen floats as one numba value, so that a node scores sixteen thresholds at once.

`+ - * /` work lane by lane, and a plain number stands for itself in every lane.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from fbal.learners.forest.bits import repeat, vector_at

LANES = 16
PLACE = 0xFF  # `peak` keeps a lane's place in the low bits of its score
_INT32 = ir.VectorType(ir.IntType(32), LANES)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, LANES))


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        kind = a if isinstance(a, Lanes) else b

        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            operands = [
                x if t == kind else repeat(builder, context.cast(builder, x, t, kind.dtype), LANES)
                for x, t in zip(args, (a, b), strict=True)
            ]
            return getattr(builder, instruction)(*operands)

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
    result = Lanes(types.float32 if histogram.dtype.bitwidth == 32 else types.float64)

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
def peak(_: Any, scores: Any) -> Any:
    """The best lane as one integer: its score's float32 bits, ending in PLACE minus the lane.

    So integers order like scores, and the first of equal scores wins. All NaN gives 0.
    """

    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        narrow = builder.fptrunc(args[0], ir.VectorType(ir.FloatType(), LANES))
        keys = builder.or_(builder.bitcast(narrow, _INT32), _INT32([PLACE] * LANES))
        keys = builder.sub(keys, _INT32(list(range(LANES))))
        keys = builder.select(builder.fcmp_ordered("ord", narrow, narrow), keys, _INT32(None))
        largest = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(_INT32.element, [_INT32]),
            "llvm.vector.reduce.smax.v16i32",
        )
        return builder.call(largest, [keys])

    return types.int32(scores), emit
