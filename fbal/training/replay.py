"""The replay buffer."""

import numpy as np

Arrays = dict[str, np.ndarray]


def transitions(states: list, actions: list, options: list, rewards: np.ndarray) -> Arrays:
    """One episode as rows of the buffer. `options` are the actions on offer in each state."""
    return {
        "state": np.array(states),
        "action": np.array(actions),
        "reward": rewards,
        "next_state": np.roll(states, -1, axis=0),
        "next_options": np.roll(options, -1, axis=0).astype(np.float32),
        "goes_on": np.arange(len(states)) < len(states) - 1,  # masks the row that wrapped round
    }


def priorities(error: np.ndarray, power: float) -> np.ndarray:
    """A row with no error keeps a small chance."""
    return (error + 1e-6) ** power


class Replay:
    """The latest `capacity` rows of some named arrays."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.seen = capacity, 0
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
        mass = priorities(self.arrays["error"][: len(self)], priority).cumsum()
        return mass.searchsorted(rng.random(size) * mass[-1])

    def state(self) -> Arrays:
        return {"seen": np.array([self.seen])} | self.arrays

    def restore(self, state: Arrays) -> None:
        self.arrays = dict(state)
        self.seen = int(self.arrays.pop("seen")[0])
