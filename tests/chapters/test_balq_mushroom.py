import numpy as np
import pytest

import fbal
from fbal.methods.balq import LEARNER, Settings, labels_needed, prepare

SMALL = {"budget": 15, "folds": 4, "shuffles": 1, "goal": 0.85}
SMALL |= {"training_seeds": 2, "episodes": 140, "trials": 16}
SMALL |= {"training_sets": ["flare", "pima"]}  # the withdrawn one must be left out, and not crash


@pytest.fixture(scope="module")
def recorded(run_chapter):
    return run_chapter("balq_mushroom", **SMALL)


@pytest.fixture(scope="module")
def curves():
    """{strategy: [fold, batch]}, outside the notebook."""
    options = {"seeds": 1, "folds": 4, "learner": LEARNER, "metric": "roc_auc", "n_jobs": 1}
    names = ["random", "uncertainty", "balq"]
    runs = fbal.compare(prepare(fbal.load("mushroom")), names, 15, 3, 0, **options)
    return dict(zip(names, runs.score.to_numpy().reshape(3, 4, 6)[..., 1:], strict=True))


def test_the_table_matches_the_curves(recorded, curves):
    for name, folds in curves.items():
        needed = [min(3 + 3 * np.flatnonzero(fold >= 0.85), default=np.inf) for fold in folds]
        assert recorded["median"][name] == np.median(needed)
        assert recorded["auc"][name] == pytest.approx(100 * folds.mean())


def test_b1_is_the_mean_policy_less_the_baseline(recorded):
    auc = recorded["auc"]
    for name, row in recorded["b1"].items():
        assert row["gain"] == pytest.approx((auc["balq"] + auc["balq 1"]) / 2 - auc[name])
        assert row["low"] < row["gain"] < row["high"]


def test_b2_favours_balq_more_against_a_baseline_that_strays_more(recorded, curves):
    stray = {name: 100 * abs(folds - folds.mean(axis=0)).mean() for name, folds in curves.items()}
    gap = recorded["b2"]["random"]["gain"] - recorded["b2"]["uncertainty"]["gain"]
    assert gap == pytest.approx(stray["random"] - stray["uncertainty"])


def test_the_worked_example_starts_with_an_empty_buffer(recorded):
    to_buffer, values = np.array(recorded["picks"]).T[2:]
    assert to_buffer[0] == Settings().empty != to_buffer[1]
    assert (values < -1).all()


def test_the_labels_saved_are_measured_on_the_same_episodes(recorded):
    data, policy = prepare(fbal.load("flare")), fbal.load_policy("balq")
    rngs = map(np.random.default_rng, range(16))
    labels = np.mean([labels_needed(policy, data, None, Settings(), rng) for rng in rngs])
    assert recorded["saved"]["balq"] == pytest.approx(recorded["random_length"] - labels)


def test_the_table_of_scalings_ends_with_batchbald_on_columns_left_alone(recorded):
    options = {"seeds": 2, "pool": 500, "learner": LEARNER, "metric": "roc_auc", "n_jobs": 1}
    runs = fbal.compare(prepare(fbal.load("flare")), "batchbald", 45, 3, 0, **options)
    standardised, alone = np.array(recorded["scalings"])[:, -1]
    assert standardised != alone == pytest.approx(100 * runs[runs.acquired > 0].score.mean())
