"""The table within a grid: the cells under its header, without titles, blanks or notes."""

import re
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fbal.tables.checks import check_table
from fbal.tables.grid import TOP_ROWS, Grid, read_grid
from fbal.tables.values import NUMBER_LIKE

WORD = re.compile(r"(?!(n/?a|nan|null|inf)$)[^\W\d]", re.IGNORECASE)  # and no number's stand-in
TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
MIN_ROWS_FOR_NOTE = 5  # with fewer, an odd last row does not stand out
MIN_SHORT_SHARE = 0.1  # of the rows; if fewer are short, that is a slip and not the file's habit


def read_cells(
    path: Path, *, header: int | None = None, separator: str | None = None
) -> tuple[pd.DataFrame, bool]:
    """The cells, and whether this form of file writes a decimal point as a rule."""
    grid = under_header(read_grid(path, None, None, separator), header)
    return grid.cells, grid.decimal_point


def under_header(grid: Grid, header: int | None) -> Grid:
    """The rows below the header, under its names, without blanks or copies. It uses up the grid."""
    filled = _filled(grid.cells)
    rows = filled.index[filled.any(axis=1)]
    if rows.empty:
        raise ValueError("It is empty.")
    if header is not None and header not in rows:
        raise ValueError(f"Row {header} is empty or absent.")
    top = header or _find_header(grid.cells.loc[rows[:TOP_ROWS]])
    names = grid.cells.loc[top]
    used = filled.columns[filled.loc[top:].any()]

    rows = rows[rows > top].difference(_copies(grid.cells, names[used]))
    if len(rows) > 1 and _is_underline(grid.cells, rows[0]):
        rows = rows[1:]
    if rows.empty:
        raise ValueError(f"It has no rows below its header, which is row {top}.")
    cells, filled = _take(grid, rows, used), filled.loc[rows]
    _check_last_row(cells, filled, grid.lengths)
    _check_lengths(cells, filled, grid.lengths, top)

    # pandas and R write a first column of row numbers with no name.
    unnamed = ["unnamed", *(f"unnamed {place}" for place in used[1:])]
    cells.columns = [name or other for name, other in zip(names[used], unnamed, strict=True)]
    if header is None:
        _check_header_is_no_data(cells, top)
    check_table(cells)
    return replace(grid, cells=cells)


def _filled(cells: pd.DataFrame) -> pd.DataFrame:
    by_column = [pc.binary_length(pa.array(column)).to_numpy() > 0 for _, column in cells.items()]
    return pd.DataFrame(dict(zip(cells.columns, by_column, strict=True)), cells.index)


def _take(grid: Grid, rows: pd.Index, places: pd.Index) -> pd.DataFrame:
    """Some rows and columns, without ever holding their text twice."""
    if rows[-1] - rows[0] == len(rows) - 1:
        return grid.cells.loc[rows[0] : rows[-1], places]  # a slice copies nothing
    columns, grid.cells = dict(grid.cells.items()), pd.DataFrame()
    return pd.DataFrame({place: columns.pop(place).loc[rows] for place in places}, copy=False)


def _find_header(top_rows: pd.DataFrame) -> int:
    """The first row that is over half as full as the fullest, unless it is a title."""
    cells, rows = top_rows.to_numpy(object), top_rows.index
    filled = cells != ""
    counts = filled.sum(axis=1)
    ends = filled.cumsum(axis=1).argmax(axis=1)
    all_but_first = filled[:, 1:].all(axis=1)  # as above the row numbers that pandas and R write
    full = np.flatnonzero((counts > counts.max() / 2) | all_but_first)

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


def _copies(cells: pd.DataFrame, names: pd.Series) -> pd.Index:
    """The rows that repeat the header, as when files are joined end to end."""
    rows = cells.index[cells[names.index[0]] == names.iloc[0]]
    for place, name in names.items():
        if len(rows) > 1:  # one is the header itself
            rows = rows[cells.loc[rows, place] == name]
    return rows if len(names) > 1 else rows[:0]  # a lone name may well be a value too


def _is_underline(cells: pd.DataFrame, row: int) -> bool:
    """Only dashes, as under a printed header. In a column of + and -, a dash comes again."""
    return all(
        not cell.strip("-") and (cells[place] == cell).sum() == 1
        for place, cell in cells.loc[row].items()
        if cell
    )


def _check_lengths(
    cells: pd.DataFrame, filled: pd.DataFrame, all_lengths: pd.Series, top: int
) -> None:
    """Rows may leave off empty cells at their ends. Any other difference shifts or loses cells."""
    lengths, n_names = all_lengths[cells.index], min(all_lengths[top], cells.columns[-1])
    wrong = filled.loc[:, n_names + 1 :].any(axis=1)
    if (short := lengths < n_names).any():
        lacks_one = lengths == n_names - 1
        # A note, or a row that was cut off, has one cell or ends where no other row does.
        wrong |= short & ~lacks_one & ((lengths == 1) | ~lengths.duplicated(keep=False))
        if short.mean() < MIN_SHORT_SHARE or _end_in_last_column(cells, lacks_one):
            wrong |= short
    if wrong.any():
        raise ValueError(
            f"Row {wrong.idxmax()} has {lengths[wrong.idxmax()]} cells, but the header in row "
            f"{top} has {all_lengths[top]}. Give the row one cell for each name, with quotes "
            "around any that holds a separator, or delete it if it is a note."
        )


def _end_in_last_column(cells: pd.DataFrame, short: pd.Series) -> bool:
    """If short rows end in words that only the last column holds, they lack an earlier cell."""
    if cells.shape[1] == 1 or not short.any():
        return False
    before, last = cells.iloc[:, -2], cells.iloc[:, -1]
    only_in_last = set(last.unique()) - set(before[~short].unique())
    endings = set(before[short].unique())
    return endings <= only_in_last and all(map(WORD.match, endings))


def _check_last_row(cells: pd.DataFrame, filled: pd.DataFrame, lengths: pd.Series) -> None:
    """Totals and notes below a table are not rows of it."""
    rows, last = cells.index, cells.index[-1]
    first_column = cells[filled.any().idxmax()]
    first_cell = first_column[last]
    if TOTAL.fullmatch(first_cell) and (first_column == first_cell).sum() == 1:
        raise ValueError(f"Row {last} is a row of totals. Delete it.")
    if len(rows) <= MIN_ROWS_FOR_NOTE or NUMBER_LIKE.fullmatch(first_cell):
        return
    only_lone_cell = rows[filled.sum(axis=1) == 1].tolist() == [last]
    after_only_gap = rows[1:][np.diff(rows) > 1].tolist() == [last]
    if only_lone_cell and (lengths[last] == 1 or after_only_gap):
        raise ValueError(
            f"Row {last} looks like a note below the table. Delete it, or fill in its cells."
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
            f"Row {top} looks like data or a comment, not column names. Add a row of names, or "
            f"pass their row's number, as in header={top}. If cells are cut wrongly, pass "
            "separator=."
        )
