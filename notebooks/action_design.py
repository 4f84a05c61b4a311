# %% [markdown]
# # Which row does the policy ask for?

# %% tags=["remove-input"]
from fbal import book

book.answer()

# %% [markdown]
# **The claim.** {cite:t}`taguchi2021` combine uncertainty with the trees' variance to improve
# performance, and let the network pick the best mix for each state (Section 4.1.2, Eq. 11–13).
# This is part of claim T1, whose verdict is in [the chapter on the state](state_design.ipynb).

# %% tags=["parameters"]
datasets = ["synthetic-a", "car", "google"]  # for the map and the ablations
real_sets = ["google", "tripadvisor", "wine-white", "wine-red", "car", "adult"]  # the paper's six
budget = 100  # labels to buy in each run
seeds = 30  # paired splits of each set
trees = 100  # in the forest, for the map and the ablations
real_trees = 500  # in the forest, for the contest on the real sets; as in the paper
episodes = 300  # in each ablation's pre-training; the paper has 5,000
trainings = 5  # independent policies with both features
ablated = 2  # independent policies without each feature

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from scipy.stats import binned_statistic_2d
from sklearn.ensemble import RandomForestClassifier

import fbal
from fbal.book import Store, estimate, stored_policies
from fbal.datasets import default_split
from fbal.lab import crossed_gain, paired_gain, scores_by_split
from fbal.learners import accuracy, bind
from fbal.methods import dqn
from fbal.methods.dqn import actions, distance, spanning_options
from fbal.training import Policy

book.check_parameters()
book.check_sets(datasets=datasets, real_sets=real_sets)
book.check_counts(budget=budget, seeds=seeds, trainings=trainings, ablated=ablated)

# %% [markdown]
# ## The action, by hand
#
# Each of the $k$ trees gives a row $x$ a probability $p_i$ of being in the forest's likeliest
# class. The row's **action** features are the mean of these (Eq. 11) and their variance:
#
# $$u = \frac{1}{k} \sum_i p_i, \qquad \mathrm{var} = \frac{1}{k} \sum_i (p_i - u)^2.$$
#
# A low $u$ means uncertainty, and a high var means that the trees disagree. The paper takes the
# variance of the trees' outputs; class codes have no order, so
# [we read](../book/departures.md) those as
# probabilities. Here are five shallow scikit-learn trees, fitted to 40 rows of Dataset A, and a
# pool of four rows.

# %%
source = fbal.load("synthetic-a")
X, y, pool = source.matrix, source.target, np.arange(40, 44)
small = bind(RandomForestClassifier(5, max_depth=2), X, seed=0).add(np.arange(40), y[:40])
by_tree = np.array([tree.predict_proba(X[pool]) for tree in small.estimator.estimators_])
p = by_tree[:, range(len(pool)), by_tree.mean(axis=0).argmax(axis=1)]
by_hand = np.column_stack([p.mean(axis=0), p.var(axis=0)])

# %% [markdown]
# The network turns the [state](state_design.ipynb) into an ideal point $(u', \mathrm{var}')$, and
# the nearest row is labelled (Eq. 12). The **reward** is the rise in test accuracy that this label
# brings (Eq. 13). Say that the network asks for $(0.6, 0.1)$. Since `add` returns a new model and
# leaves the old one alone, we can see what each of the four rows would have earned.

# %%
away = distance(actions(small, pool), np.array([0.6, 0.1]))
test, truth = small.prepare(X[-1000:]), y[-1000:]
after = np.array([accuracy(small.add([row], y[[row]]), test, truth) for row in pool])
rewards = 100 * (after - accuracy(small, test, truth))

