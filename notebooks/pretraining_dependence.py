# %% [markdown]
# # Does it matter what the policy was trained on?

# %% tags=["remove-input"]
from fbal import book

book.answer()

# %% [markdown]
# The DQN learns which rows to label on one data set, the *source*, and is then used unchanged on
# another, the *target*. {cite:t}`taguchi2021` make two claims about that step.
#
# - **T2** (Section 5.1, Figure 2). A policy trained on Dataset A beats one trained on Dataset B, on
#   each of Datasets 1 to 4. The paper calls the difference large, and uses Dataset A from then on.
# - **T5** (Section 5.2), offered as a conjecture. The method does better on targets that resemble
#   its source, and it needs a large pool.
#
# We redraw Figure 2 at the paper's scale. Then we try what the paper leaves as future work: real
# sources, a mixture of sources, and a measure of resemblance. [Pre-training](pretraining.ipynb)
# explains how a policy is trained.

# %% tags=["parameters"]
seeds = 30  # paired repeats on each target
budget = 100  # labels to buy on a target; a pre-training episode always buys 100
policy_a = "dqn"  # the shipped policy from Dataset A
policy_b = "dqn-b"  # the shipped policy from Dataset B
paper_sets = ["synthetic-1", "synthetic-2", "synthetic-3", "synthetic-4"]  # Datasets 1 to 4
paper_trees = 500  # trees in the forest, for the shipped policies
episodes = 300  # the length of a short pre-training
trees = 100  # trees in the forest, for the short policies
repeats = 5  # short policies on each of Datasets A and B
real_repeats = 3  # short policies on each real source, and on the mixture
real_sources = ["car", "wine-red"]  # each is a target too
new_targets = ["synthetic-1", "nursery", "wine-white"]  # not sources
pool_sets = ["synthetic-1", "nursery"]  # each must fill the largest pool
pools = [1000, 8000]  # caps on the pool; the rule compares the largest two

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import seaborn as sns
from scipy import stats

import fbal
from fbal.book import Store, estimate, plural, stored_policies
from fbal.datasets import default_sizes, entry
from fbal.lab import colours, interval, mean_curve, scores_by_split
from fbal.methods import resolve
from fbal.methods.dqn import state

book.check_parameters()
book.check_sets(paper_sets=paper_sets, real_sources=real_sources)
book.check_sets(new_targets=new_targets, pool_sets=pool_sets)
book.check_counts(seeds=seeds, budget=budget, repeats=repeats, real_repeats=real_repeats)
A, B, pools = "synthetic-a", "synthetic-b", sorted(set(pools))
targets = list(dict.fromkeys(["synthetic-2", *real_sources, *new_targets]))
palette = colours(["dqn", "dqn-b", "random", "margin"])


def forest(name, trees=trees):
    return fbal.Forest(trees, entry(name).depth)


def same(one, other):
    return entry(one).digest == entry(other).digest


def quote(mean, low=np.nan, high=np.nan):
    return estimate(mean, low, high, digits=2)


def listed(names):
    return ", ".join(names) or "none"


if len(pools) < 2 or pools[0] < budget:
    raise ValueError(f"pools needs two or more sizes, none below the budget of {budget}.")
for about in map(entry, pool_sets):
    if about.rows - sum(default_sizes(about)) < pools[-1]:
        raise ValueError(f"{about.name} cannot fill a pool of {pools[-1]}. Lower pools.")
fresh = [name for name in targets if not any(same(name, s) for s in [A, B, *real_sources])]
if not fresh:
    raise ValueError("new_targets needs a data set that is not a source.")

# %% [markdown]
# ## What a policy knows of a data set
#
# A policy never sees a row's features. It sees [ten numbers](state_design.ipynb), the state of
# Eq. 10: the forest's out-of-bag accuracy, three counts of its nodes, and six eigenvalue shares of
# the labelled rows. So two data sets can only look alike to it through those numbers.
#
# That gives each set a portrait: its mean state after 100 random labels, with the node counts in
# hundreds, as the network takes them.


