"""Torch's operations as launches of the compiled kernels, for a tape to repeat.

Each takes the tensor to write to, then the operation's arguments in the order of its schema. One
that is not here, or that raises `NotImplementedError`, is left to torch.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from marl.compiler.elementwise import apply, gather, reduce, same
from marl.compiler.language import where
from marl.compiler.launch import Formula, state


def _lesser(a: Any, b: Any) -> Any:
    return where(b.ne(b), b, a.minimum(b))


def _greater(a: Any, b: Any) -> Any:
    return where(b.ne(b), b, a.maximum(b))


ARITHMETIC: dict[str, Formula] = {
    "add": lambda a, b, alpha: a + b * alpha,
    "sub": lambda a, b, alpha: a - b * alpha,
    "rsub": lambda a, b, alpha: b - a * alpha,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "neg": lambda x: -x,
    "abs": lambda x: where(x <= 0, 0 - x, x),
    "sqrt": lambda x: x.sqrt(),
    "rsqrt": lambda x: 1 / x.sqrt(),
    "reciprocal": lambda x: 1 / x,
    "minimum": _lesser,
    "maximum": _greater,
    "eq": lambda a, b: a.eq(b),
    "ne": lambda a, b: a.ne(b),
    "lt": lambda a, b: a < b,
    "le": lambda a, b: a <= b,
    "gt": lambda a, b: a > b,
    "ge": lambda a, b: a >= b,
    "bitwise_not": lambda x: ~x,
    "bitwise_and": lambda a, b: a & b,
    "bitwise_or": lambda a, b: a | b,
    "logical_and": lambda a, b: a.ne(0) & b.ne(0),
    "where": lambda condition, yes, no: where(condition, yes, no),
    "relu": lambda x: x.clamp(min=0),
    "threshold_backward": lambda gradient, x, threshold: where(x <= threshold, 0, gradient),
}
FLOATS_ONLY: dict[str, Formula] = {  # as a product of integers could overflow
    "addcmul": lambda x, a, b, value: x + value * a * b,
    "lerp": lambda start, end, weight: where(
        (weight > -0.5) & (weight < 0.5),
        start + (end - start) * weight,
        end - (end - start) * (1 - weight),
    ),
    "tanh_backward": lambda gradient, y: gradient * (1 - y * y),
    "sigmoid_backward": lambda gradient, y: gradient * (1 - y) * y,
}
FLOAT32_ONLY: dict[str, Formula] = {
    "exp": lambda x: x.exp(),
    "expm1": lambda x: where(x.eq(0), x, x.expm1()),  # zero keeps its sign
    "log": lambda x: x.log(),
    "tanh": lambda x: where(x.eq(0), x, x.tanh()),
    "atanh": lambda x: (x.log1p() - (-x).log1p()) / 2,
    "sigmoid": lambda x: x.sigmoid(),
    "softplus": lambda x, beta, threshold: where(
        x * beta > threshold, x, (x * beta).exp().log1p() / beta
    ),
    "softplus_backward": lambda gradient, x, beta, threshold: where(
        x * beta > threshold, gradient, gradient * (x * beta).exp() / ((x * beta).exp() + 1)
    ),
}
POWERS: dict[float, Formula] = {
    1: same,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
}
UNREDUCED = 0  # a loss's `reduction="none"`
DTYPES = {torch.bool, torch.int64, torch.float32, torch.float64}
LONGEST_SUM = 1 << 16  # beyond it, adding in order loses digits that torch's cascade keeps


def tensors_in(value: Any) -> list[Tensor]:
    return [x for x in _leaves(value) if isinstance(x, Tensor)]


def has_memory(x: Tensor) -> bool:
    """Autograd makes some tensors that are only a shape, or that are zero with nothing stored."""
    return x.is_cpu and not x._is_zerotensor()


def _leaves(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [x for item in value for x in _leaves(item)]
    return [value]


def lower(name: str, out: Tensor, arguments: Sequence[Any]) -> bool:
    """Compute an operation with the kernels, if they can. Torch has already accepted it."""
    if name not in OPERATIONS or not all(map(_suits_kernels, _leaves([out, arguments]))):
        return False
    try:
        if out.numel():
            OPERATIONS[name](out, *arguments)
    except NotImplementedError:
        return False
    return True


def lower_in_place(
    name: str, arguments: Sequence[Any], by_torch: Callable[..., Any], args: Sequence[Any]
) -> bool:
    """The same for an operation such as `add_`, which `by_torch(*args)` would do."""
    if not name.endswith("_") or name[:-1] not in OPERATIONS:
        return False
    out = arguments[0]
    # Where memory overlaps, the result depends on torch's own order of work, or is an error.
    repeats = any(size > 1 and not step for size, step in zip(out.shape, out.stride(), strict=True))
    if repeats or any(
        x.untyped_storage() is out.untyped_storage() and not x.is_set_to(out)
        for x in tensors_in(arguments[1:])
    ):
        return False
    by_torch(out.clone(), *args[1:])  # for its checks of shapes and dtypes
    return lower(name[:-1], out, arguments)


def _suits_kernels(x: Any) -> bool:
    if isinstance(x, Tensor):
        return x.dtype in DTYPES and has_memory(x)
    return not isinstance(x, complex) and not (isinstance(x, int) and x >= 2**63)


def _require(condition: object) -> None:
    if not condition:
        raise NotImplementedError


def _arithmetic(formula: Formula, out: Tensor, *inputs: Any) -> None:
    _require(len(inputs) == formula.__code__.co_argcount)
    _require(all(isinstance(x, Tensor | int | float) for x in inputs))
    # Torch works in one float type, which a tensor of no dimensions does not widen.
    floats = [x for x in tensors_in(inputs) if x.is_floating_point()]
    deciding = [x for x in floats if x.dim()] or floats
    dtype = max((x.dtype for x in deciding), key=lambda x: x.itemsize, default=torch.float32)
    _require(out.dtype == dtype or not out.is_floating_point())
    _require(floats or torch.get_default_dtype() == dtype)
    apply(formula, [out], *(_with_float_type(x, dtype) for x in inputs))


def _with_float_type(x: Any, dtype: torch.dtype) -> Any:
    if not (isinstance(x, Tensor) and x.is_floating_point() and x.dtype != dtype):
        return x
    _copy(converted := torch.empty_like(x, dtype=dtype), x)
    return converted


def _in_floats(formula: Formula, out: Tensor, *inputs: Any) -> None:
    _require(all(x.is_floating_point() for x in tensors_in(inputs)))
    _arithmetic(formula, out, *inputs)


def _in_float32(formula: Formula, out: Tensor, *inputs: Any) -> None:
    _require(all(x.dtype == torch.float32 for x in tensors_in([out, inputs])))
    _arithmetic(formula, out, *inputs)


def _copy(out: Tensor, source: Tensor | float, *_: Any) -> None:
    _require(out.is_floating_point() or not isinstance(source, float))
    apply(same, [out], source)


def _masked_fill(out: Tensor, x: Tensor, mask: Tensor, value: Any) -> None:
    _require(value.dtype == x.dtype if isinstance(value, Tensor) else x.is_floating_point())
    _arithmetic(lambda x, mask, value: where(mask, value, x), out, x, mask, value)


def _cat(out: Tensor, parts: Sequence[Tensor], dim: int) -> None:
    parts = [part for part in parts if part.numel()]
    for place, part in zip(out.split([x.shape[dim] for x in parts], dim), parts, strict=True):
        _copy(place, part)


def _repeat(out: Tensor, x: Tensor, counts: Sequence[int]) -> None:
    sizes = [1] * (len(counts) - x.dim()) + [*x.shape]
    tiles = out.view([n for pair in zip(counts, sizes, strict=True) for n in pair])
    _copy(tiles, x.view([n for size in sizes for n in (1, size)]))


def _embed(out: Tensor, place: Tensor, gradient: Tensor) -> None:
    """The gradient of a view: zero but for its own place."""
    _copy(out, 0)
    _copy(place, gradient)


def _clamp(out: Tensor, x: Tensor, low: Any, high: Any) -> None:
    if high is None:
        _arithmetic(_greater, out, x, low)
    elif low is None:
        _arithmetic(_lesser, out, x, high)
    else:
        _arithmetic(lambda x, low, high: _lesser(_greater(x, low), high), out, x, low, high)


def _pow(out: Tensor, base: Any, exponent: Any) -> None:
    if isinstance(base, Tensor):
        _require(not isinstance(exponent, Tensor) and exponent in POWERS)
        _require(base.dtype == out.dtype)
        apply(POWERS[exponent], [out], base)
    else:
        _require(1e-30 < base < 1e30 and base != 1 and out.dtype == torch.float32)
        _arithmetic(lambda x, log: (x * log).exp(), out, exponent, math.log(base))


def _remainder(out: Tensor, x: Tensor, divisor: Any) -> None:
    _require(out.dtype == torch.int64 and isinstance(divisor, int) and divisor > 0)
    apply(lambda x, n: where(x % n < 0, x % n + n, x % n), [out], x, divisor)


def _huber(out: Tensor, x: Tensor, target: Tensor, reduction: int, delta: float) -> None:
    def formula(x: Any, target: Any, delta: Any) -> Any:
        clipped = (x - target).clamp(-delta, delta)
        return clipped * (x - target - clipped / 2)

    _require(reduction == UNREDUCED)
    _in_float32(formula, out, x, target, delta)


def _huber_backward(
    out: Tensor, gradient: Tensor, x: Tensor, target: Tensor, reduction: int, delta: float
) -> None:
    _require(reduction == UNREDUCED)
    _in_float32(
        lambda g, x, y, delta: g * (x - y).clamp(-delta, delta), out, gradient, x, target, delta
    )


def _with_kept_dims(out: Tensor, x: Tensor, dims: Any) -> Tensor:
    """A reduction's output, with a dimension of size 1 for each that was reduced."""
    _require(x.dim() and 0 < x.numel() <= LONGEST_SUM * out.numel())
    _require(isinstance(dims, int | list | tuple | None))
    reduced = {
        dim % x.dim() for dim in ([dims] if isinstance(dims, int) else dims or range(x.dim()))
    }
    return out.view([1 if dim in reduced else size for dim, size in enumerate(x.shape)])


