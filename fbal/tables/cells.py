"""A grid's table: cells of text under their header, indexed by the file's row numbers."""

import re
from itertools import dropwhile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fbal.tables.checks import check_table
from fbal.tables.grid import TOP_ROWS, Grid, read_grid

NUMBER_LIKE = re.compile(r"[-+]?[\d.,]*\d[.,]?")
WORD = re.compile(r"(?!(n/?a|nan|null|inf)$)[^\W\d]", re.IGNORECASE)  # and no number's stand-in
MIN_ROWS_FOR_NOTE = 5  # with fewer, an odd last row does not stand out
TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


def read_cells(
    path: Path, *, header: int | None = None, separator: str | None = None
) -> tuple[pd.DataFrame, bool]:
    """The cells, and whether this form of file writes a decimal point as a rule."""
    grid = read_grid(path, None, None, separator)
    return under_header(grid, header), grid.decimal_point


def under_header(grid: Grid, header: int | None) -> pd.DataFrame:
    """The rows below the header, without blanks or copies of the header. It uses up the grid."""
    filled = np.array([pc.binary_length(column).to_numpy() > 0 for column in grid.columns])
    if not filled.any():
        raise ValueError("It is empty.")
    rows = np.flatnonzero(filled.any(axis=0))
    if header is not None and header - 1 not in rows:
        raise ValueError(f"Row {header} is empty or absent.")
    top = _find_header(grid, rows[:TOP_ROWS]) if header is None else header - 1

    names = _row(grid, top)
    rows = np.setdiff1d(rows[rows > top], _copies(grid, names), assume_unique=True)
    if len(rows) > 1 and _is_rule(grid, rows[0]):
        rows = rows[1:]
    if not len(rows):
        raise ValueError(f"It has no rows below its header, which is row {top + 1}.")
    used = np.flatnonzero(filled[:, top:].any(axis=1))
    n_names = min(grid.lengths[top], used[-1] + 1)
    _check_lengths(grid, filled, top, rows, n_names)
    _check_last_row(grid, filled, rows)

    for place in used:  # in place, so that the text is never held twice
        grid.columns[place] = _take(grid.columns[place], rows)
    columns = [pd.array(grid.columns[place], "string[pyarrow]") for place in used]
    cells = pd.DataFrame(dict(enumerate(columns)), index=rows + 1, copy=False)
    # pandas and R write a first column of row numbers with no name.
    unnamed = ["unnamed", *(f"unnamed {place + 1}" for place in used[1:])]
    cells.columns = [names[place] or other for place, other in zip(used, unnamed, strict=True)]
    if header is None:
        _check_header_is_no_data(cells, top)
    check_table(cells)
    return cells


def _find_header(grid: Grid, rows: np.ndarray) -> int:
    """The first row that is over half as full as the fullest, unless it is a title."""
    cells = np.array([column.take(rows).to_pylist() for column in grid.columns], dtype=object).T
    filled = cells != ""
    counts = filled.sum(axis=1)
    ends = filled.cumsum(axis=1).argmax(axis=1)
    full = np.flatnonzero(counts > counts.max() / 2)

    def may_be_title(place: int) -> bool:
        is_comment, blank_below = cells[place, 0].startswith("#"), rows[place] + 1 not in rows
        return is_comment or blank_below or ends[place] < ends.max()

    # A title can be as full as a header. The row after it then has words above the numbers.
    after_titles = next(dropwhile(may_be_title, full.tolist()), full[0])
    if after_titles != full[0] and _has_words_above_numbers(cells[after_titles:]):
        return rows[after_titles]
    return rows[full[0]]


def _has_words_above_numbers(cells: np.ndarray) -> bool:
    """The first row holds a name and no number, and that name's column is otherwise numbers."""
    numbers = np.vectorize(lambda cell: bool(NUMBER_LIKE.fullmatch(cell)))(cells)
    number_columns = numbers[1:].any(axis=0) & (numbers[1:] | (cells[1:] == "")).all(axis=0)
    return not numbers[0].any() and any(map(WORD.match, cells[0, number_columns]))


def _copies(grid: Grid, names: list[str]) -> np.ndarray:
    """The rows that repeat the header, as when files are joined end to end."""
    rows = np.flatnonzero(pc.equal(grid.columns[0], names[0]))
    for column, name in zip(grid.columns[1:], names[1:], strict=True):
        if len(rows) > 1:
            rows = rows[np.flatnonzero(pc.equal(column.take(rows), name))]
    return rows if len(names) > 1 else rows[:0]  # a lone name may well be a value too


