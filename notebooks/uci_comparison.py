# %% [markdown]
# # Does the pre-trained DQN beat the baselines on real data?

# %% tags=["remove-input"]
from fbal import book

book.answer()

# %% [markdown]
# ## The claims
#
# {cite:t}`taguchi2021` train their policy on synthetic data, then let it buy 100 labels on each of
# six UCI data sets (Section 5.2, Figure 3). They compare it with four baselines.
#
# - **T3.** It is significantly better than all four on Google and Tripadvisor.
# - **T4.** It is comparable on white wine and Adult, and worse on red wine and Car.

# %% tags=["parameters"]
datasets = ["google", "tripadvisor", "wine-white", "wine-red", "car", "adult"]  # or any others
strategies = ["random", "uncertainty", "margin", "qbc", "lal", "dqn", "dqn-released"]  # all needed
strategies += ["herding", "pacer"]  # and any others
budget = 100  # labels to buy
seeds = 30  # paired random splits; the paper has five
trees = 500  # in the forest, whose depth is 6
trainings = 5  # short, independent policies, beside the shipped one
episodes = 300  # in each short pre-training
short_trees = 100  # in the forest of a short pre-training
traced_seeds = 5  # splits on which we follow the policy's choices
library_set = "car"  # repeated with scikit-learn's own forest
library_seeds = 3  # splits for that check; 0 skips it
library_budget = 100  # labels for that check, at most

# %% tags=["hide-input"]
from itertools import product

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import fbal
from fbal.book import Store, estimate, plural, range_of
from fbal.datasets import default_sizes, default_split
from fbal.lab import COLOURS, OVERALL, crossed_gain, run, scores_by_split
from fbal.loop import play
from fbal.methods import dqn, resolve
from fbal.methods.baselines import margins

book.check_parameters()
book.check_sets(datasets=datasets, library_set=library_set)
book.check_counts(seeds=seeds, trainings=trainings, traced_seeds=traced_seeds)
book.check_counts(0, library_seeds=library_seeds)
baselines = ["random", "uncertainty", "qbc", "lal"]
if lacking := {*baselines, "margin", "dqn", "dqn-released"} - set(strategies):
    raise ValueError(f"The chapter discusses {', '.join(sorted(lacking))}. Add them to strategies.")

# %% [markdown]
# ## The contestants
#
# Every strategy feeds the same learner, a random forest, one label at a time. They differ only in
# which pool row they ask for. The table has those that the claims concern; `herding` and
# `pacer` are [this book's own](pacer.ipynb). Write $u$ for the probability that the forest gives
# its top class.
#
# | Strategy | Asks for |
# |---|---|
# | `random` | any row |
# | `uncertainty` | the lowest $u$ (Eq. 11) |
# | `margin` | the smallest gap between the top two classes |
# | `qbc`, query by committee | the row on which the trees disagree most |
# | `lal`, learning active learning | the highest gain, as a pre-trained regressor predicts it |
# | `dqn` | the row nearest to a point that the network names (Eq. 12) |
# | `dqn-released` | the row nearest to (0, 0) or to (1, 1), as the network decides |
#
# The paper's four baselines are `random`, `uncertainty`, `qbc` {cite:p}`seung1992` and `lal`
# {cite:p}`konyushkova2017`. We add `margin`, which is hard to beat on tables {cite:p}`bahri2022`.
# `dqn` follows the paper's text, and `dqn-released` the authors' code, from which
# [the released results follow](exact_replay.ipynb). Both, and `lal` too, were
# [pre-trained](pretraining.ipynb) on the synthetic Dataset A, and have seen none of these sets.
# [Our readings of the paper](../book/departures.md) are listed on one page.
#
# ## The experiment
#
# A seed splits a set into test rows, a few starting labels and the pool, at the
# [authors' sizes](../book/data.md). Every strategy gets the same splits, so we can subtract one
# strategy's accuracy from another's split by split. That removes much of the luck of the draw.

# %%
forest = fbal.Forest(trees, max_depth=6)
options = {"budget": budget, "seeds": seeds, "learner": forest, "store": Store("uci_comparison")}
runs = fbal.compare(datasets, strategies, **options)

# %%
book.figure(
    fbal.plot(runs),
    caption="Our version of the paper's Figure 3. Bands are 95% intervals over the splits.",
    alt="Test accuracy against labels bought, with a curve a strategy and a panel a data set.",
)

