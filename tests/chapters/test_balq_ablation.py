import numpy as np
import pytest

import fbal
from fbal.methods.balq import LEARNER, prepare

SMALL = {"targets": ["twonorm", "chess"], "training_sets": ["flare", "wdbc"], "training_seeds": 1}
SMALL |= {"short_episodes": 130, "repeats": 4, "shuffles": 1, "budget": 12}
SMALL |= {"tuning_labels": 90, "tuning_episodes": 20}


@pytest.fixture(scope="module")
def recorded(run_chapter):
    return run_chapter("balq_ablation", **SMALL)


def test_transfer_is_the_paired_gain_over_random(recorded):
    options = {"seeds": 4, "pool": 500, "learner": LEARNER, "metric": "roc_auc", "n_jobs": 1}
    sets = [prepare(fbal.load(name)) for name in SMALL["targets"]]
    runs = fbal.compare(sets, ["random", "balq"], 12, 3, 0, **options)
    gain = 100 * fbal.summarize(runs).query("strategy == 'balq'").set_index("dataset").gain
    assert recorded["by_set"] == pytest.approx(gain[SMALL["targets"]].to_dict())
    assert recorded["b3"][1][0] == pytest.approx(gain["all sets"])


def test_every_ablation_picks_other_rows(recorded):
    gains = [(recorded["mushroom"][name], gain) for name, gain in recorded["suite"].items()]
    assert len(set(gains)) == len(gains)


def test_the_two_farthest_rules_agree_only_on_batches_of_one(recorded):
    _, at_once, in_turn, _ = np.array(recorded["sizes"])
    assert (at_once == in_turn).tolist() == [True, False, False] * 2


def test_tuning_changes_the_policy_and_one_seed_decides_nothing(recorded):
    assert recorded["free"][0] != 0
    assert recorded["B4-verdict"] == "undecided"
