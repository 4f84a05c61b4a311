"""The inputs of pacer's network. None depends on the number or order of classes or features."""

import numpy as np

from fbal.methods.pacer.process import Posterior

# fmt: off
INPUTS = (
    "log doubt", "doubt", "top",  # the forest's own view of the row
    "labels near", "density", "noise near", "labels' lead", "rows' lead",  # its neighbours
    "L1 lead", "L1 top", "L1 variance", "L2 lead", "L2 top", "L2 variance", "novelty",  # processes
    "top share", "second share", "top labels", "second labels",  # its two likeliest classes
    "labels", "remaining", "classes", "features", "copies", "L1 fit", "L2 fit", "mean doubt",
)
# fmt: on


def gather(
    Y: np.ndarray,
    P: np.ndarray,
    doubt: np.ndarray,
    share: np.ndarray,
    distances: np.ndarray,
    opinions: dict[str, Posterior],
    remaining: int,
    copies: float,
    weights: np.ndarray,
) -> np.ndarray:
    """[row, input], each shifted and scaled to about unit size.

    Y holds the labels and P the forest's predictions, with one column for regression. Each row
    stands for a `share` of the table, and `distances` is [the rows and then the labels, row].
    """
    size, n_columns = P.shape
    each, top, prior = np.arange(size), P.argmax(axis=1), Y.mean(axis=0)
    without_top = np.where(np.arange(n_columns) == top[:, None], -9.0, 0.0)
    second = (P + without_top).argmax(axis=1)

    def backing(Q: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Another opinion of the forest's answer: its lead over the others, and its own value."""
        if n_columns == 1:
            gap = (Q - P)[:, 0]
            return np.log(np.abs(gap) + 0.03) + 2, 3 * gap * np.tanh(3 * P[:, 0])
        return 3 * (Q[each, top] - (Q + without_top).max(axis=1)), 3 * Q[each, top] - 1.5

    closeness = 1 / np.square(np.square(distances + 0.03))
    closeness[each, each] = 0
    labels_near, rows_near = closeness[size:], closeness[:size] * share[:, None]
    mass, density = labels_near.sum(axis=0), rows_near.sum(axis=0) + 1e-9
    # A class that wins more of the table than of the labels may hide other classes.
    won = np.log((np.bincount(top, share, n_columns) + 0.01) / (prior.clip(min=0) + 0.01))
    held = np.log((Y > 1e-9).sum(axis=0) + 1) - 2
    inputs = {
        "log doubt": np.log(doubt + 0.02) - 0.7,
        "doubt": np.sqrt(doubt),
        "top": 3 * P[each, top] - 1.5,
        "labels near": np.log(mass) / 2 - 3,
        "density": np.log(density) / 2 - 1,
        "noise near": np.log(opinions["L1"].misses @ labels_near / mass + 0.05) + 1,
        "labels' lead": backing(labels_near.T @ Y / mass[:, None])[0],
        "rows' lead": backing(rows_near.T @ P / density[:, None])[0],
        "top share": won[top],
        "second share": won[second],
        "top labels": held[top],
        "second labels": held[second],
        "labels": np.log(len(Y) / 50),
        "remaining": np.log(remaining / 50) / 2,
        "classes": np.log(n_columns) - 1,
        "features": -np.log(weights @ weights) - 2,  # those that matter
        "copies": 3 * copies,
        "mean doubt": 3 * share @ np.sqrt(doubt) - 1.5,
    }
    for name, (mean, explained, misses) in opinions.items():
        inputs[f"{name} lead"], inputs[f"{name} top"] = backing(prior + mean)
        inputs[f"{name} variance"] = np.log(1.005 - np.square(explained).sum(axis=0)) + 1.5
        inputs[f"{name} fit"] = 2 * np.log(misses.mean() / (Y.var(axis=0).sum() + 1e-3) + 0.02) + 1
    inputs["L2 fit"] = 2.5 * (inputs["L2 fit"] - inputs["L1 fit"])
    inputs["novelty"] = inputs["L1 variance"] - inputs["L1 variance"].mean()
    evidence = np.empty((len(INPUTS), size))
    for column, name in zip(evidence, INPUTS, strict=True):
        column[:] = inputs[name]
    return evidence.T.clip(-6, 6)
