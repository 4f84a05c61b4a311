"""pacer's update: regress the errors that hindsight shows on the evidence seen at the time."""

import numpy as np
import torch

from fbal.methods.pacer import log_errors
from fbal.training.descent import Descent
from fbal.training.replay import Arrays


class Hindsight(Descent):
    def learn(self, episode: int, rows: Arrays, rng: np.random.Generator) -> float:
        """Remember an episode, then update. Returns the mean loss."""
        self.replay.add(rows)
        self.anneal(episode)
        updates = self.settings.updates if len(self.replay) else 0
        return sum(self.update(rng) for _ in range(updates)) / self.settings.updates

    def update(self, rng: np.random.Generator) -> float:
        """The Poisson loss, whose minimum is the mean of a 0-or-1 error and a squared one alike."""
        places = self.replay.sample(self.settings.minibatch, rng)
        arrays, loss = self.replay.arrays, torch.zeros(())
        measured = arrays["regression"][places]
        for task, own in {"classification": ~measured, "regression": measured}.items():
            evidence, errors = (
                torch.from_numpy(arrays[name][places[own]]).double()
                for name in ("evidence", "errors")
            )
            logs = log_errors(self.tensors, task, evidence)
            loss = loss + (logs.exp() - errors * logs).sum() / len(places)
        self.step(loss)
        return loss.item()
