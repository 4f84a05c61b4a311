# %% [markdown]
# # Can the first paper's results be replayed to the last digit?

# %% tags=["remove-input"]
from fbal import book

book.answer()

# %% tags=["parameters"]
# Any of the paper's six sets
datasets = ["google", "tripadvisor", "wine-white", "wine-red", "car", "adult-data"]
labels = 100  # to buy in each run, at most 100
other_weights = [5, 6, 7]  # the authors' other result files to explain, beside weight_1
synthetic_splits = 5  # how many of the five splits of Figure 2 to replay

# %% tags=["hide-input"]
import heapq
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd
import seaborn as sns
from sklearn.ensemble import RandomForestClassifier

import fbal
from fbal.book import Store, estimate, plural
from fbal.datasets import entry, published
from fbal.lab import COLOURS, SeededForest, paired_gain

# The sets in the order in which the authors' script runs them, with their names in its files.
FILE_NAMES = {
    "adult-data": "adalt",
    "car": "car",
    "wine-red": "red",
    "wine-white": "white",
    "google": "google",
    "tripadvisor": "trip",
}
SYNTHETIC_NAMES = {"synthetic-1": "test_1", "synthetic-2": "test_2"}
SPLITS = range(1, 6)
LAST_STEP = 99  # the proposed method's files stop here

book.check_parameters()
book.check_sets(datasets=datasets)
book.check_counts(labels=labels)
if not set(datasets) <= set(FILE_NAMES):
    raise ValueError(f"datasets takes the paper's sets: {', '.join(FILE_NAMES)}.")
if labels > 100:
    raise ValueError(f"labels is {labels}, but the authors' files end at 100.")
if synthetic_splits not in range(6):
    raise ValueError(f"synthetic_splits must be from 0 to 5, not {synthetic_splits!r}.")
if not set(other_weights) <= {5, 6, 7}:
    raise ValueError(f"other_weights takes 5, 6 and 7, not {other_weights}.")

# %% [markdown]
# ## The claim
#
# {cite:t}`taguchi2021` train a small network, the *policy*, to choose which row to label next. It
# looks at the state of a random forest and is meant to adapt its choice as the labels come in.
# Their Figure 3 (Section 5.2) compares it with four baselines on six data sets, and finds it
# significantly better on two: Google and Tripadvisor. Their Table 3 (Section 5.3) finds it equal to
# an oracle that tries every choice.
#
# The authors released [their code and its result files][code], "to reproduce the experimental
# results" (footnote 2). That openness is what makes this chapter possible. Other chapters rerun the
# *method*, on new splits. This one asks a narrower question: **exactly which computation gives the
# numbers in those files?**
#
# [code]: https://github.com/dxa0010/FBCA/tree/551ab92678ec380f50fa384ca2655a232de9eba6
#
# ## The idea: an accuracy is a fingerprint
#
# The authors' shuffles are seeded, and so is their forest. Buy the same rows as they did, and you
# get the same accuracy. Buy one other row, and the forest changes, and with it every later choice.
# A guess that gives 99 accuracies in a row is no accident.
#
# The shuffles come first. Their script seeds NumPy with 123, builds the network, which takes eight
# draws, and then shuffles each set five times in turn.


# %%
def shuffles(sets):
    random = np.random.RandomState(123)
    random.randint(10_000_000, size=8)
    return {
        (name, split): random.permutation(entry(name).rows) for name in sets for split in SPLITS
    }


# %% [markdown]
# A shuffled table is cut into the test rows, the rows that start with a label, and the *pool* of
# rows whose labels are for sale.


# %%
class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    test: np.ndarray
    start: np.ndarray
    pool: np.ndarray
    depth: int  # of the forest's trees


def rebuild(dataset, split, sets=FILE_NAMES):
    data = fbal.load(dataset)
    X = data.matrix
    if dataset == "car":  # the authors read doors and persons as numbers, and "more" as 6
        X[:, 2:4] = data.X[["Doors", "Persons"]].astype(str).replace(["5more", "more"], "6")
    if dataset.startswith("synthetic"):  # each of these shuffles has its own seed
        order = np.random.RandomState(split + 1).permutation(len(X))
    else:
        order = shuffles(sets)[dataset.removesuffix("-with-label"), split]
    test, start, pool = np.split(order, [data.test, data.test + data.initial])
    return Problem(X.astype(np.float32), data.target, test, start, pool, data.depth)


# %% [markdown]
# Try it with plain scikit-learn. The authors' baseline files for Car open with 0.6740, the mean
# accuracy of the five splits before any label is bought.

