"""The learner and the strategy of `suggest` and `fit`, where the user names none."""

import math

from sklearn.base import BaseEstimator, clone, is_regressor

from fbal.learners import check_learner, default_learner
from fbal.learners.forest.estimators import BaseForest
from fbal.tables.checks import check_limit
from fbal.tables.labels import Labels

# A tree's memory grows with the labels, and its time with the labels times the columns that a
# split tries. These bounds keep a fit at the limits of a table within seconds.
MOST_TREE_LABELS = 1_000_000  # trees × labels
QUICK_TREE_LABELS = 200_000  # the same in `suggest`, which someone waits for after each answer
MOST_WORK = 100_000_000  # trees × labels × columns tried
FEWEST_TREES = 50


def default_strategy(learner: BaseEstimator | None) -> str:
    """`pacer` reads fbal's forest alone. `herding` asks any learner for its own uncertainty."""
    return "pacer" if learner is None or isinstance(learner, BaseForest) else "herding"


def learner_for(labels: Labels, learner: BaseEstimator | None) -> BaseEstimator:
    """The user's learner, checked; or fbal's forest, unpruned."""
    advice = "Learn from a part of the table, such as table.sample(20_000)."
    check_limit(len(labels.rows), "labelled rows", advice)
    if learner is None:
        return default_learner(labels.task, None)
    check_learner(learner, labels.task)
    return learner


def sized(
    forest: BaseForest, n_labels: int, n_columns: int, tree_labels: int = MOST_TREE_LABELS
) -> BaseForest:
    """The default forest, with fewer trees if trees × labels would exceed `tree_labels`.

    If that is not enough, a split tries fewer columns.
    """
    n_labels = max(n_labels, 1)
    n_tried = n_columns if is_regressor(forest) else math.isqrt(n_columns)
    affordable = min(tree_labels, MOST_WORK // n_tried) // n_labels
    n_trees = min(forest.n_estimators, max(FEWEST_TREES, affordable))
    forest = clone(forest).set_params(n_estimators=n_trees)
    if n_trees * n_labels * n_tried > MOST_WORK:
        forest.set_params(max_features=MOST_WORK // (n_trees * n_labels))
    return forest
