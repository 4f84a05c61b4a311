"""Which row of the table, as it is now, a record stands for. In doubt the answer is: none."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype, is_datetime64_any_dtype

from fbal.tables.answers.records import Record, Rows
from fbal.tables.columns import as_text

NOWHERE = -1
FEWEST_DIGITS = 7  # a fraction that another program has cut shorter than this is another number
FEW_EDITS = 2  # a row that differs in more cells than this, and has an exact twin, has moved
# Rows that share an id must agree in this share of their other cells, beyond chance. One edited
# column of two leaves about a half, and another table with the same ids leaves about none.
LEAST_AGREEMENT = 0.3


def locate(
    rows: Rows, records: Sequence[Record], key: list[str], taken: Collection[int], last: np.ndarray
) -> list[int]:
    """Each record's position, or NOWHERE. No two get the same, and none gets a `taken` one.

    `key` is the id that the user named, if any. Of identical rows, those marked in `last` are
    used last.
    """
    places, used = [NOWHERE] * len(records), set[int]()

    def place(number: int, candidates: Iterator[int]) -> None:
        free = (int(row) for row in candidates if row not in used and row not in taken)
        places[number] = next(free, NOWHERE)
        used.add(places[number])

    # Most rows are where they were, and finding them takes no look at the rest of the table.
    inside = [number for number, record in enumerate(records) if record.position < rows.length]
    now = rows.plain([records[number].position for number in inside])
    for number, current in zip(inside, now, strict=True):
        if _unchanged(records[number], current, rows.labels):
            place(number, iter([current.position]))

    # Rows that have stayed are compared too, as they show that the ids still hold.
    changed = {own.version for own, found in zip(records, places, strict=True) if found == NOWHERE}
    compared = [number for number, record in enumerate(records) if record.version in changed]
    for numbers, comparison in _comparisons(rows, records, compared, key):
        queues: dict[int, Iterator[int]] = {}  # shared, so that many copies are walked only once
        candidates = comparison.candidates()[: len(numbers)]
        for number, own in zip(numbers, candidates, strict=True):
            if places[number] == NOWHERE and records[number].position in own:
                place(number, iter([records[number].position]))
        for number, own in zip(numbers, candidates, strict=True):
            if places[number] == NOWHERE:
                if id(own) not in queues:
                    queues[id(own)] = iter(own[last[own].argsort(stable=True)])
                place(number, queues[id(own)])
    return places


def nearest(rows: Rows, records: Sequence[Record]) -> list[int]:
    """For each record, the only row that differs in one column, or else the row with its id."""
    places = np.full(len(records), NOWHERE)
    for numbers, comparison in _comparisons(rows, records, range(len(records)), []):
        places[numbers] = comparison.nearest()[: len(numbers)]
    return places.tolist()


def _unchanged(record: Record, current: Record, labels: set[str]) -> bool:
    return all(
        current.cells.get(name) == cell and record.spelling(name) in (None, current.spelling(name))
        for name, cell in record.cells.items()
        if name not in labels
    )


def _comparisons(
    rows: Rows, records: Sequence[Record], numbers: Sequence[int], key: list[str]
) -> Iterator[tuple[list[int], "Comparison"]]:
    """The records, in groups that were taken from the same columns."""
    groups = defaultdict(list)
    for number in numbers:
        record = records[number]
        groups[tuple(record.cells), tuple(record.key), record.counter].append(number)
    for group in groups.values():
        yield group, Comparison(rows, [records[number] for number in group], key)


class Comparison:
    """Records beside the table's rows, with each cell as a hash that is equal if the cells are.

    Each result has an item for each record, and then one for each of their witnesses.
    """

    def __init__(self, rows: Rows, records: list[Record], key: list[str]) -> None:
        self.rows, first = rows, records[0]
        stored = [name for name in first.cells if name not in rows.labels]
        self.columns = [name for name in stored if name in rows.values]
        self.dropped = len(stored) - len(self.columns)
        named = bool(key) and set(key) <= set(self.columns)
        self.key = key if named else first.key if set(first.key) <= set(self.columns) else []
        self.counter = first.counter and not named
        self.vouched = named or (bool(self.key) and self.key == rows.index)
        self.records, self.witnesses = _with_witnesses(records)
        self.versions = pd.factorize(np.array([record.version for record in self.records]))[0]
        self.others = [name for name in self.columns if name not in self.key]
        self.hashes = {}
        for salt, name in enumerate(self.columns):
            codes = np.concatenate(_codes(rows, name, self.records)).astype(np.int64)
            self.hashes[name] = pd.util.hash_array(codes + (salt << 32))

    def candidates(self) -> list[np.ndarray]:
        """The rows that each record may stand for. If there are several, they are identical."""
        exact = self._by_cells(self.columns)
        if not self.key:
            return exact
        by_id = _only(self._matches(self.key))
        if self.counter:
            return self._by_row_number(by_id)
        followed = (by_id != NOWHERE) & self._ids_hold(by_id)  # a repeated id needs the other cells
        return [
            np.array([row]) if sure else same
            for row, sure, same in zip(by_id, followed, exact, strict=True)
        ]

    def nearest(self) -> np.ndarray:
        found, whole = [set[int]() for _ in self.records], self._hash(self.columns)
        for name in self.columns if len(self.columns) > 1 else []:
            for own, same in zip(found, self._equal(whole - self.hashes[name]), strict=True):
                own.update(same[:2].tolist())
        by_cells = _only([np.array(list(own)) for own in found])
        by_cells = np.where(by_cells == NOWHERE, _only(self._matches(self.key)), by_cells)
        twin = _only(self._by_cells(self.others))  # it differs in nothing but its id
        return np.where(twin == NOWHERE, by_cells, twin)

    def _by_cells(self, columns: list[str]) -> list[np.ndarray]:
        """With a column gone, other rows can look the same. So the match must be beyond doubt."""
        matches = self._matches(columns)
        if not self.dropped:
            return matches
        enough = self.dropped <= len(self.columns)
        return [
            same if enough and len(same) == 1 and record.rows <= self.rows.length else same[:0]
            for record, same in zip(self.records, matches, strict=True)
        ]

    def _ids_hold(self, by_id: np.ndarray) -> np.ndarray:
        """Whether each record's version of the table gave its ids to the rows that have them now.

        This is Cohen's kappa, between the records' other cells and those now beside their ids.
        """
        present = by_id != NOWHERE
        agreement, most, changed_columns = np.zeros((3, len(by_id)))
        for name in self.others:
            now, then = np.split(self.hashes[name], [self.rows.length])
            chance = pd.Series(now).value_counts(normalize=True).reindex(then, fill_value=0)
            agreement += (now[by_id] == then) - chance.to_numpy()
            most += 1 - chance.to_numpy()
            changed_columns += self._total(present & (now[by_id] != then)) > 0
        agree = self._total(agreement * present) >= LEAST_AGREEMENT * self._total(most * present)
        return agree | (self.vouched & (changed_columns <= 1))

    def _by_row_number(self, by_id: np.ndarray) -> list[np.ndarray]:
        """An id that counted the rows may have been written afresh after a sort, or a deletion.

        The other cells tell. If they are mostly found whole under other numbers, the rows have
        been renumbered; if they are mostly still beside their numbers, they have been edited.
        """
        (name,), length = self.key, self.rows.length
        twins = self._by_cells(self.others)
        n_twins = np.array([len(same) for same in twins])
        edits = np.zeros(len(by_id), int)
        for column in self.others:
            edits += self.hashes[column][by_id] != self.hashes[column][length:]
        present, in_order = by_id != NOWHERE, self.rows.counts_in_order(name)
        intact, similar = present & (edits == 0), present & (2 * edits <= len(self.others))
        slight = similar | (present & (edits == 1))
        elsewhere = ~intact & (n_twins > 0)

        # An edit can make a row the twin of a similar one. But an edit of one cell leaves the
        # witnesses where they were, and an edit of a whole column leaves no row intact.
        shifted = self._any_witness(elsewhere) & in_order
        is_no_edit = ~similar | (edits > FEW_EDITS) | (shifted & (self._total(intact) > 0))
        moved = elsewhere & (n_twins == 1) & (present | in_order) & is_no_edit
        edited = slight & ~intact & (n_twins == 0) & ~shifted
        shortened = np.array([record.rows > length for record in self.records])
        renumbered = (self._total(moved) > self._total(edited)) | (in_order & shortened)

        trusted = present & ~shifted & ~renumbered & self._ids_hold(by_id)
        if in_order and is_any_real_numeric_dtype(self.rows.values[name]):
            trusted &= slight & ~elsewhere & ~self._any_witness(present & ~slight & ~intact)
        return [
            np.array([row]) if stays else same if by_cells else same[:0]
            for row, stays, by_cells, same in zip(
                by_id, intact | trusted, renumbered, twins, strict=True
            )
        ]

    def _total(self, values: np.ndarray) -> np.ndarray:
        """For each record, the sum over all that are from its version of the table."""
        return np.bincount(self.versions, values)[self.versions]

    def _any_witness(self, marked: np.ndarray) -> np.ndarray:
        return np.array([marked[own].any() for own in self.witnesses])

    def _matches(self, columns: list[str]) -> list[np.ndarray]:
        if not columns:
            return [np.array([], int)] * len(self.records)
        return self._equal(self._hash(columns))

    def _hash(self, columns: list[str]) -> np.ndarray:
        total = np.zeros(self.rows.length + len(self.records), np.uint64)
        for name in columns:
            total += self.hashes[name]
        return total

    def _equal(self, hashes: np.ndarray) -> list[np.ndarray]:
        own, wanted = hashes[: self.rows.length], hashes[self.rows.length :]
        hits = np.flatnonzero(pd.Index(own).isin(wanted))
        copies = {k: hits[v] for k, v in pd.Series(hits).groupby(own[hits]).indices.items()}
        return [copies.get(one, hits[:0]) for one in wanted]


def _with_witnesses(records: list[Record]) -> tuple[list[Record], list[list[int]]]:
    """The records and then their witnesses, each row once; and where each one's witnesses are."""
    every = list(records)
    numbers = {(own.version, own.position): number for number, own in enumerate(records)}
    for witness in (witness for record in records for witness in record.witnesses):
        if numbers.setdefault((witness.version, witness.position), len(every)) == len(every):
            every.append(witness)
    return every, [[numbers[w.version, w.position] for w in own.witnesses] for own in every]


