"""Estimators of a target's position. They see pings and nothing else."""

from typing import TYPE_CHECKING

from marl.core.registry import import_object
from marl.estimators.settings import ESTIMATORS, EstimatorName, FilterSettings

if TYPE_CHECKING:  # checking a config comes through here, and must not load NumPy
    from marl.estimators.estimator import Estimator


def make_estimator(
    name: EstimatorName, settings: FilterSettings, worlds: int, targets: int
) -> "Estimator":
    kind = import_object(f"{__name__}.{ESTIMATORS[name].source}")
    estimator: Estimator = kind(settings, worlds, targets)
    return estimator
