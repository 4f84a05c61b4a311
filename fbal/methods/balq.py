"""BALQ (Li et al. 2023): a Q-network fills a batch one row at a time."""

from typing import Any

import numpy as np

from fbal.learners.logistic import Scaling, sigmoid
from fbal.methods.network import Weights, forward
from fbal.methods.view import View

DISTANCES = ("unlabelled", "labelled", "buffer")
STRETCH = 4  # raw mean distances stay near 1, so the network gets them centred and stretched


def directions(view: View) -> np.ndarray:
    """Each standardised row as a unit vector, so that a dot product is a cosine."""
    if "directions" not in view.memo:
        Z = Scaling(view.X)(view.X)[:, :-1]
        view.memo["directions"] = Z / np.linalg.norm(Z, axis=1, keepdims=True).clip(min=1e-9)
    return view.memo["directions"]


def set_aside(view: View, m: int) -> tuple[np.ndarray, np.ndarray]:
    """The m rows that the state is read on, and a mask of the rows of X that may be picked.

    The m rows may be picked too if the budget needs them.
    """
    if f"aside {m}" not in view.memo:
        rows = view.rng.choice(view.pool, m, replace=len(view.pool) < m)
        allowed = np.ones(len(view.X), bool)
        allowed[rows] = len(view.pool) - m < view.remaining
        view.memo[f"aside {m}"] = rows, allowed
    return view.memo[f"aside {m}"]


def positive(view: View, rows: np.ndarray) -> np.ndarray:
    """The probability of the second class; one half until both classes are seen."""
    if view.model.regression or len(view.model.classes) > 2:
        raise ValueError(
            "balq is for two classes, as its state is the probability of the positive one. "
            "Make the label binary, or use another strategy, such as margin."
        )
    return view.model.proba(rows)[:, 1] if view.model.informed else np.full(len(rows), 0.5)


class Buffer:
    """The rows picked for the next batch, the state, and the actions that are left."""

    def __init__(self, view: View, settings: dict[str, Any]) -> None:
        aside, allowed = set_aside(view, settings["m"])
        self.view, self.rows, self.unit = view, list[int](), directions(view)
        self.state = np.sort(positive(view, aside))
        self.free = allowed[view.pool]  # a mask of the pool
        members = np.zeros((len(DISTANCES), len(view.X)))
        members[0, view.pool], members[1, view.labelled] = self.free, 1
        # The mean cosine with a set is one dot product with the sum of its unit vectors.
        self.cosines = (members @ self.unit @ self.unit.T)[:, view.pool]
        self.sizes = members.sum(axis=1, keepdims=True)
        self.used = [i for i, name in enumerate(DISTANCES) if name not in settings["without"]]
        self.empty = settings["empty"]
        self.standardise = settings.get("standardise", False)  # a policy file need not have it
        self.score = [positive(view, view.pool)] if settings["see_score"] else []

    def distances(self) -> np.ndarray:
        """[set, pool row]: the mean cosine distance."""
        return np.where(self.sizes, 1 - self.cosines / np.maximum(self.sizes, 1), self.empty)

    def actions(self) -> np.ndarray:
        """[pool row, feature]: the distances as the network gets them."""
        distances = self.distances()
        if not self.standardise:
            return STRETCH * (np.array([*distances[self.used], *self.score]).T - 1)
        share = self.free[:, None] / self.sizes[0]
        centred = distances - distances @ share
        spread = np.sqrt(centred**2 @ share).clip(min=1e-4)  # rounding error must stay small
        scaled = np.where(self.sizes, centred / spread, self.empty)
        return np.array([*scaled[self.used], *(2 * p - 1 for p in self.score)]).T

    def best(self, values: np.ndarray) -> int:
        """The place in the pool of the free row with the highest value."""
        (row,) = self.view.lowest(np.where(self.free, -values, np.inf), 1)
        return int(self.view.pool.searchsorted(row))

    def add(self, place: int) -> None:
        """Move the row at this place in the pool from the unlabelled set to the buffer."""
        self.rows.append(self.view.pool[place])
        move = np.array([[-1], [0], [1]])
        self.cosines += move * (self.unit @ self.unit[self.rows[-1]])[self.view.pool]
        self.sizes += move
        self.free[place] = False


def q_values(weights: Weights, state: Any, actions: Any) -> Any:
    """Q for [..., state] and [..., option, action]: minus the labels still needed."""
    from_state = forward(weights, "state", 2 * state - 1, sigmoid)[..., None]
    from_action = weights["action"] @ actions.mT
    return weights["value"] @ sigmoid(from_state + from_action) + weights["bias"]


def choose(weights: Weights, settings: dict[str, Any], view: View, n: int) -> np.ndarray:
    buffer = Buffer(view, settings)
    for _ in range(n):
        buffer.add(buffer.best(q_values(weights, buffer.state, buffer.actions())))
    return np.array(buffer.rows)
