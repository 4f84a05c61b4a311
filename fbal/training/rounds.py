"""Play episodes and learn from them, a round at a time, with a checkpoint to resume from."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from joblib import delayed
from tqdm import tqdm

from fbal.datasets import Dataset
from fbal.files import write_atomically
from fbal.lab.workers import workers
from fbal.loop import play
from fbal.methods.network import Weights
from fbal.methods.policy import nest, section
from fbal.training.replay import Arrays
from fbal.training.settings import Episodes

CHECKPOINT_SECONDS = 20
SNAPSHOTS = 10
START, PLAY, LEARN = range(3)  # every use of chance has its own stream, so none is saved


def stream(settings: Episodes, use: int, episode: int = 0) -> np.random.Generator:
    return np.random.default_rng([settings.seed, use, episode])


def play_episode(
    explorer: Any, data: Dataset, learner: Any, settings: Episodes, episode: int
) -> tuple[Arrays, dict[str, float]]:
    """Lines 2 to 7 of Algorithm 1. Returns what there is to learn from, and a line of the log."""
    rng = stream(settings, PLAY, episode)
    split, seed = settings.split(data, rng), int(rng.integers(2**31))
    steps = play(data, split, explorer, settings.budget, learner=learner, seed=seed)
    scores = np.array([step.score for step in steps])
    log = {"initial": len(split.initial), "start": scores[0], "gain": scores[-1] - scores[0]}
    return explorer.experience(scores), log


def episode_of(
    recipe: Any, weights: Weights, data: Dataset, learner: Any, settings: Episodes, episode: int
) -> Callable[[], tuple[Arrays, dict[str, float]]]:
    """One episode of a recipe, ready to be played here or on a worker."""
    explorer = recipe.Explorer(weights, settings, episode)
    player = getattr(recipe, "play_episode", play_episode)
    return partial(player, explorer, data, learner, settings, episode)


def train(
    recipe: Any,
    settings: Episodes,
    sets: list[Dataset],
    learner: Any,
    checkpoint: Path,
    n_jobs: int,
    progress: bool,
) -> tuple[Weights, Arrays]:
    """The trained weights, and the log. Neither depends on `n_jobs`, or on interruptions."""
    trainer, log = recipe.trainer(settings, stream(settings, START)), dict[str, list]()
    if checkpoint.exists():
        saved = safetensors.numpy.load_file(checkpoint)
        trainer.restore(section(saved, "trainer"))
        log = {name: list(values) for name, values in section(saved, "log").items()}
    done, saved_at = len(log.get("loss", [])), time.monotonic()

    def job(episode: int) -> Any:
        data = sets[episode % len(sets)]
        return delayed(episode_of(recipe, trainer.weights, data, learner, settings, episode))()

    bar = tqdm(initial=done, total=settings.episodes, unit="episode", disable=not progress)
    with bar, workers(n_jobs, max_nbytes=None, pre_dispatch="all") as parallel:
        for first in range(done, settings.episodes, settings.round):
            episodes = range(first, min(first + settings.round, settings.episodes))
            start = time.monotonic()
            for episode, (rows, line) in enumerate(parallel(map(job, episodes)), first):
                line["loss"] = trainer.learn(episode, rows, stream(settings, LEARN, episode))
                if (episode + 1) % -(-settings.episodes // SNAPSHOTS) == 0:
                    weights = {name: array.copy() for name, array in trainer.weights.items()}
                    line.update(nest(snapshot=weights), snapshot_at=episode + 1)
                for name, value in line.items():
                    log.setdefault(name, []).append(value)
            log.setdefault("seconds", []).append(time.monotonic() - start)  # one entry a round
            bar.update(len(episodes))
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                state = nest(trainer=trainer.state(), log=log)
                write_atomically(checkpoint, safetensors.numpy.save(state))
                saved_at = time.monotonic()
    weights = trainer.finish()
    checkpoint.unlink(missing_ok=True)
    return weights, {name: np.array(values) for name, values in log.items()}
