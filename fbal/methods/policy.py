"""A pre-trained strategy, and its file."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from fbal.files import write_atomically
from fbal.methods import balq, dqn, dqn_released, lal, pacer
from fbal.methods.network import Weights
from fbal.methods.view import View

FORMAT = 1
KINDS = {
    "dqn": dqn.choose,
    "dqn-released": dqn_released.choose,
    "lal": lal.choose,
    "balq": balq.choose,
    "pacer": pacer.choose,
}


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """Weights, and the settings that they were trained with. Use it wherever a strategy goes."""

    kind: str
    weights: Weights
    settings: dict[str, Any]
    history: dict[str, np.ndarray] = field(default_factory=dict)  # the training log

    def __call__(self, view: View, n: int) -> np.ndarray:
        return KINDS[self.kind](self.weights, self.settings, view, n)

    def __repr__(self) -> str:
        return f"Policy({self.kind!r}, trained on {self.settings.get('on')})"

    @property
    def digest(self) -> str:
        """A hash of everything that decides what the policy picks."""
        content = hashlib.sha256(json.dumps([self.kind, self.settings], sort_keys=True).encode())
        for name, array in sorted(self.weights.items()):
            content.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
        return content.hexdigest()[:16]

    def to_bytes(self) -> bytes:
        header = {"format": FORMAT, "kind": self.kind, "settings": self.settings}
        text = json.dumps(header | {"digest": self.digest}, sort_keys=True)
        arrays = nest(weights=self.weights, history=self.history)
        return safetensors.numpy.save(arrays | {"header": np.frombuffer(text.encode(), np.uint8)})

    def save(self, path: str | Path) -> None:
        """Write the weights, the settings, the training log and a format version."""
        write_atomically(Path(path), self.to_bytes())


def from_bytes(content: bytes, source: object = "The policy") -> Policy:
    damaged = f"{source} is damaged, or is not an fbal policy. Copy it again, or train it again."
    try:
        arrays = safetensors.numpy.load(content)
        header = json.loads(arrays["header"].tobytes())
        if header["format"] > FORMAT or header["kind"] not in KINDS:
            raise NotImplementedError
        weights, history = section(arrays, "weights"), section(arrays, "history")
        policy = Policy(header["kind"], weights, header["settings"], history)
        intact = policy.digest == header["digest"]
    except NotImplementedError:
        raise ValueError(f"{source} was written by a newer fbal. Upgrade to open it.") from None
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ValueError(damaged) from error
    if not intact:
        raise ValueError(f"{damaged} Its weights do not match their checksum.")
    return policy


def nest(**sections: dict[str, Any]) -> dict[str, np.ndarray]:
    """Several dicts of arrays as the one flat dict that safetensors stores."""
    return {
        f"{title}/{name}": np.ascontiguousarray(array)
        for title, arrays in sections.items()
        for name, array in arrays.items()
    }


def section(arrays: dict[str, np.ndarray], title: str) -> dict[str, np.ndarray]:
    prefix = f"{title}/"
    return {k.removeprefix(prefix): v for k, v in sorted(arrays.items()) if k.startswith(prefix)}
