"""What the rest of the vehicle sees of the mixture."""

from marl.core.kernel import kernel
from marl.core.records import Record
from marl.core.spaces import Array
from marl.navigation.estimators.lanes import column, pack, packs, sqrt, total, where
from marl.navigation.estimators.mixture.hypothesis import (
    DEPTH,
    GRACE,
    NOISE,
    OFFSET,
    SCALE,
    VX,
    VY,
    WEIGHT,
    X,
    Y,
    cov,
    depth_of,
)


@kernel
def summarise(table: Array, track: Record, estimate: Record) -> None:
    """The mean and covariance of the whole mixture."""
    zero = pack(table, 0)[GRACE] * 0.0
    x = y = vx = vy = depth = scale = offset = noise = zero
    for at in packs(table):
        filters = pack(table, at)
        weight = filters[WEIGHT]
        x += where(weight > 0, weight * filters[X], 0.0)
        y += where(weight > 0, weight * filters[Y], 0.0)
        vx += where(weight > 0, weight * filters[VX], 0.0)
        vy += where(weight > 0, weight * filters[VY], 0.0)
        depth += where(weight > 0, weight * depth_of(filters, track), 0.0)
        scale += where(weight > 0, weight * filters[SCALE], 0.0)
        offset += where(weight > 0, weight * filters[OFFSET], 0.0)
        noise += where(weight > 0, weight * sqrt(filters[NOISE]), 0.0)
    mean_x, mean_y = total(x), total(y)
    estimate.x, estimate.y = track.x + mean_x, track.y + mean_y
    estimate.vx, estimate.vy, estimate.depth = total(vx), total(vy), total(depth)
    estimate.scale, estimate.offset, estimate.noise = 1 + total(scale), total(offset), total(noise)

    var_x = var_y = cov_xy = var_v = var_depth = zero
    for at in packs(table):
        filters = pack(table, at)
        weight, depth = filters[WEIGHT], depth_of(filters, track)
        x, y = filters[X] - mean_x, filters[Y] - mean_y
        vx, vy = filters[VX] - estimate.vx, filters[VY] - estimate.vy
        var_x += where(weight > 0, weight * (filters[cov(X, X)] + x * x), 0.0)
        var_y += where(weight > 0, weight * (filters[cov(Y, Y)] + y * y), 0.0)
        cov_xy += where(weight > 0, weight * (filters[cov(X, Y)] + x * y), 0.0)
        own = filters[cov(VX, VX)] + filters[cov(VY, VY)]
        var_v += where(weight > 0, weight * (own + vx * vx + vy * vy), 0.0)
        own = sqrt(depth * depth + sqrt(filters[cov(DEPTH, DEPTH)])) - depth
        depth -= estimate.depth
        var_depth += where((weight > 0) & (own >= 0), weight * (own * own + depth * depth), 0.0)
    estimate.var_x, estimate.var_y, estimate.cov_xy = total(var_x), total(var_y), total(cov_xy)
    estimate.var_v, estimate.var_depth = total(var_v) / 2, total(var_depth)


@kernel
def sample(table: Array, track: Record, bank: Array) -> None:
    """Fill a small bank with hypotheses at even steps through the weight."""
    drawn, owed = 0, 0.5
    for index in range(table.shape[1]):
        owed += table[WEIGHT, index] * len(bank)
        while owed >= 1 and drawn < len(bank):
            one, kalman = column(table, index), bank[drawn]
            for part in range(VY + 1):
                kalman.mean[part] = one[part]
                for other in range(VY + 1):
                    kalman.cov[part, other] = one[cov(part, other)]
            kalman.mean[X] += track.x
            kalman.mean[Y] += track.y
            kalman.weight = 1 / len(bank)
            drawn, owed = drawn + 1, owed - 1


@kernel
def describe_drop(track: Record, speed: float, estimate: Record, bank: Array) -> None:
    """Before any range, the target is where it was dropped, or as far off as it could have gone."""
    estimate.x, estimate.y, estimate.var_v, estimate.scale = track.x, track.y, speed**2, 1.0
    estimate.var_x = estimate.var_y = track.drop_spread**2 + (speed * estimate.silence) ** 2
    for kalman in bank:
        kalman.weight, kalman.mean[X], kalman.mean[Y] = 1 / len(bank), track.x, track.y
        kalman.cov[X, X] = kalman.cov[Y, Y] = estimate.var_x
        kalman.cov[VX, VX] = kalman.cov[VY, VY] = estimate.var_v
