"""The records that trees are made of, and the append-only arena that holds them."""

from typing import Any

import numpy as np

from fbal.compiled import inlined

NODE = np.dtype(
    [
        ("fingerprint", np.uint64),  # a hash of the set of rows that the node was grown from
        ("left", np.int32),  # in a leaf, its row of ballots
        ("right", np.int32),
        ("splits", np.int32),  # in the whole subtree
        ("left_leaves", np.int32),  # likewise
        ("gain", np.float32),  # the fall in squared error, or in Gini impurity times weight
        ("feature", np.int16),
        ("threshold", np.uint8),  # bins up to this one go left
    ],
    align=True,
)
LEAF = -1  # a leaf's feature
EMPTY = 0  # the node of a tree that has no rows
MAX_FEATURES = np.iinfo(np.int16).max
MAX_TREES = 2**14 - 1  # more would leave a ballot under ten bits for a probability

# A regression ballot has three columns. The label is an integer below 2**32 by then.
VOTERS, MEAN, SQUARE = range(3)
SQUARE_UNIT = 2.0**16


def ballot_layout(n_trees: int) -> tuple[int, int]:
    """Bits of precision for a probability, and bits for the field that sums one over the trees."""
    precision = (63 - 3 * n_trees.bit_length()) // 2
    return precision, precision + n_trees.bit_length()


@inlined
def pack_ballot(p: float, is_top: bool, precision: int, field: int) -> int:
    one = 1 << precision
    return (int(is_top) << 2 * field) + (int(p * one + 0.5) << field) + int(p * p * one + 0.5)


@inlined
def unpack_ballot(ballot: Any, field: int) -> tuple[Any, Any, Any]:
    """Votes, sum of p and sum of p * p. As `py_func` it takes arrays."""
    mask = (1 << field) - 1
    return ballot >> 2 * field, (ballot >> field) & mask, ballot & mask


class Arena:
    """Nodes and ballots for every version of one forest. `n_classes` is 0 for regression."""

    def __init__(self, n_trees: int, n_classes: int) -> None:
        shared = 1 + n_classes
        self.nodes = np.empty(shared + 2**18, NODE)
        self.ballots = np.empty((shared + 2**20 // (n_classes or 3), n_classes or 3), np.int64)
        self.used = np.array([shared, shared, 0])  # nodes, ballots, and the greatest depth
        self.nodes[:shared] = 0
        self.nodes["feature"][:shared] = LEAF
        self.nodes["left"][:shared] = np.arange(shared)
        self.ballots[:shared] = 0
        pure = pack_ballot.py_func(1.0, True, *ballot_layout(n_trees))
        np.fill_diagonal(self.ballots[1:shared], pure)

    def reserve(self, room: int) -> None:
        """Make room for this many more nodes, and as many ballots."""
        self.nodes = _with_room(self.nodes, self.used[0], room)
        self.ballots = _with_room(self.ballots, self.used[1], room)

    def __getstate__(self) -> dict[str, Any]:
        nodes, ballots, _ = self.used
        return {"nodes": self.nodes[:nodes], "ballots": self.ballots[:ballots], "used": self.used}


def _with_room(array: np.ndarray, used: int, room: int) -> np.ndarray:
    if used + room <= len(array):
        return array
    # Pages that are never written cost nothing, so growing fourfold only saves copies.
    larger = np.empty((4 * used + room, *array.shape[1:]), array.dtype)
    larger[:used].view(np.uint8)[...] = array[:used].view(np.uint8)  # faster than field by field
    return larger
