"""A moving target's track from the whole log, by Markov chain Monte Carlo.

The target wanders, may dive, and now and then manoeuvres. A range is genuine, too long, or false.
How much of each there is, and the noise, are learned with the track. The result is the mean and
covariance over all the draws, so the ellipses allow for doubt about when it turned, whether it
dives, and which ranges are echoes.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from marl.estimators.registry import USUAL_ESTIMATOR
from marl.estimators.settings import FilterSettings
from marl.logs import sampler
from marl.logs.chain import Chain
from marl.logs.filtering import causal_fit
from marl.logs.fit import Fit
from marl.logs.sampler import (
    DEEPER,
    NOISE,
    OFFSET,
    SCALE,
    VX,
    VY,
    X,
    Y,
)

SWEEPS, FEWEST_SWEEPS = 120, 24  # the first third are not kept
MOST_WORK = 2_000_000  # rows × sweeps
NAVIGATION_ERROR = 0.15  # metres on each axis: no ranges can place a target better than the vehicle
USUAL_DIVE = 0.15  # m/s, for the filter that gives that start
MAY_DIVE = 0.05  # the filter's mean chance, from which a mostly still target is tried as a diver
# The lead in merit that makes one account e times likelier than the other. The chains are too short
# for their leads to be taken at face value.
LEAD_SCALE = 5.0
PRODUCTS = {"var_x": "xx", "var_y": "yy", "cov_xy": "xy", "var_depth": ("depth", "depth")}


def smooth_fit(rows: pd.DataFrame, settings: FilterSettings) -> Fit:
    guess, known = first_guess(rows, settings), settings.dive_speed > 0
    fit, merit = run_chain(rows, guess, settings, dives=known)
    # Round a target that seems still, a diver would only explain the vehicle's own drift.
    diving = guess.estimates["diving"]
    if known or not (diving.median() > 0 or diving.mean() > MAY_DIVE):
        return fit
    # No chain finds its way from a level target to a diver, or back, so each has its own.
    guess = first_guess(rows, settings.model_copy(update={"dive_speed": USUAL_DIVE}))
    diver, diver_merit = run_chain(rows, guess, settings, dives=True)
    return mixed(fit, diver, float(expit((diver_merit - merit) / LEAD_SCALE)))


def mixed(first: Fit, second: Fit, share: float) -> Fit:
    """The mean and covariance of two fits, of which the second has this chance."""
    gap, between = second.estimates - first.estimates, share * (1 - share)
    estimates = first.estimates + share * gap
    for name, (one, other) in PRODUCTS.items():
        estimates[name] += between * gap[one] * gap[other]
    return replace(second if share > 0.5 else first, estimates=estimates)


def run_chain(
    rows: pd.DataFrame, guess: Fit, settings: FilterSettings, dives: bool
) -> tuple[Fit, float]:
    """The fit, and the mean of its draws' merits."""
    depths, depth_error = rows["depth"], settings.depth_error
    if depths.isna().all():
        depths = depths.fillna(guess.estimates["depth"].median())
        depth_error = rows["range"].quantile(0.05) / 2
    chain = Chain(rows.assign(depth=depths.bfill()), guess, settings, depth_error, dives)

    sweeps = int(np.clip(MOST_WORK // len(rows), FEWEST_SWEEPS, SWEEPS))
    for _ in range(sweeps // 3):
        chain.step()
    kept, origin = sweeps - sweeps // 3, chain.track.copy()
    shift, cov, outlier = np.zeros_like(origin), np.zeros_like(chain.covs), np.zeros(len(rows))
    squares, merit = np.zeros(len(chain.levels)), 0.0
    for _ in range(kept):
        chain.step()
        moved = chain.means - origin
        shift += moved / kept
        cov += (chain.covs + moved[:, :, None] * moved[:, None]) / kept
        outlier += (chain.rows["kind"] > 0) / kept
        squares += chain.levels**2 / kept
        merit += chain.merit / kept
    cov -= shift[:, :, None] * shift[:, None]

    # A slow error may be in the vehicle's own position, and its mean would then go unseen.
    unseen = NAVIGATION_ERROR**2 + squares[sampler.SLOW_NOISE]
    track, noise = origin + shift, np.sqrt(squares[NOISE] + squares[sampler.SLOW_NOISE])
    estimates = {
        "x": chain.centre[0] + track[:, X],
        "y": chain.centre[1] + track[:, Y],
        "vx": track[:, VX],
        "vy": track[:, VY],
        "var_x": cov[:, X, X] + unseen,
        "var_y": cov[:, Y, Y] + unseen,
        "cov_xy": cov[:, X, Y],
        "depth": abs(chain.depths + track[:, DEEPER]),
        "var_depth": cov[:, DEEPER, DEEPER],
        "residual": chain.residuals(track)[0],
        "outlier": np.where(chain.heard, outlier, np.nan),
        "diving": float(dives),
    }
    table = pd.DataFrame(estimates, rows.index)
    return Fit(table, noise, 1 + track[-1, SCALE], track[-1, OFFSET]), merit


def first_guess(rows: pd.DataFrame, settings: FilterSettings) -> Fit:
    """The filter run forwards and backwards in time, leaning at each row to the surer."""
    forwards = causal_fit(rows, USUAL_ESTIMATOR, settings, drift=False)
    backwards = causal_fit(
        rows[::-1].assign(time=-rows["time"]), USUAL_ESTIMATOR, settings, drift=False
    )
    ahead, behind = forwards.estimates, backwards.estimates[::-1]
    ahead, behind = ahead.fillna(behind), behind.fillna(ahead)
    doubts = [(side["var_x"] + side["var_y"]) ** 2 for side in (ahead, behind)]
    share = (doubts[0] / (doubts[0] + doubts[1])).fillna(0.5)
    blend = ahead + (behind - ahead).mul(share, axis="index")
    blend["diving"] = np.minimum(ahead["diving"], behind["diving"])  # either is unsure at its start
    return Fit(blend, min(forwards.noise, backwards.noise), forwards.scale, forwards.offset)
