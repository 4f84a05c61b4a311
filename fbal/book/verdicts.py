"""The rules that turn intervals into verdicts.

A test of one comparison gives a *finding*: it holds, it fails, or it stays open. `all_of`, `any_of`
and `agreed` combine findings, and `roll_up` turns those of a claim into its *outcome*. An interval
is (mean, low, high). Without bounds, as from one seed, it settles nothing.
"""

from collections.abc import Collection, Iterable
from typing import Literal, get_args

from fbal.lab.statistics import binomial_interval

Finding = Literal["holds", "fails", "open"]
Direction = Literal["better", "worse", "comparable", "open"]
Outcome = Literal["reproduced", "partly", "not reproduced", "undecided", "untestable"]

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
NEGLIGIBLE = 1.0  # points of score: the book treats a smaller difference as none


def finding(holds: bool, fails: bool) -> Finding:
    """Name the result of a rule that says both what makes it hold and what makes it fail.

    Parameters
    ----------
    holds : bool
        Whether the evidence bears it out. This is asked first.
    fails : bool
        Whether the evidence goes against it.

    Returns
    -------
    {"holds", "fails", "open"}
    """
    if holds:
        return "holds"
    return "fails" if fails else "open"


def direction(gain: Iterable[float], margin: float = 0.0) -> Direction:
    """Say which way a difference goes, where no claim expects one way.

    Parameters
    ----------
    gain : (mean, low, high)
        One strategy's lead over another.
    margin : float, default 0
        An interval that includes 0 and lies within this of 0 is "comparable".

    Returns
    -------
    {"better", "worse", "comparable", "open"}

    Examples
    --------
    >>> direction((-2, -3, -1)), direction((0, -0.5, 0.5)), direction((0, -0.5, 0.5), margin=1)
    ('worse', 'open', 'comparable')
    """
    _, low, high = gain
    if low > 0:
        return "better"
    if high < 0:
        return "worse"
    return "comparable" if low > -margin and high < margin else "open"


def ablation_direction(
    gain: Iterable[float], changed: Collection[float], usual: Collection[float]
) -> Direction:
    """Say what a change to the training does, from a few policies with it and a few without.

    An interval over splits leaves out the luck of training. So "better" or "worse" also needs every
    changed policy to lie beyond every usual one. "comparable" needs the interval, and every changed
    policy, within one point of the usual policies' mean.

    Parameters
    ----------
    gain : (mean, low, high)
        The changed policies' lead over the usual ones, in points.
    changed, usual : collection of float
        Each policy's mean score, in points. With fewer than two of a kind, the result is open.

    Returns
    -------
    {"better", "worse", "comparable", "open"}
    """
    if min(len(changed), len(usual)) < 2:
        return "open"
    _, low, high = gain
    if low > 0 and min(changed) > max(usual):
        return "better"
    if high < 0 and max(changed) < min(usual):
        return "worse"
    usual_mean = sum(usual) / len(usual)
    differences = [low, high, *(score - usual_mean for score in changed)]
    return "comparable" if all(abs(each) < NEGLIGIBLE for each in differences) else "open"


def judge(gain: Iterable[float], claimed: Direction, margin: float = NEGLIGIBLE) -> Finding:
    """Test the claim that one strategy is better than another, worse, or comparable.

    "better" holds if the interval lies above 0, and otherwise fails if it lies below `margin`.
    "worse" is its mirror image. "comparable" holds if the interval lies within `margin` of 0, and
    fails if it lies wholly beyond.

    Parameters
    ----------
    gain : (mean, low, high)
        The first strategy's lead over the second.
    claimed : {"better", "worse", "comparable"}
        What the paper says of the first.
    margin : float, default 1
        The smallest difference that matters.

    Returns
    -------
    {"holds", "fails", "open"}

    Examples
    --------
    >>> judge((0.2, -0.3, 0.7), "better"), judge((0.2, -0.3, 0.7), "comparable")
    ('fails', 'holds')
    """
    _, low, high = gain
    if claimed == "better":
        return finding(holds=low > 0, fails=high < margin)
    if claimed == "worse":
        return finding(holds=high < 0, fails=low > -margin)
    if claimed == "comparable":
        within = low > -margin and high < margin
        return finding(holds=within, fails=low > margin or high < -margin)
    raise ValueError(f"A claim is better, worse or comparable, not {claimed!r}.")


def judge_size(gain: Iterable[float], reported: float) -> Finding:
    """Test a lead against the size that the paper reports.

    It holds if the interval lies above 0 and reaches that size, and fails if it falls short of it.

    Parameters
    ----------
    gain : (mean, low, high)
        The lead that we measure.
    reported : float
        The paper's lead, above 0 and in the same unit.

    Returns
    -------
    {"holds", "fails", "open"}
    """
    if not reported > 0:
        raise ValueError(f"A reported lead is above 0, not {reported}. Swap the two strategies.")
    _, low, high = gain
    return finding(holds=low > 0 and high >= reported, fails=high < reported)


