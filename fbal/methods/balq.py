"""BALQ (Li et al. 2023): a Q-network fills a batch one row at a time.

The state is the classifier's probabilities on a few rows set aside. An action is a row's mean
cosine distance to three sets. Every label costs a reward of −1, until the classifier reaches its
target. What the abstract leaves open follows Konyushkova et al. (2018).

Two defaults depart from the abstract. It has raw distances, which is `standardise=False`. And its
target is an AUC of 0.98, where ours is 0.98 of the AUC that the episode's whole pool gives.

`play_episode` is one episode. The loop over episodes and the update, which are shared with the
first paper, are `train` and `QLearner` in `fbal.training.trainer`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from fbal.datasets import Dataset, Split
from fbal.datasets.splits import split_for_auc
from fbal.learners.logistic import Logistic, Scaling, sigmoid
from fbal.loop import Strategy, View, draw_seed, play
from fbal.training.network import Array, Weights, forward, init_layers
from fbal.training.protocol import Episode
from fbal.training.replay import Trajectory
from fbal.training.settings import PLAY, QLearning
from fbal.training.trainer import QLearner

__all__ = [
    "DISTANCES",
    "LEARNER",
    "TRAINING_SETS",
    "Buffer",
    "Settings",
    "directions",
    "labels_needed",
    "play_episode",
    "prepare",
    "q_values",
]

KIND = "balq"
TRAINING_SETS = (
    "adult",
    "breast-cancer",
    "flare",
    "german",
    "waveform",
    "wdbc",
    "australian",
    "heart",
)
"""The sets that it trains on by default."""
LEARNER = Logistic(scale_binary=False)
"""The classifier that it trains with by default."""
DISTANCES = ("unlabelled", "labelled", "buffer")
"""The sets to which an action holds a row's distance."""
UNLABELLED, LABELLED = 0, 1  # their places in DISTANCES

STRETCH = 4  # raw mean distances stay near 1, so the network gets them centred and stretched
LEAST_SPREAD = 1e-4  # of a distance over the candidates; less would magnify rounding error
LEAST_NORM = 1e-9  # a row at the mean has no direction
STATE_UNITS, JOINT_UNITS = 10, 5  # the network's two hidden layers
KEPT_OPTIONS = 100  # of the next state's actions, in a transition


@dataclass(frozen=True)
class Settings(QLearning):
    """What `balq` adds to the settings of Q-learning, or changes.

    Parameters
    ----------
    episodes, warm_up, updates, discount, replay, priority
        As in Q-learning, with the values of Konyushkova et al.
    initial : int or (int, int)
        The labelled set starts empty.
    pool : int
        The rows in the pool, besides the `m` of the state.
    correction : float
        How much of the priorities' bias the importance weights undo.
    least_epsilon : float
        The share of random actions falls from 1 to this over the whole training.
    batch : int
        The rows labelled together: k.
    m : int
        The rows that the state is read on.
    target : float
        An episode ends at this share of the AUC that the whole pool gives.
    standardise : bool
        Whether each distance gets mean 0 and variance 1 over the candidates.
    empty : float
        The distance to a set with no rows, on that scale.
    without : list of {"unlabelled", "labelled", "buffer"}
        Distances to drop.
    see_score : bool
        Whether an action holds the row's own probability.
    """

    episodes: int = 10_128
    warm_up: int = 128
    updates: int = 6
    initial: tuple[int, int] = (0, 0)
    pool: int = 100
    discount: float = 1.0
    replay: int = 10_000
    priority: float = 0.6
    correction: float = 1.0
    least_epsilon: float = 0.1
    batch: int = 3
    m: int = 30
    target: float = 0.98
    standardise: bool = True
    empty: float = 0.0
    without: tuple[str, ...] = ()
    see_score: bool = False

    IF_ABSENT: ClassVar[Mapping[str, object]] = {"standardise": False, "empty": 1.0}
    ON_WORKERS: ClassVar[bool] = False  # an episode is quicker than sending its set to a worker

    def check(self) -> None:
        super().check()
        if not set(self.without) < set(DISTANCES):
            raise ValueError(f"without takes one or two of {DISTANCES}, not {self.without!r}.")
        if not 0 < self.target <= 1:
            raise ValueError(f"target is a share, above 0 and at most 1, not {self.target!r}.")

    def prepare(self, data: Dataset) -> Dataset:
        return prepare(data)

    def split(self, data: Dataset, rng: np.random.Generator) -> Split:
        with_state_rows = replace(self, pool=self.pool + self.m)
        return split_for_auc(data, partial(QLearning.split, with_state_rows, data, rng))


# The task.


