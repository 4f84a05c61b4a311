"""One table, sheet and label column, kept in step with its log."""

import glob
import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from fbal.tables.answers import format1
from fbal.tables.answers.identity import NOWHERE, locate
from fbal.tables.answers.ledger import ELSEWHERE, Entry, Ledger
from fbal.tables.answers.log import SUFFIX, Event, Log, Transaction
from fbal.tables.answers.records import Record, Rows
from fbal.tables.checks import note
from fbal.tables.columns import as_text, distinct
from fbal.tables.source import Source

NAMED = 3  # rows that a note names


def label_columns(source: Source) -> list[str]:
    """The label columns that may have answers for this sheet."""
    path = source.path.resolve()
    with Log(path).reading() as log:
        jobs = log.jobs()
    own = [label for sheet, label in jobs if sheet == source.sheet or sheet not in source.sheets]
    return list(dict.fromkeys([*own, *(line.column for line in format1.read_lines(path))]))


def note_stray_logs(table: Path, start: str = "") -> None:
    """If a table has no log, name the logs beside it that have no table: it may be renamed."""
    log = Log(table.resolve()).path
    for other in [] if log.exists() else log.parent.glob(f"{glob.escape(start)}*{SUFFIX}"):
        owner = other.with_name(other.name.removesuffix(SUFFIX))
        if owner.stem == table.stem or not owner.exists():
            note(
                f"{table.name} has no answers yet. If those in {other.name} are for this table, "
                f"rename that file to {log.name}."
            )


class Draft:
    """Events that are about to be saved."""

    def __init__(self, job: "Job", entered_by: str) -> None:
        self.events: list[Event] = []
        self.positions: dict[int, int] = {}  # of the rows that are new to the log
        self._job, self._entered_by = job, entered_by
        self._at = datetime.now(UTC).isoformat(timespec="milliseconds")

    @property
    def next_number(self) -> int:
        return len(self._job.ledger.events) + len(self.events) + 1

    def add(self, event: Event) -> None:
        number, name = self.next_number, self._entered_by
        event = event._replace(number=number, action=event.action or number, entered_by=name)
        self.events.append(event._replace(by=event.by or name, at=self._at))

    def add_at(self, events: dict[int, Event]) -> None:
        """Add an event at each position. The first on a row carries the row's record."""
        new = [position for position in events if position not in self._job.row_at]
        records = dict(zip(new, self._job.rows.records(new), strict=True))
        for position, event in events.items():
            if position in records:
                self.positions[self.next_number] = position
                self.add(event._replace(row=self.next_number, record=records[position].to_json()))
            else:
                self.add(event._replace(row=self._job.row_at[position]))


