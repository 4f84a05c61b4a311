"""A hash of the code that a result depends on, so that an edit never meets an old result.

It starts from the functions and objects of a job, and follows every name that they use, through
fbal and through the reader's own code. Installed libraries are left out. So are comments,
docstrings, annotations and layout, which change no result.
"""

import ast
import inspect
import site
import sys
import sysconfig
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from types import FunctionType, ModuleType
from typing import NamedTuple

import numpy as np

from fbal.lab.keys import key_of
from fbal.paths import PACKAGE

WHOLE_MODULE = "*"
ALWAYS = ""  # stands for the statements that act when a module is imported
NO_EFFECT = {"annotation", "returns", "type_comment", "type_params", "ctx"}  # fields of ast nodes

Name = tuple[str, str]  # a module of fbal, and a name in it


def _module_of(path: Path) -> str:
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


PATHS = {_module_of(path): path for path in PACKAGE.rglob("*.py")}
# Read now, as this is the code that runs until Python restarts.
SOURCES = {module: path.read_bytes() for module, path in PATHS.items()}


def code_hash(*things: object) -> str:
    """A hash of all the code behind these functions, classes, modules and objects."""
    names, own_code = set[Name](), set[str]()
    _follow(things, names, own_code, seen={})
    digest, modules = _hash_definitions(frozenset(names))
    for module in modules:
        if not PATHS[module].exists() or PATHS[module].read_bytes() != SOURCES[module]:
            raise RuntimeError(
                f"{module} was edited after it was imported, so the old code would run. "
                "Restart the kernel."
            )
    return key_of([digest, sorted(own_code)])[:10]


# Objects in memory: a job's arguments, and the functions that a notebook defines.


def _follow(thing: object, names: set[Name], own_code: set[str], seen: dict[int, object]) -> None:
    """Gather the names in fbal, and the text of the reader's own code, that `thing` leads to."""
    if thing is None or isinstance(thing, str | int | float) or id(thing) in seen:
        return
    seen[id(thing)] = thing  # held, so that no later object gets its id
    thing = getattr(thing, "py_func", thing) if callable(thing) else thing  # compiled by numba
    if isinstance(thing, ModuleType):
        if thing.__name__ in SOURCES:
            names.add((thing.__name__, WHOLE_MODULE))
        return
    if isinstance(thing, FunctionType | type) and thing.__module__ in SOURCES:
        names.add((thing.__module__, thing.__qualname__.partition(".")[0]))
    elif isinstance(thing, FunctionType | type) and _is_installed(thing.__module__):
        return
    elif isinstance(thing, FunctionType):
        tree = ast.parse(textwrap.dedent(inspect.getsource(thing)))
        variables = _variables_used(thing, tree)
        own_code.add(key_of([_canonical(tree), _constants(variables)]))
        names.update(_imports_in(tree).values())
        _follow(list(variables.values()), names, own_code, seen)
    elif isinstance(thing, type):
        attributes = {name: value for name, value in vars(thing).items() if "__" not in name}
        own_code.add(key_of(_constants(attributes)))
    for part in _parts(thing):
        _follow(part, names, own_code, seen)


def _parts(thing: object) -> list[object]:
    """The objects in `thing` that may bring code of their own."""
    if isinstance(thing, list | tuple | set | frozenset):
        return list(thing)
    if isinstance(thing, dict):
        return list(thing.values())
    if isinstance(thing, partial):
        return [thing.func, thing.args, thing.keywords]
    if isinstance(thing, property):
        return [thing.fget]
    if isinstance(thing, type):
        return [] if thing.__module__ in SOURCES else [*thing.__bases__, *vars(thing).values()]
    if isinstance(thing, FunctionType):
        return [thing.__defaults__, thing.__kwdefaults__]
    if hasattr(thing, "__wrapped__"):
        return [thing.__wrapped__]
    if hasattr(thing, "get_params"):
        return [type(thing), thing.get_params(deep=False)]
    return [type(thing), getattr(thing, "strategy", None)]  # a policy holds its method's code


