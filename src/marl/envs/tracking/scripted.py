"""Hand-written steering, as baselines. Like a learner, it uses only what is known on board."""

import numpy as np

from marl.envs.tracking.onboard import Onboard
from marl.envs.tracking.records import points
from marl.envs.tracking.settings import TrackingSettings
from marl.spaces import Array

OPENING_STEPS = 12  # a first hard turn, so that the ranges do not come from one line
APPROACH_GAIN = 2.5  # how sharply a vehicle off its circle turns towards it
LOOK_AHEAD = 5  # steps over which `assign-orbit` foresees a near miss
MARGIN = 40.0  # metres that it keeps beyond a clearance


def constant(settings: TrackingSettings, steps: Array, onboard: Onboard) -> Array:
    return np.full(onboard.vehicles.shape, 0.5)


def orbit(settings: TrackingSettings, steps: Array, onboard: Onboard) -> Array:
    """Each vehicle circles the estimate nearest to it."""
    vehicles, estimates = onboard.vehicles, onboard.estimates
    away = np.linalg.norm(points(estimates)[:, None] - points(vehicles)[:, :, None], axis=-1)
    nearest = np.where(estimates["fixed"][:, None], away, np.inf).argmin(axis=2)
    return circle(settings, steps, vehicles, np.take_along_axis(estimates, nearest, axis=1))


def assign_orbit(settings: TrackingSettings, steps: Array, onboard: Onboard) -> Array:
    """Each vehicle circles its assigned estimate, and keeps clear."""
    vehicles, estimates = onboard.vehicles, onboard.estimates
    centres = np.take_along_axis(estimates, onboard.assigned, axis=1)
    rudders = circle(settings, steps, vehicles, centres)
    return keep_clear(settings, vehicles, estimates, rudders)


def keep_clear(
    settings: TrackingSettings, vehicles: Array, estimates: Array, rudders: Array
) -> Array:
    """Turn hard away from a teammate, or an estimate, that is about to come too near."""
    # Complex numbers here are points in each vehicle's frame, [world, vehicle, obstacle].
    place, bow = vehicles["x"] + 1j * vehicles["y"], np.exp(1j * vehicles["heading"])
    places = np.concatenate([place, estimates["x"] + 1j * estimates["y"]], axis=1)
    velocities = np.concatenate(
        [settings.vehicle_speed * bow, estimates["vx"] + 1j * estimates["vy"]], axis=1
    )
    offset = (places[:, None] - place[..., None]) / bow[..., None]
    closing = velocities[:, None] / bow[..., None] - settings.vehicle_speed

    soonest = -(offset * closing.conj()).real / (abs(closing) ** 2 + 1e-9)
    passing = offset + closing * np.clip(soonest, 0, LOOK_AHEAD * settings.step_seconds)
    clearance = np.repeat(
        [settings.vehicle_clearance, settings.target_clearance], [settings.agents, settings.targets]
    )
    room = abs(passing) - clearance
    room[:, range(settings.agents), range(settings.agents)] = np.inf
    room[..., settings.agents :] += np.where(estimates["fixed"], 0, np.inf)[:, None]

    worst = np.take_along_axis(passing, room.argmin(axis=2, keepdims=True), axis=2)[..., 0]
    return np.where(room.min(axis=2) < MARGIN, np.where(worst.imag > 0, -1.0, 1.0), rudders)


def circle(settings: TrackingSettings, steps: Array, vehicles: Array, centres: Array) -> Array:
    """The rudder that takes each vehicle counter-clockwise round its own estimate."""
    radius = settings.orbit_radius
    x, y = centres["x"] - vehicles["x"], centres["y"] - vehicles["y"]
    away = np.hypot(x, y)
    inward = np.arctan(APPROACH_GAIN * (away - radius) / radius)
    course = np.arctan2(y, x) - np.pi / 2 + inward
    # A chord of the circle leads its tangent by half the angle that it spans.
    lead = settings.vehicle_speed * settings.step_seconds / 2 * np.cos(inward)
    turn = wrap(course - vehicles["heading"]) + lead / np.maximum(away, radius)
    opening = (steps[:, None] < OPENING_STEPS) | ~centres["fixed"] | (away == 0)
    return np.where(opening, 1.0, np.clip(turn / settings.max_turn, -1, 1))


def wrap(angle: Array) -> Array:
    return (angle + np.pi) % (2 * np.pi) - np.pi


POLICIES = {"constant": constant, "orbit": orbit, "assign-orbit": assign_orbit}
