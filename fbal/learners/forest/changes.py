"""Where two versions of the trees differ, written out once for every set of rows to use.

An old and a new tree are descended together for as long as they split on the same feature. Each
step down is a *region*: the rows of the region above whose bin of one feature lies in a range.
Where the trees part, the region lists the splits of both subtrees. Their nodes get one-byte *tags*,
so that `count` can send 64 rows down them at a time.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import uint64 as u

from fbal.compiled import inlined, kernel
from fbal.learners.forest.bins import MISSING
from fbal.learners.forest.nodes import EMPTY, LEAF, Arena, Changes

TAGS = 256
SHARED_TAGS = 33  # the empty leaf and the first pure leaves have the same tag in both subtrees
MAX_SPLITS = (TAGS - SHARED_TAGS) // 2 - 1  # in a pair of subtrees whose nodes can all be tagged
ROOM = 2**15  # regions, or splits, in one part of the changes
OLD, NEW = range(2)

REGION = np.dtype(
    [
        ("tree", np.uint32),
        ("level", np.uint32),  # 0 is the whole tree; a region's parent is the last one a level up
        ("feature", np.uint16),
        ("low", np.uint8),  # the first bin of the range
        ("high", np.uint8),  # and the last
        ("is_parting", np.bool_),  # whether the fields below are set
        ("old_tag", np.uint8),  # of the subtrees' roots
        ("new_tag", np.uint8),
        ("first_split", np.uint32),  # the old subtree's splits, parents first
        ("middle_split", np.uint32),  # then the new one's
        ("stop_split", np.uint32),
        ("first_tag", np.uint32),  # where the region's tags start in `leaves`
    ],
    align=True,
)
SPLIT = np.dtype(
    [("feature", np.uint16)] + [(name, np.uint8) for name in ("threshold", "tag", "left", "right")]
)
# A region that waits to be written. One whose rows `changed_sides` has unrelated subtrees.
PAIR = np.dtype(
    [
        (name, np.int32)
        for name in ("old", "new", "level", "feature", "low", "high", "changed_sides")
    ]
)


def changes_between(arena: Arena, old: np.ndarray, new: np.ndarray) -> Iterator[Changes]:
    """What differs between two lists of roots, in parts of bounded size. Most have one part."""
    latest = arena.latest_changes
    if latest and latest[0] is old and latest[1] is new:
        yield latest[2]
        return
    stack = np.empty(4 * arena.depth + 4, PAIR)  # two wait at each level, of either tree
    queue = np.empty((2, TAGS), np.uint32)
    shared, first, room = min(1 + arena.n_classes, SHARED_TAGS), 0, ROOM
    while first < len(new):
        out = np.empty(room, REGION), np.empty(room, SPLIT), np.empty(4 * room, np.uint32)
        stop, n_regions = write_changes(arena.nodes, old, new, first, shared, stack, queue, out)
        if stop == first:  # one tree is too large
            room *= 4
            continue
        changes = Changes(out[0][:n_regions], *out[1:])
        if (first, stop) == (0, len(new)):
            arena.latest_changes = old, new, changes
        yield changes
        first = stop


@inlined
def push(stack: Any, top: int, old: int, new: int, level: int, bins: Any, changed: int) -> int:
    """Put a pair of nodes on the stack, unless they are the same node. Returns the new top."""
    pair = stack[u(top)]
    pair.old, pair.new, pair.level, pair.changed_sides = old, new, level, changed
    pair.feature, pair.low, pair.high = bins
    return top + (old != new)


@inlined
def push_children(nodes: Any, stack: Any, top: int) -> int:
    """Replace the pair at `top` by the pairs that its rows reach next. Returns the new top."""
    pair = stack[u(top)]
    i, j, level, changed = pair.old, pair.new, pair.level + 1, pair.changed_sides
    old, new = nodes[u(i)], nodes[u(j)]
    if old.feature == new.feature and not changed:
        feature = new.feature
        low, high = min(old.threshold, new.threshold), max(old.threshold, new.threshold)
        top = push(stack, top, old.left, new.left, level, (feature, 0, low), 0)
        top = push(stack, top, old.right, new.right, level, (feature, high + 1, MISSING), 0)
        if low == high:
            return top
        i, j = (old.right, new.left) if old.threshold == low else (old.left, new.right)
        return push(stack, top, i, j, level, (feature, low + 1, high), 1)
    if old.feature == LEAF:
        top = push(stack, top, i, new.left, level, (new.feature, 0, new.threshold), 1)
        return push(stack, top, i, new.right, level, (new.feature, new.threshold + 1, MISSING), 1)
    if new.feature == LEAF:
        top = push(stack, top, old.left, j, level, (old.feature, 0, old.threshold), 1)
        return push(stack, top, old.right, j, level, (old.feature, old.threshold + 1, MISSING), 1)
    # Two large subtrees with nothing in common: take the old one out, and put the new one in.
    top = push(stack, top, i, EMPTY, level, (0, 0, MISSING), 1)
    return push(stack, top, EMPTY, j, level, (0, 0, MISSING), 1)


@inlined
def tag_node(nodes: Any, index: Any, shared: Any, leaves: Any, queue: Any, ends: Any) -> Any:
    """Give a node a tag, and queue it if it splits. `ends` are the next free tag and place."""
    free, n_queued = ends
    node, is_shared = nodes[u(index)], u(index) < shared
    leaves[free], queue[0, n_queued], queue[1, n_queued] = node.left, index, free
    ends = free + u(not is_shared), n_queued + u(node.feature != LEAF)
    return u(index) if is_shared else free, ends


@inlined
def tag_subtree(
    nodes: Any, root: Any, shared: Any, free: Any, queue: Any, splits: Any, leaves: Any
) -> Any:
    """List a subtree's splits, breadth first. Returns the root's tag, and the next free one."""
    root_tag, ends = tag_node(nodes, root, shared, leaves, queue, (free, u(0)))
    for place in range(u(nodes[u(root)].splits)):
        node, split = nodes[queue[0, place]], splits[place]
        split.feature, split.threshold, split.tag = node.feature, node.threshold, queue[1, place]
        split.left, ends = tag_node(nodes, node.left, shared, leaves, queue, ends)
        split.right, ends = tag_node(nodes, node.right, shared, leaves, queue, ends)
    return root_tag, ends[0]


@kernel
def write_changes(
    nodes: Any, old: Any, new: Any, first: int, shared: int, stack: Any, queue: Any, out: Any
) -> tuple[int, int]:
    """Write trees from `first` on. Returns the first that did not fit, and the regions written."""
    regions, splits, leaves = out
    n_regions = n_splits = n_tags = 0
    for tree in range(first, len(new)):
        top, n_before = push(stack, 0, old[tree], new[tree], 0, (0, 0, MISSING), 0), n_regions
        while top > 0:
            if min(len(regions) - n_regions, len(splits) - n_splits, len(leaves) - n_tags) <= TAGS:
                return tree, n_before
            top -= 1
            pair, region = stack[u(top)], regions[u(n_regions)]
            n_regions += 1
            region.tree, region.level, region.feature = tree, pair.level, pair.feature
            region.low, region.high = pair.low, pair.high

            before, after = nodes[u(pair.old)], nodes[u(pair.new)]
            agree = before.feature == after.feature != LEAF and not pair.changed_sides
            region.is_parting = not agree and before.splits + after.splits <= MAX_SPLITS
            if not region.is_parting:
                top = push_children(nodes, stack, top)
                continue
            middle, tagged = n_splits + before.splits, leaves[u(n_tags) :]
            for tag in range(u(shared)):
                tagged[tag] = tag
            region.old_tag, free = tag_subtree(
                nodes, pair.old, u(shared), u(shared), queue, splits[u(n_splits) :], tagged
            )
            region.new_tag, free = tag_subtree(
                nodes, pair.new, u(shared), free, queue, splits[u(middle) :], tagged
            )
            region.first_split, region.middle_split, region.first_tag = n_splits, middle, n_tags
            region.stop_split = n_splits = middle + after.splits
            n_tags += int(np.int64(free))
    return len(new), n_regions