# %% [markdown]
# Curves that lie close are hard to rank by eye, so we reduce each to one number. A strategy's
# **gain** is its accuracy less that of `random` on the same split, averaged over the whole curve.
# We give it in percentage points.

# %%
everything = OVERALL if len(datasets) > 1 else datasets[0]
summary = fbal.summarize(runs, against="random", comparisons=len(strategies) - 1)
summary = 100 * summary.set_index(["dataset", "strategy"]).drop(columns="runs")
overall = summary.loc[everything].drop("random").sort_values("gain")

# %%
fig, axes = book.subplots()
ranked = overall[::-1]
book.interval_chart(axes, ranked[["gain", "low", "high"]])
for place, gain in enumerate(ranked.gain):
    axes.text(1.02, place, estimate(gain), transform=axes.get_yaxis_transform(), va="center")
axes.set_xlabel("Accuracy gain over random (points)")
book.figure(
    fig,
    caption=f"""Gain over random sampling, averaged over {plural(budget, "label")} and
    {plural(len(datasets), "data set")}. Lines are 95% intervals over {plural(seeds, "split")} a
    set, corrected for {len(overall)} comparisons.""",
    alt="A dot and an interval for each strategy's gain over random sampling. In points: "
    + ", ".join(f"{name} {gain:+.1f}" for name, gain in overall.gain[::-1].items()),
)

# %% tags=["remove-input"]
by_set = summary.gain.unstack("dataset").loc[overall.index[::-1], datasets]
book.table(by_set.rename_axis(index=None, columns=None), "The gain on each set, in points.", 1)


def standing(row, rival):
    if book.direction(row[["gain", "low", "high"]]) == "open":
        return f"cannot be told from {rival} ({estimate(row.gain)} points)"
    return f"is {abs(row.gain):.1f} points {'ahead of' if row.gain > 0 else 'behind'} {rival}"


to_margin = fbal.summarize(runs, against="margin", comparisons=len(strategies) - 1)
to_margin = 100 * to_margin.query("strategy == 'dqn'").set_index("dataset")[["gain", "low", "high"]]
last = summary.loc[everything].filter(like="final_").set_axis(["gain", "low", "high"], axis=1)
book.say(f"""
    The largest gain is that of `{overall.index[-1]}`. Over the whole curve, `dqn`
    {standing(overall.loc["dqn"], "random")}, and `dqn-released`
    {standing(overall.loc["dqn-released"], "random")}. At the last label alone, `dqn`
    {standing(last.loc["dqn"], "random")}, and `margin` {standing(last.loc["margin"], "random")}.
    These intervals cover new splits of the same sets, and not new sets.
""")
for name, row in overall.iterrows():
    key = f"gain_{name.replace('-', '_')}"
    book.record(**{key: row.gain, f"{key}_low": row.low, f"{key}_high": row.high})
book.record(final=summary.loc[everything].score.to_dict())

# %% [markdown]
# ## Was it an unlucky training?
#
# The shipped `dqn` is one draw, and another training seed gives another policy. So we run several
# more on the same splits. They are the *short policies* of [pre-training](pretraining.ipynb): the
# same recipe with fewer episodes and trees, each from its own seed.

# %%
short = book.short_policies("short", trainings, episodes, short_trees)
short_runs = fbal.compare(datasets, short, **options)

# %% tags=["hide-input"]
every = pd.concat([runs, short_runs])
points = {"curve": scores_by_split(every), "last label": scores_by_split(every, at=budget)}
gains = points["curve"].sub(points["curve"]["random"], axis=0)
each = gains.groupby("dataset").mean().loc[datasets]
each.loc[everything] = gains.mean()
fig, axes = book.subplots(height=1.2 + 0.33 * len(each))
book.dot_chart(axes, each["dqn"], COLOURS["dqn"], marker="D", label="dqn, shipped")
book.dot_chart(
    axes, each[list(short)].T, COLOURS["dqn"], hollow=True, shift=-0.2, label="dqn, short"
)
book.dot_chart(axes, each["margin"], COLOURS["margin"], marker="X", shift=0.2, label="margin")
axes.set_yticks(np.arange(1, len(each)) - 0.5, minor=True)
axes.tick_params(axis="y", which="minor", left=False)
axes.grid(axis="y", which="minor")
axes.set_xlabel("Accuracy gain over random (points)")
book.legend(fig)
book.figure(
    fig,
    caption=f"""Each mark is a mean over the curve and the splits. An open circle is one policy,
    trained for {plural(episodes, "episode")} with {short_trees} trees and tested with {trees}.""",
    alt="For each data set, the gain over random of the shipped policy, of each short policy, and "
    "of margin sampling.",
)

