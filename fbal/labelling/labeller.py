"""A labelling job on a file: its budget, its answers, and the row that comes next."""

import getpass
import inspect
import warnings
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fbal.files import write_atomically
from fbal.labelling import listings, sheets
from fbal.labelling.fit import TableModel, fit
from fbal.labelling.spelling import Spelling
from fbal.labelling.suggest import suggest
from fbal.methods import Strategy
from fbal.tables.answers import with_answers
from fbal.tables.answers.job import Job, note_stray_logs
from fbal.tables.answers.ledger import DIRECT
from fbal.tables.answers.log import Event
from fbal.tables.checks import TableNote, check_table, listed, positions
from fbal.tables.columns import MISSING, as_text
from fbal.tables.labels import read_labels
from fbal.tables.reading import read_source
from fbal.validation import check_count

Answers: TypeAlias = Mapping[Hashable, object] | pd.Series
AUDIT_STREAM = 2**32  # keeps the audit's random numbers apart from any that choose rows


class Labeller:
    """Label a file's rows in a notebook widget, or in spreadsheets with `export` and `collect`.

    Every answer goes at once into a log beside the file, which several people can share. The file
    itself is read once, and never written.

    Parameters
    ----------
    path : str or Path
        A CSV, TSV, Excel or Parquet file.
    label : str
        The column to fill in.
    budget : int
        The rows that may be labelled, counting earlier days, other people and batches that are out.
    audit : int
        How many of the budget's last labels go to random rows, to score the model on.
    key : str or list of str, optional
        The column, or columns, of the rows' id. An index, or a column that looks like an id, is
        found without it. With no id, a row is known by its exact cells.
    by : str, optional
        Who is answering. The default is your login name.
    new : bool
        Start a label column that the file lacks.
    strategy : str or callable, optional
        How to choose rows, as in `suggest`.
    **options
        Keywords of `read_table`, such as `sheet`, and of `suggest` and `fit`, such as `task`,
        `classes`, `learner`, `ignore`, `keep` and `seed`.

    Examples
    --------
    >>> import fbal, pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "birds.csv")
    >>> _ = path.write_text("grams,species\\n9.5,wren\\n10.5,\\n480.5,crow\\n510.5,\\n")
    >>> job = fbal.Labeller(path, "species", budget=80)
    >>> job.answer({1: "wren"})
    >>> job.remaining, fbal.read_table(path).species[1]
    (79, 'wren')
    """

    def __init__(
        self,
        path: str | Path,
        label: str,
        budget: int,
        *,
        audit: int = 0,
        key: str | Collection[str] | None = None,
        by: str | None = None,
        new: bool = False,
        strategy: str | Strategy | None = None,
        **options: Any,
    ) -> None:
        self.label, self.budget, self.strategy = label, check_count(budget, "budget"), strategy
        self.audit, self.by = check_count(audit, "audit"), as_text(by) or _login_name()
        if audit > budget:
            raise ValueError(f"The audit of {audit} is part of the budget of {budget}. Lower it.")
        self._options = options
        taken = [self._options_of(function) for function in (read_source, suggest, fit)]
        if unknown := sorted(set(options).difference(*taken)):
            raise TypeError(f"Labeller has no keyword {unknown[0]!r}.")
        source = read_source(path, **self._options_of(read_source))
        if not source.table.index.is_unique:
            source = replace(source, table=source.table.reset_index(drop=True))
        classes = [as_text(name) for name in listed(options.get("classes"))]
        self._job = Job(source, label, listed(key), classes)
        self._check_columns(listed(key), new)
        if len(ids := listed(key)) == 1 and ids[0] in source.table and "keep" not in options:
            options["ignore"] = list(dict.fromkeys([*listed(options.get("ignore")), *ids]))
        missing = listed(options.get("missing", MISSING))
        self._spelling = Spelling(self._job, options.get("task"), missing, options.get("decimal"))
        self._own_actions: list[Event] = []
        if self._job.key_is_unsaved:  # `read_table` needs it too
            with suppress(OSError), self._job.writing(self.by):
                pass
        note_stray_logs(source.path)
        self._job.warn()
        if self._job.ledger.paid and (fault := self._spelling.fault(self._job.counts)):
            warnings.warn(fault, TableNote, 2)  # an error here would bar the correction
        else:
            with warnings.catch_warnings(action="ignore", category=TableNote):
                self.next()  # so that a fault in the options shows now

    @property
    def table(self) -> pd.DataFrame:
        """The table with every answer so far."""
        job = self._latest()
        job.warn()
        return self._features.assign(**{self.label: job.column()})

    @property
    def spent(self) -> int:
        """The rows that have been answered. It can pass the budget: no answer is turned away."""
        return len(self._latest().ledger.paid)

    @property
    def remaining(self) -> int:
        """The budget, less the rows that are answered or out in a batch."""
        self._job.refresh()
        return sum(self._left())

    @property
    def auditing(self) -> bool:
        """Whether the next row is a random one."""
        self._job.refresh()
        to_choose, to_audit = self._left()
        return to_audit > 0 and to_choose == 0

    @property
    def answers(self) -> pd.DataFrame:
        """Every event of the log, oldest first, with who and when."""
        job = self._latest()
        return listings.events(job, job.ledger.events)

    @property
    def conflicts(self) -> pd.DataFrame:
        """The answers that disagree. Their rows have no label until you `settle` them."""
        return listings.conflicts(self._latest())

    @property
    def unmatched(self) -> pd.DataFrame:
        """The answers that meet no row, with their old `cells` and the `nearest` row now."""
        return listings.unmatched(self._latest())

    @property
    def batches(self) -> pd.DataFrame:
        """Each exported batch, with how many of its rows are still `out`."""
        return listings.batches(self._latest())

    def next(self, n: int = 1) -> pd.Index:
        """The rows to label next. A batch stops where the audit starts.

        Parameters
        ----------
        n : int
            The most rows to give.

        Returns
        -------
        Index
            Labels of `table`'s index. It is empty when the budget or the rows have run out.
        """
        self._job.refresh()
        return self._job.source.table.index[self._next(check_count(n, "n"))]

    def answer(self, answers: Answers) -> None:
        """Save labels: all of them, or none.

        A second answer to a row corrects your first, at no cost. One that differs from another
        person's is a conflict.

        Parameters
        ----------
        answers : mapping or Series
            A label for each row. A label of None skips the row, at no cost.
        """
        self._save(self._by_position(answers, "answer"))

    def settle(self, answers: Answers) -> None:
        """Decide rows' labels, whatever anyone has answered.

        Parameters
        ----------
        answers : mapping or Series
            The right label for each row.
        """
        self._save(self._by_position(answers, "settle"), "settle")

    def undo(self) -> Hashable | None:
        """Take back your last answer, skip or attachment, or the whole of your last `collect`.

        Returns
        -------
        index label or None
            The row, if there was something to undo and its row is in the table.
        """
        position = self._undo((*DIRECT, "collect", "attach"))
        return None if position is None else self._job.source.table.index[position]

    def attach(self, rows: Mapping[int, Hashable] | pd.Series) -> None:
        """Give answers that meet no row their rows again.

        Parameters
        ----------
        rows : mapping or Series
            A row of the table for each index of `unmatched`; None leaves an answer as it is. If
            you agree with the nearest rows, pass `unmatched.nearest`.
        """
        job, wanted = self._job, {k: row for k, row in rows.items() if pd.isna(row) is not True}
        places = positions(job.source.table, list(wanted.values()), "attach")
        if len(places) < len(wanted):
            raise ValueError("Two answers were given the same row. Attach them one at a time.")
        if strays := wanted.keys() - self._latest().unmatched():
            raise ValueError(
                f"attach takes the index of `unmatched`, which lacks {strays.pop()!r}."
            )
        if wanted:
            with job.writing(self.by) as draft:
                events = [Event(kind="attach", refers=int(row)) for row in wanted]
                draft.add_at(dict(zip(places.tolist(), events, strict=True)))
            self._own_actions += draft.events

    def export(self, path: str | Path, n: int = 10, *, by: str | None = None) -> pd.Index:
        """Write the next rows to a spreadsheet, and reserve them until it is collected.

        Parameters
        ----------
        path : str or Path
            A new .xlsx or .csv file. Its first column is for the labels.
        n : int
            The most rows to write.
        by : str, optional
            Who is to fill it in.

        Returns
        -------
        Index
            The rows.
        """
        job, path = self._job, Path(path).expanduser()
        sheets.check_destination(path)
        with job.writing(self.by) as draft:  # chosen under the lock, so no two batches overlap
            if not len(places := self._next(check_count(n, "n"))):
                raise ValueError("There is no row to export: the budget is spent, or none is left.")
            tickets = [sheets.new_ticket() for _ in places]
            content = sheets.batch_content(path, job, places, tickets)
            how, name = "chosen" if self._left()[0] else "audit", self._name(path)
            event = Event(
                0, draft.next_number, "export", how=how, by=as_text(by) or name, file=name
            )
            lines = zip(places.tolist(), tickets, strict=True)
            draft.add_at({place: event._replace(ticket=ticket) for place, ticket in lines})
        try:  # after the log, so that no file has tickets that the log lacks
            write_atomically(path, content)
        except OSError:
            self._recall(lambda export: export.action == event.action)
            raise
        return job.source.table.index[places]

    def collect(self, path: str | Path, *, by: str | None = None) -> int:
        """Save the labels in an exported file: all of them, or none.

        A line that has changed since the last time corrects its answer, and the others change
        nothing. Empty lines stay reserved.

        Parameters
        ----------
        path : str or Path
            The batch, under any name.
        by : str, optional
            Who filled it in. The default is the name given to `export`, or else the file's.

        Returns
        -------
        int
            The lines that are filled in.
        """
        job, path = self._latest(), Path(path).expanduser()
        lines, point = sheets.read_batch(path, job)
        labels, name = self._spelling.labels([line.text for line in lines], point), self._name(path)
        if not lines:
            return 0
        with job.writing(self.by) as draft:
            action, removed = draft.next_number, []
            for line, label in zip(lines, labels, strict=True):
                event = Event(
                    0, action, "collect", 0, label, line.how, file=name, ticket=line.ticket
                )
                if (signed := self._signed(event, line.position, as_text(by))) is None:
                    continue
                if line.position is None:
                    draft.add(signed)
                    removed += job.ledger.entries[signed.row].labels
                else:
                    draft.add_at({line.position: signed})
            self._spelling.check([e.label for e in draft.events if e.ticket and e.label], removed)
        self._own_actions += draft.events[-1:]
        job.warn()
        return len(lines)

    def recall(self, path: str | Path | None = None) -> int:
        """Call a batch back: its rows and its part of the budget are free again.

        If it is filled in after all, `collect` still saves its labels.

        Parameters
        ----------
        path : str or Path, optional
            The name that it was exported to; the file need not exist. The default is every batch.

        Returns
        -------
        int
            The rows that were freed.
        """
        if path is None:
            return self._recall(lambda export: True)
        name, known = self._name(Path(path).expanduser()), self.batches.file.tolist()
        if name not in known and (name := str(path)) not in known:
            raise ValueError(f"No batch was exported to {name}. The batches are {known}.")
        return self._recall(lambda export: export.file == name)

    def fit(self) -> TableModel:
        """The model of the labels so far, scored on the audit rows if there are any.

        Returns
        -------
        TableModel
            As from `fbal.fit`.
        """
        table = self.table
        return fit(table, self.label, audit=table.index[self._audited()], **self._options_of(fit))

    def __repr__(self) -> str:
        return f"Labeller({self.label!r}, {self.remaining} of {self.budget} labels left)"

    def _ipython_display_(self) -> None:
        from IPython.display import display

        from fbal.labelling.widget import Panel  # ipywidgets is slow to import

        display(Panel(self))

    def _latest(self) -> Job:
        self._job.refresh()
        return self._job

    def _options_of(self, function: Callable[..., object]) -> dict[str, Any]:
        parameters = inspect.signature(function).parameters.values()
        names = {one.name for one in parameters if one.default is not one.empty}
        return {name: value for name, value in self._options.items() if name in names}

    def _check_columns(self, key: list[str], new: bool) -> None:
        job = self._job
        if not (new or job.ledger.events):
            try:
                check_table(job.source.table, [self.label])
            except ValueError as error:
                error.add_note("To start a column that the file lacks, pass new=True.")
                raise
        check_table(pd.DataFrame(columns=list(job.rows.values)), key)
        if key and (fault := job.rows.fault_of_key(key)):
            raise ValueError(
                f"key={key} does not tell the rows apart: {fault}. Mend the ids, add a column to "
                "key=, or leave it out."
            )
        job.rows.records([])  # finds the id now, so that the first answer is as quick as the rest

    @cached_property
    def _features(self) -> pd.DataFrame:
        """The table, with the answers that its other label columns had at the start."""
        return with_answers(self._job.source, but=self.label)

    @cached_property
    def _audit_order(self) -> np.ndarray:
        """One shuffle for the whole job, so that no answer, skip or restart redraws the audit."""
        rng = np.random.default_rng([self._options.get("seed", 0), AUDIT_STREAM])
        return rng.permutation(self._job.rows.length)

    def _left(self) -> tuple[int, int]:
        """The labels that are left to choose rows for, and to audit."""
        ledger = self._job.ledger
        remaining = max(0, self.budget - len(ledger.paid) - len(ledger.reserved))
        to_audit = min(remaining, max(0, self.audit - len(ledger.audit)))
        return remaining - to_audit, to_audit

    def _next(self, n: int) -> np.ndarray:
        to_choose, to_audit = self._left()
        return self._choose(n) if to_choose else self._draw(min(n, to_audit))

    def _choose(self, n: int, skip: Collection[int] = ()) -> np.ndarray:
        """The positions that the strategy picks."""
        job, column, task = self._job, self._job.column(), self._options.get("task")
        try:
            if len(audited := self._audited()):  # they steer nothing, but they do tell the task
                task = read_labels(column.to_frame(), self.label, task, job.classes or None).task
                column.iloc[audited] = np.nan
            closed = job.busy & column.isna().to_numpy()
            closed[np.asarray(skip, int)] = True
            table = self._features.assign(**{self.label: column})
            options: Any = self._options_of(suggest) | {"task": task, "strategy": self.strategy}
            skipped = column.index[closed]
            rows = suggest(table, self.label, self._left()[0], n, skip=skipped, **options)
        except ValueError as error:
            if fault := self._spelling.fault(job.counts):
                raise ValueError(fault) from error
            raise
        return column.index.get_indexer(rows)

    def _draw(self, n: int) -> np.ndarray:
        """The positions of the audit's next rows."""
        free = (position for position in self._audit_order if not self._job.busy[position])
        return np.fromiter(islice(free, n), int)

    def _audited(self) -> np.ndarray:
        places = self._job.positions(self._job.ledger.audit)
        return places[self._job.labels[places] != ""]

    def _by_position(self, answers: Answers, name: str) -> dict[int, object]:
        places = positions(self._job.source.table, list(answers.keys()), name)
        if len(places) < len(answers):
            raise ValueError(f"{name} was given a row twice. Give each row one label.")
        return dict(zip(places.tolist(), (label for _, label in answers.items()), strict=True))

    def _save(
        self, answers: dict[int, object], kind: str | None = None, drawn: bool = False
    ) -> None:
        """`drawn` vouches that the rows came from `_draw`."""
        job, labels = self._job, self._spelling.labels(answers.values())
        if not answers:
            return
        with job.writing(self.by) as draft:
            to_choose, to_audit = self._left()
            due = set() if to_choose else set(self._draw(to_audit).tolist())
            events, removed = {}, []
            for position, label in zip(answers, labels, strict=True):
                entry = job.entry(position)
                mine = any(answer.entered_by == self.by for answer in entry.answers)
                exported = any(export.how == "audit" for export in entry.out.values())
                how = entry.how or ("audit" if drawn or exported or position in due else "chosen")
                event = Event(
                    kind=kind or ("correction" if mine else "answer"), label=label, how=how
                )
                events[position] = event if label else Event(kind="skip")
                removed += entry.labels if label and not job.own[position] else []
            self._spelling.check(list(filter(None, labels)), removed)
            draft.add_at(events)
        self._own_actions += draft.events
        if any(job.row_at[place] in job.ledger.conflicts or job.own[place] for place in answers):
            job.warn()

    def _undo(self, kinds: Collection[str]) -> int | None:
        """This object's own actions go first: another notebook may be open under the same name."""
        job = self._job

        def last() -> Event | None:
            for events in (self._own_actions, job.ledger.events):
                for event in reversed(events):
                    mine = event.entered_by in (self.by, "")  # format 1 has no names
                    if mine and event.kind in kinds and event.action not in job.ledger.undone:
                        return event
            return None

        job.refresh()
        if last() is None:
            return None
        with job.writing(self.by) as draft:
            if event := last():
                draft.add(Event(kind="undo", row=event.row, refers=event.action))
        return job.position_of.get(event.row) if event else None

    def _signed(self, event: Event, position: int | None, by: str) -> Event | None:
        """A collected line with its row and its author, or None if it says nothing new."""
        job = self._job
        if position is None:
            event = event._replace(row=job.ledger.row_of_ticket[event.ticket])
            export, entry = job.ledger.exports[event.ticket], job.ledger.entries[event.row]
            by = by or (export.by if export.by != export.file else "")
        else:
            entry = job.entry(position)
        earlier = {
            (author, file): label
            for (ticket, author, file), label in entry.collected.items()
            if ticket == event.ticket and by in ("", author)
        }
        same_file = [
            (author, label) for (author, file), label in earlier.items() if file == event.file
        ]
        if same_file:
            by, label = same_file[-1]
            return None if label == event.label else event._replace(by=by)
        return None if event.label in earlier.values() else event._replace(by=by or event.file)

    def _recall(self, wanted: Callable[[Event], bool]) -> int:
        job = self._latest()

        def out() -> Iterable[tuple[int, Event]]:
            for row, entry in job.ledger.entries.items():
                yield from ((row, export) for export in entry.out.values() if wanted(export))

        if not any(out()):
            return 0
        with job.writing(self.by) as draft:
            freed = sum(row in job.ledger.reserved for row, _ in out())
            for row, export in out():
                draft.add(Event(kind="recall", row=row, file=export.file, ticket=export.ticket))
        return freed

    def _name(self, batch: Path) -> str:
        """From the table's folder if it can be, so that it holds when the folder is moved."""
        batch, folder = batch.resolve(), self._job.log.path.parent
        return (batch.relative_to(folder) if batch.is_relative_to(folder) else batch).as_posix()


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
