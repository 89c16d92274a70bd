"""A tape against plain torch, on random programs. MARL_PROGRAMS=5000 tries many more of them."""

import math
import operator
import os
import random
from contextlib import suppress
from functools import partial

import pytest
import torch
from torch.nn import functional

from marl.compiler.tape import Tape, UnrepeatableError
from marl.core.device import seeded_torch

PROGRAMS = int(os.environ.get("MARL_PROGRAMS", "40"))
CALLS = 5  # the first two are watched, and the rest replayed
ERRORS = RuntimeError, IndexError, TypeError, ValueError, OverflowError
aten = torch.ops.aten

PLAIN = [0.0, 1.0, -1.0, 2.0, 0.5, -0.25, 3.0, 1.0, -2.0]  # so that there are many ties
EXTREME = [-0.0, math.nan, math.inf, -math.inf, 88.5, 89.0, -88.5, 200.0, 2.0**100, -(2.0**-40)]
NUMBERS = [0, 1, 2, -3, True, 0.5, -0.0, 0.1, 1.0, 2.0, 2**24 + 1, 2.0**24 + 1, math.inf, math.nan]
DTYPES = [torch.float32] * 5 + [torch.float64, torch.int64, torch.int32, torch.bool]


def unary(names):
    return [lambda a, f=f: f(a) for f in [getattr(torch, name) for name in names.split()]]


def binary(names):
    """Between two tensors, and with a Python number on either side."""
    return [
        form
        for f in [getattr(operator, name) for name in names.split()]
        for form in (
            lambda a, b, f=f: f(a, b),
            lambda a, n, f=f: f(a, n),
            lambda a, n, f=f: f(n, a),
        )
    ]


