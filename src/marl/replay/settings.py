"""The `replay` section of a config."""

from pydantic import Field

from marl.core.schema import AUTO, Settings


class ReplaySettings(Settings):
    capacity: int = Field(AUTO, ge=1)
    """How many transitions are kept. One transition is one step of one world."""
    finite_horizon: bool = AUTO
    """Take an episode's time limit as its true end, with no value beyond it. This is right only
    where agents observe the time, and is the default in an environment that says they do."""
    prioritized: bool = AUTO
    """Sample in proportion to (|TD error| + epsilon) ^ alpha, not uniformly."""
    alpha: float = Field(0.7, ge=0, le=1)
    """The priority exponent."""
    epsilon: float = Field(0.01, gt=0)
    """Keeps a row with no error from never being drawn."""
    beta: float = Field(0.4, ge=0, le=1)
    """The exponent of the importance weights at step 0."""
    beta_steps: int = Field(AUTO, ge=1)
    """The step by which beta has risen to 1."""
