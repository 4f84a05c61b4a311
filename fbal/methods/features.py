"""The state and the action of Taguchi, Hino and Kameyama (2021)."""

import numpy as np

from fbal.learners import Model
from fbal.methods.view import DECIMALS


def spectrum(X: np.ndarray, m: int) -> np.ndarray:
    """The m largest eigenvalues of X'X as shares of their sum; zeros beyond the rank."""
    gram = X.T @ X if X.shape[1] <= len(X) else X @ X.T  # the same non-zero eigenvalues
    eigenvalues = np.linalg.eigvalsh(gram)[::-1].clip(min=0)
    shares = np.zeros(m)
    shares[: len(eigenvalues)] = eigenvalues[:m] / (eigenvalues.sum() or 1)
    return shares.round(DECIMALS)


def state(model: Model, m: int = 6) -> np.ndarray:
    """Eq. 10: out-of-bag accuracy, nodes, right leaves, left leaves, and m eigenvalue shares."""
    accuracy = max(model.out_of_bag(), 0)  # R² can be negative
    return np.array([accuracy, *model.shape(), *spectrum(model.X[model.labelled], m)])


def actions(model: Model, rows: np.ndarray) -> np.ndarray:
    """[row, 2]: u (Eq. 11), and var, the variance over the trees of the top class's probability."""
    return np.array(model.doubt(rows)).T


def distance(points: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Eq. 12: how far each row's action is from the ideal one."""
    return np.sqrt(np.square(points - target).sum(axis=1))