def judge_trainings(bear_out: Iterable[bool], share: float = 0.5, comparisons: int = 1) -> Finding:
    """Test a claim by how often a fresh training bears it out.

    It holds if the exact 95% interval for that rate lies above `share`, and fails if it lies below.
    At the defaults, ten trainings settle it if at least nine agree, and five never do.

    Parameters
    ----------
    bear_out : iterable of bool
        For each independent training, whether the claim is true of it.
    share : float, default 0.5
        The rate to test against. The default asks whether most trainings bear the claim out.
    comparisons : int, default 1
        Widen the interval so that this many intervals hold together (Bonferroni).

    Returns
    -------
    {"holds", "fails", "open"}
    """
    trainings = list(bear_out)
    if any(result not in (True, False) for result in trainings):
        raise ValueError(f"Give True or False for each training, not {trainings}.")
    rate = binomial_interval(sum(trainings), len(trainings), comparisons)
    return finding(holds=rate.low > share, fails=rate.high < share)


def all_of(findings: Iterable[Finding]) -> Finding:
    """Combine tests that must all hold, so that one failure fails them.

    Parameters
    ----------
    findings : iterable of {"holds", "fails", "open"}
        With none, the result is open.

    Returns
    -------
    {"holds", "fails", "open"}
    """
    found = _distinct(findings)
    return finding(holds=found == {"holds"}, fails="fails" in found)


def any_of(findings: Iterable[Finding]) -> Finding:
    """Combine tests of which one is enough, so that they fail only if each does.

    Parameters
    ----------
    findings : iterable of {"holds", "fails", "open"}
        With none, the result is open.

    Returns
    -------
    {"holds", "fails", "open"}
    """
    found = _distinct(findings)
    return finding(holds="holds" in found, fails=found == {"fails"})


def agreed(findings: Iterable[Finding]) -> Finding:
    """Combine repeats of one test, which count only if they all say the same.

    Parameters
    ----------
    findings : iterable of {"holds", "fails", "open"}
        With none, the result is open.

    Returns
    -------
    {"holds", "fails", "open"}
    """
    found = _distinct(findings)
    return finding(holds=found == {"holds"}, fails=found == {"fails"})


def roll_up(findings: Iterable[Finding], all_must_fail: bool = False) -> Outcome:
    """Give a claim its outcome, from the findings on its data sets or its parts.

    It is reproduced if they all hold, and partly if some do. If none holds, it is not reproduced
    when one fails, and otherwise undecided.

    Parameters
    ----------
    findings : iterable of {"holds", "fails", "open"}
        With none, the claim is undecided.
    all_must_fail : bool, default False
        Call it not reproduced only if every finding fails.

    Returns
    -------
    {"reproduced", "partly", "not reproduced", "undecided"}

    Examples
    --------
    >>> roll_up(["holds", "fails"]), roll_up(["open", "fails"])
    ('partly', 'not reproduced')
    """
    found = _distinct(findings)
    if "holds" in found:
        return "reproduced" if found == {"holds"} else "partly"
    refuted = found == {"fails"} if all_must_fail else "fails" in found
    return "not reproduced" if refuted else "undecided"


def roll_up_readings(strict: Finding, lenient: Finding) -> Outcome:
    """The outcome of a claim that has a strict reading and a lenient one.

    It is reproduced if the strict one holds, and partly if only the lenient one does. Otherwise the
    strict one decides.

    Parameters
    ----------
    strict, lenient : {"holds", "fails", "open"}
        The finding under each reading.

    Examples
    --------
    >>> roll_up_readings("fails", "holds"), roll_up_readings("fails", "open")
    ('partly', 'not reproduced')
    """
    if strict != "holds" and lenient == "holds":
        return roll_up([strict, lenient])
    return roll_up([strict])


def roll_up_given(premise: Finding, findings: Iterable[Finding]) -> Outcome:
    """The outcome of a claim whose other parts count only if its first part holds.

    Parameters
    ----------
    premise : {"holds", "fails", "open"}
        The first part, such as that a method runs at all. Unless it holds, it decides alone.
    findings : iterable of {"holds", "fails", "open"}
        The other parts.

    Examples
    --------
    >>> roll_up_given("holds", ["fails"]), roll_up_given("fails", ["holds"])
    ('partly', 'not reproduced')
    """
    return roll_up([premise, *findings] if premise == "holds" else [premise])


def _distinct(findings: Iterable[Finding]) -> set[Finding]:
    found = set(findings)
    if unknown := found - set(get_args(Finding)):
        raise ValueError(f"A finding is holds, fails or open, not {unknown.pop()!r}.")
    return found
