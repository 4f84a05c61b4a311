"""Strategies by name. A strategy is any function of a `View` and n that returns n pool rows."""

import difflib
from pathlib import Path

from fbal.methods import baselines, batchbald, herding
from fbal.methods.policy import Policy, from_bytes
from fbal.methods.view import Strategy, View
from fbal.paths import DATA

__all__ = ["Policy", "Strategy", "View", "load_policy", "names", "resolve"]

RULES: dict[str, Strategy] = {
    "random": baselines.random,
    "uncertainty": baselines.uncertainty,
    "margin": baselines.margin,
    "qbc": baselines.qbc,
    "herding": herding.herding,
    "batchbald": batchbald.batchbald,
}


def _shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted((DATA / "policies").glob("*.safetensors"))}


def names() -> list[str]:
    """The hand-made rules, and the shipped policies."""
    return [*RULES, *_shipped()]


def load_policy(path: str | Path) -> Policy:
    """A policy from a file that `Policy.save` wrote, or a shipped one by its name."""
    file = _shipped().get(str(path), Path(path))
    if not file.is_file():
        raise FileNotFoundError(
            f"There is no policy file {str(path)!r}. The shipped ones are {', '.join(_shipped())}."
        )
    return from_bytes(file.read_bytes(), path)


def resolve(strategy: str | Strategy) -> Strategy:
    if callable(strategy):
        return strategy
    if strategy not in names():
        nearest = difflib.get_close_matches(str(strategy).lower(), names(), n=1)
        raise ValueError(
            f"Unknown strategy {strategy!r}.{f' Did you mean {nearest[0]!r}?' if nearest else ''} "
            f"Use one of {', '.join(names())}; a function of (view, n); or fbal.load_policy(path)."
        )
    return RULES.get(strategy) or load_policy(strategy)
