import nbformat
import pytest

from book.tools import ROOT
from book.tools.execute import recorded
from fbal.book.results import RESULTS, read_results
from fbal.methods import METHODS
from fbal.training.policy import from_bytes


@pytest.fixture(scope="module")
def found(run_chapter):
    small = {"seeds": 3, "trees": 20, "episodes": 1, "trainings": 1, "brief_trainings": 1}
    return run_chapter("pretraining", datasets=["synthetic-a"], short_budget=7, ablated=1, **small)


def test_a_tiny_training_beats_random(found):
    """With the reward's sign flipped, it learns to take certain rows, and ends far below."""
    assert found["tiny_gain"][1] > 0


def test_the_shipped_policy_beats_random_where_it_trained(found):
    assert len(found["progress"]) == 10
    assert found["progress"][-1] > 0
    assert found["each"]["dqn"] == pytest.approx(found["progress"][-1:])


def test_the_budget_does_not_change_the_picks(found):
    assert found["same"] == 1


def test_the_home_advantage_is_the_mean_lead_at_a_policy_s_own_budget(found):
    short, long = found["crossed"]["After 7 labels"], found["crossed"]["After 100 labels"]
    leads = [
        short["Trained for 7"] - short["Trained for 100"],
        long["Trained for 100"] - long["Trained for 7"],
    ]
    assert found["home"][0] == pytest.approx(sum(leads) / 2)
    assert found["T9-verdict"] == "undecided"  # one policy of each kind


def test_chapters_share_the_same_short_policies():
    """Each rewrites their file when it is published, so one that differed would break the rest."""
    stored = read_results(RESULTS / "pretraining_short.parquet").policy
    sources = (ROOT / "notebooks").glob("*.py")
    users = [path for path in sources if "short_policies(" in path.read_text(encoding="utf-8")]
    assert len(users) > 1
    for path in users:
        used = recorded(nbformat.read(path.with_suffix(".ipynb"), 4))["short_policies"]
        assert sorted(used) == sorted(from_bytes(policy, METHODS).digest for policy in stored), (
            path.stem
        )
