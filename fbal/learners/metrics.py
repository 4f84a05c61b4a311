"""A model's score on the test rows."""

import numpy as np

from fbal.learners.forest.tally import fit_score
from fbal.learners.model import Model, Prepared

TIE_DECIMALS = 12  # equal rows must tie, whatever the last bit of their probabilities


def accuracy(model: Model, test: Prepared, y: np.ndarray) -> float:
    """The share of rows predicted right; R² for regression. With no labels, that of a guess.

    Parameters
    ----------
    model : Model
        What is scored.
    test : object
        The test rows, from `model.prepare`.
    y : numpy.ndarray
        Their labels.
    """
    if len(model.y) == 0:
        return 0.0 if model.regression else 1 / len(np.unique(y))
    return fit_score(y, model.forecast(test), model.regression)


def roc_auc(model: Model, test: Prepared, y: np.ndarray) -> float:
    """The area under the ROC curve; with several classes, the mean of each against the rest.

    Parameters
    ----------
    model : Model
        What is scored. A class that it has not seen counts as 0.5.
    test : object
        The test rows, from `model.prepare`.
    y : numpy.ndarray
        Their class codes.
    """
    if model.regression or y.min() == y.max():
        raise ValueError("roc_auc needs two classes among the test rows. Use metric='accuracy'.")
    if not model.informed:
        return 0.5
    proba = dict(zip(model.classes, model.forecast(test, proba=True).T, strict=True))
    classes = np.flatnonzero(np.bincount(y))
    if len(classes) == len(proba) == 2 and proba.keys() == set(classes):
        classes = classes[1:]  # the two areas are equal
    areas = [_area(proba[code], y == code) if code in proba else 0.5 for code in classes]
    return float(np.mean(areas))


def _area(scores: np.ndarray, is_positive: np.ndarray) -> float:
    """The Mann-Whitney statistic. scikit-learn's checks take longer than a whole step."""
    scores = scores.round(TIE_DECIMALS)
    negatives, positives = np.sort(scores[~is_positive]), np.sort(scores[is_positive])
    below = negatives.searchsorted(positives, "left")
    below_or_tied = negatives.searchsorted(positives, "right")
    return (below + below_or_tied).sum() / (2 * len(positives) * len(negatives))


METRICS = {"accuracy": accuracy, "roc_auc": roc_auc}
