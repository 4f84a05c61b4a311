"""Time a labelling job: saving an answer, choosing the next row, and collecting a batch."""

import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import fbal
from fbal.tables import TableNote

SIZES = [(2_000, 20), (200_000, 2_000)]  # rows, and answers so far
BATCHES = [2_500, 10_000]
REPEATS = 9


def make_table(path: Path, n_rows: int) -> pd.Series:
    """Write ten mixed columns and an empty label column. Returns the true labels."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n_rows, 7)).round(4), columns=list("abcdefg"))
    table["count"], table["site"] = rng.integers(50, size=n_rows), rng.choice(list("NESW"), n_rows)
    table.assign(id=[f"S{7 * row}" for row in table.index], kind=None).to_csv(path, index=False)
    score = table.a + table.b * table.c + rng.normal(0, 0.3, n_rows)
    return pd.cut(score, [-np.inf, -0.5, 0.5, np.inf], labels=["low", "mid", "high"]).astype(str)


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def time_steps(path: Path, n_rows: int, n_answers: int) -> None:
    truth = make_table(path, n_rows)
    job = fbal.Labeller(path, "kind", 20_000)
    job.answer(truth[:n_answers])
    rows = range(n_answers, n_answers + REPEATS)
    steps = [(milliseconds(partial(job.answer, truth[[r]])), milliseconds(job.next)) for r in rows]
    save, choose = np.median(steps, axis=0)
    print(f"{n_rows:,} rows, {n_answers:,} answers: answer {save:.1f} ms, next {choose:.0f} ms")


def time_collect(path: Path, n_lines: int) -> None:
    make_table(path, 20_000)
    job, batch = (
        fbal.Labeller(path, "kind", 20_000, strategy="random"),
        path.with_suffix(".out.csv"),
    )
    job.export(batch, n_lines)
    pd.read_csv(batch, dtype=str).assign(kind="low").to_csv(batch, index=False)
    print(f"collect, {n_lines:,} lines: {milliseconds(partial(job.collect, batch)):.0f} ms")


def main() -> None:
    warnings.simplefilter("ignore", TableNote)
    with tempfile.TemporaryDirectory() as folder:
        for n_rows, n_answers in SIZES:
            time_steps(Path(folder, f"table{n_rows}.csv"), n_rows, n_answers)
        for n_lines in BATCHES:
            time_collect(Path(folder, f"batch{n_lines}.csv"), n_lines)


if __name__ == "__main__":
    main()
