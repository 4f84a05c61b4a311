"""Which columns reach a learner, and as what numbers: the same in `fit` and in `compare`."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fbal
from fbal.datasets.splits import hold_out
from fbal.labelling.defaults import MOST_TREE_LABELS, MOST_WORK, sized
from fbal.labelling.suggest import Suggester
from fbal.learners.preparation import prepare
from fbal.loop import play
from fbal.methods import resolve
from fbal.tables import TableNote, encoding

pytestmark = pytest.mark.filterwarnings("ignore::fbal.tables.TableNote")
FOREST = fbal.Forest(50, None)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def known(X, y, n):
    return pd.DataFrame(X).assign(y=pd.Series(y).where(np.arange(len(y)) < n))


def mixed(rng, n=300):
    X = pd.DataFrame(
        {
            "id": [f"S{row}" for row in range(n)],
            "size": np.where(rng.random(n) < 0.1, np.nan, rng.normal(50, 9, n)),
            "soil": rng.choice(["clay", "loam", "sand", None], n),
            "same": 1,
            "ph": rng.normal(7, 1, n),
        }
    )
    return X, np.where(X.ph + (X.soil == "loam") + rng.normal(0, 0.5, n) > 7, "lime", "acid")


def first_step(data, learner, n_labels=40):
    split = hold_out(len(data.y), n_labels, 100, np.random.default_rng(1))
    return split, next(play(data, split, resolve("random"), 1, learner=learner))


def test_the_encoding_is_scikit_learns(rng):
    X = mixed(rng)[0][["size", "soil"]].fillna({"soil": "gap"})
    new = pd.DataFrame({"size": [np.nan, 3.0], "soil": ["peat", "loam"]})
    reference = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), ["size"]),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["soil"]),
    ).fit(X)
    preparation, _ = prepare(X, LogisticRegression())
    for table in X, new:
        ours = preparation.matrix(preparation.features.read(table), np.arange(len(table)))
        np.testing.assert_allclose(ours, reference.transform(table), atol=1e-12)


@pytest.mark.parametrize("learner", [FOREST, LogisticRegression()], ids=["forest", "linear"])
def test_a_rehearsal_sees_and_scores_what_the_real_job_does(rng, learner):
    X, y = mixed(rng)
    split, step = first_step(fbal.Dataset(X, y), learner)
    rows = np.concatenate([split.initial, split.pool])
    table, seen = known(X.iloc[rows].reset_index(drop=True), y[rows], 40), []

    def spy(view, n):
        seen.append(view)
        return view.pool[:n]

    fbal.suggest(table, "y", 9, strategy=spy, learner=learner)
    np.testing.assert_array_equal(seen[0].X, step.view.X)
    np.testing.assert_allclose(seen[0].proba, step.view.proba)
    predicted = fbal.fit(table, "y", learner=learner).predict(X.iloc[split.test])
    assert (predicted == y[split.test]).mean() == pytest.approx(step.score, abs=0.021)


@pytest.mark.parametrize("learner", [FOREST, LogisticRegression()], ids=["forest", "linear"])
def test_test_rows_have_no_say_in_the_encoding(rng, learner):
    X, y = mixed(rng)
    X["digits"] = rng.choice(["1.5", "2", "4"], len(X))
    split, step = first_step(fbal.Dataset(X, y), learner)
    X.loc[split.test, ["size", "soil", "same", "digits"]] = [1e6, "a new soil", 2, "many"]
    np.testing.assert_array_equal(first_step(fbal.Dataset(X, y), learner)[1].view.X, step.view.X)


def test_audit_rows_have_no_say_in_the_encoding(rng):
    X, y = mixed(rng)
    table, weights = known(X, y, 100), []
    for size in 50, 1e6:
        table.loc[60:99, "size"] = size
        model = fbal.fit(table, "y", learner=LogisticRegression(), audit=range(60, 100))
        weights.append(model.estimator.coef_)
    np.testing.assert_array_equal(*weights)


def test_named_sets_keep_their_codes_for_trees_alone():
    car = fbal.load("car")
    assert first_step(car, FOREST)[1].view.X.shape[1] == 6
    assert first_step(car, LogisticRegression())[1].view.X.shape[1] == car.X.nunique().sum()
    own = fbal.Dataset(car.X.astype(str), car.y)
    assert first_step(own, FOREST)[1].view.X.shape[1] == car.X.nunique().sum()
    assert own.digest != fbal.Dataset(own.X, own.y, coded=True).digest
    assert own.digest != fbal.Dataset(own.X, own.y, ignore=own.X.columns[0]).digest


@pytest.mark.parametrize(
    "entry",
    [
        lambda y: y.map({"sick": "drug", "well": "rest"}),
        lambda y: y.map({"sick": "drug"}),
        lambda y: y.map({"sick": "drug", "well": "rest"}).fillna("pending"),
        lambda y: y.map({"sick": 20.0, "well": 5.0}).fillna(0),
        lambda y: y.map({"sick": pd.Timestamp("2024-01-01"), "well": pd.Timestamp("2024-02-01")}),
        lambda y: y.map({"sick": "drug", "well": "rest"}).mask(y.index > 596, "drug"),
        lambda y: y.map({"sick": "drug", "well": "rest"}).mask(y.index < 60),
        lambda y: y.map({"sick": "drug", "well": "rest"}).mask(y.index > 569, "rest"),
        lambda y: y.fillna(pd.Series(["new", "queued"] * 300)),
        lambda y: y.fillna(pd.Series(["pending", None] * 300)),
    ],
    ids=[
        "text",
        "one class",
        "placeholder",
        "zero",
        "date",
        "a few strays",
        "some rows",
        "skipped rows",
        "two placeholders",
        "gap or placeholder",
    ],
)
def test_a_column_filled_in_with_the_label_is_no_feature(rng, entry):
    X = rng.normal(size=(600, 4))
    y = np.where(X[:, 0] + rng.normal(size=600) > 0, "sick", "well")
    table = known(X, y, 130)
    with pytest.warns(TableNote, match="only for labelled rows: 'after'"):
        model = fbal.fit(table.assign(after=entry(table.y)), "y", audit=range(100, 130))
    assert model.audit == fbal.fit(table, "y", audit=range(100, 130)).audit


@pytest.mark.parametrize("refund", [1, np.arange(1.0, 601)], ids=["flag", "amount"])
def test_a_column_filled_in_for_a_rare_class_alone_is_no_feature(rng, refund):
    table = known(rng.normal(size=(600, 3)), rng.random(600) < 0.15, 130)
    model = fbal.fit(table.assign(refund=table.y.eq(True) * refund), "y", audit=range(70, 130))
    assert model.audit == fbal.fit(table, "y", audit=range(70, 130)).audit


@pytest.mark.parametrize(("n_flagged", "share"), [(8, 1), (20, 0.6), (45, 0.6)])
def test_a_rare_category_that_a_strategy_has_bought_whole_is_no_leak(rng, n_flagged, share):
    rows = np.arange(800)
    y = np.where(rows < share * n_flagged, "rare", np.where(rows % 2, "a", "b"))
    table = known({"flag": rows < n_flagged, "x": rng.random(800)}, y, 100)
    assert fbal.fit(table, "y").left_out == {}


def test_new_rows_from_one_site_are_no_sign_of_a_leak(rng):
    site = np.append(rng.choice(list("abcde"), 300), ["c"] * 20)
    table = known({"site": site, "x": rng.random(320)}, np.isin(site, ["a", "c"]), 300)
    assert fbal.fit(table, "y").predict(table[300:]).all()


def test_a_date_and_a_number_do_not_stand_for_each_other():
    days = pd.date_range("2024-01-01", periods=4)
    table = pd.DataFrame({"when": days, "size": [0.5, 1, 2, 3], "y": list("aabb")})
    model = fbal.fit(table, "y")
    for name, cells in ("when", 20240101), ("size", days):
        with pytest.raises(ValueError, match=f"'{name}' held"):
            model.predict(table.assign(**{name: cells}))
    assert len(model.predict(table.assign(when=np.nan, size=pd.NaT))) == 4


@pytest.mark.parametrize("n_labelled", [3, 100, 590])
def test_sparse_columns_and_rare_categories_are_no_leak(rng, n_labelled):
    X = pd.DataFrame({share: rng.random(600) for share in (0.02, 0.1, 0.5, 0.95)})
    X = X.mask(rng.random(X.shape) > X.columns.to_numpy())
    X["flag"] = np.arange(600) < n_labelled // 10 + 1  # a strategy bought every one
    assert fbal.fit(known(X, np.arange(600) % 2, n_labelled), "y").left_out == {}


@pytest.mark.parametrize(
    ("name", "values", "is_id"),
    [
        ("sample_id", [*range(39), 5], True),
        ("ticket", [*(f"T{row}" for row in range(39)), "T5"], True),
        ("line", range(1, 41), True),
        ("year", range(1980, 2020), False),
        ("harvest", range(1980, 2020), False),
        ("age_years", range(20, 60), False),
        ("day", range(1, 41), False),
        ("shop_id", [1, 2, 3, 4] * 10, False),
    ],
)
def test_what_is_an_id(rng, name, values, is_id):
    table = pd.DataFrame({name: values, "x": rng.random(40), "y": [0] * 20 + [1] * 20})
    assert (name in fbal.fit(table, "y").left_out) == is_id


def test_a_tick_box_and_an_ordered_category_are_used(rng):
    high = rng.random(90) < 0.5
    ticks = known({"tick": np.where(high, 1, np.nan)}, high, 40)
    assert (fbal.fit(ticks, "y").predict(ticks) == high).all()
    grade = pd.Categorical(["low", "top", "high"], ["low", "mid", "high", "top"], ordered=True)
    grades = known({"grade": grade}, ["no", "yes", "yes"], 2)
    assert fbal.fit(grades, "y", learner=LogisticRegression()).predict(grades)[2] == "yes"


def test_categories_have_no_order(rng):
    shop, y_of = rng.integers(40, size=1200), rng.integers(2, size=40)
    X = pd.DataFrame(rng.normal(size=(1200, 5))).assign(shop=[f"s{i}" for i in shop])
    assert (fbal.fit(known(X, y_of[shop], 200), "y").predict(X) == y_of[shop])[200:].mean() > 0.85


def test_an_unseen_category_is_like_no_other():
    table = pd.DataFrame({"word": ["a", "b", "c"] * 20, "y": ["p", "q", "r"] * 20})
    model = fbal.fit(table, "y", learner=LogisticRegression())
    np.testing.assert_allclose(model.predict_proba(pd.DataFrame({"word": ["z"]})), 1 / 3, atol=0.01)


def test_a_forest_tells_apart_categories_too_rare_for_a_column(rng, monkeypatch):
    monkeypatch.setattr(encoding, "MOST_CATEGORIES", 3)
    word = rng.choice(list("abcdefghij"), 400)
    table = known({"word": word}, np.isin(word, list("aeh")), 200)
    model = fbal.fit(table, "y")
    assert model.estimator.n_features_in_ == 3
    assert (model.predict(table) == np.isin(word, list("aeh"))).all()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["true", "false", "unknown"], [True, False]),
        (["0.50", "2.50", "none"], [0.5, 2.5]),
        (["0,50", "2,50", "none"], [0.5, 2.5]),
        (["2024-01-01", "2024-03-01", "never"], pd.to_datetime(["2024-01-01", "2024-03-01"])),
    ],
)
def test_a_later_table_may_store_the_same_categories_as_another_type(first, second):
    table = pd.DataFrame({"c": first * 20, "y": ["p", "q", "r"] * 20})
    assert fbal.fit(table, "y").predict(pd.DataFrame({"c": second})).tolist() == ["p", "q"]


def test_vectors_and_sparse_tables_are_features(rng):
    vectors = rng.normal(size=(300, 4)).clip(min=0)
    y = vectors[:, 2] > 0
    X = pd.DataFrame({"size": rng.random(300), "vector": [None, *vectors[1:]]})
    for table in X, pd.DataFrame(vectors).astype(pd.SparseDtype(float, 0)):
        assert (fbal.fit(known(table, y, 100), "y").predict(table) == y).mean() > 0.9
    for table in X, scipy.sparse.csr_matrix(vectors), scipy.sparse.coo_array(vectors):
        assert first_step(fbal.Dataset(table, y), FOREST)[1].score > 0.85
    with pytest.raises(ValueError, match="list of 4 numbers"):
        fbal.fit(known(X, y, 100), "y").predict(X.assign(vector=list(vectors[:, :3])))


@pytest.mark.parametrize(
    "label",
    [
        lambda table: table.kind,
        lambda table: table.kind.to_numpy(),
        lambda table: table.kind == "a",
        lambda table: pd.factorize(table.kind)[0],
    ],
    ids=["itself", "unnamed", "derived", "encoded"],
)
def test_a_dataset_that_holds_its_own_label_is_refused(rng, label):
    table = pd.DataFrame({"x": rng.normal(size=300), "kind": rng.choice(list("abc"), 300)})
    with pytest.raises(ValueError, match="holds the label, in its column 'kind'"):
        fbal.Dataset(table, label(table))


@pytest.mark.parametrize("cell", [["red", "ripe"], ("red",), {"red"}, np.ones(2)])
def test_lists_of_tags_are_refused(cell):
    table = pd.DataFrame({"x": [0.5, 1.5, 2.5], "y": [cell, cell, cell]})
    with pytest.raises(ValueError, match="one label"):
        fbal.fit(table, "y")
    with pytest.raises(ValueError, match="one label"):
        fbal.Dataset(table[["x"]], table.y)


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        ([251_000, 310_500, 189_900], "regression"),
        ([23, 45, 31, 67, 52, 45, 38, 29], "regression"),
        ([*range(5, 105, 5)] * 4, "regression"),
        ([*range(20)] * 4, "classification"),
        ([100, 200, 500] * 4, "classification"),
        ([1, 2, 3, 4, 5], "classification"),
        ([200, 404], "classification"),
    ],
)
def test_whole_numbers_are_classes_or_measurements(labels, task):
    table = pd.DataFrame({"x": np.arange(len(labels)) / 3, "y": labels})
    assert fbal.fit(table, "y").task == task


def test_a_dataset_tidies_its_labels_as_fit_does():
    X = np.arange(4)[:, None] / 3
    assert fbal.Dataset(X, ["yes", "yes ", "no", " no"]).target.tolist() == [1, 1, 0, 0]
    with pytest.raises(ValueError, match="1 blank labels"):
        fbal.Dataset(X, ["yes", "", "no", "no"])
    with pytest.warns(TableNote, match="taken to be classes"):
        fbal.Dataset(np.arange(52)[:, None] / 3, np.arange(52) % 26)


def test_a_suggester_chooses_as_suggest_does_and_examines_once(rng):
    X, y = mixed(rng)
    suggester = Suggester(known(X, y, 10), "y")
    with pytest.warns(TableNote) as notes:
        picks = {n: suggester.suggest(known(X, y, n).y, 20, 3) for n in (10, 19)}
    assert len(notes) == 1
    assert all(rows.equals(fbal.suggest(known(X, y, n), "y", 20, 3)) for n, rows in picks.items())


def test_the_default_forest_shrinks_only_for_large_jobs():
    forest = fbal.ForestRegressor(max_depth=None)
    assert sized(forest, 1000, 100).get_params() == forest.get_params()
    large = sized(forest, 20_000, 999)
    assert large.n_estimators * 20_000 <= MOST_TREE_LABELS
    assert large.n_estimators * 20_000 * large.max_features <= MOST_WORK