# %%
def mean_state(dataset, learner, seeds):
    states = []

    def look(view, n):
        states.append(state(view.model))
        return view.pool[:n]

    fbal.compare([dataset], [look], budget=1, initial=100, seeds=seeds, learner=learner, n_jobs=1)
    names = ["oob", "nodes", "right", "left", *(f"share {j + 1}" for j in range(6))]
    return pd.DataFrame([np.mean(states, axis=0)], columns=names)


names = list(dict.fromkeys([A, B, *paper_sets, *targets]))
jobs = [{"dataset": name, "learner": forest(name), "seeds": seeds} for name in names]
portraits = Store("pretraining_dependence_states").map(mean_state, jobs).set_axis(names)
portraits[["nodes", "right", "left"]] /= 100

# %%
fig, ax = book.subplots(height=3.8)
points = 100 * portraits.drop("synthetic-2")[["oob", "share 1"]]
for name, (x, y) in points.iterrows():
    ax.plot(x, y, "o", color="#333333", mfc="#333333" if name in [A, B, *real_sources] else "white")
    crowded = (points.oob.between(x, x + 15, "right") & (abs(points["share 1"] - y) < 5)).any()
    place = {"xytext": (-6, 0), "ha": "right"} if crowded else {"xytext": (6, 0)}
    label = f"{name} (= synthetic-2)" if name == B else name
    ax.annotate(label, (x, y), textcoords="offset points", va="center", **place)
ax.set(xlabel="Out-of-bag accuracy (%)", ylabel="Largest eigenvalue's share (%)")
ax.set(xlim=(0, 115), ylim=(0, 105))
book.figure(
    fig,
    caption="Two of the ten numbers in each portrait. Filled points serve as sources.",
    alt="A scatter plot that places each data set by its out-of-bag accuracy and the share of its "
    "largest eigenvalue.",
)

# %% tags=["remove-input"]
to_a, to_b = (np.linalg.norm(portraits.loc[paper_sets] - portraits.loc[s], axis=1) for s in (A, B))
book.say(f"""
    Dataset A has two classes, and 100 labels give {portraits.oob[A]:.0%} accuracy. Dataset B has
    ten, and they give {portraits.oob[B]:.0%}. Over all ten numbers, {sum(to_b < to_a)} of the
    {len(paper_sets)} targets of Figure 2 lie nearer to B than to A. Wherever a target is nearer to
    B, the two claims pull apart: T2 expects A's policy to win, and T5 expects B's.
""")

# %% [markdown]
# One target is more than near. The released generator (`artidicial_data_maker.py`) makes Dataset 2
# with the same arguments and seed as Dataset B, so **Dataset 2 is Dataset B**. We keep it so.
# There, B's policy is scored on rows that it trained on, which should favour it.
#
# ## The paper's Figure 2
#
# The shipped policies `dqn` and `dqn-b` were trained for 5,000 episodes, on Datasets A and B, with
# the paper's forest of 500 trees.
#
# Datasets 1 to 4 have 5, 10, 15 and 25 classes, and start with 100, 200, 1,000 and 500 labels. The
# paper averages five splits and draws the two policies. We add seeds, and random sampling as a
# reference.
#
# **The rule for T2.** A run's score is its test accuracy averaged over the curve. On each target we
# take A's score less B's, paired by seed, with a 95% interval corrected for the number of targets.
# We do this for the shipped pair, and again for shorter, independent policies.
#
# - One policy is *better* if the interval excludes 0. Failing that, the two are *comparable* if it
#   lies within 1 point of 0.
# - A target supports the claim if A is better both times. It goes against the claim if, both times,
#   B is better or they are comparable.
# - T2 is reproduced if every target supports it, and partly if some do. It is not reproduced if
#   none does and some go against it. Otherwise it is undecided.

