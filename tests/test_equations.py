"""Eq. 4 to 13 and the hand-made rules, against literal versions that loop over the trees."""

from functools import reduce
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from references import plain_trees, scikit_learn_trees
from scipy.stats import entropy
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score, roc_auc_score

import fbal
from fbal.datasets.splits import hold_out
from fbal.learners import bind
from fbal.loop import View, play
from fbal.methods import dqn, dqn_released, resolve
from fbal.methods.dqn import actions, spectrum, state
from fbal.training import Policy

DATA = fbal.load("vehicle")
SPLIT = hold_out(len(DATA.y), 40, 600, np.random.default_rng(0))


@pytest.fixture(
    scope="module",
    params=[fbal.Forest(40, 4), RandomForestClassifier(40, max_depth=4)],
    ids=["fbal", "scikit-learn"],
)
def case(request):
    """A view after a few updates, with its trees' outputs, bags and shapes."""
    *_, step = play(DATA, SPLIT, resolve("dqn"), 5, learner=request.param)
    view = step.view
    if isinstance(request.param, fbal.Forest):
        return view, *plain_trees(view.learner.trees_, view.X)
    return view, *scikit_learn_trees(view.learner, view.X, len(view.y))


def literal_actions(view, outputs):
    points = []
    for row in view.pool:
        mean = outputs[:, row].mean(axis=0)
        points.append([mean.max(), np.var(outputs[:, row, mean.argmax()])])
    return np.array(points)


def test_state(case):
    view, outputs, in_bag, shapes = case
    right = [
        outputs[~in_bag[:, place], row].mean(axis=0).argmax() == label
        for place, (row, label) in enumerate(zip(view.labelled, view.y, strict=True))
    ]
    eigenvalues = np.linalg.svd(view.X[view.labelled], compute_uv=False) ** 2
    expected = [np.mean(right), *shapes.mean(axis=0), *(eigenvalues / eigenvalues.sum())[:6]]
    np.testing.assert_allclose(state(view.model), expected, atol=1e-8)


def test_the_spectrum_is_zero_beyond_the_rank():
    np.testing.assert_allclose(spectrum(np.diag([1.0, 3, 0, 0])[:2], 5), [0.9, 0.1, 0, 0, 0])
    assert not spectrum(np.empty((0, 3)), 2).any()


def test_action(case):
    view, outputs, _, _ = case
    expected = literal_actions(view, outputs)
    np.testing.assert_allclose(actions(view.model, view.pool), expected, atol=1e-5)


@pytest.mark.parametrize("ideal", [(0.3, 0.05), (0.6, 0.2), (1, 0)])
def test_the_row_nearest_the_ideal_action_is_chosen(case, ideal):
    view, outputs, _, _ = case
    weights = {"actor.0.weight": np.zeros((10, 2)), "actor.0.bias": np.array(ideal)}
    policy = Policy(dqn, weights, {"m": 6, "without": [], "see_budget": False})
    distances = np.linalg.norm(literal_actions(view, outputs) - ideal, axis=1)
    chosen = distances[view.pool.searchsorted(policy(view, 3))]
    np.testing.assert_allclose(chosen, np.sort(distances)[:3], atol=1e-5)


@pytest.mark.parametrize("rule", ["uncertainty", "margin", "qbc"])
def test_rules_take_the_most_doubtful_rows(case, rule):
    view, outputs, _, _ = case
    proba = np.sort(outputs[:, view.pool].mean(axis=0))
    votes = [np.bincount(outputs[:, row].argmax(axis=1)) for row in view.pool]
    certainty = {
        "uncertainty": proba[:, -1],
        "margin": proba[:, -1] - proba[:, -2],
        "qbc": -np.array([entropy(counts) for counts in votes]),
    }[rule]
    chosen = certainty[view.pool.searchsorted(resolve(rule)(view, 4))]
    np.testing.assert_allclose(chosen, np.sort(certainty)[:4], atol=1e-5)


def test_the_released_state_and_actions(case):
    view, outputs, _, shapes = case
    seen = dqn_released.observe(view, dqn_released.Settings())
    shares = PCA(6).fit(view.X[view.labelled]).explained_variance_ratio_
    splits = (shapes[:, 1] + shapes[:, 2] - 1).mean()
    np.testing.assert_allclose(seen[1:], [*shares, shapes[:, 0].mean(), splits, splits], atol=1e-8)
    u = dict(zip(view.pool, literal_actions(view, outputs)[:, 0], strict=True))
    plain = dqn_released.Settings(wrap=False)
    low, high = np.quantile(list(u.values()), [0.1, 0.9])
    assert (
        u[dqn_released.act(view, plain, 0, 1)[0]]
        < low
        < high
        < u[dqn_released.act(view, plain, 1, 1)[0]]
    )


