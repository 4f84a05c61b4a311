"""BatchBALD against brute force, and its posterior against numerical integration."""

from functools import reduce

import numpy as np
import pytest
from scipy.special import expit, log_expit, softmax
from scipy.stats import entropy
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fbal
from fbal.learners import bind
from fbal.learners.logistic import Logistic
from fbal.loop import View
from fbal.methods import batchbald
from fbal.methods.batchbald import Outcomes, posterior, select


def draw(rows, classes, seed=0, samples=7):
    return np.random.default_rng(seed).dirichlet(np.full(classes, 0.4), (rows, samples))


def joint_entropy(proba):
    """Every labelling of the rows, under every sample."""
    tables = [reduce(np.multiply.outer, proba[:, sample]) for sample in range(proba.shape[1])]
    return entropy(np.mean(tables, axis=0).ravel())


def information(proba):
    return joint_entropy(proba) - entropy(proba, axis=2).mean(axis=1).sum()


def chained_entropy(proba, seed=0):
    batch, total, rng = Outcomes(proba.shape[1]), 0, np.random.default_rng(seed)
    for row in proba:
        total += batch.entropy_added(row[None])[0]
        batch.add(row, rng)
    return total


@pytest.mark.parametrize(("rows", "classes"), [(1, 2), (3, 2), (8, 2), (5, 3), (3, 11)])
def test_the_joint_entropy_is_exact(rows, classes):
    proba = draw(rows, classes)
    assert chained_entropy(proba) == pytest.approx(joint_entropy(proba), rel=1e-12)


def test_certain_predictions_have_the_entropy_of_their_votes():
    proba = np.eye(2)[[[0, 0, 1, 1], [0, 1, 1, 1], [1, 1, 1, 1]]]
    assert chained_entropy(proba) == pytest.approx(entropy([1, 1, 2]))


def test_sampling_the_outcomes_of_a_large_batch_is_unbiased():
    proba = draw(13, 2, samples=60)
    estimates = [chained_entropy(proba, seed) for seed in range(100)]
    assert 0 < np.std(estimates) < 0.1
    assert np.mean(estimates) == pytest.approx(joint_entropy(proba), abs=0.02)


@pytest.mark.parametrize("seed", range(6))
def test_each_pick_adds_the_most_information(seed, monkeypatch):
    monkeypatch.setattr(batchbald, "BLOCK", 100)
    proba, chosen = draw(25, 2 + seed % 2, seed), []
    for _ in range(4):
        left = [row for row in range(len(proba)) if row not in chosen]
        chosen.append(max(left, key=lambda row: information(proba[[*chosen, row]])))
    assert select(proba, 4, np.random.default_rng(0)).tolist() == chosen


def test_it_passes_over_a_copy_of_a_row_that_it_holds():
    proba = np.eye(2)[[[0, 0, 1, 1], [0, 0, 1, 1], [0, 1, 1, 1]]]
    assert select(proba, 2, np.random.default_rng(0))[1] == 2


@pytest.mark.parametrize("learner", [Logistic(C=0.5), LogisticRegression(C=0.5)])
def test_the_laplace_posterior_is_near_the_true_one(learner, monkeypatch):
    monkeypatch.setattr(batchbald, "SAMPLES", 20_000)
    rng = np.random.default_rng(0)
    x = StandardScaler().fit_transform(rng.normal(size=(90, 1)))
    x[:80] = np.sort(x[:80], axis=0)
    y = (rng.random(80) < expit(x[:80, 0])).astype(int)
    known = np.arange(25, 80)  # off centre, so that the slope and the intercept are correlated
    view = View(bind(learner, x, 0).add(known, y[known]), np.arange(80, 90), 1, rng)
    slope, intercept = np.mgrid[-4:4:161j, -4:4:161j].reshape(2, -1)
    logits = x * slope + intercept
    fit = log_expit((2 * y[known, None] - 1) * logits[known]).sum(axis=0)
    mass, p = softmax(fit - slope**2 - intercept**2), expit(logits[80:])
    drawn = posterior(view)[:, :, 1]
    np.testing.assert_allclose(drawn.mean(axis=1), p @ mass, atol=0.02)
    np.testing.assert_allclose(drawn.var(axis=1), p**2 @ mass - (p @ mass) ** 2, rtol=0.15)


@pytest.mark.parametrize(
    "learner",
    [
        fbal.Forest(20),
        RandomForestClassifier(20),
        LogisticRegression(),
        make_pipeline(StandardScaler(), GaussianNB()),
    ],
)
def test_refits_of_any_learner_disagree_most_near_a_boundary(learner):
    x = np.linspace(0, 3, 300, endpoint=False)[:, None]
    rng = np.random.default_rng(0)
    known = rng.permutation(300)[:45]
    model = bind(learner, 5 * x, 0).add(known, x[known, 0].astype(int))
    (row,) = batchbald.batchbald(View(model, np.setdiff1d(range(300), known), 1, rng), 1)
    assert abs(x[row] - [1, 2]).min() < 0.3


def test_a_batch_may_be_far_too_large_to_enumerate():
    data = fbal.Dataset(*make_classification(200, 6, random_state=0))
    runs = fbal.compare(data, "batchbald", 80, 40, 0, seeds=1, learner=Logistic(), n_jobs=1)
    assert len(set(np.concatenate(runs.rows.tolist()))) == 80


@pytest.mark.parametrize(
    ("data", "learner", "message"),
    [
        ("concrete", None, "For regression, use qbc"),
    ],
)
def test_it_says_what_it_cannot_do(data, learner, message):
    with pytest.raises(ValueError, match=message):
        fbal.compare(data, "batchbald", 3, initial=30, seeds=1, learner=learner, n_jobs=1)
