"""The adapter to scikit-activeml, in both directions. It needs the `activeml` extra."""

import inspect

import numpy as np
from numpy.typing import ArrayLike
from skactiveml.base import SingleAnnotatorPoolQueryStrategy
from skactiveml.classifier import SklearnClassifier
from skactiveml.regressor import SklearnRegressor
from skactiveml.utils import is_labeled
from sklearn.base import BaseEstimator, clone, is_regressor

from fbal.learners import Model, bind, default_learner
from fbal.learners.class_names import named_classes
from fbal.learners.refitting import RefittingModel
from fbal.loop import SEEDS, Strategy, View, choose, draw_seed
from fbal.methods import resolve

__all__ = ["QueryStrategy", "from_activeml"]


def from_activeml(query_strategy: SingleAnnotatorPoolQueryStrategy, **keywords: object) -> Strategy:
    """A pool strategy of scikit-activeml, to use wherever one of ours goes.

    Parameters
    ----------
    query_strategy : SingleAnnotatorPoolQueryStrategy
        Such as `skactiveml.pool.CoreSet()`.
    **keywords
        Passed to its `query`. If that needs a `clf`, a `reg` or an `estimator` and none is given,
        it gets the run's learner.

    Examples
    --------
    >>> import fbal
    >>> from skactiveml.pool import CoreSet
    >>> from fbal.activeml import from_activeml
    >>> strategies = {"coreset": from_activeml(CoreSet())}
    >>> len(fbal.compare("car", strategies, 3, seeds=1, learner=fbal.Forest(50)))
    4
    """

    def strategy(view: View, n: int) -> np.ndarray:
        y = np.full(len(view.X), np.nan)
        y[view.labelled] = view.y
        needs = inspect.signature(query_strategy.query).parameters
        wanted = (needs.keys() & {"clf", "reg", "estimator"}) - keywords.keys()
        learner = _learner_for_arrays(view.model) if wanted else view.model.learner
        seed = draw_seed(view.rng)
        if view.model.regression:
            wrapped = SklearnRegressor(learner, random_state=seed)
        else:  # it wants two classes, so -1 stands for any not yet seen
            classes = view.model.classes.tolist()
            classes = classes if view.model.informed else [-1, *(classes or [0])]
            wrapped = SklearnClassifier(learner, classes=classes, random_state=seed)
        given = dict.fromkeys(wanted, wrapped) | keywords
        seeded = clone(query_strategy).set_params(random_state=seed)
        if "random_state" in inspect.signature(getattr(seeded, "cluster_algo", object)).parameters:
            # Its own seed does not reach its clustering.
            seeded.cluster_algo_dict = {"random_state": seed} | (seeded.cluster_algo_dict or {})
        return seeded.query(np.array(view.X), y, candidates=view.pool, batch_size=n, **given)

    strategy.__name__ = type(query_strategy).__name__
    return strategy


def _learner_for_arrays(model: Model) -> BaseEstimator:
    """The run's learner, as one that takes `view.X` and class codes."""
    if not isinstance(model, RefittingModel):
        return model.learner
    if not isinstance(model.inputs, np.ndarray):
        raise ValueError(
            "scikit-activeml fits a learner to arrays, and this one needs the table's own columns. "
            "Give from_activeml another, as clf= or reg=."
        )
    return model.for_codes(model.learner) if named_classes(model.learner) else model.learner


class QueryStrategy(SingleAnnotatorPoolQueryStrategy):
    """One of our strategies or policies as a pool strategy of scikit-activeml.

    Parameters
    ----------
    strategy : str or callable
        A name, a function of `(view, n)`, or a policy.
    budget : int
        The number of labels that `y` will hold at the end.
    learner : scikit-learn estimator, optional
        The default is an unpruned `fbal.Forest`. Give a regressor for a measured label.
    missing_label : scalar, str or None
        What marks an unlabelled row in `y`.
    random_state : int or RandomState, optional
        Seeds the learner and the strategy.

    Examples
    --------
    >>> import numpy as np
    >>> from fbal.activeml import QueryStrategy
    >>> QueryStrategy("margin").query([[0], [1], [5], [9]], [0, np.nan, np.nan, 1]).shape
    (1,)
    """

    def __init__(
        self,
        strategy: str | Strategy = "pacer",
        budget: int = 100,
        learner: BaseEstimator | None = None,
        missing_label: float | str | None = np.nan,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        super().__init__(missing_label=missing_label, random_state=random_state)
        self.strategy = strategy
        self.budget = budget
        self.learner = learner

    def query(
        self,
        X: ArrayLike,
        y: ArrayLike,
        candidates: ArrayLike | None = None,
        batch_size: int = 1,
        return_utilities: bool = False,
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """The positions of the rows to label next.

        Parameters
        ----------
        X : array-like
            The features of the labelled and the unlabelled rows.
        y : array-like
            Their labels, or `missing_label`.
        candidates : array-like, optional
            Positions in `X`, or the features of other rows. The default is every unlabelled row.
        batch_size : int
            How many rows to choose.
        return_utilities : bool
            Whether to return utilities too. A strategy names rows and gives no scores, so they are
            1 for each pick and 0 for the other candidates.
        """
        checked = self._validate_data(X, y, candidates, batch_size, return_utilities)
        features, labels, candidates, n, _ = checked
        offered, pool = self._transform_candidates(
            candidates, features, labels, allow_only_unlabeled=True
        )
        offset = 0
        if pool is None:  # the candidates are rows from outside X, and are counted from 0
            offset = len(features)
            pool = offset + np.arange(len(offered))
            features = np.concatenate([features, offered])

        view = self._view(features, labels, pool, n)
        picks = choose(resolve(self.strategy), view, n) if n else pool[:0]
        if not return_utilities:
            return picks - offset
        utilities = np.full((n, len(features)), np.nan)
        utilities[:, pool] = 0
        for step, pick in enumerate(picks):
            utilities[step, pick] = 1
            utilities[step + 1 :, pick] = np.nan
        return picks - offset, utilities[:, offset:]

    def _view(self, X: np.ndarray, y: np.ndarray, pool: np.ndarray, n: int) -> View:
        learner = default_learner("classification", None) if self.learner is None else self.learner
        known = np.flatnonzero(is_labeled(y, self.missing_label_))
        labels = y[known].astype(float) if is_regressor(learner) else np.unique_inverse(y[known])[1]
        seed = self.random_state_.randint(SEEDS)
        model = bind(learner, X.astype(float), seed).add(known, labels)
        remaining = max(n, self.budget - len(known))
        return View(model, np.sort(pool), remaining, np.random.default_rng(seed))
