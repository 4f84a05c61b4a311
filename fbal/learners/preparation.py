"""The one path from a table to a learner, which `compare`, `suggest` and `fit` all take."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from fbal.learners.class_names import Rows
from fbal.learners.settings import Needs, needs_of
from fbal.tables.checks import Names, check_columns, listed
from fbal.tables.encoding import Encoding
from fbal.tables.features import CONSTANT, IGNORED, LEAK, Values, examine


class Preparation:
    """How the rows of a table, and of any later one, are given to a learner and to strategies.

    It holds none of the table's rows. Make one with `prepare`.

    Attributes
    ----------
    features : Features
        The columns in use.
    left_out : dict
        The reason for leaving out each other column.
    needs : Needs
        The form in which the learner takes a table.
    encoding : Encoding
        The features as a matrix.
    """

    def __init__(self, encoding: Encoding, needs: Needs, table: pd.DataFrame) -> None:
        self.encoding = encoding
        self.features = encoding.features
        self.needs = needs
        self.left_out = self.features.left_out
        self._names = table.columns
        # A column that is left out keeps its place, and says nothing: one cell stands in each row.
        # That is a number, which any step can pass through, unless the column was constant.
        self._blanks: dict[Hashable, pd.Series] = {}
        if self.needs.form == "table":
            for name, why in self.left_out.items():
                cells = table[name] if why == CONSTANT else pd.Series([1.0])
                self._blanks[name] = cells.iloc[[cells.notna().argmax()]]

    def matrix(self, values: Values, rows: np.ndarray) -> np.ndarray:
        """Some rows as numbers with no gaps: what a strategy sees."""
        return self.encoding.matrix(values, rows)

    @property
    def takes_matrix(self) -> bool:
        """Whether the learner's `inputs` are the `matrix`."""
        return self.needs.form == "matrix" and not self.needs.gaps

    def inputs(self, table: pd.DataFrame, values: Values, rows: np.ndarray) -> Rows:
        """Some rows of a table, whose `values` have been read, as the learner takes them."""
        if self.needs.form == "matrix":
            return self.encoding.matrix(values, rows, fill=not self.needs.gaps)
        if self.needs.form == "columns":
            used = self.encoding.by_column(values, rows)
            blank = np.zeros(len(rows))
            return pd.DataFrame({name: used.get(name, blank) for name in self._names})
        first = np.zeros(len(rows), int)
        columns = {
            name: self._blanks[name].take(first) if name in self._blanks else table[name].take(rows)
            for name in self._names
        }
        return pd.DataFrame({name: cells.reset_index(drop=True) for name, cells in columns.items()})


def prepare(
    table: pd.DataFrame,
    learner: BaseEstimator,
    *,
    ignore: Names = None,
    keep: Names = None,
    groups: np.ndarray | None = None,
    held_out: np.ndarray | None = None,
    notes: bool = True,
) -> tuple[Preparation, Values]:
    """Examine a table's columns, and learn how to encode them for a learner.

    Parameters
    ----------
    table : pandas.DataFrame
        The table without its label column.
    learner : scikit-learn estimator
        The columns that it asks for one by one are used even if they look like ids or free text.
    ignore, keep : column name or list of them, optional
        Columns to leave out, and columns to use whatever they look like.
    groups : numpy.ndarray, optional
        The labels as `label_groups` gives them, if some rows have none.
    held_out : numpy.ndarray, optional
        The positions of rows that have no say in the medians, scales and categories.
    notes : bool
        Whether to tell the user what was decided.

    Returns
    -------
    Preparation
        The decisions.
    dict of numpy.ndarray
        The values of the columns in use, for `Preparation.matrix` and `Preparation.inputs`.
    """
    ignore, keep = listed(ignore), listed(keep)
    check_columns(table, [*ignore, *keep])
    if table.shape[1] == 0:
        raise ValueError("The table has no column but the label. Add some to learn from.")
    needs = needs_of(learner, table.columns.tolist())
    features, values = examine(table, ignore, keep, groups, wanted=needs.named)
    for name in needs.named:
        if features.left_out.get(name) in (IGNORED, LEAK):
            raise ValueError(
                f"The learner names the column {name!r}, which is {features.left_out[name]}. Take "
                "it out of the learner's settings. To use it, name it in keep=, and not in ignore=."
            )
    features.check_some_are_left()
    if notes:
        features.report([*keep, *needs.named])

    seen = values
    if held_out is not None and len(held_out):
        seen = {name: np.delete(own, held_out, axis=0) for name, own in values.items()}
    encoding = Encoding(features, seen, standardise=needs.standardise, number_rare=needs.trees)
    return Preparation(encoding, needs, table), values
