"""What it costs in accuracy that the widget chooses rows before it has every answer."""

import warnings

import numpy as np
import pandas as pd

import fbal
from fbal.lab import interval
from fbal.labelling.suggest import Suggester
from fbal.tables import TableNote

SETS = ["wdbc", "adult", "mushroom", "mammographic"]
SEEDS = 6
BUDGET = 60
MOST_ROWS = 1_600  # half to choose from, and half to test on
SPARE = 40  # as in widget.js, which asks for a new batch once a quarter of it is used
# For each pace: the rows asked for, those of them that are used, and the answers not yet known.
PACES = {
    "every answer known": (1, 1, 0),
    "one answer behind": (1, 1, 1),
    "ten of each batch": (SPARE, SPARE // 4, 1),
    "the whole batch": (SPARE, SPARE, 1),
}


def chosen_rows(table: pd.DataFrame, seed: int, asked: int, used: int, behind: int) -> list[int]:
    suggester, rows = Suggester(table.assign(y=None), "y", seed=seed), list[int]()
    while len(rows) < BUDGET:
        known = rows[: max(0, len(rows) - behind)]
        column, pending = table.y.where(table.index.isin(known)), rows[len(known) :]
        rows += suggester.suggest(column, BUDGET - len(known), asked, skip=pending)[:used].tolist()
    return rows[:BUDGET]


def accuracies(name: str, seed: int) -> dict[str, float]:
    data = fbal.load(name)
    table = data.X.assign(y=data.y.astype(str)).sample(frac=1, random_state=seed)[:MOST_ROWS]
    pool, test = table[::2].reset_index(drop=True), table[1::2]
    bought = {pace: chosen_rows(pool, seed, *how) for pace, how in PACES.items()}
    bought["random rows"] = list(range(BUDGET))
    scores = {}
    for pace, rows in bought.items():
        model = fbal.fit(pool.assign(y=pool.y.where(pool.index.isin(rows))), "y")
        scores[pace] = 100 * float(np.mean(model.predict(test) == test.y))
    return scores


def main() -> None:
    warnings.simplefilter("ignore", TableNote)
    scores = pd.DataFrame([accuracies(name, seed) for name in SETS for seed in range(SEEDS)])
    for pace in scores.columns[1:]:
        mean, low, high = interval(scores[pace] - scores.iloc[:, 0])
        print(f"{pace}: {mean:+.1f} points ({low:+.1f} to {high:+.1f})")


if __name__ == "__main__":
    main()
