# %% [markdown]
# # What does it cost to choose a row?

# %% tags=["remove-input"]
from fbal import book

book.answer()

# %% [markdown]
# This page is the project's benchmark. It checks the first paper's timings, then shows where our
# own speed comes from and where it runs out.
#
# {cite:t}`taguchi2021` time each strategy's query against random sampling (section 5.4, Figure 4).
# Claim **T8** has three parts. Uncertainty sampling is consistently the fastest (**a**). QBC, LAL
# and their network are comparable (**b**). Pre-training the network takes about 20 hours, and LAL
# about one (**c**).

# %% tags=["parameters"]
datasets = ["google", "tripadvisor", "wine-white", "wine-red", "car", "adult"]  # the paper's
unseen = ["mushroom", "nursery", "phoneme", "magic", "spambase", "satimage"]  # not tuned on
libraries = ["intelex", "XGBoost", "LightGBM"]  # timed beside scikit-learn, if installed
budget = 100  # labels in a timed run
trees = 500  # in every forest
seeds = 5  # for each set: of the timed queries, and times three of the two-core test
episodes = 100  # of timed pre-training
rows = 10_000  # in the usual generated pool; the corners and the scaling multiply it
oracle_pool = 25  # the oracle tries every five of these rows
retime = False  # True times it all on your machine, in 5 to 10 minutes; keep it idle

# %% tags=["hide-input"]
import importlib.util
import os
import platform
import subprocess
import sys
import time
import tracemalloc
from dataclasses import replace
from functools import cache, partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import fbal
from fbal.book import Store, read_results
from fbal.datasets import default_sizes, default_split
from fbal.lab import colours, count_subsets, interval, subset_scores
from fbal.learners import bind
from fbal.loop import play
from fbal.methods import batchbald, resolve

LIBRARIES = {"intelex": "sklearnex", "XGBoost": "xgboost", "LightGBM": "lightgbm"}
book.check_parameters()
book.check_sets(datasets=datasets, unseen=unseen)
book.check_counts(budget=budget, trees=trees, seeds=seeds, episodes=episodes)
book.check_counts(100, rows=rows)
subsets = count_subsets(oracle_pool, 5)
if unknown := set(libraries) - LIBRARIES.keys():
    raise ValueError(f"libraries takes some of {list(LIBRARIES)}, not {sorted(unknown)}.")

# %% [markdown]
# ## How things are timed
#
# A time means little on another machine, so every speed here is a ratio of two things timed in one
# run. The timings are stored with the processor's name. Each also records one exact `result`, which
# the tests recompute, so a timing cannot outlive the behaviour that it measured. The ratios too
# depend on the processor: [the status page](../book/status.md) has them for a slower one. If you
# change a parameter, only what depends on it is timed again, unless you set `retime`.


# %% tags=["hide-input"]
def machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    flags = " ".join(lines).split()
    vectors = " with AVX-512" if "avx512f" in flags else " with AVX2" if "avx2" in flags else ""
    return f"{names[0] if names else platform.machine()}{vectors}, {os.cpu_count()} cores"


def seconds_of(work, clock=time.perf_counter):
    start = clock()
    work()
    return clock() - start


def timed(table, function, jobs, **quickly):
    """Run the jobs in turn, or read them. `quickly` shrinks a job but keeps its `result`."""

    def check(job, record):
        fresh = pd.DataFrame(function(**job | quickly))
        np.testing.assert_allclose(fresh.result[0], record.result[0])

    if retime:
        found = {name: pd.DataFrame(function(**job)) for name, job in jobs.items()}
    else:
        found = dict(Store(f"cost_{table}").run(function, jobs, n_jobs=1, check=check))
    return pd.concat([found[name] for name in jobs], ignore_index=True)


def start_run(dataset, learner, budget, seed=0, initial=None, strategy="dqn"):
    """The data, its split, and the loop's steps, not yet taken."""
    data = fbal.load(dataset) if isinstance(dataset, str) else dataset
    split = default_split(data, seed, initial=initial)
    if budget > len(split.pool):
        raise ValueError(f"{data.name} has a pool of {len(split.pool)}: lower the budget.")
    return data, split, play(data, split, resolve(strategy), budget, learner=learner, seed=seed)


