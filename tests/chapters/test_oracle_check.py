from itertools import combinations

import numpy as np
import pytest
from scipy.stats import hypergeom

import fbal
from fbal.datasets.splits import hold_out
from fbal.lab.statistics import crossed_interval
from fbal.loop import play

SIZES = {"seeds": 3, "pool": 7, "budget": 2, "initial": 6, "test": 100}


@pytest.fixture(scope="module")
def chapter(run_chapter):
    training = {"policies": 2, "episodes": 10, "policy_trees": 10}
    return run_chapter("oracle_check", datasets={"vehicle": 20}, **SIZES, **training)


def brute_force(seed):
    """[subset, (test, fresh)] accuracy in percent, each from a forest given the subset at once."""
    data = fbal.load("vehicle")
    whole = hold_out(len(data.y), 6, 100, np.random.default_rng(seed))
    options = {"batch": 2, "learner": fbal.Forest(20), "seed": seed}

    def score(places, test):
        split = whole._replace(pool=whole.pool[:7], test=test)
        *_, last = play(data, split, lambda view, n: view.pool[list(places)], 2, **options)
        return 100 * last.score

    subsets = combinations(range(7), 2)
    return np.array([[score(s, whole.test), score(s, whole.pool[7:])] for s in subsets])


def test_the_oracle_and_random_agree_with_brute_force(chapter):
    on_test, on_fresh = np.transpose([brute_force(seed) for seed in range(3)], (2, 0, 1))
    best = on_test == on_test.max(axis=1, keepdims=True)
    oracle, random = (chapter["means"]["vehicle"][who] for who in ("oracle", "random"))
    assert chapter["subsets"] == 21
    assert chapter["ties"]["vehicle"] == best.sum(axis=1).tolist()
    assert oracle["accuracy"] == pytest.approx(on_test.max(axis=1).mean())
    assert oracle["fresh"] == pytest.approx(on_fresh.mean(axis=1, where=best).mean())
    assert random["accuracy"] == pytest.approx(on_test.mean())
    assert random["hit"] == pytest.approx(100 * best.mean())
    assert random["rank"] == pytest.approx(50)
    assert random["All best"] == pytest.approx(100 * 2 / 7, abs=10)  # 60 draws


def test_no_strategy_beats_the_oracle(chapter):
    assert chapter["least_gap"] == 0
    assert chapter["hits_agree"]


def test_the_verdicts_rest_on_the_tables(chapter):
    policies = [chapter["means"]["vehicle"][who] for who in ("dqn", "dqn-own")]
    gaps, leads = np.array(chapter["gaps"]), np.array(chapter["leads"])
    assert gaps[:, 0] == pytest.approx([policy["gap"] for policy in policies])
    assert leads[:, 0] == pytest.approx([policy["All best"] - 100 * 2 / 7 for policy in policies])
    assert (chapter["T6-verdict"] == "reproduced") == (gaps[:, 2].min() <= 1)
    assert (chapter["T7-verdict"] in ("reproduced", "partly")) == (leads[:, 1].max() > 0)


def test_the_intervals_cover_the_luck_of_training(chapter):
    single = np.array(chapter["single_gaps"])
    assert single.shape == (3, 2)
    assert chapter["gaps"][1] == pytest.approx(crossed_interval(single, comparisons=2))


def test_the_chance_of_the_papers_match_rate(chapter):
    shared = hypergeom(25, 5, 5).rvs((100_000, 5), random_state=0).sum(axis=1)
    assert chapter["by_luck"] == pytest.approx(np.mean(shared >= 8), abs=0.004)
