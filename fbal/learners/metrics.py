"""A model's score on the test rows."""

from typing import Any

import numpy as np

from fbal.learners.forest.tally import fit_score
from fbal.learners.model import Model


def accuracy(model: Model, test: Any, y: np.ndarray) -> float:
    """The share of rows predicted right; R² for regression. With no labels, that of a guess.

    Parameters
    ----------
    model : Model
        The learner, with the labels bought so far.
    test
        The test rows, from `model.prepare`.
    y : ndarray
        Their labels.
    """
    if len(model.y) == 0:
        return 0.0 if model.regression else 1 / len(np.unique(y))
    return fit_score(y, model.forecast(test), model.regression)


def roc_auc(model: Model, test: Any, y: np.ndarray) -> float:
    """The area under the ROC curve; with several classes, the mean of each against the rest."""
    if model.regression or y.min() == y.max():
        raise ValueError("roc_auc needs two classes among the test rows. Use metric='accuracy'.")
    if not model.informed:
        return 0.5
    proba = dict(zip(model.classes, model.forecast(test, proba=True).T, strict=True))
    classes = np.flatnonzero(np.bincount(y))
    if len(classes) == len(proba) == 2 and proba.keys() == set(classes):
        classes = classes[1:]  # the two areas are equal
    return float(np.mean([_area(proba[c], y == c) if c in proba else 0.5 for c in classes]))


def _area(scores: np.ndarray, positive: np.ndarray) -> float:
    """The Mann-Whitney statistic. scikit-learn's checks take longer than a whole step."""
    scores = scores.round(12)  # equal rows must tie, whatever the last bit
    others, own = np.sort(scores[~positive]), np.sort(scores[positive])
    below = others.searchsorted(own, "left") + others.searchsorted(own, "right")
    return below.sum() / (2 * len(own) * len(others))


METRICS = {"accuracy": accuracy, "roc_auc": roc_auc}
