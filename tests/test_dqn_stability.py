"""The DQN's default recipe, the shipped one, and the positive control."""

import numpy as np
import pytest
import torch

import fbal
from fbal.book import control, fixed_action, full_policies, results, untrained_policy
from fbal.book.policies import has_settings_of
from fbal.datasets import default_split
from fbal.loop import play
from fbal.methods import dqn, snapshots
from fbal.training import forward
from fbal.training.replay import Replay, Trajectory
from fbal.training.settings import LEARN, START

TWO_CLASSES = np.array([[0.5, 0], [1, 0.25]])


@pytest.fixture
def empty_store(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "RESULTS", tmp_path / "results")
    monkeypatch.setenv("FBAL_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("FBAL_STORE", raising=False)


@pytest.mark.parametrize(("name", "least_u"), [("synthetic-b", 0.1), ("concrete", 0.5)])
def test_the_grid_covers_every_point_that_a_row_can_have(name, least_u):
    data = fbal.load(name)
    grid = dqn.grid_options(dqn.action_range(data))
    np.testing.assert_allclose([grid.min(axis=0), grid.max(axis=0)], [[least_u, 0], [1, 0.25]])
    view = next(play(data, default_split(data, 0), fixed_action(0, 0), 1)).view
    points = dqn.actions(view.model, view.pool)
    assert (points >= grid.min(axis=0) - 1e-6).all()
    assert (points <= grid.max(axis=0) + 1e-6).all()


def test_the_dueling_critic_is_the_value_on_average_in_numpy_and_in_pytorch():
    rng = np.random.default_rng(0)
    shapes = dqn.initial_weights(dqn.Settings(), rng)
    weights = {name: rng.normal(size=array.shape) for name, array in shapes.items()}
    states, options = rng.random((5, 10)), np.tile(dqn.REFERENCE, (5, 1, 1))
    q = dqn.dueling_critic(weights, states, options)
    assert (q.std(axis=1) > 0.1).all()
    np.testing.assert_allclose(q.mean(axis=1), forward(weights, "value", states)[:, 0])
    tensors = {name: torch.from_numpy(array) for name, array in weights.items()}
    same = dqn.dueling_critic(tensors, torch.from_numpy(states), torch.from_numpy(options))
    np.testing.assert_allclose(same, q)


def test_the_actor_finds_a_best_point_that_depends_on_the_state_and_pays_off_later():
    """The first action decides which of two states follows, and only one of those pays."""
    settings = dqn.Settings(m=0, episodes=150, learning_rate=0.01, minibatch=64, soft_update=0.1)
    rng, states = np.random.default_rng(0), np.eye(4)
    trainer, grid = dqn.trainer(settings, rng), dqn.grid_options(TWO_CLASSES)
    for episode in range(settings.episodes):
        plays = []
        for which, (u, var) in zip(rng.integers(2, size=10), rng.choice(grid, 10), strict=True):
            pays = u > 0.75 if which else u < 0.75
            trajectory = Trajectory()
            trajectory.note(states[which], np.array([u, var]), TWO_CLASSES)
            trajectory.note(states[2 + pays], rng.choice(grid), TWO_CLASSES)
            plays.append(trajectory.transitions(np.array([0.0, pays])))
        rows = {name: np.concatenate([own[name] for own in plays]) for name in plays[0]}
        trainer.learn(episode, rows, rng)
    low, high = forward(trainer.weights, "actor", states[:2])[:, 0]
    assert low < 0.75 < high


def test_the_shipped_recipe_replays_the_start_of_the_shipped_training():
    shipped, settings = fbal.load_policy("dqn"), dqn.Settings(**dqn.SHIPPED_RECIPE)
    assert not has_settings_of({}, shipped)
    trainer, data = dqn.trainer(settings, settings.stream(START)), fbal.load("synthetic-a")
    experience, log = dqn.play_episode(trainer.weights, data, None, settings, 0)
    loss = trainer.learn(0, experience, settings.stream(LEARN, 0))
    assert log["gain"] == pytest.approx(shipped.history["gain"][0])
    assert loss == pytest.approx(shipped.history["loss"][0], rel=1e-5)


@pytest.mark.parametrize("n_rows", [3, 7])
def test_a_checkpoint_holds_only_the_filled_rows_of_the_replay(n_rows):
    replay, restored = Replay(5), Replay(5)
    for row in range(n_rows):
        replay.add({"x": np.array([row + 1])})
    assert len(replay.state()["x"]) == min(n_rows, 5)
    restored.restore(replay.state())
    for each in (replay, restored):
        each.add({"x": np.array([99])})
    np.testing.assert_array_equal(restored.arrays["x"], replay.arrays["x"])


def test_a_stored_training_is_the_plain_one_with_snapshots_of_its_actor_alone(empty_store):
    policy = full_policies("synthetic-b", trainings=1, episodes=2, trees=5)["synthetic-b/0"]
    forest = fbal.Forest(5, max_depth=10)
    plain = fbal.pretrain("dqn", "synthetic-b", 2, learner=forest, n_jobs=1, progress=False)
    assert policy.digest == plain.digest
    first = snapshots(policy)[1].weights
    assert set(first) == {name for name in plain.weights if name.startswith("actor.")}
    for name, array in first.items():
        np.testing.assert_allclose(array, snapshots(plain)[1].weights[name], rtol=1e-6)


def test_the_control_passes_the_best_action_and_fails_a_bad_one(monkeypatch):
    small = {"CANDIDATES": [(1, 0), (0.5, 0.25), (0.9, 0)], "FINALISTS": 2, "STARTS": (10,)}
    small |= {"FIRST_HEAT": range(1), "SECOND_HEAT": range(1, 3), "TEST": range(3, 7)}
    for name, value in small.items():
        monkeypatch.setattr(control, name, value)
    monkeypatch.setenv("FBAL_STORE", "off")
    rivals = {"best": fixed_action(0.5, 0.25), "surest": fixed_action(1, 0)}
    rivals |= {"untrained": untrained_policy(0)}
    best_action, table = control.positive_control("synthetic-a", rivals, trees=20, n_jobs=1)
    assert best_action == (0.5, 0.25)
    assert table.gap["best"] == 0
    assert table.passes["best"]
    assert table.high["surest"] < 0
    assert not table.passes["surest"]
