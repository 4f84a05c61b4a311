# %% [markdown]
# # Does the policy find the best set of labels?

# %% tags=["remove-input"]
from fbal import book

book.answer()

# %% tags=["parameters"]
datasets = {"tripadvisor": 500, "wdbc": 100}  # trees for each set; the verdicts rest on the first
seeds = 30  # trials, each with its own split
pool = 25  # rows to choose from
budget = 5  # rows to choose
initial = 10  # rows that start labelled
test = 100  # rows on which the oracle judges a subset
policies = 3  # independent pre-trainings for this budget
episodes = 1000  # of each pre-training
policy_trees = 100  # of the forest in pre-training

# %% tags=["hide-input"]
from itertools import combinations, product
from math import comb

import numpy as np
import pandas as pd

import fbal
from fbal.book import Store, estimate, plural, stored_policies
from fbal.datasets import entry, hold_out
from fbal.lab import colours, count_subsets, crossed_interval, interval, subset_scores
from fbal.loop import play
from fbal.methods import dqn

book.check_parameters()
book.check_sets(datasets=datasets)
book.check_counts(seeds=seeds, budget=budget, pool=pool, test=test, policies=policies)
if small := [name for name in datasets if entry(name).rows <= initial + pool + test]:
    raise ValueError(f"{small[0]} has no rows to spare. Lower test, pool or initial.")
if budget >= pool:
    raise ValueError(f"The budget must be below the pool of {pool}, or there is no choice.")
n_subsets = count_subsets(pool, budget)  # refuses a search that is too long

# %% [markdown]
# ## The claim
#
# A strategy picks one row at a time, but what counts is the whole set that it ends with. Section
# 5.3 of {cite:t}`taguchi2021` tests whether the policy plans for that. It shrinks the problem until
# every answer can be tried: buy 5 labels from a pool of 25 Tripadvisor rows. An *oracle* tries all
# 53,130 subsets and keeps the one with the best test accuracy. Table 3 reports five trials:
#
# | | Accuracy (%) | Picks shared with the oracle |
# |---|---|---|
# | Oracle | 93.59 ± 2.792 | |
# | The policy | 93.59 ± 2.792 | 32% |
# | Random | 91.60 ± 2.939 | 16% |
#
# So the policy equals the oracle (claim T6), and shares more picks with it than random does (T7).
#
# ## Trying every subset
#
# A trial has the sizes of the authors' code: 10 rows start labelled and 100 are for testing. The
# rows left over are *fresh*. Neither the strategies nor the oracle see them.


# %%
def draw(dataset, seed):
    split = hold_out(entry(dataset).rows, initial, test, np.random.default_rng(seed))
    learner = fbal.Forest(datasets[dataset], entry(dataset).depth)
    trial = {"dataset": dataset, "budget": budget, "learner": learner, "seed": seed}
    return trial | {"split": split._replace(pool=split.pool[:pool])}, split.pool[pool:]


trials, fresh = {}, {}
for name in product(datasets, range(seeds)):
    trials[name], fresh[name] = draw(*name)
subsets = np.array(list(combinations(range(pool), budget)), dtype=np.int16)

# %% [markdown]
# Our forest takes one more label without starting over, and the order of its labels makes no
# difference. So the search walks a tree of subsets, one label a step. A strategy's run then scores
# exactly what its subset scores, and nothing can beat the oracle by a lucky refit.

# %% tags=["remove-input"]
book.source(subset_scores)

# %% [markdown]
# For each trial we keep how many subsets reach each score, and which subsets are the best.


# %%
def search(dataset, split, budget, learner, seed):
    data = fbal.load(dataset)
    scores = subset_scores(data, split, budget, learner, seed)
    right = np.rint(scores * len(split.test)).astype(int)
    counts = np.bincount(right, minlength=len(split.test) + 1)
    best = np.packbits(right == right.max()).tobytes()  # one bit a subset
    majority = np.mean(data.target[split.test] == np.bincount(data.target).argmax())
    return {"counts": [counts], "best": [best], "majority": [majority]}


