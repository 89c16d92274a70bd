"""Bringing an earlier release's exported policy, or Pilot's state, up to date as it is read."""

import math
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from marl.core.spaces import Array
from marl.deploy.wake import Fix
from marl.onboard import belief
from marl.onboard.minds import Minds


def migrate_settings(env: dict[str, Any]) -> dict[str, Any]:
    """Before `full_ranges`, the count of ranges followed the window under every estimator."""
    return {"full_ranges": env.get("filter", {}).get("window")} | env


def migrate_state(
    saved: Mapping[str, Array], minds: Minds, fixes: list[Fix], learn: Callable[[Fix, Fix], object]
) -> None:
    """Make up what a state lacks, once all that it has is loaded. `learn` takes in one step."""
    if "search.centres" in saved:
        _recall_belief(saved, minds.leads[0], minds.estimates[0])
    if "handling.mean" not in saved:  # it knew no tide
        for last, fix in pairwise(fixes):
            learn(last, fix)


def _recall_belief(saved: Mapping[str, Array], leads: Array, estimates: Array) -> None:
    """It had no belief, and only where each target was last heard."""
    for target in np.flatnonzero((estimates["ranges"] > 0) | saved["search.lost"]):
        lead, estimate = leads[target], estimates[target]
        place, age = saved["search.centres"][target], saved["search.silences"][target]
        if estimate["fixed"]:
            velocity = complex(estimate["vx"], estimate["vy"])
            place = complex(estimate["x"], estimate["y"]) - age * velocity
            lead["vx"], lead["vy"] = estimate["vx"], estimate["vy"]
        lead["x"], lead["y"] = lead["from_x"], lead["from_y"] = place.real, place.imag
        lead["age"] = lead["missed"] = lead["quiet"] = age if math.isfinite(age) else math.nan
        lead["found"], lead["ranges"] = True, belief.PLENTY
    estimates["fixed"] &= estimates["ranges"] > 0  # it took a drop for a fix