# %%
shipped = {"dqn": policy_a, "dqn-b": policy_b, "random": "random"}
options = {"budget": budget, "seeds": seeds, "store": Store("pretraining_dependence")}
runs = pd.concat(
    fbal.compare([name], shipped, learner=forest(name, paper_trees), **options)
    for name in paper_sets
)

# %%
book.figure(
    fbal.plot(runs),
    caption=f"""The paper's Figure 2, redrawn with {paper_trees} trees. Bands are 95% intervals over
    the seeds.""",
    alt="Accuracy against labels bought on each target, for the policies from Datasets A and B and "
    "for random sampling.",
    name="pretraining-dependence",
)

# %% [markdown]
# Part of each band comes from the split, which all three strategies share. Pairing by seed removes
# that part.

# %%
scores = scores_by_split(runs)


def by_target(differences):
    return {name: interval(differences[name], comparisons=len(paper_sets)) for name in paper_sets}


long_lead = by_target(scores["dqn"] - scores["dqn-b"])
over_random = {name: by_target(scores[name] - scores["random"]) for name in ("dqn", "dqn-b")}

# %% tags=["remove-input"]
columns = {"A − B": long_lead, "A − random": over_random["dqn"], "B − random": over_random["dqn-b"]}
book.table(
    pd.DataFrame(columns).map(lambda found: quote(*found)),
    caption="The shipped policies: differences in accuracy points, with corrected 95% intervals.",
)
for name, found in over_random.items():
    book.say(f"""
        `{name}` is better than random on {sum(low > 0 for _, low, _ in found.values())} of the
        {len(paper_sets)} targets, and worse on {sum(high < 0 for *_, high in found.values())}.
    """)

# %% [markdown]
# ## Is it the source, or the luck of one training?
#
# Two policies can differ because their sources do, or because training is random. One pair cannot
# tell which. So we train several short policies on each source, from different seeds, and share the
# evaluation seeds out among them. A policy's mean is then one observation, and the interval covers
# the luck of training as well as the luck of the split.
#
# The same cell trains the real sources and the mixture, for later. In the mixture, Dataset A and
# the real sources take turns, an episode each.

# %%
sources = {name: [name] for name in [A, B, *real_sources]}
sources["mixture"] = [A, *real_sources]
counts = {name: min(seeds, repeats if name in (A, B) else real_repeats) for name in sources}
jobs = {
    f"{name}/{k}": book.short_job(k, episodes, trees) | {"on": on, "learner": forest(on[0])}
    for name, on in sources.items()
    for k in range(counts[name])
    if name != A
}
policies = book.short_policies(A, counts[A], episodes, trees)
policies |= stored_policies(Store("pretraining_dependence_policies"), jobs, snapshots=False)

# %% [markdown]
# `spend` plays one run. Besides the score, it notes the *certainty* of the picks: the percentage of
# the pool about which the forest was less sure than about the chosen row. Uncertainty sampling
# would score 0, and random sampling about 50.


# %%
def spend(dataset, strategy, seed, learner, budget, pool):
    rule, ranks = resolve(strategy), []

    def watched(view, n):
        rows = rule(view, n)
        if view.remaining % 10 == 1:  # every tenth pick is enough
            u = view.proba.max(axis=1)
            chosen = u[view.pool == rows[0]]
            ranks.append(50 * (np.mean(u < chosen) + np.mean(u <= chosen)))
        return rows

    options = {"seeds": [seed], "learner": learner, "pool": pool, "n_jobs": 1}
    curve = fbal.compare([dataset], [watched], budget, **options)
    return {"score": [100 * curve.score[1:].mean()], "certainty": [np.mean(ranks)]}


# %%
store = Store("pretraining_dependence_scores")


