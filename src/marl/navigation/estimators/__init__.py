"""Estimators of a target's position, one to a file. They see pings and nothing else."""

from marl.core.registry import import_object
from marl.navigation.estimators.estimator import Estimator
from marl.navigation.settings import EstimatorName, FilterSettings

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
