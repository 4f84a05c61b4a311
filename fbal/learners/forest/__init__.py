"""A random forest that takes a new label without starting over.

Nothing in it is drawn from a stream of random numbers. A row's bootstrap weight is a hash of
(tree, row), and a node's candidate features are a hash of (tree, path). So a tree is a function
of the *set* of labelled rows, and adding rows in any order gives exactly the fresh fit.

Trees are never changed. An update copies the path that the new row takes, regrows what lies
below a split that moved, and shares every other node with the forest before it::

    roots before   [ 9, 14, ...]         9           21        nodes  one record a node
    roots after    [21, 14, ...]        / \\         /  \\       votes  one row a leaf
                                       10  11 <----+    22

    nodes[0]       the empty leaf: a tree that drew no row abstains
    nodes[1 + c]   the pure leaf of class c, shared by all trees
    votes[k, c]    int64, what leaf k says of class c:  | is top | p | p * p |

A `Tally` holds the vote counts of some rows, and the roots that it last counted. To catch up it
compares old and new trees, and touches only the rows below a node that differs::

    bins[feature, row]   uint8   the table by columns, padded to 64 rows a word
    counts[row, class]   int64   sums of votes; integers, so no rounding builds up
    a set of rows        a list of (word, 64-bit mask), without the empty words

Rows that are alike are put in the same word, so that a node's list is short.

Read `bins`, `refine`, `nodes`, `split`, `grow` and `trees` for the growing; `changes`, `count` and
`tally` for the votes; then `estimators`. `bits` and `lanes` hold the vector operations they use.
"""

from fbal.learners.forest.estimators import Forest, ForestRegressor

__all__ = ["Forest", "ForestRegressor"]
