# %% [markdown]
# # Where does the lead on Google and Tripadvisor come from?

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
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

import fbal
from fbal.book import estimate, plural, range_of
from fbal.book.store import Store
from fbal.lab.plots import colours
from fbal.lab.statistics import interval

book.check_parameters()
book.check_sets(datasets=datasets)
book.check_counts(seeds=seeds)
baselines = [name for name in ["random", "uncertainty", "qbc", "lal"] if name in strategies]
policies = [name for name in ["dqn", "dqn-released"] if name in strategies]
if not (baselines and policies):
    raise ValueError("strategies needs dqn or dqn-released, and random, uncertainty, qbc or lal.")

# %% [markdown]
# ## The claim
#
# Section 5.2 of {cite:t}`taguchi2021` reports that the method is significantly better than four
# baselines on two of six data sets, Google and Tripadvisor. [The comparison](uci_comparison.ipynb)
# gives that claim, T3, its verdict. These are the figures in the authors' result files.

# %% tags=["hide-input"]
authors = pd.DataFrame(
    {"google": [83.7, 82.7, 85.3, 83.4, 95.0], "tripadvisor": [91.0, 91.2, 90.8, 91.4, 100.0]},
    index=["random", "uncertainty", "qbc", "lal", "proposed"],
)
lead = authors.loc["proposed"] - authors.drop("proposed").mean()
book.table(
    pd.concat([authors, lead.to_frame("reported lead").T]),
    """The authors' accuracy (%) after 99 labels, the mean of five splits. The reported lead is the
    proposed method less the mean of the four baselines. The proposed row is from the files named
    weight_1; those named weight_5 end at 90.5 and 92.4.""",
    digits=1,
)

# %% [markdown]
# ## What the released code does
#
# Both sets are tables of ratings, and the task is to predict the first rating, `Category 1`,
# rounded to a whole number.
#
# - **The proposed method** reads them in [`envs/ral_multi_class_env_test_trip.py`][trip] and
#   [`envs/ral_multi_class_env_test_google.py`][google] (commit 551ab92). Each file's `reset` drops
#   the user id and rounds `Category 1` in place. It takes that column as the label, and every
#   column but the last as the features. So the rounded label is the first feature, in the test rows
#   too, and the last rating is left out.
# - **The baselines**, such as [`compare/uncertainty_sampling.py`][baseline] (commit f7a0c38), take
#   every column whose name is not the label's.
#
# The published curves may come from another version of the code than the one released.
#
# [trip]: https://github.com/dxa0010/FBCA/blob/551ab92678ec380f50fa384ca2655a232de9eba6/envs/ral_multi_class_env_test_trip.py
# [google]: https://github.com/dxa0010/FBCA/blob/551ab92678ec380f50fa384ca2655a232de9eba6/envs/ral_multi_class_env_test_google.py
# [baseline]: https://github.com/dxa0010/FBCA/blob/f7a0c38629f5d5c224b09a83501df512a79632cf/compare/uncertainty_sampling.py
#
# | Column | Baselines | Proposed method |
# |---|---|---|
# | `Category 1`, rounded | label | label **and feature** |
# | The ratings between | features | features |
# | The last rating | feature | not used |
#
# A forest with the label among its features is not perfect at once. Each split considers only a few
# features, drawn at random, and with ten labels other columns often separate the classes just as
# well. The column pays off as labels come in, so its effect looks like fast learning.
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
# strategy runs on both. The **effect** of the column is the accuracy with it less the accuracy
# without it, split by split; it includes the loss of the last feature. We read it after 99 labels,
# where the authors' files stop, or at the last label if the budget is smaller.

# %%
store = Store("label_column")
options = {"budget": budget, "seeds": seeds, "learner": fbal.Forest(trees, 6), "store": store}
plain = fbal.compare(datasets, strategies, **options)
twins = fbal.compare([with_label(name) for name in datasets], strategies, **options)
runs = plain.assign(without=100 * plain.score, given=100 * twins.score)
at = min(budget, 99)
ends = runs[runs.acquired == at].assign(effect=lambda end: end.given - end.without)

