"""Columns of text as numbers, dates or booleans, and any value as text again."""

import unicodedata
from collections.abc import Collection, Hashable, Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fbal.tables.dates import parse_dates
from fbal.tables.numbers import parse_numbers
from fbal.tables.values import NUMBER_LIKE, CellError, first_appearances, matches, with_cells

MISSING = ("NA", "N/A", "n/a", "#N/A", "?")
LARGEST_EXACT_INTEGER = 2**53  # in a float
MAX_EXTRA_HEADERS = 3  # survey tools add a row of questions and a row of ids
MIN_NUMBERS_BELOW = 10  # fewer do not show that the words above them are out of place


def parse_columns(
    cells: pd.DataFrame,
    point: bool,
    decimal: str | None,
    dayfirst: bool | None,
    missing: Collection[str] | None,
    text: Collection[str],
) -> pd.DataFrame:
    """Each column in the type that all its cells have. `missing=None` means the usual words."""
    empty = pa.array(["", *(MISSING if missing is None else missing)], pa.large_string())
    known = {name: _without(column, empty) for name, column in cells.items()}
    numbers = parse_numbers({k: v for k, v in known.items() if k not in text}, point, decimal)
    typed: dict[Hashable, pd.Series] = {}
    for name, column in known.items():
        if name in numbers:
            typed[name] = _integers_if_whole(numbers.pop(name))
        elif name in text or not column.count():
            # An empty column of objects takes labels of any kind.
            typed[name] = pd.Series(column.to_numpy(object, na_value=np.nan), column.index, object)
        else:
            codes, values = first_appearances(column)
            if missing is None:
                _refuse_na_among_codes(cells[name], values)
            typed[name] = _parse_words(column, codes, values, dayfirst)
    return pd.DataFrame(typed, copy=False).reset_index(drop=True)


def _without(column: pd.Series, empty: pa.Array) -> pd.Series:
    """The same text with some cells marked as missing. It is shared, for a copy doubles memory."""
    cells = pa.array(column)
    is_known = pc.invert(pc.is_in(cells, empty))
    _, starts, text = cells.buffers()
    buffers = [is_known.buffers()[1], starts.slice(cells.offset * np.int64().itemsize), text]
    return with_cells(column, pa.Array.from_buffers(cells.type, len(cells), buffers))


def _integers_if_whole(numbers: pd.Series) -> pd.Series:
    values = numbers.to_numpy()
    whole = (values == np.floor(values)).all() and np.abs(values).max() < LARGEST_EXACT_INTEGER
    return numbers.astype(np.int64) if whole else numbers


def _parse_words(
    column: pd.Series, codes: np.ndarray, values: pd.Series, dayfirst: bool | None
) -> pd.Series:
    """Booleans, dates, or the text as it is."""
    if matches(values, "(?i)true|false").all():
        parsed = (values.str.lower() == "true").astype("boolean")
    elif (parsed := parse_dates(values, dayfirst)) is None:
        _refuse_extra_headers(column, codes, values)
        return column
    return pd.Series(parsed.array.take(codes, allow_fill=True), column.index)


def _refuse_extra_headers(column: pd.Series, codes: np.ndarray, values: pd.Series) -> None:
    """Words in the first rows, with only numbers below, are units or a survey's questions."""
    is_word = ~matches(values, NUMBER_LIKE.pattern)
    if not is_word[0] or is_word.sum() > MAX_EXTRA_HEADERS:
        return
    word_rows = np.flatnonzero(np.isin(codes, np.flatnonzero(is_word)))
    only_on_top = word_rows[-1] < MAX_EXTRA_HEADERS and len(word_rows) == is_word.sum()
    if only_on_top and column.count() - len(word_rows) >= MIN_NUMBERS_BELOW:
        lowest = values.index[is_word][-1]
        fix = f"Leave one row of names, or pass header={lowest} to take them from that row"
        raise CellError(values, f"looks like a second header. {fix}")


def _refuse_na_among_codes(cells: pd.Series, values: pd.Series) -> None:
    """Beside EU and AS, in a file that leaves unknown cells empty, NA may be North America."""
    if matches(values, "[A-Z]{2}").all() and (cells == "NA").any() and (cells == "").any():
        others = [word for word in MISSING if word != "NA"]
        raise ValueError(
            f"'NA' in column {cells.name!r} could be a code like the others. If so, pass "
            f"missing={others}. If it is an empty cell, pass missing={list(MISSING)}."
        )


def as_text(value: object) -> str:
    """One spelling for a value: 1.0 is "1", spaces are tidied, and a missing value is ""."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return (
        "" if pd.isna(value) is True else " ".join(unicodedata.normalize("NFC", str(value)).split())
    )


def spelt_alike(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each name that differs from an earlier one only in case, width or a final full stop."""
    seen: dict[str, str] = {}
    for name in names:
        first = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if first != name:
            yield first, name


def distinct(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Each row's place among the column's values, and those values `as_text`."""
    try:
        codes, values = pd.factorize(column, use_na_sentinel=False)
    except TypeError:  # lists, say
        return distinct(column.map(as_text))
    return codes, pd.Series([as_text(value) for value in values], dtype="string")
