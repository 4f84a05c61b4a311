"""An install brings what the package imports, and no more."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from book.tools import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
# Imported by fbal, but chosen and installed by the dependency beside it.
COMES_WITH = {"llvmlite": "numba", "ipython": "anywidget", "pillow": "matplotlib"}
ENGINES = {"openpyxl"}  # pandas imports it, to write the workbooks that fbal exports
CONDA_NAMES = {"matplotlib-base": "matplotlib", "seaborn-base": "seaborn", "pytorch-cpu": "torch"}


def requirements(*extras):
    lists = [PROJECT["dependencies"], *(PROJECT["optional-dependencies"][name] for name in extras)]
    parsed = [Requirement(line) for lines in lists for line in lines]
    return {r.name: r.specifier for r in parsed if r.name != "fbal" and r.marker is None}


def imported_distributions():
    modules = set()
    for file in ROOT.glob("fbal/**/*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module)
    packages = {module.partition(".")[0] for module in modules} - {*sys.stdlib_module_names, "fbal"}
    provider = packages_distributions()
    return {canonicalize_name(provider.get(package, [package])[0]) for package in packages}


def test_the_base_install_brings_only_what_is_imported():
    assert requirements().keys() - imported_distributions() - ENGINES == set()
    assert "torch" not in requirements()


def test_all_that_is_imported_is_declared():
    needed = {COMES_WITH.get(name, name) for name in imported_distributions()}
    assert needed - requirements("train", "activeml", "dask").keys() == set()


def test_the_conda_environment_has_the_same_bounds():
    environment = yaml.safe_load((ROOT / "environment.yml").read_text(encoding="utf-8"))
    *from_conda, from_pypi = environment["dependencies"]
    parsed = [Requirement(line) for line in from_conda[2:] + from_pypi["pip"]]  # after python, pip
    bounds = {CONDA_NAMES.get(r.name, r.name): r.specifier for r in parsed}
    assert bounds == requirements("train", "book")