def _only(matches: list[np.ndarray]) -> np.ndarray:
    return np.array([same[0] if len(same) == 1 else NOWHERE for same in matches], int)


def _codes(rows: Rows, name: str, records: list[Record]) -> tuple[np.ndarray, np.ndarray]:
    """A code for each of the column's cells, and for each record's; -1 if the column lacks it.

    The spelling knows a cell whose column has changed its type. The value knows a cell that
    another program has spelt anew.
    """
    by_spelling = np.full(len(records), NOWHERE)
    if name in rows.written:
        spelt, spellings = pd.factorize(rows.written[name])
        by_spelling = _find(spellings, [record.spelling(name) for record in records])
        if (by_spelling != NOWHERE).all():
            return spelt, by_spelling
    column = rows.values[name]
    try:
        codes, values = pd.factorize(column, use_na_sentinel=False)
    except TypeError:  # lists, say
        codes, values = pd.factorize(column.map(as_text))
    cells = pd.Series([record.cells[name] for record in records], dtype=object)
    if is_any_real_numeric_dtype(values):
        by_value = _find_numbers(values, cells)
    elif is_datetime64_any_dtype(values):
        dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
        by_value = _find(pd.to_datetime(values, utc=True), dates)
        by_value[dates.isna() & (cells != "")] = NOWHERE
    else:
        tidy, texts = pd.factorize(np.array([as_text(value) for value in values], object))
        codes, by_value = tidy[codes], _find(texts, cells)
    if name in rows.written:
        code_of_spelling = np.full(len(spellings) + 1, NOWHERE)
        code_of_spelling[spelt] = codes
        by_spelling = code_of_spelling[by_spelling]
    worse, better = sorted([by_value, by_spelling], key=lambda found: (found != NOWHERE).sum())
    return codes, np.where(better != NOWHERE, better, worse)


