"""Logs of ranges with a known truth. Places are complex numbers."""

import numpy as np
import pandas as pd


def make_log(vehicle, target, depth=80.0, noise=1.0, seed=0, seconds=30.0):
    """A range from each of a vehicle's places."""
    target = np.broadcast_to(target, np.shape(vehicle))
    noises = np.random.default_rng(seed).normal(0, noise, len(vehicle))
    return pd.DataFrame(
        {
            "time": seconds * np.arange(len(vehicle)),
            "x": vehicle.real,
            "y": vehicle.imag,
            "range": np.hypot(abs(target - vehicle), depth) + noises,
            "depth": depth,
            "true_x": target.real,
            "true_y": target.imag,
        }
    )


def loops(count=150):
    """A path round the origin, about 30 m a row, whose distance from it varies."""
    rows = np.arange(count)
    return (200 + 80 * np.sin(rows / 11)) * np.exp(1j * rows / 7)


def turning(count=150):
    """A path at 0.3 m/s, with a right angle halfway."""
    return np.cumsum(np.where(np.arange(count) < count // 2, 9, 9j))


def yo_yo_log(count=240):
    """A 3 m/s boat round a 1 m/s target, which dives from 10 to 200 m and back at 0.3 m/s."""
    rows, target = np.arange(count), turning(count) / 0.3
    depth = 10 + abs((9 * rows + 100) % 380 - 190)
    return make_log(target + 250 * np.exp(1j * rows / 3), target, depth, noise=2)


def misses(log, estimates):
    """The distance to the truth at each row, and whether it is inside the 95% ellipse."""
    x, y = log["true_x"] - estimates["x"], log["true_y"] - estimates["y"]
    xx, yy, xy = (estimates[name] for name in ("var_x", "var_y", "cov_xy"))
    return np.hypot(x, y), yy * x * x - 2 * xy * x * y + xx * y * y < 5.991 * (xx * yy - xy * xy)


def in_degrees(log, lat=41.0, lon=2.0):
    """With the lengths of a degree at 41°, which are good to a few centimetres in a kilometre."""
    log = log.copy()
    for prefix in ("", "true_"):
        log[f"{prefix}lat"] = lat + log.pop(f"{prefix}y") / 111_054
        log[f"{prefix}lon"] = lon + log.pop(f"{prefix}x") / 84_135
    start = pd.Timestamp("2025-06-01T10:00:00Z")
    times = start + pd.to_timedelta(log["time"], unit="s")
    return log.assign(time=times.dt.strftime("%Y-%m-%dT%H:%M:%SZ"))


def simulated_logs(env, steps, script="orbit"):
    """What each world's vehicle would have logged, with the truth, until its episode ends."""
    rows = [[] for _ in range(env.worlds)]
    running = np.ones(env.worlds, bool)
    for count in range(steps):
        for world in np.flatnonzero(running):
            ping, target = env.pings[world, 0, 0], env.truth.targets[world, 0]
            time = count * env.settings.step_seconds - ping["age"]
            truth = (target[axis] - ping["age"] * target[f"v{axis}"] for axis in "xy")
            rows[world].append((time, *ping[["x", "y", "slant", "depth"]].item(), *truth))
        env.step({"vehicles": env.scripted_actions(script, "vehicles")})
        running &= ~env.done
    columns = ["time", "x", "y", "range", "depth", "true_x", "true_y"]
    return [pd.DataFrame(log, columns=columns).sort_values("time", kind="stable") for log in rows]
