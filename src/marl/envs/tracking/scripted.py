"""Fixed steering rules, as baselines. Like a learner, they use only what is known on board."""

import numpy as np

from marl.core.plane import points
from marl.core.spaces import Array
from marl.envs.tracking.settings import TrackingSettings
from marl.navigation.hazard import RUDDERS
from marl.navigation.onboard import Onboard

OPENING_STEPS = 12  # a first hard turn, so that the ranges do not come from one line
APPROACH_GAIN = 2.5  # how sharply a vehicle off its circle turns towards it
TOLERABLE_RISK = 0.01  # how much more risk than the safest course `assign-orbit` accepts


def constant(settings: TrackingSettings, steps: Array, onboard: Onboard) -> Array:
    return np.full(onboard.vehicles.shape, 0.5)


def orbit(settings: TrackingSettings, steps: Array, onboard: Onboard) -> Array:
    """Each vehicle circles the estimate nearest to it."""
    vehicles, estimates = onboard.vehicles, onboard.estimates
    away = np.linalg.norm(points(estimates)[:, None] - points(vehicles)[:, :, None], axis=-1)
    nearest = np.where(estimates["fixed"][:, None], away, np.inf).argmin(axis=2)
    return circle(settings, steps, vehicles, np.take_along_axis(estimates, nearest, axis=1))


def assign_orbit(settings: TrackingSettings, steps: Array, onboard: Onboard) -> Array:
    """Each vehicle circles its assigned estimate, unless another course is clearly safer."""
    centres = np.take_along_axis(onboard.estimates, onboard.assigned, axis=1)
    rudders, risks = circle(settings, steps, onboard.vehicles, centres), onboard.risks
    nearest_course = abs(rudders[..., None] - RUDDERS).argmin(axis=2, keepdims=True)
    needless = np.take_along_axis(risks, nearest_course, axis=2)[..., 0] - risks.min(axis=2)
    return np.where(needless > TOLERABLE_RISK, np.take(RUDDERS, risks.argmin(axis=2)), rudders)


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
