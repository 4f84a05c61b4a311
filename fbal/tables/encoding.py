"""A table's features as a matrix of numbers: gaps filled, and a column for each category."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler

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
        self._numeric = [column for column in features.columns if column.kind != "category"]
        self._imputer = median_imputer()
        self._scaler = StandardScaler(copy=False) if standardise else None
        if self._numeric:
            block = self._stack(values, slice(None))
            self._imputer.fit(block)
            if self._scaler is not None:
                self._scaler.fit(self._imputer.transform(block))

        share = MOST_INDICATORS // max(len(features.columns) - len(self._numeric), 1)
        room = min(MOST_CATEGORIES, max(share, 1 if number_rare else FEWEST_CATEGORIES))
        self._common: Values = {}  # the codes that get a column each
        self._rare: dict[Hashable, pd.Index] = {}  # those that are numbered, commonest first
        is_indicator: list[bool] = []
        for column in features.columns:
            if column.kind != "category":
                is_indicator += [False] * column.width
                continue
            counts = np.bincount(values[column.name])
            by_count = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
            has_rare = number_rare and len(by_count) > room
            self._common[column.name] = np.sort(by_count[: room - 1 if has_rare else room])
            is_indicator += [True] * len(self._common[column.name])
            if has_rare:
                self._rare[column.name] = pd.Index(by_count[room - 1 :])
                is_indicator.append(False)
        self.is_indicator = np.array(is_indicator or [False])  # a learner needs a column

    def matrix(self, values: Values, rows: np.ndarray, fill: bool = True) -> np.ndarray:
        """[row, encoded column], in the table's order. An unseen category is 0 in every column."""
        numbers = self._numbers(values, rows, fill)
        encoded = []  # a row for each column of the matrix
        for column in self.features.columns:
            if column.name in numbers:
                encoded.append(numbers[column.name])
                continue
            codes = values[column.name][rows]
            # OneHotEncoder would find the codes again, which adds a tenth to a call of `suggest`.
            encoded.append(self._common[column.name][:, None] == codes)
            if column.name in self._rare:
                encoded.append(1 + self._rare[column.name].get_indexer(codes))
        return np.vstack(encoded or [np.zeros(len(rows))], dtype=np.float64).T

    def by_column(self, values: Values, rows: np.ndarray) -> dict[Hashable, np.ndarray]:
        """One array for each column: numbers with no gaps, or a pandas category of codes."""
        arrays = {name: own[0] for name, own in self._numbers(values, rows, True).items()}
        for column in self.features.columns:
            if column.kind == "vector":
                raise ValueError(
                    f"The learner has a setting by column, but {column.name!r} holds vectors. "
                    "Give each of their numbers a column."
                )
            if column.categories is not None and column.kind == "category":
                codes, other = values[column.name][rows], len(column.categories)
                codes = np.where(codes == UNSEEN, other, codes)
                arrays[column.name] = pd.Categorical(codes, range(other + 1))
        return arrays

    def _numbers(self, values: Values, rows: np.ndarray, fill: bool) -> Values:
        """Each numeric column as [place in its cell, row]."""
        if not self._numeric:
            return {}
        block = self._stack(values, rows)
        if len(rows) and fill:
            block = self._imputer.transform(block)
        if len(rows) and self._scaler is not None:
            block = self._scaler.transform(block)
        ends = np.cumsum([column.width for column in self._numeric])
        parts = np.split(block.T, ends[:-1])
        return {column.name: part for column, part in zip(self._numeric, parts, strict=True)}

    def _stack(self, values: Values, rows: np.ndarray | slice) -> np.ndarray:
        """[row, number]. One call of scikit-learn for each column would outlast the forest."""
        return np.vstack([values[column.name][rows].T for column in self._numeric]).T


def median_imputer() -> SimpleImputer:
    """It fills gaps in place with their column's median, or with 0 where there is nothing else."""
    return SimpleImputer(strategy=_median, keep_empty_features=True, copy=False)


def _median(known: np.ndarray) -> float:
    return np.median(known) if len(known) else 0.0  # strategy="median" sorts, at thrice the cost


def group_copies(values: Values, n_rows: int) -> np.ndarray:
    """A number for each row, which it shares with the rows whose features equal its own."""
    hashes = np.zeros(n_rows, np.uint64)
    for own in values.values():
        for numbers in own.reshape(n_rows, -1).T:
            tidy = np.where(np.isnan(numbers), np.nan, numbers + 0.0)  # one NaN, and one zero
            hashes = pd.util.hash_array(hashes) + pd.util.hash_array(tidy)
    return pd.factorize(hashes)[0]
