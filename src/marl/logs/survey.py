"""The place of a target that does not move, fitted to a whole log.

The fit is reweighted least squares under Student's t, from several starts. Real ranges err alike
for minutes on end, so it counts a run of them as one, and the ellipse allows for drift in the
vehicle's own position.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from marl.core.spaces import Array
from marl.estimators.settings import FilterSettings
from marl.logs.fit import Fit, deviation, fresh_ranges, travel

# DEEPER is added to the given depth. A ship moves while the sound travels, so LEAD moves it along
# its track: by 1 one-way travel time if its position was logged at the ping, or −1 at the reply.
X, Y, DEEPER, SCALE, OFFSET, LEAD = range(6)
FREEDOM = 4  # the degrees of freedom of Student's t
OUTLIER = 4.0  # a range this many deviations out is ignored
BEARINGS = 8  # how many starts there are
MOST_START_RANGES = 300
ROUNDS = 8
SETTLED = 0.01  # the rounds end when no residual moves by this share of the noise
LEAD_ERROR = 0.15  # the prior has heavy tails, so ranges that need a lead of 1 get it
LOW_SCALE = 0.95  # under any that a wrong speed of sound would give
WELL_FITTED = 4  # how many parameters the ranges usually settle, rather than the prior
# A random walk's mean over a stretch, which no fit can see, has twice the variance about it.
HIDDEN_DRIFT = 2.0


@dataclass(frozen=True)
class Survey:
    """The ranges in order of time, and the prior on the parameters. Places are complex."""

    places: Array
    travel: Array
    depths: Array
    ranges: Array
    prior: Array
    doubt: Array

    def residuals(self, values: Array) -> Array:
        places = self.places + values[LEAD] * self.travel
        across = abs(complex(values[X], values[Y]) - places)
        distances = np.hypot(across, self.depths + values[DEEPER])
        residuals: Array = self.ranges - values[SCALE] * distances - values[OFFSET]
        return residuals

    def errors(self, values: Array) -> Array:
        """What is fitted. A low scale must not gain by shrinking the noise in the places."""
        errors: Array = self.residuals(values) / np.clip(values[SCALE] / LOW_SCALE, 0.1, 1)
        return errors

    def thinned(self, most: int) -> "Survey":
        every = slice(None, None, -(-len(self.ranges) // most))
        arrays = self.places, self.travel, self.depths, self.ranges
        places, travel, depths, ranges = (array[every] for array in arrays)
        return Survey(places, travel, depths, ranges, self.prior, self.doubt)

    def solve(self, values: Array, discount: bool) -> tuple[Array, Array]:
        """The nearest best parameters, and their covariance.

        `discount` counts a run of alike errors as one. It must wait until the fit is near, since
        a misfit is such a run too.
        """
        for _ in range(ROUNDS):
            residuals = self.residuals(values)
            noise, weights = weigh(residuals)
            run = run_length((weights * residuals)[weights > 0]) if discount else 1
            weights /= run * noise**2
            # The prior has heavy tails too: a given depth, or the scale, may be far out.
            priors = student_weights((values - self.prior) / self.doubt) / self.doubt**2
            factors = np.sqrt(np.r_[weights, priors])
            result = least_squares(self._misfits, values, method="lm", args=(factors,))
            values, before = result.x, residuals
            if abs(self.residuals(values) - before).max() < SETTLED * noise:
                break
        return values, np.linalg.inv(result.jac.T @ result.jac)

    def _misfits(self, values: Array, factors: Array) -> Array:
        misfits: Array = factors * np.r_[self.errors(values), values - self.prior]
        return misfits

    def cost(self, values: Array, noise: float) -> float:
        """Minus the log of the posterior, if the ranges' errors were independent."""
        ranges = np.minimum(abs(self.errors(values)) / noise, OUTLIER)
        errors = np.r_[ranges, (values - self.prior) / self.doubt]
        return (FREEDOM + 1) / 2 * float(np.log1p(errors**2 / FREEDOM).sum())


