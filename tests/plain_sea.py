"""A small sea in plain Python, which shares no code with the simulator.

Places and velocities are complex numbers. Run this file for a table of every effect:

    python tests/plain_sea.py                       # an estimator, steering a plain circle
    python tests/plain_sea.py --policy policy.onnx  # an exported policy, through marl.Pilot
"""

import argparse
import cmath
import json
import math
import random
import statistics
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

import marl
from marl.estimators.estimator import PING
from marl.estimators.registry import ESTIMATORS, make_estimator
from marl.estimators.settings import FilterSettings

STEP = 30.0
LOST = 50.0  # a mean error above this, in metres, over an episode's second half


@dataclass(frozen=True)
class Conditions:
    """The defaults are a calm sea. Pairs are intervals, and each episode draws from them."""

    steps: int = 200
    boat: float = 1.0  # its speed
    max_turn: float = 0.3
    current: float = 0.2
    range_limit: float = 900.0
    start: tuple = (50.0, 800.0)
    depth: tuple = (15.0, 300.0)
    speed: tuple = (0.2, 0.5)
    motion: str = "turning"  # or still, stop_go, wander, jitter
    leg_steps: tuple = (30, 80)
    turn: tuple = (0.0, math.pi / 2)
    noise: float = 10.0
    noise_growth: float = 0.0  # more noise, as a share of the range
    scale: tuple = (0.99, 1.01)
    offset: float = 0.0
    loss: float = 0.2
    echoes: float = 0.02  # the chance that a run starts
    echo_run: int = 1
    steady_echoes: bool = False  # a run keeps one excess
    bounces: float = 0.0
    altitude: float = 30.0
    false: float = 0.0
    depth_error: float | None = 0.0  # None: no depth is given
    # How the depth leaves the one given, in metres:
    sink: float = 0.0  # steadily, over the episode
    depth_walk: float = 0.0  # at random, in each step
    dive: float = 0.0  # down and back up, twice in an episode
    yo_yo: float = 0.0  # in place of all that, between 10 and 200 m at this speed
    late: bool = False
    late_is_told: bool = True
    repeats: bool = False
    silence: int = 0  # steps without a range, from the middle of the episode
    gps_noise: float = 0.0
    compass_bias: float = 0.0
    turn_lag: bool = False


EFFECTS = {
    "none": {},
    "runs of echoes": {"echoes": 0.03, "echo_run": 5},
    "runs of equal echoes": {"echoes": 0.03, "echo_run": 5, "steady_echoes": True},
    "seabed bounces": {"bounces": 0.3},
    "independent echoes": {"echoes": 0.15},
    "false detections": {"false": 0.05},
    "depth too shallow": {"depth_error": -50.0},
    "depth too deep": {"depth_error": 50.0},
    "no depth": {"depth_error": None},
    "sinking": {"sink": 50.0},
    "wandering depth": {"depth_walk": 1.0},
    "diving": {"dive": 50.0},
    "yo-yo": {"yo_yo": 0.3, "depth_error": None},
    "yo-yo from a fast boat": {
        "yo_yo": 0.3,
        "depth_error": None,
        "speed": (1.0, 1.0),
        "boat": 3.0,
        "max_turn": 0.9,
    },
    "offset and scale": {"offset": 10.0, "scale": (1.015, 1.03)},
    "noise grows with range": {"noise_growth": 0.02},
    "still": {"motion": "still"},
    "stop and go": {"motion": "stop_go"},
    "wander": {"motion": "wander"},
    "jitter": {"motion": "jitter"},
    "late ranges": {"late": True},
    "late and not told": {"late": True, "late_is_told": False},
    "repeated ranges": {"repeats": True},
    "ten minutes of silence": {"silence": 20},
    "poor navigation": {"gps_noise": 3.0, "compass_bias": math.radians(10), "turn_lag": True},
    "many at once": {
        "echoes": 0.02,
        "echo_run": 5,
        "bounces": 0.15,
        "false": 0.01,
        "depth_error": 30.0,
        "dive": 20.0,
        "motion": "stop_go",
        "late": True,
        "repeats": True,
        "gps_noise": 2.0,
    },
    "fast and twisting": {
        "speed": (0.5, 0.7),
        "leg_steps": (10, 50),
        "turn": (0.35, 0.9),
        "depth": (5.0, 20.0),
        "max_turn": 1.45,
        "current": 0.0,
        "range_limit": 1500.0,
        "start": (30.0, 500.0),
        "loss": 0.1,
        "echoes": 0.0,
        "scale": (1.0, 1.0),
    },
}


class Reading(NamedTuple):
    """All that the vehicle is told at one step."""

    time: float
    position: complex
    heading: float
    depth: float | None
    slant: float | None
    range_time: float


