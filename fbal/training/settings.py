"""The settings that every method has, and the episodes that they describe."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from fbal.datasets import Dataset, Split, hold_out
from fbal.validation import check_count

START, PLAY, LEARN = range(3)  # the uses of chance: the first weights, an episode, the updates
MAY_BE_ZERO = ("seed", "m", "warm_up")


@dataclass(frozen=True)
class Episodes:
    """The settings of every method. The defaults are the first paper's.

    Parameters
    ----------
    episodes : int
        How many to play.
    budget : int
        The labels bought in each.
    seed : int
        Decides all that is random.
    initial : int or (int, int)
        The number of starting labels is uniform in this range. On a small set, its top is a quarter
        of the spare rows.
    test : int
        The rows that measure the reward, up to a third of the set.
    pool : int
        The most rows in the pool.
    round : int
        Episodes played side by side, with the same weights.
    """

    episodes: int = 5000
    budget: int = 100
    seed: int = 0
    initial: tuple[int, int] = (10, 999)
    test: int = 1000
    pool: int = 9000
    round: int = 10

    # A policy file that lacks one of these settings was trained with this value.
    IF_ABSENT: ClassVar[Mapping[str, object]] = {}
    # Whether an episode takes long enough to be worth sending to a worker.
    ON_WORKERS: ClassVar[bool] = True

    @classmethod
    def from_saved(cls, saved: Mapping[str, object]) -> Self:
        """The settings that a policy was trained with.

        Parameters
        ----------
        saved : dict
            The policy's `settings`.
        """
        names = {field.name for field in dataclasses.fields(cls)}
        return cls._with({**cls.IF_ABSENT, **{name: saved[name] for name in names & saved.keys()}})

    @classmethod
    def from_keywords(cls, kind: str, keywords: Mapping[str, object]) -> Self:
        """The defaults, with a user's changes checked. A keyword that is None changes nothing.

        Parameters
        ----------
        kind : str
            The method's name, for errors.
        keywords : dict
            The changes.
        """
        defaults = vars(cls())
        if unknown := keywords.keys() - defaults.keys():
            raise TypeError(
                f"{kind} has no setting {', '.join(sorted(unknown))}. It has {', '.join(defaults)}."
            )
        changes = {name: value for name, value in keywords.items() if value is not None}
        for name, value in changes.items():
            default = defaults[name]
            if type(default) is int:
                changes[name] = check_count(value, name, least=0 if name in MAY_BE_ZERO else 1)
            elif type(default) is tuple and not isinstance(value, list | tuple):
                changes[name] = (value,) * (len(default) or 1)  # initial=10, without="oob"
        settings = cls._with(changes)
        settings.check()
        return settings

    @classmethod
    def _with(cls, values: Mapping[str, object]) -> Self:
        tuples = {name: tuple(value) for name, value in values.items() if isinstance(value, list)}
        return dataclasses.replace(cls(), **{**values, **tuples})  # type: ignore[arg-type]

    def check(self) -> None:
        """Refuse settings with which nothing could be learned."""

    def prepare(self, data: Dataset) -> Dataset:
        """A training set in the form that the method needs.

        Parameters
        ----------
        data : Dataset
            The set as it was given.
        """
        return data

    def stream(self, use: int, episode: int = 0) -> np.random.Generator:
        """Random numbers for one use in one episode, so a checkpoint need hold no generator.

        Parameters
        ----------
        use : int
            `START`, `PLAY` or `LEARN`.
        episode : int
            The episode's number.
        """
        return np.random.default_rng([self.seed, use, episode])

    def split(self, data: Dataset, rng: np.random.Generator) -> Split:
        """The starting, pool and test rows of one episode.

        Parameters
        ----------
        data : Dataset
            The training set.
        rng : numpy.random.Generator
            Draws the rows, and the number of starting labels.
        """
        n_rows = len(data.y)
        fewest, most = self.initial
        test = min(self.test, n_rows // 3)
        spare = n_rows - test - self.budget
        if spare < fewest or self.pool < self.budget:
            raise ValueError(
                f"{data.name} has {n_rows} rows and the pool is capped at {self.pool}: too few for "
                f"{test} test rows, {fewest} starting labels and a budget of {self.budget}. "
                "Lower the budget."
            )
        most = max(fewest, min(most, spare // 4))  # a small set keeps most of its rows for the pool
        split = hold_out(n_rows, int(rng.integers(fewest, most + 1)), test, rng)
        return split._replace(pool=split.pool[: self.pool])


@dataclass(frozen=True)
class QLearning(Episodes):
    """The further settings of Q-learning. The defaults are those of the first paper's code.

    Parameters
    ----------
    discount : float
        The weight of the next state's value: γ in Eq. 3.
    learning_rate : float
        Adam's.
    anneal : bool
        Whether the rate falls to 0 over the second half of training.
    minibatch : int
        Transitions in one update.
    replay : int
        Transitions kept.
    updates : int
        Updates after each episode.
    soft_update : float
        How far the target network moves toward the trained one at each update.
    double : bool
        Whether the trained network picks the next action, and the target network only values it.
    priority : float
        A transition is replayed in proportion to this power of its last error.
    warm_up : int
        Episodes before the first update.
    """

    discount: float = 0.99
    learning_rate: float = 0.001
    anneal: bool = False
    minibatch: int = 32
    replay: int = 50_000
    updates: int = 100
    soft_update: float = 0.01
    double: bool = True
    priority: float = 0.0
    warm_up: int = 0

    def check(self) -> None:
        if self.episodes <= self.warm_up:
            raise ValueError(
                f"The warm-up takes {self.warm_up} episodes, so a training of {self.episodes} "
                "would end before its first update. Raise episodes, or lower warm_up."
            )
