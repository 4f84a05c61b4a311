"""A learner bound to a part of a `Dataset`, with the test rows that it has never seen."""

import numpy as np
from sklearn.base import BaseEstimator

from fbal.datasets import Dataset
from fbal.learners.binding import bind
from fbal.learners.class_names import as_targets, check_named_classes
from fbal.learners.forest.estimators import BaseForest
from fbal.learners.logistic import Logistic
from fbal.learners.model import Model, Prepared
from fbal.learners.preparation import prepare
from fbal.learners.settings import needs_of
from fbal.tables.encoding import median_imputer


def bind_to_split(
    data: Dataset, rows: np.ndarray, test_rows: np.ndarray, learner: BaseEstimator, seed: int
) -> tuple[Model, Prepared]:
    """Prepare some rows of a data set as `suggest` and `fit` would prepare a table of them.

    Parameters
    ----------
    data : Dataset
        Of its labels, only the names of the classes are read.
    rows, test_rows : numpy.ndarray
        The positions of the starting and pool rows, and of the test rows. The test rows have no
        say in the encoding.
    learner : scikit-learn estimator
        It is copied.
    seed : int
        For the learner.

    Returns
    -------
    Model
        A model of `rows`, with no labels yet.
    Prepared
        The test rows, for `Model.forecast`.
    """
    inputs = None
    if data.coded and _takes_codes(learner, data):
        X, test_inputs = data.matrix[rows], data.matrix[test_rows]
        if gappy := [part for part in (X, test_inputs) if np.isnan(part).any()]:
            imputer = median_imputer().fit(X)
            for part in gappy:
                part[:] = imputer.transform(part)
    else:
        table, test_table = data.X.iloc[rows], data.X.iloc[test_rows]
        preparation, values = prepare(
            table, learner, ignore=data.ignore, keep=data.keep, notes=False
        )
        X = preparation.matrix(values, np.arange(len(table)))
        if not preparation.takes_matrix:
            inputs = preparation.inputs(table, values, np.arange(len(table)))
        test_values = preparation.features.read(test_table, strict=False)
        test_inputs = preparation.inputs(test_table, test_values, np.arange(len(test_table)))
        X = np.ascontiguousarray(X)  # each step takes rows of it
    X.flags.writeable = False
    if data.task == "classification":
        check_named_classes(learner, data.known_classes)
    model = bind(learner, X, seed, inputs, as_targets(data.classes))
    return model, model.prepare(test_inputs)


def _takes_codes(learner: BaseEstimator, data: Dataset) -> bool:
    """Trees can split integer codes apart, and `Logistic` is the learner of BALQ's experiments."""
    if isinstance(learner, BaseForest | Logistic):
        return True
    needs = needs_of(learner, data.X.columns.tolist())
    return needs.trees and needs.form == "matrix" and not needs.gaps
