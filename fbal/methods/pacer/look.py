"""One look at the table: a sample of its rows, their evidence, and their covariance."""

from dataclasses import replace
from typing import Any

import numpy as np

from fbal.learners import UpdatingModel, bind, default_learner
from fbal.loop import DECIMALS, View
from fbal.methods.baselines import margins
from fbal.methods.pacer.evidence import gather
from fbal.methods.pacer.process import Space, condition
from fbal.methods.pacer.settings import Settings

SAMPLE = 192  # rows; 512 chose no better
MOST_LABELS = 320  # in the process, whose cost is cubic; training goes no further


class Look:
    """A sample that favours doubtful rows. Each of its `rows` `stands_for` some in the table.

    Parameters
    ----------
    view : View
        What the strategy sees.
    settings : Settings
        The policy's.
    pending : ndarray of int
        Rows that are chosen but not yet labelled. They lower the `covariance`, and nothing else.
    """

    def __init__(self, view: View, settings: Settings, pending: np.ndarray) -> None:
        self.forest = forest = _forest(view)
        self.task = "regression" if forest.regression else "classification"
        if "pacer space" not in view.memo:
            view.memo["pacer space"] = Space(forest.trees, len(view.X))
        space = view.memo["pacer space"]
        self._draw(replace(view, model=forest), pending)

        known = view.rng.permutation(len(forest.y))[:MOST_LABELS]
        everyone = np.concatenate([self.rows, forest.labelled[known], pending[-MOST_LABELS:]])
        weights = _feature_weights(forest, settings.focus)
        l1, l2 = space.distances(everyone, weights)
        kernel, size, end = np.exp(-l1), len(self.rows), len(self.rows) + len(known)
        self.evidence, explained = None, np.zeros((0, size))
        if forest.informed:
            Y, P = self._as_columns(forest.y[known])
            kernels = {"L1": kernel[size:end, :end], "L2": np.exp(-l2[size:end, :end])}
            opinions = {name: condition(part, Y - Y.mean(axis=0)) for name, part in kernels.items()}
            remaining = min(view.remaining, MOST_LABELS) if settings.see_budget else 50
            facts = {"remaining": remaining, "copies": space.copies, "weights": weights}
            share = self.stands_for / self.stands_for.sum()
            self.evidence = gather(Y, P, self.doubt, share, l1[:end, :size], opinions, **facts)
            explained = opinions["L1"].explained
        if len(everyone) > size + len(explained):  # variance does not depend on the labels' values
            explained = condition(kernel[size:], np.zeros((len(everyone) - size, 1))).explained
        self.covariance = kernel[:size, :size] - explained.T @ explained

    def _draw(self, view: View, pending: np.ndarray) -> None:
        """Rows that are not on offer, such as copies, are drawn too: they count as neighbours."""
        offered, unlabelled = np.zeros(len(view.X), bool), np.ones(len(view.X), bool)
        offered[view.pool], offered[pending], unlabelled[view.model.labelled] = True, False, False
        rows = np.flatnonzero(unlabelled)
        if view.model.regression:
            doubt = view.model.uncertainty(rows)[1].round(DECIMALS)
            doubt /= doubt.mean() or 1
        else:
            doubt = np.square(1 - margins(replace(view, pool=rows)))
        chance = doubt + 0.15 * doubt.mean() + 1e-4
        parts = np.flatnonzero(offered[rows]), np.flatnonzero(~offered[rows])
        sizes = SAMPLE, min(SAMPLE, -(-SAMPLE * len(parts[1]) // len(view.pool)))
        draws = [
            priority_sample(*part, chance, view.rng) for part in zip(parts, sizes, strict=True)
        ]
        drawn, self.stands_for = map(np.concatenate, zip(*draws, strict=True))
        self.rows, self.doubt, self.offered = rows[drawn], doubt[drawn], offered[rows[drawn]]

    def _as_columns(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The labels and the forest's view of the sample: a column a class, or one of z-scores."""
        forest = self.forest
        if not forest.regression:
            return 1.0 * (y[:, None] == forest.classes), forest.proba(self.rows)
        both = y, forest.predict(self.rows)
        Y, P = ((v[:, None] - forest.y.min()) / np.ptp(forest.y) for v in both)
        return (Y - Y.mean()) / (Y.std() or 1), (P - Y.mean()) / (Y.std() or 1)


def priority_sample(
    items: np.ndarray, size: int, chance: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Some items, shuffled, and counts that make sums over them unbiased (Duffield et al. 2007)."""
    priority = chance[items] / (1 - rng.random(len(items)))
    bar = np.partition(priority, -size - 1)[-size - 1] if len(items) > size else 0
    drawn = rng.permutation(items[priority > bar])
    return drawn, np.maximum(1, bar / chance[drawn])


def _forest(view: View) -> UpdatingModel:
    """The learner if it is fbal's forest. Any other gets an unpruned one beside it."""
    if isinstance(view.model, UpdatingModel):
        return view.model
    forest: Any = view.memo.get("pacer forest")
    if forest is None or not np.array_equal(forest.labelled, view.labelled[: len(forest.y)]):
        task = "regression" if view.model.regression else "classification"
        forest = bind(default_learner(task, None), view.X, int(view.rng.integers(2**31)))
    known = len(forest.y)
    view.memo["pacer forest"] = forest = forest.add(view.labelled[known:], view.y[known:])
    return forest


def _feature_weights(forest: UpdatingModel, focus: float) -> np.ndarray:
    """The importances, on a floor that sinks as labels make them surer."""
    weights = focus * forest.trees.importances()
    weights += 0.2 * (50 / max(len(forest.y), 1)) ** 0.4 / len(weights)
    return weights / weights.sum()