def _is_rule(grid: Grid, row: int) -> bool:
    """Only dashes, as under a printed header. In a column of + and -, a dash comes again."""
    cells = _row(grid, row)
    return not "".join(cells).strip("-") and all(
        pc.equal(column, cell).true_count == 1
        for column, cell in zip(grid.columns, cells, strict=True)
        if cell
    )


def _check_lengths(
    grid: Grid, filled: np.ndarray, top: int, rows: np.ndarray, n_names: int
) -> None:
    """A row may leave off empty cells at its end. Any other difference shifts or loses cells."""
    lengths = grid.lengths[rows]
    too_long = np.any(filled[n_names:, rows], axis=0)
    # A note, or a row that was cut off, has one cell or ends where no other row does.
    is_rare = np.bincount(lengths)[lengths] == 1
    cut_off = (lengths < n_names - 1) & (is_rare | (lengths == 1))
    shifted = lengths == n_names - 1
    if shifted.any():
        shifted &= _end_in_last_column(grid, rows[shifted], rows[~shifted], n_names - 1)
    if len(wrong := rows[too_long | cut_off | shifted]):
        raise ValueError(
            f"Row {wrong[0] + 1} has {grid.lengths[wrong[0]]} cells, but the header in row "
            f"{top + 1} has {grid.lengths[top]}. Give the row one cell for each name, with quotes "
            "around any that holds a separator, or delete it if it is a note."
        )


def _end_in_last_column(grid: Grid, short: np.ndarray, full: np.ndarray, last: int) -> bool:
    """If short rows end in words that only the last column holds, they lack an earlier cell."""

    def values(place: int, rows: np.ndarray) -> set[str]:
        return set(grid.columns[place].take(rows).unique().to_pylist())

    only_in_last = values(last, full) - values(last - 1, full)
    endings = values(last - 1, short)
    return endings <= only_in_last and all(map(WORD.match, endings))


def _check_last_row(grid: Grid, filled: np.ndarray, rows: np.ndarray) -> None:
    """Totals and notes below a table are not rows of it."""
    last = rows[-1]
    first_column = grid.columns[filled[:, rows].any(axis=1).argmax()]
    first_cell = first_column[last]
    if TOTAL.fullmatch(first_cell.as_py()) and pc.equal(first_column, first_cell).true_count == 1:
        raise ValueError(f"Row {last + 1} is a row of totals. Delete it.")
    only_lone_cell = rows[filled.sum(axis=0)[rows] == 1].tolist() == [last]
    only_short_row = rows[grid.lengths[rows] == 1].tolist() == [last]
    after_only_gap = rows[1:][np.diff(rows) > 1].tolist() == [last]
    is_apart = only_short_row or (only_lone_cell and after_only_gap)
    if is_apart and len(rows) > MIN_ROWS_FOR_NOTE and not NUMBER_LIKE.fullmatch(first_cell.as_py()):
        raise ValueError(
            f"Row {last + 1} looks like a note below the table. Delete it, or fill in its cells."
        )


def _check_header_is_no_data(cells: pd.DataFrame, top: int) -> None:
    first_rows = cells.head(TOP_ROWS).to_numpy(object)
    like_data = [
        name.startswith("unnamed ") or bool(NUMBER_LIKE.fullmatch(name)) or name in column
        for name, column in zip(cells.columns, first_rows.T, strict=True)
    ]
    is_comment = cells.columns[0].startswith("# ") and not any(
        map(NUMBER_LIKE.fullmatch, first_rows[0])
    )
    if is_comment or (len(like_data) > 1 and np.mean(like_data) > 0.5):
        raise ValueError(
            f"Row {top + 1} looks like data or a comment, not column names. Add a row of names, or "
            f"pass their row's number, as in header={top + 1}. If cells are cut wrongly, pass "
            "separator=."
        )


def _row(grid: Grid, row: int) -> list[str]:
    return [column[row].as_py() for column in grid.columns]


def _take(column: pa.Array, rows: np.ndarray) -> pa.Array:
    is_one_run = rows[-1] - rows[0] == len(rows) - 1  # a slice copies nothing
    return column.slice(rows[0], len(rows)) if is_one_run else column.take(rows)
