"""What the chapters share: display, wording, parameter checks, verdicts, charts, the store."""

from fbal.book.control import fixed_action, positive_control, untrained_policy
from fbal.book.display import answer, figure, record, say, source, table, verdict
from fbal.book.figures import dot_chart, interval_chart, legend, reference_line, subplots
from fbal.book.full_trainings import full_job, full_policies
from fbal.book.parameters import check_counts, check_parameters, check_sets
from fbal.book.policies import stored_policies
from fbal.book.results import read_results
from fbal.book.short_trainings import short_job, short_policies
from fbal.book.store import Store
from fbal.book.verdicts import (
    ablation_direction,
    agreed,
    all_of,
    any_of,
    direction,
    finding,
    judge,
    judge_size,
    judge_trainings,
    roll_up,
    roll_up_given,
    roll_up_readings,
)
from fbal.book.wording import estimate, literal, plural, range_of

__all__ = [
    "Store",
    "ablation_direction",
    "agreed",
    "all_of",
    "answer",
    "any_of",
    "check_counts",
    "check_parameters",
    "check_sets",
    "direction",
    "dot_chart",
    "estimate",
    "figure",
    "finding",
    "fixed_action",
    "full_job",
    "full_policies",
    "interval_chart",
    "judge",
    "judge_size",
    "judge_trainings",
    "legend",
    "literal",
    "plural",
    "positive_control",
    "range_of",
    "read_results",
    "record",
    "reference_line",
    "roll_up",
    "roll_up_given",
    "roll_up_readings",
    "say",
    "short_job",
    "short_policies",
    "source",
    "stored_policies",
    "subplots",
    "table",
    "untrained_policy",
    "verdict",
]
