"""`suggest` and `fit` on the tables that users bring."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from sklearn.linear_model import LogisticRegression

import fbal
from fbal.labelling import suggest as suggesting
from fbal.tables import TableNote, checks

pytestmark = pytest.mark.filterwarnings("error")
CENTRES = np.array([[0, 0], [10, 0], [0, 10], [10, 10]])


def blobs(known=(), names="abcd", size=50):
    """Four clusters in class order, labelled only at `known`; and every row's true label."""
    cluster = np.repeat(np.arange(4), size)
    X = CENTRES[cluster] + np.random.default_rng(0).normal(size=(len(cluster), 2))
    truth = pd.Series(np.array(list(names), object)[cluster])
    table = pd.DataFrame(X, columns=["p", "q"]).assign(y=truth.where(truth.index.isin(known)))
    return table, truth


FEW = range(0, 200, 10)


def test_columns_of_every_kind_work_as_they_are():
    rng = np.random.default_rng(0)
    high = rng.random(120) < 0.5
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.random(120) + 5 * high, "D")
    columns = {
        "text": np.where(high, "big", "small"),
        "category": pd.Categorical(np.where(high, "b", "a"), ["b", "a"]),
        "boolean": high,
        "nullable": pd.array(high, "boolean"),
        "date": days,
        "zoned date": days.tz_localize("Asia/Tokyo"),
        "date as text": days.astype(str),
        "duration": days - days.min(),
        "number as text": (rng.random(120) + 5 * high).astype(str),
        "list": pd.Series([[1] if h else [1, 2] for h in high]),
        "mixed": pd.Series([1 if h else "x" for h in high]),
        7: np.where(np.arange(120) == 1, np.inf, high + rng.random(120) / 2),
    }
    gaps = np.arange(120) % 12 == 11
    for name, values in columns.items():
        table = pd.DataFrame({name: pd.Series(values).mask(gaps), "same": 1, "empty": np.nan})
        table["y"] = pd.Series(high).where(table.index < 40)
        assert table.y[fbal.suggest(table, "y", 9, 3)].isna().sum() == 3
        model = fbal.fit(table, "y")
        assert (model.predict(table) == high)[~gaps].mean() > 0.95, name
        assert set(model.left_out) == {"same", "empty"}


def test_ids_and_free_text_are_left_out_and_named():
    table, _ = blobs(FEW)
    extra = {
        "code": [f"S{row:04}" for row in table.index],
        "line": table.index + 1,
        "patientId": table.index**3,
        "remark": [f"Seen {row} times" if row % 9 else "Fine" for row in table.index],
    }
    with pytest.warns(TableNote, match="'code', 'line', 'patientId', 'remark'"):
        rows = fbal.suggest(table.assign(**extra), "y", 9, 5)
    assert rows.equals(fbal.suggest(table, "y", 9, 5))
    model = fbal.fit(
        table.assign(**extra), "y", ignore=["code", "patientId", "remark"], keep="line"
    )
    assert model.estimator.n_features_in_ == 3
    assert fbal.fit(table.assign(price=table.index**3), "y").left_out == {}
    with pytest.raises(ValueError, match=r"'code'.*No other column"):
        fbal.suggest(table[["y"]].assign(code=extra["code"]), "y", 9)


@pytest.mark.parametrize("slip", ["LAKE", "lake.", "\uff4cake"])
def test_categories_that_are_spelt_nearly_alike_are_named(slip):
    table = blobs(FEW)[0].assign(site=[slip, *["lake", "wood"] * 99, "wood"])
    with pytest.warns(TableNote, match="In 'site'.*two categories") as notes:
        rows = fbal.suggest(table, "y", 9, 3)
    assert repr(slip) in str(notes[0].message)
    assert notes[0].filename == __file__
    assert fbal.suggest(table, "y", 9, 3, keep="site").equals(rows)