# %% [markdown]
# ## The paper's Figure 4: time for one query
#
# A query starts with the forest already fitted, and ends when a row is chosen. So it includes
# predicting the pool. Its time depends on how the strategy is coded, so T8 is judged on the steps
# that the authors' code takes (commit 551ab92), on scikit-learn's forest. That code holds no timer,
# so where a query starts and ends is our reading of section 5.4.
#
# Their uncertainty sampling calls `predict_proba`. Their QBC asks each tree for its predictions,
# turns them into a pandas table of zeros and ones, and adds the tables. Their LAL and their network
# need both of those, and the state. Here are the same steps in our own code.


# %%
def top_probability(forest, pool):
    return forest.predict_proba(pool).max(axis=1)


def top_vote_share(forest, pool):
    tables = (pd.get_dummies(tree.predict(pool), dtype=np.uint8) for tree in forest.estimators_)
    return sum(tables).max(axis=1).fillna(0).to_numpy() / len(forest.estimators_)


def state_and_actions(forest, known, pool):
    shares = PCA(min(6, *known.shape)).fit(known).explained_variance_ratio_
    grown = [tree.tree_ for tree in forest.estimators_]
    sizes = [(t.node_count, sum(t.children_left > 0), sum(t.children_right > 0)) for t in grown]
    state = np.concatenate([[forest.oob_score_], shares, np.mean(sizes, axis=0)])
    return state, np.column_stack([top_probability(forest, pool), top_vote_share(forest, pool)])


# %% [markdown]
# Their LAL then scores every row with a regression forest of 500 trees, ten deep. Only its time
# matters here, so ours has that size and is fitted to noise. Their network is one pass through a
# few small layers, which we leave out, and then takes the row nearest to a point. We also time this
# book's own strategies, on scikit-learn's forest and on fbal's.


# %% tags=["hide-input"]
PAPER = ["uncertainty", "qbc", "lal", "dqn"]
QUERIED = ["random", *PAPER, "margin", "dqn-released", "herding"]
AUTHORS, LIBRARY, OURS = "The authors' steps", "Ours, on scikit-learn", "Ours, on fbal's forest"
LAL_INPUTS = 12  # the ten numbers of the state, and a row's two


@cache
def gain_regressor(trees):
    noise = np.random.default_rng(0).random((1000, LAL_INPUTS + 1))
    regressor = RandomForestRegressor(trees, max_depth=10, max_features=1, random_state=0)
    return regressor.fit(noise[:, 1:], noise[:, 0])


def authors_query(name, view, regressor):
    forest, pool = view.learner, view.X[view.pool]
    if name == "random":
        return resolve(name)(view, 1)
    if name == "uncertainty":
        return top_probability(forest, pool).argmin()
    if name == "qbc":
        return top_vote_share(forest, pool).argmax()
    state, actions = state_and_actions(forest, view.X[view.labelled], pool)
    if name == "dqn":
        return np.square(actions).sum(axis=1).argmin()
    states = np.tile(np.resize(state, LAL_INPUTS - 2), (len(pool), 1))
    return regressor.predict(np.column_stack([actions, states])).argmin()


def time_queries(dataset, seed, trees, code, strategies):
    """Each strategy's query, after the paper's starting labels and 50 more."""
    data = fbal.load(dataset)
    options = {"seed": seed, "initial": default_sizes(data)[0] + 50}
    if code == OURS:  # the mean from the second step on, as it only updates its predictions
        runs = (start_run(data, fbal.Forest(trees), 11, **options, strategy=s) for s in strategies)
        steps = [list(run[2]) for run in runs]
        first, times = steps[0][0], [np.mean([s.seconds for s in run[2:]]) for run in steps]
    else:
        forest = RandomForestClassifier(trees, max_depth=6, oob_score=code == AUTHORS)
        first, times = next(start_run(data, forest, 1, **options)[2]), []
        for name in strategies:
            view = replace(first.view)  # no strategy finds `proba` cached by another
            if code == AUTHORS:
                query = partial(authors_query, name, view, gain_regressor(trees))
            else:
                query = partial(resolve(name), view, 1)
            times.append(seconds_of(query))
    about = {"dataset": dataset, "seed": seed, "code": code, "result": first.score}
    return about | {"strategy": strategies, "seconds": times}


coded = {AUTHORS: ["random", *PAPER], LIBRARY: ["random", *PAPER], OURS: QUERIED}
for code, strategies in coded.items():
    time_queries("car", 0, 30, code, strategies)  # loads the compiled code
jobs = {
    (name, seed, code): {"dataset": name, "seed": seed, "trees": trees, "code": code}
    | {"strategies": strategies}
    for code, strategies in coded.items()
    for name in datasets
    for seed in range(seeds)
}
queries = timed("queries", time_queries, jobs, strategies=["random"])
logs = np.log(
    queries.pivot(index=["code", "dataset", "seed"], columns="strategy", values="seconds")
)

