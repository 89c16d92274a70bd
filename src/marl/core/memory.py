"""Refusing an allocation that cannot fit, before the system starts to swap or kills the run."""

import psutil

from marl.core.errors import UserError


def require_memory(needed: int, what: str, available: int | None = None) -> None:
    """`what` names the setting and its value. Sizes are in bytes; the default limit is all RAM."""
    available = available or psutil.virtual_memory().total
    if needed > available:
        raise UserError(
            f"{what} need {needed / 2**30:,.1f} GiB, and there are {available / 2**30:,.1f} GiB."
        )
