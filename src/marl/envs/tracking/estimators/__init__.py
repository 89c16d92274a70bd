"""Estimators of a target's position, one to a file. They see pings and nothing else."""

from marl.envs.tracking.estimators.base import Estimator
from marl.envs.tracking.settings import EstimatorName, FilterSettings
from marl.registry import import_object

CLASSES = {
    "least_squares": "LeastSquares",
    "particle_filter": "ParticleFilter",
    "kalman_bank": "KalmanBank",
}


def make_estimator(
    name: EstimatorName, settings: FilterSettings, worlds: int, targets: int
) -> Estimator:
    estimator: Estimator = import_object(f"{__name__}.{name}:{CLASSES[name]}")(
        settings, worlds, targets
    )
    return estimator
