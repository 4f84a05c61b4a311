"""The result store serves only what it should, and notices when it is stale."""

import os
import runpy
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib.externals.loky import ProcessPoolExecutor

import fbal
from book.tools import ROOT
from book.tools.build import publishing
from fbal.book import results, store
from fbal.book.policies import has_settings_of, stored_policies
from fbal.book.results import add_results, read_results
from fbal.book.store import StaleResults, Store
from fbal.files import cache_folder
from fbal.lab import compare as compare_module
from fbal.loop import View
from fbal.methods import dqn, lal
from fbal.training import Policy

SMALL = {"budget": 4, "seeds": 2, "learner": fbal.Forest(10), "n_jobs": 1}


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """Runs compare in a store mode. Returns the runs, and how many of them were computed."""
    monkeypatch.setattr(results, "RESULTS", tmp_path / "published")
    monkeypatch.setattr(store, "refuse_patches", lambda: None)  # patches stand in for edits here
    played, play = [], compare_module.play
    monkeypatch.setattr(compare_module, "play", lambda *a, **k: played.append(1) or play(*a, **k))

    def run(mode, datasets="car", strategies=("random", "margin"), **options):
        monkeypatch.setenv("FBAL_STORE", mode)
        monkeypatch.setenv("FBAL_CACHE_DIR", str(tmp_path / f"cache-{mode}"))
        played.clear()
        runs = fbal.compare(datasets, strategies, **SMALL | options, store=Store("table"))
        return runs, len(played)

    return run


def test_only_what_is_new_is_computed_and_the_published_file_is_left_alone(lab):
    published, computed = lab("publish")
    content = (results.RESULTS / "table.parquet").read_bytes()
    served, none = lab("")
    assert (computed, none) == (4, 0)
    pd.testing.assert_frame_equal(served, published)
    assert [lab("", seeds=3)[1], lab("", seeds=3)[1], lab("off")[1]] == [2, 0, 4]
    assert (results.RESULTS / "table.parquet").read_bytes() == content


@pytest.mark.parametrize(
    "change",
    [
        {"budget": 3},
        {"batch": 2},
        {"initial": 9},
        {"test": 99},
        {"pool": 99},
        {"metric": "roc_auc"},
        {"learner": fbal.Forest(10, 3)},
        {"learner": fbal.Forest(10, random_state=1)},
    ],
)
def test_every_setting_is_in_the_key(lab, change):
    lab("publish")
    assert lab("", **change)[1] == 4


def test_the_data_and_the_weights_are_in_the_key(lab):
    car, policy = fbal.load("car"), fbal.load_policy("dqn")
    lab("publish", fbal.Dataset(car.X, car.y, coded=True), policy)
    assert lab("", fbal.Dataset(car.X, car.y, coded=True), "dqn")[1] == 0
    assert lab("", fbal.Dataset(car.X, np.roll(car.y, 1)), policy)[1] == 2
    weights = policy.weights | {"actor.3.bias": np.zeros(2)}
    assert (
        lab("", fbal.Dataset(car.X, car.y, coded=True), Policy(dqn, weights, policy.settings))[1]
        == 2
    )


def test_a_readers_strategy_is_never_served(lab):
    def margin(view, n):
        return view.pool[:n]

    lab("publish")
    assert [lab("", strategies=margin)[1], lab("", strategies=margin)[1]] == [2, 2]


