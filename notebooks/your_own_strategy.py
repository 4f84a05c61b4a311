# %% [markdown]
# # Is your own idea better than these strategies?
#
# Write it as a function that takes a view of the pool and returns rows, and `compare` runs it on
# the same splits as all the others. Or let a policy learn from the data sets that you have already
# labelled, and test it in the same way.

# %% tags=["parameters"]
datasets = ["car", "wdbc"]  # to test on: names in fbal.catalog()
# To compare with, beside random
rivals = ["uncertainty", "margin", "qbc", "lal", "dqn", "dqn-released", "herding", "pacer"]
past = ["vehicle", "satimage", "penbased"]  # to pre-train on; they stand in for your own
budget = 60  # labels to buy, after ten random ones
seeds = 30  # random splits of each set
episodes = 300  # of pre-training

# %%
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

import fbal
from fbal import book
from fbal.book import Store, stored_policies
from fbal.lab import colours, paired_gain, scores_by_split
from fbal.methods import dqn

book.check_parameters()

# %% [markdown]
# ## A strategy in fifteen lines
#
# A strategy is given a `view` and a number `n`, and returns `n` rows of `view.pool`. The view holds
# all that a real labeller would know, and no hidden label.
#
# | In the view | What it is |
# |---|---|
# | `X` | The features of the labelled rows and the pool, as numbers |
# | `labelled`, `y` | The rows bought so far, and their labels |
# | `pool`, `proba` | The rows on offer, and the model's class probabilities for them |
# | `learner` | The fitted scikit-learn estimator |
# | `remaining` | The labels still to buy |
# | `rng`, `memo` | A seeded random generator, and a dict that lasts for one run |
#
# Here is an idea. The most uncertain rows are often near copies of each other, or of rows already
# bought. So make a short list of uncertain rows, and take the one farthest from every label.


# %%
def far_and_unsure(view, n):
    if "scaled" not in view.memo:  # once in a run
        spread = view.X.std(axis=0)
        view.memo["scaled"] = view.X / np.where(spread > 0, spread, 1)
    X = view.memo["scaled"]
    confidence = view.proba.max(axis=1)
    shortlist = view.lowest(confidence, min(20 * n, len(view.pool)))  # ties go by the seed
    gaps = cdist(X[shortlist], X[view.labelled]).min(axis=1, initial=np.inf)
    rows = []
    for _ in range(n):
        best = gaps.round(9).argmax()
        rows.append(shortlist[best])
        gaps = np.minimum(gaps, cdist(X[shortlist], X[rows[-1:]])[:, 0])
        gaps[best] = -1  # never the same row twice
    return rows


# %% [markdown]
# ## A policy from your past data sets
#
# If you have labelled similar tables before, the fixed-budget DQN can practise on those in place of
# synthetic data. Wrap each in `fbal.Dataset(X, y, name=...)`; they need not share columns or
# classes. Use the learner and the budget that you will use for real.
#
# The plain call is `fbal.pretrain("dqn", on=past, ...)`. This page passes the same keywords through
# the book's store, so that it trains only when they change. The training is short, and the forest
# has 100 trees; [the pre-training chapter](pretraining.ipynb) shows a full one.

# %%
forest = fbal.Forest(n_estimators=100, max_depth=None)
recipe = {"kind": "dqn", "on": past, "episodes": episodes, "budget": budget}
recipe |= {"learner": forest, "initial": 10, "pool": 1000, "seed": 0} | dqn.SHIPPED_RECIPE
policy = stored_policies(Store("your_own_strategy_policy"), {"mine": recipe})["mine"]

with tempfile.TemporaryDirectory() as folder:  # a policy is one small file
    policy.save(Path(folder, "mine.safetensors"))
    policy = fbal.load_policy(Path(folder, "mine.safetensors"))