def _reduction(how: str, out: Tensor, x: Tensor, dims: Any = None, *_: Any) -> None:
    _require(out.is_floating_point() or (how == "sum" and out.dtype == torch.int64))
    reduce(how, _with_kept_dims(out, x, dims), same, x)


def _all(out: Tensor, x: Tensor, dims: Any = None, *_: Any) -> None:
    _require(dims not in ([], ()))  # which here means none
    failures = torch.empty_like(kept := _with_kept_dims(out, x, dims), dtype=torch.int32)
    apply(lambda count: count.eq(0), [kept], reduce("sum", failures, lambda x: x.eq(0), x))


def _along(how: str, dim: int, formula: Formula, *inputs: Tensor) -> Tensor:
    """A reduction along one dimension, into a new tensor."""
    _require(inputs[0].dtype == torch.float32 and inputs[0].dim())
    _require(inputs[0].shape[dim] <= LONGEST_SUM)
    return reduce(how, torch.empty_like(inputs[0].narrow(dim, 0, 1)), formula, *inputs)


def _softmax(finish: Formula, out: Tensor, x: Tensor, dim: int, _: bool) -> None:
    largest = _along("max", dim, same, x)
    total = _along("sum", dim, lambda x, largest: (x - largest).exp(), x, largest)
    apply(finish, [out], x, largest, total)


