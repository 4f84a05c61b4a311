"""What a job's events add up to: each row's answers, and the count against the budget."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from fbal.tables.answers.log import Event

DIRECT = ("answer", "correction", "settle", "skip")  # given in person, not in a batch
ELSEWHERE = "elsewhere"  # the `how` of a format 1 answer that may be another sheet's


@dataclass
class Entry:
    """Where one row stands."""

    answers: list[Event] = field(default_factory=list)  # those that nothing has replaced
    how: str = ""  # how the row was picked for its first answer: a correction is no new draw
    skipped: bool = False
    out: dict[str, Event] = field(default_factory=dict)  # exports not yet back, by ticket
    tickets: set[str] = field(default_factory=set)
    collected: dict[tuple[str, str, str], str] = field(default_factory=dict)  # ticket, by, file

    @property
    def labels(self) -> list[str]:
        """More than one is a conflict."""
        return list(dict.fromkeys(answer.label for answer in self.answers))

    @property
    def in_use(self) -> bool:
        return bool(self.answers or self.skipped or self.out)

    def add(self, event: Event) -> None:
        if event.kind == "proposal":
            return
        if event.kind == "export":
            self.out[event.ticket] = event
            self.tickets.add(event.ticket)
            return
        self.out.pop(event.ticket, None)
        if event.kind == "collect":
            self.collected[event.ticket, event.by, event.file] = event.label
        if event.label:
            self.how = self.how or event.how
            self.answers = [old for old in self.answers if not _replaces(event, old)] + [event]
        elif event.kind != "recall":
            self.skipped = True

    def absorb(self, other: "Entry") -> None:
        self.answers += other.answers
        self.how = self.how or other.how.replace(ELSEWHERE, "chosen")
        self.skipped |= other.skipped
        self.out |= other.out
        self.tickets |= other.tickets
        self.collected |= other.collected


def is_own(event: Event, name: str) -> bool:
    """Format 1 has no names, so its answers are anyone's to correct or to undo."""
    return event.entered_by in (name, "")


def _replaces(new: Event, old: Event) -> bool:
    """People replace only their own answers, until someone settles the row."""
    if new.kind == "collect":
        return (new.ticket, new.by) == (old.ticket, old.by)
    return new.kind == "settle" or (new.kind == "correction" and is_own(old, new.entered_by))


class Ledger:
    """An event touches only its own rows, so its cost does not grow with the log."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.entries: dict[int, Entry] = {}
        self.undone: set[int] = set()  # actions
        self.exports: dict[str, Event] = {}  # by ticket
        self.row_of_ticket: dict[str, int] = {}
        self.paid: set[int] = set()
        self.reserved: set[int] = set()
        self.audit: set[int] = set()  # paid or reserved
        self.conflicts: set[int] = set()
        self.proposals: dict[int, Event] = {}  # by row: new classes that wait to be confirmed
        self._history: dict[int, list[Event]] = defaultdict(list)
        self._rows_of_action: dict[int, list[int]] = defaultdict(list)

    def extend(self, events: Iterable[Event]) -> set[int]:
        """Take in new events. Returns the rows that they touch."""
        touched = set[int]()
        for event in events:
            self.events.append(event)
            if event.kind == "undo":
                self.undone.add(event.refers)
                touched.update(self._rows_of_action[event.refers])
            elif event.kind != "key":
                for row in (event.row, event.refers) if event.kind == "attach" else (event.row,):
                    self._history[row].append(event)
                    self._rows_of_action[event.action].append(row)
                    touched.add(row)
                if event.kind == "export":
                    self.exports[event.ticket] = event
                elif event.kind == "proposal" and event.label:
                    self.proposals[event.row] = event
                elif event.kind != "recall":
                    self.proposals.pop(event.row, None)
        touched |= self._attached_to(touched)
        for row in touched:
            self._enter(row, self._add_up(row, before=len(self.events) + 1))
        return touched

    def _attached_to(self, rows: set[int], after: int = 0) -> set[int]:
        """The rows that have taken over these rows' answers."""
        heirs = set[int]()
        for row in rows:
            for event in self._history[row]:
                if event.kind == "attach" and event.refers == row and event.number > after:
                    heirs |= {event.row} | self._attached_to({event.row}, event.number)
        return heirs

    def _add_up(self, row: int, before: int) -> Entry:
        entry = Entry()
        for event in self._history[row]:
            if event.number >= before or event.action in self.undone:
                continue
            if event.kind != "attach":
                entry.add(event)
            elif event.refers == row:
                entry = Entry()
            else:
                entry.absorb(self._add_up(event.refers, before=event.number))
        return entry

    def _enter(self, row: int, entry: Entry) -> None:
        self.entries[row] = entry
        self.row_of_ticket |= dict.fromkeys(entry.tickets, row)
        reserved = bool(entry.out) and not entry.answers
        how = next(iter(entry.out.values())).how if reserved else entry.how
        for rows, belongs in [
            (self.paid, bool(entry.answers) and how != ELSEWHERE),
            (self.reserved, reserved),
            (self.audit, how == "audit"),
            (self.conflicts, len(entry.labels) > 1),
        ]:
            (rows.add if belongs else rows.discard)(row)
