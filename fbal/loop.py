"""The one loop: fit, look, choose, reveal. And the view of it that a strategy gets."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from fbal.datasets import Dataset, Split
from fbal.learners import Model, default_learner
from fbal.learners.metrics import METRICS
from fbal.learners.rehearsal import bind_to_split

__all__ = ["Step", "Strategy", "View", "play"]

DECIMALS = 9  # scores are rounded, so that no choice hangs on a float's last bit
SEEDS = 2**31  # every library takes a seed that fits a signed 32-bit integer
STRATEGY_STREAM = 1  # with the run's seed, it gives the strategy random numbers of its own


@dataclass(frozen=True)
class View:
    """What a strategy sees: the features and the labels bought so far.

    It holds no hidden label and no test row. A row is a position in `X`.

    Parameters
    ----------
    model : Model
        The learner, fitted to the labelled rows.
    pool : ndarray of int
        The rows on offer, in rising order.
    remaining : int
        The labels still to buy, this batch included.
    rng : numpy.random.Generator
        The strategy's seeded random numbers.
    memo : dict
        Whatever the strategy wants to keep from step to step of one run.
    """

    model: Model
    pool: np.ndarray
    remaining: int
    rng: np.random.Generator
    memo: dict[str, Any] = field(default_factory=dict)

    @property
    def X(self) -> np.ndarray:
        """The features of the labelled and the pool rows, as numbers."""
        return self.model.X

    @property
    def labelled(self) -> np.ndarray:
        """The labelled rows, in the order that they were bought."""
        return self.model.labelled.copy()

    @property
    def y(self) -> np.ndarray:
        """The labels of `labelled`. Classes are integer codes."""
        return self.model.y.copy()

    @property
    def learner(self) -> BaseEstimator:
        """The fitted scikit-learn estimator."""
        return self.model.estimator

    @cached_property
    def proba(self) -> np.ndarray:
        """Each pool row's probabilities, with a column for each class seen so far."""
        return self.model.proba(self.pool)

    def lowest(self, scores: np.ndarray, n: int) -> np.ndarray:
        """The pool rows with the lowest scores. Ties are broken by the seed, not by row order.

        Parameters
        ----------
        scores : ndarray
            One for each row of `pool`.
        n : int
            How many rows to return.
        """
        cutoff = scores.min() if n == 1 else np.partition(scores, n - 1)[n - 1]
        contenders = np.flatnonzero(scores.round(DECIMALS) <= cutoff.round(DECIMALS))
        shuffled = self.rng.permutation(contenders)
        ranking = scores[shuffled].round(DECIMALS).argsort(kind="stable")
        return self.pool[shuffled[ranking[:n]]]


Strategy = Callable[[View, int], ArrayLike]
"""Any function of a view and a number `n` that returns `n` rows of `view.pool`."""


class Step(NamedTuple):
    """One point of a learning curve.

    Parameters
    ----------
    acquired : int
        The labels bought so far.
    score : float
        The score on the test rows. Its change from the step before is the reward of Eq. 13.
    rows : ndarray of int
        The rows just chosen, as positions in the data set.
    seconds : float
        The time taken to choose them.
    view : View
        What the strategy sees next.
    """

    acquired: int
    score: float
    rows: np.ndarray
    seconds: float
    view: View


def play(
    data: Dataset,
    split: Split,
    strategy: Strategy,
    budget: int,
    *,
    batch: int = 1,
    learner: BaseEstimator | None = None,
    metric: str = "accuracy",
    seed: int = 0,
) -> Iterator[Step]:
    """Spend a budget, and yield the starting point and then a step for each batch of labels.

    Parameters
    ----------
    data : Dataset
        The table, with every label. The strategy gets only those that it buys.
    split : Split
        The starting, pool and test rows.
    strategy : callable
        A function of a `View` and `n`, or a policy.
    budget : int
        The labels to buy.
    batch : int
        The labels bought between two fits.
    learner : scikit-learn estimator, optional
        The default is the first paper's forest.
    metric : {"accuracy", "roc_auc"}
        The score. For regression, "accuracy" means R².
    seed : int
        Seeds the learner and the strategy.
    """
    table, model, test_score = set_up(data, split, learner, metric, seed)
    hidden_labels = data.target[table]
    rng = np.random.default_rng([seed, STRATEGY_STREAM])
    memo: dict[str, Any] = {}
    pool = np.arange(len(table))
    rows = np.arange(len(split.initial))  # the starting labels are revealed like any others
    acquired, seconds = 0, 0.0
    while True:
        # Reveal the labels of the chosen rows, and fit.
        model = model.add(rows, hidden_labels[rows])
        pool = np.delete(pool, pool.searchsorted(rows))
        pool.flags.writeable = False

        # Look.
        view = View(model, pool, budget - acquired, rng, memo)
        bought = table[rows] if acquired else table[:0]
        yield Step(acquired, test_score(model), bought, seconds, view)
        if acquired == budget:
            return

        # Choose.
        start = time.perf_counter()
        rows = choose(strategy, view, min(batch, view.remaining))
        seconds = time.perf_counter() - start
        acquired += len(rows)


def draw_seed(rng: np.random.Generator) -> int:
    """A seed for a run or a learner."""
    return int(rng.integers(SEEDS))


def choose(strategy: Strategy, view: View, n: int) -> np.ndarray:
    """Ask a strategy for n rows, and check that they are different rows of the pool."""
    rows = np.atleast_1d(strategy(view, n))
    valid = rows.shape == (n,) and rows.dtype.kind in "iu" and len(set(rows.tolist())) == n
    if not valid or (view.pool.take(view.pool.searchsorted(rows), mode="clip") != rows).any():
        raise ValueError(
            f"A strategy must return {n} different rows from view.pool, but "
            f"{getattr(strategy, '__name__', strategy)} returned {rows!r}. "
            "To turn positions in view.proba into rows, use view.pool[positions]."
        )
    return rows.astype(np.int64)


def set_up(
    data: Dataset, split: Split, learner: BaseEstimator | None, metric: str, seed: int
) -> tuple[np.ndarray, Model, Callable[[Model], float]]:
    """The starting and pool rows, a model of them with no labels yet, and the test of a model."""
    table = np.concatenate([split.initial, split.pool])
    if learner is None:
        learner = default_learner(data.task, data.depth)
    blank, test = bind_to_split(data, table, split.test, learner, seed)
    y_test = data.target[split.test]
    return table, blank, lambda model: METRICS[metric](model, test, y_test)