def evaluate(targets, names, pool=None):
    """One row for each target, seed and source, with its gain over random on the same split."""
    rows, jobs = [], []
    for target, name in pd.MultiIndex.from_product([targets, ["random", *names]]):
        job = {"dataset": target, "learner": forest(target), "budget": budget, "pool": pool}
        for seed in range(seeds):
            k = seed % counts.get(name, seeds)
            rows.append({"target": target, "source": name, "policy": k, "seed": seed})
            jobs.append(job | {"strategy": policies.get(f"{name}/{k}", name), "seed": seed})
    table = pd.DataFrame(rows).join(store.map(spend, jobs))
    return table.assign(
        gain=table.score - table.groupby(["target", "seed"]).score.transform("first")
    )


short = evaluate(paper_sets, [A, B])
by_policy = short.groupby(["source", "target", "policy"])[["gain", "certainty"]].mean()
short_lead = by_target(by_policy.gain[A] - by_policy.gain[B])

# %%
fig, axes = book.subplots(1, 2, height=3.4, sharey=True)
for ax, (column, chance) in zip(axes, {"gain": 0, "certainty": 50}.items(), strict=True):
    for source, shade, shift, mark in [(A, "dqn", -0.18, "o"), (B, "dqn-b", 0.18, "s")]:
        dots = {name: by_policy[column][source, name] for name in paper_sets}
        style = {"marker": mark, "hollow": True, "shift": shift, "label": f"trained on {source}"}
        book.dot_chart(ax, dots, palette[shade], reference=chance, **style)
axes[0].set(xlabel="Gain over random (points)")
axes[1].set(xlabel="Certainty of the picks (%)", xlim=(-4, 104))
book.legend(fig)
book.figure(
    fig,
    caption=f"""Each point is one short policy ({episodes} episodes, {trees} trees), averaged over
    its share of the seeds. Dashed lines mark random sampling.""",
    alt="For each target, the gain over random of every short policy from Datasets A and B, and "
    "how certain the forest was of the rows that the policy picked.",
)


# %% [markdown]
# Why might the source change the kind of row that is picked? The network names a top-class
# probability $u$, and [the nearest row is taken](action_design.ipynb) (Eq. 12). With two classes,
# $u$ is never below 0.5, so on Dataset A a value near 0.5 means "the most uncertain row". With 25
# classes, $u$ can be as low as 0.04, and the same 0.5 can name one of the surest rows in the pool.
# The state does not hold the number of classes.

# %%
leads = pd.DataFrame({"shipped": long_lead, "short": short_lead})
sides = leads.map(book.direction, margin=1)
for_t2 = sides.replace({"better": "holds", "worse": "fails", "comparable": "fails"})
t2 = book.roll_up(for_t2.apply(book.agreed, axis=1))
findings = sides.replace({"better": "A better", "worse": "B better"})

# %% tags=["remove-input"]
book.table(
    leads.map(lambda found: quote(*found)) + ": " + findings,
    caption="A − B in accuracy points, with corrected 95% intervals: over seeds for the shipped "
    "pair, and over policies for the short ones. Open means that the interval settles nothing.",
)
overall = short.groupby("source")[["gain", "certainty"]].mean()
book.say(f"""
    Averaged over the targets, A's short policies differ from random by {quote(overall.gain[A])}
    points, and B's by {quote(overall.gain[B])}. The right panel shows which rows they take: the
    certainty of their picks is {overall.certainty[A]:.0f}% and {overall.certainty[B]:.0f}%.

    A short policy need not behave like a fully trained one. On the same targets, with
    {paper_trees} trees, the shipped pair differ from random by
    {quote((scores["dqn"] - scores["random"]).mean())} and
    {quote((scores["dqn-b"] - scores["random"]).mean())} points.
""")
won, lost = (findings == "A better").sum(), (findings == "B better").sum()
mean_lead = leads.map(lambda found: found[0])
book.verdict(
    "T2",
    t2,
    paper="Pre-training on Dataset A beats Dataset B on all of Datasets 1–4.",
    ours=f"""Fully trained, A wins {won.shipped} of {len(paper_sets)} sets and B wins {lost.shipped}
    (A − B: {estimate(mean_lead.shipped.mean())} points). Short trainings settle
    {(findings.short != "open").sum()} of them.""",
)

