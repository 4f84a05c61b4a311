"""The book's many pre-trainings, kept in the store."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from fbal.book.store import Store
from fbal.datasets import Dataset, is_withdrawn
from fbal.lab.pretrain import pretrain_method, training_sets
from fbal.lab.workers import Job, Name
from fbal.methods import METHODS
from fbal.training import Method, Policy
from fbal.training.arrays import Arrays
from fbal.training.policy import from_bytes
from fbal.training.protocol import S
from fbal.training.settings import LEARN, START, Episodes

NOT_SETTINGS = {"kind", "method", "on", "learner", "snapshots"}  # among the keywords of a job

Snapshots = bool | Literal["actor"]


def stored_policies(
    store: Store, jobs: Mapping[Name, Job], n_jobs: int = -1, snapshots: Snapshots = True
) -> dict[Name, Policy]:
    """A policy for each job, trained only if the store lacks it.

    Parameters
    ----------
    store : Store
        The table that holds them.
    jobs : dict
        Under names of your choice, the keywords of `fbal.pretrain`, with `kind` and a list `on`.
    n_jobs : int
        Workers, each of which trains whole policies.
    snapshots : bool or "actor"
        Whether to keep the snapshots, which are nine tenths of a policy's size. "actor" keeps only
        the network with which `dqn` picks, and puts the log in single precision.
    """
    own = {name: _with_method(job) | {"snapshots": snapshots} for name, job in jobs.items()}
    tables = dict(store.run(train_policy, own, n_jobs, check=_replay_first, current=_is_current))
    return {name: _policy_in(tables[name]) for name in jobs}


def train_policy(
    method: Method[S],
    snapshots: Snapshots,
    on: list[str | Dataset],
    learner: BaseEstimator | None = None,
    **keywords: object,
) -> dict[str, list[bytes]]:
    """A policy's file, as a table of one cell. A set that has been withdrawn is left out."""
    settings = method.Settings.from_keywords(method.KIND, keywords)
    at_hand = [data for data in on if not (isinstance(data, str) and is_withdrawn(data))]
    policy = pretrain_method(method, settings, at_hand, learner, n_jobs=1, progress=False)
    if not snapshots:
        policy.history = {k: v for k, v in policy.history.items() if not k.startswith("snapshot")}
    elif snapshots == "actor":
        policy.history = _with_actor_alone(policy.history)
    return {"policy": [policy.to_bytes()]}


def _with_actor_alone(history: Arrays) -> Arrays:
    return {
        name: array.astype(np.float32) if array.dtype.kind == "f" else array
        for name, array in history.items()
        if name.startswith("snapshot/actor.") or not name.startswith("snapshot/")
    }


def has_settings_of(job: Job, policy: Policy) -> bool:
    """Whether a job, with today's defaults, asks for the settings of a policy."""
    return _settings(job, policy.kind) == METHODS[policy.kind].Settings.from_saved(policy.settings)


def _with_method(job: Job) -> Job:
    """The method in place of its name, so that the record depends on that method's code alone."""
    return {"method": METHODS[job["kind"]]} | {k: v for k, v in job.items() if k != "kind"}


def _settings(job: Job, kind: str) -> Episodes:
    keywords = {name: job[name] for name in job.keys() - NOT_SETTINGS}
    return METHODS[kind].Settings.from_keywords(kind, keywords)


def _policy_in(table: pd.DataFrame) -> Policy:
    return from_bytes(table.policy[0], METHODS)


def _is_current(job: Job, table: pd.DataFrame) -> bool:
    """A key holds only the settings that a job spells out, but a policy holds them all."""
    return has_settings_of(job, _policy_in(table))


def _replay_first(job: Job, table: pd.DataFrame) -> None:
    """Replay the first episode, and the updates after it.

    A whole training is slow, and its last digits hang on the processor's rounding.
    """
    method = job["method"]
    settings = _settings(job, method.KIND)
    (data,) = training_sets(method, settings, job["on"][:1])
    trainer = method.trainer(settings, settings.stream(START))
    experience, log = method.play_episode(trainer.weights, data, job.get("learner"), settings, 0)
    log["loss"] = trainer.learn(0, experience, settings.stream(LEARN, 0))
    history = _policy_in(table).history
    np.testing.assert_allclose([history[name][0] for name in log], list(log.values()), rtol=1e-5)
