"""Gradient descent with Adam. This is where training meets PyTorch."""

import numpy as np

from fbal.training.arrays import Arrays, nest, section
from fbal.training.network import Weights

try:
    import torch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "Training a network needs PyTorch, which is in fbal's extra `train`. "
        'Run `pip install ".[train]"` in fbal\'s folder, or `pip install torch`.',
        name="torch",
    ) from error


class Descent:
    """Trains `weights` in place: `tensors` share their memory."""

    def __init__(self, weights: Weights, learning_rate: float, decay: float = 0.0) -> None:
        self.weights = weights
        self.learning_rate = learning_rate
        self.tensors = {name: self.tensor(weights[name]).requires_grad_() for name in weights}
        self.adam = torch.optim.AdamW(
            self.tensors.values(), learning_rate, weight_decay=decay, fused=True
        )

    @staticmethod
    def tensor(array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array)

    def anneal(self, progress: float) -> None:
        """The rate falls to 0 over the second half of training, as `progress` goes to 1."""
        self.adam.param_groups[0]["lr"] = min(1, 2 * (1 - progress)) * self.learning_rate

    def step(self, loss: torch.Tensor) -> None:
        self.adam.zero_grad()
        loss.backward()
        self.adam.step()

    def state(self) -> Arrays:
        moments = {
            f"{index}/{name}": np.atleast_1d(value.numpy())
            for index, own in self.adam.state_dict()["state"].items()
            for name, value in own.items()
        }
        return nest(weights=self.weights, adam=moments)

    def restore(self, state: Arrays) -> None:
        for name, array in section(state, "weights").items():
            self.weights[name][...] = array
        adam = self.adam.state_dict()
        for key, array in section(state, "adam").items():
            index, name = key.split("/")
            value = self.tensor(array[0, ...] if name == "step" else array)
            adam["state"].setdefault(int(index), {})[name] = value
        self.adam.load_state_dict(adam)
