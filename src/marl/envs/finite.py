"""Stopping at a NaN or an infinity, before a checkpoint can hold it."""

import numpy as np

from marl.core.errors import RunError
from marl.envs.contract import Environment


def check_views(env: Environment) -> None:
    """Call it whenever the environment has written, so that no network takes the blame."""
    for name, view in env.views.items():
        for what, array in (
            ("reward", view.reward),
            ("observation", view.observation),
            ("privileged state", view.privileged),
        ):
            if array.size and 0 in np.isfinite(array).tobytes():
                agent = env.groups[name].agents[np.argwhere(~np.isfinite(array))[0, 1]]
                raise RunError(
                    f"The environment gave '{name}' a NaN or infinite {what}, for '{agent}'."
                    " As a float32, a number beyond 3e38 is infinite too."
                )
