"""Operations on 64 rows at once.

numba has no vector types, so these few are spelt in LLVM's portable ones. Each becomes a handful
of instructions on whatever processor compiles it.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fbal.compiled import inlined

WORD = 64


def vector_at(
    context: Any, builder: Any, kind: Any, matrix: Any, row: Any, chunk: Any, width: int = WORD
) -> Any:
    """A pointer to matrix[row, width * chunk : width * (chunk + 1)] as one vector."""
    array = context.make_array(kind)(context, builder, matrix)
    start = builder.mul(row, builder.extract_value(array.shape, 1))
    start = builder.add(start, builder.mul(chunk, chunk.type(width)))
    vector = ir.VectorType(context.get_data_type(kind.dtype), width)
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


def repeat(builder: Any, value: Any, width: int = WORD) -> Any:
    blank = ir.VectorType(value.type, width)(ir.Undefined)
    first = builder.insert_element(blank, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), width)(None))


@intrinsic
def at_most(_: Any, bins: Any, feature: Any, word: Any, threshold: Any) -> Any:
    """The mask whose bit i says whether bins[feature, 64 * word + i] <= threshold."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        values = builder.load(vector_at(context, builder, bins, *args[:3]), align=1)
        low = builder.icmp_unsigned("<=", values, repeat(builder, args[3]))
        return builder.bitcast(low, ir.IntType(WORD))

    return types.uint64(bins, types.intp, types.intp, types.uint8), emit


@intrinsic
def add_where(_: Any, totals: Any, column: Any, word: Any, mask: Any, amount: Any) -> Any:
    """Add amount to totals[column, 64 * word + i] for every bit i of the mask."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        place = vector_at(context, builder, totals, *args[:3])
        chosen = builder.bitcast(args[3], ir.VectorType(ir.IntType(1), WORD))
        before = builder.load(place, align=1)
        after = builder.add(before, repeat(builder, args[4]))
        builder.store(builder.select(chosen, after, before), place, align=1)

    return types.void(totals, types.intp, types.intp, types.uint64, totals.dtype), emit


@intrinsic
def count_bits(_: Any, mask: Any) -> Any:
    return types.uint64(types.uint64), lambda _c, builder, _s, args: builder.ctpop(args[0])


@inlined
def mix(seed: Any, value: Any) -> Any:
    """Hash two integers into one, with SplitMix64's finaliser."""
    z = np.uint64(seed) + (np.uint64(value) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def aligned_zeros(rows: int, words: int, dtype: type) -> np.ndarray:
    """A (rows, 64 * words) matrix that starts on a cache line, so no vector straddles two."""
    size = rows * words * WORD * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(rows, words * WORD)
