"""The fixed-budget DQN of Taguchi, Hino and Kameyama (2021), as the paper's text describes it.

The state describes the forest. An action is a point: a row's certainty u, and its variance var. The
network names the ideal point, and the nearest pool row gets the label.

That network maps a state to an action, so it cannot give Eq. 3's maximum over actions. In our
reading, a critic Q(s, a) of the same width learns by Eq. 3, and the paper's network (the actor)
learns the critic's best action under the paper's loss, the mean absolute error.

One label's reward is mostly noise. `Settings` lists what we change so that the training is stable.

Algorithm 1 takes three files:

- here: `play_episode` (lines 4 to 6), `state` (Eq. 10), `actions` (Eq. 11) and `distance` (Eq. 12);
- `fbal.training.trainer`: `train` (lines 1 and 9), `spend_budget` (2) and `QLearner` (8, Eq. 3);
- `fbal.loop`: `play` (lines 3 and 7, the fit of line 4, and the accuracy in Eq. 13).

The learner itself measures Eq. 4 to 9, u and var. `fbal.learners.refitting` does so in plain
scikit-learn, and the compiled forest has its own, quicker way.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from fbal.compiled import compiled
from fbal.datasets import Dataset
from fbal.learners import Model
from fbal.learners.model import MOST_VARIANCE
from fbal.loop import DECIMALS, View
from fbal.training.network import Array, Weights, constant, forward, init_layers, relu
from fbal.training.protocol import Episode
from fbal.training.replay import Trajectory
from fbal.training.settings import QLearning
from fbal.training.trainer import QLearner, spend_budget

__all__ = [
    "SHIPPED_RECIPE",
    "Settings",
    "action_range",
    "actions",
    "actor_loss",
    "choose",
    "critic",
    "distance",
    "dueling_critic",
    "grid_options",
    "ideal_action",
    "observe",
    "play_episode",
    "spanning_options",
    "spectrum",
    "state",
]

KIND = "dqn"
TRAINING_SETS = ("synthetic-a",)

STATE_PARTS = {"oob": slice(0, 1), "shape": slice(1, 4), "spectrum": slice(4, None)}
FOREST_FEATURES = 4  # of the state, before the spectrum: accuracy and three counts
ACTION_PARTS = ("u", "var")
TYPICAL_COUNT = 100  # node counts and budgets are divided by it, so all inputs are of like size
WIDTH = 16  # of each hidden layer (Section 5)
BANDS = 32  # of u. Without the grid, Eq. 3's maximum is taken over two pool rows from each
SLACK = 1e-9  # widens the range, so that the greatest u falls in the last band
# The actions on offer, as shares of the range of u and of the range of var.
GRID = np.array([(u, var) for u in np.linspace(0, 1, 10) for var in (0, 0.5, 1)])
# The dueling critic's advantages have mean 0 over these actions, which every task can ask for.
REFERENCE = np.array(
    [(u, var) for u in (0.5, 0.75, 1) for var in (0, MOST_VARIANCE / 2, MOST_VARIANCE)]
)
POINTS = 100  # rewards are in percentage points of accuracy

# The settings of the shipped `dqn` and `dqn-b`. Their discount, minibatch and replay are the
# authors', but under them the policy keeps swinging as it trains.
SHIPPED_RECIPE = {
    "discount": 0.99,
    "grid": False,
    "dueling": False,
    "minibatch": 32,
    "updates": 25,
    "replay": 50_000,
}


@dataclass(frozen=True)
class Settings(QLearning):
    """What `dqn` adds to the settings of Q-learning, or changes. The first seven are our choices.

    Parameters
    ----------
    discount : float
        γ in Eq. 3. The authors' code has 0.99. At that value a wasted label is nearly made up for
        later, so actions differ by less than the critic's error, and the best one keeps changing.
    grid : bool
        Whether the critic values the point asked for, among 30 that cover the range of u and var.
        If not, it values the point of the row taken, among 64 that span the pool. The best rows lie
        on the pool's edge, so the actor must then hit that edge to about 0.01.
    dueling : bool
        Whether the critic is the state's value plus the action's advantage, each with its own
        layers (Wang et al. 2016). The value is far the larger, and would swamp the advantage.
    minibatch : int
        Transitions in one update. The authors' code has 32.
    updates : int
        Updates after each episode.
    replay : int
        Transitions kept: all of the paper's 5,000 episodes, as the early ones hold most of the
        exploration. The authors' code keeps 50,000, which is all of its 500 episodes.
    anneal : bool
        Whether the learning rate falls to 0. At a constant rate, noise in the rewards keeps moving
        the best action.
    m : int
        Eigenvalue shares in the state.
    without : list of {"oob", "shape", "spectrum", "u", "var"}
        Parts of the state or the action to blank.
    see_budget : bool
        Whether the state holds the remaining budget. The paper's does not.
    least_epsilon : float
        The share of random actions falls from 1 to this over the first half of training.
    """

    discount: float = 0.9
    grid: bool = True
    dueling: bool = True
    minibatch: int = 256
    updates: int = 5
    replay: int = 500_000
    anneal: bool = True
    m: int = 6
    without: tuple[str, ...] = ()
    see_budget: bool = False
    least_epsilon: float = 0.1

    IF_ABSENT: ClassVar[Mapping[str, object]] = {"grid": False, "dueling": False}

    def check(self) -> None:
        super().check()
        parts = [*STATE_PARTS, *ACTION_PARTS]
        if not set(self.without) <= set(parts):
            raise ValueError(f"without takes a list of {parts}, not {self.without!r}.")


# The state (Section 4.1.1).


def spectrum(X: np.ndarray, m: int) -> np.ndarray:
    """The largest eigenvalues of XᵀX as shares of their sum, with zeros beyond the rank.

    Parameters
    ----------
    X : ndarray
        The features of the labelled rows.
    m : int
        How many shares to return.
    """
    gram = X.T @ X if X.shape[1] <= len(X) else X @ X.T  # the same non-zero eigenvalues
    eigenvalues = np.linalg.eigvalsh(gram)[::-1].clip(min=0)
    shares = np.zeros(m)
    shares[: len(eigenvalues)] = eigenvalues[:m] / (eigenvalues.sum() or 1)
    return shares.round(DECIMALS)


def state(model: Model, m: int = 6) -> np.ndarray:
    """Eq. 10: out-of-bag accuracy; a tree's nodes, right leaves and left leaves; the spectrum.

    Parameters
    ----------
    model : Model
        The fitted learner, as in `view.model`.
    m : int
        Eigenvalue shares in the spectrum.
    """
    accuracy = max(model.out_of_bag(), 0)  # for regression it is R², which can be negative
    nodes, right_leaves, left_leaves = model.shape()
    shares = spectrum(model.X[model.labelled], m)
    return np.array([accuracy, nodes, right_leaves, left_leaves, *shares])


def observe(view: View, settings: Settings) -> np.ndarray:
    """The state as the network gets it: scaled, and with any ablation applied.

    Parameters
    ----------
    view : View
        What the strategy sees.
    settings : Settings
        The policy's.
    """
    inputs = state(view.model, settings.m)
    inputs[STATE_PARTS["shape"]] /= TYPICAL_COUNT
    for part in STATE_PARTS.keys() & settings.without:
        inputs[STATE_PARTS[part]] = 0
    if settings.see_budget:
        inputs = np.append(inputs, view.remaining / TYPICAL_COUNT)
    return inputs


# The action (Section 4.1.2).


def actions(model: Model, rows: np.ndarray) -> np.ndarray:
    """Each row's point: u, its top class's probability (Eq. 11), and that one's variance by tree.

    Parameters
    ----------
    model : Model
        The fitted learner, as in `view.model`.
    rows : ndarray of int
        Positions in `model.X`.
    """
    u, var = model.uncertainty(rows)
    return np.array([u, var]).T


def pool_actions(view: View, settings: Settings) -> np.ndarray:
    """The pool's points, with any ablation applied."""
    points = actions(view.model, view.pool)
    for axis, part in enumerate(ACTION_PARTS):
        if part in settings.without:
            points[:, axis] = 0
    return points


