"""An answer stays with its row through edits of the table, and never lands on another."""

import numpy as np
import pandas as pd
import pytest

import fbal
from fbal.tables import TableNote

pytestmark = pytest.mark.filterwarnings("error::fbal.tables.TableNote")
ROWS = np.arange(30)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def start(answers, key=None, **columns):
    table = pd.DataFrame(columns or {"x": ROWS * 1.37 % 5, "days": ROWS % 7}).assign(y=None)
    table.to_csv("t.csv", index=False)
    fbal.Labeller("t.csv", "y", 9, key=key).answer(answers)
    return table


def labels_after(table, by, **how):
    """Save the table over the old one. Returns the labels that it gets, by one of its columns."""
    table.to_csv("t.csv", index=False, **how)
    return dict(sorted(fbal.read_table("t.csv").y.set_axis(by).dropna().items()))


def labels_by_old_row(table, **how):
    return labels_after(table, table.index, **how)


@pytest.mark.parametrize("digits", ["%.17g", "%.15g", "%.9g"])
def test_a_table_that_was_sorted_extended_and_saved_by_another_program(digits):
    seen = pd.Timestamp("2024-01-13") + pd.to_timedelta(ROWS % 9, "D")
    table = start({3: "a", 8: "b"}, x=np.sin(ROWS), n=ROWS % 5, seen=seen, on=ROWS % 2 == 0)
    extra = pd.DataFrame({"x": [9.5, -9.5]}, [-1, -2])  # `n` gains gaps, so 3 becomes 3.0
    table = pd.concat([extra, table]).sort_values("x").assign(added=1.5).iloc[:, ::-1]
    how = {"sep": ";", "decimal": ",", "float_format": digits, "date_format": "%d.%m.%Y"}
    assert labels_by_old_row(table, **how) == {3: "a", 8: "b"}


def test_numbers_that_differ_only_in_their_last_digits_are_different_rows():
    table = start({3: "a"}, time=1_700_000_000.5 + ROWS, on=ROWS % 2)
    assert labels_by_old_row(table[::-1]) == {3: "a"}
    with pytest.warns(TableNote, match=r"time '1700000003.5'.* meet no row"):
        assert labels_by_old_row(table.drop(3)) == {}


def test_a_column_that_changes_its_type_and_back():
    table = start({3: "a"}, x=ROWS + 0.5, dose=[f"{n % 3}.50" for n in ROWS])
    longer = pd.concat([table, pd.DataFrame({"x": [99.5], "dose": "none"}, [-1])])[
        ::-1
    ].sort_values("dose")
    assert labels_by_old_row(longer) == {3: "a"}
    fbal.Labeller("t.csv", "y", 9).answer({longer.index.get_loc(8): "b"})
    assert labels_by_old_row(table) == {3: "a", 8: "b"}


def test_identical_rows_keep_their_own_answers():
    start({2: "a", 0: "b"}, x=[1.5] * 4 + [2.5])
    assert fbal.read_table("t.csv").y.dropna().to_dict() == {0: "b", 2: "a"}
    table = pd.DataFrame({"x": [2.5, 1.5, 3.5, 1.5, 1.5], "y": [None, "c", None, None, None]})
    assert labels_by_old_row(table) == {1: "c", 3: "a", 4: "b"}


def test_a_changed_row_is_named_and_can_be_attached_again():
    table = start({3: "a", 8: "b"})
    with pytest.warns(TableNote, match=r"2 of the answers for 'y' \(x '4.11', days '3'; "):
        assert labels_by_old_row(table.assign(days=table.days + 10)[::-1]) == {}
    with pytest.warns(TableNote):
        job = fbal.Labeller("t.csv", "y", 9)
    assert job.unmatched[["label", "nearest"]].to_numpy().tolist() == [["a", 26], ["b", 21]]
    assert job.remaining == 7
    job.attach(job.unmatched.nearest)
    assert fbal.read_table("t.csv").y.dropna().to_dict() == {26: "a", 21: "b"}
    assert (job.remaining, len(job.unmatched), job.undo(), len(job.unmatched)) == (7, 0, 21, 1)
    with pytest.raises(ValueError, match="index of `unmatched`, which lacks 1"):
        job.attach({1: 0})