# %% [markdown]
# **The rules.** Each set is judged alone, from 95% intervals for the ratio of two queries' times,
# paired by seed.
#
# - **T8a** holds on a set if QBC, LAL and the network each take longer than uncertainty sampling.
#   It fails if one of them does not, and is shown to take less than 1.1 times as long.
# - **T8b** holds on a set if each pair of those three is within a factor of two. It fails if a pair
#   is shown to be further apart.
#
# To show a failure, an interval is widened for all of the claim's comparisons. A claim is
# reproduced if it holds on every set, and partly if on some. If it holds on none and fails on one,
# it is not reproduced.

# %% tags=["hide-input"]
figure, axes = book.subplots(height=3.8)
for (code, colour), marker, shift in zip(
    colours(coded).items(), "osD", (-0.22, 0, 0.22), strict=True
):
    by_set = [logs.loc[code, name] for name in datasets]
    estimates = {
        name: 1000 * np.exp(interval(*(times[name] for times in by_set))) for name in QUERIED
    }
    series = {"marker": marker, "shift": shift, "label": code, "reference": None}
    book.interval_chart(axes, estimates, colour, **series)
axes.set(xscale="log", xlabel="Time for one query (ms)")
book.legend(figure, columns=2)
book.figure(
    figure,
    caption="Time for one query. Dots are geometric means over the sets, "
    "and bars 95% intervals over seeds.",
    alt="A dot plot of each strategy's query time, on a log scale: by "
    "the authors' steps, by ours on scikit-learn's forest, and by ours on fbal's forest.",
)

# %% tags=["remove-input"]
usual = 1000 * np.exp(logs.groupby("code").mean()).loc[list(coded), ["random", *PAPER]]
usual = usual.rename_axis(index=None, columns=None)
book.table(usual.T, caption="Milliseconds for one query: geometric means over the sets.", digits=3)
book.say(f"""
    By the authors' steps, the network's query takes {usual.dqn[AUTHORS]:.0f} ms. Ours takes
    {usual.dqn[LIBRARY]:.0f} ms on scikit-learn's forest and {usual.dqn[OURS]:.1f} ms on fbal's.
    Our random sampling takes {usual.random[LIBRARY]:.3f} ms beside scikit-learn's forest and
    {usual.random[OURS]:.3f} ms beside fbal's; in the first column it also copies the pool. Most of
    any other query is spent asking the trees about the pool, so these times say as much about the
    code as about the strategies. QBC takes {usual.qbc[AUTHORS] / usual.uncertainty[AUTHORS]:.1f}
    times as long as uncertainty sampling by the authors' steps, and
    {usual.qbc[LIBRARY] / usual.uncertainty[LIBRARY]:.1f} times by ours on the same kind of forest.
""")


# %% tags=["hide-input"]
def judge_pairs(pairs, claimed, factor):
    """The finding on each set, and each pair's ratio there."""
    findings, ratios = {}, {}
    for name in datasets:
        times, tests = logs.loc[AUTHORS, name], []
        for first, second in pairs:
            log_ratios, margin = times[first] - times[second], np.log(factor)
            alone = book.judge(interval(log_ratios), claimed, margin)
            widened = interval(log_ratios, comparisons=len(pairs) * len(datasets))
            together = book.judge(widened, claimed, margin)
            tests.append(book.finding(holds=alone == "holds", fails=together == "fails"))
            ratios.setdefault(f"{first} ÷ {second}", {})[name] = np.exp(log_ratios.mean())
        findings[name] = book.all_of(tests)
    return pd.Series(findings), pd.DataFrame(ratios)


fastest_on, longer = judge_pairs([(name, "uncertainty") for name in PAPER[1:]], "better", 1.1)
alike_on, apart = judge_pairs(list(combinations(PAPER[1:], 2)), "comparable", 2)

