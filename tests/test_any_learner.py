"""Any scikit-learn estimator: its settings mean the user's columns and classes."""

import copy

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import UncertaintySampling
from sklearn import ensemble
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_selector
from sklearn.compose import make_column_transformer as by_column
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import BayesianRidge, LassoCV, LogisticRegression, RidgeClassifier
from sklearn.metrics import f1_score, make_scorer, roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.svm import SVC, LinearSVC
from xgboost import XGBClassifier, XGBRegressor

import fbal
from fbal.activeml import from_activeml
from fbal.learners import bind
from fbal.tables import TableNote

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "id": [f"S{row}" for row in range(240)],
        "soil": RNG.choice(["clay", "loam", "sand"], 240),
        "same": 1.0,
        "ph": RNG.normal(7, 1, 240),
        "rain": RNG.normal(50, 9, 240),
    }
)
NUMBERS = X[["ph", "rain"]]
AMOUNT = X.ph + (X.soil == "loam") + RNG.normal(0, 0.3, 240)
KIND = pd.Series(np.where(AMOUNT > 7.3, "lime", "acid"))
GRADE = pd.Series(1 + np.digitize(AMOUNT, [6.3, 7.5]))  # 1, 2 and 3
LR = LogisticRegression


def name_of(learner):
    return " ".join(repr(learner).split())[:60]


def known(features, y, n):
    return features.assign(y=y.where(y.index < n))


