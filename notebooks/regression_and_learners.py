# %% [markdown]
# # Does the policy carry over to regression and to other learners?

# %% tags=["remove-input"]
from fbal import book

book.answer()

# %% tags=["parameters"]
# Regression sets from fbal.catalog()
regression_sets = ["airfoil", "ccpp", "concrete", "fish-toxicity", "insurance"]
dataset = "magic"  # the classification set on which the learners are tried
seeds = 30  # paired repeats
budget = 100  # labels to buy
pool = 1000  # rows to choose from, at most
trees = 100  # of the forests that act as the learner
trainings = 5  # short, independent policies, beside the shipped one
episodes = 300  # in each short pre-training

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fbal
from fbal.book import Store, estimate, plural, range_of
from fbal.datasets import default_split, entry
from fbal.lab import COLOURS, crossed_gain, interval, paired_gain, scores_by_split
from fbal.learners import Model
from fbal.loop import play
from fbal.methods.dqn import Settings, actions, distance, ideal_action, state

book.check_parameters()
book.check_sets("regression", regression_sets=regression_sets)
book.check_sets(dataset=dataset)
book.check_counts(seeds=seeds, budget=budget, pool=pool, trainings=trainings)
if budget > pool:
    raise ValueError(f"A budget of {budget} is above the pool of {pool}. Lower it, or raise pool.")

# %% [markdown]
# ## The claim
#
# {cite:t}`taguchi2021` run every experiment with one learner, a random forest, on one kind of
# task, classification. They state that the method goes further (claim T10). It applies to
# regression, even with a policy trained on classes (sections 2 and 4.1.2), and other learners can
# be plugged in (section 2). The paper tests neither, and gives no state or action for them.
#
# So the definitions on this page are ours. The policy is the shipped `dqn`, unchanged. It was
# [pre-trained](pretraining.ipynb) with a forest, on a synthetic set of two classes. It reads a
# [state](state_design.ipynb) of ten numbers, and names an ideal [action](action_design.ipynb): a
# pair $(u, \mathrm{var})$. The pool row nearest to that pair gets the label. To carry the policy
# over, we must supply those twelve numbers in the new setting.
#
# ## One forest for both tasks
#
# A classification tree splits to lower the Gini impurity. A regression tree splits to lower the
# variance. These are one rule. Write each class as a column of zeros and ones. If class $c$ has
# share $p_c$, its column has variance $p_c(1 - p_c)$, so
#
# $$\sum_c \operatorname{Var}(\text{column } c) = \sum_c p_c (1 - p_c) = 1 - \sum_c p_c^2
# = \text{Gini}.$$
#
# Here it is on the four classes of the Car set.

# %%
labels = fbal.load("car").y
gini = 1 - (labels.value_counts(normalize=True) ** 2).sum()
one_hot_variance = pd.get_dummies(labels).var(ddof=0).sum()
print(f"Gini {gini:.12f}, summed variance {one_hot_variance:.12f}")

# %% [markdown]
# So `fbal` has one routine that finds splits, for both tasks. A classifier and a regressor with the
# same settings should then grow the same trees from labels 0 and 1.

# %%
tumours = fbal.load("wdbc")
X, y = tumours.matrix, tumours.target
same = {"n_estimators": trees, "max_depth": None, "max_features": "sqrt"}
probability = fbal.Forest(**same).fit(X[::5], y[::5]).predict_proba(X)[:, 1]
prediction = fbal.ForestRegressor(**same).fit(X[::5], y[::5]).predict(X)
forest_gap = abs(probability - prediction).max()
print(f"Largest difference over {len(X)} rows: {forest_gap:.12f}")

