"""An edit to code that a result depends on changes the result's key, and no other edit does."""

import importlib
import json
import os
import shutil
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from book.tools import ROOT
from fbal.book import Store
from fbal.lab.code import code_hash
from fbal.lab.code import definitions as code
from fbal.lab.compare import run
from fbal.lab.keys import key_of
from fbal.loop import View
from fbal.methods import balq, dqn, herding, pacer, resolve
from fbal.training import train


def hashes():
    jobs = {name: (run, resolve(name)) for name in ("random", "margin", "herding", "dqn", "lal")}
    jobs |= {"training dqn": (train, dqn), "training balq": (train, balq)}
    jobs |= {"training pacer": (train, pacer)}
    return {name: code_hash(*job) for name, job in jobs.items()}


@pytest.fixture
def edit(monkeypatch, tmp_path):
    """Edits a module, as if before Python started. Returns the jobs whose hash then differs."""
    caches = [code._definitions, code._uses, code._hash_definition, code.hash_definitions]

    def changed_by(module, old, new):
        before, source = hashes(), code.SOURCES[module].decode()
        assert old in source
        (tmp_path / "edited.py").write_bytes(source.replace(old, new).encode())
        monkeypatch.setitem(code.PATHS, module, tmp_path / "edited.py")
        monkeypatch.setitem(code.SOURCES, module, (tmp_path / "edited.py").read_bytes())
        for cache in caches:
            cache.cache_clear()
        return {name for name, after in hashes().items() if after != before[name]}

    yield changed_by
    for cache in caches:
        cache.cache_clear()


TRAININGS = {"training dqn", "training balq", "training pacer"}
EVERY = {"random", "margin", "herding", "dqn", "lal"} | TRAININGS


@pytest.mark.parametrize(
    ("module", "old", "new", "expected"),
    [
        ("fbal.methods.baselines", "lowest(margins(", "lowest(-margins(", {"margin"}),
        (
            "fbal.methods.baselines",
            "first - second",
            "first",
            {"margin", "herding", "training pacer"},
        ),
        ("fbal.methods.herding", "WEIGHT = 0.7", "WEIGHT = 0.8", {"herding"}),
        ("fbal.methods.dqn", "[::-1].clip", ".clip", {"dqn", "lal", "training dqn"}),
        ("fbal.training.descent", "AdamW(", "Adam(", TRAININGS),
        ("fbal.methods.pacer.episodes", "    return ", "    return 0 or ", {"training pacer"}),
        ("fbal.training.descent", "    import torch", "    import other as torch", TRAININGS),
        ("fbal.methods.herding", "import replace", "import other as replace", {"herding"}),
        ("fbal.methods.herding", "import replace", "import field, replace", set()),
        ("fbal.learners.forest.split", "    return ", "    return 0 or ", EVERY),
        ("fbal.loop", "DECIMALS = 9", "DECIMALS = 8", EVERY),
        ("fbal.loop", "# Look.", "# Have a look.\n", set()),
        ("fbal.loop", "Spend a budget", "Use a budget", set()),
        ("fbal.loop", "-> Iterator[Step]", "-> object", set()),
    ],
)
def test_an_edit_reaches_the_jobs_that_use_it(edit, module, old, new, expected):
    assert edit(module, old, new) == expected


NOTEBOOK = """
from sklearn.linear_model import Ridge
from fbal.methods import dqn

SCALE = 2

class Mine(Ridge):
    shift = 3

    def predict(self, X):
        return super().predict(X) + self.shift

def helper(x):
    return x * SCALE

def unused():
    return 5

def experiment(x, power=7):
    return helper(x) + dqn.distance(x, x) + Mine().predict(x) ** power
"""


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("x * SCALE", "x + SCALE", True),
        ("SCALE = 2", "SCALE = 4", True),
        ("shift = 3", "shift = 4", True),
        ("+ self.shift", "- self.shift", True),
        ("power=7", "power=8", True),
        ("return 5", "return 6", False),
        ("return x *", "# Why.\n    return x *", False),
    ],
)
def test_a_notebooks_own_code_counts(tmp_path, old, new, matters):
    found = []
    for name, text in {"a.py": NOTEBOOK, "b.py": NOTEBOOK.replace(old, new)}.items():
        (tmp_path / name).write_text(text)
        variables = {"__name__": "__main__"}
        exec(compile(text, tmp_path / name, "exec"), variables)  # noqa: S102
        found.append(code_hash(variables["experiment"]))
    assert (found[0] != found[1]) == matters


