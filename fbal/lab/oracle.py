"""The oracle of Taguchi, Hino and Kameyama (2021), section 5.3: try every way to spend a budget."""

from collections.abc import Iterator
from math import comb
from typing import Any

import numpy as np

from fbal.datasets import Dataset
from fbal.datasets.splits import Split
from fbal.learners import Model
from fbal.loop import set_up
from fbal.validation import check_count

MOST_SUBSETS = 5_000_000


def subset_scores(
    data: Dataset, split: Split, budget: int, learner: Any = None, seed: int = 0
) -> np.ndarray:
    """The test accuracy after each subset of the pool, in the order of `itertools.combinations`.

    With fbal's forest, a run of `play` on the same split and seed scores what its subset scores.
    """
    n_subsets = comb(len(split.pool), check_count(budget, "budget", 1))
    if not 0 < n_subsets <= MOST_SUBSETS:
        raise ValueError(
            f"The search takes 1 to {MOST_SUBSETS:,} subsets, which a budget of {budget} in a pool "
            f"of {len(split.pool)} does not give. Lower the {'pool or ' * bool(n_subsets)}budget."
        )
    table, blank, score = set_up(data, split, learner, "accuracy", seed)
    hidden, initial = data.target[table], np.arange(len(split.initial))

    def walk(model: Model, first: int, remaining: int) -> Iterator[float]:
        """Depth first, so subsets that begin alike share the work of those labels."""
        if remaining == 0:
            yield score(model)
            return
        for row in range(first, len(table) - remaining + 1):
            yield from walk(model.add([row], [hidden[row]]), row + 1, remaining - 1)

    return np.fromiter(
        walk(blank.add(initial, hidden[initial]), len(initial), budget), float, n_subsets
    )
