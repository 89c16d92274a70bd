"""The kernels that scenarios are written with: measuring, and filling in an observation.

`me` is one body, and `others` a row of one world's bodies. Where it holds `me`, that is skipped.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from marl.core.kernel import kernel
from marl.core.spaces import Array
from marl.envs.particle.bodies import Body


@kernel
def squared_distance(me: Body, other: Body) -> float:
    return float((me.x - other.x) ** 2 + (me.y - other.y) ** 2)


@kernel
def touching(me: Body, other: Body) -> bool:
    return bool(squared_distance(me, other) < (me.radius + other.radius) ** 2)


@kernel
def nearest(me: Body, others: Array) -> float:
    """The distance to the nearest of the others."""
    least = math.inf
    for other in others:
        if other.index != me.index:
            least = min(least, squared_distance(me, other))
    return math.sqrt(least)


@kernel
def touches(me: Body, others: Array) -> int:
    """How many of the others it touches."""
    count = 0
    for other in others:
        count += (other.index != me.index) & touching(me, other)  # no branch to mispredict
    return count


@kernel
def see(me: Body, row: Array, values: Array | tuple[float, ...]) -> None:
    """Append numbers to an agent's observation.

    Counting goes on past the end of the row, which is how the engine learns the size it needs.
    """
    me.seen = _put(row, me.seen, values)


@kernel
def _put(row: Array, start: int, values: Array | tuple[float, ...]) -> int:
    if start + len(values) <= len(row):
        for offset, value in enumerate(values):
            row[np.uint64(start + offset)] = value  # unsigned, so no check for a negative index
    return start + len(values)


@kernel
def see_offsets(me: Body, row: Array, others: Array) -> None:
    """Append where each of the others is, relative to the agent."""
    x, y, index, seen = me.x, me.y, me.index, me.seen  # read once, as the row might overlap them
    for other in others:
        if other.index != index:
            seen = _put(row, seen, _less((other.x, other.y), (x, y)))
    me.seen = seen


@kernel
def see_velocities(me: Body, row: Array, others: Array) -> None:
    index, seen = me.index, me.seen
    for other in others:
        if other.index != index:
            seen = _put(row, seen, _less((other.vx, other.vy), (0.0, 0.0)))
    me.seen = seen


@intrinsic  # type: ignore[untyped-decorator]
def _less(typing: Any, point: Any, origin: Any) -> Any:
    """One point less another, as float32. LLVM would not do the two axes at once by itself."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = [ir.VectorType(ir.DoubleType(), 2)(None)] * 2
        for which, axis in np.ndindex(2, 2):
            number = builder.extract_value(values[which], axis)
            pairs[which] = builder.insert_element(pairs[which], number, cgutils.int32_t(axis))
        both = builder.fptrunc(builder.fsub(*pairs), ir.VectorType(ir.FloatType(), 2))
        return cgutils.pack_array(
            builder, [builder.extract_element(both, cgutils.int32_t(x)) for x in (0, 1)]
        )

    return types.UniTuple(types.float32, 2)(point, origin), emit