def prepare(data: Dataset) -> Dataset:
    """A set as a two-class task, with a column of 0 and 1 for each category.

    Parameters
    ----------
    data : Dataset
        A set with two classes, or Waveform or Flare, which are made so.
    """
    X, y = data.X.drop(columns=data.ignore), data.y
    if data.name == "waveform" and y.nunique() > 2:  # is it the first wave?
        y = y == 0
    elif data.name == "flare" and y.nunique() > 2:  # did any flare occur?
        flares = X.filter(like="-class")
        X, y = X.drop(columns=flares.columns).assign(group=y), flares.any(axis=1)
    if data.task != "classification" or y.nunique() != 2:
        raise ValueError(f"balq needs two classes, but {data.name} has {y.nunique()} labels.")
    return Dataset(pd.get_dummies(X), y, data.name, coded=True)


# The state.


def set_aside(view: View, m: int) -> tuple[np.ndarray, np.ndarray]:
    """The m rows that the state is read on, and a mask of the rows of X that may be picked.

    The m rows may be picked too if the budget needs them.
    """
    if f"aside {m}" not in view.memo:
        rows = view.rng.choice(view.pool, m, replace=len(view.pool) < m)
        allowed = np.ones(len(view.X), bool)
        allowed[rows] = len(view.pool) - m < view.remaining
        view.memo[f"aside {m}"] = rows, allowed
    return view.memo[f"aside {m}"]


def positive_proba(view: View, rows: np.ndarray) -> np.ndarray:
    """The probability of the second class; one half until both classes are seen."""
    if view.model.regression or len(view.model.classes) > 2:
        raise ValueError(
            "balq is for two classes, as its state is the probability of the positive one. "
            "Make the label binary, or use another strategy, such as margin."
        )
    return view.model.proba(rows)[:, 1] if view.model.informed else np.full(len(rows), 0.5)


# The action.


def directions(view: View) -> np.ndarray:
    """Each standardised row of `view.X` as a unit vector, so that a dot product is a cosine.

    Parameters
    ----------
    view : View
        What the strategy sees.
    """
    if "directions" not in view.memo:
        Z = Scaling(view.X)(view.X)[:, :-1]  # without the intercept's column
        view.memo["directions"] = Z / np.linalg.norm(Z, axis=1, keepdims=True).clip(min=LEAST_NORM)
    return view.memo["directions"]


class Buffer:
    """The `rows` picked for the next batch, the `state`, and the actions that are left.

    Parameters
    ----------
    view : View
        What the strategy sees at the start of the batch.
    settings : Settings
        The policy's.
    """

    def __init__(self, view: View, settings: Settings) -> None:
        self.view = view
        self.settings = settings
        self.rows: list[int] = []
        aside, allowed = set_aside(view, settings.m)
        self.state = np.sort(positive_proba(view, aside))
        self.free = allowed[view.pool]  # a mask of the pool
        self.proba = positive_proba(view, view.pool) if settings.see_score else None

        # The sum of a row's cosines with a set is one dot product with the sum of its directions.
        self.directions = directions(view)
        members = np.zeros((len(DISTANCES), len(view.X)))
        members[UNLABELLED, view.pool] = self.free
        members[LABELLED, view.labelled] = 1
        self.cosine_sums = (members @ self.directions @ self.directions.T)[:, view.pool]
        self.sizes = members.sum(axis=1, keepdims=True)

    def distances(self) -> np.ndarray:
        """The mean cosine distance from each of the three sets to each pool row."""
        mean_cosines = self.cosine_sums / np.maximum(self.sizes, 1)
        return np.where(self.sizes, 1 - mean_cosines, self.settings.empty)

    def actions(self) -> np.ndarray:
        """Each pool row's action, as the network gets it."""
        settings, distances = self.settings, self.distances()
        if settings.standardise:
            share = self.free[:, None] / self.sizes[UNLABELLED]
            centred = distances - distances @ share
            spread = np.sqrt(centred**2 @ share).clip(min=LEAST_SPREAD)
            scaled = np.where(self.sizes, centred / spread, settings.empty)
        else:
            scaled = STRETCH * (distances - 1)
        features = [scaled[i] for i, name in enumerate(DISTANCES) if name not in settings.without]
        if self.proba is not None:
            features.append(
                2 * self.proba - 1 if settings.standardise else STRETCH * (self.proba - 1)
            )
        return np.array(features).T

    def best(self, values: np.ndarray) -> int:
        """The place in the pool of the free row with the highest value.

        Parameters
        ----------
        values : ndarray
            One for each pool row.
        """
        (row,) = self.view.lowest(np.where(self.free, -values, np.inf), 1)
        return int(self.view.pool.searchsorted(row))

    def add(self, place: int) -> None:
        """Move a row from the unlabelled set to the buffer.

        Parameters
        ----------
        place : int
            The row's place in the pool.
        """
        row = self.view.pool[place]
        self.rows.append(row)
        self.free[place] = False
        change = np.array([[-1], [0], [1]])  # in the sizes of the three sets
        self.cosine_sums += change * (self.directions @ self.directions[row])[self.view.pool]
        self.sizes += change


