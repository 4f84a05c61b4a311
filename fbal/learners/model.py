"""What the loop and the strategies may ask of a learner."""

import copy
from abc import ABC, abstractmethod
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_regressor

from fbal.learners.class_names import Rows
from fbal.learners.forest.tally import Tally

Prepared: TypeAlias = Rows | Tally  # rows from outside the table, as `prepare` gives them
MOST_VARIANCE = 0.25  # of numbers between 0 and 1: half of them are 0, and half are 1


class VoteCounts(NamedTuple):
    """The trees' predictions for some rows."""

    counts: np.ndarray  # [row, class]: the trees that predict the class
    by_every_tree: np.ndarray  # [class]: whether each tree predicts it for at least one of the rows


class Model(ABC):
    """A learner fitted to the labelled rows of the table X. `rows` are always positions in X.

    A model never changes: `add` returns another, so trying a label and going back is free.

    Parameters
    ----------
    learner : scikit-learn estimator
        It is not fitted itself.
    X : numpy.ndarray
        [row, feature], for the labelled and the pool rows.

    Attributes
    ----------
    regression : bool
        Whether the label is a measurement.
    labelled, y : numpy.ndarray
        The labelled rows and their labels, in the order of their arrival. Classes are codes.
    classes : numpy.ndarray
        The codes seen so far, sorted.
    """

    def __init__(self, learner: BaseEstimator, X: np.ndarray) -> None:
        self.learner = learner
        self.X = X
        self.regression = is_regressor(learner)
        self.labelled = np.empty(0, np.int64)
        self.y = np.empty(0, np.float64 if self.regression else np.int64)
        self.classes = self.y

    def add(self, rows: ArrayLike, y: ArrayLike) -> Self:
        """The model with some more rows labelled.

        Parameters
        ----------
        rows : array of int
            The rows.
        y : array
            Their class codes or measurements.
        """
        rows, y = np.asarray(rows), np.asarray(y)
        if len(rows) == 0:
            return self
        new = copy.copy(self)
        new.labelled = np.concatenate([self.labelled, rows])
        new.y = np.concatenate([self.y, y])
        if not self.regression:
            new.classes = np.unique(new.y)
        new._learn(rows, y)
        return new

    @property
    def informed(self) -> bool:
        """Whether two different labels are known. Until then, all rows look alike to the model."""
        return len(self.y) > 0 and self.y.min() < self.y.max()

    def proba(self, rows: np.ndarray) -> np.ndarray:
        """[row, class] over `classes`, the ones seen so far; one column of ones if none is.

        Parameters
        ----------
        rows : numpy.ndarray
            The rows to ask about.
        """
        if self.regression:
            raise ValueError(
                "Regression has no class probabilities. Use view.model.uncertainty(rows)."
            )
        return self._proba(rows) if self.informed else np.ones((len(rows), 1))

    def votes(self, rows: np.ndarray) -> np.ndarray:
        """[row, class]: the share of the trees that predict each class.

        Parameters
        ----------
        rows : numpy.ndarray
            The rows to ask about.
        """
        if self.regression:
            u, _ = self.uncertainty(rows)
            return np.column_stack([u, 1 - u])
        return self._votes(rows) if self.informed else np.ones((len(rows), 1))

    def uncertainty(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """u, the top class's probability (Eq. 11), and var, its variance over the trees.

        For regression, var is the variance of the trees' predictions with the known labels scaled
        to [0, 1], and u solves var = u(1 - u). On labels 0 and 1 with pure leaves, the two
        definitions agree.

        Parameters
        ----------
        rows : numpy.ndarray
            The rows to ask about.
        """
        if not self.informed:
            return np.ones(len(rows)), np.zeros(len(rows))
        if not self.regression:
            return self._top_class(rows)
        variance = (self._variance(rows) / np.ptp(self.y) ** 2).clip(max=MOST_VARIANCE)
        return 0.5 + np.sqrt(MOST_VARIANCE - variance), variance

    @abstractmethod
    def vote_counts(self, rows: np.ndarray) -> VoteCounts:
        """The `votes` as whole numbers. It needs two classes.

        Parameters
        ----------
        rows : numpy.ndarray
            Positions in X.
        """

    @property
    @abstractmethod
    def estimator(self) -> BaseEstimator:
        """The fitted scikit-learn estimator. It predicts class codes."""

    @abstractmethod
    def out_of_bag(self) -> float:
        """Accuracy on the labelled rows, each judged by the trees that lack it (Eq. 4); or R²."""

    @abstractmethod
    def shape(self) -> tuple[float, float, float]:
        """A tree's mean number of nodes, of right leaves and of left leaves (Eq. 5-9)."""

    def prepare(self, X: Rows) -> Prepared:
        """Rows from outside the table, in the form that `forecast` takes at every step.

        Parameters
        ----------
        X : numpy.ndarray or pandas.DataFrame
            The rows, as the learner takes them.
        """
        return X

    @abstractmethod
    def forecast(self, prepared: Prepared, proba: bool = False) -> np.ndarray:
        """Predict rows from outside the table. It needs at least one label.

        Parameters
        ----------
        prepared : object
            What `prepare` returned.
        proba : bool
            Give class probabilities, and not labels.
        """

    @abstractmethod
    def _learn(self, rows: np.ndarray, y: np.ndarray) -> None:
        """Take in the rows that `add` has just appended."""

    @abstractmethod
    def _proba(self, rows: np.ndarray) -> np.ndarray:
        """`proba`, once two classes are known."""

    @abstractmethod
    def _votes(self, rows: np.ndarray) -> np.ndarray:
        """`votes`, once two classes are known."""

    @abstractmethod
    def _top_class(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The likeliest class's probability, and its variance over the trees."""

    @abstractmethod
    def _variance(self, rows: np.ndarray) -> np.ndarray:
        """The variance of a regression's prediction, in the label's units."""
