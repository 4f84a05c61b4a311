"""The definitions in fbal's own files, and which of them each one uses."""

import ast
import copy
import sys
from collections import defaultdict
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from fbal.lab.code.syntax import canonical, dotted_names
from fbal.lab.keys import key_of
from fbal.paths import PACKAGE

WHOLE_MODULE = "*"
ALWAYS = ""  # stands for the statements that act when a module is imported

Name = tuple[str, str]  # a module of fbal, and a name in it


def _module_of(path: Path) -> str:
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


PATHS = {_module_of(path): path for path in PACKAGE.rglob("*.py")}
# Read now, as this is the code that runs until Python restarts.
SOURCES = {module: path.read_bytes() for module, path in PATHS.items()}


class Definitions(NamedTuple):
    statements: dict[str, list[ast.stmt]]  # by the name that they define
    imports: dict[str, Name]


@cache
def hash_definitions(roots: frozenset[Name]) -> tuple[str, set[str]]:
    """A hash of these definitions and of all that they use, and the modules that hold them."""
    reached, waiting = set[Name](), list(roots)
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached.add(name)
            waiting += _uses(*name)
    hashes = {_hash_definition(*name) for name in reached}
    return key_of(sorted(hashes)), {module for module, _ in reached}


@cache
def _hash_definition(module: str, name: str) -> str:
    return key_of(canonical(_definitions(module).statements.get(name, [])))


@cache
def _uses(module: str, name: str) -> list[Name]:
    """The names that one definition needs."""
    statements, imports = _definitions(module)
    if name == WHOLE_MODULE:
        return [(module, each) for each in [*statements, *imports]]
    if name in imports and name not in statements:  # the module only passes it on
        return [imports[name]]
    used = [(module, ALWAYS)]
    for statement in statements.get(name, []):
        for first, *attributes in dotted_names(statement):
            if first in statements:
                used.append((module, first))
            elif first in imports:
                source, imported = imports[first]
                narrowed = imported == WHOLE_MODULE and attributes
                used.append(_locate(source, attributes[0]) if narrowed else (source, imported))
    return used


@cache
def _definitions(module: str) -> Definitions:
    tree, statements = ast.parse(SOURCES[module]), defaultdict[str, list[ast.stmt]](list)
    imports = _imports_from_fbal(tree, module)
    for statement in tree.body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            # A library's name counts by its origin, whatever else the line imports.
            for alias in statement.names:
                if (name := alias.asname or alias.name.partition(".")[0]) not in imports:
                    alone = copy.copy(statement)
                    alone.names = [alias]
                    statements[name].append(alone)
        else:
            for name in _names_defined(statement):
                statements[name].append(statement)
    return Definitions(dict(statements), imports)


def _names_defined(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef(name=name, decorator_list=[_, *_]):
            return [name, ALWAYS]  # a decorator may register it, as numba's do
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
            return [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]
    return [ALWAYS]


def _imports_from_fbal(tree: ast.AST, module: str) -> dict[str, Name]:
    """What each name imported from fbal stands for, inside functions too."""
    package = module if PATHS[module].stem == "__init__" else module.rpartition(".")[0]
    imports = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names if source in SOURCES else []:
                imports[alias.asname or alias.name] = _locate(source, alias.name)
        elif isinstance(node, ast.Import):
            for alias in node.names:
                if alias.name in SOURCES:
                    source = alias.name if alias.asname else "fbal"
                    imports[alias.asname or "fbal"] = source, WHOLE_MODULE
    return imports


def _locate(module: str, name: str) -> Name:
    """A name in a package is a module, unless the package imports something else under it."""
    value = getattr(sys.modules.get(module), name, None)
    if f"{module}.{name}" in SOURCES and isinstance(value, ModuleType | None):
        return f"{module}.{name}", WHOLE_MODULE
    return module, name
