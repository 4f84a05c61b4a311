"""Batches in the log: rows are reserved as they go out, until they come back or are recalled."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from fbal.files import write_atomically
from fbal.labelling import sheets
from fbal.labelling.desk import Desk
from fbal.tables.answers.job import Job
from fbal.tables.answers.log import Event


def export(desk: Desk, path: Path, n: int, by: str) -> np.ndarray:
    sheets.check_destination(path)
    job, name = desk.job, name_of(desk.job, path)
    with job.writing(
        desk.by
    ) as draft:  # the rows are chosen under the lock: no two batches overlap
        if not len(positions := desk.next(n)):
            raise ValueError("There is no row to export: the budget is spent, or none is left.")
        tickets = [sheets.new_ticket() for _ in positions]
        content = sheets.batch_content(path, job, positions, tickets)
        how = "chosen" if desk.left().to_choose else "audit"
        event = Event(action=draft.next_number, kind="export", how=how, by=by or name, file=name)
        lines = zip(positions.tolist(), tickets, strict=True)
        draft.add_at({position: event._replace(ticket=ticket) for position, ticket in lines})
    try:  # after the log, so that no file has tickets that the log lacks
        write_atomically(path, content)
    except OSError:
        recall(desk, lambda exported: exported.action == event.action)
        raise
    return positions


def collect(desk: Desk, path: Path, by: str) -> int:
    job, name = desk.job, name_of(desk.job, path)
    lines, point = sheets.read_batch(path, job)
    if not lines:
        return 0
    labels = desk.spelling.labels([line.text for line in lines], point)
    with job.writing(desk.by) as draft:
        common, replaced = Event(action=draft.next_number, kind="collect", file=name), []
        for line, label in zip(lines, labels, strict=True):
            event = common._replace(label=label, how=line.how, ticket=line.ticket)
            if (author := _author(job, event, line.position, by)) is None:
                continue
            if line.position is None:
                draft.add(
                    event._replace(by=author, row=(row := job.ledger.row_of_ticket[line.ticket]))
                )
                replaced += job.ledger.entries[row].labels
            else:
                draft.add_at({line.position: event._replace(by=author)})
        desk.spelling.check([e.label for e in draft.events if e.ticket and e.label], replaced)
    desk.own_events += draft.events[-1:]
    job.warn()
    return len(lines)


def _author(job: Job, event: Event, position: int | None, by: str) -> str | None:
    """Who gave a collected line's label; or None, if the line says nothing new."""
    if position is None:
        exported = job.ledger.exports[event.ticket]
        entry = job.ledger.entries[job.ledger.row_of_ticket[event.ticket]]
        addressee = exported.by if exported.by != exported.file else ""
    else:
        entry, addressee = job.entry(position), ""
    earlier = [
        (author, file, label)
        for (ticket, author, file), label in entry.collected.items()
        if ticket == event.ticket and by in ("", author)
    ]
    for author, file, label in reversed(earlier):
        if file == event.file:
            return None if label == event.label else author
    if not earlier:
        return by or addressee or event.file
    # A file that is new to the log may be a copy of one that it knows. If it differs, nothing says
    # that the same person filled it in, so it must not pass for a correction.
    return None if any(label == event.label for *_, label in earlier) else by or event.file


def recall(desk: Desk, wanted: Callable[[Event], bool]) -> int:
    """End the wanted exports that are still out. Returns how many rows that frees."""
    job = desk.job

    def out() -> list[Event]:
        entries = job.ledger.entries.items()
        return [e._replace(row=row) for row, own in entries for e in own.out.values() if wanted(e)]

    if not out():
        return 0
    with job.writing(desk.by) as draft:
        for event in out():
            draft.add(Event(kind="recall", row=event.row, file=event.file, ticket=event.ticket))
        return sum(event.row in job.ledger.reserved for event in draft.events)


def name_of(job: Job, batch: Path) -> str:
    """From the table's folder if it can be, so that the name holds when the folder is moved."""
    batch, folder = batch.resolve(), job.log.path.parent
    return (batch.relative_to(folder) if batch.is_relative_to(folder) else batch).as_posix()
