"""Count the trees' votes for each row: afresh, or by applying `Changes` to an earlier count."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import uint64 as u

from fbal.compiled import inlined, kernel
from fbal.learners.forest.bits import (
    WORD,
    aligned_zeros,
    differ,
    follow_split,
    set_tags,
    swap_2,
    swap_4,
    swap_8,
    within,
)
from fbal.learners.forest.changes import NEW, OLD
from fbal.learners.forest.nodes import EMPTY, LEAF

MANY_CLASSES = 32  # past this, a pure leaf's one vote is added alone, without its row of zeros


class Workspace(NamedTuple):
    """The rows in the latest region of each level, as a list of words with a mask of each."""

    sizes: np.ndarray  # [level], the entries in the list
    words: np.ndarray  # [level, entry]
    masks: np.ndarray  # [level, entry], never empty
    tags: np.ndarray  # [OLD or NEW, 64 * entry + bit], each row's place in a subtree

    @classmethod
    def sized(cls, levels: int, n_words: int) -> "Workspace":
        return cls(
            np.empty(levels, np.uint64),
            np.empty((levels, n_words), np.uint32),
            np.empty((levels, n_words), np.uint64),
            aligned_zeros(2, n_words * WORD, np.uint8),
        )


@inlined
def list_voters(voters: Any, start: int, work: Any) -> None:
    """Level 0: the rows of a block that a tree votes on."""
    size = u(0)
    for word in range(u(start), u(min(start + work.words.shape[1], len(voters)))):
        mask = voters[word]
        work.words[0, size], work.masks[0, size] = word, mask
        size += u(mask != 0)
    work.sizes[0] = size


@inlined
def list_rows(bins: Any, region: Any, work: Any) -> None:
    """The rows of the level above that lie in the region's range of bins."""
    level, feature, low, high = u(region.level), region.feature, region.low, region.high
    size, parent = u(0), level - u(1)
    for entry in range(work.sizes[parent]):
        word = work.words[parent, entry]
        mask = work.masks[parent, entry] & within(bins, feature, word, low, high)
        work.words[level, size], work.masks[level, size] = word, mask
        size += u(mask != 0)
    work.sizes[level] = size


@inlined
def find_leaves(bins: Any, words: Any, root_tag: Any, splits: Any, tags: Any, side: int) -> None:
    """Tag every row of the listed words with its leaf in a subtree."""
    for entry in range(len(words)):
        set_tags(tags, side, entry, root_tag)
    for split in splits:
        feature, moves = split.feature, (split.threshold, split.tag, split.left, split.right)
        for entry in range(u(len(words))):
            follow_split(tags, side, entry, bins, feature, words[entry], moves)


@inlined
def swap_votes(counts: Any, row: Any, votes: Any, old: Any, new: Any, width: Any) -> None:
    """counts[row] += votes[new] - votes[old], in the widest vectors that fit."""
    at, lost, won = u(row) * u(width), u(old) * u(width), u(new) * u(width)
    if width == 2:
        swap_2(counts, at, votes, lost, won)
    elif width == 4:
        swap_4(counts, at, votes, lost, won)
    else:
        for column in range(u(0), u(width), u(8)):
            swap_8(counts, at + column, votes, lost + column, won + column)


@inlined
def swap_pure(counts: Any, row: Any, votes: Any, old: Any, new: Any) -> None:
    """The same for two leaves that are pure or empty, and so vote for one class at most."""
    if old != EMPTY:
        counts[row, old - 1] -= votes[old, old - 1]
    if new != EMPTY:
        counts[row, new - 1] += votes[new, new - 1]


@inlined
def swap_moved(counts: Any, votes: Any, n_classes: int, rows: Any, leaves: Any, width: int) -> None:
    """Recount the rows whose two tags differ."""
    words, masks, tags = rows
    for entry in range(u(len(words))):
        first_row, first_place = u(words[entry]) * u(WORD), entry * u(WORD)
        moved = masks[entry] & differ(tags, entry)
        while moved:
            bit = u(trailing_zeros(moved))
            moved &= moved - u(1)
            old, new = leaves[tags[OLD, first_place + bit]], leaves[tags[NEW, first_place + bit]]
            if width > MANY_CLASSES and max(old, new) <= n_classes:
                swap_pure(counts, first_row + bit, votes, old, new)
            else:
                swap_votes(counts, first_row + bit, votes, old, new, width)


@inlined
def recount_region(
    bins: Any, counts: Any, votes: Any, n_classes: int, changes: Any, region: Any, work: Any
) -> None:
    """Send a region's rows down both subtrees, and recount those that end in different leaves."""
    words, tags = work.words[region.level, : work.sizes[region.level]], work.tags
    old_splits = changes.splits[region.first_split : region.middle_split]
    new_splits = changes.splits[region.middle_split : region.stop_split]
    find_leaves(bins, words, region.old_tag, old_splits, tags, OLD)
    find_leaves(bins, words, region.new_tag, new_splits, tags, NEW)
    rows, leaves = (words, work.masks[region.level], tags), changes.leaves[region.first_tag :]
    # This is the hottest loop. A constant width gives each case its own, with no branch inside.
    width = counts.shape[1]
    if width == 2:
        swap_moved(counts, votes, n_classes, rows, leaves, 2)
    elif width == 4:
        swap_moved(counts, votes, n_classes, rows, leaves, 4)
    elif width == 8:
        swap_moved(counts, votes, n_classes, rows, leaves, 8)
    elif width == 16:
        swap_moved(counts, votes, n_classes, rows, leaves, 16)
    elif width == 24:
        swap_moved(counts, votes, n_classes, rows, leaves, 24)
    elif width == 32:
        swap_moved(counts, votes, n_classes, rows, leaves, 32)
    else:
        swap_moved(counts, votes, n_classes, rows, leaves, width)


@kernel
def recount(
    bins: Any, counts: Any, voters: Any, votes: Any, n_classes: int, changes: Any, work: Any
) -> None:
    """Turn vote counts under the old trees into counts under the new.

    voters[tree, word] masks the rows that a tree votes on; a single row serves for all trees.
    Rows go in blocks as wide as the workspace, so that their counts stay in the processor's cache.
    """
    for start in range(0, voters.shape[1], work.words.shape[1]):
        for region in changes.regions:
            if region.level == 0:
                list_voters(voters[u(min(region.tree, len(voters) - 1))], start, work)
            else:
                list_rows(bins, region, work)
            if region.is_parting and work.sizes[region.level] > 0:
                recount_region(bins, counts, votes, n_classes, changes, region, work)


@kernel
def count_one_by_one(
    bins: Any, counts: Any, voters: Any, start: int, stop: int, roots: Any, nodes: Any, votes: Any
) -> None:
    """Count the votes for a few rows by walking each down each tree. It reads no other node."""
    for tree, root in enumerate(roots):
        masks = voters[u(min(tree, len(voters) - 1))]
        for row in range(u(start), u(stop)):
            if masks[row // u(WORD)] >> row % u(WORD) & u(1):
                node = nodes[u(root)]
                while node.feature != LEAF:
                    goes_left = bins[u(node.feature), row] <= node.threshold
                    node = nodes[u(node.left if goes_left else node.right)]
                swap_votes(counts, row, votes, EMPTY, node.left, counts.shape[1])
