# %% [markdown]
# # How is the policy trained, and does it plan for the budget?

# %% tags=["remove-input"]
from fbal import book

book.answer()

# %% [markdown]
# The policy is never told how many labels remain, so the budget can reach it only through the
# length of its practice runs.
#
# **The claim (T9).** {cite:t}`taguchi2021` argue that the method takes a fixed budget into account,
# because Q-learning maximises the sum of the rewards up to the last label (Sections 1 and 4.2,
# Eq. 2–3, Algorithm 1).

# %% tags=["parameters"]
datasets = ["synthetic-a", "car", "google"]  # where the policies are tested
seeds = 30  # paired splits of each set
trees = 100  # in the forest; the paper has 500
episodes = 300  # in each short pre-training; the shipped policy had the paper's 5,000
trainings = 5  # independent short policies with the usual settings
brief_trainings = 2  # independent short policies for the second budget
ablated = 2  # independent short policies for each other changed setting
short_budget = 20  # a second budget, to set against the paper's 100

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

import fbal
from fbal.book import Store, estimate, plural, range_of, stored_policies
from fbal.datasets import default_split
from fbal.lab import COLOURS, mean_curve, paired_gain, scores_by_split
from fbal.loop import play
from fbal.methods import dqn, snapshots

book.check_parameters()
book.check_sets(datasets=datasets)
book.check_counts(seeds=seeds, short_budget=short_budget)
book.check_counts(trainings=trainings, brief_trainings=brief_trainings, ablated=ablated)
BUDGET = 100
if short_budget >= BUDGET:
    raise ValueError(f"short_budget must be from 1 to {BUDGET - 1}, below the paper's budget.")

# %% [markdown]
# ## Algorithm 1, beside the code
#
# An **episode** is one practice run on Dataset A, whose labels are all known.
#
# | Lines | The paper's step | In `fbal` |
# |---|---|---|
# | 1, 9 | Repeat for 5,000 episodes | `pretrain` |
# | 2 | Split the data, with a random number of starting labels | `settings.split` |
# | 3, 4, 7 | For each label, refit and compute the [state](state_design.ipynb) | `play` |
# | 5 | Choose an [action](action_design.ipynb), and label the nearest row | `explore` |
# | 6 | Take the rise in accuracy as the reward | `play_episode` |
# | 8 | Update the network by Eq. 3 | `QLearner.learn` |
#
# `explore` plays $\epsilon$-greedily: with probability $\epsilon$ it tries a random point in
# place of the network's. That probability falls from 1 to 0.1 over the first half of training.

# %%
book.source(dqn.play_episode)

# %% [markdown]
# Line 8 learns $Q(s, a)$, the reward still to come after action $a$ in state $s$. Eq. 3 pulls it
# towards the reward just seen plus the value of the best next action, discounted by
# $\gamma = 0.99$ {cite:p}`mnih2015`:
#
# $$L = \tfrac{1}{2} \big(r + \gamma \max_{a'} Q(s', a') - Q(s, a)\big)^2.$$
#
# After the last label there is no next action, and the target is $r$ alone. That is the only place
# where the budget enters.
#
# The paper's network maps a state to an action, so it has no $Q$ to maximise. We train a second
# network of the same width, the **critic**, by Eq. 3. The paper's network, the **actor**, learns to
# name the critic's best action, under the paper's mean absolute error. Only the actor is used
# afterwards. [The list of departures](../book/departures.md) has this reading and the smaller ones.
#
# Every policy in this chapter has the authors' discount, minibatch and replay, which are kept as
# `dqn.SHIPPED_RECIPE`. Under them a policy keeps swinging as it trains, so `fbal.pretrain` defaults
# to [steadier settings of our own](../book/api.md).

# %%
book.source(dqn.critic, dqn.actor_loss)

# %% [markdown]
# ## A tiny training
#
# With a small forest and short episodes, training takes seconds. `fbal.pretrain(**tiny)` returns
# the policy; `stored_policies` makes that call and keeps the result.

# %%
tiny = {"kind": "dqn", "on": ["synthetic-a"], "episodes": 60, "budget": 30, "initial": 10}
tiny |= {"pool": 1000, "learner": fbal.Forest(20, 6)} | dqn.SHIPPED_RECIPE
saved, store = Store("pretraining_policies"), Store("pretraining_runs")
rivals = {"random": "random"} | stored_policies(saved, {"tiny": tiny}, snapshots=False)
options = {"seeds": 30, "pool": 1000, "learner": tiny["learner"], "store": store}
first = fbal.summarize(fbal.compare(["synthetic-a"], rivals, 30, **options)).iloc[-1]


