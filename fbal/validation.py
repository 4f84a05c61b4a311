"""Checks on the arguments of public functions."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import pandas as pd


def check_count(value: object, name: str, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def as_list(items: object, name: str) -> list[Any]:
    """One item or several, as a list that is not empty. The caller checks what they are."""
    if isinstance(items, str | pd.DataFrame) or not isinstance(items, Iterable):
        return [items]
    if not (several := list(items)):
        raise ValueError(f"{name} is empty. Give at least one.")
    return several
