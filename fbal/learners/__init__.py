"""A learner bound to one table, behind the one interface that strategies and the loop use."""

from fbal.learners.binding import bind, check_learner, default_learner
from fbal.learners.logistic import Logistic
from fbal.learners.metrics import accuracy
from fbal.learners.model import Model
from fbal.learners.updating import UpdatingModel

__all__ = [
    "Logistic",
    "Model",
    "UpdatingModel",
    "accuracy",
    "bind",
    "check_learner",
    "default_learner",
]
