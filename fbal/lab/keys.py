"""A short hash of the inputs that define a piece of work, the same on every machine."""

import hashlib
import inspect
import json

import numpy as np

from fbal.datasets import Dataset


def key_of(inputs: object) -> str:
    """A hash of numbers, text, data sets, policies and learners, or of lists and dicts of them.

    A function counts by its name alone. `fbal.lab.code` hashes what it does.
    """
    text = json.dumps(inputs, sort_keys=True, default=_describe)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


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
    return getattr(thing, "__qualname__", None) or repr(thing)