# %% tags=["remove-input"]
def quote(*found):
    return estimate(*found, unit=" points")


tiny_gain = [100 * first.final_gain, 100 * first.final_low, 100 * first.final_high]
book.say(f"""
    After {tiny["episodes"]} episodes, this policy's final accuracy on new splits of Dataset A
    differs from random sampling's by {quote(*tiny_gain)}. Brackets hold 95% intervals throughout.
""")
book.record(tiny_gain=tiny_gain)

# %% [markdown]
# ## Learning curves
#
# The shipped `dqn` carries the log of its training, and a snapshot of its weights after each tenth.
# The log mixes learning with luck, since the episodes start from different numbers of labels, and
# with exploration. So we also test each snapshot against random sampling on the same splits, from
# ten labels and with no exploration.

# %%
shipped, learner = fbal.load_policy("dqn"), fbal.Forest(trees, 6)
options = {"seeds": seeds, "learner": learner, "store": store}
stages = {str(played): policy for played, policy in snapshots(shipped).items()}
tests = fbal.compare(["synthetic-a"], {"random": "random"} | stages, BUDGET, **options)
progress = fbal.summarize(tests).set_index("strategy").drop("random")
progress = 100 * progress[["final_gain", "final_low", "final_high"]].rename(index=int)

# %%
COLOUR = COLOURS["dqn"]
log = pd.DataFrame({"gain": 100 * shipped.history["gain"], "loss": shipped.history["loss"]})
log["played"] = progress.index[progress.index.searchsorted(log.index + 1)]  # the tenth's end
logged = log.groupby("played").gain.mean()
finals = scores_by_split(tests, at=BUDGET)
tested = finals[list(stages)].sub(finals["random"], axis=0).rename(columns=int)
curves = {
    "Gain in an episode\n(points)": (log, "gain"),
    "Critic's loss\n(points²)": (log, "loss"),
    "Snapshot − random\n(points)": (tested.melt(var_name="played"), "value"),
}
fig, panels = book.subplots(3, height=5.2, sharex=True)
for axes, (label, (values, column)) in zip(panels, curves.items(), strict=True):
    mean_curve(axes, values, "played", column, COLOUR, marker="o")
    axes.set_ylabel(label)
book.reference_line(axes, y=0)
axes.set_xlabel("Episodes played")
book.figure(
    fig,
    caption="""The shipped policy's training. Top and middle: means over each tenth of the log, with
    95% intervals over episodes. Bottom: final accuracy, with 95% intervals over splits.""",
    alt="Three curves against episodes played: episode gain, loss, and test gain over random.",
)

# %%
book.say(f"""
    An episode gains {logged.iloc[0]:.1f} points in the first tenth of training and
    {logged.iloc[-1]:.1f} in the last; part of any rise is just less exploration. In the test,
    the first snapshot, at {progress.index[0]:,} episodes, differs from random by
    {quote(*progress.iloc[0])}. The finished policy, at {progress.index[-1]:,}, differs by
    {quote(*progress.iloc[-1])}.

    The policy is clearly worse than random at {(progress.final_high < 0).sum()} of the
    {len(progress)} snapshots, and at its lowest it differs by
    {quote(*progress.loc[progress.final_gain.idxmin()])}. A swing in the test need not show in the
    log: a training episode starts with about 500 labels on average, where one more matters little,
    and rarely with as few as ten.
""")
book.record(progress=progress.final_gain.tolist())

# %% [markdown]
# ## What does it ask for as the budget runs down?
#
# A policy that plans might explore early and refine late. Let the shipped one play, and note the
# point that it asks for, the row that it gets, and the most uncertain row on offer.


# %%
def watch(dataset, strategy, seed, budget, trees):
    data, policy, lines = fbal.load(dataset), fbal.load_policy(strategy), []
    split = default_split(data, seed)

    def spy(view, n):
        rows, u = policy(view, n), view.model.uncertainty(view.pool)[0]
        line = {"left": view.remaining, "got": u[view.pool == rows[0]][0]}
        if policy.kind == "dqn":
            asked = dqn.ideal_action(policy.weights, dqn.Settings.from_saved(policy.settings), view)
            line |= {"asked": asked[0], "asked_var": asked[1]}
        lines.append(line | {"lowest": u.min(), "highest": u.max()})
        return rows

    list(play(data, split, spy, budget, learner=fbal.Forest(trees, data.depth), seed=seed))
    return pd.DataFrame(lines).round(3).assign(dataset=dataset, seed=seed)


