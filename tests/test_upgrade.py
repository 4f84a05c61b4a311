"""Every name that 0.2.0's reference pages document still takes the same arguments."""

import inspect
from pkgutil import resolve_name

import pytest

import fbal
from fbal.methods import resolve

# Each function's positional arguments in their order, and its other keywords.
SIGNATURES = {
    "load": ("name", ""),
    "catalog": ("", ""),
    "Dataset": ("X y name task initial test depth", ""),
    "compare": (
        "datasets strategies budget batch initial test seeds learner metric n_jobs",
        "folds pool",
    ),
    "summarize": ("runs against comparisons", ""),
    "plot": ("runs against", ""),
    "pretrain": ("kind on episodes budget seed", "learner n_jobs progress"),
    "load_policy": ("path", ""),
    "Forest": ("n_estimators max_depth random_state max_features", ""),
    "ForestRegressor": ("n_estimators max_depth random_state max_features", ""),
    "read_table": ("path", "sheet header separator encoding decimal dayfirst missing text answers"),
    "suggest": (
        "table label budget n seed",
        "strategy learner task classes ignore keep skip audit",
    ),
    "fit": ("table label", "learner task classes ignore keep audit seed"),
    "Labeller": ("path label budget", "audit new"),
    "Labeller.next": ("self n", ""),
    "Labeller.answer": ("self answers", ""),
    "Labeller.undo": ("self", ""),
    "Labeller.export": ("self path n", ""),
    "Labeller.collect": ("self path", ""),
    "Labeller.fit": ("self", ""),
    "activeml.from_activeml": ("query_strategy", ""),
    "activeml.QueryStrategy": ("strategy", ""),
}
STRATEGIES = "random uncertainty margin qbc herding pacer lal dqn dqn-b dqn-released batchbald balq"
EPISODES = "episodes budget seed initial test pool round"
Q_LEARNING = "discount learning_rate anneal minibatch replay updates soft_update double priority"
SETTINGS = {
    "dqn": f"{Q_LEARNING} warm_up m without see_budget least_epsilon",
    "lal": "m trees leaf",
    "balq": f"{Q_LEARNING} warm_up correction least_epsilon batch m target standardise empty "
    "without see_score",
    "pacer": "batch trees regression hidden learning_rate decay minibatch updates replay own reach "
    "lean focus see_budget",
}


def lacking(thing, attributes):
    return [name for name in attributes.split() if not hasattr(thing, name)]


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_call_binds_as_it_did(name):
    positional, keywords = (names.split() for names in SIGNATURES[name])
    signature = inspect.signature(resolve_name(f"fbal.{name}"))
    bound = signature.bind(*positional, **{keyword: keyword for keyword in keywords})
    assert bound.arguments == {argument: argument for argument in positional + keywords}


@pytest.mark.parametrize("name", STRATEGIES.split())
def test_a_strategy_keeps_its_name(name):
    assert callable(resolve(name))


@pytest.mark.parametrize("kind", SETTINGS)
def test_a_kind_of_policy_keeps_its_settings(kind):
    settings = resolve_name(f"fbal.methods.{kind}.Settings")()
    assert lacking(settings, f"{EPISODES} {SETTINGS[kind]}") == []


def test_the_exceptions_keep_their_places():
    assert issubclass(fbal.datasets.DataUnavailable, OSError)
    assert issubclass(fbal.tables.TableNote, Warning)


def test_the_results_keep_their_attributes_and_columns(tmp_path):
    missing_from_view = []

    def first_rows(view, n):
        names = "X labelled y pool proba learner remaining rng memo lowest"
        missing_from_view.append(lacking(view, names))
        return view.pool[:n]

    car, forest = fbal.load("car"), fbal.Forest(20)
    runs = fbal.compare(car, ["random", first_rows], 1, seeds=2, learner=forest, n_jobs=1)
    assert missing_from_view == [[], []]
    assert lacking(runs, "dataset strategy seed acquired score rows seconds metric") == []
    assert (
        lacking(fbal.summarize(runs), "gain low high score final_gain final_low final_high") == []
    )
    assert lacking(car, "X y name matrix target initial test depth") == []
    assert lacking(fbal.load_policy("dqn"), "save settings history") == []
    assert lacking(forest.fit(car.matrix, car.target), "oob_score_ feature_importances_") == []

    (tmp_path / "birds.csv").write_text("grams,species\n9,wren\n10,\n480,crow\n510,\n")
    labeller = fbal.Labeller(tmp_path / "birds.csv", "species", 2)
    assert lacking(labeller, "table remaining") == []
    assert lacking(labeller.fit(), "predict predict_proba left_out audit") == []
