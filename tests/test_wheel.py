"""A wheel built from the files that git tracks works away from the checkout."""

import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import PathDistribution

import pytest
from hatchling.builders.wheel import WheelBuilder

from book.tools import ROOT


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    folder = tmp_path_factory.mktemp("wheel")
    # As an install from a git URL does, so that a file which was never added is missed.
    for name in subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines():
        (folder / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / "clone" / name)
    (wheel,) = WheelBuilder(str(folder / "clone")).build(
        directory=str(folder), versions=["standard"]
    )
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("folder", ["data/sets", "data/policies"])
def test_the_wheel_carries_the_shipped_files(unpacked, folder):
    assert contents(ROOT / folder)
    assert contents(unpacked / "fbal" / folder) == contents(ROOT / folder)


def test_the_wheel_carries_nothing_else(unpacked):
    assert [p.name for p in unpacked.iterdir() if p.suffix != ".dist-info"] == ["fbal"]
    assert {p.name for p in (unpacked / "fbal/data").iterdir()} == {"sets", "policies"}


def test_the_metadata_does_not_call_the_data_mit(unpacked):
    (metadata,) = map(PathDistribution, unpacked.glob("*.dist-info"))
    assert "CC-BY-4.0" in metadata.metadata["License-Expression"]
    assert "does not cover the tables" in metadata.read_text("licenses/data/sets/LICENSE.md")


def test_the_unpacked_wheel_compares_and_suggests_without_the_extras(unpacked):
    script = """
import sys
class WithoutExtras:  # not None in sys.modules, which SciPy would take for PyTorch itself
    def find_spec(self, name, path, target=None):
        extras = "distributed jupyter_book jupytext lightgbm myst_nb papermill skactiveml torch"
        if name in [*extras.split(), "xgboost"]:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
sys.meta_path.insert(0, WithoutExtras())
import fbal
from sklearn.ensemble import RandomForestClassifier
car, learner = fbal.load("car"), RandomForestClassifier(5)  # fbal's would be compiled afresh
runs = fbal.compare("car", "dqn", 3, seeds=1, learner=learner)
rows = fbal.suggest(car.X.assign(y=car.y[::50]), "y", 9, 3, strategy="dqn", learner=learner)
print(fbal.__file__, runs.score.tolist(), rows.tolist(), sep="\\n")
"""
    (wheel, *found), (checkout, *expected) = (
        subprocess.check_output([sys.executable, "-c", script], cwd=cwd, text=True).splitlines()
        for cwd in (unpacked, ROOT)
    )
    assert [wheel, checkout] == [str(cwd / "fbal/__init__.py") for cwd in (unpacked, ROOT)]
    assert found == expected
