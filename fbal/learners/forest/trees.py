"""One version of the forest: the trees grown on a set of labelled rows."""

import copy
import math
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from fbal.compiled import compiled, kernel
from fbal.learners.forest.bins import Bins
from fbal.learners.forest.grow import TASK, draw_rows, grow
from fbal.learners.forest.nodes import EMPTY, LEAF, Arena, vote_layout
from fbal.learners.forest.refine import Refiner
from fbal.learners.forest.split import DRAW, MAX_CLASSES, Sample, Scratch

# The trees are grown again in a new arena when old versions hold more nodes than both of these.
SPARE_NODES = 2**20
SPARE_PER_LIVE_NODE = 8
LABEL_STEPS = 2**31  # a regression label is rounded to one of this many steps in its range


class Trees:
    """A forest over the rows of X, none of them labelled yet. It is never changed: see `add`."""

    def __init__(
        self,
        X: np.ndarray,
        *,
        n_trees: int,
        max_depth: int,
        n_tries: int,
        regression: bool,
        seed: int,
    ) -> None:
        self.binning = Bins(X)
        self.table = self.binning.encode(X)
        self.refiner: Refiner | None = Refiner(X, self.binning, self.table)
        self.regression = regression
        self.layout = vote_layout(n_trees)
        self.rules = (max_depth, n_tries, self.layout)
        self.seeds = np.random.SeedSequence(seed).generate_state(n_trees, np.uint64)
        self.rows = np.empty(0, np.int64)
        self.y = self.classes = np.empty(0, np.float64 if regression else np.int64)
        self.keys = np.empty(0, np.uint64)
        self.weights = np.empty((n_trees, 0), np.uint8)  # [tree, labelled row]
        self.offset, self.unit = 0.0, 0.0  # a regression label is offset + unit * an integer
        self.arena = Arena(n_trees, 0)
        self.scratch: Scratch | None = None
        self.roots = np.full(n_trees, EMPTY, np.int32)

    def add(self, rows: np.ndarray, y: np.ndarray) -> "Trees":
        """The forest with these rows labelled too. It shares its unchanged nodes with this one."""
        new = copy.copy(self)
        rows = np.asarray(rows, np.int64)
        keys = np.empty(len(rows), np.uint64)
        weights = np.empty((len(self.seeds), len(rows)), np.uint8)
        draw_rows(self.seeds, rows, keys, weights)
        new.rows, new.y = np.concatenate([self.rows, rows]), np.concatenate([self.y, y])
        new.keys = np.concatenate([self.keys, keys])
        new.weights = np.concatenate([self.weights, weights], axis=1)
        column, value = new._code_labels(new.y[len(self.y) :])
        if self.refiner is not None:
            new.binning, new.table = self.refiner.bins_for(new.rows, new.y, self.regression)

        if new.binning is not self.binning or new._code() != self._code() or self._is_cluttered():
            new.arena = Arena(len(self.seeds), len(new.classes))
            new.scratch = Scratch.sized(len(self.table), len(new.classes) or 1, value.dtype.type)
            new.roots, weights = np.full_like(self.roots, EMPTY), new.weights
        else:
            new.roots = self.roots.copy()
        new._grow(np.flatnonzero(weights.any(axis=1)), column, value)
        return new

    def without_features(self) -> "Trees":
        """The same trees, which keep no hold on X. So their bins are final."""
        new = copy.copy(self)
        new.refiner = None
        return new

    def encode(self, X: np.ndarray) -> np.ndarray:
        """bins[feature, row] for any rows."""
        is_own = self.refiner is not None and X is self.refiner.X
        return self.table if is_own else self.binning.encode(X)

    def shape(self) -> tuple[float, float, float]:
        """The mean number of nodes in a tree, of leaves that are right children, and left."""
        splits, left, n_split = _sum_shapes(self.arena.nodes, self.roots)
        n_trees = len(self.roots)
        return 1 + 2 * splits / n_trees, (splits + n_split - left) / n_trees, left / n_trees

    def importances(self) -> np.ndarray:
        """Each feature's share of the fall in impurity, averaged over the trees that split."""
        shares = _gain_shares(self.arena.nodes, self.roots, len(self.table), self.arena.depth)
        return shares / (shares.sum() or 1)

    def _code_labels(self, added: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's column and integer value, by a code that depends on the set of labels only."""
        if not self.regression:
            if not set(self.classes.tolist()).issuperset(added.tolist()):
                self.classes = np.unique(self.y)
                check_scalar(len(self.classes), "The number of classes", int, max_val=MAX_CLASSES)
            column = self.classes.searchsorted(self.y).astype(np.uint16)
            return column, np.ones(len(column), np.int32)
        low, high = self.y.min(), self.y.max()
        span = math.ldexp(1, math.frexp(high - low or low)[1])  # a power of two seldom changes
        self.offset, self.unit = low // span * span, span / LABEL_STEPS
        value = np.rint((self.y - self.offset) / self.unit).astype(np.int64)
        return np.zeros(len(value), np.uint16), value

    def _code(self) -> tuple[int, float, float]:
        return len(self.classes), self.offset, self.unit

    def _is_cluttered(self) -> bool:
        used = self.arena.used[0]
        return bool(
            used > SPARE_NODES and used > SPARE_PER_LIVE_NODE * len(self.roots) * self.shape()[0]
        )

    def _grow(self, trees: np.ndarray, column: np.ndarray, value: np.ndarray) -> None:
        n_rows, arena, binning = len(self.rows), self.arena, self.binning
        bins = self.table.take(self.rows, axis=1)
        order = column.argsort(kind="stable").astype(np.uint32)
        geometry = (binning.edges, binning.centres)
        sample = Sample(bins, order, column, value, self.keys, *geometry)
        work = (np.empty(n_rows + 1, TASK), *np.empty((2, n_rows), DRAW), self.scratch)
        while len(trees):
            arena.reserve(2 * n_rows)
            room = (arena.nodes, arena.votes, arena.used)
            done = grow(sample, self.weights, self.seeds, self.roots, trees, self.rules, room, work)
            trees = trees[done:]


@kernel
def _sum_shapes(nodes: Any, roots: Any) -> tuple[int, int, int]:
    """The number of splits, of leaves that are left children, and of trees that split at all."""
    splits = left_leaves = n_split = 0
    for root in roots:
        splits += nodes[root].splits
        left_leaves += nodes[root].left_leaves
        n_split += nodes[root].splits > 0
    return splits, left_leaves, n_split


@compiled
def _gain_shares(nodes: np.ndarray, roots: np.ndarray, n_features: int, depth: int) -> np.ndarray:
    shares, gains, stack = np.zeros(n_features), np.zeros(n_features), np.empty(depth + 2, np.int32)
    for root in roots:
        gains[:], stack[0], top = 0, root, 0
        while top >= 0:
            node = nodes[stack[top]]
            top -= 1
            if node.feature != LEAF:
                gains[node.feature] += node.gain
                stack[top + 1], stack[top + 2] = node.left, node.right
                top += 2
        gains /= max(gains.sum(), 1e-300)
        shares += gains
    return shares
