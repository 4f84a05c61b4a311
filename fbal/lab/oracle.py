"""The oracle of Taguchi, Hino and Kameyama (2021), section 5.3: try every way to spend a budget."""

from collections.abc import Iterator
from math import comb

import numpy as np
from sklearn.base import BaseEstimator

from fbal.datasets import Dataset, Split
from fbal.learners import Model
from fbal.loop import set_up
from fbal.validation import check_count

MOST_SUBSETS = 5_000_000


def count_subsets(pool: int, budget: int) -> int:
    """The number of subsets that the oracle would try. It refuses none, or over five million.

    Parameters
    ----------
    pool : int
        The rows in the pool.
    budget : int
        The rows in a subset.
    """
    n_subsets = comb(pool, check_count(budget, "budget", 1))
    if not 0 < n_subsets <= MOST_SUBSETS:
        raise ValueError(
            f"The search takes 1 to {MOST_SUBSETS:,} subsets, which a budget of {budget} in a pool "
            f"of {pool} does not give. Lower the {'pool or the ' if n_subsets else ''}budget."
        )
    return n_subsets


def subset_scores(
    data: Dataset, split: Split, budget: int, learner: BaseEstimator | None = None, seed: int = 0
) -> np.ndarray:
    """The test accuracy after each subset of the pool, in the order of `itertools.combinations`.

    With fbal's forest, a run of `play` on the same split and seed scores what its subset scores.

    Parameters
    ----------
    data, split, budget, learner, seed
        As in `fbal.loop.play`.
    """
    n_subsets = count_subsets(len(split.pool), budget)
    table, blank, test_score = set_up(data, split, learner, "accuracy", seed)
    labels = data.target[table]

    def scores_from(model: Model, first_row: int, remaining: int) -> Iterator[float]:
        """Depth first, so subsets that begin alike share the work of those labels."""
        if remaining == 0:
            yield test_score(model)
            return
        for row in range(first_row, len(table) - remaining + 1):
            yield from scores_from(model.add([row], [labels[row]]), row + 1, remaining - 1)

    initial = np.arange(len(split.initial))
    start = blank.add(initial, labels[initial])
    return np.fromiter(scores_from(start, len(initial), budget), float, n_subsets)
