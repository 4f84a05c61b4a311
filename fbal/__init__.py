"""Fixed-budget active learning: with money for 100 labels, which rows do you label?"""

from fbal.datasets import Dataset, catalog, load
from fbal.lab.compare import compare
from fbal.lab.plots import plot
from fbal.lab.pretrain import pretrain
from fbal.lab.statistics import summarize
from fbal.labelling.fit import fit
from fbal.labelling.labeller import Labeller
from fbal.labelling.suggest import suggest
from fbal.learners.forest import Forest, ForestRegressor
from fbal.methods import load_policy
from fbal.tables import read_table

__all__ = [
    "Dataset",
    "Forest",
    "ForestRegressor",
    "Labeller",
    "catalog",
    "compare",
    "fit",
    "load",
    "load_policy",
    "plot",
    "pretrain",
    "read_table",
    "suggest",
    "summarize",
]
