"""A model of a user's table, and an honest measure of it."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from fbal.lab.statistics import binomial_interval, interval
from fbal.labelling.defaults import learner_for, sized
from fbal.learners import bind
from fbal.learners.class_names import NamedClasses, as_targets, check_named_classes
from fbal.learners.preparation import Preparation, prepare
from fbal.learners.refitting import RefittingModel
from fbal.tables.checks import Names, check_table, listed, note, positions
from fbal.tables.features import Values
from fbal.tables.labels import Labels, label_groups, labels_in
from fbal.tables.leaks import copies_the_label
from fbal.validation import check_count

CELLS_AT_ONCE = 5_000_000  # of encoded rows, or of their class probabilities, in a prediction


class Audit(NamedTuple):
    """A score on random rows that the model did not learn from, with its 95% interval.

    Attributes
    ----------
    metric : str
        "accuracy" or "mean absolute error".
    value, low, high : float
        The score, and the ends of its interval.
    rows : int
        How many rows were scored.
    """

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
    """What `fit` returns. It has a score only if it was audited: chosen rows are the hard ones.

    Attributes
    ----------
    label : column name
        What it predicts.
    task : str
        "classification" or "regression".
    classes : list
        The classes that it has learnt, as you wrote them. It is empty for regression.
    labels_used : int
        How many labels it learnt from.
    left_out : dict
        Each column that is no feature, with the reason.
    audit : Audit or None
        Its score on the audit rows.
    estimator : scikit-learn estimator
        The fitted learner.
    """

    label: Hashable
    task: str
    classes: list[Hashable]
    labels_used: int
    left_out: dict[Hashable, str]
    audit: Audit | None
    estimator: BaseEstimator = field(repr=False)
    _for_codes: BaseEstimator = field(repr=False)  # the same, predicting class codes
    _preparation: Preparation = field(repr=False)

    def predict(self, table: pd.DataFrame) -> pd.Series:
        """A label for every row, as you write them.

        Parameters
        ----------
        table : pandas.DataFrame
            It needs the columns that the model uses, in any order. Others are passed over.
        """
        predicted = self._ask("predict", table)
        if self.task == "classification":
            predicted = pd.Index(self.classes).take(
                self._for_codes.classes_.searchsorted(predicted)
            )
        return pd.Series(predicted, table.index, name=self.label)

    def predict_proba(self, table: pd.DataFrame) -> pd.DataFrame:
        """Each row's probabilities, with a column for each class.

        Parameters
        ----------
        table : pandas.DataFrame
            As for `predict`.
        """
        if self.task == "regression":
            raise ValueError("A regression model has no classes. Use predict.")
        if not hasattr(self._for_codes, "predict_proba"):
            raise ValueError(
                f"{type(self.estimator).__name__} gives no probabilities. Use predict, or fit "
                "with learner=sklearn.calibration.CalibratedClassifierCV(learner)."
            )
        shares = self._ask("predict_proba", table).reshape(len(table), len(self.classes))
        return pd.DataFrame(shares, table.index, self.classes)

    def _ask(self, method: str, table: pd.DataFrame) -> np.ndarray:
        """Call the estimator on a part of the table at a time, as categories make rows wide."""
        check_table(table)
        preparation = self._preparation
        values = preparation.features.read(table)
        preparation.features.report_empty(values)
        width = max(len(preparation.encoding.is_indicator), len(self.classes))
        step = max(1, CELLS_AT_ONCE // width)
        answers = []
        for start in range(0, len(table), step):
            rows = np.arange(start, min(start + step, len(table)))
            answers.append(
                getattr(self._for_codes, method)(preparation.inputs(table, values, rows))
            )
        return np.concatenate(answers) if answers else np.empty(0)


def fit(
    table: pd.DataFrame,
    label: Hashable,
    *,
    learner: BaseEstimator | None = None,
    task: str | None = None,
    classes: Names = None,
    ignore: Names = None,
    keep: Names = None,
    audit: Names = None,
    seed: int = 0,
) -> TableModel:
    """Learn from the labelled rows of a table.

    Parameters
    ----------
    table : pandas.DataFrame
        The labelled rows, and any others.
    label : column name
        The column of labels, which is empty where the label is unknown.
    learner : scikit-learn estimator, optional
        The default is fbal's forest, unpruned.
    task : {"classification", "regression"}, optional
        By default it follows from the labels.
    classes : list, optional
        Classes that you know of. There may be others.
    ignore : column name or list of them, optional
        Columns to leave out.
    keep : column name or list of them, optional
        Columns to use even if they look like ids, or seem to be filled in with the label.
    audit : list of index labels, optional
        Random rows, from `suggest(audit=True)`, to score the model on and not to learn from.
    seed : int
        For the learner.

    Returns
    -------
    TableModel

    Examples
    --------
    >>> table = pd.DataFrame({"size": [1.0, 1.5, 2.2, 8.5, 9.0], "kind": ["s", "s", "", "l", "l"]})
    >>> fit(table, "kind").predict(table).tolist()
    ['s', 's', 's', 'l', 'l']
    """
    seed = check_count(seed, "seed")
    check_table(table, [label])
    labels = labels_in(table[label], task, classes)
    audited = positions(table, audit, "audit")
    if len(open_rows := table.index[np.setdiff1d(audited, labels.rows)]):
        raise ValueError(f"Audit row {open_rows.tolist()[0]!r} has no label. Label them all first.")
    is_audit = np.isin(labels.rows, audited)
    if is_audit.all():
        raise ValueError(
            f"{label!r} has no labels to learn from. fbal.suggest names rows to label."
        )
    rows, y = labels.rows[~is_audit], labels.y[~is_audit]

    chosen = learner_for(labels, learner)
    if labels.task == "classification":
        check_named_classes(chosen, [*labels.classes, *listed(classes)])
    features, groups = table.drop(columns=[label]), label_groups(table[label])
    preparation, values = prepare(
        features,
        chosen,
        ignore=ignore,
        keep=keep,
        groups=groups,
        held_out=audited,
    )
    _note_copies_of_the_label(values, labels, listed(keep))
    X = preparation.matrix(values, rows)
    inputs = None if preparation.takes_matrix else preparation.inputs(features, values, rows)
    if learner is None:
        chosen = sized(chosen, *X.shape)
    learnt = bind(chosen, X, seed, inputs, as_targets(labels.classes)).add(np.arange(len(X)), y)

    estimator = learnt.estimator
    if isinstance(learnt, RefittingModel) and learnt.shortage is not None:
        raise ValueError(
            f"{type(chosen).__name__} needs more labels than these {len(y)}, or more of some "
            f"class. Label more rows, or leave out learner=. It says: {learnt.shortage}"
        ) from learnt.shortage
    model = TableModel(
        label=label,
        task=labels.task,
        classes=[] if learnt.regression else labels.classes[learnt.classes].tolist(),
        labels_used=len(y),
        left_out=preparation.left_out,
        audit=None,
        estimator=estimator.fitted_ if isinstance(estimator, NamedClasses) else estimator,
        _for_codes=estimator,
        _preparation=preparation,
    )
    if not is_audit.any():
        return model
    audit_rows = table.iloc[labels.rows[is_audit]]
    return replace(model, audit=_score(model, audit_rows, labels.y[is_audit]))


def _note_copies_of_the_label(values: Values, labels: Labels, keep: list[Hashable]) -> None:
    """Such a column stays, since one category may well decide the class."""
    for name, own in values.items():
        if name not in keep and copies_the_label(own[labels.rows], labels.y, labels.task):
            note(
                f"{name!r} gives away the label in every labelled row. If it is not known before "
                "the label, name it in ignore=. If it is, confirm with keep=."
            )


def _score(model: TableModel, rows: pd.DataFrame, y: np.ndarray) -> Audit:
    predicted = model._ask("predict", rows)
    if model.task == "regression":
        mean, low, high = interval(abs(predicted - y))
        return Audit("mean absolute error", mean, max(low, 0.0), high, len(y))
    accuracy, low, high = binomial_interval(int((predicted == y).sum()), len(y))
    return Audit("accuracy", accuracy, low, high, len(y))
