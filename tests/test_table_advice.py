"""Where a message about a table gives advice, following it leads to a good result."""

import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import fbal
from fbal.tables import TableNote, checks

pytestmark = pytest.mark.filterwarnings("error::fbal.tables.TableNote")
RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.normal(size=300), "b": RNG.normal(size=300)})
Y = pd.Series(np.where(X.a > 0, "high", "low"))
TABLE = X.assign(y=Y[:100])


def accuracy(table, truth=Y, **options):
    return (fbal.fit(table, "y", **options).predict(table) == truth)[100:].mean()


def rehearsed(data, **options):
    return fbal.compare(data, "random", 90, 90, seeds=1, n_jobs=1, **options).score.iloc[-1]


def refused(advice):
    return pytest.raises(ValueError, match=advice)


def test_a_table_of_text_alone():
    words = {"high": ["fine", "great", "lovely"], "low": ["poor", "awful", "broken"]}
    reviews = pd.DataFrame({"review": [f"{RNG.choice(words[y])} item {i}" for i, y in Y.items()]})
    table = reviews.assign(y=Y[:100])
    with refused(r"make_column_transformer\(\(TfidfVectorizer\(\), column\)\), LogisticRegression"):
        fbal.suggest(table, "y", 9)
    learner = make_pipeline(
        make_column_transformer((TfidfVectorizer(), "review")), LogisticRegression()
    )
    assert len(fbal.suggest(table, "y", 9, 3, learner=learner)) == 3
    assert accuracy(table, learner=learner) > 0.95
    assert rehearsed(fbal.Dataset(reviews, Y), learner=learner) > 0.95
    with refused("TfidfVectorizer"):
        rehearsed(fbal.Dataset(reviews, Y))


def test_a_measurement_that_looks_like_an_id():
    table = TABLE.assign(a=X.a.rank())
    with pytest.warns(TableNote, match="Confirm with ignore=.*name it in keep="):
        assert accuracy(table) < 0.7
    assert accuracy(table, keep="a") > 0.9
    assert fbal.fit(table, "y", ignore="a").left_out == {"a": "ignored"}


def test_a_column_that_only_labelled_rows_have():
    table = TABLE.assign(a=X.a[:100])
    with pytest.warns(TableNote, match="If new rows will have it before their label.*keep="):
        fbal.fit(table, "y")
    assert (fbal.fit(table, "y", keep="a").predict(X) == Y).mean() > 0.9


def test_a_leak_that_shows_only_in_a_later_table():
    past = TABLE[:100].assign(after=Y)
    with pytest.warns(TableNote, match="'after' gives away the label.*ignore=.*keep="):
        model = fbal.fit(past, "y")
    with pytest.warns(TableNote, match="relies on 'after'.*ignore="):
        model.predict(X.assign(after=None))
    assert accuracy(TABLE.assign(after=Y), keep="after") == 1
    assert (fbal.fit(past, "y", ignore="after").predict(X) == Y).mean() > 0.9


def test_a_learner_that_names_a_leak():
    table = TABLE.assign(after=TABLE.y.map({"high": 1, "low": 0}))

    def picking(*columns):
        return make_pipeline(make_column_transformer((StandardScaler(), list(columns))), SVC())

    with refused("names the column 'after', which is filled in with the label. Take it out"):
        fbal.fit(table, "y", learner=picking("a", "after"))
    with warnings.catch_warnings(action="ignore"):
        assert accuracy(table, learner=picking("a")) > 0.9
    assert fbal.fit(table, "y", learner=picking("a", "after"), keep="after").left_out == {}


def test_a_dataset_with_its_label():
    with refused("Pass ignore='y'; or keep='y'"):
        fbal.Dataset(X[["b"]].assign(y=Y), Y)
    assert rehearsed(fbal.Dataset(X[["b"]].assign(y=Y), Y, ignore="y")) < 0.7
    assert rehearsed(fbal.Dataset(X[["b"]].assign(y=Y), Y, keep="y")) == 1


def test_prices_and_class_numbers():
    prices = (1000 * X.a).round().rename("price")
    with refused('Pass task="regression", or task="classification"'):
        fbal.Dataset(X, prices)
    assert rehearsed(fbal.Dataset(X, prices, task="regression")) > 0.9
    halves = Y.map({"high": 1.5, "low": 0.5})
    for learner in None, LogisticRegression():
        assert rehearsed(fbal.Dataset(X, halves, task="classification"), learner=learner) > 0.9
        assert accuracy(X.assign(y=halves), halves, task="classification", learner=learner) > 0.9
    with refused("pandas.to_numeric"):
        fbal.Dataset(X, prices.astype(str), task="regression")
    assert rehearsed(fbal.Dataset(X, pd.to_numeric(prices.astype(str)), task="regression")) > 0.9
    with refused('at most 100 classes.*pass task="regression"'):
        fbal.fit(X.assign(y=prices.astype(int).astype(str)), "y")
    model = fbal.fit(X.assign(y=prices.astype(int).astype(str)), "y", task="regression")
    assert model.predict(X).corr(prices) > 0.95


