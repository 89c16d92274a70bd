"""Estimators of a target's position. They see pings and nothing else."""

from marl.core.registry import import_object
from marl.navigation.estimators.estimator import Estimator
from marl.navigation.settings import EstimatorName, FilterSettings

CLASSES = {
    "least_squares": "least_squares:LeastSquares",
    "particle_filter": "particle_filter:ParticleFilter",
    "kalman_bank": "kalman_bank:KalmanBank",
    "mixture_kalman": "mixture.filter:MixtureKalman",
}


def make_estimator(
    name: EstimatorName, settings: FilterSettings, worlds: int, targets: int
) -> Estimator:
    estimator: Estimator = import_object(f"{__name__}.{CLASSES[name]}")(settings, worlds, targets)
    return estimator