# %% tags=["remove-input"]
short_gains = each.loc[everything, list(short)]
short_gain = crossed_gain(points["curve"], short, "random")
book.say(f"""
    Over all sets, the short policies gain {range_of(short_gains)} points on random, and the shipped
    one {estimate(overall.gain["dqn"])}. Their mean is {estimate(*short_gain)}, with a 95% interval
    that covers the luck of both the split and the training. The shipped policy is ahead of
    {(short_gains < overall.gain["dqn"]).sum()} of the {trainings}, and `margin` is ahead of
    {(short_gains < overall.gain["margin"]).sum()} of them.
""")
book.record(short_gains=short_gains.tolist(), short_gain=short_gain)

# %% [markdown]
# ## Beside the authors' figures
#
# The authors publish their result files ([dxa0010/FBCA](https://github.com/dxa0010/FBCA),
# commit 551ab92). Those of the proposed method stop after 99 labels, so we compare there.
#
# `random` and `uncertainty` involve no training and leave nothing to interpret. If our data, splits
# and forest are like the authors', these two should land within about three points of theirs.

# %% tags=["hide-input"]
authors = pd.DataFrame(
    {
        "google": [83.7, 82.7, 85.3, 83.4, 95.0, 95.0],
        "tripadvisor": [91.0, 91.2, 90.8, 91.4, 100.0, 100.0],
        "wine-white": [51.2, 52.3, 52.1, 50.0, 51.1, 51.1],
        "wine-red": [58.9, 58.1, 59.4, 58.2, 57.8, 57.8],
        "car": [81.6, 84.9, 86.7, 82.8, 79.6, 79.6],
        "adult": [81.4, 83.8, 83.1, 82.5, 80.8, 80.8],
    },
    index=["random", "uncertainty", "qbc", "lal", "dqn", "dqn-released"],
).filter(datasets)
if budget >= 99 and not authors.empty:
    ours = 100 * runs.query("acquired == 99").pivot_table("score", "strategy", "dataset")
    ours = ours.loc[strategies, authors.columns]
    theirs = authors.reindex(strategies).map(" ({:.1f})".format, na_action="ignore").fillna("")
    book.table(
        (ours.map("{:.1f}".format) + theirs).rename_axis(index=None, columns=None),
        """Accuracy (%) after 99 labels: ours, and in brackets the authors' mean of five splits.
        Their proposed method (the files named weight_1) stands beside both of our readings.""",
    )
    gaps = (ours - authors).loc[["random", "uncertainty"]].rename_axis(index=None, columns=None)
    book.table(gaps, "Ours less the authors', in points.", digits=1)
    sizes = gaps.abs().stack()
    book.say(f"""
        Of these {len(sizes)} gaps, {(sizes <= 3).sum()} are within three points. Their mean size is
        {sizes.mean():.1f}, and the largest is {sizes.max():.1f}, for `{sizes.idxmax()[0]}` on
        {sizes.idxmax()[1]}.
    """)
    book.record(gaps=gaps.to_dict(), largest_gap=sizes.max())
else:
    book.say("This run has no figure to compare: that takes one of the six sets, and 99 labels.")

# %% [markdown]
# ## The verdicts
#
# **The rule.** On each set we take the gain of `dqn` over each of the paper's four baselines, with
# a 95% interval that is corrected for the claim's 8 or 16 comparisons (Bonferroni). We do so twice:
# for the shipped policy, over splits, and for the short policies, over splits and training seeds.
#
# | The paper says | Holds if the interval is | Fails if it is instead |
# |---|---|---|
# | better | above 0 | below +1 point |
# | worse | below 0 | above −1 point |
# | comparable | within 1 point of 0 | more than 1 point from 0 |
#
# A comparison holds, or fails, only if it does so both times. Anything else is open. A set holds if
# all four comparisons hold, and fails if one fails. A claim is *reproduced* if all its sets hold,
# and *partly* if some do. If none holds, it is *not reproduced* when a set fails, and otherwise
# *undecided*.

# %%
claims = {
    "T3": {"google": "better", "tripadvisor": "better"},
    "T4": {"wine-white": "comparable", "adult": "comparable", "wine-red": "worse", "car": "worse"},
}


