"""A table as a CSV file whose text stays text in a spreadsheet."""

import re

import pandas as pd


def to_csv(frame: pd.DataFrame) -> bytes:
    """A table as a CSV file that is safe to open in a spreadsheet.

    Parameters
    ----------
    frame : DataFrame
        The table. Its index is not written.

    Returns
    -------
    bytes
        UTF-8 with a byte-order mark, and an apostrophe before text that would run as a formula.
    """

    def quote(cell: object) -> object:
        if isinstance(cell, str) and not re.fullmatch(r"-[\d.]+", cell):
            return re.sub(r"^(?=[-=+@'\t\r])", "'", cell)
        return cell

    quoted = frame.map(quote).rename(columns=quote)
    return quoted.to_csv(index=False).encode("utf-8-sig")


def unquote(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    return re.sub(r"^'(?=[-=+@'])", "", cell)