def last_score(features, y, learner, strategy="margin", budget=60, **options):
    data = fbal.Dataset(features, y, task="regression" if y is AMOUNT else None)
    options = {"batch": budget // 3, "seeds": 1, "n_jobs": 1} | options
    return fbal.compare(data, strategy, budget, learner=learner, **options).score.iloc[-1]


class Threshold(ClassifierMixin, BaseEstimator):
    """A user's own estimator, whose settings name a column and a class."""

    def __init__(self, column="ph", high="lime"):
        self.column, self.high = column, high

    def fit(self, X, y):
        self.classes_, self.cut_ = np.unique(y), X[self.column][y == self.high].quantile(0.1)
        return self

    def predict(self, X):
        return np.where(X[self.column] > self.cut_, self.high, "acid")


@pytest.mark.parametrize(
    ("learner", "y"),
    [
        (LR(class_weight={1: 20}), GRADE),
        (LR(class_weight={"lime": 9}), KIND),
        (LGBMClassifier(n_estimators=5, class_weight={1: 20}, verbose=-1), GRADE),
        (GaussianNB(priors=[0.8, 0.1, 0.1]), GRADE),
        (FixedThresholdClassifier(LR(), threshold=0.1, pos_label="acid"), KIND),
        (GridSearchCV(LR(), {"class_weight": [{2: 30}]}, cv=2), GRADE),
        (
            GridSearchCV(
                LR(), {"C": [1e-4, 1]}, cv=2, scoring=make_scorer(f1_score, pos_label="lime")
            ),
            KIND,
        ),
    ],
    ids=lambda value: "" if isinstance(value, pd.Series) else name_of(value),
)
def test_a_setting_that_names_a_class_means_the_users(learner, y):
    learner = make_pipeline(StandardScaler(), learner)
    model = fbal.fit(NUMBERS.assign(y=y), "y", learner=learner)
    reference = clone(learner).fit(NUMBERS, y)
    assert model.predict(NUMBERS).tolist() == reference.predict(NUMBERS).tolist()
    np.testing.assert_allclose(model.predict_proba(NUMBERS), reference.predict_proba(NUMBERS))
    assert model.estimator.classes_.tolist() == model.classes


@pytest.mark.parametrize(
    "around",
    [
        lambda member: ensemble.VotingClassifier([("one", member)], voting="soft"),
        lambda member: ensemble.BaggingClassifier(member, 1, bootstrap=False),
    ],
    ids=["voting", "bagging"],
)
@pytest.mark.parametrize(("y", "name"), [(GRADE, 1), (KIND, "lime")], ids=["numbers", "words"])
def test_also_in_an_ensemble_that_numbers_the_classes_for_its_members(around, y, name):
    member, table = LR(class_weight={name: 20}), NUMBERS.assign(y=y)
    alone, inside = (fbal.fit(table, "y", learner=own) for own in (member, around(member)))
    np.testing.assert_allclose(inside.predict_proba(table), alone.predict_proba(table), atol=1e-3)


@pytest.mark.parametrize(
    "step", [PCA(2), SelectKBest(k=2), SimpleImputer(), PolynomialFeatures()], ids=name_of
)
def test_a_pipeline_that_does_not_scale_is_not_ruled_by_the_widest_column(step):
    table = NUMBERS.assign(rain=1e6 * NUMBERS.rain, y=KIND)
    model = fbal.fit(table, "y", learner=make_pipeline(step, SVC()))
    reference = make_pipeline(StandardScaler(), step, SVC()).fit(NUMBERS, KIND)
    assert model.predict(table).tolist() == reference.predict(NUMBERS).tolist()


@pytest.mark.parametrize(
    "step",
    [
        FunctionTransformer(np.log1p),
        by_column((OneHotEncoder(), ["soil"]), remainder="passthrough"),
    ],
    ids=["ufunc", "passthrough"],
)
def test_a_step_that_takes_numbers_gets_no_text_that_it_did_not_ask_for(step):
    assert last_score(X, KIND, make_pipeline(step, StandardScaler(), LR())) > 0.8


def test_in_compare_too_and_a_strategy_still_sees_codes():
    def spy(view, n):
        predicted = view.learner.predict(view.X[view.pool])
        assert (predicted == 0).mean() > 2 * (GRADE == 1).mean()  # 0 is the code of class 1
        assert (predicted == view.model.classes[view.proba.argmax(axis=1)]).all()
        return view.pool[:n]

    assert last_score(NUMBERS, GRADE, LR(class_weight={1: 200}), spy, 3, initial=60) < 0.7


@pytest.mark.parametrize(
    "learner",
    [
        LR(class_weight={1: 20}),
        LGBMClassifier(n_estimators=5, class_weight={1: 20}),
        GaussianNB(priors=[0.2, 0.4, 0.4]),
        XGBClassifier(n_estimators=5),
    ],
    ids=name_of,
)
def test_a_class_need_not_have_been_seen(learner):
    table = NUMBERS.assign(y=GRADE.where((GRADE > 1) & (GRADE.index < 40)))
    assert len(fbal.suggest(table, "y", 9, 2, learner=learner)) == 2
    assert last_score(NUMBERS, GRADE, learner, budget=3, initial=2, seeds=3) > 0.1


def test_probabilities_follow_classes_that_sort_in_another_order():
    y = GRADE.map({1: "9", 2: "10", 3: "other"})
    for learner in LR(), ensemble.RandomForestClassifier(10):
        model = fbal.fit(NUMBERS.assign(y=y), "y", learner=learner)
        assert (model.predict_proba(NUMBERS).idxmax(axis=1) == y).mean() > 0.7

    def spy(view, n):
        assert (view.model.votes(view.pool).argmax(axis=1) == view.proba.argmax(axis=1)).all()
        return view.pool[:n]

    fbal.suggest(known(NUMBERS, y, 99), "y", 9, learner=learner, strategy=spy)


PICKER = by_column((StandardScaler(), ["ph"]), (OneHotEncoder(), ["soil"]))


@pytest.mark.parametrize(
    "learner",
    [
        make_pipeline(PICKER, LR()),
        make_pipeline(by_column((StandardScaler(), [3]), (OneHotEncoder(), [1])), LR()),
        make_pipeline(by_column((Binarizer(threshold=7), slice(3, 4))), LR()),
        make_pipeline(by_column((StandardScaler(), make_column_selector("^p"))), LR()),
        make_pipeline(FunctionTransformer(lambda table: np.log(table[["ph"]])), LR(C=99)),
        GridSearchCV(make_pipeline(PICKER, LR()), {"logisticregression__C": [1, 9]}, cv=2),
        ensemble.VotingClassifier([("one", make_pipeline(PICKER, LR()))], voting="soft"),
        Threshold(),
    ],
    ids=name_of,
)
def test_a_pipeline_gets_the_users_own_columns(learner):
    model = fbal.fit(known(X, KIND, 80), "y", learner=learner)
    reference = clone(learner).fit(X[:80], KIND[:80])
    assert model.predict(X[X.columns[::-1]]).tolist() == reference.predict(X).tolist()
    assert last_score(X, KIND, learner, "random", initial=3) > 0.7


def test_a_column_that_is_left_out_does_not_pass_through():
    table = known(NUMBERS, KIND, 80)
    learner = make_pipeline(by_column((StandardScaler(), ["ph"]), remainder="passthrough"), LR())
    leaky = table.assign(after=table.y.map({"lime": 1, "acid": 0}), secret=KIND == "lime")
    model = fbal.fit(leaky, "y", learner=learner, ignore="secret")
    np.testing.assert_allclose(
        model.predict_proba(NUMBERS),
        fbal.fit(table, "y", learner=learner).predict_proba(NUMBERS),
        atol=0.02,
    )


@pytest.mark.parametrize(
    "learner",
    [
        ensemble.HistGradientBoostingRegressor(max_iter=9, monotonic_cst={"ph": -1}),
        ensemble.HistGradientBoostingRegressor(
            max_iter=9, monotonic_cst=[0, 0, 0, -1, 0], categorical_features=["soil"]
        ),
        ensemble.RandomForestRegressor(9, monotonic_cst=[0, 0, 0, -1, 0]),
        XGBRegressor(n_estimators=9, monotone_constraints={"ph": -1}),
        XGBRegressor(n_estimators=9, monotone_constraints="(0,0,0,-1,0)"),
        LGBMRegressor(n_estimators=9, monotone_constraints=[0, 0, 0, -1, 0]),
        GridSearchCV(XGBRegressor(n_estimators=9), {"monotone_constraints": [{"ph": -1}]}, cv=2),
    ],
    ids=name_of,
)
def test_a_constraint_reaches_the_column_that_it_names(learner):
    model = fbal.fit(X.assign(y=AMOUNT), "y", learner=learner)
    assert (
        model.predict(X.assign(ph=9)) <= model.predict(X.assign(ph=5))
    ).all()  # against the data
    gain = model.predict(X.assign(soil="loam")) - model.predict(X.assign(soil="clay"))
    assert gain.mean() > 0.3
    assert np.isfinite(model.predict(X.assign(soil="peat"))).all()


@pytest.mark.parametrize(
    "learner",
    [MultinomialNB(), make_pipeline(KNNImputer(), Binarizer(threshold=7), LR())],
    ids=name_of,
)
def test_counts_and_pipelines_get_the_users_units_and_gaps(learner):
    table = (
        NUMBERS if isinstance(learner, MultinomialNB) else NUMBERS.mask(RNG.random((240, 2)) < 0.1)
    )
    model = fbal.fit(table.assign(y=KIND), "y", learner=learner)
    reference = clone(learner).fit(table, KIND)
    np.testing.assert_allclose(model.predict_proba(table), reference.predict_proba(table))


@pytest.mark.parametrize(
    ("learner", "y"),
    [
        (XGBClassifier(n_estimators=9), GRADE),
        (XGBClassifier(n_estimators=9), KIND),
        (XGBRegressor(n_estimators=9), AMOUNT),
        (LGBMClassifier(n_estimators=30, min_child_samples=3), GRADE),
        (LGBMRegressor(n_estimators=30, min_child_samples=3), AMOUNT),
    ],
    ids=lambda value: type(value).__name__,
)
def test_xgboost_and_lightgbm(learner, y, capfd):
    assert last_score(X, y, learner) > 0.6
    assert len(fbal.suggest(known(X, y, 30), "y", 9, 2, learner=learner)) == 2
    model = copy.deepcopy(fbal.fit(known(X, y, 120), "y", learner=learner))
    assert (model.predict(X) == y).mean() > 0.7 if model.classes else model.predict(X).corr(y) > 0.8
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("learner", "y"),
    [
        (KNeighborsClassifier(), KIND),
        (KNeighborsRegressor(), AMOUNT),
        (CalibratedClassifierCV(SVC()), KIND),
        (GridSearchCV(LR(), {"C": [1, 9]}), KIND),
        (LassoCV(), AMOUNT),
        (QuadraticDiscriminantAnalysis(), KIND),
        (LinearDiscriminantAnalysis(), KIND),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_learner_that_needs_more_labels_gets_them(learner, y):
    table = NUMBERS.assign(y=y[[AMOUNT.idxmin(), AMOUNT.idxmax()]])
    with pytest.warns(TableNote, match="cannot be fitted to the labels so far"):
        assert len(fbal.suggest(table, "y", 9, 2, learner=learner)) == 2
    with pytest.raises(ValueError, match=r"needs more labels|only 1 sample"):
        fbal.fit(table, "y", learner=learner)
    assert last_score(NUMBERS, y, learner, initial=2) > 0.5


@pytest.mark.parametrize("learner", [LR(C=-1), KNeighborsClassifier(metric="nearest")], ids=name_of)
def test_a_faulty_learner_is_not_taken_for_one_that_lacks_labels(learner):
    with pytest.raises(ValueError, match="parameter of"):
        fbal.suggest(known(NUMBERS, KIND, 20), "y", 9, learner=learner)
    with pytest.raises(ValueError, match="parameter of"):
        last_score(NUMBERS, KIND, learner)


def spread_of_members(bag, rows):
    pairs = zip(bag.estimators_, bag.estimators_features_, strict=True)
    return np.std([member.predict(rows[:, columns]) for member, columns in pairs], axis=0)


@pytest.mark.parametrize(
    ("learner", "spread"),
    [
        (GaussianProcessRegressor(), lambda own, rows: own.predict(rows, return_std=True)[1]),
        (
            make_pipeline(StandardScaler(), BayesianRidge()),
            lambda own, rows: own.predict(rows, return_std=True)[1],
        ),
        (
            TransformedTargetRegressor(BayesianRidge(), func=np.log, inverse_func=np.exp),
            lambda own, rows: own.regressor_.predict(rows, return_std=True)[1],
        ),
        (ensemble.BaggingRegressor(BayesianRidge(), max_features=1), spread_of_members),
        (
            ensemble.ExtraTreesRegressor(20),
            lambda own, rows: np.std([tree.predict(rows) for tree in own.estimators_], axis=0),
        ),
    ],
    ids=["process", "pipeline", "log label", "bagging", "extra trees"],
)
@pytest.mark.parametrize("unit", [1e-3, 1e6])
def test_a_regressor_is_asked_for_its_own_uncertainty(learner, spread, unit):
    rows = StandardScaler().fit_transform(NUMBERS)
    model = bind(learner, rows, 0).add(np.arange(20), unit * AMOUNT[:20])
    ours, theirs = model.uncertainty(np.arange(240))[1], spread(model.estimator, rows) ** 2
    np.testing.assert_allclose(ours / ours.max(), theirs / theirs.max(), atol=1e-6)
    assert ours.max() > 1e-3  # far above the rounding that makes ties


def test_by_default_suggest_follows_the_learners_uncertainty():
    class Worried(BayesianRidge):
        def predict(self, X, return_std=False):
            return (X[:, 0], 1.0 * (X[:, 1] > 1.5)) if return_std else X[:, 0]

    rows = fbal.suggest(known(NUMBERS, AMOUNT, 20), "y", 9, 3, learner=Worried())
    assert (NUMBERS.rain[rows] > NUMBERS.rain.quantile(0.85)).all()


@pytest.mark.parametrize("learner", [SVC(), LinearSVC(), RidgeClassifier()], ids=name_of)
def test_a_decision_function_stands_for_probabilities(learner):
    table = known(NUMBERS, KIND, 40)
    scores = fbal.fit(table, "y", learner=learner).estimator.decision_function(
        StandardScaler().fit_transform(NUMBERS)
    )
    row = fbal.suggest(table, "y", 9, learner=learner, strategy="margin")[0]
    assert row == 40 + abs(scores[40:]).argmin()
    area = last_score(NUMBERS, KIND, learner, metric="roc_auc")
    assert area == pytest.approx(roc_auc_score(KIND, scores), abs=0.1)
    assert last_score(NUMBERS, GRADE, learner) > 0.5


def test_a_bagged_classifier_votes_for_itself():
    rows = NUMBERS.to_numpy()
    model = bind(ensemble.BaggingClassifier(), rows, 0).add(np.arange(40), GRADE[:40] - 1)
    votes = np.mean([np.eye(3)[tree.predict(rows)] for tree in model.estimator.estimators_], axis=0)
    np.testing.assert_allclose(model.votes(np.arange(240)), votes)


@pytest.mark.parametrize("strategy", ["uncertainty", "qbc", "herding", "batchbald", "dqn", "pacer"])
@pytest.mark.parametrize(
    "learner",
    [
        make_pipeline(PICKER, LR(class_weight={"lime": 2})),
        XGBClassifier(n_estimators=3),
        KNeighborsClassifier(),
        LinearSVC(),
    ],
    ids=["pipeline", "xgboost", "neighbours", "no probabilities"],
)
def test_every_strategy_takes_every_kind_of_learner(strategy, learner):
    for n_labels in 3, 30:
        table = known(X, KIND, n_labels)
        rows = fbal.suggest(table, "y", 9, 2, learner=learner, strategy=strategy)
        assert table.y[rows].isna().sum() == 2


def test_scikit_activeml_gets_the_users_classes_or_asks_for_a_learner():
    weighted = LR(class_weight={1: 30})
    theirs = from_activeml(UncertaintySampling("margin_sampling"))
    table = known(NUMBERS, GRADE, 40)
    picks = [fbal.suggest(table, "y", 9, learner=weighted, strategy=s) for s in (theirs, "margin")]
    assert picks[0].equals(picks[1])
    pipeline = make_pipeline(PICKER, LR())
    with pytest.raises(ValueError, match="as clf= or reg="):
        last_score(X, KIND, pipeline, theirs)
    given = from_activeml(UncertaintySampling(), clf=SklearnClassifier(LR(), classes=[0, 1]))
    assert last_score(X, KIND, pipeline, given) > 0.7
