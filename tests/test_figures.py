"""The shared charts draw the numbers that they are given, and leave the user's style alone."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from scipy import stats

import fbal
from book.tools.execute import execute, outputs
from fbal import book
from fbal.lab import COLOURS, mean_curve

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def axes():
    with plt.rc_context():
        figure, axes = book.subplots(height=2)
        yield axes
        plt.close(figure)


NOTEBOOK = """\
# %%
import sys

import pandas as pd

import fbal

print({"matplotlib", "seaborn"} & set(sys.modules))

# %%
runs = pd.DataFrame({"dataset": "a", "strategy": "b", "seed": 0, "acquired": [0, 1], "score": 1})
fbal.plot(runs)
"""


@pytest.mark.filterwarnings("default")
def test_plotting_libraries_load_on_demand_and_a_notebook_shows_the_plot_once(tmp_path):
    (tmp_path / "plain.py").write_text(NOTEBOOK)
    printed, shown = outputs(execute(tmp_path / "plain.py"))
    assert printed.text.strip() == "set()"
    assert "image/png" in shown.data


def test_plot_has_the_style_and_leaves_no_trace():
    runs = pd.DataFrame(
        {"dataset": "a", "strategy": "b", "seed": 0, "acquired": [0, 1], "score": 1}
    )
    plt.close(plt.figure())  # so that the backend is chosen
    before, open_figures = dict(plt.rcParams), plt.get_fignums()
    figure = fbal.plot(runs)
    assert not figure.axes[0].spines["top"].get_visible()
    assert (dict(plt.rcParams), plt.get_fignums()) == (before, open_figures)


@pytest.mark.parametrize("as_table", [False, True])
def test_an_interval_chart_has_a_dot_and_a_bar_a_row(axes, as_table):
    intervals = {"margin": (2, 1, 4), "none": (np.nan,) * 3, "dqn": (-1, np.nan, np.nan)}
    book.interval_chart(axes, pd.DataFrame(intervals).T if as_table else intervals, shift=0.25)
    bars, *dots = axes.collections
    assert [bar.tolist() for bar in bars.get_segments() if len(bar)] == [[[1, 0.25], [4, 0.25]]]
    assert [dot.get_offsets().tolist() for dot in dots] == [[[2, 0.25]], [[-1, 2.25]]]
    assert [to_hex(dot.get_facecolor()).upper() for dot in dots] == [
        COLOURS["margin"],
        COLOURS["dqn"],
    ]
    assert [label.get_text() for label in axes.get_yticklabels()] == list(intervals)
    assert axes.yaxis_inverted()


def test_series_share_rows_and_a_legend(axes):
    book.dot_chart(axes, {"a": [1, 2], "b": 3}, "red", hollow=True, label="short")
    book.dot_chart(
        axes, pd.Series({"a": 5, "b": 6}), "blue", marker="|", label="shipped", reference=None
    )
    book.legend(axes.figure)
    drawn = np.vstack([dots.get_offsets() for dots in axes.collections])
    assert drawn.tolist() == [[1, 0], [2, 0], [3, 1], [5, 0], [6, 1]]
    assert [text.get_text() for text in axes.figure.legends[0].get_texts()] == ["short", "shipped"]
    assert len(axes.lines) == 1


def test_a_curves_band_is_the_t_interval(axes):
    values = np.random.default_rng(0).normal(size=(2, 8))
    line = mean_curve(
        axes, pd.DataFrame({"x": np.repeat([0, 1], 8), "y": values.ravel()}), "x", "y", "red"
    )
    np.testing.assert_allclose(line.get_ydata(), values.mean(axis=1))
    corners = np.unique(axes.collections[0].get_paths()[0].vertices, axis=0)
    expected = stats.ttest_1samp(values, 0, axis=1).confidence_interval()
    np.testing.assert_allclose(corners[:, 1], np.transpose(expected).ravel())