# %% tags=["remove-input"]
columns = ["p₁", "p₂", "p₃", "p₄", "p₅", "u", "var", "Distance", "Reward"]
worked = pd.DataFrame(np.column_stack([p.T, by_hand, away, rewards]), list("ABCD"), columns)
book.table(worked, "The four pool rows. The reward is in accuracy points.")
book.say(f"""
    Row {worked.Distance.idxmin()} is nearest, so it is labelled, and earns
    {estimate(rewards[away.argmin()])} points. In `fbal` the whole choice takes these lines:
""")
book.source(actions, distance, dqn.choose)
book.record(by_hand=by_hand, by_fbal=actions(small, pool))

# %% [markdown]
# ## The plane is nearly a curve
#
# Expand the square in the variance, and the two features turn out to be linked:
#
# $$\mathrm{var} = u(1 - u) - \frac{1}{k} \sum_i p_i (1 - p_i).$$
#
# A leaf that holds one class only is **pure**: its $p_i$ is 0 or 1, and it adds nothing to the sum.
# So every row lies on or below the curve $\mathrm{var} = u(1 - u)$, and with pure leaves it lies
# exactly on it. Leaves become mixed only when the labels outgrow the depth limit, which is 6 here.
#
# To measure that, fit a forest to some random labels and look at the whole pool. Then try out up to
# 64 rows that span the plane, each on its own, and note the reward.


# %%
def survey(dataset, labels, seed, trees):
    data = fbal.load(dataset)
    split = default_split(data, seed, initial=labels)
    table = np.r_[split.initial, split.pool]
    hidden, pool = data.target[table], np.arange(labels, len(table))
    model = bind(fbal.Forest(trees, data.depth), data.matrix[table], seed)
    model = model.add(np.arange(labels), hidden[:labels])
    test, truth = model.prepare(data.matrix[split.test]), data.target[split.test]
    u, var = (points := actions(model, pool)).T
    tried = np.unique(spanning_options(points))
    after = [accuracy(model.add([row], hidden[[row]]), test, truth) for row in pool[tried]]
    gain = 100 * (np.array(after) - accuracy(model, test, truth))
    found = {"u": u[tried], "var": var[tried], "gain": gain, "gap": np.mean(u * (1 - u) - var)}
    return pd.DataFrame(found).round(3).assign(dataset=dataset, labels=labels, seed=seed)


# %%
few, many = 20, 110  # labels; a run that starts with 10 ends with 110
jobs = [
    {"dataset": name, "labels": labels, "seed": seed, "trees": trees}
    for name in datasets
    for labels in (few, many)
    for seed in range(2 * seeds)
]
trials = Store("action_design_trials").map(survey, jobs)

# %%
grid = np.linspace(0, 1, 101)
fig, panels = book.subplots(1, 2, height=2.9, sharey=True)
for axes, name in zip(panels, ["synthetic-a", "car"], strict=True):
    data = fbal.load(name)
    order = np.random.default_rng(0).permutation(len(data.y))
    empty = bind(fbal.Forest(trees, data.depth), data.matrix, seed=0)
    for labels, colour in [(1000, "#DDCC77"), (many, "#44AA99"), (few, "#AA4499")]:
        model = empty.add(order[:labels], data.target[order[:labels]])
        style = {"s": 7, "lw": 0, "color": colour, "label": f"{labels:,} labels"}
        axes.scatter(*actions(model, order[1000:1700]).T, **style)
    axes.plot(grid, grid * (1 - grid), "k", lw=0.7, label="u(1 − u)")
    axes.set(title=name, xlabel="u, the top probability", xlim=(0.2, 1.02))
panels[0].set_ylabel("var, over the trees")
book.legend(fig, marker_scale=2.5)
book.figure(
    fig,
    caption="Each dot is one of 700 pool rows, under a forest fitted to that many random labels.",
    alt="Pool rows in the plane of u and var, on or below an arch, for three numbers of labels.",
)

