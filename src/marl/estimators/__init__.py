"""Estimators of a target's position. They see pings and nothing else."""

from marl.core.registry import import_object
from marl.estimators.estimator import Estimator
from marl.estimators.settings import ESTIMATORS, EstimatorName, FilterSettings


def make_estimator(
    name: EstimatorName, settings: FilterSettings, worlds: int, targets: int
) -> Estimator:
    kind = import_object(f"{__name__}.{ESTIMATORS[name].source}")
    estimator: Estimator = kind(settings, worlds, targets)
    return estimator
