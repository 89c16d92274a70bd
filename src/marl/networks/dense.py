"""Dense layers on the compiled kernels, as one node of the autograd graph.

Inside, activations are [member, unit, row]. Each product applies its bias and activation, or the
activation's slope, before its result leaves the registers. No gradient is found for an input or a
weight that needs none, so a critic that scores an action pays for a few columns of its first layer.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from marl.compiler.elementwise import apply, reduce, same
from marl.compiler.language import where
from marl.compiler.launch import Formula, state
from marl.compiler.layer_norm import EPSILON, normalize, normalize_backward, works_in_place
from marl.compiler.product import product, row_products

CACHE_LINE = 16  # floats


class Activation(NamedTuple):
    forward: Formula  # from a product and a bias
    backward: Formula  # from the output's gradient and the output
    plain: Formula  # by torch


NO_ACTIVATION = Activation(lambda x, bias: x + bias, lambda gradient, y: gradient, same)
RELU = Activation(
    lambda x, bias: (x + bias).clamp(min=0),
    lambda gradient, y: where(y <= 0, 0, gradient),
    torch.relu,
)
TANH = Activation(
    lambda x, bias: (x + bias).tanh(),
    lambda gradient, y: gradient * (1 - y * y),
    torch.tanh,
)
ELU = Activation(
    lambda x, bias: where(x + bias > 0, x + bias, (x + bias).expm1(terms=7)),
    lambda gradient, y: gradient * (y + 1).clamp(max=1),
    functional.elu,
)


class Stage(NamedTuple):
    weight: Tensor  # [member, input, unit]
    bias: Tensor  # [member, 1, unit]
    activation: Activation = NO_ACTIVATION
    norm: tuple[Tensor, ...] = ()  # the gain and bias of a layer norm before the activation


def run_stages(stages: Sequence[Stage], parts: Sequence[Tensor], frozen: bool = False) -> Tensor:
    """The input is `parts` side by side, each [..., size] and broadcast to the first."""
    if not torch.is_grad_enabled():
        return _handed_on(_forward(stages, parts, False)[0])
    parameters = [] if frozen else [x for s in stages for x in (s.weight, s.bias, *s.norm)]
    return _handed_on(_Dense.apply(stages, len(parts), *parts, *parameters))  # type: ignore[no-untyped-call]


def affine(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """A stacked linear layer, by torch."""
    members, inputs, outputs = weight.shape
    rows = x.reshape(members, math.prod(x.shape[:-1]) // members, inputs)
    return torch.baddbmm(bias, rows, weight).view(*x.shape[:-1], outputs)


def standardized(x: Tensor) -> Tensor:
    """A layer norm before its gain and bias, by torch."""
    centred = x - x.mean(-1, keepdim=True)
    return centred * (centred.square().mean(-1, keepdim=True) + EPSILON).rsqrt()


def gradients_with_graph(
    plainly: Callable[..., Any], inputs: Sequence[Tensor], of_outputs: Sequence[Tensor]
) -> list[Tensor | None]:
    """A kernel's gradients under `create_graph`, which autograd must be able to differentiate."""
    # Aliases, so that an input that was computed from another adds nothing to the other's gradient.
    inputs = [x.view_as(x) for x in inputs]
    wanted = [x for x in inputs if x.requires_grad]
    found = iter(torch.autograd.grad(plainly(*inputs), wanted, of_outputs, create_graph=True))
    return [next(found) if x.requires_grad else None for x in inputs]


def _handed_on(x: Tensor) -> Tensor:
    """A user's code gets what torch would give: a contiguous tensor that it may write to."""
    assert state.recorder
    return x if state.recorder.built_in else x.clone(memory_format=torch.contiguous_format)


