import copy
import datetime as dt
import hashlib
import os
import pickle
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ks_2samp, kstest, norm
from sklearn.datasets import make_classification
from sklearn.preprocessing import LabelEncoder, OrdinalEncoder

from fbal.datasets import Dataset, DataWithdrawn, catalog, digest, entry, load, registry, withdrawn
from fbal.paths import DATA

ROOT = Path(__file__).parents[1]
CATALOG = catalog()


def mirrored(file):
    for folder in filter(None, os.environ.get("FBAL_DATA_DIR", "").split(os.pathsep)):
        if Path(folder, file).is_file():
            return Path(folder, file)
    pytest.skip(f"FBAL_DATA_DIR names no folder that holds {file}")


def load_offline(name):
    if entry(name).source == "downloaded":
        mirrored(entry(name).origin.rpartition("/")[2])
    return load(name)


def read_uci(file, **options):
    options = {"header": None, "skipinitialspace": True, "comment": "|"} | options
    return pd.read_csv(mirrored(file), **options)


# A user's own table


def test_each_kind_of_column_becomes_numbers():
    nan = np.nan
    columns = {
        "float": ([0.5, None, -2], [0.5, nan, -2]),
        "nullable": (pd.array([7, None, 3], "Int64"), [7, nan, 3]),
        "boxed": (np.array([10, None, 2.5], object), [10, nan, 2.5]),
        "text": (["b", None, "a"], [1, nan, 0]),
        "digits": (["10", "9", "10"], [0, 1, 0]),
        "mixed": (["a", 5, "a"], [1, 0, 1]),
        "category": (pd.Categorical(["low", "high", None], ["low", "mid", "high"]), [0, 2, nan]),
        "numeric category": (pd.Categorical([30, 10, 30]), [1, 0, 1]),
        "bool": ([True, False, True], [1, 0, 1]),
        "gappy bool": ([True, None, False], [1, nan, 0]),
        "time": (pd.to_datetime(["1970-01-02", None, "1970-01-01"]), [86400, nan, 0]),
        "zoned": (pd.to_datetime(["1970-01-01T02:00+01:00"] * 3), [3600] * 3),
        "date": ([dt.date(1970, 1, 3), None, dt.date(1970, 1, 1)], [172800, nan, 0]),
        "duration": (pd.to_timedelta(["1min", None, "2s"]), [60, nan, 2]),
        "blank": ([None] * 3, [nan] * 3),
    }
    matrix = Dataset(pd.DataFrame({k: v[0] for k, v in columns.items()}), [0, 1, 0]).matrix
    assert matrix.dtype == np.float64
    assert matrix.flags.c_contiguous
    assert_array_equal(matrix.T, [expected for _, expected in columns.values()])


@pytest.mark.parametrize(
    "y",
    [["b", "c", "a"], [9, 10, -1], [2.0, 3.0, 1.0], pd.Categorical(list("bca"), list("cba"))],
)
def test_classes_are_coded_in_sorted_order(y):
    target = Dataset(np.eye(3), y).target
    assert target.dtype == np.int64
    assert_array_equal(target, [1, 2, 0])


def test_a_regression_label_keeps_its_values():
    target = Dataset(np.eye(3), [[5], [1], [20]], task="regression").target
    assert target.dtype == np.float64
    assert_array_equal(target, [5, 1, 20])


def test_an_array_takes_the_index_of_its_partner():
    y = pd.Series([0, 1], index=["p", "q"], name="kind")
    for data in Dataset(np.eye(2), y), Dataset(pd.DataFrame(np.eye(2), y.index), [0, 1]):
        assert list(data.X.index) == list(data.y.index) == ["p", "q"]


def test_a_dataset_shares_no_memory_with_its_input():
    X, y = np.eye(2), np.array([0, 1])
    data = Dataset(X, y)
    X[:], y[:] = 9, 9
    assert_array_equal(data.matrix, np.eye(2))
    assert_array_equal(data.y, [0, 1])