# %%
scores = []
for split in SPLITS:
    X, y, test, start, _, _ = rebuild("car", split)
    forest = RandomForestClassifier(500, max_depth=6, random_state=0).fit(X[start], y[start])
    scores.append(forest.score(X[test], y[test]))
print(f"Five splits: {scores}. Mean: {np.mean(scores):.4f}")

# %% tags=["remove-cell"]
book.record(car_start=np.mean(scores))

# %% [markdown]
# The same four digits, from a scikit-learn that is years newer than theirs. From here on we use
# `SeededForest`. It is this very forest, built by scikit-learn's own tree builder with less
# overhead, and a test holds the two equal bit for bit.


# %%
def fit(problem, bought):
    rows = [*problem.start, *bought]
    return SeededForest(problem.X[rows], problem.y[rows], trees=500, depth=problem.depth)


def accuracy(problem, forest):
    probabilities, _ = forest.predict(problem.X[problem.test])
    return np.mean(forest.classes[probabilities.argmax(axis=1)] == problem.y[problem.test])


# %% [markdown]
# ## Four rules for the next row
#
# The code gives each pool row two numbers. Its **confidence** is the forest's largest class
# probability. Its **agreement** is meant to be the largest share of trees that vote for one class.
# Under the version of pandas that the code pins, the count has two quirks:
#
# - Votes are added as 8-bit integers, so a count starts again from 0 at 256. A unanimous 500 reads
#   as 244, and the largest possible count is 255.
# - If any one tree predicts a class for no pool row, that class drops out for all rows.


# %%
def agreement(predictions):
    """From each tree's class for each row: the largest vote count, as a share of the trees."""
    counts = []
    for label in range(predictions.max() + 1):
        votes = predictions == label
        if votes.any(axis=1).all():
            counts.append(votes.view(np.uint8).sum(axis=0, dtype=np.uint8))  # wraps at 256
    if not counts:
        return np.full(predictions.shape[1], np.nan)  # argmin and argmax then take the first row
    return np.max(counts, axis=0) / len(predictions)


# %% [markdown]
# Two baselines use these numbers directly. Uncertainty sampling takes the row of least confidence.
# Query by committee (QBC) takes the row of *most* agreement, which after the wrap is one with about
# 255 votes of 500: a row on which the trees do disagree.
#
# In the paper, the policy names a point in this plane, and the nearest row is bought (Eq. 12). In
# the code, the network's two outputs are the values of two *actions*. What reaches Eq. 12 is the
# number of the better action, $a = 0$ or $1$, and it stands for both coordinates. The row
# bought is the one that attains
#
# $$
# \min_\text{row}\; (\text{conf.} - a)^2 + (\text{agr.} - a)^2
# $$


# %%
def next_rows(problem, forest, bought):
    pool = problem.pool[~np.isin(problem.pool, bought)]
    probabilities, predictions = forest.predict(problem.X[pool])
    confidence, agreed = probabilities.max(axis=1), agreement(predictions)
    rows = {"uncertainty": pool[confidence.argmin()], "qbc": pool[agreed.argmax()]}
    for action in (0, 1):
        distance = (confidence - action) ** 2 + (agreed - action) ** 2
        rows[f"action {action}"] = pool[distance.argmin()]
    return rows


# %% tags=["hide-input"]
RULE_COLOURS = COLOURS | {"action 0": COLOURS["dqn-released"], "action 1": COLOURS["pacer"]}
example = rebuild("car", 1)
bought = example.pool[:50]
forest = fit(example, bought)
probabilities, predictions = forest.predict(example.X)
plane = np.column_stack([probabilities.max(axis=1), agreement(predictions)])

fig, axes = book.subplots(height=3.2)
x, y = plane[example.pool[50:]].T
sns.scatterplot(x=x, y=y, s=8, color="#BBBBBB", linewidth=0, ax=axes)
for (rule, row), marker in zip(next_rows(example, forest, bought).items(), "s^oD", strict=True):
    axes.plot(*plane[row], marker, color=RULE_COLOURS[rule], markersize=8, label=rule)
axes.set(xlabel="Confidence (largest class probability)", ylabel="Agreement (share of trees)")
book.legend(fig)
book.figure(
    fig,
    caption="The pool of Car's first split after 50 random labels, and each rule's next row.",
    alt="""Pool rows by confidence and agreement. Agreement rises with confidence to about a half,
    drops where the count wraps, and rises again. Action 0 buys a row of low confidence, and action
    1 a row of the highest confidence.""",
)

# %% tags=["remove-cell"]
few = predictions[:, ::43]  # a test holds `agreement` equal to the package's, on these rows
book.record(few_votes=["".join(map(str, row)) for row in few.T], few_agreements=agreement(few))

