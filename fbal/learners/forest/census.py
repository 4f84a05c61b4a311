"""Which classes every single tree predicts, for one row or another."""

import numpy as np

from fbal.compiled import compiled
from fbal.learners.forest.nodes import EMPTY, LEAF
from fbal.learners.forest.trees import Trees


def voting_roots(trees: Trees) -> np.ndarray:
    """A tree that drew no row abstains."""
    return trees.roots[trees.roots != EMPTY]


def predicted_by_every_tree(trees: Trees, rows: np.ndarray) -> np.ndarray:
    """For each class, whether each tree predicts it for at least one of these rows of its table."""
    arena, rows = trees.arena, np.array(rows, np.int64)
    return _census(
        arena.nodes, arena.votes, voting_roots(trees), trees.table, rows, arena.n_classes
    )


@compiled
def _census(
    nodes: np.ndarray,
    votes: np.ndarray,
    roots: np.ndarray,
    bins: np.ndarray,
    rows: np.ndarray,
    n_classes: int,
) -> np.ndarray:
    """A tree is asked about one row after another, until it has named each class still standing."""
    standing = np.ones(n_classes, np.bool_)
    for root in roots:
        awaited, n_awaited = standing.copy(), standing.sum()
        for row in rows:
            if n_awaited == 0:
                break
            node = nodes[root]
            while node.feature != LEAF:
                node = nodes[node.left if bins[node.feature, row] <= node.threshold else node.right]
            predicted = votes[node.left, :n_classes].argmax()  # the top class has the highest bit
            n_awaited -= awaited[predicted]
            awaited[predicted] = False
        standing &= ~awaited
    return standing
