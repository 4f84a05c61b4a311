"""A table's label column: which rows are labelled, with what, and for which task."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from fbal.tables.checks import Names, check_limit, check_table, listed, note
from fbal.tables.columns import as_text, spelt_alike

MOST_CODES = 20  # whole numbers that stand for classes are this few, or repeat, or lie this close
FEWEST_MEASURED = 3  # labels: two different numbers are as likely to be two classes
MEASURED_SHARE = 0.75  # of measurements differ from all the others


class Labels(NamedTuple):
    """The labels so far."""

    task: str
    rows: np.ndarray  # positions in the table
    y: np.ndarray  # measurements, or places in `classes`
    classes: pd.Index  # as the user wrote them


def read_labels(table: pd.DataFrame, label: Hashable, task: str | None, classes: Names) -> Labels:
    """Read a table's `label` column. See `labels_in` for `task` and `classes`."""
    check_table(table, [label])
    return labels_in(table[label], task, classes)


def labels_in(column: pd.Series, task: str | None, classes: Names) -> Labels:
    """Read a column of labels, in which a missing or blank cell is unlabelled.

    Parameters
    ----------
    column : pandas.Series
        The labels.
    task : {"classification", "regression"} or None
        With None, it follows from the labels.
    classes : list or None
        Classes that the user has declared. There may be others.
    """
    check_task(task)
    declared = [as_text(name) for name in listed(classes)]
    if isinstance(column.dtype, pd.CategoricalDtype):
        declared += [as_text(name) for name in column.cat.categories]
    rows, places, names, numbers = _sort_labels(column)
    first_rows = rows[np.unique(places, return_index=True)[1]]
    as_written = column.iloc[first_rows]

    if task is None and not declared and _is_measured(numbers, len(rows), infer_dtype(as_written)):
        task = "regression"
        if (numbers == np.rint(numbers)).all():
            note(
                f"{column.name!r} has {len(names)} different whole numbers, and is taken to be a "
                "measurement. Confirm or object with task=."
            )
    if task == "regression":
        if not np.isfinite(numbers).all():
            raise ValueError(
                f"The label {names[np.isfinite(numbers).argmin()]!r} in {column.name!r} is not a "
                'number. Correct it, or pass task="classification" if the labels are classes.'
            )
        return Labels(task, rows, numbers[places], pd.Index([]))
    advice = "Merge some."
    if np.isfinite(numbers).all():
        advice += ' If they are measurements, pass task="regression".'
    check_limit(len(names), "classes", advice)
    _check_spelling(names, declared)
    return Labels("classification", rows, places, pd.Index([_tidy(own) for own in as_written]))


def labelled_rows(column: pd.Series) -> np.ndarray:
    """The positions of the cells that are neither missing nor blank."""
    return _sort_labels(column)[0]


def check_task(task: str | None) -> None:
    if task not in (None, "classification", "regression"):
        raise ValueError(f'Unknown task {task!r}. Use "classification" or "regression".')


def looks_measured(numbers: np.ndarray, n_labels: int) -> bool:
    """Whether these different whole numbers, among so many labels, are like prices or ages."""
    seldom_repeat = len(numbers) >= max(FEWEST_MEASURED, MEASURED_SHARE * n_labels)
    return len(numbers) > MOST_CODES or (seldom_repeat and np.ptp(numbers) > MOST_CODES)


def _sort_labels(column: pd.Series) -> tuple[np.ndarray, np.ndarray, list[str], np.ndarray]:
    """The labelled rows; each one's place among the labels; those as text, and as numbers."""
    rows = np.flatnonzero(column.notna())
    filled = column.iloc[rows]
    if filled.dtype.kind == "O":
        several = (cell for cell in filled.tolist() if pd.api.types.is_list_like(cell))
        if (cell := next(several, None)) is not None:
            raise ValueError(
                f"A row takes one label, but {column.name!r} holds {cell!r}. For tags, make a "
                "column of yes and no for each, and learn one at a time."
            )
    codes, values = pd.factorize(filled)
    texts = np.array([as_text(value) for value in values.tolist()], object)
    is_label = (texts != "")[codes]
    names = np.array(sorted(set(texts) - {""}), object)
    numbers = pd.to_numeric(names, errors="coerce").astype(float)
    if filled.dtype.kind == "f":  # exactly: pandas' quick parser can miss the last bit
        numbers = names.astype(float)
    order = numbers.argsort(stable=True)  # 9 comes before 10, and words come last
    places = pd.Index(names[order]).get_indexer(texts)[codes[is_label]]
    return rows[is_label], places, names[order].tolist(), numbers[order]


def _is_measured(numbers: np.ndarray, n_labels: int, stored_as: str) -> bool:
    is_number = np.isfinite(numbers)
    known = numbers[is_number]
    has_fractions = bool((known != np.rint(known)).any())
    if is_number.all():
        return has_fractions or (stored_as != "string" and looks_measured(known, n_labels))
    # Mostly numbers, with a word among them, is a slip in a measurement, which is then refused.
    return is_number.mean() > 0.5 and (has_fractions or looks_measured(known, n_labels))


def _check_spelling(names: list[str], declared: list[str]) -> None:
    for first, name in spelt_alike([*declared, *names]):
        if name not in declared:
            raise ValueError(
                f"The labels {first!r} and {name!r} are spelt nearly alike. If they are one class, "
                f"use one spelling. If they are two, pass classes={[first, name]}."
            )


def _tidy(label: Hashable) -> Hashable:
    """A class as the user would write it: pandas turns 1 into 1.0 beside a gap."""
    if isinstance(label, str):
        return as_text(label)
    if isinstance(label, float | np.floating) and label.is_integer():
        return int(label)
    return label
