"""pacer's parts against independent references. test_contract.py has what all strategies do."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs, make_classification, make_friedman1
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import LogisticRegression

import fbal
from fbal.learners import bind
from fbal.loop import View
from fbal.methods import pacer
from fbal.methods.pacer import episodes, score
from fbal.methods.pacer.evidence import INPUTS
from fbal.methods.pacer.look import Look, priority_sample
from fbal.methods.pacer.process import LENGTH, NOISE, Space, condition
from fbal.methods.pacer.tasks import variant

POLICY = fbal.load_policy("pacer")
SETTINGS = pacer.Settings.from_saved(POLICY.settings)
NONE = np.arange(0)


def view_of(X, y, n_labels, learner=None, remaining=50):
    model = bind(learner or fbal.Forest(50, None), X, 0).add(np.arange(n_labels), y[:n_labels])
    return View(model, np.arange(n_labels, len(X)), remaining, np.random.default_rng(0))


def test_the_process_is_scikit_learns():
    rng = np.random.default_rng(0)
    rows, labelled, Y = rng.random((9, 3)), rng.random((12, 3)), rng.normal(size=(12, 2))
    ours = condition(np.exp(-cdist(labelled, np.vstack([rows, labelled]))), Y)
    theirs = GaussianProcessRegressor(Matern(nu=0.5), alpha=NOISE, optimizer=None)
    mean, covariance = theirs.fit(labelled, Y).predict(rows, return_cov=True)
    np.testing.assert_allclose(ours.mean, mean)
    left = np.exp(-cdist(rows, rows)) - ours.explained.T @ ours.explained
    np.testing.assert_allclose(left, covariance[..., 0], atol=1e-12)
    for out in range(len(Y)):
        theirs.fit(np.delete(labelled, out, 0), np.delete(Y, out, 0))
        assert ours.misses[out] == pytest.approx(
            ((theirs.predict(labelled)[out] - Y[out]) ** 2).sum()
        )


def test_distances_are_scipys_and_ignore_units():
    X, weights, rows = np.random.default_rng(0).random((90, 3)), np.array([5, 3, 2]), np.arange(90)
    space, rescaled = (Space(fbal.Forest(1).plant(x), 90) for x in (X, X * [1e200, 1e-200, 1]))
    places = np.take_along_axis(space.places, space.bins, axis=1).T
    for ours, p in zip(rescaled.distances(rows, weights), (1, 2), strict=True):
        theirs = cdist(places, places, "minkowski", p=p, w=weights)
        np.testing.assert_allclose(ours, theirs / theirs.mean() / LENGTH, atol=1e-5)


def test_a_priority_sample_gives_unbiased_sums():
    rng = np.random.default_rng(0)
    chance, values = rng.random(200) ** 3 + 0.02, rng.random(200)
    draws = [priority_sample(np.arange(200), 30, chance, rng) for _ in range(2000)]
    assert {len(set(drawn)) for drawn, _ in draws} == {30}
    sums = [values[drawn] @ counts for drawn, counts in draws]
    assert np.mean(sums) == pytest.approx(values.sum(), rel=0.02)


def test_a_batch_equals_scoring_each_pick_by_brute_force():
    X, y = make_classification(150, 6, n_informative=4, n_classes=3, random_state=0)
    look = Look(view_of(X, y, 20), SETTINGS, NONE)
    stake, merit = pacer.appraise(POLICY.weights, SETTINGS, look)
    C, taken = look.covariance, []
    for _ in range(4):
        noisy = C[np.ix_(taken, taken)] + NOISE * np.eye(len(taken))
        left = C - C[:, taken] @ np.linalg.solve(noisy, C[taken])
        counts = 1 - (1 - score.OWN_COPY) * np.eye(len(C))  # the sample is the whole pool
        reach = (counts * left**2) @ stake / (left.diagonal() + NOISE) ** score.SHRINK
        scores = np.exp(merit) * reach
        scores[taken] = 0
        taken.append(scores.argmax())
    assert pacer.pick(POLICY.weights, SETTINGS, look, 4) == list(look.rows[taken])


def test_renaming_the_classes_leaves_the_evidence_alone():
    X, y = make_classification(150, 6, n_informative=4, n_classes=3, random_state=0)
    own, renamed = (Look(view_of(X, v, 40), SETTINGS, NONE) for v in (y, (y + 1) % 3))
    ordered = np.sort(own.forest.proba(own.rows), axis=1)
    untied = (np.diff(ordered, axis=1) > 1e-9).all(axis=1)
    processes = [place for place, name in enumerate(INPUTS) if "L1" in name or "L2" in name]
    np.testing.assert_allclose(
        own.evidence[untied][:, processes], renamed.evidence[untied][:, processes], atol=1e-9
    )


@pytest.mark.parametrize("n", [8, 48])
def test_with_no_labels_a_batch_spreads_over_the_clusters(n):
    X, cluster = make_blobs(800, 5, centers=8, cluster_std=0.3, random_state=0)
    counts = np.bincount(cluster[POLICY(view_of(X, cluster, 0), n)], minlength=8)
    assert counts.min() >= max(1, n // 16)


def test_rows_that_are_not_on_offer_still_count_as_neighbours():
    X = np.concatenate([[[0.0], [1.0], [2.0]], np.full((200, 1), 2.0)])
    view = replace(view_of(X, np.zeros(203, int), 0), pool=np.arange(3))
    assert list(POLICY(view, 1)) == [2]


def test_it_expects_the_budget_to_mend_more_when_more_is_left():
    X, y = make_classification(600, 8, n_informative=5, n_classes=3, random_state=0)
    mended = {}
    for remaining in (2, 200):
        look = Look(view_of(X, y, 30, remaining=remaining), SETTINGS, NONE)
        mended[remaining] = np.exp(score.log_errors(POLICY.weights, look.task, look.evidence)[:, 1])
    assert mended[200].mean() > 1.5 * mended[2].mean()


def test_the_network_finds_errors_better_than_the_margin_does():
    from sklearn.metrics import roc_auc_score

    areas = []
    for seed in range(12):
        X, y = make_classification(600, 6, n_informative=4, n_classes=4, random_state=seed)
        look = Look(view_of(X, y, 40), SETTINGS, NONE)
        errors = score.log_errors(POLICY.weights, look.task, look.evidence)[:, 0]
        wrong = look.forest.predict(look.rows) != y[look.rows]
        areas.append([roc_auc_score(wrong, score) for score in (errors, look.doubt)])
    network, margin = np.mean(areas, axis=0)
    assert network > margin + 0.03


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_regression_does_not_depend_on_the_labels_unit(scale):
    X, y = make_friedman1(300, random_state=0)
    picks = [POLICY(view_of(X, v, 20, fbal.ForestRegressor(30)), 3) for v in (y, y * scale)]
    assert list(picks[0]) == list(picks[1])


def test_it_takes_any_learner_missing_cells_and_more_labels_than_it_was_trained_for():
    X, y = make_classification(900, 5, random_state=0)
    assert len(set(POLICY(view_of(X, y, 500, LogisticRegression()), 45))) == 45
    X[::7, 2], X[:, 4] = np.nan, np.nan
    assert np.isfinite(Look(view_of(X, y, 30), SETTINGS, NONE).evidence).all()


def test_hindsight_counts_errors_and_those_that_were_mended():
    explorer = episodes.Explorer({}, SETTINGS)
    rows, evidence = np.arange(4), np.zeros((4, len(INPUTS)))
    explorer.seen = [(rows, np.array([0, 2, 2, 0]), np.ones(4), evidence)]
    errors = explorer.experience(np.zeros(4, int), np.array([0, 0, 1, 1]), False)["errors"]
    assert errors.tolist() == [[0, 0], [1, 1], [1, 0], [0, 0]]


def test_a_regression_variant_takes_its_label_out_of_the_features():
    data = fbal.Dataset(*make_classification(200, 3, n_redundant=0, random_state=0))
    for seed in range(10):
        task = variant(data, 150, True, np.random.default_rng(seed))
        assert (task.task, len(task.y)) == ("regression", 150)
        assert not np.isin(task.matrix, task.target).any()


def test_training_takes_a_batch_larger_than_one_sample():
    large = {"budget": 3000, "batch": 200, "pool": 3000, "trees": 5, "regression": 0.0}
    policy = fbal.pretrain("pacer", ["letter"], 1, n_jobs=1, progress=False, **large)
    assert policy.history["budget"][0] > 200
    assert policy.history["end"][0] > policy.history["start"][0]


def test_training_learns_both_tasks_and_refuses_a_learner():
    small = {"on": ["vehicle", "concrete"], "budget": 40, "trees": 20, "pool": 300, "n_jobs": 1}
    policy = fbal.pretrain("pacer", episodes=30, progress=False, **small)
    assert all(
        policy.weights[f"{task}.2.weight"].any() for task in ("classification", "regression")
    )
    assert policy.history["loss"][-10:].mean() < policy.history["loss"][:4].mean()
    with pytest.raises(ValueError, match="forest of its own"):
        fbal.pretrain("pacer", episodes=1, learner=fbal.Forest(), **small | {"on": ["vehicle"]})
