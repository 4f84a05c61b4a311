"""The code behind objects in memory: a job's arguments, and the functions of a notebook."""

import ast
import inspect
import site
import sys
import sysconfig
import textwrap
from functools import cache, partial
from pathlib import Path
from types import FunctionType, ModuleType

import numpy as np

from fbal.lab.code.definitions import (
    PATHS,
    SOURCES,
    WHOLE_MODULE,
    Name,
    hash_definitions,
    imports_in,
)
from fbal.lab.code.syntax import canonical, dotted_names
from fbal.lab.keys import key_of


def code_hash(*things: object) -> str:
    """A hash of all the code behind these functions, classes, modules and objects."""
    names, own_code = set[Name](), set[str]()
    _follow(things, names, own_code, seen={})
    digest, modules = hash_definitions(frozenset(names))
    for module in modules:
        if not PATHS[module].exists() or PATHS[module].read_bytes() != SOURCES[module]:
            raise RuntimeError(
                f"{module} was edited after it was imported, so the old code would run. "
                "Restart the kernel."
            )
    return key_of([digest, sorted(own_code)])[:10]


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
        own_code.add(key_of([canonical(tree), _constants(variables)]))
        names.update(imports_in(tree).values())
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
    for first, *attributes in dotted_names(tree):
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