def test_ignore_leaves_out_a_column():
    table, truth = blobs(FEW)
    model = fbal.fit(table.assign(leak=truth), "y", ignore="leak")
    assert model.left_out == {"leak": "ignored"}
    assert model.predict(table).equals(fbal.fit(table, "y").predict(table))


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([f"row {row}" for row in range(200)]),
        pd.Index(np.random.default_rng(0).permutation(200)),
        pd.RangeIndex(1000, 1600, 3),
        pd.MultiIndex.from_product([range(20), list("abcdefghij")]),
    ],
    ids=["text", "shuffled", "filtered", "two levels"],
)
def test_index_labels_come_back(index):
    table, _ = blobs(FEW)
    places = fbal.suggest(table, "y", 9, 5)
    assert fbal.suggest(table.set_axis(index), "y", 9, 5).equals(index[places])
    assert fbal.fit(table, "y").predict(table.set_axis(index)).index.equals(index)


def test_a_repeated_index_is_refused():
    table, _ = blobs(FEW)
    with pytest.raises(ValueError, match=r"index is repeated.*reset_index"):
        fbal.suggest(pd.concat([table, table]), "y", 9)


@pytest.mark.parametrize("seed", range(3))
def test_with_no_labels_the_rows_are_spread_and_typical(seed):
    table, truth = blobs()
    rows = fbal.suggest(table, "y", 9, 5, seed)
    assert set(truth[rows]) == set("abcd")
    off_centre = np.linalg.norm(table[["p", "q"]] - CENTRES[table.index // 50], axis=1)
    assert off_centre[rows].mean() < off_centre.mean()


def test_with_one_class_it_looks_elsewhere():
    table, truth = blobs(range(10))
    assert set(truth[fbal.suggest(table, "y", 9, 3)]) == set("bcd")
    assert set(fbal.fit(table, "y").predict(table)) == {"a"}


@pytest.mark.parametrize(("strategy", "found"), [(None, True), ("margin", False)])
def test_a_rare_class_is_found_where_the_model_has_no_doubt(strategy, found):
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.normal(0, 1, 300), rng.normal(2, 1, 300), rng.normal(12, 0.3, 6)])
    truth = pd.Series(np.repeat(["a", "b", "rare"], [300, 300, 6]))
    table = pd.DataFrame({"x": x, "y": truth[:600:20]}, index=truth.index)
    for _ in range(2):
        rows = fbal.suggest(table, "y", 99, 5, strategy=strategy)
        table.loc[rows, "y"] = truth[rows]
    assert fbal.fit(table, "y").predict(table)[600:].eq("rare").all() == found


@pytest.mark.parametrize("strategy", [None, "margin", "random"])
def test_copies_wait_until_no_other_row_remains(strategy, monkeypatch):
    monkeypatch.setattr(suggesting, "POOL", 50)  # the rare rows must be found outside any sample
    kinds = np.concatenate([np.repeat([0, 1, 2, 3], 500), [4, 5]])
    table = pd.DataFrame({"x": kinds / 2, "word": np.array(list("uvwxyz"))[kinds], "y": None})
    table.loc[[0, 500], "y"] = ["a", "b"]
    rows = fbal.suggest(table, "y", 99, 8, strategy=strategy)
    assert sorted(kinds[rows[:4]]) == [2, 3, 4, 5]
    assert sorted(kinds[rows[4:]]) == [0, 1, 2, 3]
    assert rows.is_unique
    assert table.y[rows].isna().all()


@pytest.mark.parametrize("strategy", [None, "margin"])
def test_ties_go_by_the_seed_and_the_same_call_gives_the_same_rows(strategy):
    table = pd.DataFrame(np.eye(20)).assign(y=None)  # every row is like every other
    picks = [fbal.suggest(table, "y", 9, 1, seed, strategy=strategy)[0] for seed in [*range(12), 0]]
    assert picks[0] == picks[-1]
    assert min(picks) < 10 <= max(picks)
    assert len(set(picks)) > 5


def test_it_keeps_no_state_and_leaves_the_table_alone():
    table, _ = blobs(FEW)
    before = table.copy()
    assert fbal.suggest(table, "y", 30, 12).equals(fbal.suggest(table, "y", 30, 12))
    assert table.equals(before)


