"""pacer's pre-training: play episodes, then learn from hindsight where the forest was wrong."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fbal.datasets import Dataset, catalog
from fbal.learners import default_learner
from fbal.learners.forest.tally import OutOfBag
from fbal.loop import play
from fbal.methods import View
from fbal.methods.network import Weights, init_layers
from fbal.methods.pacer import choose
from fbal.methods.pacer.evidence import INPUTS
from fbal.methods.pacer.look import Look
from fbal.training.replay import Arrays
from fbal.training.rounds import PLAY, stream
from fbal.training.settings import Episodes
from fbal.training.tasks import variant

ON = list(catalog().query("group == 'suite'").index)
NOTED = 36  # rows kept from each look
WORST = 30  # a squared error counts up to this many times the mean


@dataclass(frozen=True)
class Settings(Episodes):
    episodes: int = 900
    budget: int = 300  # the largest: an episode's is log-uniform from a fifteenth of it
    initial: tuple[int, int] = (2, 15)
    batch: int = 3  # labels between looks
    test: int = 100  # for the log alone
    pool: int = 1500
    trees: int = 100  # of the unpruned forest that it practises with
    regression: float = 0.3  # the share of episodes that try to predict a column
    hidden: int = 32
    learning_rate: float = 0.004
    decay: float = 0.1  # of the weights, in AdamW
    minibatch: int = 512
    updates: int = 5  # for each episode
    replay: int = 400_000  # rows kept
    own: tuple[float, float] = (0, 0.75)  # the power of a row's own stake: classes, regression
    reach: float = 1.0  # the power of its reach
    lean: float = 1.0  # 0 drops the score's three small hand-set terms
    focus: float = 1.0  # 0 gives every feature the same weight in the distances
    see_budget: bool = True


def trainer(settings: Settings, rng: np.random.Generator) -> Any:
    from fbal.training.hindsight import Hindsight  # PyTorch is slow to import

    weights: Weights = {}
    for task in ("classification", "regression"):
        weights |= init_layers(task, [len(INPUTS), settings.hidden, settings.hidden, 2], rng)
        weights[f"{task}.2.weight"] *= 0  # untrained, it takes the forest's doubt at its word
    return Hindsight(weights, settings, settings.decay)


class Explorer:
    """Picks as the policy does, and keeps what it saw."""

    def __init__(self, weights: Weights, settings: Settings, episode: int) -> None:
        self.weights, self.settings = weights, vars(settings)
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
    explorer: Explorer, data: Dataset, learner: Any, settings: Settings, episode: int
) -> tuple[Arrays, dict[str, float]]:
    if learner is not None:
        raise ValueError("pacer always reads a forest of its own. Leave out learner, or set trees.")
    rng = stream(settings, PLAY, episode)
    n_rows = max(settings.pool, 3 * settings.budget) + settings.test + settings.initial[1]
    data = variant(data, n_rows, rng.random() < settings.regression, rng)
    budget = max(1, round(settings.budget / 15 ** rng.random()))
    split = replace(settings, budget=budget).split(data, rng)
    forest = default_learner(data.task, None).set_params(n_estimators=settings.trees)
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
    return rows, {"budget": budget, "start": steps[0].score, "end": steps[-1].score}
