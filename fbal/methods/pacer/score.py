"""A row's score: its stake, its reach, and the picks that follow from them."""

from collections.abc import Callable, Mapping

import numpy as np

from fbal.loop import View
from fbal.methods.pacer.evidence import INPUTS
from fbal.methods.pacer.look import Look
from fbal.methods.pacer.process import NOISE
from fbal.methods.pacer.settings import Settings
from fbal.training.network import Array, Weights, forward

PER_LOOK = 20  # a larger batch takes a fresh sample after this many picks
POWERS = np.array([0.55, 0.55, 0.45])  # in a stake: of the two errors, and of the forest's doubt
OWN_COPY = 0.6  # a new row is never quite the labelled one, so a row counts itself at this share
SHRINK = 0.5  # the power of a label's own variance; theory's 1 did as well
LEANS = {"top labels": 0.12, "top share": 0.08, "L1 lead": -0.08}  # on z-scores


def choose(
    weights: Weights,
    settings: Settings,
    view: View,
    n: int,
    note: Callable[[Look], None] = lambda look: None,
) -> np.ndarray:
    rows = view.pool[:0]
    while len(rows) < n:
        note(look := Look(view, settings, pending=rows))
        rows = np.append(rows, pick(weights, settings, look, min(PER_LOOK, n - len(rows))))
    return rows


def log_errors(weights: Mapping[str, Array], task: str, evidence: Array) -> Array:
    """[row, 2], as logarithms: the forest's error now, and the part that the budget will mend.

    The first input is the forest's own doubt, which the network corrects.
    """
    return evidence[:, :1] + forward(weights, task, evidence)


def appraise(
    weights: Weights, settings: Settings, look: Look
) -> tuple[np.ndarray, np.ndarray | float]:
    """Each row's stake, and the part of its score that does not depend on its reach.

    Parameters
    ----------
    weights : dict
        The policy's weights.
    settings : Settings
        Its settings.
    look : Look
        A sample of the table.
    """
    if look.evidence is None:  # until two labels differ, every row counts alike
        return np.ones(len(look.rows)), 0
    errors = log_errors(weights, look.task, look.evidence)
    log_stake = np.column_stack([errors, look.evidence[:, 0]]) @ POWERS
    merit = settings.own[look.task == "regression"] * log_stake
    if look.task == "classification":
        hints = look.evidence[:, [INPUTS.index(name) for name in LEANS]]
        z = (hints - hints.mean(axis=0)) / (hints.std(axis=0) + 1e-3)
        merit += settings.lean * z @ list(LEANS.values())
    return np.exp(log_stake - log_stake.max()), merit


def pick(weights: Weights, settings: Settings, look: Look, n: int) -> list[int]:
    """n rows, one at a time: each uses up the variance near it before the next is chosen.

    Parameters
    ----------
    weights : dict
        The policy's weights.
    settings : Settings
        Its settings.
    look : Look
        A sample of the table.
    n : int
        How many rows to return.
    """
    stake, merit = appraise(weights, settings, look)
    covariance, free, picks = look.covariance, np.flatnonzero(look.offered), []
    while True:
        variance = covariance.diagonal()
        reach = np.square(covariance) @ (stake * look.stands_for)
        reach -= np.square(variance) * stake * (look.stands_for - OWN_COPY)
        reach /= (variance + NOISE) ** SHRINK
        scores = (merit + settings.reach * np.log(reach + 1e-30)).round(6)
        best = free[scores[free].argmax()]  # the sample is in random order, which breaks ties
        picks.append(look.rows[best])
        if len(picks) == n:
            return picks
        shared, free = covariance[best], free[free != best]
        covariance = covariance - np.outer(shared, shared / (shared[best] + NOISE))