# %%
jobs = [
    {"dataset": name, "seed": seed, "budget": BUDGET, "trees": trees}
    for name in datasets
    for seed in range(min(seeds, 10))
]
asks = Store("pretraining_asks").map(watch, [job | {"strategy": "dqn"} for job in jobs])

# %%
LINES = {
    "asked": ("u asked for", COLOUR, "-", 3.5),
    "got": ("u of the row taken", "#332288", "-", 1),
    "lowest": ("Lowest u in the pool", COLOURS["uncertainty"], "--", 1.5),
    "asked_var": ("var asked for", COLOUR, ":", 1.5),
}
fig, panels = book.subplots(len(datasets), height=0.9 + 1.6 * len(datasets), sharex=True)
for axes, name in zip(np.atleast_1d(panels), datasets, strict=True):
    own = asks[asks.dataset == name]
    for column, (label, colour, dashes, width) in LINES.items():
        mean_curve(axes, own, "left", column, colour, ls=dashes, lw=width, label=label)
    axes.set_title(name)
    axes.set(ylabel="u or var", xlim=(BUDGET, 0))
axes.set_xlabel("Labels left in the budget")
book.legend(fig, columns=2)
book.figure(
    fig,
    caption=f"""The shipped policy's requests. A low u is an uncertain row. Bands are 95% intervals
    over {plural(min(seeds, 10), "split")}.""",
    alt="For each data set, the u and var asked for and the u obtained, as the budget runs down.",
)

# %% tags=["remove-input"]
early = asks[asks.left > BUDGET - 10].groupby("dataset").asked.mean()
late = asks[asks.left <= 10].groupby("dataset").asked.mean()
greedy = (asks.got - asks.lowest < 0.02).groupby(asks.dataset).mean()
shown = {
    "First ten labels": early,
    "Last ten": late,
    "Near the lowest": greedy.map("{:.0%}".format),
}
book.table(
    pd.DataFrame(shown).loc[datasets].rename_axis(None),
    """The mean u asked for, early and late. The last column is the share of picks within 0.02 of
    the pool's lowest u; plain uncertainty sampling would score 100%.""",
)
book.say("""
    Any drift here follows the state, which changes as the labels pile up. It cannot follow the
    labels left, which the network does not see.
""")

# %% [markdown]
# ## The text and the released code
#
# The authors' [code](https://github.com/dxa0010/FBCA) (commit 551ab92) trains a different algorithm
# from the one in their text. The released results [follow from the code](exact_replay.ipynb). We
# build both.
#
# | | `dqn`, from the text | `dqn-released`, from the code |
# |---|---|---|
# | The two outputs | an ideal $(u, \mathrm{var})$ | two Q-values |
# | The row taken | the nearest to that point | the nearest to (0, 0) or to (1, 1) |
# | Second action feature | variance over the trees | the top class's share of the votes |
# | $\nu_r$ and $\nu_l$ | right and left leaves | both count the splits |
# | Spectrum | of $X^\top X$ | of the centred rows (PCA) |
# | Exploration | $\epsilon$-greedy | Boltzmann: by the softmax of the Q-values |
# | Loss | Eq. 3, and mean absolute error | Eq. 3; mean absolute error is only logged |
# | Length | 5,000 episodes | 50,000 steps, or 500 episodes |
#
# In the code, the index of the larger Q-value, 0 or 1, is used as the point (0, 0) or (1, 1), and
# the row nearest to that corner is labelled. A row's second coordinate is its largest vote count,
# which the code keeps in 8 bits. It wraps at 256, so a vote of 300 to 200 counts as 44 to 200.
#
# The code uses keras-rl's `DQNAgent` and leaves `enable_double_dqn` unset. In the release that it
# pins, 0.4.2, the default is on, so it trains a double DQN {cite:p}`vanhasselt2016`: one network
# picks the next action and a slow copy values it. Both of our versions do the same.

