"""A batch of rows as a spreadsheet, out and back. A ticket ties each line to its row."""

import io
import secrets
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from fbal.tables.answers import format1
from fbal.tables.answers.job import Job
from fbal.tables.answers.records import cells_at
from fbal.tables.cells import under_header
from fbal.tables.checks import check_table, note
from fbal.tables.columns import as_text
from fbal.tables.grid import TOP_ROWS, WORKBOOKS, Grid, read_grid
from fbal.tables.writing import to_csv, unquote

TICKET = "fbal ticket"
LEADING = 10  # characters of a number that any spreadsheet gives back as they were


class Line(NamedTuple):
    """A line of a batch that has been filled in."""

    position: int | None  # in the table; given only if the log does not know the ticket
    ticket: str
    how: str
    text: str


def new_ticket() -> str:
    """Random, so that a slip makes no other line's; with letters, so that it stays text."""
    return f"t{secrets.token_hex(6)}t"


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in (".xlsx", ".csv"):
        raise ValueError(f"Export to a .xlsx or a .csv file, not to {path.name}.")
    if path.exists():
        raise FileExistsError(f"{path.name} exists, and may hold labels. Choose another name.")


def batch_content(path: Path, job: Job, positions: np.ndarray, tickets: list[str]) -> bytes:
    """The file: an empty label column, the rows' cells, and their tickets."""
    columns: dict[str, object] = {job.label: None}
    for name in job.rows.filled:
        cells = cells_at(job.rows.values[name], positions.tolist())
        columns[name] = [c if isinstance(c, Real | str) else as_text(c) for c in cells]
    batch = pd.DataFrame(columns | {TICKET: tickets}, dtype=object)
    return to_csv(batch) if path.suffix.lower() == ".csv" else _to_xlsx(batch)


def read_batch(path: Path, job: Job) -> tuple[list[Line], bool]:
    """The lines that have a label, and whether this form of file writes a decimal point."""
    try:
        grids = [read_grid(path, None, sheet, None) for sheet in _sheet_names(path)]
        parts = [part for grid in grids if (part := _lines_in(grid, job.label)) is not None]
        if not parts:
            raise ValueError(f"It has no column {TICKET!r}, which ties each line to its row.")
    except ValueError as error:
        raise ValueError(f"{path.name} is not a batch as export wrote it. {error}") from None
    lines = dict[str, Line]()
    for cells in parts:
        _add_lines(path, cells, job, lines)
        _note_misplaced_labels(path, cells, job)
    return list(lines.values()), grids[0].decimal_point


def _sheet_names(path: Path) -> Sequence[str | None]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum  # slow to import

    if path.suffix.lower() in WORKBOOKS:  # `read_grid` explains a broken one
        with suppress(CalamineError, OSError), CalamineWorkbook.from_path(path) as book:
            return [one.name for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
    return [None]


def _lines_in(grid: Grid, label: str) -> pd.DataFrame | None:
    """The cells below the row that names the tickets. A sheet of notes has no such row."""
    tops = [[cell.lower() for cell in column] for _, column in grid.cells.head(TOP_ROWS).items()]
    if not (headers := [top.index(TICKET) + 1 for top in tops if TICKET in top]):
        return None
    cells = under_header(grid, headers[0]).cells.rename(columns=unquote)
    recased = {name.lower(): name for name in (label, TICKET) if name not in cells}
    cells = cells.rename(columns=lambda name: recased.get(name.lower(), name))
    check_table(cells, [label, TICKET])
    return cells


def _note_misplaced_labels(path: Path, cells: pd.DataFrame, job: Job) -> None:
    known = {name.lower() for name in (job.label, TICKET, *job.rows.filled)}
    for name in [] if any(cells[job.label]) else cells.columns:
        if name.lower() not in known and any(cells[name]):
            note(
                f"In {path.name}, {job.label!r} is empty. If the labels are in {name!r}, move "
                f"them to {job.label!r} and collect it again."
            )


def _add_lines(path: Path, cells: pd.DataFrame, job: Job, lines: dict[str, Line]) -> None:
    filled = cells[cells[job.label] != ""]
    old = _format1_positions(filled, job)
    for number, text, ticket in filled[[job.label, TICKET]].itertuples():
        if export := job.ledger.exports.get(ticket):
            line = Line(None, ticket, export.how, unquote(text))
        elif ticket in old:
            line = Line(old[ticket], ticket, ticket.partition("-")[0], unquote(text))
        else:
            raise ValueError(
                f"Row {number} of {path.name} meets no row of the table: its ticket has changed, "
                "or is for another job. Undo that, or delete the line. Nothing was saved."
            )
        if lines.setdefault(ticket, line) != line:
            raise ValueError(
                f"Row {number} of {path.name} has the ticket of an earlier line, and another "
                "label. Delete one of them. Nothing was saved."
            )
    _check_lines_are_whole(path, cells[cells[TICKET].map(job.ledger.exports.__contains__)], job)


def _check_lines_are_whole(path: Path, cells: pd.DataFrame, job: Job) -> None:
    """A sort of only some columns parts the lines from their tickets."""
    records = [job.records[job.ledger.exports[ticket].row] for ticket in cells[TICKET].tolist()]
    for name in cells.columns.drop([job.label, TICKET]):
        found = _comparable(cells[name].tolist())
        sent = _comparable([record.cells.get(name, "") for record in records])
        if found != sent and Counter(found) == Counter(sent):
            raise ValueError(
                f"In {path.name}, {name!r} and {TICKET!r} are in different orders: only some of "
                "the columns were sorted. Undo that sort. Nothing was saved."
            )


def _comparable(cells: list[str]) -> list[str]:
    """A number may come back with fewer digits, or with a decimal comma."""
    return [c[:LEADING].replace(",", ".") if c.lstrip("-")[:1].isdigit() else c for c in cells]


def _format1_positions(lines: pd.DataFrame, job: Job) -> dict[str, int]:
    """The rows of format 1's tickets, which hold a position and a hash of the batch's columns."""
    tickets = list(filter(None, map(format1.TICKET.fullmatch, lines[TICKET].tolist())))
    table = job.source.table
    columns = [name for name in lines if name in table and name != job.label]
    if not (tickets and columns):
        return {}
    hashes = format1.ticket_hashes(table[columns])
    copies, positions, used = pd.Series(hashes).groupby(hashes).indices, {}, set[int]()
    for ticket in tickets:
        free = [int(row) for row in copies.get(int(ticket["hash"], 16), []) if row not in used]
        if free:
            position = int(ticket["position"]) if int(ticket["position"]) in free else free[0]
            positions[ticket[0]] = position
            used.add(position)
    return positions


def _to_xlsx(batch: pd.DataFrame) -> bytes:
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="openpyxl") as writer:
        printable = batch.replace(r"[\x00-\x09\x0b-\x1f]", " ", regex=True)
        printable.to_excel(writer, index=False, freeze_panes=(1, 1))
        for row in writer.book.active.iter_rows():
            row[0].number_format = "@"  # or a label such as 007 or 1-2 is rewritten as it is typed
            for cell in row:
                cell.data_type = "s" if cell.data_type in "fe" else cell.data_type  # no formulas
    return content.getvalue()