def test_an_interrupted_run_keeps_its_finished_records(lab, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(View, "lowest", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            lab("")
    assert lab("")[1] == 2  # random's two runs had finished


def test_verify_fails_on_changed_code_and_on_a_gap(lab, monkeypatch):
    lab("publish")
    assert lab("verify")[1] == 2  # one for each strategy
    with pytest.raises(StaleResults, match="lacks 2 of 6"):
        lab("verify", seeds=3)
    lowest = View.lowest
    monkeypatch.setattr(View, "lowest", lambda view, scores, n: lowest(view, -scores, n))
    with pytest.raises(StaleResults, match="differs"):
        lab("verify")


def test_edited_code_is_served_nothing_until_a_sample_agrees(lab, monkeypatch):
    published, _ = lab("publish")
    monkeypatch.setattr(store, "code_hash", lambda *_: "edited")
    assert lab("")[1] == 4
    with pytest.raises(StaleResults, match="make update"):
        lab("verify")
    updated, computed = lab("update", seeds=3)
    assert computed == 2 + 2  # a sample of each strategy, and the new seed
    pd.testing.assert_frame_equal(updated[updated.seed < 2].reset_index(drop=True), published)
    assert lab("update", seeds=3)[1] == 0
    assert lab("verify", seeds=3)[1] <= 3  # the samples alone
    monkeypatch.setattr(store, "code_hash", lambda *_: "edited again")
    with pytest.raises(StaleResults, match="lacks 6 of 6"):
        lab("verify", seeds=3)


def test_an_update_refuses_an_edit_that_changes_a_result(lab, monkeypatch):
    lab("publish")
    monkeypatch.setattr(store, "code_hash", lambda *_: "edited")
    lowest = View.lowest
    monkeypatch.setattr(View, "lowest", lambda view, scores, n: lowest(view, -scores, n))
    with pytest.raises(StaleResults, match="differs"):
        lab("update")
    assert lab("")[1] == 4


def test_stored_policies_are_served_and_verified(lab, monkeypatch):
    job = {
        "kind": "dqn",
        "on": ["mammographic"],
        "episodes": 2,
        "budget": 9,
        "learner": fbal.Forest(10),
    }
    monkeypatch.setenv("FBAL_STORE", "publish")
    policy = stored_policies(Store("policies"), {"a": job})["a"]
    assert policy.digest == fbal.pretrain(**job, progress=False, n_jobs=1).digest
    monkeypatch.setenv("FBAL_STORE", "verify")
    assert stored_policies(Store("policies"), {"b": job})["b"].digest == policy.digest
    monkeypatch.setitem(compare_module.METRICS, "accuracy", lambda *_: 0.5)
    with pytest.raises(StaleResults):
        stored_policies(Store("policies"), {"a": job})


def test_a_changed_default_outdates_a_stored_policy(lab, monkeypatch):
    job = {
        "kind": "lal",
        "on": ["mammographic"],
        "episodes": 40,
        "budget": 5,
        "learner": fbal.Forest(10),
    }

    def trees(mode):
        monkeypatch.setenv("FBAL_STORE", mode)
        return len(stored_policies(Store("policies"), {"a": job})["a"].weights["roots"])

    @dataclass(frozen=True)
    class Changed(lal.Settings):
        trees: int = 3

    assert trees("publish") == 100
    monkeypatch.setattr(lal, "Settings", Changed)
    with pytest.raises(StaleResults, match="lacks 1 of 1"):
        trees("verify")
    assert [trees(""), trees("publish"), trees("verify")] == [3, 3, 3]


def test_the_shipped_policies_have_the_settings_that_would_train_them_now():
    jobs = runpy.run_path(str(ROOT / "data/build_policies.py"))["POLICIES"]
    assert [k for k, job in jobs.items() if not has_settings_of(job, fbal.load_policy(k))] == []


def test_two_processes_that_write_to_one_store_lose_nothing(tmp_path):
    def write(own, other):
        def square(x):
            return {"x": [x, x], "y": [x * x, -x]}

        (tmp_path / str(own)).touch()
        while not (tmp_path / str(other)).exists():  # start together
            time.sleep(0.01)
        for x in range(own, 40, 2):  # a new Store knows nothing of the earlier records
            Store("table").map(square, [{"x": x}, {"x": 40 + x // 2}], n_jobs=1)

    env = {"FBAL_STORE": "publish", "FBAL_RESULTS_DIR": str(tmp_path / "published")}
    with ProcessPoolExecutor(2, env=env) as pool:
        list(pool.map(write, [0, 1], [1, 0]))
    table = read_results(tmp_path / "published/table.parquet")
    records = {key: rows.y.tolist() for key, rows in table.groupby("key")}
    assert sorted(records.values()) == [[x * x, -x] for x in range(60)]
    cached = cache_folder("results").glob("*/*")
    assert {
        f"{path.parent.name}-{path.name}": read_results(path).y.tolist() for path in cached
    } == records


def test_a_table_can_be_read_while_it_is_replaced(tmp_path):
    def write(sizes):
        for size in sizes:
            add_results(path, pd.DataFrame({"key": "a", "x": range(size)}))

    path = tmp_path / "table.parquet"
    write([1])
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write, [900, 1] * 50)
        while not writing.done():
            assert len(read_results(path)) in (1, 900)
    writing.result()


@pytest.mark.parametrize("sharer", ["notebooks/two.py", "fbal/book/shared.py"])
def test_a_build_drops_unused_records_unless_it_fails_or_shares_them(tmp_path, monkeypatch, sharer):
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "fbal/book").mkdir(parents=True)
    (tmp_path / "notebooks/two.py").touch()
    (tmp_path / "notebooks/one.py").write_text('Store("own"), Store("shared")')
    (tmp_path / sharer).write_text('Store("shared")')
    monkeypatch.setenv("FBAL_STORE", "publish")
    monkeypatch.setenv("FBAL_STAGING_DIR", "")

    def build(names, key, fails=False):
        with suppress(SystemExit), publishing(tmp_path, names):
            for name in ("own", "shared"):
                path = Path(os.environ["FBAL_STAGING_DIR"], f"{name}.parquet")
                add_results(path, pd.DataFrame({"key": [key]}))
            if fails:
                raise SystemExit
        return [
            read_results(p).key.tolist() for p in sorted(tmp_path.glob("data/results/*.parquet"))
        ]

    assert build(["one"], "a") == [["a"], ["a"]]
    assert build(["one"], "b", fails=True) == [["a"], ["a"]]
    assert build(["one"], "b") == [["b"], ["a", "b"]]
    assert build(["one", "two"], "c") == [["c"], ["c"]]


def test_format_1_always_opens():
    table = read_results(Path(__file__).parent / "samples" / "results-format-1.parquet")
    assert list(table) == ["key", "acquired", "score", "rows", "seconds"]
    assert table.acquired.tolist() == [0, 1, 2]
    assert [len(rows) for rows in table.rows] == [0, 1, 1]


def test_the_published_results_stay_under_30_megabytes():
    assert 0 < sum(path.stat().st_size for path in results.RESULTS.iterdir()) < 30e6
