import os

import numpy as np
import pytest

from fbal.datasets import published
from fbal.methods.dqn_released import wrapped_votes

pytestmark = pytest.mark.skipif(
    "FBAL_DATA_DIR" not in os.environ, reason="needs the authors' result files: FBAL_DATA_DIR"
)
LABELS = 4


@pytest.fixture(scope="module")
def found(run_chapter):
    small = {"datasets": ["car", "tripadvisor"], "labels": LABELS, "other_weights": [5]}
    return run_chapter("exact_replay", synthetic_splits=1, **small)


def test_plain_scikit_learn_gives_the_figure_that_the_page_quotes(found):
    assert found["car_start"] == pytest.approx(0.674)
    assert found["car_start"] == pytest.approx(published("us_car_include.csv")[0])


def test_the_page_counts_votes_as_the_package_does(found):
    predictions = np.array([list(map(int, row)) for row in found["few_votes"]])
    votes = predictions[:, :, None] == np.arange(4)  # rows, trees, classes
    counts, by_every_tree = votes.sum(axis=1), votes.any(axis=0).all(axis=0)
    assert counts.max() > 255
    assert 0 < by_every_tree.sum() < 4
    assert found["few_agreements"] == wrapped_votes(counts, by_every_tree).tolist()


def test_every_number_matches_with_the_features_of_the_code(found):
    a_set = 5 * LABELS + 2 * (LABELS + 1)  # five runs of the policy, and two baselines' means
    assert found["replay_matched"] == found["replay_compared"] == 2 * a_set
    assert found["constant_runs"] == found["policy_runs"] == 10
    assert found["R-verdict"] == "reproduced"


def test_the_other_reading_of_the_features_does_not_match(found):
    for control in ["tripadvisor action 0", "tripadvisor-with-label uncertainty"]:
        assert found["matches"][control]["matched"] < found["matches"][control]["numbers"]


def test_an_action_is_identified_at_some_steps_and_not_at_others(found):
    assert 0 < found["identified_steps"] < found["policy_steps"] == 10 * LABELS


def test_the_search_finds_the_other_action(found):
    recovered = {(own["dataset"], own["split"]): own["actions"] for own in found["recovered"]}
    assert recovered["tripadvisor-with-label", 1] == "1" * LABELS
    assert 0 < len(recovered) == found["departing_files"] < found["other_files"] == 10


def test_the_files_of_figure_2_are_constant_actions(found):
    actions = [own["actions"] for own in found["figure_2"]]
    assert actions == [action * LABELS for action in "00110010"]


def test_the_lead_is_that_in_the_authors_files(found):
    runs = [f"ral_multi_class_log_trip_episode_{number}_weight_1.csv" for number in range(2, 7)]
    proposed = np.mean([published(run)[LABELS - 1] for run in runs])
    rivals = np.mean([published(f"{rule}_trip_include.csv")[LABELS] for rule in ["us", "qbc"]])
    lead, _, _ = found["leads"]["tripadvisor as published"]
    assert lead == pytest.approx(100 * (proposed - rivals))


def test_table_3_is_replayed_as_printed(found):
    table, policy = found["table_3"], "action 0, with the label, 4 rows"
    assert (table["picks matched"], table["scores matched"]) == (25, 20)
    assert [table["oracle"], table[policy], table["random"]] == pytest.approx([93.6, 93.6, 91.6])
    assert found["table_3_sd"][policy] == pytest.approx(2.792, abs=0.001)
    # The printed match rates, 32% and 16% of 25 picks; and the policy's rate in rows.
    assert (table["positions shared"], table["random shares"], table["policy shares"]) == (8, 4, 9)
