"""Learning active learning (Konyushkova et al. 2017): a forest predicts each row's gain."""

from typing import Any

import numpy as np

from fbal.compiled import compiled
from fbal.methods.features import actions, state
from fbal.methods.network import Weights
from fbal.methods.view import View

STEPS = 200  # u and var count in 200ths, so a pool holds few distinct actions, however large


def grid_actions(view: View) -> np.ndarray:
    return np.rint(actions(view.model, view.pool) * STEPS).astype(np.int64)


@compiled
def predict_gain(inputs: Any, roots: Any, feature: Any, value: Any, right: Any) -> np.ndarray:
    """Nodes are in depth-first order. `value` is a threshold, or a gain where `feature` is < 0."""
    gain = np.zeros(len(inputs))
    for root in roots:
        for row in range(len(inputs)):
            node = root
            while feature[node] >= 0:
                node = node + 1 if inputs[row, feature[node]] <= value[node] else right[node]
            gain[row] += value[node]
    return gain / len(roots)


def choose(weights: Weights, settings: dict[str, Any], view: View, n: int) -> np.ndarray:
    """The rows with the highest predicted gain in accuracy."""
    cell = grid_actions(view) @ [STEPS + 1, 1]
    used = np.flatnonzero(np.bincount(cell))
    s = state(view.model, settings["m"])
    inputs = np.column_stack([np.tile(s, (len(used), 1)), *divmod(used, STEPS + 1)])
    gain = np.zeros(used[-1] + 1)
    forest = (weights[name] for name in ("roots", "feature", "value", "right"))
    gain[used] = predict_gain(inputs.astype(np.float32), *forest)
    return view.lowest(-gain[cell], n)
