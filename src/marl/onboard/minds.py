"""All that the vehicles know, as the arrays that every kernel on board is given.

A mind is one set of estimates, with a picture of the fleet. A shared mind steers every vehicle.
Otherwise each vehicle has its own, comes first in its own picture, and hears the others by radio.
"""

from typing import NamedTuple

from marl.core.spaces import Array


class Minds(NamedTuple):
    """`vehicle` runs over the fleet, and `steered` over the first of those, which a mind steers."""

    rules: Array  # one record: the numbers of the mission and of its scripts
    courses: Array  # [step, course]: those that a policy sees the risk of (see `hazard`)
    plans: Array  # [step, plan]: those that the planner tries
    seats: Array  # [mind]: the index in the fleet of its first vehicle
    clocks: Array  # [mind]
    vehicles: Array  # [mind, vehicle]
    ages: Array  # [mind, vehicle]: of the news of each; inf if it is gone
    assigned: Array  # [mind, vehicle]: each one's target
    logbooks: Array  # [mind, steered]
    waters: Array  # [mind, steered]: see `tide`
    risks: Array  # [mind, steered, course]
    pings: Array  # [mind, target, slot]: any that were relayed, then the steered vehicles' own
    contacts: Array  # [mind, target, steered]
    last_slants: Array  # [mind, target]
    estimates: Array  # [mind, target]
    banks: Array  # [mind, target, ...]: the filters that an estimate sums up, if any
    drops: Array  # [mind, target]: where each was last seen, or NaN for the vehicle's start
    leads: Array  # [mind, target]: see `belief`
    clouds: Array  # [mind, target, row, guess]
