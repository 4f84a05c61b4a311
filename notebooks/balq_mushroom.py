# %% [markdown]
# # Does a learned batch strategy win on Mushroom?

# %% tags=["remove-input"]
from fbal import book

book.answer()

# %% tags=["parameters"]
dataset = "mushroom"  # any two-class set in fbal.catalog() that BALQ does not train on
budget = 90  # labels to buy
batch = 3  # labels bought at a time
folds = 10  # of each cross-validation
shuffles = 5  # cross-validations, each with its own folds
training_seeds = 5  # policies: the shipped one, and others trained here
episodes = 10128  # for each of those others
training_sets = None  # for those others: a list of names, or None for the shipped policy's
trials = 200  # fresh episodes of each training set, to measure what training achieved
goal = 0.98  # the AUC to reach
scale_binary = False  # whether the classifier under test standardises columns of 0 and 1

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

import fbal
from fbal.book import Store, estimate, plural, stored_policies
from fbal.datasets import default_split, is_withdrawn
from fbal.lab import COLOURS, crossed_gain, crossed_interval, interval, scores_by_split
from fbal.learners import Logistic
from fbal.loop import play
from fbal.methods import balq
from fbal.methods.balq import DISTANCES, Buffer, q_values

book.check_parameters()
book.check_counts(budget=budget, batch=batch, shuffles=shuffles, training_seeds=training_seeds)
book.check_counts(2, folds=folds, trials=trials)
policy = fbal.load_policy("balq")
training_sets = np.atleast_1d(training_sets or policy.settings["on"]).tolist()
book.check_sets(dataset=dataset, training_sets=training_sets)
sets = [name for name in training_sets if not is_withdrawn(name)]  # those that can still be played
if dataset in {*training_sets, *policy.settings["on"]}:
    raise ValueError(f"BALQ trains on {dataset}. Choose a set that it has not seen.")
if not 0.5 < goal <= 1:
    raise ValueError(f"goal is an AUC, above 0.5 and at most 1, not {goal}.")

# %% [markdown]
# ## The claim
#
# Labels are often bought several at a time. Then the rows that look best one by one can be near
# copies of each other, and a good batch needs variety. {cite:t}`li2023` let a small neural network
# learn by trial and error to build batches, and call it BALQ. The trained network is a *policy*. It
# practises on nine data sets, and is then used unchanged on a tenth: is this mushroom safe to eat?
#
# Their Figure 1 compares it with random rows, the most uncertain rows and BatchBALD
# {cite:p}`kirsch2019`. We test two claims that rest on that figure.
#
# - **B1.** BALQ is "comparably better" than all three, and finds the valuable rows quickly. The
#   paper's summary says "competitive".
# - **B2.** BALQ is more stable from fold to fold.
#
# The paper is a two-page abstract. We could not obtain its supplement and found no code, so many
# settings here are our choice, and other choices could give another result. We chose them on the
# training sets, and no policy trains on Mushroom. But we had seen results on Mushroom before we
# settled how the columns and the distances are scaled, so it is not an untouched test.
#
# ## One batch, step by step
#
# The classifier is a logistic regression. Its score is the AUC: the chance that it ranks a positive
# row, such as a poisonous mushroom, above a negative one. Each category becomes a column of 0 and
# 1, and the other columns are standardised.
#
# Let the shipped policy buy 15 labels, starting from none.

