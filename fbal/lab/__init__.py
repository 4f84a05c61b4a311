"""Experiments: comparisons on shared splits, their statistics and their plots."""

from fbal.lab.compare import run
from fbal.lab.oracle import count_subsets, subset_scores
from fbal.lab.plots import COLOURS, colours, mean_curve
from fbal.lab.seeded_forest import SeededForest
from fbal.lab.statistics import (
    OVERALL,
    Interval,
    binomial_interval,
    crossed_gain,
    crossed_interval,
    interval,
    paired_gain,
    scores_by_split,
)

__all__ = [
    "COLOURS",
    "OVERALL",
    "Interval",
    "SeededForest",
    "binomial_interval",
    "colours",
    "count_subsets",
    "crossed_gain",
    "crossed_interval",
    "interval",
    "mean_curve",
    "paired_gain",
    "run",
    "scores_by_split",
    "subset_scores",
]
