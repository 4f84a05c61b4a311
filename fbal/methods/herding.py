"""Margin sampling mixed with uncertainty herding (after Bae et al. 2025).

A row's herding score is the uncertain, uncovered part of the table that its label would cover:
the sum over rows j of u(j)² · max(0, k(i, j) − the most k(l, j) of any labelled row l).
Distances, the kernel and the sums are integers, so every processor picks the same rows.
"""

from dataclasses import replace

import numpy as np

from fbal.compiled import compiled
from fbal.loop import DECIMALS, View
from fbal.methods.baselines import margins

WEIGHT = 0.7  # of the herding score beside the margin, both as z-scores
QUANTILE = 0.1  # of the distances: the kernel's scale
TARGETS = 1024  # the most rows j; a larger table is sampled
CANDIDATES = 10_000  # the most rows i, likewise
SCALE_SAMPLE = 256  # candidates whose distances set the kernel's scale
ONE = 2**15 - 1  # as an integer kernel value or weight


def herding(view: View, n: int) -> np.ndarray:
    """Rows that are uncertain, and stand for many uncertain rows that are far from any label."""
    cover = view.memo.get("herding")
    if cover is None or not cover.serves(view, n):
        cover = view.memo["herding"] = Cover(view, n)
    rows = np.concatenate([cover.targets, cover.candidates])
    uncertainty = 1 - margins(replace(view, pool=rows)).round(DECIMALS)
    of_targets, of_candidates = np.split(uncertainty, [len(cover.targets)])
    return cover.pick(view, n, of_targets, of_candidates)


class Cover:
    """The kernel between a sample of the table (targets) and a sample of the pool (candidates)."""

    def __init__(self, view: View, n: int) -> None:
        self.X = view.X
        self.targets = view.rng.permutation(len(view.X))[:TARGETS]
        self.candidates = view.rng.permutation(view.pool)[: max(CANDIDATES, n)]
        self.ordered = np.sort(view.X[self.targets].T)
        self.target_ranks = self._ranks(self.targets)
        distances = _l1(self.target_ranks, self._ranks(self.candidates))

        # k = exp(−distance / scale), as a table over every distance that ranks can give.
        sample = distances[:, :SCALE_SAMPLE]
        apart = sample[sample > 0]
        scale = np.quantile(apart, QUANTILE, method="lower") if len(apart) else 1
        every_distance = np.arange(2 * len(self.targets) * view.X.shape[1] + 1)
        self.decay = np.rint(ONE * np.exp(-every_distance / scale)).astype(np.int16)
        self.kernel = self.decay[distances]  # [target, candidate]

        self.counted = view.labelled[:0]  # the labelled rows that `covered` takes account of
        self.covered = np.zeros(len(self.targets), np.int16)  # the most k(l, j), for each target j

    def serves(self, view: View, n: int) -> bool:
        """Whether `view` carries on from the last one, with enough of the candidates left."""
        left = np.isin(self.candidates, view.pool).sum()
        carries_on = np.array_equal(view.labelled[: len(self.counted)], self.counted)
        return carries_on and left >= max(n, min(len(view.pool), CANDIDATES // 2))

    def pick(self, view: View, n: int, u_targets: np.ndarray, u: np.ndarray) -> np.ndarray:
        """n candidates, one at a time: each covers its neighbours before the next is chosen."""
        self._count(view.labelled)
        covered = self.covered
        # A model that is sure of every row, as when it knows one class, leaves plain coverage.
        shares = u_targets / u_targets.max() if u_targets.any() else np.ones(len(u_targets))
        weights = np.rint(ONE * shares * shares).astype(np.int32)
        gains = _gains(self.kernel, weights, covered, np.full_like(covered, ONE))
        free, picks = np.flatnonzero(np.isin(self.candidates, view.pool)), []
        while True:
            scores = _z_scores(u[free]) + WEIGHT * _z_scores(gains[free] / ONE**2)
            picks.append(replace(view, pool=free).lowest(-scores, 1)[0])
            if len(picks) == n:
                return self.candidates[picks]
            before, covered = covered, np.maximum(covered, self.kernel[:, picks[-1]])
            gains -= _gains(self.kernel, weights, before, covered)
            free = free[free != picks[-1]]

    def _count(self, labelled: np.ndarray) -> None:
        """Let the new labels cover their neighbours, a block at a time to bound the memory."""
        for start in range(len(self.counted), len(labelled), CANDIDATES):
            new = self._ranks(labelled[start : start + CANDIDATES])
            nearest = _l1(new, self.target_ranks).min(axis=0)
            self.covered = np.maximum(self.covered, self.decay[nearest])
        self.counted = labelled

    def _ranks(self, rows: np.ndarray) -> np.ndarray:
        """[feature, row]: twice the mid-rank among the targets."""
        pairs = zip(self.ordered, self.X[rows].T, strict=True)
        return np.array(
            [o.searchsorted(x) + o.searchsorted(x, "right") for o, x in pairs], np.int16
        )


def _z_scores(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std() if np.ptp(values) else np.zeros(len(values))


@compiled
def _l1(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The L1 distance between each row of a and each of b. Both are laid out [feature, row]."""
    distances = np.zeros((a.shape[1], b.shape[1]), np.int32)
    for j in range(a.shape[1]):
        for feature in range(len(a)):
            rank, others, sums = a[feature, j], b[feature], distances[j]
            for i in range(len(others)):
                sums[i] += np.int16(max(rank, others[i]) - min(rank, others[i]))
    return distances


@compiled
def _gains(
    kernel: np.ndarray, weights: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Each candidate's weighted sum of the part of its kernel that lies between low and high."""
    gains = np.zeros(kernel.shape[1], np.int64)
    for j in range(len(kernel)):
        weight, floor, ceiling, row = weights[j], low[j], high[j], kernel[j]
        if weight and floor < ceiling:
            for i in range(len(row)):
                gains[i] += np.int32(weight * np.int16(min(max(row[i], floor), ceiling) - floor))
    return gains
