"""The positive control of `dqn`'s training: does a policy match the best fixed action on its set?

A fixed action asks for the same point (u, var) in every state. The network can express any of them,
so a training that ends clearly below the best one has failed, whatever the method is worth.

The best is found in two heats, and the policies then meet it on episodes that neither heat used.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fbal.book.store import Store
from fbal.datasets import hold_out, load
from fbal.lab.statistics import interval
from fbal.learners.forest import Forest
from fbal.loop import Strategy, draw_seed, play
from fbal.methods import METHODS, dqn, resolve
from fbal.training import Policy
from fbal.training.settings import START

TOLERANCE = 0.5  # points of final accuracy
STARTS = (10, 30, 100, 300, 999)  # starting labels. Few weigh more than in training
BUDGET, TEST_ROWS = 100, 1000
# Finer than the grid of the training where u is low, and reaching beyond it.
CANDIDATES = [
    (u, var)
    for u in (0, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.55, 0.6, 0.8, 1)
    for var in (0, 0.125, 0.25)
]
FINALISTS = 6
# The numbers of the episodes, each of which is played from every start.
FIRST_HEAT, SECOND_HEAT, TEST = range(3), range(3, 23), range(23, 63)
STREAM = 2021  # seeds the splits apart from those of any training or comparison


class Control(NamedTuple):
    """The outcome of `positive_control`.

    Parameters
    ----------
    best_action : (float, float)
        The fixed (u, var) that won the heats.
    table : DataFrame
        A row for each strategy. `gap` is its mean final accuracy less the best action's, in points,
        `low` and `high` are the 95% interval, and `passes` is whether the gap is at least -0.5.
        The other columns hold the gap from each number of starting labels.
    """

    best_action: tuple[float, float]
    table: pd.DataFrame


def positive_control(
    dataset: str, strategies: Mapping[str, str | Strategy], trees: int = 100, n_jobs: int = -1
) -> Control:
    """Set strategies against the best fixed action, on 200 fresh episodes of 100 labels.

    Parameters
    ----------
    dataset : str
        The pre-training set, such as "synthetic-a".
    strategies : dict
        Under names of your choice: policies, or names such as "random".
    trees : int
        In the forest, which has the set's own depth.
    n_jobs : int
        Workers, as in `fbal.compare`.

    Returns
    -------
    Control
    """
    store = Store("dqn_control")

    def scores(rivals: Sequence[str | Strategy], episodes: range) -> np.ndarray:
        """Final accuracy in points, by [rival, start, episode]."""
        common = {"dataset": dataset, "episodes": episodes, "trees": trees}
        jobs = [common | {"strategy": rival} for rival in rivals]
        accuracy = store.map(final_accuracy, jobs, n_jobs).accuracy.to_numpy()
        return 100 * accuracy.reshape(len(rivals), len(STARTS), len(episodes))

    def ranked(
        actions: Sequence[tuple[float, float]], episodes: range
    ) -> list[tuple[float, float]]:
        means = scores([fixed_action(*action) for action in actions], episodes).mean(axis=(1, 2))
        return [actions[place] for place in np.argsort(-means.round(6), kind="stable")]

    finalists = ranked(CANDIDATES, FIRST_HEAT)[:FINALISTS]
    best_action = ranked(finalists, SECOND_HEAT)[0]
    best, *others = scores([fixed_action(*best_action), *strategies.values()], TEST)

    rows = {}
    for name, own in zip(strategies, others, strict=True):
        gaps = own - best
        gap, low, high = interval(*gaps)
        rows[name] = {"gap": gap, "low": low, "high": high, "passes": gap >= -TOLERANCE}
        rows[name] |= {f"from {start}": own.mean() for start, own in zip(STARTS, gaps, strict=True)}
    return Control(best_action, pd.DataFrame.from_dict(rows, orient="index"))


def final_accuracy(
    dataset: str, strategy: str | Strategy, episodes: range, trees: int
) -> pd.DataFrame:
    """The test accuracy after the last label, for each start and episode."""
    data, choose = load(dataset), resolve(strategy)
    forest = Forest(trees, max_depth=data.depth)
    rows = []
    for start in STARTS:
        for episode in episodes:
            rng = np.random.default_rng([STREAM, start, episode])
            split = hold_out(len(data.y), start, TEST_ROWS, rng)
            seed = draw_seed(rng)
            *_, last = play(data, split, choose, BUDGET, learner=forest, seed=seed)
            rows.append({"start": start, "episode": episode, "accuracy": last.score})
    return pd.DataFrame(rows)


def untrained_policy(seed: int) -> Policy:
    """The network with which a training begins. It shows that the control can fail.

    Parameters
    ----------
    seed : int
        Of the training.
    """
    settings = dqn.Settings(seed=seed)
    weights = dqn.initial_weights(settings, settings.stream(START))
    actor = {name: array for name, array in weights.items() if name.startswith("actor.")}
    return Policy(METHODS[dqn.KIND], actor, {"m": settings.m, "without": [], "see_budget": False})


def fixed_action(u: float, var: float) -> Policy:
    """A `dqn` policy that asks for the same point in every state.

    Parameters
    ----------
    u : float
        The top class's probability.
    var : float
        Its variance over the trees.
    """
    settings = {"m": 0, "without": [], "see_budget": False}
    weights = {"actor.0.weight": np.zeros((4, 2)), "actor.0.bias": np.array([u, var], dtype=float)}
    return Policy(METHODS[dqn.KIND], weights, settings)