# %%
palette = colours(strategies)
curves = runs.groupby(["dataset", "strategy", "acquired"])[["without", "given"]].mean()
fig, panels = plt.subplots(
    len(datasets),
    2,
    figsize=(6.4, 0.9 + 2.1 * len(datasets)),
    sharex=True,
    sharey="row",
    squeeze=False,
    layout="constrained",
)
for name, pair in zip(datasets, panels, strict=True):
    for axes, column, title in zip(pair, curves, ["without", "with"], strict=True):
        for strategy, colour in palette.items():
            dashes = "--" if strategy == "random" else "-"
            axes.plot(curves.loc[name, strategy][column], dashes, c=colour, lw=1.3, label=strategy)
        if name in authors and at == 99:
            own = authors[name].iloc[-1:] if column == "given" else authors[name].iloc[:-1]
            axes.plot([at] * len(own), own, "kx", label="authors' figures")
        axes.set_title(f"{name}, {title} the label", fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
    pair[0].set_ylabel("Accuracy (%)")
for axes in panels[-1]:
    axes.set_xlabel("Labels bought")
fig.legend(
    *panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False
)
book.figure(
    fig,
    caption=f"""Mean accuracy over {plural(seeds, "split")}; intervals are below. Where the
    authors have figures, crosses mark their baselines (left) and their method (right).""",
    alt="Learning curves of every strategy, without and with the label among the features.",
)

# %% [markdown]
# The two panels of a row differ only in the features. The **share** is the effect divided by the
# reported lead: at 100%, the column alone is worth as much as the whole lead. It is given only for
# the paper's two sets, after 99 labels.

# %%
cells = ends.groupby(["dataset", "strategy"], sort=False)
effects = cells[["without", "given"]].mean()
effects[["effect", "low", "high"]] = [
    interval(cell.effect, comparisons=len(cells)) for _, cell in cells
]
reported = lead if at == 99 else lead[:0]
effects["share"] = 100 * effects.effect / effects.index.get_level_values("dataset").map(reported)

# %% tags=["remove-input"]
for name in datasets:
    shown = effects.loc[name].dropna(axis=1, how="all").rename_axis(None)
    book.table(
        shown.rename(columns={"given": "with", "share": "share (%)"}),
        f"""{name}: accuracy (%) after {at} labels without and with the column, and its effect in
        points. The 95% intervals are corrected for {len(cells)} comparisons.""",
        digits=1,
    )

# %% tags=["remove-input"]
book.say(f"""
    The column raises accuracy, with an interval above zero, in {(effects.low > 0).sum()} of the
    {len(effects)} cases. Its effect is {range_of(effects.effect)} points.
""")
book.record(effects={name: effects.loc[name].to_dict("index") for name in datasets})

# %% [markdown]
# ## How much of the lead is that?
#
# Now set the comparison up as the released code does: a policy with the column, against the mean of
# the paper's baselines without it. Then give both sides the same features. `dqn` follows the
# paper's text and `dqn-released` its code; [pre-training](pretraining.ipynb) tells them apart.

# %%
scores = ends.set_index(["strategy", "dataset", "seed"])[["without", "given"]]
rival = scores.loc[baselines].groupby(["dataset", "seed"]).mean()
setups = {
    "policy only": ("given", "without"),
    "both sides": ("given", "given"),
    "neither": ("without", "without"),
}
leads = {
    (name, policy, setup): interval((scores.loc[policy][own] - rival[other])[name])
    for name in datasets
    for policy in policies
    for setup, (own, other) in setups.items()
}

# %% tags=["remove-input"]
shown = pd.Series(leads).map(lambda found: estimate(*found)).unstack().loc[datasets, list(setups)]
book.table(
    shown,
    f"""The policy's lead over the baselines after {at} labels, in points, with 95% intervals. The
    columns say who has the label among the features.""",
)
policy, sizes = policies[0], []
for name in datasets:
    alone, both, neither = (estimate(leads[name, policy, setup][0]) for setup in setups)
    effect, known = effects.loc[name, policy], name in reported
    book.say(f"""
        On {name}, `{policy}` stands at {alone} points when it alone has the column.
        {f"The reported lead is {lead[name]:.1f}." if known else ""} With equal features it stands
        at {both} if both sides have the column, and at {neither} if neither does.
    """)
    share = f" ({effect.share:.0f}% of the reported lead)" if known else ""
    sizes.append(f"{estimate(effect.effect, sign='')} points on {name}{share}")
book.answer(
    f"""In the paper's released code, which may not be the version behind its figures, the proposed
    method's forest has the label among its features on these two sets, and the baselines' forests
    do not. In our runs, after {at} labels, that column is worth {" and ".join(sizes)} to
    `{policy}`.""",
    seeds,
)
book.record(leads={" ".join(key): value[0] for key, value in leads.items()})

# %% [markdown]
# This measures what the released code's choice of features does to our forest and our policies. It
# cannot show which code drew the published figure.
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
# ## Try this
#
# Neither needs a download. Times are for one core.
#
# ```bash
# # What would the column do on Car? About half a minute
# papermill notebooks/label_column.ipynb mine.ipynb -y "datasets: [car]" -p seeds 10
# # How soon does it show, on a set where the forest is otherwise weak? About half a minute
# papermill notebooks/label_column.ipynb mine.ipynb -y "datasets: [wine-red]" -p budget 10
# ```