def outcome(claim, lines):
    results = lines.groupby(["dataset", "against"]).result.agg(book.agreed)
    return book.roll_up(book.all_of(results.get(name, [])) for name in claims[claim])


# %% tags=["hide-input"]
kinds = {"shipped": ["dqn"], "short": list(short), "released": ["dqn-released"]}


def contrasts(claim):
    """Each kind of policy against each baseline, over the curve and at the last label."""
    lines, sets = [], [name for name in claims[claim] if name in datasets]
    for kind, measure, name, rival in product(kinds, points, sets, baselines):
        comparisons = len(baselines) * len(claims[claim])
        gain = crossed_gain(points[measure].loc[[name]], kinds[kind], rival, comparisons)
        lines.append([kind, measure, name, rival, *gain, book.judge(gain, claims[claim][name])])
    columns = ["policy", "measure", "dataset", "against", "gain", "low", "high", "result"]
    return pd.DataFrame(lines, columns=columns)


tested = {claim: contrasts(claim) for claim in claims}

# %% tags=["remove-input"]
paper = {
    "T3": "Significantly better than four baselines on Google and Tripadvisor: about 11 and 9 "
    "points ahead after 99 labels.",
    "T4": "Comparable to the four baselines on white wine and Adult; worse on red wine and Car.",
}
titles = {"wine-white": "white wine", "wine-red": "red wine"}
verbs = {"holds": "holds", "fails": "fails", "open": "stays open"}
verdicts = {}
for claim, results in tested.items():
    main = results.query("policy != 'released' and measure == 'curve'")
    verdicts[claim], spans = outcome(claim, main), []
    for name, own in main.groupby("dataset", sort=False):
        said, title = claims[claim][name], titles.get(name, name.title())
        cells = [f"{estimate(r.gain, r.low, r.high, 2)}: {r.result}" for r in own.itertuples()]
        shown = own.assign(cell=cells).pivot(index="against", columns="policy", values="cell")
        book.table(
            shown.loc[baselines].rename_axis(index=None, columns=None),
            f"{claim} on {title}: the policy less each baseline, in points.",
        )
        both = own.groupby("against", sort=False).result.agg(book.agreed)
        parts = [
            f"{verbs[k]} against {', '.join(rivals.index)}" for k, rivals in both.groupby(both)
        ]
        book.say(f"So on {title}, *{said}* {'; it '.join(parts)}.")
        gain = own.gain[own.policy == "shipped"]
        spans.append(f"{title} {range_of(gain)}")
    ours = "Its sets were not run."
    if spans:
        alone, others = (outcome(claim, main[main.policy == kind]) for kind in ["shipped", "short"])
        ours = f"The shipped policy's gains over them, in points: {'; '.join(spans)}. " + (
            "Short trainings from other seeds give the same verdict."
            if alone == others
            else f"Alone it gives “{alone}”, but short trainings from other seeds give “{others}”."
        )
    book.verdict(claim, verdicts[claim], paper[claim], ours)
    book.record(**{f"{claim}-comparisons": main.to_dict("records")})

# %% [markdown]
# Where *worse* fails, the policy did better than the paper reports. A wide interval for the short
# policies means that the outcome hangs on the training seed.
#
# The verdicts rest on the paper's text and on the whole curve. A method for a fixed budget might
# give up early accuracy for the sake of the end, and the released code is another algorithm. So we
# also apply the rule to the last label alone, and to each kind of policy alone. `dqn-released` and
# the baseline `lal` were each trained once.

# %% tags=["remove-input"]
readings = {
    "shipped and short": ["shipped", "short"],
    "shipped alone": ["shipped"],
    "short alone": ["short"],
    "dqn-released": ["released"],
}
variants = {
    claim: {
        (reading, measure): outcome(
            claim, results[results.policy.isin(own) & (results.measure == measure)]
        )
        for reading, own in readings.items()
        for measure in points
    }
    for claim, results in tested.items()
}
book.table(pd.DataFrame(variants), "The outcome under each reading. The verdicts are the top row.")

# %% [markdown]
# On Google and Tripadvisor, the released code gives the proposed method a feature that the
# baselines lack. [The next chapter](exact_replay.ipynb) finds it in the published runs, and
# [the one after](label_column.ipynb) measures its effect.
#
# ## What does the policy pick?
#
# The network names an ideal point, and the nearest pool row gets the label.

