"""Algorithm 1 of Taguchi, Hino and Kameyama (2021), as the text describes it.

The paper's network maps a state to an action, so it cannot give Eq. 3's maximum over actions.
Here a critic Q(s, a) of the same width learns by Eq. 3, and the paper's network (the actor)
learns the critic's best action under mean absolute error.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fbal.compiled import compiled
from fbal.methods import View
from fbal.methods.dqn import AXES, GROUPS, observe, pool_actions
from fbal.methods.features import distance
from fbal.methods.network import Weights, forward, init_layers, relu
from fbal.training.replay import Arrays, transitions
from fbal.training.settings import QLearning

WIDTH = 16
OPTIONS = 64


@dataclass(frozen=True)
class Settings(QLearning):
    updates: int = 25
    anneal: bool = True  # at a constant rate, noise in the rewards keeps moving the best action
    m: int = 6  # eigenvalue shares in the state
    without: tuple[str, ...] = ()  # inputs to blank: "oob", "shape", "spectrum", "u", "var"
    see_budget: bool = False  # whether the state holds the remaining budget; the paper's does not
    least_epsilon: float = 0.1  # epsilon falls from 1 to this over the first half of training

    def __post_init__(self) -> None:
        if not set(self.without) <= {*GROUPS, *AXES}:
            raise ValueError(f"without takes a list of {[*GROUPS, *AXES]}, not {self.without!r}.")


def trainer(settings: Settings, rng: np.random.Generator) -> Any:
    from fbal.training.qlearning import QLearner  # PyTorch is slow to import

    inputs = 4 + settings.m + settings.see_budget
    weights = init_layers("actor", [inputs, WIDTH, WIDTH, WIDTH, 2], rng)
    weights |= init_layers("state", [inputs, WIDTH], rng) | init_layers("action", [2, WIDTH], rng)
    weights |= init_layers("critic", [WIDTH, WIDTH, WIDTH, 1], rng)
    return QLearner(weights, settings, critic, actor_loss)


def critic(weights: Weights, state: Any, options: Any) -> Any:
    """Q(s, a) for each option. Actions are centred and stretched, as var is at most a quarter."""
    first = forward(weights, "state", state)[:, None] + forward(weights, "action", 4 * options - 2)
    return forward(weights, "critic", relu(first))[..., 0]


def actor_loss(weights: Weights, state: Any, best: Any) -> Any:
    return abs(forward(weights, "actor", state) - best).mean()


@compiled
def span(points: np.ndarray) -> np.ndarray:
    """Places of 64 points that span the pool: the least and most var in each of 32 bands of u.

    A band with no point repeats the one before. If u is constant, the bands are of var.
    """
    axis = 0 if np.ptp(points[:, 0]) > 0 else 1
    low, width = points[:, axis].min(), np.ptp(points[:, axis]) + 1e-9
    ends = np.full((OPTIONS // 2, 2), -1)
    for place in range(len(points)):
        band = int((points[place, axis] - low) / width * len(ends))
        if ends[band, 0] < 0 or points[place, 1] < points[ends[band, 0], 1]:
            ends[band, 0] = place
        if ends[band, 1] < 0 or points[place, 1] > points[ends[band, 1], 1]:
            ends[band, 1] = place
    for band in range(1, len(ends)):
        if ends[band, 0] < 0:
            ends[band] = ends[band - 1]
    return ends.ravel()


class Explorer:
    """The epsilon-greedy strategy of one episode. It notes what it saw and did."""

    def __init__(self, weights: Weights, settings: Settings, episode: int) -> None:
        self.weights, self.settings = weights, vars(settings)
        self.epsilon = max(settings.least_epsilon, 1 - episode / (settings.episodes / 2))
        self.states, self.actions, self.options = list[Any](), list[Any](), list[Any]()

    def __call__(self, view: View, n: int) -> np.ndarray:
        state, points = observe(view, self.settings), pool_actions(view, self.settings)
        options = points[span(points)]
        if view.rng.random() < self.epsilon:
            ideal = view.rng.choice(options)
        else:
            ideal = forward(self.weights, "actor", state)
        rows = view.lowest(distance(points, ideal), n)
        self.states.append(state)
        self.actions.append(points[view.pool.searchsorted(rows[0])])
        self.options.append(options)
        return rows

    def experience(self, scores: np.ndarray) -> Arrays:
        rewards = 100 * np.diff(scores)  # Eq. 13, in points
        return transitions(self.states, self.actions, self.options, rewards)
