"""A labelling job on a file: its budget, its answers, and the row that comes next."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from fbal.labelling.fit import TableModel, fit
from fbal.labelling.sheets import read_batch, write_batch
from fbal.labelling.suggest import suggest
from fbal.tables.answers import Answer, Answers
from fbal.tables.checks import TableNote, listed, positions
from fbal.tables.columns import MISSING, as_text
from fbal.tables.labels import Labels, read_labels
from fbal.tables.numbers import parse_numbers
from fbal.tables.reading import read_table
from fbal.validation import check_count

SHARED = ("learner", "task", "classes", "ignore", "keep", "seed")  # by `suggest` and `fit`


class Labeller:
    """Label a file's rows in a notebook widget, or in spreadsheets with `export` and `collect`.

    `budget` counts every answer, from earlier days too, and its last `audit` labels go to random
    rows. `new=True` starts a label column that the file lacks. The other keywords are those of
    `read_table`, and `suggest`'s strategy, learner, task, classes, ignore, keep and seed.
    """

    def __init__(
        self,
        path: str | Path,
        label: str,
        budget: int,
        *,
        audit: int = 0,
        new: bool = False,
        strategy: Any = None,
        **options: Any,
    ) -> None:
        self.label, self.budget, self.strategy = label, check_count(budget, "budget"), strategy
        self.audit = check_count(audit, "audit")
        if audit > budget:
            raise ValueError(f"The audit of {audit} is part of the budget of {budget}. Lower it.")
        self._options: Any = {name: options.pop(name) for name in SHARED if name in options}
        self._reading, table = options, read_table(path, answers=False, **options)
        self._answers = Answers(Path(path).expanduser().resolve(), table)
        if label not in table and (new or self._mine()):
            table[label] = None
        try:
            self._labels(self.table)
        except ValueError as error:
            if label not in table:
                error.add_note("To start a column that the file lacks, pass new=True.")
            raise
        with warnings.catch_warnings(action="ignore", category=TableNote):  # the widget shows them
            self.next()  # so that a fault in the options shows now

    @property
    def table(self) -> pd.DataFrame:
        """The table with every answer so far."""
        return self._answers.apply(self._answers.load())

    @property
    def remaining(self) -> int:
        return max(0, self.budget - sum(answer.how != "skipped" for answer in self._mine()))

    @property
    def auditing(self) -> bool:
        """Whether the next row is a random one."""
        return 0 < self.remaining <= self._audit_left()

    def next(self, n: int = 1) -> pd.Index:
        """The rows to label next. A batch stops where the audit starts."""
        table, audited = self.table, self._rows("audit")
        task = self._labels(table).task if len(audited) else self._options.get("task")
        table[self.label] = table[self.label].mask(table.index.isin(audited))  # they steer nothing
        budget = self.remaining if self.auditing else max(0, self.remaining - self._audit_left())
        options = self._options | {"task": task, "strategy": self.strategy, "audit": self.auditing}
        return suggest(table, self.label, budget, n, skip=self._rows("audit", "skipped"), **options)

    def answer(self, answers: Mapping[Any, Any]) -> None:
        """Save {row: label}. A label of None skips the row, at no cost."""
        places = positions(self._answers.table, list(answers.keys()), "answer")
        drawn = self.next(self.remaining) if self.auditing else []  # no other row is a random one
        hows = ["audit" if row in drawn else "chosen" for row in self._answers.table.index[places]]
        self._save(pd.Series([as_text(a) for _, a in answers.items()], places), hows)

    def undo(self) -> Any:
        """Take back the last answer or skip. Returns its row, or None."""
        answers = self._answers.load()
        mine = [number for number, answer in enumerate(answers) if answer.label == self.label]
        if not mine:
            return None
        place = self._answers.locate(answers)[mine[-1]]
        self._answers.save(answers[: mine[-1]] + answers[mine[-1] + 1 :])
        return None if place < 0 else self._answers.table.index[place]

    def export(self, path: str | Path, n: int = 10) -> pd.Index:
        """Write the next n rows to a new .xlsx or .csv file, with an empty label column."""
        rows = self.next(n)
        if rows.empty:
            raise ValueError("There is no row to export: the budget is spent, or none is left.")
        places = positions(self._answers.table, rows, "export")
        write_batch(Path(path).expanduser(), self._answers, self.label, places, self.auditing)
        return rows

    def collect(self, path: str | Path) -> int:
        """Save the labels in an exported file, and count them. To correct one, collect it again."""
        texts, hows, point = read_batch(Path(path).expanduser(), self._answers, self.label)
        self._save(texts, hows, point)
        return len(texts)

    def fit(self) -> TableModel:
        """The model of the labels so far, scored on the audit rows if there are any."""
        return fit(self.table, self.label, audit=self._rows("audit"), **self._options)

    def __repr__(self) -> str:
        return f"Labeller({self.label!r}, {self.remaining} of {self.budget} labels left)"

    def _ipython_display_(self) -> None:
        from IPython.display import display

        from fbal.labelling.widget import Panel  # ipywidgets is slow to import

        display(Panel(self))

    def _save(self, texts: pd.Series, hows: list[str], point: bool = True) -> None:
        """Write answers, indexed by position, unless they would spoil the label column."""
        texts = texts.astype("string").rename(self.label)
        texts = texts.mask(texts.isin(listed(self._reading.get("missing", MISSING))), "")
        if self._options.get("classes") is None and self._options.get("task") != "classification":
            texts = _plain_numbers(texts, point, self._reading.get("decimal"))
        answers = self._answers.load()
        places = zip(answers, self._answers.locate(answers), strict=True)
        earlier = {p: number for number, (a, p) in enumerate(places) if a.label == self.label}
        for (place, text), how in zip(texts.items(), hows, strict=True):
            answer = self._answers.new(self.label, text, how if text else "skipped", place)
            if place not in earlier:
                answers.append(answer)
            elif text:  # a skip never wipes out a label
                if answers[earlier[place]].answer:  # a correction is no new draw
                    answer.how = answers[earlier[place]].how
                answers[earlier[place]] = answer
        self._labels(self._answers.apply(answers))
        self._answers.save(answers)

    def _labels(self, table: pd.DataFrame) -> Labels:
        return read_labels(table, self.label, *map(self._options.get, ("task", "classes")))

    def _mine(self) -> list[Answer]:
        return [answer for answer in self._answers.load() if answer.label == self.label]

    def _audit_left(self) -> int:
        return max(0, self.audit - sum(answer.how == "audit" for answer in self._mine()))

    def _rows(self, *hows: str) -> pd.Index:
        answers = self._answers.load()
        places = zip(answers, self._answers.locate(answers), strict=True)
        wanted = [p for a, p in places if p >= 0 and a.label == self.label and a.how in hows]
        return self._answers.table.index[wanted]


def _plain_numbers(texts: pd.Series, point: bool, decimal: str | None) -> pd.Series:
    """3,71 becomes 3.71. All that is not a bare number stays as it was typed."""
    typed = texts[texts.str.fullmatch(r"-?[\d.,]*\d") & texts.str.contains("[.,]")]
    try:
        numbers = parse_numbers({0: typed}, point, decimal).get(0, typed)
    except ValueError:
        raise ValueError(
            f"The decimal mark is unclear in {', '.join(map(repr, typed[:5]))}. Write one mark and "
            "no thousands separator, and add a zero after three decimals. Nothing was saved."
        ) from None
    return numbers.map(as_text).combine_first(texts).reindex(texts.index)
