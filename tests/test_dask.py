"""Two worker processes on this machine give what one core gives, even if one of them dies."""

import os
import signal

import pandas as pd
import pytest
from distributed import Client, KilledWorker, LocalCluster, get_task_stream
from joblib import parallel_config
from sklearn.ensemble import RandomForestClassifier

import fbal
from book.tools.execute import execute, recorded
from fbal.lab.workers import run_jobs
from fbal.methods import resolve

SMALL = {"budget": 4, "seeds": 3, "learner": fbal.Forest(10)}
TRAINING = {"on": ["mammographic"], "episodes": 12, "budget": 5, "learner": fbal.Forest(10)}
CHAPTER = """
# %%
import os

import fbal
from fbal import book
from fbal.book.store import Store

def last_score(dataset, seed):
    runs = fbal.compare(dataset, "margin", 4, seeds=[seed, 9], learner=fbal.Forest(10), n_jobs=1)
    return {"score": [runs.score[4]], "process": [os.getpid()]}

jobs = [{"dataset": "car", "seed": seed} for seed in range(3)]
book.record(**Store("tiny").map(last_score, jobs).to_dict("list"))
"""


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def scheduler(client, monkeypatch):
    monkeypatch.setenv("FBAL_SCHEDULER", client.scheduler.address)


def curves(strategies, **options):
    return fbal.compare("car", strategies, **SMALL | options).drop(columns="seconds")


def in_this_process(n_jobs):
    results = run_jobs(lambda: [os.getpid()], {0: {}, 1: {}}, n_jobs)
    return [result.iloc[0, 0] == os.getpid() for _, result in results]


def test_only_the_default_n_jobs_leaves_the_machine(client, scheduler):
    with get_task_stream(client) as stream:
        assert in_this_process(-1) == [False, False]
    assert stream.data
    with get_task_stream(client) as stream:
        assert in_this_process(2) == [False, False]
        with parallel_config("dask"):
            assert in_this_process(1) == [True, True]
    assert not stream.data


def test_compare_gives_the_curves_of_one_core(client):
    strategies = ["random", "margin", "dqn"]
    with parallel_config("dask"), get_task_stream(client) as stream:
        spread = curves(strategies)
    assert stream.data
    pd.testing.assert_frame_equal(spread, curves(strategies, n_jobs=1), check_exact=True)


def test_a_learners_own_jobs_stay_on_its_worker(client, scheduler):
    learner = RandomForestClassifier(5)
    with get_task_stream(client) as stream:
        spread = curves("margin", learner=learner)
    assert 0 < len(stream.data) <= SMALL["seeds"]
    pd.testing.assert_frame_equal(spread, curves("margin", learner=learner, n_jobs=1))


def test_a_notebooks_function_runs_on_the_workers(client, scheduler, tmp_path, monkeypatch):
    monkeypatch.delenv("FBAL_STORE")
    (tmp_path / "tiny.py").write_text(CHAPTER)
    values = recorded(execute(tmp_path / "tiny.py"))
    assert set(values["process"]) <= set(client.run(os.getpid).values())
    assert values["score"] == curves("margin", n_jobs=1).query("acquired == 4").score.tolist()


def test_a_killed_worker_changes_no_curve(client, scheduler, tmp_path):
    margin, marker, tester = resolve("margin"), tmp_path / "killed", os.getpid()

    def dies_once(view, n):
        if view.remaining == 2 and os.getpid() != tester and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return margin(view, n)

    spread = curves({"random": "random", "margin": dies_once})
    assert marker.exists()
    pd.testing.assert_frame_equal(spread, curves(["random", "margin"], n_jobs=1), check_exact=True)


def test_pretraining_gives_the_same_policy_though_a_worker_dies(client, scheduler, monkeypatch):
    from fbal.training import QLearner

    alone, learn = fbal.pretrain("dqn", **TRAINING, n_jobs=1, progress=False), QLearner.learn
    client.wait_for_workers(2)
    victim = min(client.run(os.getpid).values())

    def learn_and_kill(trainer, episode, *others):
        if episode == 9:  # so the second round is sent to a worker that is gone
            os.kill(victim, signal.SIGKILL)
        return learn(trainer, episode, *others)

    monkeypatch.setattr(QLearner, "learn", learn_and_kill)
    with get_task_stream(client) as stream:
        spread = fbal.pretrain("dqn", **TRAINING, progress=False)
    assert stream.data
    assert spread.digest == alone.digest


def test_a_run_that_dask_gives_up_on_raises(client, scheduler):
    def allow_failures(dask_scheduler, count):
        dask_scheduler.allowed_failures = count

    client.wait_for_workers(2)
    client.run_on_scheduler(allow_failures, count=0)
    try:
        with pytest.raises(KilledWorker, match="more memory"):
            curves(lambda view, n: os.kill(os.getpid(), signal.SIGKILL), seeds=2)
    finally:
        client.run_on_scheduler(allow_failures, count=3)


def test_a_bad_address_names_the_variable(monkeypatch):
    monkeypatch.setenv("FBAL_SCHEDULER", "nonsense://127.0.0.1:1")
    with pytest.raises(ValueError, match="Unset it"):
        curves("random")
