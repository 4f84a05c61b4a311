"""Train the shipped policies: all of them, or those named. Run it again to resume."""

import shutil
import sys

import fbal
from fbal.files import cache_folder
from fbal.lab.code import code_hash
from fbal.lab.keys import key_of
from fbal.methods import METHODS
from fbal.methods.dqn import SHIPPED_RECIPE
from fbal.paths import DATA
from fbal.training import train

POLICIES = {
    "dqn": {"kind": "dqn", "on": ["synthetic-a"], "episodes": 5000} | SHIPPED_RECIPE,
    "dqn-b": {"kind": "dqn", "on": ["synthetic-b"], "episodes": 5000} | SHIPPED_RECIPE,
    "dqn-released": {"kind": "dqn-released", "on": ["synthetic-a"], "episodes": 500},
    "lal": {"kind": "lal", "on": ["synthetic-a"], "episodes": 500},
    "balq": {"kind": "balq"},
    "pacer": {"kind": "pacer"},
}

if __name__ == "__main__":
    (DATA / "policies").mkdir(exist_ok=True)
    for name in sys.argv[1:] or POLICIES:
        code = code_hash(train, METHODS[POLICIES[name]["kind"]])
        finished = cache_folder("policies", f"{key_of(POLICIES[name])}-{code}")
        if not finished.exists():
            print(f"Training {name}")
            fbal.pretrain(**POLICIES[name]).save(finished)
        shutil.copyfile(finished, DATA / "policies" / f"{name}.safetensors")
