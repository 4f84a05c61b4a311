"""The settings of pacer's pre-training, and of its score."""

from dataclasses import dataclass

from fbal.training.settings import Episodes


@dataclass(frozen=True)
class Settings(Episodes):
    """What `pacer` adds to the settings of every method, or changes.

    Parameters
    ----------
    episodes, initial, pool
        As for every method.
    budget : int
        The largest. An episode's is log-uniform from a fifteenth of it.
    batch : int
        Labels between two looks at the table.
    test : int
        Test rows, for the log alone.
    trees : int
        Trees in the unpruned forest that it practises with.
    regression : float
        The share of episodes that try to predict a column.
    hidden : int
        Units in each hidden layer.
    learning_rate, decay : float
        AdamW's rate, and its decay of the weights.
    minibatch, updates, replay : int
        Rows in an update, updates after each episode, and rows kept.
    own : (float, float)
        The power of a row's own stake, for classes and for regression.
    reach : float
        The power of its reach.
    lean : float
        0 drops the score's three small hand-set terms.
    focus : float
        0 gives every feature the same weight in the distances.
    see_budget : bool
        Whether the network sees the remaining budget.
    """

    episodes: int = 900
    budget: int = 300
    initial: tuple[int, int] = (2, 15)
    batch: int = 3
    test: int = 100
    pool: int = 1500
    trees: int = 100
    regression: float = 0.3
    hidden: int = 32
    learning_rate: float = 0.004
    decay: float = 0.1
    minibatch: int = 512
    updates: int = 5
    replay: int = 400_000
    own: tuple[float, float] = (0, 0.75)
    reach: float = 1.0
    lean: float = 1.0
    focus: float = 1.0
    see_budget: bool = True