# An operation takes tensors a, b and c, a Python number n and a dimension d.
# These round as torch does, so that their results may go on into comparisons.
EXACT = [
    *binary("add sub mul truediv lt le gt ge eq ne and_ or_ xor"),
    *unary("neg abs relu reciprocal square bitwise_not sign zeros_like clone"),
    lambda a, b: a.logical_and(b),
    *(lambda a, dtype=dtype: a.clamp(-9, 9).nan_to_num().to(dtype) for dtype in DTYPES[4:]),
    lambda a: a.float(),
    lambda a: a.double(),
    lambda a: a.bool(),
    lambda a, n: a % n,
    lambda a, n: a.clamp(min=n),
    lambda a, n: a.clamp(-1, n),
    lambda a, b, c: torch.where(a > 0, b, c),
    lambda a, b, n: torch.where(a > 0, n, b),
    lambda a, b, n: a.masked_fill(b > 0, n),
    lambda a, b, c: a.masked_fill(b > 0, c.flatten()[0]),
    lambda a, n: torch.full_like(a, n),
    lambda a, n: torch.tensor([n, 1]).add_(a.flatten()[0]),
    lambda a, d: torch.arange(a.shape[d]).mul_(2),
    # Of 0 and -0, torch picks either, by the tensor's size. Adding False makes both 0.
    lambda a, b: a.minimum(b) + False,
    lambda a, b: a.maximum(b) + False,
    lambda a, b: a.clamp(max=b) + False,
    lambda a, b, c: a.clamp(b, c) + False,
    lambda a, d: a.amax(d) + False,
    lambda a, d: a.amin(d, True) + False,
    lambda a, d: a.argmax(d),
    lambda a, d: a.argmax(d, True),
    lambda a: a.argmax(),
    lambda a, d: a.max(d).indices,
    lambda a, d: a.all(d),
    lambda a: a.all(()),
    lambda a, d: (a > 0).sum(d),
    lambda a, d: a.sum(d, dtype=torch.bool),
    lambda a, b, d: torch.cat([a, b], d),
    lambda a, b, d: torch.stack([a, b], d),
    lambda a, b, d: a.gather(d, (b > 0).long()),
    lambda a, b, d: a.gather(d, b.nan_to_num().clamp(-1, 9).long()),
    lambda a, b, d: a.index_select(d, (b.flatten() > 0).long()),
    lambda a, b: a[-(b[None] > 0).long()],
    lambda a, b: a[..., b[None].nan_to_num().clamp(-9, 9).long()],
    lambda a, b, c: a[(b[None] > 0).long(), (c[None] > 0).long()],
    lambda a, d: a.repeat(2, 1, d + 2),
    lambda a: torch.rand_like(a),
    lambda a: functional.dropout(a),
    lambda a, b, n: aten.threshold_backward(a, b, n),
]
VIEWS = [
    lambda a, d: a.transpose(0, d),
    lambda a, d: a.select(d, -1),
    lambda a, d: a.narrow(d, 0, 1),
    lambda a, d: a.narrow(d, 0, 0),
    lambda a: a[..., 1:],
    lambda a: a[..., :-1],
    lambda a: a[..., ::2],
    lambda a: a.expand(2, *a.shape),
    lambda a: a.reshape(-1),
    lambda a: a.flatten()[0],
]
WRITES = [
    lambda a, b: a.add_(b),
    lambda a, b: a.mul_(b),
    lambda a, n: a.sub_(n),
    lambda a, b: a.div_(b),
    lambda a, b: a.copy_(b),
    lambda a, n: a.gt_(n),
    lambda a: a.add_(a),
    lambda a: a.sub_(a[0]),
    lambda a: a[..., 1:].copy_(a[..., :-1]),
    lambda a, n: a.fill_(n),
    lambda a, n: a.clamp_(max=n),
    lambda a: a.zero_(),
    lambda a, b, n: a.masked_fill_(b > 0, n),
    lambda a, b, n: a.index_put_((b > 0,), torch.tensor(n).to(a.dtype)),
    lambda a: a.normal_(),
    lambda a: torch.neg(a.clone(), out=a),
]
# These may differ in the last digits, so nothing is computed from their results.
ROUNDED = [
    *unary("exp expm1 log tanh atanh sigmoid sqrt rsqrt"),
    lambda a, n: a**n,
    lambda a, n: n**a,
    lambda a, n: functional.softplus(a, 2, n),
    lambda a, b, n: aten.softplus_backward(a, b, 2, n),
    lambda a, b: aten.tanh_backward(a, b),
    lambda a, b: aten.sigmoid_backward(a, b),
    lambda a, b: torch.add(a, b, alpha=2),
    lambda a, b, c: torch.addcmul(a, b, c, value=2),
    lambda a, b, n: a.lerp(b, n),
    lambda a, b, c: a.lerp(b, c),
    lambda a, b: aten.huber_loss(a, b, 0, 0.5),
    lambda a, b, c: aten.huber_loss_backward(a, b, c, 0, 0.5),
    lambda a, d: a.abs().sum(d),
    lambda a: a.abs().sum(),
    lambda a, d: a.abs().mean((0, d), True),
    lambda a, d: a.softmax(d),
    lambda a, d: a.log_softmax(d),
]
SMOOTH = [
    lambda a, b: a * b,
    lambda a, b: a - b / (1 + a * a),
    lambda a, b: torch.addcmul(a, a, b).lerp(b, 0.75),
    lambda a: a.tanh(),
    lambda a: a.sigmoid(),
    lambda a: a.tanh().exp(),
    lambda a: a.abs() * a.relu(),
    lambda a: functional.softplus(a),
    lambda a: functional.elu(a),
    lambda a: (a.square() + 1).log().add(1).rsqrt(),
    lambda a, b: functional.huber_loss(*torch.broadcast_tensors(a, b), reduction="none"),
    lambda a, d: a.softmax(d),
    lambda a, d: a.log_softmax(d),
    lambda a, d: a.mean(d),
    lambda a, d: a.sum(d, True),
    lambda a, d: a.amax(d),
    lambda a, d: a.cumsum(d),
    lambda a, b: a @ b.mT,
    lambda a, b, d: torch.cat([a, b], d),
    lambda a, b: a[..., (b.flatten() > math.inf).long()],
    lambda a, b: a.clone().mul_(2).index_fill_(0, torch.tensor([0]), 1) + b,
    lambda a: functional.dropout(a),
]


def run(program, tensors):
    """Each step's result. Those of the steps that feed later ones are added to `tensors`."""
    results = []
    for operation, choices, feeds in program:
        given = {name: tensors[x] if name in "abc" else x for name, x in choices.items()}
        results.append(operation(**given))
        tensors += results[-1:] * feeds
    return results


