"""The physics: where vehicles and targets start, how they move, and the ranges between them.

`rules` holds the numbers of `TrackingSettings`. Vehicles are [world, vehicle], targets are
[world, target] and pings are [world, target, vehicle].
"""

import math
from typing import get_args

from marl.core.kernel import kernel
from marl.core.plane import distance, planar_range
from marl.core.random import integer, normal, uniform
from marl.core.records import Record, record_type
from marl.core.spaces import Array
from marl.envs.tracking.settings import Motion
from marl.navigation.vehicle import point

SEA = record_type("current_x current_y", step=int)
# `leg` is the number of steps until a `turning` target's next turn.
TARGET = record_type("x y depth vx vy speed course", leg=int)

MOTIONS = get_args(Motion)
STATIC, RANDOM, LEVY, TURNING = map(MOTIONS.index, ("static", "random", "levy", "turning"))


def mantegna_sigma(beta: float) -> float:
    """The scale that makes Mantegna's ratio of two normals follow a Lévy-stable law."""
    above = math.gamma(1 + beta) * math.sin(math.pi * beta / 2)
    below = math.gamma((1 + beta) / 2) * beta * 2 ** ((beta - 1) / 2)
    return math.pow(above / below, 1 / beta)


@kernel
def start(
    which: Array, settings: Array, random: Array, seas: Array, vehicles: Array, targets: Array
) -> None:
    rules = settings[0]
    for world in range(len(seas)):
        if not which[world]:
            continue
        sea = seas[world]
        speed = uniform(random, world, 0.0, rules.max_current)
        direction = uniform(random, world, 0.0, math.tau)
        sea.current_x, sea.current_y = speed * math.cos(direction), speed * math.sin(direction)
        sea.step = 0

        for index in range(rules.agents):
            vehicle, crowded = vehicles[world, index], True
            while crowded:
                vehicle.x = uniform(random, world, -rules.start_extent, rules.start_extent)
                vehicle.y = uniform(random, world, -rules.start_extent, rules.start_extent)
                crowded = False
                for other in range(index):
                    crowded |= distance(vehicle, vehicles[world, other]) < rules.start_spacing
            point(vehicle, uniform(random, world, 0.0, math.tau))

        for index in range(rules.targets):
            target, vehicle = targets[world, index], vehicles[world, index % rules.agents]
            bearing = uniform(random, world, 0.0, math.tau)
            away = uniform(random, world, rules.min_start_distance, rules.max_start_distance)
            target.x = vehicle.x + away * math.cos(bearing)
            target.y = vehicle.y + away * math.sin(bearing)
            target.depth = max(rules.min_depth, round(uniform(random, world, 0.0, rules.max_depth)))
            speed = uniform(random, world, rules.min_target_speed, rules.max_target_speed)
            target.speed = 0.0 if rules.motion == STATIC else speed
            set_course(target, uniform(random, world, 0.0, math.tau))
            target.leg = leg_steps(rules, random, world)


@kernel
def move(
    rudders: Array, settings: Array, random: Array, seas: Array, vehicles: Array, targets: Array
) -> None:
    rules = settings[0]
    for world in range(len(seas)):
        sea = seas[world]
        sea.step += 1
        for index in range(rules.agents):
            vehicle = vehicles[world, index]
            rudder = min(max(rudders[world, index, 0], -1.0), 1.0)
            point(vehicle, vehicle.heading + rules.max_turn * rudder)
            vehicle.x += rules.step_seconds * (
                rules.vehicle_speed * vehicle.ahead_x + sea.current_x
            )
            vehicle.y += rules.step_seconds * (
                rules.vehicle_speed * vehicle.ahead_y + sea.current_y
            )

        for index in range(rules.targets):
            target = targets[world, index]
            if rules.motion == RANDOM:
                set_course(target, uniform(random, world, 0.0, math.tau))
            elif rules.motion == LEVY:
                fly_levy(target, rules, random, world)
            elif rules.motion == TURNING:
                if target.leg == 0:
                    turn = uniform(random, world, -rules.max_target_turn, rules.max_target_turn)
                    set_course(target, target.course + turn)
                    target.leg = leg_steps(rules, random, world)
                target.leg -= 1
            target.x += rules.step_seconds * target.vx
            target.y += rules.step_seconds * target.vy


@kernel
def take_ranges(
    which: Array, settings: Array, random: Array, vehicles: Array, targets: Array, pings: Array
) -> None:
    """Every ping makes the same draws, so that all policies meet the same targets and noise."""
    rules = settings[0]
    for world in range(len(which)):
        for index in range(rules.targets if which[world] else 0):
            target = targets[world, index]
            for sender in range(rules.agents):
                vehicle, ping = vehicles[world, sender], pings[world, index, sender]
                slant = math.sqrt(distance(vehicle, target) ** 2 + target.depth**2)
                slant *= rules.range_scale
                slant += uniform(random, world, -rules.range_jitter, rules.range_jitter)
                if rules.range_noise > 0:
                    slant += rules.range_noise * normal(random, world)
                if rules.outlier_rate > 0 and uniform(random, world, 0.0, 1.0) < rules.outlier_rate:
                    slant += uniform(random, world, rules.min_outlier, rules.max_outlier)
                lost = uniform(random, world, 0.0, 1.0) < rules.range_loss
                too_far = planar_range(slant, target.depth) > rules.range_limit
                ping.x, ping.y, ping.depth = vehicle.x, vehicle.y, target.depth
                ping.slant = math.nan if lost or too_far else abs(slant)


@kernel
def set_course(target: Record, course: float) -> None:
    target.course = course
    target.vx, target.vy = target.speed * math.cos(course), target.speed * math.sin(course)


@kernel
def leg_steps(rules: Record, random: Array, world: int) -> int:
    choices = rules.max_leg_steps - rules.min_leg_steps + 1
    return int(rules.min_leg_steps + integer(random, world, choices))


@kernel
def fly_levy(target: Record, rules: Record, random: Array, world: int) -> None:
    """A heavy-tailed step on each axis, capped at the target's speed, turned back at the edge."""
    power = 1 / rules.levy_exponent
    x = rules.levy_sigma * normal(random, world) / abs(normal(random, world)) ** power
    y = rules.levy_sigma * normal(random, world) / abs(normal(random, world)) ** power
    if abs(target.x) > rules.levy_extent:
        x = math.copysign(x, -target.x)
    if abs(target.y) > rules.levy_extent:
        y = math.copysign(y, -target.y)
    scale = target.speed / max(1.0, math.sqrt(x * x + y * y))
    target.vx, target.vy = scale * x, scale * y
