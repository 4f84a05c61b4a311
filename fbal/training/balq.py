"""BALQ's pre-training. What the abstract leaves open follows Konyushkova et al. (2018)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fbal.datasets import Dataset
from fbal.datasets.splits import Split
from fbal.learners.logistic import Logistic
from fbal.loop import play
from fbal.methods import Strategy, View
from fbal.methods.balq import DISTANCES, Buffer, q_values, set_aside
from fbal.methods.network import Weights, init_layers
from fbal.training.replay import Arrays, transitions
from fbal.training.rounds import PLAY, stream
from fbal.training.settings import QLearning

SHIPPED = ("adult", "breast-cancer", "flare", "german", "pima", "waveform", "wdbc")
ON = (*SHIPPED, "australian", "heart")
N_JOBS = 1  # an episode takes less time than sending its data set to a worker
LEARNER = Logistic(scale_binary=False)
OPTIONS = np.arange(100)  # the next state's actions that a transition keeps


@dataclass(frozen=True)
class Settings(QLearning):
    episodes: int = 10_128
    warm_up: int = 128
    updates: int = 6
    initial: tuple[int, int] = (0, 0)
    pool: int = 100  # besides the m rows of the state
    discount: float = 1.0
    replay: int = 10_000
    priority: float = 0.6
    correction: float = 1.0  # how much of the priorities' bias the importance weights undo
    least_epsilon: float = 0.1  # epsilon falls from 1 to this over the whole training
    batch: int = 3
    m: int = 30
    target: float = 0.98  # an episode ends at this share of the AUC that the whole pool gives
    standardise: bool = True  # whether each distance gets mean 0, variance 1 over the candidates
    empty: float = 0.0  # the distance to a set with no rows, on that scale
    without: tuple[str, ...] = ()  # distances to drop: "unlabelled", "labelled", "buffer"
    see_score: bool = False  # whether an action holds the row's own probability

    def __post_init__(self) -> None:
        if not set(self.without) < set(DISTANCES):
            raise ValueError(f"without takes one or two of {DISTANCES}, not {self.without!r}.")
        if not 0 < self.target <= 1:
            raise ValueError(f"target is a share, above 0 and at most 1, not {self.target!r}.")

    def split(self, data: Dataset, rng: np.random.Generator) -> Split:
        """A random split with both classes among the test rows, as an AUC needs."""
        sizes = replace(self, pool=self.pool + self.m)
        for _ in range(100):
            if np.ptp(data.target[(split := QLearning.split(sizes, data, rng)).test]):
                return split
        raise ValueError(f"The test rows of {data.name} hold one class. Raise test, or add rows.")


def prepare(data: Dataset) -> Dataset:
    """The set as a two-class task, with a column of 0 and 1 for each category."""
    X, y = data.X, data.y
    if data.name == "waveform" and y.nunique() > 2:
        y = y == 0
    elif data.name == "flare" and y.nunique() > 2:  # did any flare occur?
        flares = X.filter(like="-class")
        X, y = X.drop(columns=flares.columns).assign(group=y), flares.any(axis=1)
    if data.task != "classification" or y.nunique() != 2:
        raise ValueError(f"balq needs two classes, but {data.name} has {y.nunique()} labels.")
    return Dataset(pd.get_dummies(X), y, data.name)


def trainer(settings: Settings, rng: np.random.Generator) -> Any:
    from fbal.training.qlearning import QLearner  # PyTorch is slow to import

    features = len(set(DISTANCES) - set(settings.without)) + settings.see_score
    weights = init_layers("state", [settings.m, 10, 5], rng) | {"bias": np.zeros(1)}
    weights |= {"action": rng.uniform(-0.5, 0.5, (5, features)), "value": rng.uniform(-1, 1, 5)}
    return QLearner(weights, settings, q_values, bias="bias", correction=settings.correction)


class Explorer:
    """The epsilon-greedy strategy of one episode. It notes what it saw and did."""

    def __init__(self, weights: Weights, settings: Settings, episode: int) -> None:
        self.weights, self.settings = weights, vars(settings)
        done = max(episode - settings.warm_up, 0) / max(settings.episodes - settings.warm_up, 1)
        self.epsilon = 1 - (1 - settings.least_epsilon) * done
        self.states, self.actions, self.options = list[Any](), list[Any](), list[Any]()

    def __call__(self, view: View, n: int) -> np.ndarray:
        buffer = Buffer(view, self.settings)
        for _ in range(n):
            actions, free = buffer.actions(), buffer.free.nonzero()[0]
            if view.rng.random() < self.epsilon:
                place = int(free[view.rng.integers(len(free))])
            else:
                place = buffer.best(q_values(self.weights, buffer.state, actions))
            self.states.append(buffer.state)
            self.actions.append(actions[place])
            self.options.append(actions.take(free.take(OPTIONS, mode="wrap"), axis=0))
            buffer.add(place)
        return np.array(buffer.rows)


def labels_needed(
    strategy: Strategy, data: Dataset, learner: Any, settings: Settings, rng: np.random.Generator
) -> int:
    """Play one episode: buy batches until the AUC reaches its target, or the budget ends."""
    split, seed = settings.split(data, rng), int(rng.integers(2**31))
    options: dict[str, Any] = {"learner": LEARNER if learner is None else learner, "seed": seed}
    options |= {"batch": settings.batch, "metric": "roc_auc"}
    steps = play(data, split, strategy, settings.budget, **options)
    _, allowed = set_aside(next(steps).view, settings.m)
    table = np.concatenate([split.initial, split.pool])
    everything = Split(table[allowed], table[~allowed], split.test)
    target = settings.target * next(play(data, everything, strategy, 0, **options)).score
    return next((step.acquired for step in steps if step.score >= target), settings.budget)


def play_episode(
    explorer: Explorer, data: Dataset, learner: Any, settings: Settings, episode: int
) -> tuple[Arrays, dict[str, float]]:
    labels = labels_needed(explorer, data, learner, settings, stream(settings, PLAY, episode))
    rows = transitions(explorer.states, explorer.actions, explorer.options, -np.ones(labels))
    return rows, {"labels": labels}
