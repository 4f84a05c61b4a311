"""The settings that every kind of pre-training has, and the episodes that they describe."""

from dataclasses import dataclass

import numpy as np

from fbal.datasets import Dataset
from fbal.datasets.splits import Split, hold_out


@dataclass(frozen=True)
class Episodes:
    """The defaults are the first paper's."""

    episodes: int = 5000
    budget: int = 100
    seed: int = 0
    initial: tuple[int, int] = (10, 999)  # starting labels are uniform in this range
    test: int = 1000  # rows that measure the reward; at most a third of the set
    pool: int = 9000  # at most
    round: int = 10  # episodes played side by side, with the same weights

    def split(self, data: Dataset, rng: np.random.Generator) -> Split:
        n_rows, (fewest, most) = len(data.y), self.initial
        test = min(self.test, n_rows // 3)
        spare = n_rows - test - self.budget
        if spare < fewest or self.pool < self.budget:
            raise ValueError(
                f"{data.name} has {n_rows} rows and the pool is capped at {self.pool}: too few for "
                f"{test} test rows, {fewest} starting labels and a budget of {self.budget}. "
                "Lower the budget."
            )
        most = max(fewest, min(most, spare // 4))  # a small set keeps most of its rows for the pool
        split = hold_out(n_rows, int(rng.integers(fewest, most + 1)), test, rng)
        return split._replace(pool=split.pool[: self.pool])


@dataclass(frozen=True)
class QLearning(Episodes):
    """The defaults are those of the first paper's released code."""

    discount: float = 0.99
    learning_rate: float = 0.001  # Adam's
    anneal: bool = False  # whether the rate falls to 0 over the second half of training
    minibatch: int = 32
    replay: int = 50_000  # transitions kept
    updates: int = 100  # for each episode
    soft_update: float = 0.01  # how far the target network moves at each update
    double: bool = True  # the online network picks the next action; the target network values it
    priority: float = 0.0  # replay in proportion to this power of the last error
    warm_up: int = 0  # episodes before the first update
