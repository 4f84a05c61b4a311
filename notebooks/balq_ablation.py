# %% [markdown]
# # What did BALQ learn, and does it travel?

# %% tags=["remove-input"]
from fbal import book

book.answer()

# %% tags=["parameters"]
targets = None  # unseen two-class sets: a list of names, or None for ten of the suite
training_sets = None  # a list of names, or None for the shipped policy's
training_seeds = 5  # full-length policies: the shipped one, and others trained here
episodes = 10128  # for each of those others
short_episodes = 2128  # for each ablation: the warm-up, and a fifth of the rest
repeats = 50  # paired splits of each data set
shuffles = 3  # ten-fold cross-validations of Mushroom
budget = 30  # labels to buy in each run
tuning_labels = 150  # bought at random from a target, to fine-tune on
tuning_episodes = 200  # played on those rows

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

import fbal
from fbal.book import Store, estimate, plural, stored_policies
from fbal.datasets import (
    Split,
    default_sizes,
    default_split,
    entry,
    hold_out,
    is_withdrawn,
    withdrawn,
)
from fbal.lab import COLOURS, crossed_gain, crossed_interval, interval, scores_by_split
from fbal.loop import play
from fbal.methods import balq
from fbal.methods.balq import DISTANCES, Buffer, directions, q_values
from fbal.training import Policy, QLearner

book.check_parameters()
book.check_counts(budget=budget, shuffles=shuffles, training_seeds=training_seeds)
book.check_counts(2, repeats=repeats)
book.check_counts(60, tuning_labels=tuning_labels)
shipped = fbal.load_policy("balq")
suite = fbal.catalog().query("group == 'suite' and classes == 2").index
replacements = withdrawn().replacement.dropna()  # newer than the stored results
training_sets = np.atleast_1d(training_sets or shipped.settings["on"]).tolist()
targets = targets or suite.difference([*shipped.settings["on"], *replacements])
unseen = np.atleast_1d(targets).tolist()
book.check_sets(training_sets=training_sets, targets=unseen)
sets = [name for name in training_sets if not is_withdrawn(name)]  # those that can still be played
if seen := sorted(set(unseen) & {*training_sets, *shipped.settings["on"], "mushroom"}):
    raise ValueError(f"targets must leave out Mushroom and the training sets. Remove {seen}.")
if len(sets) < 2:
    raise ValueError("Each training set is held out in turn, so training_sets needs two or more.")
for name in (*sets, *unseen):  # refuse now, and not after the training
    if entry(name).classes != 2:
        balq.prepare(fbal.load(name))  # it refuses a set that it cannot give two classes
    rows = entry(name).rows  # without loading it: the book builds with no download
    _, test = default_sizes(entry(name))
    most = min(500, rows - test - tuning_labels * (name in unseen))
    if budget > most:
        raise ValueError(f"The pool of {name} has {max(most, 0)} rows, so lower the budget.")

# %% [markdown]
# ## The claims
#
# [The last chapter](balq_mushroom.ipynb) explains BALQ and tests it on Mushroom, the one unseen
# data set in {cite:t}`li2023`. The paper draws two wider conclusions.
#
# - **B3.** The learned strategy transfers to a domain that it never saw.
# - **B4.** A conjecture: fine-tuning on the target domain would help.
#
# Before testing them, we look at what the network does. The policies are those of the last chapter:
# `balq` is the shipped one, and the others differ only in their training seed.

# %%
job = {"kind": "balq", "on": training_sets, "episodes": episodes}
jobs = {f"balq {seed}": job | {"seed": seed} for seed in range(1, training_seeds)}
policies = {"balq": shipped}
policies |= stored_policies(Store("balq_policies"), jobs, snapshots=False) if jobs else {}

# %% tags=["remove-input"]
book.say(f"""
    **Which sets.** The shipped policy and the stored ones were trained on the paper's nine:
    {", ".join(shipped.settings["on"])}. A policy that you train here leaves out any
    [withdrawn set](../book/data.md#withdrawn-sets), and none is scored. The unseen sets, besides
    Mushroom, are {", ".join(unseen)}.
""")

# %% [markdown]
# ## Which rows does it pick?
#
# BALQ sees a row as three distances: to the unlabelled rows, to the labelled rows, and to the
# *buffer*, the rows already in the batch. For each pick on Mushroom, we note where the chosen row
# ranks among the candidates on each one: 0 is the nearest, and 100 the farthest.

# %%
mushroom = balq.prepare(fbal.load("mushroom"))
split = default_split(mushroom, initial=0)


