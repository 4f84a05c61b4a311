"""Which rows start labelled, which form the pool, and which are kept for testing."""

from typing import NamedTuple

import numpy as np


class Split(NamedTuple):
    """Positions in the data set."""

    initial: np.ndarray
    pool: np.ndarray
    test: np.ndarray


def hold_out(n_rows: int, initial: int, test: int, rng: np.random.Generator) -> Split:
    """A random split."""
    rows = rng.permutation(n_rows)
    return Split(rows[test : test + initial], rows[test + initial :], rows[:test])


def fold_of(y: np.ndarray, initial: int, fold: int, folds: int, rng: np.random.Generator) -> Split:
    """One fold of a shuffled, stratified cross-validation. Give every fold an equal `rng`."""
    rows = rng.permutation(len(y))
    test = rows[y[rows].argsort(kind="stable")][fold::folds]
    rest = rng.spawn(folds)[fold].permutation(np.setdiff1d(rows, test))
    return Split(rest[:initial], rest[initial:], test)
