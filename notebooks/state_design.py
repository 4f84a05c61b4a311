# %% [markdown]
# # What does the policy see, and does it help?

# %% tags=["remove-input"]
from fbal import book

book.answer()

# %% [markdown]
# The **policy** is the small network that decides which row to label next. It sees ten numbers: the
# forest's out-of-bag accuracy, three counts of the size of its trees, and six shares that describe
# the spread of the labelled rows. They are the same for every row of the pool, so they help only if
# they tell which *kind* of row is worth a label now.
#
# **The claim (T1).** {cite:t}`taguchi2021` choose these features as useful for deciding which row
# to label (Section 4.1, Eq. 4–12). They add that more eigenvalue shares, a larger $m$, tend to
# help, but not significantly (Section 5).

# %% tags=["parameters"]
datasets = ["synthetic-a", "car", "google"]  # Dataset A, where the policies train, and real sets
budget = 100  # labels to buy in each run
seeds = 30  # paired splits of each set
trees = 100  # in the forest; the paper has 500
episodes = 300  # in each pre-training; the paper has 5,000
trainings = 5  # independent policies with the full state
ablated = 2  # independent policies with no state, and with a small m: the verdict rests on them
per_group = 2  # independent policies without each single group of features
small_m = 2  # eigenvalue shares, to set against the paper's 6

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.metrics import r2_score

import fbal
from fbal.book import Store, estimate, range_of, stored_policies
from fbal.datasets import default_sizes, hold_out
from fbal.lab import COLOURS, colours, mean_curve, paired_gain, scores_by_split
from fbal.learners import accuracy, bind
from fbal.loop import play
from fbal.methods import resolve
from fbal.methods.dqn import actions, spanning_options, spectrum, state

book.check_parameters()
book.check_sets(datasets=datasets)
book.check_counts(budget=budget, seeds=seeds)
book.check_counts(trainings=trainings, ablated=ablated, per_group=per_group)
if small_m not in range(6):
    raise ValueError("small_m is set against the paper's m = 6. Choose one from 0 to 5.")

# %% [markdown]
# ## The state, by hand
#
# The **state** is a summary of the forest and of the labels bought so far (Eq. 10):
#
# $$s = [A_o,\ \nu,\ \nu_r,\ \nu_l,\ \xi_1, \dots, \xi_m], \qquad m = 6.$$
#
# We work it out for a forest small enough to read: three scikit-learn trees on twelve rows of
# Dataset A. That is the paper's synthetic table, with two classes, on which the policy is trained.

# %%
source = fbal.load("synthetic-a")
X, y = source.matrix[:12], source.target[:12]
small = bind(RandomForestClassifier(3), X, seed=0).add(np.arange(len(y)), y)
forest = small.estimator

# %%
KINDS = {"split": ("o", "#BBBBBB"), "right leaf": ("s", "#AA4499"), "left leaf": ("^", "#44AA99")}


def draw(axes, tree, node=0, x=0.0, depth=0, side="left leaf"):
    """Draw the tree below a node, and list the kinds of its nodes."""
    kinds = ["split" if tree.children_left[node] >= 0 else side]
    marker, colour = KINDS[kinds[0]]
    axes.scatter(x, -depth, 130, colour, marker=marker, ec="black", zorder=2, label=kinds[0])
    if kinds[0] == "split":
        sides = [("left leaf", tree.children_left, -1), ("right leaf", tree.children_right, 1)]
        for name, children, sign in sides:
            below = x + sign * 0.6**depth
            axes.plot([x, below], [-depth, -depth - 1], color="black", lw=1, zorder=1)
            kinds += draw(axes, tree, children[node], below, depth + 1, name)
    return kinds


fig, panels = book.subplots(1, 3, height=2.2, sharex=True, sharey=True)
counts = []
for number, (axes, tree) in enumerate(zip(panels, forest.estimators_, strict=True), 1):
    kinds = draw(axes, tree.tree_)
    counts.append([len(kinds), kinds.count("right leaf"), kinds.count("left leaf")])
    axes.set_title(f"Tree {number}")
    axes.margins(0.15)
    axes.axis("off")
