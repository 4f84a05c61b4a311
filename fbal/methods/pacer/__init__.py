"""pacer: a network says where the forest is wrong, and it buys the label that reaches most.

A row's stake is a product of the errors that the network expects there. Its reach is the variance
that its label would remove from each other row, in a Gaussian process, weighted by their stakes.
"""

from fbal.methods.pacer.episodes import TRAINING_SETS, play_episode, trainer
from fbal.methods.pacer.look import Look
from fbal.methods.pacer.score import appraise, choose, pick
from fbal.methods.pacer.settings import Settings

__all__ = [
    "TRAINING_SETS",
    "Look",
    "Settings",
    "appraise",
    "choose",
    "pick",
    "play_episode",
    "trainer",
]

KIND = "pacer"
