"""BatchBALD (Kirsch et al. 2019): the batch whose labels say most about the model."""

from collections.abc import Iterator

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.utils import resample

from fbal.learners.forest import Forest
from fbal.learners.logistic import LogisticModel, laplace, sigmoid
from fbal.learners.refitting import RefittingModel
from fbal.loop import DECIMALS, View, draw_seed

__all__ = ["posterior", "select"]

SAMPLES = 100  # from a logistic regression's posterior
REFITS = 20  # of any other learner
OUTCOMES = 128  # labellings of a batch that are enumerated; any more are sampled
BLOCK = 2**15  # probabilities taken at a time, to stay in the processor's cache


def batchbald(view: View, n: int) -> np.ndarray:
    """The rows whose labels, taken together, the plausible models disagree on most."""
    if view.model.regression:
        raise ValueError("batchbald needs class probabilities. For regression, use qbc.")
    return view.pool[select(posterior(view), n, view.rng)]


def posterior(view: View) -> np.ndarray:
    """[pool row, sample, class]: the predictions of models that fit the labels so far.

    A two-class logistic regression has a Laplace posterior. Other learners are refitted to
    bootstrap samples of each class.

    Parameters
    ----------
    view : View
        What a strategy sees.
    """
    model, learner = view.model, view.model.learner
    if isinstance(model, LogisticModel):
        Z, weights = model.Z, model.weights
    elif view.proba.shape[1] == 1:
        return view.proba[:, None]
    elif isinstance(learner, LogisticRegression) and len(model.classes) == 2 and np.inf > learner.C:
        Z = np.column_stack([view.X, np.ones(len(view.X))])
        weights = np.append(view.learner.coef_, view.learner.intercept_)
    else:
        return np.stack([_refit(view) for _ in range(REFITS)], axis=1)
    noise = view.rng.standard_normal((len(weights), SAMPLES))
    p = sigmoid(Z[view.pool] @ laplace(Z[view.labelled], weights, learner.C, noise))
    return np.stack([1 - p, p], axis=2)


def _refit(view: View) -> np.ndarray:
    member, seed = clone(view.model.learner), draw_seed(view.rng)
    if isinstance(member, Forest | RandomForestClassifier):
        # The refits share out a forest's trees, so together they cost one fit.
        member.set_params(n_estimators=-(-member.n_estimators // REFITS), random_state=seed)
    rows, y = resample(view.labelled, view.y, stratify=view.y, random_state=seed)
    if isinstance(view.model, RefittingModel):
        return view.model.refitted(member, rows, y).proba(view.pool)
    return member.fit(view.X[rows], y).predict_proba(view.X[view.pool])


def select(proba: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """Places of n rows of [row, sample, class] probabilities. Each adds the most information.

    Parameters
    ----------
    proba : numpy.ndarray
        As `posterior` gives them.
    n : int
        The size of the batch.
    rng : numpy.random.Generator
        Breaks ties, and samples the labellings of a large batch.
    """
    noise = np.concatenate([_plogp(block).sum(axis=(1, 2)) for block in _blocks(proba)])
    noise /= -proba.shape[1]  # the entropy that a label keeps when the model is known
    batch, places = Outcomes(proba.shape[1]), list[int]()
    for _ in range(n):
        gain = (batch.entropy_added(proba) - noise).round(DECIMALS)
        gain[places] = -np.inf
        places.append(rng.choice(np.flatnonzero(gain == gain.max())))
        batch.add(proba[places[-1]], rng)
    return np.array(places)


class Outcomes:
    """The labellings that a batch may get: each one's chance, and the belief that it leaves."""

    def __init__(self, samples: int) -> None:
        self.chance, self.belief = np.ones(1), np.full((1, samples), 1 / samples)

    def entropy_added(self, proba: np.ndarray) -> np.ndarray:
        """H(the batch's labels and a row's) − H(the batch's labels), for each row."""
        # One matrix product serves all classes, as each block is laid out [row, class, sample].
        flat = (block.mT.reshape(-1, proba.shape[1]) for block in _blocks(proba))
        terms = [_plogp(block @ self.belief.T) @ self.chance for block in flat]
        return -np.concatenate(terms).reshape(len(proba), -1).sum(axis=1)

    def add(self, proba: np.ndarray, rng: np.random.Generator) -> None:
        """Bayes' rule, for each label that a row with [sample, class] probabilities may have."""
        joint = (self.belief[:, None] * proba.T).reshape(-1, len(proba))
        evidence = joint.sum(axis=1)
        chance = self.chance.repeat(proba.shape[1]) * evidence
        kept = np.flatnonzero(chance)
        self.chance = chance[kept]
        if len(kept) > OUTCOMES:
            kept = rng.choice(len(chance), OUTCOMES, p=chance / chance.sum())
            self.chance = np.full(OUTCOMES, 1 / OUTCOMES)
        self.belief = joint[kept] / evidence[kept, None]


def _blocks(proba: np.ndarray) -> Iterator[np.ndarray]:
    size = max(1, BLOCK // proba[0].size)
    return (proba[start : start + size] for start in range(0, len(proba), size))


def _plogp(p: np.ndarray) -> np.ndarray:
    return p * np.log(p + np.finfo(p.dtype).tiny)
