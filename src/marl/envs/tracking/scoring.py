"""The team's reward and each episode's metrics. Both use the truth."""

import math
from typing import NamedTuple

import numpy as np

from marl.core.kernel import kernel
from marl.core.plane import distance, points
from marl.core.records import Record, as_record, fields, record_type
from marl.core.spaces import Array, View
from marl.envs.tracking.conditions import at_lowest
from marl.envs.tracking.fence_watch import FenceWatch
from marl.envs.tracking.settings import ShapingSettings, TrackingSettings
from marl.envs.tracking.truth import Truth
from marl.estimators.estimator import REGION_95
from marl.onboard.hazard import RUDDERS
from marl.onboard.minds import Minds
from marl.onboard.observation import ADVICE

# Where a vehicle last had a target within the range limit. (Fields of just `x y` would make
# Numba take every other record for a subtype of this one, and warn.)
ANCHOR = record_type("last_x last_y")
TALLY = record_type("error squared_error covered bound")  # sums over an episode's last steps
OUTCOME = record_type(
    "success error_m lost collision collision_target collision_vehicle out_of_world"
    " rms_error_m bound_m coverage"
)


class Ledger(NamedTuple):
    """Each array after the first three is [world, ...]."""

    rules: Array  # one record
    estimates: Array  # these two are those of `Minds`
    assigned: Array
    anchors: Array  # [vehicle]
    charges: Array  # [vehicle]: the hints' price for its latest rudder
    earnings: Array  # [vehicle]: its part of the team's reward
    bounds: Array  # [target]: see `bound`
    tallies: Array  # [target]
    errors: Array  # [target]: its part in `error_m`
    outcomes: Array


class Scorer:
    def __init__(
        self, settings: TrackingSettings, minds: Minds, bounds: Array, training: bool
    ) -> None:
        worlds, scored = len(bounds), min(settings.error_steps, settings.episode_steps)
        shaping = settings.shaping if training else ShapingSettings()
        if not settings.is_advised:
            shaping = shaping.model_copy(update={"advice_cost": 0.0})
        self.charging = bool(shaping.risk_cost or shaping.advice_cost)
        self.ledger = ledger = Ledger(
            rules=as_record(at_lowest(settings), settings.reward, shaping, scored_steps=scored),
            estimates=minds.estimates,
            assigned=minds.assigned,
            anchors=np.zeros((worlds, settings.agents), ANCHOR),
            charges=np.zeros((worlds, settings.agents)),
            earnings=np.zeros((worlds, settings.agents)),
            bounds=bounds,
            tallies=np.zeros(bounds.shape, TALLY),
            errors=np.zeros(bounds.shape),
            outcomes=np.zeros(worlds, OUTCOME),
        )
        self.metrics = {name: ledger.outcomes[name] for name in OUTCOME.names or ()}
        for target in range(settings.targets if settings.targets > 1 else 0):
            self.metrics[f"target_error_m/{target}"] = ledger.errors[:, target]
        self.fence = None
        if settings.fence:
            self.fence = FenceWatch(settings.fence, worlds, settings.agents)
            self.metrics["left_fence"] = self.fence.metric

    def restart(self, which: Array, vehicles: Array) -> None:
        restart(self.ledger, which, vehicles)
        if self.fence:
            self.fence.restart(which, vehicles)

    def charge(self, rudders: Array, risks: Array, observations: Array) -> None:
        """Before a step, price each rudder's needless risk, and its departure from the advice."""
        if self.charging:
            risks = risks.reshape(*self.ledger.charges.shape, -1)
            charge(self.ledger, rudders, risks, observations)

    def score(self, truth: Truth, view: View, done: Array) -> None:
        """Write the step's reward and endings, and the metrics of the episodes that end."""
        score(self.ledger, truth, view.reward, view.terminated, done)
        if self.fence:
            self.fence.update(truth.vehicles)

    def state(self) -> dict[str, Array]:
        fence = self.fence.state() if self.fence else {}
        return fields(anchors=self.ledger.anchors, tallies=self.ledger.tallies) | fence


@kernel
def score(ledger: Ledger, truth: Truth, rewards: Array, terminated: Array, done: Array) -> None:
    score_vehicles(ledger, truth)
    score_targets(ledger, truth)
    pay(ledger, rewards)
    finish(ledger, truth.seas, terminated, done)


