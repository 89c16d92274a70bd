"""The physics: how an episode begins, and how vehicles and targets move."""

import math
from typing import get_args

from marl.core.kernel import kernel
from marl.core.random import integer, normal, uniform
from marl.core.records import Record
from marl.core.spaces import Array
from marl.envs.tracking import layouts
from marl.envs.tracking.sensors import happens, noise
from marl.envs.tracking.settings import Motion
from marl.envs.tracking.truth import Truth
from marl.onboard.vehicle import point

MOTIONS = get_args(Motion)
STATIC, RANDOM, LEVY, TURNING, STOP_GO, WANDER = map(
    MOTIONS.index, ("static", "random", "levy", "turning", "stop_go", "wander")
)


@kernel
def start(truth: Truth, which: Array) -> None:
    random, vehicles, targets = truth.random, truth.vehicles, truth.targets
    for world in range(len(which)):
        if not which[world]:
            continue
        rules, sea = truth.rules[world], truth.seas[world]
        speed = uniform(random, world, rules.min_current, rules.max_current)
        direction = uniform(random, world, 0.0, math.tau)
        sea.current_x, sea.current_y = speed * math.cos(direction), speed * math.sin(direction)
        sea.step, truth.delivered[world] = 0, False
        if rules.tide_period > 0:
            sea.peak_x, sea.peak_y = sea.current_x, sea.current_y
            sea.phase = uniform(random, world, 0.0, math.tau)
            flow(sea, rules)

        scattered = rules.layout in (layouts.SCATTERED, layouts.FIELD)
        if not scattered:
            layouts.gather(vehicles[world], targets[world], rules, random, world)
        for index in range(rules.agents):
            if scattered:
                layouts.scatter(vehicles[world], index, rules, random, world)
            point(vehicles[world, index], uniform(random, world, 0.0, math.tau))
            truth.turns[world, index] = 0.0
        for index in range(rules.targets):
            target, vehicle = targets[world, index], vehicles[world, index % rules.agents]
            if scattered:
                layouts.place_near(target, vehicle, rules, random, world)
            launch(target, truth.motions, rules, random, world)


@kernel
def flow(sea: Record, rules: Record) -> None:
    """Set the current to the tide's in the middle of the coming step."""
    share = math.cos(
        sea.phase + math.tau * (sea.step + 0.5) * rules.step_seconds / rules.tide_period
    )
    sea.current_x, sea.current_y = share * sea.peak_x, share * sea.peak_y


@kernel
def launch(target: Record, motions: Array, rules: Record, random: Array, world: int) -> None:
    target.motion = motions[integer(random, world, len(motions)) if len(motions) > 1 else 0]
    target.depth = max(rules.min_depth, round(uniform(random, world, 0.0, rules.max_depth)))
    unknown = happens(random, world, rules.depth_unknown)
    target.depth_error = math.nan if unknown else rules.depth_error
    speed = uniform(random, world, rules.min_target_speed, rules.max_target_speed)
    target.speed = 0.0 if target.motion == STATIC else speed
    set_course(target, uniform(random, world, 0.0, math.tau))
    target.leg = leg_steps(target, rules, random, world)
    if target.motion == STOP_GO and happens(random, world, 0.5):
        target.vx = target.vy = 0.0
    target.sinking = 0.0
    if happens(random, world, rules.diving):
        target.sinking = math.copysign(rules.dive_speed, uniform(random, world, -1.0, 1.0))


@kernel
def move(truth: Truth, rudders: Array) -> None:
    random, turns = truth.random, truth.turns
    for world in range(len(truth.seas)):
        rules, sea = truth.rules[world], truth.seas[world]
        if rules.tide_period > 0:
            flow(sea, rules)
        sea.step += 1
        carried = math.exp(-rules.step_seconds / rules.turn_lag) if rules.turn_lag > 0 else 0.0
        for index in range(rules.agents):
            vehicle = truth.vehicles[world, index]
            asked = rules.max_turn * min(max(rudders[world, index, 0], -1.0), 1.0)
            turn = turns[world, index] = asked + carried * (turns[world, index] - asked)
            point(vehicle, vehicle.heading + turn + noise(random, world, rules.turn_noise))
            speed = rules.vehicle_speed + noise(random, world, rules.speed_noise)
            vehicle.x += rules.step_seconds * (speed * vehicle.ahead_x + sea.current_x)
            vehicle.y += rules.step_seconds * (speed * vehicle.ahead_y + sea.current_y)

        for index in range(rules.targets):
            target = truth.targets[world, index]
            manoeuvre(target, rules, random, world)
            target.x += rules.step_seconds * target.vx
            target.y += rules.step_seconds * target.vy
            sinking = dive(target, rules) + noise(random, world, rules.depth_drift)
            sinking = max(sinking, -target.depth)
            target.depth += sinking
            target.depth_error -= sinking  # the depth given stays as it was


@kernel
def dive(target: Record, rules: Record) -> float:
    """How much deeper a step takes a target, which turns back at either end of its depths."""
    if target.sinking == 0:
        return 0.0
    wanted = target.depth + rules.step_seconds * target.sinking
    reached = min(max(wanted, rules.min_depth), max(rules.max_depth, rules.min_depth))
    if reached != wanted:
        target.sinking = math.copysign(target.sinking, reached - wanted)
    return float(reached - target.depth)


@kernel
def manoeuvre(target: Record, rules: Record, random: Array, world: int) -> None:
    if target.motion == RANDOM:
        set_course(target, uniform(random, world, 0.0, math.tau))
    elif target.motion == WANDER:
        set_course(target, target.course + noise(random, world, rules.wander_turn))
    elif target.motion == LEVY:
        fly_levy(target, rules, random, world)
    elif target.motion in (TURNING, STOP_GO):
        if target.leg == 0:
            if target.motion == TURNING:
                set_course(target, target.course + turn_between_legs(target, rules, random, world))
            elif target.vx == target.vy == 0:
                set_course(target, uniform(random, world, 0.0, math.tau))
            else:
                target.vx = target.vy = 0.0
            target.leg = leg_steps(target, rules, random, world)
        target.leg -= 1


@kernel
def turn_between_legs(target: Record, rules: Record, random: Array, world: int) -> float:
    spare = rules.max_target_turn - rules.min_target_turn
    draw = uniform(random, world, -1.0, 1.0)
    turn = spare * draw + math.copysign(rules.min_target_turn, draw)
    return float(turn * target.speed / rules.vehicle_speed if rules.turn_by_speed else turn)


@kernel
def set_course(target: Record, course: float) -> None:
    target.course = course
    target.vx, target.vy = target.speed * math.cos(course), target.speed * math.sin(course)


@kernel
def leg_steps(target: Record, rules: Record, random: Array, world: int) -> int:
    fewest, most = rules.min_leg_steps, rules.max_leg_steps
    if target.motion == STOP_GO:
        fewest, most = rules.min_spell_steps, rules.max_spell_steps
    return int(fewest + integer(random, world, most - fewest + 1))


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
