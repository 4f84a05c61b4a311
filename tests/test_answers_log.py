"""The log of answers: its formats, its jobs, and what a crash or a full disk leaves of it."""

import contextlib
import multiprocessing
import os
import resource
import shutil
import signal
import sqlite3
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fbal
from fbal.tables import TableNote
from fbal.tables.answers.log import Transaction

SAMPLES = Path(__file__).parent / "samples"
LOG = Path("t.csv.answers.sqlite")
FORK = multiprocessing.get_context("fork")
NOBODY = 65534
pytestmark = pytest.mark.filterwarnings("error::fbal.tables.TableNote")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blank(rows=30, **columns):
    table = pd.DataFrame({"x": np.sin(np.arange(rows)), **columns, "y": None})
    table.to_csv("t.csv", index=False)
    return table


def open_job(path="t.csv", **options):
    return fbal.Labeller(path, "y", 20_000, strategy="random", **options)


def labels(path="t.csv", **options):
    return fbal.read_table(path, **options).y.dropna().to_dict()


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def in_child(function, *arguments):
    """Run it in a fork, and return its exit code."""
    (child := FORK.Process(target=function, args=arguments)).start()
    child.join()
    return child.exitcode


def workbook(**sheets):
    with pd.ExcelWriter("w.xlsx") as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name, index=False)


def test_looking_creates_and_changes_no_file():
    blank()
    for _ in range(2):
        before, job = files(), open_job(by="reader")
        assert (len(job.next(3)), job.undo(), job.recall(), len(job.table)) == (3, None, 0, 30)
        assert len(job.conflicts) == len(job.unmatched) == len(job.batches) == 0
        assert len(job.answers) == len(labels())
        assert files() == before
        open_job().answer({1: "a"})


def test_the_kept_sample_of_format_1_opens_whole_and_stays_as_it_was():
    shutil.copytree(SAMPLES / "answers-1", ".", dirs_exist_ok=True)
    before, job = files(), fbal.Labeller("birds.csv", "species", 5, audit=1)
    known = {0: "wren", 1: "=tit", 3: "wren", 5: "owl"}
    assert job.table.species.dropna().to_dict() == known
    assert (job.remaining, job.fit().audit.rows, list(job.next(9))) == (2, 1, [4])
    assert files() == before
    job.answer({4: "owl"})
    again = fbal.Labeller("birds.csv", "species", 5, audit=1)
    assert again.answers.kind.tolist() == ["answer", "answer", "skip", "answer", "answer"]
    assert [again.undo(), again.undo()] == [4, 3]
    assert files().items() > before.items()
    for _ in range(2):  # with the old file, and without it
        assert fbal.read_table("birds.csv").species.dropna().to_dict() == {
            0: "wren",
            1: "=tit",
            5: "owl",
        }
        Path("birds.answers.csv").unlink(missing_ok=True)


def test_format_1_with_two_sheets_two_label_columns_and_a_batch_that_is_out():
    shutil.copytree(SAMPLES / "answers-1-workbook", ".", dirs_exist_ok=True)
    with pytest.warns(TableNote, match="may be another sheet's"):
        north = fbal.Labeller("birds.xlsx", "species", 9, sheet="north")
    assert (north.spent, north.unmatched.label.tolist()) == (2, ["owl"])
    assert north.collect("batch.csv") == 2
    table = fbal.read_table("birds.xlsx", sheet="north")
    assert table.species.dropna().to_dict() == {0: "wren", 2: "tit", 4: "rook", 1: "crow"}
    assert table.grams.dropna().to_dict() == {1: 9.5}
    with pytest.warns(TableNote, match="may be another sheet's"):
        assert fbal.read_table("birds.xlsx", sheet="south").species.dropna().to_dict() == {0: "owl"}


def test_format_1_as_a_spreadsheet_saved_it_with_a_changed_row_and_a_later_line():
    shutil.copytree(SAMPLES / "answers-1", ".", dirs_exist_ok=True)
    lines, table = pd.read_csv("birds.answers.csv"), Path("birds.csv")
    lines[:2].to_csv("birds.answers.csv", sep=";", index=False)
    table.write_text(table.read_text().replace("4.9,", "4.8,"))
    with pytest.warns(TableNote, match=r"wing '4.9'.* meet no row"):
        job = fbal.Labeller("birds.csv", "species", 5)
    job.attach(job.unmatched.nearest)
    lines.to_csv("birds.answers.csv", sep=";", index=False)
    assert fbal.read_table(table).species.dropna().to_dict() == {
        0: "wren",
        1: "=tit",
        3: "wren",
        5: "owl",
    }


