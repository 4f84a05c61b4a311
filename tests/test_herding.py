"""`herding` against its formula, written out in floats."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import rankdata, zscore

import fbal
from fbal.learners import bind
from fbal.loop import View
from fbal.methods import herding


def look(n_labelled, n_rows=150, seed=0):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.lognormal(size=(n_rows, 3)), rng.integers(3, size=n_rows)])
    y = (X[:, 0] > X[:, 1]) + (X[:, 2] > 2).astype(int)
    model = bind(fbal.Forest(50, None), X, seed).add(np.arange(n_labelled), y[:n_labelled])
    return View(model, np.arange(n_labelled, n_rows), 50, rng), y


def by_the_formula(view, n):
    distances = cdist(*[rankdata(view.X, axis=0)] * 2, "cityblock")
    kernel = np.exp(-distances / np.quantile(distances[distances > 0], 0.1))
    top = np.sort(view.model.proba(np.arange(len(view.X))))
    u = 1 - top[:, -1] + top[:, -2] if view.model.informed else np.ones(len(view.X))
    chosen, pool = list(view.labelled), view.pool
    for _ in range(n):
        covered = kernel[chosen].max(axis=0, initial=0)
        gains = (kernel[pool] - covered).clip(min=0) @ u**2
        scores = 0.7 * zscore(gains) + (zscore(u[pool]) if view.model.informed else 0)
        chosen.append(pool[scores.argmax()])
        pool = pool[pool != chosen[-1]]
    return chosen[-n:]


@pytest.mark.parametrize("n_labelled", [0, 1, 12, 40])
def test_a_batch_follows_the_formula(n_labelled):
    view, _ = look(n_labelled)
    assert list(herding.herding(view, 6)) == by_the_formula(view, 6)


def test_the_memo_follows_labels_that_come_and_go():
    start, y = look(12)
    model, pool = start.model, start.pool
    for _ in range(4):
        view = View(model, pool, 50, start.rng, start.memo)
        rows = herding.herding(view, 2)
        assert list(rows) == by_the_formula(view, 2)
        model, pool = model.add(rows, y[rows]), np.setdiff1d(pool, rows)
    assert list(herding.herding(start, 2)) == by_the_formula(start, 2)


def test_a_pool_larger_than_the_samples_can_be_spent_to_the_end(monkeypatch):
    monkeypatch.setattr(herding, "TARGETS", 16)
    monkeypatch.setattr(herding, "CANDIDATES", 20)
    view, y = look(10, n_rows=100)
    model, pool = view.model, view.pool
    for n in (7, 7, 7, 39, 29, 1):
        rows = herding.herding(View(model, pool, 90, view.rng, view.memo), n)
        assert view.memo["herding"].kernel.size <= 16 * max(20, 39)
        model, pool = model.add(rows, y[rows]), np.setdiff1d(pool, rows)
    assert sorted(model.labelled) == list(range(100))
