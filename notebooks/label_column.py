# %% [markdown]
# # How much is the label worth as a feature?

# %% tags=["remove-input"]
from fbal import book

book.answer()

# %% tags=["parameters"]
datasets = ["google", "tripadvisor"]  # any classification sets in fbal.catalog()
# Any strategies, with dqn or dqn-released and one of the paper's baselines among them
strategies = ["random", "uncertainty", "margin", "qbc", "lal", "dqn", "dqn-released", "pacer"]
budget = 100  # labels to buy
seeds = 30  # paired random splits
trees = 500  # in the forest, whose depth is 6

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

import fbal
from fbal.book import Store, estimate, plural, range_of
from fbal.lab import colours, mean_curve, paired_gain, scores_by_split

book.check_parameters()
book.check_sets(datasets=datasets)
book.check_counts(seeds=seeds)
baselines = [name for name in ["random", "uncertainty", "qbc", "lal"] if name in strategies]
policies = [name for name in ["dqn", "dqn-released"] if name in strategies]
if not (baselines and policies):
    raise ValueError("strategies needs dqn or dqn-released, and random, uncertainty, qbc or lal.")

# %% [markdown]
# ## The question
#
# Section 5.2 of {cite:t}`taguchi2021` reports that the method is significantly better than four
# baselines on two of six data sets, Google and Tripadvisor. Both are tables of ratings, and the
# task is to predict the first rating, `Category 1`, rounded to a whole number.
# [The exact replay](exact_replay.ipynb) shows that the two sides did not have the same features:
#
# | Column | Baselines | Proposed method |
# |---|---|---|
# | `Category 1`, rounded | label | label **and feature** |
# | The ratings between | features | features |
# | The last rating | feature | not used |
#
# The replay has the authors' five splits and three rules. Here we ask the same of new splits and of
# every strategy: **is that column enough to give the whole reported lead?** These are the figures
# to explain.

# %% tags=["hide-input"]
authors = pd.DataFrame(
    {"google": [83.7, 82.7, 85.3, 83.4, 95.0], "tripadvisor": [91.0, 91.2, 90.8, 91.4, 100.0]},
    index=["random", "uncertainty", "qbc", "lal", "proposed"],
)
reported_lead = authors.loc["proposed"] - authors.drop("proposed").mean()
book.table(
    pd.concat([authors, reported_lead.to_frame("reported lead").T]),
    """Accuracy (%) after 99 labels in the authors' result files, the mean of five splits. The
    reported lead is the proposed method less the mean of the four baselines.""",
    digits=1,
)
book.record(authors=authors.to_dict())

# %% [markdown]
# One might expect a forest that sees the label to be perfect at once. It is not. Each split in a
# tree considers only a few features, drawn at random, and with ten labels other columns often
# separate the classes just as well. The column pays off as labels come in, so its effect looks like
# fast learning.
#
# ## The experiment
#
# The catalogue has both readings of the two sets. For any other set, `with_label` makes the same
# change: the label goes in as the first feature, and the last feature goes out.


# %%
def with_label(name):
    twin = f"{name}-with-label"
    if twin in fbal.catalog().index:
        return twin
    data = fbal.load(name)
    X = np.column_stack([data.target, data.matrix[:, :-1]])
    sizes = {"initial": data.initial, "test": data.test}
    return fbal.Dataset(X, data.y.to_numpy(), twin, **sizes, coded=True)


# %% [markdown]
# The two readings have the same rows in the same order, so a seed gives both the same split. Each
# strategy runs on both. We read the accuracy after 99 labels, where the authors' files stop, or at
# the last label if the budget is smaller.

# %%
store = Store("label_column")
options = {"budget": budget, "seeds": seeds, "learner": fbal.Forest(trees, 6), "store": store}
plain = fbal.compare(datasets, strategies, **options)
given = fbal.compare([with_label(name) for name in datasets], strategies, **options)
given["dataset"] = given.dataset.str.removesuffix("-with-label")

at = min(budget, 99)
scores = scores_by_split(plain, at).join(scores_by_split(given, at).add_suffix(" with label"))

