"""IQL (Tan, 1993): each agent learns from its own reward, and takes the others for the world."""

from marl.algorithms.value_based.algorithm import ValueBasedAlgorithm
from marl.algorithms.value_based.settings import IqlSettings


class Iql(ValueBasedAlgorithm):
    """The base class, which has no mixer."""

    Settings = IqlSettings
    replayed = True