# %% tags=["remove-input"]
book.table(
    pd.concat(
        [longer.round(1), fastest_on.rename("T8a"), apart.round(1), alike_on.rename("T8b")], axis=1
    ).T,
    caption="Ratios of query times by the authors' steps, and what the rules find on each set.",
    digits=1,
)
outcomes = book.roll_up(fastest_on), book.roll_up(alike_on)
of_sets = f"of {book.plural(len(datasets), 'set')}"
book.verdict(
    "T8a",
    outcomes[0],
    paper="Uncertainty sampling is consistently the fastest query.",
    ours=f"That holds on {(fastest_on == 'holds').sum()} {of_sets}. QBC, LAL and the network take "
    f"{longer.min().min():.1f} to {longer.max().max():.1f} times as long.",
)
book.verdict(
    "T8b",
    outcomes[1],
    paper="The queries of QBC, LAL and the network take comparable times.",
    ours=f"They are within a factor of two on {(alike_on == 'holds').sum()} {of_sets}, and further "
    f"apart on {(alike_on == 'fails').sum()}. The widest ratio is "
    f"{np.exp(np.log(apart).abs().max().max()):.1f}.",
)
book.verdict(
    "T8c",
    "untestable",
    paper="Pre-training takes about 20 hours for the network, and about one for LAL.",
    ours="Those are hours on the authors' Core i7-4712MQ, with the libraries of their day. A time "
    "on another machine can neither confirm nor refute them.",
)

# %% [markdown]
# ## Why a step is cheap here
#
# A library forest starts over at every label. Ours does not. Each row's bootstrap weight and each
# node's features come from a hash, so a tree depends only on *which* rows are labelled. A new
# label then follows one path, in the 63% of the trees that draw it. A node whose rows are the same
# as before is kept, with all that lies below it. Only the pool rows under a changed node get new
# votes. The result is exactly the forest that a fresh fit gives, and a property test holds it to
# that. Here it is on 100 labels, given one at a time and then all at once, in another order.

# %%
car = fbal.load("car")
everything = np.arange(len(car.y))
labelled = np.random.default_rng(0).permutation(everything)[:100]
updated = blank = bind(fbal.Forest(trees), car.matrix, seed=0)
for row in labelled:
    updated = updated.add([row], car.target[[row]])
fresh = blank.add(labelled[::-1], car.target[labelled[::-1]])
same = np.array_equal(updated.proba(everything), fresh.proba(everything))
book.record(update_is_fresh_fit=same)
same

# %% [markdown]
# ## A whole step, against library forests
#
# Our step is the DQN's: update the forest, compute the state and every pool row's action, choose,
# and score the test rows. It is averaged over a whole run. The libraries do less: they fit and
# predict, on the rows that were labelled a quarter, half and three quarters of the way through.
# All use one core, and we count its processor time. The goal is 100 times scikit-learn's speed and
# 10 times the fastest library's.


# %% tags=["hide-input"]
def library_forest(name, trees, depth, n_features):
    """Each library's random forest, set to grow the same kind of tree on one core."""
    shared = {"n_estimators": trees, "max_depth": depth, "n_jobs": 1, "random_state": 0}
    if name == "scikit-learn":
        return RandomForestClassifier(**shared)
    if importlib.util.find_spec(LIBRARIES[name]) is None:
        return None
    if name == "intelex":
        return importlib.import_module("sklearnex.ensemble").RandomForestClassifier(**shared)
    module, share = importlib.import_module(LIBRARIES[name]), n_features**-0.5
    shared |= {"max_depth": depth or 0, "subsample": 0.632, "min_child_weight": 1e-3}
    if name == "XGBoost":
        return module.XGBRFClassifier(**shared, colsample_bynode=share)
    small = {"min_child_samples": 1, "min_data_in_bin": 1, "num_leaves": 2 ** min(depth or 9, 9)}
    forest = {"boosting_type": "rf", "subsample_freq": 1, "feature_fraction_bynode": share}
    return module.LGBMClassifier(**shared, **small, **forest, verbose=-1)