# %% [markdown]
# The dip in the middle is the wrap. The policy has one decision to make at each step: **action 0
# buys a row that the forest is unsure of, and action 1 a row that it is sure of.** Here action 0
# buys the same row as uncertainty sampling. The trained network was not released, but with two
# actions we can simply try them.
#
# ## What the forest sees
#
# One more detail decides the digits. For the proposed method, the code takes every column but the
# last as the features. On four sets the last column is the label, so that is right. On
# [Google][google] and [Tripadvisor][trip] the label is the *first* column, so it stays among the
# features, in the test rows too. [The baselines][baseline] drop the label by its name.
#
# [trip]: https://github.com/dxa0010/FBCA/blob/551ab92678ec380f50fa384ca2655a232de9eba6/envs/ral_multi_class_env_test_trip.py
# [google]: https://github.com/dxa0010/FBCA/blob/551ab92678ec380f50fa384ca2655a232de9eba6/envs/ral_multi_class_env_test_google.py
# [baseline]: https://github.com/dxa0010/FBCA/blob/551ab92678ec380f50fa384ca2655a232de9eba6/compare/uncertainty_sampling.py
#
# The catalogue has both readings, as `google` and `google-with-label`. We run every rule on both,
# and let the files say which one they follow.
#
# ## The experiment
#
# A run applies one rule at every step, and never looks at the authors' files. For an action, it
# also notes the accuracy that the other action would have given at that step.

# %%
OTHER_ACTION = {"action 0": "action 1", "action 1": "action 0"}


def run(problem, rule, labels):
    bought, forest = [], fit(problem, [])
    steps = [{"labels": 0, "row": -1, "accuracy": accuracy(problem, forest), "other": np.nan}]
    for step in range(1, labels + 1):
        rows, other = next_rows(problem, forest, bought), np.nan
        if rule in OTHER_ACTION:
            other = accuracy(problem, fit(problem, [*bought, rows[OTHER_ACTION[rule]]]))
        bought.append(rows[rule])
        forest = fit(problem, bought)
        score = accuracy(problem, forest)
        steps.append({"labels": step, "row": rows[rule], "accuracy": score, "other": other})
    return pd.DataFrame(steps)


def replay(dataset, split, rule, labels):
    steps = run(rebuild(dataset, split), rule, labels)
    return steps.assign(dataset=dataset, split=split, rule=rule)


# %% tags=["hide-input"]
def check_first_steps(job, stored):
    """The book's tests recompute this much of a stored run."""
    fresh = replay(**job | {"labels": min(job["labels"], 5)})
    pd.testing.assert_frame_equal(fresh, stored[fresh.columns][: len(fresh)], check_dtype=False)


# %%
RULES = ["action 0", "uncertainty", "qbc"]
with_label = {name: f"{name}-with-label" for name in datasets if name in ("google", "tripadvisor")}
jobs = [
    {"dataset": name, "split": split, "rule": rule, "labels": labels}
    for name in [*datasets, *with_label.values()]
    for rule in RULES
    for split in SPLITS
]
tables = Store("exact_replay").run(replay, dict(enumerate(jobs)), -1, check=check_first_steps)
runs = pd.concat([table for _, table in tables], ignore_index=True)
curves = runs.pivot(index=["dataset", "rule", "split"], columns="labels", values="accuracy")

# %% [markdown]
# Now open the files. The proposed method has one for each split, from the first label to the 99th.
# Their plotting notebook reads those named `weight_1`. A baseline has one file for each set, with
# the mean of the five splits. A number *matches* if it differs from ours by no more than rounding
# error. We call the files reproduced if every number matches, partly so if only some files match
# throughout, and not reproduced if none does.

# %%
TOLERANCE = 1e-9  # one test row more or less moves a number by 0.0002 at least


def policy_file(dataset, split, weight):
    name = (FILE_NAMES | SYNTHETIC_NAMES)[dataset.removesuffix("-with-label")]
    return f"ral_multi_class_log_{name}_episode_{split + 1}_weight_{weight}.csv"


def baseline_file(dataset, rule):
    name = FILE_NAMES[dataset.removesuffix("-with-label")]
    return f"{'us' if rule == 'uncertainty' else rule}_{name}_include.csv"


def match(file, ours):
    theirs = published(file)[: len(ours)]
    gaps = abs(theirs - ours[: len(theirs)])
    same = gaps < TOLERANCE
    counts = {"numbers": len(same), "matched": same.sum(), "in a row": same.cumprod().sum()}
    return [counts | {"largest gap": gaps.max()}]


