"""Learning curves, in one colour for each strategy.

matplotlib and seaborn are slow to import, so they load when something is first drawn.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from fbal.lab.statistics import POINTS, interval, paired

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

STYLE = Path(__file__).with_name("fbal.mplstyle")

# Okabe and Ito's and Tol's colours, which colour-blind readers can tell apart.
COLOURS = {
    "random": "#777777",
    "uncertainty": "#56B4E9",
    "margin": "#0072B2",
    "qbc": "#009E73",
    "lal": "#CC79A7",
    "dqn": "#D55E00",
    "dqn-released": "#E69F00",
    "batchbald": "#999933",
    "balq": "#882255",
    "herding": "#9977EE",
    "pacer": "#000000",
}
SPARE_COLOURS = ("#44AA99", "#AA4499", "#117733", "#661100", "#DDCC77", "#6699CC", "#EE3377")
BAND_OPACITY = 0.13
METRIC_NAMES = {"accuracy": "Accuracy", "roc_auc": "ROC AUC", "r2": "R²"}

PANEL_COLUMNS = 2  # more would not be legible on a phone
LEGEND_COLUMNS = 4
PANEL_HEIGHT, LEGEND_HEIGHT = 2.2, 1.3  # inches


def colours(strategies: Iterable[str]) -> dict[str, str]:
    """A colour for each name. The package's strategies always get their own.

    Parameters
    ----------
    strategies : iterable of str
        Names. Those that the package does not know take the spare colours in turn.

    Returns
    -------
    dict of str to str
        Each name's colour, as a hexadecimal code.
    """
    spare = cycle(SPARE_COLOURS)
    return {name: COLOURS.get(name) or next(spare) for name in strategies}


def mean_curve(
    axes: Axes, data: pd.DataFrame, x: str, y: str, colour: str, **line: str | float
) -> Line2D:
    """Draw the mean of `y` at each value of `x`, in a band that is its 95% interval.

    Parameters
    ----------
    axes : matplotlib Axes
        Where to draw. Its labels are left as they are.
    data : DataFrame
        A row for each independent observation at each `x`.
    x, y : str
        Columns of `data`.
    colour : str
        Of the line and the band.
    **line
        matplotlib's keywords for the line, such as `label`, `linestyle` or `marker`.

    Returns
    -------
    matplotlib Line2D
    """
    import seaborn as sns

    values, rows_at = data[y].to_numpy(), data.groupby(x).indices
    places = sorted(rows_at)
    mean, low, high = zip(*(interval(values[rows_at[place]]) for place in places), strict=True)
    sns.lineplot(
        x=places, y=list(mean), estimator=None, color=colour, legend=False, ax=axes, **line
    )
    axes.fill_between(places, low, high, color=colour, alpha=BAND_OPACITY, linewidth=0)
    return axes.lines[-1]


def plot(runs: pd.DataFrame, against: str | None = None) -> Figure:
    """Draw each strategy's mean learning curve with its 95% band, in a panel for each data set.

    Parameters
    ----------
    runs : DataFrame
        Runs from `fbal.compare`.
    against : str, optional
        Draw each strategy's paired difference from this one, in points, in place of its score.

    Returns
    -------
    matplotlib Figure
        A notebook shows it; elsewhere, call its `savefig`.
    """
    import matplotlib.pyplot as plt

    if runs.empty:
        raise ValueError("There are no runs to plot.")
    pairs = paired(runs, against or runs.strategy.iloc[0])  # checks the runs too
    if against:
        runs = pairs.assign(score=POINTS * pairs.gain)
    palette = colours(runs.strategy.unique())
    panels = runs.groupby("dataset", sort=False)
    n_rows, n_columns = math.ceil(len(panels) / PANEL_COLUMNS), min(len(panels), PANEL_COLUMNS)

    with plt.style.context(STYLE):
        figure = plt.figure()
        plt.close(figure)  # or a notebook would show it twice
        figure.set_figheight(LEGEND_HEIGHT + PANEL_HEIGHT * n_rows)
        lines: dict[str, Line2D] = {}
        for place, (dataset, panel) in enumerate(panels, 1):
            axes = figure.add_subplot(n_rows, n_columns, place)
            for strategy, curves in panel.groupby("strategy", sort=False):
                dashes = "--" if strategy == "random" else "-"
                lines[strategy] = mean_curve(
                    axes, curves, "acquired", "score", palette[strategy], linestyle=dashes
                )
            metric = METRIC_NAMES.get(panel.metric.iloc[0] if "metric" in panel else "", "Score")
            _label(axes, dataset, f"{metric} − {against}\n(points)" if against else metric)
        legend = figure.legend(
            lines.values(), lines, loc="outside upper center", ncols=LEGEND_COLUMNS
        )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def _label(axes: Axes, title: str, score_name: str) -> None:
    """Name a panel. The names are the user's, so dollar signs in them do not start a formula."""
    axes.set_title(title, parse_math=False)
    axes.set_xlabel("Labels bought")
    axes.set_ylabel(score_name, parse_math=False)
    axes.locator_params(axis="x", nbins=5, integer=True)