# %%
data = balq.prepare(fbal.load(dataset))
protocol = {"learner": Logistic(scale_binary=scale_binary), "metric": "roc_auc"}
split = default_split(data, initial=0, test=len(data.y) // 10)
steps = list(play(data, split, policy, 30, batch=3, **protocol))
view = steps[5].view

# %% [markdown]
# Now it builds the next batch in a **buffer**, one row at a time. It decides from two things.
#
# The **state** $s$ describes the classifier. Thirty rows are set aside at the start, and $s$ is
# their predicted probabilities in rising order. An **action** $a$ describes a candidate row $x$ by
# three mean cosine distances: to the unlabelled rows, to the labelled rows and to the buffer. For a
# set $S$, and with $\hat x$ for $x$ scaled to length 1,
#
# $$d(x, S) = \frac{1}{|S|} \sum_{z \in S} (1 - \hat x \cdot \hat z)
#           = 1 - \hat x \cdot \frac{1}{|S|} \sum_{z \in S} \hat z .$$
#
# The second form is one dot product a row, so no table of all pairs is needed. We standardise each
# distance over the candidates: 0 is typical, and +2 is far. The distance to an empty set counts as
# typical. Neither $s$ nor $a$ depends on what the columns mean, so one network can serve any set.
#
# The network gives each candidate a value $Q(s, a)$, its estimate of minus the labels still needed.
# The candidate with the highest value joins the buffer.

# %%
its_settings = balq.Settings.from_saved(policy.settings)
buffer, offers, picks = Buffer(view, its_settings), [], []
for _ in range(3):
    actions = buffer.actions()
    values = q_values(policy.weights, buffer.state, actions)
    best = buffer.best(values)
    offers.append((actions[buffer.free], values[buffer.free]))
    picks.append([*actions[best], values[best]])
    buffer.add(best)

# %% tags=["remove-input"]
columns = [*(f"to {name}" for name in DISTANCES), "Q"]
picks = pd.DataFrame(picks, ["first pick", "second pick", "third pick"], columns)
book.table(picks, "One batch: each pick's three standardised distances, and its value.")
book.record(picks=picks.to_numpy())

# %%
fig, (left, right) = book.subplots(1, 2, height=2.9)
for step, style in zip((steps[0], steps[5], steps[-1]), (":", "-", "--"), strict=True):
    state = Buffer(step.view, its_settings).state
    left.plot(range(1, 31), state, style, color=COLOURS["balq"], label=f"{step.acquired} labels")
left.set(title="The state", xlabel="Set-aside row, by rank", ylabel="Predicted probability")
left.legend(handlelength=1.4, loc="upper left")
actions, values = offers[1]
dots = right.scatter(actions[:, 1], actions[:, 2], c=values, s=5, lw=0)
right.scatter(*picks.iloc[1, 1:3], s=110, facecolor="none", edgecolor="black", lw=1.5)
right.set(title="The second pick", xlabel="Distance to labelled", ylabel="Distance to buffer")
fig.colorbar(dots, label="Q")
book.figure(
    fig,
    caption="""Left: the state as labels arrive. Right: every candidate for the second place in the
    buffer, coloured by its value. The ring marks the row taken.""",
    alt="Sorted probabilities at three stages, and a cloud of candidate rows coloured by value.",
)

# %% [markdown]
# The state starts flat, and spreads as the classifier grows sure. When the buffer is full, its rows
# are labelled and the classifier is refitted. Notice what an action lacks: the classifier's opinion
# of the row itself. BALQ cannot tell which rows are uncertain.
#
# ## Training
#
# In an **episode**, BALQ starts on a training set with no labels, and buys batches until the AUC
# reaches a target. Each row costs a **reward** of −1, so it should learn to make episodes short. It
# learns by Q-learning, as in [the first paper](pretraining.ipynb): the value of a pick moves toward
# −1 plus the value of the best next pick.
#
# The abstract builds on {cite:t}`konyushkova2018`, so we take the network and the schedule from
# there. [Departures](../book/departures.md) lists every choice; these are the main ones.
#
# | Question | Our choice |
# |---|---|
# | Network | The state passes 10 sigmoid units, joins the action, then passes 5 more |
# | Schedule | 128 random episodes, then 10,000 in which random picks fall from all to a tenth |
# | Episode | A pool of 100 rows, besides the 30 set aside |
# | Target, as AUC 0.98 is often out of reach | 0.98 of the AUC that all 100 labels give |
# | Before both classes are seen | Every probability is 0.5, and so is the AUC |
#
# One training can be lucky, so we train more policies that differ only in their seed.

# %%
job = {"kind": "balq", "on": training_sets, "episodes": episodes}
jobs = {f"balq {seed}": job | {"seed": seed} for seed in range(1, training_seeds)}
policies = {"balq": policy}
policies |= stored_policies(Store("balq_policies"), jobs, snapshots=False) if jobs else {}

# %% tags=["remove-input"]
book.say(f"""
    **Which sets.** The shipped policy and the stored ones were trained on the paper's nine:
    {", ".join(policy.settings["on"])}. A policy that you train here leaves out any
    [withdrawn set](../book/data.md#withdrawn-sets), and so do the tests on training sets below.
    They use {", ".join(sets)}.
""")

# %%
fig, axes = book.subplots(height=2.5)
for each in policies.values():
    used = pd.Series(each.history["labels"])
    smooth = used.rolling(-(-len(used) // 8), center=True).mean()
    smooth = smooth[:: -(-len(used) // 100)]
    axes.plot(smooth, color=COLOURS["balq"], lw=1.8 if each is policy else 0.5)
axes.set(xlabel="Episodes played", ylabel="Labels to the target")
book.figure(
    fig,
    caption="""Labels used in an episode: a moving mean over an eighth of the training. Each line is
    one training seed, and the thick one is the shipped policy.""",
    alt="The labels needed to reach the target on the training sets, as training goes on.",
)

# %% tags=["remove-input"]
tenths = [np.array_split(each.history["labels"], 10) for each in policies.values()]
early, late = (np.array([parts[i].mean() for parts in tenths]) for i in (0, -1))
book.say(f"""
    In the first tenth of training nearly every pick is random, and an episode takes
    {early.mean():.1f} labels. In the last tenth most picks are the network's, and it takes
    {late.mean():.1f}.
""")
book.record(early=early, late=late)

# %% [markdown]
# ## Was there anything to learn?
#
# If episodes do not shorten, the three distances may be useless, or Q-learning may fail to use
# them. To tell these apart, we replace the network by a fixed rule: take the row with the highest
# weighted sum of the distances. Rules and policies then play the same fresh episodes of the
# training sets. The last rule was the best of eleven that we tried on other episodes.

# %%
rules = {"random": [0, 0, 0]}
for name, weights in zip(DISTANCES, np.eye(3), strict=True):
    rules |= {f"near {name}": -weights, f"far from {name}": weights}
rules[BEST := "far from labelled and buffer"] = [0, 1, 1]


def episode_lengths(dataset, rule, trials):
    data, settings = balq.prepare(fbal.load(dataset)), balq.Settings()

    def fixed(view, n):
        buffer = Buffer(view, settings)
        for _ in range(n):
            buffer.add(buffer.best(buffer.actions() @ rule))
        return np.array(buffer.rows)

    strategy, rngs = rule if callable(rule) else fixed, map(np.random.default_rng, range(trials))
    return {"labels": [balq.labels_needed(strategy, data, None, settings, rng) for rng in rngs]}


# %% tags=["hide-input"]
players = rules | policies
jobs = [{"dataset": name, "rule": r, "trials": trials} for r in players.values() for name in sets]
lengths = Store("balq_episodes").map(episode_lengths, jobs).labels.to_numpy()
lengths = lengths.reshape(len(players), len(sets), trials)
saved = pd.DataFrame((lengths[0] - lengths).mean(axis=1).T, columns=list(players))
saved = saved.drop(columns="random")

# %%
savings = {name: interval(saved[name]) for name in saved}
palette = {name: COLOURS["balq"] if name in policies else "#44AA99" for name in saved}
fig, axes = book.subplots(height=3.4)
book.interval_chart(axes, savings, palette)
axes.set_xlabel("Labels saved in an episode, against random")
book.figure(
    fig,
    caption=f"""Right is better. Fixed rules are above, and trained policies below. Bars are 95%
    intervals over {trials * len(sets):,} paired episodes.""",
    alt="The labels that each fixed rule and each policy saves on the training sets.",
)

# %% [markdown]
# We can also ask the shipped network what it believes. On episodes of random picks, from the sets
# that need no download, we compare its values with the labels that were in fact still needed.

# %% tags=["hide-input"]
# A seed that no policy here has, and a warm-up in which every pick is random.
settings, beliefs = balq.Settings(seed=training_seeds, warm_up=trials), []
at_hand = [name for name in sets if fbal.catalog().source[name] != "downloaded"] or sets
for prepared in (balq.prepare(fbal.load(name)) for name in at_hand):
    for trial in range(-(-trials // 4)):
        seen, _ = balq.play_episode(policy.weights, prepared, None, settings, trial)
        offered = q_values(policy.weights, seen["state"], np.roll(seen["next_options"], 1, axis=0))
        typical = np.median(offered, axis=1)
        beliefs.append([typical, offered.max(axis=1) - typical, np.arange(-len(typical), 0)])
value, promise, truth = np.hstack(beliefs)
explained = np.corrcoef(value, truth)[0, 1] ** 2

# %% tags=["remove-input"]
by_rule, by_policy = interval(saved[BEST]), crossed_interval(saved[list(policies)])
shortfall = crossed_interval(saved[list(policies)].rsub(saved[BEST], axis=0))
saving = sum(savings[name].low > 0 for name in policies)
a_pick = by_rule.mean / lengths[0].mean()
book.say(f"""
    Random picks take {lengths[0].mean():.1f} labels. The rule "{BEST}" saves
    {estimate(*by_rule, sign="")}, and the average policy {estimate(*by_policy, sign="")}. Brackets
    are 95% intervals. The bar lies right of zero for {saving} of
    {plural(len(policies), "policy", "policies")}.
""")
if by_policy.low > 0:
    lesson = "On its own training sets, BALQ saves labels"
    lesson += ", but fewer than a fixed rule does" if shortfall.low > 0 else ""
else:
    lesson = "On its own training sets, BALQ does not reliably save labels"
    lesson += ", though a fixed rule does" if by_rule.low > 0 else ""
book.say(f"""
    **{lesson}.** Three measurements show what Q-learning is up against; the last two are
    of the shipped policy.

    - **The size of the prize.** The rule's saving comes to {a_pick:.2f} labels a pick, while the
      length of a random episode has a standard deviation of {lengths[0].std():.0f}.
    - **What the state shows.** Q-learning judges a pick by the state that follows. That state holds
      neither the AUC nor the number of labels, and it does not change within a batch. The network's
      values explain {explained:.0%} of the variance in the labels still needed.
    - **The error in the values.** The network expects its favourite row to save
      {promise.mean():.2f} labels over a typical one, at each pick. Its picks in fact save
      {estimate(saved.balq.mean() / lengths[0].mean(), digits=2, sign="")} each.
""")
book.record(saved=saved.mean().to_dict(), random_length=lengths[0].mean(), explained=explained)

# %% [markdown]
# The same trainer does learn when the prize is large: in the package's tests it cuts the episodes
# to under a third, on a made-up set whose rare class lies apart. We also tried [other
# readings](../book/departures.md) of the abstract, and none matched the fixed rule. Still, what
# follows tests BALQ with our settings, and not the authors' own policy.
#
# ## The rivals
#
# `uncertainty` takes the rows nearest to a probability of 0.5. `batchbald` draws 100 plausible
# classifiers, and takes the batch whose labels would best tell them apart. We draw them from a
# Laplace approximation, a Gaussian around the fitted weights.
#
# BatchBALD is sensitive to scaling. Standardising a column of 0 and 1 gives a rare category a huge
# value, and the drawn classifiers then disagree most on oddities. So we try both scalings on the
# training sets that have categories.

# %% tags=["hide-input"]
baselines = ["random", "uncertainty", "batchbald"]


def mean_auc(dataset, strategy, scale_binary, seeds):
    options = {"learner": Logistic(scale_binary=scale_binary), "metric": "roc_auc", "n_jobs": 1}
    data = balq.prepare(fbal.load(dataset))
    runs = fbal.compare([data], [strategy], 45, 3, initial=0, seeds=seeds, pool=500, **options)
    return {"auc": scores_by_split(runs).iloc[:, 0].to_numpy()}


numeric = [name for name in at_hand if fbal.load(name).X.select_dtypes("category").empty]
mixed = [name for name in sets if name not in numeric] or sets  # both downloads have categories
jobs = [
    {"dataset": name, "strategy": rival, "scale_binary": scaled, "seeds": max(trials // 8, 2)}
    for scaled in (True, False)
    for rival in baselines
    for name in mixed
]
aucs = Store("balq_scalings").map(mean_auc, jobs).auc.to_numpy().reshape(2, 3, len(mixed), -1)

# %% tags=["remove-input"]
book.table(
    pd.DataFrame(aucs.mean(axis=(2, 3)).T, baselines, ["standardised", "left as 0 and 1"]),
    f"Mean AUC over the first 45 labels, in points (hundredths), on {', '.join(mixed)}.",
    digits=1,
)
book.say(f"""
    Leaving the columns alone changes BatchBALD's AUC by
    {estimate(*interval(*aucs[1, 2] - aucs[0, 2]), unit=" points")}. It then stands at
    {estimate(*interval(*aucs[1, 2] - aucs[1, 0]))} against random. Below, every strategy has the
    same classifier, with these columns {"standardised" if scale_binary else "left alone"}.
""")
book.record(scalings=aucs.mean(axis=(2, 3)))

# %% [markdown]
# ## The paper's Figure 1
#
# Every strategy starts with no labels, and picks from the rows outside the test fold.

# %%
strategies = {name: name for name in baselines} | policies
repeats = {"seeds": shuffles, "folds": folds, "store": Store("balq_mushroom")}
runs = fbal.compare([data], strategies, budget, batch, initial=0, **repeats, **protocol)

# %%
fig = fbal.plot(runs[(runs.seed == 0) & runs.strategy.isin([*baselines, "balq"])])
fig.axes[0].axhline(goal, color="black", lw=0.6, ls=":")
fig.axes[0].set(title="", ylim=(None, 1.01))
book.figure(
    fig,
    caption=f"""The paper's experiment: one cross-validation and one policy. Bands are 95% intervals
    over the {folds} folds. The dotted line is AUC {goal}.""",
    alt="AUC against labels bought, for BALQ and three baselines.",
    name="balq_mushroom",
)

# %% [markdown]
# One cross-validation of one policy can be lucky. So from here on we use every shuffle of the folds
# and every policy.
#
# ## How many labels does it take?
#
# BALQ is trained to reach a target in few labels, so we count them.

# %%
curves = runs[runs.acquired > 0].pivot(
    index=["strategy", "seed", "fold"], columns="acquired", values="score"
)
reached = curves >= goal
needed = reached.idxmax(axis=1).where(reached.any(axis=1), np.inf)

# %%
fig, axes = book.subplots(height=3)
for name in strategies:
    share = 100 * reached.loc[name].cummax(axis=1).mean()
    extra = name not in COLOURS
    style = {"color": COLOURS["balq" if extra else name], "ls": "--" if name == "random" else "-"}
    axes.plot(share, lw=0.6 if extra else 1.6, label=None if extra else name, **style)
axes.set(xlabel="Labels bought", ylabel=f"Runs that have reached\nAUC {goal} (%)", ylim=(-3, 103))
book.legend(fig)
book.figure(
    fig,
    caption=f"Over all {shuffles * folds} folds. Thin lines are BALQ's other training seeds.",
    alt="The share of runs that have reached the goal, against labels bought, for each strategy.",
)


# %% tags=["remove-input"]
def count(labels):
    return f"{labels:g}" if np.isfinite(labels) else f"over {budget}"


median = needed.groupby("strategy").median()
table = pd.DataFrame(
    {
        "median labels": median.map(count),
        "reached (%)": 100 * reached.any(axis=1).groupby("strategy").mean(),
        "mean AUC (points)": 100 * curves.mean(axis=1).groupby("strategy").mean(),
    }
).loc[list(strategies)]
book.table(
    table.rename_axis(None),
    f"Labels to AUC {goal}, runs that got there within {budget}, and the curve's mean AUC.",
    digits=1,
)
typical, own = needed.loc[list(policies)].median(), median[list(policies)]
own_range = " to ".join(dict.fromkeys(map(count, [own.min(), own.max()])))
book.say(f"With its policies pooled, BALQ's median is {count(typical)} labels.")
book.record(median=median.to_dict(), auc=table["mean AUC (points)"].to_dict())

# %% [markdown]
# ## Verdicts
#
# For **B1** we average each run's AUC over its curve, which rewards a quick rise. For **B2** we
# measure how far a run strays from its strategy's mean curve, again averaged over the curve.
#
# BALQ is paired with each baseline on the same fold. The intervals allow for chance in the folds
# and in the training seed, and each claim's three intervals hold together at 95%. A claim is
# **reproduced** if BALQ is ahead of all three baselines, and **partly** if it is ahead of some. It
# is **not reproduced** if BALQ is ahead of none and behind at least one. Otherwise it is undecided.

# %%
quality = scores_by_split(runs)
mean_curves = runs.groupby(["strategy", "acquired"]).score.transform("mean")
steadiness = -scores_by_split(runs.assign(score=(runs.score - mean_curves).abs()))


def advantage(scores, names):
    """These policies less each baseline, where more is better."""
    gains = [crossed_gain(scores, names, baseline, comparisons=3) for baseline in baselines]
    return pd.DataFrame(gains, baselines).rename(columns={"mean": "gain"})


def outcome(gains):
    if dataset != "mushroom":  # the claims are about that set
        return "undecided"
    return book.roll_up(book.judge(gain, "better", margin=0) for gain in gains.to_numpy())


b1, b2 = advantage(quality, list(policies)), advantage(steadiness, list(policies))

# %% tags=["remove-input"]
book.table(
    pd.concat({"B1: higher AUC": b1, "B2: strays less": b2}, axis=1),
    "BALQ's advantage over each baseline, in points, with its interval.",
)


def standing(gains):
    """BALQ's standing in words."""
    sides = {"ahead of": gains.low > 0, "behind": gains.high < 0}
    sides["not clearly different from"] = ~(sides["ahead of"] | sides["behind"])
    groups = {side: gains.gain[chosen] for side, chosen in sides.items() if chosen.any()}
    return "; ".join(
        f"{side} " + ", ".join(f"{name} ({estimate(gain)})" for name, gain in group.items())
        for side, group in groups.items()
    )


means = quality.mean()
wins = sum(means[list(policies)] > means["random"])
tally = f"{wins} of {plural(len(policies), 'policy', 'policies')} beat random"
where = "Mushroom" if dataset == "mushroom" else f"{dataset}, which is not the paper's set"
alone, alone_steady = advantage(quality, ["balq"]), advantage(steadiness, ["balq"])
if training_seeds > 1:
    book.say(f"""
        **One policy, or the method?** Taken alone, the shipped policy is
        {standing(alone)} in mean AUC. In steadiness it is {standing(alone_steady)}.
        The policies' mean AUCs run from {means[list(policies)].min():.1f} to
        {means[list(policies)].max():.1f} points, against {means["random"]:.1f} for random. The
        verdicts are about the method, so they count every policy.
    """)
if stuck := sum((curves.loc[name] == 0.5).all(axis=None) for name in policies):
    book.say(f"""
        **Steady need not mean good.** In every fold, {stuck} of the {len(policies)} policies bought
        one class only, and stayed at AUC 0.5. B2's rule counts that as perfectly steady.
    """)
book.verdict(
    "B1",
    outcome(b1),
    paper="On Mushroom, BALQ is “comparably better” than random, uncertainty and BatchBALD.",
    ours=f"On {where}, {tally} on average. In AUC points, BALQ is {standing(b1)}.",
)
book.verdict(
    "B2",
    outcome(b2),
    paper="BALQ is more stable across the folds than the three baselines.",
    ours=f"In steadiness, in AUC points, BALQ is {standing(b2)}."
    + (f" {stuck} of {len(policies)} policies stayed at AUC 0.5." if stuck else ""),
)
book.record(b1=b1.to_dict("index"), b2=b2.to_dict("index"))
luck = f"By training seed, that median is {own_range}, and {tally} in mean AUC."
alone_note = "**With one policy, this run leaves out the luck of training.**"
book.answer(f"""
    On {where}, with our settings, BALQ's median run needs {count(typical)} labels to reach AUC
    {goal}, against {count(median["random"])} for random rows, {count(median["uncertainty"])} for
    uncertain ones and {count(median["batchbald"])} for BatchBALD.
    {luck if training_seeds > 1 else alone_note} {lesson}.
""")

# %% [markdown]
# [The next chapter](balq_ablation.ipynb) asks what the network learned, and how it fares on other
# data.
#
# ## Try this
#
# Each takes a minute or two.
#
# ```bash
# # Batches of ten, with the policies that were trained on threes
# papermill notebooks/balq_mushroom.ipynb mine.ipynb -p batch 10
# # A harder goal, on the same runs
# papermill notebooks/balq_mushroom.ipynb mine.ipynb -p goal 0.995
# # Another data set, and the first 30 labels
# papermill notebooks/balq_mushroom.ipynb mine.ipynb -p dataset chess -p budget 30 -p goal 0.8
# ```