# The network.


def initial_weights(settings: Settings, rng: np.random.Generator) -> Weights:
    """The state passes through 10 sigmoid units, joins the action in 5 more, and gives one Q."""
    n_action = len(set(DISTANCES) - set(settings.without)) + settings.see_score
    return init_layers("state", [settings.m, STATE_UNITS, JOINT_UNITS], rng) | {
        "bias": np.zeros(1),
        "action": rng.uniform(-0.5, 0.5, (JOINT_UNITS, n_action)),
        "value": rng.uniform(-1, 1, JOINT_UNITS),
    }


def q_values(weights: Mapping[str, Array], states: Array, options: Array) -> Array:
    """Q(s, a), which is minus the labels still needed.

    Parameters
    ----------
    weights : dict
        The policy's weights.
    states : array or tensor
        A state, or one a row.
    options : array or tensor
        For each state, the actions on offer, one a row.
    """
    centred = 2 * states - 1  # probabilities, from −1 to 1
    from_state = forward(weights, "state", centred, sigmoid)[..., None]
    from_action = weights["action"] @ options.mT
    return weights["value"] @ sigmoid(from_state + from_action) + weights["bias"]


def choose(weights: Weights, settings: Settings, view: View, n: int) -> np.ndarray:
    """Fill the buffer with the row of the highest Q, n times."""
    buffer = Buffer(view, settings)
    for _ in range(n):
        buffer.add(buffer.best(q_values(weights, buffer.state, buffer.actions())))
    return np.array(buffer.rows)


# Training.


def labels_needed(
    strategy: Strategy,
    data: Dataset,
    learner: BaseEstimator | None,
    settings: Settings,
    rng: np.random.Generator,
) -> int:
    """Buy batches until the AUC reaches its target or the budget ends, and count the labels.

    Parameters
    ----------
    strategy : callable
        Chooses each batch.
    data : Dataset
        A set from `prepare`.
    learner : scikit-learn estimator or None
        None is `LEARNER`.
    settings : Settings
        The sizes and the target.
    rng : numpy.random.Generator
        Draws the split and the run's seed.
    """
    split = settings.split(data, rng)
    run = partial(
        play,
        batch=settings.batch,
        learner=LEARNER if learner is None else learner,
        metric="roc_auc",
        seed=draw_seed(rng),
    )
    steps = run(data, split, strategy, settings.budget)

    # The target is a share of the AUC with every row labelled that may be picked.
    _, allowed = set_aside(next(steps).view, settings.m)
    table = np.concatenate([split.initial, split.pool])
    all_labelled = Split(initial=table[allowed], pool=table[~allowed], test=split.test)
    target = settings.target * next(run(data, all_labelled, strategy, 0)).score

    return next((step.acquired for step in steps if step.score >= target), settings.budget)


def play_episode(
    weights: Weights, data: Dataset, learner: BaseEstimator | None, settings: Settings, episode: int
) -> Episode:
    """One episode with ε-greedy exploration, and a reward of −1 for each label.

    Parameters
    ----------
    weights : dict
        The weights so far.
    data : Dataset
        A set from `prepare`.
    learner : scikit-learn estimator or None
        None is `LEARNER`.
    settings : Settings
        The training's.
    episode : int
        The episode's number, which sets ε and seeds the split. In the warm-up, ε is 1.
    """
    progress = max(episode - settings.warm_up, 0) / max(settings.episodes - settings.warm_up, 1)
    epsilon = 1 - (1 - settings.least_epsilon) * progress
    trajectory = Trajectory()

    def explore(view: View, n: int) -> np.ndarray:
        buffer = Buffer(view, settings)
        for _ in range(n):
            actions, free = buffer.actions(), np.flatnonzero(buffer.free)
            if view.rng.random() < epsilon:
                place = int(free[view.rng.integers(len(free))])
            else:
                place = buffer.best(q_values(weights, buffer.state, actions))
            kept = free.take(np.arange(KEPT_OPTIONS), mode="wrap")  # a short list repeats
            trajectory.note(buffer.state, actions[place], actions.take(kept, axis=0))
            buffer.add(place)
        return np.array(buffer.rows)

    labels = labels_needed(explore, data, learner, settings, settings.stream(PLAY, episode))
    return Episode(trajectory.transitions(rewards=-np.ones(labels)), {"labels": labels})


def trainer(settings: Settings, rng: np.random.Generator) -> QLearner:
    """Double DQN with prioritised replay. Q's bias starts at minus half the mean episode length."""
    weights = initial_weights(settings, rng)
    return QLearner(weights, settings, q_values, bias="bias", correction=settings.correction)
