"""Strategies side by side, on the same splits and seeds."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_regressor

from fbal.datasets import Dataset, Entry, default_sizes, entry, hold_out, load
from fbal.datasets.splits import fold_of, split_for_auc
from fbal.lab.workers import Experiment, Job, Name, run_jobs
from fbal.learners import check_learner, default_learner
from fbal.learners.metrics import METRICS
from fbal.loop import Strategy, play
from fbal.methods import RULES, resolve
from fbal.training import Policy
from fbal.validation import as_list, check_count

Item = TypeVar("Item")
Strategies = str | Strategy | Sequence[str | Strategy] | Mapping[str, str | Strategy]


class RunName(NamedTuple):
    dataset: str
    strategy: str
    seed: int
    fold: int


class ResultStore(Protocol):
    """What `compare` needs of the book's `Store`."""

    def run(
        self, function: Experiment, jobs: Mapping[Name, Job], n_jobs: int
    ) -> Iterator[tuple[Name, pd.DataFrame]]: ...


def compare(
    datasets: str | Dataset | Sequence[str | Dataset],
    strategies: Strategies,
    budget: int = 100,
    batch: int = 1,
    initial: int | None = None,
    test: int | None = None,
    seeds: int | Iterable[int] = 20,
    learner: BaseEstimator | None = None,
    metric: str = "accuracy",
    n_jobs: int = -1,
    *,
    folds: int | None = None,
    pool: int | None = None,
    store: ResultStore | None = None,
) -> pd.DataFrame:
    """Spend the budget with each strategy, on each data set, once for each seed.

    All strategies get the same splits and the same learner seeds, so their curves can be paired. If
    the call is interrupted or fails, the exception's `runs` attribute holds the finished curves.

    Parameters
    ----------
    datasets : str, Dataset or a list of them
        Names from `catalog()`, and your own labelled tables.
    strategies : str, callable, or a list or dict of them
        Names, functions of `(view, n)` and policies. A dict gives them your own names.
    budget : int
        The labels to buy.
    batch : int
        The labels bought between two fits.
    initial : int, optional
        The starting labels. The default is the first paper's number for the set, or else 10.
    test : int, optional
        The test rows. The default is the first paper's number for the set, or else a third of the
        rows up to 1,000.
    seeds : int or list of int
        How many splits, or their seeds.
    learner : scikit-learn estimator, optional
        The default is the first paper's forest.
    metric : {"accuracy", "roc_auc"}
        For regression, "accuracy" means R². For "roc_auc", a split whose test rows hold one class
        is drawn again.
    n_jobs : int
        Worker processes. -1 is every core, or the Dask cluster that `FBAL_SCHEDULER` names. The
        result does not depend on it.
    folds : int, optional
        Stratified cross-validation, in place of `test`. It adds the column `fold`.
    pool : int, optional
        The most rows in the pool.
    store : fbal.book.Store, optional
        The book's stored results. Only the package's rules, and policies, are served from it.

    Returns
    -------
    DataFrame
        A row for each point of each curve: `dataset`, `strategy`, `seed`, `acquired` (0 to the
        budget), `score`, `rows` (the positions just chosen), `seconds` (to choose them) and
        `metric`. With no labels yet, the score is that of a guess.

    Examples
    --------
    >>> import fbal
    >>> small = {"seeds": 2, "learner": fbal.Forest(50), "n_jobs": 1}
    >>> runs = fbal.compare("car", ["random", "margin"], budget=10, **small)
    >>> len(runs) == 2 * 2 * 11
    True
    """
    if metric not in METRICS:
        raise ValueError(f"Unknown metric {metric!r}. Choose one of {', '.join(METRICS)}.")
    budget = check_count(budget, "budget", 1)
    shared = {"budget": budget, "batch": check_count(batch, "batch", 1), "metric": metric}
    folds = None if folds is None else check_count(folds, "folds", 2)
    rules = _named_strategies(strategies)
    plans = {
        name: _plan(data, budget, initial, test, folds, pool, learner, metric)
        for name, data in _named_sets(datasets).items()
    }
    jobs: dict[RunName, Job] = {}
    for data, rule, seed, fold in product(plans, rules, _seed_list(seeds), range(folds or 1)):
        own = {"strategy": rules[rule], "seed": seed, "fold": fold}
        jobs[RunName(data, rule, seed, fold)] = plans[data] | shared | own

    curves: dict[RunName, pd.DataFrame] = {}
    try:
        if store:
            stored = {name: job for name, job in jobs.items() if _is_ours(job["strategy"])}
            curves.update(store.run(run, stored, n_jobs))
        curves.update(run_jobs(run, {k: v for k, v in jobs.items() if k not in curves}, n_jobs))
    except BaseException as error:
        if curves:
            vars(error)["runs"] = _stack(jobs, curves, folds)
            error.add_note(
                f"{len(curves)} of {len(jobs)} runs finished. They are in this exception's `runs`: "
                "in a notebook, sys.last_value.runs."
            )
        raise
    return _stack(jobs, curves, folds)


