"""Sudden events, each applied to one hypothesis. `lot`, from 0 to 1, picks the event's size."""

import math

from marl.core.kernel import kernel
from marl.core.lanes import Filters
from marl.core.records import Record
from marl.estimators.covariance import doubt_velocity, rotate_velocity
from marl.estimators.mixture import birth
from marl.estimators.mixture import hypothesis as h
from marl.estimators.mixture.hypothesis import VX, VY, X, Y, cov
from marl.estimators.mixture.motion import is_still

TURN_DOUBT = 0.17  # the standard deviation of a turn's angle about the one drawn
TURN_SLIP = 0.04  # that of the speed's change in a turn, as a share of the speed
SET_OFF_DOUBT = 0.3  # that of a velocity taken up again, as a share of the setting `speed`
SLIP_SECONDS = 100.0  # a position may be wrong by as far as `speed` goes in this time


@kernel
def turn(one: Filters, lot: float, assumed: Record) -> None:
    """Change course at about the same speed. A still target sets off, any way."""
    if is_still(one):
        set_off(one, math.tau * lot, assumed)
        return
    mark_manoeuvre(one)
    side, usual = 2 * lot - 1, 0.9 * assumed.turn_angle
    angle = side * (usual + (math.pi - usual) * side**8)  # a few turns go further
    rotate_velocity(h.PARTS, one, math.cos(angle), math.sin(angle))
    doubt_velocity(h.PARTS, one, TURN_DOUBT**2, TURN_SLIP**2)


@kernel
def halt(one: Filters, lot: float, assumed: Record) -> None:
    """Stop. A still target sets off, most likely the way that it was going."""
    if is_still(one):
        set_off(one, math.pi * (2 * lot - 1) ** 3, assumed)
        return
    mark_manoeuvre(one)
    h.make_certain(one, VX, 0.0)
    h.make_certain(one, VY, 0.0)


@kernel
def set_off(one: Filters, angle: float, assumed: Record) -> None:
    """Take up the speed from before the halt, if any, at an angle to the course from then."""
    cos, sin, vx, vy = math.cos(angle), math.sin(angle), one[h.OLD_VX], one[h.OLD_VY]
    mark_manoeuvre(one)
    one[VX], one[VY] = cos * vx - sin * vy, sin * vx + cos * vy
    doubt = max(SET_OFF_DOUBT * assumed.speed, assumed.speed - math.sqrt(vx * vx + vy * vy))
    one[cov(VX, VX)] = one[cov(VY, VY)] = doubt**2


@kernel
def surge(one: Filters, lot: float, assumed: Record) -> None:
    """Change the velocity in any way, by a little or a lot."""
    mark_manoeuvre(one)
    speed = max(assumed.speed, math.hypot(one[VX], one[VY]) / 2)
    variance = (speed * (0.1 + 0.9 * lot)) ** 2
    one[cov(VX, VX)] += variance
    one[cov(VY, VY)] += variance


@kernel
def mark_manoeuvre(one: Filters) -> None:
    one[h.OLD_VX], one[h.OLD_VY], one[h.SINCE] = one[VX], one[VY], 0.0


@kernel
def reconsider(one: Filters, track: Record, assumed: Record) -> None:
    """Reopen one of the things that a hypothesis has learned, or has wrongly settled on."""
    kind, lot = h.draw(track), h.draw(track)
    depth = math.sqrt(h.squared_depth(one, track))
    if kind < 0.38:
        one[cov(h.DEPTH, h.DEPTH)] += h.variance_of_square(depth, assumed.depth_error)
        one[cov(h.SCALE, h.SCALE)] += (assumed.scale_error / 3) ** 2
    elif kind < 0.62:
        one[h.NOISE] *= 10.0 if lot < 0.5 else 0.25
        one[h.NOISE_EVIDENCE] = birth.GUESS_EVIDENCE
    elif kind < 0.75:
        birth.guess_swerve(one, 2 * birth.WANDERING * lot)
    elif kind < 0.84:
        birth.guess_dive(one, 2 * birth.DRIFTING * lot, depth, track, assumed)
    elif kind < 0.89:
        birth.guess_seabed(one, depth)
    else:  # the position, and half of the time the lag that would have put it wrong
        if kind < 0.945:
            one[h.LAG] = 0.0 if one[h.LAG] else track.step
        variance = (lot * SLIP_SECONDS * assumed.speed) ** 2
        one[cov(X, X)] += variance
        one[cov(Y, Y)] += variance
