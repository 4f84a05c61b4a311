"""Transitions, and the replay buffer that keeps them."""

import numpy as np

from fbal.training.arrays import Arrays

LEAST_ERROR = 1e-6  # so that a transition with no error keeps a small chance


class Trajectory:
    """What an agent saw and did in one episode."""

    def __init__(self) -> None:
        self.states: list[np.ndarray] = []
        self.actions: list[np.ndarray] = []
        self.options: list[np.ndarray] = []

    def note(self, state: np.ndarray, action: np.ndarray, options: np.ndarray) -> None:
        """One step. `options` are the actions that were on offer, one a row."""
        self.states.append(state)
        self.actions.append(action)
        self.options.append(options)

    def transitions(self, rewards: np.ndarray) -> Arrays:
        """The steps as rows of the replay buffer."""
        n_steps = len(self.states)
        return {
            "state": np.array(self.states),
            "action": np.array(self.actions),
            "reward": rewards,
            "next_state": np.roll(self.states, -1, axis=0),
            "next_options": np.roll(self.options, -1, axis=0).astype(np.float32),
            "goes_on": np.arange(n_steps) < n_steps - 1,  # masks the row that wrapped round
        }


def priorities(errors: np.ndarray, power: float) -> np.ndarray:
    return (errors + LEAST_ERROR) ** power


class Replay:
    """The latest `capacity` rows of some named arrays."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.seen = 0  # rows ever added
        self.arrays: Arrays = {}

    def __len__(self) -> int:
        return min(self.seen, self.capacity)

    def add(self, rows: Arrays) -> None:
        n_rows = len(next(iter(rows.values())))
        places = (self.seen + np.arange(n_rows)) % self.capacity
        for name, values in rows.items():
            if name not in self.arrays:
                self.arrays[name] = np.zeros((self.capacity, *values.shape[1:]), values.dtype)
            self.arrays[name][places] = values
        self.seen += n_rows

    def sample(self, size: int, rng: np.random.Generator, priority: float = 0) -> np.ndarray:
        """Places, drawn in proportion to a power of the array "error"."""
        if not priority:
            return rng.integers(len(self), size=size)
        cumulative = priorities(self.arrays["error"][: len(self)], priority).cumsum()
        return cumulative.searchsorted(rng.random(size) * cumulative[-1])

    def state(self) -> Arrays:
        filled = {name: array[: len(self)] for name, array in self.arrays.items()}
        return {"seen": np.array([self.seen])} | filled

    def restore(self, state: Arrays) -> None:
        self.arrays, self.seen = {}, 0
        self.add({name: array for name, array in state.items() if name != "seen"})
        self.seen = int(state["seen"][0])
