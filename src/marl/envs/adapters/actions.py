"""Outside action spaces as a policy sees them, and the masks that come with them."""

import math
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from marl.core.action_form import ActionForm
from marl.core.errors import UserError
from marl.core.spaces import Array

MOST_CHOICES = 10_000
# Among few combinations one choice learns best, as no number waits for another to be right.
# Among many, independent choices do. Stored runs were built by this number.
FEW_COMBINATIONS = 12
WIDEST_BOUND = 1e38  # beyond it, the distance between two bounds overflows a float32


def limited(agent: str, space: Space[Any], limit: float | None) -> Space[Any]:
    """A Box within `env.action_limit`. Any other space comes back as it is."""
    if not isinstance(space, spaces.Box):
        return space
    low, high = space.low.astype(float), space.high.astype(float)
    if limit is None:
        if not space.is_bounded() or np.abs([low, high]).max(initial=0) > WIDEST_BOUND:
            raise UserError(
                f"The action space of '{agent}' is {space}, which has no finite bounds."
                " Set env.action_limit to the largest size that an action may have."
            )
        return space
    if not _has_floats(space):
        limit = math.floor(limit)
    low, high = np.maximum(low, -limit), np.minimum(high, limit)
    if (low > high).any():
        raise UserError(f"env.action_limit: no action of '{agent}' in {space} is within ±{limit}.")
    dtype: Any = space.dtype
    return spaces.Box(np.asarray(low, dtype), np.asarray(high, dtype), dtype=dtype)


def action_form(agent: str, space: Space[Any], combined: bool) -> ActionForm:
    """With `combined`, several whole numbers become one choice even if that has many options."""
    problem = "It must be a Discrete, MultiDiscrete, MultiBinary or Box of Gymnasium's, not empty."
    counts: Any = []
    if isinstance(space, spaces.Discrete):
        return ActionForm((), (int(space.n),), (int(space.start),))
    if isinstance(space, spaces.Box) and _has_floats(space) and space.low.size:
        return ActionForm(space.shape)
    if isinstance(space, spaces.Box):
        counts, starts = space.high.astype(float) - space.low + 1, space.low
    elif isinstance(space, spaces.MultiDiscrete):
        counts, starts = space.nvec, space.start
    elif isinstance(space, spaces.MultiBinary):
        counts, starts = np.full(space.shape, 2), np.zeros(space.shape)
    if 0 < np.sum(counts) <= MOST_CHOICES:
        shape, counts = np.shape(counts), _integers(counts)
        most = MOST_CHOICES if combined else FEW_COMBINATIONS
        scored = len(counts) > 1 and math.prod(counts) > most
        return ActionForm(shape, counts, _integers(starts), scored=scored)
    if isinstance(space, spaces.Tuple | list):
        problem += " For several agents, give Gymnasium a Tuple of as many observation spaces too."
    if np.size(counts):
        problem = f"It has over {MOST_CHOICES:,} choices in all. Make it a Box of floats."
    raise UserError(f"The action space of '{agent}' is {space}. {problem}")


def policy_space(space: Any, form: ActionForm) -> "spaces.Box | spaces.Discrete[Any]":
    if form.enumerated:
        return spaces.Discrete(math.prod(form.counts))
    if form.scored:
        return spaces.Box(-1, 1, (form.mask_size,))
    # Rounding to float32 must not carry a bound outside the environment's own.
    low, high = (bound.astype(np.float32).ravel() for bound in (space.low, space.high))
    low = np.where(low < space.low.ravel(), np.nextafter(low, high), low)
    high = np.where(high > space.high.ravel(), np.nextafter(high, low), high)
    return spaces.Box(low, high)


def read_mask(space: Space[Any], form: ActionForm, mask: Any) -> Array:
    """A flag for each choice of each number, from a mask as `space.sample` or sb3 takes it."""
    flags = _joined(mask)
    if isinstance(space, spaces.MultiBinary) and len(flags) == len(form.counts):
        if flags.dtype == np.bool_:
            raise ValueError("for each bit it should have 0 or 1 to fix it, or 2 to leave it free")
        flags = np.stack([flags != 1, flags != 0], -1).ravel()
    if len(flags) != form.mask_size:
        raise ValueError(f"it should have {form.mask_size} flags, one for each choice")
    if flags.dtype != np.bool_ and not flags.min() >= 0:
        raise ValueError("it should have 1 for a valid choice and 0 for any other")
    flags, first = flags.astype(np.bool_), 0
    for count in form.counts:
        # Where nothing is valid, Gymnasium's `sample` gives the first choice too.
        if not flags[first : first + count].any():
            flags[first] = True
        first += count
    return flags


def _joined(mask: Any) -> Array:
    if isinstance(mask, (list, tuple)) and len(mask) and not np.isscalar(mask[0]):
        return np.concatenate([_joined(part) for part in mask])
    flags = np.asarray(mask).ravel()
    if flags.dtype.kind not in "biuf":
        raise ValueError("it should be an array of numbers")
    return flags


def _integers(array: Any) -> tuple[int, ...]:
    return tuple(map(int, np.ravel(array)))


def _has_floats(space: spaces.Box) -> bool:
    return space.low.dtype.kind == "f"
