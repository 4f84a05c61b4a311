# %% [markdown]
# # How do you spend a budget on your own table?
#
# Give a `Labeller` your file, the label column and the budget, and label the rows that it shows
# you, in a notebook or in a spreadsheet. It then predicts a label for every row, and a few random
# labels kept back from the budget tell you how far to trust it.

# %% tags=["parameters"]
file = ""  # your CSV, TSV, Excel or Parquet file; "" runs the census example
label = "income"  # the column to fill in; it is empty where the label is unknown
new = False  # True starts that column, if the file lacks it
task = None  # "regression" for measurements, even whole numbers; None goes by the labels
key = None  # the column of the rows' ids; None looks for one
budget = 100  # labels that you can afford
audit = None  # how many of those go to random rows, as a test; None is 30%
batch = 10  # rows in each spreadsheet; 0 if you label only in the notebook
strategy = None  # a strategy's name; None is the default one
reading = {}  # keywords for read_table, such as {"dayfirst": True}
similar = ""  # a labelled file like yours, to rehearse on; "" uses other census rows
seeds = 30  # repeats of the rehearsal

# %%
import glob
import itertools
import tempfile
import warnings
from pathlib import Path

import pandas as pd

import fbal
from fbal import book
from fbal.book import Store
from fbal.tables import TableNote, to_csv

book.check_parameters()
warnings.filterwarnings("ignore", "Left out", TableNote)  # they are named below
audit = 3 * budget // 10 if audit is None else audit

# %% [markdown]
# ## Read the file
#
# The example is 3,000 people from the [Adult census data](../book/data.md), with text columns and
# `?` for unknown cells. We add the clutter of an office export: a title line, semicolons, decimal
# commas and an id with leading zeros. We also empty the label column. The true labels stand in for
# the person whom you would pay.

# %% tags=["hide-input"]
adult = fbal.load("adult")
census = adult.X.assign(**{label: adult.y.astype(str)}).sample(6000, random_state=0)
people, others = census[:3000].reset_index(drop=True), census[3000:]
truth = None if file else people[label]
path = Path(file).expanduser() if file else Path(tempfile.mkdtemp(), "census.csv")
if not file:
    export = people.assign(**{label: None, "hours-per-week": 1.0 * people["hours-per-week"]})
    export.insert(0, "id", [f"{number:05}" for number in people.index + 1])
    text = export.to_csv(index=False, sep=";", decimal=",")
    path.write_text(f"Census extract\n\n{text}", encoding="utf-8-sig")
    print(*path.read_text(encoding="utf-8-sig").splitlines()[:5], sep="\n")

# %%
table = fbal.read_table(path, **reading)
book.table(table.head(3), "The first rows, as read.")

# %% [markdown]
# There is nothing to encode or to fill in. Where a file could be read in two ways, as with the date
# 01/02/2024, `read_table` stops and names the keyword that settles it.
# [The reference](../book/tables.md) has the rules and the limits.
#
# ## Rehearse before you spend
#
# If you own a labelled table like this one, such as last year's, try the strategies on it first.
# That costs no labels. `suggest` and `Labeller` use [`pacer`](pacer.ipynb) unless you name another
# strategy. It favours rows that resemble many others on which the model is likely to be wrong.
# With no labels yet, it takes typical rows from all over the table.