book.legend(fig)
book.figure(
    fig,
    caption="The three trees. A row goes right at a split if its value is above the threshold.",
    alt="Three small decision trees, with their splits, right leaves and left leaves marked.",
)

# %% tags=["remove-input"]
sums = [f"({' + '.join(map(str, own))})/3 = {np.mean(own):.2f}" for own in np.transpose(counts)]
book.say(rf"""
    **Tree shape (Eq. 5–9).** A tree has on average $\nu = {sums[0]}$ nodes. Of its leaves,
    $\nu_r = {sums[1]}$ are right children and $\nu_l = {sums[2]}$ are left children. A tree has
    one more leaf than it has splits, so $\nu = 2(\nu_r + \nu_l) - 1$: the three counts hold only
    two facts.
""")

# %% [markdown]
# **Out-of-bag accuracy (Eq. 4).** Each tree is grown on a random draw of the rows, which misses
# about a third of them {cite:p}`breiman2001`. Let each row be judged by the trees that missed it,
# and $A_o$ is the share judged right. It estimates accuracy without spending labels on a test set.

# %%
missed = np.array([~np.isin(range(len(y)), drawn) for drawn in forest.estimators_samples_])
votes = np.array([tree.predict(X) for tree in forest.estimators_])
judged = missed.any(axis=0)
majority = (votes * missed).sum(axis=0) > missed.sum(axis=0) / 2  # a tie goes to class 0
right = (majority == y)[judged]

# %% tags=["remove-input"]
cells = [*np.where(missed, votes.astype(int).astype(str), "·"), y]
cells.append(np.where(judged, np.where(majority == y, "✓", "✗"), "·"))
book.table(
    pd.DataFrame(cells, ["Tree 1", "Tree 2", "Tree 3", "Label", "Right"], range(1, len(y) + 1)),
    "Each tree's vote on the rows that it missed. A dot marks a row that it was grown on.",
)
book.say(f"""
    So $A_o = {right.sum()}/{len(right)} = {right.mean():.2f}$. Read literally, Eq. 4 keeps only
    the rows that *every* tree missed, and with 500 trees there are none. We use the usual
    row-by-row vote; [the list of departures](../book/departures.md) has every such reading.
""")

# %% [markdown]
# **The spectrum.** Stack the labelled rows in a matrix $X$, and sort the eigenvalues $\lambda_j$
# of $X^\top X$ from the largest down. Then $\xi_j = \lambda_j / \sum_i \lambda_i$ is the share of
# the rows' squared length that lies along the $j$-th direction. No label enters it.
#
# These few lines of `fbal` compute the whole state. They should agree with our count.

# %%
book.source(spectrum, state)

# %%
eigenvalues = np.linalg.svd(X, compute_uv=False) ** 2
by_hand = [right.mean(), *np.mean(counts, axis=0), *eigenvalues / eigenvalues.sum()]
symbols = ["Aₒ", "ν", "νᵣ", "νₗ", "ξ₁", "ξ₂", "ξ₃", "ξ₄", "ξ₅", "ξ₆"]
book.table(pd.DataFrame([by_hand, state(small)], ["By hand", "fbal"], symbols))

# %% [markdown]
# ## How the state moves
#
# Now buy labels at random, and stop at every tenth to note the state. At each stop, also try out
# 16 candidate rows, from the most uncertain to the most certain. For each, note its **action**
# features and how much its label would raise the test accuracy. The action features are $u$, the
# probability of the row's likeliest class, and var, how much the trees disagree on that;
# [the next chapter](action_design.ipynb) explains them.


# %%
def probe(dataset, seed, budget, trees):
    data, rng, lines = fbal.load(dataset), np.random.default_rng(seed), []
    split = hold_out(len(data.y), *default_sizes(data), rng)
    hidden, truth = data.target[np.r_[split.initial, split.pool]], data.target[split.test]
    learner = fbal.Forest(trees, data.depth)
    steps = play(data, split, resolve("random"), budget, batch=10, learner=learner, seed=seed)
    for step in steps:
        model, pool = step.view.model, step.view.pool
        s, points = state(model), actions(model, pool)
        test = model.prepare(data.matrix[split.test])
        before = accuracy(model, test, truth)
        for place in rng.permutation(np.unique(spanning_options(points)))[:16]:
            row = pool[[place]]
            gain = 100 * (accuracy(model.add(row, hidden[row]), test, truth) - before)
            lines.append([step.acquired, *s, *points[place], gain])
    columns = ["acquired", *(f"s{i}" for i in range(10)), "u", "var", "gain"]
    return pd.DataFrame(np.round(lines, 3), columns=columns).assign(dataset=dataset, seed=seed)


