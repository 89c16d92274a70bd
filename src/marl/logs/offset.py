"""How far the positions' clock is ahead of the ranges', and what doubt of that does to a track.

The ranges are fitted again, with the offset free and the target's track made of as few straight
legs as will do. Often the ranges cannot tell: if a boat circles a target, an offset only turns the
whole picture, or moves it along. The track is then as doubtful as the offset.
"""

import sys
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import splu

from marl.core.spaces import Array
from marl.estimators.settings import FilterSettings
from marl.logs.fit import LEAST_NOISE, Fit, fresh_ranges
from marl.logs.fixes import Fixes
from marl.logs.reading import SOUND_SPEED
from marl.logs.survey import OUTLIER, run_length, weigh

USUAL_OFFSET = 14.0  # seconds, as a deviation. GPS time is 18 s ahead of UTC
SLIGHT, CLEAR = 1.5, 3.0  # an offset is corrected beyond these seconds and deviations together
# A real track has no straight legs, and a fit can take some of the difference for an offset.
DISCOUNT = 4.0  # so this many ranges count as one
FEWEST = 30  # ranges
LEG = 8  # the fewest ranges to a leg of the track
ROUNDS = 12
SETTLED = 0.1  # deviations
SLIDE = 0.25  # of the shorter leg beside it: how far a knot moves in a round
LEEWAY = 100.0  # metres that the track may move in a round, beyond the first fit's doubt


@dataclass(frozen=True)
class Offset:
    seconds: float  # to add to a range's time, to get the time of its position
    error: float
    blur: float  # the offset that a drift in the vehicle's position might pass for
    sway: Array  # for each row, how far a second of it moves the target, as a complex number
    noise: float  # of the ranges, about this track
    cost: float  # Schwarz's criterion, for the number of legs

    @property
    def is_clear(self) -> bool:
        return bool(abs(self.seconds) > SLIGHT + CLEAR * max(self.error, self.blur))


def find_offset(
    rows: pd.DataFrame, fit: Fit, fixes: Fixes, settings: FilterSettings, whole: bool, still: bool
) -> Offset | None:
    """`whole` says that `fit` is to the whole log, and `still` that the target does not move."""
    heard = rows[fresh_ranges(rows).notna() & fit.estimates["x"].notna()]
    if heard["time"].nunique() < FEWEST:
        return None
    tried: list[Offset] = []
    knots = 1
    while len(tried) < 5 or needs_more_legs(tried, fit.noise):
        tried.append(Refit(heard, fit, fixes, settings, knots).solve(rows["time"].to_numpy()))
        knots = max(2 * knots - 1, 2)
        if still or knots * LEG > heard["time"].nunique():
            break
    best = min(tried, key=lambda offset: offset.cost)
    if whole and abs(best.seconds) < CLEAR * heard["range"].median() / SOUND_SPEED:
        best = replace(best, seconds=0.0)  # those fits allow for motion during a ping already
    return best if np.isfinite(best.error) else None


def needs_more_legs(tried: list[Offset], noise: float) -> bool:
    """Until they fit nearly as well as the first fit, and twice over more have been no better."""
    better = min(x.cost for x in tried[-2:]) < min(x.cost for x in tried[:-2])
    return better or tried[-1].noise > 2 * noise


