"""How far the positions' clock is ahead of the ranges', and what doubt of that does to a track.

The ranges are fitted again, with the offset free and the target's track made of as few straight
legs as will do. Often the ranges cannot tell: if a boat circles a target, an offset only turns the
whole picture, or moves it along. The track is then as doubtful as the offset.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import splu

from marl.core.spaces import Array
from marl.navigation.logs.fit import LEAST_NOISE, Fit, fresh_ranges
from marl.navigation.logs.fixes import Fixes
from marl.navigation.logs.reading import SOUND_SPEED
from marl.navigation.logs.survey import FREEDOM, OUTLIER, run_length, weigh
from marl.navigation.settings import FilterSettings

USUAL_OFFSET = 14.0  # seconds, with heavy tails. GPS time is 18 s ahead of UTC
CLEAR = 3.0  # deviations, beyond which an offset is corrected
# A real track has no straight legs, and a fit can take some of the difference for an offset.
DISCOUNT = 4.0  # so this many ranges count as one
FEWEST = 30  # ranges
LEG = 8  # the fewest ranges to a leg of the track
ROUNDS = 12
SETTLED = 0.1  # deviations
SLIDE = 100.0  # seconds
LEEWAY = 100.0  # metres that the track may move from the first fit's, beyond that one's doubt


@dataclass(frozen=True)
class Offset:
    seconds: float  # to add to a range's time, to get the time of its position
    error: float
    blur: float  # the offset that a drift in the positions, or a turn of the target, may pass for
    sway: Array  # for each row, how far a second of it moves the target, as a complex number
    noise: float  # of the ranges, about this track
    cost: float  # Schwarz's criterion, for the number of legs

    @property
    def is_clear(self) -> bool:
        return bool(abs(self.seconds) > CLEAR * max(self.error, self.blur))


def find_offset(
    rows: pd.DataFrame, fit: Fit, fixes: Fixes, settings: FilterSettings, whole: bool, still: bool
) -> Offset | None:
    """`whole` says that `fit` is to the whole log, and `still` that the target does not move."""
    heard = rows[fresh_ranges(rows).notna() & fit.estimates["x"].notna()]
    if heard["time"].nunique() < FEWEST:
        return None

    def solve(knots: int) -> Offset:
        return Refit(heard, fit, fixes, settings, knots).solve(rows["time"].to_numpy())

    tried, knots = {1: solve(1)}, 2
    while not still and knots * LEG <= heard["time"].nunique():
        tried[knots], knots = solve(knots), 2 * knots - 1
        if len(tried) >= 5 and not needs_more_legs(list(tried.values()), fit.noise):
            break
    knots, best = min(tried.items(), key=lambda item: item[1].cost)
    if best.is_clear and knots > 1:  # a true offset does not depend on where the knots are
        other = solve(min(5 * knots // 2, heard["time"].nunique() // 4))
        if other.seconds * np.sign(best.seconds) < 1.5 * other.error:
            best = replace(best, blur=np.inf)
    if whole and abs(best.seconds) < CLEAR * heard["range"].median() / SOUND_SPEED:
        best = replace(best, seconds=0.0)  # those fits allow for motion during a ping already
    return best if np.isfinite(best.cost) else None


def needs_more_legs(tried: list[Offset], noise: float) -> bool:
    """Until they fit nearly as well as the first fit, and twice over more have been no better."""
    better = min(x.cost for x in tried[-2:]) < min(x.cost for x in tried[:-2])
    return better or tried[-1].noise > 2 * noise


class Refit:
    """Robust Gauss-Newton. `values` are the knots' x, their y, and then these:

    a change of depth, the ranges' scale and bias, and the seconds by which the track slides along
    itself. Without the last, the offset would be whatever put the target's turns at the knots.
    """

    def __init__(
        self, heard: pd.DataFrame, fit: Fit, fixes: Fixes, settings: FilterSettings, knots: int
    ) -> None:
        self.fixes, self.seconds = fixes, 0.0
        self.times, self.ranges = heard[["time", "range"]].to_numpy().T
        self.knots = np.quantile(np.unique(self.times), np.linspace(0, 1, knots))
        self.basis = self.shares(self.times)
        found, given = fit.estimates.loc[heard.index], heard["depth"].bfill()
        depths = given + (found["depth"] - given).median() if given.count() else found["depth"]
        self.depths = depths.to_numpy()

        sureness = 1 / (found["var_x"] + found["var_y"] + fit.noise**2).to_numpy()
        weighted = self.basis.multiply(sureness[:, None]).T
        start = splu((weighted @ self.basis).tocsc()).solve(weighted @ found[["x", "y"]].to_numpy())
        self.prior = np.r_[*start.T, 0, fit.scale, fit.offset, 0]
        self.values = self.prior.copy()
        leeway = LEEWAY + np.sqrt(self.basis.sum(axis=0) / weighted.sum(axis=1))
        errors = settings.depth_error, settings.scale_error, settings.offset_error, SLIDE
        self.stiffness = 1 / np.maximum(np.r_[leeway, leeway, errors], 1e-6) ** 2

    def shares(self, times: Array) -> sparse.csr_array:
        """The matrix that takes places at the knots to places at these times, [time, knot]."""
        count = len(self.knots)
        first, share = np.divmod(np.interp(times, self.knots, np.arange(count)), 1)
        rows = np.tile(np.arange(len(times)), 2)
        columns = np.r_[first, np.minimum(first + 1, count - 1)].astype(int)
        return sparse.csr_array((np.r_[1 - share, share], (rows, columns)), (len(times), count))

    def corners(self, values: Array) -> Array:
        x, y = values[:-4].reshape(2, -1)
        places: Array = x + 1j * y
        return places

    def velocities(self, times: Array) -> Array:
        legs = np.diff(self.corners(self.values)) / np.diff(self.knots)
        found: Array = np.r_[legs, 0][np.searchsorted(self.knots[1:-1], times)]
        return found

    def solve(self, times: Array) -> Offset:
        """The sway is given at these times."""
        # Runs of alike errors are discounted only once the fit is near, since a misfit is one too.
        for discount in (False, True):
            for _ in range(ROUNDS):
                before = self.seconds, self.values
                offset = self.step(discount)
                crept = np.median(abs(self.corners(self.values - before[1])))
                if not abs(self.seconds - before[0]) > SETTLED * offset.error and crept < 1:
                    break
        sway = self.shares(times) @ self.corners(offset.sway)
        return replace(offset, sway=sway + offset.sway[-1] * self.velocities(times))

    def step(self, discount: bool) -> Offset:
        """Its sway is of the `values`."""
        places = self.fixes.at(self.times + self.seconds)
        known = np.isfinite(places)
        if known.sum() < FEWEST / 2:
            return Offset(0, np.inf, 0, 0 * self.values, 0, np.inf)
        times, basis = self.times[known], self.basis[known]
        deeper, scale, bias, slide = self.values[-4:]
        velocities, down = self.velocities(times), self.depths[known] + deeper
        away = basis @ self.corners(self.values) + slide * velocities - places[known]
        distances = np.maximum(np.hypot(abs(away), down), 1e-3)
        residuals, along = self.ranges[known] - scale * distances - bias, scale * away / distances
        noise, weights = weigh(residuals)
        weights /= noise**2

        others = scale * down / distances, distances, 1 + 0 * down, (along.conj() * velocities).real
        parts = [basis.multiply(axis[:, None]) for axis in (along.real, along.imag)]
        slopes = sparse.hstack([*parts, sparse.csr_array(np.column_stack(others))], format="csr")
        weighted = slopes.multiply(weights[:, None]).T.tocsr()
        normal = (weighted @ slopes + sparse.diags_array(self.stiffness)).tocsc()
        solver = splu(normal, diag_pivot_thresh=0)
        sailing, again = (self.fixes.velocities(times + self.seconds, span) for span in (1, 2))
        pull, check = (-(along.conj() * x).real for x in (sailing, again))
        # What the track would do for the residuals, and for one second of offset.
        mend = solver.solve(weighted @ residuals + self.stiffness * (self.prior - self.values))
        sway = solver.solve(weighted @ pull)
        left, telling = residuals - slopes @ mend, weights * (pull - slopes @ sway)

        # Noise in the fixes looks like a wiggle that tells the offset, but other fixes lack it.
        real = float(np.clip(telling @ check / max(telling @ pull, 1e-12), 0, 1))
        run = DISCOUNT * run_length((weights * left)[weights > 0]) if discount else 1
        evidence, score = real * (telling @ pull) / run, real * (weights * pull @ left) / run
        belief = 1 / (USUAL_OFFSET**2 + self.seconds**2 / FREEDOM)
        change = (score - belief * self.seconds) / (evidence + belief)
        self.values, self.seconds = self.values + mend - sway * change, self.seconds + change

        misfit = np.log(np.minimum(abs(residuals), OUTLIER * noise).mean() + LEAST_NOISE)
        cost = 2 * (len(self.times) * misfit + len(self.knots) * np.log(len(self.times)))
        blur = noise / max(abs(sailing).mean(), 1e-9)
        return Offset(self.seconds, (real * evidence + belief) ** -0.5, blur, sway, noise, cost)


def corrected(rows: pd.DataFrame, fixes: Fixes, seconds: float) -> pd.DataFrame:
    places = fixes.at(rows["time"].to_numpy() + seconds)
    return rows.assign(x=places.real, y=places.imag, range=rows["range"].mask(np.isnan(places)))


def widened(fit: Fit, offset: Offset) -> Fit:
    """With the doubt of the offset, and all of one that was too unclear to correct."""
    seconds = offset.error if offset.is_clear else np.hypot(offset.error, offset.seconds)
    x, y, found = seconds * offset.sway.real, seconds * offset.sway.imag, fit.estimates
    more = {"var_x": x * x, "var_y": y * y, "cov_xy": x * y}
    return replace(fit, estimates=found.assign(**{key: found[key] + more[key] for key in more}))