# %%
jobs = [
    {"dataset": name, "seed": seed, "budget": budget, "trees": trees}
    for name in datasets
    for seed in range(2 * seeds)  # half to fit a predictor below, and half to test it
]
trials = Store("state_design_trials").map(probe, jobs)
stops = trials.drop_duplicates(["dataset", "seed", "acquired"])

# %%
shown = {
    "s0": "Accuracy $A_o$",
    "s1": r"Nodes in a tree, $\nu$",
    "s2": r"Right leaves $\nu_r$",
    "s3": r"Left leaves $\nu_l$",
    "s4": r"First share $\xi_1$",
    "s5": r"Second share $\xi_2$",
}
fig, panels = book.subplots(3, 2, height=5.6, sharex=True)
for axes, (column, label) in zip(panels.flat, shown.items(), strict=True):
    for place, (name, colour) in enumerate(colours(datasets).items()):
        own, dashes = stops[stops.dataset == name], ["-", "--", ":"][place % 3]
        mean_curve(axes, own, "acquired", column, colour, linestyle=dashes, label=name)
    axes.set_ylabel(label)
for axes in panels[-1]:
    axes.set_xlabel("Labels bought")
book.legend(fig)
book.figure(
    fig,
    caption="Six of the ten features as random labels arrive. Bands are 95% intervals over splits.",
    alt="Six panels, each with one state feature against the labels bought, a line for each set.",
)

# %% tags=["remove-input"]
by_set = stops.groupby("dataset", sort=False)
clock = {column: by_set[column].corr(stops.acquired).mean() for column in ["s0", "s1", "s4"]}
between = 1 - (stops.s4 - by_set.s4.transform("mean")).var() / stops.s4.var()
book.say(rf"""
    Within a set, the correlation with the number of labels is {clock["s1"]:.2f} for the node count,
    {clock["s0"]:.2f} for the out-of-bag accuracy and {estimate(clock["s4"], digits=2, sign="")} for
    $\xi_1$. A feature near 1 works as a clock.
""")
if between > 0.5:
    book.say(rf"""
        The spectrum describes the table more than the run: which set it is explains {between:.0%}
        of the variance of $\xi_1$. A policy that trains on one set therefore meets a narrow range
        of spectra, and has to extrapolate on the next.
    """)
book.record(by_hand=by_hand, by_fbal=state(small), clock=clock)

# %% [markdown]
# ## The rule for the verdict
#
# Claim T1 has three parts. We test them in two ways: by predicting the gain of a label, and by
# training policies without some of the features. Intervals are at 95%, over all sets, and corrected
# for seven comparisons (two predictors and five ablations).
#
# - **Action.** It holds if $u$ and var rank the candidates better than chance, and fails if worse.
# - **State.** It holds if adding the state improves that ranking, or if policies are *worse*
#   without it. Short of that, it fails if they are *comparable* or *better* without it.
# - **The number $m$.** It holds if policies with a small $m$ are *comparable*, and fails if they
#   are *worse* or *better*.
#
# A short training is noisy, so the words in italics ask for two things. *Worse* or *better*: the
# interval leaves out zero, and every changed policy lies beyond every full one. *Comparable*: the
# interval and every changed policy lie within one point of the full policies' mean.
#
# The claim is reproduced if all three parts hold, and partly if some do. If none holds, it is not
# reproduced when a part fails, and otherwise undecided.
#
# ## Do the features predict the gain of a label?
#
# Fit gradient boosting to the trials from half of a set's splits, and test it on the other half.
# There are two questions. *How much* will this label gain? And *which* of the candidates at this
# stop gains most? Only the second helps a strategy. For it, we standardise the gains within each
# stop, and measure their correlation with the predictions.

