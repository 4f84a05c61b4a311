"""The files of the book's stored results: a Parquet table an experiment, and one list of checks."""

import json
import os
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock

from fbal.files import write_atomically
from fbal.paths import DATA

FORMAT = 1
RESULTS = Path(os.environ.get("FBAL_RESULTS_DIR") or DATA / "results")
LOCK = DATA.parent / ".cache" / "publish.lock"
CHECKS = "code.json"

# The code that computed some records, and later code that gave the same for a sample of them.
Check = tuple[str, str]


def read_results(path: Path) -> pd.DataFrame:
    """Read a result table.

    Parameters
    ----------
    path : Path
        The Parquet file.
    """
    # Opened once: `read_table` opens it twice, and another process may replace it in between.
    with pq.ParquetFile(path) as file:
        table = file.read()
    if int((table.schema.metadata or {}).get(b"fbal-format", 0)) != FORMAT:
        raise ValueError(f"{path} is not a result table that this fbal reads. Try upgrading fbal.")
    return table.to_pandas()


def write_results(path: Path, frame: pd.DataFrame) -> None:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    table = table.replace_schema_metadata({"fbal-format": str(FORMAT)})
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", compression_level=12)
    write_atomically(path, sink.getvalue().to_pybytes())


def read_checks(path: Path) -> set[Check]:
    """The checks that the table at `path` has passed."""
    return {(then, now) for then, now in _all_checks(path.parent).get(path.stem, [])}


def add_results(
    path: Path, table: pd.DataFrame, checks: set[Check] | None = None, keep: bool = True
) -> None:
    """Write records, and the checks that they passed.

    With `keep`, the file's records for other jobs stay, unless the experiment's columns changed.
    """
    checks = checks or set()
    with FileLock(LOCK):
        old = read_results(path) if path.exists() else pd.DataFrame()
        if keep and set(old) == set(table):
            others = old[~_jobs(old).isin(_jobs(table))]
            table = pd.concat([others, table]) if len(others) else table
            checks = checks | read_checks(path)
        write_results(path, table.sort_values("key", kind="stable"))
        every = _all_checks(path.parent) | {path.stem: sorted(map(list, checks))}
        lines = [f'"{name}": {json.dumps(own)}' for name, own in sorted(every.items()) if own]
        write_atomically(path.with_name(CHECKS), ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def _all_checks(folder: Path) -> dict[str, list[list[str]]]:
    return json.loads((folder / CHECKS).read_bytes()) if (folder / CHECKS).exists() else {}


def _jobs(table: pd.DataFrame) -> pd.Series:
    return table.key.str.partition("-")[0]
