"""The vote counts of a set of rows, kept up to date and read as predictions."""

from typing import Any

import numpy as np
from numpy import uint64 as u
from scipy.spatial import KDTree

from fbal.compiled import inlined, kernel
from fbal.learners.forest.bits import WORD, aligned_zeros
from fbal.learners.forest.changes import changes_between
from fbal.learners.forest.count import Workspace, count_one_by_one, recount
from fbal.learners.forest.nodes import EMPTY, MEAN, SQUARE, SQUARE_UNIT, VOTERS, unpack_vote
from fbal.learners.forest.split import MAX_CLASSES
from fbal.learners.forest.trees import Trees

Rows = np.ndarray | slice
ALL = slice(None)
BLOCK_BYTES = 2**19  # of vote counts worked on at a time: half of a usual level-2 cache
NODES_PER_ROW = 8  # with more nodes in a tree than this for each row, rows are walked one by one
SORTED_FROM = 8 * WORD  # fewer rows than this are not worth putting in order
SORTED_FEATURES = 24  # a k-d tree of any pool's depth splits on fewer than this


class Tally:
    """Predictions for the rows of X, by whichever version of the trees is asked.

    Moving between two versions costs only their difference. `rows` picks some of the rows.
    """

    def __init__(self, X: np.ndarray) -> None:
        self.X = X
        self.trees: Trees | None = None

    def proba(self, trees: Trees, rows: Rows = ALL) -> np.ndarray:
        """[row, class]: the mean of the trees' probabilities."""
        return _shares(unpack_vote.py_func(self._by_column(trees, rows), trees.layout[1])[1])

    def votes(self, trees: Trees, rows: Rows = ALL) -> np.ndarray:
        """[row, class]: the share of the trees that predict the class."""
        return _shares(self._by_column(trees, rows) >> 2 * trees.layout[1])

    def top(self, trees: Trees, rows: Rows = ALL) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The predicted label, its probability, and the variance of that over the trees."""
        self.update(trees)
        places = self.places[rows]
        labels, (p, variance) = np.empty(len(places), np.int64), np.empty((2, len(places)))
        winners = np.empty((len(self.counts), 3))
        read_top(self.counts, trees.classes, trees.layout, winners, places, labels, p, variance)
        return labels, p, variance

    def moments(self, trees: Trees, rows: Rows = ALL) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of the regression trees' predictions."""
        counts = self._by_column(trees, rows)
        voters = counts[VOTERS].clip(min=1)
        mean = counts[MEAN] / voters
        variance = (counts[SQUARE] * SQUARE_UNIT / voters - mean**2).clip(min=0)
        prediction = np.where(counts[VOTERS], trees.offset + trees.unit * mean, trees.y.mean())
        return prediction, variance * trees.unit * trees.unit

    def predict(self, trees: Trees, rows: Rows = ALL) -> np.ndarray:
        return self.moments(trees, rows)[0] if trees.regression else self.top(trees, rows)[0]

    def update(self, trees: Trees) -> None:
        """Make `counts` those of this version of the trees."""
        if self.trees is None or self.trees.binning is not trees.binning:
            self._arrange(trees.encode(self.X))
        self._catch_up(trees)

    def _arrange(self, bins: np.ndarray) -> None:
        n_rows = len(self.X)
        order = _keep_neighbours_together(bins[:, :n_rows])
        self.places = np.empty(n_rows, np.uint32)
        self.places[order] = np.arange(n_rows)
        self.bins = aligned_zeros(len(bins), bins.shape[1], np.uint8)
        self.bins[:, :n_rows] = bins.take(order, axis=1)
        is_row = np.arange(bins.shape[1]) < n_rows
        self.voters = np.packbits(is_row, bitorder="little").view(np.uint64)[None]

    def _catch_up(self, trees: Trees) -> None:
        if self.trees is None or self.trees.arena is not trees.arena:
            self.counts = aligned_zeros(self.bins.shape[1], trees.arena.votes.shape[1], np.int64)
            self._work: Workspace | None = None
            if len(self.places) * NODES_PER_ROW < trees.shape()[0]:
                self._count_one_by_one(0, trees)
            else:
                self._recount(np.full_like(trees.roots, EMPTY), trees)
        elif self.trees is not trees:
            self._recount(self.trees.roots, trees)
        self.trees = trees

    def _by_column(self, trees: Trees, rows: Rows) -> np.ndarray:
        self.update(trees)
        counts = self.counts.take(self.places[rows], axis=0)
        return np.ascontiguousarray(counts.T[: trees.arena.n_columns])

    def _recount(self, old: np.ndarray, trees: Trees) -> None:
        arena = trees.arena
        levels = arena.depth + 2  # one more for the whole tree, and one for taking a subtree out
        if self._work is None or len(self._work.sizes) < levels:
            n_blocks = self.counts.nbytes // BLOCK_BYTES + 1
            self._work = Workspace.sized(levels, self.voters.shape[1] // n_blocks + 1)
        for changes in changes_between(arena, old, trees.roots):
            recount(
                self.bins,
                self.counts,
                self.voters,
                arena.votes,
                arena.n_classes,
                changes,
                self._work,
            )

    def _count_one_by_one(self, start: int, trees: Trees) -> None:
        forest = trees.roots, trees.arena.nodes, trees.arena.votes
        count_one_by_one(self.bins, self.counts, self.voters, start, len(self.places), *forest)


class OutOfBag(Tally):
    """Predictions for the labelled rows, each by the trees that did not draw it."""

    def __init__(self) -> None:
        self.trees = None

    def score(self, trees: Trees) -> float:
        """Accuracy or R², over the rows that some fitted tree left out."""
        self.update(trees)
        if not trees.regression:
            return accuracy(self.counts, trees.classes, trees.layout, trees.y)
        rows = np.flatnonzero(self.counts[: len(trees.y), VOTERS])
        return fit_score(trees.y[rows], self.predict(trees, rows), regression=True)

    def update(self, trees: Trees) -> None:
        if self.trees is trees:
            return
        n_rows = len(trees.rows)
        self.places = np.arange(n_rows, dtype=np.uint32)
        if self.trees is not None and self._has_room_for(self.trees, trees):
            n_counted = len(self.trees.rows)
            self._catch_up(trees)  # the new rows have no voters yet
            enrol(trees.table, trees.rows, trees.weights, n_counted, self.bins, self.voters)
            self._count_one_by_one(n_counted, trees)
        else:
            n_words = n_rows // WORD + 3  # with room for the next hundred labels or so
            self.bins = aligned_zeros(len(trees.table), n_words * WORD, np.uint8)
            self.voters, self.trees = np.zeros((len(trees.roots), n_words), np.uint64), None
            enrol(trees.table, trees.rows, trees.weights, 0, self.bins, self.voters)
            self._catch_up(trees)

    def _has_room_for(self, counted: Trees, trees: Trees) -> bool:
        """Whether `trees` only adds rows to those counted, and the arrays can hold them."""
        extends = trees.rows.tobytes().startswith(counted.rows.tobytes())
        return extends and trees.arena is counted.arena and len(trees.rows) <= self.bins.shape[1]


def fit_score(y: np.ndarray, predicted: np.ndarray, regression: bool) -> float:
    """Accuracy, or R² for regression; 0 where there is nothing to measure it on."""
    if not regression:
        return np.count_nonzero(y == predicted) / max(len(y), 1)
    spread = np.var(y) if len(y) else 0
    return float(1 - np.mean((y - predicted) ** 2) / spread) if spread else 0.0


@kernel
def enrol(table: Any, rows: Any, weights: Any, start: int, bins: Any, voters: Any) -> None:
    """Copy the bins of the labelled rows from `start` on, and let trees that lack a row vote."""
    for feature in range(len(table)):
        for place in range(start, len(rows)):
            bins[feature, place] = table[feature, rows[place]]
    for tree in range(len(weights)):
        for place in range(u(start), u(len(rows))):
            voters[tree, place // u(WORD)] |= u(weights[tree, place] == 0) << place % u(WORD)


@inlined
def scan_classes(counts: Any, row: Any, width: int, field: int) -> Any:
    best = whole = voters = 0
    for column in range(u(width)):
        votes, sum_p, _ = unpack_vote(counts[row, column], field)
        best = max(best, sum_p * (MAX_CLASSES + 1) + MAX_CLASSES - np.int64(column))
        whole, voters = whole + sum_p, voters + votes
    return u(~best & MAX_CLASSES), whole, voters


@inlined
def winner(counts: Any, row: Any, field: int) -> Any:
    """A row's likeliest class (the first of equals), its sum of p over classes, and its voters."""
    width = counts.shape[1]
    # A constant width lets the compiler unroll the loop.
    if width == 2:
        return scan_classes(counts, row, 2, field)
    if width == 4:
        return scan_classes(counts, row, 4, field)
    if width == 8:
        return scan_classes(counts, row, 8, field)
    return scan_classes(counts, row, width, field)


@kernel
def read_top(
    counts: Any,
    classes: Any,
    layout: Any,
    winners: Any,
    places: Any,
    labels: Any,
    p: Any,
    variance: Any,
) -> None:
    """The listed rows' likeliest class, its probability, and the variance of that over the trees.

    The counts are read in the order in which they lie, which is several times as fast.
    """
    precision, field = layout
    for row in range(u(len(counts))):
        top, whole, voters = winner(counts, row, field)
        _, sum_p, sum_square = unpack_vote(counts[row, top], field)
        share = sum_p / whole if whole else 1 / len(classes)
        winners[row, 0], winners[row, 1] = np.int64(top), share
        winners[row, 2] = max(sum_square / (max(voters, 1) << precision) - share**2, 0.0)
    for row in range(u(len(places))):
        place = places[row]
        labels[row] = classes[u(np.int64(winners[place, 0]))]
        p[row], variance[row] = winners[place, 1], winners[place, 2]


@kernel
def accuracy(counts: Any, classes: Any, layout: Any, y: Any) -> float:
    """The share of right predictions, among the rows that have a voter."""
    n_right = n_rows = 0
    for row in range(u(len(y))):
        top, _, voters = winner(counts, row, layout[1])
        n_rows += voters > 0
        n_right += (voters > 0) & (classes[top] == y[row])
    return n_right / max(n_rows, 1)


def _shares(counts: np.ndarray) -> np.ndarray:
    whole = counts.sum(axis=0)
    if not whole.all():  # every tree abstains
        return _shares(counts + (whole == 0))
    return (counts / whole).T


def _keep_neighbours_together(bins: np.ndarray) -> np.ndarray:
    """An order in which a word's rows mostly fall in one leaf, so a leaf touches few words."""
    if bins.shape[1] <= SORTED_FROM:
        return np.arange(bins.shape[1])
    ranks = [np.bincount(column).cumsum(dtype=float)[column] for column in bins[:SORTED_FEATURES]]
    return KDTree(np.transpose(ranks), leafsize=WORD, compact_nodes=False).indices
