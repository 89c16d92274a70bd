"""Reasons not to trust a target's ranges, or the track that was fitted to them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from marl.logs.fit import Fit, deviation, is_coarse

FEW = 10  # ranges
TRIAL = 600.0  # seconds: after longer with no ranges, a track has strayed too far to judge any


def without_holds(rows: pd.DataFrame) -> pd.DataFrame:
    """Blank a range that navigation rows carry along until the next ping. Those are no pings."""
    heard = rows["range"].dropna()
    fresh = heard.diff() != 0
    lengths = fresh.cumsum().value_counts()
    # A modem that repeats itself when a ping is lost leaves many ranges that stand alone.
    if len(lengths) < FEW or lengths.quantile(0.1) < 2 or is_coarse(heard):
        return rows
    return rows.assign(range=heard.where(fresh))


def without_placeholders(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Blank a value that some software logs for a missing range, and say so."""
    counts = rows["range"].value_counts()
    if counts.empty or counts.iloc[0] < max(FEW, counts.sum() / 10):
        return rows, []
    value, count = counts.index[0], counts.iloc[0]
    found = f"{count:,} of {counts.sum():,} ranges are exactly {value:g} m"
    if len(counts) == 1:
        return rows, [f"{found}. If that is a placeholder, do not trust this track."]
    if count < FEW * counts.iloc[1]:  # rounded ranges are often equal, but not at one value alone
        return rows, []
    warning = f"{found}, which looks like a placeholder. They are left out."
    if count > counts.sum() / 2:
        warning += " Do not trust this track: it rests on the few that are left."
    return rows.assign(range=rows["range"].mask(rows["range"] == value)), [warning]


def without_absurdities(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Blank ranges too long for any echo, such as a counter's greatest value, and say so."""
    absurd = rows["range"] > 5000 + 30 * rows["range"].dropna().median()
    if not absurd.any():
        return rows, []
    first = absurd.idxmax()
    warning = (
        f"{absurd.sum():,} range(s) such as {rows['range'][first]:g} m in row {first} are left out."
    )
    return rows.assign(range=rows["range"].mask(absurd)), [warning]


def without_frozen(rows: pd.DataFrame, fit: Fit) -> tuple[pd.DataFrame, list[str]]:
    """Blank the doubted runs whose ranges belie a still vehicle. `fit` has left them all out."""
    found, heard = fit.estimates, rows["range"].notna()
    across = np.hypot(found["x"] - rows["x"], found["y"] - rows["y"])
    misfit = abs(rows["range"] - fit.scale * np.hypot(across, found["depth"]) - fit.offset)
    agrees = misfit < 3 * fit.noise + 0.01 * rows["range"]
    since = rows["time"] - rows["time"][heard].groupby(rows["doubted"]).transform("min")
    shares = agrees[since <= TRIAL].groupby(rows["doubted"]).mean()
    frozen = rows["doubted"].isin(shares.index[shares < 0.75]) & (rows["doubted"] > 0)
    if not frozen.any():
        return rows, []
    warning = (
        f"{(frozen & heard).sum():,} range(s), from row {frozen.idxmax()}, are left out. The"
        " position repeats exactly, and they do not fit a still vehicle, as if the receiver froze."
    )
    return rows.assign(**{x: rows[x].mask(frozen) for x in ("x", "y", "range")}), [warning]


def doubts_of_log(rows: pd.DataFrame) -> Iterator[str]:
    heard = rows[rows["range"].notna()]
    if len(heard) < FEW:
        yield f"There are only {len(heard)} ranges, too few to check each other."
        return
    places, typical = heard[["x", "y"]].to_numpy(), heard["range"].median()
    width, length = np.sqrt(abs(np.linalg.eigvalsh(np.cov(places.T))))
    if width < length / 30:
        yield "The ranges come from nearly one line, so the target may be on its other side."
    if length < typical / 30:
        yield f"The vehicle kept within about {2 * length:.0f} m, so the bearing is poorly known."
    if typical < 10 and length > 30 * typical:
        yield f"The ranges are about {typical:.2g}. They should be metres, not km or seconds."
    elif (heard["range"] < 0.8 * heard["depth"]).mean() > 0.25:
        yield "Many ranges are shorter than the depth. They should be slant ranges, in metres."

    seconds = np.diff(heard["time"])
    if "clock" in heard and (heard["time"] % 60 == 0).all() and (seconds == 0).mean() > 0.25:
        yield "The times have no seconds, and rows share them. A spreadsheet may have cut them off."


def doubts_of_fit(rows: pd.DataFrame, fit: Fit) -> Iterator[str]:
    """For a fit that learned the noise, the depth and the scale."""
    later = fit.estimates.iloc[len(rows) // 2 :]
    if (outliers := fit.estimates["outlier"].mean()) > 0.45:
        yield f"Do not trust this track: it explains only {1 - outliers:.0%} of the ranges."
    if fit.noise > max(0.15 * rows["range"].median(), 1):
        yield f"Do not trust this track: the ranges scatter by {fit.noise:.0f} m about it."
    if abs(fit.scale - 1) > 0.03:
        way = "long" if fit.scale > 1 else "short"
        yield f"The ranges are {abs(fit.scale - 1):.0%} too {way}. Check the speed of sound."
    gap = (later["depth"] - rows["depth"]).median() if rows["depth"].count() else 0
    if abs(gap) > max(15, 2 * np.sqrt(later["var_depth"].median())):
        way = "deeper" if gap > 0 else "shallower"
        yield f"The ranges put the target {abs(gap):.0f} m {way} than the depth that was given."


def doubts_of_stillness(fit: Fit) -> Iterator[str]:
    jitter = jitter_of(fit.estimates["residual"].dropna())
    if fit.noise > max(3 * jitter, 5):
        yield (
            f"Do not trust this place: the ranges drift by {fit.noise:.0f} m about it. The target"
            " may have moved, so try --smooth in place of --fixed."
        )


def doubts_of_noise(fit: Fit) -> Iterator[str]:
    """For the Kalman bank, which takes noise for turns if it is told too little."""
    residuals = fit.estimates["residual"].dropna()
    if (jitter := jitter_of(residuals.iloc[len(residuals) // 2 :])) > 2 * fit.noise:
        yield (
            f"Do not trust this track: the ranges scatter by {jitter:.1f} m about it, and"
            f" range_noise is {fit.noise:g}. Check the depth, then raise range_noise."
        )


def jitter_of(residuals: pd.Series) -> float:
    """The noise from one range to the next, which no slow error adds to. NaN if there are few."""
    return deviation(np.diff(residuals)) / np.sqrt(2) if len(residuals) >= FEW else np.nan