# %% tags=["hide-input"]
prominent = colours([*policies, *baselines[:2]])
fig, panels = book.subplots(
    len(datasets), 2, 0.9 + 2.1 * len(datasets), sharex=True, sharey="row", squeeze=False
)
for name, pair in zip(datasets, panels, strict=True):
    for axes, runs, side in zip(pair, [plain, given], ["without", "with"], strict=True):
        own = runs[runs.dataset == name].assign(points=lambda own: 100 * own.score)
        for strategy, curves in own.groupby("strategy", sort=False):
            if strategy in prominent:
                style = {"label": strategy, "linestyle": "--" if strategy == "random" else "-"}
                mean_curve(axes, curves, "acquired", "points", prominent[strategy], **style)
            else:
                mean = curves.groupby("acquired").points.mean()
                axes.plot(mean, color="#BBBBBB", linewidth=1, zorder=1, label="other strategies")
        if name in authors and at == 99:
            theirs = authors[name].iloc[-1:] if side == "with" else authors[name].iloc[:-1]
            axes.plot([at] * len(theirs), theirs, "kx", label="authors' figures")
        axes.set_title(f"{name}, {side} the label")
    pair[0].set_ylabel("Accuracy (%)")
for axes in panels[-1]:
    axes.set_xlabel("Labels bought")
book.legend(fig, columns=3)
book.figure(
    fig,
    caption=f"""Mean accuracy, with 95% intervals over {plural(seeds, "split")}. Where the authors
    have figures, crosses mark their baselines (left) and their method (right).""",
    alt="Learning curves of every strategy, without and with the label among the features.",
)

# %% [markdown]
# The two panels of a row differ only in the features. The **effect** of the column is the accuracy
# with it less the accuracy without it, split by split. It includes the loss of the last feature.

# %%
cases = len(datasets) * len(strategies)
effects = {
    name: {
        strategy: paired_gain(scores.loc[[name]], f"{strategy} with label", strategy, cases)
        for strategy in strategies
    }
    for name in datasets
}

# %% tags=["hide-input"]
reported = {name: reported_lead[name] for name in datasets if name in authors and at == 99}
height = 1.2 + 0.25 * len(strategies)
fig, panels = book.subplots(1, len(datasets), height, sharey=True, squeeze=False)
for axes, name in zip(panels[0], datasets, strict=True):
    book.interval_chart(axes, effects[name])
    if name in reported:
        axes.axvline(reported[name], color="black", linestyle=":", label="the reported lead")
    axes.set(title=name, xlabel="Effect of the column (points)")
if reported:
    book.legend(fig)
book.figure(
    fig,
    caption=f"""What the column adds to accuracy after {at} labels. The 95% intervals are over the
    splits, and corrected for {cases} comparisons.""",
    alt="For each strategy, the gain in accuracy from having the label among the features.",
)

# %% tags=["remove-input"]
every_effect = [effect for own in effects.values() for effect in own.values()]
helped = sum(book.direction(effect) == "better" for effect in every_effect)
book.say(f"""
    The column makes the forest better in {helped} of the {cases} cases. Its effect is
    {range_of([effect.mean for effect in every_effect])} points.
""")
book.record(effects=effects, accuracy=scores.groupby("dataset").mean().to_dict("index"))

# %% [markdown]
# ## Does it give the reported lead?
#
# Now set the comparison up as the released code does: a policy with the column, against the mean of
# the paper's baselines without it. Then give both sides the same features. `dqn` follows the
# paper's text and `dqn-released` its code; [pre-training](pretraining.ipynb) tells them apart. Each
# is the one policy that fbal ships.
#
# A lead *reaches* the reported one if its interval lies above 0 and includes or exceeds it. It
# *falls short* if the whole interval lies below it.

# %%
SETUPS = {
    "policy only": (" with label", ""),
    "both sides": (" with label", " with label"),
    "neither": ("", ""),
}
tests = len(datasets) * len(policies) * len(SETUPS)
leads = {
    (name, policy, setup): paired_gain(
        scores.loc[[name]], policy + own, [baseline + other for baseline in baselines], tests
    )
    for name in datasets
    for policy in policies
    for setup, (own, other) in SETUPS.items()
}

# %% tags=["remove-input"]
WORDS = {"holds": "reaches it", "fails": "falls short", "open": "open"}
shown = pd.DataFrame({"lead": pd.Series(leads).map(lambda lead: estimate(*lead))})
findings = {
    key: book.judge_size(lead, reported[key[0]])
    for key, lead in leads.items()
    if key[0] in reported
}
if findings:
    shown["against the reported lead"] = pd.Series(findings).map(WORDS)
book.table(
    shown.rename_axis(["set", "policy", "who has the label"]),
    f"""The policy's lead over the baselines after {at} labels, in points. The 95% intervals are
    corrected for {tests} comparisons.""",
)