def ranks(policy):
    """[pick, distance], for the picks at which neither the labelled set nor the buffer is empty."""
    found = []
    for step in list(play(mushroom, split, policy, 30, batch=3, learner=balq.LEARNER))[1:]:
        buffer = Buffer(step.view, balq.Settings.from_saved(policy.settings))
        for _ in range(3):
            actions = buffer.actions()
            best = buffer.best(q_values(policy.weights, buffer.state, actions))
            if buffer.rows:
                found.append(100 * (actions[buffer.free] < actions[best]).mean(axis=0))
            buffer.add(best)
    return np.array(found)


taste = np.array([ranks(policy) for policy in policies.values()])

# %%
fig, panels = book.subplots(1, 3, height=2.4, sharey=True)
for axes, name, values in zip(panels, DISTANCES, taste.transpose(2, 0, 1), strict=True):
    places = np.arange(len(values))[:, None] + np.linspace(-0.25, 0.25, values.shape[1])
    axes.scatter(places, values, s=9, color=COLOURS["balq"], alpha=0.6, lw=0)
    book.reference_line(axes, y=50)
    axes.set(title=f"To {name}", xlabel="Training seed", xticks=range(len(values)), ylim=(-5, 105))
panels[0].set_ylabel("Rank of the distance (%)")
book.figure(
    fig,
    caption="Each dot is a pick, in one run on Mushroom. Random picks would centre on the dashes.",
    alt="The rank of each picked row on the three distances, for each trained policy.",
)

# %% tags=["remove-input"]
middle = dict(zip(DISTANCES, np.median(taste, axis=(0, 1)), strict=True))
book.say(f"""
    The median pick ranks {middle["unlabelled"]:.0f} on its distance to the unlabelled rows,
    {middle["labelled"]:.0f} on its distance to the labelled rows, and {middle["buffer"]:.0f} on its
    distance to the buffer. Rows far from the buffer make a varied batch, and
    {sum(np.median(taste[..., 2], axis=1) > 50)} of {plural(len(taste), "policy", "policies")}
    learned to prefer them.
""")
book.record(ranks=middle)

# %% [markdown]
# Variety needs no network, so BALQ has two simple rivals. `farthest` is one line: take the rows
# that are farthest, on average, from the labelled ones. `farthest_in_turn` takes them one at a
# time, and counts the buffer as labelled.


# %%
def farthest(view, n):
    return view.lowest((directions(view) @ directions(view)[view.labelled].sum(0))[view.pool], n)


def farthest_in_turn(view, n):
    unit, rows = directions(view), []
    for _ in range(n):
        nearness = unit @ unit[[*view.labelled, *rows]].sum(axis=0)
        nearness[rows] = np.inf
        rows.append(view.lowest(nearness[view.pool], 1)[0])
    return np.array(rows)


# %% [markdown]
# ## Take it apart
#
# We train BALQ again with one thing changed: a distance dropped, the classifier's own probability
# for the row added as a fourth feature, or another batch size $k$. One more change tests a choice
# of ours: `raw distances` does not standardise them over the candidates. **These policies train for
# a fifth as long, with one seed each.** So compare them with `short`, which has that training and
# no other change.

# %%
changes = {"short": {}} | {f"no {name}": {"without": [name]} for name in DISTANCES}
changes |= {"with score": {"see_score": True}, "raw distances": {"standardise": False}}
changes |= {"k = 1": {"batch": 1}, "k = 10": {"batch": 10}}
changes |= {f"all but {name}": {"on": [s for s in training_sets if s != name]} for name in sets}
jobs = {name: job | {"episodes": short_episodes} | change for name, change in changes.items()}
short = stored_policies(Store("balq_ablation_policies"), jobs, snapshots=False)

# %% [markdown]
# A run starts with no labels, and we average its AUC over the curve. A **gain** is that average
# less random's on the same split, in points (hundredths of AUC).
#
# Each strategy plays Mushroom, and two-class sets of [our benchmark suite](../book/data.md)
# that BALQ does not train on. On the suite, a pool has at most 500 rows.

# %% tags=["hide-input"]
mean_store, curve_store = Store("balq_ablation_means"), Store("balq_ablation_curves")


def mean_aucs(dataset, strategy, budget, batch, repeats):
    data = balq.prepare(fbal.load(dataset))
    options = {"initial": 0, "learner": balq.LEARNER, "metric": "roc_auc", "pool": 500, "n_jobs": 1}
    runs = fbal.compare([data], [strategy], budget, batch, seeds=repeats, **options)
    return {"auc": scores_by_split(runs).iloc[:, 0].to_numpy()}


