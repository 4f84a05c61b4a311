"""One person at one job: what is left of the budget, which rows come next, and their answers."""

import inspect
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fbal.labelling.spelling import Spelling
from fbal.labelling.suggest import Suggester
from fbal.tables.answers import with_answers
from fbal.tables.answers.job import Job
from fbal.tables.answers.ledger import is_own
from fbal.tables.answers.log import Event
from fbal.tables.checks import TableNote, note
from fbal.tables.labels import labels_in

AUDIT_STREAM = 2**32  # keeps the audit's random numbers apart from any that choose rows


class Left(NamedTuple):
    """The rest of the budget. The audit's part is spent last."""

    to_choose: int
    to_audit: int


def options_of(function: Callable[..., object], options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the options that are among the function's keywords."""
    parameters = inspect.signature(function).parameters.values()
    names = {one.name for one in parameters if one.default is not one.empty}
    return {name: value for name, value in options.items() if name in names}


@dataclass(eq=False)
class Desk:
    """What the `Labeller` and its widget share. It speaks of rows by their positions."""

    job: Job
    spelling: Spelling
    budget: int
    audit: int
    by: str
    options: dict[str, Any]
    own_events: list[Event] = field(default_factory=list)
    _held_notes: list[str] = field(default_factory=list)

    @cached_property
    def _columns(self) -> pd.DataFrame:
        """The table, with the answers that its other label columns had at the start."""
        return with_answers(self.job.source, but=self.job.label)

    @cached_property
    def _suggester(self) -> Suggester:
        return Suggester(self.table(), self.job.label, **options_of(Suggester, self.options))

    @cached_property
    def _audit_order(self) -> np.ndarray:
        """One shuffle for the whole job, so that no answer, skip or restart redraws the audit."""
        rng = np.random.default_rng([self.options.get("seed", 0), AUDIT_STREAM])
        return rng.permutation(self.job.rows.length)

    def prepare(self) -> None:
        """Examine the table now, so that a fault shows at once. Notes wait for the first rows."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", TableNote)
            self.choose(1)
        self._held_notes = [str(one.message) for one in caught if one.category is TableNote]

    def table(self) -> pd.DataFrame:
        return self._columns.assign(**{self.job.label: self.job.column()})

    def left(self) -> Left:
        ledger = self.job.ledger
        remaining = max(0, self.budget - len(ledger.paid) - len(ledger.reserved))
        to_audit = min(remaining, max(0, self.audit - len(ledger.audit)))
        return Left(remaining - to_audit, to_audit)

    def next(self, n: int) -> np.ndarray:
        to_choose, to_audit = self.left()
        return self.choose(n) if to_choose else self.draw(min(n, to_audit))

    def choose(self, n: int, skip: Collection[int] = ()) -> np.ndarray:
        """The rows that the strategy picks."""
        while self._held_notes:
            note(self._held_notes.pop(0))
        job, column, task = self.job, self.job.column(), self.options.get("task")
        try:
            if len(audited := self.audited()):  # they steer nothing, but they do tell the task
                task = labels_in(column, task, job.classes or None).task
                column.iloc[audited] = np.nan
            closed = job.busy & column.isna().to_numpy()
            closed[np.asarray(skip, int)] = True
            budget, skipped = self.left().to_choose, column.index[closed]
            rows = self._suggester.suggest(column, budget, n, skip=skipped, task=task)
        except ValueError as error:
            if fault := self.spelling.fault(job.counts):
                raise ValueError(fault) from error
            raise
        return column.index.get_indexer(rows)

    def draw(self, n: int) -> np.ndarray:
        """The audit's next rows."""
        free = (position for position in self._audit_order if not self.job.busy[position])
        return np.fromiter(islice(free, n), int)

    def audited(self) -> np.ndarray:
        positions = self.job.positions(self.job.ledger.audit)
        return positions[self.job.labels[positions] != ""]

    def save(self, answers: Mapping[int, object], kind: str = "", drawn: bool = False) -> None:
        """Save all the answers, or none. `drawn` vouches that their rows came from `draw`."""
        job, labels = self.job, self.spelling.labels(answers.values())
        if not answers:
            return
        with job.writing(self.by) as draft:
            to_choose, to_audit = self.left()
            due = set() if to_choose or drawn else set(self.draw(to_audit).tolist())
            events, replaced = {}, []
            for position, label in zip(answers, labels, strict=True):
                entry = job.entry(position)
                exported = any(export.how == "audit" for export in entry.out.values())
                how = entry.how or ("audit" if drawn or exported or position in due else "chosen")
                again = any(is_own(answer, self.by) for answer in entry.answers)
                own_kind = kind or ("correction" if again else "answer")
                event = Event(kind=own_kind, label=label, how=how)
                events[position] = event if label else Event(kind="skip")
                replaced += entry.labels if label and not job.own[position] else []
            self.spelling.check(list(filter(None, labels)), replaced)
            draft.add_at(events)
        self.own_events += draft.events
        if any(job.row_at[at] in job.ledger.conflicts or job.own[at] for at in answers):
            job.warn()

    def propose(self, position: int, text: str, drawn: bool) -> None:
        """Keep a new class until it is confirmed, without using it. No text withdraws it."""
        event = Event(kind="proposal", label=text, how="audit" if drawn else "chosen")
        with self.job.writing(self.by) as draft:
            draft.add_at({position: event})

    def undo(self, kinds: Collection[str]) -> int | None:
        """Take back this person's last action of these kinds. Returns its row."""
        self.job.refresh()
        if self._last(kinds) is None:
            return None
        with self.job.writing(self.by) as draft:
            if event := self._last(kinds):
                draft.add(Event(kind="undo", row=event.row, refers=event.action))
        return self.job.position_of.get(event.row) if event else None

    def _last(self, kinds: Collection[str]) -> Event | None:
        """This desk's own events go first: another notebook may be open under the same name."""
        ledger = self.job.ledger
        for events in (self.own_events, ledger.events):
            for event in reversed(events):
                mine = is_own(event, self.by)
                if mine and event.kind in kinds and event.action not in ledger.undone:
                    return event
        return None
