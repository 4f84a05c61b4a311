"""The full-length pre-trainings on Datasets A and B that several chapters share."""

from fbal.book.display import record
from fbal.book.policies import stored_policies
from fbal.book.store import Store
from fbal.datasets import entry
from fbal.lab.workers import Job
from fbal.learners.forest import Forest
from fbal.training import Policy

TABLE = "dqn_trainings"


def full_job(dataset: str, seed: int, episodes: int = 5000, trees: int = 100) -> Job:
    """The keywords of `pretrain` for one training of `dqn`, with the default settings.

    Parameters
    ----------
    dataset : str
        The pre-training set, such as "synthetic-a" or "synthetic-b".
    seed : int
        Of the training.
    episodes : int
        Its length.
    trees : int
        In the forest, which has the set's own depth.

    Returns
    -------
    dict
    """
    job = {"kind": "dqn", "on": [dataset], "episodes": episodes, "seed": seed}
    return job | {"learner": Forest(trees, max_depth=entry(dataset).depth)}


def full_policies(
    dataset: str, trainings: int = 10, episodes: int = 5000, trees: int = 100
) -> dict[str, Policy]:
    """The policies of `full_job` for seeds 0, 1 and so on, from the store.

    Each has its log, and ten snapshots of its actor. One that is not stored takes many minutes.

    Parameters
    ----------
    dataset : str
        The pre-training set.
    trainings : int
        How many.
    episodes : int
        The length of each training.
    trees : int
        In the forest.

    Returns
    -------
    dict of str to Policy
        They are called DATASET/0, DATASET/1 and so on.
    """
    jobs = {
        f"{dataset}/{seed}": full_job(dataset, seed, episodes, trees) for seed in range(trainings)
    }
    policies = stored_policies(Store(TABLE), jobs, snapshots="actor")
    record(**{f"full_policies-{dataset}": [policy.digest for policy in policies.values()]})
    return policies
