"""Run independent jobs through joblib, on this machine's cores or on a Dask cluster."""

import os
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import pandas as pd
from joblib import Parallel, delayed, parallel_config
from tqdm import tqdm

Job = dict[str, Any]  # keyword arguments


def workers(n_jobs: int, **options: Any) -> Parallel:
    """1 is this process. -1 is the cluster that FBAL_SCHEDULER names, or else every core."""
    if n_jobs == 1:  # joblib's Dask backend would ignore the number
        return Parallel(1, backend="sequential", **options)
    if n_jobs == -1 and (address := os.environ.get("FBAL_SCHEDULER")):
        with parallel_config("dask", client=_client(address)):
            return Parallel(n_jobs, **options)
    return Parallel(n_jobs, **options)


def run_jobs(
    function: Callable[..., Any], jobs: dict[Any, Job], n_jobs: int
) -> Iterator[tuple[Any, pd.DataFrame]]:
    """Yield (name, result) as each job ends. The bar shows only if that takes a while."""
    if not jobs:
        return
    n_jobs = n_jobs if len(jobs) > 1 else 1
    task = delayed(_named if n_jobs == 1 else _named_on_worker)
    parallel = workers(n_jobs, return_as="generator_unordered")
    results = parallel(task(name, function, job) for name, job in jobs.items())
    yield from tqdm(results, total=len(jobs), unit="run", delay=5, leave=False)


def _named(name: Any, function: Callable[..., Any], job: Job) -> tuple[Any, pd.DataFrame]:
    return name, pd.DataFrame(function(**job))


def _named_on_worker(*task: Any) -> tuple[Any, pd.DataFrame]:
    # Dask would send each tree of a scikit-learn forest, and each nested run, round the cluster.
    with parallel_config("threading"):
        return _named(*task)


@cache
def _client(address: str) -> Any:
    try:
        from distributed import Client

        return Client(address, set_as_default=False)
    except (ImportError, OSError, ValueError) as error:
        error.add_note(
            f"FBAL_SCHEDULER is {address!r}. That needs `pip install distributed`, and a Dask "
            "scheduler at the address. Unset it to use this machine's cores."
        )
        raise
