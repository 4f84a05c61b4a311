import numpy as np
import pandas as pd

import fbal


def test_the_example_goes_from_no_labels_to_every_row(run_chapter):
    values = run_chapter("your_own_data", budget=60, audit=25, batch=20, seeds=1)
    assert (values["remaining"], values["labelled"], values["predicted"]) == (0, 60, 3000)
    assert values["left_out"] == ["id"]
    assert values["audit"]["rows"] == 25
    assert 0.7 < values["accuracy"] < 0.9
    assert values["audit"]["low"] < values["accuracy"] < values["audit"]["high"]


def test_a_readers_own_file_carries_on_from_a_filled_batch(run_chapter, tmp_path):
    sizes = pd.DataFrame(np.random.default_rng(0).random((90, 2)), columns=["a", "b"])
    sizes.assign(mass=None).to_csv(file := tmp_path / "mine.csv", index=False)
    sizes.assign(mass=10 * sizes.a).to_csv(similar := tmp_path / "old.csv", index=False)
    # A gap in the numbers, as when a batch has been tidied away, hides no later batch.
    fbal.Labeller(file, "mass", 20).export(batch := tmp_path / "mine.batch-2.xlsx", 12)
    pd.read_excel(batch, engine="calamine").eval("mass = 10 * a").to_excel(batch, index=False)

    files = {"file": str(file), "similar": str(similar)}
    values = run_chapter("your_own_data", label="mass", budget=20, audit=0, seeds=1, **files)
    assert (values["task"], values["remaining"]) == ("regression", 0)
    assert (values["spent"], values["out"]) == (12, 8)
    assert len(pd.read_excel(tmp_path / "mine.batch-1.xlsx", engine="calamine")) == 8
    predicted = pd.read_csv(tmp_path / "mine.predictions.csv")["predicted mass"]
    assert (predicted - 10 * sizes.a).abs().mean() < 1


def test_whole_numbers_in_a_new_column_and_a_late_batch_are_all_counted(run_chapter, tmp_path):
    sizes = pd.DataFrame(np.random.default_rng(0).random((90, 2)), columns=["a", "b"])
    sizes.to_csv(file := tmp_path / "mine.csv", index=False)
    job = fbal.Labeller(file, "eggs", 20, new=True, task="regression")
    job.export(batch := tmp_path / "mine.batch-1.xlsx", 4)
    job.recall()
    lines = pd.read_excel(batch, engine="calamine")
    lines.assign(eggs=(5 * lines.a).round()).to_excel(batch, index=False)
    job.answer((5 * sizes.a[~sizes.a.round(9).isin(lines.a.round(9))][:20]).round())

    options = {"label": "eggs", "new": True, "task": "regression", "budget": 20, "audit": 0}
    values = run_chapter("your_own_data", file=str(file), seeds=1, **options)
    assert (values["task"], values["spent"], values["labelled"]) == ("regression", 24, 24)