@pytest.mark.parametrize("n_pool", [30, 200])
@pytest.mark.parametrize("learner", [fbal.Forest(300, 4), RandomForestClassifier(300, max_depth=4)])
def test_the_released_vote_count_is_a_sum_of_8_bit_dummies(learner, n_pool):
    X, y = DATA.matrix[:320], DATA.target[:320]
    model, pool = bind(learner, X, 0).add(np.arange(120), y[:120]), np.arange(120, 120 + n_pool)
    if isinstance(learner, fbal.Forest):
        outputs = plain_trees(model.estimator.trees_, X)[0]
    else:
        outputs = scikit_learn_trees(model.estimator, X, 120)[0]
    tables = [pd.get_dummies(tree[pool].argmax(axis=1), dtype=np.uint8) for tree in outputs]
    kept = sorted(set.intersection(*(set(table) for table in tables)))
    total = reduce(np.add, [table[kept].to_numpy() for table in tables])
    counts, by_every_tree = model.vote_counts(pool)
    assert counts.max() > 255
    assert np.flatnonzero(by_every_tree).tolist() == kept
    assert n_pool > 30 or len(kept) < len(model.classes)
    found = dqn_released.wrapped_votes(counts, by_every_tree)
    np.testing.assert_allclose(found, total.max(axis=1, initial=0) / 300)


@pytest.mark.parametrize("learner", [RandomForestClassifier(15, max_depth=4), fbal.Forest(15, 4)])
def test_the_reward_is_the_change_in_a_refitted_models_accuracy(learner):
    steps = list(play(DATA, SPLIT, resolve("margin"), 6, learner=learner))
    known, accuracies = list(SPLIT.initial), []
    for step in steps:
        known += step.rows.tolist()
        refitted = clone(step.view.learner)
        if isinstance(learner, fbal.Forest):  # its bins and row identities come from the table
            refitted.adopt(refitted.plant(step.view.X).add(step.view.labelled, DATA.target[known]))
        else:
            refitted.fit(DATA.matrix[known], DATA.target[known])
        accuracies.append(refitted.score(DATA.matrix[SPLIT.test], DATA.target[SPLIT.test]))
    rewards = [after.score - before.score for before, after in pairwise(steps)]
    np.testing.assert_allclose(rewards, np.diff(accuracies), atol=1e-12)
    assert np.any(rewards)


@pytest.mark.parametrize("name", ["mammographic", "vehicle"])
def test_roc_auc(name):
    data = fbal.load(name)
    split = hold_out(len(data.y), 60, 300, np.random.default_rng(0))
    step = next(play(data, split, resolve("random"), 1, learner=fbal.Forest(9), metric="roc_auc"))
    proba = step.view.learner.predict_proba(data.matrix[split.test])
    scores = proba[:, 1] if name == "mammographic" else proba
    assert step.score == pytest.approx(
        roc_auc_score(data.target[split.test], scores, multi_class="ovr")
    )


@pytest.mark.parametrize("learner", [fbal.ForestRegressor(30), RandomForestRegressor(30)])
def test_regression_is_scored_by_r2_and_takes_the_largest_variance(learner):
    data = fbal.load("concrete")
    split = hold_out(len(data.y), 40, 700, np.random.default_rng(0))
    step = next(play(data, split, resolve("random"), 1, learner=learner))
    view, fitted = step.view, step.view.learner
    predicted = fitted.predict(data.matrix[split.test])
    assert step.score == pytest.approx(r2_score(data.target[split.test], predicted))
    if isinstance(learner, fbal.ForestRegressor):
        outputs = plain_trees(fitted.trees_, view.X)[0][:, view.pool, 0]
    else:
        outputs = np.array([tree.predict(view.X[view.pool]) for tree in fitted.estimators_])
    variance = outputs.var(axis=0) / np.ptp(view.y) ** 2
    np.testing.assert_allclose(view.model.uncertainty(view.pool)[1], variance, atol=1e-8)
    for rule in ("uncertainty", "margin", "qbc"):
        assert resolve(rule)(view, 1) == view.pool[variance.argmax()]


def test_a_learner_without_trees_gives_its_own_u_and_borrows_the_rest():
    X, y, known = (DATA.matrix - DATA.matrix.mean(0)) / DATA.matrix.std(0), DATA.target, range(50)
    model = bind(LogisticRegression(), X, 7).add(known[:40], y[:40])
    state(model)  # the companion exists from here on, and must catch up
    model, rest = model.add(known[40:], y[40:50]), np.arange(50, 200)
    u = LogisticRegression().fit(X[:50], y[:50]).predict_proba(X[rest]).max(axis=1)
    np.testing.assert_allclose(model.uncertainty(rest)[0], u)
    assert model.shape() == fbal.Forest(random_state=7).plant(X).add(known, y[:50]).shape()


def test_ties_are_broken_by_the_seed_even_across_a_last_bit():
    scores = np.array([0.3, 0.1 + 0.2, 0.3, 0.9])
    views = (View(None, np.arange(4), 1, np.random.default_rng(seed)) for seed in range(30))
    assert {view.lowest(scores, 1)[0] for view in views} == {0, 1, 2}