# %%
picks = Store("pretraining_picks").map(watch, [job | {"strategy": "dqn-released"} for job in jobs])
uncertain = (picks.got <= (picks.lowest + picks.highest) / 2).groupby(picks.dataset).mean()

# %% tags=["remove-input"]
shares = ", ".join(f"{uncertain[name]:.0%} on {book.literal(name)}" for name in datasets)
book.say(f"""
    So `dqn-released` is a switch between two fixed rules, one for uncertain rows and one for sure
    rows. The share of steps at which ours takes a row from the lower half of the pool's range of
    $u$ is {shares}.
""")
book.record(uncertain=uncertain.to_dict())

# %% [markdown]
# ## How much hangs on the training?
#
# One trained network is one draw. So we train several **short policies** that differ only in their
# seed. Other chapters use them too, so that no verdict hangs on one training.

# %%
book.source(book.short_job)

# %% [markdown]
# We also change three settings, one at a time:
#
# - `anneal=False` keeps the learning rate at the paper's 0.001 throughout. Our default lowers it to
#   zero over the second half of training, so that the last noisy rewards move the policy less.
# - `see_budget=True` adds the number of labels left to the state.
# - `budget=` trains on shorter episodes, with the same number of updates.

# %%
SHORT, BRIEF = "short training", f"budget {short_budget}"
changes = {
    "constant rate": ({"anneal": False}, ablated),
    "sees the budget": ({"see_budget": True}, ablated),
    BRIEF: ({"budget": short_budget}, brief_trainings),
}
changed = {
    f"{name}/{seed}": book.short_job(seed, episodes, trees) | change
    for name, (change, count) in changes.items()
    for seed in range(count)
}

# %%
policies = {name: name for name in ["random", "uncertainty", "dqn-released", "dqn"]}
policies |= book.short_policies(SHORT, trainings, episodes, trees)
policies |= stored_policies(saved, changed, snapshots=False)
runs = fbal.compare(datasets, policies, BUDGET, **options)


# %%
def points_at(labels):
    """Accuracy after that many labels: a row for each split, and a column for each policy."""
    return scores_by_split(runs, at=labels).rename(columns=lambda name: name.split("/")[0])


final = points_at(BUDGET)
gains = final.sub(final["random"], axis=0)

