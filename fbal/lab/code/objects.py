"""The code behind objects in memory: a job's arguments, and the functions of a notebook."""

import dataclasses
import sys
from contextlib import suppress
from functools import cached_property, partial
from types import FunctionType, MethodType, ModuleType, SimpleNamespace

from fbal.lab.code.definitions import SOURCES, WHOLE_MODULE, Name, hash_definitions
from fbal.lab.code.edits import refuse_edited_file
from fbal.lab.code.functions import is_installed, text_of, variables_of
from fbal.lab.keys import key_of

# The types of what `ABC` and `NamedTuple` add to a class. They vary by run or by Python's version.
GENERATED = ("_abc_data", "_tuplegetter")
DIGITS = 10  # of the hash. It only tells apart the versions of one job's code


def code_hash(*things: object) -> str:
    """A hash of all the code behind these functions, classes, modules and objects.

    The values that the reader's code reads count as code. Those of `things` themselves do not.
    """
    reach = Reach()
    reach.describe(things)
    digest, modules = hash_definitions(frozenset(reach.names))
    for module in modules | reach.own_modules:
        refuse_edited_file(module)
    return key_of([digest, sorted(reach.own_code)])[:DIGITS]


class Reach:
    """Gathers the names in fbal, and the hashes of the reader's own code, that objects lead to."""

    def __init__(self) -> None:
        self.names = set[Name]()
        self.own_code = set[str]()
        self.own_modules = set[str]()
        # By id. The object is held too, so that no later one gets its id.
        self._described: dict[int, tuple[object, object]] = {}

    def describe(self, thing: object) -> object:
        """`thing` in a form that `key_of` takes, with each piece of code as its hash or name."""
        if thing is None or isinstance(thing, str | int | float):
            return thing
        if id(thing) not in self._described:
            self._described[id(thing)] = thing, "itself"  # for whatever leads back to it
            self._described[id(thing)] = thing, self._describe(thing)
        return self._described[id(thing)][1]

    def _describe(self, thing: object) -> object:
        match thing:
            case ModuleType():
                return self._module(thing)
            case type():
                return self._class(thing)
            case FunctionType():
                return self._function(thing)
            case MethodType():
                return self.describe([thing.__self__, thing.__func__])
            case partial():
                return self.describe([thing.func, thing.args, thing.keywords])
            case property():
                return self.describe([thing.fget, thing.fset])
            case cached_property():
                return self.describe(thing.func)
            case list() | tuple():
                return [self.describe(type(thing)), *map(self.describe, thing)]
            case set() | frozenset():
                return sorted(key_of(self.describe(item)) for item in thing)
            case dict():
                return [[self.describe(key), self.describe(value)] for key, value in thing.items()]
        return self._instance(thing)

    def _instance(self, thing: object) -> object:
        if hasattr(thing, "__wrapped__"):  # by numba, `functools.cache` or `staticmethod`
            return self.describe(thing.__wrapped__)
        kind = self.describe(type(thing))
        if hasattr(thing, "get_params"):
            self.describe(thing.get_params(deep=False))
            fitted = {name: value for name, value in vars(thing).items() if name.endswith("_")}
            return [kind, thing, self.describe(fitted)]
        if hasattr(thing, "digest") and type(thing).__module__ in SOURCES:
            self.describe(getattr(thing, "strategy", None))  # a policy holds its method's code
            return thing
        if isinstance(thing, SimpleNamespace) or not is_installed(type(thing).__module__):
            return [kind, self.describe(object.__getstate__(thing))]
        return thing

    def _module(self, module: ModuleType) -> object:
        if module.__name__ in SOURCES:
            self.names.add((module.__name__, WHOLE_MODULE))
        elif not is_installed(module.__name__):
            content = {name: value for name, value in vars(module).items() if not _is_dunder(name)}
            return self._own(module.__name__, self.describe(content))
        return module.__name__

    def _class(self, kind: type) -> object:
        if kind.__module__ in SOURCES:
            self.names.add((kind.__module__, kind.__qualname__.partition(".")[0]))
        elif not is_installed(kind.__module__):
            written = {
                name: value for name, value in vars(kind).items() if _is_written(name, value)
            }
            fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
            factories = [(field.name, field.default_factory) for field in fields]
            return self._own(kind.__module__, self.describe([kind.__bases__, written, factories]))
        return kind.__qualname__

    def _function(self, function: FunctionType) -> object:
        module = function.__globals__.get("__name__", "")  # `wraps` overwrites `__module__`
        name = function.__code__.co_qualname
        if is_installed(module):
            return [function.__qualname__, self.describe(getattr(function, "__wrapped__", None))]
        enclosed = self.describe(_enclosed(function))
        if module in SOURCES:
            self.names.add((module, name.partition(".")[0]))
            return self._own(module, [name, enclosed]) if enclosed else name
        values = [variables_of(function), function.__defaults__, function.__kwdefaults__]
        return self._own(module, [text_of(function), enclosed, self.describe(values)])

    def _own(self, module: str, description: object) -> str:
        if (
            module != "__main__" and module in sys.modules
        ):  # workers get a copy of `__main__`'s code
            self.own_modules.add(module)
        digest = key_of(description)
        self.own_code.add(digest)
        return digest


def _enclosed(function: FunctionType) -> dict[str, object]:
    """The variables that a function takes from the one that made it."""
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            variables[name] = cell.cell_contents
    return variables


def _is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _is_written(name: str, attribute: object) -> bool:
    """Whether a class's author wrote an attribute, and Python or `dataclass` did not add it."""
    if not _is_dunder(name):
        return type(attribute).__name__ not in GENERATED
    function = getattr(attribute, "__wrapped__", attribute)
    if not isinstance(function, FunctionType):
        return False
    generated = "__create_fn__" in function.__code__.co_qualname
    return not generated and not is_installed(function.__globals__.get("__name__", ""))
