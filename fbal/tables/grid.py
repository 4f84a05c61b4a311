"""A CSV file or a workbook as a grid of text, before anything is known of its header."""

import io
import re
import unicodedata
import warnings
import zipfile
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fbal.tables.checks import TableNote, check_size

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
    columns: list[pa.Array]  # trimmed text, and "" where a cell is empty or left off
    lengths: np.ndarray  # how many cells each row was written with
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
        note = f"{path.name} is not UTF-8, and was read as {codec}. If letters look wrong, pass "
        warnings.warn(note + "encoding=.", TableNote, stacklevel=5)
    return b"".join([*parts, b"\n"]).removeprefix("\ufeff".encode())


def _split(content: bytes, separator: str | None) -> Grid:
    import clevercsv  # slow to import

    if separator is None:
        lines = content[:100_000].decode(errors="ignore").split("\n")[:TOP_ROWS]
        dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=SEPARATORS)
        separator = (dialect and dialect.delimiter) or ","
    lengths = _row_lengths(content, separator.encode())
    check_size(len(lengths) - 2, lengths.max())  # less the header and the blank last line
    cells = pd.read_csv(
        io.BytesIO(content),
        sep=separator,
        names=range(lengths.max()),
        dtype=pd.ArrowDtype(pa.string()),
        na_filter=False,
        skipinitialspace=True,
        skip_blank_lines=False,
    )
    if len(cells) != len(lengths):
        raise ValueError("A quote is out of place. Put each opening quote next to its separator.")
    columns = [_trimmed(column) for _, column in cells.items()]
    return Grid(columns, lengths, decimal_point=separator == ",")


def _row_lengths(content: bytes, separator: bytes) -> np.ndarray:
    """pandas pads a short row, and lets a stray quote swallow rows, without a word of either."""
    edges = re.escape(separator) + b"\n"
    opening = b'"(?:(?<![^%s]")|(?<=[%s] "))' % (edges, edges)  # a quote at the start of a cell
    holds_an_edge = b'(?=(?:[^"%s]++|"")*+[%s])' % (edges, edges)
    to_its_close = b'(?:[^"]++|"")*+"(?= *[%s])' % edges

    # Without the quoted cells that hold a separator or a line break, each line is a row.
    rows, end = io.BytesIO(), 0
    for cell in re.finditer(opening + holds_an_edge + to_its_close, content):
        rows.write(content[end : cell.start()])
        end = cell.end()
    rows.write(memoryview(content)[end:])
    lines = rows.getvalue()
    if unclosed := re.search(opening + b'(?:[^"\n]++|"")*+\n', lines):
        row = lines.count(b"\n", 0, unclosed.start()) + 1
        raise ValueError(f"A quote is out of place in row {row}. Close it, or delete it.")
    return np.array([line.count(separator) + 1 for line in io.BytesIO(lines)])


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
    columns = [_trimmed(list(map(_cell_text, column))) for column in zip(*rows, strict=True)]
    lengths = np.full(n_rows, n_columns)
    return Grid(columns, lengths, decimal_point=True, sheet=sheet, sheets=tuple(tables))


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


def _trimmed(column: pd.Series | list[str]) -> pa.Array:
    """In the type that pandas keeps text in, so that no later step copies it."""
    cells = pa.chunked_array(pa.array(column)).cast(pa.large_string())
    return pc.utf8_trim_whitespace(cells.combine_chunks())
