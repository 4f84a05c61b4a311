"""Columns that come with the label, and so would flatter a model."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from fbal.tables.kinds import Column
from fbal.tables.labels import FEWEST_ALIKE, UNLABELLED

NEARLY_ALL = 0.9
LEAK_CHANCE = 1e-3  # chance puts so many entries in the labelled rows less often than this
FEWEST_MARKED = 12  # rows of a class: a strategy buys about ten of a kind before it is sure
SAMPLE = 200  # unlabelled rows, in which placeholders are looked for
FEWEST_ROWS_A_CLASS = 10  # on average; with fewer, a column can match the label by chance


def follows_the_label(column: Column, values: np.ndarray, groups: np.ndarray | None) -> bool:
    """Whether the column gets its entry when a row gets its label, as a treatment or a date does.

    Until then its cell is a gap, or a placeholder such as 0 or "pending". `groups` is as
    `label_groups` gives it.
    """
    if groups is None or (is_labelled := groups != UNLABELLED).all():
        return False
    is_entry = column.is_filled(values)
    if _gather_in(is_labelled, is_entry):
        return True
    if column.kind == "vector":
        return False

    sample = np.flatnonzero(is_entry & ~is_labelled)[:SAMPLE]
    placeholders = _placeholders(column, values[sample])
    for placeholder in placeholders:
        is_entry &= values != placeholder
    if not placeholders or not _gather_in(is_labelled, is_entry):
        return False

    if is_entry[is_labelled].mean() >= NEARLY_ALL:
        return True
    # Where most rows are labelled, the few new ones may all come from one site.
    share_needed = NEARLY_ALL if is_labelled.mean() > 1 / 2 else 1 / 2
    return len(placeholders) == 1 and _fills_its_classes(is_entry, groups, share_needed)


def copies_the_label(values: np.ndarray, y: np.ndarray, task: str) -> bool:
    """Whether a column is the label itself, or its classes under other names."""
    n_classes = len(np.unique(y)) if task == "classification" else 2
    if values.ndim > 1 or n_classes < 2 or len(y) < FEWEST_ROWS_A_CLASS * n_classes:
        return False
    if task == "regression":
        return np.array_equal(values, y)
    return np.array_equal(pd.factorize(values)[0], pd.factorize(y)[0])


def _placeholders(column: Column, sample: np.ndarray) -> list[float]:
    """The values that many unlabelled rows share: several words, or one number."""
    different, counts = np.unique(sample, return_counts=True)
    share = 1 - NEARLY_ALL if column.kind == "category" else 1 / 2
    return different[(counts >= FEWEST_ALIKE) & (counts > share * len(sample))].tolist()


def _fills_its_classes(is_entry: np.ndarray, groups: np.ndarray, share_needed: float) -> bool:
    """Whether many rows of some classes have an entry, and hardly any other row does.

    A strategy may buy every row of a rare category, but only while their labels are mixed.
    """
    share_in_class = pd.Series(is_entry).groupby(groups).transform("mean").to_numpy()
    in_classes = is_entry[(share_in_class > 1 - NEARLY_ALL) & (groups != UNLABELLED)]
    holds_them = in_classes.sum() >= max(FEWEST_MARKED, NEARLY_ALL * is_entry.sum())
    return bool(holds_them and in_classes.mean() > share_needed)


def _gather_in(is_labelled: np.ndarray, is_entry: np.ndarray) -> bool:
    """Whether entries lie in the labelled rows beyond chance, and in hardly any others."""
    n_labelled, n_entries = np.count_nonzero(is_labelled), np.count_nonzero(is_entry)
    n_both = np.count_nonzero(is_labelled & is_entry)
    share_elsewhere = (n_entries - n_both) / (len(is_entry) - n_labelled)
    # If every labelled row has an entry, so may the rows that were looked at and skipped.
    share_needed = 1 / 2 if n_both == n_labelled else NEARLY_ALL
    if n_both == 0 or n_both < share_needed * n_entries or share_elsewhere > 1 - NEARLY_ALL:
        return False
    return bool(bdtrc(n_both - 1, n_entries, is_labelled.mean()) < LEAK_CHANCE)  # binomial tail
