"""Pre-train a policy on labelled data sets."""

import json
from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator

from fbal.datasets import Dataset, load
from fbal.files import cache_folder
from fbal.lab.code import code_hash
from fbal.lab.keys import key_of
from fbal.lab.workers import in_order
from fbal.learners import check_learner
from fbal.methods import METHODS
from fbal.training import Method, Policy, train
from fbal.training.protocol import S
from fbal.training.settings import START
from fbal.validation import as_list

Sets = str | Dataset | Sequence[str | Dataset]


def pretrain(
    kind: str,
    on: Sets | None = None,
    episodes: int | None = None,
    budget: int | None = None,
    seed: int = 0,
    *,
    learner: BaseEstimator | None = None,
    n_jobs: int = -1,
    progress: bool = True,
    **settings: object,
) -> Policy:
    """Train a policy that chooses rows.

    Whatever you leave out takes the method's published value. If the call is interrupted, the same
    call resumes it and gives the same policy. Every kind but "lal" needs the extra `train`.

    Parameters
    ----------
    kind : {"dqn", "dqn-released", "lal", "balq", "pacer"}
        The method.
    on : str, Dataset or a list of them, optional
        The training sets, which take turns.
    episodes : int, optional
        How many to play.
    budget : int, optional
        The labels bought in each.
    seed : int
        Decides all that is random.
    learner : scikit-learn estimator, optional
        The learner that the labels are bought for. "pacer" takes none: it always reads an
        `fbal.Forest`, and grows its own beside any other learner.
    n_jobs : int
        Workers, as in `compare`. The policy does not depend on it. "balq" always uses one process.
    progress : bool
        Whether to show a progress bar.
    **settings
        Any other field of the method's `Settings`.

    Returns
    -------
    Policy

    Notes
    -----
    To check a paper against the code, start at the top of its file: `fbal/methods/dqn.py` for the
    first paper's Algorithm 1, and `fbal/methods/balq.py` for the second paper.

    Examples
    --------
    >>> import fbal
    >>> small = {"budget": 9, "learner": fbal.Forest(50), "n_jobs": 1, "progress": False}
    >>> fbal.pretrain("dqn", ["car"], episodes=4, **small)
    Policy('dqn', trained on ['car'])
    """
    if kind not in METHODS:
        raise ValueError(f"Cannot pre-train {kind!r}. Choose one of {', '.join(METHODS)}.")
    keywords = {"episodes": episodes, "budget": budget, "seed": seed} | settings
    method = METHODS[kind]
    chosen = method.Settings.from_keywords(kind, keywords)
    return pretrain_method(method, chosen, on, learner, n_jobs, progress)


def pretrain_method(
    method: Method[S],
    settings: S,
    on: Sets | None,
    learner: BaseEstimator | None,
    n_jobs: int,
    progress: bool,
) -> Policy:
    """Whatever can fail is tried before the training, and the checkpoint goes only after it."""
    sets = training_sets(method, settings, on)
    for data in sets:
        settings.split(data, settings.stream(START))
        if learner is not None:
            check_learner(learner, data.task)
    about = {
        "on": [data.name for data in sets],
        "learner": None if learner is None else repr(learner),
    }
    saved = json.loads(json.dumps(vars(settings) | about, default=_plain))

    work = key_of([method, vars(settings), sets, learner])
    checkpoint = cache_folder("checkpoints", f"{work}-{code_hash(train, method, learner, sets)}")
    weights, history = train(
        method,
        settings,
        sets,
        learner,
        play_round=partial(in_order, n_jobs=n_jobs if settings.ON_WORKERS else 1),
        checkpoint=checkpoint,
        progress=progress,
    )
    policy = Policy(method, weights, saved, history)
    checkpoint.unlink(missing_ok=True)
    return policy


def training_sets(method: Method[S], settings: S, on: Sets | None) -> list[Dataset]:
    given = as_list(method.TRAINING_SETS if on is None else on, "on")
    return [settings.prepare(data if isinstance(data, Dataset) else load(data)) for data in given]


def _plain(setting: object) -> object:
    if not isinstance(setting, np.generic):
        raise TypeError(f"A setting is a number, a word or a list of them, not {setting!r}.")
    return setting.item()