def run(
    dataset: str | Dataset,
    strategy: Strategy,
    seed: int,
    budget: int,
    *,
    initial: int | None = None,
    test: int | None = None,
    pool: int | None = None,
    fold: int = 0,
    folds: int | None = None,
    batch: int = 1,
    learner: BaseEstimator | None = None,
    metric: str = "accuracy",
) -> dict[str, list[object]]:
    """One curve of `compare`, as columns. Its split and seeds do not depend on the strategy.

    Parameters
    ----------
    dataset : str or Dataset
        The set.
    strategy : callable
        A function of `(view, n)`, or a policy.
    seed : int
        Seeds the split, the learner and the strategy.
    fold : int
        Which of the `folds` is the test set.
    budget, initial, test, pool, folds, batch, learner, metric
        As in `compare`.
    """
    data = load(dataset) if isinstance(dataset, str) else dataset
    initial, test = default_sizes(data, initial, test)
    rng = np.random.default_rng(seed)
    if folds:
        split = fold_of(data.target, initial, fold, folds, rng)
    else:
        draw = partial(hold_out, len(data.y), initial, test, rng)
        split = split_for_auc(data, draw) if metric == "roc_auc" else draw()
    split = split._replace(pool=split.pool[:pool])

    run_seed = seed * (folds or 1) + fold
    curve: dict[str, list[object]] = {"acquired": [], "score": [], "rows": [], "seconds": []}
    for step in play(
        data, split, strategy, budget, batch=batch, learner=learner, metric=metric, seed=run_seed
    ):
        curve["acquired"].append(step.acquired)
        curve["score"].append(step.score)
        curve["rows"].append(step.rows)
        curve["seconds"].append(float(f"{step.seconds:.3g}"))  # more digits would only fill files
    return curve


def _plan(
    data: str | Dataset,
    budget: int,
    initial: int | None,
    test: int | None,
    folds: int | None,
    pool: int | None,
    learner: BaseEstimator | None,
    metric: str,
) -> Job:
    """One data set's sizes and learner, checked before anything runs and without loading it."""
    about = data if isinstance(data, Dataset) else entry(data)
    n_rows = len(about.y) if isinstance(about, Dataset) else about.rows
    if folds and test is not None:
        raise ValueError("Give test or folds, not both: each fold is a test set.")
    if folds and folds > n_rows:
        raise ValueError(f"{about.name} has {n_rows} rows, too few for {folds} folds.")
    if metric == "roc_auc":
        _check_has_auc(about, folds)

    initial, test = default_sizes(about, initial, test)
    initial = check_count(initial, "initial")
    n_test = math.ceil(n_rows / folds) if folds else check_count(test, "test", 1)
    pool = None if pool is None else check_count(pool, "pool", 1)
    n_pool = min(n_rows - initial - n_test, pool or n_rows)
    if budget > n_pool:
        raise ValueError(
            f"A budget of {budget} is above the pool of {max(n_pool, 0)} rows: {about.name} has "
            f"{n_rows}, of which {n_test} are for testing and {initial} start labelled. "
            "Lower budget, test or initial."
        )
    learner = default_learner(about.task, about.depth) if learner is None else learner
    check_learner(learner, about.task)
    sizes = {"initial": initial, "test": None if folds else n_test, "folds": folds, "pool": pool}
    return {"dataset": data, "learner": learner} | sizes


def _check_has_auc(data: Dataset | Entry, folds: int | None) -> None:
    if data.task == "regression":
        raise ValueError(f"{data.name} is for regression, which has no AUC. Leave out metric.")
    if folds and isinstance(data, Dataset):
        outside_largest = len(data.y) - np.bincount(data.target).max()
        if outside_largest < folds:
            raise ValueError(
                f"{data.name} has {outside_largest} rows outside its largest class, so some of the "
                f"{folds} folds would have no AUC. Lower folds, or leave it out."
            )


def _seed_list(seeds: int | Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        return list(range(check_count(seeds, "seeds", 1)))
    listed = [check_count(seed, "A seed") for seed in as_list(seeds, "seeds")]
    if len(set(listed)) < len(listed):
        raise ValueError(f"The seeds repeat: {listed}. Give each once, or give their number.")
    return listed


def _named_sets(datasets: str | Dataset | Sequence[str | Dataset]) -> dict[str, str | Dataset]:
    sets = as_list(datasets, "datasets")
    for data in sets:
        if not isinstance(data, str | Dataset):
            kind = type(data).__name__
            raise TypeError(f"A data set is a name or an fbal.Dataset(X, y), not a {kind}.")
    return _by_name(sets, "data set", fix="Set Dataset(name=...).")


def _named_strategies(strategies: Strategies) -> dict[str, Strategy]:
    if not isinstance(strategies, Mapping):
        listed = as_list(strategies, "strategies")
        strategies = _by_name(listed, "strategy", fix="Pass a dict of {name: strategy}.")
    return {name: resolve(strategies[name]) for name in as_list(strategies, "strategies")}


def _by_name(items: list[Item], noun: str, fix: str) -> dict[str, Item]:
    names = [_name_of(item) for item in items]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"More than one {noun} is called {repeated[0]!r}. {fix}")
    return dict(zip(names, items, strict=True))


def _name_of(item: object) -> str:
    if isinstance(item, str):
        return item
    if isinstance(item, Policy):
        return item.kind
    return getattr(item, "name", None) or getattr(item, "__name__", type(item).__name__)


def _is_ours(strategy: Strategy) -> bool:
    """A reader's function may read anything at all, so its curves are never stored."""
    return isinstance(strategy, Policy) or strategy in RULES.values()


def _stack(
    jobs: dict[RunName, Job], curves: dict[RunName, pd.DataFrame], folds: int | None
) -> pd.DataFrame:
    """The curves in the order of the jobs, each point beside the name of its run."""
    names = [name for name in jobs if name in curves]
    about = pd.DataFrame(names)
    about["metric"] = [
        "r2" if is_regressor(jobs[name]["learner"]) else jobs[name]["metric"] for name in names
    ]
    about = about.loc[about.index.repeat([len(curves[name]) for name in names])]
    points = pd.concat([curves[name] for name in names], ignore_index=True)
    runs = about.reset_index(drop=True).join(points)
    return runs[["dataset", "strategy", "seed", *["fold"] * bool(folds), *points, "metric"]]
