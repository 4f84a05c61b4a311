"""The forest against scikit-learn, against a plain walk of its trees, and against itself."""

import numpy as np
import pytest
from references import plain_trees
from scipy.stats import norm
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import f1_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import fbal
from fbal.learners.forest import changes, refine
from fbal.learners.forest import tally as tally_module
from fbal.learners.forest import trees as trees_module
from fbal.learners.forest.nodes import EMPTY, LEAF
from fbal.learners.forest.tally import OutOfBag, Tally


@parametrize_with_checks([fbal.Forest(n_estimators=30), fbal.ForestRegressor(n_estimators=30)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def random_task(seed):
    """A table with ties, a constant column and gaps, and a learner of random settings."""
    rng = np.random.default_rng(seed)
    n_rows, n_features = rng.choice([90, 400, 2500]), rng.integers(1, 9)
    X = rng.normal(size=(n_rows, n_features)).round(rng.choice([0, 1, 6]))
    signal = X[:, 0] + X[:, -1] ** 2 + rng.normal(size=n_rows)
    X = np.column_stack([X, np.ones(n_rows)])
    X[rng.random(X.shape) < 0.02] = np.nan
    options = {"n_estimators": 12, "max_depth": rng.choice([1, 3, 6, None]), "random_state": seed}
    if seed % 3 == 0:
        return X, np.exp(signal) * 10.0 ** rng.integers(-6, 6), fbal.ForestRegressor(**options), rng
    return X, (signal * rng.choice([0.3, 1, 3])).astype(int), fbal.Forest(**options), rng


def structure(trees):
    def describe(index):
        node = trees.arena.nodes[index]
        if node["feature"] == LEAF:
            return trees.arena.votes[node["left"]].tolist()
        return node["feature"], node["threshold"], describe(node["left"]), describe(node["right"])

    return [describe(root) for root in trees.roots]


@pytest.mark.parametrize("seed", range(30))
def test_updates_equal_a_fresh_fit(seed, monkeypatch):
    monkeypatch.setattr(trees_module, "SPARE_NODES", 2000 if seed % 2 else 2**20)
    X, y, forest, rng = random_task(seed)
    order = rng.permutation(len(X))[:330]
    trees = forest.plant(X)
    tally, out_of_bag, versions = Tally(X), OutOfBag(), []
    cuts = np.unique([1, 2, 3, *rng.integers(4, len(order), 25)])
    for rows in np.split(order, cuts):
        trees = trees.add(rows, y[rows])
        versions.append(trees)
    # Going back to an old version is how the oracle walks its subsets.
    for trees in [*versions, versions[5], versions[-2]]:
        shuffled = rng.permutation(trees.rows)
        fresh = forest.plant(X).add(shuffled, y[shuffled])
        assert structure(trees) == structure(fresh)
        assert trees.shape() == fresh.shape()
        recounted = Tally(X)
        tally.update(trees)
        recounted.update(fresh)
        np.testing.assert_array_equal(tally.counts, recounted.counts)
        assert out_of_bag.score(trees) == pytest.approx(OutOfBag().score(fresh), abs=1e-12)
    if not trees.regression:
        assert len(versions[0].classes) < len(versions[-1].classes)  # a new class did arrive


@pytest.mark.parametrize("seed", range(12))
def test_tallies_equal_a_plain_walk(seed):
    X, y, forest, rng = random_task(seed)
    rows = rng.permutation(len(X))[:80]
    trees = forest.plant(X).add(rows, y[rows])
    outputs, _, _ = plain_trees(trees, X)
    tally = Tally(X)
    if trees.regression:
        mean, variance = tally.moments(trees)
        np.testing.assert_allclose(mean, outputs.mean(axis=0)[:, 0], atol=1e-8 * np.ptp(y))
        np.testing.assert_allclose(variance, outputs.var(axis=0)[:, 0], atol=1e-8 * np.ptp(y) ** 2)
    else:
        np.testing.assert_allclose(tally.proba(trees), outputs.mean(axis=0), atol=1e-6)
        votes = np.eye(len(trees.classes))[outputs.argmax(axis=2)].mean(axis=0)
        np.testing.assert_allclose(tally.votes(trees), votes)


@pytest.mark.parametrize("seed", range(12))
def test_every_split_is_the_best_by_brute_force(seed):
    X, y, forest, _ = random_task(seed)
    X, y = X[:400], y[:400]  # nodes on both sides of SMALL_WEIGHT
    trees = forest.set_params(n_estimators=2, max_features=None).fit(X, y).trees_
    targets = y[:, None] if trees.regression else np.eye(len(trees.classes))[trees.y]
    bins = trees.table[:, : len(X)]

    def error(w):
        return w @ ((targets - w @ targets / max(w.sum(), 1)) ** 2).sum(axis=1)

    def check(index, w, depth):
        node = trees.arena.nodes[index]
        cuts = [column <= value for column in bins for value in np.unique(column[w > 0])[:-1]]
        if node["feature"] == LEAF:
            assert depth == forest.max_depth or not cuts or error(w) < 1e-14 * targets.var()
            return
        left = bins[node["feature"]] <= node["threshold"]
        best = max(error(w) - error(w * cut) - error(w * ~cut) for cut in cuts)
        gain = error(w) - error(w * left) - error(w * ~left)
        assert gain == pytest.approx(best, rel=1e-3, abs=1e-12 * targets.var())
        check(node["left"], w * left, depth + 1)
        check(node["right"], w * ~left, depth + 1)

    for root, weights in zip(trees.roots, trees.weights, strict=True):
        check(root, weights.astype(float), 0)


def test_weights_are_poisson():
    trees = fbal.Forest().fit(np.zeros((400, 1)), np.zeros(400)).trees_
    shares = np.bincount(trees.weights.ravel())[:4] / trees.weights.size
    np.testing.assert_allclose(shares, np.exp(-1) / np.array([1, 1, 2, 6]), atol=0.004)
    assert abs(np.corrcoef(trees.weights[::2].ravel(), trees.weights[1::2].ravel())[0, 1]) < 0.01


def test_it_is_like_scikit_learns_forest():
    lines = []
    names = ["car", "wine-red", "adult", "synthetic-b", "vehicle", "spambase", "phoneme", "letter"]
    for seed, name in enumerate(names):
        data, rng = fbal.load(name), np.random.default_rng(seed)
        for size, depth in [(20, 6), (100, 6), (400, None)]:
            train, test = np.split(rng.permutation(len(data.y))[: size + 1000], [size])
            fit, X = (data.matrix[train], data.target[train]), data.matrix[test]
            ours = fbal.Forest(200, depth).fit(*fit)
            theirs = RandomForestClassifier(200, max_depth=depth, oob_score=True, random_state=0)
            theirs.fit(*fit)
            nodes = np.mean([tree.tree_.node_count for tree in theirs.estimators_])
            lines.append(
                [
                    ours.score(X, data.target[test]) - theirs.score(X, data.target[test]),
                    ours.oob_score_ - theirs.oob_score_,
                    np.abs(ours.predict_proba(X) - theirs.predict_proba(X)).mean(),
                    abs(ours.trees_.shape()[0] / nodes - 1),
                    np.abs(ours.feature_importances_ - theirs.feature_importances_).mean(),
                ]
            )
    accuracy, out_of_bag, proba, nodes, importances = np.mean(lines, axis=0)
    assert abs(accuracy) < 0.005
    assert abs(out_of_bag) < 0.015
    assert proba < 0.025
    assert nodes < 0.03
    assert importances < 0.01


def test_regression_is_like_scikit_learns():
    X, y = make_friedman1(1500, noise=0.5, random_state=0)
    ours = fbal.ForestRegressor(200, None).fit(X[:300], y[:300])
    theirs = RandomForestRegressor(200, oob_score=True, random_state=0).fit(X[:300], y[:300])
    assert ours.score(X[300:], y[300:]) == pytest.approx(theirs.score(X[300:], y[300:]), abs=0.01)
    assert ours.oob_score_ == pytest.approx(theirs.oob_score_, abs=0.02)


def test_a_large_fit_outgrows_its_first_arena():
    X, y = make_classification(20_000, 5, flip_y=0.5, random_state=0)
    forest = fbal.Forest(70, None).fit(X, y)
    assert forest.trees_.arena.used[0] > 2**18
    assert forest.score(X, y) > 0.99


@pytest.mark.parametrize("kind", [fbal.Forest, fbal.ForestRegressor])
def test_a_forest_whose_trees_drew_no_row_still_answers(kind):
    forests = [kind(1, random_state=seed).fit([[0.0]], [3]) for seed in range(10)]
    assert any(forest.trees_.roots[0] == EMPTY for forest in forests)
    assert [forest.predict([[1.0]])[0] for forest in forests] == [3] * 10


@pytest.mark.parametrize(
    "bad", [{"n_estimators": 0}, {"n_estimators": 10**5}, {"max_depth": 0}, {"max_features": "all"}]
)
def test_bad_settings_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        fbal.Forest(**bad).fit([[0], [1]], [0, 1])


RARE = {
    "tail": lambda rank: rank > 0.998,
    "band": lambda rank: abs(rank - 0.4) < 0.001,
    "both ends": lambda rank: abs(rank - 0.5) > 0.499,
}


def rare_task(name, n_rows=40_000):
    X = np.random.default_rng(0).normal(size=(n_rows, 2))
    return X, RARE[name](norm.cdf(X[:, 0])).astype(int)


@pytest.mark.parametrize("name", RARE)
@pytest.mark.parametrize("kind", [fbal.Forest, fbal.ForestRegressor])
def test_bins_hide_nothing_rare(kind, name, monkeypatch):
    X, y = rare_task(name)

    def f1():
        forest = kind(10, None, max_features=None).fit(X[:10_000], y[:10_000])
        return f1_score(y[10_000:], forest.predict(X[10_000:]) > 0.5)

    assert f1() > 0.85
    monkeypatch.setattr(refine, "MIN_LABELS", np.inf)
    assert f1() < 0.75


def test_few_labels_near_a_rare_tail_of_a_large_pool_resolve_it():
    X, y = rare_task("tail", 60_000)
    rows = np.union1d(np.arange(40), np.argsort(X[:, 0])[-240::4])
    trees = fbal.Forest(20, max_features=None).plant(X).add(rows, y[rows])
    assert f1_score(y, Tally(X).predict(trees)) > 0.95


@pytest.mark.parametrize("kind", [fbal.Forest, fbal.ForestRegressor])
def test_updates_equal_a_fresh_fit_while_the_bins_move(kind):
    X, y = rare_task("both ends", 9000)
    X[::50, 0] = np.nan
    trees, tally, out_of_bag, binnings = kind(5).plant(X), Tally(X), OutOfBag(), set()
    for rows in np.split(np.arange(9000), [1000, 4000, 4001, 7000]):
        trees = trees.add(rows, y[rows])
        fresh = kind(5).plant(X).add(trees.rows[::-1], trees.y[::-1])
        assert structure(trees) == structure(fresh)
        np.testing.assert_array_equal(tally.predict(trees), Tally(X.copy()).predict(fresh))
        assert out_of_bag.score(trees) == pytest.approx(OutOfBag().score(fresh), abs=1e-12)
        binnings.add(trees.binning)
    assert len(binnings) > 2


@pytest.mark.parametrize("n_classes", [2, 4, 7, 12, 20, 30, 50])
def test_counts_equal_a_plain_walk_for_every_width_and_in_parts(n_classes, monkeypatch):
    monkeypatch.setattr(changes, "ROOM", 300)
    monkeypatch.setattr(tally_module, "BLOCK_BYTES", 2**13)
    rng = np.random.default_rng(n_classes)
    X, y = rng.normal(size=(900, 4)).round(1), rng.integers(n_classes, size=900)
    trees, tally = fbal.Forest(4, None).plant(X), Tally(X)
    for rows in np.split(np.arange(603), [600, 601]):
        trees = trees.add(rows, y[rows])
        expected = plain_trees(trees, X)[0].mean(axis=0)
        np.testing.assert_allclose(tally.proba(trees), expected, atol=1e-6)
        np.testing.assert_allclose(tally.top(trees)[1], expected.max(axis=1), atol=1e-6)
        np.testing.assert_array_equal(Tally(X[:3]).proba(trees), tally.proba(trees)[:3])
