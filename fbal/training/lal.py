"""LAL's pre-training: label rows at random, note each one's gain, and fit a forest to the gains."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from fbal.methods import View
from fbal.methods.features import state
from fbal.methods.lal import grid_actions
from fbal.methods.network import Weights
from fbal.methods.policy import nest, section
from fbal.training.dqn import span
from fbal.training.replay import Arrays, Replay
from fbal.training.settings import Episodes


@dataclass(frozen=True)
class Settings(Episodes):
    episodes: int = 500
    m: int = 6
    trees: int = 100
    leaf: int = 100  # the fewest examples in a leaf: one label's gain is mostly noise


class Trainer:
    def __init__(self, settings: Settings, rng: np.random.Generator) -> None:
        self.settings, self.seed = settings, int(rng.integers(2**31))
        self.weights: Weights = {}
        self.examples = Replay(settings.episodes * settings.budget)

    def learn(self, episode: int, rows: Arrays, rng: np.random.Generator) -> float:
        self.examples.add(rows)
        return np.nan

    def finish(self) -> Weights:
        """The fitted forest as the flat arrays that `predict_gain` walks."""
        forest = RandomForestRegressor(
            self.settings.trees,
            min_samples_leaf=self.settings.leaf,
            max_features=0.5,
            random_state=self.seed,
        ).fit(self.examples.arrays["inputs"], self.examples.arrays["gain"])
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

    def state(self) -> Arrays:
        return nest(examples=self.examples.state())

    def restore(self, state: Arrays) -> None:
        self.examples.restore(section(state, "examples"))


trainer = Trainer


class Explorer:
    """Half of its picks span the action plane, as a random row is nearly always a certain one."""

    def __init__(self, weights: Weights, settings: Settings, episode: int) -> None:
        self.m, self.inputs = settings.m, list[Any]()

    def __call__(self, view: View, n: int) -> np.ndarray:
        points = grid_actions(view)
        place = view.rng.choice(span(1.0 * points) if view.rng.random() < 0.5 else len(points))
        self.inputs.append([*state(view.model, self.m), *points[place]])
        return view.pool[[place]]

    def experience(self, scores: np.ndarray) -> Arrays:
        return {"inputs": np.array(self.inputs), "gain": 100 * np.diff(scores)}
