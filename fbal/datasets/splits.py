"""Which rows start labelled, which form the pool, and which are kept for testing."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fbal.datasets.dataset import Dataset
from fbal.datasets.registry import Entry

INITIAL = 10  # starting labels, for a set with no size of its own
MOST_TEST_ROWS = 1000
MOST_DRAWS = 1000  # of a split, in search of one that an AUC can be measured on


class Split(NamedTuple):
    """Positions in a data set.

    Parameters
    ----------
    initial : ndarray of int
        The rows that start labelled.
    pool : ndarray of int
        The rows whose labels can be bought.
    test : ndarray of int
        The rows that score the learner.
    """

    initial: np.ndarray
    pool: np.ndarray
    test: np.ndarray


def default_split(
    data: Dataset, seed: int = 0, initial: int | None = None, test: int | None = None
) -> Split:
    """The split that `fbal.compare` makes for a seed.

    Parameters
    ----------
    data : Dataset
        The set to split.
    seed : int
        Seeds the shuffle.
    initial, test : int, optional
        The numbers of starting labels and of test rows, in place of `default_sizes`.
    """
    initial, test = default_sizes(data, initial, test)
    return hold_out(len(data.y), initial, test, np.random.default_rng(seed))


def default_sizes(
    data: Dataset | Entry, initial: int | None = None, test: int | None = None
) -> tuple[int, int]:
    """The numbers of starting labels and of test rows.

    They are the set's own, which are the first paper's for its sets. Otherwise they are 10, and a
    third of the rows up to 1,000.

    Parameters
    ----------
    data : Dataset or Entry
        A set, or its entry in the catalogue.
    initial, test : int, optional
        A number that overrules the default.
    """
    n_rows = len(data.y) if isinstance(data, Dataset) else data.rows
    if initial is None:
        initial = INITIAL if data.initial is None else data.initial
    if test is None:
        test = data.test or max(1, min(MOST_TEST_ROWS, n_rows // 3))
    return initial, test


def hold_out(n_rows: int, initial: int, test: int, rng: np.random.Generator) -> Split:
    """A random split, whose pool is all the other rows.

    Parameters
    ----------
    n_rows : int
        The rows in the data set.
    initial, test : int
        The numbers of starting labels and of test rows.
    rng : numpy.random.Generator
        Shuffles the rows.
    """
    rows = rng.permutation(n_rows)
    return Split(initial=rows[test : test + initial], pool=rows[test + initial :], test=rows[:test])


def fold_of(y: np.ndarray, initial: int, fold: int, folds: int, rng: np.random.Generator) -> Split:
    """One fold of a shuffled, stratified cross-validation. Give every fold an equal `rng`."""
    rows = rng.permutation(len(y))
    by_class = rows[y[rows].argsort(kind="stable")]
    test = by_class[fold::folds]
    rest = rng.spawn(folds)[fold].permutation(np.setdiff1d(rows, test))
    return Split(initial=rest[:initial], pool=rest[initial:], test=test)


def split_for_auc(data: Dataset, draw: Callable[[], Split]) -> Split:
    """Draw splits until one has two classes among its test rows, as an AUC needs."""
    for _ in range(MOST_DRAWS):
        split = draw()
        if np.ptp(data.target[split.test]) > 0:
            return split
    raise ValueError(
        f"The test rows of {data.name} hold one class, so they have no AUC. "
        "Raise test, or add rows of another class."
    )
