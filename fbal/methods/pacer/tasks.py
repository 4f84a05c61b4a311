"""Many tasks from one table: fewer columns, merged classes, noise, or a column as the label."""

import numpy as np

from fbal.datasets import Dataset

MEASURED = 20  # a column with this many values can be a regression label


def variant(data: Dataset, n_rows: int, regression: bool, rng: np.random.Generator) -> Dataset:
    """A random relative of `data`, on at most `n_rows` of its rows.

    With `regression`, a measured column is the label, if the table has one.
    """
    rows = rng.permutation(len(data.y))[:n_rows]
    X, y, task = data.matrix[rows], data.target[rows], data.task
    if regression and task == "classification" and X.shape[1] > 1:
        fit = [i for i, x in enumerate(X.T) if len(set(x)) >= MEASURED and np.isfinite(x).all()]
        if fit:
            column, task = rng.choice(fit), "regression"
            X, y = np.delete(X, column, axis=1), X[:, column]
    if (width := X.shape[1]) > 3 and rng.random() < 0.5:
        X = X[:, rng.permutation(width)[: rng.integers(max(2, width // 4), width)]]
    if task == "classification" and y.max() > 1 and rng.random() < 0.4:
        y = (rng.permutation(y.max() + 1) % rng.integers(2, y.max() + 1))[y]
    if rng.random() < 0.1:  # some labels at random
        y = np.where(rng.random(len(y)) < rng.uniform(0.05, 0.3), rng.permutation(y), y)
    if rng.random() < 0.1:  # columns that mean nothing
        X = np.column_stack([X, rng.permuted(X[:, :20], axis=0)])
    return Dataset(X, y, data.name, task, coded=True)
