"""Checks on a chapter's parameters, so that a slip is refused before any long work."""

import ast
from collections.abc import Collection

from IPython import get_ipython

from fbal.datasets import entry
from fbal.validation import as_list, check_count

INJECTED = "# Parameters\n"  # the first line of the cell that papermill adds


def check_parameters() -> None:
    """Refuse a papermill parameter that the notebook lacks, or of the wrong kind.

    papermill itself only warns of the first, and its -p passes a list as text.
    """
    shell = get_ipython()
    defaults: dict[str, ast.expr] = {}
    for cell in shell.user_ns["In"] if shell else []:
        if cell.startswith(INJECTED):
            _check_against_defaults(_assignments(cell), defaults)
        else:
            defaults |= _assignments(cell)


def check_counts(least: int = 1, /, **counts: int) -> None:
    """Refuse a parameter unless it is a whole number that is large enough.

    Parameters
    ----------
    least : int, default 1
        The lowest value allowed.
    **counts
        Each parameter under its name.
    """
    for name, count in counts.items():
        check_count(count, name, least)


def check_sets(task: str = "classification", /, **parameters: str | Collection[str]) -> None:
    """Refuse a parameter unless it names sets of the catalogue that have this task, each once.

    Parameters
    ----------
    task : {"classification", "regression"}, default "classification"
        What the sets must be for.
    **parameters
        Each parameter under its name: one set's name, or several.
    """
    for parameter, value in parameters.items():
        names = as_list(value, parameter)
        for name in names:
            if (found := entry(name).task) != task:
                raise ValueError(
                    f"{parameter} takes {task} sets, and {name} is for {found}. "
                    "fbal.catalog() gives each set's task."
                )
            if names.count(name) > 1:
                raise ValueError(f"{parameter} names {name} twice. Give it once.")


def _assignments(cell: str) -> dict[str, ast.expr]:
    """What a cell assigns at its top level, by name."""
    try:
        statements = ast.parse(cell).body
    except SyntaxError:  # a slip earlier in an interactive session
        return {}
    assignments = [line for line in statements if isinstance(line, ast.Assign)]
    return {ast.unparse(line.targets[0]): line.value for line in assignments}


def _check_against_defaults(given: dict[str, ast.expr], defaults: dict[str, ast.expr]) -> None:
    if unknown := given.keys() - defaults.keys():
        raise ValueError(
            f"Unknown parameter: {', '.join(sorted(unknown))}. "
            f"This notebook takes: {', '.join(sorted(defaults))}."
        )
    for name, value in given.items():
        default = defaults[name]
        if isinstance(default, ast.List | ast.Dict) and type(value) is not type(default):
            raise ValueError(
                f"{name} takes a {type(default).__name__.lower()}, not {ast.unparse(value)}. "
                f'Pass it with -y, as in -y "{name}: {ast.unparse(default)}".'
            )
