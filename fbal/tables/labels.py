"""A table's label column: which rows are labelled, with what, and for which task."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from fbal.tables.checks import Names, check_limit, listed, note
from fbal.tables.columns import as_text, spelt_alike

MOST_CODES = 20  # whole numbers that stand for classes are this few, or repeat, or lie this close
FEWEST_MEASURED = 3  # labels: two different numbers are as likely to be two classes
MEASURED_SHARE = 0.75  # of measurements differ from all the others
LONGEST_SCALE = 11  # different whole numbers: a rating from 0 to 10
FEWEST_ALIKE = 5  # rows make a group
UNLABELLED = -1


class Labels(NamedTuple):
    """The labels so far."""

    task: str
    rows: np.ndarray  # positions in the table
    y: np.ndarray  # measurements, or places in `classes`
    classes: pd.Index  # as the user wrote them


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

    if task is None and not declared:
        task = _guess_task(column.name, numbers, len(rows), infer_dtype(as_written))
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


def label_groups(column: pd.Series) -> np.ndarray:
    """A number for each row's class, or UNLABELLED. Rare labels, as measurements are, share 0."""
    rows, places, _, _ = _sort_labels(column)
    groups = np.full(len(column), UNLABELLED)
    groups[rows] = np.where(np.bincount(places)[places] >= FEWEST_ALIKE, 1 + places, 0)
    return groups


def check_task(task: str | None) -> None:
    if task not in (None, "classification", "regression"):
        raise ValueError(f'Unknown task {task!r}. Use "classification" or "regression".')


def looks_measured(numbers: np.ndarray, n_labels: int) -> bool:
    """Whether these different numbers, among so many labels, are like weights, prices or ages."""
    if _has_fractions(numbers) or len(numbers) > MOST_CODES:
        return True
    seldom_repeat = len(numbers) >= max(FEWEST_MEASURED, MEASURED_SHARE * n_labels)
    return bool((seldom_repeat or len(numbers) > LONGEST_SCALE) and np.ptp(numbers) > MOST_CODES)


def note_guess(name: Hashable, numbers: np.ndarray, task: str) -> None:
    """Tell how whole numbers were taken, unless they are classes as few as those of a rating."""
    if not _has_fractions(numbers) and (task == "regression" or len(numbers) > LONGEST_SCALE):
        taken_for = "a measurement" if task == "regression" else "classes"
        note(
            f"{name!r} has {len(numbers)} different whole numbers, and is taken to be {taken_for}. "
            "Confirm or object with task=."
        )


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


def _guess_task(name: Hashable, numbers: np.ndarray, n_labels: int, stored_as: str) -> str:
    known = numbers[np.isfinite(numbers)]
    if len(known) < len(numbers):
        # Mostly numbers, with a word among them, is a slip in a measurement, which is then refused.
        is_slip = len(known) > len(numbers) / 2 and looks_measured(known, n_labels)
        return "regression" if is_slip else "classification"
    if stored_as == "string" and not _has_fractions(known):
        return "classification"
    task = "regression" if looks_measured(known, n_labels) else "classification"
    note_guess(name, known, task)
    return task


def _has_fractions(numbers: np.ndarray) -> bool:
    return bool((numbers != np.rint(numbers)).any())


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
