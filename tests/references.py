"""Slow, literal readings of trees, for the fast code to be tested against."""

import numpy as np

from fbal.learners.forest.nodes import LEAF
from fbal.training.replay import Trajectory


def plain_trees(trees, X):
    """fbal's trees, walked on the raw features, with each leaf's value worked out from its rows.

    Returns outputs[tree, row, class], in_bag[tree, labelled row], and [nodes, right leaves,
    left leaves] for each tree.
    """
    targets = trees.y[:, None] if trees.regression else 1.0 * (trees.y[:, None] == trees.classes)
    outputs = np.zeros((len(trees.roots), len(X), targets.shape[1]))
    shapes = np.zeros((len(trees.roots), 3))

    def walk(tree, index, here, side):
        node = trees.arena.nodes[index]
        shapes[tree, 0] += 1
        if node["feature"] == LEAF:
            weights = trees.weights[tree] * here[trees.rows]
            outputs[tree, here] = weights @ targets / weights.sum()
            shapes[tree, side] += side > 0
            return
        left = X[:, node["feature"]] <= trees.binning.edges[node["feature"], node["threshold"]]
        walk(tree, node["right"], here & ~left, 1)
        walk(tree, node["left"], here & left, 2)

    for tree, root in enumerate(trees.roots):
        walk(tree, root, np.ones(len(X), bool), 0)
    return outputs, trees.weights > 0, shapes


def scikit_learn_trees(forest, X, n_labelled):
    """The same three arrays for a scikit-learn forest."""
    outputs = np.array([tree.predict_proba(X) for tree in forest.estimators_])
    in_bag = np.array([np.isin(range(n_labelled), drawn) for drawn in forest.estimators_samples_])
    shapes = []
    for tree in (member.tree_ for member in forest.estimators_):
        leaves = {node for node in range(tree.node_count) if tree.children_left[node] == -1}
        right, left = leaves & set(tree.children_right), leaves & set(tree.children_left)
        shapes.append([tree.node_count, len(right), len(left)])
    return outputs, in_bag, np.array(shapes)


def transitions(states, actions, options, rewards):
    """An episode's rows for the replay buffer."""
    trajectory = Trajectory()
    for step in zip(states, actions, options, strict=True):
        trajectory.note(*step)
    return trajectory.transitions(rewards)
