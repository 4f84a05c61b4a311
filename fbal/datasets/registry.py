"""The catalogue of named data sets, and loading them."""

import copy
import difflib
import warnings
from functools import cache
from typing import NamedTuple

import pandas as pd

from fbal.datasets import sources
from fbal.datasets.dataset import Dataset
from fbal.datasets.download import fetch
from fbal.paths import DATA

# Sets with no file of their own: each is the first rows of another.
FIRST_ROWS_OF = {"adult-data": "adult"}


class Entry(NamedTuple):
    """What the catalogue knows of a set without loading it."""

    name: str
    task: str
    rows: int
    features: int
    classes: int | None
    initial: int | None
    test: int | None
    depth: int
    group: str
    source: str
    origin: str
    sha256: str | None
    digest: str


def catalog() -> pd.DataFrame:
    """Every named data set, with its size, origin and credit. Loads none of them."""
    table = pd.read_csv(DATA / "sets" / "catalog.csv", index_col="name", dtype={"digest": str})
    return table.convert_dtypes()


@cache
def _entries() -> dict[str, Entry]:
    records = catalog().reset_index()[list(Entry._fields)].to_dict("records")
    return {record["name"]: Entry(*record.values()) for record in records}


def entry(name: str) -> Entry:
    """A set's record in the catalogue."""
    if name not in _entries():
        nearest = difflib.get_close_matches(str(name).lower(), _entries(), cutoff=0.5)
        hint = f" Nearest names: {', '.join(nearest)}." if nearest else ""
        raise ValueError(f"Unknown data set {name!r}.{hint} fbal.catalog() lists them all.")
    return _entries()[name]


def digest(name: str) -> str:
    """`load(name).digest`, without loading or downloading the set."""
    return entry(name).digest


def load(name: str) -> Dataset:
    """A data set from `catalog()`. Each call returns its own copy."""
    return copy.deepcopy(_checked(entry(name)))


@cache
def _checked(record: Entry) -> Dataset:
    data = read(record)
    if data.digest != record.digest:
        message = f"{record.name} differs from the data behind the book's stored results."
        warnings.warn(f"{message} Reinstall fbal and its dependencies.", stacklevel=3)
    return data


def read(record: Entry) -> Dataset:
    """Make a set from its source, with no cache and no check of its digest."""
    if record.source == "generated":
        table = sources.generate(record.name, record.rows, record.features, record.classes or 0)
    elif record.sha256:
        table = sources.parse(record.name, fetch(record.origin, record.sha256))
    elif record.name in FIRST_ROWS_OF:
        whole = pd.read_parquet(DATA / "sets" / f"{FIRST_ROWS_OF[record.name]}.parquet")
        table = whole.head(record.rows)
    else:
        table = pd.read_parquet(DATA / "sets" / f"{record.name}.parquet")
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    return Dataset(X, y, record.name, record.task, record.initial, record.test, record.depth)
