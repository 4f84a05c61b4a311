from itertools import combinations

import numpy as np
import pytest
from sklearn.metrics import accuracy_score
from sklearn.neighbors import KNeighborsClassifier

import fbal
from fbal.datasets.splits import hold_out
from fbal.lab.oracle import subset_scores
from fbal.loop import play
from fbal.methods import resolve


def trial(data, initial=4, pool=7):
    split = hold_out(len(data.y), initial, 200, np.random.default_rng(0))
    return split._replace(pool=split.pool[:pool])


def with_gaps(name):
    data = fbal.load(name)
    gaps = np.random.default_rng(0).random(data.X.shape) < 0.2
    return fbal.Dataset(data.X.mask(gaps), data.y, coded=True)


@pytest.mark.parametrize("budget", [1, 3, 7])
def test_scores_are_those_of_scikit_learn(budget):
    data, learner = fbal.load("vehicle"), KNeighborsClassifier(1)
    split, X, y = trial(data), data.matrix, data.target
    X = X / X[[*split.initial, *split.pool]].std(axis=0)  # a bare learner's are standardised
    labelled = [[*split.initial, *subset] for subset in combinations(split.pool, budget)]
    expected = [
        accuracy_score(y[split.test], learner.fit(X[rows], y[rows]).predict(X[split.test]))
        for rows in labelled
    ]
    assert subset_scores(data, split, budget, learner).tolist() == expected


@pytest.mark.parametrize(
    ("data", "learner", "initial"),
    [
        (fbal.load("vehicle"), fbal.Forest(20), 4),
        (fbal.load("vehicle"), fbal.Forest(20), 0),
        (with_gaps("vehicle"), fbal.Forest(20), 4),
        (fbal.load("concrete"), fbal.ForestRegressor(20), 4),
    ],
    ids=["classes", "cold start", "gaps", "regression"],
)
def test_scores_are_those_of_a_forest_given_the_subset_at_once(data, learner, initial):
    split = trial(data, initial)

    def at_once(places):
        def take(view, n):
            return view.pool[list(places)]

        *_, last = play(data, split, take, 3, batch=3, learner=learner, seed=5)
        return last.score

    expected = [at_once(places) for places in combinations(range(7), 3)]
    assert len(set(expected)) > 10
    assert subset_scores(data, split, 3, learner, seed=5).tolist() == expected


@pytest.mark.parametrize("strategy", ["random", "margin", "qbc"])
def test_a_strategy_scores_what_its_subset_scores(strategy):
    data = fbal.load("vehicle")
    split = trial(data)
    subsets = map(frozenset, combinations(split.pool, 3))
    scores = dict(zip(subsets, subset_scores(data, split, 3, seed=2), strict=True))
    steps = list(play(data, split, resolve(strategy), 3, seed=2))
    assert steps[-1].score == scores[frozenset(row for step in steps for row in step.rows)]


@pytest.mark.parametrize(
    ("pool", "budget", "message"),
    [(7, 0, "at least 1"), (7, 8, "Lower the budget"), (500, 100, "Lower the pool or the budget")],
)
def test_impossible_searches_are_refused(pool, budget, message):
    data = fbal.load("vehicle")
    with pytest.raises(ValueError, match=message):
        subset_scores(data, trial(data, pool=pool), budget)