@pytest.mark.parametrize(
    ("X", "y", "task", "message"),
    [
        (np.eye(3), [0, 1], "classification", "3 rows but y has shape"),
        (np.eye(2), np.eye(2), "classification", "one label a row"),
        (np.eye(2), "species", "classification", "one label a row"),
        (np.empty((0, 2)), [], "classification", "X is empty"),
        (np.empty((2, 0)), [0, 1], "classification", "X is empty"),
        (np.eye(2), ["a", None], "classification", "missing 1 of its 2 labels"),
        (np.eye(2), [1.5, np.nan], "regression", "missing 1 of its 2 labels"),
        (np.eye(2), [1, np.inf], "regression", "'y' has infinite"),
        (np.eye(2), [1, np.inf], "classification", "'y' has infinite"),
        (np.eye(2), [0, 1], "ranking", "Unknown task 'ranking'"),
        (np.eye(2), ["1.5", "high"], "regression", "must be numeric"),
        (np.eye(2), [0.25, 1.0], None, 'task="regression"'),
        (pd.DataFrame(np.eye(2)), pd.Series([0, 1], [1, 0]), "classification", "different indexes"),
    ],
)
def test_bad_input_is_named(X, y, task, message):
    with pytest.raises(ValueError, match=message):
        Dataset(X, y, task=task)


def test_the_digest_hashes_fixed_bytes():
    nan = bytes.fromhex("000000000000f87f")
    content = b"classification (2, 2)" + struct.pack("<2d", 0, 1) + nan + struct.pack("<d", 0)
    expected = hashlib.sha256(content).hexdigest()[:16]
    assert Dataset([[0.0], [np.nan]], ["b", "a"], coded=True).digest == expected
    other = Dataset(pd.DataFrame({"x": [-0.0, -np.nan]}), [7, 3], name="other", coded=True)
    assert other.digest == expected


def test_the_digest_follows_features_labels_and_task():
    X, y = np.eye(2), [0, 1]
    variants = [Dataset(X, y), Dataset(X + 1e-12, y), Dataset(X, y[::-1])]
    variants.append(Dataset(X, y, task="regression"))
    assert len({data.digest for data in variants}) == 4


def test_cached_arrays_are_not_sent_to_workers():
    data = load("car")
    size = len(pickle.dumps(data))
    assert data.digest == copy.deepcopy(data).digest
    assert len(pickle.dumps(data)) == size < data.matrix.nbytes / 4


# The catalogue


@pytest.mark.parametrize("name", CATALOG.index)
def test_the_catalogue_matches_the_data(name):
    data, record = load_offline(name), entry(name)
    assert data.digest == digest(name)
    assert data.matrix.shape == (record.rows, record.features)
    assert record.classes == (None if data.task == "regression" else data.target.max() + 1)
    for field in "name", "task", "initial", "test", "depth":
        assert getattr(data, field) == getattr(record, field)
    assert all(dtype == "category" or dtype.kind in "if" for dtype in data.X.dtypes)


def test_the_settings_are_the_papers():
    # Rows, features, initial labels, test rows and depth: Tables 1 and 2, and the released code.
    settings = {
        "google": (5456, 23, 10, 1000, 6),
        "tripadvisor": (980, 9, 10, 100, 6),
        "wine-white": (4898, 11, 200, 1000, 6),
        "wine-red": (1599, 11, 100, 500, 6),
        "car": (1728, 6, 10, 500, 6),
        "adult": (48842, 14, 10, 1000, 6),
        "adult-data": (32561, 14, 10, 1000, 6),
        "synthetic-a": (10000, 6, None, 1000, 6),
        "synthetic-b": (10000, 8, None, 1000, 10),
        "synthetic-1": (10000, 7, 100, 1000, 6),
        "synthetic-2": (10000, 8, 200, 1000, 10),
        "synthetic-3": (10000, 10, 1000, 1000, 12),
        "synthetic-4": (10000, 17, 500, 1000, 14),
    }
    for name, expected in settings.items():
        record = entry(name)
        assert (record.rows, record.features, record.initial, record.test, record.depth) == expected
    assert (CATALOG.group == "suite").sum() == 30


def test_every_shipped_file_is_catalogued():
    files = {path.stem for path in (DATA / "sets").glob("*.parquet")}
    assert files == set(CATALOG.index[CATALOG.source == "shipped"]) - set(registry.FIRST_ROWS_OF)


def test_the_reference_page_credits_every_set():
    lines = (ROOT / "book" / "data.md").read_text(encoding="utf-8").splitlines()
    for row in CATALOG.fillna({"doi": ""}).itertuples():
        facts = [f"| `{row.Index}` |", f"{row.rows:,} × {row.features}", row.credit, row.licence]
        assert any(all(fact in line for fact in [*facts, row.doi]) for line in lines), row.Index


