"""fbal numbers the classes. A user's classifier is given their names, which its settings use."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.utils.metaestimators import available_if

from fbal.learners.settings import parts, settings

Rows: TypeAlias = np.ndarray | pd.DataFrame  # features, in the form that a learner takes

BY_CLASS = ("class_weight", "sampling_strategy")  # dicts with a class for a key
ONE_CLASS = ("pos_label", "constant")
PRIORS = ("priors", "class_prior")  # a number for each class, in sorted order
RENUMBERING = (BaggingClassifier, StackingClassifier, VotingClassifier)  # members see 0, 1, 2...


class NamedClasses(ClassifierMixin, BaseEstimator):
    """A classifier that takes and gives class codes, around one that is fitted to their names.

    Any other attribute, such as `coef_`, is the fitted classifier's own.

    Parameters
    ----------
    learner : scikit-learn classifier
        The user's.
    names : numpy.ndarray or None
        The name of each code. With None, the codes are the names.
    """

    def __init__(self, learner: BaseEstimator, names: np.ndarray | None = None) -> None:
        self.learner = learner
        self.names = names

    def fit(self, X: Rows, y: np.ndarray) -> Self:
        """Fit to the names or, for XGBoost and its like, to the numbers 0 to k - 1."""
        self.classes_, places = np.unique(np.asarray(y, np.int64), return_inverse=True)
        seen = self.classes_ if self.names is None else self.names[self.classes_]
        try:
            self.fitted_ = _for_classes(self.learner, seen, self.names).fit(X, seen[places])
        except Exception as refusal:
            numbers = np.arange(len(seen))
            if named_classes(self.learner) or seen.tolist() == numbers.tolist():
                raise
            try:
                self.fitted_, seen = clone(self.learner).fit(X, places), numbers
            except Exception:  # noqa: BLE001 (the names were not the trouble)
                raise refusal from None
        self.seen_ = pd.Index(seen)
        self.order_ = seen.argsort().argsort()  # each code's column in the classifier's output
        return self

    def predict(self, X: Rows) -> np.ndarray:
        """The code of each row's class."""
        return self.classes_[self.seen_.get_indexer(np.ravel(self.fitted_.predict(X)))]

    @available_if(lambda self: hasattr(getattr(self, "fitted_", self.learner), "predict_proba"))
    def predict_proba(self, X: Rows) -> np.ndarray:
        """[row, class], in the order of the codes."""
        return self.fitted_.predict_proba(X)[:, self.order_]

    def __getattr__(self, name: str) -> object:
        if name.startswith("_") or "fitted_" not in vars(self):
            raise AttributeError(name)
        return getattr(self.fitted_, name)


def as_targets(classes: Sequence[Hashable]) -> np.ndarray:
    """Classes as scikit-learn takes them: whole numbers or booleans, or else text."""
    for kind in (bool | np.bool_, int | np.integer):
        if all(isinstance(name, kind) for name in classes):
            return np.array(list(classes))
    return np.array([str(name) for name in classes])


def named_classes(learner: BaseEstimator) -> list[Hashable]:
    """The classes that the learner's settings name."""
    named: list[Hashable] = []
    for name, value in settings(learner):
        if name in BY_CLASS and isinstance(value, Mapping):
            named += value
        elif name in ONE_CLASS and isinstance(value, str | int | np.integer):
            named.append(value)
    return named


def unknown_classes(learner: BaseEstimator, classes: Sequence[Hashable]) -> list[Hashable]:
    """The classes that the learner's settings name, and that are none of these."""
    known = as_targets(classes).tolist()
    return [name for name in named_classes(learner) if name not in known]


def check_named_classes(learner: BaseEstimator, classes: Sequence[Hashable]) -> None:
    """Refuse a setting that names a class which does not exist, as it would do nothing."""
    if unknown := unknown_classes(learner, classes):
        raise ValueError(
            f"The learner's settings name the class {unknown[0]!r}, but the classes are "
            f"{as_targets(classes).tolist()}. Correct it or, if no row has that class yet, list it "
            "in classes=."
        )


def awaits_a_class(learner: BaseEstimator, seen: np.ndarray) -> bool:
    """Whether a setting needs a class that no label has shown yet."""
    for name, value in settings(learner):
        if name in PRIORS and np.size(np.asarray(value)) > len(seen):
            return True
        if name in ONE_CLASS and value is not None and value not in seen.tolist():
            return True
    return False


def _for_classes(
    learner: BaseEstimator, seen: np.ndarray, names: np.ndarray | None
) -> BaseEstimator:
    """A copy of the learner whose weights and priors are for the classes seen so far."""
    learner, present = clone(learner), seen.tolist()
    ensembles = [part for part in parts(learner) if isinstance(part, RENUMBERING)]
    members = {id(member) for ensemble in ensembles for member in list(parts(ensemble))[1:]}
    places = {name: place for place, name in enumerate(sorted(present))}

    def narrowed(name: str, value: object, is_member: bool) -> object:
        if name in BY_CLASS and isinstance(value, Mapping):
            weights = {key: weight for key, weight in value.items() if key in present}
            return {places[key]: weights[key] for key in weights} if is_member else weights
        if name in PRIORS and names is not None and np.shape(np.asarray(value)) == names.shape:
            priors = np.asarray(value)[np.isin(np.sort(names), seen)]
            return priors / priors.sum()
        return value

    for part in parts(learner):
        for name in (*BY_CLASS, *PRIORS):
            if getattr(part, name, None) is not None:
                setattr(part, name, narrowed(name, getattr(part, name), id(part) in members))
    return learner
