"""Run independent jobs in this process, on this machine's cores, or on a Dask cluster."""

import os
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd
from joblib import Parallel, delayed, parallel_config
from joblib.parallel import get_active_backend
from tqdm import tqdm

if TYPE_CHECKING:
    from distributed import Client

Job = dict[str, Any]  # the keyword arguments of an experiment, whatever they are
Experiment = Callable[..., pd.DataFrame | Mapping[str, object]]  # it returns a table or its columns
Name = TypeVar("Name", bound=Hashable)
Result = TypeVar("Result")

SECONDS_BEFORE_BAR = 5
SECONDS_FOR_A_WORKER = 10  # to join an empty cluster


def run_jobs(
    function: Experiment, jobs: Mapping[Name, Job], n_jobs: int
) -> Iterator[tuple[Name, pd.DataFrame]]:
    """Yield each job's name and table as it ends. The bar shows only if that takes a while."""
    if not jobs:
        return
    calls = {name: partial(function, **job) for name, job in jobs.items()}
    results = as_completed(calls, n_jobs)
    for name, result in tqdm(
        results, total=len(jobs), unit="run", delay=SECONDS_BEFORE_BAR, leave=False
    ):
        yield name, pd.DataFrame(result)


def in_order(calls: list[Callable[[], Result]], n_jobs: int) -> list[Result]:
    results = dict(as_completed(dict(enumerate(calls)), n_jobs))
    return [results[place] for place in range(len(calls))]


def as_completed(
    calls: Mapping[Name, Callable[[], Result]], n_jobs: int
) -> Iterator[tuple[Name, Result]]:
    """1 is this process. -1 is the cluster that FBAL_SCHEDULER names, or else every core."""
    if n_jobs == 1 or len(calls) == 1:
        return ((name, call()) for name, call in calls.items())
    if client := _cluster(n_jobs):
        return _on_cluster(client, calls)
    parallel = Parallel(n_jobs, return_as="generator_unordered")
    return parallel(delayed(_on_worker)(name, call) for name, call in calls.items())


def _on_worker(name: Name, call: Callable[[], Result]) -> tuple[Name, Result]:
    # Dask would send each tree of a scikit-learn forest, and each nested run, round the cluster.
    with parallel_config("threading"):
        return name, call()


def _cluster(n_jobs: int) -> "Client | None":
    """The cluster of FBAL_SCHEDULER, or that of `with joblib.parallel_config("dask")`."""
    if n_jobs == -1 and (address := os.environ.get("FBAL_SCHEDULER")):
        return _connect(address)
    backend, _ = get_active_backend()
    return getattr(backend, "client", None)


def _on_cluster(
    client: "Client", calls: Mapping[Name, Callable[[], Result]]
) -> Iterator[tuple[Name, Result]]:
    """Through Dask's own futures, as joblib waits for ever on a run that Dask has given up."""
    import distributed

    if not client.nthreads():  # a task wakes a cluster that grows on demand
        try:
            client.submit(int, pure=False).result(timeout=SECONDS_FOR_A_WORKER)
        except TimeoutError:
            raise TimeoutError(
                "The Dask cluster has no worker. Start one, and run again."
            ) from None
    futures = [client.submit(_on_worker, name, call, pure=False) for name, call in calls.items()]
    try:
        for future in distributed.as_completed(futures, loop=client.loop):
            yield future.result()
    except distributed.KilledWorker as error:
        error.add_note(
            "Dask gave up on a run that kept killing its workers. It may need more memory."
        )
        raise
    finally:
        client.cancel(futures)


@cache
def _connect(address: str) -> "Client":
    try:
        from distributed import Client

        return Client(address, set_as_default=False)
    except (ImportError, OSError, ValueError) as error:
        error.add_note(
            f"FBAL_SCHEDULER is {address!r}. That needs `pip install distributed`, and a Dask "
            "scheduler at the address. Unset it to use this machine's cores."
        )
        raise
