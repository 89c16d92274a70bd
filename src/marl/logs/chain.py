"""One Markov chain over a track, its switches and its levels of noise."""

import numpy as np
import pandas as pd
from scipy.special import xlogy

from marl.core.spaces import Array
from marl.estimators.settings import FilterSettings
from marl.logs import sampler
from marl.logs.fit import Fit, fresh_ranges, travel
from marl.logs.sampler import (
    DEEPER,
    LEAD,
    NOISE,
    OFFSET,
    ROW,
    SCALE,
    SLOW,
    STATES,
    X,
    Y,
)

LEAD_ERROR = 0.5
NEAR = 0.05  # of a range. A fix further than this, or five noises, from its neighbours is no noise
FOLLOW = 0.3  # how far each sweep moves the track about which ranges are made linear

# The kinds of range, as (bias, variance): genuine, too long by ever more, and false.
EXCESSES = 3.0 * 2 ** np.arange(8)
KINDS = np.array([(0, 0), *zip(EXCESSES, (0.3 * EXCESSES) ** 2, strict=True), (0, 1000**2)])
KIND_COUNTS = np.r_[10, np.full(len(KINDS) - 1, 0.1)]  # the prior, as if these had been seen
PLAIN_EXCESS = 2.0  # an excess under this many deviations of the noise is not a kind of its own
TURN_SECONDS = 2000.0  # the prior, as if one manoeuvre had been seen in this long

# For each of `sampler.LEVELS`: the median and the width of its log-normal prior, and its step.
MEDIANS = np.array([3.0, 0.3, 0.25, 3e-4, 0.06, 0.01])
WIDTHS = np.array([3.0, 1.5, 0.6, 2.5, 0.7, 1.5])
STEPS = np.array([0.12, 0.8, 0.5, 1.0, 1.0, 0.3])
LOWEST, HIGHEST = MEDIANS / np.exp(2 * WIDTHS), MEDIANS * np.exp(2 * WIDTHS)
FIRST_MOTION = (0.25, 0.01, 0.06, 0.0)  # loose enough to follow any turn, until the turns are found
# A diver's start leans the other way, or else its dives would be taken for weaving.
FIRST_DIVING = (0.25, 0.002, 0.06, 0.03)


