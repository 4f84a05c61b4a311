"""The answers that are saved beside a table.

`log` stores events, `ledger` adds them up, and `identity` finds their rows. A `job` joins the three
for one label column, and takes in the answers of `format1`.
"""

import pandas as pd

from fbal.tables.answers.job import Job, label_columns, note_stray_logs
from fbal.tables.source import Source


def with_answers(source: Source, but: str | None = None) -> pd.DataFrame:
    """The table, with the saved answers in the empty cells of their label columns, `but` one."""
    table = source.table.copy(deep=False)
    if but is None:
        note_stray_logs(source.path, f"{source.path.stem}.")
    for label in [name for name in label_columns(source) if name != but]:
        job = Job(source, label)
        job.warn()
        if job.ledger.paid:
            table[label] = job.column()
    return table
