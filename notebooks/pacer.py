# %% [markdown]
# # Can a pre-trained policy beat margin sampling?

# %% tags=["remove-input"]
from fbal import book

book.answer()

# %% tags=["parameters"]
datasets = []  # to train and test on, in folds; empty means the suite
final_sets = ["google", "tripadvisor", "wine-white", "wine-red", "car", "adult", "mushroom"]
regression_sets = ["concrete", "airfoil", "ccpp", "fish-toxicity", "insurance"]
budget = 100  # labels to buy, after ten random ones
seeds = 30  # paired random splits
trees = 500  # in the unpruned forest
episodes = 630  # for each fold's pacer; dqn and lal get half as many
side_seeds = 10  # for the side experiments; the costliest of them use two fifths as many
side_trees = 100  # in the forest of the side experiments
other_budgets = [20, 50, 300]  # to check the lead at
batches = [5, 20]  # likewise
# From scikit-activeml
rivals = ["TypiClust", "ProbCover", "CoreSet", "MaxHerding", "Clue", "Falcun"]
pools = [10_000, 100_000]  # sizes to time a query on

# %% tags=["hide-input"]
import os
import warnings

import numpy as np
import pandas as pd

import fbal
from fbal.book import Store, estimate, plural, stored_policies
from fbal.datasets import default_split, entry, is_withdrawn, withdrawn
from fbal.lab import COLOURS, paired_gain, scores_by_split
from fbal.loop import play
from fbal.methods import dqn, pacer, resolve
from fbal.training import Policy

book.check_parameters()
# Thirty labels over 26 classes look like a mistake to scikit-learn, here and in the workers.
warnings.filterwarnings("ignore", "The number of unique classes")
os.environ["PYTHONWARNINGS"] = "ignore:The number of unique classes"
# The stored policies were trained on the suite as it was before three sets were replaced.
replaced = withdrawn().replacement.dropna()
suite = set(fbal.catalog().query("group == 'suite'").index)
training_suite = sorted(suite - set(replaced) | set(replaced.index))
training_sets = datasets or training_suite
book.check_sets(datasets=training_sets, final_sets=final_sets)
datasets = [name for name in training_sets if not is_withdrawn(name)]
training_folds = [training_sets[start::3] for start in range(3)]
folds = [[name for name in fold if name in datasets] for fold in training_folds]
book.check_sets("regression", regression_sets=regression_sets)
book.check_counts(budget=budget, seeds=seeds, side_seeds=side_seeds, episodes=episodes)
if not all(folds):
    raise ValueError("datasets needs at least three sets, one for each fold.")
if seen := set(final_sets) & {*training_suite, *datasets}:
    raise ValueError(f"final_sets must be new to the policies, and {sorted(seen)} are not.")
