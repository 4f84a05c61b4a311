"""The fixed-budget DQN as the authors' released code runs it."""

from typing import Any

import numpy as np

from fbal.methods.features import distance, spectrum
from fbal.methods.network import Weights, forward
from fbal.methods.view import View


def observe(view: View, settings: dict[str, Any]) -> np.ndarray:
    """Out-of-bag accuracy, centred PCA shares, the node count, and the split count twice."""
    X, nodes = view.X[view.labelled], view.model.shape()[0]
    shares = spectrum(X - X.sum(axis=0) / max(len(X), 1), settings["m"])
    return np.array([max(view.model.out_of_bag(), 0), *shares, nodes, *[(nodes - 1) / 2] * 2])


def act(view: View, index: int, n: int) -> np.ndarray:
    """Index 0 stands for the point (0, 0), the least certain rows; 1 for (1, 1), the most."""
    u, agreement = view.model.doubt(view.pool)[0], view.model.votes(view.pool).max(axis=1)
    return view.lowest(distance(np.array([u, agreement]).T, np.full(2, index)), n)


def choose(weights: Weights, settings: dict[str, Any], view: View, n: int) -> np.ndarray:
    return act(view, forward(weights, "q", observe(view, settings)).argmax(), n)
