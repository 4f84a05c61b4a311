"""BALQ's learner, features, episodes and training, against independent references."""

import numpy as np
import pandas as pd
import pytest
from references import transitions
from scipy.spatial.distance import cdist
from scipy.special import expit
from scipy.stats import zscore
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import fbal
from fbal.datasets import is_withdrawn
from fbal.lab.statistics import crossed_interval, interval
from fbal.learners import bind
from fbal.learners.logistic import Logistic, newton
from fbal.loop import View
from fbal.methods import balq
from fbal.methods.balq import Buffer, q_values, set_aside
from fbal.training import Policy, QLearner, history
from fbal.training.replay import Replay

X, Y = make_classification(300, 8, scale=None, shift=None, random_state=0)
SETTINGS = balq.Settings()
SMALL = {
    "on": ["mammographic", "flare"],
    "episodes": 12,
    "warm_up": 4,
    "round": 4,
    "progress": False,
}


def reference(C=1.0):
    return LogisticRegression(C=C, solver="liblinear", tol=1e-12, max_iter=1000)


def view_of(n_labelled, remaining=9):
    model = bind(Logistic(), X, 0).add(np.arange(n_labelled), Y[:n_labelled])
    return View(model, np.arange(n_labelled, len(X)), remaining, np.random.default_rng(0))


@pytest.mark.parametrize(("rows", "columns"), [(4, 40), (30, 40), (41, 40), (200, 5)])
@pytest.mark.parametrize("C", [0.01, 1, 100])
def test_logistic_equals_scikit_learns(rows, columns, C):
    features, y = make_classification(rows, columns, scale=None, random_state=rows)
    features[:, 0] = 0.1
    expected = make_pipeline(StandardScaler(), reference(C)).fit(features, y)
    ours = Logistic(C).fit(features, y)
    np.testing.assert_allclose(
        *(m.predict_proba(features * 1.1) for m in (ours, expected)), 0, 1e-5
    )


@pytest.mark.parametrize("seed", range(20))
def test_newton_converges_on_outliers_with_a_weak_penalty(seed):
    rng = np.random.default_rng(seed)
    Z, sign = rng.standard_cauchy((8, 4 + seed % 8)), rng.choice([-1.0, 1.0], 8)
    w = newton(Z, sign, 1e4)
    np.testing.assert_allclose(w / 1e4, (sign * expit(-sign * (Z @ w))) @ Z, atol=1e-7)


@pytest.mark.parametrize("learner", [Logistic(), balq.LEARNER])
def test_logistic_is_a_scikit_learn_estimator(learner):
    check_estimator(learner)


def test_columns_of_0_and_1_can_stay_as_they_are():
    flags, learner = X[:, :3] > np.quantile(X[:, :3], 0.8, axis=0), Logistic(scale_binary=False)
    features, Z = np.hstack([flags, X]), np.hstack([flags, zscore(X)])
    expected = reference().fit(Z, Y).predict_proba(Z)
    np.testing.assert_allclose(learner.fit(features, Y).predict_proba(features), expected, 0, 1e-6)
    rows = np.arange(len(X))
    np.testing.assert_allclose(
        bind(learner, features, 0).add(rows, Y).proba(rows), expected, 0, 1e-6
    )


def test_in_the_loop_the_labelled_and_pool_rows_set_the_scaling():
    view, Z = view_of(20), StandardScaler().fit_transform(X)
    expected = reference().fit(Z[:20], Y[:20]).predict_proba(Z[20:])
    np.testing.assert_allclose(view.proba, expected, atol=1e-6)
    np.testing.assert_allclose(view.learner.predict_proba(X[20:]), expected, atol=1e-6)


@pytest.mark.parametrize("empty", [0, 1])
@pytest.mark.parametrize("n_labelled", [0, 1, 12])
def test_the_distances_equal_scipys(n_labelled, empty):
    view, Z = view_of(n_labelled), StandardScaler().fit_transform(X)
    buffer = Buffer(view, balq.Settings(empty=empty))
    free = np.setdiff1d(view.pool, set_aside(view, 30)[0])
    for picked in range(4):
        sets = free[picked:], view.labelled, free[:picked]
        for distance, feature, rows in zip(
            buffer.distances(), buffer.actions().T, sets, strict=True
        ):
            expected = cdist(Z[view.pool], Z[rows], "cosine").mean(axis=1) if len(rows) else empty
            np.testing.assert_allclose(distance, expected, atol=1e-12)
            scaled = zscore(expected[buffer.free]) if len(rows) else empty
            np.testing.assert_allclose(feature[buffer.free], scaled, atol=1e-9)
        buffer.add(free[picked] - n_labelled)