# %% [markdown]
# ## The state and the action for regression
#
# The state needs one change. Out-of-bag accuracy becomes out-of-bag R², with a floor at 0. The
# tree sizes and the eigenvalue shares need no classes.
#
# The action is harder, as $u$ is the probability of the likeliest class (Eq. 11). We go through the
# variance. Scale the known labels to lie between 0 and 1, and let var be the variance of the trees'
# predictions. If the trees could say only 0 or 1, and a share $u$ of them agreed, var would be
# $u(1 - u)$. We solve that for $u$:
#
# $$u = \tfrac12 + \sqrt{\tfrac14 - \mathrm{var}}.$$

# %% tags=["remove-input"]
book.source(Model.uncertainty)

# %% [markdown]
# As an example, take 30 labelled mixes of concrete, and predict their strength.

# %%
policy = fbal.load_policy("dqn")


def first_view(name, learner):
    data = fbal.load(name)
    split = default_split(data, initial=30, test=100)
    split = split._replace(pool=split.pool[:pool])
    return next(play(data, split, policy, 1, learner=learner)).view


concrete = first_view("concrete", fbal.ForestRegressor(trees))
u, var = concrete.model.uncertainty(concrete.pool)

# %% tags=["remove-input"]
span, row = np.ptp(concrete.y), var.argmax()
book.say(rf"""
    The known strengths span {span:.1f} MPa. On the row where the trees differ most, their
    predictions have a standard deviation of {span * var[row] ** 0.5:.1f} MPa. So
    $\mathrm{{var}} = ({span * var[row] ** 0.5:.1f} / {span:.1f})^2 = {var[row]:.3f}$, and
    $u = {u[row]:.3f}$. Since $u$ is a function of var, the two numbers carry one fact. The rule
    `uncertainty`, which takes the lowest $u$, becomes the rule of the largest variance.
""")

# %% [markdown]
# ## The state and the action without trees
#
# Logistic regression has probabilities, but no trees to count, no out-of-bag rows and no committee.
# `fbal` therefore grows a *companion* forest of 500 trees on the same labels. It never makes a
# prediction that is scored. It only fills in what the learner lacks:
#
# | Number | Comes from |
# |---|---|
# | $u$, and the test accuracy | the learner itself |
# | var, out-of-bag accuracy, the three tree sizes | the companion forest |
# | the six eigenvalue shares | the labelled rows, with no model |
#
# Gradient boosting gets a companion too. Its trees correct each other, so they are no committee.
# A bagging ensemble is one, and a Gaussian process has a variance of its own: such a learner
# [is asked for var](../book/tables.md#learners) in place of the companion.
# All three learners are small, as each is refitted after every label. None is tuned.

# %%
boosting = {"max_iter": 15, "learning_rate": 0.3, "max_depth": 2, "min_samples_leaf": 3}
network = MLPClassifier((8,), "tanh", solver="lbfgs", alpha=1.0, tol=0.01, max_iter=500)
learners = {
    "logistic regression": make_pipeline(StandardScaler(), LogisticRegression()),
    "gradient boosting": HistGradientBoostingClassifier(**boosting),
    "neural network": make_pipeline(StandardScaler(), network),
}
logistic = first_view(dataset, learners["logistic regression"])

# %% tags=["remove-input"]
examples = {"concrete, forest": concrete, f"{dataset}, logistic": logistic}
parts = ["Out-of-bag score", "Nodes", "Right leaves", "Left leaves", "First eigenvalue share"]
states = {name: state(view.model)[: len(parts)] for name, view in examples.items()}
book.table(pd.DataFrame(states, parts), "The first five numbers of the state in the two examples.")

# %%
fig, panels = book.subplots(1, 2, height=3.2, sharey=True)
orange, curve = COLOURS["dqn"], np.linspace(0.5, 1, 100)
for axes, (name, view) in zip(panels, examples.items(), strict=True):
    points = actions(view.model, view.pool)
    ideal = ideal_action(policy.weights, Settings.from_saved(policy.settings), view)
    chosen = points[distance(points, ideal).argmin()]
    axes.plot(curve, curve * (1 - curve), color="0.3", lw=0.8, ls=":", label="u(1 − u)")
    axes.scatter(*points.T, s=7, color="0.55", alpha=0.5, lw=0, label="pool row")
    axes.scatter(*ideal, s=110, marker="*", color=orange, label="ideal action", zorder=3)
    axes.scatter(*chosen, s=80, facecolor="none", edgecolor="black", label="row chosen", zorder=4)
    axes.set(title=name, xlabel="u")