def test_a_batch_follows_its_row_to_where_it_is_attached():
    table = start({})
    (row,) = fbal.Labeller("t.csv", "y", 9).export("b.csv", 1)
    table.assign(days=table.days + 10).to_csv("t.csv", index=False)
    pd.read_csv("b.csv").assign(y="a").to_csv("b.csv", index=False)
    job = fbal.Labeller("t.csv", "y", 9)
    with pytest.warns(TableNote, match="meet no row"):
        job.collect("b.csv")
    job.attach(job.unmatched.nearest)
    pd.read_csv("b.csv").assign(y="b").to_csv("b.csv", index=False)
    job.collect("b.csv")
    assert job.table.y.dropna().to_dict() == {row: "b"}


def test_a_dropped_column_moves_no_answer_to_a_row_that_now_looks_the_same():
    table = start({3: "a"}, x=ROWS % 15 + 0.5, z=np.sin(ROWS), w=ROWS % 15 * 2.5)
    assert labels_by_old_row(table.drop(columns="w")[::-1]) == {3: "a"}
    for rest in (table, table.drop(3)):
        with pytest.warns(TableNote, match="meet no row"):
            assert labels_by_old_row(rest.drop(columns="z")) == {}


def test_the_tables_own_label_is_used_and_the_difference_is_named():
    table = start({3: "a"})
    with pytest.warns(TableNote, match=r"\(row 3\) differ from the table's own"):
        assert labels_by_old_row(table.assign(y=table.y.mask(ROWS == 3, "c"))) == {3: "c"}


@pytest.mark.parametrize("order", [ROWS, ROWS[::-1]])
@pytest.mark.parametrize(
    "ids",
    [
        {"id": [f"S{n}" for n in ROWS]},
        {"photo": [f"img{7 * n}.png" for n in ROWS]},
        {"No.": ROWS + 1},
        {"userID": ROWS**2},
    ],
)
def test_an_id_holds_answers_through_an_edit(ids, order):
    table = start({3: "a", 8: "b"}, x=np.sin(ROWS), days=ROWS % 7, **ids)
    assert labels_by_old_row(table.assign(days=table.days + 1).iloc[order]) == {3: "a", 8: "b"}


@pytest.mark.parametrize("ids", [ROWS + 1, np.array([f"R{n}" for n in ROWS])])
@pytest.mark.parametrize("kept", [ROWS[::-1], ROWS[1:], np.roll(ROWS, 7)])
def test_an_id_that_is_written_afresh_is_not_followed(ids, kept):
    table = start({3: "a", 8: "b"}, id=ids, x=np.sin(ROWS), z=np.cos(ROWS), days=ROWS % 7)
    assert labels_by_old_row(table.iloc[kept].assign(id=ids[: len(kept)])) == {3: "a", 8: "b"}