def gains_on(names, strategy, batch=3):
    """[data set, split]"""
    sizes = {"budget": budget, "batch": batch, "repeats": repeats}
    jobs = [{"dataset": n, "strategy": s} | sizes for s in (strategy, "random") for n in names]
    own, base = mean_store.map(mean_aucs, jobs).auc.to_numpy().reshape(2, len(names), repeats)
    return own - base


stuck = {}  # by batch size: the strategies that bought one class only, in every fold of Mushroom


def both_tests(strategies, batch):
    """[split, strategy] gains on Mushroom, and averaged over the unseen sets."""
    options = {"initial": 0, "learner": balq.LEARNER, "metric": "roc_auc", "folds": 10}
    options |= {"seeds": shuffles, "store": curve_store}
    runs = fbal.compare([mushroom], {"random": "random"} | strategies, budget, batch, **options)
    auc = scores_by_split(runs)
    stuck[batch] = [name for name in strategies if (auc[name] == 50).all()]
    means = {name: gains_on(unseen, rule, batch).mean(axis=0) for name, rule in strategies.items()}
    return auc.sub(auc.random, axis=0), pd.DataFrame(means).rename_axis("seed").assign(random=0.0)


# %%
rules = {"farthest": farthest, "farthest in turn": farthest_in_turn, "uncertainty": "uncertainty"}
variants = {name: short[name] for name in list(changes)[:6]}
on_mushroom, on_suite = both_tests(policies | variants | rules, batch=3)

# %%
palette = dict.fromkeys(policies | variants, COLOURS["balq"]) | dict.fromkeys(rules, "#44AA99")
palette["uncertainty"] = COLOURS["uncertainty"]
fig, panels = book.subplots(1, 2, height=3.9, sharey=True)
for axes, gains in zip(panels, (on_mushroom, on_suite), strict=True):
    book.interval_chart(axes, {name: interval(gains[name]) for name in palette}, palette)
    for edge in (len(policies), len(policies | variants)):
        axes.axhline(edge - 0.5, color="#DDDDDD", lw=0.8)
panels[0].set(title="Mushroom", xlabel="Gain over random (points)")
panels[1].set(title="Unseen suite sets", xlabel="Gain over random (points)")
book.figure(
    fig,
    caption="""Right is better. From the top: the full-length policies, the short ones, and rules
    with no training. Bars are 95% intervals over splits; they leave out the luck of training.""",
    alt="Gains over random for BALQ, its ablations and simple rules, on Mushroom and on the suite.",
    name="balq_ablation",
)


# %% tags=["remove-input"]
def lead(gains, name):
    return crossed_gain(gains, list(policies), name)


def moved(gains):
    """The changes whose interval against `short` leaves out zero."""
    effects = {n: interval(gains[n] - gains.short, comparisons=10) for n in list(variants)[1:]}
    clear = [
        f"`{n}` {estimate(mean)}" for n, (mean, low, high) in effects.items() if low * high > 0
    ]
    return ", ".join(clear) or "none"


spread = [np.ptp(gains[list(policies)].mean()) for gains in (on_mushroom, on_suite)]
scale = f"""For scale, the training seed alone spreads the full-length policies over {spread[1]:.1f}
    points on the suite and {spread[0]:.1f} on Mushroom.""" * (training_seeds > 1)
if stuck[3]:
    book.say(f"""
        **A policy can fail outright.** In every fold of Mushroom, these bought one class only and
        stayed at AUC 0.5: {", ".join(f"`{name}`" for name in stuck[3])}. Until both classes are
        seen the state does not change, so nothing in it tells a policy to look elsewhere.
    """)
changed = "no comparison is fair, as `short` failed" if "short" in stuck[3] else moved(on_mushroom)
book.say(f"""
    **The changes.** We list those that differ from `short` by more points than the splits can
    explain, allowing for ten comparisons. On the suite: {moved(on_suite)}. On Mushroom: {changed}.
    Each has one training seed, so a difference may be luck. {scale}

    **The rules.** The table gives BALQ's lead over each. A negative lead means that the rule, which
    needs no training, does better.
""")
tests = {"Mushroom": on_mushroom, "Suite": on_suite}
leads = {
    title: [estimate(*lead(gains, n)) for n in ("random", *rules)] for title, gains in tests.items()
}
book.table(
    pd.DataFrame(leads, ["random", *rules]),
    "The full-length policies' lead in points, with 95% intervals over splits and training seeds.",
)
book.record(
    mushroom=on_mushroom.mean().to_dict(), suite=on_suite.drop(columns="random").mean().to_dict()
)

# %% [markdown]
# ## The size of a batch
#
# With $k = 1$ the buffer is always empty. With $k = 10$ the classifier is refitted rarely, so a
# batch of near copies wastes more. Each size has its own short policy, and is measured against
# random batches of the same size.

