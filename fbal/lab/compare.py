"""Strategies side by side, on the same splits and seeds."""

from collections import Counter
from collections.abc import Mapping
from itertools import chain, product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from fbal.datasets import Dataset, entry, load
from fbal.datasets.splits import fold_of, hold_out
from fbal.lab.workers import Job, run_jobs
from fbal.learners import check_learner, default_learner
from fbal.learners.metrics import METRICS
from fbal.loop import play
from fbal.methods import RULES, Policy, resolve
from fbal.validation import as_list, check_count


def compare(
    datasets: Any,
    strategies: Any,
    budget: int = 100,
    batch: int = 1,
    initial: int | None = None,
    test: int | None = None,
    seeds: Any = 20,
    learner: Any = None,
    metric: str = "accuracy",
    n_jobs: int = -1,
    *,
    folds: int | None = None,
    pool: int | None = None,
    store: Any = None,
) -> pd.DataFrame:
    """Spend the budget with each strategy, on each data set, once for each seed.

    Returns a row for each point of each curve. A dict of strategies gives them your own names.
    If the call is interrupted or fails, the exception's `runs` holds the curves that finished.
    """
    if metric not in METRICS:
        raise ValueError(f"Unknown metric {metric!r}. Choose one of {', '.join(METRICS)}.")
    budget, batch = check_count(budget, "budget", 1), check_count(batch, "batch", 1)
    seeds = as_list(seeds if np.ndim(seeds) else range(check_count(seeds, "seeds", 1)), "seeds")
    seeds = [check_count(seed, "A seed") for seed in seeds]
    if len(set(seeds)) < len(seeds):
        raise ValueError(f"The seeds repeat: {seeds}. Give each once, or give their number.")
    folds = None if folds is None else check_count(folds, "folds", 2)
    sets = _by_name(as_list(datasets, "datasets"), "data set")
    if not isinstance(strategies, Mapping):
        strategies = _by_name(as_list(strategies, "strategies"), "strategy")
    rules = {name: resolve(strategies[name]) for name in as_list(strategies, "strategies")}
    plans = {k: _plan(v, budget, initial, test, folds, pool, learner) for k, v in sets.items()}

    jobs = {
        (data, rule, seed, fold): plans[data]
        | {"strategy": rules[rule], "seed": seed, "fold": fold}
        | {"budget": budget, "batch": batch, "metric": metric}
        for data, rule, seed, fold in product(plans, rules, seeds, range(folds or 1))
    }
    # A function's code can change under the same name, so only the package's own are stored.
    stored = {
        name: job
        for name, job in jobs.items()
        if store and (isinstance(job["strategy"], Policy) or job["strategy"] in RULES.values())
    }
    others = {name: job for name, job in jobs.items() if name not in stored}
    curves: dict[Any, pd.DataFrame] = {}
    try:
        from_store = store.run(run, stored, n_jobs) if store and stored else []
        curves.update(chain(from_store, run_jobs(run, others, n_jobs)))
    except BaseException as error:
        if curves:
            vars(error)["runs"] = _stack(jobs, curves, folds, metric)
            error.add_note(
                f"{len(curves)} of {len(jobs)} runs finished. They are in this exception's `runs`: "
                "in a notebook, sys.last_value.runs."
            )
        raise
    return _stack(jobs, curves, folds, metric)


def run(
    dataset: str | Dataset,
    strategy: Any,
    seed: int,
    initial: int,
    test: int | None,
    pool: int | None,
    fold: int,
    folds: int | None,
    **options: Any,
) -> dict[str, Any]:
    """One curve. The split and the learner's seed do not depend on the strategy."""
    data, rng = load(dataset) if isinstance(dataset, str) else dataset, np.random.default_rng(seed)
    if folds:
        split = fold_of(data.target, initial, fold, folds, rng)
    else:
        split = hold_out(len(data.y), initial, test or 0, rng)
    split = split._replace(pool=split.pool[:pool])
    steps = [
        (step.acquired, step.score, step.rows, float(f"{step.seconds:.3g}"))
        for step in play(data, split, strategy, seed=seed * (folds or 1) + fold, **options)
    ]
    return dict(
        zip(("acquired", "score", "rows", "seconds"), zip(*steps, strict=True), strict=True)
    )


def _plan(
    data: Any, budget: int, initial: Any, test: Any, folds: Any, pool: Any, learner: Any
) -> Job:
    """One data set's sizes and learner, checked before anything runs and without loading it."""
    about: Any = data if isinstance(data, Dataset) else entry(data)
    n_rows = len(data.y) if isinstance(data, Dataset) else about.rows
    if initial is None:
        initial = 10 if about.initial is None else about.initial
    if folds and test is not None:
        raise ValueError("Give test or folds, not both: each fold is a test set.")
    if folds and folds > n_rows:
        raise ValueError(f"{about.name} has {n_rows} rows, too few for {folds} folds.")
    if not folds:
        default = about.test or max(1, min(1000, n_rows // 3))
        test = check_count(default if test is None else test, "test", 1)
    initial, held = check_count(initial, "initial"), -(-n_rows // folds) if folds else test
    pool = None if pool is None else check_count(pool, "pool", 1)
    if budget > (size := min(n_rows - initial - held, pool or n_rows)):
        raise ValueError(
            f"A budget of {budget} is above the pool of {max(size, 0)} rows: {about.name} has "
            f"{n_rows}, of which {held} are for testing and {initial} start labelled. "
            "Lower budget, test or initial."
        )
    learner = default_learner(about.task, about.depth) if learner is None else learner
    check_learner(learner, about.task)
    sizes = {"initial": initial, "test": test, "folds": folds, "pool": pool}
    return {"dataset": data, "learner": learner} | sizes


def _by_name(items: list[Any], what: str) -> dict[str, Any]:
    def name_of(item: Any) -> str:
        if isinstance(item, str):
            return item
        if what == "data set" and not isinstance(item, Dataset):
            kind = type(item).__name__
            raise TypeError(f"A data set is a name or an fbal.Dataset(X, y), not a {kind}.")
        found = (getattr(item, field, None) for field in ("name", "kind", "__name__"))
        return next(filter(None, found), type(item).__name__)

    names = [name_of(item) for item in items]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        fix = "Set Dataset(name=...)." if what == "data set" else "Pass a dict of {name: strategy}."
        raise ValueError(f"More than one {what} is called {repeated[0]!r}. {fix}")
    return dict(zip(names, items, strict=True))


def _stack(jobs: dict[Any, Job], curves: dict[Any, Any], folds: Any, metric: str) -> pd.DataFrame:
    ordered = {name: curves[name] for name in jobs if name in curves}
    labels = pd.DataFrame(list(ordered), columns=["dataset", "strategy", "seed", "fold"])
    labels = labels.loc[labels.index.repeat([len(curve) for curve in ordered.values()])]
    runs = labels.reset_index(drop=True).join(pd.concat(ordered.values(), ignore_index=True))
    learners = {name[0]: job["learner"] for name, job in jobs.items()}
    metrics = {data: "r2" if is_regressor(own) else metric for data, own in learners.items()}
    runs["metric"] = runs.dataset.map(metrics)
    return runs if folds else runs.drop(columns="fold")
