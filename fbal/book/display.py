"""What a chapter shows and records: prose, figures, tables, source code and verdicts."""

import html
import inspect
import io
import json
import textwrap
from collections.abc import Callable

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure
from PIL import Image

from fbal.book.verdicts import OUTCOMES, Outcome

GLUE = "application/papermill.record/"  # myst-nb reads this type; notebook viewers hide it
PAGE_DPI = 100  # a figure's pixels on the page, for each inch
OVERSAMPLING = 2  # it is drawn with this many times as many, to stay sharp on dense screens
PALETTE_SIZE = 256  # colours, the most that a PNG's palette holds
PALETTE_TOLERANCE = 2000  # k-means stops when no more than this many pixels change their colour


def say(markdown: str) -> None:
    """Show computed prose.

    Parameters
    ----------
    markdown : str
        It may be indented. Pass names that came from a user's table through `literal`.
    """
    display({"text/markdown": inspect.cleandoc(markdown)}, raw=True)


def answer(markdown: str | None = None, seeds: int | None = None) -> None:
    """Keep a place for the chapter's answer, or fill that place.

    Parameters
    ----------
    markdown : str, optional
        The answer. Leave it out in the first call, at the top of the chapter.
    seeds : int, optional
        The run's number of seeds. With one, the answer warns that it may be luck.
    """
    text = _one_line(markdown or "*The answer appears here when the run ends.*")
    if seeds == 1:
        text += " **This run has one seed, so it has no intervals, and its numbers may be luck.**"
    display({"text/markdown": text}, raw=True, display_id="answer", update=markdown is not None)


def record(**values: object) -> None:
    """Keep values in the notebook, unseen, for tests and for `{glue:text}` on other pages.

    Parameters
    ----------
    **values
        Numbers, text or arrays, or lists and dicts of them, each under its name.
    """
    for name, value in values.items():
        # As text, because a notebook's own JSON cannot hold NaN.
        exact = json.dumps(value, default=lambda array: array.tolist())
        metadata = {"scrapbook": {"name": name, "mime_prefix": GLUE}, "json": exact}
        display({f"{GLUE}text/plain": str(json.loads(exact))}, raw=True, metadata=metadata)


def figure(fig: Figure, caption: str, alt: str, name: str | None = None) -> None:
    """Show a figure with its caption, and close it.

    Parameters
    ----------
    fig : matplotlib Figure
        From `subplots` or `fbal.plot`.
    caption : str
        Markdown that says how to read it, and what its intervals are over.
    alt : str
        What it shows, for a reader who cannot see it.
    name : str, optional
        Lets other pages of the book show it too.
    """
    if not (caption.strip() and alt.strip()):
        raise ValueError("A figure needs a caption, and alt text that says what it shows.")
    png, width = _compact_png(fig)
    plt.close(fig)
    metadata = {"image/png": {"width": width // OVERSAMPLING, "alt": alt}, "figure": name}
    display({"image/png": png, "text/plain": alt}, raw=True, metadata=metadata)
    say(f"**Figure.** {_one_line(caption)}")


def table(frame: pd.DataFrame, caption: str = "", digits: int = 2, index: bool = True) -> None:
    """Show every row of a table. Its text stays plain text.

    Parameters
    ----------
    frame : DataFrame
        The table.
    caption : str, optional
        Plain text that says how to read it.
    digits : int, default 2
        Decimal places of floats.
    index : bool, default True
        Whether to show the rows' names.
    """
    float_format = f"{{:.{digits}f}}".format
    body = frame.to_html(index=index, float_format=float_format, border=0, na_rep="–")
    note = f'<p class="table-caption">{html.escape(caption)}</p>' if caption else ""
    markup = f'<div class="scrolls tex2jax_ignore mathjax_ignore">{body}</div>{note}'
    text = frame.to_string(index=index, float_format=float_format)
    display({"text/html": markup, "text/plain": text}, raw=True)


def source(*functions: Callable[..., object]) -> None:
    """Show highlighted source code.

    Parameters
    ----------
    *functions : callable
        Functions or classes, compiled ones too.
    """
    originals = [getattr(function, "py_func", function) for function in functions]  # numba's name
    texts = [textwrap.dedent(inspect.getsource(original)) for original in originals]
    say("````python\n" + "\n\n".join(texts) + "````")


def verdict(claim: str, outcome: Outcome, paper: str, ours: str) -> None:
    """Show a claim's verdict, and record it as CLAIM-verdict, CLAIM-paper and CLAIM-ours.

    Parameters
    ----------
    claim : str
        Such as "T3". Each part of a claim gets a verdict of its own, as "T8a" and "T8b". The
        box's anchor on the page is `#claim-t8a`.
    outcome : {"reproduced", "partly", "not reproduced", "undecided", "untestable"}
        From `roll_up`; or "untestable", where no experiment could decide the claim.
    paper : str
        What the paper says, in Markdown.
    ours : str
        What this run found, or why the claim is untestable.
    """
    if outcome not in OUTCOMES:
        raise ValueError(f"Unknown outcome {outcome!r}. Choose one of: {', '.join(OUTCOMES)}.")
    paper, ours = _one_line(paper), _one_line(ours)
    say(f"""
        <div class="verdict {outcome.replace(" ", "-")}" id="claim-{claim.lower()}">

        > **Claim {claim}: {outcome}**
        >
        > **The paper.** {paper}
        >
        > **{"Why" if outcome == "untestable" else "This run"}.** {ours}

        </div>
    """)
    record(**{f"{claim}-verdict": outcome, f"{claim}-paper": paper, f"{claim}-ours": ours})


def _compact_png(fig: Figure) -> tuple[bytes, int]:
    """The figure as a PNG with a palette, which cuts the file to a third; and its width."""
    drawn, compact = io.BytesIO(), io.BytesIO()
    dpi = PAGE_DPI * OVERSAMPLING
    fig.savefig(drawn, format="png", dpi=dpi, bbox_inches="tight", facecolor="white")
    image = Image.open(drawn).convert("RGB")
    # k-means moves the palette onto the pale bands, which would otherwise change hue.
    # Without dithering, flat colours stay flat.
    reduced = image.quantize(
        PALETTE_SIZE, Image.Quantize.MAXCOVERAGE, kmeans=PALETTE_TOLERANCE, dither=Image.Dither.NONE
    )
    reduced.save(compact, "png")
    return compact.getvalue(), image.width


def _one_line(text: str) -> str:
    return " ".join(text.split())