def survey_fit(rows: pd.DataFrame, settings: FilterSettings) -> Fit:
    heard = rows[fresh_ranges(rows).notna()]
    centre = complex(heard["x"].mean(), heard["y"].mean())
    survey = set_up(heard, centre, settings)
    rivals = search(survey.thinned(MOST_START_RANGES))
    values, covariance = survey.solve(rivals[0], discount=True)

    residuals = survey.residuals(values)
    noise, weights = weigh(residuals)
    kept = residuals[weights > 0]
    spread = covariance[:2, :2] + HIDDEN_DRIFT * slow_variance(kept) * np.eye(2)
    spread += rivalry(survey, rivals, noise, run_length(kept))
    depths = rows["depth"].bfill().fillna(0) + values[DEEPER]
    estimates = pd.DataFrame(
        {
            "x": centre.real + values[X],
            "y": centre.imag + values[Y],
            "vx": 0.0,
            "vy": 0.0,
            "var_x": spread[0, 0],
            "var_y": spread[1, 1],
            "cov_xy": spread[0, 1],
            "depth": abs(depths.median()),
            "var_depth": covariance[DEEPER, DEEPER],
            "residual": pd.Series(residuals, heard.index),
            "outlier": pd.Series(weights == 0, heard.index, float),
        },
        rows.index,
    )
    return Fit(estimates, noise, values[SCALE], values[OFFSET])


def set_up(heard: pd.DataFrame, centre: complex, settings: FilterSettings) -> Survey:
    places = (heard["x"] + 1j * heard["y"]).to_numpy() - centre
    ranges = heard["range"].to_numpy()
    given, nearest, farthest = heard["depth"].notna().any(), *np.quantile(ranges, [0.05, 0.95])
    prior = np.array([0, 0, 0 if given else nearest / 2, 1, 0, 0])
    reach = 10 * (farthest + abs(places).max())
    depth_error = settings.depth_error if given else nearest / 2
    errors = depth_error, settings.scale_error, settings.offset_error, LEAD_ERROR
    doubt = np.array([reach, reach, *errors])
    depths = heard["depth"].bfill().fillna(0).to_numpy()
    return Survey(places, travel(heard), depths, ranges, prior, np.maximum(doubt, 1e-6))


def search(survey: Survey) -> list[Array]:
    """The fits from starts all round a short range's ring, the best first."""
    near = np.argsort(survey.ranges)[len(survey.ranges) // 10]
    slant, depth = survey.ranges[near], survey.depths[near] + survey.prior[DEEPER]
    radius = np.sqrt(max(slant**2 - depth**2, slant**2 / 10))
    starts = survey.places[near] + radius * np.exp(2j * np.pi * np.arange(BEARINGS) / BEARINGS)
    others = survey.prior[DEEPER:].copy()
    others[0] += survey.doubt[DEEPER] / 10  # at a depth of 0, no slope would lead away from it
    fits = [survey.solve(np.r_[start.real, start.imag, others], False)[0] for start in starts]
    noise = min(weigh(survey.errors(values))[0] for values in fits)
    return sorted(fits, key=lambda values: survey.cost(values, noise))


def rivalry(survey: Survey, rivals: list[Array], noise: float, run: float) -> Array:
    """The covariance that covers other fits nearly as good, such as a straight track's mirror."""
    costs = np.array([survey.cost(values, noise) for values in rivals])
    away = np.array(rivals)[:, :2] - rivals[0][:2]
    odds = np.exp(np.minimum(costs[0] - costs, 0) / run)
    rival = (odds * (away**2).sum(axis=1)).argmax()
    spread: Array = odds[rival] / (1 + odds[rival]) * np.outer(away[rival], away[rival])
    return spread


def weigh(residuals: Array) -> tuple[float, Array]:
    """The deviation of the genuine ranges, and each range's weight."""
    noise = deviation(residuals)
    noise = deviation(residuals[abs(residuals) < OUTLIER * noise])
    noise *= np.sqrt(unfitted(len(residuals)))
    return noise, (abs(residuals) < OUTLIER * noise) * student_weights(residuals / noise)


def student_weights(errors: Array) -> Array:
    weights: Array = (FREEDOM + 1) / (FREEDOM + errors**2)
    return weights


def run_length(errors: Array) -> float:
    """How many ranges in a row tell as much as one independent one: the autocorrelation time."""
    size = 2 ** (2 * len(errors)).bit_length()
    lagged = np.fft.irfft(abs(np.fft.rfft(errors, size)) ** 2)[: len(errors)]
    alike = lagged[: np.argmax(np.r_[lagged, 0] <= 0)]
    return max(1.0, float(2 * alike.sum() / lagged[0] - 1)) if len(alike) else 1.0


def slow_variance(errors: Array) -> float:
    """The variance that neighbouring errors share, beyond what chance would give."""
    shared = errors[1:] @ errors[:-1] / len(errors)
    if shared < 2 * np.mean(errors**2) / np.sqrt(len(errors)):
        return 0.0
    return float(shared) * unfitted(len(errors) / run_length(errors))


def unfitted(count: float) -> float:
    """The true variance of this many independent errors, over what a fit leaves of it."""
    return count / max(count - WELL_FITTED, count / 4)
