"""Which rows to label next: the "look, choose" half of the loop."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.preprocessing import StandardScaler

from fbal.learners import bind, check_learner, default_learner
from fbal.loop import Strategy, View, choose
from fbal.methods import resolve
from fbal.tables.checks import check_limit, positions
from fbal.tables.features import Features
from fbal.tables.labels import Labels, read_labels
from fbal.validation import check_count

DEFAULT = "pacer"
POOL = 10_000  # rows scored in one call; a larger table gives a new sample after each label
SCOUT = 10  # with the default strategy, one label in this many looks for unseen classes


def suggest(
    table: pd.DataFrame,
    label: Any,
    budget: int,
    n: int = 1,
    seed: int = 0,
    *,
    strategy: str | Strategy | None = None,
    learner: Any = None,
    task: str | None = None,
    classes: Any = None,
    ignore: Any = None,
    keep: Any = None,
    skip: Any = None,
    audit: bool = False,
) -> pd.Index:
    """The index labels of the n rows to label next. `budget` is the labels you can still afford.

    The `label` column is empty where the label is unknown. `ignore` and `keep` name columns to
    leave out and to use, and `skip` names rows never to offer. With `audit`, the rows are a plain
    random sample, to be given to `fit(audit=...)`.
    """
    budget, n = check_count(budget, "budget"), check_count(n, "n")
    rule = resolve(DEFAULT if strategy is None else strategy)
    labels = read_labels(table, label, task, classes)
    free = np.ones(len(table), bool)
    free[labels.rows] = free[positions(table, skip, "skip")] = False
    rng = np.random.default_rng([check_count(seed, "seed"), len(labels.rows)])
    n = min(n, budget, int(free.sum()))
    if audit or n == 0:
        order = rng.permutation(len(table))  # of all rows, so that a skip moves no other row
        return table.index[order[free[order]][:n]]
    shuffled = rng.permutation(np.flatnonzero(free))
    check_limit(n, "rows in a batch", "Ask for fewer.")
    learner = learner_for(labels, learner)
    features = Features(table, label, ignore, keep)
    X = features.numbers(table)

    # How many copies of each row come before it, counting the labelled rows first.
    prints = pd.util.hash_pandas_object(pd.DataFrame(X, copy=False), index=False)
    prints = prints.iloc[np.concatenate([labels.rows, shuffled])]
    earlier = (
        prints.groupby(prints.to_numpy(), sort=False).cumcount().to_numpy()[len(labels.rows) :]
    )
    pool = shuffled[earlier == 0][:POOL]
    spare = shuffled[earlier.argsort(stable=True)[len(pool) : n]]
    if len(pool) == 0:
        return table.index[spare]

    # Copies cannot be chosen, but they stay in view: they show where the table is dense.
    seen = np.unique(np.concatenate([labels.rows, pool, shuffled[:POOL]]))
    X = np.ascontiguousarray(features.transformer(learner).fit_transform(X[seen]))
    model = bind(learner, X, seed).add(seen.searchsorted(labels.rows), labels.y)
    view = View(model, np.sort(seen.searchsorted(pool)), budget, rng)
    scouting = strategy is None and model.informed and not model.regression
    rows = _choose(rule, view, n - len(spare), scouting)
    return table.index[np.concatenate([seen[rows], spare])]


def learner_for(labels: Labels, learner: Any) -> Any:
    check_limit(len(labels.rows), "labelled rows", "Empty some of the labels.")
    if learner is None:
        return default_learner(labels.task, None)
    check_learner(learner, labels.task)
    return learner


def _choose(rule: Strategy, view: View, n: int, scouting: bool) -> np.ndarray:
    """The rule's rows, then any scouts: the rows least like all that are labelled or chosen.

    A forest can be sure of a region that it has never seen, so no rule that follows its doubt
    would find a class there.
    """
    done = len(view.labelled)
    scouts = (done + n) // SCOUT - done // SCOUT if scouting else 0
    rows = choose(rule, view, n - scouts) if n > scouts else view.pool[:0]
    if scouts:
        X = StandardScaler().fit_transform(view.X)
        gaps = pairwise_distances_argmin_min(X, X[np.append(view.labelled, rows)])[1]
        for _ in range(scouts):
            rest = replace(view, pool=np.setdiff1d(view.pool, rows))
            rows = np.append(rows, rest.lowest(-gaps[rest.pool], 1))
            gaps = np.minimum(gaps, np.linalg.norm(X - X[rows[-1]], axis=1))
    return rows
