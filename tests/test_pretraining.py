"""The trainers learn known answers, repeat exactly, and resume."""

import sys

import numpy as np
import pytest
from references import transitions
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import fbal
from fbal.files import cache_folder
from fbal.methods import METHODS, dqn, dqn_released, lal, snapshots
from fbal.methods.lal import predict_gain
from fbal.training import Policy, history
from fbal.training.network import forward
from fbal.training.replay import Replay

SMALL = {"on": ["mammographic"], "episodes": 6, "budget": 5, "round": 2, "learner": fbal.Forest(10)}
SMALL |= {"progress": False, "n_jobs": 1}


def test_q_learning_finds_the_closed_form_values_of_a_chain():
    """Two states in a row. Action 1 pays 1 in the first, and action 0 pays 2 in the second."""
    settings = dqn_released.Settings(m=0, discount=0.5, updates=25, soft_update=0.1)
    rng, states, one_hot = np.random.default_rng(0), np.eye(4)[:2], np.eye(2)
    trainer = dqn_released.trainer(settings, rng)
    for episode in range(60):
        first, second = rng.integers(2, size=2)
        rewards = np.array([1.0 * first, 2.0 * (1 - second)])
        rows = transitions(states, one_hot[[first, second]], [one_hot] * 2, rewards)
        trainer.learn(episode, rows, rng)
    np.testing.assert_allclose(forward(trainer.weights, "q", states), [[1, 2], [2, 0]], atol=0.05)


def test_the_actor_finds_a_best_row_that_depends_on_the_state():
    recipe = dqn.SHIPPED_RECIPE | {"discount": 0}
    settings = dqn.Settings(m=0, episodes=80, learning_rate=0.005, **recipe)
    rng, states, best = np.random.default_rng(0), np.eye(4)[:2], np.array([0.55, 0.85])
    u = np.linspace(0.4, 1, 13)
    options, trainer = np.column_stack([u, u * (1 - u)]), dqn.trainer(settings, rng)
    for episode in range(settings.episodes):
        which, taken = rng.integers(2, size=20), rng.choice(options, 20)
        rewards = -5 * abs(taken[:, 0] - best[which])
        trainer.learn(episode, transitions(states[which], taken, [options] * 20, rewards), rng)
    np.testing.assert_allclose(forward(trainer.weights, "actor", states)[:, 0], best, atol=0.03)


@pytest.mark.parametrize("kind", ["dqn", "dqn-released", "lal"])
def test_pretraining_learns_to_bisect_a_threshold(kind):
    """With one clean threshold, rows that the forest is sure of teach it nothing."""
    x = np.random.default_rng(0).random((900, 1))
    data, forest = fbal.Dataset(x, x[:, 0] > 0.5), fbal.Forest(30)
    extra = {"leaf": 20} if kind == "lal" else {"discount": 0, "updates": 8, "anneal": True}
    policy = fbal.pretrain(
        kind, data, 200, 3, initial=6, learner=forest, n_jobs=1, progress=False, **extra
    )
    strategies = ["random", "uncertainty", policy]
    runs = fbal.compare(data, strategies, 3, initial=6, seeds=60, learner=forest, n_jobs=1)
    summary = fbal.summarize(runs).set_index("strategy")
    assert summary.low["uncertainty"] > 0
    share = 0.4 if kind == "lal" else 0.6  # its 600 examples make a coarse forest
    assert summary.gain[kind] > share * summary.gain["uncertainty"]


