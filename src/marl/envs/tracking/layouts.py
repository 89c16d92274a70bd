"""Where vehicles and targets start."""

import math
from typing import get_args

from marl.core.kernel import kernel
from marl.core.plane import distance
from marl.core.random import uniform
from marl.core.records import Record
from marl.core.spaces import Array
from marl.envs.tracking.settings import Layout

LAYOUTS = get_args(Layout)
SCATTERED, HUDDLE, FIELD = map(LAYOUTS.index, ("scattered", "huddle", "field"))
TRIES = 10_000  # after so many, a place that breaks a spacing is taken, so that no layout hangs


@kernel
def scatter(vehicles: Array, index: int, rules: Record, random: Array, world: int) -> None:
    vehicle, crowded = vehicles[index], True
    while crowded:
        vehicle.x = uniform(random, world, -rules.start_extent, rules.start_extent)
        vehicle.y = uniform(random, world, -rules.start_extent, rules.start_extent)
        crowded = not all_between(vehicle, vehicles[:index], rules.start_spacing, math.inf)


@kernel
def place_near(body: Record, other: Record, rules: Record, random: Array, world: int) -> None:
    bearing = uniform(random, world, 0.0, math.tau)
    nearest, furthest = rules.min_start_distance, rules.max_start_distance
    if rules.layout == FIELD:
        away = math.sqrt(uniform(random, world, nearest**2, furthest**2))
    else:
        away = uniform(random, world, nearest, furthest)
    body.x, body.y = other.x + away * math.cos(bearing), other.y + away * math.sin(bearing)


@kernel
def gather(vehicles: Array, targets: Array, rules: Record, random: Array, world: int) -> None:
    """The targets, within `start_spread` of each other; then the vehicles, by the layout."""
    spread, huddle = rules.start_spread, rules.layout == HUDDLE
    gap = rules.min_start_distance
    for index in range(len(targets)):
        target = targets[index]
        for _ in range(TRIES):
            target.x = uniform(random, world, -spread, spread)
            target.y = uniform(random, world, -spread, spread)
            if all_between(target, targets[:index], gap, spread):
                break
    for index in range(len(vehicles)):
        vehicle, furthest = vehicles[index], spread if huddle else math.inf
        for _ in range(TRIES):
            if huddle:
                vehicle.x = targets[0].x + uniform(random, world, -spread, spread)
                vehicle.y = targets[0].y + uniform(random, world, -spread, spread)
            else:
                place_near(vehicle, targets[index % len(targets)], rules, random, world)
            clear = all_between(vehicle, vehicles[:index], rules.start_spacing, furthest)
            if clear and all_between(vehicle, targets, gap, furthest):
                break


@kernel
def all_between(body: Record, others: Array, nearest: float, furthest: float) -> bool:
    between = True
    for other in others:
        between &= nearest <= distance(body, other) <= furthest
    return between
