"""The benchmark runs, and measures the real loop. No assertion here depends on a time."""

import pytest

import fbal


def test_the_timed_work_is_the_real_work(run_chapter):
    small = {"datasets": ["car"], "unseen": ["wdbc"], "budget": 4, "trees": 8, "seeds": 1}
    values = run_chapter("cost", **small, episodes=2, rows=600, oracle_pool=6, libraries=[])
    runs = fbal.compare("car", "dqn", 1, seeds=1, learner=fbal.Forest(8))
    assert values["step_results"]["car"] == runs.score[1]
    assert values["jobs"]["start"] == fbal.compare("car", "dqn", seeds=1).score.iloc[-1]
    assert values["accuracy_gap"] == pytest.approx(0, abs=4)
    assert values["update_is_fresh_fit"]
    assert values["T8a-verdict"] == values["T8b-verdict"] == "undecided"  # one query, no interval
