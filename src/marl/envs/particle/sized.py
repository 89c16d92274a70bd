"""A scenario's kernels, compiled again for the number of bodies that they are given.

A loop over a few bodies spends much of its time in counting them. Once that number is a constant,
the compiler unrolls the loop. The results are the same.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import cgutils
from numba.core.cgutils import intp_t
from numba.extending import intrinsic

from marl.core import kernel as plain
from marl.envs.particle.bodies import BODY

F = TypeVar("F", bound=Callable[..., Any])
MANY_WORLDS = 256  # with fewer, it would save less time than it takes to compile
MOST_BODIES = 8  # of one array, beyond which the unrolled code is too long
MOST_VERSIONS = 8  # in case some argument keeps changing its shape


def kernel(function: F) -> F:
    """Compile a function on its first call. Dividing by zero gives inf or NaN, as in NumPy."""
    return cast(F, _Sized(plain.kernel(function)))


class _Sized:
    def __init__(self, general: Any) -> None:
        self.general, self.versions = general, dict[Any, Any]()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.general, name)  # so to another kernel, it is the general one

    def __reduce__(self) -> Any:
        return _Sized, (self.general,)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        bodies = arguments[0] if arguments else None
        if named or type(bodies) is not np.ndarray or bodies.ndim < 2 or len(bodies) < MANY_WORLDS:
            return self.general(*arguments, **named)
        key = tuple([x.shape if type(x) is np.ndarray else () for x in arguments])
        if (version := self.versions.get(key)) is not None:
            return version(*arguments)
        few = bodies.dtype == BODY and bodies.shape[1] <= MOST_BODIES
        if not few or len(self.versions) == MOST_VERSIONS:
            return self.general(*arguments)
        shapes = tuple(shape[1:] for shape in key)
        version = self.versions[key] = _for_shapes(self.general.py_func, shapes)
        # Or LLVM would step several worlds at once, by gathers that are slower than the loop.
        usual, numba.config.LOOP_VECTORIZE = numba.config.LOOP_VECTORIZE, 0
        try:
            return version(*arguments)
        finally:
            numba.config.LOOP_VECTORIZE = usual


def _for_shapes(function: Any, shapes: tuple[tuple[int, ...], ...]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds, given = signature.return_type, cgutils.unpack_tuple(builder, values[0])
        for place, (kind, shape) in enumerate(zip(kinds, shapes, strict=True)):
            if shape:
                array = context.make_array(kind)(context, builder, given[place])
                stride = context.get_abi_sizeof(context.get_data_type(kind.dtype))
                for axis in range(len(shape), 0, -1):
                    array.shape = builder.insert_value(array.shape, intp_t(shape[axis - 1]), axis)
                    if kind.layout == "C":
                        array.strides = builder.insert_value(array.strides, intp_t(stride), axis)
                    stride *= shape[axis - 1]
                given[place] = array._getvalue()
        fixed = context.make_tuple(builder, kinds, given)
        context.nrt.incref(builder, kinds, fixed)
        return fixed

    fix = intrinsic(lambda typing, arguments: (arguments(arguments), emit))
    body = numba.njit(function, error_model="numpy", forceinline=True)
    sized = numba.njit(lambda *arguments: body(*fix(arguments)))
    return plain.cached(sized, under=function, version=shapes)
