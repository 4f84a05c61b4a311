"""The answers file beside a table. An answer finds its row by the row's cells."""

import json
import re
import warnings
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype, is_datetime64_any_dtype, is_string_dtype

from fbal.files import write_atomically
from fbal.tables.cells import read_cells
from fbal.tables.checks import TableNote
from fbal.tables.columns import as_text, distinct
from fbal.tables.source import Source

FORMAT = 1


@dataclass
class Answer:
    label: str  # the column
    answer: str
    how: str  # chosen, audit or skipped
    position: int  # from 0, when it was given; it only tells identical rows apart
    cells: dict[str, str]


class Answers:
    """The file is read at each use, so two notebooks that take turns lose nothing."""

    def __init__(self, source: Path, table: pd.DataFrame) -> None:
        self.path, self.table = source.with_name(f"{source.stem}.answers.csv"), table
        self._filled = [name for name, column in table.items() if column.notna().any()]
        self._loaded = b"", list[Answer]()
        self._prints: dict[tuple[str, ...], np.ndarray] = {}

    def load(self) -> list[Answer]:
        if not self.path.exists():
            return []
        if (content := self.path.read_bytes()) != self._loaded[0]:
            self._loaded = content, self._parse(content)
        return list(self._loaded[1])

    def _parse(self, content: bytes) -> list[Answer]:
        try:
            separator = ";" if b"format;" in content[:16] else ","  # a spreadsheet may save it so
            lines = read_cells(self.path, header=1, separator=separator)[0].to_dict("records")
            if any(int(line["format"]) > FORMAT for line in lines):
                raise NotImplementedError
            return [
                Answer(
                    **{name: unquote(line[name]) for name in ("label", "answer", "how")},
                    position=int(line["position"]),
                    cells=dict(json.loads(line["cells"])),
                )
                for line in lines
            ]
        except NotImplementedError:
            raise ValueError(
                f"{self.path.name} is from a newer fbal. Upgrade to open it."
            ) from None
        except (KeyError, TypeError, ValueError) as error:
            fix = "Mend it, or move it away to start again."
            raise ValueError(f"{self.path.name} is not an answers file: {error}. {fix}") from error

    def save(self, answers: list[Answer]) -> None:
        if not answers:
            self.path.unlink(missing_ok=True)
            return
        lines = pd.DataFrame(map(astuple, answers), columns=[f.name for f in fields(Answer)])
        lines["cells"] = [json.dumps(cells, ensure_ascii=False) for cells in lines.cells]
        lines.insert(0, "format", FORMAT)
        write_atomically(self.path, to_csv(lines))

    def new(self, label: str, answer: str, how: str, position: int) -> Answer:
        cells = {str(k): as_text(self.table[k].iloc[position]) for k in self.row_columns(label)}
        return Answer(label, answer, how, int(position), cells)

    def row_columns(self, label: str) -> list[str]:
        return [name for name in self._filled if name != label]

    def prints(self, columns: list[str]) -> np.ndarray:
        """A hash of each row's cells in these columns."""
        if tuple(columns) not in self._prints:
            self._prints[tuple(columns)] = _hash(self.table[columns], self.table)
        return self._prints[tuple(columns)]

    def locate(self, answers: list[Answer]) -> np.ndarray:
        """Each answer's position in the table now, or -1."""
        labels, groups = {answer.label for answer in answers}, dict[Any, list[int]]()
        for number, answer in enumerate(answers):
            shared = tuple(k for k in answer.cells if k in self.table and k not in labels)
            if 2 * len(shared) >= len(answer.cells) and shared:  # too few cells name no row
                groups.setdefault((answer.label, shared), []).append(number)
        places, taken = np.full(len(answers), -1), set[tuple[str, int]]()
        for (label, shared), numbers in groups.items():
            prints = self.prints(list(shared))
            cells = pd.DataFrame([answers[number].cells for number in numbers], columns=shared)
            wanted = _hash(cells, self.table)
            rows = np.flatnonzero(np.isin(prints, wanted))
            if label in self.table:  # among copies, the unlabelled come first
                rows = rows[self.table[label].iloc[rows].notna().to_numpy().argsort(stable=True)]
            copies = pd.Series(rows).groupby(prints[rows]).indices
            for number, own in zip(numbers, wanted, strict=True):
                same = rows[copies.get(own, [])]
                ordered = np.append(same[same == answers[number].position], same)
                places[number] = next((row for row in ordered if (label, row) not in taken), -1)
                taken.add((label, places[number]))
        return places

    def apply(self, answers: list[Answer]) -> pd.DataFrame:
        """The table with the answers in the empty cells of their label columns."""
        table, places, lost, overruled = self.table.copy(deep=False), self.locate(answers), 0, 0
        for label in dict.fromkeys(answer.label for answer in answers):
            own = table.get(label, pd.Series(None, table.index, object))
            codes, texts = distinct(own)
            labels = texts.to_numpy(object)[codes]
            for answer, place in zip(answers, places, strict=True):
                if answer.label == label and answer.answer:
                    lost += place < 0
                    if place >= 0:
                        labels[place] = labels[place] or answer.answer
                        overruled += labels[place] != answer.answer
            column = pd.Series(labels, table.index, object).where(labels != "")
            table[label] = column if own.count() and is_string_dtype(own) else _typed(column)
        for count, fate in [
            (lost, "meet no row, as their rows were changed or removed; they stay in the file"),
            (overruled, "differ from the table's own labels, which are used"),
        ]:
            if count:
                warnings.warn(f"{count} of {self.path.name}'s answers {fate}.", TableNote, 3)
        return table


