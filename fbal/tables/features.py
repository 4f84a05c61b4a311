"""A table's other columns, as numbers for a learner."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fbal.datasets.dataset import _encode
from fbal.learners.forest.estimators import BaseForest
from fbal.tables.checks import TableNote, check_table, listed
from fbal.tables.columns import MISSING, as_text, distinct, spelt_alike
from fbal.tables.dates import YEAR_FIRST
from fbal.tables.numbers import CODE

ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|no|nr|number|index|key|row)\.?$|^unnamed)|[a-z]I[dD]$")
TYPED = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "date", "timedelta")
ID, FREE_TEXT = "an id", "an id or free text"


class Features:
    """`readers` has an entry for each column in use: "number", "date", or its categories."""

    def __init__(self, table: pd.DataFrame, label: Any, ignore: Any, keep: Any) -> None:
        ignore, keep = listed(ignore), listed(keep)
        check_table(table, [*ignore, *keep])
        if table.shape[1] == 1:
            raise ValueError(f"The table has no column but {label!r}. Add some to learn from.")
        self.readers: dict[Any, Any] = {}
        self.left_out: dict[Any, str] = dict.fromkeys(ignore, "ignored")
        for name in table.columns.drop([label, *ignore]):
            reader, reason = _examine(table[name], name in keep)
            (self.left_out if reason else self.readers)[name] = reason or reader
            if not reason and name not in keep and not isinstance(reader, str):
                _note_spellings(name, reader)
        if ids := [repr(name) for name, why in self.left_out.items() if why in (ID, FREE_TEXT)]:
            note = f"Left out of the features, as ids or free text: {', '.join(ids)}."
            if not self.readers:
                raise ValueError(f"{note} No other column varies. Add one, or pass keep=.")
            warnings.warn(f"{note} Confirm with ignore=, or object with keep=.", TableNote, 3)

    def numbers(self, table: pd.DataFrame) -> np.ndarray:
        """[row, column in use]. A missing number is NaN; a missing or new category is -1."""
        check_table(table, self.readers)
        X = np.zeros((len(table), len(self.readers) or 1), order="F")
        for place, (name, reader) in enumerate(self.readers.items()):
            X[:, place] = _read(table[name], reader)
        return X

    def transformer(self, learner: Any) -> Any:
        """What `numbers` needs next. Trees split on codes; other learners take them as amounts."""
        fill = SimpleImputer(strategy="median", keep_empty_features=True)
        if isinstance(learner, BaseForest):
            return fill
        coded = [i for i, reader in enumerate(self.readers.values()) if not isinstance(reader, str)]
        one_hot = OneHotEncoder(handle_unknown="ignore", max_categories=30, sparse_output=False)
        scale = make_pipeline(fill, StandardScaler())
        return make_column_transformer((one_hot, coded), remainder=scale)


def _examine(column: pd.Series, keep: bool) -> tuple[Any, str | None]:
    """How to read the column, and why not to."""
    reader: Any = "date" if infer_dtype(column).startswith("date") else "number"
    if _is_text(column):
        codes, texts = distinct(column)
        known = texts[~texts.isin(["", *MISSING])]
        categorical = isinstance(column.dtype, pd.CategoricalDtype)
        if len(known) and known.str.fullmatch(YEAR_FIRST).all():
            reader = "date"
        elif categorical or not _all_numbers(known):
            filled = np.isin(codes, known.index).sum()
            if not keep and (
                1 < len(known) == filled > len(column) / 2 or len(known) > 20 + filled / 2
            ):
                return None, FREE_TEXT
            order = map(as_text, column.cat.categories) if categorical else sorted(texts)
            reader = pd.Index(list(dict.fromkeys(order)), dtype="string")
    values = _read(column, reader)
    values = values[~np.isnan(values)]
    if len(values) == 0 or values.min() == values.max():
        return None, "constant or empty"
    if not keep and isinstance(reader, str) and reader == "number":
        counts_rows = len(values) >= 20 and np.ptp(values) < 2 * len(values)
        named = ID_NAME.search(str(column.name))
        if (named or counts_rows) and (values % 1 == 0).all() and pd.Index(values).is_unique:
            return None, ID
    return reader, None


def _note_spellings(name: Any, categories: pd.Index) -> None:
    """They stay apart, as `AA` and `Aa` can be real categories."""
    if pair := next(spelt_alike(categories), None):
        note = f"In {name!r}, {pair[0]!r} and {pair[1]!r} count as two categories."
        warnings.warn(f"{note} Use one spelling, or confirm with keep=.", TableNote, 4)


def _read(column: pd.Series, reader: Any) -> np.ndarray:
    if not isinstance(reader, str):
        codes, texts = distinct(column)
        return reader.get_indexer(texts)[codes].astype(float)
    if _is_text(column):
        codes, texts = distinct(column)
        texts = texts.mask(texts.isin(["", *MISSING]))
        if reader == "date":
            parsed = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
        else:
            parsed = pd.to_numeric(texts.replace({"True": "1", "False": "0"}), errors="coerce")
        if len(strays := texts[parsed.isna() & texts.notna()]):
            raise ValueError(
                f"{strays.iloc[0]!r} in {column.name!r} is not a {reader}. Correct it."
            )
        values = _encode(parsed)[codes]
    else:
        values = _encode(column)
    return np.where(np.isinf(values), np.nan, values) + 0.0  # -0.0 becomes 0.0


def _is_text(column: pd.Series) -> bool:
    return not infer_dtype(column).startswith(TYPED)


def _all_numbers(texts: pd.Series) -> bool:
    plain = texts.str.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
    return bool(len(texts) and plain.all() and not texts.str.fullmatch(CODE).any())
