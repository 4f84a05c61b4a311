"""Labelled tables: the user's own, and the catalogue of those that the book uses."""

from fbal.datasets.dataset import Dataset
from fbal.datasets.download import DataUnavailable, DataWithdrawn, fetch
from fbal.datasets.fbca import published
from fbal.datasets.registry import Entry, catalog, digest, entry, is_withdrawn, load, withdrawn
from fbal.datasets.splits import Split, default_sizes, default_split, hold_out

__all__ = [
    "DataUnavailable",
    "DataWithdrawn",
    "Dataset",
    "Entry",
    "Split",
    "catalog",
    "default_sizes",
    "default_split",
    "digest",
    "entry",
    "fetch",
    "hold_out",
    "is_withdrawn",
    "load",
    "published",
    "withdrawn",
]