panels[0].set_ylabel("var")
book.legend(fig)
book.figure(
    fig,
    caption="The pool as the policy sees it after 30 labels, and the row that it chooses.",
    alt="Two scatter plots of var against u. For regression the pool rows lie on the curve "
    "u(1 − u). For logistic regression they form a cloud. A star marks the ideal action.",
)

# %% tags=["remove-input"]
book.say(f"""
    For regression the rows lie on the curve, and $u$ never falls below {u.min():.2f}. Trees that
    predict a measurement seldom stand at opposite ends of its range, as trees that vote do. With
    logistic regression the rows leave the curve, because $u$ and var now come from two models.
""")

# %% [markdown]
# ## The rule
#
# We ask two questions, and keep them apart. The paper claims only the first. But a method that
# runs and does no better than random gives no reason to use it.
#
# - **It runs** if every run of `dqn` buys its whole budget in different rows, with a finite score
#   at each step.
# - **It helps** if its gain over random, averaged over the learning curve, has a 95% interval above
#   0. We judge one average over the regression sets, and one over the three learners. One training
#   can be lucky, so this must hold both for the shipped policy and for the
#   [short policies](pretraining.ipynb) from other training seeds.
#
# T10 is *reproduced* if it runs everywhere and helps in both averages. It is *partly* reproduced if
# it runs but is not shown to help in both, and *not reproduced* if it does not run. With one seed
# there is no interval, and it is *undecided*. Gains are paired by seed. A strategy's intervals in
# the two tables below are widened to hold together (Bonferroni).
#
# ## Regression
#
# The call is the same as for classes. `compare` sees a measured label and scores by R².
#
# The average hangs on which sets are in it, and its interval does not cover that. A sixth set,
# `compactiv`, is [left out for its licence](../book/data.md). The policy gained most there, and
# with that set the average could not be told from zero.

# %%
options = {"budget": budget, "pool": pool}
measured = options | {"learner": fbal.ForestRegressor(trees)}
measured["store"] = Store("regression_and_learners_regression")
regression = fbal.compare(
    regression_sets, ["random", "uncertainty", "dqn"], seeds=seeds, **measured
)

# %% tags=["remove-input"]
book.say(f"""
    Each run starts from 10 labels and buys {budget}. A regression forest tries every feature at
    every split, which is slow. So it has {trees} trees here, where the paper's has 500, and the
    pool holds at most {pool:,} rows. One point is 0.01 of R².
""")

# %%
book.figure(
    fbal.plot(regression, against="random"),
    caption="R² less random's on the same split. Bands are 95% intervals over the seeds. "
    "Where dqn and uncertainty buy the same rows, one line hides the other.",
    alt="For each regression set, the gain in R² of uncertainty and dqn over random, against the "
    "number of labels bought.",
)

# %% tags=["hide-input"]
comparisons = len(regression_sets) + len(learners) + 3  # the two averages, and the forest


def gains(runs, strategy, averaged):
    """The mean gain over random and its interval, in points: for each case, and on average."""
    scores = scores_by_split(runs)
    rows = {
        case: paired_gain(scores.loc[[case]], strategy, "random", comparisons)
        for case in runs.dataset.unique()
    }
    rows["average"] = crossed_gain(scores.loc[averaged], [strategy], "random", comparisons)
    return pd.DataFrame(rows, ["gain", "low", "high"]).T


def shared_rows(runs, rule):
    """The percentage of dqn's rows that `rule` bought too, for each case."""
    bought = runs.explode("rows").dropna(subset="rows")
    both = bought[bought.strategy == "dqn"].merge(
        bought[bought.strategy == rule], on=["dataset", "seed", "rows"]
    )
    counts = both.dataset.value_counts().reindex(runs.dataset.unique(), fill_value=0)
    return 100 * counts / (seeds * budget)


