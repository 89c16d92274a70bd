import numpy as np
import pytest
from tracking_worlds import make, step

from marl.core.plane import points


def test_the_bound_inverts_the_fisher_information_of_all_the_ranges():
    env = make(agents=2, range_jitter=0, range_noise=2, max_start_distance=500)
    # The unknowns: the first position, the velocity and the scale. A speed uniform up to 0.6 m/s
    # has a variance of 0.06 on each axis.
    information = np.diag(1 / np.array([500**2, 500**2, 0.06, 0.06, 0.02**2]))
    for count in range(41):
        if count:
            step(env, "orbit")
        seconds = 30 * count
        for ping in env.minds.pings[0, 0]:
            if np.isfinite(ping["slant"]):
                offset = points(env.truth.targets)[0, 0] - [ping["x"], ping["y"]]
                slant = np.hypot(np.linalg.norm(offset), ping["depth"])
                gradient = np.r_[1.01 * offset / slant, 1.01 * offset / slant * seconds, slant]
                information += np.outer(gradient, gradient) / 2**2
    now = np.hstack([np.eye(2), seconds * np.eye(2), np.zeros((2, 1))])
    expected = np.trace(now @ np.linalg.inv(information) @ now.T)
    assert env.bound.variances.item() == pytest.approx(expected, rel=1e-6)
