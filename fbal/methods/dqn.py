"""The fixed-budget DQN as the paper's text describes it."""

from typing import Any

import numpy as np

from fbal.methods.features import actions, distance, state
from fbal.methods.network import Weights, forward
from fbal.methods.view import View

GROUPS = {"oob": slice(0, 1), "shape": slice(1, 4), "spectrum": slice(4, None)}
AXES = ("u", "var")


def observe(view: View, settings: dict[str, Any]) -> np.ndarray:
    """The network's input: Eq. 10 with node counts in hundreds, so all inputs are of like size."""
    s = state(view.model, settings["m"])
    s[GROUPS["shape"]] /= 100
    for group in GROUPS.keys() & settings["without"]:
        s[GROUPS[group]] = 0
    return np.append(s, view.remaining / 100) if settings["see_budget"] else s


def pool_actions(view: View, settings: dict[str, Any]) -> np.ndarray:
    points = actions(view.model, view.pool)
    points[:, [axis in settings["without"] for axis in AXES]] = 0
    return points


def choose(weights: Weights, settings: dict[str, Any], view: View, n: int) -> np.ndarray:
    """The network names the ideal (u, var), and the nearest pool rows are taken (Eq. 12)."""
    ideal = forward(weights, "actor", observe(view, settings))
    return view.lowest(distance(pool_actions(view, settings), ideal), n)
