"""Edits that a running Python would miss, or that its workers would. They are refused."""

import sys
from pathlib import Path

import fbal.methods  # noqa: F401 (it imports all that a run is made of)
from fbal.lab.code.definitions import PATHS, SOURCES

_own_sources: dict[str, bytes] = {}  # the reader's files, as they were at their first use


def refuse_edited_file(module: str) -> None:
    """Workers keep the code that they first imported, so reloading a module is not enough."""
    if module in SOURCES:
        edited = not PATHS[module].exists() or PATHS[module].read_bytes() != SOURCES[module]
    else:
        file = Path(vars(sys.modules[module]).get("__file__") or "")
        source = file.read_bytes() if file.is_file() else b""
        edited = _own_sources.setdefault(str(file), source) != source
    if edited:
        raise RuntimeError(
            f"{module} was edited after it was imported, so the old code would run. "
            "Restart the kernel."
        )


def _bindings() -> list[tuple[str, object, str, object]]:
    """Each name in fbal's modules and in their classes: its path, owner, name and value."""
    owners: dict[str, object] = {name: sys.modules[name] for name in SOURCES if name in sys.modules}
    for module, owner in list(owners.items()):
        for name, value in vars(owner).items():
            if isinstance(value, type) and value.__module__ == module:
                owners[f"{module}.{name}"] = value
    return [
        (f"{path}.{name}", owner, name, value)
        for path, owner in owners.items()
        for name, value in vars(owner).items()
        if not name.startswith("__")
    ]


AS_IMPORTED = _bindings()


def refuse_patches() -> None:
    """After `herding.WEIGHT = 2`, the hash and the workers would still go by the file."""
    for path, owner, name, value in AS_IMPORTED:
        if vars(owner).get(name) is not value:
            raise RuntimeError(
                f"{path} was replaced in memory, which the store and its workers cannot follow. "
                "Make the change in its file, and restart the kernel."
            )