# %% [markdown]
# ## Compare them with the others
#
# A function or a policy goes wherever a strategy's name does. The rivals are the book's strategies
# that choose one row at a time. Test on sets that played no part in your design or your training.
# Two cautions about the rivals: `pacer` and `herding` have seen the sets of the `suite` group, and
# the other shipped policies were trained with a shallower forest than this one.
#
# Fix the rule before you look. Ours: a newcomer is better or worse than another strategy if the
# 95% interval of their paired difference, averaged over the curve and the sets, leaves out zero.
# The intervals are widened so that all of them hold together.

# %%
newcomers = {"far and unsure": far_and_unsure, "my policy": policy}
others = list(dict.fromkeys(["random", *rivals]))
runs = fbal.compare(
    datasets,
    {name: name for name in others} | newcomers,
    budget=budget,
    initial=10,
    pool=1000,
    seeds=seeds,
    learner=forest,
    store=Store("your_own_strategy"),  # your function always runs afresh
)

# %%
scores = scores_by_split(runs)  # in points, averaged over the curve
challengers = [*others[1:], *newcomers]
gains = {name: paired_gain(scores, name, "random", len(challengers)) for name in challengers}
over_random = pd.DataFrame(gains, ["gain", "low", "high"]).T.sort_values("gain", ascending=False)

# %%
fig, axes = book.subplots(height=0.9 + 0.3 * len(over_random))
palette = colours(challengers)
book.interval_chart(axes, over_random, palette)
book.dot_chart(axes, over_random.gain.where(over_random.index.isin(newcomers)), palette, marker="D")
axes.set_xlabel("Gain over random (accuracy points)")
book.figure(
    fig,
    caption="""The gain averaged over the curve and the sets, with simultaneous 95% intervals over
    the splits. Diamonds are the two newcomers.""",
    alt="A dot and an interval for each strategy's gain over random sampling, best at the top.",
)

# %% [markdown]
# Two intervals in that figure can overlap though one strategy wins on nearly every split. The
# paired differences decide.

# %% tags=["remove-input"]
phrases = {"better": "is better than", "undecided": "cannot be told from", "worse": "is worse than"}
outcomes = {}
for name in newcomers:
    leads = {
        other: paired_gain(scores, name, other, len(newcomers) * len(others)) for other in others
    }
    sides = pd.Series(leads).map(book.direction).replace("open", "undecided")
    outcomes[name] = sides.to_dict()
    parts = [
        f"It {phrase} {', '.join(f'`{other}`' for other in sides.index[sides == side])}."
        for side, phrase in phrases.items()
        if (sides == side).any()
    ]
    book.say(f"**{name}** gains {over_random.gain[name]:.1f} points over random. {' '.join(parts)}")
book.record(gains=over_random.gain.to_dict(), outcomes=outcomes, trained_on=policy.settings["on"])

# %% [markdown]
# This holds for these sets, and for one short training with one seed. Before you rely on a
# newcomer, test it on more sets, and keep some back that you never tune on. Then spend real labels
# with it: `fbal.suggest(table, label, budget, strategy=far_and_unsure)`, as in
# [your own data](your_own_data.ipynb).
#
# ## With scikit-activeml
#
# [scikit-activeml](https://scikit-activeml.github.io/) has many more strategies. Install the
# `activeml` extra, and one adapter works in each direction.
#
# ```python
# from skactiveml.pool import CoreSet
#
# from fbal.activeml import QueryStrategy, from_activeml
#
# runs = fbal.compare(["segment"], ["random", from_activeml(CoreSet())])  # theirs in our loop
# rows = QueryStrategy("dqn", budget=100).query(X, y, batch_size=5)  # ours in theirs
# ```
#
# ## Try this
#
# Edit `far_and_unsure` and run the notebook again: that takes seconds, as only your function is
# recomputed. These take a few minutes each.
#
# ```bash
# # Other test sets
# papermill notebooks/your_own_strategy.ipynb mine.ipynb -y "datasets: [adult, wine-red]"
# # A longer training
# papermill notebooks/your_own_strategy.ipynb mine.ipynb -p episodes 1500
# ```
