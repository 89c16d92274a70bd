"""A log's estimates as the table that `marl estimate` writes, and a summary of them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from marl.logs.estimating import Estimated
from marl.logs.reading import Log

FORMULA = r"^(?=[=@]|[+-](?![\d.]+$))"  # where a spreadsheet would run a cell


def make_track(log: Log, targets: Mapping[str, Estimated]) -> pd.DataFrame:
    """A row for each of the log's. Those before a target's first fix hold no estimate."""
    rows = log.rows
    found = pd.concat(x.fit.estimates for x in targets.values()).loc[rows.index]
    track = found[["x", "y", "vx", "vy"]].assign(
        sigma_x=np.sqrt(found["var_x"]), sigma_y=np.sqrt(found["var_y"]), cov_xy=found["cov_xy"]
    )
    if "true_x" in rows:
        track["error"] = np.hypot(track["x"] - rows["true_x"], track["y"] - rows["true_y"])
    used = rows["target"].map({name: x.rows["range"].count() for name, x in targets.items()})
    track = track.assign(
        ranges=found.get("ranges", used),
        depth=found["depth"],
        sigma_depth=np.sqrt(found["var_depth"]),
    ).round(4)
    track.insert(0, "time", rows.get("clock", rows["time"]))
    if log.grid:
        places = log.grid.to_degrees(found["x"].to_numpy(), found["y"].to_numpy())
        track["lat"], track["lon"] = np.round(places, 8)
    if rows["target"].any():
        track["target"] = rows["target"]
    return track


def to_csv(track: pd.DataFrame) -> str:
    if "target" in track:
        track = track.assign(target=track["target"].str.replace(FORMULA, "'", regex=True))
    return str(track.to_csv(index=False, lineterminator="\n"))


def summary(targets: Mapping[str, Estimated], track: pd.DataFrame, learned: bool) -> str:
    """A few lines on each target. `learned` says that the depth and the noise were estimated."""
    lines = []
    for name, target in targets.items():
        said = describe(target, track.loc[target.rows.index], learned)
        said += [f"Warning: {warning}" for warning in target.warnings]
        lines += [f"{name}:", *(f"  {line}" for line in said)] if name else said
    return "\n".join(lines)


def describe(target: Estimated, track: pd.DataFrame, learned: bool) -> list[str]:
    rows, fit = target.rows, target.fit
    last, lines = track.iloc[-1], [f"{len(rows):,} rows, {rows['range'].count():,} with a range."]
    if np.isnan(last["x"]):
        return [*lines, "There is no fix: it takes four ranges, from places that are not in line."]
    axes = ("x", "y", "depth") if learned else ("x", "y")
    values = (f"{axis} = {last[axis]:.1f} ± {last[f'sigma_{axis}']:.1f} m" for axis in axes)
    place = f", at {last['lat']:.6f}, {last['lon']:.6f}" if "lat" in last else ""
    lines.append(f"Last estimate: {', '.join(values)}{place}.")
    if learned:
        lines.append(
            f"The ranges have {fit.noise:.2f} m of noise and a scale of {fit.scale:.3f}, and"
            f" {fit.estimates['outlier'].mean():.0%} are echoes or false."
        )
    if "error" in track and track["error"].count():
        lines.append(f"Median error: {track['error'].median():.2f} m.")
    if restarts := (track["ranges"].diff() < 0).sum():
        lines.append(f"The estimator lost the target and started again {restarts:,} time(s).")
    return lines
