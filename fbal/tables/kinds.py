"""What kind of values a column holds, and how each kind is read as numbers."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from fbal.tables.columns import MISSING, as_text
from fbal.tables.dates import YEAR_FIRST
from fbal.tables.numbers import CODE

# What pandas.api.types.infer_dtype calls each kind.
NUMBER_TYPES = ("integer", "floating", "mixed-integer-float", "decimal")
DATE_TYPES = ("datetime64", "datetime", "date")
DURATION_TYPES = ("timedelta64", "timedelta")
NOT_TEXT = (*NUMBER_TYPES, *DATE_TYPES, *DURATION_TYPES, "boolean")

GAPS = frozenset(["", *MISSING])
NUMBER_AS_TEXT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
CODE_AS_TEXT = re.compile(CODE)
DATE_AS_TEXT = re.compile(YEAR_FIRST)
UNSEEN = -1  # the code of a category that was not there when the column was examined


@dataclass(frozen=True, eq=False)
class Column:
    """How to read one of a table's columns, in that table or in a later one.

    Attributes
    ----------
    name : hashable
        The column's name.
    kind : str
        A "rank" is an ordered pandas category. A "vector" has a list of numbers in each cell.
    categories : pandas.Index or None
        For a category or a rank, its values as text. A category's gap is "".
    width : int
        The numbers in each cell.
    """

    name: Hashable
    kind: Literal["number", "date", "category", "rank", "vector"]
    categories: pd.Index | None = None
    width: int = 1

    def read(self, cells: pd.Series, strict: bool = True) -> np.ndarray:
        """A code for each cell of a category; otherwise numbers, with NaN for a gap.

        A cell that is no number or date is refused if `strict`, and is a gap if not.
        """
        if self.categories is not None:
            codes = _category_codes(cells, self.categories)
            return np.where(codes == UNSEEN, np.nan, codes) if self.kind == "rank" else codes
        if self.kind == "vector":
            values = _stack_vectors(cells, self.width)
        elif (stored_as := infer_dtype(cells)) in NOT_TEXT:
            if strict and (stored_as in DATE_TYPES) != (self.kind == "date") and cells.count():
                raise ValueError(f"{self.name!r} held {self.kind}s, and now holds {stored_as}s.")
            values = as_numbers(cells)
        else:
            values = _parse_text(cells, self.kind, strict)
        return _finite(values)

    def is_filled(self, values: np.ndarray) -> np.ndarray:
        """Which of the values from `read` are neither a gap nor an unseen category."""
        if self.categories is not None and self.kind == "category":
            return np.append(~self.categories.isin(GAPS), False)[values]  # the last is for UNSEEN
        return ~np.isnan(values if values.ndim == 1 else values[:, 0])


def recognise(cells: pd.Series) -> tuple[Column, np.ndarray]:
    """The kind of a column, and its values as `Column.read` gives them."""
    stored_as = infer_dtype(cells)
    if stored_as in NOT_TEXT:
        column = Column(cells.name, "date" if stored_as in DATE_TYPES else "number")
        values = column.read(cells)
        is_tick_box = np.isnan(values).any() and np.fmin.reduce(values) == np.fmax.reduce(values)
        if not is_tick_box:  # one value or a gap: filling the gaps would leave nothing
            return column, values
    elif width := vector_width(cells):
        column = Column(cells.name, "vector", width=width)
        return column, column.read(cells)

    is_categorical = isinstance(cells.dtype, pd.CategoricalDtype)
    if is_categorical and cells.cat.ordered:
        ranks = pd.Index([as_text(value) for value in cells.cat.categories], object).unique()
        column = Column(cells.name, "rank", ranks)
        return column, column.read(cells)

    places, texts = _distinct_texts(cells)
    if not is_categorical and (kind := _written_kind(texts)):
        return Column(cells.name, kind), _finite(_texts_as(kind, texts))[places]
    categories = np.array(texts, object)
    order = categories.argsort(stable=True)  # so that the order of the rows does not matter
    codes = order.argsort().astype(np.int32)[places]
    return Column(cells.name, "category", pd.Index(categories[order], object)), codes


def _written_kind(texts: list[str]) -> Literal["date", "number"] | None:
    """Whether some different texts, but for the gaps, all spell dates or all spell numbers."""
    known = [text for text in texts if text not in GAPS]
    if len(known) < 2:
        return None
    if all(map(DATE_AS_TEXT.fullmatch, known)):
        return "date"
    if all(map(NUMBER_AS_TEXT.fullmatch, known)) and not any(map(CODE_AS_TEXT.fullmatch, known)):
        return "number"
    return None


def as_numbers(cells: pd.Series) -> np.ndarray:
    """Numbers as they are, dates and durations in seconds, and text as sorted integer codes."""
    stored_as = infer_dtype(cells)
    if stored_as in DATE_TYPES:
        dates = pd.to_datetime(cells, utc=True, cache=False)
        cells = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    elif stored_as in DURATION_TYPES:
        cells = pd.to_timedelta(cells).dt.total_seconds()
    elif stored_as not in NOT_TEXT:
        cells = cells.astype("category").cat.codes.where(cells.notna())
    if cells.dtype == np.float64:
        return cells.to_numpy()  # no copy: a table can fill most of the memory
    return cells.to_numpy(np.float64, na_value=np.nan)


def vector_width(cells: pd.Series) -> int:
    """The length of the lists of numbers in a column, such as embeddings, or 0 for other cells."""
    if cells.dtype.kind != "O" or isinstance(cells.dtype, pd.StringDtype | pd.CategoricalDtype):
        return 0
    lengths = set()
    for cell in cells.dropna():
        if not isinstance(cell, list | tuple | np.ndarray):
            return 0
        if len(cell) and not isinstance(cell[0], int | float | np.number):
            return 0
        lengths.add(len(cell))
    return lengths.pop() if len(lengths) == 1 else 0


def _finite(values: np.ndarray) -> np.ndarray:
    is_infinite = np.isinf(values)
    return np.where(is_infinite, np.nan, values) if is_infinite.any() else values


def _stack_vectors(cells: pd.Series, width: int) -> np.ndarray:
    filled = cells.notna().to_numpy()
    values = np.full((len(cells), width), np.nan)
    if filled.any():
        if vector_width(cells) != width:
            raise ValueError(f"Each cell of {cells.name!r} must be a list of {width} numbers.")
        values[filled] = np.stack(cells[filled].tolist())
    return values


def _distinct_texts(cells: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's place among the column's different texts, and those texts. A gap is ""."""
    try:
        places, different = pd.factorize(cells.array)
    except TypeError:  # lists, say
        return _distinct_texts(cells.map(as_text))
    values = np.asarray(different, object).tolist()
    if (is_gap := places < 0).any():
        places[is_gap] = len(values)
        values.append("")
    if _are_tidy(values):
        return places, values
    merged, texts = pd.factorize(np.array([as_text(value) for value in values], object))
    return merged[places], texts.tolist()