def show(runs, rule, averaged, caption):
    found = {strategy: gains(runs, strategy, averaged) for strategy in (rule, "dqn")}
    ends = runs.query("strategy == 'random' and acquired == @budget")
    table = pd.DataFrame({k: v.apply(lambda r: estimate(*r), axis=1) for k, v in found.items()})
    table.insert(0, "Random ends at", 100 * ends.groupby("dataset").score.mean())
    table["Rows shared (%)"] = shared_rows(runs, rule)
    book.table(table, caption, digits=1)
    return found


def reading(found, rule):
    """What a table shows, in words."""
    sentences = []
    for strategy in ("dqn", rule):
        cases, average = found[strategy].drop("average"), found[strategy].loc["average"]
        sides = cases.apply(book.direction, axis=1)
        shown = [
            f"{words} for {', '.join(sides.index[sides == side])}"
            for side, words in {"better": "better than random", "worse": "worse"}.items()
            if (sides == side).any()
        ]
        detail = ", and ".join(shown) or "not shown to differ from random in any one case"
        sentences.append(f"`{strategy}` averages {estimate(*average)} points. It is {detail}.")
    return " ".join(sentences)


# %% tags=["remove-input"]
on_regression = show(
    regression,
    "uncertainty",
    regression_sets,
    "Random's final R² × 100; gains over random, averaged over the curve, with corrected 95% "
    "intervals; and the share of dqn's rows that uncertainty bought too.",
)
book.say(reading(on_regression, "uncertainty"))
shared = shared_rows(regression, "uncertainty").mean()
book.say(
    f"The policy buys {shared:.0f}% of the rows that the largest-variance rule buys. "
    + (
        "The worked example shows how that happens. Whenever the ideal action asks for more "
        "uncertainty than any row has, the nearest row is the one of largest variance. So on "
        "regression the pre-training adds little to that rule, and the policy shares its gains and "
        "losses."
        if shared >= 80
        else "So it is not simply that rule under another name."
    )
)

# %% [markdown]
# ## Other learners
#
# Now the task is classification again, and the learner changes. The forest is there for reference,
# and is left out of the average. Margin sampling needs only probabilities, so it is the simple rule
# to beat.

# %%
options["store"] = Store("regression_and_learners_learners")
plugged = pd.concat(
    fbal.compare(
        [dataset], ["random", "margin", "dqn"], seeds=seeds, learner=learner, **options
    ).assign(dataset=name)
    for name, learner in (learners | {"forest": fbal.Forest(trees, entry(dataset).depth)}).items()
).reset_index(drop=True)

# %%
book.figure(
    fbal.plot(plugged, against="random"),
    caption=f"Accuracy on {book.literal(dataset)} less that of random with the same learner and "
    "split. Bands are 95% intervals over the seeds.",
    alt="For each of four learners, the gain in accuracy of margin and dqn over random, against "
    "the number of labels bought.",
)

# %% tags=["remove-input"]
on_learners = show(
    plugged,
    "margin",
    list(learners),
    "Random's final accuracy (%); gains over random, averaged over the curve, with corrected 95% "
    "intervals; and the share of dqn's rows that margin bought too.",
)
book.say(reading(on_learners, "margin"))
lead = crossed_gain(scores_by_split(plugged).loc[list(learners)], ["dqn"], "margin")
book.say(f"""
    Set against margin directly, the policy's gain over the three learners is
    {estimate(*lead)} points, with an uncorrected interval. This is one data set. It shows
    what can happen with these learners, not what will happen on every table.
""")

# %% [markdown]
# ## Other training seeds
#
# Would another training do better? We deal the splits out among several short policies. Each
# policy's mean is then one observation, so an interval over them covers the luck of the training as
# well as that of the split.