# %% tags=["remove-input"]
surveys = trials.drop_duplicates(["dataset", "labels", "seed"])
gap = surveys.pivot_table("gap", "dataset", "labels", sort=False).abs()
spread = ", ".join(f"{value:.3f} on {book.literal(name)}" for name, value in gap[many].items())
book.say(f"""
    With {few} labels, a pool row lies on average {gap[few].mean():.3f} below the curve,
    whose peak is 0.25. With {many} labels the gap is {spread}. Where the gap is small, var tells
    the policy little that $u$ has not. Note too that pre-training starts its episodes with up to
    999 labels, so it often sees a different plane from a run that starts with ten.
""")
book.record(gap={"few": gap[few].mean(), "many": gap[many].mean()})
book.record(above_curve=(trials["var"] - trials.u * (1 - trials.u)).max())

# %% [markdown]
# ## Where in the plane is the gain?
#
# If the features are of any use, the reward must depend on where a row lies. The map averages the
# trials in each cell of the plane. They trace the pool's outline, as we tried the rows of least and
# most var at each level of $u$.

# %%
edges = [np.linspace(0, 1, 21), np.linspace(0, 0.26, 14)]
height = 0.5 + 1.8 * len(datasets)
fig, panels = book.subplots(len(datasets), 2, height, sharex=True, sharey=True)
cells = trials.groupby(["dataset", "labels"], sort=False)
for axes, ((name, labels), own) in zip(panels.flat, cells, strict=True):
    mean, count = (
        binned_statistic_2d(own.u, own["var"], own.gain, statistic, edges).statistic.T
        for statistic in ("mean", "count")
    )
    mean = np.ma.masked_where(count < min(20, seeds), mean)
    reach = max(np.abs(mean.filled(0)).max(), 0.01)
    mesh = axes.pcolormesh(*edges, mean, cmap="PuOr_r", vmin=-reach, vmax=reach)
    axes.plot(grid, grid * (1 - grid), "k", lw=0.7)
    axes.set(facecolor="#DDDDDD", xlim=(min(0.2, trials.u.min()), 1))
    axes.set_title(f"{name}, {labels} labels")
    fig.colorbar(mesh, ax=axes, label="Reward (points)" if labels == many else None)
fig.supxlabel("u, the top probability")
fig.supylabel("var, over the trees")
book.figure(
    fig,
    caption=f"""The mean reward of one label, over {2 * seeds} splits. Each panel has its own scale.
    Grey cells have fewer than {min(20, seeds)} trials.""",
    alt="Heat maps of the mean reward over the plane of u and var, by data set and labels known.",
)

# %% tags=["remove-input"]
BANDS = ["u ≤ 0.6", "0.6 to 0.8", "u > 0.8"]
trials["band"] = pd.cut(trials.u, [0, 0.6, 0.8, 1], labels=BANDS)
bands = trials.pivot_table("gain", ["dataset", "labels"], "band", sort=False)
bands = bands.reindex(columns=BANDS)  # with many classes, no row may be certain
bands["Spread"] = cells.gain.std()
book.table(
    bands.rename_axis(index=[None, None], columns=None),
    "Mean reward in points, by labels known and band of u. Spread is the standard deviation.",
)
lead = (bands[BANDS[0]] - bands[BANDS[2]]).dropna()
if len(lead):
    book.say(f"""
        The most uncertain band earns more than the most certain in {(lead > 0).sum()} of the
        {len(lead)} panels. The mean difference is {estimate(lead.mean(), digits=2)}
        points a label.
    """)
book.say(f"""
    Single rewards scatter by {bands.Spread.mean():.2f} points. That is the noise through which
    pre-training has to find the best place.
""")
book.record(lead=lead.mean())

# %% [markdown]
# ## Are both features needed?
#
# [Pre-train](pretraining.ipynb) policies on Dataset A with one feature set to zero for every row.
# Without var, the network picks a level of uncertainty. Without $u$, it picks a level of
# disagreement.

# %%
learner = fbal.Forest(trees, 6)
changed = {
    f"no {axis}/{seed}": book.short_job(seed, episodes, trees) | {"without": [axis]}
    for axis in ("u", "var")
    for seed in range(ablated)
}
both = book.short_policies("both", trainings, episodes, trees)
policies = both | stored_policies(Store("action_design_policies"), changed, snapshots=False)

