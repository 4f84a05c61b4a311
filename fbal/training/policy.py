"""A pre-trained strategy, and its file."""

import hashlib
import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from fbal.files import write_atomically
from fbal.loop import View
from fbal.training.arrays import Arrays, nest, section
from fbal.training.network import Weights
from fbal.training.protocol import Method, S

FORMAT = 1

Saved = dict[str, Any]  # settings as JSON holds them
Methods = Mapping[str, Method[Any]]  # by kind; each has its own type of settings


class Policy:
    """Trained weights that choose rows. It goes wherever a strategy's name does.

    `fbal.pretrain` and `fbal.load_policy` return one.

    Parameters
    ----------
    method : Method
        The module that plays the weights, such as `fbal.methods.dqn`. Its name is kept as `kind`.
    weights : dict of arrays
        The network's layers.
    settings : dict
        The settings of the training, with its sets as "on" and its "learner".
    history : dict of arrays, optional
        The training log.
    """

    def __init__(
        self, method: Method[S], weights: Weights, settings: Saved, history: Arrays | None = None
    ) -> None:
        self.kind = method.KIND
        self.weights = weights
        self.settings = settings
        self.history = history or {}
        self.strategy = partial(method.choose, weights, method.Settings.from_saved(settings))

    def __call__(self, view: View, n: int) -> np.ndarray:
        return self.strategy(view, n)

    def __repr__(self) -> str:
        return f"Policy({self.kind!r}, trained on {self.settings.get('on')})"

    @property
    def digest(self) -> str:
        """A hash of the kind, the settings and the weights."""
        content = hashlib.sha256(json.dumps([self.kind, self.settings], sort_keys=True).encode())
        for name, array in sorted(self.weights.items()):
            content.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
        return content.hexdigest()[:16]

    def to_bytes(self) -> bytes:
        """The content of the policy's file."""
        header = {"format": FORMAT, "kind": self.kind, "settings": self.settings}
        text = json.dumps(header | {"digest": self.digest}, sort_keys=True)
        arrays = nest(weights=self.weights, history=self.history)
        return safetensors.numpy.save(arrays | {"header": np.frombuffer(text.encode(), np.uint8)})

    def save(self, path: str | Path) -> None:
        """Write the weights, the settings, the training log and a format version.

        Parameters
        ----------
        path : str or Path
            The file, which by custom ends in `.safetensors`.
        """
        write_atomically(Path(path), self.to_bytes())


def from_bytes(content: bytes, methods: Methods, source: object = "The policy") -> Policy:
    """Read a policy's file. An error calls it `source`."""
    damaged = f"{source} is damaged, or is not an fbal policy. Copy it again, or train it again."
    try:
        arrays = safetensors.numpy.load(content)
        header = json.loads(arrays["header"].tobytes())
        if header["format"] > FORMAT or header["kind"] not in methods:
            raise NotImplementedError
        weights, history = section(arrays, "weights"), section(arrays, "history")
        policy = Policy(methods[header["kind"]], weights, header["settings"], history)
        intact = policy.digest == header["digest"]
    except NotImplementedError:
        raise ValueError(f"{source} was written by a newer fbal. Upgrade to open it.") from None
    except (SafetensorError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(damaged) from error
    if not intact:
        raise ValueError(f"{damaged} Its weights do not match their checksum.")
    return policy
