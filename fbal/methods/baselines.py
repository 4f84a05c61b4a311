"""The hand-made rules. On regression, all but `random` take the row of largest variance."""

import numpy as np
from scipy.special import entr

from fbal.loop import View

__all__ = ["margins"]


def random(view: View, n: int) -> np.ndarray:
    """Any rows."""
    return view.rng.choice(view.pool, n, replace=False)


def uncertainty(view: View, n: int) -> np.ndarray:
    """The rows whose likeliest class is least likely (Eq. 11)."""
    u = view.model.uncertainty(view.pool)[0] if view.model.regression else view.proba.max(axis=1)
    return view.lowest(u, n)


def margin(view: View, n: int) -> np.ndarray:
    """The rows whose two likeliest classes are closest."""
    return view.lowest(margins(view), n)


def qbc(view: View, n: int) -> np.ndarray:
    """Query by committee: the rows on which the trees' votes have the most entropy."""
    return view.lowest(-entr(view.model.votes(view.pool)).sum(axis=1), n)


def margins(view: View) -> np.ndarray:
    """Each pool row's top probability less the next.

    Parameters
    ----------
    view : View
        What a strategy sees.
    """
    if view.model.regression:
        return 2 * view.model.uncertainty(view.pool)[0] - 1
    first = second = np.zeros(len(view.pool))
    for p in view.proba.T:  # far quicker than sorting each row
        first, second = np.maximum(first, p), np.maximum(second, np.minimum(first, p))
    return first - second
