"""Paired gains and intervals, against SciPy and by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fbal
from fbal.lab import binomial_interval, crossed_gain, crossed_interval, paired_gain, scores_by_split

SCORES = np.random.default_rng(0).random((4, 3, 6, 5))  # [set, strategy, seed, acquired]


@pytest.fixture
def runs():
    levels = [list("abcd"), ["random", "p/0", "p/1"], range(6), range(5)]
    index = pd.MultiIndex.from_product(levels, names=["dataset", "strategy", "seed", "acquired"])
    return pd.DataFrame({"score": SCORES.ravel(), "metric": "accuracy"}, index).reset_index()


@pytest.mark.parametrize("successes", [0, 1, 7, 10])
def test_the_binomial_interval_is_scipys_exact_one(successes):
    expected = stats.binomtest(successes, 10).proportion_ci(0.99)
    found = binomial_interval(successes, 10, comparisons=5)
    assert found == pytest.approx((successes / 10, *expected))


@pytest.mark.parametrize(("at", "points"), [(None, SCORES[..., 1:].mean(-1)), (2, SCORES[..., 2])])
def test_the_paired_gain_is_a_paired_t_interval(runs, at, points):
    scores = scores_by_split(runs.sample(frac=1, random_state=0), at)
    random, policies = 100 * points[0, 0], 100 * points[0, 1:].mean(axis=0)
    expected = stats.ttest_rel(policies, random).confidence_interval(0.975)
    found = paired_gain(scores.loc[["a"]], ["p/0", "p/1"], "random", comparisons=2)
    assert found == pytest.approx((np.mean(policies - random), *expected))


def test_the_paired_gain_over_sets_is_that_of_summarize(runs):
    runs = runs.query("not (dataset == 'a' and strategy == 'p/0' and seed > 2)")
    line = fbal.summarize(runs).set_index(["dataset", "strategy"]).loc["all sets", "p/0"]
    found = paired_gain(scores_by_split(runs), "p/0", "random")
    assert found == pytest.approx(100 * line[["gain", "low", "high"]].to_numpy())


def test_the_crossed_gain_has_a_row_a_split_and_a_column_a_training(runs):
    gains = 100 * (SCORES[:, 1:, :, 4] - SCORES[:, :1, :, 4]).mean(axis=0).T
    folded = runs.assign(seed=runs.seed // 3, fold=runs.seed % 3)
    for own in (runs, folded):
        found = crossed_gain(scores_by_split(own, at=4), ["p/0", "p/1"], "random", comparisons=3)
        assert found == pytest.approx(crossed_interval(gains, comparisons=3))


@pytest.mark.parametrize("other", ["r2", "roc_auc"])
def test_sets_with_different_metrics_are_not_averaged(runs, other):
    runs.loc[runs.dataset == "d", "metric"] = other
    summary = fbal.summarize(runs)
    assert list(summary.dataset.unique()) == [*"abcd", "all accuracy sets"]
    assert summary.gain.iloc[-1] == fbal.summarize(runs[runs.dataset != "d"]).gain.iloc[-1]
    with pytest.raises(ValueError, match=f"mix accuracy and {other}"):
        scores_by_split(runs)


@pytest.mark.parametrize("function", [fbal.summarize, fbal.plot, scores_by_split])
def test_one_metric_is_not_set_against_another(runs, function):
    runs.loc[runs.strategy == "p/0", "metric"] = "roc_auc"
    with pytest.raises(ValueError, match="on a mix accuracy and roc_auc"):
        function(runs)


def test_scores_that_cannot_be_paired_are_refused(runs):
    with pytest.raises(ValueError, match="differ in budget or batch"):
        scores_by_split(runs.query("strategy == 'random' or acquired < 3"))
    with pytest.raises(ValueError, match="after 9 labels"):
        scores_by_split(runs, at=9)
    apart = scores_by_split(runs.query("(strategy == 'random') == (seed < 3)"))
    with pytest.raises(ValueError, match="share no split"):
        paired_gain(apart, "p/0", "random")
