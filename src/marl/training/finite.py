"""Stopping at a NaN or an infinity, before a checkpoint can hold it."""

import numpy as np

from marl.envs.base import Environment
from marl.errors import RunError
from marl.runs.checkpoint import Tree


def check_views(env: Environment) -> None:
    """Call it whenever the environment has written, so that no network takes the blame."""
    for name, view in env.views.items():
        for what, array in (
            ("reward", view.reward),
            ("observation", view.observation),
            ("privileged state", view.privileged),
        ):
            if array.size and not np.isfinite(array).all():
                raise RunError(f"The environment gave '{name}' a NaN or infinite {what}.")


def check_learner(snapshot: Tree) -> None:
    """Not only weights: an optimiser's moment that overflows ends all learning in silence."""
    for group, arrays in snapshot["learner"]["groups"].items():
        for name, array in arrays.items():
            if not np.isfinite(array).all():
                raise RunError(
                    f"The learner of '{group}' holds NaN or infinity in {name}"
                    f" at step {snapshot['step']:,}."
                )