# %% tags=["hide-input"]
matches_store = Store("exact_replay_matches")


def match_all(pairs):
    """Compare each named pair of a file and a curve."""
    jobs = [{"file": file, "ours": curve.round(12).tolist()} for file, curve in pairs.values()]
    found = matches_store.map(match, jobs, n_jobs=1)
    return found.set_axis(pd.MultiIndex.from_tuples(pairs, names=["dataset", "rule", "split"]))


pairs = {}
for (name, rule), own in curves.groupby(["dataset", "rule"]):
    if rule == "action 0":
        for split, curve in own.droplevel(["dataset", "rule"]).iterrows():
            pairs[name, rule, split] = policy_file(name, split, weight=1), curve.iloc[1:]
    else:
        pairs[name, rule, 0] = baseline_file(name, rule), own.mean()
matches = match_all(pairs)
totals = matches.groupby(["dataset", "rule"])[["matched", "numbers"]].sum()

# As in the code: only the proposed method has the label, and only on two sets.
as_released = [(with_label.get(name, name), "action 0") for name in datasets]
as_released += [(name, rule) for name in datasets for rule in RULES[1:]]
released = matches[matches.index.droplevel("split").isin(as_released)]

# %% tags=["remove-input"]
shown = totals.matched.astype(str) + " of " + totals.numbers.astype(str)
shown = shown.where(shown.index.isin(as_released), "(" + shown + ")")
order = [own for name in datasets for own in dict.fromkeys([name, with_label.get(name, name)])]
shown = shown.unstack().loc[order, RULES].rename_axis(None)
book.table(
    shown.set_axis(["action 0", "uncertainty", "QBC"], axis="columns"),
    """How many numbers in the authors' files each rule matches. In brackets is the reading of the
    features that the code does not use for that method.""",
)

# %% tags=["remove-input"]
matched, compared = released.matched.sum(), released.numbers.sum()
parted = released[released.matched < released.numbers]
if parted.empty:
    book.say(f"""
        With the features as the code takes them, **all {compared:,} numbers match**, in
        {plural(len(released), "file")}. There is no step at which we part from them.
    """)
else:
    book.say(f"With the features as in the code, {matched:,} of {compared:,} numbers match.")
    book.table(parted, "Where we part: `in a row` numbers match before the first that differs.", 4)
book.record(
    replay_matched=matched,
    replay_compared=compared,
    matches={" ".join(key): own for key, own in totals.to_dict("index").items()},
)

# %% [markdown]
# The runs in brackets are the control, and they match almost nothing. So the files themselves show
# it: **on Google and Tripadvisor, the proposed method's curves come from a forest with the label
# among its features, and the baselines' curves from a forest without it.**
#
# The numbers on this page are computed. What we say of them describes the published parameters.
#
# ## How often does the policy change its action?
#
# Action 0 at every step gives the files. Could the policy have taken action 1 now and then, with no
# trace? Only where that step's accuracy comes out the same either way.

# %% tags=["hide-input"]
policy_sets = [with_label.get(name, name) for name in datasets]
steps = runs[runs.dataset.isin(policy_sets) & (runs.rule == "action 0")]
steps = steps[steps.labels.between(1, LAST_STEP)].join(
    matches["in a row"], on=["dataset", "rule", "split"]
)
steps["follows"] = steps.labels <= steps["in a row"]
steps["identified"] = steps.follows & (steps.other != steps.accuracy)

grid = steps.pivot(index=["dataset", "split"], columns="labels", values="identified")
shades = {"action 1 would not match": RULE_COLOURS["action 0"], "either matches": "#DDDDDD"}
follows = steps.pivot(index=["dataset", "split"], columns="labels", values="follows")

fig, panels = book.subplots(len(datasets), height=1.1 + 0.45 * len(datasets), squeeze=False)
for axes, name, own in zip(panels[:, 0], datasets, policy_sets, strict=True):
    sns.heatmap(
        grid.loc[own].astype(int),
        mask=~follows.loc[own],
        cmap=list(shades.values())[::-1],
        vmin=0,
        vmax=1,
        cbar=False,
        xticklabels=14 if name == datasets[-1] else False,
        yticklabels=False,
        ax=axes,
    )
    axes.set_xlabel("Labels bought" if name == datasets[-1] else "")
    axes.set_ylabel(name, rotation=0, ha="right", va="center")
for meaning, shade in shades.items():
    axes.plot([], [], "s", color=shade, label=meaning)
