"""Torch's operations, those of a backward pass included: where they may run, and what they cost."""

from functools import cache

import torch
from torch import Tag
from torch.utils._python_dispatch import TorchDispatchMode

from stand_in_gpu.card import tensors_in

INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
TAKES_HOST_SCALARS = {"fill_", "masked_fill", "masked_fill_", "where"}  # as pointwise ones do
SETS_ASIDE = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"}
RESHAPES = {"_unsafe_view", "unsafe_split", "unsafe_split_with_sizes"}  # views, but not marked so


class Traits:
    """What torch's schema and tags say of an operation."""

    def __init__(self, operation):
        self.name, tags = operation.overloadpacket.__name__, set(operation.tags)
        self.takes_host_scalars = Tag.pointwise in tags or self.name in TAKES_HOST_SCALARS
        # The host needs a value, or a size that depends on values.
        self.asks = bool(tags & {Tag.data_dependent_output, Tag.dynamic_output_shape})
        views = operation.is_view or Tag.inplace_view in tags or self.name in RESHAPES
        self.computes = not (views or self.name in SETS_ASIDE)
        self.outputs = [
            (place, argument.name)
            for place, argument in enumerate(operation._schema.arguments)
            if argument.alias_info and argument.alias_info.is_write
        ]

    def written(self, arguments, named):
        given = [arguments[i] if i < len(arguments) else named.get(x) for i, x in self.outputs]
        return tensors_in(given)


traits_of = cache(Traits)


class Kernels(TorchDispatchMode):
    def __init__(self, card):
        super().__init__()
        self.card = card

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # or torch imports its compiler, which takes seconds

    def __torch_dispatch__(self, operation, types, arguments=(), named=None):
        card, named = self.card, named or {}
        given = tensors_in((arguments, named))
        on_host = [tensor for tensor in given if not card.holds(tensor)]
        if len(on_host) == len(given) and (given or not card.allocates):
            return operation(*arguments, **named)

        traits = traits_of(operation)
        if traits.name == "copy_" and on_host:
            return self.cross(*arguments)
        written = traits.written(arguments, named)
        if traits.name in INDEXING:
            self.check_indexing(*arguments[:3])
        else:
            scalars = traits.takes_host_scalars and all(map(card.holds, written))
            if any(tensor.dim() or not scalars for tensor in on_host):
                raise mixed(operation)
            if traits.asks:
                card.wait(traits.name)

        if card.capture and traits.computes:
            card.capture.protect(written)
        result = card.run(operation, arguments, named)
        made = tensors_in(result)
        for tensor in made:
            card.take(tensor)
        if traits.computes and any(tensor.numel() for tensor in made + written):
            if card.capture:
                card.capture.record(operation, arguments, named, [] if written else made)
            else:
                card.launches[traits.name] += 1
        return result

    def cross(self, target, source, non_blocking=False):
        card = self.card
        if target.numel():
            card.largest_copy = max(card.largest_copy, target.nbytes)
            cause = "upload" if card.holds(target) else "download"
            (card.forbid_in_capture if non_blocking else card.wait)(cause)
            if non_blocking and cause == "download":
                card.arriving.append((target, source.clone()))
                return target.fill_(torch.nan if target.is_floating_point() else -1)
        return target.copy_(source)

    def check_indexing(self, indexed, indices, values=None):
        """Indices and a single value may come from the host, and are then sent over."""
        card, indices, values = self.card, tensors_in(indices), tensors_in(values)
        if not card.holds(indexed) or any(x.numel() > 1 and not card.holds(x) for x in values):
            raise mixed("indexing")
        if not all(map(card.holds, indices + values)):
            card.wait("upload")
        if any(index.dtype == torch.bool and card.holds(index) for index in indices):
            card.wait("nonzero")


def mixed(operation):
    return RuntimeError(f"Expected all tensors to be on the same device, in {operation}")
