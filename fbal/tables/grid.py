"""A CSV file or a workbook as a grid of text, before anything is known of its header."""

import io
import re
import unicodedata
import warnings
import zipfile
from dataclasses import dataclass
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
MAX_MEGABYTES = {"CSV file": 250, "workbook": 200, "Parquet file": 500}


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
        raise ValueError(
            f"fbal reads a {form} of at most {MAX_MEGABYTES[form]} MB unpacked, not "
            f"{n_bytes / 1e6:,.0f}. Save a part of it, or load it with pandas and pass the table."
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
    return Grid([_trimmed(column) for _, column in cells.items()], lengths, separator == ",")


def _row_lengths(content: bytes, separator: bytes) -> np.ndarray:
    """pandas pads a short row, and lets a stray quote swallow rows, without a word of either."""
    edge = b"[%s\n]" % re.escape(separator)
    opening = b'"(?:(?<=^")|(?<=%s")|(?<=%s ")|(?<=  "))' % (edge, edge)
    quoted_cell = opening + b'[^"]*+(?:""[^"]*+)*+"(?= *%s)' % edge
    unquoted = re.sub(quoted_cell, b"", content)
    if unclosed := re.search(opening + b'(?:[^"\n]|"")*+\n', unquoted):
        row = unquoted.count(b"\n", 0, unclosed.start()) + 1
        raise ValueError(f"A quote is out of place in row {row}. Close it, or delete it.")
    return np.array([line.count(separator) + 1 for line in io.BytesIO(unquoted)])


def _read_workbook(path: Path, sheet: str | None) -> Grid:
    from python_calamine import CalamineError

    try:
        check_bytes(_unpacked_bytes(path), "workbook")
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"It is not a workbook that can be opened ({error}).") from None
    tables = [name for name, cells in sheets.items() if cells.shape[1] > 1] or list(sheets)[:1]
    if sheet is None and len(tables) == 1:
        sheet = tables[0]
    if sheet is None or sheet not in sheets:
        raise ValueError(f"Choose one of its sheets with sheet=: {', '.join(map(repr, sheets))}.")
    n_rows, n_columns = sheets[sheet].shape
    check_size(n_rows - 1, n_columns)
    columns = [_trimmed(column.map(_cell_text)) for _, column in sheets[sheet].items()]
    return Grid(
        columns, np.full(n_rows, n_columns), decimal_point=True, sheet=sheet, sheets=tuple(tables)
    )


def _unpacked_bytes(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _cell_text(cell: object) -> str:
    text = "" if pd.isna(cell) else unicodedata.normalize("NFC", str(cell))
    # A stored number is not ambiguous, but 1.234 as text would be.
    return f"{text}0" if isinstance(cell, float) and text[-4:-3] == "." else text


def _trimmed(column: pd.Series) -> pa.Array:
    return pc.utf8_trim_whitespace(pa.chunked_array(pa.array(column))).combine_chunks()
