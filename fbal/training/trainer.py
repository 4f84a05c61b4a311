"""The shared trainer: the loop over episodes, and the Q-learning update that both papers use.

Lines and equations are those of Algorithm 1 in Taguchi, Hino and Kameyama (2021). `train` is its
outer loop, and `QLearner._update` is Eq. 3.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from sklearn.base import BaseEstimator
from tqdm import tqdm

from fbal.datasets import Dataset
from fbal.loop import Strategy, draw_seed, play
from fbal.training.arrays import Arrays, nest, section
from fbal.training.history import History
from fbal.training.network import Array, Weights
from fbal.training.protocol import Episode, Method, S
from fbal.training.replay import Replay, priorities
from fbal.training.settings import LEARN, PLAY, START, Episodes, QLearning

if TYPE_CHECKING:
    from torch import Tensor

Game = Callable[[], Episode]  # an episode that is ready to be played


def in_turn(games: list[Game]) -> list[Episode]:
    return [game() for game in games]


def train(
    method: Method[S],
    settings: S,
    sets: Sequence[Dataset],
    learner: BaseEstimator | None = None,
    *,
    play_round: Callable[[list[Game]], list[Episode]] = in_turn,
    checkpoint: Path | None = None,
    progress: bool = False,
) -> tuple[Weights, Arrays]:
    """Algorithm 1: play episodes, and learn from each. `fbal.pretrain` is the way in.

    Parameters
    ----------
    method : Method
        The method's module.
    settings : dataclass
        Its `Settings`.
    sets : list of Dataset
        The training sets, which take turns.
    learner : scikit-learn estimator, optional
        The learner that the labels are bought for. The default is the method's.
    play_round : callable
        Plays the episodes of a round, here or on workers. They all get the same weights, so the
        result does not depend on it.
    checkpoint : Path, optional
        A file to save to and to resume from.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    weights, history : dict
    """
    trainer = method.trainer(settings, settings.stream(START))  # the random θ of the input
    history = History(trainer, settings.episodes, checkpoint)

    def game(episode: int) -> Game:
        data = sets[episode % len(sets)]
        return partial(method.play_episode, trainer.weights, data, learner, settings, episode)

    total = settings.episodes
    with tqdm(initial=history.played, total=total, unit="episode", disable=not progress) as bar:
        for first in range(history.played, total, settings.round):  # line 1
            episodes = range(first, min(first + settings.round, total))
            played = play_round([game(episode) for episode in episodes])  # lines 2 to 7
            for episode, (experience, log) in zip(episodes, played, strict=True):
                loss = trainer.learn(episode, experience, settings.stream(LEARN, episode))  # line 8
                history.add_episode(log, loss)
            history.end_round()
            bar.update(len(episodes))
    return trainer.finish(), history.arrays()


def spend_budget(
    strategy: Strategy,
    data: Dataset,
    learner: BaseEstimator | None,
    settings: Episodes,
    episode: int,
) -> tuple[np.ndarray, dict[str, float]]:
    """Split a set (line 2) and run the loop on it (lines 3 to 7).

    Returns the test accuracy at the start and after each label, and a line of the log.
    """
    rng = settings.stream(PLAY, episode)
    split = settings.split(data, rng)  # at random, into test rows, starting labels and the pool
    seed = draw_seed(rng)
    steps = play(data, split, strategy, settings.budget, learner=learner, seed=seed)
    accuracy = np.array([step.score for step in steps])
    log = {"initial": len(split.initial), "start": accuracy[0], "gain": accuracy[-1] - accuracy[0]}
    return accuracy, log


class QFunction(Protocol):
    def __call__(self, weights: Mapping[str, Array], states: Array, options: Array, /) -> Array:
        """Q for each [row, option], from [row, state feature] and [row, option, action feature]."""


# Of the weights, some states, and the best action in each.
ActorLoss = Callable[[Mapping[str, "Tensor"], "Tensor", "Tensor"], "Tensor"]


class QLearner:
    """Q-learning from a replay buffer, with a target network.

    Parameters
    ----------
    weights : dict
        The starting weights, which are trained in place.
    settings : QLearning
        The method's settings.
    q : callable
        The Q-network, as a function of the weights, some states and the actions on offer in each.
    actor_loss : callable, optional
        A further loss, for a network that learns to name the best action.
    bias : str, optional
        The name of a weight that starts at half the mean return of the warm-up.
    correction : float
        The power of the importance weights. At 1 they undo the bias of prioritised replay.
    expand_options : callable, optional
        Gives the actions on offer, if the transitions hold them in a short form.
    """

    def __init__(
        self,
        weights: Weights,
        settings: QLearning,
        q: QFunction,
        actor_loss: ActorLoss | None = None,
        bias: str | None = None,
        correction: float = 1.0,
        expand_options: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> None:
        from fbal.training.descent import Descent  # PyTorch is an extra, and slow to import

        self.weights = weights
        self.target = {name: array.copy() for name, array in weights.items()}
        self.settings = settings
        self.q = q
        self.actor_loss = actor_loss
        self.bias = bias
        self.correction = correction
        self.expand_options = expand_options
        self.replay = Replay(settings.replay)
        self.descent = Descent(weights, settings.learning_rate)

    def learn(self, episode: int, experience: Arrays, rng: np.random.Generator) -> float:
        """Line 8: remember an episode's transitions, then update. Returns the mean loss.

        Parameters
        ----------
        episode : int
            The episode's number, from 0.
        experience : dict
            Its transitions.
        rng : numpy.random.Generator
            Draws the minibatches.
        """
        # A new transition gets the highest priority, so that it is soon replayed.
        largest_error = self.replay.arrays["error"].max() if len(self.replay) else 1.0
        self.replay.add(experience | {"error": np.full(len(experience["reward"]), largest_error)})
        if episode < self.settings.warm_up:
            return np.nan
        if episode == self.settings.warm_up and self.bias:  # BALQ's start, not in Algorithm 1
            mean_reward = self.replay.arrays["reward"][: len(self.replay)].mean()
            mean_return = mean_reward * self.replay.seen / (episode + 1)
            self.weights[self.bias][:] = self.target[self.bias][:] = mean_return / 2
        if self.settings.anneal:
            self.descent.anneal(episode / self.settings.episodes)
        return float(np.mean([self._update(rng) for _ in range(self.settings.updates)]))

    def _update(self, rng: np.random.Generator) -> float:
        """One step of gradient descent on Eq. 3: (r + γ max Q(s', a') − Q(s, a))² / 2."""
        settings, tensor = self.settings, self.descent.tensor
        places = self.replay.sample(settings.minibatch, rng, settings.priority)
        batch = {name: array[places] for name, array in self.replay.arrays.items()}

        # The goal, r + γ max Q(s', a'). After an episode's last step, it is the reward alone.
        next_state, next_options = batch["next_state"], batch["next_options"].astype(float)
        if self.expand_options:
            next_options = self.expand_options(next_options)
        # θ of the step before is a target network that trails the trained one. In double DQN, the
        # trained one picks a', and the target only values it.
        chooser = self.weights if settings.double else self.target
        best_option = self.q(chooser, next_state, next_options).argmax(axis=1)
        best_action = next_options[np.arange(len(places)), best_option]
        future = self.q(self.target, next_state, best_action[:, None])[:, 0] * batch["goes_on"]
        goal = batch["reward"] + settings.discount * future

        # The loss: how far Q(s, a) is from that goal.
        state, action = tensor(batch["state"]), tensor(batch["action"])
        error = tensor(goal) - self.q(self.descent.tensors, state, action[:, None])[:, 0]
        squared_error = error.square()
        if settings.priority:  # BALQ's prioritised replay
            importance = priorities(batch["error"], -settings.priority * self.correction)
            squared_error = squared_error * tensor(importance / importance.mean())
        q_loss = loss = squared_error.mean() / 2
        if self.actor_loss:  # the first paper's network learns to name that best action
            actor_loss = self.actor_loss(
                self.descent.tensors, tensor(next_state), tensor(best_action)
            )
            loss = q_loss + actor_loss
        self.descent.step(loss)

        self.replay.arrays["error"][places] = error.detach().abs().numpy()
        for name, array in self.target.items():
            self.target[name] += settings.soft_update * (self.weights[name] - array)
        return q_loss.item()

    def finish(self) -> Weights:
        """The trained weights."""
        return self.weights

    def state(self) -> Arrays:
        """All that a checkpoint must hold."""
        return nest(descent=self.descent.state(), replay=self.replay.state(), target=self.target)

    def restore(self, state: Arrays) -> None:
        """Carry on from a checkpoint.

        Parameters
        ----------
        state : dict
            What `state` returned.
        """
        self.descent.restore(section(state, "descent"))
        self.replay.restore(section(state, "replay"))
        self.target = section(state, "target")
