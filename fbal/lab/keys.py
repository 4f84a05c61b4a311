"""A short hash of all that defines a piece of work, the same on every machine."""

import ast
import hashlib
import inspect
import json
import textwrap
from typing import Any

import numpy as np

from fbal.datasets import Dataset, digest


def key_of(work: Any) -> str:
    text = json.dumps(work, sort_keys=True, default=_describe)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def data_key(data: Any) -> Any:
    """What defines a data set, given as a name or a `Dataset`. A name is not loaded."""
    return data.digest if isinstance(data, Dataset) else digest(data)


def _describe(thing: Any) -> Any:
    if isinstance(thing, Dataset):
        return [thing.digest, thing.depth]
    if hasattr(thing, "digest"):  # a policy
        return thing.digest
    if isinstance(thing, np.ndarray | np.generic | range):
        return np.asarray(thing).tolist()
    if hasattr(thing, "get_params") and not isinstance(thing, type):
        # Only what was set, as a new release of a library may add parameters.
        defaults = inspect.signature(type(thing)).parameters
        given = {
            name: value
            for name, value in thing.get_params(deep=False).items()
            if name not in defaults or repr(value) != repr(defaults[name].default)
        }
        return [type(thing).__name__, given]
    if inspect.isfunction(thing) and thing.__module__ == "__main__":  # a notebook's own: its code
        return ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(thing))))
    return getattr(thing, "__qualname__", None) or repr(thing)
