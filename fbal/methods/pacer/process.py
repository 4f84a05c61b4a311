"""Distances that follow the forest's importances, and a Gaussian process on them."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from fbal.compiled import compiled
from fbal.learners.forest.trees import Trees

NOISE = 0.08  # a label's variance about the process, whose own variance is 1
LENGTH = 1.2  # the kernel is exp(-distance), in units of this many mean distances


class Space:
    """Each feature on one scale: half its rank, which tames outliers, and half its z-score, which
    keeps the gaps between clusters. It reads the forest's bins, so a missing value is the largest.
    """

    def __init__(self, trees: Trees, n_rows: int) -> None:
        self.bins = trees.table[:, :n_rows]
        shares = np.array([np.bincount(bins, minlength=256) for bins in self.bins]) / n_rows
        known = np.isfinite(trees.binning.centres)
        values = np.where(known, trees.binning.centres, 0)
        values /= np.abs(values).max(axis=1, keepdims=True).clip(min=1e-300)  # squares stay finite
        values -= (shares * values).sum(axis=1, keepdims=True)
        spread = np.sqrt((shares * values**2).sum(axis=1, keepdims=True)).clip(min=1e-12)
        z = np.where(known, values / spread, 4).clip(-4, 4)
        self.places = (shares.cumsum(axis=1) - shares / 2) / 2 + z / 7
        salts = np.random.default_rng(0).integers(2**62, size=len(self.bins))
        prints = sum(salt * bins for salt, bins in zip(salts, self.bins, strict=True))
        self.copies = 1 - len(np.unique(prints)) / n_rows  # the share of rows that repeat another

    def distances(self, rows: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weighted L1 and L2 distances between the rows, in units of `LENGTH`."""
        places = np.take_along_axis(self.places, self.bins.take(rows, axis=1), axis=1)
        l1, squares = _sums(places.astype(np.float32), weights.astype(np.float32))
        l1, l2 = l1.astype(float), np.sqrt(squares).astype(float)
        l1 *= 1 / (LENGTH * l1.mean() or 1)
        l2 *= 1 / (LENGTH * l2.mean() or 1)
        return l1, l2


@compiled
def _sums(places: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sum runs in one order, so float32 gives the same bits on every processor."""
    size = places.shape[1]
    l1, squares = np.zeros((size, size), np.float32), np.zeros((size, size), np.float32)
    for j in range(size):
        own_l1, own_squares = l1[j], squares[j]
        for feature in range(len(places)):
            place, others, weight = places[feature, j], places[feature], weights[feature]
            for i in range(size):
                gap = abs(others[i] - place)
                own_l1[i] += weight * gap
                own_squares[i] += weight * gap * gap
    return l1, squares


class Posterior(NamedTuple):
    mean: np.ndarray  # [row, column]
    explained: np.ndarray  # [label, row]: the covariance falls by explained.T @ explained
    misses: np.ndarray  # [label]: each label's squared error when it is left out


def condition(kernel: np.ndarray, Y: np.ndarray) -> Posterior:
    """The process at some rows, given labels Y. `kernel` is [label, those rows and then labels]."""
    rows, labels = np.split(kernel, [kernel.shape[1] - len(Y)], axis=1)
    root = dtrtri(dpotrf(labels + NOISE * np.eye(len(Y)), lower=True)[0], lower=True)[0]
    explained, whitened = root @ rows, root @ Y
    left_out = root.T @ whitened / np.square(root).sum(axis=0)[:, None]
    return Posterior(explained.T @ whitened, explained, np.square(left_out).sum(axis=1))
