"""A short hash of the inputs that define a piece of work, the same on every machine."""

import hashlib
import inspect
import json
import pickle
from functools import partial
from pathlib import PurePath
from types import MethodType

import joblib
import numpy as np
import pandas as pd

from fbal.datasets import Dataset

DIGITS = 20  # of the hash: 80 bits, so that no two jobs ever share one


def key_of(inputs: object) -> str:
    """A hash of numbers, text, data sets, policies and learners, or of lists and dicts of them.

    A function counts by its name alone. `fbal.lab.code` hashes what it does.
    """
    text = json.dumps(inputs, sort_keys=True, default=_describe)
    return hashlib.sha256(text.encode()).hexdigest()[:DIGITS]


def _describe(thing: object) -> object:
    """What JSON should write for an object that it does not know."""
    if isinstance(thing, Dataset):
        return [thing.digest, thing.depth]
    if hasattr(thing, "digest"):  # a policy
        return thing.digest
    if hasattr(thing, "KIND"):  # a method
        return thing.KIND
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
    if isinstance(thing, pd.DataFrame | pd.Series):
        return thing.to_csv(lineterminator="\n")
    if isinstance(thing, set | frozenset):
        return sorted(map(key_of, thing))
    if isinstance(thing, partial):
        return [thing.func, thing.args, thing.keywords]
    if isinstance(thing, MethodType):
        return [thing.__self__, thing.__name__]
    return getattr(thing, "__qualname__", None) or _content(thing)


def _content(thing: object) -> str:
    """Other objects' text may leave out their content, or hold their address."""
    if isinstance(thing, PurePath | bytes) or type(thing).__module__.startswith("fbal."):
        return repr(thing)
    try:
        return joblib.hash(thing)
    except (pickle.PicklingError, TypeError, AttributeError):
        return repr(thing)
