"""Named arrays, and nesting them in the one flat dict that a safetensors file holds."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

Arrays = dict[str, np.ndarray]


def nest(**sections: Mapping[str, ArrayLike]) -> Arrays:
    """Several dicts of arrays as one, with names such as "weights/bias"."""
    return {
        f"{title}/{name}": np.ascontiguousarray(array)
        for title, arrays in sections.items()
        for name, array in arrays.items()
    }


def section(arrays: Arrays, title: str) -> Arrays:
    """One of the dicts that `nest` joined."""
    prefix = f"{title}/"
    names = sorted(name for name in arrays if name.startswith(prefix))
    return {name.removeprefix(prefix): arrays[name] for name in names}
