"""Every branch of every verdict rule, with its edges."""

from itertools import product
from math import nan

import pytest
from scipy.stats import binomtest

from fbal import book
from fbal.book import display

H, F, OPEN = "holds", "fails", "open"


def test_a_finding_that_both_holds_and_fails_holds():
    cases = product([True, False], repeat=2)
    assert [book.finding(*case) for case in cases] == [H, H, F, OPEN]


@pytest.mark.parametrize(
    ("low", "high", "better", "worse", "comparable"),
    [
        (2, 3, H, F, F),
        (1, 3, H, F, OPEN),
        (0.1, 0.9, H, F, H),
        (0, 1, OPEN, F, OPEN),
        (0, 0.9, F, F, H),
        (-0.5, 0.5, F, F, H),
        (-0.5, 2, OPEN, F, OPEN),
        (-2, 2, OPEN, OPEN, OPEN),
        (nan, nan, OPEN, OPEN, OPEN),
    ],
)
def test_a_claim_is_judged_by_its_interval(low, high, better, worse, comparable):
    claims = ["better", "worse", "comparable"]
    assert [book.judge((0, low, high), claim) for claim in claims] == [better, worse, comparable]
    assert [book.judge((0, -high, -low), claim) for claim in claims] == [worse, better, comparable]


def test_the_margin_sets_what_fails():
    assert book.judge((0, -0.5, 0.5), "better", margin=0) == OPEN
    assert book.judge((0, -0.5, -0.1), "better", margin=0) == F
    assert book.judge((0, -2, 2), "comparable", margin=3) == H


@pytest.mark.parametrize(
    ("low", "high", "plain", "with_margin"),
    [
        (0.1, 0.5, "better", "better"),
        (-0.5, -0.1, "worse", "worse"),
        (0, 0, OPEN, "comparable"),
        (-1, 0.5, OPEN, OPEN),
        (-0.5, 1, OPEN, OPEN),
        (nan, nan, OPEN, OPEN),
    ],
)
def test_the_direction_of_a_difference(low, high, plain, with_margin):
    assert book.direction((0, low, high)) == plain
    assert book.direction((0, low, high), margin=1) == with_margin


@pytest.mark.parametrize(
    ("low", "high", "changed", "expected"),
    [
        (2, 3, [82, 83], "better"),
        (2, 3, [80.5, 85], OPEN),
        (-1, 6, [82, 83], OPEN),
        (-3, -2, [77, 78], "worse"),
        (-3, -2, [75, 79.5], OPEN),
        (-6, 1, [77, 78], OPEN),
        (-0.5, 0.5, [79.5, 80.5], "comparable"),
        (-0.5, 0.5, [79, 81], OPEN),
        (-0.5, 1, [79.5, 80.5], OPEN),
        (2, 3, [82], OPEN),
        (nan, nan, [80, 80], OPEN),
    ],
)
def test_an_ablation_must_clear_the_luck_of_training(low, high, changed, expected):
    assert book.ablation_direction((0, low, high), changed, [79.5, 80.5]) == expected
    assert book.ablation_direction((0, low, high), changed, [80]) == OPEN


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(13, 20, H), (1, 12, H), (1, 11.9, F), (-3, -1, F), (0, 12, OPEN), (nan, nan, OPEN)],
)
def test_a_lead_is_judged_against_the_reported_size(low, high, expected):
    assert book.judge_size((0, low, high), reported=12) == expected


@pytest.mark.parametrize(
    ("trainings", "share", "comparisons"), [(5, 0.5, 1), (10, 0.5, 1), (30, 0.8, 4)]
)
def test_trainings_are_judged_as_by_the_exact_binomial_test(trainings, share, comparisons):
    for count in range(trainings + 1):
        above, below = (
            binomtest(count, trainings, share, side).pvalue < 0.025 / comparisons
            for side in ("greater", "less")
        )
        results = [True] * count + [False] * (trainings - count)
        expected = H if above else F if below else OPEN
        assert book.judge_trainings(results, share, comparisons) == expected


def test_nine_trainings_in_ten_settle_a_claim():
    found = [book.judge_trainings(n < count for n in range(10)) for count in (1, 2, 8, 9)]
    assert found == [F, OPEN, OPEN, H]


@pytest.mark.parametrize(
    ("findings", "all_of", "any_of", "agreed", "outcome", "if_all_must_fail"),
    [
        ([], OPEN, OPEN, OPEN, "undecided", "undecided"),
        ([H, H], H, H, H, "reproduced", "reproduced"),
        ([F, F], F, F, F, "not reproduced", "not reproduced"),
        ([OPEN], OPEN, OPEN, OPEN, "undecided", "undecided"),
        ([H, F], F, H, OPEN, "partly", "partly"),
        ([H, OPEN], OPEN, H, OPEN, "partly", "partly"),
        ([F, OPEN], F, OPEN, OPEN, "not reproduced", "undecided"),
        ([H, F, OPEN], F, H, OPEN, "partly", "partly"),
    ],
)
def test_every_mix_of_findings(findings, all_of, any_of, agreed, outcome, if_all_must_fail):
    assert book.all_of(iter(findings)) == all_of
    assert book.any_of(iter(findings)) == any_of
    assert book.agreed(iter(findings)) == agreed
    assert book.roll_up(iter(findings)) == outcome
    assert book.roll_up(findings, all_must_fail=True) == if_all_must_fail


@pytest.mark.parametrize(
    ("rule", "arguments", "message"),
    [
        (book.judge, [(0, 0, 0), "equal"], "not 'equal'"),
        (book.judge_size, [(0, 0, 0), -3], "above 0"),
        (book.judge_trainings, [[]], "0 trials"),
        (book.judge_trainings, [[0.4, 0.2]], "True or False"),
        (book.judge_trainings, [[H, F]], "True or False"),
        (book.roll_up, [["better"]], "not 'better'"),
        (book.all_of, [[True]], "not True"),
    ],
)
def test_a_slip_is_refused_and_never_read_as_open(rule, arguments, message):
    with pytest.raises(ValueError, match=message):
        rule(*arguments)


def test_a_part_of_a_claim_can_be_untestable(monkeypatch):
    shown = []
    monkeypatch.setattr(display, "display", lambda data, **options: shown.append((data, options)))
    book.verdict("T8b", "untestable", "It takes 20 hours.", "The machine is not named.")
    box = shown[0][0]["text/markdown"]
    assert '<div class="verdict untestable" id="claim-t8b">' in box
    assert "**Why.** The machine is not named." in box
    assert shown[1][1]["metadata"]["scrapbook"]["name"] == "T8b-verdict"
    assert shown[1][1]["metadata"]["json"] == '"untestable"'


@pytest.mark.parametrize(
    ("first", "outcomes"),
    [
        ("holds", ["reproduced", "reproduced", "reproduced"]),
        ("fails", ["partly", "not reproduced", "not reproduced"]),
        ("open", ["partly", "undecided", "undecided"]),
    ],
)
def test_a_strict_and_a_lenient_reading(first, outcomes):
    assert [book.roll_up_readings(first, then) for then in ("holds", "fails", "open")] == outcomes


@pytest.mark.parametrize(
    ("first", "outcomes"),
    [
        ("holds", ["reproduced", "partly", "partly"]),
        ("fails", ["not reproduced"] * 3),
        ("open", ["undecided"] * 3),
    ],
)
def test_parts_that_count_only_if_the_first_holds(first, outcomes):
    assert [book.roll_up_given(first, [then]) for then in ("holds", "fails", "open")] == outcomes
