"""What every strategy promises. A new rule or shipped policy is picked up by its name."""

import numpy as np
import pytest
from sklearn.datasets import make_classification

import fbal
from fbal.datasets.splits import hold_out
from fbal.loop import play
from fbal.methods import names, resolve

X, Y = make_classification(160, 5, n_informative=3, random_state=0)
FOREST = fbal.Forest(n_estimators=25)

pytestmark = pytest.mark.parametrize("strategy", names())


def split_of(initial=8):
    return hold_out(len(Y), initial, 40, np.random.default_rng(0))


def picks(strategy, budget, y=Y, features=X, initial=8, **options):
    data = fbal.Dataset(features, y)
    steps = play(data, split_of(initial), resolve(strategy), budget, learner=FOREST, **options)
    return [step.rows.tolist() for step in steps][1:]


@pytest.mark.parametrize(("batch", "sizes"), [(1, [1] * 7), (3, [3, 3, 1]), (9, [7])])
def test_it_spends_exactly_the_budget(strategy, batch, sizes):
    assert [len(rows) for rows in picks(strategy, 7, batch=batch)] == sizes


def test_it_can_empty_the_pool_without_repeating_a_row(strategy):
    pool = split_of().pool
    assert sorted(np.concatenate(picks(strategy, len(pool), batch=3))) == sorted(pool)


def test_it_repeats_under_a_seed(strategy):
    assert picks(strategy, 12, seed=3) == picks(strategy, 12, seed=3)


def test_it_starts_from_no_labels(strategy):
    assert len(set(np.concatenate(picks(strategy, 8, initial=0, batch=2)))) == 8


def test_it_copes_with_one_class(strategy):
    y = np.zeros(len(Y), int)
    y[split_of().test[::2]] = 1
    assert len(set(np.concatenate(picks(strategy, 6, y=y)))) == 6


def test_it_copes_with_identical_rows(strategy):
    assert len(set(np.concatenate(picks(strategy, 6, features=np.ones_like(X), batch=2)))) == 6


def test_it_is_blind_to_hidden_labels_and_test_rows(strategy):
    honest, split, rng = picks(strategy, 10), split_of(), np.random.default_rng(1)
    hidden = np.setdiff1d(np.arange(len(Y)), [*split.initial, *np.concatenate(honest)])
    y, features = Y.copy(), X.copy()
    y[hidden] = rng.integers(2, size=len(hidden))
    features[split.test] = rng.normal(size=(len(split.test), X.shape[1])) * 50
    assert picks(strategy, 10, y=y, features=features) == honest
