"""From what a person typed to a label, and the check that it goes with the other labels."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd

from fbal.tables.answers.job import NAMED, Job, is_number, typed
from fbal.tables.checks import TableNote, note
from fbal.tables.columns import as_text
from fbal.tables.labels import labels_in
from fbal.tables.numbers import parse_numbers

SKIP = "?"
FRACTION = re.compile(r"-?[\d.,]*[.,]\d+")
REPEATS = 50  # of one label: enough for `labels_in` to tell a class from a measurement


class Spelling:
    """The rules of one job's labels. None of them looks at the whole table."""

    def __init__(
        self, job: Job, task: str | None, missing: Collection[str], decimal: str | None
    ) -> None:
        self._job, self._task, self._missing, self._decimal = job, task, missing, decimal
        self._measurable = not job.classes and task != "classification"
        own = set(job.spellings.values())
        self._booleans = bool(own) and own <= {"True", "False"}
        self._numbers = set(filter(is_number, own))  # those seen so far
        self._own_numbers = list(islice(job.spellings, REPEATS)) if own == self._numbers else []

    def labels(self, answers: Iterable[object], point: bool = True) -> list[str]:
        """Each answer as a label, or "" for a skip. `point`: whether 1.234 is a fraction."""
        texts = [as_text(answer) for answer in answers]
        known = {text: self._job.spellings.get(text, text) for text in texts}
        known |= {text: text for text in known if text in self._job.classes}
        new = [t for t in known if t not in self._job.spellings and t not in self._job.classes]
        for text in new:
            if text in self._missing or text == SKIP:
                known[text] = ""
                if text not in ("", SKIP):
                    note(f"{text!r} was taken as a skip. If it is a class, list it in classes=.")
            elif self._booleans and text.lower() in ("true", "false"):
                known[text] = text.capitalize()
            elif self._own_numbers and not is_number(text) and not FRACTION.fullmatch(text):
                known[text] = self._like_the_table(text, point)
        if self._measurable:
            known |= self._fractions([text for text in new if FRACTION.fullmatch(text)], point)
        return [known[text] for text in texts]

    def _like_the_table(self, text: str, point: bool) -> str:
        """9% is 9, in a column of 5% and 7%."""
        column = pd.Series([*self._own_numbers, text], dtype="string", name=self._job.label)
        with suppress(ValueError, KeyError):  # then it stays as it was typed
            numbers = parse_numbers({0: column}, point, self._decimal)[0]
            return as_text(numbers[len(column) - 1])
        return text

    def _fractions(self, texts: list[str], point: bool) -> dict[str, str]:
        """3,71 is 3.71, and 6.50 is 6.5."""
        if point and self._decimal != "," and all(map(is_number, texts)):
            return {}
        column = pd.Series(texts, dtype="string", name=self._job.label)
        try:
            numbers = parse_numbers({0: column}, point, self._decimal) if texts else {}
        except ValueError:
            raise ValueError(
                f"The decimal mark is unclear in {', '.join(map(repr, texts[:5]))}. Write one mark "
                "and no thousands separator, and add a zero after three decimals. Nothing was "
                "saved."
            ) from None
        return dict(zip(texts, map(as_text, numbers[0]), strict=True)) if numbers else {}

    def all_numbers(self, labels: Iterable[str] = ()) -> bool:
        """Whether the job's labels, with these, may be measurements."""
        unseen = {*labels, *(self._job.counts.keys() - self._numbers)}
        self._numbers |= set(filter(is_number, unseen))
        return self._measurable and unseen <= self._numbers

    def check(self, added: Collection[str], removed: Iterable[str] = ()) -> None:
        """Refuse labels that would spoil the column. A spoilt one is open to any correction."""
        counts = self._job.counts
        if all(label in counts for label in added) or self.all_numbers(added):
            return
        after = counts + Counter(added) - Counter(removed)
        if (fault := self.fault(after)) and not (any(removed) and self.fault(counts)):
            raise ValueError(f"{fault} Nothing was saved.")

    def fault(self, counts: Counter[str]) -> str | None:
        """What is wrong with these labels, and which rows have the ones at fault."""
        job = self._job
        labels = [label for label, n in counts.items() for _ in range(min(n, REPEATS))]
        sample = typed(pd.Series(labels, dtype=object)).rename(job.label)
        try:
            with warnings.catch_warnings(action="ignore", category=TableNote):
                labels_in(sample, self._task, list(job.classes) or None)
        except ValueError as error:
            fault = str(error)
        else:
            return None
        for label in [label for label in job.counts if repr(label) in fault][:NAMED]:
            rows = job.source.table.index[np.flatnonzero(job.labels == label)].tolist()
            more = " and others" * (len(rows) > NAMED)
            fault += f" {label!r} is in row {', '.join(map(repr, rows[:NAMED]))}{more}."
        return fault
