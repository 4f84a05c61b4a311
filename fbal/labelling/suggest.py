"""Which rows to label next: the "look, choose" half of the loop."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.metrics.pairwise import euclidean_distances, pairwise_distances_argmin_min

from fbal.labelling.defaults import QUICK_TREE_LABELS, default_strategy, learner_for, sized
from fbal.learners import Model, bind
from fbal.learners.class_names import as_targets, unknown_classes
from fbal.learners.preparation import Preparation, prepare
from fbal.learners.refitting import RefittingModel
from fbal.loop import Strategy, View, choose
from fbal.methods import resolve
from fbal.tables.checks import Names, check_limit, check_table, listed, note, positions
from fbal.tables.encoding import group_copies
from fbal.tables.features import Values
from fbal.tables.labels import Labels, label_groups, labels_in
from fbal.validation import check_count

POOL = 10_000  # rows scored in one call; a larger table gives a new sample after each label
SCOUT = 10  # with the default strategy, one label in this many looks for unseen classes...
LAST_SCOUT = 2_000  # ...among this many first labels
MOST_SPREAD = 500  # rows of a batch come from the default strategy, and the rest from `margin`


def suggest(
    table: pd.DataFrame,
    label: Hashable,
    budget: int,
    n: int = 1,
    seed: int = 0,
    *,
    strategy: str | Strategy | None = None,
    learner: BaseEstimator | None = None,
    task: str | None = None,
    classes: Names = None,
    ignore: Names = None,
    keep: Names = None,
    skip: Names = None,
    audit: bool = False,
) -> pd.Index:
    """The rows to label next. It keeps no state: the label column is the state.

    Parameters
    ----------
    table : pandas.DataFrame
        A row for each thing that could be labelled. Its index must not repeat.
    label : column name
        The column of labels, which is empty where the label is unknown.
    budget : int
        The labels that you can still afford, these included.
    n : int
        How many rows to return. There are fewer if the budget or the unlabelled rows run out.
    seed : int
        The same table and seed give the same rows.
    strategy : str or callable, optional
        As in `compare`. The default is `pacer` for fbal's forests and `herding` for other learners,
        with every tenth label spent on looking for an unseen class.
    learner : scikit-learn estimator, optional
        The default is fbal's forest, unpruned.
    task : {"classification", "regression"}, optional
        By default it follows from the labels so far.
    classes : list, optional
        Classes that you know of. Others may turn up.
    ignore : column name or list of them, optional
        Columns to leave out.
    keep : column name or list of them, optional
        Columns to use even if they look like ids, or seem to be filled in with the label.
    skip : index label or list of them, optional
        Rows never to offer.
    audit : bool
        Return a plain random sample, to be given to `fit(audit=...)`.

    Returns
    -------
    pandas.Index
        Index labels of `table`.

    Examples
    --------
    >>> sizes, kinds = [0.5, 1.0, 2.0, 5.2, 8.0, 9.0], [None, "s", "s", None, "l", "l"]
    >>> table = pd.DataFrame({"size": sizes, "kind": kinds})
    >>> suggest(table, "kind", budget=1, strategy="margin").tolist()
    [3]
    """
    suggester = Suggester(
        table,
        label,
        strategy=strategy,
        learner=learner,
        task=task,
        classes=classes,
        ignore=ignore,
        keep=keep,
        seed=seed,
    )
    return suggester.suggest(table[label], budget, n, skip=skip, audit=audit)


class Examined(NamedTuple):
    """What is found out about a table once."""

    features: pd.DataFrame  # the table without its label
    preparation: Preparation
    values: Values
    copies: np.ndarray  # a number for each row, shared by rows with equal features


class Suggester:
    """`suggest` for many calls on one table, whose columns are examined only once.

    The parameters are those of `suggest`. The table's own labels serve only to find the columns
    that are filled in with the label.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        label: Hashable,
        *,
        strategy: str | Strategy | None = None,
        learner: BaseEstimator | None = None,
        task: str | None = None,
        classes: Names = None,
        ignore: Names = None,
        keep: Names = None,
        seed: int = 0,
    ) -> None:
        check_table(table, [label])
        self.table, self.label = table, label
        self.learner, self.task, self.classes = learner, task, classes
        self.ignore, self.keep = ignore, keep
        self.seed = check_count(seed, "seed")
        self.by_default = strategy is None
        self.strategy = resolve(default_strategy(learner) if strategy is None else strategy)
        self._examined: Examined | None = None

    def suggest(
        self,
        column: pd.Series,
        budget: int,
        n: int = 1,
        *,
        skip: Names = None,
        audit: bool = False,
        task: str | None = None,
    ) -> pd.Index:
        """The rows to label next, given the label `column` as it is now. See `suggest`."""
        budget, n = check_count(budget, "budget"), check_count(n, "n")
        labels = labels_in(column.rename(self.label), task or self.task, self.classes)
        free = np.ones(len(self.table), bool)
        free[labels.rows] = False
        free[positions(self.table, skip, "skip")] = False
        rng = np.random.default_rng([self.seed, len(labels.rows)])
        n = min(n, budget, int(free.sum()))
        if audit or n == 0:
            order = rng.permutation(len(self.table))  # of all rows: a skip moves no other row
            return self.table.index[order[free[order]][:n]]

        check_limit(n, "rows in a batch", "Ask for fewer.")
        learner = learner_for(labels, self.learner)
        examined = self._examine(learner)
        if len(labels.classes) > 1:
            for name in unknown_classes(learner, [*labels.classes, *listed(self.classes)]):
                note(
                    f"The learner's settings name the class {name!r}, which no row has yet. "
                    "Correct it, or confirm with classes=."
                )
        shuffled = rng.permutation(np.flatnonzero(free))
        originals, repeats = _set_copies_aside(examined.copies, labels.rows, shuffled, n)
        pool = originals[: max(POOL, 2 * n)]
        if len(pool) == 0:
            return self.table.index[repeats]

        # Copies cannot be chosen, but they stay in view: they show where the table is dense.
        in_view = np.unique(np.concatenate([labels.rows, pool, shuffled[:POOL]]))
        model = self._model(examined, learner, labels, in_view)
        view = View(model, np.sort(in_view.searchsorted(pool)), budget, rng)
        chosen = self._choose(view, n - len(repeats), examined.preparation.encoding.is_indicator)
        if isinstance(model, RefittingModel) and model.shortage is not None:
            note(
                f"{type(learner).__name__} cannot be fitted to the labels so far. Until it can, "
                "fbal's forest stands in for it."
            )
        return self.table.index[np.concatenate([in_view[chosen], repeats])]

    def _examine(self, learner: BaseEstimator) -> Examined:
        if self._examined is None:
            features, column = self.table.drop(columns=[self.label]), self.table[self.label]
            preparation, values = prepare(
                features,
                learner,
                ignore=self.ignore,
                keep=self.keep,
                groups=label_groups(column),
            )
            copies = group_copies(values, len(features))
            self._examined = Examined(features, preparation, values, copies)
        return self._examined

    def _model(
        self, examined: Examined, learner: BaseEstimator, labels: Labels, rows: np.ndarray
    ) -> Model:
        """A model of these rows of the table, which has learnt the labels."""
        features, preparation, values, _ = examined
        X = preparation.matrix(values, rows)
        inputs = None if preparation.takes_matrix else preparation.inputs(features, values, rows)
        if self.learner is None:
            learner = sized(learner, len(labels.rows), X.shape[1], QUICK_TREE_LABELS)
        model = bind(learner, X, self.seed, inputs, as_targets(labels.classes))
        return model.add(rows.searchsorted(labels.rows), labels.y)

    def _choose(self, view: View, n: int, is_indicator: np.ndarray) -> np.ndarray:
        """The rows of a named strategy; or those of the default one, and then any scouts."""
        if not self.by_default:
            return choose(self.strategy, view, n)
        n_scouts, done = 0, len(view.labelled)
        if view.model.informed and not view.model.regression and done < LAST_SCOUT:
            n_scouts = min(done + n, LAST_SCOUT) // SCOUT - done // SCOUT
        # The default weighs each pick against those before it, which is slow for thousands.
        n_spread = min(n - n_scouts, MOST_SPREAD)
        rows = choose(self.strategy, view, n_spread) if n_spread else view.pool[:0]
        if n_more := n - n_scouts - n_spread:
            rest = replace(view, pool=np.setdiff1d(view.pool, rows))
            rows = np.append(rows, choose(resolve("margin"), rest, n_more))
        return _add_scouts(view, rows, n_scouts, is_indicator) if n_scouts else rows


