"""What goes into an estimator, and what comes out."""

from abc import ABC, abstractmethod

import numpy as np

from marl.core.lanes import tables
from marl.core.records import as_record, fields, record_type
from marl.core.spaces import Array
from marl.estimators.kalman import ROWS
from marl.estimators.settings import FilterSettings

# One try at ranging one target, made `age` seconds ago from (x, y) by the vehicle `source`.
# `slant` is NaN if nothing came back, and `depth` if the target's was not given.
PING = record_type("x y depth slant age", source=int)

# Until `fixed`, only `ranges` has a meaning: it counts those that the estimator has taken in.
# Only an estimator that `learns` writes these:
#   depth, var_depth      the target's depth
#   diving                the chance that it dives
#   var_v                 the variance of its velocity on each axis
#   scale, offset, noise  of a direct range
#   outlier, silence      the chance that the latest range was not direct, and its age
#   evidence              the sum of the log densities with which the ranges were foretold
ESTIMATE = record_type(
    "x y vx vy var_x var_y cov_xy"
    " depth var_depth var_v scale offset noise outlier silence evidence diving",
    ranges=int,
    fixed=bool,
)

# The squared Mahalanobis radius that holds 95% of a normal distribution on the plane.
REGION_95 = 5.991464547107979

OUTLIER_SPAN = 1000.0  # the filters take an outlier to fall anywhere in this many metres


class Estimator(ABC):
    """An estimate of every target of every world."""

    def __init__(self, settings: FilterSettings, worlds: int, targets: int) -> None:
        self.assumptions = as_record(settings)
        self.estimates = np.zeros((worlds, targets), ESTIMATE)
        # Tables of the `kalman` filters that an estimate sums up, if it is made of any.
        self.banks = tables((worlds, targets), ROWS, 0, float)
        self.random = np.zeros(worlds, np.uint64)  # apart from the world's own generator

    def forget(self, which: Array) -> None:
        """Start afresh in the worlds of a mask."""
        self.estimates[which] = 0

    def listen(  # noqa: B027 (not every estimator uses it)
        self, which: Array, pings: Array, listeners: Array, earshot: float, seconds: float
    ) -> None:
        """Before `update`: a target with no range among the pings went unheard by the listeners."""

    @abstractmethod
    def update(self, which: Array, pings: Array, seconds: float) -> None:
        """Let time pass in the worlds of a mask, then take in pings [world, target, slot]."""

    def state(self) -> dict[str, Array]:
        """The live arrays that decide all that follows. A subclass adds its own."""
        return {"estimator_random": self.random, **fields(estimates=self.estimates)}


def covariances(estimates: Array) -> Array:
    """The covariance of each estimate's position, [..., 2, 2]; NaN where there is no fix."""
    entries = [estimates[name] for name in ("var_x", "cov_xy", "cov_xy", "var_y")]
    matrices = np.stack(entries, axis=-1).reshape(*estimates.shape, 2, 2)
    return np.where(estimates["fixed"][..., None, None], matrices, np.nan)
