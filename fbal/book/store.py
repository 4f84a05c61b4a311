"""The book's stored results: one Parquet file an experiment, each record keyed by its inputs.

FBAL_STORE sets the mode:

- unset: serve the published records; compute the others into a private cache;
- off: compute everything, and keep nothing;
- verify: serve the published records, recompute a sample, and fail on any difference or gap;
- publish: compute (or take from the cache) every record, and add it to the published file.
"""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock

from fbal.datasets import DataUnavailable
from fbal.files import cache_folder, write_atomically
from fbal.lab.keys import data_key, key_of
from fbal.lab.workers import Job, run_jobs
from fbal.methods import resolve
from fbal.paths import DATA

FORMAT = 1
MODES = ("", "off", "verify", "publish")
RESULTS = Path(os.environ.get("FBAL_RESULTS_DIR") or DATA / "results")
LOCK = DATA.parent / ".cache" / "publish.lock"


class StaleResults(RuntimeError):
    """The published results are not what the code gives now."""


class Store:
    """The table `name`. Its `measured` columns, such as timings, differ from run to run."""

    def __init__(self, name: str, measured: Iterable[str] = ("seconds",)) -> None:
        self.path, self.measured = RESULTS / f"{name}.parquet", list(measured)
        self.mode = os.environ.get("FBAL_STORE", "")
        if self.mode not in MODES:
            raise ValueError(f"FBAL_STORE is {self.mode!r}. Unset it, or use one of {MODES[1:]}.")
        self._served: dict[str, pd.DataFrame] = {}
        self._checked: set[str] = set()

    def map(self, function: Callable[..., Any], jobs: list[Job], n_jobs: int = -1) -> pd.DataFrame:
        """The tables that `function(**job)` returns, stacked in the order of the jobs.

        A notebook's function is keyed by its own code, so it must take all its inputs as arguments.
        """
        results = dict(self.run(function, dict(enumerate(jobs)), n_jobs))
        return pd.concat([results[index] for index in range(len(jobs))], ignore_index=True)

    def run(
        self,
        function: Callable[..., Any],
        jobs: dict[Any, Job],
        n_jobs: int,
        check: Callable[[Job, pd.DataFrame], None] | None = None,
        current: Callable[[Job, pd.DataFrame], bool] = lambda job, record: True,
    ) -> Iterator[tuple[Any, pd.DataFrame]]:
        """Like `run_jobs`. `check` replaces recomputing a whole job, where that takes too long.

        A record that is not `current` counts as missing.
        """
        if self.mode == "off":
            yield from run_jobs(function, jobs, n_jobs)
            return
        code = key_of(function)
        keys = {name: key_of([code, _with_data_keys(job)]) for name, job in jobs.items()}
        missing = {}
        for name, key in keys.items():
            record = next((r for r in self._found(key) if current(jobs[name], r)), None)
            if record is None:
                missing[key] = jobs[name]
            else:
                self._served[key] = record
        if self.mode == "verify":
            if missing:
                raise StaleResults(self._stale(f"lacks {len(missing)} of {len(jobs)} records"))
            self._verify(function, {key: jobs[name] for name, key in keys.items()}, check)
        yield from ((name, self._served[key]) for name, key in keys.items() if key not in missing)
        for key, record in run_jobs(function, missing, n_jobs):
            write_atomically(cache_folder("results", key), _to_parquet(record))
            self._served[key] = record
            yield from ((name, record) for name, own in keys.items() if own == key)
        if self.mode == "publish":
            table = pd.concat(dict(sorted(self._served.items())), names=["key", None])
            add_results(self.path, table.reset_index("key"))

    @cached_property
    def _published(self) -> tuple[pd.DataFrame, dict[Any, Any]]:
        if self.mode == "publish" or not self.path.exists():
            return pd.DataFrame(), {}
        table = read_results(self.path)
        return table.drop(columns="key"), table.groupby("key").indices

    def _found(self, key: str) -> Iterator[pd.DataFrame]:
        table, places = self._published
        if key in places:
            yield table.iloc[places[key][0] : places[key][-1] + 1].reset_index(drop=True)
        if self.mode != "verify" and (cached := cache_folder("results", key)).exists():
            yield read_results(cached)

    def _verify(self, function: Callable[..., Any], jobs: dict[str, Job], check: Any) -> None:
        """Recompute one record for each kind of strategy. Keys are hashes, so the pick is blind."""
        for key, job in sorted(jobs.items()):
            strategy = job.get("strategy", job.get("kind"))
            group = key_of([function, getattr(strategy, "kind", strategy)])
            if group in self._checked:
                continue
            try:
                if check:
                    check(job, self._served[key])
                else:
                    fresh = pd.DataFrame(function(**job))
                    fresh = fresh.drop(columns=self.measured, errors="ignore")
                    stored = self._served[key][fresh.columns]
                    pd.testing.assert_frame_equal(fresh, stored, check_dtype=False, rtol=1e-7)
            except DataUnavailable as error:
                warnings.warn(f"{self.path.name}: could not recompute. {error}", stacklevel=2)
                continue
            except AssertionError as error:
                raise StaleResults(self._stale(f"differs from a fresh run of {job}")) from error
            self._checked.add(group)

    def _stale(self, fault: str) -> str:
        return f"{self.path.name} {fault}. If the change is meant, run `make reproduce`."


def read_results(path: Any) -> pd.DataFrame:
    # Opened once: `read_table` opens it twice, and another process may replace it in between.
    with pq.ParquetFile(path) as file:
        table = file.read()
    if int((table.schema.metadata or {}).get(b"fbal-format", 0)) != FORMAT:
        raise ValueError(f"{path} is not a result table that this fbal reads. Try upgrading fbal.")
    return table.to_pandas()


def add_results(path: Path, table: pd.DataFrame, keep: bool = True) -> None:
    """Write these records. `keep` the file's others, unless the experiment's columns changed."""
    with FileLock(LOCK):
        if keep and path.exists() and set(old := read_results(path)) == set(table):
            others = old[~old.key.isin(table.key)]
            if len(others):
                table = pd.concat([others, table]).sort_values("key", kind="stable")
        write_atomically(path, _to_parquet(table))


def _to_parquet(frame: pd.DataFrame) -> bytes:
    table, sink = pa.Table.from_pandas(frame, preserve_index=False), pa.BufferOutputStream()
    table = table.replace_schema_metadata({"fbal-format": str(FORMAT)})
    pq.write_table(table, sink, compression="zstd", compression_level=12)
    return sink.getvalue().to_pybytes()


def _with_data_keys(job: Job) -> Job:
    """In `dataset`, `on` and `strategy`, a name stands for the content that it names."""
    named: Job = {}
    if "dataset" in job:
        named["dataset"] = [
            data_key(job["dataset"]),
            getattr(job["dataset"], "name", job["dataset"]),
        ]
    if "on" in job:
        named["on"] = [data_key(data) for data in job["on"]]
    if isinstance(job.get("strategy"), str):
        named["strategy"] = resolve(job["strategy"])
    return job | named
