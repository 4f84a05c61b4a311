"""A job's log as DataFrames: its events, its conflicts, its batches and its unmatched answers."""

from collections.abc import Iterable

import pandas as pd

from fbal.tables.answers.identity import NOWHERE, nearest
from fbal.tables.answers.job import Job
from fbal.tables.answers.log import Event


def events(job: Job, chosen: Iterable[Event]) -> pd.DataFrame:
    own = pd.DataFrame(list(chosen), columns=Event._fields)
    frame = own[["kind", "label", "how", "by", "entered_by", "file"]].astype("string")
    frame = frame.replace("", pd.NA)
    positions = job.position_of.copy()
    for event in reversed(job.ledger.events):  # a row that is gone stands for its heir
        if event.kind == "attach" and event.action not in job.ledger.undone:
            positions.setdefault(event.refers, positions.get(event.row, NOWHERE))
    frame.insert(1, "row", _index_labels(job, [positions.get(row, NOWHERE) for row in own.row]))
    frame["when"] = pd.to_datetime(own["at"], format="ISO8601", utc=True, errors="coerce")
    frame["undone"] = own.action.isin(job.ledger.undone)
    return frame.set_axis(pd.Index(own.number, dtype=int, name="event"))


def conflicts(job: Job) -> pd.DataFrame:
    rows = sorted(job.ledger.conflicts & job.position_of.keys())
    answers = [own._replace(row=row) for row in rows for own in job.ledger.entries[row].answers]
    return events(job, answers)[["row", "label", "by", "when"]]


def unmatched(job: Job) -> pd.DataFrame:
    rows = job.unmatched()
    records, entries = [job.records[row] for row in rows], [job.ledger.entries[row] for row in rows]
    columns = {
        "label": [" or ".join(entry.labels) for entry in entries],
        "by": [entry.answers[-1].by for entry in entries],
        "nearest": _index_labels(job, nearest(job.rows, records)),
        "cells": [record.cells for record in records],
    }
    return pd.DataFrame(columns, pd.Index(rows, dtype=int, name="event"))


def batches(job: Job) -> pd.DataFrame:
    ledger = job.ledger
    out = {ticket for row in ledger.reserved for ticket in ledger.entries[row].out}
    lines = pd.DataFrame(
        [(e.action, e.file, e.by, e.at, e.ticket in out) for e in ledger.exports.values()],
        columns=["event", "file", "by", "when", "out"],
    )
    lines["when"] = pd.to_datetime(lines.when, format="ISO8601", utc=True)
    about = {name: (name, "first") for name in ("file", "by", "when")}
    return lines.groupby("event").agg(**about, rows=("out", "size"), out=("out", "sum"))


def _index_labels(job: Job, positions: list[int]) -> pd.api.extensions.ExtensionArray:
    """What the table calls these rows; None for one that it lacks."""
    names = job.source.table.index[positions].tolist()
    known = [None if at == NOWHERE else name for at, name in zip(positions, names, strict=True)]
    return pd.Series(known, dtype=object).array