def test_the_catalogue_needs_no_data_and_no_heavy_import():
    code = (
        "import sys, fbal.datasets as d; d.registry.read = None; "
        "d.catalog(), d.entry('google'), d.digest('synthetic-a'); "
        "assert not {'sklearn.datasets', 'pooch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


@pytest.mark.parametrize("lookup", [load, entry, digest])
def test_an_unknown_name_suggests_the_nearest(lookup):
    with pytest.raises(ValueError, match=r"'Wine_Red'\. Nearest names: wine-red"):
        lookup("Wine_Red")


def test_changing_a_loaded_set_does_not_change_the_next():
    data = load("wine-red")
    data.matrix[:], data.target[:], data.initial = 0, 0, 1
    data.X.iloc[0, 0], data.y.iloc[0] = -1, -1
    data.X["pH"].array[:] = 0
    again = load("wine-red")
    assert (again.digest, again.initial) == (digest("wine-red"), 100)


def test_data_that_differs_from_the_catalogue_warns(monkeypatch):
    monkeypatch.setitem(registry._entries(), "car", entry("car")._replace(digest="0"))
    with pytest.warns(UserWarning, match="car differs"):
        load("car")


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("pima", "request of the institute.*'waveform' has taken its place"),
        ("compactiv", "non-commercial.*other sets for regression"),
        ("ring-delve", "non-commercial.*'ring' has taken its place"),
        ("twonorm-delve", "non-commercial.*'twonorm' has taken its place"),
    ],
)
def test_a_withdrawn_set_is_known_but_says_why_it_does_not_load(name, advice):
    assert name not in CATALOG.index
    assert digest(name) not in set(CATALOG.digest)
    with pytest.raises(DataWithdrawn, match=advice):
        load(name)


def test_no_withdrawn_set_is_offered():
    assert set(withdrawn().replacement.dropna()) <= set(CATALOG.index)
    with pytest.raises(ValueError, match="Unknown data set") as caught:
        load("pimas")
    assert "pima" not in str(caught.value).replace("pimas", "")


def test_the_licence_file_names_every_set_with_no_stated_licence():
    text = (DATA / "sets" / "LICENSE.md").read_text(encoding="utf-8")
    named = re.findall(r"`(.+?)`", text.partition("No licence is stated for")[2])
    assert named == sorted(CATALOG.index[CATALOG.licence == "none stated"])
    assert all(f"| {licence} |" in text for licence in CATALOG.licence)


# The sets against their originals


@pytest.mark.parametrize(
    ("name", "files", "options", "columns"),
    [
        ("wine-red", ["winequality-red.csv"], {"sep": ";", "header": 0}, range(12)),
        ("wine-white", ["winequality-white.csv"], {"sep": ";", "header": 0}, range(12)),
        ("car", ["car.data"], {}, range(7)),
        ("adult", ["adult.data", "adult.test"], {}, range(15)),
        ("adult-data", ["adult.data"], {}, range(15)),
        ("german", ["german.data"], {"sep": " "}, range(21)),
        ("wdbc", ["wdbc.data"], {}, [*range(2, 32), 1]),
        ("wall-following", ["sensor_readings_24.data"], {}, range(25)),
    ],
)
def test_sets_equal_the_uci_files_under_alphabetical_codes(name, files, options, columns):
    table = pd.concat([read_uci(file, **options) for file in files]).iloc[:, list(columns)]
    X, y = table.iloc[:, :-1], table.iloc[:, -1].replace({"<=50K.": "<=50K", ">50K.": ">50K"})
    text = X.select_dtypes(exclude="number").columns
    if len(text):
        X[text] = OrdinalEncoder().fit_transform(X[text])
    assert_allclose(load(name).matrix, X.to_numpy(float), rtol=1e-12)
    assert_array_equal(load(name).target, LabelEncoder().fit_transform(y))


@pytest.mark.parametrize("name", ["heart", "australian"])
def test_statlog_sets_equal_the_uci_files(name):
    original = np.loadtxt(mirrored(f"{name}.dat"))
    assert_array_equal(np.column_stack([load(name).X.astype(float), load(name).y]), original)