book.legend(fig)
book.figure(
    fig,
    caption="""Every step of the proposed method's published runs, a row for each split. Action 0
    matches the file at every shaded step.""",
    alt="""A grid of steps for each set. On most sets action 1 is ruled out at most steps. On
    Tripadvisor it is ruled out at only a few.""",
)

# %% tags=["remove-input"]
constant = follows.all(axis="columns")
identified = steps.groupby("dataset").identified.mean()
book.say(f"""
    {constant.sum()} of the {len(constant)} runs need no change of action at all. At
    {steps.identified.sum():,} of their {len(steps):,} steps, a first switch to action 1 would have
    given another number.
""")
book.record(
    constant_runs=constant.sum(),
    policy_runs=len(constant),
    identified_steps=steps.identified.sum(),
    policy_steps=len(steps),
    identified=identified.to_dict(),
)

# %% [markdown]
# At the grey steps the accuracy cannot tell the two apart. On Tripadvisor that is most steps: it
# has only 100 test rows, and its accuracy stays level for long stretches. A switch at a grey step
# would have to match every later number as well, and we have not searched for one. What is shown is
# that **a rule with no network in it gives these curves**, so they hold no evidence of a policy
# that adapts.
#
# ### The other weight files
#
# The authors released three more sets of results for the same runs, which their notebook does not
# plot. Where one departs from action 0, we search for the sequence of actions that matches it with
# the fewest changes. The search extends the most promising sequence, and drops it at the first
# wrong number.

# %%
MOST_FORESTS = 1000  # the search gives up after this many


def fewest_changes(problem, theirs):
    queue = [(0, 0, "", [])]  # fewest changes first, then the longest
    for _ in range(MOST_FORESTS):
        if not queue:
            break
        changes, _, actions, bought = heapq.heappop(queue)
        forest = fit(problem, bought)
        if bought and abs(accuracy(problem, forest) - theirs[len(bought) - 1]) > TOLERANCE:
            continue
        if len(bought) == len(theirs):
            return {"actions": actions, "changes": changes}
        rows = next_rows(problem, forest, bought)
        for action in "01":
            changed = bool(actions) and action != actions[-1]
            longer = [*bought, rows[f"action {action}"]]
            heapq.heappush(queue, (changes + changed, -len(longer), actions + action, longer))
    return {"actions": "", "changes": -1}


# %% tags=["hide-input"]
def recover_actions(dataset, split, weights, labels):
    problem, searched, found = rebuild(dataset, split), {}, []
    for weight in weights:
        theirs = tuple(published(policy_file(dataset, split, weight))[:labels])
        if theirs not in searched:  # many files are identical
            searched[theirs] = fewest_changes(problem, theirs)
        names = {"dataset": dataset, "split": split, "weight": weight}
        found.append(names | searched[theirs] | {"last": theirs[-1]})
    return found


def check_first_actions(job, stored):
    """The book's tests check that the stored actions give the first numbers of each file."""
    problem = rebuild(job["dataset"], job["split"])
    for weight, actions in zip(stored.weight, stored.actions, strict=True):
        theirs = published(policy_file(job["dataset"], job["split"], weight))
        bought, forest = [], fit(problem, [])
        for action, expected in zip(actions[:3], theirs, strict=False):
            bought.append(next_rows(problem, forest, bought)[f"action {action}"])
            forest = fit(problem, bought)
            assert abs(accuracy(problem, forest) - expected) < TOLERANCE


def recover_all(searches):
    jobs = {
        (name, split): {"dataset": name, "split": split, "weights": weights, "labels": labels}
        for (name, split), weights in searches.items()
    }
    tables = dict(actions_store.run(recover_actions, jobs, -1, check=check_first_actions))
    return pd.concat([tables[key] for key in jobs], ignore_index=True)


def in_words(actions):
    """From "1110" to "1 for 3, then 0 for 1"."""
    parts = [f"{action} for {len(list(repeats))}" for action, repeats in groupby(actions)]
    return ", then ".join(parts) or "none found"


actions_store, searches = Store("exact_replay_actions"), {}
policy_curves = curves.xs("action 0", level="rule").loc[policy_sets]
for weight in other_weights:
    pairs = {
        (name, "action 0", split): (policy_file(name, split, weight), curve.iloc[1:])
        for (name, split), curve in policy_curves.iterrows()
    }
    for name, _, split in match_all(pairs).query("matched < numbers").index:
        searches.setdefault((name, split), []).append(weight)

