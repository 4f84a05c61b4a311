"""Columns of text as numbers, however they are written. What has two readings is refused."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fbal.tables.values import CellError, first_appearances, matches, refuse_strays, replaced

NO_NUMBER = r"(?i)n/?a|\?|nan|null|-|#[a-z/0]+[!?]?"  # missing too, in a column of numbers
INFINITY = r"(?i)[-+]?inf(inity)?"
CODE = r"0\d+|\d{16,}"  # as a number, it would lose its first or its last digits
CURRENCY = r"[A-Z]{0,2}\$|[€£¥₹₩₽₺₪]"
UNIT = CURRENCY + r"|%| [A-Za-zµ°]{1,3}$"
# A mix of these is a fault. A mix of other words may be classes, as in "1 Yes" and "2 No".
MEASURE = r" ?[$€£¥%]| ([kcmµn]?[mglLsVW]|[kMGT]B|lbs?|oz|in|ft|mi|min|h|°[CF]|EUR|USD|GBP)$"
NUMBERS = {  # by decimal mark
    mark: rf"[-+]?((\d+|[1-9]\d{{0,2}}([{thousands} '’]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
    r"([eE][-+]?\d{1,3})?"
    for mark, thousands in (".,", ",.")
}
ACCOUNTANTS_MINUS = r"^\(([\d., ]+)\)$|^([\d., ]+)-$"  # (5) and 5-
SECTION = r"\d+\.([1-4]?\d)"  # as chapters and versions are numbered
SAMPLE_SIZE = 30  # the cells that show which way of reading a column is worth a try

# A column's numbers under each decimal mark that fits all of it. Empty if it holds other text.
Readings = dict[str, np.ndarray]


def parse_numbers(
    columns: dict[Hashable, pd.Series], point: bool, decimal: str | None
) -> dict[Hashable, pd.Series]:
    """The columns that hold numbers. Where 1,234 has two readings, the other columns decide."""
    readings = {name: _readings(column) for name, column in columns.items()}
    proven = {mark for found in readings.values() if len(found) == 1 for mark in found}
    numbers = {}
    for name, found in readings.items():
        if not found:
            continue
        column, mark = columns[name], next(iter(found))
        if len(found) == 2:
            differ = (found["."] != found[","]) & np.isfinite(found["."])
            if differ.any():
                mark = decimal or _usual_mark(column[differ], point, proven)
        if decimal is None and mark == ".":
            _refuse_sections(column)
        numbers[name] = pd.Series(found[mark], column.index, copy=False)
    return numbers


def _usual_mark(unclear: pd.Series, point: bool, proven: set[str]) -> str:
    """The mark of the other columns, and of this form of file, if they agree."""
    usual = {"."} if point and unclear.str.contains(".", regex=False).all() else set()
    if len(marks := usual | proven) != 1:
        raise CellError(unclear, 'could be thousands or a fraction. Pass decimal="." or ","')
    return marks.pop()


def _readings(column: pd.Series) -> Readings:
    if found := _plain_readings(pa.array(column)):
        return found
    if not matches(column, rf"\W*({CURRENCY})?\W*\d.*").any():
        return {}
    codes, values = first_appearances(column)
    found = _written_readings(values)
    return {mark: np.append(numbers, np.nan)[codes] for mark, numbers in found.items()}


def _plain_readings(cells: pa.Array) -> Readings:
    """Numbers as programs write them, in one quick pass. Empty if there is anything else."""
    sample = _sample(cells)
    marks = [mark for mark in NUMBERS if all(re.fullmatch(NUMBERS[mark], cell) for cell in sample)]
    if not sample or not marks:
        return {}
    if marks == [","] and pc.any(pc.match_substring(cells, ".")).as_py():
        return {}
    with_points = pc.replace_substring(cells, ",", ".") if marks == [","] else cells
    try:
        # Both marks fit the sample, so only whole numbers are sure to have one reading.
        numbers = with_points.cast(pa.int64() if len(marks) == 2 else pa.float64())
    except pa.ArrowInvalid:
        return {}
    numbers = numbers.to_numpy(zero_copy_only=False).astype(float, copy=False)
    # The cast also takes codes and hexadecimal, which are text.
    whole = cells.filter(numbers == np.floor(numbers))
    if pc.any(pc.match_substring_regex(whole, rf"^({CODE})$|^0[xX]")).as_py():
        return {}
    return dict.fromkeys(marks, numbers)


def _written_readings(column: pd.Series) -> Readings:
    """Numbers as people write them: with thousands marks, a unit, or an accountant's minus."""
    infinite = matches(column, INFINITY)
    finite = ~infinite & ~matches(column, NO_NUMBER)
    written = column[finite]
    if written.empty or matches(written, CODE).any():
        return {}
    spaced = replaced(replaced(written, "−", "-"), "[\u00a0\u202f]", " ")
    bare = _without_unit(spaced)
    bare = replaced(bare, "^-$", "0")  # beside a currency, a dash is an accountant's zero
    bare = replaced(bare, ACCOUNTANTS_MINUS, r"-\1\2")
    fits = {mark: matches(bare, pattern) for mark, pattern in NUMBERS.items()}
    found = {}
    for mark in (mark for mark, fit in fits.items() if fit.all()):
        digits = replaced(replaced(bare, rf"[^-+\deE{mark}]+"), ",", ".")
        found[mark] = np.full(len(column), np.nan)
        found[mark][finite] = pa.array(digits).cast(pa.float64())
        found[mark][infinite] = [float(cell) for cell in column[infinite]]
    if not found:
        best = max(fits.values(), key=np.count_nonzero)
        refuse_strays(written, fits["."] | fits[","], best, "numbers")
        _refuse_mixed_units(spaced)
    return found


def _without_unit(column: pd.Series) -> pd.Series:
    """The first cell's unit is taken off, if every cell has it."""
    unit = re.search(UNIT, column.iloc[0])
    if unit is None:
        return column
    pattern = f"{unit[0]}$" if unit[0].startswith(" ") else f"{re.escape(unit[0])} *"
    if not matches(column, f".*{pattern}.*").all():
        return column
    return replaced(column, pattern).str.strip()


def _refuse_mixed_units(column: pd.Series) -> None:
    amount = r"[-+]?\d[\d., ]*"
    if matches(column, rf"-?({CURRENCY})? ?{amount}({MEASURE})?").all():
        units = replaced(column, r"[-+\d., ]+")
        if (other := units != units.iloc[0]).any():
            raise CellError(column[other], f"has another unit than {column.iloc[0]!r}. Use one")


def _refuse_sections(column: pd.Series) -> None:
    """As numbers, the classes 1.1 and 1.10 would become one."""
    if all(re.fullmatch(SECTION, cell) for cell in _sample(pa.array(column))):
        tenths = column[matches(column, r"\d+\.10")]
        merged = tenths[tenths.str.removesuffix("0").isin(column.dropna().unique())]
        if len(merged) and matches(column, SECTION).all():
            other = merged.iloc[0].removesuffix("0")
            raise CellError(merged, f'may differ from {other!r}. If not, pass decimal="."')


def _sample(cells: pa.Array) -> list[str]:
    return cells.slice(0, 10 * SAMPLE_SIZE).drop_null()[:SAMPLE_SIZE].to_pylist()
