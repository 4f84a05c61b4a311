"""A user's file as a DataFrame."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
from pandas.api.types import infer_dtype

from fbal.tables.answers import with_answers
from fbal.tables.cells import under_header
from fbal.tables.checks import check_size, check_table, listed
from fbal.tables.columns import MISSING, parse_columns
from fbal.tables.grid import check_bytes, read_grid
from fbal.tables.source import Source
from fbal.tables.values import StrayError

PARQUET = (".parquet", ".pq")
OTHER_SEPARATORS = "|;\t:~^ "


def read_table(
    path: str | Path,
    *,
    sheet: str | None = None,
    header: int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    missing: Collection[str] = MISSING,
    text: Collection[str] = (),
    answers: bool = True,
) -> pd.DataFrame:
    r"""Read a CSV, TSV, Excel or Parquet file, with the answers that a `Labeller` saved for it.

    Most files need no keyword. One that can be read in two ways raises an error that names the
    keyword to settle it.

    Parameters
    ----------
    path : str or Path
        The file. Its ending tells a workbook or a Parquet file from text.
    sheet : str, optional
        The name of a workbook's sheet. By default, the only one with two or more columns.
    header : int, optional
        The number, from 1, of the row of column names. By default, the first below any title.
    separator : str, optional
        The character between cells. By default, a comma, a semicolon or a tab.
    encoding : str, optional
        The text's encoding, such as ``"cp1250"``. By default, UTF-8, UTF-16 or Windows-1252.
    decimal : {".", ","}, optional
        The decimal mark of a column that fits both, as ``1,234`` does.
    dayfirst : bool, optional
        Whether ``01/02/2024`` is in February. By default, the column's other dates decide.
    missing : collection of str, default ("NA", "N/A", "n/a", "#N/A", "?")
        All the words that mean the same as an empty cell.
    text : collection of str, optional
        The columns of a text file or a workbook to keep as they are written.
    answers : bool, default True
        Whether to put a `Labeller`'s saved answers into the empty cells of the label column.

    Returns
    -------
    pandas.DataFrame
        Columns of numbers, dates, booleans or text. The rows are numbered from 0, but a Parquet
        file keeps its own index.

    Raises
    ------
    ValueError
        If the file is ambiguous, broken or too large. The message names the row or the column.

    Examples
    --------
    >>> import pathlib, tempfile, fbal
    >>> path = pathlib.Path(tempfile.mkdtemp()) / "nests.csv"
    >>> _ = path.write_text("Spring count\n\ngrams;species\n9,5;wren\n480,5;\n")
    >>> fbal.read_table(path).grams.tolist()
    [9.5, 480.5]
    """
    source = read_source(
        path,
        sheet=sheet,
        header=header,
        separator=separator,
        encoding=encoding,
        decimal=decimal,
        dayfirst=dayfirst,
        missing=missing,
        text=text,
    )
    return with_answers(source) if answers else source.table


def read_source(
    path: str | Path,
    *,
    sheet: str | None = None,
    header: int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    missing: Collection[str] = MISSING,
    text: Collection[str] = (),
) -> Source:
    """The file without any answers. The keywords are those of `read_table`."""
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be "." or ",", not {decimal!r}.')
    if separator is not None and len(separator) != 1:
        raise ValueError(f"separator must be one character, not {separator!r}.")
    path = Path(path).expanduser()
    own_missing = None if missing is MISSING else [str(word) for word in listed(missing)]
    try:
        if path.suffix.lower() in PARQUET:
            return Source(path, _read_parquet(path, listed(missing)))
        grid = under_header(read_grid(path, encoding, sheet, separator), header)
        cells, point = grid.cells, grid.decimal_point
        if cells.shape[1] == 1 and separator is None and not grid.sheet:
            _refuse_other_separators(cells.iloc[:, 0])
        check_table(cells, listed(text))
        table = parse_columns(cells, point, decimal, dayfirst, own_missing, listed(text))
    except StrayError as error:
        fix = f"If it stands for an empty cell, pass missing={[*listed(missing), error.cell]}."
        raise ValueError(f"Cannot read {path.name}. {error} {fix}") from None
    except ValueError as error:
        raise ValueError(f"Cannot read {path.name}. {error}") from None
    return Source(path, table, cells, grid.sheet, grid.sheets)


def _refuse_other_separators(column: pd.Series) -> None:
    for mark in OTHER_SEPARATORS:
        if mark in column.name and column.str.contains(mark, regex=False).all():
            raise ValueError(
                f"It has one column, with {mark!r} in every cell. Pass separator={mark!r} to "
                'split it there, or separator="," to keep it whole.'
            )


def _read_parquet(path: Path, missing: list[str]) -> pd.DataFrame:
    about = pq.read_metadata(path)
    check_size(about.num_rows, about.num_columns)
    groups = (about.row_group(number) for number in range(about.num_row_groups))
    check_bytes(sum(group.total_byte_size for group in groups), "Parquet file")
    table = pd.read_parquet(path).rename(columns=str)
    for name, column in table.items():
        if column.isna().all():
            table[name] = column.astype(object)
        elif infer_dtype(column) in ("string", "categorical"):
            table[name] = column.mask(column.isin(["", *missing]))
    return table
