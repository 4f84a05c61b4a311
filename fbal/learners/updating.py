"""fbal's own forest, which takes each label as an update."""

import numpy as np
from sklearn.base import clone

from fbal.learners.class_names import Rows
from fbal.learners.forest.census import predicted_by_every_tree, voting_roots
from fbal.learners.forest.estimators import BaseForest
from fbal.learners.forest.tally import OutOfBag, Tally
from fbal.learners.model import Model, Prepared, VoteCounts


class UpdatingModel(Model):
    """All versions of one model share their tallies, which catch up only when they are read.

    Parameters
    ----------
    learner : Forest or ForestRegressor
        Its settings are used.
    X : numpy.ndarray
        [row, feature], for the labelled and the pool rows.
    """

    def __init__(self, learner: BaseForest, X: np.ndarray) -> None:
        super().__init__(learner, X)
        self.trees = learner.plant(X)
        self.tally = Tally(X)
        self._out_of_bag = OutOfBag()

    @property
    def estimator(self) -> BaseForest:
        forest = clone(self.learner)
        return forest.adopt(self.trees) if len(self.y) else forest

    def out_of_bag(self) -> float:
        return self._out_of_bag.score(self.trees) if len(self.y) else 0.0

    def shape(self) -> tuple[float, float, float]:
        return self.trees.shape()

    def vote_counts(self, rows: np.ndarray) -> VoteCounts:
        counts = np.rint(self.votes(rows) * len(voting_roots(self.trees))).astype(np.int64)
        return VoteCounts(counts, predicted_by_every_tree(self.trees, rows))

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """A class code or a measurement for each of these rows of X.

        Parameters
        ----------
        rows : numpy.ndarray
            The rows to ask about.
        """
        return self.tally.predict(self.trees, rows)

    def prepare(self, X: Rows) -> Tally:
        return Tally(np.asarray(X))

    def forecast(self, prepared: Prepared, proba: bool = False) -> np.ndarray:
        assert isinstance(prepared, Tally)
        return prepared.proba(self.trees) if proba else prepared.predict(self.trees)

    def _learn(self, rows: np.ndarray, y: np.ndarray) -> None:
        self.trees = self.trees.add(rows, y)

    def _proba(self, rows: np.ndarray) -> np.ndarray:
        return self.tally.proba(self.trees, rows)

    def _votes(self, rows: np.ndarray) -> np.ndarray:
        return self.tally.votes(self.trees, rows)

    def _top_class(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.tally.top(self.trees, rows)[1:]

    def _variance(self, rows: np.ndarray) -> np.ndarray:
        return self.tally.moments(self.trees, rows)[1]
