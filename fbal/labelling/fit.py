"""A model of a user's table, and an honest measure of it."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fbal.lab.statistics import interval
from fbal.labelling.suggest import POOL, learner_for
from fbal.learners import bind
from fbal.tables.checks import positions
from fbal.tables.features import Features
from fbal.tables.labels import read_labels
from fbal.validation import check_count


class Audit(NamedTuple):
    """A score on random rows that the model did not learn from, with its 95% interval."""

    metric: str
    value: float
    low: float
    high: float
    rows: int

    def __repr__(self) -> str:
        metric, value, low, high, rows = self
        return f"{metric} {value:.3g} (95% interval {low:.3g} to {high:.3g}) on {rows} audit rows"


@dataclass(frozen=True, eq=False)
class TableModel:
    """It has a score only if it was audited: actively chosen rows are the hard ones."""

    label: Any
    task: str
    classes: list[Any]
    labels_used: int
    left_out: dict[Any, str]
    audit: Audit | None
    estimator: Any = field(repr=False)
    _features: Features = field(repr=False)
    _transformer: Any = field(repr=False)

    def predict(self, table: pd.DataFrame) -> pd.Series:
        """A label for every row, as the user writes them."""
        y = self._ask("predict", table)
        y = (
            y
            if self.task == "regression"
            else pd.Index(self.classes).take(self.estimator.classes_.searchsorted(y))
        )
        return pd.Series(y, table.index, name=self.label)

    def predict_proba(self, table: pd.DataFrame) -> pd.DataFrame:
        """A column for each class."""
        if self.task == "regression":
            raise ValueError("A regression model has no classes. Use predict.")
        shares = self._ask("predict_proba", table).reshape(len(table), len(self.classes))
        return pd.DataFrame(shares, table.index, self.classes)

    def _ask(self, method: str, table: pd.DataFrame) -> np.ndarray:
        X, ask = self._features.numbers(table), getattr(self.estimator, method)
        parts = (X[start : start + 5 * POOL] for start in range(0, len(X), 5 * POOL))
        return np.concatenate([ask(self._transformer.transform(part)) for part in parts] or [[]])


def fit(
    table: pd.DataFrame,
    label: Any,
    *,
    learner: Any = None,
    task: str | None = None,
    classes: Any = None,
    ignore: Any = None,
    keep: Any = None,
    audit: Any = None,
    seed: int = 0,
) -> TableModel:
    """Learn from the labelled rows. `audit` names random ones to score it on and not learn from."""
    labels = read_labels(table, label, task, classes)
    audited = positions(table, audit, "audit")
    if len(open_rows := table.index[np.setdiff1d(audited, labels.rows)]):
        raise ValueError(f"Audit row {open_rows.tolist()[0]!r} has no label. Label them all first.")
    held = np.isin(labels.rows, audited)
    if held.all():
        raise ValueError(
            f"{label!r} has no labels to learn from. fbal.suggest names rows to label."
        )
    learner, features = learner_for(labels, learner), Features(table, label, ignore, keep)
    sample = np.random.default_rng(check_count(seed, "seed")).permutation(len(table))[:POOL]
    transformer = features.transformer(learner).fit(features.numbers(table.iloc[sample]))
    X = transformer.transform(features.numbers(table.iloc[labels.rows[~held]]))
    learnt = bind(learner, X, seed).add(np.arange(len(X)), labels.y[~held])
    known = [] if learnt.regression else labels.classes[learnt.classes].tolist()
    about = (label, labels.task, known, len(X), features.left_out, None)
    model = TableModel(*about, learnt.estimator, features, transformer)
    if not held.any():
        return model
    return replace(model, audit=_score(model, table.iloc[labels.rows[held]], labels.y[held]))


def _score(model: TableModel, rows: pd.DataFrame, y: np.ndarray) -> Audit:
    from scipy.stats import binomtest

    predicted = model._ask("predict", rows)
    if model.task == "regression":
        mean, low, high = interval(abs(predicted - y))
        return Audit("mean absolute error", mean, max(low, 0.0), high, len(y))
    test = binomtest(int((predicted == y).sum()), len(y))
    low, high = map(float, test.proportion_ci())  # exact, by Clopper and Pearson's method
    return Audit("accuracy", float(test.statistic), low, high, len(y))
