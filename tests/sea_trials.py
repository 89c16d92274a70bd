"""A Pilot's bad days in the plain sea: a silent tag, a clock that jumps, and a strong current.

    python tests/sea_trials.py silence|clock|fence POLICY.onnx [--runs 40] [--seed 0]

The fence's trials take a policy exported with `env.vehicle_speed=0.5`. Tune from seed 100 up.
"""

import argparse
import cmath
import math
import random
import statistics
import warnings
from typing import NamedTuple

from plain_sea import STEP, Belief, Conditions, Sea

import marl

HOUR = round(3600 / STEP)  # in steps
TRACKED = 80  # steps before the trouble begins
TIDE_SECONDS = 44_712


def step(pilot, sea, silent=False, clock=0.0):
    time, place, heading, depth, slant, _ = sea.read()
    slant = None if silent else slant
    command = pilot.step(time + clock, (place.real, place.imag), heading, depth, slant)
    sea.steer(command.heading)
    return command


def tracked(pilot, seed, clock=0.0, **conditions):
    """A sea whose tag has kept a straight course, and has been followed for a while."""
    sea = Sea(Conditions(start=(50, 400), leg_steps=(10**6, 10**6), noise=3, **conditions), seed)
    pilot.reset()
    for _ in range(TRACKED):
        step(pilot, sea, clock=clock)
    return sea


# What a silent tag's velocity is multiplied by, and the share of the silence that passes first.
FATES = {
    "Swims on": (1, 0),
    "Stops at once": (0, 0),
    "Stops halfway": (0, 0.5),
    "Turns 45° at once": (cmath.rect(1, math.pi / 4), 0),
    "Turns 90° at once": (1j, 0),
    "Turns 90° halfway": (1j, 0.5),
    "Turns back at once": (-1, 0),
    "Turns back halfway": (-1, 0.5),
}


class Silence(NamedTuple):
    """Until a range arrives, the vehicle's track is the same whatever the tag does."""

    tag: complex
    velocity: complex
    track: list

    def found(self, fate, steps, within=HOUR, side=1):
        """Whether the tag is in range for three steps, this soon after a silence of `steps`."""
        factor, share = FATES[fate]
        factor, before, heard = factor if side > 0 else factor.conjugate(), share * steps, 0
        for count in range(steps, steps + within):
            tag = self.tag + STEP * self.velocity * (before + factor * (count - before))
            heard += abs(tag - self.track[count]) < Conditions.range_limit
        return heard >= 3


def silence(pilot, seed, steps, **conditions):
    sea = tracked(pilot, seed, **conditions)
    run = Silence(sea.target, sea.velocity * (sea.conditions.motion != "still"), [])
    for _ in range(steps):
        run.track.append(sea.vehicle)
        step(pilot, sea, silent=True)
    return run


def jump(pilot, seed, seconds, passed=0, steps=60):
    """(error, whether inside the 95% ellipse) at each step after the clock jumps by `seconds`.

    Meanwhile the tag swims on for `passed` steps, and the vehicle waits. No estimate gives None.
    """
    sea, scores = tracked(pilot, seed, clock=1.75e9), []
    sea.target += passed * STEP * sea.velocity
    for _ in range(steps):
        truth, command = sea.target, step(pilot, sea, clock=1.75e9 + seconds)
        if command.estimate is None:
            scores.append(None)
        else:
            (var_x, cov_xy), (_, var_y) = command.covariance.tolist()
            belief = Belief(complex(*command.estimate), var_x, var_y, cov_xy)
            scores.append((abs(belief.place - truth), belief.holds(truth)))
    return scores


JUMPS = {
    "None": (0, 0),
    "Forward 55 years": (1.75e9, 0),
    "Back to uptime": (-1.75e9 - 2000, 0),
    "Forward an hour": (3600, 0),
    "Back an hour": (-3600, 0),
    "Forward 10 minutes": (600, 0),
    "Forward a minute": (60, 0),
    "Back a minute": (-60, 0),
    "A true pause of 10 minutes": (600, 20),
}


class Passage(NamedTuple):
    nearest: float  # to the fence, and negative outside it
    left: int | None  # the step
    warnings: list  # (step, text)


