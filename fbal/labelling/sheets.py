"""A batch of rows as a spreadsheet, out and back. A ticket ties each line to its row."""

import io
import secrets
from collections import Counter
from numbers import Real
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from fbal.tables.answers import format1
from fbal.tables.answers.job import Job
from fbal.tables.answers.records import cells_at
from fbal.tables.cells import read_cells
from fbal.tables.checks import check_table
from fbal.tables.columns import as_text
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
        cells, point = read_cells(path, header=1)
        check_table(cells := cells.fillna("").rename(columns=unquote), [job.label, TICKET])
    except ValueError as error:
        raise ValueError(f"{path.name} is not a batch as export wrote it. {error}") from None
    filled, lines = cells[cells[job.label] != ""], dict[str, Line]()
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
    return list(lines.values()), point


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
