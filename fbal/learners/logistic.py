"""Logistic regression by Newton's method: a fit takes microseconds, and gives a posterior."""

from numbers import Real
from typing import Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fbal.compiled import compiled
from fbal.learners.class_names import Rows
from fbal.learners.model import Prepared
from fbal.learners.refitting import RefittingModel

MOST_STEPS = 100  # of Newton's method, which takes about ten
MOST_HALVINGS = 50  # of one step
TOLERANCE = 1e-12  # it stops when a step would lower the loss by less than this share

ArrayOrTensor = TypeVar("ArrayOrTensor")


@compiled
def newton(Z: np.ndarray, sign: np.ndarray, C: float) -> np.ndarray:
    """The w that minimises |w|²/2C + Σ log(1 + exp(−sign · Zw))."""
    wide = len(Z) < Z.shape[1]  # then Woodbury's identity gives the smaller system
    gram = Z @ Z.T if wide else Z
    w = np.zeros(Z.shape[1])
    margin = np.zeros(len(Z))
    loss = len(Z) * np.log(2)
    for _ in range(MOST_STEPS):
        miss = 1 / (1 + np.exp(margin))  # the probability of each row's other class
        gradient = w / C - (sign * miss) @ Z
        root = np.sqrt(miss * (1 - miss))  # of each row's weight in the Hessian
        scaled = root.reshape(-1, 1) * gram
        system = scaled * root if wide else scaled.T @ scaled
        system += np.eye(len(system)) / C
        solved = np.linalg.solve(system, root * (Z @ gradient) if wide else gradient)
        step = C * (gradient - (root * solved) @ Z) if wide else solved
        if gradient @ step < TOLERANCE * loss:
            return w - step
        for _ in range(MOST_HALVINGS):  # a full step can overshoot
            trial = w - step
            margin = sign * (Z @ trial)
            reached = trial @ trial / (2 * C) + np.logaddexp(0, -margin).sum()
            if reached <= loss:
                break
            step /= 2
        w, loss = trial, reached
    return w


def sigmoid(x: ArrayOrTensor) -> ArrayOrTensor:
    """For tensors too. On arrays, tanh is several times quicker than SciPy's expit."""
    if isinstance(x, np.ndarray):
        return cast(ArrayOrTensor, 0.5 + 0.5 * np.tanh(0.5 * x))
    return x.sigmoid()  # type: ignore[attr-defined]


class Scaling:
    """Gives each column of X mean 0 and variance 1, and appends a 1 for the intercept.

    Parameters
    ----------
    X : numpy.ndarray
        The rows that set the means and the scales.
    binary : bool
        Whether to scale columns of 0 and 1 too.
    """

    def __init__(self, X: np.ndarray, binary: bool = True) -> None:
        is_constant = (X[0] == X).all(axis=0)
        self.mean = X.mean(axis=0)
        self.scale = np.where(is_constant, 1, X.std(axis=0))
        if not binary:
            kept = ((X == 0) | (X == 1)).all(axis=0)
            self.mean[kept], self.scale[kept] = 0, 1

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([(X - self.mean) / self.scale, np.ones(len(X))])


class Logistic(ClassifierMixin, BaseEstimator):
    """Logistic regression for two classes, on standardised features.

    It equals scikit-learn's `StandardScaler` and `LogisticRegression(C=C, solver="liblinear")`,
    which penalises the intercept too. In the loop, the labelled and the pool rows set the scaling.

    Parameters
    ----------
    C : float
        The inverse of the penalty's strength.
    scale_binary : bool
        With False, a column of 0 and 1 stays as it is, so a rare category stays small.

    Examples
    --------
    >>> Logistic().fit([[0], [1], [8], [9]], ["s", "s", "l", "l"]).predict([[2]]).tolist()
    ['s']
    """

    def __init__(self, C: float = 1.0, scale_binary: bool = True) -> None:
        self.C, self.scale_binary = C, scale_binary

    def solve(self, Z: np.ndarray, y: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """The weights for rows that are already scaled.

        Parameters
        ----------
        Z : numpy.ndarray
            The rows, from `Scaling`.
        y, classes : numpy.ndarray
            Their labels, and the different labels in order.
        """
        check_scalar(self.C, "C", Real, min_val=0, max_val=np.inf, include_boundaries="neither")
        if len(classes) > 2:
            raise ValueError(
                "Only binary classification is supported. Logistic was given "
                f"{len(classes)} classes: use scikit-learn's LogisticRegression."
            )
        return newton(np.ascontiguousarray(Z), np.where(y == classes[-1], 1.0, -1.0), float(self.C))

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from the rows X and their labels y.

        Parameters
        ----------
        X : array
            [row, feature].
        y : array
            A label for each row.
        """
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        self.scaling_ = Scaling(rows, self.scale_binary)
        self.weights_ = self.solve(self.scaling_(rows), labels, self.classes_)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """[row of X, class], in the order of `classes_`.

        Parameters
        ----------
        X : array
            [row, feature].
        """
        check_is_fitted(self)
        Z = self.scaling_(validate_data(self, X, reset=False, dtype=np.float64))
        return _by_class(Z @ self.weights_, self.classes_)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likelier class of each row of X.

        Parameters
        ----------
        X : array
            [row, feature].
        """
        top = self.predict_proba(X).argmax(axis=1)
        return self.classes_[top]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class LogisticModel(RefittingModel):
    """`Logistic` without scikit-learn's checks, which take longer than the fit."""

    def __init__(self, learner: Logistic, X: np.ndarray, seed: int) -> None:
        super().__init__(learner, X, seed)
        self.scaling = Scaling(X, learner.scale_binary)
        self.Z, self.weights = self.scaling(X), np.zeros(X.shape[1] + 1)

    @property
    def estimator(self) -> Logistic:
        fitted = clone(self.learner)
        if len(self.y):
            fitted.classes_, fitted.n_features_in_ = self.classes, self.X.shape[1]
            fitted.scaling_, fitted.weights_ = self.scaling, self.weights
        return fitted

    def prepare(self, X: Rows) -> np.ndarray:
        return self.scaling(np.ascontiguousarray(X))

    def forecast(self, prepared: Prepared, proba: bool = False) -> np.ndarray:
        assert isinstance(prepared, np.ndarray)
        p = _by_class(prepared @ self.weights, self.classes)
        return p if proba else self.classes[p.argmax(axis=1)]

    def _learn(self, rows: np.ndarray, y: np.ndarray) -> None:
        self.weights = self.learner.solve(self.Z[self.labelled], self.y, self.classes)

    def _own_estimator(self) -> Logistic:
        return self.estimator

    def _proba(self, rows: np.ndarray) -> np.ndarray:
        return self.forecast(self.Z[rows], proba=True)


def laplace(Z: np.ndarray, weights: np.ndarray, C: float, noise: np.ndarray) -> np.ndarray:
    """Turn standard normal [weight, sample] noise into draws from the posterior's Laplace
    approximation: the Gaussian with the loss's curvature at the `weights` fitted to the rows Z.
    """
    p = sigmoid(Z @ weights)
    precision = (Z.T * p * (1 - p)) @ Z + np.eye(len(weights)) / C
    return weights[:, None] + solve_triangular(np.linalg.cholesky(precision, upper=True), noise)


def _by_class(logits: np.ndarray, classes: np.ndarray) -> np.ndarray:
    p = sigmoid(logits) if len(classes) > 1 else np.ones(len(logits))
    return np.array([1 - p, p])[-len(classes) :].T
