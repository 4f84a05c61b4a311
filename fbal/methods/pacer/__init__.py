"""pacer: a network says where the forest is wrong, and it buys the label that reaches most.

A row's stake is a product of the errors that the network expects there. Its reach is the variance
that its label would remove from each other row, in a Gaussian process, weighted by their stakes.
"""

from fbal.methods.pacer.episodes import TRAINING_SETS as TRAINING_SETS
from fbal.methods.pacer.episodes import play_episode as play_episode
from fbal.methods.pacer.episodes import trainer as trainer
from fbal.methods.pacer.look import Look
from fbal.methods.pacer.score import appraise, pick
from fbal.methods.pacer.score import choose as choose
from fbal.methods.pacer.settings import Settings

__all__ = ["Look", "Settings", "appraise", "pick"]

KIND = "pacer"