def with_answers(source: Source) -> pd.DataFrame:
    """The table, with the answers that were saved for it."""
    saved = Answers(source.path, source.table)
    return saved.apply(saved.load())


def to_csv(frame: pd.DataFrame) -> bytes:
    """With a byte-order mark for Excel, and an apostrophe before what it would run as a formula."""

    def quote(cell: Any) -> Any:
        risky = isinstance(cell, str) and not re.fullmatch(r"-[\d.]+", cell)
        return re.sub(r"^(?=[-=+@'\t\r])", "'", cell) if risky else cell

    return frame.map(quote).rename(columns=quote).to_csv(index=False).encode("utf-8-sig")


def unquote(cell: str) -> str:
    return re.sub(r"^'(?=[-=+@'])", "", cell)


def _typed(labels: pd.Series) -> pd.Series:
    known = labels.dropna().drop_duplicates()
    if len(known) and known.isin(["True", "False"]).all():
        return labels.map({"True": True, "False": False}).astype("boolean")
    numbers = pd.to_numeric(known, errors="coerce")
    if len(known) and np.isfinite(numbers).all() and not known.str.match(r"0\d|\d{16}").any():
        return labels.astype(float)
    return labels


def _hash(cells: pd.DataFrame, like: pd.DataFrame) -> np.ndarray:
    """Equal for a row and for its cells as text, even after another program saved the table."""
    parts = {}
    for name, column in cells.items():
        if is_any_real_numeric_dtype(like[name]):
            exact = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
            rounded = exact.clip(-1e38, 1e38).astype(np.float32)  # programs drop the last digits
            parts[name] = np.nan_to_num(np.where(exact % 1 == 0, exact, rounded), nan=np.pi) + 0.0
        elif is_datetime64_any_dtype(like[name]):
            dates = pd.to_datetime(column, format="mixed", errors="coerce", utc=True)
            parts[name] = dates.dt.as_unit("s").array
        else:
            codes, texts = distinct(column)
            parts[name] = pd.util.hash_array(texts.to_numpy(object))[codes]
    return pd.util.hash_pandas_object(pd.DataFrame(parts), index=False).to_numpy()