def _set_copies_aside(
    copies: np.ndarray, labelled: np.ndarray, free: np.ndarray, n: int
) -> tuple[np.ndarray, np.ndarray]:
    """The free rows that equal no labelled or earlier row; and copies to make up n."""
    groups = pd.Series(copies[np.concatenate([labelled, free])])
    originals = free[~groups.duplicated().to_numpy()[len(labelled) :]]
    if len(originals) >= n:
        return originals, free[:0]
    earlier_copies = groups.groupby(groups, sort=False).cumcount().to_numpy()[len(labelled) :]
    return originals, free[earlier_copies.argsort(stable=True)[len(originals) : n]]


def _add_scouts(view: View, chosen: np.ndarray, n: int, is_indicator: np.ndarray) -> np.ndarray:
    """Add the n rows least like all that are labelled or chosen.

    A forest can be sure of a region that it has never seen, so no rule that follows its
    uncertainty would find a class there.
    """
    spread = view.X.std(axis=0)
    # Standardised, a rare category would outweigh every other column.
    X = (view.X - view.X.mean(axis=0)) / np.where(is_indicator | (spread == 0), 1, spread)
    pool = X[view.pool]
    norms = np.square(pool).sum(axis=1)
    distance = pairwise_distances_argmin_min(pool, X[np.append(view.labelled, chosen)])[1]
    for _ in range(n):
        left = ~np.isin(view.pool, chosen)
        scout = replace(view, pool=view.pool[left]).lowest(-distance[left], 1)
        chosen = np.append(chosen, scout)
        distance = np.minimum(
            distance, euclidean_distances(X[scout], pool, Y_norm_squared=norms)[0]
        )
    return chosen
