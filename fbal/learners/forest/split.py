"""The best split of one node: scikit-learn's criterion, on binned features.

Gini impurity is squared error on one-hot labels, so one score serves both tasks. A row adds its
weight to the column of its class, or its weight times its label to column 0. With sums L left of
a cut and T in the node, of weights a and n, the score is |nL - aT|^2 / (a (n - a)): n times the
fall in squared error. An empty side gives NaN.

There are two ways to get the sums, and they give the same scores to the bit. `cuts_by_comparing`
suits the small nodes of a classifier, which are most nodes; `cut_by_histogram` suits any node.
Indices are unsigned because numba tests a signed one for a wrap-around at every use.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import uint64 as u

from fbal.compiled import inlined
from fbal.learners.forest.bins import N_BINS
from fbal.learners.forest.bits import WORD, aligned_zeros, count_bits, mix, put_four, within
from fbal.learners.forest.lanes import (
    GROUP,
    LANES,
    PLACE,
    add_if_left,
    as_floats,
    keep_peaks,
    load_bytes,
    peak,
    running_sum,
    store_bytes,
)

# A row that a tree drew. A node's draws are kept in the order of their columns.
DRAW = np.dtype([("row", np.uint32), ("column", np.uint16), ("weight", np.uint8)], align=True)
MAX_CLASSES = np.iinfo(np.uint16).max
WEIGHT = -1  # the last column of sums holds the rows' weights
SMALL_WEIGHT = 255  # up to this weight, a node's sums fit in bytes


class Sample(NamedTuple):
    """The labelled rows."""

    bins: np.ndarray  # [feature, row]
    order: np.ndarray  # the rows, sorted by column
    column: np.ndarray  # [row]
    value: np.ndarray  # [row], a regression label
    key: np.ndarray  # [row], a hash of the row's identity
    edges: np.ndarray  # [feature, bin]
    centres: np.ndarray  # [feature, bin]


class Scratch(NamedTuple):
    """Working space for one node."""

    total: np.ndarray  # [column], the node's sums; only those of `present` are set
    present: np.ndarray  # the columns that the node's rows add to
    features: np.ndarray  # 0, 1, 2, ... between nodes
    swaps: np.ndarray  # how to put `features` back in order
    cuts: np.ndarray  # the best cut of each feature in a group
    histogram: np.ndarray  # [column, slot], zero between uses
    left: np.ndarray  # [column], the sums up to the slots being scored
    node_bins: np.ndarray  # [2, byte]: the bins of a small node's rows, and its thresholds
    left_bytes: np.ndarray  # [column, threshold], the weight on the left, up to this column

    @classmethod
    def sized(cls, n_features: int, n_columns: int, dtype: type) -> "Scratch":
        return cls(
            total=np.zeros(n_columns + 1, dtype),
            present=np.empty(n_columns + 1, np.uint32),
            features=np.arange(n_features, dtype=np.uint32),
            swaps=np.empty(n_features, np.uint32),
            cuts=np.zeros(GROUP, np.int32),
            histogram=aligned_zeros(n_columns + 1, N_BINS, dtype),
            left=np.zeros(n_columns + 1, dtype),
            node_bins=aligned_zeros(2, GROUP * (SMALL_WEIGHT + 1) + WORD, np.uint8),
            left_bytes=aligned_zeros(n_columns, WORD, np.uint8),
        )


@inlined
def is_regression(sample: Any) -> bool:
    """Known when compiling, so each task's kernel holds only its own code."""
    return sample.value.itemsize == 8


@inlined
def sum_classes(draws: Any, scratch: Any) -> Any:
    """Fill in a classifier's `total` and `present`, and return the number of classes present."""
    total, present = scratch.total, scratch.present
    weight, n_present, previous = 0, u(0), -1
    for draw in draws:
        weight += draw.weight
        total[draw.column], present[n_present] = weight, draw.column
        n_present += u(draw.column != previous)
        previous = np.int64(draw.column)
    total[WEIGHT], before = weight, 0
    for column in present[:n_present]:  # from running sums to sums
        total[column], before = total[column] - before, total[column]
    return n_present


@inlined
def sum_labels(sample: Any, draws: Any, scratch: Any) -> bool:
    """Fill in a regression's `total`, and say whether its rows share one label."""
    first = sample.value[draws[0].row]
    weight = weighted = differ = 0
    for draw in draws:
        weight += draw.weight
        weighted += draw.weight * sample.value[draw.row]
        differ |= sample.value[draw.row] ^ first
    scratch.total[0], scratch.total[WEIGHT], scratch.present[0] = weighted, weight, 0
    return differ == 0


