"""Syntax trees, without the parts that change no result."""

import ast
from collections.abc import Iterator

NO_EFFECT = {"annotation", "returns", "type_comment", "type_params", "ctx"}  # fields of ast nodes


def _fields(node: ast.AST) -> Iterator[tuple[str, object]]:
    return ((name, value) for name, value in ast.iter_fields(node) if name not in NO_EFFECT)


def dotted_names(node: object) -> Iterator[list[str]]:
    """Each use of a name, with its attributes: ["np", "linalg", "norm"]."""
    attributes = list[str]()
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    if isinstance(node, ast.Name):
        yield [node.id, *attributes]
    elif isinstance(node, ast.AST):
        yield from dotted_names([value for _, value in _fields(node)])
    elif isinstance(node, list):
        for item in node:
            yield from dotted_names(item)


def canonical(node: object) -> object:
    """A tree as nested lists. Unlike `ast.dump`, it is the same in every version of Python."""
    if isinstance(node, list):
        return [canonical(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.AST):
        fields = {name: canonical(value) for name, value in _fields(node) if value is not None}
        return [type(node).__name__, fields]
    return repr(node)


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