# %%
store = Store("action_design_runs")
runs = fbal.compare(datasets, policies, budget, seeds=seeds, learner=learner, store=store)
points = scores_by_split(runs, at=budget).rename(columns=lambda name: name.split("/")[0])
kinds = ["both", "no u", "no var"]
effects = {kind: paired_gain(points, kind, "both", comparisons=2) for kind in kinds}
each = {kind: points[[kind]].mean() - points[["both"]].mean().mean() for kind in kinds}

# %% tags=["remove-input"]
ablation = pd.DataFrame(effects, ["Gain", "Low", "High"]).T
ablation[["Worst policy", "Best policy"]] = [(own.min(), own.max()) for own in each.values()]
ablation.loc["both", ["Low", "High"]] = np.nan
book.table(
    ablation,
    f"""Final accuracy against the policies with both features, in points, over the sets. Intervals
    are over splits, corrected for two comparisons. There are {trainings} policies with both
    features and {ablated} of each other kind ({episodes} episodes, {trees} trees).""",
    digits=1,
)


def reading(name):
    gain = effects[f"no {name}"]
    found = book.ablation_direction(gain, each[f"no {name}"], each["both"])
    sure = "a clear change" if found in ("better", "worse") else "which could be luck"
    verb = "costs" if gain.mean < 0 else "gains"
    return f"Dropping {name} {verb} {abs(gain.mean):.1f} points, {sure}."


book.say(f"""
    Training seeds differ, so we trust a change only if its interval leaves out zero and two or
    more policies all lie outside the range of those with both features.
    {reading("u")} {reading("var")}
""")
book.record(ablation=ablation.Gain.to_dict())

# %% [markdown]
# ## Does a fixed point do as well as the network?
#
# The network can move its target as the state changes. To learn what that is worth, replace it with
# a target that never moves: one layer with no weights, and the point as its bias.


# %%
def fixed(u, var):
    weights = {"actor.0.weight": np.zeros((10, 2)), "actor.0.bias": np.array([u, var])}
    return Policy(dqn, weights, {"m": 6, "without": [], "see_budget": False})


# %% [markdown]
# The network saw only Dataset A, so the point is chosen there too. With two classes $u$ is at least
# 0.5. We try points on the curve and halfway below it, and keep the one with the best final
# accuracy.

