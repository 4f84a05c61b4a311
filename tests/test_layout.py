"""Imports point one way."""

import ast
from graphlib import TopologicalSorter

from book.tools import ROOT

# A module imports only from its own room, and from those before it.
ORDER = """
    paths files validation compiled tables datasets learners loop training methods lab labelling
    activeml book __init__
"""


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_only_to_earlier_rooms():
    place, forwards = ORDER.split().index, []
    for path in (ROOT / "fbal").rglob("*.py"):
        own = path.relative_to(ROOT / "fbal").parts[0].removesuffix(".py")
        for module in set(imports(path)):
            package, part, *_ = [*module.split("."), "__init__"]
            if package == "fbal" and place(part) > place(own):
                forwards.append(f"{path.relative_to(ROOT)} imports {module}")
    assert forwards == []


def test_no_imports_run_in_a_circle():
    files = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "fbal").rglob("*.py")
    }
    needs = {
        module: {name if name in files else name.rpartition(".")[0] for name in imports(path)}
        for module, path in files.items()
    }
    order = list(TopologicalSorter(needs).static_order())  # it raises on a circle
    assert order.index("fbal.loop") < order.index("fbal.methods.dqn")
