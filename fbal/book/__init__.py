"""What the chapters share: ways to show and record results, and checks on their parameters."""

import ast
import html
import inspect
import io
import json
import math
import re
import textwrap
from collections.abc import Callable, Collection
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython import get_ipython
from IPython.display import display
from matplotlib.figure import Figure
from PIL import Image

from fbal.book.policies import stored_policies
from fbal.book.store import Store
from fbal.datasets import entry
from fbal.lab.workers import Job
from fbal.learners.forest import Forest
from fbal.methods import Policy
from fbal.validation import as_list, check_count

OUTCOMES = ("reproduced", "partly", "not reproduced", "undecided")
_GLUE = "application/papermill.record/"  # myst-nb reads this type; notebook viewers hide it


def say(markdown: str) -> None:
    """Show computed prose. Pass names that came from a user's table through `literal`."""
    display({"text/markdown": inspect.cleandoc(markdown)}, raw=True)


def answer(markdown: str | None = None, seeds: int | None = None) -> None:
    """Keep a place for the chapter's answer. Call it again with the answer, to fill that place."""
    text = " ".join((markdown or "*The answer appears here when the run ends.*").split())
    if seeds == 1:
        text += " **This run has one seed, so it has no intervals, and its numbers may be luck.**"
    display({"text/markdown": text}, raw=True, display_id="answer", update=markdown is not None)


def spelled(
    mean: float,
    low: float = math.nan,
    high: float = math.nan,
    digits: int = 1,
    unit: str = "",
    sign: str = "+",
) -> str:
    """A number, and in brackets its interval if it has one. A bound near 0 keeps its sign."""
    reach = f" ({low:{sign}.{digits}f} to {high:{sign}.{digits}f})" if math.isfinite(low) else ""
    text = f"{mean:{sign}z.{digits}f}{{}}{reach}" if math.isfinite(mean) else "–"
    return text.replace("-", "−").format(unit)


def spanned(values: Collection[float]) -> str:
    """From the least of some numbers to the greatest, or one number if they round alike."""
    return " to ".join(dict.fromkeys(map(spelled, [min(values), max(values)])))


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def literal(text: object) -> str:
    """Escape `text`, so that Markdown shows it as it is."""
    return re.sub(r"[!-/:-@\[-`{-~\n]", lambda match: f"&#{ord(match[0])};", str(text))


def record(**values: Any) -> None:
    """Keep numbers, text or lists of them, unseen, for tests and for `{glue:text}`."""
    for name, value in values.items():
        # As text, because a notebook's own JSON cannot hold NaN.
        exact = json.dumps(value, default=lambda array: array.tolist())
        metadata = {"scrapbook": {"name": name, "mime_prefix": _GLUE}, "json": exact}
        display({f"{_GLUE}text/plain": str(json.loads(exact))}, raw=True, metadata=metadata)