# %% [markdown]
# We could not check Figure 2 against the released results (github.com/dxa0010/FBCA, commit
# 551ab92). The files of the two policies that the figure names, 1 and 2, are identical on Datasets
# 1 and 2 in all five splits, and there are no files for Datasets 3 and 4. The figure may use their
# policy 3 or 4; [the replay](exact_replay.ipynb) reads all four. Our `dqn` follows the text, with
# [the readings listed here](../book/departures.md).
#
# ## Every source on every target
#
# Now the real sources and the mixture join in. A policy that is scored on its own source has
# trained on the test rows and their labels. We mark those cells, and leave them out of every
# statement about transfer.

# %%
matrix = evaluate(targets, [*sources, "margin"])
cells = matrix.groupby(["source", "target"], sort=False).gain.mean().reset_index()
cells = cells.query("source != 'random'").copy()
cells["seen"] = [
    any(same(target, name) for name in sources.get(source, []))
    for source, target in zip(cells.source, cells.target, strict=True)
]

# %%
grid = cells.pivot(index="target", columns="source").reindex(targets)
gains, seen = (grid[column][[*sources, "margin"]] for column in ("gain", "seen"))
fig, ax = book.subplots(height=1.4 + 0.33 * len(targets))
reach = max(gains.abs().max().max(), 1)
texts = gains.map(estimate).mask(seen.astype(bool), lambda plain: "[" + plain + "]")
scale = {"cmap": "RdBu", "vmin": -reach, "vmax": reach}
sns.heatmap(
    gains, annot=texts, fmt="", cbar_kws={"label": "Gain over random (points)"}, ax=ax, **scale
)
ax.axvline(len(sources), color="white", lw=5)
ax.set_xticklabels(gains.columns, rotation=30, ha="right")
ax.tick_params(axis="y", rotation=0)
ax.set(xlabel="Source", ylabel="Target")
book.figure(
    fig,
    caption=f"""Mean gain over {plural(seeds, "seed")}, with short policies ({episodes} episodes,
    {trees} trees). Brackets mark a target that the policy trained on. Margin needs no source.""",
    alt="A heat map of the gain over random sampling, with a row for each target and a column for "
    "each source, and a last column for margin sampling.",
)

# %% [markdown]
# To compare sources fairly, we keep only the targets that none of them trained on. Each policy is
# also set against margin sampling on its own seeds.

# %%
new = matrix[matrix.target.isin(fresh)]
margin = new.query("source == 'margin'").groupby("seed").gain.mean()
new = new.assign(lead=new.gain - new.seed.map(margin))
transfer = new.groupby(["source", "policy"])[["gain", "lead", "certainty"]].mean()
mixing = interval(2 * transfer.gain["mixture"], -2 * transfer.gain[A])  # a difference of means

# %% tags=["remove-input"]
lines = {
    name: {
        "policies": counts[name],
        "over random": quote(*interval(transfer.gain[name])),
        "over margin": quote(*interval(transfer.lead[name])),
        "certainty": f"{transfer.certainty[name].mean():.0f}%",
    }
    for name in sources
}
book.table(
    pd.DataFrame(lines).T,
    caption=f"Gains in points on {listed(fresh)}. The 95% intervals are over policies, and are not "
    "corrected: no verdict rests on them.",
)
means = transfer.groupby("source").mean().loc[list(sources)]
book.say(f"""
    The highest mean comes from {means.gain.idxmax()}, at {quote(means.gain.max())} points over
    random, and the lowest is {means.gain.idxmin()}, at {quote(means.gain.min())}. Margin sampling
    gets {quote(margin.mean())} with no pre-training; {sum(means.lead > 0)} of the {len(sources)}
    sources have a higher mean. Training on the mixture in place of Dataset A changes the gain by
    {quote(*mixing)} points.
""")

