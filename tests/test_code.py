"""An edit to code that a result depends on changes the result's key, and no other edit does."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from book.tools import ROOT
from fbal.lab.code import code_hash
from fbal.lab.code import definitions as code
from fbal.lab.compare import run
from fbal.methods import balq, dqn, resolve
from fbal.training import train


def hashes():
    jobs = {name: (run, resolve(name)) for name in ("random", "margin", "herding", "dqn", "lal")}
    jobs |= {"training dqn": (train, dqn), "training balq": (train, balq)}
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


EVERY = {"random", "margin", "herding", "dqn", "lal", "training dqn", "training balq"}


@pytest.mark.parametrize(
    ("module", "old", "new", "expected"),
    [
        ("fbal.methods.baselines", "lowest(margins(", "lowest(-margins(", {"margin"}),
        ("fbal.methods.baselines", "first - second", "first", {"margin", "herding"}),
        ("fbal.methods.herding", "WEIGHT = 0.7", "WEIGHT = 0.8", {"herding"}),
        ("fbal.methods.dqn", "[::-1].clip", ".clip", {"dqn", "lal", "training dqn"}),
        ("fbal.training.descent", "AdamW(", "Adam(", {"training dqn", "training balq"}),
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
