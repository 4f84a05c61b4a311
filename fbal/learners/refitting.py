"""Any scikit-learn estimator, refitted after each label."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier, DummyRegressor

from fbal.learners import own_uncertainty
from fbal.learners.class_names import NamedClasses, Rows, awaits_a_class
from fbal.learners.forest.estimators import Forest, ForestRegressor
from fbal.learners.forest.tally import fit_score
from fbal.learners.model import MOST_VARIANCE, Model, Prepared, VoteCounts
from fbal.learners.settings import settings
from fbal.learners.updating import UpdatingModel

TRIAL_ROWS = 200  # with made-up labels, to tell a learner that lacks labels from a faulty one


class RefittingModel(Model):
    """The learner is asked for all that it can say: see `fbal.learners.own_uncertainty`.

    The rest, such as an out-of-bag score, comes from a companion: the default forest on the same
    labels, grown only if a strategy asks. While the learner has too few labels to fit, strategies
    get everything from the companion, and its predictions are a constant guess.

    See `fbal.learners.bind` for the parameters.
    """

    def __init__(
        self,
        learner: BaseEstimator,
        X: np.ndarray,
        seed: int,
        inputs: Rows | None = None,
        class_names: np.ndarray | None = None,
    ) -> None:
        super().__init__(learner, X)
        self.inputs = X if inputs is None else inputs
        self.shortage: Exception | None = None  # how the learner refused too few labels
        self._class_names = class_names
        self._seed = seed
        self._fitted: BaseEstimator | None = None
        self._companion: Model | None = None
        self._is_sound = False  # it has been seen to fit enough labels

    @property
    def estimator(self) -> BaseEstimator:
        if len(self.y) == 0:
            return clone(self.learner)
        fitted = self._fit()
        if isinstance(fitted, NamedClasses) and fitted.seen_.equals(pd.Index(fitted.classes_)):
            return fitted.fitted_  # the names are the codes
        return fitted

    @property
    def companion(self) -> Model:
        """The default forest, on the same labels."""
        if self._companion is None:
            forest = (ForestRegressor if self.regression else Forest)(random_state=self._seed)
            self._companion = UpdatingModel(forest, self.X)
        known = len(self._companion.y)
        self._companion = self._companion.add(self.labelled[known:], self.y[known:])
        return self._companion

    def refitted(self, learner: BaseEstimator, rows: np.ndarray, y: np.ndarray) -> Model:
        """A model of the same table with another `learner`, and only these `rows` labelled `y`."""
        blank = RefittingModel(learner, self.X, self._seed, self.inputs, self._class_names)
        return blank.add(rows, y)

    def for_codes(self, learner: BaseEstimator) -> BaseEstimator:
        """An unfitted copy of a learner that takes this model's class codes as its labels."""
        return clone(learner) if self.regression else NamedClasses(learner, self._class_names)

    def inputs_of(self, rows: np.ndarray) -> Rows:
        """Some rows, as the learner takes them."""
        return self.inputs.take(rows, axis=0)

    def vote_counts(self, rows: np.ndarray) -> VoteCounts:
        if not own_uncertainty.is_committee(self._own_estimator()):
            return self.companion.vote_counts(rows)
        one_hot = np.eye(len(self.classes), dtype=bool)
        counts = np.zeros((len(rows), len(self.classes)), np.int64)
        by_every_member = np.ones(len(self.classes), bool)
        for proba in self._by_member(rows):
            predicted = one_hot[proba.argmax(axis=1)]
            counts += predicted
            by_every_member &= predicted.any(axis=0)
        return VoteCounts(counts, by_every_member)

    def out_of_bag(self) -> float:
        return self.companion.out_of_bag()

    def shape(self) -> tuple[float, float, float]:
        return self.companion.shape()

    def forecast(self, prepared: Prepared, proba: bool = False) -> np.ndarray:
        assert isinstance(prepared, Rows)
        fitted = self._fit()
        if not proba:
            return fitted.predict(prepared)
        if hasattr(fitted, "predict_proba"):
            return fitted.predict_proba(prepared)
        if hasattr(fitted, "decision_function"):
            labelled = self.inputs_of(self.labelled)
            return own_uncertainty.decision_shares(fitted.fitted_, prepared, labelled)[
                :, fitted.order_
            ]
        return 1.0 * (fitted.predict(prepared)[:, None] == self.classes)

    def _learn(self, rows: np.ndarray, y: np.ndarray) -> None:
        self._fitted, self.shortage = None, None

    def _fit(self) -> BaseEstimator:
        if self._fitted is None and self.informed:  # most learners refuse one class
            try:
                self._fitted = self._fit_to(self.labelled, self.y)
            except Exception as refusal:
                if not self._lacks_labels():
                    raise
                self.shortage = refusal
        if self._fitted is None:
            guess = DummyRegressor() if self.regression else DummyClassifier()
            self._fitted = guess.fit(self.X[self.labelled], self.y)
        return self._fitted

    def _fit_to(self, rows: np.ndarray, y: np.ndarray) -> BaseEstimator:
        fitted = self.for_codes(self.learner).fit(self.inputs_of(rows), y)
        if any(name == "n_neighbors" for name, _ in settings(self.learner)):
            fitted.predict(self.inputs_of(rows[:1]))  # only now does it count its neighbours
        return fitted

    def _lacks_labels(self) -> bool:
        """Whether a learner that has failed would fit if it had more labels.

        Libraries word that refusal in many ways, so it is tried on more rows, with made-up labels.
        """
        if self._class_names is not None and not self.regression:
            seen = self._class_names[self.classes.astype(int)]
            if awaits_a_class(self.learner, seen):
                return True
        if not self._is_sound:
            others = np.arange(max(TRIAL_ROWS, 10 * len(self.classes))) % len(self.X)
            made_up = np.resize(np.unique(self.y), len(others))
            try:
                with warnings.catch_warnings(action="ignore"):
                    self._fit_to(np.append(self.labelled, others), np.append(self.y, made_up))
            except Exception:  # noqa: BLE001 (the first failure is raised)
                return False
            self._is_sound = True
        return True

    def _own_estimator(self) -> BaseEstimator:
        """The user's estimator, fitted; or the constant guess."""
        fitted = self._fit()
        return fitted.fitted_ if isinstance(fitted, NamedClasses) else fitted

    def _proba(self, rows: np.ndarray) -> np.ndarray:
        own = self._own_estimator()
        has_scores = hasattr(own, "predict_proba") or hasattr(own, "decision_function")
        if self.shortage is not None or not has_scores:
            return self.companion.proba(rows)
        return self.forecast(self.inputs_of(rows), proba=True)

    def _votes(self, rows: np.ndarray) -> np.ndarray:
        if not own_uncertainty.is_committee(self._own_estimator()):
            return self.companion.votes(rows)
        counts = self.vote_counts(rows).counts
        return counts / counts.sum(axis=1, keepdims=True)

    def _top_class(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not own_uncertainty.is_committee(self._own_estimator()):
            return self._proba(rows).max(axis=1), self.companion.uncertainty(rows)[1]
        mean, variance = self._moments(rows)
        return mean.max(axis=1), variance[np.arange(len(rows)), mean.argmax(axis=1)]

    def _variance(self, rows: np.ndarray) -> np.ndarray:
        own = self._own_estimator()
        if self.shortage is not None:
            return self.companion._variance(rows)
        if isinstance(own, own_uncertainty.FORESTS):
            return self._moments(rows)[1][:, 0]
        everyone = np.arange(len(self.X))
        if own_uncertainty.is_committee(own):
            variance = self._moments(everyone)[1][:, 0]
        elif own_uncertainty.has_standard_deviation(own):
            variance = own_uncertainty.standard_deviation(own, self.inputs) ** 2
        else:
            return self.companion._variance(rows)
        # Unlike a forest's, it may be in other units, or beyond the range of the labels, where
        # all rows would tie. So the table's largest is put at the top of that range.
        return variance[rows] / (variance.max() or 1) * MOST_VARIANCE * np.ptp(self.y) ** 2

    def _by_member(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Each member's [row, class] probabilities, or [row, 1] predictions."""
        members = own_uncertainty.member_predictions(self._own_estimator(), self.inputs_of(rows))
        if self.regression or (np.diff(order := self._fit().order_) > 0).all():
            return members
        return (proba[:, order] for proba in members)

    def _moments(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of the members' outputs."""
        total, squares, n_members = np.zeros(()), np.zeros(()), 0
        for output in self._by_member(rows):
            total = total + output
            squares = squares + output * output
            n_members += 1
        mean = total / n_members
        return mean, (squares / n_members - mean**2).clip(min=0)


class LibraryForestModel(RefittingModel):
    """scikit-learn's random forest, whose own trees give the paper's whole state."""

    def out_of_bag(self) -> float:
        if not self._has_trees():
            return super().out_of_bag()
        left_out = np.ones((self.learner.n_estimators, len(self.y)))  # [tree, labelled row]
        for tree, drawn in enumerate(self._own_estimator().estimators_samples_):
            left_out[tree, drawn] = 0
        sums = np.zeros(())
        for lacks_row, output in zip(left_out, self._by_member(self.labelled), strict=True):
            sums = sums + lacks_row[:, None] * output
        judged = left_out.any(axis=0)
        means = sums[judged] / left_out.sum(axis=0)[judged, None]
        predicted = means[:, 0] if self.regression else self.classes[means.argmax(axis=1)]
        return fit_score(self.y[judged], predicted, self.regression)

    def shape(self) -> tuple[float, float, float]:
        if not self._has_trees():
            return super().shape()
        counts = []
        for member in self._own_estimator().estimators_:
            tree = member.tree_
            is_leaf = tree.children_left < 0
            right_leaves = is_leaf[tree.children_right[~is_leaf]].sum()
            left_leaves = is_leaf[tree.children_left[~is_leaf]].sum()
            counts.append([tree.node_count, right_leaves, left_leaves])
        return tuple(np.mean(counts, axis=0))

    def _has_trees(self) -> bool:
        return self.informed and own_uncertainty.is_committee(self._own_estimator())
