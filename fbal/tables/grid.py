"""A CSV file or a workbook as a grid of text, before anything is known of its header."""

import io
import re
import unicodedata
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fbal.tables.checks import check_size, note

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# A table holds too few words to tell one code page from another.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
SEPARATORS = [",", ";", "\t"]
TOP_ROWS = 50  # these show the separator and hold the header
# Set so that reading takes under a minute and 2 GB. A compressed file counts as it unpacks.
MAX_MEGABYTES = {"CSV file": 200, "workbook": 200, "Parquet file": 500}
MAX_SHEET_CELLS = 8_000_000  # with the empty ones, which a workbook does not store


@dataclass
class Grid:
    """Rows and columns are numbered from 1, as in a spreadsheet."""

    cells: pd.DataFrame  # trimmed text, and "" where a cell is empty or left off
    lengths: pd.Series  # how many cells each row was written with
    decimal_point: bool  # whether this form of file writes one as a rule
    sheet: str = ""  # of a workbook
    sheets: tuple[str, ...] = ()  # all of a workbook's that hold a table


def read_grid(path: Path, encoding: str | None, sheet: str | None, separator: str | None) -> Grid:
    if path.suffix.lower() in WORKBOOKS:
        return _read_workbook(path, sheet)
    check_bytes(path.stat().st_size, "CSV file")
    return _split(_as_utf8(path, encoding), separator)


def check_bytes(n_bytes: int, form: str) -> None:
    if n_bytes > MAX_MEGABYTES[form] * 1e6:
        fix = "Save a part of it" + ("." if form == "Parquet file" else ", or save it as Parquet.")
        raise ValueError(
            f"fbal reads a {form} of at most {MAX_MEGABYTES[form]} MB unpacked, not "
            f"{n_bytes / 1e6:,.0f}. {fix}"
        )


def _as_utf8(path: Path, encoding: str | None) -> bytes:
    """The file's text, with one spelling for each accent and for a line's end."""
    import chardet  # slow to import

    content = path.read_bytes()
    guess = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=ENCODINGS)
    codec = encoding or guess["encoding"] or "utf-8"
    parts = []
    try:
        with path.open(encoding=codec) as file:
            # In parts, since one emoji makes a whole Python string four times as large.
            while text := file.read(2**20) + file.readline():
                parts.append(unicodedata.normalize("NFC", text).replace("\0", "").encode())
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"It is not text in {codec} ({error}). Save it as CSV in UTF-8, or pass its encoding=."
        ) from None
    if not (encoding or content.isascii() or codec.lower().startswith("utf")):
        fix = "If letters look wrong, pass encoding=."
        note(f"{path.name} is not UTF-8, and was read as {codec}. {fix}")
    # DOS programs end a file with Ctrl-Z.
    return b"".join(parts).removeprefix("\ufeff".encode()).rstrip(b"\x1a\n") + b"\n"


def _split(content: bytes, separator: str | None) -> Grid:
    import clevercsv  # slow to import

    if separator is None:
        lines = content[:100_000].decode(errors="ignore").split("\n")[:TOP_ROWS]
        dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=SEPARATORS)
        separator = (dialect and dialect.delimiter) or ","
    content, lengths = _check_quotes(content, separator.encode())
    check_size(len(lengths) - 1, max(lengths))
    cells = pd.read_csv(
        io.BytesIO(content),
        sep=separator,
        names=range(max(lengths)),
        dtype=pd.ArrowDtype(pa.string()),
        na_filter=False,
        skipinitialspace=True,
        skip_blank_lines=False,
    )
    if len(cells) != len(lengths):
        raise ValueError("A quote is out of place. Put each opening quote next to its separator.")
    columns = (column for _, column in cells.items())
    return Grid(*_numbered(columns, lengths), decimal_point=separator == ",")