@pytest.mark.parametrize(
    ("known", "budget", "n", "count"),
    [
        (20, 3, 5, 3),
        (198, 9, 5, 2),
        (20, 0, 5, 0),
        (200, 9, 5, 0),
        (20, 9, 0, 0),
        (0, 999, 999, 200),
    ],
)
def test_it_gives_as_many_as_can_be_had(known, budget, n, count):
    table, _ = blobs(range(known))
    rows = fbal.suggest(table, "y", budget, n)
    assert len(set(rows)) == len(rows) == count
    assert table.y[rows].isna().all()


def test_tiny_tables():
    assert fbal.suggest(pd.DataFrame({"x": [], "y": []}), "y", 5).empty
    assert list(fbal.suggest(pd.DataFrame({"x": ["a"], "y": [None]}), "y", 5, 5)) == [0]


def test_a_strategy_sees_the_budget_and_never_a_skipped_row():
    def first(view, n):
        assert (view.remaining, len(view.labelled), len(view.pool)) == (7, 20, 178)
        return view.pool[:n]

    assert list(fbal.suggest(blobs(FEW)[0], "y", 7, 2, strategy=first, skip=[1, 3])) == [2, 4]


@pytest.mark.parametrize(
    ("labels", "options", "classes"),
    [
        ([0.0, 1.0, np.nan], {}, [0, 1]),
        (["yes", "yes ", " no", "", " "], {}, ["no", "yes"]),
        (["é", "e\u0301", "None"], {}, ["None", "é"]),
        ([1, "1", 1.0, "other"], {}, [1, "other"]),
        (["007", "7"], {}, ["007", "7"]),
        ([True, False, None], {}, [False, True]),
        ([10, 9, 2], {}, [2, 9, 10]),
        (["AA", "Aa", "aa"], {"classes": ["AA", "Aa", "aa"]}, ["AA", "Aa", "aa"]),
        (pd.Categorical(["AA", "Aa"]), {}, ["AA", "Aa"]),
        ([0.5, 1.5], {"task": "classification"}, [0.5, 1.5]),
        ([3.71, 2.0], {}, []),
        (["3.71", "2"], {}, []),
        (range(20), {}, list(range(20))),
        ([1, 2], {"task": "regression"}, []),
    ],
)
def test_the_task_and_the_classes(labels, options, classes):
    warnings.filterwarnings("ignore", ".*20 different whole numbers, and is taken to be classes")
    table = blobs()[0].assign(y=pd.Series(labels))
    model = fbal.fit(table, "y", **options)
    assert model.task == ("classification" if classes else "regression")
    assert list(map(repr, model.classes)) == list(map(repr, classes))
    assert not classes or set(model.predict(table)) <= set(classes)
    assert len(fbal.suggest(table, "y", 9, 2, **options)) == 2


def test_many_whole_numbers_are_a_measurement_and_it_says_so():
    table = blobs()[0].assign(y=pd.Series(range(21)))
    with pytest.warns(TableNote, match="taken to be a measurement"):
        assert fbal.fit(table, "y").task == "regression"
    assert len(fbal.fit(table, "y", task="classification").classes) == 21


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["yes", "Yes"], {}, r"'Yes' and 'yes'.*one spelling.*classes=\['Yes', 'yes'\]"),
        (["Yes"], {"classes": ["yes", "no"]}, "'yes' and 'Yes'"),
        ([3.71, 2.5, "4,2"], {}, "'4,2' in 'y' is not a number"),
        (["a"], {"task": "regression"}, "'a' in 'y' is not a number"),
        (["a"], {"task": "ranking"}, "Unknown task"),
        (["a"], {"ignore": "pp"}, "no column 'pp'.*'p'"),
        ([3.71], {"learner": LogisticRegression()}, "needs a regressor"),
        ([f"class {k}" for k in range(101)], {}, "at most 100 classes"),
    ],
)
def test_faulty_labels_and_options_are_refused(labels, options, message):
    table = blobs()[0].assign(y=pd.Series(labels))
    with pytest.raises(ValueError, match=message):
        fbal.suggest(table, "y", 9, **options)
    with pytest.raises(ValueError, match=message):
        fbal.fit(table, "y", **options)


def test_a_misspelt_label_column_gets_the_nearest_names():
    table = blobs()[0].rename(columns={"y": "Species"})
    with pytest.raises(ValueError, match=r"no column 'speceis'. The nearest names are 'Species'"):
        fbal.suggest(table, "speceis", 9)
    with pytest.raises(ValueError, match="no labels to learn from"):
        fbal.fit(table, "Species")


