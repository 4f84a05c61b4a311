"""scikit-learn's random forest, tree for tree, without the overhead of 500 estimator objects.

The exact replay fits tens of thousands of small forests, and must keep scikit-learn's own random
draws and splits. So this calls its tree builder directly. That is private to scikit-learn: the
tests compare the result with `RandomForestClassifier`, bit for bit.
"""

import numpy as np

from fbal.compiled import compiled

SEED_LIMIT = np.iinfo(np.int32).max  # a forest draws each tree's seed from below this
NO_CHILD = -1  # marks a leaf


class SeededForest:
    """`RandomForestClassifier(trees, max_depth=depth, random_state=0).fit(X, y)`.

    Parameters
    ----------
    X, y : ndarray
        The labelled rows, with no missing values, and their classes.
    trees : int, default 500
        The number of trees.
    depth : int, default 6
        Their greatest depth.

    Examples
    --------
    >>> X = np.array([[0.0], [1.0], [8.0], [9.0]])
    >>> probabilities, predictions = SeededForest(X, np.array([0, 0, 1, 1])).predict(X)
    >>> probabilities.argmax(axis=1).tolist(), predictions.shape
    ([0, 0, 1, 1], (500, 4))
    """

    def __init__(self, X: np.ndarray, y: np.ndarray, trees: int = 500, depth: int = 6) -> None:
        # Imported here, so that a change in these modules cannot break the rest of fbal.
        from sklearn.tree._criterion import Gini
        from sklearn.tree._splitter import BestSplitter
        from sklearn.tree._tree import DepthFirstTreeBuilder, Tree

        X = np.ascontiguousarray(X, dtype=np.float32)
        rows, features = X.shape
        self.classes, codes = np.unique(y, return_inverse=True)
        targets, class_count = codes.astype(float)[:, None], np.array([len(self.classes)])

        random = np.random.RandomState(0)
        leaf = {"min_samples_leaf": 1, "min_weight_leaf": 0.0}
        splitter = BestSplitter(
            Gini(1, class_count),
            max_features=int(np.sqrt(features)),
            random_state=random,
            monotonic_cst=None,
            **leaf,
        )
        builder = DepthFirstTreeBuilder(
            splitter, min_samples_split=2, max_depth=depth, min_impurity_decrease=0.0, **leaf
        )
        self.trees = []
        for seed in random.randint(SEED_LIMIT, size=trees):
            random.seed(seed)
            bootstrap = np.bincount(random.randint(0, rows, rows), minlength=rows)
            random.seed(seed)  # the splitter starts from the tree's seed too
            tree = Tree(features, class_count, 1)
            builder.build(tree, X, targets, bootstrap.astype(float))
            self.trees.append(tree)

    def predict(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Predict with the forest, and with each tree.

        Parameters
        ----------
        X : ndarray
            The rows to predict.

        Returns
        -------
        probabilities : ndarray
            Rows × classes, as from `predict_proba`.
        predictions : ndarray
            Trees × rows: each tree's class, as a position in `classes`.
        """
        columns = np.ascontiguousarray(X.T, dtype=np.float32)
        total = np.zeros((len(X), len(self.classes)))
        predictions = np.empty((len(self.trees), len(X)), dtype=np.uint8)
        for tree, predicted in zip(self.trees, predictions, strict=True):
            leaves = _leaves(
                columns, tree.feature, tree.threshold, tree.children_left, tree.children_right
            )
            shares = tree.value[:, 0]
            total += shares.take(leaves, axis=0)
            predicted[:] = shares.argmax(axis=1).take(leaves)
        return total / len(self.trees), predictions


@compiled
def _leaves(
    columns: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
) -> np.ndarray:
    """`Tree.apply`, a node at a time so that it needs no branches. Children follow their parent."""
    nodes = np.zeros(columns.shape[1], dtype=np.int32)
    for node in range(len(feature)):
        if left[node] == NO_CHILD:
            continue
        column, cut = columns[feature[node]], threshold[node]
        low, high = np.int32(left[node]), np.int32(right[node])
        for row in range(len(nodes)):
            child = low if column[row] <= cut else high
            nodes[row] = child if nodes[row] == node else nodes[row]
    return nodes
