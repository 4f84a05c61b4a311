"""The best split of one node: scikit-learn's criterion, on binned features.

Gini impurity is squared error on one-hot labels, so one search serves both tasks. A row adds its
`value` to its `column`: 1 to its class, or its label to column 0. Indices are unsigned because
numba tests a signed one for a wrap-around at every use.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import uint64 as u

from fbal.compiled import inlined
from fbal.learners.forest.bits import WORD, aligned_zeros, at_most, count_bits, mix
from fbal.learners.forest.lanes import LANES, PLACE, peak, running_sum

WEIGHT = -1  # the last column of sums holds the rows' weights


class Sample(NamedTuple):
    """The labelled rows."""

    bins: np.ndarray  # [feature, row]
    column: np.ndarray  # [row]
    value: np.ndarray  # [row]
    key: np.ndarray  # [row], a hash of the row's identity
    edges: np.ndarray  # [feature, bin]
    centres: np.ndarray  # [feature, bin]
    regression: bool


class Scratch(NamedTuple):
    """Working space for one node."""

    histogram: np.ndarray  # [column, slot], zero between uses
    few: np.ndarray  # [2, 64] for a small node: its rows' bins, and the bin in each slot
    total: np.ndarray  # [column], the node's sums
    left: np.ndarray  # [column], the sums up to the slots being scored
    present: np.ndarray  # the columns that the node's rows add to
    features: np.ndarray  # 0, 1, 2, ... between nodes
    swaps: np.ndarray

    @classmethod
    def sized(cls, n_features: int, n_columns: int, dtype: type) -> "Scratch":
        total, left = np.zeros((2, n_columns + 1), dtype)
        present, features = np.empty(n_columns, np.uint32), np.arange(n_features, dtype=np.uint32)
        histogram = aligned_zeros(n_columns + 1, 4, dtype)
        return cls(
            histogram,
            aligned_zeros(2, 1, np.uint8),
            total,
            left,
            present,
            features,
            features.copy(),
        )


@inlined
def sum_rows(sample: Any, rows: Any, weights: Any, total: Any) -> bool:
    """Fill in the node's sums, and say whether its rows share one label."""
    total[:] = 0
    weight = differ = 0
    column, value = sample.column[rows[0]], sample.value[rows[0]]
    for row in rows:
        weight += weights[row]
        total[sample.column[row]] += weights[row] * sample.value[row]
        differ |= (sample.column[row] ^ column) | (sample.value[row] ^ value)
    total[WEIGHT] = weight
    return differ == 0


@inlined
def enter(sample: Any, row: int, weight: int, histogram: Any, slot: Any) -> Any:
    histogram[sample.column[row], slot] += (
        weight * sample.value[row] if sample.regression else weight
    )
    histogram[WEIGHT, slot] += weight
    return u(1) << slot // u(LANES)


@inlined
def fill_histogram(sample: Any, bins: Any, rows: Any, weights: Any, scratch: Any) -> Any:
    """Sum the rows by slot. Returns a mask of the chunks of sixteen slots that hold any.

    A slot is a bin. In a small node it is the bin's rank there, which leaves less to scan.
    """
    histogram, few, chunks = scratch.histogram, scratch.few, u(0)
    if len(rows) >= WORD:
        for row in rows:
            chunks |= enter(sample, row, weights[row], histogram, u(bins[row]))
        return chunks
    for place, row in enumerate(rows):
        few[0, u(place)] = bins[row]
    in_node = (u(1) << u(len(rows))) - u(1)
    for row in rows:
        slot = count_bits(at_most(few, 0, 0, bins[row]) & in_node) - u(1)
        few[1, slot] = bins[row]
        chunks |= enter(sample, row, weights[row], histogram, slot)
    return chunks


@inlined
def best_cut(chunks: Any, present: Any, scratch: Any) -> int:
    """Empty the histogram, and return its best cut as `peak` codes it; 0 if it has one slot.

    With sums L left of a cut and T in the node, of weights a and n, the score is
    |nL - aT|^2 / (a (n - a)): n times the fall in squared error. An empty side gives NaN.
    """
    histogram, total, left = scratch.histogram, scratch.total, scratch.left
    left[:] = 0
    best, n = 0, total[WEIGHT]
    while chunks:
        chunk = np.int64(trailing_zeros(chunks))
        chunks &= chunks - u(1)
        a = running_sum(histogram, len(total) - 1, chunk, left)
        spread = a - a
        for column in present:
            gap = running_sum(histogram, column, chunk, left) * n - a * total[column]
            spread = spread + gap * gap
        best = max(best, peak(spread / (a * (n - a))) - chunk * LANES)
    return best


@inlined
def middle_edge(edges: Any, centres: Any, low: int, high: int) -> int:
    """The edge between two bins that lies nearest to halfway between their values."""
    middle = centres[u(low)] / 2 + centres[u(high)] / 2
    edge, span = np.int64(low), np.int64(high) - np.int64(low)
    while span > 1:
        half = span >> 1
        edge += half * (edges[u(edge + half)] - middle < middle - edges[u(edge + half - 1)])
        span -= half
    return edge


@inlined
def best_split(
    sample: Any, rows: Any, weights: Any, path: int, n_tries: int, scratch: Any
) -> tuple[int, int, float]:
    """The feature, the last bin to go left, and the gain. The feature is -1 if none will split.

    Like scikit-learn, it tries more than `n_tries` features only while all have been constant.
    """
    features, swaps, n_present = scratch.features, scratch.swaps, u(0)
    for column in range(u(len(scratch.present))):
        scratch.present[n_present] = column
        n_present += u(scratch.total[column] != 0)
    best, best_feature, low, tried = 0, -1, 0, 0
    while tried < len(features) and (tried < n_tries or best_feature < 0):
        swap = u(tried) + ((mix(path, 2 + tried) >> u(32)) * u(len(features) - tried) >> u(32))
        feature = features[swap]
        features[swap], swaps[u(tried)] = features[u(tried)], swap
        tried += 1
        chunks = fill_histogram(sample, sample.bins[feature], rows, weights, scratch)
        cut = best_cut(chunks, scratch.present[:n_present], scratch)
        if cut > 0 and (best_feature < 0 or cut > best | PLACE):
            best, best_feature = cut, np.int64(feature)
            low = ~cut & PLACE if len(rows) >= WORD else np.int64(scratch.few[1, ~cut & PLACE])
    for swap in swaps[:tried]:
        features[swap] = swap
    gain = np.int32(best | PLACE).view(np.float32) / scratch.total[WEIGHT]
    return best_feature, low, gain