def time_step(case, dataset, initial, depth, trees, budget, libraries):
    """Milliseconds for a step: ours, and each installed library's fit and predictions."""
    with threadpool_limits(1):
        data, split, loop = start_run(dataset, fbal.Forest(trees, depth), budget, initial=initial)
        steps = [next(loop)]
        line = {"fbal": 1000 * seconds_of(lambda: steps.extend(loop), time.process_time) / budget}
        X_test = data.matrix[split.test].astype(np.float32)
        for name in libraries:
            forest, times = library_forest(name, trees, depth, data.X.shape[1]), []
            for quarter in (1, 2, 3) if forest is not None else ():
                view = steps[max(1, quarter * budget // 4)].view
                X, y = view.X.astype(np.float32), np.unique(view.y, return_inverse=True)[1]
                known, pool, start = X[view.labelled], X[view.pool], time.process_time()
                forest.fit(known, y).predict_proba(pool), forest.predict(X_test)
                times.append(1000 * (time.process_time() - start))
                if times[-1] > 2 * line.get("scikit-learn", np.inf):
                    break  # far from the fastest, and later fits only get slower
            line[name] = np.median(times) if times else np.nan
    return [{"case": case, "machine": machine(), "result": steps[1].score} | line]


def generated(pool=rows, features=10, classes=5, initial=100):
    shape = {"n_informative": 8, "n_redundant": 0, "n_classes": classes}
    X, y = make_classification(initial + pool + 1000, features, **shape, random_state=0)
    return fbal.Dataset(X.round(4), y, "generated", "classification", initial, 1000, coded=True)


# %%
cases = {name: (name, None, 6) for name in datasets} | {"synthetic-a": ("synthetic-a", 500, 6)}
cases |= {name: (name, 10, 6) for name in unseen}
small_pool = max(rows // 20, budget)
corners = {
    "usual": (generated(), None, 6),
    "1,000 labels": (generated(initial=1000), None, 6),
    "25 classes": (generated(classes=25), None, 6),
    "100 features": (generated(features=100), None, 6),
    "51 features, 6 classes": (generated(features=51, classes=6, initial=200), None, 6),
    "depth 14": (generated(), None, 14),
    "no depth limit": (generated(), None, None),
    f"pool of {small_pool:,}": (generated(small_pool), None, 6),
    f"pool of {5 * rows:,}": (generated(5 * rows), None, 6),
}
everyone = {"trees": trees, "budget": budget, "libraries": ["scikit-learn", *libraries]}
jobs = {
    case: {"case": case, "dataset": data, "initial": initial, "depth": depth} | everyone
    for case, (data, initial, depth) in (cases | corners).items()
}
steps = timed("steps", time_step, jobs, budget=1, libraries=[]).set_index("case")

# %% tags=["remove-input"]
names = ["scikit-learn", *libraries]
speed = steps[names].div(steps.fbal, axis=0)
absent = [name for name in names if speed[name].isna().any()]
as_published = (trees, budget, rows) == (500, 100, 10_000)  # a ratio holds for its own sizes only
if absent and as_published and (path := Store("cost_steps").path).exists():
    published = read_results(path).set_index("case")
    speed = speed.fillna(published[names].div(published.fbal, axis=0))
if absent:
    book.say(f"""
        Not installed: {", ".join(absent)}. Their ratios come from the published run where it has
        the same case at the same sizes. Elsewhere the fastest library is unknown.
    """)
fastest = speed.min(axis=1, skipna=False)

# %%
figure, axes = book.subplots(height=1.4 + 0.24 * len(speed))
for (name, colour), marker in zip(colours(names).items(), "osD^", strict=False):
    book.dot_chart(axes, speed[name], colour, marker=marker, label=name, reference=None)
for goal in (10, 100):
    book.reference_line(axes, x=goal)
for edge in (len(datasets) + 1, len(cases)):
    axes.axhline(edge - 0.5, color="0.6", lw=0.8)
axes.set(xscale="log", xlabel="Library's time ÷ fbal's")
book.legend(figure)
book.figure(
    figure,
    caption="How many times as fast our step is. From the top: the paper's sets, sets that the "
    "code was not tuned on, and corners of a generated table. Dashed lines mark the two goals.",
    alt="A dot plot of each library's step time divided by fbal's, by table, on a log scale.",
)

# %% tags=["remove-input"]
summary = pd.DataFrame(
    {"fbal (ms)": steps.fbal, "scikit-learn (ms)": steps["scikit-learn"]}
    | {"× scikit-learn": speed["scikit-learn"], "× fastest library": fastest}
)
machines = "; and on ".join(steps.machine.unique())
book.table(summary, caption=f"One step, at {trees} trees, on {machines}.", digits=1)
sets, edge = summary.loc[list(cases)], summary.loc[list(corners)]
book.say(f"""
    The corners vary one thing at a time from a table of {rows:,} pool rows, 10 features, 5 classes
    and 100 starting labels. The one with 51 features and 6 classes also starts from 200 labels.
    XGBoost and LightGBM grow one forest for each class when there are more than two.
""")
goals = [("× scikit-learn", "scikit-learn", 100), ("× fastest library", "the fastest library", 10)]
for column, rival, goal in goals:
    if len(known := sets[column].dropna()):
        short = ", ".join(known.index[known < goal])
        book.say(f"""
            Against {rival}, a step on the named sets is {known.min():.1f} to {known.max():.1f}
            times as fast. The goal of {goal} is {f"missed on {short}" if short else "met on all"}.
            It is met on {(edge[column] >= goal).sum()} of the {len(edge)} corners.
            The worst corner is **{edge[column].idxmin()}**, at {edge[column].min():.1f} times.
        """)
book.record(
    step_low=sets["× scikit-learn"].min(),
    step_high=sets["× scikit-learn"].max(),
    step_fastest=sets["× fastest library"].min(),
    corner_low=edge["× scikit-learn"].min(),
    step_results=steps.result.to_dict(),
)

# %% [markdown]
# ## Is it the same forest?
#
# Speed is no use if the model is worse. Ours bins each feature into at most 255 values and draws
# Poisson weights, so it is not scikit-learn's forest to the digit. Here both are fitted on the same
# random rows of each set above, at three sizes.


# %% tags=["hide-input"]
def likeness(dataset, size, depth, seed, trees):
    data = fbal.load(dataset)
    split = default_split(data, seed, initial=size)
    known, X = (data.matrix[split.initial], data.target[split.initial]), data.matrix[split.test]
    ours = fbal.Forest(trees, depth, seed).fit(*known)
    theirs = RandomForestClassifier(trees, max_depth=depth, oob_score=True, random_state=seed)
    proba, y = [ours.predict_proba(X), theirs.fit(*known).predict_proba(X)], data.target[split.test]
    accuracy = [np.mean(ours.classes_[p.argmax(axis=1)] == y) for p in proba]
    nodes = np.mean([tree.tree_.node_count for tree in theirs.estimators_])
    differences = {
        "Accuracy (points)": 100 * (accuracy[0] - accuracy[1]),
        "Out-of-bag accuracy (points)": 100 * (ours.oob_score_ - theirs.oob_score_),
        "Nodes in a tree (%)": 100 * (ours.trees_.shape()[0] / nodes - 1),
        "A probability, absolute (points)": 100 * np.abs(proba[0] - proba[1]).mean(),
    }
    return [differences]


sizes = [(20, 6), (100, 6), (400, None)]
fits = [
    {"dataset": name, "size": size, "depth": depth, "seed": 3 * place + index, "trees": trees}
    for place, name in enumerate(cases)
    for index, (size, depth) in enumerate(sizes)
]
gaps = Store("cost_likeness").map(likeness, fits)
gaps = pd.DataFrame({k: interval(v) for k, v in gaps.items()}, index=["mean", "low", "high"]).T
book.table(gaps, caption=f"Ours less scikit-learn's, with 95% intervals over {len(fits)} fits.")
book.record(accuracy_gap=gaps["mean"].iloc[0])

# %% [markdown]
# ## How time and memory grow
#
# We take the usual generated table and multiply one of its sizes by up to ten. Memory is the peak
# that a run allocates, the spare room for new nodes included.


# %% tags=["hide-input"]
def time_scaling(size, factor, dataset, trees, budget):
    loop = start_run(dataset, fbal.Forest(trees), budget)[2]
    tracemalloc.start()
    result = [step.score for step in loop][1]
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    loop = start_run(dataset, fbal.Forest(trees), budget)[2]  # again, as tracing slows it
    next(loop)
    step = 1000 * seconds_of(lambda: [step.score for step in loop], time.process_time) / budget
    return [{"size": size, "factor": factor, "ms": step, "MB": peak, "result": result}]


jobs = {
    (size, k): {"size": size, "factor": k, "dataset": data, "trees": trees, "budget": budget}
    for k in (1, 3, 10)
    for size, data in {
        "pool": generated(k * rows),
        "labels": generated(initial=k * 100),
        "classes": generated(classes=k * 5),
    }.items()
}
scaling = timed("scaling", time_scaling, jobs, budget=1)

# %%
figure, panels = book.subplots(1, 2)
for axes, (column, label) in zip(
    panels, [("ms", "Time for a step (ms)"), ("MB", "Peak memory (MB)")], strict=True
):
    for size, colour in colours(scaling["size"].unique()).items():
        line = scaling[scaling["size"] == size]
        axes.plot(line.factor, line[column], "o-", color=colour, label=size)
    axes.set(xlabel="Times the usual size", ylabel=label, xticks=[1, 3, 10], ylim=(0, None))
book.legend(figure)
book.figure(
    figure,
    caption="A step's time and a run's memory as the pool, the labels or the classes grow.",
    alt="Two line charts: time and memory against one, three and ten times the usual size.",
)

# %% tags=["remove-input"]
ends = scaling.set_index(["factor", "size"])[["ms", "MB"]]
growth = ends.loc[10] / ends.loc[1]
book.say(
    " ".join(
        f"Ten times the {size} takes {line.ms:.1f}× the time and {line.MB:.1f}× the memory."
        for size, line in growth.iterrows()
    )
    + (" Nothing grows faster than its input." if growth.max().max() <= 10 else "")
)

# %% [markdown]
# ## Whole jobs
#
# What matters in the end is how long you wait. Pre-training is timed on a short run with all cores,
# beside one core's scikit-learn refits on the same kind of episode. The two-core test runs the same
# `compare` twice, with its workers already started. The last row starts a new Python process.


# %% tags=["hide-input"]
def job_line(job, seconds, result, reference=np.nan, memory=np.nan):
    return [
        {"job": job, "seconds": seconds, "reference": reference, "GB": memory, "result": result}
    ]


def time_pretraining(episodes, budget, trees, refits):
    options = {"episodes": episodes, "budget": budget, "learner": fbal.Forest(trees)}
    fbal.pretrain("dqn", **options | {"episodes": 2, "budget": 1}, progress=False)  # starts workers
    start = time.perf_counter()
    policy = fbal.pretrain("dqn", **options, progress=False)
    seconds, family = time.perf_counter() - start, psutil.Process()
    memory = sum(p.memory_info().rss for p in [family, *family.children(recursive=True)]) / 1e9
    sizes = np.quantile(policy.history["initial"], (np.arange(refits) + 0.5) / refits).astype(int)
    lines = [
        time_step("", "synthetic-a", int(n) + budget // 2, 6, trees, 1, ["scikit-learn"])
        for n in sizes
    ]
    refit = np.mean([line[0]["scikit-learn"] for line in lines]) / 1000
    result = policy.history["start"][0]
    return job_line("pretrain", seconds, result, refit * episodes * budget, memory)


def time_oracle(dataset, pool, trees):
    data, split, _ = start_run(dataset, None, 5, initial=10)
    split, start = split._replace(pool=split.pool[:pool]), time.perf_counter()
    scores = subset_scores(data, split, 5, fbal.Forest(trees))
    return job_line("oracle", time.perf_counter() - start, scores[0])


def time_cores(seeds, budget, trees):
    call = (["car", "wine-red", "wine-white"], ["margin", "dqn"])
    options, runs, seconds = {"budget": budget, "learner": fbal.Forest(trees)}, {}, {}
    for cores in (1, 2):
        fbal.compare(*call, **options | {"budget": 1}, seeds=2, n_jobs=cores)
        start = time.perf_counter()
        runs[cores] = fbal.compare(*call, **options, seeds=seeds, n_jobs=cores)
        seconds[cores] = time.perf_counter() - start
    pd.testing.assert_frame_equal(*(run.drop(columns="seconds") for run in runs.values()))
    return job_line("cores", seconds[2], runs[2].score[1], seconds[1])


def time_start():
    program = "import fbal; print(fbal.compare('car', 'dqn', seeds=1).score.iloc[-1])"
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", program])
    return job_line("start", time.perf_counter() - start, float(printed))


# %%
sized = {"budget": budget, "trees": trees}
small = "tripadvisor" if "tripadvisor" in datasets else datasets[0]
whole = pd.concat(
    [
        timed(
            "pretraining",
            time_pretraining,
            {0: {"episodes": episodes, "refits": 4} | sized},
            episodes=1,
            budget=1,
            refits=1,
        ),
        timed("cores", time_cores, {0: {"seeds": 3 * seeds} | sized}, seeds=1, budget=1),
        timed(
            "oracle",
            time_oracle,
            {0: {"dataset": small, "pool": oracle_pool, "trees": trees}},
            pool=5,
        ),
        timed("start", time_start, {0: {}}),
    ]
).set_index("job")

# %% tags=["remove-input"]
ratio = whole.reference / whole.seconds
logged = fbal.load_policy("dqn").history
minutes = logged["seconds"].sum() / 60
hours = whole.reference.pretrain / episodes * len(logged["gain"]) * 100 / budget / 3600
book.say(f"""
    | Job | Time | Against |
    |---|--:|---|
    | `pretrain`, {episodes} episodes | {whole.seconds.pretrain:.0f} s | {ratio.pretrain:.0f} times as fast as its refits in scikit-learn; {whole.GB.pretrain:.1f} GB in all processes |
    | `compare` on two cores | {whole.seconds.cores:.0f} s | {ratio.cores:.2f} times as fast as on one, with identical results |
    | All {subsets:,} subsets of an oracle trial | {whole.seconds.oracle:.0f} s | {1000 * whole.seconds.oracle / subsets:.2f} ms a subset |
    | Import, and a first run of `compare` | {whole.seconds.start:.1f} s | the compiled code is cached on disk |

    When it was trained, the shipped `dqn` logged **{minutes:.1f} minutes** for its
    {len(logged["gain"]):,} episodes. At the rate above, scikit-learn's refits alone would take
    {hours:.0f} hours. The very first call after an install also compiles the forest, once.
""")  # noqa: E501
book.record(
    pretraining_minutes=minutes, pretraining_ratio=ratio.pretrain, jobs=whole.result.to_dict()
)

# %% [markdown]
# ## The batch strategies
#
# [BALQ and BatchBALD](balq_mushroom.ipynb) choose three rows at a time for a logistic regression.
# We time a batch of each as the pool grows. Then we give the same 100 posterior samples to our
# BatchBALD and to scikit-activeml's, and check that they pick the same rows.


# %% tags=["hide-input"]
def time_batch(dataset, pool):
    data, split, _ = start_run(dataset, None, 3, initial=30)
    start = next(play(data, split, resolve("random"), 3, batch=3, learner=LogisticRegression()))
    line, view = {"pool": pool, "result": start.score}, start.view
    for name, rule in {name: resolve(name) for name in ("balq", "batchbald")}.items():
        tracemalloc.start()
        rule(replace(view, memo={}), 3)
        line[f"{name} (MB)"] = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        line[f"{name} (ms)"] = 1000 * seconds_of(lambda rule=rule: rule(replace(view, memo={}), 3))
    line["× scikit-activeml"] = np.nan
    if pool <= rows and importlib.util.find_spec("skactiveml"):
        batch_bald = importlib.import_module("skactiveml.pool").batch_bald
        samples, picks = batchbald.posterior(view), []
        theirs = samples.copy().swapaxes(0, 1)  # it clips them in place
        own = seconds_of(lambda: picks.append(batchbald.select(samples, 3, view.rng)))
        other = seconds_of(lambda: picks.append(np.nanargmax(batch_bald(theirs, 3), axis=1)))
        np.testing.assert_array_equal(*picks)
        line["× scikit-activeml"] = other / own
    return [line]


pools = [rows // 10, rows, 10 * rows]
jobs = {n: {"dataset": generated(n, classes=2, initial=30), "pool": n} for n in pools}
with threadpool_limits(1):
    batches = timed("batches", time_batch, jobs).set_index("pool").drop(columns="result")

# %% tags=["remove-input"]
book.table(batches, caption="One batch of three, on a generated table of two classes.", digits=1)
more, lead = batches.iloc[2] / batches.iloc[1], batches["× scikit-activeml"].min()
logged = fbal.load_policy("balq").history
book.say(f"""
    From {pools[1]:,} rows to ten times that, a BALQ batch takes {more["balq (ms)"]:.1f}× the time
    and {more["balq (MB)"]:.1f}× the memory, and a BatchBALD batch {more["batchbald (ms)"]:.1f}× and
    {more["batchbald (MB)"]:.1f}×. The shipped `balq` logged {logged["seconds"].sum() / 60:.0f}
    minutes for its {len(logged["loss"]):,} episodes, by the clock, so with any wait for a core.
    {"" if np.isnan(lead) else f"Our BatchBALD is at least {lead:.1f}× as fast as the other."}
""")
book.answer(f"""
    A whole step of active learning takes {sets["fbal (ms)"].min():.1f} to
    {sets["fbal (ms)"].max():.1f} ms on {book.plural(len(sets), "data set")}. That is at least
    {sets["× scikit-learn"].min():.0f} times as fast as on scikit-learn's forest, and
    {edge["× scikit-learn"].min():.0f} times on the hardest generated table. The paper's
    claim that uncertainty sampling is the fastest query is **{outcomes[0]}**, and its claim that
    the others are comparable is **{outcomes[1]}**.
""")

# %% [markdown]
# ## Try this
#
# `pip install ".[bench]"` adds the three other libraries.
#
# ```bash
# # Time it all on your machine: five to ten minutes
# papermill notebooks/cost.ipynb mine.ipynb -p retime True
# # Time a step on other tables: about a minute
# papermill notebooks/cost.ipynb mine.ipynb -y "unseen: [letter, splice]"
# ```
