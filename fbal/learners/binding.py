"""The default learners, and the kind of `Model` that serves each learner."""

import numpy as np
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from fbal.learners.class_names import Rows
from fbal.learners.forest.estimators import BaseForest, Forest, ForestRegressor
from fbal.learners.logistic import Logistic, LogisticModel
from fbal.learners.model import Model
from fbal.learners.refitting import LibraryForestModel, RefittingModel
from fbal.learners.settings import adapted
from fbal.learners.updating import UpdatingModel

LIBRARY_FORESTS = (RandomForestClassifier, RandomForestRegressor)


def default_learner(task: str, depth: int | None) -> BaseForest:
    """fbal's forest for a task.

    Parameters
    ----------
    task : {"classification", "regression"}
        What is predicted.
    depth : int or None
        The greatest depth of a tree, or None for no limit.
    """
    return (ForestRegressor if task == "regression" else Forest)(max_depth=depth)


def check_learner(learner: BaseEstimator, task: str) -> None:
    """Refuse what is not a scikit-learn estimator for this task.

    Parameters
    ----------
    learner : scikit-learn estimator
        What the user gave.
    task : {"classification", "regression"}
        What is predicted.
    """
    if isinstance(learner, type) or not hasattr(learner, "__sklearn_tags__"):
        raise TypeError(
            f"learner must be a scikit-learn estimator such as fbal.Forest(), not {learner!r}."
        )
    wanted = "regressor" if task == "regression" else "classifier"
    if not (is_regressor if task == "regression" else is_classifier)(learner):
        raise ValueError(f"A {task} task needs a {wanted}, which {type(learner).__name__} is not.")


def bind(
    learner: BaseEstimator,
    X: np.ndarray,
    seed: int,
    inputs: Rows | None = None,
    class_names: np.ndarray | None = None,
) -> Model:
    """A model of the rows of X, with no labels yet.

    Parameters
    ----------
    learner : scikit-learn estimator
        It is copied, and never changed.
    X : numpy.ndarray
        [row, feature], with no gaps: what strategies see.
    seed : int
        It is mixed into every `random_state` of the learner.
    inputs : numpy.ndarray or pandas.DataFrame, optional
        The same rows as the learner takes them, if not as X.
    class_names : numpy.ndarray, optional
        The class that each code stands for.

    Examples
    --------
    >>> model = bind(Forest(), np.array([[0.0], [1.0], [9.0]]), seed=0).add([0, 2], [0, 1])
    >>> model.proba(np.array([1])).argmax(axis=1)
    array([0])
    """
    learner = adapted(learner, seed)
    if isinstance(learner, BaseForest):
        return UpdatingModel(learner, X)
    if isinstance(learner, Logistic):
        return LogisticModel(learner, X, seed)
    if isinstance(learner, LIBRARY_FORESTS) and learner.bootstrap:
        return LibraryForestModel(learner, X, seed, inputs, class_names)
    return RefittingModel(learner, X, seed, inputs, class_names)
