import numpy as np
import pytest
from kalman_tables import row, unpacked
from scipy.stats import multivariate_normal
from tracking_worlds import make, place, step

from marl.core.plane import points
from marl.estimators.kalman import SIZE, WEIGHT
from marl.onboard.vehicle import point


def test_risk_is_the_bank_density_along_the_courses_really_sailed():
    def opening():
        env = make(20, max_start_distance=90, range_loss=0)
        step(env, 0.3)
        return env

    env = opening()
    worst = env.minds.risks.sum(axis=(1, 2)).argmax()
    bank = env.onboard.estimator.banks[worst, 0]
    for rudder, risk in zip((-1, 0, 1), env.minds.risks[worst, 0], strict=True):
        trial, expected = opening(), 0
        for seconds in 30 * np.arange(1, 6):
            step(trial, rudder)
            for weight, mean, cov in zip(row(bank, WEIGHT), *unpacked(bank, SIZE), strict=True):
                ahead = np.hstack([np.eye(2), seconds * np.eye(2), np.zeros((2, 1))])
                spread = ahead @ cov @ ahead.T + 0.3 * 20**2 * np.eye(2)
                belief = multivariate_normal(ahead @ mean, spread)
                expected += (
                    weight * np.pi * 20**2 * belief.pdf(points(trial.truth.vehicles)[worst, 0])
                )
        assert risk == pytest.approx(expected, rel=0.02, abs=1e-3)
    assert env.minds.risks.max() > 0.02


@pytest.mark.parametrize(("side", "safest"), [(60, 0), (-60, 2)])
def test_the_safest_course_turns_away_from_an_oncoming_teammate(side, safest):
    env = make(agents=2, range_loss=1, max_current=0)
    place(env.minds.vehicles, (0, 0), (280, side))
    for vehicle, heading in zip(env.minds.vehicles[0], (0.0, np.pi), strict=True):
        point(vehicle, heading)
    env.onboard.restart(np.ones(1, bool))
    assert env.minds.risks[0].argmin(axis=1).tolist() == [safest, safest]
