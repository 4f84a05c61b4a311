"""compare, summarize and plot."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier

import fbal
from fbal.datasets.splits import default_split, fold_of
from fbal.lab.statistics import interval

SMALL = {"budget": 6, "seeds": 4, "learner": fbal.Forest(15), "n_jobs": 1}


def least_sure(view, n):
    return view.pool[view.proba.max(axis=1).argsort()[:n]]


@pytest.fixture(scope="module")
def runs():
    return fbal.compare(["car", "mammographic"], ["random", "margin", least_sure], **SMALL)


def test_a_row_for_each_point_and_a_shared_start(runs):
    assert list(runs)[:7] == ["dataset", "strategy", "seed", "acquired", "score", "rows", "seconds"]
    assert len(runs) == 2 * 3 * 4 * 7
    start = runs[runs.acquired == 0]
    assert (start.groupby(["dataset", "seed"]).score.nunique() == 1).all()
    assert start.score.nunique() > 2


def test_workers_do_not_change_the_result(runs):
    again = fbal.compare(
        ["car", "mammographic"], ["random", "margin", least_sure], **SMALL | {"n_jobs": 2}
    )
    pd.testing.assert_frame_equal(again.drop(columns="seconds"), runs.drop(columns="seconds"))


def test_rows_are_positions_in_the_data_set():
    data = fbal.Dataset(pd.DataFrame({"x": range(60)}, index=range(900, 960)), [0, 1] * 30)

    def largest(view, n):
        return view.lowest(-view.X[view.pool, 0], n)

    rows = np.concatenate(fbal.compare(data, largest, initial=0, test=1, **SMALL).rows[:7])
    assert list(rows) == sorted(rows, reverse=True)
    assert 53 <= rows.min() < rows.max() <= 59


def test_gaps_are_filled_for_learners_that_refuse_them():
    runs = fbal.compare(
        "hypothyroid", "margin", **SMALL | {"learner": KNeighborsClassifier()}, initial=200
    )
    assert runs.score.mean() > 0.8


def test_folds_test_every_row_once_and_keep_the_class_shares():
    y = np.repeat([0, 1], [80, 20])
    splits = [fold_of(y, 3, fold, 5, np.random.default_rng(1)) for fold in range(5)]
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(100))
    for split in splits:
        assert y[split.test].sum() == 4
        assert sorted(np.concatenate(split)) == list(range(100))
    runs = fbal.compare("mammographic", ["random", "margin"], folds=3, **SMALL)
    assert fbal.summarize(runs).runs.tolist() == [12, 12]


def test_an_auc_needs_no_luck_with_a_rare_class():
    rare = fbal.Dataset(np.random.default_rng(0).normal(size=(90, 3)), np.arange(90) < 2)
    options = SMALL | {"metric": "roc_auc", "seeds": 12}
    assert any(not rare.target[default_split(rare, seed).test].any() for seed in range(12))
    runs = fbal.compare(rare, ["random", "margin"], **options)
    assert (runs.query("acquired == 0").groupby("seed").score.nunique() == 1).all()
    with pytest.raises(ValueError, match="2 rows outside its largest class"):
        fbal.compare(rare, "random", folds=3, **options)
    assert fbal.compare(rare, "random", folds=2, **options).fold.nunique() == 2


@pytest.mark.parametrize(("name", "sizes"), [("car", (10, 500)), ("phoneme", (10, 1000))])
def test_the_default_split_is_that_of_compare(name, sizes):
    data = fbal.load(name)
    split = default_split(data, seed=3)
    assert (len(split.initial), len(split.test)) == sizes
    runs = fbal.compare(name, lambda view, n: view.pool[:n], **SMALL | {"seeds": [3]})
    assert np.concatenate(runs.rows).tolist() == split.pool[:6].tolist()


def test_an_interruption_keeps_the_finished_curves():
    def impatient(view, n):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        fbal.compare("car", ["margin", impatient], **SMALL)
    assert caught.value.runs.score.equals(fbal.compare("car", "margin", **SMALL).score)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"datasets": "cars"}, "Nearest names: car"),
        ({"datasets": ["car", "car"]}, "More than one data set"),
        ({"datasets": pd.DataFrame({"x": [1]})}, r"fbal\.Dataset"),
        ({"strategies": "margins"}, "Did you mean 'margin'"),
        ({"strategies": [lambda v, n: v.pool[:n], lambda v, n: v.pool[-n:]]}, "Pass a dict"),
        ({"strategies": lambda view, n: view.labelled[:n]}, r"rows from view\.pool"),
        ({"strategies": lambda view, n: view.pool[[0, 0]], "batch": 2}, "2 different rows"),
        ({"strategies": lambda view, n: None}, "returned"),
        ({"budget": 1219}, "above the pool of 1218"),
        ({"budget": 2.5}, "budget must be a whole number"),
        ({"seeds": 0}, "seeds must be"),
        ({"seeds": [1, 1]}, "seeds repeat"),
        ({"metric": "f1"}, "Unknown metric"),
        ({"folds": 3, "test": 50}, "not both"),
        ({"learner": LinearRegression()}, "needs a classifier"),
        ({"learner": fbal.Forest}, "scikit-learn estimator"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fbal.compare(**{"datasets": "car", "strategies": "random"} | SMALL | options)


def test_summarize_is_a_paired_t_interval(runs):
    summary = fbal.summarize(runs.sample(frac=1, random_state=0)).set_index(["dataset", "strategy"])
    scores = runs.query("dataset == 'car'").score.to_numpy().reshape(3, 4, 7)
    for prefix, (random, margin, _) in [("", scores[..., 1:].mean(2)), ("final_", scores[..., -1])]:
        line = summary.loc["car", "margin"]
        expected = stats.ttest_rel(margin, random).confidence_interval()
        assert line[f"{prefix}gain"] == pytest.approx(np.mean(margin - random))
        assert (line[f"{prefix}low"], line[f"{prefix}high"]) == pytest.approx(expected)
    by_set = summary.gain.xs("margin", level="strategy")
    assert by_set["all sets"] == pytest.approx((by_set["car"] + by_set["mammographic"]) / 2)


def test_intervals_over_sets_are_welchs_and_widen_with_comparisons():
    a, b = np.random.default_rng(0).normal(size=(2, 9)) * [[1], [4]]
    expected = stats.ttest_ind(a / 2, -b / 2, equal_var=False).confidence_interval(0.99)
    assert interval(a, b, comparisons=5)[1:] == pytest.approx(expected)
    assert np.isnan(interval([1.0])[1:]).all()


def test_summarize_refuses_runs_that_cannot_be_paired(runs):
    with pytest.raises(ValueError, match="no strategy 'qbc'"):
        fbal.summarize(runs, against="qbc")
    with pytest.raises(ValueError, match="repeat"):
        fbal.summarize(pd.concat([runs, runs]))


def test_plot_draws_the_means(runs):
    means = runs.query("dataset == 'mammographic'").groupby(["strategy", "acquired"]).score.mean()
    np.testing.assert_allclose(fbal.plot(runs).axes[1].lines[1].get_ydata(), means["margin"])
    line = fbal.plot(runs, against="random").axes[1].lines[1]
    np.testing.assert_allclose(
        line.get_ydata(), 100 * (means["margin"] - means["random"]), atol=1e-9
    )


def test_names_stay_text_in_a_plot(runs):
    figure = fbal.plot(
        runs.assign(dataset=runs.dataset + r"$\oops$", strategy="_" + runs.strategy + r"$\oops$")
    )
    figure.canvas.draw()
    assert len(figure.legends[0].get_texts()) == 3