def scored_estimates(truth: Truth, minds: Minds) -> Array:
    """The estimate of each target that counts, [world, target]: its nearest vehicle's.

    With no fix, that vehicle stands in for it. In a shared mind the first vehicle does.
    """
    own = minds.estimates.reshape(len(truth.seas), -1, truth.targets.shape[1])
    places = points(truth.vehicles[:, : own.shape[1]])
    nearest = np.linalg.norm(places[:, :, None] - points(truth.targets)[:, None], axis=-1).argmin(1)
    estimates = np.take_along_axis(own, nearest[:, None], axis=1)[:, 0]
    stand_ins = np.take_along_axis(truth.vehicles, nearest, axis=1)
    for axis in "xy":
        estimates[axis] = np.where(estimates["fixed"], estimates[axis], stand_ins[axis])
    return estimates


@kernel
def restart(ledger: Ledger, which: Array, vehicles: Array) -> None:
    for world in range(len(which)):
        if which[world]:
            for index in range(vehicles.shape[1]):
                anchor, vehicle = ledger.anchors[world, index], vehicles[world, index]
                anchor.last_x, anchor.last_y = vehicle.x, vehicle.y
            for index in range(ledger.tallies.shape[1]):
                tally = ledger.tallies[world, index]
                tally.error = tally.squared_error = tally.covered = tally.bound = 0.0


@kernel
def score_targets(ledger: Ledger, truth: Truth) -> None:
    """Pay for each target's accuracy and closeness, to the nearest vehicle of those that chose it.

    If none did, it is the nearest of all.
    """
    rules, vehicles = ledger.rules[0], truth.vehicles
    for world in range(len(vehicles)):
        for index in range(rules.targets):
            target = truth.targets[world, index]
            nearest, closest, to_owner, owner = math.inf, 0, math.inf, -1
            for vehicle in range(rules.agents):
                away = distance(target, vehicles[world, vehicle])
                if away < nearest:
                    nearest, closest = away, vehicle
                if away < to_owner and ledger.assigned[seat(rules, world, vehicle)] == index:
                    to_owner, owner = away, vehicle
            owner = closest if owner < 0 else owner
            estimate = ledger.estimates[seat(rules, world, closest)[0], index]
            if estimate.fixed:
                error = distance(target, estimate)
            else:
                error = distance(target, vehicles[world, 0 if rules.shared_mind else closest])

            accurate, close = error < rules.error_threshold, nearest < rules.close_distance
            reward = rules.bonus if accurate else rules.slope * (rules.neutral_error - error)
            reward += rules.bonus if close else rules.slope * (rules.neutral_distance - nearest)
            if rules.precision_bonus > 0:
                reward += rules.precision_bonus * math.log(
                    (1 + rules.lost_error) / (1 + min(error, rules.lost_error))
                )
            ledger.earnings[world, owner] += reward

            if truth.seas[world].step > rules.episode_steps - rules.scored_steps:
                tally = ledger.tallies[world, index]
                tally.error += error
                tally.squared_error += error**2
                tally.covered += covers(estimate, target)
                tally.bound += ledger.bounds[world, index]


@kernel
def seat(rules: Record, world: int, vehicle: int) -> tuple[int, int]:
    """The mind that steers a vehicle, and the vehicle's place in that mind's picture."""
    return (world, vehicle) if rules.shared_mind else (world * rules.agents + vehicle, 0)


@kernel
def pay(ledger: Ledger, rewards: Array) -> None:
    """Whatever `own_credit` is, the vehicles' mean reward is the team's."""
    rules = ledger.rules[0]
    for world in range(len(ledger.earnings)):
        team = 0.0
        for vehicle in range(rules.agents):
            team += ledger.earnings[world, vehicle]
        for vehicle in range(rules.agents):
            own = rules.agents * ledger.earnings[world, vehicle]
            rewards[world, vehicle] = team + rules.own_credit * (own - team)


@kernel
def covers(estimate: Record, target: Record) -> bool:
    """Whether the target lies in the estimate's 95% ellipse."""
    x, y = target.x - estimate.x, target.y - estimate.y
    det = estimate.var_x * estimate.var_y - estimate.cov_xy**2
    scaled = estimate.var_y * x * x - 2 * estimate.cov_xy * x * y + estimate.var_x * y * y
    return bool(scaled < REGION_95 * det)


