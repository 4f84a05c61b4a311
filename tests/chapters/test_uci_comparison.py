"""The book's main regression test: the whole comparison, on Car."""

import pytest

PINNED_GAINS = {
    "uncertainty": 0.261,
    "margin": 4.59525,
    "qbc": 1.3425,
    "lal": 2.53,
    "dqn": 2.91275,
    "dqn_released": 1.4395,
}


@pytest.fixture(scope="module")
def found(run_chapter):
    small = {"seeds": 8, "trees": 100, "traced_seeds": 1, "library_seeds": 1, "library_budget": 5}
    short = {"trainings": 2, "episodes": 1, "short_trees": 10}
    strategies = ["random", *(name.replace("_", "-") for name in PINNED_GAINS)]
    return run_chapter("uci_comparison", datasets=["car"], strategies=strategies, **small, **short)


def test_the_plain_baselines_land_near_the_authors(found):
    # With the label as a feature both would be far above, and with no refit far below.
    assert set(found["gaps"]["car"]) == {"random", "uncertainty"}
    assert found["largest_gap"] < 5


def test_doubtful_rows_beat_random_ones(found):
    final = found["final"]
    assert final["random"] + 1 < final["uncertainty"] < final["margin"] < 92
    assert 0 < found["gain_margin_low"] < found["gain_margin"] < found["gain_margin_high"]


def test_each_strategy_is_the_one_that_was_published(found):
    """Runs are exact under a seed, so any other rule or policy file moves its figure."""
    gains = {name: found[f"gain_{name}"] for name in PINNED_GAINS}
    assert gains == pytest.approx(PINNED_GAINS, abs=1e-6)


def test_the_policy_finds_the_boundary_at_home_but_not_among_four_classes(found):
    home, car = found["picks"]["synthetic-a"], found["picks"]["car"]
    assert home["least"] >= 0.5 > car["least"]
    assert 0.5 < home["asked"] < 0.65
    assert car["picked"] == pytest.approx(car["asked"], abs=0.03)
    assert home["closer"] < 10 < car["closer"]


def test_the_verdicts_follow_the_stated_rule(found):
    assert found["T3-verdict"] == "undecided"  # neither of its sets was run
    rows = {row["against"]: row for row in found["T4-comparisons"] if row["policy"] == "shipped"}
    assert list(rows) == ["random", "uncertainty", "qbc", "lal"]
    assert rows["random"]["gain"] == pytest.approx(found["gain_dqn"])
    assert rows["random"]["low"] < found["gain_dqn_low"]  # 16 comparisons, against 6
    assert rows["qbc"]["gain"] == pytest.approx(found["gain_dqn"] - found["gain_qbc"])
    # The paper says "worse". One interval lies above zero, and the others reach below -1.
    assert [row["result"] for row in rows.values()] == ["fails", "open", "open", "open"]
    assert "Alone it gives “not reproduced”" in found["T4-ours"]


def test_the_shipped_policy_cannot_settle_a_claim_alone(found):
    rows = {row["against"]: row for row in found["T4-comparisons"] if row["policy"] == "short"}
    assert len(set(found["short_gains"])) == 2
    assert rows["random"]["gain"] == pytest.approx(sum(found["short_gains"]) / 2)
    assert rows["random"]["result"] == "open"  # two training seeds give a wide interval
    assert found["T4-verdict"] == "undecided"


def test_both_forests_agree_on_the_same_random_rows(found):
    ours, theirs = found["forests"]["fbal"], found["forests"]["scikit-learn"]
    assert list(ours) == list(theirs) == ["random", "margin", "dqn"]
    assert ours["random"] == pytest.approx(theirs["random"], abs=4)
