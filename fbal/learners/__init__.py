"""A learner bound to one table, behind the one interface that strategies and the loop use."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from fbal.learners.forest.estimators import BaseForest, Forest, ForestRegressor
from fbal.learners.logistic import Logistic, LogisticModel
from fbal.learners.metrics import accuracy
from fbal.learners.model import Model
from fbal.learners.refitting import LibraryForestModel, RefittingModel
from fbal.learners.updating import UpdatingModel

__all__ = [
    "Logistic",
    "Model",
    "UpdatingModel",
    "accuracy",
    "bind",
    "check_learner",
    "default_learner",
]


def default_learner(task: str, depth: int | None) -> BaseForest:
    return (ForestRegressor if task == "regression" else Forest)(max_depth=depth)


def check_learner(learner: Any, task: str) -> None:
    if isinstance(learner, type) or not hasattr(learner, "__sklearn_tags__"):
        raise TypeError(
            f"learner must be a scikit-learn estimator such as fbal.Forest(), not {learner!r}."
        )
    wanted = "regressor" if task == "regression" else "classifier"
    if not (is_regressor if task == "regression" else is_classifier)(learner):
        raise ValueError(f"A {task} task needs a {wanted}, which {type(learner).__name__} is not.")


def bind(learner: Any, X: np.ndarray, seed: int) -> Model:
    """A model of the rows of X with no labels yet. The seed is mixed into every `random_state`."""
    learner = clone(learner)
    for name, own in learner.get_params().items():
        if name.rpartition("__")[2] == "random_state":
            entropy = [seed, int(own) if isinstance(own, int | np.integer) else 0]
            learner.set_params(**{name: int(np.random.SeedSequence(entropy).generate_state(1)[0])})
    if isinstance(learner, BaseForest):
        return UpdatingModel(learner, X)
    if isinstance(learner, Logistic):
        return LogisticModel(learner, X, seed)
    if isinstance(learner, RandomForestClassifier | RandomForestRegressor) and learner.bootstrap:
        return LibraryForestModel(learner, X, seed)
    return RefittingModel(learner, X, seed)