# %%
kinds = ["uncertainty", "dqn-released", "dqn", SHORT, *changes]
shown = {name: gains.loc[[name]] for name in datasets} | {"all sets": gains}
n_rows = -(-len(shown) // 2)
fig, panels = book.subplots(n_rows, 2, height=0.4 + 2.3 * n_rows, sharey=True)
for axes, (name, own) in zip(panels.flat, shown.items(), strict=False):
    intervals = {kind: paired_gain(own, kind, "random") for kind in kinds}
    book.interval_chart(axes, intervals, "black", marker="|")
    dots = {kind: own[[kind]].mean() for kind in kinds}
    book.dot_chart(axes, {k: dots[k] if k in COLOURS else [] for k in kinds})
    book.dot_chart(axes, {k: [] if k in COLOURS else dots[k] for k in kinds}, COLOUR, hollow=True)
    axes.set_title(name)
for axes in panels.flat[len(shown) :]:
    axes.remove()
fig.supxlabel("Final accuracy − random (points)")
book.figure(
    fig,
    caption=f"""Each dot is one policy, tested with {trees} trees. Open dots were trained for
    {episodes} episodes with {trees} trees. Bars are 95% intervals over splits for the mean of a
    row's dots; they leave out the luck of training, which the dots show.""",
    alt="For each data set, the final gain over random of each shipped and each short policy.",
)

# %% tags=["remove-input"]
each = {kind: gains[[kind]].mean().to_numpy() for kind in kinds}
book.say(f"""
    **Seeds.** Over all sets, the short policies gain {range_of(each[SHORT])} points on random, and
    {(each[SHORT] < 0).sum()} of the {trainings} end below it. An interval over splits leaves this
    spread out, so it speaks only for the policies tested. The shipped one, a single long training,
    gains {quote(*paired_gain(final, "dqn", "random"))}, and plain uncertainty sampling
    {quote(*paired_gain(final, "uncertainty", "random"))}.

    **Text against code.** `dqn-released` differs from `dqn` by
    {quote(*paired_gain(final, "dqn-released", "dqn"))}. That compares one training of each.
    [The full comparison](uci_comparison.ipynb) has both on the paper's six sets.

    **Annealing.** A constant rate changes the final accuracy by
    {quote(*paired_gain(final, "constant rate", SHORT))}. That rests on
    {plural(ablated, "training")}, so set it beside the seeds' spread: the gain on random
    is {range_of(each["constant rate"])} without annealing, and {range_of(each[SHORT])} with it.
""")
book.record(each=each)

# %% [markdown]
# ## Does it take the budget into account?
#
# First, a direct check. Give the shipped policy a short budget and a long one, on the same splits,
# and compare the rows that it picks.

# %%
brief = fbal.compare(datasets, ["dqn"], short_budget, **options).query("acquired > 0")
pairs = brief.merge(runs, on=["dataset", "strategy", "seed", "acquired"])
same = np.mean(np.concatenate(pairs.rows_x) == np.concatenate(pairs.rows_y))

# %%
book.say(f"""
    With {short_budget} labels to spend, {same:.0%} of its picks are the ones that it makes with
    {BUDGET}. Once trained, it does not react to the budget. But the paper's claim is about
    training: a policy should suit the budget that it was trained for.

    **The rule.** Test the policies trained for {short_budget} labels and those trained for {BUDGET}
    at both budgets. The **home advantage** is how far a policy leads the other kind at its own
    budget, averaged over the two budgets. A kind that is simply better everywhere gets none.

    T9 is reproduced if the advantage's interval lies above zero, and every pairing of two policies
    shows an advantage. It is not reproduced if the interval and every pairing lie below one point.
    Otherwise, or with only one policy of a kind, it is undecided. Intervals are over all sets, and
    corrected for two comparisons: this one, and what seeing the budget adds.
""")

# %%
halfway = points_at(short_budget)
tilt = (halfway - final) / 2  # how much a policy favours the short budget
home = paired_gain(tilt, BRIEF, SHORT, comparisons=2)
pairings = np.subtract.outer(tilt[[BRIEF]].mean().to_numpy(), tilt[[SHORT]].mean().to_numpy())
seeing = paired_gain(final, "sees the budget", SHORT, comparisons=2)

# %% tags=["remove-input"]
trained = {f"Trained for {short_budget}": BRIEF, f"Trained for {BUDGET}": SHORT}
crossed = {
    f"After {labels} labels": {k: paired_gain(own, v, "random").mean for k, v in trained.items()}
    for labels, own in [(short_budget, halfway), (BUDGET, final)]
}
book.table(pd.DataFrame(crossed), "The gain over random in points, over all sets.", digits=1)
found = book.finding(
    holds=home.low > 0 and pairings.min() > 0, fails=home.high < 1 and pairings.max() < 1
)
outcome = book.roll_up([found]) if min(pairings.shape) > 1 else "undecided"
helps = book.ablation_direction(seeing, each["sees the budget"], each[SHORT]) == "better"
reach = range_of(pairings.ravel())
book.say(f"""
    The home advantage is {quote(*home)}. In single pairings it is {reach}.

    Showing the network the labels left changes the final accuracy by {quote(*seeing)}, against the
    mean of the usual policies. A clear gain needs two or more such policies, all ahead of every
    usual one. They gain {range_of(each["sees the budget"])} on random, against
    {range_of(each[SHORT])}, so this {"is" if helps else "is not"} one. These are short trainings on
    one source; longer ones, or another task, might reward planning more.
""")
book.verdict(
    "T9",
    outcome,
    paper="The learned rule takes the fixed budget into account.",
    ours=f"""Changing the budget leaves {same:.0%} of picks unchanged. Training for the right
    budget gains {quote(home.mean)}, or {reach} across training seeds.""",
)
book.answer(
    f"""It practises on synthetic data, and Q-learning credits each choice with the accuracy that
    follows. Practising with the right budget gains {quote(home.mean)}, or {reach} across training
    seeds. The verdict on planning for the budget is **{outcome}**.""",
    seeds,
)
book.record(same=same, home=home, crossed=crossed, seeing=seeing)

# %% [markdown]
# ## Try this
#
# ```bash
# # A budget of five labels against 100: about a minute on one core
# papermill notebooks/pretraining.ipynb mine.ipynb -p short_budget 5
# # The same policies on other sets: about two minutes
# papermill notebooks/pretraining.ipynb mine.ipynb -y "datasets: [wine-red, phoneme]"
# ```