def fenced(policy, seed, half, steady=0.0, tide=0.0, speed=0.5, hours=13):
    """A slow vehicle in a square fence, which the tag leaves. A tide begins near slack water."""
    rules = Conditions(current=0.0, speed=(0.05, 0.2), start=(50, 400), gps_noise=2, turn_lag=True)
    sea, draw = Sea(rules, seed), random.Random(f"current {seed}").uniform
    towards, phase = cmath.rect(1, draw(0, math.tau)), draw(-0.5, 0.2)
    sea.velocity = abs(sea.velocity) * towards * cmath.rect(1, draw(-1, 1))
    pilot = marl.Pilot(policy, fence=square(half))
    nearest, left, said = math.inf, None, []
    for count in range(round(hours * HOUR)):
        flow = steady + tide * math.sin(phase + math.tau * count * STEP / TIDE_SECONDS)
        before = sea.vehicle
        with warnings.catch_warnings(record=True, action="always") as caught:
            step(pilot, sea)
        said += [(count, str(warning.message)) for warning in caught]
        sea.vehicle = before + STEP * (cmath.rect(speed, sea.heading) + flow * towards)
        nearest = min(nearest, half - max(abs(sea.vehicle.real), abs(sea.vehicle.imag)))
        if nearest < 0:
            left = count
            break
    return Passage(nearest, left, said)


def square(half):
    return [(-half, -half), (half, -half), (half, half), (-half, half)]


CURRENTS = {
    "Steady 0.15 m/s": {"steady": 0.15, "hours": 5},
    "Steady 0.35 m/s": {"steady": 0.35, "hours": 5},
    "Steady 0.45 m/s": {"steady": 0.45, "hours": 5},
    "Tide of 0.45 m/s": {"tide": 0.45},
    "Tide of 0.6 m/s": {"tide": 0.6},
    "The same, in a fence of 1 km": {"tide": 0.6, "half": 500},
    "Steady 0.6 m/s": {"steady": 0.6},
}


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def report_silence(policy, seeds):
    pilot, minutes = marl.Pilot(policy), (30, 60, 90, 120)
    runs = [silence(pilot, seed, 4 * HOUR) for seed in seeds]
    row("Found within 1 h (2 h) of a silence of", *(f"{x} min" for x in minutes))
    for fate in FATES:
        shares = [
            [
                statistics.fmean(
                    run.found(fate, 2 * x, within, side) for run in runs for side in (1, -1)
                )
                for within in (HOUR, 2 * HOUR)
            ]
            for x in minutes
        ]
        row(fate, *(f"{soon:.0%} ({late:.0%})" for soon, late in shares))
    still = [silence(pilot, seed, 6 * HOUR, motion="still") for seed in seeds]
    farthest = max(abs(place - run.tag) for run in still for place in run.track)
    print(f"A still tag, dead for six hours, was at most {farthest:.0f} m away.")


def report_clock(policy, seeds):
    pilot = marl.Pilot(policy)
    row(
        "Jump", "Refused", "Inside the ellipse, 10 min", "Median error at 10 min", "30 min", "Worst"
    )
    for name, (seconds, passed) in JUMPS.items():
        runs = []
        for seed in seeds:
            try:
                runs.append(jump(pilot, seed, seconds, passed))
            except marl.UserError:
                continue
        inside = [score[1] for run in runs for score in run[:20] if score] or [0]
        errors = [run[-1][0] if run[-1] else math.inf for run in runs] or [math.nan]
        early = [run[19][0] if run[19] else math.inf for run in runs] or [math.nan]
        figures = [f"{x:.0f} m" for x in (*map(statistics.median, (early, errors)), max(errors))]
        row(name, len(seeds) - len(runs), f"{statistics.fmean(inside):.0%}", *figures)


def report_fence(policy, seeds):
    row("Current", "Left", "Unwarned", "Nearest", "Warned", "Median step", "Other warnings")
    for name, current in CURRENTS.items():
        runs = [fenced(policy, seed, **{"half": 1000} | current) for seed in seeds]
        told = [[at for at, text in run.warnings if "cannot be held" in text] for run in runs]
        left = [bool(steps) for run, steps in zip(runs, told, strict=True) if run.left is not None]
        first = [steps[0] for steps in told if steps]
        other = sum(any("fence" not in text for _, text in run.warnings) for run in runs)
        nearest = f"{max(min(run.nearest for run in runs), 0):.0f} m"
        when = statistics.median(first) if first else ""
        row(name, len(left), left.count(False), nearest, len(first), when, other)


def main():
    reports = {"silence": report_silence, "clock": report_clock, "fence": report_fence}
    parser = argparse.ArgumentParser(description="Put a Pilot through one kind of trouble.")
    parser.add_argument("trial", choices=reports)
    parser.add_argument("policy")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0, help="the first")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    reports[given.trial](given.policy, range(given.seed, given.seed + given.runs))


if __name__ == "__main__":
    main()
