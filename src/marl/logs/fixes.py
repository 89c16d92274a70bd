"""Where a vehicle was at any time, from its fixes. Places are complex, in metres."""

import numpy as np
import pandas as pd
from scipy.interpolate import CubicHermiteSpline

from marl.core.spaces import Array

FASTEST_BOAT = 20.0  # m/s
# A gap is long if it would hold more than one missing fix, within these limits in seconds.
SHORT_GAP, LONG_GAP = 30.0, 150.0
BASELINE = 5.0  # seconds: a velocity from closer fixes would show mostly their noise
LEAP = 1.5  # times the speed before and after


def usual_interval(seconds: pd.Series | Array) -> float:
    gaps = np.diff(np.unique(seconds))
    return float(np.median(gaps)) if len(gaps) else 0.0


class Fixes:
    """`places` is indexed by times that rise, and has two at least."""

    def __init__(self, places: pd.Series) -> None:
        self.times, self.places = places.index.to_numpy(float), places.to_numpy(complex)
        self.interval = usual_interval(self.times)
        self.longest = float(np.clip(2.5 * self.interval, SHORT_GAP, LONG_GAP))
        seconds, legs = np.diff(self.times), np.diff(self.places)
        self.bridged = (seconds <= self.longest) & (abs(legs) <= FASTEST_BOAT * (seconds + 1))
        # A chord would cut the corner of each turn. A fix's velocity is from the legs beside it.
        ways, spans = (np.convolve(x * self.bridged, [1, 1]) for x in (legs, seconds))
        self._curve = CubicHermiteSpline(self.times, self.places, ways / np.maximum(spans, 1e-9))

    def at(self, times: Array) -> Array:
        """NaN in a long gap, and beyond the ends."""
        leg = np.clip(np.searchsorted(self.times, times) - 1, 0, len(self.bridged) - 1)
        start, end = self.times[leg], self.times[leg + 1]
        known = self.bridged[leg] & (start <= times) & (times <= end)
        known |= np.minimum(abs(times - start), abs(times - end)) < 1e-3
        return np.where(known, self._curve(times), complex(np.nan, np.nan))

    def velocities(self, times: Array, span: int) -> Array:
        """From `span` fixes before each time to as many after it."""
        seconds = span * max(self.interval, BASELINE)
        after, before = (np.interp(times + x, self.times, self.places) for x in (seconds, -seconds))
        velocities: Array = (after - before) / (2 * seconds)
        return velocities


def by_time(times: pd.Series, places: pd.Series) -> pd.Series:
    """The first place at each time, in order of time."""
    known = places.set_axis(times).dropna()
    return known[~known.index.duplicated()].sort_index()


def one_vehicle(times: pd.Series, places: pd.Series) -> pd.Series | None:
    """`by_time`, or None if the places are too few, or of several vehicles."""
    first, known = by_time(times, places), places.notna()
    apart = abs(places[known].to_numpy() - first.loc[times[known]].to_numpy()) > FASTEST_BOAT
    if len(first) < 2 or apart.mean() > 0.1:
        return None
    # If vehicles take turns, the next place is further away than the same vehicle's next.
    path, strides = first.to_numpy(), range(1, min(len(first) // 4, 5))
    ways = [np.median(abs(path[n:] - path[:-n])) for n in strides]
    return None if ways and ways[0] > max(2 * min(ways), FASTEST_BOAT) else first


def repeats(places: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Which fixes a receiver has only repeated, and which long runs of them it may have.

    A vehicle that stops moves on from where it stopped, and a frozen receiver leaps to catch up.
    Each run in doubt has a number, and the other fixes have 0.
    """
    times, path = places.index.to_numpy(float), places.to_numpy(complex)
    new = np.r_[True, np.diff(path) != 0]
    run, first = np.cumsum(new) - 1, np.flatnonzero(new)
    lasts, ways = np.diff(times[first], append=times[-1]), abs(np.diff(path[first]))
    paces = np.r_[0, ways / lasts[:-1], 0, 0]  # into each run, and out of it
    leaving = ways / (times[first[1:]] - times[first[1:] - 1])
    leaps = np.r_[leaving > LEAP * np.maximum(paces[:-3], paces[2:-1]), False]
    held = np.bincount(run) > 1
    brief = lasts <= np.clip(2.5 * usual_interval(times[first]), SHORT_GAP, LONG_GAP)
    # The last run has no end to go by. It is like the others, if there are any.
    leaps[-1] = not (held & ~leaps & ~brief)[:-1].any()
    # Where a log has only its stations, it leaps from each to the next.
    under_way = np.r_[False, brief[:-1]] | np.r_[brief[1:] & ~held[1:], False]
    slow = held.mean() > 0.5  # it reports less often than rows are written
    stale = ~new & (brief & (leaps | slow))[run]
    doubted = ~new & (~brief & leaps & under_way)[run]
    return pd.Series(stale, places.index), pd.Series(doubted * (run + 1), places.index)
