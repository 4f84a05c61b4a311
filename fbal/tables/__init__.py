"""Users' tables: from a file to typed columns, and from those to features and labels.

`cells` -> `columns` -> `answers` -> `reading` make a DataFrame; `labels` and `features` read one.
"""

from fbal.tables.checks import TableNote
from fbal.tables.reading import read_table
from fbal.tables.writing import to_csv

__all__ = ["TableNote", "read_table", "to_csv"]
