"""The book's many short pre-trainings, kept in the store."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fbal.book.store import Store
from fbal.lab.workers import Job
from fbal.methods.policy import Policy, from_bytes
from fbal.training import RECIPES, pretrain, settings_for, training_set
from fbal.training.rounds import START, episode_of, stream


def stored_policies(
    store: Store, jobs: dict[Any, Job], n_jobs: int = -1, snapshots: bool = True
) -> dict[Any, Policy]:
    """A policy for each job. A job is `pretrain`'s keywords, with `kind` and a list for `on`.

    Snapshots are nine tenths of a stored policy's size, so leave them out where none is read.
    """
    train = _train if snapshots else _train_without_snapshots
    records = dict(store.run(train, jobs, n_jobs, check=_check, current=_current))
    return {name: from_bytes(records[name].policy[0]) for name in jobs}


def _train(**job: Any) -> dict[str, list[bytes]]:
    return {"policy": [pretrain(**job, n_jobs=1, progress=False).to_bytes()]}


def _train_without_snapshots(**job: Any) -> dict[str, list[bytes]]:
    policy = pretrain(**job, n_jobs=1, progress=False)
    log = {name: array for name, array in policy.history.items() if "snapshot" not in name}
    return {"policy": [replace(policy, history=log).to_bytes()]}


def has_settings_of(job: Job, policy: Policy) -> bool:
    """Whether the job, with today's defaults, asks for the settings that the policy was given."""
    asked = json.loads(json.dumps(vars(_settings(job)), default=float))
    return all(policy.settings.get(name, value) == value for name, value in asked.items())


def _current(job: Job, record: pd.DataFrame) -> bool:
    """A key holds only the settings that a job spells out, but a policy holds them all."""
    return has_settings_of(job, from_bytes(record.policy[0]))


def _settings(job: Job) -> Any:
    return settings_for(**{name: job[name] for name in job.keys() - {"on", "learner"}})


def _check(job: Job, record: pd.DataFrame) -> None:
    """Replay the first episode. A whole training is slow, and hangs on the processor's rounding."""
    recipe, settings, learner = RECIPES[job["kind"]], _settings(job), job.get("learner")
    weights = recipe.trainer(settings, stream(settings, START)).weights
    data = training_set(job["kind"], job["on"][0])
    _, line = episode_of(recipe, weights, data, learner, settings, 0)()
    history = from_bytes(record.policy[0]).history
    np.testing.assert_allclose([history[name][0] for name in line], list(line.values()))
