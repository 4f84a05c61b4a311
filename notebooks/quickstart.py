# %% [markdown]
# # With money for 100 labels, which rows do you label?
#
# Let the model choose: fit it to the labels that you have, ask which row would teach it most, buy
# that label, and repeat. `fbal` runs this loop with several ways of choosing, and measures whether
# any of them beats picking at random.

# %% tags=["parameters"]
dataset = "car"  # any classification set in fbal.catalog()
strategies = ["random", "margin", "dqn"]  # the others are measured against the first
budget = 100  # labels to buy
seeds = 20  # random splits; every strategy gets the same ones

# %%
import numpy as np
from sklearn.datasets import load_breast_cancer, make_moons

import fbal
from fbal import book

book.check_parameters()
book.check_sets(dataset=dataset)
if len(strategies) < 2:
    raise ValueError("strategies needs two or more names, to compare them.")

# %% [markdown]
# ## The idea
#
# Rows are often cheap and labels dear: each label takes a lab test, a tasting or an expert's hour.
# The unlabelled rows are the **pool**, and the number of labels that you can afford is the
# **budget**. A **strategy** decides which row to label next. This is active learning.
#
# Here are two strategies on a pool with two features. `random` takes any row. `margin` takes the
# row on which the model is most torn between two classes.

# %%
points, classes = make_moons(900, noise=0.15, random_state=0)
moons = fbal.Dataset(points, classes, name="moons")
demo = fbal.compare([moons], ["random", "margin"], budget=30, initial=0, seeds=1, n_jobs=1)

grid = np.stack(np.meshgrid(np.linspace(-1.5, 2.5, 160), np.linspace(-1, 1.5, 100)), axis=-1)
fig, panels = book.subplots(1, 2, height=2.6, sharey=True)
right = {}
for axes, (name, run) in zip(panels, demo.groupby("strategy", sort=False), strict=True):
    bought = np.concatenate(run.rows.tolist())
    forest = fbal.Forest(random_state=0).fit(points[bought], classes[bought])
    right[name] = forest.score(np.delete(points, bought, 0), np.delete(classes, bought))
    proba = forest.predict_proba(grid.reshape(-1, 2))[:, 1].reshape(grid.shape[:2])
    axes.contour(grid[..., 0], grid[..., 1], proba, [0.5], colors="black", linewidths=1)
    for label, (colour, marker) in enumerate([("#AA4499", "o"), ("#44AA99", "^")]):
        style = {"color": colour, "marker": marker}
        axes.scatter(*points[classes == label].T, s=7, alpha=0.25, lw=0, **style)
        axes.scatter(*points[bought[classes[bought] == label]].T, s=36, ec="black", **style)
    axes.set(title=f"{name}: {right[name]:.0%} right", xlabel="First feature")
panels[0].set_ylabel("Second feature")
book.figure(
    fig,
    caption="""Large marks are the 30 labels bought. Small marks are the other rows, whose classes
    the model never sees. The line is the boundary of a random forest fitted to the 30.""",
    alt="Two interlocking crescents of points, twice, with the rows that each strategy labelled.",
)

# %%
book.say(f"""
    `random` spreads its labels evenly, so many land where the class is already plain. `margin`
    spends them where the forest is uncertain. Its forest gets {right["margin"]:.0%} of the other
    rows right, against {right["random"]:.0%}. But one picture is one roll of the dice, so a fair
    comparison repeats it.
""")
book.record(moons=right)

# %% [markdown]
# ## Compare strategies
#
# `margin` is a fixed rule. {cite:t}`taguchi2021` propose to learn the rule instead: a deep
# Q-network practises spending a budget on synthetic data, and is then used unchanged on real data.
# It ships with `fbal`, already trained, as `dqn`.
#
# Load a data set whose labels are all known. `compare` sets some rows aside for testing, hides the
# labels of nearly all the rest, and reveals one each time that a strategy asks.

# %%
data = fbal.load(dataset)
runs = fbal.compare([data], strategies, budget=budget, seeds=seeds)

# %% tags=["show-input"]
book.figure(
    fbal.plot(runs),
    caption="The score on the test rows. Bands are 95% intervals over the splits.",
    alt="One learning curve for each strategy: the test score against the labels bought.",
)

# %% [markdown]
# A higher curve means a better model for the same money. Some splits are easier than others, so
# `summarize` compares the strategies within each split and then averages the differences.

# %%
summary = fbal.summarize(runs, against=strategies[0])
gains = 100 * summary.set_index("strategy")[["score", "gain", "low", "high"]]
book.table(gains, "In points: the last score, and the gain over the curve with its 95% interval.")


# %% tags=["remove-input"]
def reading(summary):
    """A sentence for each strategy but the first."""
    base, sentences = book.literal(summary.strategy[0]), []
    for row in summary.iloc[1:].itertuples():
        name, size = book.literal(row.strategy), f"{100 * abs(row.gain):.1f} points"
        side = book.direction((row.gain, row.low, row.high))
        if side != "open":
            place = "ahead of" if side == "better" else "behind"
            sentences.append(f"**{name}** is {size} {place} {base}.")
        else:
            sentences.append(f"These runs cannot tell **{name}** from {base}.")
    return " ".join(sentences)


book.say(f"""
    A gain counts only if its interval, from `low` to `high`, leaves out zero.
    {"One seed gives no interval. " * (seeds == 1)}{reading(summary)}
    That is one data set; [the full comparison](uci_comparison.ipynb) has the paper's six.
""")
book.record(gains=gains.to_dict("index"), reading=reading(summary))

# %% [markdown]
# ## The same call on your own data
#
# Wrap any labelled `X` and `y` in a `Dataset`. Arrays and data frames both work, and columns may
# hold text or gaps. Replace the first line with your own.

# %%
X, y = load_breast_cancer(return_X_y=True, as_frame=True)
mine = fbal.Dataset(X, y, name="mine")
my_runs = fbal.compare([mine], strategies, budget=30, seeds=seeds)
my_summary = fbal.summarize(my_runs, against=strategies[0])

# %%
book.say(f"Over those {my_runs.acquired.max()} labels: {reading(my_summary)}")
book.record(my_gains=dict(zip(my_summary.strategy, 100 * my_summary.gain, strict=True)))

# %% [markdown]
# This is a rehearsal, on labels that you already own. To choose rows that nobody has labelled yet,
# see [your own data](your_own_data.ipynb), which uses this book's own policy,
# [`pacer`](pacer.ipynb). To add a rule, see
# [your own strategy](your_own_strategy.ipynb).
#
# ## Try this
#
# Each takes about half a minute.
#
# ```bash
# # Another data set, and a smaller budget
# papermill notebooks/quickstart.ipynb mine.ipynb -p dataset mushroom -p budget 30
# # Measure against margin in place of random
# papermill notebooks/quickstart.ipynb mine.ipynb -y "strategies: [margin, qbc, dqn]"
# ```
