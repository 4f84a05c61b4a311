"""The records that trees are made of, and the append-only arena that holds them."""

from typing import Any, NamedTuple

import numpy as np

from fbal.compiled import inlined
from fbal.learners.forest.bits import aligned_zeros

NODE = np.dtype(
    [
        ("hash", np.uint64),  # a hash of the set of rows that the node was grown from
        ("left", np.int32),  # in a leaf, its row of votes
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
MAX_TREES = 2**14 - 1  # more would leave a vote under ten bits for a probability

# A regression leaf's row of votes has three columns. The label is an integer below 2**32 by then.
VOTERS, MEAN, SQUARE = range(3)
SQUARE_UNIT = 2.0**16  # squares are counted in these, so that their sum over the trees fits


def vote_layout(n_trees: int) -> tuple[int, int]:
    """Bits of precision for a probability, and bits for the field that sums one over the trees."""
    precision = (63 - 3 * n_trees.bit_length()) // 2
    return precision, precision + n_trees.bit_length()


@inlined
def pack_vote(p: float, is_top: bool, precision: int, field: int) -> int:
    one = 1 << precision
    return (int(is_top) << 2 * field) + (int(p * one + 0.5) << field) + int(p * p * one + 0.5)


@inlined
def unpack_vote(vote: Any, field: int) -> tuple[Any, Any, Any]:
    """Votes, sum of p and sum of p * p. As `py_func` it takes arrays."""
    mask = (1 << field) - 1
    return vote >> 2 * field, (vote >> field) & mask, vote & mask


class Changes(NamedTuple):
    """The differences in some of the trees: see `changes`."""

    regions: np.ndarray  # depth first
    splits: np.ndarray
    leaves: np.ndarray  # [first_tag + tag], a leaf's row of votes


def padded_width(n_columns: int) -> int:
    """A row of votes is added as whole vectors: one of 2 or 4 integers, or several of 8."""
    return 2 if n_columns <= 2 else 4 if n_columns <= 4 else -(-n_columns // 8) * 8


class Arena:
    """Nodes and votes for every version of one forest. `n_classes` is 0 for regression."""

    def __init__(self, n_trees: int, n_classes: int) -> None:
        self.n_classes, self.n_columns = n_classes, n_classes or len((VOTERS, MEAN, SQUARE))
        self.latest_changes: tuple[np.ndarray, np.ndarray, Changes] | None = None
        shared, width = 1 + n_classes, padded_width(self.n_columns)
        self.nodes = np.empty(shared + 2**18, NODE)
        self.votes = aligned_zeros(shared + 2**20 // width, width, np.int64)
        self.used = np.array([shared, shared, 0])  # nodes, votes, and the greatest depth
        self.nodes[:shared] = 0
        self.nodes["feature"][:shared] = LEAF
        self.nodes["left"][:shared] = np.arange(shared)
        pure = pack_vote.py_func(1.0, True, *vote_layout(n_trees))
        np.fill_diagonal(self.votes[1:shared], pure)

    @property
    def depth(self) -> int:
        """The greatest depth that any tree has had."""
        return int(self.used[2])

    def reserve(self, room: int) -> None:
        """Make room for this many more nodes, and as many votes."""
        # Pages that are never written cost nothing, so growing fourfold only saves copies.
        n_nodes, n_leaves, _ = self.used
        if n_nodes + room > len(self.nodes):
            nodes = np.empty(4 * n_nodes + room, NODE)
            nodes[:n_nodes].view(np.uint8)[:] = self.nodes[:n_nodes].view(np.uint8)  # not by field
            self.nodes = nodes
        if n_leaves + room > len(self.votes):
            votes = aligned_zeros(4 * n_leaves + room, self.votes.shape[1], np.int64)
            votes[:n_leaves] = self.votes[:n_leaves]
            self.votes = votes

    def __getstate__(self) -> dict[str, object]:
        n_nodes, n_leaves, _ = self.used
        in_use = {"nodes": self.nodes[:n_nodes], "votes": self.votes[:n_leaves]}
        return vars(self) | in_use | {"latest_changes": None}
