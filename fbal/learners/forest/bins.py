"""Each feature as one byte a row."""

import copy
from typing import Any

import numpy as np

from fbal.compiled import kernel
from fbal.learners.forest.bits import WORD, aligned_zeros

N_BINS = 256
MISSING = N_BINS - 1  # the last bin, so a missing value goes right at every split
MAX_EDGES = MISSING - 1  # between the other bins


class Bins:
    """Bin edges for the columns of X: one bin a distinct value, or quantiles past 255 of them."""

    def __init__(self, X: np.ndarray) -> None:
        self.edges = np.full((X.shape[1], MISSING), np.inf)
        self.centres = np.full((X.shape[1], N_BINS), np.inf)
        self.ends: dict[int, np.ndarray] = {}  # of the features whose values share bins
        for feature, column in enumerate(X.T):
            values, running = distinct_values(column)
            if len(values) == 0:
                continue
            last = np.arange(len(values) - 1)
            if len(last) > MAX_EDGES:
                # Half by rows and half by distinct values: a column that is mostly zeros still
                # spends bins on the rest.
                share = (running / running[-1] + np.linspace(0, 1, len(values))) / 2
                last = np.searchsorted(share, np.arange(1, MISSING) / MISSING)
                last = self.ends[feature] = np.unique(last.clip(max=len(values) - 2))
            self._place(feature, values, last)
        self.merged = np.array(list(self.ends), np.int64)

    def with_ends(self, ends: dict[int, tuple[np.ndarray, np.ndarray]]) -> "Bins":
        """A copy with other bins for some features, each given by the arguments of `_place`."""
        new = copy.deepcopy(self)
        for feature, (values, last) in ends.items():
            new.edges[feature], new.centres[feature], new.ends[feature] = np.inf, np.inf, last
            new._place(feature, values, last)
        return new

    def _place(self, feature: int, values: np.ndarray, last: np.ndarray) -> None:
        """`last` is the place in `values` of the last value of each bin but the top one."""
        self.edges[feature, : len(last)] = values[last] / 2 + values[last + 1] / 2
        low, high = values[np.append(0, last + 1)], values[np.append(last, -1)]
        self.centres[feature, : len(low)] = low / 2 + high / 2

    def encode(self, X: np.ndarray) -> np.ndarray:
        """bins[feature, row], padded to whole words."""
        bins = aligned_zeros(X.shape[1], -(-len(X) // WORD) * WORD, np.uint8)
        features = np.ascontiguousarray(X, np.float64).view()
        features.flags.writeable = False  # one array type, so one compiled version
        search_edges(features, self.edges, bins)
        return bins


def distinct_values(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A column's values in order, and the number of rows up to and including each."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    return values, np.cumsum(counts)


@kernel
def search_edges(X: Any, edges: Any, bins: Any) -> None:
    """np.searchsorted without its branches, which no processor can guess. NaN passes every edge."""
    for row in range(len(X)):
        for feature in range(len(edges)):
            found, value = np.uint64(0), X[row, feature]
            for bit in range(7, -1, -1):
                step = np.uint64(1 << bit)
                found += step * np.uint64(not value <= edges[feature, found + step - np.uint64(1)])
            bins[feature, row] = found
