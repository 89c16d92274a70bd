"""The description of a network. With a group's spaces, it is enough to rebuild a policy.

The field names are stored with every policy: a new one needs a default, and a rename a migration.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    hidden: tuple[int, ...]
    layer_norm: bool = False
    shared: bool = False  # one set of parameters for the whole group
    normalize: bool = False
    attention: int = 0  # the width of an entity's embedding; 0 for no attention
    stochastic: bool = False  # a Gaussian over continuous actions
    history: int = 0  # steps in the window; 0 for none
    core: str | None = None  # "lstm" or "gru", whose state is carried through the episode
    core_size: int = 0
    core_layers: int = 0
    masks: int = 0  # CoachReg's sub-policies; 0 for none
    activation: str = "relu"
    agent_id: bool = False  # a one-hot index of the agent follows its observation
    epsilon: float | None = None  # set if the outputs are Q-values: the share of random draws
    network: str | None = None  # a user's `package.module:Class`, in the place of dense layers