# %%
STATE, ACTION = [f"s{i}" for i in range(10)], ["u", "var"]
INPUTS = {"State": STATE, "Action": ACTION, "Both": STATE + ACTION}


def predict(own, columns, target):
    """Predictions for the first half of the splits, from a fit to the second."""
    fit, held = own[own.seed >= seeds], own[own.seed < seeds]
    leaf = min(100, len(fit) // 6 + 1)  # so that a small run can still split
    booster = HistGradientBoostingRegressor(
        max_iter=60, learning_rate=0.05, max_depth=3, min_samples_leaf=leaf, early_stopping=False
    )
    return pd.Series(booster.fit(fit[columns], fit[target]).predict(held[columns]), held.index)


def within_stop(values):
    """Standard scores among the candidates of one stop; 0 where all are equal."""
    stop = values.round(9).groupby([trials.dataset, trials.seed, trials.acquired])
    scores = (values - stop.transform("mean")) / stop.transform("std", ddof=0)
    return scores.where(stop.transform("nunique") > 1, 0)


# %%
trials["standard"] = within_stop(trials.gain)
held, how_much, which = trials[trials.seed < seeds], {}, {}
for inputs, columns in INPUTS.items():
    products = []
    for name, own in trials.groupby("dataset", sort=False):
        guess = predict(own, columns, "gain")
        how_much[name, inputs] = r2_score(own.gain[guess.index], guess)
        products.append(within_stop(predict(own, columns, "standard")) * own.standard[guess.index])
    which[inputs] = pd.concat(products).groupby([held.dataset, held.seed]).mean()

# %% tags=["remove-input"]
which = pd.DataFrame(which)
panels = {"How much (R²)": pd.Series(how_much).unstack(), "Which": which.groupby("dataset").mean()}
book.table(
    pd.concat({title: own.loc[datasets, list(INPUTS)] for title, own in panels.items()}, axis=1),
    "Predicting the gain of one label on new splits. Which: the correlation within a stop.",
    digits=3,
)
COMPARISONS = 7  # two predictors and five ablations
action_skill = paired_gain(which.assign(Chance=0.0), "Action", "Chance", COMPARISONS)
state_skill = paired_gain(which, "Both", "Action", COMPARISONS)
book.say(f"""
    With all twelve features, the predictor explains at most
    {max(0, *(how_much[name, "Both"] for name in datasets)):.0%} of the variance of the gain. It
    knows neither the row's true label nor where the test rows lie.

    The state alone cannot say which row is best, as it is the same for all of them. The action
    features reach a correlation of {estimate(*action_skill, 3)}, which is
    {"better" if action_skill.low > 0 else "not shown to be better"} than chance. Adding the state
    changes that by {estimate(*state_skill, 3)}, so it
    {"adds" if state_skill.low > 0 else "is not shown to add"} information on which row to label.
""")
book.record(action_skill=action_skill, state_skill=state_skill, state_alone=which.State.abs().max())

# %% [markdown]
# ## Does the policy need the state?
#
# A label may pay off later, which one step's gain would miss. So we also
# [pre-train](pretraining.ipynb) policies on Dataset A with a group of features set to zero. With no
# state at all, the network can only learn one fixed answer.

# %%
changes = {
    "no accuracy": ({"without": ["oob"]}, per_group),
    "no shape": ({"without": ["shape"]}, per_group),
    "no spectrum": ({"without": ["spectrum"]}, per_group),
    "no state": ({"without": ["oob", "shape", "spectrum"]}, ablated),
    f"m = {small_m}": ({"m": small_m}, ablated),
}
learner = fbal.Forest(trees, 6)
changed = {
    f"{name}/{seed}": book.short_job(seed, episodes, trees) | change
    for name, (change, count) in changes.items()
    for seed in range(count)
}

# %%
policies = book.short_policies("full", trainings, episodes, trees)
policies |= stored_policies(Store("state_design_policies"), changed, snapshots=False)
store = Store("state_design_runs")
runs = fbal.compare(datasets, policies, budget, seeds=seeds, learner=learner, store=store)

# %% [markdown]
# The method aims at the accuracy after the last label, so we compare that. Policies of one kind are
# averaged within each split.

# %%
points = scores_by_split(runs, at=budget).rename(columns=lambda name: name.split("/")[0])
effects = {name: paired_gain(points, name, "full", COMPARISONS) for name in changes}
gaps = points.sub(points[["full"]].mean(axis=1), axis=0)
each = {name: gaps[[name]].mean().to_numpy() for name in ["full", *changes]}


def judge(name):
    if min(len(each[name]), trainings) < 2:
        return "too few policies to judge"
    found = book.ablation_direction(effects[name], each[name], each["full"])
    return "undecided" if found == "open" else found


# %%
fig, axes = book.subplots(height=3.1)
book.interval_chart(axes, pd.DataFrame(effects).T.reindex(each), "black", marker="|")
book.dot_chart(axes, each, COLOURS["dqn"])
axes.axvspan(-1, 1, color="#EEEEEE", zorder=0)
axes.set_xlabel("Final accuracy − full state (points)")
book.figure(
    fig,
    caption=f"""Each dot is one policy, trained for {episodes} episodes with {trees} trees and
    averaged over the sets. Bars are corrected 95% intervals over the splits, for these policies.
    The grey band is one point either way.""",
    alt="For each change to the state, dots and an interval show the change in final accuracy.",
)

# %% tags=["remove-input"]
lines = {
    name: {
        "Mean change": estimate(*effects[name]),
        "Each policy": ", ".join(map(estimate, each[name])),
        "By the rule": judge(name),
    }
    for name in changes
}
book.table(pd.DataFrame(lines).T, "Final accuracy less that of the full policies, in points.")
book.say(f"""
    The full policies differ only in their training seed, and they span
    {np.ptp(each["full"]):.1f} points. That is the yardstick for the other rows. The intervals leave
    this spread out, so an interval clear of zero is not enough.
""")
book.record(effects=effects, each=each, judged={name: judge(name) for name in changes})

# %% [markdown]
# ## Verdict

# %% tags=["remove-input"]
blind, fewer = judge("no state"), judge(f"m = {small_m}")
findings = {
    "action": book.judge(action_skill, "better", margin=0),
    "state": book.finding(
        holds=state_skill.low > 0 or blind == "worse", fails=blind in ("comparable", "better")
    ),
    "m": book.finding(holds=fewer == "comparable", fails=fewer in ("worse", "better")),
}
outcome = book.roll_up(findings.values())
parts = {part: "is undecided" if found == "open" else found for part, found in findings.items()}
book.say(f"""
    The part on the action {parts["action"]}, the part on the state {parts["state"]}, and the part
    on $m$ {parts["m"]}. These are short trainings: a longer one might draw more from the state.
    [The next chapter](action_design.ipynb) sets the fully trained network against a rule that
    ignores the state.
""")
book.verdict(
    "T1",
    outcome,
    paper="The features tell which row to label. A larger m helps, but not significantly.",
    ours=f"""Action features correlate {estimate(action_skill[0], digits=2, sign="")} with the gain;
    the state adds {estimate(state_skill[0], digits=2, sign="")}. Policies with no state end
    {range_of(each["no state"])} points from the full ones, and with m={small_m},
    {range_of(each[f"m = {small_m}"])}; training seeds alone span {np.ptp(each["full"]):.1f}.""",
)
told = {"holds": "helps", "fails": "does not help", "is undecided": "is not shown to help"}
book.answer(
    f"""It weighs the forest's uncertainty about each row, which {told[parts["action"]]}, and a
    summary of the forest and the labels so far, which {told[parts["state"]]}. The verdict on claim
    T1: **{outcome}**.""",
    seeds,
)
book.record(parts=parts)

# %% [markdown]
# ## Try this
#
# ```bash
# # Other real sets, with the same policies: about two minutes on one core
# papermill notebooks/state_design.ipynb mine.ipynb -y "datasets: [wine-red, phoneme]"
# # More policies for each ablation: about four minutes
# papermill notebooks/state_design.ipynb mine.ipynb -p ablated 3 -p per_group 3
# ```