@inlined
def cuts_by_comparing(sample: Any, draws: Any, group: Any, present: Any, scratch: Any) -> None:
    """Put in `cuts` the best cut of each of up to four features, with no histogram.

    Every row's bin is a threshold, and one vector holds 64 of them, the features taking turns.
    Each row is compared with the whole vector. Thresholds past the last row are left over from
    other nodes, and do no harm: each ties with a lower one that is real, or has an empty side.
    """
    node_bins, left_bytes, total = scratch.node_bins, scratch.left_bytes, scratch.total
    stride = u(GROUP if len(group) > 2 else 2)
    last = u(len(group) - 1)
    first, second = sample.bins[group[0]], sample.bins[group[min(u(1), last)]]
    third = sample.bins[group[2]] if len(group) > 2 else first
    fourth = sample.bins[group[last]]
    for place, draw in enumerate(draws):
        bins = first[draw.row], second[draw.row], third[draw.row], fourth[draw.row]
        put_four(node_bins, 0, u(place) * u(GROUP), bins)
        put_four(node_bins, 1, u(place) * stride, bins)

    n, cuts = total[WEIGHT], scratch.cuts
    for lane in range(GROUP):
        cuts[lane] = 0
    for chunk in range((u(len(draws)) * stride + u(WORD - 1)) // u(WORD)):
        thresholds = load_bytes(node_bins, 1, chunk)
        running = before = thresholds - thresholds
        for place, draw in enumerate(draws):
            running = add_if_left(running, thresholds, node_bins, place, draw.weight)
            store_bytes(left_bytes, draw.column, running)  # a column's last row has the last word
        a = as_floats(running)
        spread = a - a
        for column in present:
            through = load_bytes(left_bytes, column, 0)
            gap = as_floats(through - before) * n - a * total[column]
            spread, before = spread + gap * gap, through
        keep_peaks(cuts, spread / (a * (n - a)), thresholds)
    if stride == 2:
        cuts[0], cuts[1] = max(cuts[0], cuts[2]), max(cuts[1], cuts[3])


@inlined
def enter(sample: Any, draw: Any, histogram: Any, slot: Any) -> Any:
    if is_regression(sample):
        histogram[0, slot] += draw.weight * sample.value[draw.row]
    else:
        histogram[draw.column, slot] += draw.weight
    histogram[WEIGHT, slot] += draw.weight
    return u(1) << slot // u(LANES)


@inlined
def cut_by_histogram(sample: Any, draws: Any, feature: Any, present: Any, scratch: Any) -> int:
    """The best cut of one feature, from the rows' sums by slot.

    A slot is a bin. In a node of under 64 rows it is the bin's rank, which leaves less to scan.
    """
    histogram, node_bins, bins = scratch.histogram, scratch.node_bins, sample.bins[feature]
    chunks = u(0)  # a mask of the chunks of sixteen slots that hold any row
    by_rank = is_regression(sample) and len(draws) < WORD
    if by_rank:
        for place, draw in enumerate(draws):
            node_bins[0, u(place)] = bins[draw.row]
        in_node = (u(1) << u(len(draws))) - u(1)
        for draw in draws:
            slot = count_bits(within(node_bins, 0, 0, 0, bins[draw.row]) & in_node) - u(1)
            node_bins[1, slot] = bins[draw.row]
            chunks |= enter(sample, draw, histogram, slot)
    else:
        for draw in draws:
            chunks |= enter(sample, draw, histogram, u(bins[draw.row]))

    total, left = scratch.total, scratch.left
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
    if by_rank and best > 0:
        return (best | PLACE) - np.int64(node_bins[1, ~best & PLACE])
    return best


@inlined
def draw_feature(path: Any, tried: int, scratch: Any) -> None:
    """One step of a Fisher-Yates shuffle of the features, by a hash of the node's path."""
    features = scratch.features
    swap = u(tried) + ((mix(path, 2 + tried) >> u(32)) * u(len(features) - tried) >> u(32))
    features[swap], features[u(tried)] = features[u(tried)], features[swap]
    scratch.swaps[u(tried)] = swap


@inlined
def best_split(
    sample: Any, draws: Any, present: Any, path: int, n_tries: int, scratch: Any
) -> tuple[int, int, float]:
    """The feature, the last bin to go left, and the gain. The feature is -1 if none will split.

    Like scikit-learn, it tries more than `n_tries` features only while all have been constant.
    """
    features, cuts = scratch.features, scratch.cuts
    is_small = not is_regression(sample) and scratch.total[WEIGHT] <= SMALL_WEIGHT
    best, best_feature, tried = 0, -1, 0
    while tried < len(features) and (tried < n_tries or best_feature < 0):
        wanted = n_tries - tried if tried < n_tries else GROUP
        size = min(wanted, len(features) - tried, GROUP if is_small else 1)
        for place in range(tried, tried + size):
            draw_feature(path, place, scratch)
        group = features[u(tried) : u(tried + size)]
        if is_small:
            cuts_by_comparing(sample, draws, group, present, scratch)
        else:
            cuts[0] = cut_by_histogram(sample, draws, group[0], present, scratch)
        for place in range(u(size)):
            cut = np.int64(cuts[place])
            is_better = (cut > best | PLACE) & (tried < n_tries)  # the first of equals wins
            is_better |= (cut > 0) & (best_feature < 0)
            best = cut if is_better else best
            best_feature = np.int64(group[place]) if is_better else best_feature
        tried += size
    for place in range(u(tried)):
        features[place], features[scratch.swaps[place]] = place, scratch.swaps[place]
    gain = np.int32(best | PLACE).view(np.float32) / scratch.total[WEIGHT]
    return best_feature, ~best & PLACE, gain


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
