"""A perceptron as a dict of weights.

The same functions run on NumPy arrays and on PyTorch tensors. So training and use share one
definition, and using a policy does not import PyTorch.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

Weights = dict[str, Any]


def init_layers(name: str, sizes: Sequence[int], rng: np.random.Generator) -> Weights:
    """Glorot-uniform weights and zero biases."""
    weights = {}
    for layer, (n_in, n_out) in enumerate(pairwise(sizes)):
        limit = np.sqrt(6 / (n_in + n_out))
        weights[f"{name}.{layer}.weight"] = rng.uniform(-limit, limit, (n_in, n_out))
        weights[f"{name}.{layer}.bias"] = np.zeros(n_out)
    return weights


def relu(x: Any) -> Any:
    return x.clip(min=0)


def forward(weights: Weights, name: str, x: Any, activation: Callable[[Any], Any] = relu) -> Any:
    """Run the layers called `name`. The last one has no activation."""
    layer = 0
    while True:
        x = x @ weights[f"{name}.{layer}.weight"] + weights[f"{name}.{layer}.bias"]
        layer += 1
        if f"{name}.{layer}.weight" not in weights:
            return x
        x = activation(x)
