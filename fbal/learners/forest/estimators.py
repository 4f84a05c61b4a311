"""The forest as scikit-learn estimators."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fbal.learners.forest.nodes import MAX_FEATURES, MAX_TREES
from fbal.learners.forest.tally import OutOfBag, Tally
from fbal.learners.forest.trees import Trees

_FEATURES: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class BaseForest(BaseEstimator):
    n_estimators: int
    max_depth: int | None
    max_features: str | float | None
    random_state: Any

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
        self.trees_, self.n_features_in_ = trees, len(trees.table)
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

    def _tally(self, X: Any) -> Tally:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **_FEATURES)
        return Tally(self.trees_.binning.encode(X), len(X))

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Forest(ClassifierMixin, BaseForest):
    """A random forest classifier that the active-learning loop can update in place of a refit.

    The parameters are scikit-learn's. It differs in three ways: a feature has at most 255 bins,
    bootstrap weights are Poisson(1), and a missing value goes right at every split.
    """

    def __init__(
        self,
        n_estimators: int = 500,
        max_depth: int | None = 6,
        random_state: Any = 0,
        max_features: str | float | None = "sqrt",
    ) -> None:
        self.n_estimators, self.max_depth = n_estimators, max_depth
        self.random_state, self.max_features = random_state, max_features

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, **_FEATURES)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        self.adopt(self.plant(X).add(np.arange(len(X)), codes))
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.ascontiguousarray(self._tally(X).proba(self.trees_))

    def predict(self, X: Any) -> np.ndarray:
        top = self.predict_proba(X).argmax(axis=1)
        return self.classes_[top]


class ForestRegressor(RegressorMixin, BaseForest):
    """`Forest` for a measured label, which it resolves to about a billionth of its range."""

    def __init__(
        self,
        n_estimators: int = 500,
        max_depth: int | None = 6,
        random_state: Any = 0,
        max_features: str | float | None = 1.0,
    ) -> None:
        self.n_estimators, self.max_depth = n_estimators, max_depth
        self.random_state, self.max_features = random_state, max_features

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True, **_FEATURES)
        return self.adopt(self.plant(X).add(np.arange(len(X)), y.astype(np.float64)))

    def predict(self, X: Any) -> np.ndarray:
        return self._tally(X).predict(self.trees_)