def _are_tidy(values: list) -> bool:
    """Whether `as_text` would change none of them. It is too slow to call on a column of ids."""
    try:
        joined = " ".join(["", *values, ""])
    except TypeError:
        return False
    return joined.isascii() and joined.isprintable() and "  " not in joined


def _parse_text(cells: pd.Series, kind: str, strict: bool) -> np.ndarray:
    places, texts = _distinct_texts(cells)
    values = _texts_as(kind, texts)
    for place in np.flatnonzero(np.isnan(values)):
        if strict and texts[place] not in GAPS:
            raise ValueError(f"{texts[place]!r} in {cells.name!r} is not a {kind}. Correct it.")
    return values[places]


def _texts_as(kind: str, texts: list[str]) -> np.ndarray:
    """Texts as dates or as numbers, with NaN for those that are not."""
    column = pd.Series(texts, dtype="string")
    if kind == "date":
        return as_numbers(pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True))
    digits = column.str.lower().replace({"true": "1", "false": "0"})
    return pd.to_numeric(digits, errors="coerce").to_numpy(np.float64, na_value=np.nan)


def _category_codes(cells: pd.Series, categories: pd.Index) -> np.ndarray:
    places, texts = _distinct_texts(cells)
    codes = categories.get_indexer(pd.Index(texts, object))
    stored_as = infer_dtype(cells)
    if stored_as in NOT_TEXT and (codes == UNSEEN).any():
        # A file with "0.50" and "none" was read as text, and one with only "0.50" as numbers.
        kind = "date" if stored_as in DATE_TYPES else "number"
        spellings = [category.replace(",", ".") for category in categories]
        code_of = {value: code for code, value in enumerate(_texts_as(kind, spellings))}
        by_value = [code_of.get(value, UNSEEN) for value in _texts_as(kind, texts)]
        codes = np.where(codes == UNSEEN, by_value, codes)
    return codes.astype(np.int32)[places]
