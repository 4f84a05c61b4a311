"""A function of the reader's own: what it says, and what it takes from outside."""

import ast
import dis
import importlib.util
import linecache
import site
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

from fbal.lab.code.syntax import canonical


def text_of(function: FunctionType) -> object:
    """Its syntax tree, or its bytecode if the source is lost or is no longer what runs.

    The tree is preferred, as bytecode differs between versions of Python.
    """
    code = function.__code__
    source = "".join(linecache.getlines(code.co_filename))
    may_be_edited = function.__globals__.get("__file__") == code.co_filename  # a cell cannot be
    return _tree(code, source, may_be_edited) or _bytecode(code)


@cache
def _tree(code: CodeType, source: str, may_be_edited: bool) -> object:
    try:
        tree = ast.parse(source)
        if may_be_edited and code not in _nested(compile(tree, code.co_filename, "exec")):
            return None
    except SyntaxError:
        return None
    nodes = [node for node in ast.walk(tree) if _start(node) == (code.co_name, code.co_firstlineno)]
    return canonical(nodes) if len(nodes) == 1 else None  # two lambdas may share a line


def _start(node: ast.AST) -> tuple[str, int] | None:
    """The name and the first line of a function, as its code object has them."""
    if isinstance(node, ast.FunctionDef):
        return node.name, min([node.lineno, *(each.lineno for each in node.decorator_list)])
    return ("<lambda>", node.lineno) if isinstance(node, ast.Lambda) else None


def _bytecode(code: CodeType) -> object:
    constants = [_bytecode(each) if isinstance(each, CodeType) else each for each in code.co_consts]
    return [code.co_code.hex(), code.co_names, code.co_varnames, constants]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def variables_of(function: FunctionType) -> dict[str, object]:
    """The globals that it reads, and what it imports. Of a module, the attributes that it names."""
    variables = {}
    for first, *attributes in _globals_read(function.__code__):
        if first in function.__globals__:
            name, value = first, function.__globals__[first]
            while attributes and isinstance(value, ModuleType) and not is_installed(value.__name__):
                name, value = f"{name}.{attributes[0]}", getattr(value, attributes.pop(0), None)
            variables[name] = value
    for source, names, level in _imports(function.__code__):
        if level or not is_installed(source):
            module = __import__(source, function.__globals__, {}, names or ["__name__"], level)
            imported = {f"{source}.{name}": getattr(module, name, None) for name in names}
            variables |= imported or {f"import {source}": module}
    return dict(sorted(variables.items()))


def _instructions(code: CodeType) -> list[dis.Instruction]:
    every = (each for part in _nested(code) for each in dis.get_instructions(part))
    return [each for each in every if each.opname != "EXTENDED_ARG"]


@cache
def _globals_read(code: CodeType) -> list[list[str]]:
    """Each read of a global, with its attributes: ["np", "linalg", "norm"]."""
    steps, reads = _instructions(code), []
    for place, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            following = steps[place + 1 :]
            dots = takewhile(lambda each: each.opname in ("LOAD_ATTR", "LOAD_METHOD"), following)
            reads.append([step.argval, *(each.argval for each in dots)])
    return reads


@cache
def _imports(code: CodeType) -> list[tuple[str, tuple[str, ...], int]]:
    """Each import's module, names and leading dots. Python loads the last two just before it."""
    steps = _instructions(code)
    return [
        (step.argval, steps[place - 1].argval or (), steps[place - 2].argval)
        for place, step in enumerate(steps)
        if step.opname == "IMPORT_NAME"
    ]


@cache
def is_installed(module: str) -> bool:
    """Whether a module is Python's or a library's, and so neither fbal's nor the reader's."""
    package = module.partition(".")[0]
    if package in ("fbal", "__main__"):
        return False
    if package in sys.modules:
        file, folders = (vars(sys.modules[package]).get(key) for key in ("__file__", "__path__"))
    elif spec := importlib.util.find_spec(package):
        file, folders = spec.has_location and spec.origin, spec.submodule_search_locations
    else:
        return True
    libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    places = [file] if file else folders or []  # none, if it is built into Python
    return all(any(map(Path(place).is_relative_to, libraries)) for place in places)