CELL = """
import enum, typing
from abc import ABC
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
import numpy as np, pandas as pd
from sklearn.linear_model import Ridge
{}
def experiment():
    return used
"""
CELLS = {
    "instance": "class C:\n def __init__(self, k): self.k = k\nused = C(?)",
    "slots": "class C:\n __slots__ = ['k']\nused = C()\nused.k = ?",
    "dataclass": "@dataclass(frozen=True)\nclass used(ABC):\n k: int = ?",
    "factory": "@dataclass\nclass used:\n k: list = field(default_factory=lambda: [?])",
    "named tuple": "class used(typing.NamedTuple):\n k: int = ?",
    "field names": "class used(typing.NamedTuple):\n k?: int",
    "enum": "class used(enum.Enum):\n K = ?",
    "operator": "class used:\n def __call__(self): return ?",
    "bound method": "class C:\n def get(self): return ?\nused = C().get",
    "cached property": "class used:\n @cached_property\n def k(self): return ?",
    "cached function": "@cache\ndef used(): return ?",
    "closure": "def make(k): return lambda: k\nused = make(?)",
    "frame": "used = pd.DataFrame({'a': [0] * 99 + [?] + [0] * 99})",
    "set": "used = {'a', 'b', ?}",
    "partial": "used = partial(round, ndigits=?)",
    "library function": "used = [np.sum, np.mean, np.median][?]",
    "generator": "used = np.random.default_rng(?)",
    "fitted learner": "used = Ridge().fit([[0], [1]], [0, ?])",
    "lambda in a dict": "used = {\n (0, 1): lambda: ?,\n 'b': abs}",
    "lambdas on a line": "used = [lambda: 1, lambda: 2][? - 1]",
    "swapped functions": "def f(): return 1\ndef g(): return 2\nused = [0, [f, g], [g, f]][?]",
    "shadowed name": "k = ?\ndef used(): return [k for k in 'ab'] * k",
    "recursion": "def used(n): return n and used(n - ?)",
}
HASH_CELLS = """
import json, sys
from IPython import InteractiveShell
from fbal.lab.code import code_hash

shell, found = InteractiveShell.instance(), {}
for name, cell in json.loads(sys.argv[1]).items():
    shell.run_cell(cell).raise_error()
    found[name] = code_hash(shell.user_ns["experiment"])
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def sessions():
    """The cells' hashes in two IPython sessions, which run them in opposite orders."""
    cells = [
        (f"{name} {value}", CELL.format(text.replace("?", str(value))))
        for name, text in CELLS.items()
        for value in (1, 2)
    ]
    commands = [[sys.executable, "-c", HASH_CELLS, json.dumps(dict(cells[::by]))] for by in (1, -1)]
    return [
        json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": str(seed)}))
        for seed, command in enumerate(commands)
    ]


@pytest.mark.parametrize("name", CELLS)
def test_any_value_that_a_cell_reads_counts_and_hashes_alike_in_each_session(sessions, name):
    first, second = sessions
    assert first[f"{name} 1"] != first[f"{name} 2"]
    assert first[f"{name} 1"] == second[f"{name} 1"]


def test_a_function_with_no_source_counts_by_its_bytecode():
    made = [eval(f"lambda: {k}", {"__name__": "__main__"}) for k in (1, 2, 1)]  # noqa: S307
    first, other, again = map(code_hash, made)
    assert first == again != other


