"""Tables that are generated or downloaded. In each, the last column is the label."""

import io

import numpy as np
import pandas as pd

# Positions, counted from 1, of the columns that the StatLog files' descriptions call categorical.
CATEGORICAL = {"australian": [1, 4, 5, 6, 8, 9, 11, 12], "heart": [2, 3, 6, 7, 9, 13]}

Sample = tuple[np.ndarray, np.ndarray]  # features, and class codes


def generate(name: str, rows: int, features: int, classes: int) -> pd.DataFrame:
    """One of Breiman's problems, or a synthetic set of Taguchi et al., from a fixed seed."""
    if name in BREIMAN:
        rng = np.random.RandomState(0)  # unlike a Generator's, its stream never changes
        y = rng.randint(classes, size=rows)
        X = BREIMAN[name](y, features, rng)
    else:
        X, y = _synthetic(rows, features, classes)
    return pd.DataFrame(X, columns=[f"x{i + 1}" for i in range(features)]).assign(label=y)


def _waveform(y: np.ndarray, features: int, rng: np.random.RandomState) -> np.ndarray:
    """Each class is a random mix of two of three triangular waves, plus unit noise."""
    height, peaks = 6, np.array([[7], [15], [11]])
    waves = np.maximum(height - abs(np.arange(1, features + 1) - peaks), 0)
    waves_of_class = np.array([[0, 1], [0, 2], [1, 2]])
    first, second = waves[waves_of_class[y].T]
    mix = rng.rand(len(y), 1)
    return (mix * first + (1 - mix) * second + rng.randn(len(y), features)).round(2)


def _ring(y: np.ndarray, features: int, rng: np.random.RandomState) -> np.ndarray:
    """Ringnorm: class 0 is N(0, 4I), and class 1 is N(a, I) with a = 1/√d in every feature."""
    noise = rng.randn(len(y), features)
    return np.where(y[:, None] == 0, 2 * noise, noise + 1 / np.sqrt(features)).round(4)


def _twonorm(y: np.ndarray, features: int, rng: np.random.RandomState) -> np.ndarray:
    """Class 0 is N(a, I), and class 1 is N(−a, I), with a = 2/√d in every feature."""
    mean = np.where(y[:, None] == 0, 2, -2) / np.sqrt(features)
    return (mean + rng.randn(len(y), features)).round(4)


# Waveform is from Breiman et al. (1984), and the others from Breiman (1996).
BREIMAN = {"waveform": _waveform, "ring": _ring, "twonorm": _twonorm}


def _synthetic(rows: int, features: int, classes: int) -> Sample:
    """Table 1 of Taguchi et al., with the arguments and the seed of their code."""
    from sklearn.datasets import make_classification

    X, y = make_classification(
        n_samples=rows,
        n_features=features,
        n_informative=features,
        n_redundant=0,
        n_classes=classes,
        n_clusters_per_class=1,
        random_state=123,
    )
    return X.round(6), y  # the last bits depend on the BLAS


def parse(name: str, content: bytes) -> pd.DataFrame:
    """Read a UCI file. Cells are read as text first, so every version rounds them alike."""
    if name.startswith(("google", "tripadvisor")):
        return _parse_ratings(content, with_label=name.endswith("-with-label"))
    cells = pd.read_csv(io.BytesIO(content.replace(b" ", b",")), header=None, dtype=str)
    X = cells.iloc[:, :-1].astype(float).rename(columns=lambda i: f"x{i + 1}")
    X = X.astype({f"x{i}": "category" for i in CATEGORICAL.get(name, [])})
    label = cells.iloc[:, -1].astype("category" if name == "wall-following" else int)
    return X.assign(label=label)


def _parse_ratings(content: bytes, with_label: bool) -> pd.DataFrame:
    """The label is the first rating, rounded. `with_label` keeps it, and drops the last rating."""
    cells = pd.read_csv(io.BytesIO(content), dtype=str).filter(like="Category")
    # Google's two malformed rows, cleaned as in the code of Taguchi et al.
    ratings = cells.replace("2\t2.", "2").astype(float)
    ratings = ratings.fillna(ratings.median())
    label = ratings["Category 1"].round().astype(int)
    ratings["Category 1"] = label
    X = ratings.iloc[:, :-1] if with_label else ratings.iloc[:, 1:]
    return X.assign(label=label)