# %%
past = fbal.read_table(similar, **reading).dropna(subset=label) if similar else others
sample = past[:: 1 + len(past) // 5000]  # enough to tell the task by
past_task = fbal.fit(sample, label, task=task if similar else None).task
X, y = past.drop(columns=label), past[label]
rehearsal = fbal.Dataset(X, y, "rehearsal", past_task, depth=None)

# %%
runs = fbal.compare(
    [rehearsal],
    ["random", "margin", "pacer"],
    budget=max(1, min(budget - audit, len(past) // 2)),
    initial=0,
    seeds=seeds,
    store=Store("your_own_data"),
)
summary = fbal.summarize(runs, against="random", comparisons=2).set_index("strategy")

# %%
start = runs.acquired.max() // 7
book.figure(
    fbal.plot(runs[runs.acquired >= start], against="random"),
    caption=f"""Each strategy's score less that of random rows, from label {start} on, as the first
    few swing widely. Bands are 95% intervals over seeds.""",
    alt="The gain of margin and of pacer over random sampling, against the labels bought.",
)

# %% tags=["remove-input"]
sentences = [
    f"`{name}` gains {100 * row.gain:z.1f} points over random rows"
    + (f" ({100 * row.low:z.1f} to {100 * row.high:z.1f})." if seeds > 1 else ".")
    for name, row in summary.drop("random").iterrows()
]
lead = fbal.summarize(runs, against="pacer").set_index("strategy").loc["margin"]
advice = "These runs give no reason to leave the default."
if lead.low > 0:
    advice = """Here `margin` is clearly ahead of `pacer`. No strategy wins on every table, which
    is why a rehearsal is worth its minute. To act on it, set `strategy` to `"margin"`."""
if file and not similar:
    advice = "This rehearsal was on the census, and says nothing of your table: set `similar`."
book.say(f"""
    Over the whole curve, {" ".join(sentences)} Count a gain only if its interval leaves out
    zero. {advice}
""")
book.record(gains=(100 * summary.gain).to_dict())

# %% [markdown]
# ## Label in the notebook
#
# End a cell with the `Labeller`, and it shows one row at a time. Press a class's key, or type a
# label. The next row is worked out while you read, so there is no wait.
#
# ![The Labeller: the labels left, one person's cells, a box for the label, buttons to save, skip
# and undo, and a button with a key for each class.](../book/_static/labeller.png)
#
# Each answer goes at once to a log beside your table; your own file is never rewritten. If the
# kernel dies, run the cell again and carry on. Skips and corrections cost nothing.

# %% tags=["remove-output"]
options = {"audit": audit, "new": new, "task": task, "key": key, "strategy": strategy}
job = fbal.Labeller(path, label, budget, **options, **reading)
job

# %% [markdown]
# ## Or label in a spreadsheet
#
# `export` writes the next rows to a workbook. Fill in its first column, save it, and `collect` it.
# While a batch is out, its rows are offered to nobody else, and they count against the budget;
# `job.recall()` frees them.
#
# This cell collects the batches that lie beside your file and writes the next, so run it again
# after each one. Small batches are best, as each is chosen with the answers to the last.

# %%
for returned in sorted(path.parent.glob(f"{glob.escape(path.stem)}.batch-*.xlsx")):
    job.collect(returned)
names = (path.with_suffix(f".batch-{number}.xlsx") for number in itertools.count(1))
sheet = next(name for name in names if not name.exists() and name.name not in set(job.batches.file))
if batch and not job.batches.out.any() and len(job.next()):
    job.export(sheet, batch)

# %% [markdown]
# In the example, the true labels now play the person. They fill in that workbook, and then answer
# the other rows directly. With your own file, this cell does nothing.

# %%
if truth is not None:
    if sheet.exists():
        lines = pd.read_excel(sheet, dtype=str, engine="calamine")
        lines[label] = truth.set_axis(table["id"])[lines["id"]].to_numpy()
        lines.to_excel(sheet, index=False)
        job.collect(sheet)
    while len(rows := job.next(batch or 10)):
        job.answer(truth[rows])

# %% tags=["remove-input"]
waiting = job.batches.query("out > 0")
progress = f"{book.plural(job.spent, 'label')} bought, of a budget of {budget}."
for name, out in zip(waiting.file, waiting.out, strict=True):
    progress += f" {book.literal(name)} has {book.plural(out, 'row')} to fill in."
book.say(progress)
book.record(spent=job.spent, out=waiting.out.sum(), remaining=job.remaining)

# %% [markdown]
# ## See who said what
#
# Nothing in the log is ever overwritten. `job.answers` lists every answer, skip, correction and
# batch, with who and when. These are the first two events and the last two.

# %%
events = job.answers[["kind", "row", "label", "how", "file"]].rename_axis(None)
events = events.astype(object).fillna("")
book.table(pd.concat([events.head(2), events[2:].tail(2)]), "The two ends of the log.")

# %% [markdown]
# So several people can share a job, each with a `Labeller(..., by="their name")` or with a batch.
# Where two of them disagree, both answers stay, and `job.conflicts` shows them for you to settle.
# You may also sort or extend the table, as an answer follows its row's id, or else its cells.
# [The Labeller's reference](../book/labeller.md) has the rules.

# %% [markdown]
# ## Predict every row
#
# The model is a forest on the labels so far. It answers in your own labels, and the result is saved
# beside your file.

# %%
table = job.table  # fbal.read_table(path) has the answers too
model = job.fit() if table[label].count() else None
if model:
    predicted = model.predict(table)
    result = table.assign(**{f"predicted {label}": predicted})
    path.with_suffix(".predictions.csv").write_bytes(to_csv(result))
    book.table(result.iloc[:5, [0, 1, -1]], "The first predictions.")

# %% tags=["remove-input"]
if model:
    names = [f"{book.literal(name)} ({why})" for name, why in model.left_out.items()]
    book.say(f"""
        This is a {model.task} model, from {model.labels_used} labels, and it has predicted
        {len(predicted):,} rows. Columns left out of it: {", ".join(names) or "none"}.
    """)
    book.record(labelled=table[label].count())
    book.record(task=model.task, left_out=list(model.left_out), predicted=predicted.count())
else:
    book.say("There are no labels yet, so there is no model.")

# %% [markdown]
# ## How good is it?
#
# Do not score the model on the rows that it chose. They are the hard ones, so even cross-validation
# on them misleads. That is what the audit is for: the last labels of the budget go to rows drawn at
# random, and the model does not learn from them.

# %% tags=["remove-input"]
if model and model.audit:
    book.say(f"`model.audit` reports **{model.audit}**.")
    book.record(audit=model.audit._asdict())
else:
    book.say("No audit rows are labelled, so `model.audit` is `None`: the model has no score.")
if truth is not None and model:
    unseen = table[label].isna()
    accuracy = (predicted == truth)[unseen].mean()
    commonest = truth[unseen].value_counts(normalize=True).max()
    book.say(f"""
        The example lets us check. On the {unseen.sum():,} rows that nobody labelled, the accuracy
        is {accuracy:.3f}; always naming the commonest class would give {commonest:.3f}. A small
        audit can catch a bad model, but it cannot rank two decent ones: halving its interval takes
        four times the labels.
    """)
    book.record(accuracy=accuracy, commonest=commonest)

# %% [markdown]
# ## Without the Labeller
#
# If the labels come from your own code, two functions are enough. They keep no state: the table is
# the state.
#
# ```python
# rows = fbal.suggest(table, label="income", budget=70, n=10)  # budget: the labels still to buy
# table.loc[rows, "income"] = look_up(rows)  # and repeat
#
# check = fbal.suggest(table, label="income", budget=30, n=30, audit=True)
# table.loc[check, "income"] = look_up(check)
# model = fbal.fit(table, label="income", audit=check)
# ```
#
# A measured label, such as 3.71, makes it a regression, with the same calls.
#
# ## Try this
#
# Each takes a minute or two the first time, and seconds after that.
#
# ```bash
# # Your own file: run it, fill in the batch, and run it again
# papermill notebooks/your_own_data.ipynb mine.ipynb -p file birds.csv -p label species -p budget 80
# # Whole-number measurements, in a column that the file does not have yet
# papermill notebooks/your_own_data.ipynb mine.ipynb -p file birds.csv -p label eggs \
#     -p new True -p task regression
# # A larger audit, for a narrower interval
# papermill notebooks/your_own_data.ipynb mine.ipynb -p budget 190 -p audit 120
# ```
