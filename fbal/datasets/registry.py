"""The catalogue of named data sets, and loading them."""

import copy
import difflib
import warnings
from functools import cache
from typing import NamedTuple

import pandas as pd

from fbal.datasets import sources
from fbal.datasets.dataset import Dataset
from fbal.datasets.download import DataWithdrawn, fetch
from fbal.paths import DATA

SETS = DATA / "sets"
# Sets with no file of their own: each is the first rows of another.
FIRST_ROWS_OF = {"adult-data": "adult"}


class Entry(NamedTuple):
    """What the catalogue knows of a data set without loading it.

    Attributes
    ----------
    name : str
        The name that `load` takes.
    task : {"classification", "regression"}
        What kind of label it has.
    rows, features : int
        Its size.
    classes : int or None
        The number of classes, or None for regression.
    initial, test : int or None
        The first paper's numbers of starting labels and test rows, where it has them.
    depth : int
        The depth of the default forest.
    group : str
        Its section of the data page, such as "paper" or "suite".
    source : {"shipped", "generated", "downloaded", "withdrawn"}
        How it reaches you.
    origin : str
        The package and files that it was converted from, its address, or its definition.
    sha256 : str or None
        The checksum of a file that is downloaded.
    digest : str
        A hash of its numbers, by which stored results know it.
    """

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
    """List the named data sets, without loading or downloading any.

    Returns
    -------
    pandas.DataFrame
        A row for each name. The columns are the fields of `Entry`, and the set's ``credit``,
        ``doi`` and ``licence``.

    Examples
    --------
    >>> import fbal
    >>> int(fbal.catalog().classes["car"])
    4
    """
    return _read_list("catalog.csv")


def withdrawn() -> pd.DataFrame:
    """List the data sets that some shipped policies were trained on, but that no longer load.

    Returns
    -------
    pandas.DataFrame
        A row for each name. The columns are the fields of `Entry`, the ``reason``, and the
        ``replacement`` that took its place in the catalogue, if one did.

    Examples
    --------
    >>> from fbal.datasets import withdrawn
    >>> withdrawn().replacement["pima"]
    'waveform'
    """
    return _read_list("withdrawn.csv")


def is_withdrawn(name: str) -> bool:
    """Tell whether a data set is among those that no longer load.

    Parameters
    ----------
    name : str
        A name in `catalog`, or in `withdrawn`.

    Returns
    -------
    bool
        Whether it is in `withdrawn`.
    """
    return entry(name).source == "withdrawn"


def _read_list(file: str) -> pd.DataFrame:
    return pd.read_csv(SETS / file, index_col="name", dtype={"digest": str}).convert_dtypes()


@cache
def _entries() -> dict[str, Entry]:
    return {
        record["name"]: Entry(*(record[field] for field in Entry._fields))
        for table in (catalog(), withdrawn())
        for record in table.reset_index().to_dict("records")
    }


def entry(name: str) -> Entry:
    """Look up a data set's sizes and origin, without loading it.

    Parameters
    ----------
    name : str
        A name in `catalog`, or in `withdrawn`.

    Returns
    -------
    Entry
        The set's record.
    """
    if name not in _entries():
        nearest = difflib.get_close_matches(str(name).lower(), catalog().index, cutoff=0.5)
        hint = f" Nearest names: {', '.join(nearest)}." if nearest else ""
        raise ValueError(f"Unknown data set {name!r}.{hint} fbal.catalog() lists them all.")
    return _entries()[name]


def digest(name: str) -> str:
    """Give ``load(name).digest``, without loading or downloading the set.

    Parameters
    ----------
    name : str
        A name in `catalog`, or in `withdrawn`.

    Returns
    -------
    str
        A short hash of the set's task, features and labels.
    """
    return entry(name).digest


def load(name: str) -> Dataset:
    """Load a named data set, downloading it on first use if fbal does not ship it.

    Parameters
    ----------
    name : str
        A name in `catalog`.

    Returns
    -------
    Dataset
        Your own copy.

    Raises
    ------
    fbal.datasets.DataUnavailable
        If the set can be neither found nor downloaded, or has been withdrawn.

    Examples
    --------
    >>> import fbal
    >>> fbal.load("car").X.shape
    (1728, 6)
    """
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
    if is_withdrawn(record.name):
        raise DataWithdrawn(_withdrawal_notice(record))
    if record.source == "generated":
        table = sources.generate(record.name, record.rows, record.features, record.classes or 0)
    elif record.sha256:
        table = sources.parse(record.name, fetch(record.origin, record.sha256))
    elif record.name in FIRST_ROWS_OF:
        table = pd.read_parquet(SETS / f"{FIRST_ROWS_OF[record.name]}.parquet").head(record.rows)
    else:
        table = pd.read_parquet(SETS / f"{record.name}.parquet")
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    defaults = record.initial, record.test, record.depth
    return Dataset(X, y, record.name, record.task, *defaults, coded=True)


def _withdrawal_notice(record: Entry) -> str:
    reason, replacement = withdrawn().loc[record.name, ["reason", "replacement"]]
    if pd.isna(replacement):
        advice = f"fbal.catalog() lists other sets for {record.task}"
    else:
        advice = f"{replacement!r} has taken its place"
    return (
        f"fbal no longer distributes {record.name!r}: {reason}. {advice}. "
        "If you have a copy that you may use, pass it as fbal.Dataset(X, y)."
    )