def distance(points: np.ndarray, ideal: np.ndarray) -> np.ndarray:
    """Eq. 12: how far each row's action is from the ideal one.

    Parameters
    ----------
    points : ndarray
        One action a row.
    ideal : ndarray
        The action asked for.
    """
    return np.sqrt(np.square(points[:, 0] - ideal[0]) + np.square(points[:, 1] - ideal[1]))


def action_range(data: Dataset) -> np.ndarray:
    """The least and the greatest action, as two rows. With K classes, u is at least 1/K.

    Parameters
    ----------
    data : Dataset
        The training set. For regression, u has the range that it has with two classes.
    """
    n_classes = 2 if data.task == "regression" else len(np.unique(data.target))
    return np.array([[1 / n_classes, 0], [1, MOST_VARIANCE]])


def grid_options(ranges: np.ndarray) -> np.ndarray:
    """The 30 actions on offer: ten even steps of u, each with the least, middle and greatest var.

    Parameters
    ----------
    ranges : ndarray
        An `action_range`, or a stack of them.
    """
    least, greatest = ranges[..., :1, :], ranges[..., 1:, :]
    return least + GRID * (greatest - least)


@compiled
def spanning_options(points: np.ndarray) -> np.ndarray:
    """The places of 64 actions that span the pool: the least and most var in 32 bands of u.

    An empty band repeats the one before. If u is constant, the bands are of var.

    Parameters
    ----------
    points : ndarray
        One action a row.
    """
    axis = 0 if np.ptp(points[:, 0]) > 0 else 1
    low, width = points[:, axis].min(), np.ptp(points[:, axis]) + SLACK
    ends = np.full((BANDS, 2), -1)
    for place in range(len(points)):
        band = int((points[place, axis] - low) / width * BANDS)
        least, most = ends[band]
        if least < 0 or points[place, 1] < points[least, 1]:
            ends[band, 0] = place
        if most < 0 or points[place, 1] > points[most, 1]:
            ends[band, 1] = place
    for band in range(1, BANDS):
        if ends[band, 0] < 0:
            ends[band] = ends[band - 1]
    return ends.ravel()


