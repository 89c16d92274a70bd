"""The conditions in some logs, as settings of the simulator with intervals round them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from scipy.stats import binomtest

from marl.core.spaces import Array
from marl.logs.estimating import Estimated
from marl.logs.fit import FASTEST, fresh_ranges

ENOUGH = 30  # ranges, or legs of the vehicle's track
SHORTEST_STEP = 10.0  # seconds: an episode of shorter ones would be too long to learn from
COUNTED_IN_STEPS = (
    *("episode_steps", "error_steps", "dropout_steps"),
    *("min_leg_steps", "max_leg_steps", "min_spell_steps", "max_spell_steps"),
)
BOUNCE = 50.0  # metres: a range that is too long by less has come by way of the seabed
CLEAR_NOISE = 5.0  # metres: more noise hides such bounces
WELL_PLACED = 40.0  # metres of doubt, beyond which a track says nothing of the ranges or the target
STILL = 0.06  # m/s
SHORTEST_DIVE = 20.0  # metres
DIVE_SECONDS = 120.0
LEG_SECONDS = 10.0  # shorter legs would show the noise in the position, not the speed


@dataclass(frozen=True)
class Finding:
    """With no `settings`, the logs could not settle it, and `said` is why."""

    name: str
    said: str
    settings: dict[str, Any] = field(default_factory=dict)


def calibrate(targets: Sequence[Estimated], preset: Mapping[str, Any]) -> list[Finding]:
    """`targets` come from fits to whole logs, and `preset` holds the settings to start from."""
    sound = [target for target in targets if is_sound(target)]
    findings = timing([target.rows for target in targets], preset)
    if sound:
        findings += [noise(sound), *outliers(sound), target_speed(sound, preset), *depth(sound)]
    else:
        names = "Range noise", "Echoes", "Seabed bounces", "Target speed", "Target depth", "Dives"
        findings += [
            Finding(x, f"no track is well fixed by {ENOUGH} or more ranges") for x in names
        ]
    return [*findings, *handling([target.rows for target in targets]), reach(sound, preset)]


def is_sound(target: Estimated) -> bool:
    found = target.fit.estimates
    return bool(
        fresh_ranges(target.rows).count() >= ENOUGH
        and np.sqrt(found["var_x"] + found["var_y"]).median() < WELL_PLACED
        and not any("Do not trust" in warning for warning in target.warnings)
    )


def timing(logs: Sequence[pd.DataFrame], preset: Mapping[str, Any]) -> list[Finding]:
    """From the gaps between ranges, so a log need have no row for a ping that was lost."""
    fresh = [rows["time"][fresh_ranges(rows).notna()] for rows in logs]
    gaps = np.concatenate([np.diff(times) for times in fresh])
    gaps = gaps[gaps > 0]
    if len(gaps) < ENOUGH:
        return [Finding(x, f"there are under {ENOUGH} ranges") for x in ("Ping interval", "Losses")]
    interval = float(np.median(gaps[gaps < 1.5 * np.quantile(gaps, 0.1)]))
    pace = step_settings(interval, preset)

    pings = np.maximum(np.round(gaps / interval), 1)
    # A silence is a gap that lone losses would hardly ever leave.
    lone = max(np.mean(pings > 1), 0.05)
    silent = pings > max(math.log(0.02 / len(pings)) / math.log(lone), 8)
    sent, quiet = int(pings[~silent].sum()), int((pings[silent] - 1).sum())
    lost, silence = sent - int((~silent).sum()), quiet / pings.sum()
    repeats = sum(rows["range"].count() for rows in logs) - sum(map(len, fresh))
    repeated = min(repeats / max(lost + quiet, 1), 1)
    losses = {
        "range_loss": share(lost, sent),
        "dropout_rate": rounded(silence / 2, min(silence * 1.5 + 0.02, 0.9)),
        "repeat_rate": rounded(repeated / 2, min(repeated * 1.5, 1)),
    }
    said = (
        f"{lost / sent:.0%} of pings; silent {silence:.0%} of the time; {repeats} ranges repeated"
    )
    return [Finding("Ping interval", f"{interval:.3g} s", pace), Finding("Losses", said, losses)]


def step_settings(interval: float, preset: Mapping[str, Any]) -> dict[str, Any]:
    """A step that fits the pings, with the preset's rate of turn and its lengths of time."""
    every = max(round(interval / preset["step_seconds"]), 1)
    (step,) = rounded(max(interval / every, SHORTEST_STEP))
    settings, ratio = {"step_seconds": step, "range_every": every}, step / preset["step_seconds"]
    if abs(ratio - 1) > 0.05:
        settings["max_turn"] = round(ratio * float(np.mean(preset["max_turn"])), 3)
        settings |= {key: round(np.mean(preset[key]) / ratio) for key in COUNTED_IN_STEPS}
    return settings