class Refit:
    """Robust Gauss-Newton for the track's knots, and a change of depth, the scale and the bias.

    A knot's time is free too, or the offset would be whatever put the target's turns at the knots.
    """

    def __init__(
        self, heard: pd.DataFrame, fit: Fit, fixes: Fixes, settings: FilterSettings, knots: int
    ) -> None:
        self.fixes, self.seconds = fixes, 0.0
        self.times, self.ranges = heard[["time", "range"]].to_numpy().T
        found, given = fit.estimates.loc[heard.index], heard["depth"].bfill()
        depths = given + (found["depth"] - given).median() if given.count() else found["depth"]
        self.depths = depths.to_numpy()
        self.values = self.prior = np.array([0, fit.scale, fit.offset])
        errors = settings.depth_error, settings.scale_error, settings.offset_error
        self.errors = np.maximum(errors, 1e-6)

        self.knots = np.quantile(np.unique(self.times), np.linspace(0, 1, knots))
        basis = self.shares(self.times)
        sureness = 1 / (found["var_x"] + found["var_y"] + fit.noise**2).to_numpy()
        weighted = basis.multiply(sureness[:, None]).T
        start = splu((weighted @ basis).tocsc()).solve(weighted @ found[["x", "y"]].to_numpy())
        self.corners = start @ [1, 1j]
        self.leeway = LEEWAY + np.sqrt(basis.sum(axis=0) / weighted.sum(axis=1))

    def shares(self, times: Array) -> sparse.csr_array:
        """The matrix that takes places at the knots to places at these times, [time, knot]."""
        count = len(self.knots)
        first, share = np.divmod(np.interp(times, self.knots, np.arange(count)), 1)
        rows = np.tile(np.arange(len(times)), 2)
        columns = np.r_[first, np.minimum(first + 1, count - 1)].astype(int)
        return sparse.csr_array((np.r_[1 - share, share], (rows, columns)), (len(times), count))

    def velocities(self, times: Array) -> Array:
        legs = np.diff(self.corners) / np.diff(self.knots)
        found: Array = np.r_[legs, 0][np.searchsorted(self.knots[1:-1], times)]
        return found

    def moves(self, change: Array, times: Array) -> Array:
        """How far a change of the parameters moves the target at these times."""
        (x, y, sooner), basis = change[:-3].reshape(3, -1), self.shares(times)
        moved: Array = basis @ (x + 1j * y) + basis @ sooner * self.velocities(times)
        return moved

    def solve(self, times: Array) -> Offset:
        """The sway is given at these times."""
        # Runs of alike errors are discounted only once the fit is near, since a misfit is one too.
        for discount in (False, True):
            before = np.inf
            for _ in range(ROUNDS):
                seconds, offset = self.seconds, self.step(discount)
                settled = abs(self.seconds - seconds) < SETTLED * offset.error
                if settled and not abs(before - offset.cost) > 1:
                    break
                before = offset.cost
        return replace(offset, sway=self.moves(offset.sway, times))

    def step(self, discount: bool) -> Offset:
        """Its sway is of the parameters: the knots' x, their y, how much sooner, and `values`."""
        places, count = self.fixes.at(self.times + self.seconds), len(self.knots)
        known = np.isfinite(places)
        if known.sum() < FEWEST / 2:
            return Offset(0, np.inf, 0, np.zeros(3 * count + 3), 0, sys.float_info.max)
        times, (deeper, scale, bias) = self.times[known], self.values
        basis, down = self.shares(times), self.depths[known] + deeper
        away = basis @ self.corners - places[known]
        distances = np.maximum(np.hypot(abs(away), down), 1e-3)
        residuals, along = self.ranges[known] - scale * distances - bias, scale * away / distances
        noise, weights = weigh(residuals)
        weights /= noise**2

        receding = (along.conj() * self.velocities(times)).real
        parts = [basis.multiply(axis[:, None]) for axis in (along.real, along.imag, receding)]
        others = np.c_[scale * down / distances, distances, np.ones(len(times))]
        slopes = sparse.hstack([*parts, sparse.csr_array(others)], format="csr")
        weighted = slopes.multiply(weights[:, None]).T.tocsr()
        legs = np.diff(self.knots)
        room = SLIDE * np.minimum(np.r_[0, legs], np.r_[legs, 0]) + 1e-6  # the ends stay
        stiffness = np.r_[self.leeway, self.leeway, room, self.errors] ** -2.0
        normal = (weighted @ slopes + sparse.diags_array(stiffness)).tocsc()
        solver = splu(normal, diag_pivot_thresh=0)
        sailing, again = (self.fixes.velocities(times + self.seconds, span) for span in (1, 2))
        pull, check = (-(along.conj() * x).real for x in (sailing, again))
        # What the parameters would do for the residuals, and for one second of offset.
        strain = stiffness * np.r_[np.zeros(3 * count), self.prior - self.values]
        mend, sway = solver.solve(weighted @ residuals + strain), solver.solve(weighted @ pull)
        left, telling = residuals - slopes @ mend, weights * (pull - slopes @ sway)

        # Noise in the fixes looks like a wiggle that tells the offset, but other fixes lack it.
        real = float(np.clip(telling @ check / max(telling @ pull, 1e-12), 0, 1))
        run = DISCOUNT * run_length((weights * left)[weights > 0]) if discount else 1
        evidence, score = real * (telling @ pull) / run, real * (weights * pull @ left) / run
        belief = USUAL_OFFSET**-2
        change = (score - belief * self.seconds) / (evidence + belief)
        self.seconds += change
        self.move(mend - sway * change, room)

        misfit = np.log(np.minimum(abs(residuals), OUTLIER * noise).mean() + LEAST_NOISE)
        cost = 2 * len(self.times) * misfit + 3 * count * np.log(len(self.times))
        blur = noise / max(abs(sailing).mean(), 1e-9)
        return Offset(self.seconds, (real * evidence + belief) ** -0.5, blur, sway, noise, cost)

    def move(self, change: Array, room: Array) -> None:
        knots = self.knots - np.clip(change[:-3].reshape(3, -1)[2], -room, room)
        # Each corner goes to where the changed track is at its new time.
        self.corners = self.shares(knots) @ self.corners + self.moves(change, knots)
        self.knots, self.values = knots, self.values + change[-3:]


def corrected(rows: pd.DataFrame, fixes: Fixes, seconds: float) -> pd.DataFrame:
    places = fixes.at(rows["time"].to_numpy() + seconds)
    return rows.assign(x=places.real, y=places.imag, range=rows["range"].mask(np.isnan(places)))


def widened(fit: Fit, offset: Offset) -> Fit:
    """With the doubt of the offset, and all of one that was too unclear to correct."""
    seconds = offset.error if offset.is_clear else np.hypot(offset.error, offset.seconds)
    x, y, found = seconds * offset.sway.real, seconds * offset.sway.imag, fit.estimates
    more = {"var_x": x * x, "var_y": y * y, "cov_xy": x * y}
    return replace(fit, estimates=found.assign(**{key: found[key] + more[key] for key in more}))