def _variables_used(function: FunctionType, tree: ast.AST) -> dict[str, object]:
    """The global and enclosing variables that a function reads. Of a module, its attributes."""
    outside = {**function.__globals__, **inspect.getclosurevars(function).nonlocals}
    local = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    local |= {
        node.id
        for node in ast.walk(tree)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    variables = {}
    for first, *attributes in _dotted_names(tree):
        if first in outside and first not in local:
            name, value = first, outside[first]
            while attributes and isinstance(value, ModuleType):
                name, value = f"{name}.{attributes[0]}", getattr(value, attributes.pop(0), None)
            variables[name] = value
    return variables


def _constants(variables: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in variables.items() if _is_constant(value)}


def _is_constant(value: object) -> bool:
    """Whether `key_of` describes the value in the same way in every run."""
    if isinstance(value, list | tuple | dict):
        return all(map(_is_constant, _parts(value)))
    if isinstance(value, type):
        return False
    plain = isinstance(value, str | int | float | range | np.ndarray | np.generic | None)
    return plain or hasattr(value, "digest") or hasattr(value, "get_params")


@cache
def _is_installed(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None:
        return module != "__main__"  # built into Python
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return any(Path(file).is_relative_to(folder) for folder in folders)


# Definitions in fbal's files.


class Definitions(NamedTuple):
    statements: dict[str, list[ast.stmt]]  # by the name that they define
    imports: dict[str, Name]


@cache
def _hash_definitions(roots: frozenset[Name]) -> tuple[str, set[str]]:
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
    return key_of(_canonical(_definitions(module).statements.get(name, [])))


@cache
def _uses(module: str, name: str) -> list[Name]:
    """The names that one definition needs."""
    statements, imports = _definitions(module)
    if name == WHOLE_MODULE:
        return [(module, each) for each in statements]
    if name in imports and name not in statements:  # the module only passes it on
        return [imports[name]]
    used = [(module, ALWAYS)]
    for statement in statements.get(name, []):
        for first, *attributes in _dotted_names(statement):
            if first in statements:
                used.append((module, first))
            elif first in imports:
                source, imported = imports[first]
                narrowed = imported == WHOLE_MODULE and attributes
                used.append(_locate(source, attributes[0]) if narrowed else (source, imported))
    return used


@cache
def _definitions(module: str) -> Definitions:
    tree, statements = ast.parse(SOURCES[module]), defaultdict(list)
    for statement in tree.body:
        for name in _names_defined(statement):
            statements[name].append(statement)
    return Definitions(dict(statements), _imports_in(tree))


def _names_defined(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef(name=name, decorator_list=[_, *_]):
            return [name, ALWAYS]  # a decorator may register it, as numba's do
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
            return [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]
        case ast.Import() | ast.ImportFrom():
            return []
    return [ALWAYS]


def _imports_in(tree: ast.AST) -> dict[str, Name]:
    """What each name imported from fbal stands for, inside functions too."""
    return {
        alias.asname or alias.name: _locate(node.module, alias.name)
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module in SOURCES
        for alias in node.names
    }


def _locate(module: str, name: str) -> Name:
    """A name in a package is a module, unless the package imports something else under it."""
    value = getattr(sys.modules.get(module), name, None)
    if f"{module}.{name}" in SOURCES and isinstance(value, ModuleType | None):
        return f"{module}.{name}", WHOLE_MODULE
    return module, name


# Syntax trees.


def _fields(node: ast.AST) -> Iterator[tuple[str, object]]:
    return ((name, value) for name, value in ast.iter_fields(node) if name not in NO_EFFECT)


def _dotted_names(node: object) -> Iterator[list[str]]:
    """Each use of a name, with its attributes: ["np", "linalg", "norm"]."""
    attributes = list[str]()
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    if isinstance(node, ast.Name):
        yield [node.id, *attributes]
    elif isinstance(node, ast.AST):
        yield from _dotted_names([value for _, value in _fields(node)])
    elif isinstance(node, list):
        for item in node:
            yield from _dotted_names(item)


def _canonical(node: object) -> object:
    """A tree as nested lists. Unlike `ast.dump`, it is the same in every version of Python."""
    if isinstance(node, list):
        return [_canonical(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.AST):
        fields = {name: _canonical(value) for name, value in _fields(node) if value is not None}
        return [type(node).__name__, fields]
    return repr(node)


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
