"""The store, which saves the book from repeating its long experiments.

A record's key is JOB-CODE: a hash of the job's inputs, and one of the code that computed it. A
record is served to that code, or to later code that gave the same result for a sample.

FBAL_STORE sets the mode:

- unset: serve the published records; compute the others into a private cache;
- off: compute everything, and keep nothing;
- verify: serve the published records, recompute a sample, and fail on any difference or gap;
- update: carry records over to edited code if a sample agrees, compute the missing, and publish;
- publish: compute (or take from the cache) every record, and publish.
"""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fbal.book import results
from fbal.book.results import Check, add_results, read_checks, read_results, write_results
from fbal.datasets import Dataset, DataUnavailable, Entry, entry, is_withdrawn
from fbal.files import cache_folder
from fbal.lab.code import code_hash, refuse_patches
from fbal.lab.keys import key_of
from fbal.lab.workers import Experiment, Job, Name, run_jobs
from fbal.methods import resolve

MODES = ("", "off", "verify", "update", "publish")

SpotCheck = Callable[[Job, pd.DataFrame], None]


class StaleResults(RuntimeError):
    """The published results are not what the code gives now."""


class Key(NamedTuple):
    job: str
    code: str

    def __str__(self) -> str:
        return f"{self.job}-{self.code}".removesuffix("-")


class Record(NamedTuple):
    key: Key
    table: pd.DataFrame