@kernel
def charge(ledger: Ledger, rudders: Array, risks: Array, seen: Array) -> None:
    """A rudder between two of the courses runs a share of the danger of each."""
    rules, charges = ledger.rules[0], ledger.charges
    for world, index in np.ndindex(charges.shape):
        rudder, chosen, safest = min(max(rudders[world, index, 0], -1.0), 1.0), 0.0, math.inf
        for course in range(len(RUDDERS)):
            danger = math.sqrt(risks[world, index, course])
            chosen += danger * max(1 - abs(rudder - RUDDERS[course]), 0.0)
            safest = min(safest, danger)
        charges[world, index] = rules.risk_cost * (chosen - safest)
        if rules.advice_cost:
            departure = np.float32(rudder) - seen[world, index, ADVICE]
            charges[world, index] += np.float32(rules.advice_cost) * (departure * departure)


@kernel
def score_vehicles(ledger: Ledger, truth: Truth) -> None:
    """Set earnings to the penalties for straying and colliding, and note which happened."""
    rules, vehicles = ledger.rules[0], truth.vehicles
    for world in range(len(vehicles)):
        outcome, range_limit = ledger.outcomes[world], truth.rules[world].range_limit
        outcome.out_of_world = outcome.collision_target = outcome.collision_vehicle = 0.0
        for index in range(rules.agents):
            vehicle, anchor = vehicles[world, index], ledger.anchors[world, index]
            to_target = to_vehicle = math.inf
            for target in range(rules.targets):
                to_target = min(to_target, distance(vehicle, truth.targets[world, target]))
            for other in range(rules.agents):
                if other != index:
                    to_vehicle = min(to_vehicle, distance(vehicle, vehicles[world, other]))

            penalty = -ledger.charges[world, index]
            strayed = math.sqrt((vehicle.x - anchor.last_x) ** 2 + (vehicle.y - anchor.last_y) ** 2)
            if to_target <= range_limit:
                anchor.last_x, anchor.last_y = vehicle.x, vehicle.y
            elif strayed <= rules.stray_limits * range_limit:
                penalty += rules.out_of_range
            else:
                penalty += rules.out_of_world
                outcome.out_of_world = 1.0
            if to_target < rules.target_clearance:
                penalty += rules.target_collision
                outcome.collision_target = 1.0
            if to_vehicle < rules.vehicle_clearance:
                penalty += rules.vehicle_collision
                outcome.collision_vehicle = 1.0
            ledger.earnings[world, index] = penalty
        outcome.collision = max(outcome.collision_target, outcome.collision_vehicle)


@kernel
def finish(ledger: Ledger, seas: Array, terminated: Array, done: Array) -> None:
    """Decide which episodes end, and give them their error metrics."""
    rules = ledger.rules[0]
    for world in range(len(seas)):
        outcome = ledger.outcomes[world]
        failed = outcome.collision > 0 or outcome.out_of_world > 0
        for vehicle in range(rules.agents):
            terminated[world, vehicle] = failed
        done[world] = failed or seas[world].step >= rules.episode_steps
        if failed:
            outcome.error_m = outcome.rms_error_m = outcome.bound_m = outcome.coverage = math.nan
            ledger.errors[world], outcome.success = math.nan, 0.0
            outcome.lost = 1.0 if outcome.out_of_world else math.nan
        elif done[world]:
            error = squared_error = bound = covered = held = 0.0
            for index in range(rules.targets):
                tally = ledger.tallies[world, index]
                error += tally.error
                ledger.errors[world, index] = tally.error / rules.scored_steps
                if tally.error <= rules.lost_error * rules.scored_steps:
                    held += 1
                    squared_error += tally.squared_error
                    bound += tally.bound
                    covered += tally.covered
            outcome.error_m = error / (rules.targets * rules.scored_steps)
            outcome.lost = 1 - held / rules.targets
            outcome.success = held == rules.targets
            samples = held * rules.scored_steps  # with every target lost, these three are NaN
            outcome.rms_error_m = math.sqrt(squared_error / samples)
            outcome.bound_m = math.sqrt(bound / samples)
            outcome.coverage = covered / samples
