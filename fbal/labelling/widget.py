"""The kernel's half of the Labeller's widget. It answers the requests that widget.js makes.

The browser holds the row on show and the rows to come, so that it never waits for the kernel. Each
answer names the row that it was given for.
"""

import warnings
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import anywidget
import numpy as np

from fbal.labelling.desk import Desk
from fbal.tables.answers.ledger import DIRECT
from fbal.tables.checks import LIMITS, TableNote
from fbal.tables.columns import as_text
from fbal.tables.labels import MOST_CODES

Message = dict[str, Any]  # JSON
LISTED = 50  # earlier answers on show; a search finds the others
PRESENT = timedelta(minutes=10)  # someone who has answered this lately is still at work


class Panel(anywidget.AnyWidget):
    """One row at a time, and the ways to answer."""

    _esm = Path(__file__).with_name("widget.js").read_text(encoding="utf-8")
    _css = Path(__file__).with_name("widget.css").read_text(encoding="utf-8")

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk, self.job = desk, desk.job
        self.on_msg(lambda _, request, buffers: self.send(self.reply(request)))

    def __repr__(self) -> str:
        return f"The Labeller of {self.job.label!r}. It needs a running notebook."

    def reply(self, request: Message) -> Message:
        """Do what is asked, and tell the state of the job. A fault is told too."""
        reply = {"view": request["view"], "id": request["id"]}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", TableNote)
            try:
                self.job.refresh()
                reply |= self._do(request)
            except Exception as error:  # noqa: BLE001  a raised error would only reach the log
                reply["fault"] = str(error)
        notes = [str(note.message) for note in caught if note.category is TableNote]
        return reply | {"notes": notes, "state": self._state(request)}

    def _do(self, request: Message) -> Message:
        desk = self.desk
        match request["ask"]:
            case "answer":
                # Only someone who was shown a row's answers may replace them.
                kind = "settle" if request["correcting"] else "answer"
                desk.save({request["position"]: request["text"]}, kind, request["audit"])
            case "propose":
                desk.propose(request["position"], request["text"], request["audit"])
            case "start":
                return {"proposals": self._proposals()}
            case "undo":
                position = desk.undo(DIRECT)
                return {"row": None if position is None else self._row(position)}
            case "open":
                return {"row": self._row(request["position"])}
            case "rows":
                return self._rows(request["n"], request["holding"])
        return {}

    def _proposals(self) -> list[Message]:
        """The new classes that this person typed, and left unconfirmed."""
        places = self.job.position_of
        return [
            {"row": self._row(places[row]) | {"audit": event.how == "audit"}, "text": event.label}
            for row, event in self.job.ledger.proposals.items()
            if row in places and event.entered_by == self.desk.by
        ]

    def _rows(self, n: int, holding: list[int]) -> Message:
        """The next n chosen rows, and audit rows once the audit is near."""
        desk, others = self.desk, self._share_of_others()
        to_choose, to_audit = desk.left()
        chosen = desk.choose(n, np.union1d(holding, others)) if to_choose else others[:0]
        if to_choose and len(others) and not len(chosen):
            chosen = desk.choose(n, holding)
        drawn = desk.draw(to_audit if to_choose <= LISTED else 0)
        drawn = drawn[np.isin(drawn, others).argsort(stable=True)][:LISTED]
        return {
            "chosen": [self._row(position) for position in chosen],
            "audit": [self._row(position) | {"audit": True} for position in drawn],
        }

    def _share_of_others(self) -> np.ndarray:
        """People at work together divide the rows, or the strategy would show all the same one."""
        since = (datetime.now(UTC) - PRESENT).isoformat(timespec="milliseconds")
        recent = takewhile(lambda event: event.at > since, reversed(self.job.ledger.events))
        people = sorted({self.desk.by, *(e.entered_by for e in recent if e.kind in DIRECT)})
        if len(people) == 1:
            return np.array([], int)
        turns = np.arange(self.job.rows.length) % len(people)
        return np.flatnonzero(turns != people.index(self.desk.by))

    def _row(self, position: int) -> Message:
        return {
            "position": int(position),
            "name": self._name(position),
            "cells": [[name, self._cell(name, position)] for name in self.job.rows.filled],
            "answers": self._answers(position),
            "audit": False,
        }

    def _cell(self, name: str, position: int) -> str:
        rows = self.job.rows
        value = rows.written.get(name, rows.values[name]).array[position]
        return value if isinstance(value, str) else as_text(value)

    def _name(self, position: int) -> str:
        key = [
            name for name in self.job.key or self.job.rows.own_key if name in self.job.rows.values
        ]
        ids = [f"{name} {self._cell(name, position)}" for name in key]
        return " · ".join([f"Row {self.job.source.table.index[position]}", *ids])

    def _answers(self, position: int) -> list[str]:
        answers = self.job.entry(position).answers
        return [
            f"{answer.label} ({answer.by})" if answer.by else answer.label for answer in answers
        ]

    def _state(self, request: Message) -> Message:
        job, (to_choose, to_audit) = self.job, self.desk.left()
        numeric = self.desk.spelling.all_numbers()
        return {
            "version": len(job.ledger.events),
            "label": job.label,
            "budget": self.desk.budget,
            "toChoose": to_choose,
            "toAudit": to_audit,
            "out": len(job.ledger.reserved),
            "classes": self._classes(numeric),
            "declared": bool(job.classes),
            "numeric": numeric,
            "closed": [position for position in request["watching"] if job.busy[position]],
            "earlier": list(islice(self._earlier(request["search"].casefold()), LISTED)),
            "conflicts": [self._listing(p) for p in job.positions(job.ledger.conflicts)[:LISTED]],
            "unmatched": len(job.ledger.paid - job.position_of.keys()),
        }

    def _classes(self, numeric: bool) -> list[str]:
        """In the order that they came, and as the table spells them."""
        job = self.job
        many = len(job.counts) > (MOST_CODES if numeric else LIMITS["classes"])
        measured = self.desk.options.get("task") == "regression"
        if many or measured or (numeric and any("." in label for label in job.counts)):
            return list(job.classes)
        spelt = {label: spelling for spelling, label in job.spellings.items()}
        return list(dict.fromkeys([*job.classes, *(spelt.get(k, k) for k in job.counts)]))

    def _earlier(self, search: str) -> Iterator[Message]:
        """The rows that were answered or skipped, the latest first."""
        job, seen = self.job, set[int]()
        for event in reversed(job.ledger.events):
            if event.row in job.position_of and event.row not in seen:
                seen.add(event.row)
                entry = job.ledger.entries[event.row]
                if entry.answers or entry.skipped:
                    listing = self._listing(job.position_of[event.row])
                    if search in f"{listing['name']} {listing['text']}".casefold():
                        yield listing

    def _listing(self, position: int) -> Message:
        text = " or ".join(self._answers(position)) or "skipped"
        return {"position": int(position), "name": self._name(position), "text": text}