# %%
by_size = {
    k: both_tests({"balq": short[name]} | rules, k)
    for k, name in {1: "k = 1", 10: "k = 10"}.items()
}
by_size[3] = [gains.assign(balq=gains.short) for gains in (on_mushroom, on_suite)]

# %% tags=["remove-input"]
titles, names = list(tests), ["balq", *rules]
sizes = pd.DataFrame(
    {(t, f"k = {k}"): by_size[k][i][names].mean() for i, t in enumerate(titles) for k in (1, 3, 10)}
).rename_axis(None)
book.table(sizes, "Mean gain over random in points, by the size of the batch.", digits=1)
ahead = [
    estimate(*interval(gains.balq - gains.uncertainty))
    for gains in (by_size[k][1] for k in (1, 3, 10))
]
book.say(f"""
    On the suite, the short policy's lead over `uncertainty` is {ahead[0]} at $k = 1$,
    {ahead[1]} at $k = 3$ and {ahead[2]} at $k = 10$.
""")
if lost := [str(k) for k in (1, 3, 10) if ("short" if k == 3 else "balq") in stuck[k]]:
    book.say(f"On Mushroom it stayed at AUC 0.5 with batches of {' and '.join(lost)}.")
book.record(sizes=sizes.to_numpy())

# %% [markdown]
# ## Does it transfer?
#
# There are two tests of **B3**. In the first, each training set is held out in turn, and a short
# policy trained on the others plays it. In the second, the full-length policies play the unseen
# sets of the suite.
#
# The measure is the gain over random, averaged over the sets. The two intervals hold together at
# 95%. B3 is **reproduced** if both lie above zero, and **partly** if one does. It is **not
# reproduced** if neither does and both rule out a gain of one point. Otherwise it is undecided.

# %%
held_out = np.vstack([gains_on([name], short[f"all but {name}"]) for name in sets])
by_set = np.mean([gains_on(unseen, policy) for policy in policies.values()], axis=0)
b3 = [interval(*held_out, comparisons=2), crossed_interval(on_suite[list(policies)], comparisons=2)]

# %%
fig, panels = book.subplots(1, 2, height=3.7, sharex=True)
for axes, names, gains in zip(panels, (sets, unseen), (held_out, by_set), strict=True):
    intervals = pd.DataFrame(map(interval, gains), names).sort_values("mean", ascending=False)
    book.interval_chart(axes, intervals, COLOURS["balq"])
    axes.set_xlabel("Gain over random (points)")
panels[0].set_title("Held out in turn")
panels[1].set_title("Unseen suite sets")
book.figure(
    fig,
    caption=f"Right is better. Bars are 95% intervals over {repeats} paired splits.",
    alt="BALQ's gain over random on each held-out set and each unseen set.",
)

# %% tags=["remove-input"]
_, low, high = np.transpose([interval(gain) for gain in (*held_out, *by_set)])
book.say(f"""
    Of these {len(low)} sets, BALQ's bar lies to the right of zero on {sum(low > 0)} and to the left
    on {sum(high < 0)}.
    The verdict is about their average, and says little of any one set.
""")
book.verdict(
    "B3",
    book.roll_up([book.judge(gain, "better") for gain in b3], all_must_fail=True),
    paper="The learned strategy transfers to a domain that it never saw.",
    ours=f"""With our settings, AUC points over random: {estimate(*b3[0])} on {len(sets)}
    held-out sets; {estimate(*b3[1])} on {plural(len(unseen), "unseen set")}.""",
)
book.record(b3=b3, by_set=dict(zip(unseen, by_set.mean(axis=1), strict=True)))

# %% [markdown]
# ## Does fine-tuning help?
#
# To practise on the target, BALQ needs the target's labels, and labels are what we are trying to
# save. So we buy some rows at random, and go on training on those rows alone. The targets are the
# unseen suite sets; Mushroom stays out of all training. We then score the tuned policy in two ways.
#
# - **Labels free.** It starts afresh on other rows of the target, as if the tuning had cost
#   nothing. We take its gain over the untuned policy, averaged over the curve.
# - **Labels counted.** Its classifier keeps the tuning labels, and it picks `budget` more. Its
#   final AUC must beat two untuned rivals with the same total. One picks every label itself. The
#   other starts from the same random labels, which may be worth more than BALQ's own picks.
#
# **B4** is **reproduced** if tuning wins with the labels counted, and **partly** if it wins only
# with them free. It is **not reproduced** if it wins neither way, and a gain of one point with the
# labels counted is ruled out. The three intervals hold together at 95%.