def test_counts_that_could_be_classes():
    counts = (3 * X.a).round().clip(-8, 8).rename("count") + 10
    for call in lambda: fbal.fit(X.assign(y=counts), "y"), lambda: fbal.Dataset(X, counts):
        with pytest.warns(TableNote, match="taken to be classes. Confirm or object with task="):
            call()
    assert fbal.fit(X.assign(y=counts[:100]), "y", task="regression").predict(X).corr(counts) > 0.95
    assert fbal.Dataset(X, 50 * counts, classes=[500]).task == "classification"


def test_a_word_among_numbers():
    grades = pd.Series(np.select([X.a > 0.5, X.a > -0.5], ["1.5", "2.5"], "fail"))
    with refused("'fail'.*pass task=\"classification\""):
        fbal.fit(X.assign(y=grades), "y")
    assert accuracy(X.assign(y=grades[:100]), grades, task="classification") > 0.9


def test_classes_that_are_spelt_alike():
    genes = Y.map({"high": "AA", "low": "Aa"})
    for call in lambda: fbal.fit(X.assign(y=genes), "y"), lambda: fbal.Dataset(X, genes):
        with refused(r"classes=\['AA', 'Aa'\]"):
            call()
    assert accuracy(X.assign(y=genes[:100]), genes, classes=["AA", "Aa"]) > 0.9
    assert rehearsed(fbal.Dataset(X, genes, classes=["AA", "Aa"])) > 0.9


def test_a_weight_for_a_class_that_no_row_has():
    learner = LogisticRegression(class_weight={"middle": 9})
    with refused("name the class 'middle'.*list it in classes="):
        fbal.fit(TABLE, "y", learner=learner)
    with refused("name the class 'middle'"):
        rehearsed(fbal.Dataset(X, Y), learner=learner)
    with pytest.warns(TableNote, match="name the class 'middle'.*confirm with classes="):
        fbal.suggest(TABLE, "y", 9, learner=learner)
    assert len(fbal.suggest(TABLE, "y", 9, learner=learner, classes="middle")) == 1
    assert accuracy(TABLE, learner=learner, classes="middle") > 0.9
    assert rehearsed(fbal.Dataset(X, Y, classes="middle"), learner=learner) > 0.9


def test_a_learner_with_no_probabilities_from_the_first_label_on():
    with refused("CalibratedClassifierCV"):
        fbal.fit(TABLE, "y", learner=SVC()).predict_proba(X)
    learner, table = CalibratedClassifierCV(SVC()), X.assign(y=Y[:3])
    with refused("Label more rows, or leave out learner="):
        fbal.fit(X.assign(y=Y.drop_duplicates()), "y", learner=learner)
    for _ in range(8):
        with warnings.catch_warnings(action="ignore"):
            rows = fbal.suggest(table, "y", 99, 4, learner=learner)
        table.loc[rows, "y"] = Y[rows]
    assert (fbal.fit(table, "y", learner=learner).predict_proba(X).idxmax(axis=1) == Y).mean() > 0.9


def test_too_many_labels(monkeypatch):
    monkeypatch.setitem(checks.LIMITS, "labelled rows", 200)
    with refused(r"table\.sample"):
        fbal.fit(X.assign(y=Y), "y")
    assert (fbal.fit(X.assign(y=Y).sample(200, random_state=0), "y").predict(X) == Y).mean() > 0.9


def test_vectors_and_sparse_matrices_that_are_too_wide(monkeypatch):
    wide = X.to_numpy() @ RNG.normal(size=(2, 30))
    with refused("Give each of their numbers a column"):
        learner = HistGradientBoostingClassifier(max_iter=9, monotonic_cst={"a": -1})
        fbal.fit(TABLE.assign(vector=list(wide)), "y", learner=learner)
    assert accuracy(TABLE.join(pd.DataFrame(wide).add_prefix("v")), learner=learner) > 0.9
    monkeypatch.setitem(checks.LIMITS, "numbers in a vector", 20)
    with refused("PCA"):
        fbal.fit(pd.DataFrame({"vector": list(wide), "y": Y}), "y")
    assert accuracy(pd.DataFrame({"v": list(PCA(2).fit_transform(wide)), "y": TABLE.y})) > 0.9
    monkeypatch.setitem(checks.LIMITS, "cells", 5000)
    with refused("TruncatedSVD"):
        fbal.Dataset(scipy.sparse.csr_array(wide), Y)
    assert (
        rehearsed(fbal.Dataset(TruncatedSVD(2).fit_transform(scipy.sparse.csr_array(wide)), Y))
        > 0.9
    )


def test_indexes():
    twice = pd.concat([TABLE[:150], TABLE[150:].reset_index(drop=True)])
    with refused(r"reset_index\(drop=True\)"):
        fbal.fit(twice, "y")
    assert accuracy(twice.reset_index(drop=True)) > 0.9
    with refused(r"y\.loc\[X\.index\]"):
        fbal.Dataset(X, Y[::-1])
    assert rehearsed(fbal.Dataset(X, Y[::-1].loc[X.index])) > 0.9