def test_an_action_can_lose_a_distance_and_gain_the_score():
    view = view_of(12)
    whole = Buffer(view, SETTINGS).actions()
    varied = Buffer(view, balq.Settings(without=("labelled",), see_score=True)).actions()
    score = view.proba[:, 1] - view.proba[:, 0]
    np.testing.assert_allclose(varied, np.column_stack([whole[:, [0, 2]], score]))


def test_candidates_that_are_all_alike_are_all_typical():
    features = np.vstack([X[:5], np.tile(X[5], (60, 1))])
    model = bind(Logistic(), features, 0).add(np.arange(5), Y[:5])
    buffer = Buffer(View(model, np.arange(5, 65), 3, np.random.default_rng(0)), SETTINGS)
    np.testing.assert_allclose(buffer.actions(), 0, atol=1e-10)


def test_a_policy_file_without_the_standardise_setting_keeps_its_picks(tmp_path):
    """The rows are those that the first release picks."""
    shapes = {name: array.shape for name, array in fbal.load_policy("balq").weights.items()}
    shapes["action"] = (5, 4)
    weights = {name: np.cos(np.arange(np.prod(s))).reshape(s) for name, s in shapes.items()}
    settings = {"m": 30, "empty": 0.0, "without": [], "see_score": True}
    Policy(balq, weights, settings).save(tmp_path / "raw.safetensors")
    policy = fbal.load_policy(tmp_path / "raw.safetensors")
    runs = fbal.compare("wdbc", policy, 12, 3, 0, seeds=1, learner=Logistic(), n_jobs=1)
    expected = [302, 108, 30, 567, 38, 496, 392, 238, 157, 499, 504, 275]
    assert np.concatenate(runs.rows.tolist()).tolist() == expected


def test_the_state_is_read_on_rows_that_are_not_picked():
    view = view_of(12, remaining=258)
    aside, _ = set_aside(view, 30)
    np.testing.assert_allclose(Buffer(view, SETTINGS).state, np.sort(view.proba[aside - 12, 1]))
    assert set(fbal.load_policy("balq")(view, 258)) == set(view.pool) - set(aside)
    assert (Buffer(view_of(1), SETTINGS).state == 0.5).all()


@pytest.mark.parametrize("seed", range(5))
def test_an_episode_ends_at_the_first_batch_that_reaches_the_target(seed):
    data, settings, picks, barred = fbal.Dataset(X, Y), balq.Settings(), [], []

    def in_order(view, n):
        barred[:] = set_aside(view, 30)[0]
        picks.extend(np.setdiff1d(view.pool, barred)[:n])
        return picks[-n:]

    labels = balq.labels_needed(in_order, data, None, settings, np.random.default_rng(seed))
    split = settings.split(data, np.random.default_rng(seed))
    Z = StandardScaler().fit(X[split.pool]).transform(X)

    def auc(places):
        rows = split.pool[places]
        if len(set(Y[rows])) < 2:
            return 0.5
        logits = reference().fit(Z[rows], Y[rows]).decision_function(Z[split.test])
        return roc_auc_score(Y[split.test], logits)

    target = 0.98 * auc(np.setdiff1d(range(130), barred))
    assert labels == len(picks) == next(n for n in range(3, 100, 3) if auc(picks[:n]) >= target)


def test_replay_draws_in_proportion_to_the_priorities():
    replay = Replay(10)
    replay.add({"error": np.array([1.0, 4, 9])})
    drawn = replay.sample(60_000, np.random.default_rng(0), priority=0.5)
    np.testing.assert_allclose(np.bincount(drawn) / 10_000, [1, 2, 3], atol=0.04)


@pytest.mark.parametrize(("correction", "expected"), [(1, 1.0), (0, 2.5)])
def test_importance_weights_undo_the_bias_of_priorities(correction, expected):
    """One reward in ten is 10. Drawn by their errors, they balance where 9q² = (10 − q)²."""
    settings = balq.Settings(
        episodes=4,
        warm_up=0,
        updates=150,
        priority=1,
        discount=0,
        minibatch=256,
        learning_rate=0.02,
    )
    learner = QLearner(
        {"q": np.full(1, 4.0)}, settings, lambda w, s, a: w["q"] + a[..., 0], correction=correction
    )
    zeros, rng = np.zeros((10, 1)), np.random.default_rng(0)
    for episode in range(4):
        learner.learn(episode, transitions(zeros, zeros, zeros[:, None], 10 * np.eye(10)[0]), rng)
    assert learner.weights["q"][0] == pytest.approx(expected, abs=0.15)


def test_the_bias_starts_at_minus_half_the_mean_episode_length():
    policy = fbal.pretrain("balq", **SMALL, learning_rate=0.0)
    assert policy.weights["bias"] == pytest.approx(-policy.history["labels"][:5].mean() / 2)


