"""The uncertainty that a fitted scikit-learn estimator has of its own."""

import inspect
from collections.abc import Iterator

import numpy as np
from scipy.special import softmax
from sklearn import ensemble
from sklearn.base import BaseEstimator, is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from fbal.learners.class_names import Rows

FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
COMMITTEES = (*FORESTS, ensemble.BaggingClassifier, ensemble.BaggingRegressor)


def unwrap(fitted: BaseEstimator) -> tuple[list[Pipeline], BaseEstimator]:
    """The steps that rows go through, and the estimator at the heart of pipelines and searches."""
    steps = []
    while True:
        if isinstance(fitted, Pipeline):
            if len(fitted) > 1:
                steps.append(fitted[:-1])
            fitted = fitted[-1]
        elif isinstance(fitted, TransformedTargetRegressor):
            fitted = fitted.regressor_
        elif hasattr(fitted, "best_estimator_"):
            fitted = fitted.best_estimator_
        else:
            return steps, fitted


def is_committee(fitted: BaseEstimator) -> bool:
    """Whether it averages members that were fitted apart. Boosting's correct each other."""
    return isinstance(unwrap(fitted)[1], COMMITTEES)


def has_standard_deviation(fitted: BaseEstimator) -> bool:
    """Whether it is like a Gaussian process or Bayesian ridge regression."""
    return "return_std" in inspect.signature(unwrap(fitted)[1].predict).parameters


def standard_deviation(fitted: BaseEstimator, X: Rows) -> np.ndarray:
    """Of the prediction for each row."""
    heart, X = _reach(fitted, X)
    return heart.predict(X, return_std=True)[1]


def member_predictions(fitted: BaseEstimator, X: Rows) -> Iterator[np.ndarray]:
    """Each member's [row, class] probabilities, or [row, 1] predictions, one at a time."""
    committee, X = _reach(fitted, X)
    if isinstance(committee, FORESTS):
        X = check_array(X, accept_sparse="csr", dtype=np.float32, ensure_all_finite=False)
        yield from (tree.tree_.predict(X) for tree in committee.estimators_)
        return
    X = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
    for member, columns in zip(committee.estimators_, committee.estimators_features_, strict=True):
        if is_regressor(committee):
            yield member.predict(X[:, columns])[:, None]
        elif hasattr(member, "predict_proba"):
            proba = np.zeros((X.shape[0], committee.n_classes_))
            proba[:, member.classes_] = member.predict_proba(X[:, columns])
            yield proba
        else:
            yield np.eye(committee.n_classes_)[member.predict(X[:, columns])]


def decision_shares(fitted: BaseEstimator, X: Rows, X_labelled: Rows) -> np.ndarray:
    """[row, class]: `decision_function` as shares that rank as it does. They are not calibrated."""
    scores = fitted.decision_function(X) / (fitted.decision_function(X_labelled).std() or 1)
    if scores.ndim == 1:
        scores = np.column_stack([np.zeros(len(scores)), scores])
    return softmax(scores, axis=1)


def _reach(fitted: BaseEstimator, X: Rows) -> tuple[BaseEstimator, Rows]:
    steps, heart = unwrap(fitted)
    for step in steps:
        X = step.transform(X)
    return heart, X