# %% [markdown]
# ## Does similarity predict the gain? Does pool size?
#
# The paper does not define similarity, so we try two measures. One is the distance between two
# portraits. The other uses only their eigenvalue shares, the part that describes the features,
# since the paper speaks of the feature distribution. Each is scaled so that the least similar pair
# is 0 and the most similar is 1.
#
# Some targets reward any active strategy, and some sources give better policies everywhere. Neither
# is an effect of similarity. So we give each source $s$ and each target $t$ a level of its own, and
# fit the unmarked cells of the single sources by least squares:
#
# $$\text{gain}_{st} = a_s + b_t + \beta \cdot \text{similarity}_{st}.$$
#
# For pool size we can do better than a fit. We cap the pool of one data set, and leave the test
# rows, the starting labels and the policy as they were. The paper's two weak sets have pools of
# about 1,000 rows, so that is the size to beat.
#
# **The rule for T5.** There are three 95% intervals, corrected together: $\beta$ for each measure,
# and the change in the gain of A's short policies between the two largest pools. An effect is
# *shown* if its interval lies above 0. Failing that, it is *ruled out* if the interval lies below 1
# point. Similarity counts if either measure shows it, and is ruled out if both rule it out. T5 is
# reproduced if similarity and pool size are both shown, partly if one is, and not reproduced if
# both are ruled out. Otherwise it is undecided.

# %%
single = cells[cells.source.isin([A, B, *real_sources])]
pairs = single[~single.seen].copy()
gaps = portraits.loc[pairs.source] - portraits.loc[pairs.target].to_numpy()
for measure, parts in {"state": gaps, "spectrum": gaps.filter(like="share")}.items():
    distance = np.linalg.norm(parts, axis=1)
    pairs[measure] = (distance.max() - distance) / np.ptp(distance)


# %%
def net(cells, column):
    """A column and the gain, less the levels of source and target; and the freedom that is left."""
    levels = pd.get_dummies(cells[["source", "target"]]).to_numpy(float)
    both = cells[[column, "gain"]].to_numpy(float)
    weights, _, rank, _ = np.linalg.lstsq(levels, both)
    return *(both - levels @ weights).T, len(cells) - rank - 1


def effect(cells, column, comparisons=1):
    x, y, freedom = net(cells, column)
    if freedom < 1:
        return np.nan, np.nan, np.nan
    beta = x @ y / (x @ x)
    # White's standard error, as some targets are much noisier than others.
    error = np.linalg.norm(x * (y - beta * x)) / (x @ x) * np.sqrt(len(x) / freedom)
    reach = error * stats.t.ppf(1 - 0.025 / comparisons, freedom) if seeds > 1 else np.nan
    return beta, beta - reach, beta + reach


effects = {measure: effect(pairs, measure, comparisons=3) for measure in ("state", "spectrum")}
at_home = effect(single, "seen")

# %%
capped = pd.concat(evaluate(pool_sets, [A, "margin"], pool).assign(pool=pool) for pool in pools)
by_pool = capped.groupby(["source", "pool", "policy"]).gain.mean()
effects["pool"] = interval(by_pool[A, pools[-1]] - by_pool[A, pools[-2]], comparisons=3)

# %%
fig, (left, right) = book.subplots(1, 2, height=3.1)
x, y, _ = net(pairs, "state")
left.plot(x, y, "o", ms=4, color="#333333", alpha=0.7)
left.plot(np.sort(x), effects["state"][0] * np.sort(x), color="#333333", lw=1)
left.set(xlabel="Similarity of states, net", ylabel="Gain, net (points)")
for source, shade, label in [(A, "dqn", "A's policies"), ("margin", "margin", "margin")]:
    own = by_pool[source].reset_index()
    mean_curve(right, own, "pool", "gain", palette[shade], marker="o", label=label)