def figure(fig: Figure, caption: str, alt: str, name: str | None = None) -> None:
    """Show and close a figure. With a `name`, other pages of the book can show it too."""
    if not (caption.strip() and alt.strip()):
        raise ValueError("A figure needs a caption, and alt text that says what it shows.")
    drawn, compact = io.BytesIO(), io.BytesIO()
    fig.savefig(drawn, format="png", dpi=200, bbox_inches="tight", facecolor="white")
    plt.close(fig)
    image = Image.open(drawn).convert("RGB")
    # A palette cuts the file to a third; without dithering, flat colours stay flat.
    # k-means moves the palette onto the pale bands, which would otherwise change hue.
    palette = image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2000, dither=Image.Dither.NONE)
    palette.save(compact, "png")
    metadata = {"image/png": {"width": image.width // 2, "alt": alt}, "figure": name}
    display({"image/png": compact.getvalue(), "text/plain": alt}, raw=True, metadata=metadata)
    say(f"**Figure.** {' '.join(caption.split())}")


def table(frame: pd.DataFrame, caption: str = "", digits: int = 2, index: bool = True) -> None:
    """Show every row of a table, with floats to `digits` places and its text as plain text."""
    options: dict[str, Any] = {"index": index, "float_format": f"{{:.{digits}f}}".format}
    body = frame.to_html(border=0, na_rep="–", **options)
    note = f'<p class="table-caption">{html.escape(caption)}</p>' if caption else ""
    markup = f'<div class="scrolls tex2jax_ignore mathjax_ignore">{body}</div>{note}'
    display({"text/html": markup, "text/plain": frame.to_string(**options)}, raw=True)


def source(*functions: Callable[..., Any]) -> None:
    """Show the highlighted source of functions or classes, compiled ones too."""
    texts = [textwrap.dedent(inspect.getsource(getattr(f, "py_func", f))) for f in functions]
    say("````python\n" + "\n\n".join(texts) + "````")


def verdict(claim: str, outcome: str, paper: str, ours: str) -> None:
    """Show a claim's verdict, and record it as CLAIM-verdict, CLAIM-paper and CLAIM-ours."""
    if outcome not in OUTCOMES:
        raise ValueError(f"Unknown outcome {outcome!r}. Choose one of: {', '.join(OUTCOMES)}.")
    paper, ours = " ".join(paper.split()), " ".join(ours.split())
    say(f"""
        <div class="verdict {outcome.replace(" ", "-")}">

        > **Claim {claim}: {outcome}**
        >
        > **The paper.** {paper}
        >
        > **This run.** {ours}

        </div>
    """)
    record(**{f"{claim}-verdict": outcome, f"{claim}-paper": paper, f"{claim}-ours": ours})


def check_parameters() -> None:
    """Refuse a papermill parameter that the notebook lacks, or of the wrong kind.

    papermill itself only warns of the first, and its -p passes a list as text.
    """
    shell = get_ipython()
    known: dict[str, ast.expr] = {}
    for cell in shell.user_ns["In"] if shell else []:
        try:
            lines = [line for line in ast.parse(cell).body if isinstance(line, ast.Assign)]
        except SyntaxError:  # a slip earlier in an interactive session
            continue
        given = {ast.unparse(line.targets[0]): line.value for line in lines}
        if not cell.startswith("# Parameters\n"):  # the cell that papermill injects
            known |= given
            continue
        if unknown := given.keys() - known.keys():
            raise ValueError(
                f"Unknown parameter: {', '.join(sorted(unknown))}. "
                f"This notebook takes: {', '.join(sorted(known))}."
            )
        for name, value in given.items():
            usual = known[name]
            if isinstance(usual, ast.List | ast.Dict) and type(value) is not type(usual):
                raise ValueError(
                    f"{name} takes a {type(usual).__name__.lower()}, not {ast.unparse(value)}. "
                    f'Pass it with -y, as in -y "{name}: {ast.unparse(usual)}".'
                )


def check_counts(least: int = 1, /, **counts: Any) -> None:
    for name, count in counts.items():
        check_count(count, name, least)


def check_sets(task: str = "classification", /, **parameters: str | Collection[str]) -> None:
    """Refuse a parameter unless it names sets of the catalogue that have this task, each once."""
    for parameter, value in parameters.items():
        for name in (names := as_list(value, parameter)):
            if (found := entry(name).task) != task:
                raise ValueError(
                    f"{parameter} takes {task} sets, and {name} is for {found}. "
                    "fbal.catalog() gives each set's task."
                )
            if names.count(name) > 1:
                raise ValueError(f"{parameter} names {name} twice. Give it once.")


def short_job(seed: int, episodes: int, trees: int) -> Job:
    """The keywords of `pretrain` for a short training on Dataset A."""
    job = {"kind": "dqn", "on": ["synthetic-a"], "episodes": episodes, "seed": seed}
    return job | {"learner": Forest(trees, max_depth=6)}


def short_policies(name: str, trainings: int, episodes: int, trees: int) -> dict[str, Policy]:
    """The short policies that several chapters share, called NAME/0, NAME/1 and so on."""
    jobs = {f"{name}/{seed}": short_job(seed, episodes, trees) for seed in range(trainings)}
    policies = stored_policies(Store("pretraining_short"), jobs)
    record(short_policies=[policy.digest for policy in policies.values()])
    return policies
