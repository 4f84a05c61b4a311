"""A table's features as a matrix of numbers: gaps filled, and a column for each category."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from fbal.tables.features import Features, Values
from fbal.tables.kinds import UNSEEN

MOST_CATEGORIES = 100  # of one column get a column of 0 and 1 each: the commonest
MOST_INDICATORS = 1000  # such columns in all, shared equally among the table's category columns
FEWEST_CATEGORIES = 2  # get a column whatever their share, unless the rest can be numbered


class Encoding:
    """What is learnt from the rows of a table, without their labels, to encode any others.

    Parameters
    ----------
    features : Features
        The columns in use.
    values : dict of numpy.ndarray
        Their values in the rows to learn from.
    standardise : bool
        Give each column of numbers mean 0 and variance 1. Categories stay 0 and 1.
    number_rare : bool
        Give the categories that are too rare for a column each one column between them, in which
        they are numbered. A tree can split them apart; another learner would read an order.
    """

    def __init__(
        self, features: Features, values: Values, *, standardise: bool, number_rare: bool
    ) -> None:
        self.features = features
        self._median: Values = {}
        self._mean_and_scale: dict[Hashable, tuple[np.ndarray, np.ndarray]] = {}
        self._common: Values = {}  # the codes that get a column each
        self._rare_number: Values = {}  # by code; the last is for UNSEEN

        n_categorical = sum(column.kind == "category" for column in features.columns)
        share = MOST_INDICATORS // max(n_categorical, 1)
        room = min(MOST_CATEGORIES, max(share, 1 if number_rare else FEWEST_CATEGORIES))
        is_indicator: list[bool] = []
        for column in features.columns:
            name, own = column.name, values[column.name]
            if column.categories is not None and column.kind == "category":
                counts = np.bincount(own, minlength=len(column.categories))
                by_count = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
                n_common = room - 1 if number_rare and len(by_count) > room else room
                common, rare = by_count[:n_common], by_count[n_common:]
                self._common[name] = np.sort(common)
                is_indicator += [True] * len(common)
                if number_rare and len(rare):
                    self._rare_number[name] = np.zeros(len(counts) + 1)
                    self._rare_number[name][rare] = 1 + np.arange(len(rare))
                    is_indicator.append(False)
            else:
                self._median[name] = median_of_known(own)
                is_indicator += [False] * column.width
                if standardise:
                    filled = self._fill(name, own)
                    spread = filled.std(axis=0)
                    self._mean_and_scale[name] = filled.mean(axis=0), np.where(spread, spread, 1)
        self.is_indicator = np.array(is_indicator or [False])  # a learner needs a column

    def matrix(self, values: Values, rows: np.ndarray, fill: bool = True) -> np.ndarray:
        """[row, encoded column], in the table's order. An unseen category is 0 in every column."""
        X = np.zeros((len(rows), len(self.is_indicator)), order="F")
        start = 0
        for column in self.features.columns:
            for block in self._blocks(column.name, values[column.name][rows], fill):
                block = block[:, None] if block.ndim == 1 else block  # noqa: PLW2901
                X[:, start : start + block.shape[1]] = block
                start += block.shape[1]
        return X

    def by_column(self, values: Values, rows: np.ndarray) -> dict[Hashable, np.ndarray]:
        """One array for each column: numbers with no gaps, or a pandas category of codes."""
        arrays = {}
        for column in self.features.columns:
            own = values[column.name][rows]
            if column.categories is not None and column.kind == "category":
                codes = np.where(own == UNSEEN, len(column.categories), own)
                arrays[column.name] = pd.Categorical(codes, range(len(column.categories) + 1))
            elif column.kind == "vector":
                raise ValueError(
                    f"The learner has a setting by column, but {column.name!r} holds vectors. "
                    "Give each of their numbers a column."
                )
            else:
                arrays[column.name] = self._fill(column.name, own)
        return arrays

    def _blocks(self, name: Hashable, own: np.ndarray, fill: bool) -> list[np.ndarray]:
        if name in self._common:
            one_hot = (self._common[name][:, None] == own).T
            numbers = [self._rare_number[name][own]] if name in self._rare_number else []
            return [one_hot, *numbers]
        if fill:
            own = self._fill(name, own)
        if name in self._mean_and_scale:
            mean, scale = self._mean_and_scale[name]
            own = (own - mean) / scale
        return [own]

    def _fill(self, name: Hashable, own: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(own), self._median[name], own)


def median_of_known(values: np.ndarray) -> np.ndarray:
    """The median of each column, passing over its gaps; 0 where there is nothing else."""
    if values.ndim > 1:
        return np.array([median_of_known(column) for column in values.T])
    known = values[~np.isnan(values)]
    return np.asarray(np.median(known) if len(known) else 0.0)


def fill_gaps(X: np.ndarray, X_test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fill missing cells in place with their column's median, in which test rows have no say."""
    for column in np.flatnonzero(np.isnan(X).any(axis=0) | np.isnan(X_test).any(axis=0)):
        median = median_of_known(X[:, column])
        for part in (X, X_test):
            part[np.isnan(part[:, column]), column] = median
    return X, X_test


def group_copies(values: Values, n_rows: int) -> np.ndarray:
    """A number for each row, which it shares with the rows whose features equal its own."""
    hashes = np.zeros(n_rows, np.uint64)
    for own in values.values():
        for numbers in own.reshape(n_rows, -1).T:
            tidy = np.where(np.isnan(numbers), np.nan, numbers + 0.0)  # one NaN, and one zero
            hashes = pd.util.hash_array(hashes) + pd.util.hash_array(tidy)
    return pd.factorize(hashes)[0]