book.reference_line(right, y=0)
right.set(xscale="log", xlabel="Rows in the pool", ylabel="Gain over random (points)")
right.set_xticks(pools, [f"{pool:,}" for pool in pools])
right.minorticks_off()
right.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, columnspacing=1)
book.figure(
    fig,
    caption=f"""Left: each point is a source and a target, net of their own levels; the line has
    slope β. Right: the mean over {listed(pool_sets)}. Bands are 95% intervals, over policies for
    the DQN and over seeds for margin.""",
    alt="Left, the gain against the similarity of source and target, with a fitted line. Right, "
    "the gain against the size of the pool, for the DQN and for margin sampling.",
)

# %% tags=["remove-input"]
found = {name: book.judge(own, "better") for name, own in effects.items()}
status = pd.Series(found).replace({"holds": "shown", "fails": "ruled out"})
titles = {
    "state": "Least to most similar states",
    "spectrum": "Least to most similar eigenvalue shares",
    "pool": f"A pool of {pools[-1]:,} in place of {pools[-2]:,}",
}
book.table(
    pd.DataFrame({titles[k]: {"effect": quote(*effects[k]), "": status[k]} for k in effects}).T,
    caption="Changes in the gain, in accuracy points, with corrected 95% intervals. Open means "
    "neither shown nor ruled out.",
)
pool_means = by_pool.groupby(["source", "pool"]).mean().unstack(0)
book.say(f"""
    No source is more like a target than the target itself. The same fit, with the bracketed cells
    put back, values training on the target at {quote(*at_home)} points.

    From the smallest pool to the largest, the gain of A's policies goes from
    {quote(pool_means[A].iloc[0])} to {quote(pool_means[A].iloc[-1])} points, and margin's from
    {quote(pool_means.margin.iloc[0])} to {quote(pool_means.margin.iloc[-1])}. A change that both
    show belongs to choosing from a pool, and is no special need of the DQN.
""")
similarity = book.any_of([found["state"], found["spectrum"]])
t5 = book.roll_up([similarity, found["pool"]], all_must_fail=True)
book.verdict(
    "T5",
    t5,
    paper="Conjecture: it does better with larger pools, and on data like its pre-training set.",
    ours=f"""Similar states change the gain by {estimate(*effects["state"], unit=" points")},
    similar features by {estimate(*effects["spectrum"])}, a larger pool by
    {estimate(*effects["pool"])}.""",
)
book.answer(
    f"""The paper finds its Dataset A a better training set than its Dataset B. Here, fully trained,
    A's policy wins on {won.shipped} of {plural(len(paper_sets), "test set")} and B's on
    {lost.shipped}. Repeated shorter trainings show a clear difference on {won.short + lost.short}
    of them. The verdict on that claim is **{t2}**, and on the conjecture that similar data and
    larger pools help, **{t5}**.""",
    seeds,
)
book.record(
    long_lead=long_lead,
    short_lead=short_lead,
    certainty=matrix.groupby("source").certainty.mean().to_dict(),
    pairs=pairs.to_dict("list"),
    seen=cells[cells.seen][["source", "target"]].to_numpy(),
    effects=effects,
    pool_gains=pool_means.to_dict("list"),
)

# %% [markdown]
# The similarity result rests on a few sources, briefly trained, and on our two measures. Another
# measure may predict more.
#
# ## Try this
#
# Stored runs are reused, so only what you change is computed. Times are rough, for one core.
#
# - Train five policies on each real source and on the mixture, which narrows their intervals (about
#   five minutes).
# - Add targets that no source has seen (about half a minute each).
# - Shrink the pool until there is little to choose from (about half a minute).
#
# ```bash
# papermill notebooks/pretraining_dependence.ipynb mine.ipynb -p real_repeats 5
# papermill notebooks/pretraining_dependence.ipynb mine.ipynb -y "new_targets: [yeast, phoneme]"
# papermill notebooks/pretraining_dependence.ipynb mine.ipynb -y "pools: [150, 1000]"
# ```