class Job:
    """A "row" is a record in the log, and a "position" is a place in the table as it was read.

    Nothing but `writing` creates or changes a file.
    """

    def __init__(
        self, source: Source, label: str, key: Iterable[str] = (), classes: Collection[str] = ()
    ) -> None:
        self.source, self.label, self.classes = source, label, classes
        self.log = Log(source.path.resolve())
        self.rows = Rows(source, {label, *label_columns(source)})
        self.own, self.spellings = self._own_labels()
        self._named_key, self._strangers = list(key), set[int]()
        lines = format1.read_lines(source.path.resolve())
        self._old_lines = [line for line in lines if line.column == label]
        self._clear()
        self.refresh()

    def _clear(self) -> None:
        self.ledger = Ledger()
        self.records: dict[int, Record] = {}
        self.position_of: dict[int, int] = {}
        self.row_at: dict[int, int] = {}
        self.labels = self.own.copy()  # as text, and "" where there is none
        self.counts = Counter(self.own[self.own != ""])
        self.busy = self.own != ""  # not to be offered
        self._id: int | None = None
        self._saved = 0  # events after these came from format 1, and are only in memory
        self._saved_key: list[str] = []

    def refresh(self) -> None:
        """Take in what others have saved."""
        with self.log.reading() as log:
            self._catch_up(log)

    @contextmanager
    def writing(self, entered_by: str) -> Iterator[Draft]:
        """Draft events against the latest state. They count only once they are on the disk."""
        if not self.log.path.exists():
            self.refresh()  # a log that was moved must not be started again
        with self.log.writing() as log:
            self._catch_up(log)
            draft = Draft(self, entered_by)
            if self._named_key and self._named_key != self._saved_key:
                draft.add(Event(kind="key", label=json.dumps(self._named_key)))
            yield draft
            job = self._id
            if events := self.ledger.events[self._saved :] + draft.events:
                if (job := log.jobs().get((self.source.sheet, self.label))) is None:
                    job = log.claim(self._id, self.source.sheet, self.label)
                log.append(job, events)
        self._take_in(draft.events, draft.positions)
        self._id, self._saved = job, len(self.ledger.events)

    @property
    def key(self) -> list[str]:
        return self._named_key or self._saved_key

    @property
    def key_is_unsaved(self) -> bool:
        return bool(self._saved) and self.key != self._saved_key

    def entry(self, position: int) -> Entry:
        return self.ledger.entries.get(self.row_at.get(position, 0)) or Entry()

    def positions(self, rows: Iterable[int]) -> np.ndarray:
        """Where these rows are, of those that are in the table."""
        return np.array(sorted(self.position_of[r] for r in rows if r in self.position_of), int)

    def unmatched(self) -> list[int]:
        """The rows that have an answer, and are not in the table."""
        entries = self.ledger.entries
        return sorted(row for row in entries.keys() - self.position_of if entries[row].answers)

    def column(self) -> pd.Series:
        """The label column, with the answers in it."""
        table = self.source.table
        known = np.flatnonzero(self.busy)
        known = known[self.labels[known] != ""]
        as_written = self.label in table and self.spellings and is_string_dtype(table[self.label])
        labels = pd.Series(self.labels[known], known, object)
        labels = labels if as_written else typed(labels)
        return labels.reindex(range(len(table))).set_axis(table.index).rename(self.label)

    def warn(self) -> None:
        """Name the answers that are not in the label column."""
        ledger, unmatched = self.ledger, self.unmatched()
        self._note(
            [self.records[row] for row in unmatched if row in ledger.paid],
            "meet no row, as their rows were changed or removed. A Labeller lists them in "
            "`unmatched` and can `attach` them; if a column is the rows' id, pass it as key=. If "
            f"this is another table, give it another name, or move {self.log.path.name} away",
        )
        unsaved = [row for row in unmatched if row > self._saved]
        self._note(
            [self.records[row] for row in unsaved if row not in ledger.paid],
            "meet no row of this sheet, and may be another sheet's. A Labeller lists them in "
            "`unmatched`",
        )
        self._note(
            self._names([at for at in self.positions(ledger.conflicts) if not self.own[at]]),
            "are in conflict, so their rows have no label. A Labeller lists them in `conflicts` "
            "and can `settle` them",
        )
        self._note(
            self._names(self.positions(ledger.proposals).tolist()),
            "are new classes that were typed and never confirmed, so they are not used. The widget "
            "asks again, and `answers` lists each as a proposal",
        )
        overruled = [
            position
            for row, position in self.position_of.items()
            if self.own[position] and set(ledger.entries[row].labels) - {self.own[position]}
        ]
        self._note(self._names(overruled), "differ from the table's own labels, which are used")

    def _names(self, positions: list[int]) -> list[str]:
        return [f"row {name!r}" for name in self.source.table.index[positions].tolist()]

    def _note(self, rows: Sequence[Record | str], fate: str) -> None:
        if rows:
            some = "; ".join(map(str, rows[:NAMED])) + "; …" * (len(rows) > NAMED)
            note(f"{len(rows)} of the answers for {self.label!r} ({some}) {fate}.")

    def _own_labels(self) -> tuple[np.ndarray, dict[str, str]]:
        """The table's labels as text, and the label that each of its spellings stands for."""
        table, cells = self.source.table, self.source.cells
        if self.label not in table:
            return np.full(len(table), "", object), {}
        codes, texts = distinct(table[self.label])
        labels = spelt = texts.to_numpy(object)[codes]
        if cells is not None:
            codes, texts = distinct(cells[self.label])
            spelt = texts.to_numpy(object)[codes]
            labels = np.where(texts.isin(self.classes).to_numpy(bool)[codes], spelt, labels)
        return labels, dict(zip(spelt[labels != ""], labels[labels != ""], strict=True))

    def _catch_up(self, log: Transaction) -> None:
        job = log.jobs().get((self.source.sheet, self.label), self._id) or self._adopt(log)
        events = log.events(job, first=self._saved or 1)
        if self._saved:
            if events[:1] != self.ledger.events[self._saved - 1 : self._saved]:
                raise OSError(
                    f"{self.log.path} was moved or replaced while it was in use. Make a new "
                    "Labeller, with the table's present path. Nothing was changed."
                )
            events = events[1:]
        if events and self._saved < len(self.ledger.events):  # the numbers of ours are taken
            self._clear()
            events = log.events(job)
        fresh, self._id = not self.ledger.events, job
        if events:
            self._take_in(events, {})
            self._saved = len(self.ledger.events)
        if fresh:
            self._migrate()

    def _adopt(self, log: Transaction) -> int | None:
        """The job of a sheet that has been renamed to this one, known by its rows."""
        for (sheet, label), job in log.jobs().items():
            if (
                label == self.label
                and sheet not in self.source.sheets
                and job not in self._strangers
            ):
                records = [Record.from_json(e.record) for e in log.events(job) if e.record]
                by_cells = [replace(record, key=[], counter=False) for record in records]
                found = len(records) - self._locate(by_cells, []).count(NOWHERE)
                if 2 * found > len(records):
                    return job
                self._strangers.add(job)
                note(
                    f"The answers for {label!r} are for a sheet {sheet!r}, which is not there. "
                    "If it was renamed, give it its old name."
                )
        return None

    def _migrate(self) -> None:
        """Take in the lines of a format 1 file that the log lacks. The next write saves them."""
        known = {event.ticket for event in self.ledger.events}
        lines = list({line.ticket: line for line in self._old_lines}.values())
        if known.issuperset(line.ticket for line in lines):
            return
        places = locate(self.rows, [line.record for line in lines], [], (), self.own != "")
        draft, name = Draft(self, ""), format1.path_of(self.source.path.resolve()).name
        for line, place in zip(lines, places, strict=True):
            if line.ticket not in known:
                kind, how = ("answer", line.how) if line.label else ("skip", "")
                event = Event(kind=kind, label=line.label, how=how, file=name, ticket=line.ticket)
                if place != NOWHERE:
                    draft.add_at({place: event})
                else:  # format 1 does not say which sheet an answer is for
                    how = ELSEWHERE if len(self.source.sheets) > 1 else how
                    record = line.record.to_json()
                    draft.add(event._replace(row=draft.next_number, record=record, how=how))
        self._take_in([event._replace(at="") for event in draft.events], draft.positions)

    def _take_in(self, events: list[Event], positions: dict[int, int]) -> None:
        """Bring the state up to these events. `positions` has the places that are known."""
        touched = self.ledger.extend(events)
        for event in events:
            if event.kind == "key":
                self._saved_key = json.loads(event.label)
            elif event.record:
                self.records[event.number] = Record.from_json(event.record)
        self._place(positions)
        sought = sorted(touched - self.position_of.keys())
        for in_use in (True, False):  # a row whose answer was undone must not take another's place
            if rows := [row for row in sought if self.ledger.entries[row].in_use == in_use]:
                places = self._locate([self.records[row] for row in rows], self.key)
                self._place(dict(zip(rows, places, strict=True)))
        for row in touched & self.position_of.keys():
            position, entry = self.position_of[row], self.ledger.entries[row]
            if not self.own[position]:
                old, new = self.labels[position], entry.labels[0] if len(entry.labels) == 1 else ""
                self.labels[position], self.busy[position] = new, entry.in_use
                self._count(old, -1)
                self._count(new, +1)

    def _locate(self, records: list[Record], key: list[str]) -> list[int]:
        return locate(self.rows, records, key, self.row_at, self.own != "")

    def _place(self, positions: dict[int, int]) -> None:
        for row, position in positions.items():
            if position != NOWHERE:
                self.position_of[row], self.row_at[position] = position, row

    def _count(self, label: str, change: int) -> None:
        self.counts[label] += change
        if not label or not self.counts[label]:
            del self.counts[label]


def typed(labels: pd.Series) -> pd.Series:
    """Labels as booleans or numbers, if no spelling is lost by that. Otherwise they stay text."""
    names = labels.unique().tolist()
    if names and set(names) <= {"True", "False"}:
        return (labels == "True").astype("boolean")
    if names and all(map(is_number, names)):
        return labels.astype(float)
    return labels


def is_number(label: str) -> bool:
    """7 and 1.1 are numbers. 007 and 1.10 are names, as a number would not give them back."""
    try:
        return as_text(float(label)) == label and bool(np.isfinite(float(label)))
    except ValueError:
        return False