def _check_quotes(content: bytes, separator: bytes) -> tuple[bytes, list[int]]:
    """The text as pandas will read it rightly, and the number of cells in each row.

    Without a word, pandas pads a short row, lets an open quote swallow rows, and drops the quotes
    of `"Hi" he said`. The csv module notices these, but takes twice as long, and pyarrow
    sets a short row aside unsplit.
    """
    edges = re.escape(separator) + b"\n"
    opening = b'"(?:(?<![^%s]")|(?<=[%s] "))' % (edges, edges)  # a quote at the start of a cell
    not_plain = b'(?![^"%s]*+" *[%s])' % (edges, edges)  # "wren" needs no care
    to_its_close = b'(?P<closed>(?:[^"]++|"")*+")(?= *[%s])' % edges
    quoted_cell = b"%s%s(?:%s|[^%s]*)" % (opening, not_plain, to_its_close, edges)

    lines, end, quotations = io.BytesIO(), 0, []  # without its quoted cells, each line is a row
    for cell in re.finditer(quoted_cell, content):
        lines.write(content[end : cell.start()])
        end = cell.end()
        if cell["closed"]:
            continue
        if cell[0].count(b'"') % 2:
            row = lines.getvalue().count(b"\n") + 1
            raise ValueError(f"A quote is out of place in row {row}. Close it, or delete it.")
        quotations.append(cell.start())
    lines.write(memoryview(content)[end:])
    lines.seek(0)
    # After a form feed, which is trimmed like a space, a quote is an ordinary character to pandas.
    pieces = [content[start:stop] for start, stop in pairwise([0, *quotations, None])]
    return b"\f".join(pieces), [line.count(separator) + 1 for line in lines]


def _read_workbook(path: Path, sheet: str | None) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    try:
        check_bytes(_unpacked_bytes(path), "workbook")
        with CalamineWorkbook.from_path(path) as book:
            names = [one.name for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
            sheets = {name: book.get_sheet_by_name(name) for name in names}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"It is not a workbook that can be opened ({error}).") from None
    shapes = {name: np.add(one.end or (-1, -1), 1) for name, one in sheets.items()}
    tables = [name for name, (_, n_columns) in shapes.items() if n_columns > 1] or names[:1]
    if sheet is None and len(tables) == 1:
        sheet = tables[0]
    if sheet is None or sheet not in sheets:
        raise ValueError(f"Choose one of its sheets with sheet=: {', '.join(map(repr, sheets))}.")
    n_rows, n_columns = shapes[sheet]
    check_size(n_rows - 1, n_columns)
    if n_rows * n_columns > MAX_SHEET_CELLS:
        raise ValueError(
            f"fbal reads a sheet of at most {MAX_SHEET_CELLS:,} cells, and its last cell is in row "
            f"{n_rows:,}, column {n_columns}. Delete any stray cell there, or save it as CSV."
        )
    rows = sheets[sheet].to_python(skip_empty_area=False)
    columns = (list(map(_cell_text, column)) for column in zip(*rows, strict=True))
    cells, lengths = _numbered(columns, [n_columns] * n_rows)
    return Grid(cells, lengths, decimal_point=True, sheet=sheet, sheets=tuple(tables))


def _unpacked_bytes(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _cell_text(cell: object) -> str:
    if not isinstance(cell, float):
        is_day = type(cell) is date  # and has no time, unlike others in its column
        return unicodedata.normalize("NFC", f"{cell} 00:00:00" if is_day else str(cell))
    text = str(int(cell) if cell.is_integer() else cell)
    # A stored number is not ambiguous, but 1.234 as text would be.
    return f"{text}0" if text[-4:-3] == "." else text


def _numbered(
    columns: Iterable[pd.Series | list[str]], lengths: list[int]
) -> tuple[pd.DataFrame, pd.Series]:
    """Trimmed, and in the type that pandas keeps text in, so that no later step copies it."""
    trimmed = {}
    for place, column in enumerate(columns, 1):
        cells = pa.chunked_array(pa.array(column)).cast(pa.large_string()).combine_chunks()
        trimmed[place] = pd.arrays.ArrowStringArray(pc.utf8_trim_whitespace(cells))
    rows = pd.RangeIndex(1, len(lengths) + 1)
    return pd.DataFrame(trimmed, rows, copy=False), pd.Series(np.array(lengths), rows)
