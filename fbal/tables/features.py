"""Which of a table's columns are features, and why the others are left out."""

import re
from collections.abc import Collection, Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fbal.tables.checks import check_columns, check_limit, note
from fbal.tables.columns import spelt_alike
from fbal.tables.kinds import Column, recognise, vector_width
from fbal.tables.leaks import NEARLY_ALL, follows_the_label

# Why a column is left out.
IGNORED = "ignored"
CONSTANT = "constant or empty"
ID = "an id"
FREE_TEXT = "an id or free text"
LEAK = "filled in with the label"

ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|no|nr|number|index|key|row)\.?$|^unnamed)|[a-z]I[dD]$")
TIME_NAME = re.compile(r"(?i)(^|[^a-z])(age|year|month|week|day|hour|minute|second|time)s?(\b|_)")
YEARS = (1800, 2100)  # whole numbers that all lie here are years, whatever their name
ID_SHARE = 0.9  # of an id's values are different: a row may have been entered twice
COUNTER_SHARE = 0.98  # the same for a column whose name does not say that it is an id
FEWEST_ROWS = 20  # in fewer, whole numbers may all differ by chance, and cells all be empty
FREE_CATEGORIES = 20  # a text column may have this many values more than half its filled cells

Values = dict[Hashable, np.ndarray]  # by column name, as `Column.read` gives them


@dataclass(frozen=True, eq=False)
class Features:
    """The columns in use, in the table's order, and the reason for leaving out each other one."""

    columns: list[Column]
    left_out: dict[Hashable, str]
    filled: set[Hashable]  # the columns in use that have an entry in most rows

    def read(self, table: pd.DataFrame, strict: bool = True) -> Values:
        """The values of these columns in another table. See `Column.read` for `strict`."""
        check_columns(table, [column.name for column in self.columns])
        return {column.name: column.read(table[column.name], strict) for column in self.columns}

    def check_some_are_left(self) -> None:
        """Refuse a table whose only columns that vary were left out unasked."""
        ids = self._names_left_out(ID, FREE_TEXT)
        leaks = self._names_left_out(LEAK)
        if not self.columns and (ids or leaks):
            raise ValueError(
                f"Left out of the features: {ids or leaks}, as "
                f"{'ids or free text' if ids else LEAK}. No other column varies. Add some to learn "
                "from. To learn from a text column, pass learner=make_pipeline("
                "make_column_transformer((TfidfVectorizer(), column)), LogisticRegression())."
            )

    def report(self, keep: Collection[Hashable]) -> None:
        """Tell the table's owner what was decided, but for the columns that they named."""
        if ids := self._names_left_out(ID, FREE_TEXT):
            note(
                f"Left out of the features, as ids or free text: {ids}. Confirm with ignore=. If "
                "one is a measurement or a category, name it in keep=."
            )
        if leaks := self._names_left_out(LEAK):
            note(
                f"Left out of the features, as filled in only for labelled rows: {leaks}. Confirm "
                "with ignore=. If new rows will have it before their label, name it in keep=."
            )
        for column in self.columns:
            if column.categories is None or column.name in keep:
                continue
            # They stay apart, as AA and Aa can be real categories.
            if pair := next(spelt_alike(column.categories.tolist()), None):
                note(
                    f"In {column.name!r}, {pair[0]!r} and {pair[1]!r} count as two categories. "
                    "Use one spelling, or confirm with keep=."
                )

    def report_empty(self, values: Values) -> None:
        """Tell of a feature that a later table lacks in every row: it may come with the label."""
        for column in self.columns:
            own = values[column.name]
            expected = len(own) >= FEWEST_ROWS and column.name in self.filled
            if expected and not column.is_filled(own).any():
                note(
                    f"The model relies on {column.name!r}, which is empty or new in every row. "
                    "If it is not known before the label, fit again with it in ignore=."
                )

    def _names_left_out(self, *reasons: str) -> str:
        return ", ".join(repr(name) for name, why in self.left_out.items() if why in reasons)


def examine(
    table: pd.DataFrame,
    ignore: Collection[Hashable] = (),
    keep: Collection[Hashable] = (),
    groups: np.ndarray | None = None,
    wanted: Collection[Hashable] = (),
) -> tuple[Features, Values]:
    """Decide which columns are features, and read them.

    Parameters
    ----------
    table : pandas.DataFrame
        The table without its label column.
    ignore, keep : collection of column names
        Columns to leave out, and columns to use unless they are constant.
    groups : numpy.ndarray, optional
        The labels as `label_groups` gives them, if some rows have none.
    wanted : collection of column names
        Columns to use even if they look like ids or free text, but not if they leak the label.

    Returns
    -------
    Features
        The decisions.
    dict of numpy.ndarray
        The values of the columns in use.
    """
    columns, values = [], {}
    left_out = dict.fromkeys(ignore, IGNORED)
    n_cells = 0
    for name, cells in table.items():
        if name in left_out:
            continue
        if width := vector_width(cells):
            n_cells += width * len(table)
            check_limit(width, "numbers in a vector", "Shorten them with sklearn's PCA.")
            check_limit(n_cells, "cells")
        column, own_values = recognise(cells)
        unasked = name not in keep and name not in wanted
        if _is_constant(own_values):
            left_out[name] = CONSTANT
        elif name not in keep and follows_the_label(column, own_values, groups):
            left_out[name] = LEAK
        elif unasked and column.kind == "category" and _is_free_text(column, own_values):
            left_out[name] = FREE_TEXT
        elif unasked and column.kind == "number" and _is_id(name, own_values):
            left_out[name] = ID
        else:
            columns.append(column)
            values[name] = own_values

    # With nothing else to learn from, an unnamed count such as 0, 1, 2... is the measurement.
    counters = [name for name, why in left_out.items() if why == ID and not _named_as_id(name)]
    if counters and not columns:
        return examine(table, ignore, keep, groups, [*wanted, *counters])
    filled = {own.name for own in columns if own.is_filled(values[own.name]).mean() > NEARLY_ALL}
    return Features(columns, left_out, filled), values


def _is_constant(values: np.ndarray) -> bool:
    # fmin and fmax pass over NaN.
    return len(values) == 0 or not np.any(np.fmin.reduce(values) < np.fmax.reduce(values))


def _is_free_text(column: Column, codes: np.ndarray) -> bool:
    filled = codes[column.is_filled(codes)]
    n_different = np.count_nonzero(np.bincount(filled))
    names_the_rows = n_different >= max(2, ID_SHARE * len(filled)) and len(filled) > len(codes) / 2
    return bool(names_the_rows or n_different > FREE_CATEGORIES + len(filled) / 2)


def _named_as_id(name: Hashable) -> bool:
    return bool(ID_NAME.search(str(name)))


def _is_id(name: Hashable, values: np.ndarray) -> bool:
    """Whole numbers that hardly repeat, and that are named as an id or else count the rows."""
    values = values[~np.isnan(values)]
    if (values != np.rint(values)).any():
        return False
    if _named_as_id(name):
        return len(pd.unique(values)) >= ID_SHARE * len(values)
    low, high, n = values.min(), values.max(), len(values)
    is_time = TIME_NAME.search(str(name)) or YEARS[0] <= low <= high <= YEARS[1]
    counts_rows = n >= FEWEST_ROWS and COUNTER_SHARE * n <= high - low + 1 <= 2 * n
    return counts_rows and not is_time and len(pd.unique(values)) >= COUNTER_SHARE * n
