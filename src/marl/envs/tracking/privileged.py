"""The true state that a critic may see in training, under `algorithm.privileged`."""

import math

from marl.core.kernel import kernel
from marl.core.plane import distance
from marl.core.records import Record
from marl.core.spaces import Array
from marl.envs.tracking.scoring import seat
from marl.envs.tracking.truth import Truth
from marl.onboard.minds import Minds
from marl.onboard.observation import FAR, NEAR, nearness, see_place, turned

SIZE = 16
SMALL_ERROR = 20.0  # metres


@kernel
def reveal(truth: Truth, minds: Minds, which: Array, out: Array) -> None:
    """For each vehicle: its target, its estimate's error, the rest of the fleet, and the sea."""
    vehicles, targets, estimates = truth.vehicles, truth.targets, minds.estimates
    for world in range(len(which)):
        rules, sea = truth.rules[world], truth.seas[world]
        for index in range(rules.agents if which[world] else 0):
            mind, place = seat(rules, world, index)
            own = minds.assigned[mind, place]
            vehicle, row = vehicles[world, index], out[world, index]
            target, estimate = targets[world, own], estimates[mind, own]
            see_place(row, 0, vehicle, target.x, target.y)
            row[4], row[5] = turned(vehicle, target.vx, target.vy)
            row[6] = target.depth / NEAR
            miss = error(estimate, target)
            row[7] = SMALL_ERROR / (SMALL_ERROR + miss)
            row[8] = min(miss / FAR, 1.0)

            to_teammate, others_known = math.inf, 0.0
            for other in range(rules.agents):
                if other != index:
                    to_teammate = min(to_teammate, distance(vehicle, vehicles[world, other]))
            for other in range(rules.targets):
                if other != own:
                    miss = error(estimates[mind, other], targets[world, other])
                    others_known += SMALL_ERROR / (SMALL_ERROR + miss) / (rules.targets - 1)
            row[9], row[10] = nearness(to_teammate) if rules.agents > 1 else 0.0, others_known

            row[11], row[12] = turned(vehicle, sea.current_x, sea.current_y)
            row[13] = (rules.range_noise + rules.range_jitter) / 10
            row[14] = rules.outlier_rate + rules.echo_rate + rules.bounce_rate + rules.false_rate
            row[15] = rules.range_loss + rules.dropout_rate


@kernel
def error(estimate: Record, target: Record) -> float:
    return distance(estimate, target) if estimate.fixed else FAR
