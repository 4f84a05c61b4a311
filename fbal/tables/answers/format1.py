"""Answers format 1: a CSV file of answers, and the tickets of its batches. It is only ever read."""

import hashlib
import json
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype, is_datetime64_any_dtype

from fbal.tables.answers.records import Record
from fbal.tables.cells import read_cells
from fbal.tables.columns import distinct
from fbal.tables.writing import unquote

TICKET = re.compile(r"(?P<how>chosen|audit)-(?P<position>\d+)-(?P<hash>[0-9a-f]{1,16})")


class Line(NamedTuple):
    column: str
    label: str
    how: str  # chosen, audit or skipped
    record: Record
    ticket: str  # a hash of the line, by which the log knows that it has taken it in


def path_of(table: Path) -> Path:
    return table.with_name(f"{table.stem}.answers.csv")


def read_lines(table: Path) -> list[Line]:
    """The answers in the file beside a table, oldest first."""
    if not (path := path_of(table)).exists():
        return []
    try:
        separator = ";" if b"format;" in path.read_bytes()[:16] else ","  # as spreadsheets save it
        lines = read_cells(path, header=1, separator=separator)[0].fillna("").to_dict("records")
        if not any(int(line["format"]) > 1 for line in lines):
            return [_parse(line) for line in lines]
    except (KeyError, TypeError, ValueError) as error:
        fix = "Mend it, or move it away to start again."
        raise ValueError(f"{path.name} is not an answers file: {error}. {fix}") from error
    raise ValueError(f"{path.name} is from a newer fbal. Upgrade to open it.")


def _parse(line: dict[str, str]) -> Line:
    column, label, how = (unquote(line[name]) for name in ("label", "answer", "how"))
    cells, position = dict(json.loads(line["cells"])), int(line["position"])
    content = json.dumps([column, label, how, position, cells]).encode()
    record = Record(cells, written=None, position=position, rows=0, key=[], counter=False)
    return Line(column, label, how, record, hashlib.sha256(content).hexdigest()[:20])


def ticket_hashes(table: pd.DataFrame) -> np.ndarray:
    """The hash in each row's ticket. Fractions went into it with single precision."""
    parts = {}
    for name, column in table.items():
        if is_any_real_numeric_dtype(column):
            exact = column.to_numpy(float, na_value=np.nan)
            rounded = exact.clip(-1e38, 1e38).astype(np.float32)
            parts[name] = np.nan_to_num(np.where(exact % 1 == 0, exact, rounded), nan=np.pi) + 0.0
        elif is_datetime64_any_dtype(column):
            parts[name] = pd.to_datetime(column, utc=True).dt.as_unit("s").array
        else:
            codes, texts = distinct(column)
            parts[name] = pd.util.hash_array(texts.to_numpy(object))[codes]
    return pd.util.hash_pandas_object(pd.DataFrame(parts), index=False).to_numpy()
