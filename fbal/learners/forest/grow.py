"""Grow trees on the labelled rows, keeping every subtree whose rows did not change."""

import math
from typing import Any

import numpy as np
from numpy import uint64 as u

from fbal.compiled import inlined, kernel
from fbal.learners.forest.bins import MISSING
from fbal.learners.forest.bits import mix, prefetch
from fbal.learners.forest.nodes import EMPTY, LEAF, MEAN, SQUARE, SQUARE_UNIT, VOTERS, pack_vote
from fbal.learners.forest.split import (
    WEIGHT,
    best_split,
    is_regression,
    middle_edge,
    sum_classes,
    sum_labels,
)

# A node that waits to be grown: its slice of the rows, and the old node that stood in its place.
TASK = np.dtype(
    [(name, np.int64) for name in ("start", "stop", "old", "depth", "parent", "side")]
    + [("hash", np.uint64), ("path", np.uint64)]
)
# A 32-bit hash draws a weight by the number of these that it passes; so no weight exceeds ten.
POISSON_CDF = (np.cumsum([1 / math.e / math.factorial(k) for k in range(10)]) * 2**32).astype(u)


@kernel
def draw_rows(seeds: Any, identities: Any, keys: Any, weights: Any) -> None:
    """Each row's key, and its Poisson(1) bootstrap weight in each tree."""
    for row, identity in enumerate(identities):
        keys[row] = mix(0, identity) >> u(12)  # times a weight, it still fits in 56 bits
    for tree, seed in enumerate(seeds):
        for row, key in enumerate(keys):
            uniform, weight = mix(seed, key) >> u(32), 0
            for step in POISSON_CDF:
                weight += uniform > step
            weights[tree, row] = weight


@inlined
def push(tasks: Any, at: int, span: Any, old: int, depth: int, link: Any, hashes: Any) -> None:
    task = tasks[at]
    task.start, task.stop = span
    task.old, task.depth = old, depth
    task.parent, task.side = link
    task.hash, task.path = hashes


@inlined
def partition(draws: Any, spare: Any, bins: Any, low: int, keys: Any) -> tuple[int, Any, int]:
    """Move the rows in bins up to `low` to the front, and keep each side in its order.

    Returns their number, their hash (the sum of key times weight), and the lowest bin among the
    other rows.
    """
    n_left = left_hash = u(0)
    gap = u(MISSING)
    for place in range(u(len(draws))):
        draw = draws[place]
        above = u(bins[draw.row]) - u(low + 1)  # wraps on the left, so no branch has to be guessed
        gap = min(gap, above)
        left_hash += (keys[draw.row] * u(draw.weight)) & (above >> u(8))
        spare[place - n_left] = draw
        draws[n_left] = spare[place - n_left]
        n_left += above >> u(63)
    for place in range(u(len(draws)) - n_left):
        draws[n_left + place] = spare[place]
    return np.int64(n_left), left_hash, low + 1 + np.int64(gap)


