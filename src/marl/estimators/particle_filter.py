"""A bootstrap particle filter over a target's position and velocity."""

import math
from typing import NamedTuple

import numpy as np

from marl.core.kernel import kernel
from marl.core.plane import distance, planar_range
from marl.core.random import integer, normal, uniform
from marl.core.records import Record, borrowed, fields, record_type
from marl.core.sharing import shared
from marl.core.spaces import Array
from marl.estimators.estimator import OUTLIER_SPAN, Estimator
from marl.estimators.settings import FilterSettings

PARTICLE = record_type("x y vx vy weight")
ROOT_3 = math.sqrt(3)  # a uniform draw within ± this has a variance of 1


class Memory(NamedTuple):
    assumptions: Array
    random: Array
    clouds: Array
    estimates: Array


class ParticleFilter(Estimator):
    def __init__(self, settings: FilterSettings, worlds: int, targets: int) -> None:
        super().__init__(settings, worlds, targets)
        clouds = np.zeros((worlds, targets, settings.particles), PARTICLE)
        self.memory = Memory(self.assumptions, self.random, clouds, self.estimates)

    def update(self, which: Array, pings: Array, seconds: float) -> None:
        update(len(which), self.memory, which, pings, float(seconds))

    def state(self) -> dict[str, Array]:
        return super().state() | fields(particles=self.memory.clouds)


@shared
def update(world: int, memory: Memory, which: Array, pings: Array, seconds: float) -> None:
    memory = borrowed(memory)
    assumed, random = memory.assumptions[0], memory.random
    _, targets, vehicles = pings.shape
    for target in range(targets if which[world] else 0):
        cloud, estimate = memory.clouds[world, target], memory.estimates[world, target]
        if estimate.fixed:
            predict(cloud, assumed, seconds, random, world)
        ranges = estimate.ranges
        for vehicle in range(vehicles):
            ping = pings[world, target, vehicle]
            if math.isnan(ping.slant):
                continue
            if estimate.fixed:
                weigh(cloud, assumed, ping)
            else:
                spread_on_ring(cloud, assumed, ping, random, world)
            estimate.fixed = True
            estimate.ranges += 1
        if estimate.fixed:
            summarise(cloud, estimate)
        if estimate.ranges > max(ranges, 1):
            resample(cloud, np.empty_like(cloud), random, world)
            reseed(cloud, assumed, estimate, random, world)


@kernel
def range_error(assumed: Record, ping: Record) -> float:
    """The particles carry no scale factor, so its doubt widens every range instead."""
    return math.sqrt(assumed.range_noise**2 + (assumed.scale_error * ping.slant) ** 2)


@kernel
def spread_on_ring(cloud: Array, assumed: Record, ping: Record, random: Array, world: int) -> None:
    for index in range(len(cloud)):
        particle, bearing = cloud[index], math.tau * index / len(cloud)
        slant = ping.slant + range_error(assumed, ping) * normal(random, world)
        radius = planar_range(slant, ping.depth)
        particle.x = ping.x + radius * math.cos(bearing)
        particle.y = ping.y + radius * math.sin(bearing)
        particle.vx = assumed.speed * normal(random, world)
        particle.vy = assumed.speed * normal(random, world)
        particle.weight = 1 / len(cloud)


@kernel
def predict(cloud: Array, assumed: Record, seconds: float, random: Array, world: int) -> None:
    """The noise is uniform: far cheaper to draw, and near normal once a few steps add up."""
    shift = ROOT_3 * assumed.particle_position_noise * math.sqrt(seconds)
    swerve = ROOT_3 * assumed.particle_velocity_noise * math.sqrt(seconds)
    for particle in cloud:
        particle.vx += uniform(random, world, -swerve, swerve)
        particle.vy += uniform(random, world, -swerve, swerve)
        particle.x += seconds * particle.vx + uniform(random, world, -shift, shift)
        particle.y += seconds * particle.vy + uniform(random, world, -shift, shift)


@kernel
def weigh(cloud: Array, assumed: Record, ping: Record) -> None:
    error = range_error(assumed, ping)
    peak = (1 - assumed.outlier_rate) / (math.sqrt(math.tau) * error)
    as_outlier = assumed.outlier_rate / OUTLIER_SPAN
    total = 0.0
    for particle in cloud:
        innovation = ping.slant - math.sqrt(distance(particle, ping) ** 2 + ping.depth**2)
        particle.weight *= peak * math.exp(-0.5 * (innovation / error) ** 2) + as_outlier
        total += particle.weight
    for particle in cloud:
        particle.weight /= total


@kernel
def summarise(cloud: Array, estimate: Record) -> None:
    x = y = vx = vy = 0.0
    for particle in cloud:
        x, y = x + particle.weight * particle.x, y + particle.weight * particle.y
        vx, vy = vx + particle.weight * particle.vx, vy + particle.weight * particle.vy
    var_x = var_y = cov_xy = 0.0
    for particle in cloud:
        var_x += particle.weight * (particle.x - x) ** 2
        var_y += particle.weight * (particle.y - y) ** 2
        cov_xy += particle.weight * (particle.x - x) * (particle.y - y)
    estimate.x, estimate.y, estimate.vx, estimate.vy = x, y, vx, vy
    estimate.var_x, estimate.var_y, estimate.cov_xy = var_x, var_y, cov_xy


@kernel
def resample(cloud: Array, spare: Array, random: Array, world: int) -> None:
    """Systematic resampling: one draw places evenly spaced marks along the summed weights."""
    count = len(cloud)
    for index in range(count):
        spare[index] = cloud[index]
    offset = uniform(random, world, 0.0, 1.0)
    source, reached = 0, spare[0].weight
    for index in range(count):
        while reached * count < index + offset and source < count - 1:
            source += 1
            reached += spare[source].weight
        cloud[index] = spare[source]
        cloud[index].weight = 1 / count


@kernel
def reseed(cloud: Array, assumed: Record, estimate: Record, random: Array, world: int) -> None:
    """Scatter a few particles round the estimate, so that a cloud gone astray can recover."""
    for _ in range(int(assumed.reseed_share * len(cloud))):
        particle = cloud[integer(random, world, len(cloud))]
        particle.x = estimate.x + assumed.reseed_spread * normal(random, world)
        particle.y = estimate.y + assumed.reseed_spread * normal(random, world)
        particle.vx = assumed.speed * normal(random, world)
        particle.vy = assumed.speed * normal(random, world)
