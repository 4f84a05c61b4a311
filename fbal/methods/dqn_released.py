"""The fixed-budget DQN as the authors' released code runs it (dxa0010/FBCA, commit 551ab92).

Its network gives two Q-values. The index of the larger, 0 or 1, becomes the point (0, 0) or (1, 1),
and the nearest pool row gets the label.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator

from fbal.datasets import Dataset
from fbal.loop import View
from fbal.methods.dqn import WIDTH, distance, spectrum
from fbal.training.network import Array, Weights, forward, init_layers
from fbal.training.protocol import Episode
from fbal.training.replay import Trajectory
from fbal.training.settings import QLearning
from fbal.training.trainer import QLearner, spend_budget

__all__ = ["Settings"]

KIND = "dqn-released"
TRAINING_SETS = ("synthetic-a",)

OPTIONS = np.eye(2)  # the two actions, one-hot


@dataclass(frozen=True)
class Settings(QLearning):
    """What `dqn-released` adds to the settings of Q-learning, or changes.

    Parameters
    ----------
    episodes : int
        The code trains for 50,000 steps.
    m : int
        Principal components in the state.
    """

    episodes: int = 500
    m: int = 6


# The state.


def observe(view: View, settings: Settings) -> np.ndarray:
    """Out-of-bag accuracy, centred PCA shares, a tree's nodes, and its splits twice."""
    accuracy = max(view.model.out_of_bag(), 0)
    X = view.X[view.labelled]
    shares = spectrum(X - X.sum(axis=0) / max(len(X), 1), settings.m)
    nodes, _, _ = view.model.shape()
    splits = (nodes - 1) / 2
    return np.array([accuracy, *shares, nodes, splits, splits])


# The action.


def act(view: View, index: int, n: int) -> np.ndarray:
    """The rows nearest to (0, 0), which are the least certain; or to (1, 1), the most."""
    u, _ = view.model.uncertainty(view.pool)
    agreement = view.model.votes(view.pool).max(axis=1)
    return view.lowest(distance(np.array([u, agreement]).T, np.full(2, index)), n)


# The network.


def q_values(weights: Mapping[str, Array], states: Array, options: Array) -> Array:
    """Q for each one-hot option in each state."""
    return (forward(weights, "q", states)[:, None] * options).sum(-1)


def choose(weights: Weights, settings: Settings, view: View, n: int) -> np.ndarray:
    values = forward(weights, "q", observe(view, settings))
    return act(view, int(values.argmax()), n)


# Training: double DQN, with Boltzmann exploration.


def play_episode(
    weights: Weights, data: Dataset, learner: BaseEstimator | None, settings: Settings, episode: int
) -> Episode:
    trajectory = Trajectory()

    def explore(view: View, n: int) -> np.ndarray:
        inputs = observe(view, settings)
        index = view.rng.choice(len(OPTIONS), p=softmax(forward(weights, "q", inputs)))
        trajectory.note(inputs, OPTIONS[index], OPTIONS)
        return act(view, index, n)

    accuracy, log = spend_budget(explore, data, learner, settings, episode)
    return Episode(trajectory.transitions(rewards=np.diff(accuracy)), log)


def trainer(settings: Settings, rng: np.random.Generator) -> QLearner:
    sizes = [4 + settings.m, WIDTH, WIDTH, WIDTH, len(OPTIONS)]
    return QLearner(init_layers("q", sizes, rng), settings, q_values)
