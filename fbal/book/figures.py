"""The charts that several chapters draw, in the book's style."""

from collections.abc import Mapping, Sequence
from typing import Literal

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from fbal.lab.plots import COLOURS, LEGEND_COLUMNS, STYLE, colours

Colour = str | Mapping[str, str] | None  # one for all rows, one for each, or the strategies' own
Sharing = bool | Literal["row", "col"]

DOT_AREA = 36  # square points
BAR_WIDTH = 1.8  # points


def subplots(
    rows: int = 1,
    columns: int = 1,
    height: float | None = None,
    *,
    sharex: Sharing = False,
    sharey: Sharing = False,
    squeeze: bool = True,
    width_ratios: Sequence[float] | None = None,
) -> tuple[Figure, Axes | np.ndarray]:
    """Start a figure as wide as the page, and switch matplotlib to the book's style sheet.

    Parameters
    ----------
    rows, columns : int, default 1
        The grid of panels.
    height : float, optional
        In inches; 3 by default.
    sharex, sharey : bool, "row" or "col", default False
        Which panels share that axis.
    squeeze : bool, default True
        If False, the panels always come as a two-dimensional array.
    width_ratios : sequence of float, optional
        The columns' relative widths.

    Returns
    -------
    figure : matplotlib Figure
    panels : matplotlib Axes, or an array of them
    """
    plt.style.use(STYLE)  # not a context: what the chapter draws afterwards needs it too
    figure, panels = plt.subplots(
        rows, columns, sharex=sharex, sharey=sharey, squeeze=squeeze, width_ratios=width_ratios
    )
    if height is not None:
        figure.set_figheight(height)
    return figure, panels


def legend(figure: Figure, columns: int = LEGEND_COLUMNS, marker_scale: float = 1) -> None:
    """Put one legend above all the panels, with each label once.

    Parameters
    ----------
    figure : matplotlib Figure
        Whose lines and marks have labels.
    columns : int, default 4
        Entries side by side.
    marker_scale : float, default 1
        Enlarges the legend's marks, where the plot's are tiny.
    """
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    figure.legend(
        entries.values(),
        entries,
        loc="outside upper center",
        ncols=columns,
        markerscale=marker_scale,
    )


def reference_line(axes: Axes, *, x: float | None = None, y: float | None = None) -> None:
    """Mark where random sampling, or no effect, would lie.

    Parameters
    ----------
    axes : matplotlib Axes
        Where to draw.
    x, y : float, optional
        The place of an upright line, or of a level one.
    """
    if x is not None:
        axes.axvline(x, color=COLOURS["random"], linestyle="--", linewidth=1, zorder=1)
    if y is not None:
        axes.axhline(y, color=COLOURS["random"], linestyle="--", linewidth=1, zorder=1)


def dot_chart(
    axes: Axes,
    values: Mapping[str, ArrayLike] | pd.Series,
    colour: Colour = None,
    *,
    marker: str = "o",
    hollow: bool = False,
    shift: float = 0.0,
    label: str | None = None,
    reference: float | None = 0.0,
) -> None:
    """Draw a named row of dots for each entry, from the top down.

    Call it again with the same names, in the same order, to add another series to the rows.

    Parameters
    ----------
    axes : matplotlib Axes
        Where to draw.
    values : dict or Series
        Each row's value, or values: one for each training, say. NaN leaves a row empty.
    colour : str or dict, optional
        One for all rows, or one for each name. By default a strategy has its own.
    marker : str, default "o"
        matplotlib's code for the dots' shape.
    hollow : bool, default False
        Draw only the dots' outlines.
    shift : float, default 0
        Move the dots down by this share of a row, to keep series apart.
    label : str, optional
        The series' name in the legend.
    reference : float or None, default 0
        Where to draw a `reference_line`.
    """
    rows = {name: np.atleast_1d(own) for name, own in values.items()}
    palette = _palette(list(rows), colour)
    for place, (name, dots) in enumerate(rows.items()):
        sns.scatterplot(
            x=dots,
            y=np.full(len(dots), place + shift),
            marker=marker,
            s=DOT_AREA,
            facecolor="none" if hollow else palette[name],
            edgecolor=palette[name] if hollow else None,
            linewidth=1,
            label=label,
            legend=False,
            zorder=3,
            ax=axes,
        )
    axes.set_yticks(range(len(rows)), list(rows), parse_math=False)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    reference_line(axes, x=reference)


def interval_chart(
    axes: Axes,
    intervals: Mapping[str, Sequence[float]] | pd.DataFrame,
    colour: Colour = None,
    *,
    marker: str = "o",
    shift: float = 0.0,
    label: str | None = None,
    reference: float | None = 0.0,
) -> None:
    """Draw a named row for each estimate, from the top down: a dot, on a bar for its interval.

    Parameters
    ----------
    axes : matplotlib Axes
        Where to draw.
    intervals : dict or DataFrame
        Each row's (mean, low, high); or a table of those three columns. NaN is not drawn.
    colour : str or dict, optional
        One for all rows, or one for each name. By default a strategy has its own.
    marker : str, default "o"
        matplotlib's code for the dots' shape.
    shift : float, default 0
        Move the series down by this share of a row, to keep it apart from another.
    label : str, optional
        The series' name in the legend.
    reference : float or None, default 0
        Where to draw a `reference_line`.
    """
    if not isinstance(intervals, pd.DataFrame):
        intervals = pd.DataFrame([tuple(row) for row in intervals.values()], list(intervals))
    mean, low, high = (column for _, column in intervals.items())
    palette = _palette(list(intervals.index), colour)
    bar_colours = [palette[name] for name in intervals.index]
    axes.hlines(np.arange(len(mean)) + shift, low, high, colors=bar_colours, linewidth=BAR_WIDTH)
    dot_chart(axes, mean, palette, marker=marker, shift=shift, label=label, reference=reference)


def _palette(names: list[str], colour: Colour) -> Mapping[str, str]:
    if colour is None:
        return colours(names)
    return dict.fromkeys(names, colour) if isinstance(colour, str) else colour
