"""Which of a table's columns are features, and why the others are left out."""

import re
from collections.abc import Collection, Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from fbal.tables.checks import check_columns, check_limit, note
from fbal.tables.columns import spelt_alike
from fbal.tables.kinds import GAPS, Column, recognise, vector_width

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
LEAK_SHARE = 0.9  # of a leaking column's entries lie in labelled rows...
LEAK_CHANCE = 1e-3  # ...which chance would bring about less often than this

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
            if expected and not _is_filled(column, own).any():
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
    labelled: np.ndarray | None = None,
    wanted: Collection[Hashable] = (),
) -> tuple[Features, Values]:
    """Decide which columns are features, and read them.

    Parameters
    ----------
    table : pandas.DataFrame
        The table without its label column.
    ignore, keep : collection of column names
        Columns to leave out, and columns to use unless they are constant.
    labelled : numpy.ndarray, optional
        The positions of the labelled rows, if some rows have no label.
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
        elif name not in keep and _follows_the_label(column, own_values, labelled):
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
        return examine(table, ignore, keep, labelled, [*wanted, *counters])
    filled = {own.name for own in columns if _is_filled(own, values[own.name]).mean() > LEAK_SHARE}
    return Features(columns, left_out, filled), values


def _is_constant(values: np.ndarray) -> bool:
    if len(values) == 0:
        return True
    return not np.any(np.fmin.reduce(values) < np.fmax.reduce(values))  # these pass over NaN


def _is_filled(column: Column, values: np.ndarray) -> np.ndarray:
    if column.kind == "category" and column.categories is not None:
        is_gap = [category in GAPS for category in column.categories.tolist()]
        return ~np.array([*is_gap, True])[values]  # the last is for UNSEEN
    return ~np.isnan(values if values.ndim == 1 else values[:, 0])


def _is_free_text(column: Column, codes: np.ndarray) -> bool:
    filled = codes[_is_filled(column, codes)]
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


def _follows_the_label(column: Column, values: np.ndarray, labelled: np.ndarray | None) -> bool:
    """Whether the column gets its entry when a row gets its label, as a treatment or a date does.

    Until then its cell is a gap, or a placeholder such as 0 or "pending".
    """
    if labelled is None or not 0 < len(labelled) < len(values):
        return False
    if _only_in_labelled_rows(_is_filled(column, values), labelled):
        return True
    if values.ndim > 1:
        return False
    some_unlabelled = np.sort(np.delete(values, labelled)[:FEWEST_ROWS])
    is_entry = values != some_unlabelled[len(some_unlabelled) // 2]
    # A strategy may have bought every row of a rare category. A leak is in many labelled rows.
    return is_entry[labelled].mean() > 1 / 3 and _only_in_labelled_rows(is_entry, labelled)


def _only_in_labelled_rows(is_entry: np.ndarray, labelled: np.ndarray) -> bool:
    n_entries, n_labelled = np.count_nonzero(is_entry), np.count_nonzero(is_entry[labelled])
    if n_labelled == 0 or n_labelled < LEAK_SHARE * n_entries:
        return False
    chance = bdtrc(n_labelled - 1, n_entries, len(labelled) / len(is_entry))  # binomial tail
    # Where most rows are labelled, most entries of any column lie in them.
    share_elsewhere = (n_entries - n_labelled) / (len(is_entry) - len(labelled))
    return bool(chance < LEAK_CHANCE and share_elsewhere <= 1 - LEAK_SHARE)
