"""The kernel's half of the widget. test_labeller_in_jupyter.py has the browser's."""

import json

import numpy as np
import pandas as pd
import pytest

import fbal
from fbal.labelling.widget import Panel

pytestmark = pytest.mark.filterwarnings("ignore::fbal.tables.TableNote")


@pytest.fixture
def path(tmp_path):
    table = pd.DataFrame({"id": [f"S{7 * n}" for n in range(60)], "x": np.sin(np.arange(60))})
    table.assign(y=None).to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


def widget(job):
    panel = Panel(job._desk)

    def ask(what, **details):
        request = {"view": "v", "id": 1, "ask": what, "watching": [], "search": ""}
        request |= {"holding": [], "audit": False, "correcting": False}
        return json.loads(json.dumps(panel.reply(request | details)))

    return ask


def places(rows):
    return [row["position"] for row in rows]


def test_it_offers_the_labellers_rows_with_their_ids_and_notes(path):
    ask = widget(job := fbal.Labeller(path, "y", 9, audit=3))
    reply = ask("rows", n=40)
    assert places(reply["chosen"]) == job.next(40).tolist()
    assert "'id'" in reply["notes"][0]
    first, drawn = reply["chosen"][0], reply["audit"][0]
    assert first["name"] == f"Row {first['position']} · id S{7 * first['position']}"
    assert first["position"] not in places(ask("rows", n=6, holding=[first["position"]])["chosen"])
    ask("answer", position=drawn["position"], text="a", audit=True)
    assert job.answers.how.tolist() == ["audit"]


def test_an_answer_replaces_only_what_its_giver_was_shown(path):
    ask = widget(job := fbal.Labeller(path, "y", 9, by="day"))
    job.answer({4: "a"})
    state = ask("answer", position=4, text="b")["state"]
    assert [row["text"] for row in state["conflicts"]] == ["a (day) or b (day)"]
    ask("answer", position=4, text="b", correcting=True)
    assert job.table.y.dropna().to_dict() == {4: "b"}


def test_it_follows_a_batch_and_its_undo_leaves_that_alone(path):
    ask, batch = widget(job := fbal.Labeller(path, "y", 9)), path.with_name("b.csv")
    ask("answer", position=4, text="a")
    rows = job.export(batch, 3).tolist()
    state = ask("look", watching=list(range(60)))["state"]
    assert (state["toChoose"], state["out"], state["closed"]) == (5, 3, sorted([4, *rows]))
    pd.read_csv(batch).assign(y="b").to_csv(batch, index=False)
    job.collect(batch)
    assert places(ask("look", search="s28 a")["state"]["earlier"]) == [4]
    assert (ask("undo")["row"]["position"], job.spent) == (4, 3)


def test_two_people_at_work_get_different_rows(path):
    day, night = (widget(fbal.Labeller(path, "y", 50, by=name)) for name in ("day", "night"))
    day("answer", position=0, text="a")
    night("answer", position=1, text="b")
    rows = [places(ask("rows", n=20)["chosen"]) for ask in (day, night)]
    assert len({*rows[0], *rows[1]}) == 40


def test_a_refusal_is_told_and_measurements_get_no_buttons(path):
    ask = widget(fbal.Labeller(path, "y", 9))
    for position, text in enumerate(["6.5", "7.1"]):
        ask("answer", position=position, text=text)
    reply = ask("answer", position=2, text="8 mg")
    assert "'8 mg' in 'y' is not a number" in reply["fault"]
    assert (reply["state"]["classes"], reply["state"]["toChoose"]) == ([], 7)


def test_a_new_class_waits_in_the_log_and_is_not_used_until_it_is_confirmed(path):
    ask = widget(job := fbal.Labeller(path, "y", 9, by="day"))
    night = widget(fbal.Labeller(path, "y", 9, by="night"))
    for position, text in [(4, "biling"), (5, "refund"), (5, "")]:
        ask("propose", position=position, text=text)
    with pytest.warns(fbal.tables.TableNote, match=r"\(row 4\) are new classes"):
        again = widget(fbal.Labeller(path, "y", 9, by="day"))
    with pytest.warns(fbal.tables.TableNote):
        assert (job.table.y.count(), job.spent, job.undo()) == (0, 0, None)
    assert night("start")["proposals"] == []
    (waiting,) = again("start")["proposals"]
    assert (waiting["row"]["position"], waiting["text"]) == (4, "biling")
    again("answer", position=4, text="billing")
    assert (again("start")["proposals"], job.table.y.dropna().to_dict()) == ([], {4: "billing"})
