"""Paired differences between strategies, and their 95% intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv, stdtrit

CONFIDENCE = 0.95
OVERALL = "all sets"  # the name of summarize's rows that average over the data sets
POINTS = 100  # a score of 1 is 100 points
RUN_COLUMNS = ("dataset", "strategy", "seed", "acquired", "score")


class Interval(NamedTuple):
    """An estimate with its 95% interval.

    Attributes
    ----------
    mean : float
        The estimate.
    low, high : float
        The bounds. They are NaN where there are too few values for an interval.
    """

    mean: float
    low: float
    high: float


def interval(*groups: ArrayLike, comparisons: int = 1) -> Interval:
    """The mean of some values, and its 95% t interval.

    Parameters
    ----------
    *groups : array-like
        The values. With several groups, such as one for each data set, the estimate is the mean of
        their means, by Welch's method: the groups are fixed, and only the values in them random.
    comparisons : int, default 1
        Widen the interval so that this many intervals hold together (Bonferroni).

    Returns
    -------
    Interval
        Its bounds are NaN if a group has a single value.

    Examples
    --------
    >>> [round(value, 2) for value in interval([1.0, 2.0, 3.0])]
    [2.0, -0.48, 4.48]
    """
    samples = [np.asarray(group, dtype=float) for group in groups]
    mean = float(np.mean([sample.mean() for sample in samples]))
    sizes = np.array([len(sample) for sample in samples])
    if sizes.min() < 2:
        return Interval(mean, np.nan, np.nan)
    # What each group adds to the variance of the mean of means.
    variances = np.array([sample.var(ddof=1) for sample in samples]) / sizes / len(samples) ** 2
    if not variances.any():
        return Interval(mean, mean, mean)
    degrees_of_freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    critical_value = stdtrit(degrees_of_freedom, 1 - _tail(comparisons))
    half_width = float(np.sqrt(variances.sum()) * critical_value)
    return Interval(mean, mean - half_width, mean + half_width)


def crossed_interval(table: ArrayLike, comparisons: int = 1) -> Interval:
    """The mean of a table whose rows and columns are both drawn by chance, and its 95% interval.

    Parameters
    ----------
    table : array-like of shape (splits, trainings)
        A value for each trained policy on each split. With one column, the interval covers the
        luck of the splits alone.
    comparisons : int, default 1
        Widen the interval so that this many intervals hold together (Bonferroni).

    Returns
    -------
    Interval
    """
    values = np.asarray(table, dtype=float)
    if values.shape[1] == 1:
        return interval(values[:, 0], comparisons=comparisons)
    # Doubled about the mean, as `interval` averages two groups and here their errors add.
    by_training = 2 * values.mean(axis=0) - values.mean()
    by_split = 2 * values.mean(axis=1) - values.mean()
    return interval(by_training, by_split, comparisons=comparisons)


def binomial_interval(successes: int, trials: int, comparisons: int = 1) -> Interval:
    """A share of successes, and its exact (Clopper-Pearson) 95% interval.

    Parameters
    ----------
    successes : int
        How many of the trials succeeded.
    trials : int
        The number of independent trials, at least 1.
    comparisons : int, default 1
        Widen the interval so that this many intervals hold together (Bonferroni).

    Returns
    -------
    Interval
        Shares between 0 and 1.

    Examples
    --------
    >>> [round(share, 2) for share in binomial_interval(9, 10)]
    [0.9, 0.55, 1.0]
    """
    if trials < 1 or not 0 <= successes <= trials:
        raise ValueError(f"There is no share of {successes} successes in {trials} trials.")
    failures, tail = trials - successes, _tail(comparisons)
    low = betaincinv(successes, failures + 1, tail) if successes else 0
    high = betaincinv(successes + 1, failures, 1 - tail) if failures else 1
    return Interval(successes / trials, float(low), float(high))


def scores_by_split(runs: pd.DataFrame, at: int | None = None) -> pd.DataFrame:
    """Reduce each curve to one score, in points.

    Parameters
    ----------
    runs : DataFrame
        Runs from `fbal.compare`, all scored by one metric.
    at : int, optional
        Take the score after this many labels. By default it is the mean over the curve, from the
        first label bought.

    Returns
    -------
    DataFrame
        A row for each data set and seed (and fold), and a column for each strategy.
    """
    _check_runs(runs)
    if "metric" in runs and runs.metric.nunique() > 1:
        metrics = " and ".join(runs.metric.unique())
        raise ValueError(f"The runs mix {metrics}. Take those of one metric at a time.")
    points = runs[runs.acquired > 0] if at is None else runs[runs.acquired == at]
    if points.empty:
        raise ValueError(f"No run has a score after {'any' if at is None else at} labels.")
    curves = points.groupby(["dataset", *_split_columns(runs), "strategy"])
    extents = curves.acquired.agg(["size", "max"]).groupby("dataset").nunique()
    if (extents > 1).any(axis=None):
        raise ValueError("The curves differ in budget or batch, so their means do not compare.")
    return POINTS * curves.score.mean().unstack("strategy")


def paired_gain(
    scores: pd.DataFrame,
    strategy: str | Sequence[str],
    against: str | Sequence[str],
    comparisons: int = 1,
) -> Interval:
    """One strategy's lead over another on the same splits, averaged over the data sets.

    The interval covers the luck of the splits. It leaves out the luck of training, for which see
    `crossed_gain`, and it says nothing of other data sets.

    Parameters
    ----------
    scores : DataFrame
        From `scores_by_split`. Splits on which either side has no score are left out.
    strategy, against : str or list of str
        Columns of `scores`. Several columns, such as one for each training, are averaged.
    comparisons : int, default 1
        Widen the interval so that this many intervals hold together (Bonferroni).

    Returns
    -------
    Interval
    """
    gains = (_mean_of(scores, strategy) - _mean_of(scores, against)).dropna()
    if gains.empty:
        raise ValueError(f"{strategy!r} and {against!r} share no split.")
    return interval(*(own for _, own in gains.groupby("dataset")), comparisons=comparisons)


def crossed_gain(
    scores: pd.DataFrame,
    policies: Sequence[str],
    against: str | Sequence[str],
    comparisons: int = 1,
) -> Interval:
    """A method's lead over a strategy, with an interval over both splits and trainings.

    Parameters
    ----------
    scores : DataFrame
        From `scores_by_split`. The data sets are averaged within each seed.
    policies : list of str
        Columns of `scores`: independent trainings of the method, each run on every split.
    against : str or list of str
        The column to subtract. Several columns are averaged.
    comparisons : int, default 1
        Widen the interval so that this many intervals hold together (Bonferroni).

    Returns
    -------
    Interval
    """
    gains = scores[list(policies)].sub(_mean_of(scores, against), axis=0)
    split = [level for level in scores.index.names if level != "dataset"]
    return crossed_interval(gains.groupby(split).mean(), comparisons)


def paired(runs: pd.DataFrame, against: str) -> pd.DataFrame:
    """Set each point of each curve against one strategy's on the same split.

    Parameters
    ----------
    runs : DataFrame
        Runs from `fbal.compare`.
    against : str
        The strategy whose score is subtracted.

    Returns
    -------
    DataFrame
        The rows of `runs` that have a partner, with the difference of scores in a column `gain`.
    """
    _check_runs(runs)
    if against not in (names := list(runs.strategy.unique())):
        raise ValueError(f"The runs have no strategy {against!r}. Set against= to one of {names}.")
    point = ["dataset", *_split_columns(runs), "acquired"]
    baseline = runs.loc[runs.strategy == against, [*point, "score"]]
    pairs = runs.merge(baseline.rename(columns={"score": "baseline"}), on=point)
    return pairs.assign(gain=pairs.score - pairs.baseline).drop(columns="baseline")


def summarize(runs: pd.DataFrame, against: str = "random", comparisons: int = 1) -> pd.DataFrame:
    """Each strategy's paired gain, by data set and over all sets, with 95% t intervals.

    The sets count as fixed: the interval over all of them covers the luck of the splits, and says
    nothing of other sets. Only sets with the same metric are averaged. Where the metrics differ,
    the rows "all sets" give way to "all accuracy sets", "all r2 sets" and so on.

    Parameters
    ----------
    runs : DataFrame
        Runs from `fbal.compare`.
    against : str, default "random"
        The strategy whose score is subtracted, split by split.
    comparisons : int, default 1
        The number of comparisons that a conclusion rests on. The intervals widen so that all that
        many hold together (Bonferroni).

    Returns
    -------
    DataFrame
        A row for each `dataset` and `strategy`, with the number of `runs`. `gain`, `low` and `high`
        average over the curve. `score`, `final_gain`, `final_low` and `final_high` are at the last
        label.
    """
    pairs = paired(runs, against).query("acquired > 0").sort_values("acquired", kind="stable")
    by_run = pairs.groupby(["dataset", "strategy", *_split_columns(runs)], sort=False).agg(
        score=("score", "last"), gain=("gain", "mean"), final_gain=("gain", "last")
    )
    cells = dict(iter(by_run.groupby(["dataset", "strategy"], sort=False)))
    lines = [
        _summary_line(dataset, strategy, [cell], comparisons)
        for (dataset, strategy), cell in cells.items()
    ]
    for title, sets in _sets_to_average(runs).items():
        for strategy in runs.strategy.unique():
            if all((dataset, strategy) in cells for dataset in sets):
                own = [cells[dataset, strategy] for dataset in sets]
                lines.append(_summary_line(title, strategy, own, comparisons))
    columns = ["runs", "score", "gain", "low", "high", "final_gain", "final_low", "final_high"]
    return pd.DataFrame(lines, columns=["dataset", "strategy", *columns])


def _summary_line(
    title: str, strategy: str, cells: list[pd.DataFrame], comparisons: int
) -> tuple[str | float, ...]:
    """One row of `summarize`, from the strategy's runs on each of some data sets."""
    n_runs = sum(len(cell) for cell in cells)
    score = float(np.mean([cell.score.mean() for cell in cells]))
    gain = interval(*(cell.gain for cell in cells), comparisons=comparisons)
    final_gain = interval(*(cell.final_gain for cell in cells), comparisons=comparisons)
    return title, strategy, n_runs, score, *gain, *final_gain


