"""Operations on 64 rows at once.

numba has no vector types, so these few are spelt in LLVM's portable ones. Each becomes a handful
of instructions on whatever processor compiles it.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fbal.compiled import inlined

WORD = 64  # rows in a mask
CACHE_LINE = 64  # bytes
BYTE = ir.IntType(8)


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
def within(_: Any, bins: Any, feature: Any, word: Any, low: Any, high: Any) -> Any:
    """The mask whose bit i says whether low <= bins[feature, 64 * word + i] <= high."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        values = builder.load(vector_at(context, builder, bins, *args[:3]), align=1)
        past_low = builder.sub(values, repeat(builder, args[3]))  # wraps below it
        inside = builder.icmp_unsigned(
            "<=", past_low, repeat(builder, builder.sub(args[4], args[3]))
        )
        return builder.bitcast(inside, ir.IntType(WORD))

    return types.uint64(bins, types.intp, types.intp, types.uint8, types.uint8), emit


@intrinsic
def set_tags(_: Any, tags: Any, side: Any, entry: Any, tag: Any) -> Any:
    """tags[side, 64 * entry : 64 * (entry + 1)] = tag."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        builder.store(
            repeat(builder, args[3]), vector_at(context, builder, tags, *args[:3]), align=1
        )

    return types.void(tags, types.intp, types.intp, types.uint8), emit


@intrinsic
def follow_split(
    _: Any, tags: Any, side: Any, entry: Any, bins: Any, feature: Any, word: Any, split: Any
) -> Any:
    """Move those of 64 rows that are at a split on to its children.

    `split` is its threshold, its tag, and its left and right child's. The rows' tags are the
    entry's 64 in tags[side], and their bins the word's 64 in bins[feature].
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        threshold, parent, left, right = (
            repeat(builder, builder.extract_value(args[6], place)) for place in range(4)
        )
        address = vector_at(context, builder, tags, *args[:3])
        before = builder.load(address, align=1)
        values = builder.load(vector_at(context, builder, bins, *args[3:6]), align=1)
        child = builder.select(builder.icmp_unsigned("<=", values, threshold), left, right)
        after = builder.select(builder.icmp_unsigned("==", before, parent), child, before)
        builder.store(after, address, align=1)

    return types.void(tags, types.intp, types.intp, bins, types.intp, types.intp, split), emit


@intrinsic
def differ(_: Any, tags: Any, entry: Any) -> Any:
    """The mask whose bit i says whether the two rows of `tags` differ at 64 * entry + i."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        first, second = (
            builder.load(vector_at(context, builder, tags, args[0], row, args[1]), align=1)
            for row in (args[1].type(0), args[1].type(1))
        )
        return builder.bitcast(builder.icmp_unsigned("!=", first, second), ir.IntType(WORD))

    return types.uint64(tags, types.intp), emit


def _swap(width: int) -> Any:
    @intrinsic
    def swap(_: Any, counts: Any, at: Any, votes: Any, old: Any, new: Any) -> Any:
        """counts[at] += votes[new] - votes[old], for `width` integers from these flat places."""

        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            address, lost, won = (
                builder.bitcast(
                    builder.gep(context.make_array(kind)(context, builder, matrix).data, [place]),
                    ir.VectorType(ir.IntType(64), width).as_pointer(),
                )
                for kind, matrix, place in [
                    (counts, args[0], args[1]),
                    (votes, args[2], args[3]),
                    (votes, args[2], args[4]),
                ]
            )
            change = builder.sub(builder.load(won, align=8), builder.load(lost, align=8))
            builder.store(builder.add(builder.load(address, align=8), change), address, align=8)

        return types.void(counts, types.intp, votes, types.intp, types.intp), emit

    return swap


swap_2, swap_4, swap_8 = _swap(2), _swap(4), _swap(8)


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring array[index] into the processor's cache."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), BYTE.as_pointer())
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # to read, to keep near, data
        kind = ir.FunctionType(ir.VoidType(), [address.type] + [flag.type for flag in flags])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *flags])

    return types.void(array, types.intp), emit


@intrinsic
def put_four(_: Any, matrix: Any, row: Any, start: Any, four: Any) -> Any:
    """matrix[row, start : start + 4] = four bytes, as one store."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        packed = ir.IntType(32)(0)
        for place in range(4):  # numba runs on little-endian processors only
            byte = builder.zext(builder.extract_value(args[3], place), packed.type)
            packed = builder.or_(packed, builder.shl(byte, packed.type(8 * place)))
        address = vector_at(context, builder, matrix, args[0], args[1], args[2], width=1)
        builder.store(packed, builder.bitcast(address, packed.type.as_pointer()), align=1)

    return types.void(matrix, types.intp, types.intp, four), emit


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


def aligned_zeros(rows: int, columns: int, dtype: type) -> np.ndarray:
    """A matrix that starts on a cache line, so that no vector straddles two."""
    size = rows * columns * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(rows, columns)
