"""Machine code follows every edit that it depends on, and no other."""

import importlib
import sys
from pathlib import Path

import fbal
from fbal import compiled
from fbal.learners.forest import grow

FILES = {
    "__init__": "",
    "constants": "STEP = 1",
    "deep": "from fbal.compiled import inlined\n@inlined\ndef base(): return 10",
    "middle": "from fbal.compiled import inlined\nfrom toy.deep import base\n"
    "@inlined\ndef twice(): return 2 * base()",
    "other": "def plain(): return 0",
    "top": "from fbal.compiled import kernel\nfrom toy.constants import STEP\n"
    "from toy.middle import twice\nfrom toy.other import plain\n"
    "@kernel\ndef answer(): return twice() + STEP",
}


def test_an_edit_recompiles_only_what_draws_on_it(tmp_path, monkeypatch):
    (tmp_path / "toy").mkdir()
    for name, text in FILES.items():
        (tmp_path / "toy" / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def after_edit(name, old, new, function="answer"):
        path = tmp_path / "toy" / f"{name}.py"
        path.write_text(path.read_text().replace(old, new))
        answer = getattr(importlib.import_module("toy.top"), function)
        result = answer(), "loaded" if answer.stats.cache_hits else "compiled"
        for module in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
            del sys.modules[module]
        assert len(list(Path(answer.stats.cache_path).glob("*.nb?"))) == 2  # an index, and code
        return result

    assert after_edit("other", "0", "1") == (21, "compiled")
    assert after_edit("other", "1", "2") == (21, "loaded")
    assert after_edit("deep", "10", "20") == (41, "compiled")
    assert after_edit("constants", "1", "2") == (42, "compiled")
    assert after_edit("top", "answer", "renamed", "renamed") == (42, "compiled")


def test_the_forest_draws_on_its_vector_operations():
    split = sys.modules["fbal.learners.forest.split"]
    assert split.__name__ in compiled._code_sources(grow)
    assert "fbal.learners.forest.lanes" in compiled._code_sources(split)


def test_nothing_uses_numbas_own_cache():
    sources = Path(fbal.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if "cache=True" in path.read_text("utf-8")] == []