# %% tags=["remove-input"]
other_files = len(other_weights) * len(policy_curves)
departing = sum(len(weights) for weights in searches.values())
book.say(f"Of these {other_files} files, {other_files - departing} are action 0 at every step too.")
book.record(other_files=other_files, departing_files=departing)
if searches:
    others = recover_all(searches)
    book.table(
        others[["dataset", "split", "weight"]].assign(actions=others.actions.map(in_words)),
        f"""The other {departing}: an action, and for how many labels. The number of changes is the
        fewest that matches the whole file. Where the accuracy is level, other moments of change may
        match too.""",
        index=False,
    )
    book.record(recovered=others.to_dict("records"))

# %% [markdown]
# So the replay does see a change of action where there is one, and the network behind `weight_5`
# does respond to its input.
#
# ### The files of Figure 2
#
# The paper's Figure 2 (Section 5.1) shows that a policy trained on one synthetic set, "1", beats a
# policy trained on another, "2". There are files for two of its four test sets, from policies
# numbered 1 to 4. The same search reads them.

# %% tags=["hide-input"]
searches = {
    (name, split): [1, 2, 3, 4] for name in SYNTHETIC_NAMES for split in SPLITS[:synthetic_splits]
}
if searches:
    synthetic = recover_all(searches)
    by_policy = synthetic.groupby(["dataset", "weight"]).agg(
        actions=("actions", lambda own: "; ".join(own.map(in_words).unique())),
        accuracy=("last", lambda own: 100 * own.mean()),
    )
    book.table(
        by_policy,
        f"""Each policy's actions on {plural(synthetic_splits, "split")}, and the mean accuracy (%)
        at the end of its files.""",
        digits=1,
    )
    unmatched = synthetic[synthetic.changes < 0]
    book.say(f"We match {len(synthetic) - len(unmatched)} of these {len(synthetic)} files in full.")
    for (name, split), files in unmatched.groupby(["dataset", "split"]):
        book.say(f"""
            **We find no match for {plural(len(files), "file")} of {name}, split {split}**, and do
            not know why.
        """)
    book.record(figure_2=synthetic.to_dict("records"))

# %% [markdown]
# Policies 1 and 2 give identical files, so those cannot be the figure's two lines. It may set one
# of them against policy 3 or 4. In the files that we match, every gap is the gap between always
# buying an unsure row and always buying a sure one.
#
# ## What does the same rule score without the label?
#
# The replay lets us take the label out and change nothing else: the same splits, the same forest
# and the same rule. The last rating comes back in its place, as the baselines have it.

# %%
at = min(labels, LAST_STEP)
final = 100 * curves[at].unstack("rule")
leads = {}
for name, twin in with_label.items():
    plain, given = final.loc[[name]], final.loc[[twin]].rename(index={twin: name})
    setups = {
        "as published": plain.assign(**{"action 0": given["action 0"]}),
        "both sides": given,
        "neither": plain,
    }
    for setup, scores in setups.items():
        leads[name, setup] = paired_gain(scores, "action 0", against=["uncertainty", "qbc"])

# %% tags=["hide-input"]
if with_label:
    fig, panels = book.subplots(1, len(with_label), height=3.3, squeeze=False)
    means = 100 * curves.groupby(["dataset", "rule"]).mean().loc[:, :at]
    for axes, (name, twin) in zip(panels[0], with_label.items(), strict=True):
        lines = {
            "action 0, with the label (published)": (twin, "action 0", "-"),
            "action 0, without": (name, "action 0", ":"),
            "uncertainty, without (published)": (name, "uncertainty", "-"),
            "QBC, without (published)": (name, "qbc", "-"),
        }
        for title, (own, rule, dashes) in lines.items():
            style = {"color": RULE_COLOURS[rule], "linestyle": dashes, "legend": False}
            sns.lineplot(means.loc[own, rule], label=title, ax=axes, **style)
        axes.set(title=name, xlabel="Labels bought", ylabel="Accuracy (%)")
    book.legend(fig, columns=2)
    book.figure(
        fig,
        caption="Our replay, as the mean of the authors' five splits. Intervals are in the table.",
        alt="""Learning curves on the two sets. With the label, action 0 rises far above the
        baselines. Without it, the same rule stays among them.""",
        name="exact-replay",
    )
    shown = pd.Series(leads).map(lambda lead: estimate(*lead)).unstack(0)
    book.table(
        shown.loc[list(setups)],
        f"""The lead of action 0 over the mean of uncertainty and QBC after {at} labels, in points,
        by who has the label among the features. As published, only action 0 has it. The 95%
        intervals are over the five splits.""",
    )

