"""Learning curves, in one colour for each strategy."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from fbal.lab.statistics import interval, paired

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
SPARE = ("#44AA99", "#AA4499", "#117733", "#661100", "#DDCC77", "#6699CC", "#EE3377")
AXES = {"accuracy": "Accuracy", "roc_auc": "ROC AUC", "r2": "R²"}


def colours(strategies: Iterable[str]) -> dict[str, str]:
    spare = cycle(SPARE)
    return {name: COLOURS.get(name) or next(spare) for name in strategies}


def plot(runs: pd.DataFrame, against: str | None = None) -> Any:
    """A matplotlib Figure of mean curves with 95% bands, a panel for each data set.

    With `against`, it shows each strategy's paired difference from that one, in points.
    """
    from matplotlib.backends.backend_agg import FigureCanvasAgg  # slow to import
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    if runs.empty:
        raise ValueError("There are no runs to plot.")
    pairs = paired(runs, against or runs.strategy.iloc[0])  # checks the runs too
    runs = pairs.assign(score=100 * pairs.gain) if against else runs
    palette, sets = colours(runs.strategy.unique()), runs.dataset.unique()
    n_rows, n_columns = -(-len(sets) // 2), min(len(sets), 2)
    figure = Figure(figsize=(6.4, 1.3 + 2.2 * n_rows), layout="constrained")
    FigureCanvasAgg(figure)
    lines = {}
    for place, (name, panel) in enumerate(runs.groupby("dataset", sort=False), 1):
        axes = figure.add_subplot(n_rows, n_columns, place)
        for strategy, curve in panel.groupby("strategy", sort=False):
            points = {x: interval(y.to_numpy()) for x, y in curve.groupby("acquired").score}
            mean, low, high = np.transpose(list(points.values()))
            dashes = "--" if strategy == "random" else "-"
            (lines[strategy],) = axes.plot(list(points), mean, dashes, lw=1.4, c=palette[strategy])
            axes.fill_between(list(points), low, high, color=palette[strategy], alpha=0.13, lw=0)
        metric = AXES.get(panel.metric.iloc[0] if "metric" in panel else "", "Score")
        axes.set_title(name, parse_math=False)
        axes.set_xlabel("Labels bought")
        axes.set_ylabel(f"{metric} − {against}\n(points)" if against else metric, parse_math=False)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.spines[["top", "right"]].set_visible(False)
    legend = figure.legend(
        lines.values(), lines, loc="outside upper center", ncols=4, frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