few_seeds = max(min(2, side_seeds), 2 * side_seeds // 5)

# %% [markdown]
# Both papers promise a strategy that is trained once and then beats hand-made rules on new data.
# The rule to beat on tables is margin sampling {cite:p}`bahri2022`. This chapter builds `pacer`
# to keep that promise, and tests it.
#
# ## The idea
#
# Margin sampling asks where the forest hesitates. That misses the places where it is sure and
# wrong, and it spends labels on noise that no label can mend. `pacer` asks two other questions.
#
# 1. **What is at stake at each row?** A network estimates the chance that the forest is wrong
#    there, and the chance that the labels still to come will mend it.
# 2. **How far would a label reach?** A label teaches the forest about similar rows, unless other
#    labels already have.

# %%
banana, shipped = fbal.load("banana"), fbal.load_policy("pacer")
split = default_split(banana, test=3300)
forest = fbal.Forest(trees, max_depth=None)
views = {
    name: list(play(banana, split, resolve(name), 100, learner=forest))[30].view
    for name in ("margin", "pacer")
}
its_settings = pacer.Settings.from_saved(shipped.settings)
look = pacer.Look(views["pacer"], its_settings, pending=np.arange(0))
stake, _ = pacer.appraise(shipped.weights, its_settings, look)
next_five = pacer.pick(shipped.weights, its_settings, look, 5)

# %%
fig, panels = book.subplots(2, 2, height=6, sharex=True, sharey=True)
X, truth = views["pacer"].X, banana.target[np.concatenate([split.initial, split.pool])]
for axes, (name, view) in zip(panels[0], views.items(), strict=True):
    wrong = view.learner.predict(X) != truth
    axes.scatter(*X.T, s=4, lw=0, c=np.where(wrong, "#D55E00", "#CCCCCC"))
    axes.scatter(*X[view.labelled[10:]].T, s=22, c="black")
    axes.set_title(f"{name}: {wrong.mean():.0%} wrong")
for axes, values in zip(panels[1], (np.sqrt(look.doubt), stake), strict=True):
    axes.scatter(*X.T, s=4, lw=0, c="#E5E5E5")
    axes.scatter(*X[look.rows].T, s=3 + 70 * values / values.max(), c="#0072B2", alpha=0.6, lw=0)
panels[1, 1].scatter(*X[next_five].T, s=110, marker="*", c="black")
panels[1, 0].set(title="The forest's doubt", xlabel="First feature", ylabel="Second feature")
panels[1, 1].set(title="The stake, and the next five", xlabel="First feature")
panels[0, 0].set_ylabel("Second feature")
book.figure(
    fig,
    caption="""One run on Banana, a training set of the shipped policy. Top: the first 30 labels
    bought (black), and the rows that the forest still gets wrong (orange). Bottom: pacer's sample
    at that point, sized by the forest's doubt and by the stake. Stars are its next batch.""",
    alt="Four scatter plots of a two-feature set: the labels that margin and pacer bought, and the "
    "doubt and the stake at the rows of pacer's sample.",
)

# %% [markdown]
# The stars go where much is at stake, and keep apart from each other.
#
# ## How it scores a row
#
# Each query draws 192 rows, with a higher chance for doubtful ones {cite:p}`duffield2007`. A
# sampled row $j$ stands for $m_j$ rows of the pool. So only the forest's predictions cost more
# as the pool grows.
#
# **The stake.** The network sees 27 numbers about a row: the forest's doubt
# $d_j=(1-\text{margin})^2$, the second opinions of two Gaussian processes, the labels nearby, how
# noisy the labels have been, and the budget left. It gives $e_j$, the chance that the forest is
# wrong, and $f_j$, the chance that it is wrong now and right at the last label. The stake is
# $s_j=(e_jf_j)^{0.55}\,d_j^{0.45}$.
#
# **The reach.** Distances weight each feature by its importance to the forest. A Gaussian process
# on those distances has covariance $C$, given the labelled rows. Then row $i$ scores
#
# $$ \frac{\sum_j m_j\, s_j\, C_{ij}^2}{(C_{ii} + \sigma^2)^{0.5}}. $$
#
# With a power of 1 below, the fraction would be the fall in variance, weighted by the stakes
# {cite:p}`cohn1996`. Three small hand-set terms also lean toward rows that the forest gives to a
# crowded class, and toward those where the process disagrees with it. $C$ does not
# depend on what a label turns out to be, so a batch updates it after each pick.

# %%
book.source(pacer.pick)

# %% [markdown]
# **The training.** The policy plays episodes on labelled tables, varied by dropping columns,
# merging classes and adding noise. After each episode, hindsight tells where the forest was wrong
# and what was mended, and the network is fitted to that in PyTorch. "Wrong" means unlike a forest
# that knows all the other labels, so noise does not count. One episode gives over a thousand
# examples, where a Q-network gets one noisy reward a step.
#
# For regression a second network predicts squared errors. It practises on the same tables, with a
# measured column as the label, and its score is multiplied by $s_i^{0.75}$.
# `fbal.pretrain("pacer")` rebuilds both.
#
# ## The test
#
# Every strategy gets ten random labels, a pool of up to 2,000 rows and an unpruned forest, on the
# same splits. Its **gain** is its accuracy less random's, averaged over the curve and then over
# the sets. The sets fall into three folds, and each fold is scored by policies trained on the
# other two. `dqn` and `lal` are trained in the same way, with an unpruned forest.
#
# One caution. The weights never see the fold that they are scored on, but the design did. We chose
# it, and the powers above, on the first two folds. Then an ablation on all three showed that the
# factor $s_i^{0.75}$ hurts classification, and we dropped it there. **The papers' seven sets shaped
# no choice**, so the page reports each group apart.
#
# The rule: one strategy is ahead of another if the 95% interval of their paired difference is
# above zero. Intervals are over the splits, and hold together within each table.

# %%
short = {"episodes": -(-episodes // 2), "initial": 10, "pool": 1500}
short |= {"learner": fbal.Forest(side_trees, max_depth=None)}
recipes = {
    "pacer": {"episodes": episodes, "regression": 0.0},
    "dqn": short | dqn.SHIPPED_RECIPE,
    "lal": short,
}
jobs = {
    (kind, number): recipe | {"kind": kind, "on": [s for s in training_sets if s not in fold]}
    for kind, recipe in recipes.items()
    for number, fold in enumerate(training_folds)
}
policies = stored_policies(Store("pacer_policies"), jobs, snapshots=False)

# %% tags=["remove-input"]
if unscored := [name for name in training_sets if name not in datasets]:
    book.say(f"""
        **Which sets.** The shipped policy was trained on {len(shipped.settings["on"])} sets, and
        the folds were drawn from {len(training_sets)}. Of those, {", ".join(unscored)} are
        [withdrawn](../book/data.md#withdrawn-sets). The stored policies did learn from them, but
        a policy that you train here does not. We score the other {len(datasets)} sets, and not
        the replacements: {", ".join(replaced)}.
    """)

# %%
store = Store("pacer")
protocol = {"budget": budget, "initial": 10, "pool": 2000, "seeds": seeds, "learner": forest}
side = {"seeds": side_seeds, "learner": fbal.Forest(side_trees, max_depth=None)}
FOUR = ["random", "margin", "herding", "pacer"]


def by_fold(names, variants=lambda policy: {}, **changes):
    """Runs on every set, with the policies that were trained without it."""
    parts = []
    for number, fold in enumerate(folds):
        strategies = {name: policies.get((name, number), name) for name in names}
        strategies |= variants(policies["pacer", number])
        parts.append(fbal.compare(fold, strategies, **protocol | changes, store=store))
    return pd.concat(parts)


runs = by_fold([*FOUR, "dqn", "lal"])


# %% tags=["hide-input"]
def ratio(scores):
    """pacer's gain over margin's, with a bootstrap interval over the splits."""
    gains = scores[["pacer", "margin"]].sub(scores.random, axis=0).groupby("seed").mean().to_numpy()
    own, margin = gains.mean(axis=0)
    drawn = gains[np.random.default_rng(0).integers(len(gains), size=(2000, len(gains)))].mean(1)
    if len(gains) < 2 or drawn[:, 1].min() <= 0:
        return own / margin if margin > 0 else np.nan, np.nan, np.nan
    return own / margin, *np.quantile(drawn[:, 0] / drawn[:, 1], [0.025, 0.975])


def times(scores):
    return estimate(*ratio(scores), digits=2, sign="")


def summary(tables):
    """A line for each table of scores: three gains, and pacer's leads."""
    lines = {}
    for title, scores in tables.items():
        lines[title] = {
            name: estimate(paired_gain(scores, name, "random").mean) for name in FOUR[1:]
        }
        for name in ("margin", "herding"):
            lines[title][f"pacer − {name}"] = estimate(
                *paired_gain(scores, "pacer", name, 2 * len(tables))
            )
    return pd.DataFrame(lines).T


scores, last = scores_by_split(runs), scores_by_split(runs, at=budget)


# %%
def plot_mean_gain(runs):
    title = f"Mean of {plural(runs.dataset.nunique(), 'set')}"
    mean = runs.groupby(["strategy", "seed", "acquired"], sort=False, as_index=False).score.mean()
    return fbal.plot(mean.assign(dataset=title, metric="accuracy"), against="random")


book.figure(
    plot_mean_gain(runs),
    caption="""The gain over random as labels are bought, on the sets that the design was tuned on.
    Bands are 95% intervals over the splits.""",
    alt="Curves of the gain over random for pacer, herding, margin, dqn and lal.",
)

# %% [markdown]
# ## The leaderboard
#
# `herding` is the best hand-made rule that we know: margin mixed with coverage {cite:p}`bae2025`.
# The other rivals come from scikit-activeml {cite:p}`kottke2021`, whose margin sampling is the
# same rule as ours. They get standardised features, with a trace of noise because TypiClust
# stops on duplicate rows. `TypiClust` and `Clue` choose ten rows at a time, and `Falcun` five.
# They are slow, so they run on the first few splits only.


# %% tags=["hide-input"]
def run_rival(dataset, rival, seed, budget, learner):
    from dataclasses import replace

    import skactiveml.pool
    from sklearn.preprocessing import scale

    from fbal.activeml import from_activeml
    from fbal.learners import bind

    ahead = {"TypiClust": 10, "Clue": 10, "Falcun": 5}.get(rival, budget)  # the rest are greedy
    data = fbal.load(dataset)
    radii = np.sqrt(data.X.shape[1]) * np.linspace(0.05, 1, 20)
    options = {  # their defaults are meant for embeddings of unit length
        "ProbCover": {"n_classes": data.y.nunique(), "deltas": radii},
        "MaxHerding": {"normalize_samples": False},
    }.get(rival, {})
    theirs = from_activeml(getattr(skactiveml.pool, rival)(**options))

    def planned(view, n):
        if not view.memo.get("plan"):
            X = scale(view.X) + np.random.default_rng(seed).normal(0, 1e-3, view.X.shape)
            scaled = bind(learner, X, seed).add(view.labelled, view.y)
            view.memo["plan"] = list(
                theirs(replace(view, model=scaled), min(ahead, view.remaining))
            )
        return [view.memo["plan"].pop(0)]

    sizes = {"initial": 10, "pool": 2000, "seeds": [seed], "learner": learner, "n_jobs": 1}
    curve = fbal.compare([dataset], {rival: planned}, budget, **sizes)
    return curve[["dataset", "strategy", "seed", "acquired", "score"]]


rival_seeds = min(seeds, max(2, seeds // 6))
jobs = [
    {"dataset": name, "rival": rival, "seed": seed, "budget": budget, "learner": forest}
    for name in datasets
    for rival in rivals
    for seed in range(rival_seeds)
]
everyone = scores
if rivals:
    everyone = scores.join(scores_by_split(Store("pacer_rivals").map(run_rival, jobs)))
others = [name for name in everyone if name != "pacer"]
gains = pd.Series({name: paired_gain(everyone, name, "random").mean for name in everyone})
gains = gains.sort_values(ascending=False)
leads = {name: paired_gain(everyone, "pacer", name, len(others)) for name in others}
wins = (everyone.rsub(everyone.pacer, axis=0).groupby("dataset").mean() > 0).sum()
board = {
    name: {
        "Splits": everyone[name].groupby("dataset").count().min(),
        "Gain": estimate(gain, digits=2),
    }
    | (
        {"pacer's lead": estimate(*leads[name]), "Sets won": str(wins[name])}
        if name in leads
        else {}
    )
    for name, gain in gains.items()
}
book.table(pd.DataFrame(board).T, "Accuracy points over the curve, and the sets that pacer wins.")

# %% tags=["remove-input"]
behind = [name for name in others if not leads[name].low > 0]
at_last = paired_gain(last, "pacer", "margin")
curves = runs.groupby(["dataset", "strategy", "acquired"]).score.mean().unstack("strategy")
reached = curves.ge(curves.random.xs(budget, level="acquired"), axis=0, level="dataset")
needed = (
    reached.unstack()
    .apply(  # a curve that never gets there counts as infinite
        lambda row: row.unstack().apply(lambda hit: hit.idxmax() if hit.any() else np.inf, axis=1),
        axis=1,
    )
    .median()
)
labels = {name: f"{n:g}" if n <= budget else f"over {budget}" for name, n in needed.items()}
book.say(f"""
    `pacer` gains {gains.pacer:.2f} points and margin {gains.margin:.2f}, a ratio of
    **{times(scores)}**. It is {
    f"not shown to be ahead of {', '.join(behind)}" if behind else "ahead of every other strategy"
}. At the last label its lead over margin is
    {estimate(*at_last)}. To match random's accuracy at {budget} labels, the median set needs
    {labels["pacer"]} with `pacer`, {labels["herding"]} with `herding` and {labels["margin"]} with
    margin.
""")

# %% [markdown]
# ## The final test
#
# The shipped policy, trained on the whole suite, meets the papers' seven sets. They were run
# twice in all. The first run, with the dropped factor, was a little better on them. We did not
# go back, as that would be tuning on the final test.

# %%
six = {name: name for name in FOUR} | {kind: policies[kind, 0] for kind in ("dqn", "lal")}
final = scores_by_split(fbal.compare(final_sets, six, **protocol, store=store))

# %% tags=["hide-input"]
untouched = pd.concat([scores.loc[folds[2]], final])
parts = {
    "Folds 1 and 2": scores.drop(folds[2]),
    "Fold 3": scores.loc[folds[2]],
    "Final sets": final,
    "Fold 3 and final": untouched,
}
table = summary(parts).drop(columns="pacer − margin")
table.insert(3, "pacer ÷ margin", [times(part) for part in parts.values()])
book.table(table, "Gains over random in accuracy points, and how pacer's compares.")

# %% tags=["remove-input"]
final_leads = {name: paired_gain(final, "pacer", name, 5) for name in six if name != "pacer"}
level = [name for name, (_, low, _) in final_leads.items() if not low > 0]
listed = ", ".join(f"{name} {estimate(*gap)}" for name, gap in final_leads.items())
book.say(f"""
    On the final sets, the leads of `pacer` are: {listed}.
    {f"So there it is not shown to beat {' or '.join(level)}." if level else ""}
    The ratio depends much on which sets are in a group, and its interval does not cover that.
""")

# %% [markdown]
# ## Like for like with the first paper
#
# The gains above are not comparable with those of [the first paper's
# experiment](uci_comparison.ipynb). That has a forest of depth 6, the whole pool, and up to 200
# starting labels. So here is the shipped policy on that paper's sets, in that setting.

# %%
paper_sets = [name for name in final_sets if entry(name).group == "paper"] or final_sets
paper_setting = {"budget": budget, "seeds": seeds, "learner": fbal.Forest(trees, max_depth=6)}
paper_runs = fbal.compare(
    paper_sets, ["random", "margin", "dqn", "pacer"], **paper_setting, store=Store("uci_comparison")
)
paper_scores = scores_by_split(paper_runs)
paper_gains = paper_scores.sub(paper_scores.random, axis=0).mean()
paper_lead = paired_gain(paper_scores, "pacer", "margin")

# %% tags=["hide-input"]
book.figure(
    plot_mean_gain(paper_runs),
    caption="""The gain over random in the first paper's setting, on sets that shaped no choice.
    Bands are 95% intervals over the splits.""",
    alt="Curves of the gain over random for pacer, margin and dqn, in the first paper's setting.",
    name="headline",
)
book.say(f"""
    Here `pacer` gains {estimate(paper_gains.pacer)} points, margin {estimate(paper_gains.margin)}
    and `dqn` {estimate(paper_gains.dqn)}. The lead of `pacer` over margin is
    {estimate(*paper_lead, digits=2)}.
""")

# %% [markdown]
# ## Set by set, and where it loses

# %%
each = pd.concat([scores, final])
by_set = each.sub(each.random, axis=0).groupby("dataset").mean().sort_values("pacer")
starred = by_set[::-1].rename(lambda name: f"{name} *" if name in final_sets else name)
fig, axes = book.subplots(height=1.2 + 0.19 * len(by_set))
for name, marker in zip(FOUR[1:], "osD", strict=True):
    book.dot_chart(axes, starred[name], COLOURS[name], marker=marker, label=name)
axes.grid(axis="y")
axes.set_xlabel("Gain over random (accuracy points)")
book.legend(fig)
book.figure(
    fig,
    caption="Each set's mean gain over the curve. A star marks a set of the final test.",
    alt="A row for each data set, with the gains of margin, herding and pacer over random.",
)

# %% tags=["remove-input"]
against = {
    other: pd.DataFrame(
        {name: paired_gain(each.loc[[name]], "pacer", other) for name in by_set.index}
    ).T
    for other in ("random", "margin")
}
below_random = list(against["random"].index[against["random"][2] < 0])
losses = against["margin"][against["margin"][2] < 0].sort_values(0)
far_below = list(against["margin"].index[against["margin"][0] < -1])
listed = ", ".join(f"{name} by {-gap:.1f}" for name, gap in losses[0].items())
trails = by_set.index[by_set.pacer < by_set[["margin", "herding"]].max(axis=1)]
book.say(f"""
    Judged one set at a time, with no correction, `pacer` is shown to be behind random on
    {", ".join(below_random) or "no set"}, and behind margin on {listed or "no set"}. Its mean is
    below that of margin or `herding` on {", ".join(trails) or "no set"}.
""")

# %% [markdown]
# ## Other budgets, batches and learners
#
# The side experiments use a smaller forest and fewer splits.

# %%
plain = by_fold(FOUR, **side)
settings = {f"Budget {budget}": scores_by_split(plain)}
for other in other_budgets:
    costly = {"seeds": few_seeds} if other > 100 else {}
    settings[f"Budget {other}"] = scores_by_split(by_fold(FOUR, **side | costly, budget=other))
kept = {}
for size in batches:
    batched = by_fold(FOUR, **side, batch=size)
    # One row at a time, at the same points of the curve.
    singly = scores_by_split(plain[plain.acquired.isin(batched.acquired)])
    settings[f"Batches of {size}"] = own = scores_by_split(batched)
    kept[size] = (
        paired_gain(own, "pacer", "random").mean / paired_gain(singly, "pacer", "random").mean
    )

# %% [markdown]
# The model that you deploy need not be the forest that chose the rows. So we also fit three of
# scikit-learn's models on the rows that each strategy had bought after a fifth, a half and four
# fifths of the budget.


# %% tags=["hide-input"]
def refit(dataset, seed, bought, marks, trees):
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    data = fbal.load(dataset)
    split = default_split(data, seed, initial=10)
    models = {
        "scikit-learn's forest": RandomForestClassifier(trees, random_state=seed),
        "Logistic regression": make_pipeline(StandardScaler(), LogisticRegression(max_iter=500)),
        "Gradient boosting": HistGradientBoostingClassifier(
            learning_rate=0.2, max_iter=25, min_samples_leaf=3, max_features=0.5, random_state=seed
        ),
    }
    lines = []
    for strategy, rows in bought.items():
        for mark in marks:
            known = np.concatenate([split.initial, rows[:mark]])
            imputer = SimpleImputer(strategy="median", keep_empty_features=True)
            X = imputer.fit_transform(data.matrix[known])
            X_test = imputer.transform(data.matrix[split.test])
            y, line = data.target[known], {"dataset": dataset, "seed": seed, "strategy": strategy}
            for name, model in models.items():
                guess = model.fit(X, y).predict(X_test) if y.min() < y.max() else y[0]
                score = np.mean(guess == data.target[split.test])
                lines.append(line | {"acquired": mark, "model": name, "score": score})
    return lines


chosen = runs[(runs.seed < few_seeds) & runs.strategy.isin(FOUR) & (runs.acquired > 0)]
marks = [-(-budget * share // 10) for share in (2, 5, 8)]
jobs = [
    {"dataset": name, "seed": int(seed), "marks": marks, "trees": side_trees}
    | {"bought": {rule: np.concatenate(list(own.rows)) for rule, own in run.groupby("strategy")}}
    for (name, seed), run in chosen.groupby(["dataset", "seed"])
]
refits = Store("pacer_refits").map(refit, jobs)
settings |= {name: scores_by_split(own) for name, own in refits.groupby("model", sort=False)}
book.table(summary(settings), "Gains over random in accuracy points, and pacer's leads.")

# %% tags=["remove-input"]
holds = pd.DataFrame(
    {
        title: {
            name: paired_gain(own, "pacer", name, 2 * len(settings)).low > 0 for name in FOUR[1:3]
        }
        for title, own in settings.items()
    }
)
shares = " and ".join(f"{share:.0%} in batches of {size}" for size, share in kept.items())
book.say(f"""
    `pacer` is ahead of margin in {holds.loc["margin"].sum()} of these {len(settings)} settings,
    and of `herding` in {holds.loc["herding"].sum()}.
    {f"Of the gain that it makes one row at a time, it keeps {shares}." if kept else ""}
""")

# %% [markdown]
# ## Regression
#
# The shipped policy has seen none of these sets. The score is $R^2$, in hundredths. Here `margin`
# takes the row on which the trees' predictions vary most.

# %%
regressor = fbal.ForestRegressor(side_trees, max_depth=None)
measured = fbal.compare(regression_sets, FOUR, **protocol | {"learner": regressor}, store=store)
measured = scores_by_split(measured)

# %% tags=["hide-input"]
parts = {name: measured.loc[[name]] for name in regression_sets} | {"All": measured}
book.table(summary(parts), "Gains over random in hundredths of R², and pacer's leads.")
regression = {name: paired_gain(measured, "pacer", name, 2) for name in ("random", "margin")}

# %% [markdown]
# ## What each ingredient adds
#
# Each variant is the trained policy with one thing switched off, in batches of five. Without its
# training, the network passes on the forest's doubt unchanged.


# %%
def variants(policy):
    def changed(**changes):
        return Policy(pacer, policy.weights, policy.settings | changes)

    untrained = {name: 0 * array for name, array in policy.weights.items()}
    return {
        "the reach": changed(reach=0.0, own=[1, 1]),  # it takes the highest stake
        "the network's training": Policy(pacer, untrained, policy.settings),
        "the learned distances": changed(focus=0.0),
        "the three small terms": changed(lean=0.0),
        "knowing the budget": changed(see_budget=False),  # it is always told that 50 remain
    }


ablated = by_fold(["pacer"], variants, **side | {"seeds": 2 * side_seeds}, batch=5)
names = list(variants(shipped))
adds, adds_at_last = (
    {name: paired_gain(own, "pacer", name, 2 * len(names)) for name in names}
    for own in (scores_by_split(ablated), scores_by_split(ablated, at=budget))
)

# %%
measures = {"over the curve": adds, "at the last label": adds_at_last}
fig, axes = book.subplots(height=2.8)
series = zip(measures.items(), (-0.15, 0.15), ("black", "#44AA99"), strict=True)
for (title, own), shift, colour in series:
    rows = {name.capitalize(): add for name, add in own.items()}
    book.interval_chart(axes, rows, colour, shift=shift, label=title)
axes.set_xlabel("Accuracy points lost without it")
book.legend(fig)
book.figure(
    fig,
    caption="What each ingredient adds, with simultaneous 95% intervals over the splits.",
    alt="A dot and an interval for the accuracy that pacer loses without each of five ingredients.",
)

# %% tags=["remove-input"]
sentences = []
for title, own in measures.items():
    for verb, direction in {"help": "better", "hurt": "worse"}.items():
        clear = {name: add for name, add in own.items() if book.direction(add) == direction}
        if found := [f"{name} ({estimate(add.mean)})" for name, add in clear.items()]:
            sentences.append(f"{title.capitalize()}, these {verb}: {', '.join(found)}.")
if idle := [name for name in names if not (adds[name].low > 0 or adds_at_last[name].low > 0)]:
    sentences.append(f"These runs show no gain from {', or from '.join(idle)}.")
book.say(" ".join(sentences))

# %% [markdown]
# Read that before you credit the network. It may find the forest's errors better than the margin
# does and still buy few better labels, since the doubt alone is already a good stake.
#
# Three other designs did no better in small trials on the first two folds, and are not in the
# package: a network that ranks rows by the true gain of one more label, tuning the score by
# evolution strategies on whole episodes, and trying each likely label of a short list in the
# forest. The first picks rows that help at once, and ends up behind.
#
# ## How long a query takes


# %% tags=["hide-input"]
def time_query(size, strategy, trees):
    import time

    from sklearn.datasets import make_classification

    X, y = make_classification(size + 200, 20, n_informative=8, n_classes=5, random_state=0)
    data = fbal.Dataset(X, y, coded=True)
    split = default_split(data, initial=100, test=100)
    clock = []

    def timed(view, n):
        start = time.process_time()
        rows = strategy(view, n)
        clock.append(1000 * (time.process_time() - start))
        return rows

    for _ in range(2):  # the first run loads the compiled code
        list(play(data, split, timed, 20, learner=fbal.Forest(trees, None)))
    return {"pool": [size], "first": [clock[20]], "later": [np.median(clock[21:])]}


jobs = [{"size": size, "strategy": shipped, "trees": trees} for size in pools]
timings = Store("pacer_queries", ["first", "later"]).map(time_query, jobs, n_jobs=1)
book.table(
    timings.set_axis(["Pool", "First query", "Later queries"], axis=1),
    "Milliseconds on one core, with the forest's predictions: 20 features, 5 classes, 100 labels.",
    digits=1,
    index=False,
)

# %% [markdown]
# ## The targets
#
# These were set before the work began, for the default parameters.

# %% tags=["remove-input"]
factor, clean_factor = ratio(scores)[0], ratio(untouched)[0]
both = f"{times(scores)} in folds; {times(untouched)} on fold 3 and the final sets"
both += f"; {times(final)} on the final sets alone"
required = [title for title in holds if title not in ("Logistic regression", "Gradient boosting")]
in_folds = [name for name in far_below if name in datasets]
query = timings.iloc[0]
targets = {
    "Twice margin's gain": (min(factor, clean_factor) >= 2, both),
    "At least 1.6 times": (min(factor, clean_factor) >= 1.6, both),
    "Ahead of every rival": (not behind, f"{len(others) - len(behind)} of {len(others)}"),
    "Ahead of margin at the last label": (at_last.low > 0, estimate(*at_last)),
    "Random's final accuracy with 35% of the labels": (
        needed.pacer <= 0.35 * budget,
        f"{labels['pacer']} of {budget}",
    ),
    "Behind random on no set": (
        seeds > 1 and not below_random,
        f"{len(below_random)} of {len(by_set)}",
    ),
    "Over a point behind margin on at most a tenth": (
        len(far_below) <= len(by_set) / 10,
        f"{len(far_below)} of {len(by_set)}",
    ),
    **{
        f"The lead over {name} holds at other budgets, in batches and on scikit-learn's forest": (
            held.all(),
            f"{held.sum()} of {len(held)}",
        )
        for name, held in holds[required].iterrows()
    },
    "Regression: ahead of random and largest variance": (
        all(low > 0 for _, low, _ in regression.values()),
        " and ".join(estimate(*gap) for gap in regression.values()),
    ),
    f"A query under 50 ms on {query.pool:,.0f} rows": (
        query["first"] < 50,
        f"{query['first']:.0f} ms",
    ),
}
if 5 in kept:
    targets["90% of the gain in batches of five"] = (kept[5] >= 0.9, f"{kept[5]:.0%}")
lines = [(name, "met" if met else "not met", text) for name, (met, text) in targets.items()]
lines = [["Target", "Outcome", "This run"], ["---"] * 3, *lines]
book.say("\n".join(f"| {' | '.join(line)} |" for line in lines))
final_gains = final.sub(final.random, axis=0).mean()
training_adds = estimate(*adds["the network's training"], digits=2, unit=" points")
shown = [gap.low > 0 for gap in (paper_lead, final_leads["margin"])]
book.answer(
    f"""{["These runs do not show it", "In one setting of two", "Yes"][sum(shown)]}. On
    {plural(len(paper_sets), "set")} in the first paper's setting, `pacer` gains
    {estimate(paper_gains.pacer)} accuracy points over random sampling, margin sampling
    {estimate(paper_gains.margin)} and that paper's network {estimate(paper_gains.dqn)}. With an
    unpruned forest, on {plural(len(final_sets), "set")} that shaped no choice, it gains
    {estimate(final_gains.pacer)} and margin {estimate(final_gains.margin)}. On
    {len(datasets)} sets that its design was tuned on, it gains {estimate(gains.pacer)} and margin
    {estimate(gains.margin)}. Its training adds {training_adds}, and the way that it spreads its
    labels {estimate(*adds["the reach"], digits=2)}.""",
    seeds,
)
book.record(
    training_sets=len(shipped.settings["on"]),
    training_adds=training_adds,
    paper_gain=paper_gains.pacer,
    paper_lead=estimate(*paper_lead, digits=2, unit=" points"),
    final_gain=final_gains.pacer,
    final_margin_gain=final_gains.margin,
    gains=gains.to_dict(),
    final_gains=final_gains.to_dict(),
    regression={name: gap.mean for name, gap in regression.items()},
    adds={name: add.mean for name, add in adds.items()},
    refits={
        title: paired_gain(settings[title], "pacer", "random").mean
        for title in refits.model.unique()
    },
    trained_on=[policies["pacer", number].settings["on"] for number in range(3)],
    targets={name: bool(met) for name, (met, _) in targets.items()},
)

# %% [markdown]
# To use it, call `fbal.suggest`, as in [your own data](your_own_data.ipynb), or name it in
# `fbal.compare`.
#
# ## Try this
#
# ```bash
# # The shipped policy on other sets that it has not seen: about a minute
# papermill notebooks/pacer.ipynb mine.ipynb -y "final_sets: [wdbc, synthetic-1]"
# # Batches of ten: about a minute
# papermill notebooks/pacer.ipynb mine.ipynb -y "batches: [5, 10]"
# ```
