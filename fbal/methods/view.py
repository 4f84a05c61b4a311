"""What a strategy sees, and how it turns scores into rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fbal.learners import Model

DECIMALS = 9  # scores are rounded, so that no choice hangs on a float's last bit


@dataclass(frozen=True)
class View:
    """The features and the labels bought so far. It holds no hidden label and no test row."""

    model: Model
    pool: np.ndarray  # the rows of X that may be chosen
    remaining: int  # labels still to buy, this batch included
    rng: np.random.Generator
    memo: dict[str, Any] = field(default_factory=dict)  # kept from step to step of one run

    @property
    def X(self) -> np.ndarray:
        """The features of the labelled and the pool rows, as numbers."""
        return self.model.X

    @property
    def labelled(self) -> np.ndarray:
        return self.model.labelled.copy()

    @property
    def y(self) -> np.ndarray:
        """The labels of `labelled`; classes are integer codes."""
        return self.model.y.copy()

    @property
    def learner(self) -> Any:
        """The fitted scikit-learn estimator."""
        return self.model.estimator

    @cached_property
    def proba(self) -> np.ndarray:
        """[pool row, class], for the classes seen so far."""
        return self.model.proba(self.pool)

    def lowest(self, scores: np.ndarray, n: int) -> np.ndarray:
        """The n pool rows with the lowest scores. Ties are broken by the seed, not by row order."""
        cutoff = scores.min() if n == 1 else np.partition(scores, n - 1)[n - 1]
        near = self.rng.permutation(
            np.flatnonzero(scores.round(DECIMALS) <= cutoff.round(DECIMALS))
        )
        return self.pool[near[scores[near].round(DECIMALS).argsort(kind="stable")[:n]]]


Strategy = Callable[[View, int], Any]
