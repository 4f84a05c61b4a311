"""Pre-training a policy on labelled data sets.

A kind of policy is a module with `Settings`, a `trainer` that learns from episodes, and an
`Explorer`: the strategy that plays one. It may name its own sets (`ON`) and `prepare` them.
"""

import dataclasses
import json
from typing import Any

from fbal.datasets import Dataset, load
from fbal.files import cache_folder
from fbal.lab.keys import key_of
from fbal.learners import check_learner
from fbal.methods import Policy
from fbal.methods.policy import section
from fbal.training import balq, dqn, dqn_released, lal, pacer
from fbal.training.rounds import START, stream, train
from fbal.validation import as_list, check_count

RECIPES: dict[str, Any] = {
    "dqn": dqn,
    "dqn-released": dqn_released,
    "lal": lal,
    "balq": balq,
    "pacer": pacer,
}


def pretrain(
    kind: str,
    on: Any = None,
    episodes: int | None = None,
    budget: int | None = None,
    seed: int = 0,
    *,
    learner: Any = None,
    n_jobs: int = -1,
    progress: bool = True,
    **settings: Any,
) -> Policy:
    """Train a policy on the data sets in `on`, which take turns.

    `on`, `episodes`, `budget` and the other `settings` default to the kind's published values. If
    the call is interrupted, the same call resumes it and gives the same policy.
    """
    chosen = settings_for(kind, episodes=episodes, budget=budget, seed=seed, **settings)
    on = getattr(RECIPES[kind], "ON", "synthetic-a") if on is None else on
    n_jobs = getattr(RECIPES[kind], "N_JOBS", n_jobs)
    sets = [training_set(kind, data) for data in as_list(on, "on")]
    for data in sets:  # refuse now, not an hour in
        chosen.split(data, stream(chosen, START))
        if learner is not None:
            check_learner(learner, data.task)
    checkpoint = cache_folder("checkpoints", key_of([kind, vars(chosen), sets, learner]))
    weights, log = train(RECIPES[kind], chosen, sets, learner, checkpoint, n_jobs, progress)
    about = {"on": [data.name for data in sets], "learner": learner and repr(learner)}
    return Policy(kind, weights, json.loads(json.dumps(vars(chosen) | about, default=float)), log)


def training_set(kind: str, data: str | Dataset) -> Dataset:
    data = data if isinstance(data, Dataset) else load(data)
    return RECIPES[kind].prepare(data) if hasattr(RECIPES[kind], "prepare") else data


def settings_for(kind: str, **given: Any) -> Any:
    if kind not in RECIPES:
        raise ValueError(f"Cannot pre-train {kind!r}. Choose one of {', '.join(RECIPES)}.")
    defaults = RECIPES[kind].Settings()
    if unknown := given.keys() - vars(defaults).keys():
        wrong, known = ", ".join(sorted(unknown)), ", ".join(vars(defaults))
        raise TypeError(f"{kind} has no setting {wrong}. It has {known}.")
    given = {name: value for name, value in given.items() if value is not None}
    for name, value in given.items():
        default = getattr(defaults, name)
        if type(default) is int:
            given[name] = check_count(value, name, least=0 if name in MAY_BE_ZERO else 1)
        elif type(default) is tuple and not isinstance(value, list | tuple):
            given[name] = (value,) * (len(default) or 1)  # initial=10, without="oob"
    return dataclasses.replace(defaults, **given)


MAY_BE_ZERO = ("seed", "m", "warm_up")


def snapshots(policy: Policy) -> dict[int, Policy]:
    """The policy as it stood after each tenth of its training, by the episodes played."""
    stacks = section(policy.history, "snapshot")
    return {
        int(episodes): Policy(policy.kind, {k: v[i] for k, v in stacks.items()}, policy.settings)
        for i, episodes in enumerate(policy.history["snapshot_at"] if stacks else [])
    }
