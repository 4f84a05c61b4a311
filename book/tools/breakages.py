"""Break a copy of the code in five ways, and check that a chapter's numbers give each one away."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from book.tools import ROOT

NOT_COPIED = shutil.ignore_patterns(".*", "_build")
# The chapter that must notice, the file, and either (old text, new text) or another file.
BREAKAGES: dict[str, tuple[str, str, tuple[str, str] | str]] = {
    "invert the uncertainty": (
        "uci_comparison",
        "fbal/methods/baselines.py",
        ("view.lowest(u, n)", "view.lowest(-u, n)"),
    ),
    "leak the label": (
        "uci_comparison",
        "fbal/learners/rehearsal.py",
        ("data.matrix[", "np.column_stack([data.matrix, data.target])["),
    ),
    "skip the refit": (
        "uci_comparison",
        "fbal/learners/updating.py",
        ("self.trees.add(rows, y)", "self.trees.add(rows, y) if len(rows) > 1 else self.trees"),
    ),
    "flip the reward's sign": (
        "pretraining",
        "fbal/methods/dqn.py",
        ("np.diff(accuracy)", "-np.diff(accuracy)"),
    ),
    "swap the policy file": (
        "uci_comparison",
        "data/policies/dqn.safetensors",
        "data/policies/dqn-b.safetensors",
    ),
}


def outcome(chapter: str, file: str = "", change: tuple[str, str] | str = "") -> list[str]:
    """Run the chapter's tests on a copy. Returns pytest's FAILED and ERROR lines."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copytree(ROOT, f"{folder}/copy", ignore=NOT_COPIED))
        if isinstance(change, tuple):
            text = (copy / file).read_text(encoding="utf-8")
            (copy / file).write_text(text.replace(*change), encoding="utf-8")
        elif change:
            shutil.copy(copy / change, copy / file)
        command = [sys.executable, "-m", "pytest", "-q", f"tests/chapters/test_{chapter}.py"]
        env = os.environ | {"PYTHONPATH": str(copy), "COLUMNS": "200"}
        done = subprocess.run(command, cwd=copy, env=env, capture_output=True, check=False)
    lines = re.findall(r"^(?:FAILED|ERROR) .*", done.stdout.decode(), re.MULTILINE)
    return lines or ([done.stderr.decode()] if done.returncode else [])


def main() -> None:
    for chapter in sorted({chapter for chapter, *_ in BREAKAGES.values()}):
        if faults := outcome(chapter):
            sys.exit("\n".join([f"{chapter} fails with nothing broken:", *faults]))
    missed = []
    for name, breakage in BREAKAGES.items():
        print(f"{name}:", *(faults := outcome(*breakage)), sep="\n  ", flush=True)
        if not any(line.startswith("FAILED") for line in faults):  # an ERROR is only a crash
            missed.append(name)
    sys.exit(f"No number gave these away: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
