"""The forest as scikit-learn estimators."""

from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fbal.learners.forest.nodes import MAX_FEATURES, MAX_TREES
from fbal.learners.forest.tally import OutOfBag, Tally
from fbal.learners.forest.trees import Trees

Seed = int | np.random.RandomState | None
_FEATURES = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class BaseForest(BaseEstimator):
    """What the classifier and the regressor share."""

    n_estimators: int
    max_depth: int | None
    max_features: str | float | None
    random_state: Seed

    def plant(self, X: np.ndarray) -> Trees:
        """Trees with these settings over the rows of X, to be given labels with `Trees.add`."""
        check_scalar(self.n_estimators, "n_estimators", Integral, min_val=1, max_val=MAX_TREES)
        if self.max_depth is not None:
            check_scalar(self.max_depth, "max_depth", Integral, min_val=1)
        check_scalar(X.shape[1], "The number of features", Integral, max_val=MAX_FEATURES)
        return Trees(
            X,
            n_trees=int(self.n_estimators),
            max_depth=int(self.max_depth or len(X)),
            n_tries=self._count_tries(X.shape[1]),
            regression=isinstance(self, RegressorMixin),
            seed=check_random_state(self.random_state).randint(2**31),
        )

    def adopt(self, trees: Trees) -> Self:
        """Become the fitted estimator for trees that were grown elsewhere."""
        self.trees_, self.n_features_in_ = trees.without_features(), len(trees.table)
        if not trees.regression:
            self.classes_ = trees.classes
        return self

    @property
    def oob_score_(self) -> float:
        check_is_fitted(self)
        return OutOfBag().score(self.trees_)

    @property
    def feature_importances_(self) -> np.ndarray:
        check_is_fitted(self)
        return self.trees_.importances()

    def _tally(self, X: ArrayLike) -> Tally:
        check_is_fitted(self)
        return Tally(validate_data(self, X, reset=False, **_FEATURES))

    def _count_tries(self, n_features: int) -> int:
        wanted = self.max_features
        if wanted is None:
            return n_features
        if wanted in ("sqrt", "log2"):
            return max(1, int(getattr(np, str(wanted))(n_features)))
        if isinstance(wanted, Integral) and wanted >= 1:
            return int(wanted)
        if isinstance(wanted, Real) and 0 < float(wanted) <= 1:
            return max(1, int(wanted * n_features))
        raise ValueError(
            f'max_features must be "sqrt", "log2", None, a count or a share, not {wanted!r}.'
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Forest(ClassifierMixin, BaseForest):
    """A random forest classifier that the active-learning loop can update in place of a refit.

    An update gives exactly the forest that a fresh fit would. It differs from scikit-learn's
    forest in three ways: a feature has at most 255 bins, bootstrap weights are Poisson(1), and a
    missing value goes right at every split. From 2,000 labels, or 50,000 rows with the pool, bins
    are made finer where a rare class is crowded into a narrow tail or band.

    It passes scikit-learn's estimator checks with no exception. It takes no sample weights, so
    those checks do not apply.

    Parameters
    ----------
    n_estimators : int, default 500
        The number of trees, up to 16,383.
    max_depth : int or None, default 6
        The most splits between a root and a leaf. None sets no limit.
    random_state : int, numpy.random.RandomState or None, default 0
        Seeds the bootstrap weights and each node's features.
    max_features : {"sqrt", "log2"}, int, float or None, default "sqrt"
        How many features a node tries: that function of their number, a count, a share, or all.

    Attributes
    ----------
    classes_ : numpy.ndarray
        The classes, in the order of `predict_proba`'s columns.
    n_features_in_ : int
        The number of features, up to 32,767.
    oob_score_ : float
        Accuracy on the fitted rows, each predicted by the trees that did not draw it.
    feature_importances_ : numpy.ndarray
        Each feature's share of the fall in Gini impurity.

    Examples
    --------
    >>> forest = Forest(n_estimators=50).fit([[0], [1], [2], [7], [8], [9]], list("aaabbb"))
    >>> forest.predict([[1], [8]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        n_estimators: int = 500,
        max_depth: int | None = 6,
        random_state: Seed = 0,
        max_features: str | float | None = "sqrt",
    ) -> None:
        self.n_estimators, self.max_depth = n_estimators, max_depth
        self.random_state, self.max_features = random_state, max_features

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Numbers. NaN is a missing value.
        y : array-like of shape (n_rows,)
            Each row's class.

        Returns
        -------
        Forest
            This forest, fitted.
        """
        features, labels = validate_data(self, X, y, **_FEATURES)
        check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        self.adopt(self.plant(features).add(np.arange(len(codes)), codes))
        self.classes_ = classes
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The mean of the trees' probabilities.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Numbers. NaN is a missing value.

        Returns
        -------
        numpy.ndarray
            [row, class], in the order of `classes_`.
        """
        return np.ascontiguousarray(self._tally(X).proba(self.trees_))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the highest probability; the first, if several have it.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Numbers. NaN is a missing value.

        Returns
        -------
        numpy.ndarray
            One of `classes_` for each row.
        """
        top = self.predict_proba(X).argmax(axis=1)
        return self.classes_[top]


class ForestRegressor(RegressorMixin, BaseForest):
    """`Forest` for a measured label, which it resolves to about a billionth of its range.

    Its bins are made finer where the highest or the lowest labels are crowded.

    Parameters
    ----------
    n_estimators : int, default 500
        The number of trees, up to 16,383.
    max_depth : int or None, default 6
        The most splits between a root and a leaf. None sets no limit.
    random_state : int, numpy.random.RandomState or None, default 0
        Seeds the bootstrap weights and each node's features.
    max_features : {"sqrt", "log2"}, int, float or None, default 1.0
        How many features a node tries: that function of their number, a count, a share, or all.

    Attributes
    ----------
    n_features_in_ : int
        The number of features, up to 32,767.
    oob_score_ : float
        R² on the fitted rows, each predicted by the trees that did not draw it.
    feature_importances_ : numpy.ndarray
        Each feature's share of the fall in squared error.

    Examples
    --------
    >>> forest = ForestRegressor(50).fit([[x] for x in range(20)], [0] * 10 + [5] * 10)
    >>> forest.predict([[2], [17]]).round().tolist()
    [0.0, 5.0]
    """

    def __init__(
        self,
        n_estimators: int = 500,
        max_depth: int | None = 6,
        random_state: Seed = 0,
        max_features: str | float | None = 1.0,
    ) -> None:
        self.n_estimators, self.max_depth = n_estimators, max_depth
        self.random_state, self.max_features = random_state, max_features

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Numbers. NaN is a missing value.
        y : array-like of shape (n_rows,)
            Each row's measurement.

        Returns
        -------
        ForestRegressor
            This forest, fitted.
        """
        features, labels = validate_data(self, X, y, y_numeric=True, **_FEATURES)
        rows = np.arange(len(labels))
        return self.adopt(self.plant(features).add(rows, labels.astype(np.float64)))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The mean of the trees' predictions.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Numbers. NaN is a missing value.

        Returns
        -------
        numpy.ndarray
            One number for each row.
        """
        return self._tally(X).predict(self.trees_)
