"""The limits on a table, and the checks that come before any work on it."""

import difflib
import inspect
import warnings
from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

Names = Hashable | Iterable[Hashable] | None  # of columns, rows or classes: none, one or several

LIMITS = {
    "rows": 2_000_000,
    "columns": 1_000,
    "cells": 50_000_000,
    "numbers in a vector": 4_096,
    "labelled rows": 20_000,
    "classes": 100,
    "rows in a batch": 10_000,
}


class TableNote(UserWarning):
    """Something that fbal decided about a table, and that its owner should know."""


def note(message: str) -> None:
    """Give a `TableNote`, at the line of the user's own code that called fbal."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("fbal.", "functools")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, TableNote, stacklevel=level)


def check_limit(count: int, what: str, fix: str = "Use a part of the table.") -> None:
    if count > LIMITS[what]:
        raise ValueError(f"fbal takes at most {LIMITS[what]:,} {what}, not {count:,}. {fix}")


def check_size(n_rows: int, n_columns: int) -> None:
    for what, count in {"rows": n_rows, "columns": n_columns, "cells": n_rows * n_columns}.items():
        check_limit(count, what)


def check_table(table: pd.DataFrame, columns: Iterable[Hashable] = ()) -> None:
    """It is a DataFrame within the limits, and it has these columns."""
    if not isinstance(table, pd.DataFrame):
        kind = type(table).__name__
        raise TypeError(f"table must be a DataFrame, not a {kind}. Use fbal.read_table(path).")
    check_size(*table.shape)
    check_columns(table, columns)


def check_columns(table: pd.DataFrame, columns: Iterable[Hashable]) -> None:
    """It has these columns, and no two of its columns share a name."""
    if len(repeats := table.columns[table.columns.duplicated()]):
        raise ValueError(f"More than one column is called {repeats[0]!r}. Rename one of them.")
    for name in columns:
        if name not in table.columns:
            known = {str(column).casefold(): column for column in table.columns}
            nearest = difflib.get_close_matches(str(name).casefold(), known, n=3, cutoff=0)
            names = ", ".join(repr(known[near]) for near in nearest)
            raise ValueError(f"The table has no column {name!r}. The nearest names are {names}.")


def positions(table: pd.DataFrame, rows: Names, name: str) -> np.ndarray:
    """Where some index labels are in the table."""
    if not table.index.is_unique:
        repeats = table.index[table.index.duplicated()]
        raise ValueError(
            f"The index is repeated: more than one row is called {repeats.tolist()[0]!r}. "
            "Use table.reset_index(drop=True)."
        )
    places = table.index.get_indexer(rows := listed(rows))
    if (places < 0).any():
        raise ValueError(f"{name} takes index labels, and no row is {rows[places.argmin()]!r}.")
    return pd.unique(places)


def listed(items: Names) -> list:
    """None, one item or several, as a list."""
    if isinstance(items, Iterable) and pd.api.types.is_list_like(items):
        return list(items)
    return [] if items is None else [items]
