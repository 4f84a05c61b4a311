"""The one loop: fit, look, choose, reveal."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fbal.datasets import Dataset
from fbal.datasets.splits import Split
from fbal.learners import Model, bind, default_learner
from fbal.learners.metrics import METRICS
from fbal.methods import Strategy, View


class Step(NamedTuple):
    acquired: int
    score: float  # on the test rows; the change from the step before is the reward of Eq. 13
    rows: np.ndarray  # just chosen, as positions in the data set
    seconds: float  # to choose them
    view: View  # what the strategy sees next


def choose(strategy: Strategy, view: View, n: int) -> np.ndarray:
    """Ask a strategy for n rows, and hold it to its side of the bargain."""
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
    data: Dataset, split: Split, learner: Any, metric: str, seed: int
) -> tuple[np.ndarray, Model, Callable[[Model], float]]:
    """The starting and pool rows, a model of them with no labels yet, and the test of a model."""
    table = np.concatenate([split.initial, split.pool])
    X, X_test = fill_gaps(data.matrix[table], data.matrix[split.test])
    blank = bind(default_learner(data.task, data.depth) if learner is None else learner, X, seed)
    test, y_test = blank.prepare(X_test), data.target[split.test]
    return table, blank, lambda model: METRICS[metric](model, test, y_test)


def play(
    data: Dataset,
    split: Split,
    strategy: Strategy,
    budget: int,
    *,
    batch: int = 1,
    learner: Any = None,
    metric: str = "accuracy",
    seed: int = 0,
) -> Iterator[Step]:
    """Spend the budget. Yields the starting point, then a step for each batch of labels."""
    table, model, score = set_up(data, split, learner, metric, seed)
    hidden = data.target[table]
    rng, memo = np.random.default_rng([seed, 1]), dict[str, Any]()
    pool, rows = np.arange(len(table)), np.arange(len(split.initial))
    acquired, seconds = 0, 0.0
    while True:
        model = model.add(rows, hidden[rows])  # reveal, and fit
        pool = np.delete(pool, pool.searchsorted(rows))
        pool.flags.writeable = False
        view = View(model, pool, budget - acquired, rng, memo)  # look
        chosen = table[rows if acquired else rows[:0]]
        yield Step(acquired, score(model), chosen, seconds, view)
        if acquired == budget:
            return
        start = time.perf_counter()
        rows = choose(strategy, view, min(batch, view.remaining))
        acquired, seconds = acquired + len(rows), time.perf_counter() - start


def fill_gaps(X: np.ndarray, X_test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fill missing cells with their column's median, which the test rows have no say in."""
    for column in np.flatnonzero(np.isnan(X).any(axis=0) | np.isnan(X_test).any(axis=0)):
        known = X[~np.isnan(X[:, column]), column]
        for part in (X, X_test):
            part[np.isnan(part[:, column]), column] = np.median(known) if len(known) else 0
    X.flags.writeable = False
    return X, X_test
