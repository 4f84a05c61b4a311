"""A labelling job on a file: its budget, its answers, and the row that comes next."""

import getpass
from collections.abc import Collection, Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from fbal.labelling import batches, listings
from fbal.labelling.desk import Desk, options_of
from fbal.labelling.fit import TableModel, fit
from fbal.labelling.spelling import Spelling
from fbal.labelling.suggest import Suggester
from fbal.methods import Strategy
from fbal.tables.answers.job import Job, note_stray_logs
from fbal.tables.answers.ledger import DIRECT
from fbal.tables.answers.log import Event
from fbal.tables.checks import check_columns, listed, note, positions
from fbal.tables.columns import MISSING, as_text
from fbal.tables.reading import read_source
from fbal.validation import check_count

Answers: TypeAlias = Mapping[Hashable, object] | pd.Series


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
        if check_count(audit, "audit") > check_count(budget, "budget"):
            raise ValueError(f"The audit of {audit} is part of the budget of {budget}. Lower it.")
        taken = [options_of(function, options) for function in (read_source, Suggester, fit)]
        if unknown := sorted(set(options).difference(*taken)):
            raise TypeError(f"Labeller has no keyword {unknown[0]!r}.")
        source, ids = read_source(path, **options_of(read_source, options)), listed(key)
        if not source.table.index.is_unique:
            source = replace(source, table=source.table.reset_index(drop=True))
        if len(ids) == 1 and ids[0] in source.table and ids[0] not in listed(options.get("keep")):
            options["ignore"] = list(dict.fromkeys([*listed(options.get("ignore")), *ids]))
        if label in source.table and source.table[label].dtype == "category":
            options.setdefault("classes", source.table[label].cat.categories.tolist())
        classes = [as_text(name) for name in listed(options.get("classes"))]
        job = Job(source, label, ids, classes)
        _check_label_and_key(job, ids, new)
        missing = listed(options.get("missing", MISSING))
        spelling = Spelling(job, options.get("task"), missing, options.get("decimal"))
        by, options["strategy"] = as_text(by) or _login_name(), strategy
        self.label, self._desk = label, Desk(job, spelling, int(budget), int(audit), by, options)
        if job.key_is_unsaved:  # `read_table` needs it too
            with suppress(OSError), job.writing(by):
                pass
        note_stray_logs(source.path)
        _note_renamed_label(job)
        job.warn()
        if job.ledger.paid and (fault := spelling.fault(job.counts)):
            note(fault)  # an error here would bar the correction
        else:
            self._desk.prepare()

    @property
    def budget(self) -> int:
        """The rows that may be labelled."""
        return self._desk.budget

    @budget.setter
    def budget(self, budget: int) -> None:
        self._desk.budget = check_count(budget, "budget")

    @property
    def table(self) -> pd.DataFrame:
        """The table with every answer so far."""
        self._latest().warn()
        return self._desk.table()

    @property
    def spent(self) -> int:
        """The rows that have been answered. It can pass the budget: no answer is turned away."""
        return len(self._latest().ledger.paid)

    @property
    def remaining(self) -> int:
        """The budget, less the rows that are answered or out in a batch."""
        self._latest()
        return sum(self._desk.left())

    @property
    def auditing(self) -> bool:
        """Whether the next row is a random one."""
        self._latest()
        to_choose, to_audit = self._desk.left()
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
        return self._latest().source.table.index[self._desk.next(check_count(n, "n"))]

    def answer(self, answers: Answers) -> None:
        """Save labels: all of them, or none.

        A second answer to a row corrects your first, at no cost. One that differs from another
        person's is a conflict.

        Parameters
        ----------
        answers : mapping or Series
            A label for each row. A label of None skips the row, at no cost.
        """
        self._desk.save(self._by_position(answers, "answer"))

    def settle(self, answers: Answers) -> None:
        """Decide rows' labels, whatever anyone has answered.

        Parameters
        ----------
        answers : mapping or Series
            The right label for each row.
        """
        self._desk.save(self._by_position(answers, "settle"), "settle")

    def undo(self) -> Hashable | None:
        """Take back your last answer, skip or attachment, or the whole of your last `collect`.

        Returns
        -------
        index label or None
            The row, if there was something to undo and its row is in the table.
        """
        position = self._desk.undo((*DIRECT, "collect", "attach"))
        return None if position is None else self._desk.job.source.table.index[position]

    def attach(self, rows: Mapping[int, Hashable] | pd.Series) -> None:
        """Give answers that meet no row their rows again.

        Parameters
        ----------
        rows : mapping or Series
            A row of the table for each index of `unmatched`; None leaves an answer as it is. If
            you agree with the nearest rows, pass `unmatched.nearest`.
        """
        job, wanted = (
            self._latest(),
            {k: row for k, row in rows.items() if pd.isna(row) is not True},
        )
        places = positions(job.source.table, list(wanted.values()), "attach")
        if len(places) < len(wanted):
            raise ValueError("Two answers were given the same row. Attach them one at a time.")
        if strays := wanted.keys() - job.unmatched():
            raise ValueError(
                f"attach takes the index of `unmatched`, which lacks {strays.pop()!r}."
            )
        if wanted:
            with job.writing(self._desk.by) as draft:
                events = [Event(kind="attach", refers=int(row)) for row in wanted]
                draft.add_at(dict(zip(places.tolist(), events, strict=True)))
            self._desk.own_events += draft.events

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
        rows = batches.export(self._desk, Path(path).expanduser(), check_count(n, "n"), as_text(by))
        return self._desk.job.source.table.index[rows]

    def collect(self, path: str | Path, *, by: str | None = None) -> int:
        """Save the labels in an exported file: all of them, or none.

        A line that has changed since the last time corrects its answer, and the others change
        nothing. Empty lines stay reserved.

        Parameters
        ----------
        path : str or Path
            The batch, under any name.
        by : str, optional
            Who filled it in. The default is the name given to `export`, or else the file's. A
            second copy that differs from the first is a conflict, unless `by` is the same.

        Returns
        -------
        int
            The lines that are filled in.
        """
        self._latest()
        return batches.collect(self._desk, Path(path).expanduser(), as_text(by))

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
        known = self.batches.file.tolist()
        if path is None:
            return batches.recall(self._desk, lambda export: True)
        name = batches.name_of(self._desk.job, Path(path).expanduser())
        if name not in known and (name := str(path)) not in known:
            raise ValueError(f"No batch was exported to {name}. The batches are {known}.")
        return batches.recall(self._desk, lambda export: export.file == name)

    def fit(self) -> TableModel:
        """The model of the labels so far, scored on the audit rows if there are any.

        Returns
        -------
        TableModel
            As from `fbal.fit`.
        """
        table, options = self.table, options_of(fit, self._desk.options)
        return fit(table, self.label, audit=table.index[self._desk.audited()], **options)

    def __repr__(self) -> str:
        return f"Labeller({self.label!r}, {self.remaining} of {self.budget} labels left)"

    def _ipython_display_(self) -> None:
        from IPython.display import display

        from fbal.labelling.widget import Panel  # ipywidgets is slow to import

        display(Panel(self._desk))

    def _latest(self) -> Job:
        """The job, with all that others have saved."""
        self._desk.job.refresh()
        return self._desk.job

    def _by_position(self, answers: Answers, name: str) -> dict[int, object]:
        places = positions(self._desk.job.source.table, list(answers.keys()), name)
        if len(places) < len(answers):
            raise ValueError(f"{name} was given a row twice. Give each row one label.")
        return dict(zip(places.tolist(), (label for _, label in answers.items()), strict=True))


def _check_label_and_key(job: Job, key: list[str], new: bool) -> None:
    if not (new or job.ledger.events):
        try:
            check_columns(job.source.table, [job.label])
        except ValueError as error:
            error.add_note("To start a column that the file lacks, pass new=True.")
            raise
    check_columns(pd.DataFrame(columns=list(job.rows.values)), key)
    if key and (fault := job.rows.fault_of_key(key)):
        raise ValueError(
            f"key={key} does not tell the rows apart: {fault}. Mend the ids, add a column to "
            "key=, or leave it out."
        )
    job.rows.records([0])  # finds the id now, so that the first answer is as quick as the rest


def _note_renamed_label(job: Job) -> None:
    table = job.source.table
    if job.label in table and not job.ledger.events:
        for other in sorted(job.rows.labels.difference(table.columns)):
            note(
                f"{job.label!r} has no answers yet, but {other!r} has, which the file lacks. If "
                "the column was renamed, give it its old name."
            )


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