@pytest.mark.parametrize("what", ["rows", "columns", "cells", "labelled rows", "rows in a batch"])
def test_a_table_past_a_limit_is_refused(monkeypatch, what):
    monkeypatch.setitem(checks.LIMITS, what, 2)
    with pytest.raises(ValueError, match=f"at most 2 {what}"):
        fbal.suggest(blobs(FEW)[0], "y", 9, 3)


def test_a_large_table_and_a_large_batch_take_little_memory():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100_000, 4)))
    table["y"] = (table[0] > 0)[:50]
    tracemalloc.start()
    rows = fbal.suggest(table, "y", 1000, 1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(set(rows)) == 1000
    assert peak < 200e6  # a byte for each pair of rows would be 10,000e6
    assert rows.max() > 90_000
    assert table[0][rows].abs().median() < table[0].abs().median() / 2  # near the boundary


def test_regression_learns_and_its_audit_is_the_mean_absolute_error():
    table, _ = blobs()
    truth = table.p + 2 * table.q
    table["y"] = np.nan
    for _ in range(4):
        rows = fbal.suggest(table, "y", 99, 10)
        table.loc[rows, "y"] = truth[rows]
    audit = fbal.suggest(table, "y", 30, 30, audit=True)
    table.loc[audit, "y"] = truth[audit]
    model = fbal.fit(table, "y", audit=audit)
    errors = (model.predict(table) - truth).abs()
    assert errors.mean() < 1.5
    assert model.audit.value == pytest.approx(errors[audit].mean())
    assert model.audit.low < model.audit.value < model.audit.high


def test_only_a_random_audit_gives_an_accuracy():
    table, truth = blobs(FEW)
    assert fbal.fit(table, "y").audit is None
    assert "accuracy" not in repr(fbal.fit(table, "y"))
    rows = fbal.suggest(table, "y", 40, 40, audit=True)
    with pytest.raises(ValueError, match="has no label"):
        fbal.fit(table, "y", audit=rows)
    plain = fbal.fit(table, "y").predict(table)
    table.loc[rows, "y"] = plain[rows]
    table.loc[rows[:10], "y"] = "A class that only the audit meets"
    model = fbal.fit(table, "y", audit=rows)
    assert model.predict(table).equals(plain)
    assert (plain == truth).mean() > 0.95
    assert list(model.predict_proba(table).idxmax(axis=1)) == list(plain)
    exact = beta.ppf(0.025, 30, 11), beta.ppf(0.975, 31, 10)  # Clopper and Pearson's
    assert model.audit[1:] == pytest.approx((0.75, *exact, 40))


def test_an_audit_draws_copies_as_often_as_they_come():
    table = pd.DataFrame({"x": np.append(np.zeros(900), np.arange(100) + 0.5), "y": None})
    assert 0.85 < (fbal.suggest(table, "y", 400, 400, audit=True) < 900).mean() < 0.95


def test_another_learner_gets_one_hot_categories_and_scaled_numbers():
    word = np.tile(["a", "b", "c"], 30)
    table = pd.DataFrame({"word": word, "noise": np.random.default_rng(0).normal(0, 1e9, 90)})
    table["y"] = pd.Series(word == "b")[:45]
    model = fbal.fit(table, "y", learner=LogisticRegression())
    assert list(model.predict(table)) == list(word == "b")
    assert len(fbal.suggest(table, "y", 9, 3, learner=LogisticRegression())) == 3


def test_predict_takes_new_rows_by_column_name():
    table, _ = blobs(FEW)
    model = fbal.fit(table.assign(word=np.tile(["u", "v"], 100)), "y")
    new = pd.DataFrame({"word": ["unseen", None], "q": [10, 0], "other": 1, "p": ["0", "10"]})
    assert list(model.predict(new)) == ["c", "b"]
    assert model.predict(new[:0]).empty
    with pytest.raises(ValueError, match="no column 'q'"):
        model.predict(new.drop(columns="q"))
    with pytest.raises(ValueError, match="'ten' in 'p' is not a number"):
        model.predict(new.assign(p="ten"))