# %% tags=["remove-input"]
mean_final = final.groupby("dataset").mean()
rule_final = mean_final["action 0"]
for name, twin in with_label.items():
    book.say(f"""
        On {name.title()}, the rule reaches {rule_final[twin]:.1f}% with the label and
        {rule_final[name]:.1f}% without it. Uncertainty sampling reaches
        {mean_final.loc[twin, "uncertainty"]:.1f}% and {mean_final.loc[name, "uncertainty"]:.1f}%.
    """)
    book.record(
        **{
            f"replay_{name}_with_label": round(rule_final[twin], 1),
            f"replay_{name}_without_label": round(rule_final[name], 1),
            f"replay_{name}_lead_published": estimate(*leads[name, "as published"]),
            f"replay_{name}_lead_without_label": estimate(*leads[name, "neither"]),
        }
    )
book.record(
    final=mean_final.to_dict("index"), leads={" ".join(key): lead for key, lead in leads.items()}
)

# %% [markdown]
# The curves lie apart before the first label is bought, when no rule has acted yet. When both sides
# have the same features, action 0 falls a little behind on Google. On Tripadvisor its lead shrinks
# to what five splits cannot tell from none. Five are few, so
# [the next chapter](label_column.ipynb) measures the label's effect on 30 new splits, for every
# strategy.
#
# ## Table 3: level with the oracle?
#
# Here the pool is 25 rows of Tripadvisor, and five are bought. The *oracle* tries all 53,130 sets
# of five, and keeps the one that scores best on the test rows. For this experiment the files record
# the rows that each method bought, so nothing has to be inferred from an accuracy.


# %% tags=["hide-input"]
def rows_at(positions, pool):
    """The files count each position in the pool as it then was, without the rows bought before."""
    left = list(pool)
    return [left.pop(int(position)) for position in positions]


def replay_trial(dataset, split):
    # This script shuffles no other set first.
    plain = rebuild(dataset, split, sets=[dataset])
    given = rebuild(f"{dataset}-with-label", split, sets=[dataset])
    plain, given = (problem._replace(pool=problem.pool[:25]) for problem in (plain, given))

    trial = f"trip_episode_{split + 1}"
    their_scores = published(f"ral_compare_oracle_{trial}_weight_.csv")
    # Each of the policy's files repeats the picks of the trials before.
    positions = published(f"ral_compare_oracle_index_{trial}_weight_.csv")[-5:]
    best = published(f"oracle_{trial}_index.csv")
    oracle, policy = plain.pool[best.astype(int)], rows_at(positions, plain.pool)
    random = rows_at(published(f"oracle_random_{trial}_index.csv"), plain.pool)

    ours = run(given, "action 0", labels=5)[1:]
    counts = {
        "picks matched": sum(ours.row == policy),
        "scores matched": sum(abs(ours.accuracy[:4] - their_scores) < TOLERANCE),
        "policy shares": len(set(oracle) & set(policy)),
        "random shares": len(set(oracle) & set(random)),
        "positions shared": np.isin(positions, best).sum(),
        "starting classes": len(set(plain.y[plain.start])),
    }
    scores = {
        "oracle": accuracy(plain, fit(plain, oracle)),
        "random": accuracy(plain, fit(plain, random)),
        "action 0, with the label, 4 rows": ours.accuracy[4],
        "action 0, with the label, 5 rows": ours.accuracy[5],
        "the same 5 rows, without the label": accuracy(plain, fit(plain, policy)),
        "action 0, without the label, 5 rows": run(plain, "action 0", labels=5).accuracy[5],
    }
    return [counts | scores]


PRINTED = {
    "oracle": "93.59 ± 2.792",
    "random": "91.60 ± 2.939",
    "action 0, with the label, 4 rows": "93.59 ± 2.792",
}
if "tripadvisor" in datasets:
    jobs = [{"dataset": "tripadvisor", "split": split} for split in SPLITS]
    trials = Store("exact_replay_oracle").map(replay_trial, jobs, n_jobs=1)
    counts, points = trials.loc[:, :"starting classes"].sum(), 100 * trials.loc[:, "oracle":]
    shown = pd.DataFrame({"mean": points.mean(), "sd": points.std(), "Table 3": pd.Series(PRINTED)})
    book.table(
        shown.loc[points.columns],
        "Accuracy (%) over the five trials, with its sample standard deviation, and as printed.",
        digits=3,
    )
    tied = trials[trials["starting classes"] == 1]
    book.say(f"""
        Action 0 with the label gives **{counts["picks matched"]} of the policy's 25 recorded
        picks**, and {counts["scores matched"]} of its 20 recorded accuracies. The policy shares
        {counts["policy shares"]} of its rows with the oracle, and random shares
        {counts["random shares"]}. Of the policy's, {tied["policy shares"].sum()} come from a trial
        that starts with a single class. There the rows tie, and both take the first five.
    """)
    book.record(
        table_3=counts.to_dict() | points.mean().to_dict(), table_3_sd=points.std().to_dict()
    )