def _find(among: Collection[object], wanted: Collection[object]) -> np.ndarray:
    return pd.Index(among).get_indexer(pd.Index(wanted))


def _find_numbers(values: pd.Index, cells: pd.Series) -> np.ndarray:
    """Exactly; or rounded, if a program has saved the whole column with fewer digits."""
    numbers = [_number(cell) for cell in cells]
    if str(values.dtype).lower().startswith("float32"):
        numbers = np.array(numbers, np.float32).tolist()
    place = {value: code for code, value in enumerate(values.tolist()) if not pd.isna(value)}
    empty = next(iter(np.flatnonzero(values.isna())), NOWHERE)
    found = np.where(cells == "", empty, [place.get(number, NOWHERE) for number in numbers])
    fractions = [value for value in place if isinstance(value, float) and value % 1]
    lacking = [line for line in np.flatnonzero(found == NOWHERE) if numbers[line] % 1 > 0]
    if fractions and lacking:
        kept = max(map(_digits, fractions[:1000]))
        if max(_digits(numbers[line]) for line in lacking) > kept:
            for line in lacking:
                roundings = (f"{numbers[line]:.{n}g}" for n in range(kept, FEWEST_DIGITS - 1, -1))
                near = (place[float(x)] for x in roundings if "." in x and float(x) in place)
                found[line] = next(near, NOWHERE)
    return found


def _number(cell: str) -> float:
    try:
        return int(cell) if cell.lstrip("-").isdecimal() else float(cell)  # a long id stays exact
    except ValueError:
        return np.nan


def _digits(number: float) -> int:
    return len(repr(number).partition("e")[0].replace(".", "").lstrip("-0"))
