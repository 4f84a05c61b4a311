"""The trees' summed ballots for a set of rows, kept up to date and read as predictions."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from fbal.compiled import kernel
from fbal.learners.forest.bits import WORD, aligned_zeros
from fbal.learners.forest.count import recount
from fbal.learners.forest.nodes import EMPTY, MEAN, SQUARE, SQUARE_UNIT, VOTERS, unpack_ballot
from fbal.learners.forest.trees import Trees

BLOCK = 256  # words
LAST = 2**24 - 1


@kernel
def read_top(totals: Any, places: Any, layout: Any, top: Any, p: Any, variance: Any) -> None:
    """Each row's likeliest class, its probability, and the variance of that over the trees."""
    precision, field = layout
    for row, place in enumerate(places):
        best = whole = voters = 0
        for column in range(np.uint64(len(totals))):
            votes, sum_p, _ = unpack_ballot(totals[column, place], field)
            best = max(best, (sum_p << 24) + LAST - np.int64(column))  # the first of equals wins
            whole, voters = whole + sum_p, voters + votes
        top[row] = LAST - (best & LAST)
        _, sum_p, sum_square = unpack_ballot(totals[top[row], place], field)
        p[row] = sum_p / whole if whole else 1 / len(totals)
        variance[row] = max(sum_square / (max(voters, 1) << precision) - p[row] ** 2, 0.0)


class Tally:
    """Predictions for the first `n_rows` of `bins`, by whichever version of the trees is asked.

    Moving between two versions costs only their difference. `rows` picks some of the rows.
    """

    def __init__(self, bins: np.ndarray, n_rows: int) -> None:
        order = _keep_neighbours_together(bins[:, :n_rows])
        self.places = np.empty(n_rows, np.uint32)
        self.places[order] = np.arange(n_rows)
        self.bins = aligned_zeros(len(bins), bins.shape[1] // WORD, np.uint8)
        self.bins[:, :n_rows] = bins.take(order, axis=1)
        self.voters = np.full((1, bins.shape[1] // WORD), 2**64 - 1, np.uint64)
        self.trees: Trees | None = None

    def proba(self, trees: Trees, rows: Any = slice(None)) -> np.ndarray:
        """[row, class]: the mean of the trees' probabilities."""
        return _shares(unpack_ballot.py_func(self._totals(trees, rows), trees.layout[1])[1])

    def votes(self, trees: Trees, rows: Any = slice(None)) -> np.ndarray:
        """[row, class]: the share of the trees that predict the class."""
        return _shares(self._totals(trees, rows) >> 2 * trees.layout[1])

    def top(self, trees: Trees, rows: Any = slice(None)) -> tuple[Any, np.ndarray, np.ndarray]:
        """The predicted label, its probability, and the variance of that over the trees."""
        self.update(trees)
        places = self.places[rows]
        top, (p, variance) = np.empty(len(places), np.uint32), np.empty((2, len(places)))
        read_top(self.totals, places, trees.layout, top, p, variance)
        return trees.classes.take(top), p, variance

    def moments(self, trees: Trees, rows: Any = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of the regression trees' predictions."""
        totals = self._totals(trees, rows)
        voters = totals[VOTERS].clip(min=1)
        mean = totals[MEAN] / voters
        variance = (totals[SQUARE] * SQUARE_UNIT / voters - mean**2).clip(min=0)
        prediction = np.where(totals[VOTERS], trees.offset + trees.unit * mean, trees.y.mean())
        return prediction, variance * trees.unit * trees.unit

    def predict(self, trees: Trees, rows: Any = slice(None)) -> np.ndarray:
        return self.moments(trees, rows)[0] if trees.regression else self.top(trees, rows)[0]

    def update(self, trees: Trees) -> None:
        if self.trees is None or self.trees.arena is not trees.arena:
            n_words = self.voters.shape[1]
            self.totals = aligned_zeros(trees.arena.ballots.shape[1], n_words, np.int64)
            self._pure = aligned_zeros(len(trees.classes), n_words, np.int16)
            self._recount(np.full_like(trees.roots, EMPTY), trees, self.voters)
        elif self.trees is not trees:
            self._recount(self.trees.roots, trees, self.voters)
        self.trees = trees

    def _totals(self, trees: Trees, rows: Any) -> np.ndarray:
        self.update(trees)
        return self.totals.take(self.places[rows], axis=1)

    def _recount(self, old: np.ndarray, trees: Trees, voters: np.ndarray) -> None:
        arena = trees.arena
        size = (2 * arena.used[2] + 3, min(BLOCK, voters.shape[1]))  # a step down adds two levels
        stack = (
            np.empty((size[0], 3), np.int64),
            np.empty(size, np.uint32),
            np.empty(size, np.uint64),
        )
        sums = self.totals, self._pure
        recount(self.bins, sums, voters, old, trees.roots, arena.nodes, arena.ballots, stack)


class OutOfBag(Tally):
    """Predictions for the labelled rows, each by the trees that did not draw it."""

    def __init__(self) -> None:
        self.trees = None

    def score(self, trees: Trees) -> float:
        """Accuracy or R², over the rows that some fitted tree left out."""
        self.update(trees)
        rows = np.flatnonzero(self.totals[:, : len(trees.y)].any(axis=0))
        return fit_score(trees.y[rows], self.predict(trees, rows), trees.regression)

    def update(self, trees: Trees) -> None:
        if self.trees is trees:
            return
        n_rows, counted = len(trees.rows), self.trees
        extends = counted and np.array_equal(trees.rows[: len(counted.rows)], counted.rows)
        if not extends or n_rows > self.bins.shape[1]:
            n_words = n_rows // WORD + 4
            self.bins = aligned_zeros(len(trees.table), n_words, np.uint8)
            self.voters, self.trees = np.zeros((len(trees.roots), n_words), np.uint64), None
        self.bins[:, :n_rows] = trees.table.take(trees.rows, axis=1)
        self.places = np.arange(n_rows, dtype=np.uint32)
        super().update(trees)  # the rows counted before, and then the new ones
        voters = np.zeros_like(self.voters)
        left_out = np.packbits(trees.weights == 0, axis=1, bitorder="little")
        voters.view(np.uint8)[:, : left_out.shape[1]] = left_out
        self._recount(np.full_like(trees.roots, EMPTY), trees, voters ^ self.voters)
        self.voters = voters


def fit_score(y: np.ndarray, predicted: np.ndarray, regression: bool) -> float:
    """Accuracy, or R² for regression; 0 where there is nothing to measure it on."""
    if not regression:
        return np.count_nonzero(y == predicted) / max(len(y), 1)
    spread = np.var(y) if len(y) else 0
    return float(1 - np.mean((y - predicted) ** 2) / spread) if spread else 0.0


def _shares(counts: np.ndarray) -> np.ndarray:
    whole = counts.sum(axis=0)
    if not whole.all():  # every tree abstains
        return _shares(counts + (whole == 0))
    return (counts / whole).T


def _keep_neighbours_together(bins: np.ndarray) -> np.ndarray:
    """An order in which a word's rows mostly fall in one leaf, so a leaf touches few words."""
    if bins.shape[1] <= 8 * WORD:
        return np.arange(bins.shape[1])
    ranks = [np.bincount(column).cumsum(dtype=float)[column] for column in bins[:24]]
    return KDTree(np.transpose(ranks), leafsize=WORD, compact_nodes=False).indices