# %%
short = book.short_policies("short", min(trainings, seeds), episodes, trees)
short_gains = {"on regression": [], "with other learners": []}
for place, own in enumerate(short.values()):
    turn = {"strategies": {"random": "random", "short": own}}
    turn["seeds"] = range(place, seeds, len(short))
    settings = {
        "on regression": [fbal.compare(regression_sets, **turn, **measured)],
        "with other learners": [
            fbal.compare([dataset], learner=learner, **turn, **options)
            for learner in learners.values()
        ],
    }
    for where, parts in settings.items():
        gain = np.mean([fbal.summarize(runs).gain.iloc[-1] for runs in parts])
        short_gains[where].append(100 * gain)

# %% tags=["remove-input"]
short_averages = {where: interval(own, comparisons=2) for where, own in short_gains.items()}
lines = {
    where: {"Mean": estimate(*short_averages[where]), "Single policies": range_of(own)}
    for where, own in short_gains.items()
}
book.table(
    pd.DataFrame(lines).T,
    f"""The gain over random in points of {plural(len(short), "short policy", "short policies")}
    ({episodes} episodes, {trees} trees). The 95% intervals are corrected for two comparisons.""",
)

# %% [markdown]
# ## Verdict

# %% tags=["remove-input"]
steps = pd.concat([regression, plugged]).query("strategy == 'dqn' and acquired > 0")
steps = steps[np.isfinite(steps.score)].explode("rows")
finished = int((steps.groupby(["dataset", "seed"]).rows.nunique() == budget).sum())
planned = seeds * (len(regression_sets) + len(learners) + 1)
averages = {
    "on regression": on_regression["dqn"].loc["average"],
    "with other learners": on_learners["dqn"].loc["average"],
}
helps = {
    where: book.agreed(book.judge(own, "better", margin=0) for own in (gain, short_averages[where]))
    for where, gain in averages.items()
}
it_runs = book.finding(holds=finished == planned and seeds > 1, fails=finished < planned)
outcome = book.roll_up_given(it_runs, helps.values())
verbs = {"holds": "helps", "fails": "hurts", "open": "is not shown to help"}
effects = [f"it {verbs[found]} {where}" for where, found in helps.items()]
book.say(f"""
    **Does it run?** {finished} of {planned} runs spent their budget. **Does it help?** Against
    random, {effects[0]}, and {effects[1]}.
""")
book.verdict(
    "T10",
    outcome,
    paper="The method applies to regression, and other learners can be plugged in. No experiment "
    "is reported.",
    ours=f"{'Runs everywhere' if finished == planned else 'Does not always run'}. Points over "
    f"random: {estimate(*averages['on regression'])} in regression R², "
    f"{estimate(*averages['with other learners'])} with other learners.",
)
summary = (
    f"It {'runs' if finished == planned else 'does not always run'} in both settings, with no new "
    f"training. Against random picks, {effects[0]}, and {effects[1]}."
)
book.answer(summary, seeds)
book.record(
    gini=gini,
    one_hot_variance=one_hot_variance,
    forest_gap=forest_gap,
    example={"u": u[row], "var": var[row]},
    finished=finished,
    regression_gains={k: v.gain.to_dict() for k, v in on_regression.items()},
    learner_gains={k: v.gain.to_dict() for k, v in on_learners.items()},
    averages={where: gain.tolist() for where, gain in averages.items()},
    short_gains=short_gains,
    short_averages=short_averages,
    shared=shared,
)

# %% [markdown]
# ## Try this
#
# Stored runs are reused, so only what you change is computed. Times are for one core.
#
# ```bash
# # The learners on another set: about five minutes
# papermill notebooks/regression_and_learners.ipynb mine.ipynb -p dataset wdbc
# # A smaller budget: about two minutes
# papermill notebooks/regression_and_learners.ipynb mine.ipynb -p budget 20
# ```
#
# Or add any scikit-learn classifier of your own to `learners`.