def draw_program(chance, operations, inputs):
    """Steps that torch accepts for these inputs."""
    program = []
    while len(program) < 8:
        operation, count = chance.choice(operations), len(inputs) + sum(x[2] for x in program)
        choices = {name: chance.randrange(count) for name in "abc"}
        choices |= {"n": chance.choice(NUMBERS), "d": chance.randrange(-2, 2)}
        code = operation.__code__
        choices = {x: choices[x] for x in code.co_varnames[: code.co_argcount] if x in choices}
        step = operation, choices, operation not in ROUNDED
        with suppress(*ERRORS):
            if run([*program, step], [x.clone() for x in inputs])[-1].numel() < 2000:
                program.append(step)
    return program


def draw_inputs(chance, dtypes, values):
    """For each call, four tensors that broadcast together, and lie in memory in various ways."""
    full = [chance.choice([1, 2, 3]), chance.choice([2, 5]), chance.choice([3, 8, 21])]
    shapes = [full, full[1:], [full[0], 1, full[2]], chance.choice([[], full, full[2:]])]
    kinds = [(shape, chance.choice(dtypes), chance.random() < 0.3) for shape in shapes]

    def tensor(shape, dtype, reverse):
        x = torch.tensor([values() for _ in range(math.prod(shape))], dtype=torch.float64)
        x = (x if dtype.is_floating_point else x.nan_to_num().clamp(-(2**30), 2**30)).to(dtype)
        return (
            x.view(shape[::-1]).permute(list(range(len(shape)))[::-1]) if reverse else x.view(shape)
        )

    return [[tensor(*kind) for kind in kinds] for _ in range(CALLS)]


def paired_results(fast, plain, calls):
    """Each call's results both ways, up to the first that torch refuses. So must the tape."""

    def attempt(work, inputs):
        with seeded_torch(number, 1, torch.device("cpu")):
            return [x.detach().clone() for x in work(*(x.clone() for x in inputs))]

    for number, inputs in enumerate(calls):  # noqa: B007
        try:
            expected = attempt(plain, inputs)
        except ERRORS:
            with pytest.raises((*ERRORS, UnrepeatableError)):
                attempt(fast, inputs)
            return
        yield attempt(fast, inputs), expected


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_extreme_values_mixed_dtypes_views_and_writes(seed):
    chance = random.Random(seed)
    wild = chance.choice([0, 0.05, 0.5])
    calls = draw_inputs(
        chance, DTYPES, lambda: chance.choice(EXTREME if chance.random() < wild else PLAIN)
    )
    program = draw_program(chance, EXACT + 2 * (VIEWS + WRITES + ROUNDED), calls[0])

    def work(kept, *inputs):
        """The first tensor outlives the call, as a parameter does."""
        return [*run(program, [kept, *inputs[1:]]), kept]

    fast, plain = (partial(work, calls[0][0].clone()) for _ in range(2))
    for given, expected in paired_results(Tape(fast), plain, calls):
        for x, y, (_, _, exact) in zip(given, expected, [*program, (0, 0, True)], strict=True):
            tolerance = {"rtol": 0, "atol": 0} if exact else {"rtol": 2e-5, "atol": 1e-6}
            torch.testing.assert_close(x, y, equal_nan=True, **tolerance)


@pytest.mark.parametrize("seed", range(PROGRAMS // 4))
def test_gradients_and_gradients_of_gradients(seed):
    chance = random.Random(seed)
    calls = draw_inputs(chance, [torch.float32], lambda: chance.gauss(0, 1))
    program = draw_program(chance, SMOOTH + VIEWS, calls[0])

    def work(*inputs):
        inputs = [x.detach().requires_grad_() for x in inputs]
        loss = sum(x.tanh().sum() for x in [*inputs, *run(program, [*inputs])])
        slopes = torch.autograd.grad(loss, inputs, create_graph=True)
        bends = torch.autograd.grad(sum(x.square().sum() for x in slopes), inputs)
        return [x.detach() for x in (*slopes, *bends)]

    pairs = list(paired_results(Tape(work), work, calls))
    assert len(pairs) == CALLS
    for given, expected in pairs:
        for x, y in zip(given, expected, strict=True):
            size = 1 + y.nan_to_num().abs().max().item()  # the mean of nothing is NaN
            torch.testing.assert_close(x, y, rtol=0, atol=1e-3 * size, equal_nan=True)
