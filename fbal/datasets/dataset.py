"""A labelled table, on which strategies can be compared."""

import hashlib
from collections.abc import Hashable
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import ArrayLike
from pandas.api.types import infer_dtype

from fbal.tables.checks import Names, check_columns, check_limit, listed
from fbal.tables.features import Values, examine
from fbal.tables.kinds import NUMBER_TYPES, as_numbers, recognise, vector_width
from fbal.tables.labels import check_task, labels_in, looks_measured, note_guess
from fbal.tables.leaks import copies_the_label


class Dataset:
    """A table in which every row has its label.

    Its columns reach a learner by the same path as in `suggest` and `fit`: ids are left out, each
    category gets a column, and a missing number takes its column's median over the labelled and
    pool rows. To change the data, make a new Dataset: its arrays are cached.

    Parameters
    ----------
    X : pandas.DataFrame, array or sparse matrix
        The features, without the label.
    y : pandas.Series or array
        A label for each row.
    name : str
        Its name in `compare`'s results.
    task : {"classification", "regression"}, optional
        By default it is classification, and a label that looks like a measurement is refused.
    initial, test : int, optional
        Its default numbers of starting labels and of test rows.
    depth : int or None
        The depth of its default forest. None is unpruned, as in `suggest` and `fit`.
    classes : list, optional
        Classes that are spelt nearly alike, or that a learner's settings name and no row has.
    ignore : column name or list of them, optional
        Columns to leave out.
    keep : column name or list of them, optional
        Columns to use even if they look like ids, or like the label.
    coded : bool
        As in the papers' experiments, and the catalogue: trees and `Logistic` get every
        column as it is, with a category as an integer code.

    Examples
    --------
    >>> Dataset(pd.DataFrame({"soil": ["clay", "loam", "clay"]}), ["wet", "dry", "wet"])
    Dataset('mine', classification, 3 rows × 1)
    """

    def __init__(
        self,
        X: pd.DataFrame | ArrayLike | scipy.sparse.sparray,
        y: pd.Series | ArrayLike,
        name: str = "mine",
        task: str | None = None,
        initial: int | None = None,
        test: int | None = None,
        depth: int | None = 6,
        *,
        classes: Names = None,
        ignore: Names = None,
        keep: Names = None,
        coded: bool = False,
    ) -> None:
        check_task(task)
        self.name, self.task = name, task or "classification"
        self.initial, self.test, self.depth = initial, test, depth
        self.ignore, self.keep, self.coded = listed(ignore), listed(keep), coded
        self.X, self.y = _pair_rows(X, y)
        self._declared = listed(classes)
        _check_labels(self.y, task or ("classification" if coded or self._declared else None))
        check_columns(self.X, [*self.ignore, *self.keep])
        if coded:
            _check_codable(self.X, self.ignore)
            return
        if len(self.target) < len(self.y):
            raise ValueError(
                f"y has {len(self.y) - len(self.target)} blank labels. Drop those rows."
            )
        features, values = examine(self.X, self.ignore, self.keep)
        self._check_label_is_no_feature(values)
        if features.columns:  # if not, `compare` refuses it, unless its learner reads the text
            features.report(self.keep)

    @cached_property
    def matrix(self) -> np.ndarray:
        """`X` as numbers, but for `ignore`: categories as codes, dates as seconds, gaps as NaN."""
        columns = self.X.drop(columns=self.ignore).items()
        return np.column_stack([_as_codes(column) for _, column in columns])

    @cached_property
    def target(self) -> np.ndarray:
        """`y` as int64 places in `classes`, or as float64 for regression."""
        return self._labels[0]

    @cached_property
    def classes(self) -> list[Hashable]:
        """The different labels, sorted. It is empty for regression."""
        return self._labels[1]

    @property
    def known_classes(self) -> list[Hashable]:
        """`classes`, and any others that were declared."""
        return [*self.classes, *self._declared]

    @cached_property
    def digest(self) -> str:
        """A short hash of the task, `matrix` and `target`, and of how columns are encoded."""
        values = np.column_stack([self.matrix, self.target]) + 0.0  # -0.0 becomes 0.0
        values[np.isnan(values)] = np.nan  # NaN has many bit patterns
        header = f"{self.task} {values.shape}"
        if not self.coded:
            features, _ = examine(self.X, self.ignore, self.keep)
            kinds = {column.name: column.kind for column in features.columns}
            treatment = [kinds.get(name, "left out") for name in self.X.columns]
            if set(treatment) != {"number"}:
                header += f" {treatment}"
        return hashlib.sha256(header.encode() + values.astype("<f8").tobytes()).hexdigest()[:16]

    @cached_property
    def _labels(self) -> tuple[np.ndarray, list[Hashable]]:
        if self.task == "regression":
            return as_numbers(self.y).copy(), []
        if self.coded:
            codes, classes = pd.factorize(self.y.to_numpy(), sort=True)
            return codes.astype(np.int64), classes.tolist()
        labels = labels_in(self.y.rename("y"), self.task, self._declared)
        return labels.y.astype(np.int64), labels.classes.tolist()

    def _check_label_is_no_feature(self, values: Values) -> None:
        for name in self.X.columns:
            if name in self.keep or name in self.ignore:
                continue
            same_name = isinstance(name, str) and name == self.y.name
            is_copy = name in values and copies_the_label(values[name], self.target, self.task)
            if same_name or is_copy:
                raise ValueError(
                    f"X holds the label, in its column {name!r}, so every score would be too good. "
                    f"Pass ignore={name!r}; or keep={name!r} if it is known before the label is."
                )

    def __getstate__(self) -> dict[str, object]:
        """Leave the cached values out of copies and pickles; they take milliseconds to redo."""
        return {key: value for key, value in vars(self).items() if not hasattr(Dataset, key)}

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {self.task}, {len(self.X)} rows × {self.X.shape[1]})"


