"""The short pre-trainings on Dataset A that several chapters share."""

from fbal.book.display import record
from fbal.book.policies import stored_policies
from fbal.book.store import Store
from fbal.lab.workers import Job
from fbal.learners.forest import Forest
from fbal.methods.dqn import SHIPPED_RECIPE
from fbal.training import Policy


def short_job(seed: int, episodes: int, trees: int) -> Job:
    """The keywords of `pretrain` for a short training on Dataset A, by the shipped policy's recipe.

    Parameters
    ----------
    seed : int
        Of the training.
    episodes : int
        Its length.
    trees : int
        In the forest, whose depth is the paper's 6.

    Returns
    -------
    dict
    """
    job = {"kind": "dqn", "on": ["synthetic-a"], "episodes": episodes, "seed": seed}
    return job | SHIPPED_RECIPE | {"learner": Forest(trees, max_depth=6)}


def short_policies(name: str, trainings: int, episodes: int, trees: int) -> dict[str, Policy]:
    """The policies of `short_job` for seeds 0, 1 and so on, from the store.

    Parameters
    ----------
    name : str
        They are called NAME/0, NAME/1 and so on.
    trainings : int
        How many.
    episodes : int
        The length of each training.
    trees : int
        In the forest.

    Returns
    -------
    dict of str to Policy
    """
    jobs = {f"{name}/{seed}": short_job(seed, episodes, trees) for seed in range(trainings)}
    policies = stored_policies(Store("pretraining_short"), jobs)
    record(short_policies=[policy.digest for policy in policies.values()])
    return policies
