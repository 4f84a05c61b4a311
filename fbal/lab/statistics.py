"""Paired differences between strategies, with t intervals."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

OVERALL = "all sets"
CONFIDENCE = 0.95


def interval(*groups: Any, comparisons: int = 1) -> tuple[float, float, float]:
    """The mean of some values and its 95% interval, which is NaN for a single value.

    With several groups it is the mean of their means, by Welch's method: the groups are fixed,
    and only the values within them are random. With `comparisons` above 1 the interval widens, so
    that all that many intervals hold together (Bonferroni).
    """
    means = [np.mean(group) for group in groups]
    mean, sizes = float(np.mean(means)), np.array([len(group) for group in groups])
    if sizes.min() < 2:
        return mean, np.nan, np.nan
    parts = np.array([np.var(group, ddof=1) for group in groups]) / sizes / len(groups) ** 2
    if not parts.any():
        return mean, mean, mean
    freedom = parts.sum() ** 2 / (parts**2 / (sizes - 1)).sum()
    reach = float(np.sqrt(parts.sum()) * stdtrit(freedom, 1 - (1 - CONFIDENCE) / comparisons / 2))
    return mean, mean - reach, mean + reach


def crossed_interval(table: Any, comparisons: int = 1) -> tuple[float, float, float]:
    """`interval` for [split, training seed] values, where both are drawn by chance."""
    table = np.asarray(table)
    if table.shape[1] == 1:
        return interval(table[:, 0], comparisons=comparisons)
    # Doubled about the mean, as `interval` averages two groups and here their errors add.
    groups = (2 * table.mean(axis=axis) - table.mean() for axis in (0, 1))
    return interval(*groups, comparisons=comparisons)


def paired(runs: pd.DataFrame, against: str) -> pd.DataFrame:
    """`runs` with `gain`: the score less that of `against` on the same split, at the same point."""
    if missing := {"dataset", "strategy", "seed", "acquired", "score"} - set(runs):
        raise ValueError(f"These are not runs from fbal.compare: they lack {sorted(missing)}.")
    if against not in (names := list(runs.strategy.unique())):
        raise ValueError(f"The runs have no strategy {against!r}. Set against= to one of {names}.")
    point = ["dataset", *_repeat(runs), "acquired"]
    if runs.duplicated([*point, "strategy"]).any():
        raise ValueError("The runs repeat a data set, strategy and seed. Name each run apart.")
    base = runs.loc[runs.strategy == against, [*point, "score"]]
    pairs = runs.merge(base.rename(columns={"score": "gain"}), on=point)
    return pairs.assign(gain=pairs.score - pairs.gain)


def summarize(runs: pd.DataFrame, against: str = "random", comparisons: int = 1) -> pd.DataFrame:
    """Each strategy's paired gain, by data set and over all sets, with 95% intervals.

    `gain` is averaged over the curve; `final_gain` and `score` are at the last label. Give the
    number of `comparisons` that a conclusion rests on, to make their intervals hold together.
    """
    pairs = paired(runs, against).query("acquired > 0").sort_values("acquired", kind="stable")
    ends = pairs.groupby(["dataset", "strategy", *_repeat(runs)], sort=False).agg(
        score=("score", "last"), gain=("gain", "mean"), final_gain=("gain", "last")
    )
    cells = {name: [cell] for name, cell in ends.groupby(["dataset", "strategy"], sort=False)}
    sets = runs.dataset.unique()
    for strategy in runs.strategy.unique() if len(sets) > 1 else []:
        if all((data, strategy) in cells for data in sets):
            cells[OVERALL, strategy] = [cells[data, strategy][0] for data in sets]
    lines = [
        (
            *name,
            sum(map(len, parts)),
            np.mean([part.score.mean() for part in parts]),
            *interval(*(part.gain for part in parts), comparisons=comparisons),
            *interval(*(part.final_gain for part in parts), comparisons=comparisons),
        )
        for name, parts in cells.items()
    ]
    columns = ["runs", "score", "gain", "low", "high", "final_gain", "final_low", "final_high"]
    return pd.DataFrame(lines, columns=["dataset", "strategy", *columns])


def _repeat(runs: pd.DataFrame) -> list[str]:
    return ["seed", "fold"] if "fold" in runs else ["seed"]