# %%
levels = [0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
targets = sorted({(u, round(share * u * (1 - u), 3)) for u in levels for share in (1, 0.5)})
rivals = {"random": "random"} | {str(target): fixed(*target) for target in targets}
audition = fbal.compare(["synthetic-a"], rivals, budget, seeds=seeds, learner=learner, store=store)
tried = fbal.summarize(audition).set_index("strategy").drop("random")
best = targets[tried.final_gain.round(9).argmax()]

# %%
GAIN = {"final_gain": "Gain", "final_low": "Low", "final_high": "High"}
fig, axes = book.subplots(height=2.8)
u, var = np.transpose(targets)
on_curve = np.isclose(var, u * (1 - u))
for label, mine, shift, colour in [
    ("On the curve", on_curve, -0.004, "#AA4499"),
    ("Halfway below", ~on_curve, 0.004, "#44AA99"),
]:
    own = 100 * tried[list(GAIN)][mine]
    axes.plot(u[mine] + shift, own.final_gain, "o-", color=colour, label=label)
    axes.vlines(u[mine] + shift, own.final_low, own.final_high, color=colour)
book.reference_line(axes, y=0)
axes.set(xlabel="u of the fixed point", ylabel="Final accuracy − random\n(points)")
axes.legend()
book.figure(
    fig,
    caption="Fixed points on Dataset A. Bars are 95% intervals over the splits.",
    alt="The final gain over random sampling for each fixed target point, against its u.",
)

# %%
book.say(rf"""
    The best point is $u = {best[0]}$, $\mathrm{{var}} = {best[1]}$. It ends
    {estimate(100 * tried.final_gain.max())} points from random on Dataset A, and the worst ends
    {estimate(100 * tried.final_gain.min())}. The best now meets the network on real sets: the
    shipped `dqn`, with its full training, and the short policies with both features.

    **The rule.** Take the fixed point's gain over all sets, with a corrected 95% interval: over
    splits against `dqn`, and over splits and training seeds against the short policies. It does as
    well as the network if both intervals lie above −1 point. Short of that, it does worse if both
    lie below zero.
""")

# %%
rivals = {"dqn": "dqn", "fixed": fixed(*best), "random": "random"} | both
large = fbal.Forest(real_trees, 6)
contest = fbal.compare(real_sets, rivals, budget, seeds=seeds, learner=large, store=store)
result = fbal.summarize(contest, against="dqn", comparisons=len(real_sets) + 1)
finals = scores_by_split(contest, at=budget)
over_short = finals[list(both)].rsub(finals["fixed"], axis=0)
mean, low, high = crossed_gain(finals, both, "fixed", comparisons=len(real_sets) + 1)
short_gain = -mean, -high, -low  # seen from the fixed point's side

# %% tags=["remove-input"]
scores = 100 * result.pivot_table("score", "dataset", "strategy", sort=False)
scores["short"] = scores[list(both)].mean(axis=1)
margin = 100 * result[result.strategy == "fixed"].set_index("dataset")[list(GAIN)]
book.table(
    scores[["random", "short", "dqn", "fixed"]].join(margin.rename(columns=GAIN)).rename_axis(None),
    f"""Final accuracy in percent with {real_trees} trees, and the fixed point's gain over dqn in
    points. Intervals are over splits, corrected for {len(real_sets) + 1} comparisons.""",
    digits=1,
)
gain, low, high = margin.iloc[-1]
as_well = book.finding(holds=low > -1 and short_gain[1] > -1, fails=high < 0 and short_gain[2] < 0)
answer = {"holds": "Yes", "fails": "No", "open": "These runs cannot say"}[as_well]
by_set = margin.loc[real_sets]
book.say(f"""
    Against `dqn`, the fixed point gains {estimate(gain, low, high, unit=" points")}, which
    {"meets" if low > -1 else "does not meet"} the bar. Set by set, it is clearly ahead on
    {(by_set.final_low > 0).sum()} and clearly behind on {(by_set.final_high < 0).sum()} of the
    {len(real_sets)}. It is ahead of {(over_short.mean() > 0).sum()} of the {trainings} short
    policies. Its gain over them is {estimate(*short_gain)}, which
    {"meets" if short_gain[1] > -1 else "does not meet"} the bar. So does it do as well, whatever
    the training seed? **{answer}.**
    [The full comparison](uci_comparison.ipynb) sets the network against the usual fixed rules.
""")
book.answer(
    f"""It names a point in a plane of two measures of uncertainty, and the nearest pool row gets
    the label. On real data, a point that never moves ends {abs(gain):.1f} accuracy points
    {"above" if gain > 0 else "below"} the fully trained network, and {abs(short_gain[0]):.1f}
    {"above" if short_gain[0] > 0 else "below"} the mean of shorter trainings.""",
    seeds,
)
book.record(best=best, audition=(100 * tried.final_gain).to_dict(), fixed_gain=[gain, low, high])
book.record(answer=answer, short_gain=short_gain, scores=scores.iloc[-1].to_dict())

# %% [markdown]
# ## Try this
#
# ```bash
# # The contest on other sets: about three minutes on one core
# papermill notebooks/action_design.ipynb mine.ipynb -y "real_sets: [phoneme, segment]"
# # The map and the ablations on a set with ten classes: about two minutes
# papermill notebooks/action_design.ipynb mine.ipynb -y "datasets: [penbased]"
# ```
