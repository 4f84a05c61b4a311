"""What the pre-trained methods share: rounds of episodes, replay, Q-learning, the policy file."""

from fbal.training.network import forward
from fbal.training.policy import Policy
from fbal.training.protocol import Method
from fbal.training.trainer import QLearner, train

__all__ = ["Method", "Policy", "QLearner", "forward", "train"]
