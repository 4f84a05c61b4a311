"""The fixed-budget DQN as the authors' released code runs it (dxa0010/FBCA, commit 551ab92).

Its network gives two Q-values. The index of the larger, 0 or 1, becomes the point (0, 0) or (1, 1),
and the nearest pool row gets the label.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator

from fbal.datasets import Dataset
from fbal.loop import View
from fbal.methods.dqn import FOREST_FEATURES, WIDTH, distance, spectrum
from fbal.training.network import Array, Weights, forward, init_layers
from fbal.training.protocol import Episode
from fbal.training.replay import Trajectory
from fbal.training.settings import QLearning
from fbal.training.trainer import QLearner, spend_budget

__all__ = ["Settings", "wrapped_votes"]

KIND = "dqn-released"
TRAINING_SETS = ("synthetic-a",)

OPTIONS = np.eye(2)  # the two actions, one-hot
BYTE = 256  # the values of an 8-bit integer


@dataclass(frozen=True)
class Settings(QLearning):
    """What `dqn-released` adds to the settings of Q-learning, or changes.

    Parameters
    ----------
    episodes : int
        The code trains for 50,000 steps.
    m : int
        Principal components in the state.
    wrap : bool
        Whether votes are counted as the code counts them: see `wrapped_votes`. Otherwise an
        action's second feature is the plain share of the trees that agree.
    """

    episodes: int = 500
    m: int = 6
    wrap: bool = True

    IF_ABSENT: ClassVar[Mapping[str, object]] = {"wrap": False}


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


def wrapped_votes(counts: np.ndarray, by_every_tree: np.ndarray) -> np.ndarray:
    """Each row's largest vote count, as a share of the trees, in the way that the code sums it.

    The code adds up a table of 8-bit dummies for each tree. So a count wraps at 256, and a class
    that is absent from any one tree's table drops out. If every class does, all rows tie at 0.

    Parameters
    ----------
    counts : ndarray of int
        For each pool row and class, the trees that predict it.
    by_every_tree : ndarray of bool
        For each class, whether every tree predicts it for some pool row.
    """
    n_trees = counts[0].sum()
    return (counts[:, by_every_tree] % BYTE).max(axis=1, initial=0) / max(n_trees, 1)


def act(view: View, settings: Settings, index: int, n: int) -> np.ndarray:
    """The rows whose (u, agreement) is nearest to (0, 0) for index 0, or to (1, 1) for index 1."""
    u, _ = view.model.uncertainty(view.pool)
    if settings.wrap and view.model.informed and not view.model.regression:
        agreement = wrapped_votes(*view.model.vote_counts(view.pool))
    else:
        agreement = view.model.votes(view.pool).max(axis=1)
    return view.lowest(distance(np.array([u, agreement]).T, np.full(2, index)), n)


# The network.


def q_values(weights: Mapping[str, Array], states: Array, options: Array) -> Array:
    """Q for each one-hot option in each state."""
    return (forward(weights, "q", states)[:, None] * options).sum(-1)


def choose(weights: Weights, settings: Settings, view: View, n: int) -> np.ndarray:
    values = forward(weights, "q", observe(view, settings))
    return act(view, settings, int(values.argmax()), n)


# Training: double DQN, with Boltzmann exploration.


def play_episode(
    weights: Weights, data: Dataset, learner: BaseEstimator | None, settings: Settings, episode: int
) -> Episode:
    trajectory = Trajectory()

    def explore(view: View, n: int) -> np.ndarray:
        inputs = observe(view, settings)
        index = view.rng.choice(len(OPTIONS), p=softmax(forward(weights, "q", inputs)))
        trajectory.note(inputs, OPTIONS[index], OPTIONS)
        return act(view, settings, index, n)

    accuracy, log = spend_budget(explore, data, learner, settings, episode)
    return Episode(trajectory.transitions(rewards=np.diff(accuracy)), log)


def trainer(settings: Settings, rng: np.random.Generator) -> QLearner:
    sizes = [FOREST_FEATURES + settings.m, WIDTH, WIDTH, WIDTH, len(OPTIONS)]
    return QLearner(init_layers("q", sizes, rng), settings, q_values)
