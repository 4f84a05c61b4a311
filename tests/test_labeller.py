"""A labelling job: its budget, its labels, its audit, its batches and its several people."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import fbal
from fbal.tables import TableNote

pytestmark = pytest.mark.filterwarnings("error::fbal.tables.TableNote")


@pytest.fixture
def path(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "x": rng.normal(size=60),
            "count": rng.integers(5, size=60),
            "word": rng.choice(["=1+1", "b", "<script>alert(1)</script>"], 60),
            "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(9, size=60), "D"),
            "y": None,
        }
    )
    table.to_csv(tmp_path / "birds.csv", index=False)
    return tmp_path / "birds.csv"


def truth(table):
    return pd.Series(np.where(table.x > 0, "high", "low"), table.index)


def label(job, n):
    rows = job.next(n)
    job.answer(truth(job.table)[rows])
    return rows


def test_answers_reach_read_table_and_fit_and_the_file_is_untouched(path):
    before, job = path.read_bytes(), fbal.Labeller(path, "y", 20)
    rows = label(job, 10).append(label(job, 99))
    table = fbal.read_table(path)
    assert table.y.dropna().to_dict() == truth(table)[rows].to_dict()
    assert (fbal.fit(table, "y").predict(table) == truth(table)).mean() > 0.9
    assert (job.remaining, len(job.next())) == (0, 0)
    assert path.read_bytes() == before
    assert fbal.read_table(path, answers=False).y.isna().all()


def test_skip_is_free_undo_refunds_and_a_new_labeller_resumes(path):
    job = fbal.Labeller(path, "y", 5)
    first, second = label(job, 2)
    (skipped,) = job.next()
    job.answer({skipped: None})
    again = fbal.Labeller(path, "y", 5)
    assert again.remaining == 3
    assert skipped not in fbal.Labeller(path, "y", 99).next(99)
    assert [again.undo(), again.undo(), job.remaining] == [skipped, second, 4]
    assert [job.undo(), job.undo(), job.remaining] == [first, None, 5]


def test_a_second_answer_corrects_the_first_and_a_skip_does_not(path):
    job = fbal.Labeller(path, "y", 5)
    for answers in [{0: "a", 1: "?"}, {0: "b", 1: "c"}, {0: None, 1: "?"}]:
        job.answer(answers)
    assert (job.table.y.dropna().to_dict(), job.remaining) == ({0: "b", 1: "c"}, 3)


def test_a_label_column_that_the_file_lacks(path):
    with pytest.raises(ValueError, match=r"(?s)no column 'size'.*new=True"):
        fbal.Labeller(path, "size", 5)
    fbal.Labeller(path, "size", 5, new=True).answer({3: "3,71", 4: 2})
    with pytest.warns(TableNote, match="If the column was renamed"):
        fbal.Labeller(path, "y", 5).answer({3: "a"})
    assert fbal.read_table(path).loc[3, ["size", "y"]].tolist() == [3.71, "a"]
    job = fbal.Labeller(path, "size", 5)
    assert (job.remaining, job.fit().task) == (3, "regression")


@pytest.mark.parametrize(
    "text",
    ["=SUM(A1)", "+", "-", "@x", "'=x", "'tis", "None", "007", "10%", "(1)", "a|b;c|d;e", 'é,"'],
)
def test_a_label_stays_text(path, text):
    fbal.Labeller(path, "y", 5).answer({0: text})
    assert fbal.read_table(path).y[0] == text


def test_an_answer_that_would_spoil_the_labels_is_not_saved(path):
    job = fbal.Labeller(path, "y", 5)
    job.answer({0: "yes"})
    with pytest.raises(ValueError, match=r"'Yes' and 'yes'.*'yes' is in row 0"):
        job.answer({1: "no", 2: "Yes"})
    with pytest.raises(ValueError, match="decimal mark is unclear in '1,234'"):
        job.answer({1: "1,234"})
    assert job.remaining == 4


@pytest.mark.parametrize("audit", [0, 2])
def test_an_answer_past_the_budget_is_learnt_from_and_is_no_audit(path, audit):
    job = fbal.Labeller(path, "y", 6, audit=audit)
    job.answer(truth(job.table)[:6])
    job.answer(truth(job.table)[6:9])
    model = job.fit()
    assert (model.labels_used, model.audit, job.auditing, len(job.next())) == (9, None, False, 0)


def test_only_the_rows_that_were_drawn_count_as_the_audit(path):
    job = fbal.Labeller(path, "y", 12, audit=6)
    label(job, 6)
    drawn, answers = job.next(6), truth(job.table)
    job.answer({drawn[1]: None})
    for row in drawn[:1:-1]:  # one at a time, out of order, and after a restart
        fbal.Labeller(path, "y", 12, audit=6).answer({row: answers[row]})
    assert job.next(1)[0] == drawn[0]
    own = job.table.query("y.isna()").index.difference([*drawn, *job.next(6)])[0]
    job.answer({own: answers[own]})
    assert (job.fit().audit.rows, job.fit().labels_used, job.remaining) == (4, 7, 1)


def test_the_last_of_the_budget_is_a_random_audit(path):
    job = fbal.Labeller(path, "y", 25, audit=10)
    assert (len(label(job, 99)), job.auditing, job.fit().audit) == (15, True, None)
    audited = label(job, 4).append(label(job, 99))
    model = fbal.Labeller(path, "y", 25, audit=10).fit()
    right = model.predict(job.table) == truth(job.table)
    assert (model.labels_used, model.audit.rows) == (15, 10)
    assert model.audit.value == right[audited].mean()
    more = fbal.Labeller(path, "y", 60, audit=10)
    assert not more.auditing
    assert more.next(99).intersection(audited).empty


@pytest.mark.parametrize("suffix", [".xlsx", ".csv"])
def test_a_batch_goes_out_and_comes_back_sorted(path, suffix):
    job, batch = fbal.Labeller(path, "y", 20), path.with_name(f"batch{suffix}")
    rows = job.export(batch, 8)
    with pytest.raises(FileExistsError):
        job.export(batch)
    sheet = pd.read_excel(batch, engine="openpyxl") if suffix == ".xlsx" else pd.read_csv(batch)
    assert list(sheet.x) == pytest.approx(list(job.table.x[rows]))
    sheet = sheet.assign(y=truth(sheet).mask(sheet.index == 0), note="mine").sort_values("x")
    if suffix == ".xlsx":
        cells = [cell for row in openpyxl.load_workbook(batch).active for cell in row]
        assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}
        sheet.to_excel(batch, index=False)
    else:
        assert "'=1+1" in set(sheet.word)
        sheet.to_csv(batch, index=False, sep=";", decimal=",")
    expected = dict(zip(job.table.x[rows[1:]], truth(job.table)[rows[1:]], strict=True))
    pd.read_csv(path, dtype=str)[::-1].to_csv(path, index=False)
    job = fbal.Labeller(path, "y", 20)
    assert [job.collect(batch), job.collect(batch), job.remaining] == [7, 7, 12]
    assert fbal.read_table(path).dropna().set_index("x").y.to_dict() == expected
    assert job.fit().labels_used == 7


def test_a_batch_for_another_table_saves_nothing(path):
    job, batch = fbal.Labeller(path, "y", 20), path.with_name("batch.csv")
    job.export(batch, 3)
    sheet = pd.read_csv(batch).assign(y="a")
    sheet.loc[2, "fbal ticket"] = "chosen-1-abc"
    sheet.to_csv(batch, index=False)
    with pytest.raises(ValueError, match=r"Row 4 of batch.csv meets no row"):
        job.collect(batch)
    assert job.spent == 0


def labels(job):
    return job.table.y.dropna().to_dict()


def fill(batch, texts, to=None):
    pd.read_csv(batch, dtype=str).assign(y=texts).to_csv(to or batch, index=False)


def test_undo_after_a_correction_gives_the_first_answer_back(path):
    job = fbal.Labeller(path, "y", 9, by="day shift")
    for answer in ({1: "a"}, {2: "b"}, {1: "c"}):
        job.answer(answer)
    assert (job.undo(), labels(job)) == (1, {1: "a", 2: "b"})
    log = job.answers
    assert log.kind.tolist() == ["answer", "answer", "correction", "undo"]
    assert (log.row.tolist(), log.undone.tolist()) == ([1, 2, 1, 1], [False, False, True, False])
    assert set(log.by) == {"day shift"}
    assert (pd.Timestamp.now("UTC") - log.when).max() < pd.Timedelta(hours=1)


@pytest.mark.parametrize("names", [("day", "night"), (None, None)])
def test_undo_takes_back_ones_own_answer(path, names):
    first, second = (fbal.Labeller(path, "y", 9, by=name) for name in names)
    first.answer({1: "a"})
    second.answer({2: "b"})
    assert (first.undo(), labels(second)) == (1, {2: "b"})
    assert first.undo() == (None if names[0] else 2)


def test_a_disagreement_keeps_both_answers_until_it_is_settled(path):
    day, night = (fbal.Labeller(path, "y", 9, by=name) for name in ("day", "night"))
    day.answer({1: "a", 2: "a"})
    with pytest.warns(TableNote, match=r"1 of the answers for 'y' \(row 1\) are in conflict"):
        night.answer({1: "b", 2: "a"})
    assert day.conflicts[["row", "label", "by"]].to_numpy().tolist() == [
        [1, "a", "day"],
        [1, "b", "night"],
    ]
    with pytest.warns(TableNote, match="conflict"):
        assert labels(day) == {2: "a"}
    assert (day.remaining, 1 in day.next(7)) == (7, False)
    day.settle({1: "b"})
    assert (labels(night), len(night.conflicts)) == ({1: "b", 2: "a"}, 0)
    assert (day.undo(), len(night.conflicts)) == (1, 2)


@pytest.mark.parametrize("classes", [["1.1", "1.10"], ["NA", "EU"], ["007", "7"], ["?", "!"]])
def test_declared_classes_are_kept_as_written(path, classes):
    job = fbal.Labeller(path, "y", 9, classes=classes)
    job.answer(dict(enumerate(classes)))
    assert list(labels(job).values()) == fbal.read_table(path).y.dropna().tolist() == classes
    assert sorted(job.fit().classes) == sorted(classes)


@pytest.mark.parametrize(
    ("cells", "typed", "label"),
    [
        (("TRUE", "FALSE"), "TRUE", True),
        (("TRUE", "TRUE"), "false", False),
        (("5%", "7%"), "5%", 5),
        (("5%", "7%"), "9.5%", 9.5),
        (("$1.50", "$2.25"), "$3.10", 3.1),
        (("1.5", "2.5"), "6.50", 6.5),
    ],
)
def test_a_label_is_read_as_the_table_spells_its_own(path, cells, typed, label):
    path.write_text(f"x,y\n1.5,{cells[0]}\n2.5,{cells[1]}\n3.5,\n")
    fbal.Labeller(path, "y", 9).answer({2: typed})
    assert fbal.read_table(path).y[2] == label


def test_an_early_slip_is_named_and_can_be_corrected(path):
    job = fbal.Labeller(path, "y", 9)
    job.answer({4: "6.5 mg"})
    with pytest.raises(ValueError, match=r"'6.5 mg' is in row 4"):
        job.answer({1: "7.1", 2: "8.2"})
    job.answer({4: "6.5"})
    job.answer({1: "7.1", 2: "8.2"})
    assert labels(job) == {1: 7.1, 2: 8.2, 4: 6.5}


def test_labels_that_an_edit_has_spoilt_can_still_be_corrected(path):
    fbal.Labeller(path, "y", 9).answer({1: "yes", 2: "yes"})
    table = pd.read_csv(path, dtype=str)
    table.loc[5, "y"] = "Yes"
    table.to_csv(path, index=False)
    with pytest.warns(TableNote, match="'yes' is in row 1, 2"):
        job = fbal.Labeller(path, "y", 9)
    for row in (1, 2):
        job.answer({row: "Yes"})
    assert len(job.next()) == 1


def test_batches_are_reserved_and_can_be_called_back(path):
    job, one, two = fbal.Labeller(path, "y", 10), path.with_name("1.csv"), path.with_name("2.csv")
    first, second = job.export(one, 4, by="day"), fbal.Labeller(path, "y", 10).export(two, 4)
    assert (job.remaining, len({*first, *second, *job.next(9)})) == (2, 10)
    fill(one, ["a", "?", None, "b"])
    assert (job.collect(one), job.remaining, job.spent) == (3, 3, 2)
    assert job.batches[["file", "by", "rows", "out"]].to_numpy().tolist() == [
        ["1.csv", "day", 4, 1],
        ["2.csv", "2.csv", 4, 4],
    ]
    assert (job.recall(two), job.recall(), job.remaining) == (4, 1, 8)
    fill(two, "a")  # it comes back after all, and it was paid for
    assert (job.collect(two), job.spent) == (4, 6)
    with pytest.raises(ValueError, match="No batch was exported to"):
        job.recall("3.csv")


def test_only_a_changed_line_changes_an_answer(path):
    job, batch = fbal.Labeller(path, "y", 10), path.with_name("batch.csv")
    rows = job.export(batch, 3)
    fill(batch, "crow")
    job.collect(batch)
    job.answer({rows[0]: "jackdaw"})
    fill(batch, "crow", to=path.with_name("copy.csv"))
    before = job.answers
    assert [job.collect(batch), job.collect(path.with_name("copy.csv"))] == [3, 3]
    pd.testing.assert_frame_equal(job.answers, before)
    fill(batch, ["crow", "rook", "crow"])
    job.collect(batch)
    assert job.table.y[rows].tolist() == ["jackdaw", "rook", "crow"]


def test_two_copies_of_a_batch_that_disagree_are_a_conflict(path):
    job, batch = fbal.Labeller(path, "y", 10), path.with_name("batch.csv")
    rows = job.export(batch, 2)
    fill(batch, ["a", "a"], to=path.with_name("day.csv"))
    fill(batch, ["a", "b"], to=path.with_name("night.csv"))
    job.collect(path.with_name("day.csv"))
    with pytest.warns(TableNote, match="conflict"):
        job.collect(path.with_name("night.csv"))
    assert (job.conflicts.row.tolist(), job.conflicts.by.tolist()) == (
        [rows[1]] * 2,
        ["day.csv", "night.csv"],
    )


def test_undo_takes_back_a_whole_collect(path):
    job, batch = fbal.Labeller(path, "y", 10), path.with_name("batch.csv")
    job.export(batch, 3)
    fill(batch, "a")
    job.collect(batch)
    job.undo()
    assert (job.spent, job.remaining) == (0, 7)
    assert (job.collect(batch), job.spent, job.remaining) == (3, 3, 7)


def test_an_audit_may_be_out_in_a_batch(path):
    job, batch = fbal.Labeller(path, "y", 12, audit=5), path.with_name("audit.csv")
    label(job, 7)
    rows = job.export(batch, 3)
    assert label(job, 9).intersection(rows).empty
    fill(batch, truth(job.table)[rows].to_numpy())
    job.collect(batch)
    assert (job.fit().audit.rows, job.fit().labels_used, job.remaining) == (5, 7, 0)


def test_a_batch_may_come_back_reformatted_but_not_torn_from_its_tickets(path):
    pd.read_csv(path).assign(id=[f"{n:05}" for n in range(60)]).to_csv(path, index=False)
    job, batch = fbal.Labeller(path, "y", 9, ignore="id"), path.with_name("batch.csv")
    rows = job.export(batch, 6)
    sheet = pd.read_csv(batch)  # which drops the ids' zeros
    sheet = sheet.assign(y=truth(sheet), x=sheet.x.round(3), note="seen").drop(columns="word")
    torn = sheet.sort_values("x").assign(**{"fbal ticket": sheet["fbal ticket"].to_numpy()})
    torn.to_csv(batch, index=False)
    with pytest.raises(ValueError, match="only some of the columns were sorted"):
        job.collect(batch)
    sheet.sort_values("x").to_csv(batch, index=False)
    job.collect(batch)
    assert labels(job) == truth(job.table)[rows].to_dict()


def test_a_batch_that_cannot_be_written_reserves_nothing(path):
    job = fbal.Labeller(path, "y", 9)
    with pytest.raises(OSError, match="birds"):
        job.export(path / "batch.csv")
    assert job.remaining == 9


def test_an_unknown_keyword_is_named(path):
    with pytest.raises(TypeError, match="no keyword 'clases'"):
        fbal.Labeller(path, "y", 9, clases=["a"])


@pytest.mark.parametrize("name", [None, "night"])
def test_a_copy_that_someone_else_filled_in_does_not_correct_the_addressee(path, name):
    job, batch, copy = fbal.Labeller(path, "y", 9), path.with_name("b.csv"), path.with_name("c.csv")
    first, second = job.export(batch, 2, by="day")
    fill(batch, ["a", "b"])
    fill(batch, ["a", "c"], copy)
    job.collect(batch)
    with pytest.warns(TableNote, match="in conflict"):
        job.collect(copy, by=name)
    events = len(job.answers)
    for again in (copy, batch):
        with pytest.warns(TableNote, match="in conflict"):
            job.collect(again)
    with pytest.warns(TableNote, match="in conflict"):
        assert (labels(job), len(job.answers)) == ({first: "a"}, events)
    assert job.conflicts[["row", "label"]].to_numpy().tolist() == [[second, "b"], [second, "c"]]


def test_a_batch_may_gain_a_title_capitals_and_more_sheets(path):
    job, batch = fbal.Labeller(path, "y", 9), path.with_name("b.xlsx")
    rows = job.export(path.with_name("b.csv"), 4)
    lines = pd.read_csv(path.with_name("b.csv"), dtype=str)
    lines.assign(mine="a").to_csv(path.with_name("b.csv"), index=False)
    with pytest.warns(TableNote, match="If the labels are in 'mine'"):
        assert job.collect(path.with_name("b.csv")) == 0
    lines = lines.assign(y=list("abcd")).rename(columns=str.upper)
    book = openpyxl.Workbook()  # its first sheet stays empty
    book.create_sheet().append(["a", "means high"])
    for part in (lines[:2], lines[2:]):
        sheet = book.create_sheet()
        for line in [["Monday"], [], list(lines), *part.to_numpy().tolist()]:
            sheet.append(line)
    book.save(batch)
    assert (job.collect(batch), labels(job)) == (4, dict(zip(rows, "abcd", strict=True)))
