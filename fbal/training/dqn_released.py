"""The training in the first paper's released code: two Q-values, and Boltzmann exploration."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from fbal.methods import View
from fbal.methods.dqn_released import act, observe
from fbal.methods.network import Weights, forward, init_layers
from fbal.training.replay import Arrays, transitions
from fbal.training.settings import QLearning

ONE_HOT = np.eye(2)


@dataclass(frozen=True)
class Settings(QLearning):
    episodes: int = 500
    m: int = 6


def trainer(settings: Settings, rng: np.random.Generator) -> Any:
    from fbal.training.qlearning import QLearner  # PyTorch is slow to import

    return QLearner(init_layers("q", [4 + settings.m, 16, 16, 16, 2], rng), settings, q_values)


def q_values(weights: Weights, state: Any, options: Any) -> Any:
    return (forward(weights, "q", state)[:, None] * options).sum(-1)


class Explorer:
    def __init__(self, weights: Weights, settings: Settings, episode: int) -> None:
        self.weights, self.settings = weights, vars(settings)
        self.states, self.actions = list[Any](), list[Any]()

    def __call__(self, view: View, n: int) -> np.ndarray:
        state = observe(view, self.settings)
        index = view.rng.choice(2, p=softmax(forward(self.weights, "q", state)))
        self.states.append(state)
        self.actions.append(ONE_HOT[index])
        return act(view, index, n)

    def experience(self, scores: np.ndarray) -> Arrays:
        return transitions(self.states, self.actions, [ONE_HOT] * len(self.states), np.diff(scores))