class Sea:
    """One episode. Call `read`, then `steer`, once for each step."""

    def __init__(self, conditions, seed):
        self.conditions, self.step = conditions, 0
        # Apart, so that the target does the same under every effect and policy.
        self.acoustics, self.fate = random.Random(f"sound {seed}"), random.Random(f"fate {seed}")
        uniform = self.fate.uniform
        self.vehicle, self.heading, self.turning = 0j, uniform(0, math.tau), 0.0
        self.current = cmath.rect(uniform(0, conditions.current), uniform(0, math.tau))
        self.target = cmath.rect(uniform(*conditions.start), uniform(0, math.tau))
        self.velocity = cmath.rect(uniform(*conditions.speed), uniform(0, math.tau))
        self.first_depth, self.scale = uniform(*conditions.depth), uniform(*conditions.scale)
        self.leg, self.moving = self.fate.randint(*conditions.leg_steps), True
        self.echoes_left, self.excess, self.sunk = 0, 0.0, 0.0
        self.delayed = self.last = None

    @property
    def depth(self):
        if speed := self.conditions.yo_yo:
            return 10 + abs((2 * self.first_depth + speed * STEP * self.step) % 380 - 190)
        return abs(
            self.first_depth + self.sunk + self.conditions.dive * math.sin(self.step / 30) ** 2
        )

    def read(self):
        rules, gauss, time = self.conditions, self.acoustics.gauss, STEP * self.step
        slant = self._range()
        if rules.late:
            slant, self.delayed = self.delayed, slant
        if rules.repeats:
            slant = self.last = self.last if slant is None else slant
        depth = rules.depth_error
        return Reading(
            time,
            self.vehicle + complex(gauss(0, rules.gps_noise), gauss(0, rules.gps_noise)),
            self.heading + rules.compass_bias,
            None if depth is None else max(self.first_depth + depth, 0.0),
            slant,
            time - STEP * (rules.late and rules.late_is_told),
        )

    def _range(self):
        rules, chance = self.conditions, self.acoustics
        away = abs(self.target - self.vehicle)
        image = 2 * rules.altitude * (chance.random() < rules.bounces)
        slant = self.scale * math.hypot(away, self.depth + image) + rules.offset
        slant += chance.gauss(0, rules.noise + rules.noise_growth * slant)
        if not self.echoes_left and chance.random() < rules.echoes:
            self.echoes_left, self.excess = rules.echo_run, chance.uniform(30, 300)
        if self.echoes_left:
            self.echoes_left -= 1
            slant += self.excess if rules.steady_echoes else chance.uniform(30, 300)
        if chance.random() < rules.false:
            slant = chance.uniform(0, rules.range_limit)
        silent = 0 <= self.step - rules.steps // 2 < rules.silence
        lost = chance.random() < rules.loss
        return None if lost or silent or away > rules.range_limit else abs(slant)

    def steer(self, heading):
        """Turn towards a heading by the compass, as far as the vehicle can, and let a step pass."""
        rules = self.conditions
        wanted = math.remainder(heading - rules.compass_bias - self.heading, math.tau)
        wanted = max(-rules.max_turn, min(rules.max_turn, wanted))
        self.turning += (wanted - self.turning) * (1 - math.exp(-1) if rules.turn_lag else 1)
        self.heading += self.turning
        self.vehicle += STEP * (cmath.rect(rules.boat, self.heading) + self.current)
        self._move_target()
        self.step += 1

    def _move_target(self):
        rules, fate = self.conditions, self.fate
        self.sunk += rules.sink / rules.steps + self.acoustics.gauss(0, rules.depth_walk)
        self.leg -= 1
        if rules.motion == "turning" and self.leg <= 0:
            self.velocity *= cmath.rect(1, fate.choice([-1, 1]) * fate.uniform(*rules.turn))
            self.leg = fate.randint(*rules.leg_steps)
        elif rules.motion == "stop_go" and self.leg <= 0:
            self.velocity *= cmath.rect(1, fate.uniform(0, math.tau))
            self.leg, self.moving = fate.randint(20, 60), not self.moving
        elif rules.motion == "wander":
            self.velocity *= cmath.rect(1, fate.gauss(0, 0.15))
        elif rules.motion == "jitter":
            self.velocity *= cmath.rect(1, fate.uniform(0, math.tau))
        if self.moving and rules.motion != "still":
            self.target += STEP * self.velocity


class Belief(NamedTuple):
    place: complex
    var_x: float
    var_y: float
    cov_xy: float

    def holds(self, truth):
        """Whether a place is inside the 95% ellipse."""
        x, y = (truth - self.place).real, (truth - self.place).imag
        scaled = self.var_y * x * x - 2 * self.cov_xy * x * y + self.var_x * y * y
        return scaled <= -2 * math.log(0.05) * (self.var_x * self.var_y - self.cov_xy**2)


