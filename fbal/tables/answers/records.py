"""What the log keeps of a row, so as to know it again: its cells, and which of them is its id."""

import json
import re
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_any_real_numeric_dtype

from fbal.tables.columns import as_text
from fbal.tables.source import Source

INDEX = "(index)"  # the name of a Parquet file's index, if it has none
ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|uuid|key|no|nr|number)\.?$)|[a-z]I[dD]$")
ROW_NUMBER_NAME = re.compile(r"(?i)^unnamed|^\(?index\)?$|^row$|^#$")
FEW = 50  # cells that are quicker to fetch one by one
SAMPLED = 16  # rows whose cells tell one version of a table from another
FEWEST_CODES = 20  # in fewer rows, words that all differ may be chance


@dataclass(frozen=True)
class Record:
    cells: dict[str, str]  # each value, `as_text`
    written: dict[str, str] | None  # the file's own spellings, where they differ
    position: int
    rows: int  # the table's length
    key: list[str]
    counter: bool  # whether the key may be only a row number
    version: int = 0  # shared by the records that were taken from the same state of the table
    witnesses: list["Record"] = field(default_factory=list)  # rows that a renumbering would move

    def to_json(self) -> str:
        return json.dumps(self, ensure_ascii=False, default=vars)

    @classmethod
    def from_json(cls, text: str) -> "Record":
        fields = json.loads(text)
        return cls(**fields | {"witnesses": [cls(**own) for own in fields.get("witnesses", [])]})

    def spelling(self, column: str) -> str | None:
        return None if self.written is None else self.written.get(column, self.cells[column])

    def __str__(self) -> str:
        shown = self.key or list(self.cells)[:3]
        return ", ".join(f"{name} {self.cells[name][:30]!r}" for name in shown)


def cells_at(column: pd.Series, positions: Sequence[int]) -> list[object]:
    if len(positions) <= FEW:  # Arrow copies a whole column to `take` from it
        return [column.array[position] for position in positions]
    return list(column.array.take(np.asarray(positions)))


class Rows:
    """A table's columns but for its labels, with a stored index as columns too."""

    def __init__(self, source: Source, labels: Collection[str]) -> None:
        table = source.table
        self.labels, self.length = set(labels), len(table)
        self.values: dict[str, pd.Series] = {}
        self.written: dict[str, pd.Series] = {}
        if not isinstance(table.index, pd.RangeIndex) or table.index.name:
            for level, name in enumerate(table.index.names):
                name = f"{INDEX}{level or ''}" if name is None else str(name)  # noqa: PLW2901
                self.values[name] = pd.Series(table.index.get_level_values(level))
        self.index = list(self.values)
        for name in table.columns.difference(list(labels), sort=False):
            self.values[name] = table[name]
            if source.cells is not None:
                self.written[name] = source.cells[name].fillna("")

    @cached_property
    def filled(self) -> list[str]:
        """An empty column is left out of a record, as it may be for notes."""
        return [name for name, column in self.values.items() if column.notna().any()]

    @cached_property
    def own_key(self) -> list[str]:
        """The id that the table has by its looks: an index, a name such as "id", or codes."""
        named = [name for name in self.filled if ID_NAME.search(name)]
        numbering = [name for name in self.filled if ROW_NUMBER_NAME.search(name)]
        coded = [name for name in self.filled if self._holds_codes(name)]
        found = [[name] for name in [*named, *coded, *numbering] if self._is_id(name)]
        if self.index and self.fault_of_key(self.index) is None:
            found.insert(0, self.index)
        return min(found, key=self._is_counter, default=[])  # a true id before a row number

    @cached_property
    def _own_key_is_counter(self) -> bool:
        return self._is_counter(self.own_key)

    def fault_of_key(self, key: Sequence[str]) -> str | None:
        """Why these columns do not tell every row apart."""
        ids = pd.DataFrame({name: self.values[name].array for name in key})
        if (empty := ids.isna().all(axis=1)).any():
            return f"it is empty in {empty.sum():,} of the rows"
        if (repeated := ids.duplicated()).any():
            return f"{', '.join(map(as_text, ids.iloc[repeated.argmax()]))!r} is repeated"
        return None

    @cached_property
    def _version(self) -> int:
        sample = range(0, self.length, 1 + self.length // SAMPLED)
        return zlib.crc32(json.dumps([self.length, [r.cells for r in self.plain(sample)]]).encode())

    def records(self, positions: Sequence[int]) -> list[Record]:
        """The records to store. Under a row number, each has its neighbours and the two ends."""
        last, witnessed = self.length - 1, self._own_key_is_counter
        around = [
            sorted({0, max(at - 1, 0), min(at + 1, last), last} - {at}) if witnessed else []
            for at in positions
        ]
        wanted = sorted(set(positions).union(*around))
        plain = {one.position: replace(one, version=self._version) for one in self.plain(wanted)}
        return [
            replace(plain[at], witnesses=[plain[other] for other in others])
            for at, others in zip(positions, around, strict=True)
        ]

    def plain(self, positions: Sequence[int]) -> list[Record]:
        """The rows' cells, with no version and no witnesses."""
        cells = {
            name: [as_text(value) for value in cells_at(self.values[name], positions)]
            for name in self.filled
        }
        written = {
            name: list(map(str, cells_at(self.written[name], positions)))
            for name in self.filled
            if name in self.written
        }
        return [
            Record(
                cells={name: column[line] for name, column in cells.items()},
                written={k: own[line] for k, own in written.items() if own[line] != cells[k][line]}
                if written
                else None,
                position=int(position),
                rows=self.length,
                key=self.own_key,
                counter=self._own_key_is_counter,
            )
            for line, position in enumerate(positions)
        ]

    def counts_in_order(self, name: str) -> bool:
        """Whether the column goes up by one from each row to the next."""
        return bool((np.diff(self._serial_numbers(name)) == 1).all())

    def _is_id(self, name: str) -> bool:
        column = self.values[name]
        whole = is_any_real_numeric_dtype(column) and (column % 1 == 0).all()
        return (whole or infer_dtype(column) == "string") and self.fault_of_key([name]) is None

    def _holds_codes(self, name: str) -> bool:
        """Single words with a letter and a digit, such as S17 or img_004.png."""
        column = self.values[name]
        if self.length < FEWEST_CODES or infer_dtype(column) != "string":
            return False
        code = r"\S*([A-Za-z]\S*\d|\d\S*[A-Za-z]\S*\d)\S*"
        parts = (column.head(100), column)  # most columns fail early
        return all(part.astype("string").str.fullmatch(code).fillna(False).all() for part in parts)

    def _is_counter(self, key: list[str]) -> bool:
        if len(key) != 1 or not self.length:
            return False
        numbers = self._serial_numbers(key[0])
        unnamed = ROW_NUMBER_NAME.search(key[0]) and np.isfinite(numbers).all()
        return bool(unnamed or np.ptp(numbers) == self.length - 1)

    def _serial_numbers(self, name: str) -> np.ndarray:
        """7 for an id of 7 or of S007, and NaN for one that does not end in a number."""
        column = self.values[name]
        if not is_any_real_numeric_dtype(column):
            digits = column.astype("string").str.replace(r"^.*\D", "", regex=True)
            column = pd.to_numeric(digits, errors="coerce")
        return column.to_numpy(float, na_value=np.nan)