# %%
def tune(policy, data, episodes, seed):
    """Go on training a copy of the policy, on this data set alone."""
    sizes = {"episodes": episodes, "warm_up": episodes // 10, "budget": len(data.y) // 3}
    settings, rng = balq.Settings(seed=seed, **sizes), np.random.default_rng(seed)
    weights = {name: array.copy() for name, array in policy.weights.items()}
    learner = QLearner(weights, settings, q_values)
    for episode in range(episodes):
        learner.learn(episode, balq.play_episode(weights, data, None, settings, episode)[0], rng)
    return Policy(balq, weights, policy.settings)


# %% tags=["hide-input"]
def gains_from_tuning(dataset, strategy, seed, tune, labels, episodes, budget, repeats):
    data, rng = balq.prepare(fbal.load(dataset)), np.random.default_rng(seed)
    bought, rest, test = hold_out(len(data.y), *default_sizes(data, initial=labels), rng)
    tuned = tune(
        strategy, fbal.Dataset(data.matrix[bought], data.target[bought], coded=True), episodes, seed
    )

    def curve(policy, known, pool, budget):
        options = {"batch": 3, "learner": balq.LEARNER, "metric": "roc_auc", "seed": seed}
        steps = play(data, Split(known, pool, test), policy, budget, **options)
        return 100 * np.array([step.score for step in steps][1:])

    none, pools = bought[:0], [rng.permutation(rest)[:500] for _ in range(repeats)]
    free = [curve(tuned, none, p, budget) - curve(strategy, none, p, budget) for p in pools]
    alone = curve(strategy, none, np.concatenate([bought, pools[0]]), labels + budget)
    end, same = (curve(policy, bought, pools[0], budget)[-1] for policy in (tuned, strategy))
    return [{"seed": seed, "free": np.mean(free), "own": end - alone[-1], "same": end - same}]


# %%
common = {"labels": tuning_labels, "episodes": tuning_episodes, "budget": budget}
common |= {"tune": tune, "repeats": -(-repeats // 3)}
jobs = [
    {"dataset": name, "strategy": policy, "seed": seed} | common
    for name in unseen
    for seed, policy in enumerate(policies.values())
]
tunings = Store("balq_ablation_tunings").map(gains_from_tuning, jobs).groupby("seed").mean()
free, own, same = (interval(tunings[way], comparisons=3) for way in ("free", "own", "same"))
paid = min(own, same)  # against the stronger rival

# %% tags=["remove-input"]
ways = ["Labels free", "Counted: rival picks all", "Counted: rival has the same start"]
book.table(
    pd.DataFrame([free, own, same], ways, ["gain", "low", "high"]),
    f"""The gain in points from {tuning_episodes} episodes of tuning on {tuning_labels} labels,
    averaged over the targets. Intervals are over the policies, each with its own splits.""",
)
book.say(f"""
    Tuning used {tuning_labels} labels, to improve the choice of {budget} more. It could still pay
    where many later tasks share one domain. This is one recipe for it; the paper gives none.
""")
counted = book.all_of(book.judge(gain, "better") for gain in (own, same))
b4 = book.roll_up_readings(strict=counted, lenient=book.judge(free, "better"))
book.verdict(
    "B4",
    b4,
    paper="A conjecture: fine-tuning on the target domain would help.",
    ours=f"""With its {tuning_labels} labels counted, tuning changes the AUC by
    {estimate(*paid, unit=" points")}; with them free, by {estimate(*free)}.""",
)
book.record(free=free, own=own, same=same)
book.answer(f"""
    With our settings, BALQ mostly picks rows {"far from" if middle["buffer"] > 50 else "near"}
    those already in its batch. Over {budget} labels, its gain over random is
    {estimate(*lead(on_mushroom, "random"), unit=" AUC points")} on Mushroom, and
    {estimate(*lead(on_suite, "random"))} on {plural(len(unseen), "other unseen set")}. A rule with
    no training, "take the farthest row in turn", gains
    {estimate(on_mushroom["farthest in turn"].mean())} and
    {estimate(on_suite["farthest in turn"].mean())}.
    {"**With one policy, the intervals leave out the luck of training.**" * (training_seeds == 1)}
""")

# %% [markdown]
# ## Try this
#
# The stored policies are reused, so each takes a few minutes at most.
#
# ```bash
# # Tune on fewer labels
# papermill notebooks/balq_ablation.ipynb mine.ipynb -p tuning_labels 90
# # Tighter intervals on two sets
# papermill notebooks/balq_ablation.ipynb mine.ipynb -y "{targets: [spambase, magic], repeats: 200}"
# ```
