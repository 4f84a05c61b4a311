"""Time `read_table` beside `pandas.read_csv`: `python -m book.tools.time_reading [SHAPE ...]`."""

import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import fbal

N_ROWS = 226_000
N_REPEATS = 3
WORDS = ["ash", "birch", "cedar", "elm", "larch", "maple", "oak", "pine", "rowan", "Götterbaum"]


def mixed(rng: np.random.Generator) -> pd.DataFrame:
    """Eight measurements with gaps, five counts, six categories and a mostly empty label."""
    table = pd.DataFrame(rng.normal(50, 20, (N_ROWS, 8)).round(4)).add_prefix("size ")
    table = table.mask(rng.random(table.shape) < 0.02)
    for number in range(5):
        table[f"count {number}"] = rng.integers(10 ** (number + 1), size=N_ROWS)
    for number in range(6):
        table[f"kind {number}"] = rng.choice(WORDS, N_ROWS)
    table["label"] = pd.Series(rng.choice(["yes", "no"], 100))
    return table


def wide(rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(rng.normal(size=(5_000, 1_000)).round(4)).add_prefix("x")


def floats(rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(rng.normal(size=(N_ROWS, 10))).add_prefix("x")


def quoted(rng: np.random.Generator) -> pd.DataFrame:
    words = rng.choice([*WORDS, "then,", '"so"', "end.\n"], (N_ROWS, 20))
    return pd.DataFrame(
        {"text": map(" ".join, words.tolist()), "stars": rng.integers(1, 6, N_ROWS)}
    )


def dates(rng: np.random.Generator) -> pd.DataFrame:
    times = pd.Series(pd.to_datetime(rng.integers(10**9, size=N_ROWS), unit="s"))
    return pd.DataFrame({"time": times, "day": times.dt.strftime("%d/%m/%Y"), "x": range(N_ROWS)})


# Each shape's table, how it is written, and what else pandas must be told to read the same values.
SHAPES: dict[str, tuple[Callable[[np.random.Generator], pd.DataFrame], dict, dict]] = {
    "mixed": (mixed, {}, {}),
    "semicolons": (mixed, {"sep": ";", "decimal": ","}, {}),
    "wide": (wide, {}, {}),
    "floats": (floats, {}, {}),
    "quoted": (quoted, {}, {}),
    "dates": (
        dates,
        {},
        {"parse_dates": ["time", "day"], "date_format": {"time": "ISO8601", "day": "%d/%m/%Y"}},
    ),
}


def processor_seconds(read: Callable[[], pd.DataFrame]) -> float:
    start = time.process_time()
    read()
    return time.process_time() - start


def main(shapes: list[str]) -> None:
    warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # about the mostly empty label
    print(f"{'shape':12}{'read_table':>12}{'read_csv':>12}{'ratio':>8}")
    for shape in shapes or SHAPES:
        make, dialect, hints = SHAPES[shape]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "table.csv"
            make(np.random.default_rng(0)).to_csv(path, index=False, **dialect)
            readers = (
                partial(fbal.read_table, path),
                partial(pd.read_csv, path, **dialect, **hints),
            )
            seconds = [[processor_seconds(read) for read in readers] for _ in range(N_REPEATS)]
        ours, theirs = np.min(seconds, axis=0)
        print(f"{shape:12}{ours:10.2f} s{theirs:10.2f} s{ours / theirs:8.1f}")


if __name__ == "__main__":
    main(sys.argv[1:])