class Circles:
    """Vehicles that each steer a plain circle round an estimator's estimate."""

    def __init__(self, count, estimator="mixture_kalman", radius=200.0, **assumptions):
        self.estimator = make_estimator(estimator, FilterSettings(**assumptions), count, 1)
        self.radius, self.places = radius, {}

    def __call__(self, readings):
        """A heading and a belief (or None) for each reading."""
        time = readings[0].time
        self.places[time] = [reading.position for reading in readings]
        pings = []
        for index, reading in enumerate(readings):
            place = self.places.get(reading.range_time, self.places[time])[index]
            depth, slant = (math.nan if x is None else x for x in (reading.depth, reading.slant))
            pings.append((place.real, place.imag, depth, slant, time - reading.range_time, 0))
        everywhere = np.ones(len(readings), bool)
        self.estimator.update(everywhere, np.array(pings, PING).reshape(-1, 1, 1), STEP)
        names = ["fixed", "x", "y", "vx", "vy", "var_x", "var_y", "cov_xy"]
        answers = []
        for reading, (fixed, x, y, vx, vy, *spread) in zip(
            readings, self.estimator.estimates[names][:, 0].tolist(), strict=True
        ):
            if fixed:
                heading = self._circle(complex(x, y) - reading.position, complex(vx, vy))
                answers.append((heading, Belief(complex(x, y), *spread)))
            else:
                answers.append((reading.heading + 0.15, None))
        return answers

    def _circle(self, towards, velocity):
        """The heading whose velocity, less the target's, runs along the circle or towards it."""
        aside = math.pi / 2 - math.atan(2 * (abs(towards) / self.radius - 1))
        along = cmath.rect(1, cmath.phase(towards) - aside)
        across = max(-0.8, min(0.8, (velocity / along).imag))
        return cmath.phase(along) + math.asin(across)


class Pilots:
    """Vehicles that each fly an exported policy."""

    def __init__(self, count, policy):
        self.pilots = [marl.Pilot(policy) for _ in range(count)]

    def __call__(self, readings):
        answers = []
        for pilot, reading in zip(self.pilots, readings, strict=True):
            time, position, heading, depth, slant, range_time = reading
            late = {"range_time": range_time} if slant is not None and range_time < time else {}
            place = position.real, position.imag
            command = pilot.step(time, place, heading, depth, slant, **late)
            belief = None
            if command.estimate is not None:
                (var_x, cov_xy), (_, var_y) = command.covariance.tolist()
                belief = Belief(complex(*command.estimate), var_x, var_y, cov_xy)
            answers.append((command.heading, belief))
        return answers


class Score(NamedTuple):
    lost: float  # the share of episodes
    error: float  # the median over episodes of the second half's mean
    covered: float  # the share of the second half's steps with the truth inside the 95% ellipse


def fly(conditions, crew, seeds):
    """Each episode's mean error and coverage in its second half, under `Circles` or `Pilots`."""
    seas = [Sea(conditions, seed) for seed in seeds]
    errors, covered = [[] for _ in seas], [[] for _ in seas]
    for step in range(conditions.steps):
        answers = crew([sea.read() for sea in seas])
        for index, (sea, (heading, belief)) in enumerate(zip(seas, answers, strict=True)):
            if step >= conditions.steps // 2:
                errors[index].append(abs(sea.target - (belief.place if belief else sea.vehicle)))
                covered[index].append(bool(belief) and belief.holds(sea.target))
            sea.steer(heading)
    return [statistics.fmean(row) for row in errors], [statistics.fmean(row) for row in covered]


def score(conditions, crew, seeds):
    errors, covered = fly(conditions, crew, seeds)
    lost = statistics.fmean(not error <= LOST for error in errors)
    return Score(lost, statistics.median(errors), statistics.fmean(covered))


def under(effect, **changes):
    return replace(Conditions(), **EFFECTS[effect] | changes)


def main():
    parser = argparse.ArgumentParser(
        description="Score an estimator or a policy under each effect."
    )
    parser.add_argument("effects", nargs="*", metavar="EFFECT", help="by default, all of them")
    parser.add_argument("--policy", help="a file from `marl export`, to fly in place of a circle")
    parser.add_argument("--estimator", choices=ESTIMATORS, default="mixture_kalman")
    parser.add_argument("--filter", type=json.loads, default={}, help="its settings, as JSON")
    parser.add_argument("--noise", type=float, nargs="+", default=[10, 1], help="in metres")
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0, help="the first; tune from 100 up")
    given = parser.parse_args()
    if unknown := set(given.effects) - set(EFFECTS):
        parser.error(f"no such effect: {', '.join(unknown)}. There are: {', '.join(EFFECTS)}")

    seeds = range(given.seed, given.seed + given.episodes)
    print("| Effect |", *(f"{noise:g} m: lost | error | inside |" for noise in given.noise))
    print("|---|" + "---:|" * 3 * len(given.noise))
    for effect in given.effects or EFFECTS:
        cells = []
        for noise in given.noise:
            if given.policy:
                crew = Pilots(len(seeds), given.policy)
            else:
                crew = Circles(len(seeds), given.estimator, **given.filter)
            result = score(under(effect, noise=noise), crew, seeds)
            cells.append(f"{result.lost:.0%} | {result.error:.1f} | {result.covered:.0%} |")
        print(f"| {effect.capitalize()} |", *cells, flush=True)


if __name__ == "__main__":
    main()
