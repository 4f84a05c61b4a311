"""pacer's pre-training: play episodes, then learn from hindsight where the forest was wrong."""

from dataclasses import replace
from typing import Any

import numpy as np

from fbal.datasets import Dataset, catalog
from fbal.learners import default_learner
from fbal.learners.forest.tally import OutOfBag
from fbal.loop import View, play
from fbal.methods.pacer.evidence import INPUTS
from fbal.methods.pacer.look import Look
from fbal.methods.pacer.score import choose
from fbal.methods.pacer.settings import Settings
from fbal.methods.pacer.tasks import variant
from fbal.training.arrays import Arrays
from fbal.training.network import Weights, init_layers
from fbal.training.protocol import Episode, Trainer
from fbal.training.settings import PLAY

TRAINING_SETS = list(catalog().query("group == 'suite'").index)
NOTED = 36  # rows kept from each look
WORST = 30  # a squared error counts up to this many times the mean


def trainer(settings: Settings, rng: np.random.Generator) -> Trainer:
    from fbal.methods.pacer.hindsight import Hindsight  # PyTorch is slow to import

    weights: Weights = {}
    for task in ("classification", "regression"):
        weights |= init_layers(task, [len(INPUTS), settings.hidden, settings.hidden, 2], rng)
        weights[f"{task}.2.weight"] *= 0  # untrained, it takes the forest's doubt at its word
    return Hindsight(weights, settings)


class Explorer:
    """Picks as the policy does, and keeps what it saw."""

    def __init__(self, weights: Weights, settings: Settings) -> None:
        self.weights, self.settings = weights, settings
        self.seen = list[Any]()

    def __call__(self, view: View, n: int) -> np.ndarray:
        return choose(self.weights, self.settings, view, n, self.note)

    def note(self, look: Look) -> None:
        if look.evidence is not None:
            predicted = look.forest.predict(look.rows)
            self.seen.append((look.rows, predicted, look.stands_for, look.evidence[:NOTED]))

    def experience(self, truth: np.ndarray, final: np.ndarray, regression: bool) -> Arrays:
        """Each noted row's error at the time, and how much of it was gone at the last label."""
        evidence, errors = [np.empty((0, len(INPUTS)))], [np.empty((0, 2))]
        for rows, predicted, stands_for, inputs in self.seen:
            now, end = (np.square(guess - truth[rows]) for guess in (predicted, final[rows]))
            unit, most = (np.average(now, weights=stands_for) or 1, WORST) if regression else (1, 1)
            now, end = (now / unit).clip(max=most), (end / unit).clip(max=most)
            errors.append(np.column_stack([now, (now - end).clip(min=0)])[:NOTED])
            evidence.append(inputs)
        arrays = {"evidence": evidence, "errors": errors}
        rows = {name: np.concatenate(parts, dtype=np.float32) for name, parts in arrays.items()}
        return rows | {"regression": np.full(len(rows["errors"]), regression)}


def play_episode(
    weights: Weights, data: Dataset, learner: Any, settings: Settings, episode: int
) -> Episode:
    if learner is not None:
        raise ValueError("pacer always reads a forest of its own. Leave out learner, or set trees.")
    rng = settings.stream(PLAY, episode)
    n_rows = max(settings.pool, 3 * settings.budget) + settings.test + settings.initial[1]
    data = variant(data, n_rows, rng.random() < settings.regression, rng)
    budget = max(1, round(settings.budget / 15 ** rng.random()))
    split = replace(settings, budget=budget).split(data, rng)
    forest = default_learner(data.task, None).set_params(n_estimators=settings.trees)
    explorer = Explorer(weights, settings)
    steps = list(
        play(data, split, explorer, budget, batch=settings.batch, learner=forest, seed=episode)
    )

    # The truth is what the forest would learn from every other label, so noise is not an error.
    last: Any = steps[-1].view.model
    pool, y = steps[-1].view.pool, data.target[np.concatenate([split.initial, split.pool])]
    informed, judge = last.trees.add(pool, y[pool]), OutOfBag()
    judge.update(informed)
    truth = judge.predict(informed)[informed.rows.argsort()]
    rows = explorer.experience(truth, last.predict(np.arange(len(y))), last.regression)
    return Episode(rows, {"budget": budget, "start": steps[0].score, "end": steps[-1].score})
