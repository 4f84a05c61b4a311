"""Numbers and names, as they stand in a chapter's sentences."""

import math
import re
from collections.abc import Collection

MARKDOWN_SYNTAX = re.compile(r"[!-/:-@\[-`{-~\n]")  # ASCII punctuation, and the end of a line


def estimate(
    mean: float,
    low: float = math.nan,
    high: float = math.nan,
    digits: int = 1,
    unit: str = "",
    sign: str = "+",
) -> str:
    """Write a number, and in brackets its interval if it has one.

    Parameters
    ----------
    mean : float
        The number. NaN becomes a dash.
    low, high : float, optional
        The bounds. One that rounds to 0 keeps its sign, since a verdict may hang on it.
    digits : int, default 1
        Decimal places.
    unit : str, optional
        Follows the number. Begin it with a space if it needs one.
    sign : {"+", ""}, default "+"
        Whether positive numbers get a plus sign.

    Returns
    -------
    str

    Examples
    --------
    >>> estimate(1.26, -0.4, 2.9, unit=" points")
    '+1.3 points (−0.4 to +2.9)'
    """
    if not math.isfinite(mean):
        return "–"
    text = _with_minus_signs(f"{mean:{sign}z.{digits}f}") + unit
    if math.isfinite(low):
        text += _with_minus_signs(f" ({low:{sign}.{digits}f} to {high:{sign}.{digits}f})")
    return text


def range_of(values: Collection[float]) -> str:
    """Write the least and the greatest of some numbers, or one number if they round alike.

    Parameters
    ----------
    values : collection of float
        At least one number.

    Returns
    -------
    str

    Examples
    --------
    >>> range_of([2, -1, 0])
    '−1.0 to +2.0'
    """
    least, greatest = estimate(min(values)), estimate(max(values))
    return least if least == greatest else f"{least} to {greatest}"


def plural(number: int, noun: str, nouns: str = "") -> str:
    """Write a count with its noun, in the plural unless the count is 1.

    Parameters
    ----------
    number : int
        The count.
    noun : str
        The singular.
    nouns : str, optional
        The plural, where it is not `noun` with an s.

    Returns
    -------
    str

    Examples
    --------
    >>> plural(1, "split"), plural(2000, "policy", "policies")
    ('1 split', '2,000 policies')
    """
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {nouns or noun + 's'}"


def literal(text: object) -> str:
    """Escape text, so that Markdown shows it as it is.

    Parameters
    ----------
    text : object
        Such as a name from a user's table.

    Returns
    -------
    str
    """
    return MARKDOWN_SYNTAX.sub(lambda match: f"&#{ord(match[0])};", str(text))


def _with_minus_signs(text: str) -> str:
    return text.replace("-", "−")