def _pair_rows(
    X: pd.DataFrame | ArrayLike | scipy.sparse.sparray, y: pd.Series | ArrayLike
) -> tuple[pd.DataFrame, pd.Series]:
    if isinstance(X, scipy.sparse.sparray | scipy.sparse.spmatrix):
        advice = "Reduce the columns with sklearn.decomposition.TruncatedSVD."
        check_limit(X.shape[0] * X.shape[1], "cells", advice)
        X = X.toarray()
    features = pd.DataFrame(X, copy=True)
    if features.empty:
        raise ValueError(f"X is empty: its shape is {features.shape}. It needs rows and columns.")
    shape = np.asarray(y, object).shape
    if shape not in [(len(features),), (len(features), 1)]:
        raise ValueError(
            f"X has {len(features)} rows but y has shape {shape}. Give one label a row."
        )
    labels = pd.DataFrame(y, copy=True).iloc[:, 0] if len(shape) == 2 else pd.Series(y, copy=True)
    indexes = [part.index for part in (X, y) if isinstance(part, pd.DataFrame | pd.Series)]
    if len(indexes) == 2 and not indexes[0].equals(indexes[1]):
        raise ValueError(
            "X and y have different indexes. Pair the rows by index with y.loc[X.index], "
            "or by position with y.to_numpy()."
        )
    features.index = labels.index = indexes[0] if indexes else features.index
    return features, labels


def _check_labels(y: pd.Series, task: str | None) -> None:
    if missing := y.isna().sum():
        raise ValueError(f"y is missing {missing} of its {len(y)} labels. Drop those rows.")
    if infer_dtype(y) not in NUMBER_TYPES:
        if task == "regression":
            raise ValueError(
                f"A regression label must be numeric, but y holds {infer_dtype(y)} values. "
                'Convert it with pandas.to_numeric, or pass task="classification".'
            )
        return
    numbers = np.unique(as_numbers(y))
    if np.isinf(numbers).any():
        raise ValueError("'y' has infinite values. Drop those rows.")
    if task is not None:
        return
    are_class_numbers = numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
    if looks_measured(numbers, len(y)) and not are_class_numbers:
        raise ValueError(
            'y looks like a measurement. Pass task="regression", or task="classification" if its '
            "values are classes."
        )
    note_guess("y", numbers, "classification")


def _check_codable(X: pd.DataFrame, ignore: list[Hashable]) -> None:
    if ignore:
        raise ValueError("coded=True uses every column. Drop those of ignore= from X.")
    for name, column in X.items():
        if np.isinf(_as_codes(column)).any():
            raise ValueError(f"Column {name!r} has infinite values. Replace or drop them.")


def _as_codes(column: pd.Series) -> np.ndarray:
    if vector_width(column):
        return recognise(column)[1]
    try:
        return as_numbers(column)
    except TypeError:  # lists, say
        return as_numbers(column.astype(str))