# %%
book.source(dqn.choose)

# %% [markdown]
# The point is in absolute terms, and it was learned on a set with two classes. There, $u$ cannot
# fall below 0.5, and a row near 0.5 lies on the boundary. With more classes, $u$ goes lower, and a
# row at 0.5 may have a clear favourite. Does the same request still find the uncertain rows?
#
# We follow the policy on each set, and on Dataset A from 100 starting labels. At every step we note
# the $u$ that it asks for, the $u$ that it gets, and what the pool had to offer.


# %%
def trace(dataset, strategy, seed, budget, learner):
    data, policy, notes = fbal.load(dataset), resolve(strategy), []

    def watched(view, n):
        rows, u = policy(view, n), view.proba.max(axis=1)
        picked, gap = view.pool.searchsorted(rows[0]), margins(view).round(9)
        asked = dqn.ideal_action(policy.weights, dqn.Settings.from_saved(policy.settings), view)[0]
        closer = 100 * (gap < gap[picked]).mean()
        notes.append([dataset, asked, u[picked], closer, *np.quantile(u, [0, 0.25, 0.75, 1])])
        return rows

    split = default_split(data, seed, initial=100 if dataset == "synthetic-a" else None)
    list(play(data, split, watched, budget, learner=learner, seed=seed))
    columns = ["dataset", "asked", "picked", "closer", "least", "q1", "q3", "most"]
    return pd.DataFrame(notes, columns=columns)


# %%
jobs = [
    {"dataset": name, "strategy": "dqn", "seed": seed, "budget": budget, "learner": forest}
    for name in dict.fromkeys(["synthetic-a", *datasets])
    for seed in range(traced_seeds)
]
steps = Store("uci_comparison_picks").map(trace, jobs)
picks = steps.groupby("dataset").median()
picks["early"] = steps[steps.index % budget < 10].groupby("dataset").closer.median()

# %%
picks["classes"] = fbal.catalog().classes
picks = picks.sort_values("closer")
places, orange = np.arange(len(picks)), COLOURS["dqn"]
height = 1.5 + 0.3 * len(picks)
fig, (left, right) = book.subplots(1, 2, height, sharey=True, width_ratios=[3, 2])
left.hlines(places, picks.least, picks.most, color="#999999", lw=1, label="pool")
left.hlines(places, picks.q1, picks.q3, color="#CCCCCC", lw=8, label="its middle half")
left.plot(picks.picked, places, "o", color=orange, label="picked")
left.plot(picks.asked, places, "k|", ms=13, label="asked for")
left.set_yticks(places, [f"{name} ({n})" for name, n in picks.classes.items()])
left.set_xlabel("u, the top class's probability")
left.invert_yaxis()
right.bar_label(right.barh(places, picks.closer, 0.5, color=orange), fmt="%.0f", padding=3)
right.set(xlim=(0, 100), xlabel="Pool rows nearer a boundary\nthan the pick (%)")
book.legend(fig)
book.figure(
    fig,
    caption=f"""What `dqn` asks for and gets: medians over every step of
    {plural(traced_seeds, "split")}. The number of classes is in brackets. On the right, nearer
    means a smaller margin: `margin` would score 0, and `random` about 50.""",
    alt="For each data set, the range of u in the pool, with the u asked for and the u picked; and "
    "the share of the pool that has a smaller margin than the picked row.",
)

# %% tags=["remove-input"]
home, away = picks.loc["synthetic-a"], picks.loc[datasets]
worst = away.closer.idxmax()
book.say(f"""
    On Dataset A the policy asks for $u$ = {home.asked:.2f}, and {home.closer:.0f}% of the pool lies
    nearer a boundary than the row that it gets. We say that it *passes over* those rows. It passes
    over most on {worst}: {away.closer[worst]:.0f}% of the pool. There it asks for $u$ =
    {away.asked[worst]:.2f}, while the pool goes down to {away.least[worst]:.2f}. Would a lower $u$
    be the cure? `uncertainty` always takes the lowest, and it
    {standing(overall.loc["uncertainty"], "random")}.
""")
book.table(
    pd.DataFrame(
        {
            "passed over (%)": away.closer,
            "in the first ten": away.early,
            "margin − random": by_set.loc["margin"],
            "dqn − margin": to_margin.gain[datasets],
        }
    )
    .sort_values("passed over (%)")
    .rename_axis(None),
    "The share of the pool nearer a boundary than dqn's pick, over all steps and over the first "
    "ten, beside two gains in points.",
    digits=1,
)
book.record(picks=picks.to_dict("index"))

