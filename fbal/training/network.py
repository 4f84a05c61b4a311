"""A perceptron as a dict of weights.

The same functions run on NumPy arrays and on PyTorch tensors. So training and use share one
definition, and using a policy does not need PyTorch.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from torch import Tensor

Array = TypeVar("Array", np.ndarray, "Tensor")
Weights = dict[str, np.ndarray]


def init_layers(name: str, sizes: Sequence[int], rng: np.random.Generator) -> Weights:
    """Glorot-uniform weights and zero biases, for layers from each size to the next."""
    weights = {}
    for layer, (n_in, n_out) in enumerate(pairwise(sizes)):
        limit = np.sqrt(6 / (n_in + n_out))
        weights[f"{name}.{layer}.weight"] = rng.uniform(-limit, limit, (n_in, n_out))
        weights[f"{name}.{layer}.bias"] = np.zeros(n_out)
    return weights


def constant(values: ArrayLike, like: Array) -> Array:
    """Fixed numbers as an array or as a tensor, whichever `like` is."""
    return np.asarray(values) if isinstance(like, np.ndarray) else like.new_tensor(values)


def relu(x: Array) -> Array:
    return np.maximum(x, 0) if isinstance(x, np.ndarray) else x.clip(min=0)


def forward(
    weights: Mapping[str, Array], name: str, x: Array, activation: Callable[[Array], Array] = relu
) -> Array:
    """Run a stack of layers.

    Parameters
    ----------
    weights : dict
        A policy's weights, named NAME.LAYER.weight and NAME.LAYER.bias.
    name : str
        The stack, such as "actor".
    x : array or tensor
        The inputs, along the last axis.
    activation : callable
        Follows every layer but the last.
    """
    layer = 0
    while True:
        x = x @ weights[f"{name}.{layer}.weight"] + weights[f"{name}.{layer}.bias"]
        layer += 1
        if f"{name}.{layer}.weight" not in weights:
            return x
        x = activation(x)