@pytest.mark.parametrize("ids", [ROWS, [f"R{n}" for n in ROWS]])
def test_row_numbers_do_not_hand_a_deleted_rows_answer_to_its_neighbour(ids):
    table = start({3: "a"}, id=ids, site=ROWS // 10, day=ROWS // 5, x=np.sin(ROWS))
    with pytest.warns(TableNote, match="meet no row"):
        assert labels_by_old_row(table.drop(3).assign(id=ids[:-1])) == {}


def test_row_numbers_that_may_be_either_are_followed_only_when_named():
    table = start({3: "a"}, id=ROWS, days=ROWS % 7, on=ROWS % 2)
    with pytest.warns(TableNote, match="pass it as key="):
        assert labels_by_old_row(table.assign(days=table.days + 1)) == {}
    fbal.Labeller("t.csv", "y", 9, key="id")
    assert fbal.read_table("t.csv").y.dropna().to_dict() == {3: "a"}


def test_a_key_of_two_columns_and_an_id_that_repeats():
    table = start({3: "a"}, ["patient", "visit"], patient=ROWS // 3, visit=ROWS % 3, x=np.sin(ROWS))
    assert labels_by_old_row(table.assign(x=np.cos(ROWS))[::-1]) == {3: "a"}
    with pytest.raises(ValueError, match="does not tell the rows apart: '9' is repeated"):
        fbal.Labeller("t.csv", "y", 9, key="patient")
    twice = pd.concat([table.loc[[3]].assign(x=9.5).set_axis([-1]), table])
    assert labels_by_old_row(twice) == {3: "a"}


def test_a_parquet_files_index_is_its_id():
    table = pd.DataFrame({"x": np.sin(ROWS), "y": None}, [f"bird {n**2}" for n in ROWS])
    table.to_parquet("t.parquet")
    fbal.Labeller("t.parquet", "y", 9).answer({"bird 9": "a"})
    table.assign(x=np.cos(ROWS))[::-1].to_parquet("t.parquet")
    assert fbal.read_table("t.parquet").y.dropna().to_dict() == {"bird 9": "a"}


def test_a_labeller_that_read_the_table_before_a_sort_still_means_the_same_row():
    table = start({})
    early = fbal.Labeller("t.csv", "y", 9)
    table[::-1].to_csv("t.csv", index=False)
    late = fbal.Labeller("t.csv", "y", 9)
    early.answer({3: "a"})
    late.answer({3: "b"})
    assert early.table.y.dropna().to_dict() == {3: "a", 26: "b"}
    assert late.table.y.dropna().to_dict() == {26: "a", 3: "b"}


def test_every_kind_of_parquet_cell_is_known_again():
    table = pd.DataFrame(
        {
            "single": np.sin(ROWS).astype("float32"),
            "long": 2**62 + ROWS // 2,
            "gaps": pd.array([None, 1, 2] * 10, "Int64"),
            "zoned": pd.date_range("2024-03-30", periods=30, freq="7h", tz="Europe/Paris"),
            "lasted": pd.to_timedelta(ROWS, "min"),
            "soil": pd.Categorical(["clay", None, "loam"] * 10),
            "y": pd.Categorical(["b"] + [None] * 29, ["1.10", "b"]),
        }
    )
    table.to_parquet("t.parquet")
    fbal.Labeller("t.parquet", "y", 9, ignore="long").answer({3: "1.10", 4: "b"})
    table[::-1].to_parquet("t.parquet", index=False)
    assert fbal.read_table("t.parquet").y.dropna().to_dict() == {26: "1.10", 25: "b", 29: "b"}


def measurements(seed):
    rng = np.random.default_rng(seed)
    return {"site": rng.choice(list("ABC"), 30), "ph": rng.random(30), "mg": rng.random(30)}


@pytest.mark.parametrize("key", [None, "id"])
@pytest.mark.parametrize("ids", [ROWS + 1, ROWS**2, [f"S{n}" for n in ROWS]])
def test_another_table_with_the_same_ids_gets_none_of_the_answers(ids, key):
    start({3: "a", 8: "b", 20: "a"}, key, id=ids, **measurements(0))
    other = pd.DataFrame({"id": ids, **measurements(1), "y": None})
    with pytest.warns(TableNote, match="3 of the answers.*If this is another table"):
        assert labels_by_old_row(other) == {}
    own = dict.fromkeys(range(10, 20), "c")  # its own answers do not vouch for the old ones
    with pytest.warns(TableNote):
        fbal.Labeller("t.csv", "y", 20).answer(own)
    with pytest.warns(TableNote, match="3 of the answers"):
        assert labels_by_old_row(other) == own


@pytest.mark.parametrize("answered", [[13], [13, 16, 23], [3, 13, 14]])
@pytest.mark.parametrize("deleted", [[13], [13, 14], [11, 13, 14]])
@pytest.mark.parametrize("ids", [ROWS + 1, [f"R{n}" for n in ROWS]])
def test_rows_deleted_added_and_renumbered_among_similar_ones(ids, deleted, answered):
    answers = {row: f"class {row}" for row in answered}
    table = start(answers, id=ids, site=ROWS // 10, day=ROWS // 10 * 2, x=np.sin(ROWS))
    added = pd.DataFrame({"site": 2, "day": 4, "x": np.cos(deleted)}, np.add(deleted, 100))
    with pytest.warns(TableNote, match="meet no row"):
        found = labels_by_old_row(pd.concat([table.drop(deleted), added]).assign(id=ids))
    assert found == {row: label for row, label in answers.items() if row not in deleted}


def test_row_numbers_hold_through_an_edit_that_leaves_only_coarse_columns():
    table = start({3: "a", 8: "b"}, id=ROWS + 1, site=ROWS // 10, day=ROWS % 4, x=np.sin(ROWS))
    assert labels_by_old_row(table.assign(x=1000 * table.x)) == {3: "a", 8: "b"}
    assert labels_by_old_row(table.assign(x=table.x.mask(ROWS == 3, 9.5))) == {3: "a", 8: "b"}
    table.loc[3, "x"], table.loc[8, ["site", "day", "x"]] = 9.5, [7, 7, 7.5]
    with pytest.warns(TableNote, match=r"1 of the answers for 'y' \(id '9'\)"):
        assert labels_by_old_row(table) == {3: "a"}


def test_the_answers_of_a_renamed_label_column_are_named():
    start({3: "a"}).rename(columns={"y": "kind"}).to_csv("t.csv", index=False)
    with pytest.warns(TableNote, match="'kind' has no answers yet, but 'y' has"):
        fbal.Labeller("t.csv", "kind", 9)