# The networks (Section 5).


def initial_weights(settings: Settings, rng: np.random.Generator) -> Weights:
    """The paper's network, 10 → 16 → 16 → 16 → 2, is "actor". The other layers are the critic's."""
    n_state, n_action = FOREST_FEATURES + settings.m + settings.see_budget, len(ACTION_PARTS)
    weights = init_layers("actor", [n_state, WIDTH, WIDTH, WIDTH, n_action], rng)
    if settings.dueling:
        weights |= init_layers("value", [n_state, WIDTH, WIDTH, WIDTH, 1], rng)
        weights |= init_layers("state", [n_state, WIDTH, WIDTH], rng)
        weights |= init_layers("action", [n_action, WIDTH, WIDTH], rng)
        weights["state.1.weight"][:] = 0  # no action starts with an advantage
        return weights
    # The critic's first layer is in two parts, so that a state is read once for all its options.
    weights |= init_layers("state", [n_state, WIDTH], rng)
    weights |= init_layers("action", [n_action, WIDTH], rng)
    return weights | init_layers("critic", [WIDTH, WIDTH, WIDTH, 1], rng)


def ideal_action(weights: Weights, settings: Settings, view: View) -> np.ndarray:
    """The point (u, var) that the paper's network asks for.

    Parameters
    ----------
    weights : dict
        The policy's weights.
    settings : Settings
        Its settings: `Settings.from_saved(policy.settings)`.
    view : View
        What the strategy sees.
    """
    return forward(weights, "actor", observe(view, settings))


def critic(weights: Mapping[str, Array], states: Array, options: Array) -> Array:
    """Q(s, a) for each option in each state.

    Parameters
    ----------
    weights : dict
        The policy's weights.
    states : array or tensor
        One state a row.
    options : array or tensor
        For each state, the actions on offer.
    """
    from_state = forward(weights, "state", states)[:, None]
    from_action = forward(weights, "action", 4 * options - 2)  # stretched, as var is at most 1/4
    return forward(weights, "critic", relu(from_state + from_action))[..., 0]