def noise(targets: Sequence[Estimated]) -> Finding:
    noises = [target.fit.noise for target in targets]
    slack = 1.2 + 2 / math.sqrt(min(target.rows["range"].count() for target in targets))
    interval = rounded(min(noises) / slack, max(noises) * slack)
    return Finding("Range noise", f"{np.median(noises):.2g} m", {"range_noise": interval})


def outliers(targets: Sequence[Estimated]) -> list[Finding]:
    found = pd.concat(target.fit.estimates.dropna(subset="outlier") for target in targets)
    excess, count = found["residual"].where(found["outlier"] > 0.5, 0).to_numpy(), len(found)
    echo, scatter = excess >= BOUNCE, max(target.fit.noise for target in targets)
    # In a run, an echo follows another of much the same length, or lies between two.
    alike = echo[1:] & echo[:-1] & (abs(np.diff(excess)) < 4 * scatter + 5)
    flanked = np.convolve(echo, np.ones(3), "same") == 3
    in_run = np.r_[alike, False] | np.r_[False, alike] | (np.convolve(flanked, [1] * 3, "same") > 0)
    runs, short = int((np.diff(in_run, prepend=False) & in_run).sum()), int((excess < 0).sum())
    length = max(in_run.sum() / max(runs, 1), 3)
    settings = {
        "outlier_rate": share(int((echo & ~in_run).sum()), count - int(in_run.sum())),
        "echo_rate": share(runs, max(round(count / length), runs)),
        "false_rate": share(min(2 * short, count), count),  # as many again pass for echoes
    }
    said = f"{echo.mean():.0%} of ranges, {in_run.mean():.0%} in runs; {short} ranges too short"
    bounced = int(((excess > 0) & ~echo).sum())
    bounces = f"{bounced / count:.0%} of ranges", {"bounce_rate": share(bounced, count)}
    if scatter > CLEAR_NOISE:
        bounces = "the noise would hide them", {}
    return [Finding("Echoes", said, settings), Finding("Seabed bounces", *bounces)]


def target_speed(targets: Sequence[Estimated], preset: Mapping[str, Any]) -> Finding:
    speeds = [
        np.hypot(target.fit.estimates["vx"], target.fit.estimates["vy"]) for target in targets
    ]
    usual = [float(np.quantile(x, 0.75)) for x in speeds]  # when under way, if it also stops
    if max(usual) < STILL:
        return Finding("Target speed", "still", {"motion": "static"})
    low, high = rounded(0.6 * min(usual), 1.3 * max(usual))
    settings: dict[str, Any] = {"min_target_speed": low, "max_target_speed": high}
    if high > preset["max_target_speed"]:  # the estimator must expect more speed too
        settings["filter"] = {
            "speed": round(preset["filter"].speed * high / preset["max_target_speed"], 2)
        }
    return Finding("Target speed", f"{np.median(usual):.2f} m/s", settings)