@pytest.mark.parametrize(
    "make",
    [
        lambda k: pd.DataFrame({"a": [0] * 99 + [k] + [0] * 99}),
        lambda k: SimpleNamespace(values=np.r_[np.zeros(999), k, np.zeros(999)]),
        lambda k: partial(lambda x: x, k),
        np.random.RandomState,
    ],
)
def test_an_argument_counts_by_its_whole_content(make):
    things = [make(1), make(1), make(2)]
    first, again, other = map(key_of, things)
    assert first == again != other


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    """Writes the reader's module `mine`, and forgets it as a restart would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(value, restart=True):
        (tmp_path / "mine.py").write_text(f"def helper():\n    return {value}\n")
        importlib.invalidate_caches()
        if restart:
            sys.modules.pop("mine", None)
            monkeypatch.setattr("fbal.lab.code.edits._own_sources", {})

    yield write
    sys.modules.pop("mine", None)


def imports_a_name():
    from mine import helper

    return helper()


def imports_the_module():
    import mine

    return mine.helper()


@pytest.mark.parametrize("experiment", [imports_a_name, imports_the_module])
def test_a_readers_module_counts(own_module, experiment):
    own_module(1)
    before = code_hash(experiment)
    own_module(2, restart=False)
    with pytest.raises(RuntimeError, match="mine was edited"):
        code_hash(experiment)
    own_module(2)
    assert code_hash(experiment) != before


def test_old_code_never_gets_the_hash_of_its_edited_file(own_module):
    own_module(1)
    old = importlib.import_module("mine").helper
    own_module(2, restart=False)
    while_old_runs = code_hash(old)
    own_module(2)
    assert code_hash(importlib.import_module("mine").helper) != while_old_runs


@pytest.mark.parametrize(("owner", "name"), [(herding, "WEIGHT"), (View, "lowest")])
def test_the_store_refuses_a_patched_package(monkeypatch, owner, name):
    monkeypatch.setenv("FBAL_STORE", "")
    assert Store("none").map(dict, [{"x": [1]}]).x.tolist() == [1]
    monkeypatch.setattr(owner, name, 2)
    with pytest.raises(RuntimeError, match=f"{name} was replaced in memory"):
        Store("none").map(dict, [{"x": [1]}])


def test_an_edit_under_a_running_kernel_asks_for_a_restart(monkeypatch):
    monkeypatch.setitem(code.PATHS, "fbal.methods.baselines", ROOT / "README.md")
    with pytest.raises(RuntimeError, match="Restart the kernel"):
        code_hash(resolve("margin"))


READER = """
import fbal
from fbal.book import Store

small = {"seeds": 1, "learner": fbal.Forest(10), "n_jobs": 1}
runs = fbal.compare("car", ["random", "margin"], 5, store=Store("mine"), **small)
print(runs.groupby("strategy").seconds.sum().tolist() + [int(runs.rows.iloc[-1][0])])
"""


def test_a_readers_edit_to_margin_changes_its_stored_curve(tmp_path):
    shutil.copytree(ROOT / "fbal", tmp_path / "fbal")  # with its compiled code
    (tmp_path / "data").mkdir()
    for folder in ("sets", "policies"):
        (tmp_path / "data" / folder).symlink_to(ROOT / "data" / folder)

    def rerun(mode):
        env = os.environ | {"FBAL_STORE": mode, "PYTHONPATH": str(tmp_path)}
        command = [sys.executable, "-c", READER]
        return json.loads(subprocess.check_output(command, cwd=tmp_path, env=env))

    _, random_seconds, margins_pick = rerun("publish")
    rules = tmp_path / "fbal/methods/baselines.py"
    rules.write_text(rules.read_text().replace("lowest(margins(", "lowest(-margins("))
    _, served_seconds, new_pick = rerun("")
    assert served_seconds == random_seconds
    assert new_pick != margins_pick