# %% tags=["hide-input"]
def is_best(record):
    return np.unpackbits(np.frombuffer(record.best[0], np.uint8), count=len(subsets)).view(bool)


def replay(dataset, split, places, learner, seed, budget):
    """The steps of a run that buys the given places in the pool."""
    options = {"batch": budget, "learner": learner, "seed": seed}
    return play(fbal.load(dataset), split, lambda view, n: view.pool[places], budget, **options)


def spot_check(job, record):
    """Refit a best subset and some others, in place of repeating a whole search."""
    counts, best = record.counts[0], is_best(record)
    top = np.flatnonzero(counts).max()
    assert (counts.sum(), counts[top]) == (len(subsets), best.sum())
    for index in [best.argmax(), *range(0, len(subsets), len(subsets) // 20 + 1)]:
        *_, last = replay(places=subsets[index], **job)
        right = round(last.score * test)
        assert counts[right] > 0
        assert best[index] == (right == top)


# %%
searches = dict(Store("oracle_check_search").run(search, trials, -1, check=spot_check))

# %% [markdown]
# ## The strategies
#
# The shipped `dqn` was [trained](pretraining.ipynb) to spend 100 labels. The authors' code has a
# training environment for this experiment alone: Dataset A, 10 starting labels, a budget of 5. To
# give the method its best chance we train policies of its own for that task, called `dqn-own`.

# %%
recipe = {"kind": "dqn", "on": ["synthetic-a"], "episodes": episodes, "budget": budget}
recipe |= {"initial": initial, "learner": fbal.Forest(policy_trees)} | dqn.SHIPPED_RECIPE
jobs = {f"dqn-own {seed}": recipe | {"seed": seed} for seed in range(policies)}
short = stored_policies(Store("oracle_check_policies"), jobs)

rules = ["uncertainty", "margin", "qbc", "lal", "dqn-released", "dqn"]
strategies = {name: name for name in rules} | short
sizes = {"budget": budget, "initial": initial, "test": test, "pool": pool, "seeds": seeds}
store = Store("oracle_check_runs")
runs = pd.concat(
    fbal.compare([name], strategies, learner=trials[name, 0]["learner"], store=store, **sizes)
    for name in datasets
)

# %% [markdown]
# We also score subsets on the fresh rows: each strategy's, 20 of the best, and 20 random ones. On
# the test rows, random needs no sampling. Its expected score is the mean over all subsets.


# %%
def rescore(dataset, split, budget, learner, seed, choices):
    data, options = fbal.load(dataset), {"batch": budget, "learner": learner, "seed": seed}
    scripts = [lambda view, n, places=places: view.pool[places] for places in choices]
    return {"fresh": [[*play(data, split, s, budget, **options)][-1].score for s in scripts]}


# %% tags=["hide-input"]
SAMPLES = 20
best = {name: subsets[is_best(searches[name])] for name in trials}
points = 100 * np.arange(test + 1) / test
share = {name: searches[name].counts[0] / len(subsets) for name in trials}
picks, jobs = {}, {}  # picks are places in the pool, in the order bought
for name, curves in runs.groupby(["dataset", "seed"]):
    place = {row: place for place, row in enumerate(trials[name]["split"].pool)}
    bought = curves.query("acquired > 0").groupby("strategy", sort=False).rows
    rng = np.random.default_rng([name[1], 2])
    picks[name] = {who: [[place[row] for row in np.concatenate([*rows])]] for who, rows in bought}
    picks[name]["random"] = [rng.permutation(pool)[:budget] for _ in range(SAMPLES)]
    picks[name]["oracle"] = rng.permutation(best[name])[:SAMPLES]
    jobs[name] = trials[name] | {"choices": np.concatenate([*picks[name].values()])}
    jobs[name]["split"] = trials[name]["split"]._replace(test=fresh[name])
rescored = dict(Store("oracle_check_fresh").run(rescore, jobs, -1))


def overlaps(name, choices):
    """The percentage of picks shared with the best subsets, counted in four ways."""
    member = np.zeros((len(best[name]), pool), np.float32)
    np.put_along_axis(member, best[name], 1, axis=1)
    common = np.array([member @ np.isin(range(pool), places) for places in choices])
    shrunk = [[p - np.sum(np.less(own[:i], p)) for i, p in enumerate(own)] for own in choices]
    misread = np.mean([np.isin(best[name][0], places).sum() for places in shrunk])
    counts = common.mean(), common[:, 0].mean(), common.max(axis=1).mean(), misread
    return dict(zip(WAYS, 100 * np.array(counts) / budget, strict=True))


def standing(name, weights):
    """How scores with the given probabilities stand among all the subsets of a trial."""
    top = np.flatnonzero(share[name]).max()
    rank = 100 * (share[name].cumsum() - share[name] / 2)  # a tie counts half
    found = {"accuracy": points, "gap": points[top] - points, "rank": rank}
    return {k: weights @ v for k, v in found.items()} | {"hit": 100 * weights[top]}


WAYS = ["All best", "First best", "Nearest best", "First best, shrinking"]
final = runs.query("acquired == @budget").set_index(["dataset", "seed", "strategy"]).score
lines = []
for name, chosen in picks.items():
    owners = np.repeat(list(chosen), [len(choices) for choices in chosen.values()])
    on_fresh = 100 * rescored[name].fresh.groupby(owners).mean()
    scores = {who: points[round(test * final[*name, who])] for who in strategies}
    scores["oracle"] = points[share[name] > 0].max()
    for who, choices in chosen.items():
        weights = share[name] if who == "random" else 1.0 * (points == scores[who])
        line = {"dataset": name[0], "seed": name[1], "run": who, "fresh": on_fresh[who]}
        lines.append(line | standing(name, weights) | overlaps(name, choices))
each = pd.DataFrame(lines)
each["strategy"] = each.run.str.split().str[0]  # dqn-own's policies are averaged in each trial
results = each.drop(columns="run").groupby(["dataset", "strategy", "seed"]).mean()
order, first = ["oracle", "dqn-own", *rules[::-1], "random"], next(iter(datasets))


def mean_of(values, comparisons=1, sign=""):
    return estimate(*interval(values, comparisons=comparisons), sign=sign)


def by_policy(name, who, column):
    """A row for each trial, and a column for each training."""
    own = each[(each.dataset == name) & (each.strategy == who)]
    return own.pivot(index="seed", columns="run", values=column)


def judged(name, who, column):
    return crossed_interval(by_policy(name, who, column), comparisons=2)


# %% tags=["remove-input"]
forests = " and ".join(f"{trees} trees on {name}" for name, trees in datasets.items())
book.say(f"""
    This run tries {n_subsets:,} subsets a trial, in {plural(seeds, "trial")}, with {forests}.
    `dqn-own` is the mean of {plural(policies, "policy", "policies")}, trained from different
    seeds for {episodes:,} episodes with {policy_trees} trees.
""")

# %% [markdown]
# ## The rules
#
# The verdicts rest on the first data set, which in the paper is Tripadvisor. Nine in ten of its
# rows share one class, so by default we repeat the check on `wdbc`, which has more room above its
# commonest class. Both `dqn` and `dqn-own` get a chance, so their 95% intervals are widened for
# two comparisons (Bonferroni). Those of `dqn-own` cover its training seeds as well as the trials.
#
# - **T6** is *reproduced* if either policy's interval for the gap to the oracle lies within 1
#   point. It is *not reproduced* if both intervals lie beyond 1 point.
# - **T7** uses the share of picks in common with a best subset, averaged over all the best subsets.
#   At the paper's sizes chance gives 5 in 25, or 20%, so its 32% is a lead of 12 points. T7 is
#   *reproduced* if either policy's interval lies above chance and reaches that lead, and *partly*
#   if it lies above chance but falls short. It is *not reproduced* if neither lies above chance and
#   both fall short.
#
# Anything else is *undecided*.
#
# ## Where the strategies fall
#
# Start with one trial.

# %%
palette = colours(["dqn-own", "dqn", "margin"])
markers = {"dqn-own": "D", "dqn": "o", "margin": "X"}
drawn = each[each.run.isin(["dqn-own 0", "dqn", "margin"])]
drawn = drawn.set_index(["dataset", "strategy", "seed"]).sort_index()
fig, panels = book.subplots(1, len(datasets), squeeze=False)
for axes, name in zip(panels[0], datasets, strict=True):
    counts = searches[name, 0].counts[0]
    axes.bar(points[counts > 0], counts[counts > 0], 85 / test, color="0.75", log=True)
    for level, (who, marker) in enumerate(markers.items()):
        score = drawn.accuracy[name, who, 0]
        height = len(subsets) ** (0.15 + 0.15 * level)
        axes.scatter(score, height, marker=marker, color=palette[who], label=who, zorder=3)
    axes.axvline(points[counts > 0].max(), color="black", ls="--", lw=1, label="oracle")
    axes.set(title=name, xlabel="Test accuracy (%)", ylim=(0.5, 1.5 * len(subsets)))
    axes.locator_params(axis="x", integer=True, nbins=6)
panels[0, 0].set_ylabel("Subsets (log scale)")
book.legend(fig)
book.figure(
    fig,
    caption=f"The scores of all {len(subsets):,} subsets in the first trial. A marker shows the "
    "score of one strategy; its height means nothing. dqn-own is the first of its policies.",
    alt="A histogram of test accuracy over all subsets, for each data set. The oracle is at the "
    "right edge, and markers show three strategies.",
)

# %% [markdown]
# The oracle is the right edge of the histogram. A random pick is a draw from it. Next, each trial's
# histogram becomes one column, with its oracle at the top.

# %%
fig, panels = book.subplots(len(datasets), height=0.6 + 2.4 * len(datasets), squeeze=False)
for axes, name in zip(panels[:, 0], datasets, strict=True):
    below = [np.trim_zeros(share[name, seed], "b")[::-1] for seed in range(seeds)]
    grid = 100 * np.transpose([np.pad(column, (0, test + 1 - len(column))) for column in below])
    shading = {"cmap": "Greys", "norm": "log", "vmin": 100 / len(subsets) / 3, "vmax": 3000}
    edges = np.arange(seeds + 1) + 0.5, 100 * (np.arange(test + 2) - 0.5) / test
    mesh = axes.pcolormesh(*edges, np.ma.masked_equal(grid, 0), **shading)
    for level, (who, marker) in enumerate(markers.items()):
        own = drawn.loc[name, who]
        style = {"marker": marker, "color": palette[who], "s": 18, "label": who}
        axes.scatter(own.index + 0.72 + 0.28 * level, own.gap, edgecolor="white", lw=0.4, **style)
    depth = max(drawn.loc[name].gap.max(), 2 * results.gap[name, "random"].max())
    axes.set(title=name, ylabel="Points below the oracle", ylim=(depth + 1.5, -50 / test - 0.3))
    axes.locator_params(integer=True)
axes.set_xlabel("Trial")
book.legend(fig)
bar = fig.colorbar(mesh, ax=panels, label="Share of subsets (%)", format="%g", aspect=40)
bar.ax.set_ylim(100 / len(subsets), 100)
book.figure(
    fig,
    caption="Every trial. Darker cells hold more subsets. A strategy that equals the oracle sits "
    "at 0. The worst subsets may lie below the frame.",
    alt="For each data set, one shaded column for each trial shows how far the subsets fall below "
    "the oracle. Markers show where three strategies fall.",
    name="oracle",
)

# %% [markdown]
# Here is our Table 3. The *percentile* is the share of subsets that a strategy beats, with a tie
# counted as half. Random stands at 50. Where many subsets tie, even the oracle is far from 100.

# %% tags=["remove-input"]
start = 100 * runs.query("acquired == 0").groupby("dataset").score.mean()
majority = {n: 100 * np.mean([searches[n, s].majority[0] for s in range(seeds)]) for n in datasets}
means = results.groupby(["dataset", "strategy"]).mean()
for name in datasets:
    own = results.loc[name].groupby("strategy")
    spread = own.accuracy.std().map(lambda sd: "" if np.isnan(sd) else f" ± {sd:.1f}")
    table = {
        "Accuracy (%)": own.accuracy.mean().map("{:.1f}".format) + spread,
        "Gap to the oracle": {k: estimate(*judged(name, k, "gap"), sign="") for k in order},
        "Percentile": own["rank"].agg(mean_of),
        "Equals it (%)": own.hit.mean(),
    }
    book.table(
        pd.DataFrame(table).loc[order].rename_axis(None),
        f"{name}: mean ± standard deviation, and 95% intervals, over the trials. The last column "
        "is the share of trials in which the strategy equals the oracle.",
        digits=0,
    )
    apart = by_policy(name, "dqn-own", "gap").mean()
    gap = means.gap[name]
    book.say(f"""
        On {name}, always naming the commonest class scores {majority[name]:.1f}%, and the
        starting labels alone score {start[name]:.1f}%. The oracle reaches
        {means.accuracy[name, "oracle"]:.1f}%. Random ends {gap["random"]:.1f} points below it,
        `dqn` {gap["dqn"]:.1f} and `dqn-own` {gap["dqn-own"]:.1f} (single policies:
        {apart.min():.1f} to {apart.max():.1f}).
    """)
    if means.hit[name, "random"] > 25:
        book.say(f"""
            That leaves little to win. A random subset equals the oracle in
            {means.hit[name, "random"]:.0f}% of draws, so to equal it here proves little.
        """)

# %% [markdown]
# ## Is the oracle's lead real?
#
# The oracle picks its subset on the same rows that score it. The best of thousands of tries on a
# small test set is partly luck, and no honest strategy can share in that luck. Fresh rows remove
# it.

# %% tags=["remove-input"]
lead = (
    results[["accuracy", "fresh"]] - results.xs("random", level="strategy")[["accuracy", "fresh"]]
)
lead = lead.reorder_levels(["dataset", "strategy", "seed"]).sort_index()
table = lead.fresh.groupby(["strategy", "dataset"]).agg(mean_of, sign="+").unstack()
book.table(
    table.loc[order[:-1], list(datasets)].rename_axis(index=None, columns=None),
    "Points gained over random on the fresh rows, with uncorrected 95% intervals over trials.",
)
for name in datasets:
    behind = results.fresh[name, "oracle"] - results.fresh[name, "dqn-own"]
    book.say(f"""
        On {name}, the oracle's lead over random is {lead.accuracy[name, "oracle"].mean():.1f}
        points on the test rows and {estimate(lead.fresh[name, "oracle"].mean(), sign="")} on
        {len(fresh[name, 0]):,} fresh ones. There, its lead over `dqn-own` is
        {mean_of(behind, sign="+")}.
    """)

# %% [markdown]
# ## Do the picks match?
#
# The paper speaks of *the* oracle's subset. But accuracy on a small test set takes few values, so
# subsets tie. The table counts the picks in common in four ways:
#
# - **All best** averages over every best subset. The verdict uses this one.
# - **First best** uses the first best subset in the order of the search, as the released oracle
#   does. That favours the top of the pool, so we add a rule that just takes the first rows.
# - **Nearest best** uses the best subset most like the picks. It is the most generous.
# - **Shrinking** numbers each pick by its place among the rows still left. The released code
#   records the policy's and random's picks so, but the oracle's by their place in the whole pool.
#   One of its five trials reads 0, 0, 0, 0, 0, which means the first five rows. We found no code
#   for the match rate, so we cannot tell whether the places were converted.

# %% tags=["remove-input"]
chance = 100 * budget / pool
ties = {name: np.array([len(best[name, seed]) for seed in range(seeds)]) for name in datasets}
top_rows = pd.DataFrame(overlaps((first, seed), [np.arange(budget)]) for seed in range(seeds))
table = means.loc[first].loc[order, WAYS].rename_axis(None)
table.loc["the first rows"] = top_rows.mean()
book.table(
    table,
    f"{first}: picks shared with the oracle (%). Random is sampled {SAMPLES} times a trial; in the "
    f"first two columns its exact expectation is {chance:.0f}. The oracle's row is for up to "
    f"{SAMPLES} of the best subsets, which differ among themselves.",
    digits=1,
)
for name in datasets:
    match = {who: estimate(*judged(name, who, "All best"), sign="") for who in order}
    apart = by_policy(name, "dqn-own", "All best").mean()
    book.say(f"""
        On {name}, the number of best subsets is {np.median(ties[name]):,.0f} in the median trial
        (from {ties[name].min():,} to {ties[name].max():,}). Averaged over them, `dqn` shares
        {match["dqn"]} percent of its picks and `dqn-own`
        {match["dqn-own"]}. Chance gives {chance:.0f}, and the oracle itself scores
        {match["oracle"]}. Single `dqn-own` policies run from
        {apart.min():.1f} to {apart.max():.1f}.
    """)

# %% [markdown]
# Two sums help to read the paper's figures. One is the chance that random picks one given subset.
# The other is the chance that random shares 32% or more over five trials: 8 of its 25 picks.

# %%
one_subset = 1 / comb(25, 5)
one_trial = [comb(5, k) * comb(20, 5 - k) * one_subset for k in range(6)]  # k picks in common
by_luck = np.polynomial.polynomial.polypow(one_trial, 5)[8:].sum()

# %% tags=["remove-input"]
book.say(f"""
    The first is {one_subset:.6f}, which is {one_subset:.4%}. The paper prints 0.000019%, a hundred
    times less. It also leaves out ties: on {first}, a random subset equals the oracle's *score* in
    {means.hit[first, "random"]:.1f}% of draws. The second is {by_luck:.1%}, or about one
    experiment in {1 / by_luck:.0f}. Five trials are too few to tell 32% from chance at the 5%
    level.
""")

# %% [markdown]
# ## Two things in the released code
#
# Table 3 [follows exactly](exact_replay.ipynb) from the authors' code (github.com/dxa0010/FBCA,
# commit 551ab92). In `oracle_test.py`, the lines that train the network and load its weights are
# commented out. And in `envs/ral_compare_oracle.py`, the policy's forest has
# [the label among its features](label_column.ipynb), while the oracle's forest does not. The two
# are then not solving the same problem. We can measure what that is worth.

# %%
twin = f"{first}-with-label"
if twin in fbal.catalog().index:
    learner = trials[first, 0]["learner"]
    leaky = fbal.compare(
        [twin], {"random": "random"} | short, learner=learner, store=store, **sizes
    )

# %% tags=["remove-input"]
if twin in fbal.catalog().index:
    ends = 100 * leaky.query("acquired == @budget").pivot_table("score", "seed", "strategy")
    with_label = ends[list(short)].mean(axis=1)
    book.say(f"""
        With the label among the features, on the same splits, `dqn-own` scores
        {with_label.mean():.1f}% in place of {means.accuracy[first, "dqn-own"]:.1f}%, and one
        random run a trial scores {ends["random"].mean():.1f}%. The policy's gap to the oracle that
        lacks the label becomes {mean_of(results.accuracy[first, "oracle"] - with_label)} points.
    """)
else:
    book.say(f"The catalogue has no version of {first} with its label, so this run skips that.")

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
REPORTED_LEAD = 12  # points: the paper's 32%, less the 20% that chance gives


def judge(name):
    """Both verdicts on one data set, and the two policies' intervals behind them."""
    gaps = np.array([judged(name, who, "gap") for who in ("dqn", "dqn-own")])
    leads = np.array([judged(name, who, "All best") for who in ("dqn", "dqn-own")]) - chance
    equals = book.any_of(book.finding(holds=high <= 1, fails=low > 1) for _, low, high in gaps)
    above_chance = book.any_of(book.judge(lead, "better", REPORTED_LEAD) for lead in leads)
    as_reported = book.any_of(book.judge_size(lead, REPORTED_LEAD) for lead in leads)
    t6, t7 = book.roll_up([equals]), book.roll_up([above_chance, as_reported])
    return t6, t7, gaps, leads


for name in datasets:
    t6, t7, gaps, _ = judge(name)
    closest = ("dqn", "dqn-own")[gaps[:, 0].argmin()]
    own = results.accuracy[name, closest]
    book.say(f"""
        On {name} the rules give *{t6}* for T6 and *{t7}* for T7. The policy nearer to the oracle is
        `{closest}`. It gains {mean_of(own - results.accuracy[name, "random"], 2, "+")} points over
        random, and {mean_of(own - results.accuracy[name, "margin"], 2, "+")} over margin sampling.
        Margin, which plans nothing, shares {means["All best"][name, "margin"]:.1f}% of its picks
        with the best subsets.
    """)
t6, t7, gaps, leads = judge(first)
closest, likest = np.take(["dqn", "dqn-own"], [gaps[:, 0].argmin(), leads[:, 0].argmax()])
elsewhere = "".join(
    f" On {name}, {likest} shares {estimate(*judged(name, likest, 'All best'), sign='')}."
    for name in list(datasets)[1:2]
)
book.verdict(
    "T6",
    t6,
    paper="With 5 labels from a pool of 25, the policy equals the oracle at 93.59%; random scores "
    "91.60%.",
    ours=f"The better policy, {closest}, is {estimate(*judged(first, closest, 'gap'), sign='')} "
    f"points below the oracle's {means.accuracy[first, 'oracle']:.1f}%; random is "
    f"{estimate(*judged(first, 'random', 'gap'), sign='')} below.",
)
book.verdict(
    "T7",
    t7,
    paper="The policy shares 32% of its picks with the oracle, against 16% for random.",
    ours=f"The better policy, {likest}, shares "
    f"{estimate(*judged(first, likest, 'All best'), sign='')} percent of its picks with the best "
    f"subsets. Chance gives {chance:.0f}, and the oracle itself "
    f"{estimate(*judged(first, 'oracle', 'All best'), sign='')}.{elsewhere}",
)
hits = ", and ".join(
    f"in {means.hit[name, 'dqn-own']:.0f}% on {name} (random: {means.hit[name, 'random']:.0f}%)"
    for name in datasets
).replace("%", "% of trials", 1)
summary = (
    f"A policy trained for this budget matches the best of all {len(subsets):,} subsets {hits}. "
    f"On {first}, the claim that it equals this oracle is **{t6}**, and the claim that it shares "
    f"the oracle's picks is **{t7}**."
)
book.answer(summary, seeds)
book.record(
    subsets=len(subsets),
    means={name: means.loc[name].to_dict("index") for name in datasets},
    least_gap=each.gap.min(),
    # A strategy's score comes from its own run, and the best subsets come from the search.
    hits_agree=each.query("run != 'random'").eval("(gap == 0) == (`Nearest best` == 100)").all(),
    ties=ties,
    gaps=gaps,
    single_gaps=by_policy(first, "dqn-own", "gap").to_numpy(),
    leads=leads,
    by_luck=by_luck,
)

# %% [markdown]
# ## Try this
#
# Stored trials are reused, so only what you change is computed. Times are for one core.
#
# ```bash
# # Search another set: about a minute
# papermill notebooks/oracle_check.ipynb mine.ipynb -y "datasets: {car: 100}" -p seeds 10
# # Give the oracle more test rows, and less room for luck: about three minutes
# papermill notebooks/oracle_check.ipynb mine.ipynb -y "{datasets: {wdbc: 100}, test: 300}"
# ```
