"""Imports point one way, and the two lists of dependencies agree."""

import ast
import re
import tomllib

import yaml

from book.tools import ROOT

# Data flows from first to last, so a module imports only from those before it.
ORDER = """
    paths files validation forest datasets tables keys splits learners metrics strategies loop
    pretraining experiments stats plots labelling activeml book __init__
"""
SHARED = {"fbal.lab.workers"}  # it imports nothing of fbal, and pre-training needs workers too


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield node.module


def test_imports_point_backwards_along_the_flow_of_data():
    place, forwards = ORDER.split().index, []
    for path in (ROOT / "fbal").rglob("*.py"):
        own = path.relative_to(ROOT / "fbal").parts[0].removesuffix(".py")
        for module in set(imports(path)) - SHARED:
            package, part, *_ = [*module.split("."), "__init__"]
            if package == "fbal" and place(part) > place(own):
                forwards.append(f"{path.relative_to(ROOT)} imports {module}")
    assert forwards == []


def test_the_conda_environment_has_all_that_the_book_needs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    *conda, pip = yaml.safe_load((ROOT / "environment.yml").read_bytes())["dependencies"]
    listed = {re.sub("-base|-cpu|^py(?=torch)", "", line) for line in [*conda, *pip["pip"]]}
    assert {*project["dependencies"], *project["optional-dependencies"]["book"]} - listed == set()
