"""Move a table of ballot totals from one version of the trees to another."""

from typing import Any

import numpy as np
from numpy import uint64 as u

from fbal.compiled import inlined, kernel
from fbal.learners.forest.bits import add_where, at_most
from fbal.learners.forest.nodes import EMPTY, LEAF

# Pending work is a stack of (old node, new node, size). The rows that reach both nodes are
# words[level, :size] and masks[level, :size].
OLD, NEW, SIZE = range(3)


@inlined
def set_pair(pairs: Any, level: int, old: int, new: int) -> None:
    pairs[u(level), OLD], pairs[u(level), NEW] = old, new


@inlined
def divide(bins: Any, feature: int, threshold: int, stack: Any, level: int) -> None:
    """Keep at this level the rows that go right, and put those that go left on the next."""
    pairs, words, masks = stack
    here, above = u(level), u(level + 1)
    n_left = n_right = u(0)
    for entry in range(u(pairs[here, SIZE])):
        word, mask = words[here, entry], masks[here, entry]
        left = mask & at_most(bins, feature, word, threshold)
        words[above, n_left], masks[above, n_left] = word, left
        words[here, n_right], masks[here, n_right] = word, mask ^ left
        n_left += u(left != 0)
        n_right += u(left != mask)
    pairs[here, SIZE], pairs[above, SIZE] = n_right, n_left


@inlined
def duplicate(stack: Any, level: int) -> None:
    pairs, words, masks = stack
    here, above = u(level), u(level + 1)
    pairs[above, SIZE] = pairs[here, SIZE]
    for entry in range(u(pairs[here, SIZE])):
        words[above, entry], masks[above, entry] = words[here, entry], masks[here, entry]


@inlined
def add_to_rows(sums: Any, column: int, amount: int, stack: Any, level: int) -> None:
    pairs, words, masks = stack
    for entry in range(u(pairs[u(level), SIZE])):
        add_where(sums, column, words[u(level), entry], masks[u(level), entry], amount)


@inlined
def swap_ballot(sums: Any, ballots: Any, old: int, new: int, stack: Any, level: int) -> None:
    """Most leaves are pure. Counting those in int16 moves a quarter of the memory."""
    totals, pure = sums
    if EMPTY < old <= len(pure):
        add_to_rows(pure, old - 1, -1, stack, level)
        old = EMPTY
    if EMPTY < new <= len(pure):
        add_to_rows(pure, new - 1, 1, stack, level)
        new = EMPTY
    if old != new:
        for column in range(u(len(totals))):
            change = ballots[u(new), column] - ballots[u(old), column]
            if change != 0:
                add_to_rows(totals, column, change, stack, level)


@inlined
def settle(sums: Any, ballots: Any) -> None:
    totals, pure = sums
    for column in range(u(len(pure))):
        ballot = ballots[column + u(1), column]
        for row in range(u(pure.shape[1])):
            totals[column, row] += pure[column, row] * ballot
            pure[column, row] = 0


@inlined
def walk(bins: Any, sums: Any, nodes: Any, ballots: Any, stack: Any) -> None:
    """Descend an old and a new tree together, from the pair at the bottom of the stack."""
    pairs, level = stack[0], 0
    while level >= 0:
        i, j = pairs[u(level), OLD], pairs[u(level), NEW]
        old, new = nodes[u(i)], nodes[u(j)]
        if i == j or pairs[u(level), SIZE] == 0:
            level -= 1
        elif old.feature == LEAF and new.feature == LEAF:
            swap_ballot(sums, ballots, np.int64(old.left), np.int64(new.left), stack, level)
            level -= 1
        elif old.feature == new.feature:
            divide(bins, new.feature, max(old.threshold, new.threshold), stack, level)
            set_pair(pairs, level, old.right, new.right)
            level += 1
            if old.threshold != new.threshold:  # the rows between the thresholds change sides
                divide(bins, new.feature, min(old.threshold, new.threshold), stack, level)
                if old.threshold < new.threshold:
                    set_pair(pairs, level, old.right, new.left)
                else:
                    set_pair(pairs, level, old.left, new.right)
                level += 1
            set_pair(pairs, level, old.left, new.left)
        elif old.feature == LEAF:
            divide(bins, new.feature, new.threshold, stack, level)
            set_pair(pairs, level, i, new.right)
            level += 1
            set_pair(pairs, level, i, new.left)
        elif new.feature == LEAF:
            divide(bins, old.feature, old.threshold, stack, level)
            set_pair(pairs, level, old.right, j)
            level += 1
            set_pair(pairs, level, old.left, j)
        else:  # nothing in common: take the old subtree out, and put the new one in
            duplicate(stack, level)
            set_pair(pairs, level, i, EMPTY)
            level += 1
            set_pair(pairs, level, EMPTY, j)


@kernel
def recount(
    bins: Any, sums: Any, voters: Any, old: Any, new: Any, nodes: Any, ballots: Any, stack: Any
) -> None:
    """Turn totals under the `old` roots into totals under the `new`.

    voters[tree, word] masks the rows that a tree votes on; a single row serves for all trees.
    Rows go in blocks as wide as the stack, so that their totals stay in the processor's cache.
    """
    pairs, words, masks = stack
    n_words, block = voters.shape[1], words.shape[1]
    for start in range(0, n_words, block):
        for tree in range(len(new)):
            if old[tree] == new[tree]:
                continue
            size = u(0)
            for word in range(u(start), u(min(start + block, n_words))):
                mask = voters[min(tree, len(voters) - 1), word]
                words[0, size], masks[0, size] = word, mask
                size += u(mask != 0)
            pairs[0, SIZE] = size
            set_pair(pairs, 0, old[tree], new[tree])
            walk(bins, sums, nodes, ballots, stack)
    settle(sums, ballots)
