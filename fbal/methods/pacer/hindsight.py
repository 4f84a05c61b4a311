"""pacer's update: regress the errors that hindsight shows on the evidence seen at the time."""

import numpy as np

from fbal.methods.pacer.score import log_errors
from fbal.methods.pacer.settings import Settings
from fbal.training.arrays import Arrays, nest, section
from fbal.training.descent import Descent
from fbal.training.network import Weights
from fbal.training.replay import Replay


class Hindsight:
    def __init__(self, weights: Weights, settings: Settings) -> None:
        self.weights, self.settings = weights, settings
        self.replay = Replay(settings.replay)
        self.descent = Descent(weights, settings.learning_rate, settings.decay)

    def learn(self, episode: int, experience: Arrays, rng: np.random.Generator) -> float:
        """Remember an episode, then update. Returns the mean loss."""
        self.replay.add(experience)
        self.descent.anneal(episode / self.settings.episodes)
        updates = self.settings.updates if len(self.replay) else 0
        return sum(self.update(rng) for _ in range(updates)) / self.settings.updates

    def update(self, rng: np.random.Generator) -> float:
        """The Poisson loss, whose minimum is the mean of a 0-or-1 error and a squared one alike."""
        places = self.replay.sample(self.settings.minibatch, rng)
        arrays, loss = self.replay.arrays, self.descent.tensor(np.zeros(()))
        measured = arrays["regression"][places]
        for task, own in {"classification": ~measured, "regression": measured}.items():
            evidence, errors = (
                self.descent.tensor(arrays[name][places[own]]).double()
                for name in ("evidence", "errors")
            )
            logs = log_errors(self.descent.tensors, task, evidence)
            loss = loss + (logs.exp() - errors * logs).sum() / len(places)
        self.descent.step(loss)
        return loss.item()

    def finish(self) -> Weights:
        return self.weights

    def state(self) -> Arrays:
        return nest(descent=self.descent.state(), replay=self.replay.state())

    def restore(self, state: Arrays) -> None:
        self.descent.restore(section(state, "descent"))
        self.replay.restore(section(state, "replay"))