else:
    book.say("Add `tripadvisor` to `datasets` to replay Table 3.")

# %% [markdown]
# The two equal means in Table 3 are of different things. The policy's is after four rows, where its
# files stop, and with the label among the features. The oracle's is after five rows, without the
# label. With the label and all five rows, the policy scores *above* the oracle. Without the label,
# action 0 does well too: its mean lies between random's and the oracle's, though five trials cannot
# rank them. [The oracle chapter](oracle_check.ipynb) tests the claim on many more.
#
# :::{dropdown} Fine print on Table 3
# - We score the rows that the oracle's files name, and do not repeat its search.
# - The paper's 93.59 and 2.792 are the policy's mean and sample standard deviation, cut short. The
#   oracle's rows give the same mean and a smaller deviation. Random's 2.939 is the deviation that
#   divides by five, not four.
# - We get the policy's printed match rate, 32%, by looking up its recorded positions among the
#   oracle's as they stand. Those positions count in a pool that shrinks; turned into rows, they
#   give 36%. Random's printed 16% is what we get for rows.
# :::
#
# ## The verdict

# %% tags=["remove-input"]
whole = released.matched == released.numbers
book.verdict(
    "R",
    book.roll_up(book.finding(holds=same, fails=not same) for same in whole),
    paper="The released code reproduces the experimental results (footnote 2).",
    ours=f"""{matched:,} of {compared:,} numbers in the result files for Figure 3 follow from its
    logic. This says where they come from, not that the paper's claims hold.""",
)
label_effect = " and ".join(
    f"from {rule_final[twin]:.1f}% to {rule_final[name]:.1f}% on {name.title()}"
    for name, twin in with_label.items()
)
book.answer(
    f"""Our own code matches {matched:,} of the {compared:,} accuracies that can be replayed in the
    authors' files for their main comparison, and one fixed rule, with no trained network, gives
    {constant.sum()} of the proposed method's {len(constant)} runs. """
    + (
        f"""Where the paper reports a win, those runs had the label to be predicted among their
        features and the baselines did not: without it, the rule's accuracy goes {label_effect}."""
        if with_label
        else ""
    )
)

# %% [markdown]
# ### What this does not show
#
# - **Why the code is as it is.** The same line picks the features for all six sets, and it is right
#   for four of them. The replay shows what was computed, and nothing more.
# - **That the network is constant.** We have its results, not its weights. It may act otherwise in
#   states that these runs never reach.
# - **That the idea fails.** The paper's text describes a richer policy than the code runs.
#   [The comparison](uci_comparison.ipynb) trains both, and judges the paper's claims.
# - **The other two baselines.** Random sampling was not seeded, and the trained model of the fourth
#   baseline, LAL, was not released. Neither can be replayed.
# - **The printed figure.** We compare with the released files, which the authors' README points to
#   for their results. We did not read values off Figure 3 itself.
#
# The result files state no licence, so this book does not copy them. It stores its own runs and the
# counts of matches, and downloads the files, by checksum, to compute those again.
#
# ## Exercises
#
# **1.** Count the votes with no wrap. Which row does QBC buy now, and what does that do to its
# accuracy on Car?
#
# :::{dropdown} Solution
# ```python
# def agreement(predictions):
#     counts = [(predictions == label).sum(axis=0) for label in np.unique(predictions)]
#     return np.max(counts, axis=0) / len(predictions)
#
#
# run(rebuild("car", 1), "qbc", 100).accuracy[100], curves.loc[("car", "qbc", 1), 100]
# ```
# It now buys the row on which the trees agree most, which teaches the forest nothing new. On
# this split it ends at 68.0%, below where it began. With the wrap it ends at 85.8%. So the wrap is
# what makes the released QBC a working baseline.
# :::
#
# **2.** Is the label enough by itself? Run action 1 on Tripadvisor, with the label.
#
# :::{dropdown} Solution
# ```python
# run(rebuild("tripadvisor-with-label", 1), "action 1", 100).accuracy.unique()
# ```
# No. The accuracy stays at 88% through all 100 labels. The forest also needs examples of the rare
# classes, and the rows that it is surest of are all of the common one.
# :::
#
# To replay one set from the shell, with nothing taken from the store (about a minute on one core;
# it downloads the authors' files for Car):
#
# ```bash
# FBAL_STORE=off papermill notebooks/exact_replay.ipynb mine.ipynb \
#     -y "datasets: [car]" -p synthetic_splits 0
# ```