def test_two_labellers_migrate_one_file_once():
    shutil.copytree(SAMPLES / "answers-1", ".", dirs_exist_ok=True)
    first, second = (fbal.Labeller("birds.csv", "species", 9) for _ in range(2))
    first.answer({4: "owl"})
    second.answer({2: "owl"})
    assert (len(first.answers), first.spent, second.spent) == (6, 5, 5)


def test_the_kept_sample_of_format_2_opens():
    shutil.copytree(SAMPLES / "answers-2", ".", dirs_exist_ok=True)
    with pytest.warns(TableNote, match=r"\(row 2\) are in conflict"):
        job = fbal.Labeller("birds.csv", "species", 12, audit=1, ignore="ring")
    kinds = "key answer correction skip undo export collect recall settle attach"
    assert set(job.answers.kind) == set(kinds.split())
    job.settle({2: "owl"})
    assert job.table.set_index("ring").species.dropna().to_dict() == {
        "R100": "wren",
        "R1": "=tit",
        "R4": "owl",
        "R9": "wren",
        "R25": "owl",
        "R81": "tit",
    }
    assert (job.spent, job.remaining, job.fit().audit.rows) == (6, 5, 1)


@pytest.mark.parametrize(("old", "new", "fault"), [("\n1,", "\n2,", "newer"), ("{", "", "Mend it")])
def test_a_format_1_file_that_cannot_be_read_is_named(old, new, fault):
    shutil.copytree(SAMPLES / "answers-1", ".", dirs_exist_ok=True)
    saved = Path("birds.answers.csv")
    saved.write_text(saved.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(ValueError, match=fault):
        fbal.read_table("birds.csv")


def test_a_log_that_cannot_be_read_is_left_alone():
    blank()
    (job := open_job()).answer({0: "a"})
    with contextlib.closing(sqlite3.connect(LOG)) as connection:
        connection.execute("PRAGMA user_version = 3")
    for content, fault in [(LOG.read_bytes(), "newer fbal"), (b"words" * 99, "not a log")]:
        LOG.write_bytes(content)
        with pytest.raises(ValueError, match=fault):
            job.answer({1: "b"})
        assert LOG.read_bytes() == content


def test_each_sheet_is_its_own_job_under_any_name():
    north, south = (
        blank(id=np.arange(30) ** 2),
        blank(id=np.arange(30) ** 2).assign(x=np.arange(30) + 0.5),
    )
    workbook(north=north)
    open_job("w.xlsx").answer({1: "a", 2: "b"})
    workbook(south=south, north=north)
    second = open_job("w.xlsx", sheet="south")
    assert (second.spent, second.undo()) == (0, None)
    second.answer({1: "c"})
    workbook(south=south, arctic=north)
    open_job("w.xlsx", sheet="arctic").answer({3: "a"})
    assert labels("w.xlsx", sheet="arctic") == {1: "a", 2: "b", 3: "a"}
    assert labels("w.xlsx", sheet="south") == {1: "c"}


def test_a_table_moves_with_its_log_and_is_told_if_it_left_it_behind():
    table = blank()
    (job := open_job()).answer({1: "a"})
    Path("t.csv").rename("u.csv")
    with pytest.warns(TableNote, match="rename that file to u.csv.answers.sqlite"):
        open_job("u.csv")
    Path("new #1?").mkdir()
    table.to_excel("new #1?/v.xlsx", index=False)
    LOG.rename("new #1?/v.xlsx.answers.sqlite")
    assert labels("new #1?/v.xlsx") == {1: "a"}
    with pytest.raises(OSError, match="was moved or replaced"):
        job.answer({2: "b"})
    assert not LOG.exists()


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_the_log_is_as_private_or_as_shared_as_its_table(mode):
    blank()
    Path("t.csv").chmod(mode)
    open_job().answer({1: "a"})
    assert LOG.stat().st_mode & 0o777 == mode


def test_a_folder_that_is_read_only():
    def look_and_try(job):
        if os.geteuid() == 0:  # whom no permission binds
            os.setuid(NOBODY)
        assert labels() == {1: "a"}
        with pytest.raises(OSError, match=r"Cannot save to .*may write to the file"):
            job.answer({2: "b"})
        assert job.table.y.dropna().to_dict() == {1: "a"}

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        blank()
        (job := open_job()).answer({1: "a"})
        assert labels() == job.table.y.dropna().to_dict()  # and all that this needs is imported
        Path(folder).chmod(0o555)
        assert in_child(look_and_try, job) == 0


def test_processes_that_write_at_once_keep_every_answer_and_share_no_row():
    def work(job, first):
        for row in range(first, 120, 3):
            job.answer({row: "abc"[first]})
        job.export(f"{first}.csv", 20)

    blank(rows=2000)
    children = [FORK.Process(target=work, args=(open_job(), first)) for first in range(3)]
    for step in ("start", "join"):
        for child in children:
            getattr(child, step)()
    assert labels() == {row: "abc"[row % 3] for row in range(120)}
    assert len({x for first in range(3) for x in pd.read_csv(f"{first}.csv").x}) == 60


def test_kill_9_in_the_middle_of_a_write():
    def die_before_the_commit(job):
        append = Transaction.append

        def append_and_die(*arguments):
            append(*arguments)
            os.kill(os.getpid(), signal.SIGKILL)

        Transaction.append = append_and_die
        job.answer(dict.fromkeys(range(2, 3000), "b"))

    blank(rows=3000, text="so long that the write spills from SQLite's cache to the file " * 30)
    (job := open_job()).answer({1: "a"})
    size = LOG.stat().st_size
    assert in_child(die_before_the_commit, job) == -signal.SIGKILL
    assert LOG.stat().st_size > size  # half of the write is there
    assert labels() == {1: "a"}
    job.answer({2: "c"})
    assert labels() == {1: "a", 2: "c"}


def test_kill_9_at_any_moment_loses_no_answer_that_had_returned():
    def answer_for_ever(job, pipe):
        for row in range(job.spent, 5000, 2):
            job.answer({row: "a", row + 1: "b"})
            pipe.send(row + 2)

    blank(rows=5000)
    job, rng = open_job(), np.random.default_rng(0)
    for _ in range(15):
        ours, theirs = FORK.Pipe(duplex=False)
        (child := FORK.Process(target=answer_for_ever, args=(job, theirs))).start()
        returned = ours.recv()
        child.join(rng.uniform(0, 0.02))
        child.kill()
        child.join()
        while ours.poll():
            returned = ours.recv()
        assert job.spent in (returned, returned + 2)
    assert labels() == {row: "ab"[row % 2] for row in range(job.spent)}


@pytest.mark.parametrize("room", [0, 3000, 30_000])
@pytest.mark.parametrize("earlier", [{}, {1: "a"}])
def test_a_full_disk_saves_nothing_and_the_job_goes_on(room, earlier):
    def fill_the_disk(job):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        with pytest.raises(OSError, match="Check that the disk has room"):
            job.answer(dict.fromkeys(range(2, 1000), "b"))
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert job.table.y.dropna().to_dict() == earlier
        job.answer({2: "c"})

    blank(rows=1000)
    (job := open_job()).answer(earlier)
    assert in_child(fill_the_disk, job) == 0
    assert labels() == earlier | {2: "c"}


def test_the_kept_sample_with_witnesses_and_a_proposal_opens():
    shutil.copytree(SAMPLES / "answers-2", ".", dirs_exist_ok=True)
    table = pd.read_csv("nests.csv").drop(2)
    table.loc[8] = [9, "north", 9.5, None]
    table.assign(id=range(1, 9)).to_csv("nests.csv", index=False)
    with pytest.warns(TableNote, match="meet no row|never confirmed"):
        found = (job := fbal.Labeller("nests.csv", "species", 9)).table
    assert found.set_index("height").species.dropna().to_dict() == {8.5: "owl"}
    assert job.unmatched.label.tolist() == ["wren"]
    assert job.answers.iloc[-1][["kind", "row", "label"]].tolist() == ["proposal", 5, "tit"]


def test_an_answer_from_format_1_is_corrected_as_it_was_then():
    shutil.copytree(SAMPLES / "answers-1", ".", dirs_exist_ok=True)
    job = fbal.Labeller("birds.csv", "species", 9)
    spent, old = job.spent, job.answers.query("kind == 'answer'")
    job.answer({old.row.iloc[0]: "other"})
    assert (job.table.species[old.row.iloc[0]], len(job.conflicts), job.spent) == (
        "other",
        0,
        spent,
    )
