"""What a user's estimator expects of a table, as told by its parts and their settings."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import VarianceThreshold, chi2
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    TargetEncoder,
)
from sklearn.utils import get_tags

# Steps that are written for the user's own columns, with their text and their gaps.
TABLE_READERS = (
    ColumnTransformer,
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    TargetEncoder,
)

# Settings that name columns or have an entry for each, in scikit-learn, XGBoost and LightGBM.
COLUMN_SETTINGS = frozenset(
    {
        "cat_feature", "cat_features", "categorical_column", "categorical_feature",
        "categorical_features", "feature_contri", "feature_types", "feature_weights",
        "interaction_constraints", "interaction_cst", "length_scale", "max_bin_by_feature",
        "metric_params", "monotone_constraint", "monotone_constraints", "monotonic_cst",
    }
)  # fmt: skip
KEYWORDS = ("", "from_dtype", "pairwise", "no_interactions", "auto")  # values that name no column
LIBRARIES = ("sklearn", "xgboost", "lightgbm", "fbal")  # whose settings are known here
OWN_UNITS = ("fbal", "sklearn.preprocessing", "sklearn.feature_extraction")  # see `_keeps_units`


class Needs(NamedTuple):
    """The form in which a learner takes a table.

    Attributes
    ----------
    form : str
        "matrix" is an array with a column for each category. "columns" is a DataFrame of numbers
        with the user's columns in their places. "table" is the user's DataFrame itself.
    standardise : bool
        Whether its numbers are standardised.
    trees : bool
        Whether it is made of decision trees.
    gaps : bool
        Whether it fills gaps in its own way.
    named : list
        The columns that its settings name.
    """

    form: Literal["matrix", "columns", "table"]
    standardise: bool
    trees: bool
    gaps: bool
    named: list[Hashable]


def needs_of(learner: BaseEstimator, columns: Sequence[Hashable]) -> Needs:
    """What the learner needs of a table with these columns."""
    everything = list(parts(learner))
    steps = [part for part in everything if _is_transformer(part)]
    own_names = [
        name
        for part in everything
        if not _is_from(part, LIBRARIES) and hasattr(part, "get_params")
        for name in _texts_in(part.get_params(deep=False).values())
        if name in columns
    ]
    by_column = [value for name, value in settings(learner) if _is_by_column(name, value)]

    form: Literal["matrix", "columns", "table"] = "columns" if by_column else "matrix"
    if own_names or any(map(_reads_the_table, steps)):
        form = "table"
    named = [*own_names, *_texts_in(by_column), *_picked_columns(everything, columns)]

    innermost = [part for part in everything if not any(map(_predicts, list(parts(part))[1:]))]
    predictors = [part for part in innermost if _predicts(part)]
    trees = all(hasattr(part, "max_depth") for part in predictors)
    only_splits = trees and not steps
    keeps_units = any(map(_keeps_units, [*steps, *predictors]))
    return Needs(
        form=form,
        standardise=form == "matrix" and not only_splits and not keeps_units,
        trees=trees,
        gaps=any(_is_from(step, ("sklearn.impute",)) for step in steps),
        named=[name for name in columns if name in named],
    )


def parts(learner: object) -> Iterator[BaseEstimator]:
    """The learner, and every estimator inside it or among the candidates of its search."""
    yield learner
    for _, value in settings(learner):
        if hasattr(value, "fit") and not isinstance(value, type):
            yield value


def settings(learner: object) -> Iterator[tuple[str, object]]:
    """Each setting of the learner and its parts, by its own name, with a search's candidates."""
    for path, value in getattr(learner, "get_params", dict)().items():
        name = path.rpartition("__")[2]
        yield name, value
        if name not in ("param_grid", "param_distributions"):
            continue
        for grid in [value] if isinstance(value, Mapping) else value:
            for searched, candidates in grid.items():
                for candidate in candidates if isinstance(candidates, Sequence) else []:
                    yield searched.rpartition("__")[2], candidate
                    if not isinstance(candidate, type):
                        yield from settings(candidate)


def adapted(learner: BaseEstimator, seed: int) -> BaseEstimator:
    """A copy with the seed mixed into every `random_state`, fit for learning from few labels."""
    learner = clone(learner)
    for path, own in learner.get_params().items():
        if path.rpartition("__")[2] == "random_state":
            entropy = [seed, int(own) if isinstance(own, int | np.integer) else 0]
            learner.set_params(**{path: int(np.random.SeedSequence(entropy).generate_state(1)[0])})
    for part in parts(learner):
        # A few labelled rows do not hold every category of the pool.
        if isinstance(part, OneHotEncoder) and part.handle_unknown == "error":
            part.set_params(handle_unknown="ignore")
        elif isinstance(part, OrdinalEncoder) and part.handle_unknown == "error":
            part.set_params(handle_unknown="use_encoded_value", unknown_value=-1)
        elif _is_from(part, ("xgboost",)):
            part.set_params(enable_categorical=True)  # for the form "columns"
        elif _is_from(part, ("lightgbm",)) and not {"verbose", "verbosity"} & {*part.get_params()}:
            part.set_params(verbose=-1)  # or it prints a hundred lines at each step
    return learner


def _is_from(part: object, packages: tuple[str, ...]) -> bool:
    return f"{type(part).__module__}.".startswith(tuple(f"{package}." for package in packages))


def _predicts(part: object) -> bool:
    return hasattr(type(part), "predict")


def _is_transformer(part: object) -> bool:
    return hasattr(type(part), "transform") and not _predicts(part)


def _reads_the_table(step: BaseEstimator) -> bool:
    if isinstance(step, FunctionTransformer) and isinstance(step.func, np.ufunc):
        return False  # such as np.log1p, which takes numbers alone
    return isinstance(step, TABLE_READERS) or not _is_from(step, LIBRARIES)


def _keeps_units(part: BaseEstimator) -> bool:
    """Whether it scales numbers itself, has a setting in their units, or takes no negative one."""
    if _is_from(part, OWN_UNITS) and not isinstance(part, PolynomialFeatures):
        return True
    if isinstance(part, VarianceThreshold) or getattr(part, "score_func", None) is chi2:
        return True
    if isinstance(part, SimpleImputer) and part.strategy == "constant":
        return True
    if not pd.isna(getattr(part, "missing_values", None)):  # a number that stands for a gap
        return True
    return hasattr(part, "__sklearn_tags__") and get_tags(part).input_tags.positive_only


def _is_by_column(name: str, value: object) -> bool:
    if name not in COLUMN_SETTINGS:
        return False
    if isinstance(value, str):
        return value not in KEYWORDS
    return isinstance(value, Mapping | Sequence | set) or getattr(value, "ndim", 0) > 0


def _texts_in(value: object) -> Iterator[str]:
    """Every string in some nested lists, sets or keys of a dict."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Collection):
        for item in value:
            yield from _texts_in(item)


def _picked_columns(everything: list[BaseEstimator], columns: Sequence[Hashable]) -> list[Hashable]:
    """The columns that a ColumnTransformer asks for one by one, by name or by position."""
    pickers = [part for part in everything if isinstance(part, ColumnTransformer)]
    picked: list[Hashable] = []
    for picker in pickers:
        for _, step, wanted in picker.transformers:
            if step == "drop" or callable(wanted) or isinstance(wanted, slice):
                continue
            for item in np.atleast_1d(wanted).tolist():
                if isinstance(item, str):
                    picked.append(item)
                # A later picker counts the columns of an earlier one's output.
                elif type(item) is int and picker is pickers[0] and abs(item) < len(columns):
                    picked.append(columns[item])
    return picked