def depth(targets: Sequence[Estimated]) -> list[Finding]:
    found = [target.fit.estimates for target in targets]
    usual = pd.DataFrame([x.median() for x in found])
    doubts = np.sqrt(usual["var_depth"])
    if (doubts > 30 + 0.1 * usual["depth"]).any():
        return [
            Finding(x, "the vehicle did not pass near enough") for x in ("Target depth", "Dives")
        ]
    ends = np.array([x["depth"].quantile([0.02, 0.98]) for x in found])
    speeds = [vertical_speed(target) for target in targets]
    spans = zip(speeds, np.diff(ends)[:, 0], doubts, strict=True)
    dives = np.array([speed > STILL / 2 and span > SHORTEST_DIVE + x for speed, span, x in spans])
    slack = doubts + ~dives * 0.2 * usual["depth"]
    # Ranges tell the depth's square, so a doubt in that matters most near the surface.
    tops = np.sqrt(np.maximum(ends[:, 0] ** 2 - dives * 6 * usual["depth"] * doubts, 0))
    low, high = rounded(max((tops - slack).min(), 0), (ends[:, 1] + slack).max())
    depths = {"min_depth": low, "max_depth": high}
    if not dives.any():
        said = f"{usual['depth'].median():.0f} m"
        return [Finding("Target depth", said, depths), Finding("Dives", "none", {"diving": 0})]
    diving = np.compress(dives, speeds)
    settings = {
        "diving": round(float(dives.mean()), 2),
        "dive_speed": rounded(0.6 * diving.min(), 1.4 * diving.max()),
    }
    return [
        Finding("Target depth", f"{ends.min():.0f} to {ends.max():.0f} m", depths),
        Finding("Dives", f"at {np.median(diving):.2f} m/s", settings),
    ]


def vertical_speed(target: Estimated) -> float:
    """When it is not resting, over spells so long that the noise in a logged depth is lost."""
    rows = target.fit.estimates[["depth"]].assign(time=target.rows["time"]).dropna()
    spells = rows.groupby(rows["time"] // DIVE_SECONDS).median()
    speeds = (spells["depth"].diff() / spells["time"].diff()).abs()
    return float(speeds.quantile(0.75)) if len(spells) > 2 else 0.0


def handling(logs: Sequence[pd.DataFrame]) -> list[Finding]:
    """Velocities over the ground lie on a circle, about the current, whose radius is the speed."""
    velocities = np.concatenate([ground_velocities(rows) for rows in logs])
    if len(velocities) < ENOUGH:
        return [Finding(x, "the vehicle hardly moved") for x in ("Vehicle speed", "Current")]
    speed, current = float(np.median(abs(velocities))), 0j
    drift = Finding("Current", "the vehicle kept to too few headings")
    directions = velocities / abs(velocities)
    if max(abs(directions.mean()), abs((directions**2).mean())) < 0.8:
        speed, *axes = least_squares(
            lambda x: abs(velocities - complex(*x[1:])) - x[0],
            [speed, 0, 0],
            loss="soft_l1",
            f_scale=0.05 * speed,
        ).x
        current = complex(*axes)
        most = round(1.5 * abs(current) + 0.05, 2)
        drift = Finding("Current", f"{abs(current):.2f} m/s", {"max_current": most})
    slow, fast = np.quantile(abs(velocities - current), [0.25, 0.75])
    interval = rounded(min(slow, 0.9 * speed), max(fast, 1.1 * speed))
    return [Finding("Vehicle speed", f"{speed:.2f} m/s", {"vehicle_speed": interval}), drift]


def ground_velocities(rows: pd.DataFrame) -> Array:
    """Complex, for each leg that is under way and spans no gap."""
    fixes = rows.dropna(subset=["x", "y"])
    fixes = fixes[~(fixes["time"] // LEG_SECONDS).duplicated()]
    if len(fixes) < 2:
        return np.zeros(0, complex)
    seconds = np.diff(fixes["time"])
    legs: Array = np.diff(fixes["x"] + 1j * fixes["y"]) / seconds
    under_way = (abs(legs) > STILL) & (abs(legs) < FASTEST)
    return np.compress(under_way & (seconds < 2.5 * np.median(seconds)), legs)


def reach(targets: Sequence[Estimated], preset: Mapping[str, Any]) -> Finding:
    farthest = 0.0
    for target in targets:
        rows, found = target.rows, target.fit.estimates
        across = np.hypot(found["x"] - rows["x"], found["y"] - rows["y"])
        farthest = max(farthest, across[found["outlier"] < 0.5].max())
    if farthest > np.mean(preset["range_limit"]):
        return Finding("Range limit", f"{farthest:.0f} m or more", {"range_limit": round(farthest)})
    return Finding("Range limit", "no range came from beyond the preset's")


def share(count: int, total: int) -> list[float]:
    """A 95% interval for a chance."""
    low, high = binomtest(count, max(total, count, 1)).proportion_ci(method="wilson")
    return [round(float(low), 3), round(float(high), 3)]


def rounded(*values: float) -> list[float]:
    return [float(f"{value:.3g}") for value in values]