class Chain:
    """The state of the sampler. Places are measured from the middle of the first guess."""

    def __init__(
        self,
        log: pd.DataFrame,
        guess: Fit,
        settings: FilterSettings,
        depth_error: float,
        dives: bool,
    ) -> None:
        self.random = np.random.default_rng(0)
        start = guess.estimates
        self.centre = start[["x", "y"]].mean().to_numpy()
        self.places = log[["x", "y"]].to_numpy() - self.centre
        self.ranges, self.depths = fresh_ranges(log).to_numpy(), log["depth"].to_numpy()
        self.heard = ~np.isnan(self.ranges)
        moved = travel(log[self.heard])
        self.travel = np.zeros((len(log), 2))
        self.travel[self.heard] = np.c_[moved.real, moved.imag]

        # Slopes are taken from between a row's neighbours. From its own fix they would share its
        # noise, and a fit would gain by a low scale and a great depth, which shrink that noise.
        padded = np.pad(self.places, [(1, 1), (0, 0)], "edge")
        shifts = (padded[:-2] + padded[2:]) / 2 - self.places
        near = np.linalg.norm(shifts, axis=1) < np.minimum(NEAR * self.ranges, 5 * guess.noise)
        self.steadying = shifts * near[:, None]

        self.track = np.zeros((len(log), STATES))
        self.track[:, [X, Y]] = start[["x", "y"]].to_numpy() - self.centre
        self.track[:, DEEPER] = start["depth"] - self.depths
        self.track[:, SCALE], self.track[:, OFFSET] = guess.scale - 1, guess.offset
        self.variances = (start["var_x"] + start["var_y"]).to_numpy(copy=True)
        reach, speed = 3 * (abs(self.track[:, :2]).max() + np.nanmax(self.ranges)), settings.speed
        speed = max(speed, np.hypot(start["vx"], start["vy"]).median()) if speed else 0.0
        errors = settings.scale_error, settings.offset_error, LEAD_ERROR
        self.doubt = np.array([reach, reach, depth_error, speed, speed, 0, *errors, 0])
        first = guess.noise, guess.noise, *(FIRST_DIVING if dives else FIRST_MOTION)
        self.levels = np.clip(first, LOWEST, HIGHEST)
        self.levels[sampler.DIVE] *= dives
        self.merit = 0.0  # the log of the latest draw's likelihood, with its switches' chances

        self.rows = np.zeros(len(log), ROW)
        self.rows["seconds"] = log["time"].diff().fillna(0)
        self.rows["kind"] = np.where(start["outlier"] > 0.5, len(KINDS) - 1, 0)
        self.rows["bias"], self.rows["variance"] = KINDS[self.rows["kind"]].T
        self.slopes, self.means = np.zeros((2, len(log), STATES))
        self.covs = np.zeros((len(log), STATES, STATES))
        self._futures = np.zeros((len(log), *sampler.TABLE))

    def residuals(self, track: Array) -> tuple[Array, Array]:
        """Each range less the expected one, and the way to the target, [row, (x, y, down)]."""
        places = self.places + track[:, [LEAD]] * self.travel
        away = np.c_[track[:, :2] - places, self.depths + track[:, DEEPER]]
        distances = np.linalg.norm(away, axis=1)
        expected = (1 + track[:, SCALE]) * distances + track[:, OFFSET] + track[:, SLOW]
        return self.ranges - expected, away

    def step(self) -> None:
        self._make_linear()
        self._draw_levels()
        turns, seconds = self.rows["turned"].sum(), self.rows["seconds"].sum()
        turn_rate = self.random.gamma(1 + turns) / (TURN_SECONDS + seconds)
        model = sampler.Model(self.rows, self.slopes, self.levels, self.doubt, self._futures)
        draws = self.random.random((len(self.rows), 2))
        sampler.look_back(model)
        out = sampler.Smoothed(self.means, self.covs)
        sampler.sweep(model, turn_rate, KINDS, self._draw_chances(), draws, out)
        self.track += FOLLOW * (self.means - self.track)
        self.variances += FOLLOW * (self.covs[:, X, X] + self.covs[:, Y, Y] - self.variances)

    def _make_linear(self) -> None:
        self.track[:, DEEPER] = np.maximum(self.track[:, DEEPER], -self.depths)
        residuals, away = self.residuals(self.track)
        away[:, :2] -= self.steadying
        distances = np.maximum(np.linalg.norm(away, axis=1), 1e-3)
        self.slopes[:, [X, Y, DEEPER]] = away * ((1 + self.track[:, SCALE]) / distances)[:, None]
        self.slopes[:, SCALE], self.slopes[:, [OFFSET, SLOW]] = distances, 1
        self.slopes[:, LEAD] = -(self.slopes[:, :2] * self.travel).sum(axis=1)
        self.rows["value"] = residuals + (self.slopes * self.track).sum(axis=1)
        # A range's ring curves away from its tangent, the more so the less the place is known.
        self.rows["curvature"] = np.minimum((self.variances / distances) ** 2 / 2, self.variances)

    def _draw_levels(self) -> None:
        """A Metropolis step for each."""
        used = self.levels > 0

        def merit(levels: Array) -> float:
            model = sampler.Model(self.rows, self.slopes, levels, self.doubt, self._futures[:0])
            deviations = np.log(levels[used] / MEDIANS[used]) / WIDTHS[used]
            return sampler.look_back(model) - float((deviations**2).sum()) / 2

        now = merit(self.levels)
        for level in np.flatnonzero(self.levels):
            levels = self.levels.copy()
            levels[level] *= np.exp(STEPS[level] * self.random.normal())
            if not LOWEST[level] <= levels[level] <= HIGHEST[level]:
                continue
            if (then := merit(levels)) > now - self.random.exponential():
                self.levels, now = levels, then
        self.merit = now + self._surprise()

    def _surprise(self) -> float:
        """The log of the chance of these manoeuvres and kinds of range, at their own rates."""
        kinds = np.bincount(self.rows["kind"][self.heard])
        turns = np.bincount(self.rows["turned"])
        return float(sum(xlogy(counts, counts / counts.sum()).sum() for counts in (kinds, turns)))

    def _draw_chances(self) -> Array:
        counts = np.bincount(self.rows["kind"][self.heard], minlength=len(KINDS))
        chances = self.random.dirichlet(KIND_COUNTS + counts) + 1e-4
        chances[1:-1][PLAIN_EXCESS * self.levels[NOISE] > EXCESSES] = 0
        return chances
