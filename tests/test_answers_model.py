"""Random actions, table edits and restarts, against plain dicts."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import fbal

BUDGET = 30
PEOPLE, LABELS = st.sampled_from(["day", "night"]), st.sampled_from(["a", "b", "=c"])
PICK = st.integers(0, 999)


class Job(RuleBasedStateMachine):
    """Each row has a secret name, which is the frame's index and is never written to the file.

    `history` has the actions in force, each as (who entered it, [(row, source, label, kind)]).
    """

    @initialize(ids=st.sampled_from(["none", "own", "named", "row numbers"]))
    def start(self, ids):
        self.folder = tempfile.TemporaryDirectory()
        self.path, self.ids = Path(self.folder.name, "t.csv"), ids
        self.history, self.batches, self.made, self.separator = [], [], 0, ","
        self.frame = pd.concat([self.new_row() for _ in range(8)])
        self.save()

    def teardown(self):
        if hasattr(self, "folder"):
            self.folder.cleanup()

    def new_row(self):
        self.made += 1
        cells = {
            "time": 1.7e9 + self.made + 0.5,
            "x": np.sin(self.made),
            "dose": f"{self.made % 3}.50",
        }
        return pd.DataFrame(cells | {"id": f"S{self.made**2}", "y": None}, [self.made])

    def save(self):
        ids = {"none": None, "row numbers": range(len(self.frame))}.get(self.ids, self.frame.id)
        table = self.frame.drop(columns="id") if ids is None else self.frame.assign(id=ids)
        table.to_csv(self.path, index=False, sep=self.separator)
        self.restart()

    def answers(self):
        """{row: {(source, who entered it): label}}, by the rules in book/labeller.md."""
        rows = {}
        for person, lines in self.history:
            for row, source, label, kind in lines:
                old = rows.setdefault(row, {})
                if label and kind == "settle":
                    old.clear()
                elif label and kind == "answer":
                    rows[row] = old = {k: v for k, v in old.items() if k[1] != person}
                if label:
                    old[source, person] = label
        return rows

    def out(self):
        back = {(row, source) for _, lines in self.history for row, source, *_ in lines}
        live = [(batch, rows) for batch, rows, is_out in self.batches if is_out]
        return {row for batch, rows in live for row in rows if (row, batch) not in back}

    @rule()
    def restart(self):
        key = "id" if self.ids == "named" else None
        self.jobs = {
            name: fbal.Labeller(self.path, "y", BUDGET, by=name, key=key, strategy="random")
            for name in ("day", "night")
        }

    @rule(
        person=PEOPLE,
        pick=PICK,
        label=LABELS | st.none(),
        kind=st.sampled_from(["answer", "answer", "settle"]),
    )
    def answer(self, person, pick, label, kind):
        position = pick % len(self.frame)
        getattr(self.jobs[person], kind)({position: label})
        self.history.append((person, [(self.frame.index[position], person, label, kind)]))

    @rule(person=PEOPLE)
    def undo(self, person):
        self.jobs[person].undo()
        if own := [n for n, (who, _) in enumerate(self.history) if who == person]:
            del self.history[own[-1]]

    @rule(person=PEOPLE)
    def export(self, person):
        if len(self.jobs[person].next()):
            batch = self.path.with_name(f"batch{len(self.batches)}.csv")
            rows = self.frame.index[self.jobs[person].export(batch, 2)]
            assert not set(rows) & (self.out() | set(self.answers()))
            self.batches.append([batch, list(rows), True])

    @precondition(lambda self: self.batches)
    @rule(pick=PICK, label=LABELS)
    def fill_and_collect(self, pick, label):
        batch, rows, _ = self.batches[pick % len(self.batches)]
        pd.read_csv(batch, dtype=str).assign(y=label)[::-1].to_csv(batch, index=False)
        assert self.jobs["day"].collect(batch) == len(rows)
        earlier = [lines[0][2] for _, lines in self.history if lines[0][1] == batch]
        if earlier[-1:] != [label]:
            self.history.append(("day", [(row, batch, label, "collect") for row in rows]))

    @precondition(lambda self: self.batches)
    @rule(pick=PICK)
    def recall(self, pick):
        batch = self.batches[pick % len(self.batches)]
        self.jobs["night"].recall(batch[0])
        batch[2] &= any(lines[0][1] == batch[0] for _, lines in self.history)

    @rule(seed=PICK, separator=st.sampled_from(",;"))
    def shuffle(self, seed, separator):
        self.frame, self.separator = self.frame.sample(frac=1, random_state=seed), separator
        self.save()

    @rule(pick=PICK, retype=st.booleans())
    def insert(self, pick, retype):
        row, at = self.new_row(), 1 + pick % len(self.frame)
        row = row.assign(dose="0.50 or so") if retype else row
        self.frame = pd.concat([self.frame.iloc[:at], row, self.frame.iloc[at:]])
        self.save()

    @precondition(lambda self: len(self.frame) > 4)
    @rule(pick=PICK)
    def delete(self, pick):
        self.frame = self.frame.drop(self.frame.index[pick % len(self.frame)])
        self.save()

    @precondition(lambda self: self.ids in ("own", "named"))
    @rule()
    def edit_every_row(self):
        self.frame = self.frame.assign(x=np.roll(self.frame.x, 1))
        self.save()

    @invariant()
    def agrees_with_the_dicts(self):
        labels = {row: set(own.values()) for row, own in self.answers().items() if own}
        here = {row: own for row, own in labels.items() if row in self.frame.index}
        agreed = {row: min(own) for row, own in here.items() if len(own) == 1}
        for table in (fbal.read_table(self.path), *(job.table for job in self.jobs.values())):
            assert table.y.set_axis(self.frame.index).dropna().to_dict() == agreed
        job = self.jobs["night"]
        assert set(self.frame.index[list(job.conflicts.row)]) == here.keys() - agreed.keys()
        assert len(job.unmatched) == len(labels) - len(here)
        assert job.remaining == max(0, BUDGET - len(self.out() | labels.keys()))


@pytest.mark.filterwarnings("ignore::fbal.tables.TableNote")
def test_a_job_agrees_with_plain_dicts():
    run_state_machine_as_test(
        Job,
        settings=settings(
            max_examples=15,
            stateful_step_count=25,
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
