"""A user's file as it was read, before any saved answer is put in."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd


@dataclass(frozen=True, eq=False)
class Source:
    """One table of one file."""

    path: Path
    table: pd.DataFrame  # typed
    cells: pd.DataFrame | None = None  # the same rows and columns as written; Parquet has none
    sheet: str = ""  # the name of the sheet that was read, in a workbook
    sheets: tuple[str, ...] = ()  # the names of all the workbook's sheets that hold a table
