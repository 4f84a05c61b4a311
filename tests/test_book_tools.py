"""`fbal.book` and the notebook runner, on a miniature chapter."""

import math
from types import SimpleNamespace

import jupytext
import matplotlib.pyplot as plt
import pytest
from markdown_it import MarkdownIt
from papermill import PapermillExecutionError

from book.tools import ROOT
from book.tools.execute import execute, outputs, recorded
from fbal import book
from fbal.book import parameters

CHAPTER = """\
# %%
from fbal import book

book.answer()

# %% tags=["parameters"]
budget = 100

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from tqdm import auto, tqdm

book.check_parameters()
list(tqdm(auto.tqdm(range(3))))

# %%
book.figure(plt.subplots()[0], "Empty axes.", "A blank square")

# %%
book.table(pd.DataFrame({"<i>name</i>": ["<script>"]}))
book.answer(f"It took {budget} labels.", seeds=1)

# %%
book.record(twice=np.int64(2 * budget), scores={"a": np.float32(0.5)}, gap=np.nan)
book.verdict("T1", "partly", "It helps.", f"At {budget} labels.")
"""


@pytest.fixture(scope="module")
def chapter(tmp_path_factory):
    path = tmp_path_factory.mktemp("chapter") / "tiny.py"
    path.write_text(CHAPTER)
    return path


@pytest.fixture(scope="module")
def notebook(chapter):
    return execute(chapter, {"budget": 7})


def test_recorded_values_follow_the_parameters(notebook):
    values = recorded(notebook)
    assert math.isnan(values.pop("gap"))
    assert values == {
        "twice": 14,
        "scores": {"a": 0.5},
        "T1-verdict": "partly",
        "T1-paper": "It helps.",
        "T1-ours": "At 7 labels.",
    }


def test_a_rerun_gives_the_same_notebook(chapter, notebook):
    assert execute(chapter, {"budget": 7}) == notebook


def test_prose_and_plotting_code_is_put_away(notebook):
    tags = [cell.metadata.get("tags") for cell in notebook.cells[-3:]]
    assert tags == [["hide-input"], None, ["remove-input"]]


def test_a_misspelt_parameter_is_an_error(chapter):
    with pytest.raises(PapermillExecutionError, match=r"Unknown parameter: bugdet\. .*: budget"):
        execute(chapter, {"bugdet": 7})


def test_users_text_stays_text(notebook):
    (table,) = (o.data["text/html"] for o in outputs(notebook) if "text/html" in o.get("data", {}))
    assert "&lt;script&gt;" in table
    assert "&lt;i&gt;name" in table
    name = "*a* <b> [c](d) `e` &amp;"
    (inline,) = MarkdownIt().parseInline(book.literal(name))
    assert [(token.type, token.content) for token in inline.children] == [("text", name)]


def test_an_unknown_outcome_is_refused():
    with pytest.raises(ValueError, match="not reproduced, undecided"):
        book.verdict("T1", "confirmed", "", "")


def test_the_answer_stands_at_the_top_as_plain_markdown(notebook):
    answers = [o for o in outputs(notebook) if "It took" in str(o.get("data"))]
    assert answers == notebook.cells[0].outputs
    assert answers[0].data["text/markdown"].startswith("It took 7 labels. **This run has one seed")


def test_numbers_are_written_with_their_intervals():
    assert book.estimate(-1.26, -2, 0.5, unit=" x-units") == "−1.3 x-units (−2.0 to +0.5)"
    assert book.estimate(-0.01, -0.02, -0.001) == "+0.0 (−0.0 to −0.0)"
    assert book.estimate(0.126, math.nan, math.nan, digits=2, sign="") == "0.13"
    assert book.estimate(math.nan) == "–"
    assert [book.range_of([2, -1, 0]), book.range_of([1.01, 1.02])] == ["−1.0 to +2.0", "+1.0"]
    assert [book.plural(n, "split") for n in (1, 1000)] == ["1 split", "1,000 splits"]


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("quickstart", "dataset = 'concrete'", "dataset takes classification sets"),
        ("quickstart", "strategies = 'margin'", "strategies takes a list, not 'margin'. .* -y"),
        ("state_design", "datasets = ['cra']", "Nearest names: car"),
        ("state_design", "per_group = 0", "per_group must be a whole number of at least 1"),
        ("action_design", "real_sets = ['car', 'car']", "real_sets names car twice"),
        ("pretraining", "budget = 7", "Unknown parameter: budget. .*short_budget"),
        ("pretraining", "short_budget = 300", "short_budget must be from 1 to 99"),
        ("pretraining_dependence", "new_targets = []", "new_targets is empty"),
        ("uci_comparison", "strategies = ['random', 'dqn']", "dqn-released, lal, margin, qbc"),
        ("label_column", "strategies = ['margin']", "needs dqn or dqn-released"),
        ("oracle_check", "datasets = ['car']", "datasets takes a dict"),
        ("oracle_check", "budget = 300", "below the pool of 25"),
        ("oracle_check", "pool = 200", "1 to 5,000,000 subsets"),
        ("cost", "libraries = ['xgboost']", "takes some of .*XGBoost"),
        ("cost", "unseen = ['concrete']", "unseen takes classification sets"),
        ("cost", "oracle_pool = 300", "Lower the pool or the budget"),
        ("regression_and_learners", "regression_sets = ['car']", "takes regression sets"),
    ],
)
def test_a_chapter_refuses_a_bad_parameter_before_any_work(monkeypatch, name, given, message):
    cells = jupytext.read(ROOT / "notebooks" / f"{name}.py").cells
    code = [cell.source for cell in cells if cell.cell_type == "code"]
    place = next(n for n, source in enumerate(code) if "check_parameters()" in source)
    history = [*code[:place], f"# Parameters\n{given}\n", code[place]]
    monkeypatch.setattr(parameters, "get_ipython", lambda: SimpleNamespace(user_ns={"In": history}))
    with plt.rc_context(), pytest.raises(ValueError, match=message):
        exec("\n".join(history), {})  # noqa: S102
