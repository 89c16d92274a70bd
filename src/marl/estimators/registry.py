"""The estimators by name, and what each can do. It loads none of them, and no NumPy."""

from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from marl.core.registry import import_object
from marl.estimators.settings import FilterSettings

if TYPE_CHECKING:
    from marl.estimators.estimator import Estimator


class Abilities(NamedTuple):
    """An estimator's class, and what it can do beyond finding a position."""

    source: str
    learns: bool = False  # the depth, the noise and the ranges' scale, so it needs to be told none
    takes_late_ranges: bool = False  # each counts where and when it was taken
    needs_true_noise: bool = False  # told too little, it takes noise for turns and loses the target
    windowed: bool = False  # it holds only the latest `filter.window` ranges
    reads: str = ""  # its keys of `filter`, if `marl estimate` should warn of the others


ESTIMATORS = {
    "least_squares": Abilities("marl.estimators.least_squares:LeastSquares", windowed=True),
    "particle_filter": Abilities("marl.estimators.particle_filter:ParticleFilter"),
    "kalman_bank": Abilities("marl.estimators.kalman_bank:KalmanBank", needs_true_noise=True),
    "mixture_kalman": Abilities(
        "marl.estimators.mixture.filter:MixtureKalman",
        learns=True,
        takes_late_ranges=True,
        reads="hypotheses speed dive_speed turn_angle turn_rate"
        " scale_error depth_error offset_error",
    ),
}
USUAL_ESTIMATOR = "mixture_kalman"

if TYPE_CHECKING:
    EstimatorName: TypeAlias = str
else:
    EstimatorName = Literal[tuple(ESTIMATORS)]


def make_estimator(name: str, settings: FilterSettings, worlds: int, targets: int) -> "Estimator":
    estimator: Estimator = import_object(ESTIMATORS[name].source)(settings, worlds, targets)
    return estimator
