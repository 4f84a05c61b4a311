"""The decorators of every compiled function, with a cache that is never stale.

numba keeps machine code on disk, and renews it when the function's own file changes. But that code
also holds the compiled functions and the constants that it took from other files. Here the cache
is named by a hash of all of those.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable
from numbers import Number
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic

# A function that allocates nothing can do without numba's reference counts, which cost more than
# the work on a small node of a tree. It divides by zero as NumPy does, with no test.
BARE: dict[str, Any] = {"error_model": "numpy", "_nrt": False}


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function on its first call, and keep the machine code for later processes."""
    return _cached(njit(function))


def kernel(function: Callable[..., Any]) -> Any:
    """Like `compiled`, and quicker, for a function that allocates no array."""
    return _cached(njit(function, nogil=True, **BARE))


def inlined(function: Callable[..., Any]) -> Any:
    """A step of a `kernel`, compiled into each of its callers."""
    return njit(function, forceinline=True, **BARE)


def _cached(dispatcher: Any) -> Any:
    if isinstance(dispatcher, Dispatcher):  # it is the plain function under NUMBA_DISABLE_JIT
        vars(dispatcher)["_cache"] = _SourceCache(dispatcher.py_func)
    return dispatcher


class _SourceCache(FunctionCache):
    """numba's cache, in files named `module.function-hash`. Saving one deletes the outdated."""

    def __init__(self, function: FunctionType) -> None:
        super().__init__(function)
        self.function = function
        self.stem = Path(inspect.getfile(function)).stem
        self.hash = _source_hash(sys.modules[function.__module__])
        name = f"{self.stem}.{function.__name__}-{self.hash}.{sys.implementation.cache_tag}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, self.hash)

    def save_overload(self, sig: Any, data: Any) -> None:
        for path in Path(self.cache_path).glob(f"{self.stem}.*.nb[ic]"):
            name, _, version = path.name.removeprefix(f"{self.stem}.").partition("-")
            outdated = name == self.function.__name__ and not version.startswith(self.hash)
            if outdated or name not in self.function.__globals__:
                path.unlink(missing_ok=True)
        super().save_overload(sig, data)


def _source_hash(start: ModuleType) -> str:
    """A hash of the text and the constants of a module, and of those that it draws code from."""
    digest = hashlib.sha256(Path(__file__).read_bytes())
    package = start.__name__.partition(".")[0]
    modules = [start]
    for module in modules:  # the list grows as it is read
        digest.update(Path(inspect.getfile(module)).read_bytes())
        for value in vars(module).values():
            digest.update(_constant_bytes(value))
        for name in _code_sources(module):
            if name.partition(".")[0] == package and sys.modules[name] not in modules:
                modules.append(sys.modules[name])
    return digest.hexdigest()[:16]


def _code_sources(module: ModuleType) -> list[str]:
    """The names of the modules whose code can end up in this one's machine code."""
    values = list(vars(module).values())
    # An intrinsic is plain Python that writes machine code, so its plain helpers count too.
    has_intrinsics = any(
        isinstance(value, _Intrinsic) and value.__module__ == module.__name__ for value in values
    )
    kinds = (Dispatcher, _Intrinsic, FunctionType) if has_intrinsics else (Dispatcher, _Intrinsic)
    names = [value.__module__ for value in values if isinstance(value, kinds)]
    return names + [value.__name__ for value in values if isinstance(value, ModuleType)]


def _constant_bytes(value: object) -> bytes:
    """What numba would freeze into machine code, if the value is of such a kind."""
    if isinstance(value, tuple):
        return b",".join(map(_constant_bytes, value))
    if isinstance(value, np.ndarray):
        return value.tobytes()
    return repr(value).encode() if isinstance(value, Number | np.dtype) else b""
