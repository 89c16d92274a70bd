"""What reaches a vehicle: its fixes, its ranges and its teammates' messages, with their faults.

No draw depends on where a vehicle is, so that all policies meet the same targets and noise. A
fault that is off draws nothing.
"""

import math

from marl.core.kernel import kernel
from marl.core.plane import distance, planar_range
from marl.core.random import normal, uniform
from marl.core.records import Record, borrowed
from marl.core.spaces import Array
from marl.envs.tracking.truth import Truth
from marl.onboard.radio import Radio
from marl.onboard.vehicle import point


@kernel
def sense(truth: Truth, which: Array, fixes: Array, pings: Array) -> None:
    """Write what each vehicle measures, in the worlds of a mask."""
    truth = borrowed(truth)
    take_fixes(truth, which, fixes)
    take_ranges(truth, which, fixes, pings)


@kernel
def take_fixes(truth: Truth, which: Array, fixes: Array) -> None:
    random = truth.random
    for world in range(len(which)):
        rules = truth.rules[world]
        for index in range(rules.agents if which[world] else 0):
            fixes[world, index] = truth.vehicles[world, index]
            fix = fixes[world, index]
            fix.x += noise(random, world, rules.position_noise)
            fix.y += noise(random, world, rules.position_noise)
            error = rules.compass_bias + noise(random, world, rules.compass_noise)
            if error != 0:
                point(fix, fix.heading + error)


@kernel
def take_ranges(truth: Truth, which: Array, fixes: Array, pings: Array) -> None:
    """Write `pings`, [world, target, vehicle]."""
    random = truth.random
    for world in range(len(which)):
        rules, step = truth.rules[world], truth.seas[world].step
        for index in range(rules.targets if which[world] else 0):
            target = truth.targets[world, index]
            for sender in range(rules.agents):
                channel, ping = truth.channels[world, index, sender], pings[world, index, sender]
                if step == 0:
                    channel.echo_steps, channel.silent_steps, channel.last_slant = 0, 0, math.nan
                ping.x, ping.y = fixes[world, sender].x, fixes[world, sender].y
                ping.depth, ping.age = max(target.depth + target.depth_error, 0.0), 0.0
                if math.isnan(target.depth_error):
                    ping.depth = math.nan
                away = distance(truth.vehicles[world, sender], target)
                ping.slant = hear(away, target.depth, channel, rules, random, world)
                if rules.range_every > 1 and step % rules.range_every:
                    ping.slant = math.nan
                if rules.range_delay:
                    delay(ping, truth.delayed[world, index, sender], step, rules)
                if happens(random, world, rules.repeat_rate) and math.isnan(ping.slant):
                    ping.slant = channel.last_slant
                if not math.isnan(ping.slant):
                    channel.last_slant = ping.slant


@kernel
def hear(
    away: float, depth: float, channel: Record, rules: Record, random: Array, world: int
) -> float:
    """The slant range that a ping gives, or NaN."""
    # Sound that bounces off the seabed seems to come from the target's mirror image in it.
    seeming_depth = depth + 2 * rules.seabed_gap * happens(random, world, rules.bounce_rate)
    slant = rules.range_scale * math.sqrt(away**2 + seeming_depth**2) + rules.range_offset
    slant += uniform(random, world, -rules.range_jitter, rules.range_jitter)
    slant += noise(random, world, rules.range_noise)
    if happens(random, world, rules.outlier_rate):
        slant += uniform(random, world, rules.min_outlier, rules.max_outlier)
    if channel.echo_steps == 0 and run_begins(random, world, rules.echo_rate, rules.echo_steps):
        channel.echo_steps = rules.echo_steps
        channel.echo_length = uniform(random, world, rules.min_outlier, rules.max_outlier)
    if channel.echo_steps:
        channel.echo_steps -= 1
        slant += channel.echo_length

    lost = uniform(random, world, 0.0, 1.0) < rules.range_loss
    lost |= planar_range(slant, depth) > rules.range_limit
    if happens(random, world, rules.false_rate):
        slant, lost = uniform(random, world, 0.0, rules.range_limit), False
    silence = rules.dropout_steps
    if channel.silent_steps == 0 and run_begins(random, world, rules.dropout_rate, silence):
        channel.silent_steps = silence
    if channel.silent_steps:
        channel.silent_steps -= 1
        lost = True
    return math.nan if lost else abs(slant)


@kernel
def delay(ping: Record, ring: Array, step: int, rules: Record) -> None:
    """Swap a ping for the one that was taken `range_delay` steps ago."""
    taken, due = ring[step % len(ring)], ring[(step - rules.range_delay) % len(ring)]
    taken.x, taken.y, taken.slant = ping.x, ping.y, ping.slant
    ping.slant = math.nan
    if step >= rules.range_delay:
        ping.x, ping.y, ping.slant = due.x, due.y, due.slant
        ping.age = rules.range_delay * rules.step_seconds


@kernel
def carry_messages(truth: Truth, radio: Radio) -> None:
    """Queue what gets through, and mark it in `delivered`."""
    vehicles, waiting = truth.vehicles, radio.waiting
    worlds, agents = vehicles.shape
    for world in range(worlds):
        rules, first = truth.rules[world], world * agents
        for receiver in range(agents):
            mind = first + receiver
            for sender in range(agents):
                arrives = sender != receiver and radio.sending[first + sender]
                arrives = arrives and not happens(truth.random, world, rules.message_loss)
                away = distance(vehicles[world, sender], vehicles[world, receiver])
                truth.delivered[world, receiver, sender] = arrives and away <= rules.message_range
                if truth.delivered[world, receiver, sender]:
                    for word in range(radio.outbox.shape[1]):
                        radio.inbox[mind, waiting[mind], word] = radio.outbox[first + sender, word]
                    waiting[mind] += 1


@kernel
def noise(random: Array, world: int, deviation: float) -> float:
    return deviation * normal(random, world) if deviation > 0 else 0.0


@kernel
def happens(random: Array, world: int, chance: float) -> bool:
    return chance > 0 and uniform(random, world, 0.0, 1.0) < chance


@kernel
def run_begins(random: Array, world: int, share: float, steps: int) -> bool:
    """Whether one does, given how long they are and what share of all steps they take."""
    return share > 0 and happens(random, world, share / (share + steps * (1 - share)))
