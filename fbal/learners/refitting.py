"""Any scikit-learn estimator, refitted after each label."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor

from fbal.learners.forest.estimators import Forest, ForestRegressor
from fbal.learners.forest.tally import fit_score
from fbal.learners.model import Model
from fbal.learners.updating import UpdatingModel


class RefittingModel(Model):
    """The probabilities, and so u, are the learner's own.

    What needs trees (votes, var, the out-of-bag score, the shape) comes from a companion: the
    default forest on the same labels, grown only if a strategy asks.
    """

    def __init__(self, learner: Any, X: np.ndarray, seed: int) -> None:
        super().__init__(learner, X)
        self._seed, self._fitted = seed, None
        self._companion: Model | None = None

    @property
    def estimator(self) -> Any:
        if len(self.y) == 0:
            return clone(self.learner)
        if self._fitted is None:
            constant = DummyRegressor() if self.regression else DummyClassifier()
            learner = clone(self.learner) if self.informed else constant  # most refuse one class
            self._fitted = learner.fit(self.X[self.labelled], self.y)
        return self._fitted

    @property
    def companion(self) -> Model:
        if self._companion is None:
            forest = (ForestRegressor if self.regression else Forest)(random_state=self._seed)
            self._companion = UpdatingModel(forest, self.X)
        known = len(self._companion.y)
        self._companion = self._companion.add(self.labelled[known:], self.y[known:])
        return self._companion

    def out_of_bag(self) -> float:
        return self.companion.out_of_bag()

    def shape(self) -> tuple[float, float, float]:
        return self.companion.shape()

    def forecast(self, prepared: np.ndarray, proba: bool = False) -> np.ndarray:
        if proba and not hasattr(self.estimator, "predict_proba"):
            raise ValueError(
                f"{type(self.learner).__name__} has no predict_proba, which this strategy or "
                "metric needs. Wrap it in sklearn.calibration.CalibratedClassifierCV."
            )
        return (self.estimator.predict_proba if proba else self.estimator.predict)(prepared)

    def _learn(self, rows: Any, y: Any) -> None:
        self._fitted = None

    def _proba(self, rows: np.ndarray) -> np.ndarray:
        return self.forecast(self.X[rows], proba=True)

    def _votes(self, rows: np.ndarray) -> np.ndarray:
        return self.companion.votes(rows)

    def _doubt(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._proba(rows).max(axis=1), self.companion.doubt(rows)[1]

    def _variance(self, rows: np.ndarray) -> np.ndarray:
        return self.companion._variance(rows)


class LibraryForestModel(RefittingModel):
    """scikit-learn's random forest, read through its own trees."""

    def out_of_bag(self) -> float:
        if not self.informed:
            return super().out_of_bag()
        left_out = np.ones((self.learner.n_estimators, len(self.y)))
        for tree, drawn in enumerate(self.estimator.estimators_samples_):
            left_out[tree, drawn] = 0
        sums = sum(
            out[:, None] * p for out, p in zip(left_out, self._by_tree(self.labelled), strict=True)
        )
        judged = left_out.any(axis=0)
        means = np.asarray(sums)[judged] / left_out.sum(axis=0)[judged, None]
        predicted = means[:, 0] if self.regression else self.classes[means.argmax(axis=1)]
        return fit_score(self.y[judged], predicted, self.regression)

    def shape(self) -> tuple[float, float, float]:
        if not self.informed:
            return super().shape()
        counts = []
        for tree in (member.tree_ for member in self.estimator.estimators_):
            leaf = tree.children_left < 0
            sides = (tree.children_right, tree.children_left)
            counts.append([tree.node_count, *(leaf[side[~leaf]].sum() for side in sides)])
        return tuple(np.mean(counts, axis=0))

    def _by_tree(self, rows: np.ndarray) -> Any:
        """Each tree's [row, class] probabilities, or [row, 1] predictions, one tree at a time."""
        X = self.X[rows].astype(np.float32)
        return (tree.tree_.predict(X) for tree in self.estimator.estimators_)

    def _moments(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        total = square = np.zeros(())
        for p in self._by_tree(rows):
            total, square = total + p, square + p * p
        mean = total / self.learner.n_estimators
        return mean, (square / self.learner.n_estimators - mean**2).clip(min=0)

    def _votes(self, rows: np.ndarray) -> np.ndarray:
        one_hot = np.eye(len(self.classes))
        votes = sum(one_hot[p.argmax(axis=1)] for p in self._by_tree(rows))
        return votes / self.learner.n_estimators

    def _doubt(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean, variance = self._moments(rows)
        return mean.max(axis=1), variance[np.arange(len(rows)), mean.argmax(axis=1)]

    def _variance(self, rows: np.ndarray) -> np.ndarray:
        return self._moments(rows)[1][:, 0]
