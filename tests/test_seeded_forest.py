import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

import fbal
from fbal.lab.seeded_forest import SeededForest


@pytest.mark.parametrize("name", ["car", "wine-red", "adult-data"])
@pytest.mark.parametrize("labelled", [1, 10, 150])
def test_it_is_scikit_learns_forest_bit_for_bit(name, labelled):
    data = fbal.load(name)
    rows = np.random.default_rng(labelled).permutation(len(data.y))
    X, y, others = (
        data.matrix[rows[:labelled]],
        data.target[rows[:labelled]],
        data.matrix[rows[-500:]],
    )
    reference = RandomForestClassifier(30, max_depth=6, random_state=0).fit(X, y)
    forest = SeededForest(X, y, trees=30)
    probabilities, predictions = forest.predict(others)
    assert np.array_equal(forest.classes, reference.classes_)
    assert np.array_equal(probabilities, reference.predict_proba(others))
    assert np.array_equal(predictions, [tree.predict(others) for tree in reference.estimators_])