class Store:
    """One table of the book's stored results.

    Parameters
    ----------
    name : str
        The table's file in `data/results`, without its ending.
    measured : list of str
        Columns that differ from run to run, such as timings. They are never compared.
    """

    def __init__(self, name: str, measured: Iterable[str] = ("seconds",)) -> None:
        self.path = results.RESULTS / f"{name}.parquet"
        self.measured = list(measured)
        self.mode = os.environ.get("FBAL_STORE", "")
        if self.mode not in MODES:
            raise ValueError(f"FBAL_STORE is {self.mode!r}. Unset it, or use one of {MODES[1:]}.")
        self._served: dict[Key, Record] = {}
        self._checks = read_checks(self.path)
        self._sampled: set[Check] = set()

    def map(self, function: Experiment, jobs: list[Job], n_jobs: int = -1) -> pd.DataFrame:
        """The tables that `function(**job)` returns, stacked in the order of the jobs.

        Parameters
        ----------
        function : callable
            The experiment. It returns a DataFrame, or a dict of columns.
        jobs : list of dict
            Its keyword arguments. In `dataset`, `on` and `strategy`, a name stands for what it
            names, so that other data or other weights make another job.
        n_jobs : int
            Workers for the jobs that are not stored, as in `fbal.compare`.
        """
        tables = dict(self.run(function, dict(enumerate(jobs)), n_jobs))
        return pd.concat([tables[index] for index in range(len(jobs))], ignore_index=True)

    def run(
        self,
        function: Experiment,
        jobs: Mapping[Name, Job],
        n_jobs: int,
        check: SpotCheck | None = None,
        current: Callable[[Job, pd.DataFrame], bool] = lambda job, table: True,
    ) -> Iterator[tuple[Name, pd.DataFrame]]:
        """Yield each job's name and table: the stored ones first, and the others as they end.

        Parameters
        ----------
        function, n_jobs
            As in `map`.
        jobs : dict
            The jobs, under names of your choice.
        check : callable, optional
            Asserts that a job's stored table is right, where recomputing it takes too long.
        current : callable, optional
            Whether a stored table still answers its job. If not, it counts as missing.
        """
        if self.mode == "off":
            yield from run_jobs(function, jobs, n_jobs)
            return
        refuse_patches()
        names, distinct = defaultdict(list), {}
        for name, job in jobs.items():
            key = record_key(function, job)
            names[key].append(name)
            distinct[key] = job

        found, missing = {}, {}
        for key, job in distinct.items():
            records = (each for each in self._records(key, job) if current(job, each.table))
            if record := next(records, None):
                found[key] = record
            else:
                missing[key] = job
        if self.mode == "verify" and missing:
            raise StaleResults(
                f"{self.path.name} lacks {len(missing)} of {len(jobs)} records for this code. "
                "Run `make update`, or `make reproduce` if an edit is meant to change results."
            )
        if self.mode in ("verify", "update"):
            self._recompute_sample(function, distinct, found, check)

        self._served |= found
        for key, record in found.items():
            yield from ((name, record.table) for name in names[key])
        for key, table in run_jobs(function, missing, n_jobs):
            write_results(cache_folder("results", *key), table)
            self._served[key] = Record(key, table)
            yield from ((name, table) for name in names[key])
        if self.mode in ("update", "publish") and self._served:
            self._publish()

    @cached_property
    def _published(self) -> tuple[pd.DataFrame, dict[str, tuple[str, slice]]]:
        """The file's rows; and for each job in it, its code and its rows' places."""
        if not self.path.exists():
            return pd.DataFrame(), {}
        table, index = read_results(self.path), {}
        for key, places in table.groupby("key").indices.items():
            job, _, code = key.partition("-")
            index[job] = code, slice(places[0], places[-1] + 1)
        return table.drop(columns="key"), index

    def _records(self, key: Key, job: Job) -> Iterator[Record]:
        """The records that may answer a job in this mode, the published one first."""
        table, index = self._published
        if key.job in index:
            code, places = index[key.job]
            holds = self.mode != "publish" and self._is_trusted(code, key.code)
            if holds or self.mode == "update" or _needs_withdrawn_set(job):
                yield Record(Key(key.job, code), table.iloc[places].reset_index(drop=True))
        if self.mode != "verify" and (cached := cache_folder("results", *key)).exists():
            yield Record(key, read_results(cached))
        if self.mode == "update":
            for cached in sorted(cache_folder("results", key.job).glob("[!.]*")):
                yield Record(Key(key.job, cached.name), read_results(cached))

    def _is_trusted(self, then: str, now: str) -> bool:
        return then == now or (then, now) in self._checks

    def _recompute_sample(
        self,
        function: Experiment,
        jobs: dict[Key, Job],
        found: dict[Key, Record],
        check: SpotCheck | None,
    ) -> None:
        """One record for each pair of stored and present code. Keys are hashes: the pick is blind.

        An update passes over the pairs that are already trusted.
        """
        for key, record in sorted(found.items()):
            pair, job = (record.key.code, key.code), jobs[key]
            if pair in self._sampled or (self.mode == "update" and self._is_trusted(*pair)):
                continue
            if _needs_withdrawn_set(job):
                continue
            try:
                if check:
                    check(job, record.table)
                else:
                    self._assert_same(pd.DataFrame(function(**job)), record.table)
            except DataUnavailable as error:
                warnings.warn(f"{self.path.name}: could not recompute. {error}", stacklevel=2)
                continue
            except AssertionError as error:
                raise StaleResults(
                    f"{self.path.name} differs from a fresh run of {job}. "
                    "If the change is meant, run `make reproduce`."
                ) from error
            self._sampled.add(pair)
            self._checks.add(pair)

    def _assert_same(self, fresh: pd.DataFrame, stored: pd.DataFrame) -> None:
        fresh = fresh.drop(columns=self.measured, errors="ignore")
        stored = stored.reindex(columns=fresh.columns)
        pd.testing.assert_frame_equal(fresh, stored, check_dtype=False, rtol=1e-7)

    def _publish(self) -> None:
        """A build gathers its tables in a staging folder, and keeps them only if all goes well."""
        tables = {str(record.key): record.table for record in self._served.values()}
        table = pd.concat(tables, names=["key", None]).reset_index("key")
        in_use = {(record.key.code, key.code) for key, record in self._served.items()}
        checks = {(then, now) for then, now in in_use & self._checks if then != now}
        folder = Path(os.environ.get("FBAL_STAGING_DIR") or self.path.parent)
        add_results(folder / self.path.name, table, checks)


def record_key(function: Experiment, job: Job) -> Key:
    inputs = dict(job)
    if isinstance(job.get("strategy"), str):
        inputs["strategy"] = resolve(job["strategy"])
    code = code_hash(function, inputs)
    if "dataset" in job:
        data = _about(job["dataset"])
        inputs["dataset"] = [data.digest, data.name, data.initial, data.test, data.depth]
    if "on" in job:
        inputs["on"] = [_about(data).digest for data in job["on"]]
    return Key(key_of([function, inputs]), code)


def _about(data: str | Dataset) -> Dataset | Entry:
    """A name is not loaded, so that a stored result needs no download."""
    return entry(data) if isinstance(data, str) else data


def _needs_withdrawn_set(job: Job) -> bool:
    """Such a record can never be recomputed, so it is kept as it is."""
    sets = [job.get("dataset"), *job.get("on", [])]
    return any(isinstance(data, str) and is_withdrawn(data) for data in sets)