def _sets_to_average(runs: pd.DataFrame) -> dict[str, Sequence[str]]:
    """The groups of two or more data sets that share a metric, by title."""
    if "metric" in runs and runs.metric.nunique() > 1:
        by_metric = runs.groupby("metric", sort=False).dataset.unique()
        groups = {f"all {metric} sets": sets for metric, sets in by_metric.items()}
    else:
        groups = {OVERALL: runs.dataset.unique()}
    return {title: sets for title, sets in groups.items() if len(sets) > 1}


def _check_runs(runs: pd.DataFrame) -> None:
    """Refuse a table in which a split's scores cannot be set side by side."""
    if missing := set(RUN_COLUMNS) - set(runs):
        raise ValueError(f"These are not runs from fbal.compare: they lack {sorted(missing)}.")
    if "metric" in runs:
        for dataset, metrics in runs.groupby("dataset").metric.unique().items():
            if len(metrics) > 1:
                raise ValueError(
                    f"The runs on {dataset} mix {' and '.join(metrics)}. "
                    "Take those of one metric at a time."
                )
    if runs.duplicated(["dataset", *_split_columns(runs), "strategy", "acquired"]).any():
        raise ValueError("The runs repeat a data set, strategy and seed. Name each run apart.")


def _split_columns(runs: pd.DataFrame) -> list[str]:
    return ["seed", "fold"] if "fold" in runs else ["seed"]


def _mean_of(scores: pd.DataFrame, names: str | Sequence[str]) -> pd.Series:
    columns = [names] if isinstance(names, str) else list(names)
    return scores[columns].mean(axis=1, skipna=False)


def _tail(comparisons: int) -> float:
    """The chance that an interval may miss on each side."""
    return (1 - CONFIDENCE) / comparisons / 2
