import os

import numpy as np
import pytest

from fbal.datasets import published

SMALL = {"strategies": ["random", "uncertainty", "dqn"], "seeds": 4, "trees": 100}
needs_files = pytest.mark.skipif(
    "FBAL_DATA_DIR" not in os.environ, reason="needs downloaded files: FBAL_DATA_DIR"
)


@pytest.fixture(scope="module")
def car(run_chapter):
    return run_chapter("label_column", datasets=["car"], **SMALL)


def test_the_column_lifts_every_strategy(car):
    accuracy = car["accuracy"]["car"]
    for strategy in SMALL["strategies"]:
        effect, low, _ = car["effects"]["car"][strategy]
        without, given = accuracy[strategy], accuracy[f"{strategy} with label"]
        assert without < 90 < given, strategy
        assert effect == pytest.approx(given - without)
        assert low > 0


def test_the_leads_follow_from_the_accuracies(car):
    own = car["accuracy"]["car"]
    for setup, policy, rivals in [
        ("policy only", "dqn with label", ["random", "uncertainty"]),
        ("both sides", "dqn with label", ["random with label", "uncertainty with label"]),
        ("neither", "dqn", ["random", "uncertainty"]),
    ]:
        expected = own[policy] - np.mean([own[rival] for rival in rivals])
        assert car["leads"][f"car dqn {setup}"] == pytest.approx(expected)


@needs_files
@pytest.mark.parametrize(("dataset", "name"), [("google", "google"), ("tripadvisor", "trip")])
def test_the_quoted_figures_are_those_of_the_authors_files(car, dataset, name):
    files = {"random": "random", "uncertainty": "us", "qbc": "qbc", "lal": "lal"}
    theirs = {rule: published(f"{file}_{name}_include.csv")[99] for rule, file in files.items()}
    runs = [f"ral_multi_class_log_{name}_episode_{number}_weight_1.csv" for number in range(2, 7)]
    theirs["proposed"] = np.mean([published(run)[-1] for run in runs])
    assert car["authors"][dataset] == {rule: round(100 * own, 1) for rule, own in theirs.items()}


@needs_files
def test_tripadvisor_gains_its_reported_lead_and_matches_white_wine(run_chapter):
    found = run_chapter("label_column", datasets=["tripadvisor"], **SMALL)
    effect, _, _ = found["effects"]["tripadvisor"]["uncertainty"]
    assert effect == pytest.approx(8.9, rel=0.4)
    assert found["findings"]["tripadvisor dqn neither"] == "fails"
    counts = found["matches"]["tripadvisor"]
    assert (counts["rows"], counts["match"], counts["shuffled"]) == (980, 980, 0)