policy = policies[-1]
sizes = [
    f"{estimate(effects[name][policy].mean, sign='')} points on {name}"
    + (f" (the reported lead is {reported[name]:.1f})" if name in reported else "")
    for name in datasets
]
equal = [lead.mean for (_, _, setup), lead in leads.items() if setup != "policy only"]
book.answer(
    f"""After {at} labels, having the label among the features is worth {" and ".join(sizes)} to
    `{policy}`, our build of the first paper's released code. When both sides have the same
    features, the paper's policies stand {range_of(equal)} points from its baselines.""",
    seeds,
)
book.record(
    leads={" ".join(key): lead.mean for key, lead in leads.items()},
    findings={" ".join(key): found for key, found in findings.items()},
)

# %% [markdown]
# This measures the column's effect on our forest and our policies.
# [The comparison](uci_comparison.ipynb) gives the paper's claim, T3, its verdict, with the same
# features for all.
#
# ## An aside: two numerical matches
#
# The two rating tables agree closely with two other UCI tables.
#
# - **Tripadvisor and white wine.** Multiply the wine's second to eleventh measurements by 4, and
#   divide them by 1.25, 1, 25, 0.35, 150, 300, 1.25, 4.5, 1.25 and 15.
# - **Google and the Wall-Following Robot.** Cap the robot's 24 sensor readings at 5, and set those
#   under 0.5 to 0.
#
# A row of ratings *matches* if some row of the other table is within 0.01 of it in every feature,
# and that row's first value lies within rounding of its label. As a control we shuffle each column
# of ratings separately. That keeps every column's values, and breaks up the rows.


# %%
def count_matches(dataset, on):
    ratings, other = fbal.load(dataset), fbal.load(on[0]).matrix
    if dataset == "tripadvisor":
        other = 4 * other[:, 1:] / [1.25, 1, 25, 0.35, 150, 300, 1.25, 4.5, 1.25, 15]
    else:
        other = np.where(other < 0.5, 0, other.clip(max=5))
    tree, labels = KDTree(other[:, 1:]), ratings.y.to_numpy()

    def matches(X):
        near = tree.query_ball_point(X, r=0.01, p=np.inf)
        return sum(
            any(abs(other[rows, 0] - y) < 0.51) for rows, y in zip(near, labels, strict=True)
        )

    shuffled = np.random.default_rng(0).permuted(ratings.matrix, axis=0)
    counts = {"rows": len(labels), "match": matches(ratings.matrix), "shuffled": matches(shuffled)}
    return [{"ratings": dataset, "other table": on[0]} | counts]


# %% tags=["hide-input"]
partners = {"google": "wall-following", "tripadvisor": "wine-white"}
jobs = [{"dataset": name, "on": [partners[name]]} for name in datasets if name in partners]
if jobs:
    found = Store("label_column_matches").map(count_matches, jobs).set_index("ratings")
    book.table(found.reset_index(), "Rows that match, as they are and shuffled.", index=False)
    book.say(f"""
        In all, {found.match.sum():,} of {found.rows.sum():,} rows match, and
        {found.shuffled.sum():,} of the shuffled ones do.
    """)
    book.record(matches=found.to_dict("index"))
else:
    book.say("This run has neither table. Add `google` or `tripadvisor` to `datasets` to count.")

# %% [markdown]
# These are numerical matches, and we know of no explanation for them. They concern the files that
# UCI distributes, not anything that the paper did with them. They matter here because white wine is
# also one of the paper's six sets, so the six may not be six independent tests.
#
# ## Exercises
#
# Neither needs a download, and each takes about half a minute on one core.
#
# **1.** Is the effect peculiar to these two sets? Try Car.
#
# :::{dropdown} Solution
# ```bash
# papermill notebooks/label_column.ipynb mine.ipynb -y "datasets: [car]" -p seeds 10
# ```
# It is not. On Car too the column lifts every strategy, random sampling included.
# :::
#
# **2.** How soon does it show, on a set where the forest is otherwise weak? Try ten labels on red
# wine.
#
# :::{dropdown} Solution
# ```bash
# papermill notebooks/label_column.ipynb mine.ipynb -y "datasets: [wine-red]" -p budget 10
# ```
# Before any label is bought. Red wine starts with 100 labels, enough for the trees to find the
# column, so the curves lie apart from their first point.
# :::
