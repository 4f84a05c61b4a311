"""Gradient descent from a replay buffer, with all that a checkpoint must hold."""

from typing import Any

import numpy as np
import torch

from fbal.methods.network import Weights
from fbal.methods.policy import nest, section
from fbal.training.replay import Arrays, Replay


class Descent:
    """Trains `weights` in place: they are NumPy views of the tensors."""

    def __init__(self, weights: Weights, settings: Any, decay: float = 0.0) -> None:
        self.weights, self.settings, self.replay = weights, settings, Replay(settings.replay)
        self.tensors = {k: torch.from_numpy(v).requires_grad_() for k, v in weights.items()}
        self.adam = torch.optim.AdamW(
            self.tensors.values(), settings.learning_rate, weight_decay=decay, fused=True
        )

    def anneal(self, episode: int) -> None:
        """The rate falls to 0 over the second half of training."""
        share = min(1, 2 * (1 - episode / self.settings.episodes))
        self.adam.param_groups[0]["lr"] = share * self.settings.learning_rate

    def step(self, loss: torch.Tensor) -> None:
        self.adam.zero_grad()
        loss.backward()
        self.adam.step()

    def finish(self) -> Weights:
        return self.weights

    def state(self) -> Arrays:
        adam = {
            f"{index}/{name}": np.atleast_1d(value.numpy())
            for index, moments in self.adam.state_dict()["state"].items()
            for name, value in moments.items()
        }
        return nest(weights=self.weights, adam=adam, replay=self.replay.state())

    def restore(self, state: Arrays) -> None:
        for name, array in section(state, "weights").items():
            self.weights[name][...] = array
        self.replay.restore(section(state, "replay"))
        adam = self.adam.state_dict()
        for key, array in section(state, "adam").items():
            index, name = key.split("/")
            value = torch.from_numpy(array[0, ...] if name == "step" else array)
            adam["state"].setdefault(int(index), {})[name] = value
        self.adam.load_state_dict(adam)
