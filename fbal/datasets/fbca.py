"""The result files that Taguchi et al. released with their code (github.com/dxa0010/FBCA).

They state no licence, so they are downloaded by checksum and never shipped.
"""

import io

import numpy as np
import pandas as pd

from fbal.datasets.download import fetch
from fbal.paths import DATA

COMMIT = "551ab92678ec380f50fa384ca2655a232de9eba6"
FOLDER = f"https://raw.githubusercontent.com/dxa0010/FBCA/{COMMIT}/result"
CHECKSUMS = DATA / "sets" / "fbca_results.csv"


def published(name: str) -> np.ndarray:
    """The numbers in one of the result files that the first paper's authors released.

    Parameters
    ----------
    name : str
        The file's name in their `result` folder, such as `"us_car_include.csv"`. It is looked for
        in the folders that `FBAL_DATA_DIR` names, and otherwise downloaded.

    Returns
    -------
    ndarray
        One number for each line of the file.
    """
    checksums = pd.read_csv(CHECKSUMS, index_col="file").sha256
    if name not in checksums:
        raise ValueError(f"Unknown result file {name!r}. {CHECKSUMS} lists them all.")
    return np.loadtxt(io.BytesIO(fetch(f"{FOLDER}/{name}", checksums[name])))
