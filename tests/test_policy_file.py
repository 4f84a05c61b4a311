import json
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest

import fbal
from fbal.methods import METHODS
from fbal.training import policy as policy_module

SAMPLES = Path(__file__).parent / "samples"


def picks(policy):
    runs = fbal.compare("car", policy, 4, seeds=1, learner=fbal.Forest(20))
    return np.concatenate(runs.rows).tolist()


@pytest.mark.parametrize("name", ["dqn", "lal"])
def test_a_saved_policy_comes_back_whole(name, tmp_path):
    policy = fbal.load_policy(name)
    policy.save(tmp_path / "mine.safetensors")
    loaded = fbal.load_policy(tmp_path / "mine.safetensors")
    assert loaded.settings == policy.settings
    np.testing.assert_equal(loaded.history, policy.history)
    assert picks(loaded) == picks(name)


def test_format_1_always_opens():
    policy = fbal.load_policy(SAMPLES / "policy-format-1.safetensors")
    assert (policy.kind, policy.settings["on"], len(policy.history["gain"])) == ("dqn", ["pima"], 2)
    assert policy.weights["actor.0.weight"].shape == (10, 16)
    assert len(set(picks(policy))) == 4


@pytest.mark.parametrize(
    "path",
    sorted(SAMPLES.glob("policies-*/*.safetensors")),
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_every_releases_policies_pick_as_they_did(path):
    """Each sample was trained by its release, and `picks.json` is what that release picked."""
    policy = fbal.load_policy(path)
    runs = fbal.compare("wdbc", policy, 12, 3, seeds=1, learner=fbal.Forest(300))
    expected = json.loads(path.with_name("picks.json").read_bytes())[policy.kind]
    assert np.concatenate(runs.rows.tolist()).tolist() == expected


def test_the_latest_samples_have_every_kind():
    latest = max(SAMPLES.glob("policies-*"))
    assert {path.stem for path in latest.glob("*.safetensors")} == METHODS.keys()


def test_a_policy_can_be_copied_as_scikit_learn_copies_parameters():
    assert picks(deepcopy(fbal.load_policy("dqn"))) == picks("dqn")


def flip_a_weight(content):
    place = content.index(fbal.load_policy("dqn").weights["actor.0.weight"].tobytes(), 0)
    while (later := content.find(content[place : place + 64], place + 1)) > 0:
        place = later  # the last snapshot in the log holds the same numbers
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


@pytest.mark.parametrize(
    "damage", [lambda c: b"", lambda c: c[:-9], lambda c: b"name,age\n" * 9, flip_a_weight]
)
def test_a_damaged_file_is_named(damage, tmp_path):
    (tmp_path / "bad.safetensors").write_bytes(damage(fbal.load_policy("dqn").to_bytes()))
    with pytest.raises(ValueError, match=r"bad\.safetensors is damaged"):
        fbal.load_policy(tmp_path / "bad.safetensors")


def test_a_newer_format_asks_for_an_upgrade(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(policy_module, "FORMAT", 99)
        fbal.load_policy("dqn").save(tmp_path / "new.safetensors")
    with pytest.raises(ValueError, match="newer fbal"):
        fbal.load_policy(tmp_path / "new.safetensors")


def test_a_missing_file_lists_the_shipped_ones():
    with pytest.raises(FileNotFoundError, match="dqn-released"):
        fbal.load_policy("nowhere.safetensors")


def test_the_shipped_policies_are_what_the_book_says():
    for name, source in [("dqn", "synthetic-a"), ("dqn-b", "synthetic-b")]:
        policy = fbal.load_policy(name)
        assert (policy.kind, policy.settings["on"]) == ("dqn", [source])
        assert (len(policy.history["gain"]), policy.settings["budget"]) == (5000, 100)
        assert policy.settings["learner"] is None  # the default: the paper's 500 trees