def _plainly(stages: Sequence[Stage], count: int, *tensors: Tensor) -> Tensor:
    """`_Dense.forward`, by torch."""
    leading, learned = tensors[0].shape[:-1], iter(tensors[count:])
    x = torch.cat([part.expand(*leading, -1) for part in tensors[:count]], -1)
    x = x.reshape(len(stages[0].weight), -1, x.shape[-1])
    for stage in stages:
        own = stage.weight, stage.bias, *stage.norm
        weight, bias, *norm = (next(learned, frozen.detach()) for frozen in own)
        x = affine(x, weight, bias)
        x = stage.activation.plain(standardized(x) * norm[0] + norm[1] if norm else x)
    return x.view(*leading, -1)


def new_rows(*shape: int) -> Tensor:
    """An empty tensor whose rows are an odd number of cache lines apart, and so spread evenly."""
    strides = [1, (-(-shape[-1] // CACHE_LINE) | 1) * CACHE_LINE]
    for size in shape[-2:0:-1]:
        strides.append(strides[-1] * size)
    return torch.empty_strided(shape, strides[::-1], dtype=torch.float32, device="cpu")


class _Folding(NamedTuple):
    """How the leading dimensions of a tensor divide into members and rows."""

    leading: tuple[int, ...]
    stack: tuple[int, ...]
    rows: tuple[int, ...]

    @classmethod
    def of(cls, leading: tuple[int, ...], members: int) -> "_Folding":
        for axis in range(len(leading) + 1):
            if math.prod(leading[:axis]) == members:
                return cls(leading, leading[:axis], leading[axis:])
        return cls(leading, (members,), (leading[0] // members, *leading[1:]))

    def fold(self, parts: Sequence[Tensor]) -> Tensor:
        """[*stack, size, row]. What twins have in common is copied once, and may not be at all."""
        axis, count = len(self.stack), math.prod(self.rows)
        blocks = [
            x.expand(*self.leading, -1).view(*self.stack, *self.rows, x.shape[-1]).movedim(-1, axis)
            for x in parts
        ]
        stack = self.stack
        if axis and not any(block.stride(0) for block in blocks):
            blocks, stack = [block[:1] for block in blocks], (1, *stack[1:])
        sizes = [x.shape[-1] for x in parts]
        if len(blocks) == 1 and blocks[0][(0,) * (axis + 1)].is_contiguous():
            return blocks[0].view(*stack, sizes[0], count)
        joined = new_rows(*stack, sum(sizes), count)
        places = joined.view(*stack, sum(sizes), *self.rows).split_with_sizes(sizes, axis)
        for place, block in zip(places, blocks, strict=True):
            apply(same, [place], block)
        return joined

    def unfold(self, x: Tensor) -> Tensor:
        """From [member, size, row] to [*leading, size], with rows still last in memory."""
        size, axis = x.shape[1], len(self.stack)
        x = x.view(*self.stack, size, *self.rows)
        if len(self.leading) < axis + len(self.rows):  # the first dimension was split
            x = x.transpose(1, 2).flatten(0, 1)
        return x.movedim(axis, -1)


def _forward(
    stages: Sequence[Stage], parts: Sequence[Tensor], returns: bool
) -> tuple[Tensor, _Folding, list[Tensor], dict[int, tuple[Tensor, Tensor]]]:
    """The output and, if autograd `returns` this way, what it then needs.

    That is each stage's input and the last one's output, and each layer norm's moments and input.
    """
    members = stages[0].weight.shape[0]
    folding = _Folding.of(parts[0].shape[:-1], members)
    trail, normed = [folding.fold(parts)], {}
    for index, (weight, bias, activation, norm) in enumerate(stages):
        x, y = trail[-1], new_rows(members, weight.shape[2], trail[0].shape[-1])
        out, weight, bias = (_stacked_as(x, folding, z) for z in (y, weight.mT, bias.mT))
        product(out, weight, x, (NO_ACTIVATION if norm else activation).forward, bias)
        if norm:
            normed[index] = new_rows(members, 2, y.shape[-1]), y
            y = new_rows(*y.shape) if returns or not works_in_place(y) else y
            normalize(y, *normed[index], norm[0].mT, norm[1].mT, activation.forward)
        trail.append(y)
    return folding.unfold(trail[-1]), folding, trail, normed


def _stacked_as(x: Tensor, folding: _Folding, by_member: Tensor) -> Tensor:
    """With its members in as many dimensions as those of `x`."""
    return by_member if x.dim() == 3 else by_member.view(*folding.stack, *by_member.shape[1:])


def _of_norm(gain: Tensor, moments: Tensor, x: Tensor, gradient: Tensor) -> list[Tensor]:
    """The gradients of a layer norm's gain and bias."""
    of_gain, of_bias = gain.new_empty(gain.shape), gain.new_empty(gain.shape)
    reduce("sum", of_gain.mT, _times_normalized, gradient, x, *moments.split(1, 1))
    reduce("sum", of_bias.mT, same, gradient)
    return [of_gain, of_bias]


def _times_normalized(gradient: Any, x: Any, mean: Any, scale: Any) -> Any:
    return gradient * (x - mean) * scale


class _Dense(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, stages: Sequence[Stage], count: int, *tensors: Tensor) -> Tensor:
        output, ctx.folding, (*inputs, ctx.output), normed = _forward(stages, tensors[:count], True)
        ctx.stages, ctx.learning = stages, len(tensors) > count
        ctx.sizes = [part.shape[-1] for part in tensors[:count]]
        # Autograd frees these on its way back, so the next pass has their place in the cache.
        ctx.given, ctx.normed = len(tensors), list(normed)
        ctx.save_for_backward(*tensors, *inputs, *(x for pair in normed.values() for x in pair))
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        stages, folding, output = ctx.stages, ctx.folding, ctx.output
        saved = iter(ctx.saved_tensors)
        given, inputs = list(islice(saved, ctx.given)), list(islice(saved, len(stages)))
        if torch.is_grad_enabled():
            plainly = partial(_plainly, stages, len(ctx.sizes))
            return None, None, *gradients_with_graph(plainly, given, [gradient])
        normed = {index: (next(saved), next(saved)) for index in ctx.normed}
        members, _, rows = output.shape
        gradient = folding.fold([gradient]).expand(*folding.stack, -1, -1).reshape(output.shape)
        if (activation := stages[-1].activation) is not NO_ACTIVATION:
            after, gradient = gradient, new_rows(*output.shape)
            apply(activation.backward, [gradient], after, output)
        of_parameters: list[Tensor] = []
        for index in reversed(range(len(stages))):
            (weight, bias, _, norm), x = stages[index], inputs[index]
            if norm:
                moments, raw = normed[index]
                if ctx.learning:
                    of_parameters[:0] = _of_norm(norm[0], moments, raw, gradient)
                after = gradient  # the last stage's is autograd's, and not ours to overwrite
                if index == len(stages) - 1 or not works_in_place(after):
                    gradient = new_rows(*after.shape)
                normalize_backward(gradient, moments, raw, norm[0].mT, after)
            if ctx.learning:
                of_weight, of_bias = weight.new_empty(weight.shape), bias.new_empty(bias.shape)
                row_products(
                    _stacked_as(x, folding, of_weight), x, _stacked_as(x, folding, gradient)
                )
                reduce("sum", of_bias.mT, same, gradient)
                of_parameters[:0] = of_weight, of_bias
            if index:
                slope = stages[index - 1].activation.backward
                gradient = product(new_rows(*x.shape), weight, gradient, slope, x)
        wanted, weights = ctx.needs_input_grad[2:], stages[0].weight.split_with_sizes(ctx.sizes, 1)
        of_parts = [  # autograd sums each over the dimensions along which its part was broadcast
            _handed_on(folding.unfold(product(new_rows(members, size, rows), own, gradient, same)))
            if wants
            else None
            for own, size, wants in zip(weights, ctx.sizes, wanted, strict=False)
        ]
        return None, None, *of_parts, *of_parameters
