"""Run the book's twenty full-length trainings of `dqn`, and add each to data/results as it ends.

Run it again to resume: finished trainings are kept, and unfinished ones have checkpoints.
"""

import argparse
import os

from joblib import Parallel, delayed

from fbal.book import Store, stored_policies
from fbal.book.full_trainings import TABLE, full_job

SETS = ("synthetic-a", "synthetic-b")
TRAININGS = 10  # on each set


def train(dataset: str, seed: int) -> None:
    job = full_job(dataset, seed)
    policy = stored_policies(Store(TABLE), {seed: job}, n_jobs=1, snapshots="actor")[seed]
    print(f"{dataset}/{seed} is stored: {policy.digest}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=-1, help="trainings at a time; -1: one a core")
    n_jobs = parser.parse_args().jobs
    os.environ["FBAL_STORE"] = "update"
    trainings = [delayed(train)(dataset, seed) for dataset in SETS for seed in range(TRAININGS)]
    Parallel(n_jobs, batch_size=1)(trainings)