@pytest.mark.parametrize("kind", ["dqn", "lal", "pacer"])
def test_an_interrupted_training_resumes_with_the_same_result(kind, monkeypatch):
    owner = METHODS[kind]
    small = SMALL | {"dqn": {}, "lal": {"leaf": 5}, "pacer": {"learner": None}}[kind]
    whole, played, real = fbal.pretrain(kind, **small), [], owner.play_episode

    def fragile(*arguments):
        played.append(arguments[-1])
        if played == [0, 1, 2, 3, 4, 5]:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(history, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(owner, "play_episode", fragile)
    with pytest.raises(KeyboardInterrupt):
        fbal.pretrain(kind, **small)
    resumed = fbal.pretrain(kind, **small)
    assert played[6:] == [4, 5]
    assert resumed.digest == whole.digest
    np.testing.assert_array_equal(resumed.history["start"], whole.history["start"])


def test_the_seed_decides_the_policy_and_the_workers_do_not():
    policy = fbal.pretrain("dqn", **SMALL)
    assert fbal.pretrain("dqn", **SMALL | {"n_jobs": 2}).digest == policy.digest
    other = fbal.pretrain("dqn", **SMALL, seed=1)
    assert not np.allclose(other.weights["actor.0.weight"], policy.weights["actor.0.weight"])
    earlier = snapshots(policy)
    assert earlier[6].digest == policy.digest != earlier[1].digest


@pytest.mark.parametrize("kind", ["dqn", "dqn-released", "lal", "balq"])
def test_the_papers_own_learner_can_be_trained_for(kind):
    extra = {"lal": {"leaf": 2}, "balq": {"warm_up": 0}}.get(kind, {})
    learner = RandomForestClassifier(3)
    policy = fbal.pretrain(kind, **SMALL | {"episodes": 2, "learner": learner}, **extra)
    assert policy.settings["learner"] == repr(learner)
    assert len(policy.history["loss"]) == 2


def test_a_failure_after_the_last_episode_keeps_the_checkpoint(monkeypatch):
    monkeypatch.setattr(history, "CHECKPOINT_SECONDS", 0)
    with monkeypatch.context() as patch:
        patch.setattr(Policy, "__init__", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            fbal.pretrain("dqn", **SMALL)
    monkeypatch.setattr(dqn, "spend_budget", lambda *_: pytest.fail("It played again."))
    assert len(fbal.pretrain("dqn", **SMALL).history["loss"]) == 6
    assert not list(cache_folder("checkpoints").iterdir())


def test_training_without_pytorch_names_the_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "fbal.training.descent", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ModuleNotFoundError, match=r"\[train\]"):
        fbal.pretrain("dqn", **SMALL)


def test_a_budget_of_one_can_be_trained_for():
    assert fbal.pretrain("dqn", **SMALL | {"budget": 1}).settings["budget"] == 1


def test_lal_predicts_as_scikit_learns_forest_does():
    rng = np.random.default_rng(0)
    inputs, gain = rng.random((300, 5)), rng.random(300)
    trainer = lal.trainer(lal.Settings(episodes=3, trees=7, leaf=5), rng)
    trainer.learn(0, {"inputs": inputs, "gain": gain}, rng)
    arrays = map(trainer.finish().get, ["roots", "feature", "value", "right"])
    forest = RandomForestRegressor(7, min_samples_leaf=5, max_features=0.5)
    expected = (
        forest.set_params(random_state=trainer.forest.random_state)
        .fit(inputs, gain)
        .predict(inputs)
    )
    np.testing.assert_allclose(predict_gain(inputs.astype(np.float32), *arrays), expected)


def test_the_options_span_the_pool():
    points = np.random.default_rng(0).random((500, 2))
    options = points[dqn.spanning_options(points)]
    assert {points[:, 1].min(), points[:, 1].max()} <= set(options[:, 1])
    assert np.diff(np.sort([0, *options[:, 0], 1])).max() < 2 / 32


def test_the_replay_keeps_the_latest_rows():
    replay = Replay(5)
    for start in (0, 3, 6):
        replay.add({"x": np.arange(start, start + 3)})
    assert sorted(replay.arrays["x"]) == [4, 5, 6, 7, 8]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "margin"}, "Cannot pre-train 'margin'"),
        ({"episode": 3}, "no setting episode"),
        ({"episodes": 0}, "episodes must be a whole number"),
        ({"budget": 600}, "Lower the budget"),
        ({"without": ["obb"]}, "without takes"),
        ({"warm_up": 6}, "would end before its first update"),
        ({"kind": "lal"}, "30 examples cannot fill two leaves"),
        ({"discount": object()}, "A setting is a number"),
        ({"on": []}, "on is empty"),
        ({"on": ["concrete"]}, "needs a regressor"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fbal.pretrain(**{"kind": "dqn"} | SMALL | options)