# %% [markdown]
# Passing over the boundary rows can cost only where those rows are worth having, which the gain of
# `margin` over `random` shows. [The policy's state](state_design.ipynb) holds neither the number of
# classes nor the range of $u$ in the pool. `margin` needs neither, because it ranks the rows.
#
# ## Is it our forest?
#
# `fbal.Forest` updates its trees after a label, where the paper refits scikit-learn's forest. So we
# repeat a few splits with `RandomForestClassifier` itself, which takes hundreds of times as long.
# `random` never looks at the forest, so here it buys ten labels between refits.


# %% tags=["hide-input"]
def first_steps_agree(job, stored):
    """Check a stored run by its start, as a whole one takes most of a minute."""
    fresh = pd.DataFrame(run(**job | {"budget": min(job["budget"], 2 * job["batch"])}))
    np.testing.assert_allclose(fresh.score, stored.score[: len(fresh)])
    np.testing.assert_array_equal(np.hstack(fresh.rows), np.hstack(stored.rows[: len(fresh)]))


def repeat_with(learner, store, check=None):
    initial, test = default_sizes(fbal.load(library_set))
    common = {"dataset": library_set, "pool": None, "fold": 0, "folds": None, "learner": learner}
    common |= {"initial": initial, "test": test, "budget": min(budget, library_budget)}
    jobs = {
        (name, seed): common
        | {"strategy": resolve(name), "seed": seed, "batch": 10 if name == "random" else 1}
        for name in ["random", "margin", "dqn"]
        for seed in range(library_seeds)
    }
    curves = dict(Store(store).run(run, jobs, -1, check))
    return pd.Series({key: 100 * curves[key].score.iloc[-1] for key in jobs})


# %%
if library_seeds:
    library = RandomForestClassifier(trees, max_depth=6)
    both = pd.DataFrame(
        {
            "fbal": repeat_with(forest, "uci_comparison_forest"),
            "scikit-learn": repeat_with(library, "uci_comparison_sklearn", first_steps_agree),
        }
    )

# %% tags=["remove-input"]
if library_seeds:
    means = both.groupby(level=0, sort=False).mean()
    by_split = both.map("{:.1f}".format).groupby(level=0, sort=False).agg(", ".join)
    book.table(
        means.map("{:.1f}".format) + " (" + by_split + ")",
        f"""Accuracy (%) on {library_set} after {min(budget, library_budget)} labels: the mean, and
        in brackets each split.""",
    )
    order = {
        name: " > ".join(" = ".join(tied.index) for _, tied in own.groupby(-own.round(1)))
        for name, own in means.items()
    }
    book.say(f"""
        The two forests' means differ by at most {np.ptp(means.to_numpy(), axis=1).max():.1f}
        points. The order is {order["fbal"]} with ours, and
        {"the same" if len(set(order.values())) == 1 else order["scikit-learn"]} with
        scikit-learn's. So few splits can show a gross difference, but not a small one.
    """)
    book.record(forests=means.to_dict())
else:
    book.say("This run skips the check: `library_seeds` is 0.")
book.answer(
    f"""Averaged over the learning curve, `dqn` {standing(overall.loc["dqn"], "random sampling")}
    and {standing(to_margin.loc[everything], "margin sampling")}. Shorter trainings from other seeds
    gain {range_of(short_gains)} points on random. The verdict is **{verdicts["T3"]}** for the
    paper's win on Google and Tripadvisor, and **{verdicts["T4"]}** for its other four sets.""",
    seeds,
)

# %% [markdown]
# ## Try this
#
# Stored runs are reused, so only what you change is computed. Times are for one core.
#
# ```bash
# # Two sets that the paper did not use: about two minutes
# papermill notebooks/uci_comparison.ipynb mine.ipynb -y "datasets: [mushroom, phoneme]" -p seeds 10
# # The paper's five splits: how many comparisons stay open? About ten seconds
# papermill notebooks/uci_comparison.ipynb mine.ipynb -p seeds 5
# # A budget of 20, on two shipped sets: about two minutes
# papermill notebooks/uci_comparison.ipynb mine.ipynb -y "datasets: [car, adult]" -p budget 20 \
#     -p library_seeds 0
# ```