def _softmax_backward(out: Tensor, gradient: Tensor, y: Tensor, dim: int, _: Any) -> None:
    mean = _along("sum", dim, lambda gradient, y: gradient * y, gradient, y)
    apply(lambda gradient, y, mean: y * (gradient - mean), [out], gradient, y, mean)


def _log_softmax_backward(out: Tensor, gradient: Tensor, y: Tensor, dim: int, _: Any) -> None:
    total = _along("sum", dim, same, gradient)
    apply(lambda gradient, y, total: gradient - y.exp() * total, [out], gradient, y, total)


def _argmax(out: Tensor, x: Tensor, dim: int | None, _: bool) -> None:
    """The first place at which `x` is largest, or is NaN."""
    _require(dim is not None and x.dim())
    assert dim is not None
    largest = _along("max", dim, same, x)
    places = torch.arange(float(x.shape[dim])).view(-1, *[1] * (x.dim() - 1 - dim % x.dim()))
    first = _along(
        "min", dim, lambda x, top, at: where(x.eq(top) | x.ne(x), at, math.inf), x, largest, places
    )
    _copy(_with_kept_dims(out, x, dim), first)


def _take(
    out: Tensor, source: Tensor, first: int, indices: Sequence[Tensor], rank: int, wraps: bool
) -> None:
    """Index the dimensions from `first` on. In `out`, `rank` dimensions take their place."""
    last, indexing = first + len(indices), list[Any]()
    for dim, index in enumerate(indices, first):
        size, spread = source.shape[dim], index[..., *[None] * (source.dim() - last)]
        indexing += spread, -size * wraps, size, source.stride(dim)
    strides = *source.stride()[:first], *[0] * rank, *source.stride()[last:]
    _gather_along(out, source, strides, *indexing)


