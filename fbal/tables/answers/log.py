"""The SQLite file of a table's events: answers format 2. Events are only ever added."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

FORMAT = 2
SUFFIX = ".answers.sqlite"
APPLICATION = int.from_bytes(b"fbal")  # tells our files from other SQLite files
PATIENCE = 120  # seconds to wait while another process writes
SCHEMA = (
    f"PRAGMA application_id = {APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
    """CREATE TABLE jobs (
        id INTEGER PRIMARY KEY, sheet TEXT NOT NULL, label TEXT NOT NULL, UNIQUE (sheet, label)
    )""",
    """CREATE TABLE events (
        job INTEGER NOT NULL REFERENCES jobs, number INTEGER NOT NULL, action INTEGER NOT NULL,
        kind TEXT NOT NULL, row INTEGER, label TEXT, how TEXT, by TEXT, entered_by TEXT, at TEXT,
        file TEXT, ticket TEXT, refers INTEGER, record TEXT, PRIMARY KEY (job, number)
    )""",
)


class Event(NamedTuple):
    """One line of the log. book/labeller.md describes each field."""

    number: int = 0  # from 1, within the job
    action: int = 0  # the first of the events that `undo` takes back together
    kind: str = ""
    row: int = 0  # the number of the event that holds the row's record
    label: str = ""
    how: str = ""
    by: str = ""
    entered_by: str = ""
    at: str = ""
    file: str = ""
    ticket: str = ""
    refers: int = 0  # the action that is undone, or the row that is attached
    record: str = ""


class Transaction:
    """The log's queries, within one transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def jobs(self) -> dict[tuple[str, str], int]:
        """Each job's id, by its sheet and its label column."""
        found = self._connection.execute("SELECT sheet, label, id FROM jobs ORDER BY id")
        return {(sheet, label): job for sheet, label, job in found}

    def claim(self, job: int | None, sheet: str, label: str) -> int:
        """Start a job, or give one the new name of its sheet."""
        self._connection.execute("REPLACE INTO jobs VALUES (?, ?, ?)", (job, sheet, label))
        return self.jobs()[sheet, label]

    def events(self, job: int | None, first: int = 1) -> list[Event]:
        fields = ", ".join(Event._fields)
        query = f"SELECT {fields} FROM events WHERE job = ? AND number >= ? ORDER BY number"
        return list(map(Event._make, self._connection.execute(query, (job, first))))

    def append(self, job: int, events: Iterable[Event]) -> None:
        query = f"INSERT INTO events VALUES (?{', ?' * len(Event._fields)})"
        self._connection.executemany(query, ((job, *event) for event in events))


class Log:
    """No connection outlives a transaction, so a job can be forked, or left open for days."""

    def __init__(self, table: Path) -> None:
        self.table, self.path = table, table.with_name(table.name + SUFFIX)

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """A view of the log, which is empty if there is no file. It creates none."""
        if self.path.exists():
            # Not mode=ro: SQLite must be free to roll back the write of a killed process.
            with self._connect("rw", "read") as connection:
                connection.execute("BEGIN")
                if self._is_started(connection):
                    yield Transaction(connection)
                    return
        with closing(sqlite3.connect(":memory:")) as connection:
            _start(connection)
            yield Transaction(connection)

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """One writer at a time. All that is written is on the disk at the end, or none of it."""
        with self._connect("rwc", "save to") as connection:
            with suppress(OSError):  # the log holds cells, so it is as private as the table
                if not self.path.stat().st_size:
                    self.path.chmod(self.table.stat().st_mode & 0o666 | 0o600)
            connection.execute("PRAGMA synchronous = EXTRA")  # survive a power cut too
            connection.execute("BEGIN IMMEDIATE")
            if not self._is_started(connection):
                _start(connection)
            yield Transaction(connection)
            connection.execute("COMMIT")

    @contextmanager
    def _connect(self, mode: str, verb: str) -> Iterator[sqlite3.Connection]:
        address = f"file:{quote(bytes(self.path))}?mode={mode}"  # `as_uri` fails on a network share
        try:
            opened = sqlite3.connect(address, timeout=PATIENCE, isolation_level=None, uri=True)
            with closing(opened) as own:
                yield own
        except sqlite3.OperationalError as error:
            raise OSError(
                f"Cannot {verb} {self.path} ({error}). Check that the disk has room, and that you "
                "may write to the file and to its folder. Nothing was changed."
            ) from error
        except sqlite3.DatabaseError as error:
            raise self._foreign(str(error)) from error

    def _is_started(self, connection: sqlite3.Connection) -> bool:
        if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            return False
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION:
            raise self._foreign("another program wrote it")
        if connection.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
            raise ValueError(f"{self.path.name} is from a newer fbal. Upgrade to open it.")
        return True

    def _foreign(self, cause: str) -> ValueError:
        return ValueError(
            f"{self.path.name} is not a log of answers: {cause}. Restore it from a backup, or move "
            "it away to start again."
        )


def _start(connection: sqlite3.Connection) -> None:
    for statement in SCHEMA:
        connection.execute(statement)
