"""The API pages cover every public name, its docstring is complete, and the examples run."""

import doctest
import inspect
import pkgutil
import re
from importlib import import_module
from typing import Protocol

import pytest

import fbal
from book.tools import ROOT
from book.tools.api_extension import is_ours
from fbal.methods import names

API, TOOLKIT = ROOT / "book/api.md", ROOT / "book/toolkit.md"
PAGES = API.read_text(encoding="utf-8") + TOOLKIT.read_text(encoding="utf-8")
MODULES = [fbal] + [
    import_module(module.name) for module in pkgutil.walk_packages(fbal.__path__, "fbal.")
]
PUBLIC_MODULES = [  # fbal, its rooms, and each method's file
    module
    for module in MODULES
    if hasattr(module, "__all__")
    if module.__name__.rpartition(".")[0] in ("", "fbal", "fbal.methods")
]
# An entry of a NumPy-style section starts at the margin: "x, y : float", or "**options".
SECTION = re.compile(
    r"^(?:Parameters|Attributes)\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)", re.MULTILINE | re.DOTALL
)
ENTRY = re.compile(r"^([*\w][*\w, ]*?)(?: :.*)?\n +\S", re.MULTILINE)


def directives(kinds):
    """Each autodoc directive's name, and its options as lists: {"members": ["fit"], ...}."""
    for name, options in re.findall(rf"\.\. auto(?:{kinds}):: ([\w.]+).*\n((?:   .*\n)*)", PAGES):
        lines = [re.findall(r"[\w-]+", line) for line in options.splitlines()]
        yield name, {option: values for option, *values in lines}


def on_the_pages():
    """The name, object and options of all that the pages describe. No members listed means all."""
    for name, options in directives("function|class|exception"):
        yield name, pkgutil.resolve_name(name), options
    for name, options in directives("module"):
        module = import_module(name)
        for own in module.__all__:
            if own not in options.get("exclude-members", []) or f"py:data:: {own}\n" in PAGES:
                yield f"{name}.{own}", getattr(module, own), {"members": []}


def shown_methods(cls, options):
    if "members" not in options:
        return {}
    members = {name: getattr(cls, name, None) for name in options["members"] or vars(cls)}
    return {
        name: member
        for name, member in members.items()
        if inspect.isroutine(member) and callable(member) and is_ours(member)
        if name in options["members"] or (member.__doc__ and not name.startswith("_"))
    }


def public_callables():
    for name, thing, options in on_the_pages():
        if inspect.isfunction(thing):
            yield pytest.param(thing, id=name)
        elif inspect.isclass(thing) and not issubclass(thing, Exception):
            # On a page, "()" after the name hides a constructor that users do not call.
            if f"autoclass:: {name}()" not in PAGES and Protocol not in thing.__bases__:
                yield pytest.param(thing, id=name)
            for own, method in shown_methods(thing, options).items():
                yield pytest.param(method, id=f"{name}.{own}")


def undocumented_arguments(thing):
    """A class may leave an argument to the docstring of the class that it inherits it from."""
    owners = thing.__mro__ if inspect.isclass(thing) else [thing]
    docstrings = [inspect.cleandoc(owner.__doc__ or "") for owner in owners]
    sections = [section for docstring in docstrings for section in SECTION.findall(docstring)]
    documented = re.findall(r"\w+", " ".join(ENTRY.findall("\n".join(sections))))
    return [
        name for name in inspect.signature(thing).parameters if name not in {*documented, "self"}
    ]


@pytest.mark.parametrize("module", PUBLIC_MODULES, ids=lambda module: module.__name__)
def test_every_public_name_is_on_a_page(module):
    described = [id(thing) for _, thing, _ in on_the_pages()]
    assert [name for name in module.__all__ if id(getattr(module, name)) not in described] == []


@pytest.mark.parametrize("thing", list(public_callables()))
def test_the_docstring_describes_every_argument(thing):
    assert thing.__doc__
    assert undocumented_arguments(thing) == []


def test_an_argument_that_is_only_mentioned_counts_as_undocumented():
    def example(x, y, bare, mentioned, returned, *rest, **options):
        """Uses `mentioned`.

        Parameters
        ----------
        x, y : float
            Described, unlike
            mentioned
        bare : int
        **options
            Described.

        Returns
        -------
        returned : int
            Not the argument.
        """

    assert undocumented_arguments(example) == ["bare", "mentioned", "returned", "rest"]


def test_the_pages_examples_give_what_they_show(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = doctest.testfile(str(API), module_relative=False, encoding="utf-8")
    assert result.attempted > 10
    assert not result.failed


@pytest.mark.parametrize(
    "module",
    [module for module in MODULES if ">>> " in inspect.getsource(module)],
    ids=lambda module: module.__name__,
)
def test_the_docstrings_examples_give_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = doctest.testmod(module)
    assert result.attempted
    assert not result.failed


def test_every_main_name_has_an_example_and_every_strategy_a_line():
    examples = "".join(example.source for example in doctest.DocTestParser().get_examples(PAGES))
    assert [name for name in fbal.__all__ if f"fbal.{name}(" not in examples] == []
    assert [name for name in names() if f"`{name}`" not in PAGES] == []