def test_the_network_learns_how_many_labels_are_left():
    """An action of 1 ends the episode; one of −1 wastes a label."""
    settings = balq.Settings(m=1, warm_up=0, updates=10, learning_rate=0.02, soft_update=0.2)
    rng, options = np.random.default_rng(0), np.repeat([[-1.0], [1.0]], 3, axis=1)
    learner = balq.trainer(settings, rng)
    for episode in range(60):
        rows = transitions(np.ones((2, 1)), options, [options] * 2, -np.ones(2))
        learner.learn(episode, rows, rng)
    np.testing.assert_allclose(q_values(learner.weights, np.ones(1), options), [-2, -1], atol=0.05)


def test_pretraining_learns_to_seek_a_rare_class():
    """One row in twenty is positive, and lies apart. Random picks take about 20 labels to it."""
    y = np.arange(600) % 20 == 0
    data = fbal.Dataset(np.random.default_rng(0).normal(size=(600, 4)) + 8 * y[:, None], y)
    policy = fbal.pretrain("balq", data, 300, warm_up=50, progress=False)
    labels = policy.history["labels"]
    assert labels[-50:].mean() < labels[:50].mean() / 3


def test_an_interrupted_training_resumes_with_the_same_result(monkeypatch):
    whole, played, real = fbal.pretrain("balq", **SMALL), [], balq.play_episode

    def fragile(*arguments):
        played.append(arguments[-1])
        if played == list(range(10)):
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(history, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(balq, "play_episode", fragile)
    with pytest.raises(KeyboardInterrupt):
        fbal.pretrain("balq", **SMALL)
    assert fbal.pretrain("balq", **SMALL).digest == whole.digest
    assert played[10:] == [8, 9, 10, 11]


def test_the_shipped_policy_has_the_default_settings_and_never_saw_mushroom():
    settings = fbal.load_policy("balq").settings
    assert [name for name in settings["on"] if not is_withdrawn(name)] == list(balq.TRAINING_SETS)
    assert len(set(settings["on"]) - {"mushroom"}) == 9
    assert all(np.array_equal(settings[name], value) for name, value in vars(SETTINGS).items())


def test_preparing_a_set_uses_no_label_for_its_features():
    table = pd.DataFrame({"size": [1.5, 2, 3], "colour": ["red", "blue", "red"]})
    for y in ([0, 1, 1], [1, 0, 1]):
        prepared = balq.prepare(fbal.Dataset(table, y))
        assert prepared.matrix.tolist() == [[1.5, 0, 1], [2, 1, 0], [3, 0, 1]]


def test_flare_asks_whether_a_flare_occurred_and_hides_the_counts():
    raw = fbal.load("flare")
    counts, prepared = raw.X[["C-class", "M-class", "X-class"]], balq.prepare(raw)
    assert prepared.target.tolist() == (counts.sum(axis=1) > 0).tolist()
    assert not set(counts) & set(prepared.X)


@pytest.mark.parametrize("learner", [Logistic(), LogisticRegression(), GaussianNB(), None])
def test_both_strategies_cross_validate_any_probabilistic_learner(learner):
    data = fbal.Dataset(StandardScaler().fit_transform(X), Y)
    options = {"seeds": 1, "folds": 3, "learner": learner, "metric": "roc_auc", "n_jobs": 1}
    runs = fbal.compare(data, ["balq", "batchbald"], 32, 16, initial=0, **options)
    means = runs.groupby(["acquired", "strategy"]).score.mean()
    assert (means[0] == 0.5).all()
    assert (means[32] > 0.8).all()


@pytest.mark.parametrize(
    ("data", "learner", "message"),
    [
        ("concrete", None, "balq is for two classes"),
        ("vehicle", None, "balq is for two classes"),
        ("vehicle", Logistic(), "use scikit-learn's LogisticRegression"),
        ("mammographic", Logistic(C=0), "C == 0, must be > 0"),
    ],
)
def test_it_says_what_it_cannot_do(data, learner, message):
    with pytest.raises(ValueError, match=message):
        fbal.compare(data, "balq", 3, initial=30, seeds=1, learner=learner, n_jobs=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"on": "car"}, "car has 4 labels"),
        ({"without": ["pool"]}, "without takes"),
        ({"budget": 200}, "Lower the budget"),
        ({"target": 98}, "target is a share"),
    ],
)
def test_bad_training_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        fbal.pretrain("balq", **SMALL | options)


def test_a_crossed_interval_covers_both_sources_of_chance():
    rng = np.random.default_rng(0)
    tables = [rng.normal(0, 3, (40, 1)) + rng.normal(size=5) for _ in range(1000)]
    covered = [low < 0 < high for _, low, high in map(crossed_interval, tables)]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)
    assert crossed_interval(tables[0][:, :1]) == interval(tables[0][:, 0])
