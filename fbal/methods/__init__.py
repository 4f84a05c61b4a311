"""The ways to choose rows, by name: one file for each method, and one for the simple rules."""

import difflib
from pathlib import Path

from fbal.loop import Strategy
from fbal.methods import balq, baselines, batchbald, dqn, dqn_released, herding, lal, pacer
from fbal.paths import DATA
from fbal.training.arrays import section
from fbal.training.policy import Methods, Policy, from_bytes

__all__ = ["load_policy", "names", "resolve", "snapshots"]

RULES: dict[str, Strategy] = {
    "random": baselines.random,
    "uncertainty": baselines.uncertainty,
    "margin": baselines.margin,
    "qbc": baselines.qbc,
    "herding": herding.herding,
    "batchbald": batchbald.batchbald,
}
METHODS: Methods = {
    dqn.KIND: dqn,
    dqn_released.KIND: dqn_released,
    lal.KIND: lal,
    balq.KIND: balq,
    pacer.KIND: pacer,
}


def _shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted((DATA / "policies").glob("*.safetensors"))}


def names() -> list[str]:
    """The names of the hand-made rules, and of the shipped policies."""
    return [*RULES, *_shipped()]


def load_policy(path: str | Path) -> Policy:
    """Read a policy. It needs no PyTorch, and runs no code from the file.

    Parameters
    ----------
    path : str or Path
        A file that `Policy.save` wrote, or the name of a shipped policy.

    Returns
    -------
    Policy

    Examples
    --------
    >>> import fbal
    >>> fbal.load_policy("dqn")
    Policy('dqn', trained on ['synthetic-a'])
    """
    file = _shipped().get(str(path), Path(path))
    if not file.is_file():
        raise FileNotFoundError(
            f"There is no policy file {str(path)!r}. The shipped ones are {', '.join(_shipped())}."
        )
    return from_bytes(file.read_bytes(), METHODS, source=path)


def resolve(strategy: str | Strategy) -> Strategy:
    """A strategy as a function.

    Parameters
    ----------
    strategy : str or callable
        One of `names()`. A function or a policy is returned as it is.
    """
    if callable(strategy):
        return strategy
    if strategy not in names():
        nearest = difflib.get_close_matches(str(strategy).lower(), names(), n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise ValueError(
            f"Unknown strategy {strategy!r}.{hint} "
            f"Use one of {', '.join(names())}; a function of (view, n); or fbal.load_policy(path)."
        )
    return RULES.get(strategy) or load_policy(strategy)


def snapshots(policy: Policy) -> dict[int, Policy]:
    """A policy as it stood after each tenth of its training, by the episodes played.

    Parameters
    ----------
    policy : Policy
        A policy with its training log.
    """
    stacks = section(policy.history, "snapshot")
    earlier = {}
    for place, played in enumerate(policy.history["snapshot_at"] if stacks else []):
        weights = {name: stack[place] for name, stack in stacks.items()}
        earlier[int(played)] = Policy(METHODS[policy.kind], weights, policy.settings)
    return earlier
