"""Finer bins where the labels show that one bin hides something rare.

Even bins hold 0.4% of the rows each. A class that lives in a narrower tail or band shares its bin
with other rows, and no tree can part them. So a bin is cut up when it holds far more of one
*group* than chance would put there. A group is a class, or the highest or the lowest labels of a
regression. The other bins merge to make room.

The result depends on the set of labels alone, as the trees do. It seldom changes with one more
label, which matters because every tree is then grown again.
"""

from typing import Any

import numpy as np

from fbal.compiled import compiled
from fbal.learners.forest.bins import MAX_EDGES, N_BINS, Bins, distinct_values

# Below both sizes the bins ignore the labels: a bin then has under eight random labels, or under
# 200 rows for a strategy to choose among.
MIN_LABELS = 2000
MIN_ROWS = 50_000
TAILS = (1 / 200, 1 / 2000)  # the shares of a regression's labels in its groups, at either end
MATTERS = 1 / 32  # a bin matters if it holds this share of a group
PARTS, BINS_A_ROUND, ROUNDS = 8, 4, 5  # so at most 140 of a feature's edges move


class Refiner:
    """The bins of one table, for any set of its labels."""

    def __init__(self, X: np.ndarray, even: Bins, table: np.ndarray) -> None:
        self.X, self.even, self.table = X, even, table
        self._shares: np.ndarray | None = None
        self._values: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._latest: tuple[dict[int, list[int]], Bins, np.ndarray] = {}, even, table

    def bins_for(
        self, rows: np.ndarray, y: np.ndarray, regression: bool
    ) -> tuple[Bins, np.ndarray]:
        """The bins, and the table in them. They are the same objects as last time, if equal."""
        features = self.even.merged
        if len(features) == 0 or (len(rows) < MIN_LABELS and len(self.X) < MIN_ROWS):
            return self.even, self.table
        if self._shares is None:
            counts = [np.bincount(self.table[f, : len(self.X)], minlength=N_BINS) for f in features]
            self._shares = np.array(counts) / len(self.X)
        groups = _groups(y, regression)
        bins = self.table.take(rows, axis=1)[features]
        hidden, _ = find_hidden(bins, self._shares, *groups, regression, len(features))
        ends = {
            int(feature): self._refine(feature, rows, groups, regression)
            for feature in features[hidden.any(axis=1)]
        }
        ends = {feature: last for feature, last in ends.items() if last}
        if ends != self._latest[0]:
            self._latest = ends, *self._rebin(ends)
        return self._latest[1:]

    def _refine(
        self,
        feature: int,
        rows: np.ndarray,
        groups: tuple[np.ndarray, np.ndarray],
        regression: bool,
    ) -> list[int]:
        """The last distinct value of each bin but the top one; empty if no bin can be cut."""
        if feature not in self._values:
            self._values[feature] = distinct_values(self.X[:, feature])
        values, running = self._values[feature]
        places = values.searchsorted(self.X[rows, feature])  # a missing value comes after them all
        last, refined = self.even.ends[feature], False
        for _ in range(ROUNDS):
            ends = np.append(last, len(values) - 1)
            bins = np.where(places < len(values), ends.searchsorted(places), N_BINS - 1)
            shares = np.zeros((1, N_BINS))
            shares[0, : len(ends)] = np.diff(running[ends], prepend=0) / len(self.X)
            (hidden,), (matters,) = find_hidden(
                bins.astype(np.uint8)[None], shares, *groups, regression, len(self.even.merged)
            )
            starts = np.append(0, last + 1)
            can_cut = np.flatnonzero((hidden[: len(ends)] > 0) & (starts < ends))
            worst = can_cut[np.argsort(-hidden[can_cut], kind="stable")[:BINS_A_ROUND]]
            if len(worst) == 0:
                break
            cuts = np.linspace(starts[worst], ends[worst], PARTS, endpoint=False)[1:].astype(int)
            cuts = np.unique(cuts)
            needed = (matters[:-1] | matters[1:])[: len(last)]
            last, refined = np.union1d(_thin(last, needed, MAX_EDGES - len(cuts)), cuts), True
        return last.tolist() if refined else []

    def _rebin(self, ends: dict[int, list[int]]) -> tuple[Bins, np.ndarray]:
        if not ends:
            return self.even, self.table
        binning = self.even.with_ends(
            {feature: (self._values[feature][0], np.array(last)) for feature, last in ends.items()}
        )
        return binning, binning.encode(self.X)


def _groups(y: np.ndarray, regression: bool) -> tuple[np.ndarray, np.ndarray]:
    """The labelled rows group by group, and where each group starts, followed by the end."""
    order = np.argsort(y, kind="stable")
    ordered = y[order]
    if not regression:
        return order, np.append(np.unique(ordered, return_index=True)[1], len(y))
    tails = []
    for n_tail in {max(int(share * len(y)), 2) for share in TAILS}:
        if n_tail < len(y):  # equal labels stay together, so a tail may be shorter
            tails += [order[ordered < ordered[n_tail]], order[ordered > ordered[-1 - n_tail]]]
    return np.concatenate([order[:0], *tails]), np.cumsum([0, *map(len, tails)])


def _thin(edges: np.ndarray, needed: np.ndarray, most: int) -> np.ndarray:
    """At most so many edges. Those dropped are evenly spread, and not needed if that can be."""
    surplus = len(edges) - most
    if surplus <= 0:
        return edges
    spare = np.flatnonzero(~needed) if surplus <= (~needed).sum() else np.arange(len(edges))
    return np.delete(edges, spare[(2 * np.arange(surplus) + 1) * len(spare) // (2 * surplus)])


@compiled
def find_hidden(
    bins: Any, shares: Any, members: Any, starts: Any, regression: bool, n_features: int
) -> tuple[np.ndarray, np.ndarray]:
    """[feature, bin]: the largest share of a group that the bin hides, and whether it matters.

    A bin hides the group's rows in it or its other rows, whichever are fewer: a tree must get
    those wrong. A regression's tail is hidden even when it fills the bin, as its labels differ.
    """
    hidden, matters = np.zeros(shares.shape), np.zeros(shares.shape, np.bool_)
    enough = np.log(10.0 * N_BINS * n_features * len(starts))  # chance passes once in ten tables
    for feature in range(len(bins)):
        in_bin = np.bincount(bins[feature], minlength=N_BINS)
        for group in range(len(starts) - 1):
            rows = members[starts[group] : starts[group + 1]]
            if len(rows) > in_bin.max() / MATTERS:
                continue
            counts = np.bincount(bins[feature][rows], minlength=N_BINS)
            crowded = np.zeros(N_BINS + 2, np.bool_)  # this bin, or a neighbour
            for b in range(N_BINS - 1):  # missing values have the last bin, which cannot be cut
                count, expected = counts[b], len(rows) * shares[feature, b]
                # Chernoff's bound on minus the log of the chance of so high a Poisson count.
                if count > max(expected, 1):
                    surprise = count * np.log(count / max(expected, 1e-12)) - count + expected
                    crowded[b : b + 3] |= surprise > enough
            for b in range(N_BINS - 1):
                if crowded[b + 1] and counts[b] >= MATTERS * len(rows):
                    matters[feature, b] = True
                    wrong = counts[b] if regression else min(counts[b], in_bin[b] - counts[b])
                    if in_bin[b] > 1 and wrong >= MATTERS * len(rows):
                        hidden[feature, b] = max(hidden[feature, b], wrong / len(rows))
    return hidden, matters