def dueling_critic(weights: Mapping[str, Array], states: Array, options: Array) -> Array:
    """Q(s, a) = V(s) + A(s, a) for each option in each state.

    The advantage A is a sum of 16 traits of the action, each weighted by what it is worth in the
    state. So all states share what they learn about the traits.

    Parameters
    ----------
    weights : dict
        The policy's weights.
    states : array or tensor
        One state a row.
    options : array or tensor
        For each state, the actions on offer.
    """

    def traits(points: Array) -> Array:
        # u from 1/2 to 1 becomes 0 to 2, and var becomes −1 to 1: the layers need inputs near 1.
        scaled = points * constant([4, 2 / MOST_VARIANCE], points) - constant([2, 1], points)
        return forward(weights, "action", scaled)

    value = forward(weights, "value", states)
    worth = forward(weights, "state", states)
    centred = traits(options) - traits(constant(REFERENCE, options)).mean(0)
    advantage = (centred @ worth[:, :, None])[..., 0]
    return value + advantage


def actor_loss(weights: Mapping[str, Array], states: Array, best_actions: Array) -> Array:
    """The mean absolute error between the actions asked for and the critic's best.

    Parameters
    ----------
    weights : dict
        The policy's weights.
    states : array or tensor
        One state a row.
    best_actions : array or tensor
        The critic's best action in each.
    """
    return abs(forward(weights, "actor", states) - best_actions).mean()


def choose(weights: Weights, settings: Settings, view: View, n: int) -> np.ndarray:
    """The pool rows nearest to the ideal action (Eq. 12).

    Parameters
    ----------
    weights : dict
        The policy's weights.
    settings : Settings
        Its settings.
    view : View
        What the strategy sees.
    n : int
        How many rows to return.
    """
    ideal = ideal_action(weights, settings, view)
    return view.lowest(distance(pool_actions(view, settings), ideal), n)


# Training (Algorithm 1).


def play_episode(
    weights: Weights, data: Dataset, learner: BaseEstimator | None, settings: Settings, episode: int
) -> Episode:
    """Lines 2 to 7 of Algorithm 1, with ε-greedy exploration.

    Parameters
    ----------
    weights : dict
        The weights so far.
    data : Dataset
        The training set.
    learner : scikit-learn estimator or None
        None is the paper's forest.
    settings : Settings
        The training's.
    episode : int
        The episode's number, which sets ε and seeds the split.
    """
    epsilon = max(settings.least_epsilon, 1 - episode / (settings.episodes / 2))
    extremes = action_range(data)
    grid = grid_options(extremes)
    trajectory = Trajectory()

    def explore(view: View, n: int) -> np.ndarray:
        inputs = observe(view, settings)  # line 4
        points = pool_actions(view, settings)
        options = grid if settings.grid else points[spanning_options(points)]
        if view.rng.random() < epsilon:
            ideal = options[view.rng.integers(len(options))]
        else:
            ideal = forward(weights, "actor", inputs)
        rows = view.lowest(distance(points, ideal), n)  # line 5
        if settings.grid:
            trajectory.note(inputs, ideal, extremes)  # two points stand for the whole grid
        else:
            trajectory.note(inputs, points[view.pool.searchsorted(rows[0])], options)
        return rows

    accuracy, log = spend_budget(explore, data, learner, settings, episode)
    rewards = POINTS * np.diff(accuracy)  # line 6: Eq. 13
    return Episode(trajectory.transitions(rewards), log)


def trainer(settings: Settings, rng: np.random.Generator) -> QLearner:
    """Line 8: the critic learns by Eq. 3, and the actor by `actor_loss`."""
    return QLearner(
        initial_weights(settings, rng),
        settings,
        dueling_critic if settings.dueling else critic,
        actor_loss,
        expand_options=grid_options if settings.grid else None,
    )
