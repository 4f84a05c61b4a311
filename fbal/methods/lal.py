"""Learning active learning (Konyushkova et al. 2017), a baseline of the first paper.

A regression forest predicts the gain in accuracy from the DQN's state and a row's action. It learns
from episodes that label rows at random.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestRegressor

from fbal.compiled import compiled
from fbal.datasets import Dataset
from fbal.loop import View, draw_seed
from fbal.methods.dqn import POINTS, actions, spanning_options, state
from fbal.training.arrays import Arrays
from fbal.training.network import Weights
from fbal.training.protocol import Episode
from fbal.training.replay import Replay
from fbal.training.settings import Episodes
from fbal.training.trainer import spend_budget

__all__ = ["Settings"]

KIND = "lal"
TRAINING_SETS = ("synthetic-a",)

GRID = 200  # u and var count in 200ths, so a pool holds few distinct actions, however large
FEATURE_SHARE = 0.5  # of the inputs, tried at each split of the regressor
SPANNING_SHARE = 0.5  # of the picks in training, as a random row is nearly always a certain one


@dataclass(frozen=True)
class Settings(Episodes):
    """What `lal` adds to the settings of every method, or changes.

    Parameters
    ----------
    episodes : int
        Each gives one example for every label.
    m : int
        Eigenvalue shares in the state.
    trees : int
        Trees in the forest that predicts the gain.
    leaf : int
        The fewest examples in one of its leaves. One label's gain is mostly noise.
    """

    episodes: int = 500
    m: int = 6
    trees: int = 100
    leaf: int = 100

    def check(self) -> None:
        if (examples := self.episodes * self.budget) < 2 * self.leaf:
            raise ValueError(
                f"{examples} examples cannot fill two leaves of {self.leaf}, so every row would "
                "get the same gain. Raise episodes, or lower leaf."
            )


# The action.


def grid_actions(view: View) -> np.ndarray:
    return np.rint(actions(view.model, view.pool) * GRID).astype(np.int64)


# The regressor.


@compiled
def predict_gain(
    inputs: np.ndarray, roots: np.ndarray, feature: np.ndarray, value: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """Nodes are in depth-first order. `value` is a threshold, or a gain where `feature` is < 0."""
    gain = np.zeros(len(inputs))
    for root in roots:
        for row in range(len(inputs)):
            node = root
            while feature[node] >= 0:
                node = node + 1 if inputs[row, feature[node]] <= value[node] else right[node]
            gain[row] += value[node]
    return gain / len(roots)


def flatten(forest: RandomForestRegressor) -> Weights:
    """A fitted forest as the arrays that `predict_gain` walks, which need no pickle."""
    trees = [member.tree_ for member in forest.estimators_]
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    value = [np.where(tree.feature < 0, tree.value[:, 0, 0], tree.threshold) for tree in trees]
    right = [tree.children_right + root for tree, root in zip(trees, roots, strict=True)]
    return {
        "roots": roots.astype(np.int32),
        "feature": np.concatenate([tree.feature for tree in trees]).astype(np.int16),
        "value": np.concatenate(value),
        "right": np.concatenate(right).astype(np.int32),
    }


def choose(weights: Weights, settings: Settings, view: View, n: int) -> np.ndarray:
    """The rows with the highest predicted gain. Each cell of the grid is predicted once."""
    cell_of_row = grid_actions(view) @ [GRID + 1, 1]
    cells = np.flatnonzero(np.bincount(cell_of_row))
    u, var = divmod(cells, GRID + 1)
    states = np.tile(state(view.model, settings.m), (len(cells), 1))
    inputs = np.column_stack([states, u, var]).astype(np.float32)
    gain = np.zeros(cells[-1] + 1)
    gain[cells] = predict_gain(inputs, **weights)
    return view.lowest(-gain[cell_of_row], n)


# Training.


def play_episode(
    weights: Weights, data: Dataset, learner: BaseEstimator | None, settings: Settings, episode: int
) -> Episode:
    """Label rows at random, and note each one's gain."""
    inputs = []

    def explore(view: View, n: int) -> np.ndarray:
        points = grid_actions(view)
        if view.rng.random() < SPANNING_SHARE:
            place = view.rng.choice(spanning_options(points.astype(float)))
        else:
            place = view.rng.choice(len(points))
        inputs.append([*state(view.model, settings.m), *points[place]])
        return view.pool[[place]]

    accuracy, log = spend_budget(explore, data, learner, settings, episode)
    return Episode({"inputs": np.array(inputs), "gain": POINTS * np.diff(accuracy)}, log)


class GainRegression:
    """Gathers every example, and fits the forest at the end."""

    def __init__(self, settings: Settings, seed: int) -> None:
        self.weights: Weights = {}
        self.examples = Replay(settings.episodes * settings.budget)
        self.forest = RandomForestRegressor(
            settings.trees,
            min_samples_leaf=settings.leaf,
            max_features=FEATURE_SHARE,
            random_state=seed,
        )

    def learn(self, episode: int, experience: Arrays, rng: np.random.Generator) -> float:
        self.examples.add(experience)
        return np.nan

    def finish(self) -> Weights:
        examples = self.examples.arrays
        return flatten(self.forest.fit(examples["inputs"], examples["gain"]))

    def state(self) -> Arrays:
        return self.examples.state()

    def restore(self, state: Arrays) -> None:
        self.examples.restore(state)


def trainer(settings: Settings, rng: np.random.Generator) -> GainRegression:
    return GainRegression(settings, seed=draw_seed(rng))
