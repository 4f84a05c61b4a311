"""The Q-learning update that both papers use (Eq. 3 of the first)."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from fbal.methods.network import Weights
from fbal.methods.policy import nest, section
from fbal.training.descent import Descent
from fbal.training.replay import Arrays, priorities
from fbal.training.settings import QLearning

# (weights, [row, state], [row, option, action]) -> [row, option], for arrays and tensors alike
QFunction = Callable[[Weights, Any, Any], Any]
# (weights, states, the best action in each) -> a loss to add
Imitation = Callable[[Weights, Any, Any], Any]


class QLearner(Descent):
    """Q-learning with a target network.

    The weight named `bias` starts at half the mean return of the warm-up. `correction` is the
    power of the importance weights: at 1, they undo the bias of prioritised replay.
    """

    def __init__(
        self,
        weights: Weights,
        settings: QLearning,
        q: QFunction,
        imitation: Imitation | None = None,
        bias: str | None = None,
        correction: float = 1.0,
    ) -> None:
        super().__init__(weights, settings)
        self.q, self.imitation, self.bias, self.correction = q, imitation, bias, correction
        self.target = {name: array.copy() for name, array in weights.items()}

    def learn(self, episode: int, rows: Arrays, rng: np.random.Generator) -> float:
        """Remember an episode, then update. Returns the mean loss."""
        worst = self.replay.arrays["error"].max() if len(self.replay) else 1.0
        self.replay.add(rows | {"error": np.full(len(rows["reward"]), worst)})
        if episode < self.settings.warm_up:
            return np.nan
        if episode == self.settings.warm_up and self.bias:
            total = self.replay.arrays["reward"][: len(self.replay)].mean() * self.replay.seen
            self.weights[self.bias][:] = self.target[self.bias][:] = total / (episode + 1) / 2
        if self.settings.anneal:
            self.anneal(episode)
        return float(np.mean([self.update(rng) for _ in range(self.settings.updates)]))

    def update(self, rng: np.random.Generator) -> float:
        settings = self.settings
        places = self.replay.sample(settings.minibatch, rng, settings.priority)
        batch = {name: array[places] for name, array in self.replay.arrays.items()}

        after, options = batch["next_state"], batch["next_options"].astype(float)
        chooser = self.weights if settings.double else self.target
        best = options[np.arange(len(places)), self.q(chooser, after, options).argmax(axis=1)]
        future = self.q(self.target, after, best[:, None])[:, 0] * batch["goes_on"]
        wanted = torch.from_numpy(batch["reward"] + settings.discount * future)

        state, action = torch.from_numpy(batch["state"]), torch.from_numpy(batch["action"])
        error = wanted - self.q(self.tensors, state, action[:, None])[:, 0]
        squares = error.square()
        if settings.priority:
            importance = priorities(batch["error"], -settings.priority * self.correction)
            squares = squares * torch.from_numpy(importance / importance.mean())
        loss = total = squares.mean() / 2
        if self.imitation:
            total = loss + self.imitation(self.tensors, *map(torch.from_numpy, (after, best)))
        self.step(total)

        self.replay.arrays["error"][places] = error.detach().abs().numpy()
        for name, array in self.target.items():
            self.target[name] += settings.soft_update * (self.weights[name] - array)
        return loss.item()

    def state(self) -> Arrays:
        return super().state() | nest(target=self.target)

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        self.target = section(state, "target")