@inlined
def fill_votes(votes: Any, total: Any, present: Any, regression: bool, layout: Any) -> None:
    """Write what a leaf says into its row of votes, which is zero so far."""
    weight = np.int64(total[WEIGHT])
    if regression:
        mean = (total[0] + weight // 2) // weight
        votes[VOTERS], votes[MEAN] = 1, mean
        votes[SQUARE] = int(float(mean) ** 2 / SQUARE_UNIT + 0.5)
        return
    top = present[0]
    for column in present:
        top = column if total[column] > total[top] else top
    for column in present:
        votes[column] = pack_vote(total[column] / weight, column == top, layout[0], layout[1])


@inlined
def count_shapes(nodes: Any, first: int, stop: int) -> None:
    """Children come after their parent, so one sweep backwards sums each new subtree."""
    for index in range(stop - 1, first - 1, -1):
        node = nodes[u(index)]
        if node.feature != LEAF:
            left, right = nodes[u(node.left)], nodes[u(node.right)]
            node.splits = 1 + left.splits + right.splits
            node.left_leaves = (left.feature == LEAF) + left.left_leaves + right.left_leaves


@inlined
def grow_node(sample: Any, rules: Any, arena: Any, work: Any, top: int) -> Any:
    """The node for the task on top of the stack, and whether its two children were pushed."""
    (nodes, votes, used), (tasks, all_draws, spare, scratch) = arena, work
    max_depth, n_tries, layout = rules
    task = tasks[top]
    start, stop, depth = task.start, task.stop, task.depth
    rows_hash, path, old = task.hash, task.path, nodes[u(task.old)]
    if old.hash == rows_hash:
        return task.old, False
    old_left, old_right = (EMPTY, EMPTY) if old.feature == LEAF else (old.left, old.right)
    prefetch(nodes, old_left)
    prefetch(nodes, old_right)
    draws = all_draws[u(start) : u(stop)]
    if is_regression(sample):
        pure, n_present = sum_labels(sample, draws, scratch), u(1)
    elif draws[0].column == draws[-1].column:
        return 1 + np.int64(draws[0].column), False
    else:
        pure, n_present = False, sum_classes(draws, scratch)
    present = scratch.present[:n_present]

    index = used[0]
    used[0] += 1
    node = nodes[u(index)]
    feature, low, gain = LEAF, 0, 0.0
    if not pure and depth < max_depth:
        feature, low, gain = best_split(sample, draws, present, path, n_tries, scratch)
    node.hash, node.feature, node.threshold, node.gain = rows_hash, feature, 0, gain
    if feature == LEAF:
        node.left, node.right, node.splits, node.left_leaves = used[1], EMPTY, 0, 0
        fill_votes(votes[used[1]], scratch.total, present, is_regression(sample), layout)
        used[1] += 1
        return index, False

    n_left, left_hash, high = partition(draws, spare, sample.bins[feature], low, sample.key)
    node.threshold = middle_edge(sample.edges[feature], sample.centres[feature], low, high)
    middle, depth = start + n_left, depth + 1
    used[2] = max(used[2], depth)
    right_hashes = (rows_hash - left_hash, mix(path, 1))
    push(tasks, top, (middle, stop), old_right, depth, (index, 1), right_hashes)
    push(tasks, top + 1, (start, middle), old_left, depth, (index, 0), (left_hash, mix(path, 0)))
    return index, True


@inlined
def grow_tree(
    sample: Any, weights: Any, seed: int, old: int, rules: Any, arena: Any, work: Any
) -> int:
    (nodes, _, used), (tasks, draws, _, _) = arena, work
    n_rows = rows_hash = u(0)
    for row in sample.order:
        draw = draws[n_rows]
        draw.row, draw.column, draw.weight = row, sample.column[row], weights[row]
        n_rows += u(weights[row] > 0)
        rows_hash += sample.key[row] * u(weights[row])
    push(tasks, 0, (0, np.int64(n_rows)), old, 0, (EMPTY, 0), (rows_hash, seed))
    first, root, top = used[0], old, 0
    while top >= 0:
        parent, side = tasks[top].parent, tasks[top].side
        index, has_children = grow_node(sample, rules, arena, work, top)
        top += 1 if has_children else -1
        if parent == EMPTY:
            root = index
        elif side == 0:
            nodes[u(parent)].left = index
        else:
            nodes[u(parent)].right = index
    count_shapes(nodes, first, used[0])
    return root


@kernel
def grow(
    sample: Any, weights: Any, seeds: Any, roots: Any, trees: Any, rules: Any, arena: Any, work: Any
) -> int:
    """Regrow the listed trees in `roots`. Returns how many were done before the arena filled."""
    nodes, votes, used = arena
    for done, tree in enumerate(trees):
        if min(len(nodes) - used[0], len(votes) - used[1]) < 2 * len(sample.key):
            return done
        old = np.int64(roots[tree])
        roots[tree] = grow_tree(sample, weights[tree], seeds[tree], old, rules, arena, work)
    return len(trees)
