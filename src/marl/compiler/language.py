"""Python that writes LLVM code: arithmetic on a `Value` emits an instruction, and `loop` a loop.

The rest of Python runs while the kernel is written, so `for ... in range(4)` unrolls, and a list of
variables becomes a tile of registers. `Value` has the methods of a tensor that formulas need, so
one formula serves both torch and a kernel.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import torch
from llvmlite import ir

# In the order in which they promote.
TYPES = {
    torch.bool: ir.IntType(1),
    torch.int32: ir.IntType(32),
    torch.int64: ir.IntType(64),
    torch.float32: ir.FloatType(),
    torch.float64: ir.DoubleType(),
}
DTYPES = {kind: dtype for dtype, kind in TYPES.items()}
WORD, BYTE = TYPES[torch.int64], ir.IntType(8)
Number: TypeAlias = "Value | float"

_builders: list[Any] = []


def emit() -> Any:
    """The builder of the function that is being written."""
    return _builders[-1]


@contextmanager
def function(module: Any, name: str) -> Iterator[tuple["Pointer", "Value", "Value"]]:
    """Write `void name(words, start, stop)`, which is the signature of every kernel."""
    signature = ir.FunctionType(ir.VoidType(), [BYTE.as_pointer(), WORD, WORD])
    written = ir.Function(module, signature, name)
    entry, body = written.append_basic_block(), written.append_basic_block()
    _builders.append(ir.IRBuilder(entry))
    try:
        emit().branch(body)
        emit().position_at_end(body)
        words, start, stop = written.args
        yield Pointer(words, torch.int64), Value(start), Value(stop)
        emit().ret_void()
    finally:
        _builders.pop()


def _type(dtype: torch.dtype, width: int) -> Any:
    return TYPES[dtype] if width == 1 else ir.VectorType(TYPES[dtype], width)


def constant(number: float, dtype: torch.dtype = torch.int64, width: int = 1) -> "Value":
    number = float(number) if dtype.is_floating_point else int(number)
    return Value(ir.Constant(TYPES[dtype], number)).spread(width)


def _alike(*numbers: Number) -> list["Value"]:
    """With one dtype and width. A Python number takes those of the values beside it."""
    values = [x for x in numbers if isinstance(x, Value)]
    dtype = max((x.dtype for x in values), key=list(TYPES).index, default=torch.int64)
    if not dtype.is_floating_point and any(isinstance(x, float) for x in numbers):
        dtype = torch.float32
    width = max((x.width for x in values), default=1)
    return [
        (x.to(dtype) if isinstance(x, Value) else constant(x, dtype)).spread(width) for x in numbers
    ]


def _arithmetic(on_integers: str, on_floats: str = "", reflected: bool = False) -> Any:
    def method(self: "Value", other: Number) -> "Value":
        wide = self.to(torch.int64) if on_floats and self.dtype == torch.bool else self
        a, b = _alike(other, wide) if reflected else _alike(wide, other)
        if a.dtype.is_floating_point:  # "contract" lets a product and a sum be one instruction
            return Value(getattr(emit(), on_floats)(a.code, b.code, flags=["contract"]))
        return Value(getattr(emit(), on_integers)(a.code, b.code))

    return method


def _comparison(sign: str) -> Any:
    def method(self: "Value", other: Number) -> "Value":
        a, b = _alike(self.to(torch.int64) if self.dtype == torch.bool else self, other)
        if not a.dtype.is_floating_point:
            return Value(emit().icmp_signed(sign, a.code, b.code))
        compare = emit().fcmp_unordered if sign == "!=" else emit().fcmp_ordered
        return Value(compare(sign, a.code, b.code))

    return method


def where(condition: "Value", yes: Number, no: Number) -> "Value":
    a, b = _alike(yes, no)
    width = max(a.width, condition.width)
    return Value(emit().select(*(x.spread(width).code for x in (condition, a, b))))


class Value:
    """A number, or a vector of them, that exists when the kernel runs."""

    def __init__(self, code: Any) -> None:
        self.code = code
        vector = isinstance(code.type, ir.VectorType)
        self.width: int = code.type.count if vector else 1
        self.dtype = DTYPES[code.type.element if vector else code.type]

    __add__ = __radd__ = _arithmetic("add", "fadd")
    __mul__ = __rmul__ = _arithmetic("mul", "fmul")
    __sub__, __rsub__ = _arithmetic("sub", "fsub"), _arithmetic("sub", "fsub", reflected=True)
    __floordiv__, __mod__ = _arithmetic("sdiv"), _arithmetic("srem")  # they round towards zero
    __and__, __or__ = _arithmetic("and_"), _arithmetic("or_")
    __lshift__, __rshift__ = _arithmetic("shl"), _arithmetic("ashr")
    __lt__, __le__, __gt__, __ge__, eq, ne = map(_comparison, ("<", "<=", ">", ">=", "==", "!="))

    def __truediv__(self, other: Number) -> "Value":
        a, b = _alike(self, other, 1.0)[:2]
        return Value(emit().fdiv(a.code, b.code))

    def __rtruediv__(self, other: float) -> "Value":
        return _alike(other, self, 1.0)[0] / self

    def __neg__(self) -> "Value":
        return self * -1  # type: ignore[no-any-return]

    def __invert__(self) -> "Value":
        return Value(emit().xor(self.code, constant(-1, self.dtype, self.width).code))

    def __bool__(self) -> bool:
        raise TypeError("A kernel's value is not known yet. Use `where` or `when`.")

    def to(self, dtype: torch.dtype) -> "Value":
        if dtype == self.dtype:
            return self
        if dtype == torch.bool:
            return self.ne(0)  # type: ignore[no-any-return]
        wider = dtype.itemsize > self.dtype.itemsize
        if self.dtype == torch.bool:
            cast = "uitofp" if dtype.is_floating_point else "zext"
        elif self.dtype.is_floating_point:
            cast = ("fpext" if wider else "fptrunc") if dtype.is_floating_point else "fptosi"
        else:
            cast = "sitofp" if dtype.is_floating_point else "sext" if wider else "trunc"
        return Value(getattr(emit(), cast)(self.code, _type(dtype, self.width)))

    def view(self, dtype: torch.dtype) -> "Value":
        """The same bits."""
        return Value(emit().bitcast(self.code, _type(dtype, self.width)))

    def spread(self, width: int) -> "Value":
        """A single number in every lane."""
        if width == self.width:
            return self
        if isinstance(self.code, ir.Constant):
            return Value(ir.Constant(_type(self.dtype, width), [self.code] * width))
        return vector([self]).shuffle([0] * width)

    def shuffle(self, lanes: Sequence[int], other: "Value | None" = None) -> "Value":
        """Some of its lanes. Those of `other` are numbered after its own."""
        if len(lanes) == 1 and other is None:
            if not isinstance(self.code.type, ir.VectorType):
                return self
            return Value(emit().extract_element(self.code, WORD(lanes[0])))
        chosen = ir.Constant(ir.VectorType(TYPES[torch.int32], len(lanes)), list(lanes))
        return Value(
            emit().shuffle_vector(self.code, (self if other is None else other).code, chosen)
        )

    def maximum(self, other: Number) -> "Value":
        """A NaN in `self` is kept."""
        return where(self < other, other, self)

    def minimum(self, other: Number) -> "Value":
        return where(self > other, other, self)

    def clamp(self, min: "Number | None" = None, max: "Number | None" = None) -> "Value":
        raised = self if min is None else self.maximum(min)
        return raised if max is None else raised.minimum(max)

    def sqrt(self) -> "Value":
        (x, _) = _alike(self, 1.0)
        kind = x.code.type
        name = f"llvm.sqrt.{f'v{x.width}' if x.width > 1 else ''}f{8 * x.dtype.itemsize}"
        return Value(emit().call(intrinsic(name, kind, kind), [x.code]))

    # What follows is computed in float32, to within a few units in the last place.

    def _exponential(self, terms: int) -> tuple["Value", "Value"]:
        """A power of two p and a small q, such that exp(self) = p × (1 + q).

        Above 88, p can grow no more, and q needs an eighth term.
        """
        x = self.to(torch.float32).clamp(-88, 89)  # there, the result is 0 and infinity
        rounder = 1.5 * 2**23  # adding it leaves the nearest integer in the lowest bits
        rounded = (x.minimum(88) if terms > 7 else x) * math.log2(math.e) + rounder
        exponent = rounded - rounder
        coarse = 355 / 512  # near log 2, and short enough for its products to be exact
        rest = x - exponent * coarse - exponent * (math.log(2) - coarse)
        series = _polynomial(rest, [1 / math.factorial(n + 1) for n in range(terms)])
        return ((rounded.view(torch.int32) + 127) << 23).view(torch.float32), rest * series

    def exp(self, terms: int = 8) -> "Value":
        power, small = self._exponential(terms)
        return power * (1 + small)  # type: ignore[no-any-return]

    def expm1(self, terms: int = 8) -> "Value":
        power, small = self._exponential(terms)
        return power * small + (power - 1)  # type: ignore[no-any-return]

    def sigmoid(self) -> "Value":
        return 1 / (1 + (-self).exp(terms=7))  # type: ignore[no-any-return]

    def tanh(self) -> "Value":
        grown = (2 * self.clamp(-10, 10)).expm1(terms=7)
        return grown / (grown + 2)  # type: ignore[no-any-return]

    def log(self) -> "Value":
        x = self.to(torch.float32)
        bits = x.view(torch.int32)
        exponent = (bits - 0x3F3504F3) >> 23  # the bits of √½, so the mantissa is in [√½, √2)
        mantissa = (bits - (exponent << 23)).view(torch.float32)
        ratio = (mantissa - 1) / (mantissa + 1)
        series = ratio * _polynomial(ratio * ratio, [2 / n for n in range(1, 10, 2)])
        usual = where(x < math.inf, exponent * math.log(2) + series, x)
        return where(x > 0, usual, where(x.eq(0), -math.inf, math.nan))

    def log1p(self) -> "Value":
        rounded = 1 + self
        return where(
            rounded.eq(1) | self.eq(math.inf), self, rounded.log() * (self / (rounded - 1))
        )


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """From the constant term up."""
    total = constant(coefficients[-1], x.dtype)
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


def vector(lanes: Sequence[Value]) -> Value:
    code = ir.Constant(ir.VectorType(lanes[0].code.type, len(lanes)), ir.Undefined)
    for index, lane in enumerate(lanes):
        code = emit().insert_element(code, lane.code, WORD(index))
    return Value(code)


def intrinsic(name: str, result: Any, *arguments: Any) -> Any:
    module = emit().module
    return module.globals.get(name) or ir.Function(module, ir.FunctionType(result, arguments), name)


class Pointer:
    def __init__(self, code: Any, dtype: torch.dtype) -> None:
        self.code, self.dtype = code, dtype

    @classmethod
    def at(cls, address: Value, dtype: torch.dtype) -> "Pointer":
        return cls(emit().inttoptr(address.code, BYTE.as_pointer()), dtype)

    def address(self) -> Value:
        return Value(emit().ptrtoint(self.code, WORD))

    def __add__(self, elements: Number) -> "Pointer":
        (offset,) = _alike(elements * self.dtype.itemsize)
        return Pointer(emit().gep(self.code, [offset.code]), self.dtype)

    def __getitem__(self, index: Number) -> Value:
        return (self + index).load()

    def typed(self, width: int = 1) -> Any:
        kind = BYTE if self.dtype == torch.bool else TYPES[self.dtype]
        kind = kind if width == 1 else ir.VectorType(kind, width)
        return emit().bitcast(self.code, kind.as_pointer())

    def load(self, width: int = 1) -> Value:
        code = emit().load(self.typed(width), align=self.dtype.itemsize)
        return Value(
            emit().trunc(code, _type(self.dtype, width)) if self.dtype == torch.bool else code
        )

    def prefetch(self) -> None:
        """Start to bring it into the nearest cache. No address can make this fail."""
        flag = TYPES[torch.int32]
        fetch = intrinsic("llvm.prefetch.p0", ir.VoidType(), BYTE.as_pointer(), flag, flag, flag)
        emit().call(fetch, [self.code, flag(0), flag(3), flag(1)])

    def store(self, value: Value) -> None:
        code, place = value.to(self.dtype).code, self.typed(value.width)
        if self.dtype == torch.bool:
            code = emit().zext(code, BYTE if value.width == 1 else ir.VectorType(BYTE, value.width))
        emit().store(code, place, align=self.dtype.itemsize)


class Variable:
    """A value that changes inside a loop. LLVM keeps it in a register."""

    def __init__(self, first: Value) -> None:
        with emit().goto_entry_block():
            self.slot = emit().alloca(first.code.type)
        self.set(first)

    def get(self) -> Value:
        return Value(emit().load(self.slot))

    def set(self, value: Value) -> None:
        emit().store(value.code, self.slot)


@contextmanager
def repeat() -> Iterator[Any]:
    """An endless loop. It gives a function that leaves the loop unless a condition holds."""
    top, after = emit().append_basic_block(), emit().append_basic_block()
    emit().branch(top)
    emit().position_at_end(top)

    def go_on_if(condition: Value) -> None:
        rest = emit().append_basic_block()
        emit().cbranch(condition.code, rest, after)
        emit().position_at_end(rest)

    yield go_on_if
    emit().branch(top)
    emit().position_at_end(after)


def loop(start: Number, stop: Number, step: int = 1) -> Iterator[Value]:
    """Use it like `range`, with no `break`: Python runs the body once, to write it."""
    index = Variable(*_alike(start))
    with repeat() as go_on_if:
        go_on_if(index.get() < stop)
        yield index.get()
        index.set(index.get() + step)


def when(condition: Value) -> Any:
    """`with when(...):` is the kernel's `if`."""
    return emit().if_then(condition.code)