def test_mushroom_is_the_uci_file_with_its_letters_spelled_out():
    letters, data = read_uci("agaricus-lepiota.data"), load("mushroom")
    for (_, letter), (_, word) in zip(letters.items(), [(0, data.y), *data.X.items()], strict=True):
        assert_array_equal(pd.factorize(letter)[0], pd.factorize(word)[0])
    assert_array_equal(letters[0], data.y.str[0])


@pytest.mark.parametrize(
    ("name", "file", "sep", "absent"),
    [("breast-cancer", "breast-cancer.data", ",", []), ("flare", "flare.data2", " ", [9])],
)
def test_reordered_sets_have_the_uci_rows(name, file, sep, absent):
    original, data = read_uci(file, sep=sep, dtype=str), load(name)
    assert (original[absent].nunique() == 1).all()
    ours, theirs = pd.concat([data.y, data.X], axis=1).astype(str), original.drop(columns=absent)
    assert sorted(ours.to_numpy().tolist()) == sorted(theirs.to_numpy().tolist())


def test_ranges_are_coded_from_low_to_high():
    sizes = load("breast-cancer").X["tumor-size"]
    assert list(sizes.cat.categories[:3]) == ["0-4", "5-9", "10-14"]


def test_waveform_is_distributed_like_the_uci_sample():
    original, data = read_uci("waveform.data").to_numpy(), load("waveform")
    for label in range(3):
        ours, theirs = data.matrix[data.y == label], original[original[:, -1] == label, :-1]
        assert ks_2samp(ours, theirs).pvalue.min() > 0.01 / 63  # Bonferroni: 3 classes, 21 columns
        assert_allclose(np.corrcoef(ours.T), np.corrcoef(theirs.T), atol=0.15)


@pytest.mark.parametrize(
    ("name", "label", "mean", "deviation"),
    [
        ("ring", 0, 0, 2),
        ("ring", 1, 1 / 20**0.5, 1),
        ("twonorm", 0, 2 / 20**0.5, 1),
        ("twonorm", 1, -2 / 20**0.5, 1),
    ],
)
def test_ring_and_twonorm_follow_breimans_definitions(name, label, mean, deviation):
    data = load(name)
    X = data.matrix[data.y == label]
    assert len(X) / len(data.y) == pytest.approx(0.5, abs=0.02)
    assert kstest(X.ravel(), norm(mean, deviation).cdf).pvalue > 0.01 / 4  # four cases
    assert_allclose(np.corrcoef(X.T), np.eye(20), atol=0.07)  # four standard errors


def test_synthetic_sets_are_the_papers():
    X, y = make_classification(
        n_samples=10000,
        n_features=7,
        n_informative=7,
        n_redundant=0,
        n_classes=5,
        n_clusters_per_class=1,
        random_state=123,
    )
    assert_allclose(load("synthetic-1").matrix, X, rtol=0, atol=5e-7)
    assert_array_equal(load("synthetic-1").target, y)
    assert [entry(f"synthetic-{key}").classes for key in "ab1234"] == [2, 10, 5, 10, 15, 25]
    assert digest("synthetic-2") == digest("synthetic-b")


@pytest.mark.parametrize(
    ("name", "file", "malformed"),
    [
        ("tripadvisor", "tripadvisor_review.csv", []),
        ("google", "google_review_ratings.csv", [1347, 2712]),
    ],
)
def test_only_the_with_label_sets_hold_the_label(name, file, malformed):
    original = read_uci(file, header=0).filter(like="Category").drop(malformed).astype(float)
    plain, leaky = load(name), load(f"{name}-with-label")
    assert_allclose(plain.X.drop(malformed), original.iloc[:, 1:])
    assert_array_equal(plain.y.drop(malformed), original["Category 1"].round())
    assert_array_equal(leaky.matrix, np.column_stack([plain.y, plain.matrix[:, :-1]]))
    assert_array_equal(leaky.y, plain.y)


def test_googles_malformed_cells_are_cleaned():
    X = load_offline("google").X
    assert X.loc[2712, "Category 11"] == 2
    assert X.loc[1347, "Category 23"] == 0.26
    for row, column in (2712, "Category 12"), (1347, "Category 24"):
        assert X.loc[row, column] == X[column].drop(row).median()
