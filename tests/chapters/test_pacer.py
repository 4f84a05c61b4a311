import pytest

import fbal

SMALL = {"budget": 30, "seeds": 4, "trees": 50, "episodes": 6, "side_seeds": 1, "side_trees": 20}
SIDES = {"other_budgets": [7], "batches": [5], "rivals": ["CoreSet"], "pools": [2000]}
SETS = {"final_sets": ["wdbc"], "regression_sets": ["concrete"]}


def test_pacer_leads_on_sets_that_it_has_not_seen(run_chapter):
    values = run_chapter(
        "pacer", datasets=["penbased", "banana", "segment"], **SMALL | SIDES | SETS
    )
    gains = values["gains"]
    assert gains["pacer"] > gains["margin"] + 3
    assert gains["pacer"] > max(gains["dqn"], gains["lal"], gains["CoreSet"])
    assert values["trained_on"][0] == ["banana", "segment"]  # never the set that it is scored on
    assert values["adds"]["the reach"] > 1
    assert values["refits"]["scikit-learn's forest"] > 3
    assert values["regression"]["random"] > 0
    assert values["final_gains"]["pacer"] == pytest.approx(2.306, abs=1e-3)  # the shipped weights

    # The headline is the shipped policy's gain in the first paper's setting.
    options = {"seeds": 4, "learner": fbal.Forest(50, max_depth=6), "n_jobs": 1}
    summary = fbal.summarize(fbal.compare("wdbc", ["random", "pacer"], 30, **options))
    assert values["paper_gain"] == pytest.approx(100 * summary.gain.iloc[-1])