def _gather_along(out: Tensor, source: Tensor, strides: Sequence[int], *indexing: Any) -> None:
    _require(source.numel() and all(x.dtype == torch.int64 for x in tensors_in(indexing)))
    assert state.recorder
    gather(out, source.as_strided(out.shape, strides), state.recorder.bad_index, *indexing)


def _index_select(out: Tensor, source: Tensor, dim: int, index: Tensor) -> None:
    _require(source.dim())
    _take(out, source, dim % source.dim(), [index], 1, wraps=False)


def _index(out: Tensor, source: Tensor, indices: Sequence[Tensor | None]) -> None:
    given = [index for index in indices if index is not None]
    first = len(indices) - len(given)
    _require(all(index is None for index in indices[:first]))
    _take(out, source, first, given, max(index.dim() for index in given), wraps=True)


def _gather(out: Tensor, source: Tensor, dim: int, index: Tensor, _: bool) -> None:
    _require(source.dim() and source.dim() == index.dim())
    strides = [stride * (own != dim % source.dim()) for own, stride in enumerate(source.stride())]
    _gather_along(out, source, strides, index, 0, source.shape[dim], source.stride(dim))


OPERATIONS: dict[str, Callable[..., None]] = {
    **{name: partial(_arithmetic, formula) for name, formula in ARITHMETIC.items()},
    **{name: partial(_in_floats, formula) for name, formula in FLOATS_ONLY.items()},
    **{name: partial(_in_float32, formula) for name, formula in FLOAT32_ONLY.items()},
    **dict.fromkeys(["clone", "_to_copy", "scalar_tensor"], _copy),
    **dict.fromkeys(["copy", "fill", "full", "full_like"], lambda out, _, x, *__: _copy(out, x)),
    **dict.fromkeys(["zero", "zeros", "zeros_like", "new_zeros"], lambda out, *_: _copy(out, 0)),
    **dict.fromkeys(["ones", "ones_like", "new_ones"], lambda out, *_: _copy(out, 1)),
    **dict.fromkeys(
        ["empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"], lambda *_: None
    ),
    "arange": lambda out, *_: _copy(out, out.clone()),
    "cat": _cat,
    "repeat": _repeat,
    "stack": lambda out, parts, dim: _cat(out, [x.unsqueeze(dim) for x in parts], dim),
    "select_backward": lambda out, x, _, dim, index: _embed(out, out.select(dim, index), x),
    "slice_backward": lambda out, x, _, *place: _embed(out, torch.ops.aten.slice(out, *place), x),
    "masked_fill": _masked_fill,
    "clamp": _clamp,
    "pow": _pow,
    "remainder": _remainder,
    "huber_loss": _huber,
    "huber_loss_backward": _huber_backward,
    "sum": partial(_reduction, "sum"),
    "mean": partial(_reduction, "mean"),
    "amax": partial(_reduction, "max"),
    "amin": partial(_reduction, "min"),
    "all": _all,
    "argmax": _argmax,
    "_softmax": partial(_softmax, lambda x, largest, total: (x - largest).exp() / total),
    "_log_softmax": partial(_softmax, lambda x, largest, total: x - largest - total.log()),
    "_softmax_backward_data": _softmax_backward,
    "_log_softmax_backward_data": _log_softmax_backward,
    "index_select": _index_select,
    "index": _index,
    "gather": _gather,
}
