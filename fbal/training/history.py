"""A training's log, and the checkpoint from which an interrupted training resumes."""

import math
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import ArrayLike

from fbal.files import write_atomically
from fbal.training.arrays import Arrays, nest, section
from fbal.training.protocol import Trainer

CHECKPOINT_SECONDS = 20
SNAPSHOTS = 10  # copies of the weights, evenly spaced over the training


class History:
    """The log of a trainer. If there is a checkpoint, both carry on from it."""

    def __init__(self, trainer: Trainer, episodes: int, checkpoint: Path | None) -> None:
        self.trainer = trainer
        self.snapshot_every = math.ceil(episodes / SNAPSHOTS)
        self.checkpoint = checkpoint
        self.columns: dict[str, list[ArrayLike]] = defaultdict(list)
        if checkpoint and checkpoint.exists():
            saved = safetensors.numpy.load_file(checkpoint)
            trainer.restore(section(saved, "trainer"))
            self.columns |= {name: list(values) for name, values in section(saved, "log").items()}
        self.saved_at = self.round_began = time.monotonic()

    @property
    def played(self) -> int:
        return len(self.columns["loss"])

    def add_episode(self, log: dict[str, float], loss: float) -> None:
        for name, value in (log | {"loss": loss}).items():
            self.columns[name].append(value)
        if self.played % self.snapshot_every == 0:
            self.columns["snapshot_at"].append(self.played)
            for name, array in nest(snapshot=self.trainer.weights).items():
                self.columns[name].append(array.copy())

    def end_round(self) -> None:
        self.columns["seconds"].append(time.monotonic() - self.round_began)
        if self.checkpoint and time.monotonic() - self.saved_at >= CHECKPOINT_SECONDS:
            state = nest(trainer=self.trainer.state(), log=self.arrays())
            write_atomically(self.checkpoint, safetensors.numpy.save(state))
            self.saved_at = time.monotonic()
        self.round_began = time.monotonic()

    def arrays(self) -> Arrays:
        return {name: np.array(values) for name, values in self.columns.items()}
