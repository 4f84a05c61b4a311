"""What a pre-trained method must supply. Each method is a module that follows `Method`."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from sklearn.base import BaseEstimator

from fbal.datasets import Dataset
from fbal.loop import View
from fbal.training.arrays import Arrays
from fbal.training.network import Weights
from fbal.training.settings import Episodes

S = TypeVar("S", bound=Episodes)


class Episode(NamedTuple):
    experience: Arrays  # rows to learn from
    log: dict[str, float]  # a line of the policy's history


class Trainer(Protocol):
    """Learns weights from one episode after another."""

    weights: Weights  # those that the next episodes are played with

    def learn(self, episode: int, experience: Arrays, rng: np.random.Generator) -> float:
        """Take in an episode, and return the mean loss of the updates that followed."""

    def finish(self) -> Weights:
        """The weights of the trained policy."""

    def state(self) -> Arrays:
        """All that a checkpoint must hold."""

    def restore(self, state: Arrays) -> None:
        """Carry on from a checkpoint."""


class Method(Protocol[S]):
    """A way to choose rows that is learned from episodes, such as `fbal.methods.dqn`."""

    @property
    def KIND(self) -> str:
        """Its name in `fbal.pretrain` and in a policy file."""

    @property
    def TRAINING_SETS(self) -> Sequence[str]:
        """The sets that it trains on by default."""

    @property
    def Settings(self) -> type[S]:
        """A dataclass of its settings, with their defaults."""

    def choose(self, weights: Weights, settings: S, view: View, n: int) -> np.ndarray:
        """The rows that a trained policy buys.

        Parameters
        ----------
        weights : dict
            The policy's weights.
        settings : dataclass
            Its `Settings`.
        view : View
            What the strategy sees.
        n : int
            How many rows to return.
        """

    def play_episode(
        self,
        weights: Weights,
        data: Dataset,
        learner: BaseEstimator | None,
        settings: S,
        episode: int,
    ) -> Episode:
        """Spend one budget while exploring, and note what there is to learn from.

        Parameters
        ----------
        weights : dict
            The weights so far.
        data : Dataset
            The training set.
        learner : scikit-learn estimator or None
            None is the method's own.
        settings : dataclass
            The training's `Settings`.
        episode : int
            The episode's number, which seeds it.
        """

    def trainer(self, settings: S, rng: np.random.Generator) -> Trainer:
        """A trainer with untrained weights.

        Parameters
        ----------
        settings : dataclass
            The training's `Settings`.
        rng : numpy.random.Generator
            Draws the weights.
        """
