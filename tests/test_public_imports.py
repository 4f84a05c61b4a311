"""A chapter uses only public names, so a reader can look up all that it calls."""

import ast
from importlib import import_module
from types import ModuleType

import pytest

from book.tools import ROOT

ROOMS = "activeml book datasets lab labelling learners loop methods tables training"
PUBLIC = {"fbal", *(f"fbal.{room}" for room in ROOMS.split())}


def is_public_module(name):
    """A room, or a method's own file."""
    return name in PUBLIC or name.rpartition(".")[0] == "fbal.methods"


def dotted_names(code):
    """The full name of each thing that the code imports from fbal, or reaches through an import."""
    nodes = list(ast.walk(ast.parse(code)))
    imported = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            imported |= {alias.asname or alias.name: alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
    names = set(imported.values())
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first, _, rest = ast.unparse(node).partition(".")
            if first in imported and rest.replace(".", "").isidentifier():
                names.add(f"{imported[first]}.{rest}")
    return {name for name in names if name.split(".")[0] == "fbal"}


def is_public(name):
    module = import_module("fbal")
    for part in name.split(".")[1:]:
        if part in getattr(module, "__all__", []) and not isinstance(
            getattr(module, part), ModuleType
        ):
            return True
        if not is_public_module(inner := f"{module.__name__}.{part}"):
            return False
        try:
            module = import_module(inner)
        except ModuleNotFoundError:
            return False
    return True


def private_names(code):
    return sorted(name for name in dotted_names(code) if not is_public(name))


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.py")), ids=lambda path: path.stem)
def test_a_chapter_uses_only_public_names(path):
    assert private_names(path.read_text(encoding="utf-8")) == [], "Add them to a room's __all__."


@pytest.mark.parametrize(
    "code",
    [
        "from fbal.lab.statistics import interval",
        "import fbal.lab.workers",
        "from fbal.methods.dqn import np",
        "import fbal\nfbal.lab.plots.COLOURS",
        "def f():\n    from fbal import book as kit\n    return kit.display.GLUE",
    ],
)
def test_a_private_name_is_found_however_it_is_reached(code):
    assert private_names(code)
