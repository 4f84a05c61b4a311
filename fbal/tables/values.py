"""What the readers of numbers and dates share: steps on a column of text, and its errors."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

NUMBER_LIKE = re.compile(r"[-+]?[\d.,]*\d[.,]?([eE][-+]?\d+)?")  # enough to tell data from names
# A column is meant as numbers, or as dates, if more than this share of its values are.
STRAY_SHARE = 0.8


class CellError(ValueError):
    """A fault in the first of some cells, which are indexed by their row numbers."""

    def __init__(self, cells: pd.Series, fault: str) -> None:
        self.cell = cells.iloc[0]
        super().__init__(
            f"{self.cell!r} in row {cells.index[0]}, column {cells.name!r}, {fault}. "
            f"To keep the column as text, pass text=[{cells.name!r}]."
        )


class StrayError(CellError):
    """A cell that is not like the rest of its column, and may be a word for a missing value."""


def matches(column: pd.Series, pattern: str) -> np.ndarray:
    """Which cells are the pattern. pandas' own `str` methods may go through Python cell by cell."""
    found = pc.match_substring_regex(pa.array(column), f"^(?:{pattern})$")
    return np.asarray(found.fill_null(False))


def replaced(column: pd.Series, pattern: str, replacement: str = "") -> pd.Series:
    return with_cells(column, pc.replace_substring_regex(pa.array(column), pattern, replacement))


def with_cells(column: pd.Series, cells: pa.Array) -> pd.Series:
    """Other text, under the column's name and row numbers."""
    return pd.Series(pd.arrays.ArrowStringArray(cells), column.index, name=column.name, copy=False)


def first_appearances(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Each row's place among the different values (-1 if missing), and those by their first row."""
    codes = pd.factorize(column)[0]
    return codes, column[np.diff(np.maximum.accumulate(codes), prepend=-1) > 0]


def refuse_strays(values: pd.Series, alike: np.ndarray, fits: np.ndarray, kind: str) -> None:
    """A few strays must not turn a column of numbers or dates into categories unseen."""
    if alike.mean() > STRAY_SHARE:
        fix = "Correct it, or delete its row"
        raise StrayError(values[~fits], f"is not like the column's other {kind}. {fix}")
