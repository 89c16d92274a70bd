"""The memory that training takes, worked out from the settings before anything is allocated."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import torch

from marl.algorithms.context import context_size
from marl.algorithms.registry import ALGORITHMS
from marl.algorithms.settings import AlgorithmSettings
from marl.core.spaces import Group
from marl.networks.architecture import Architecture
from marl.networks.critic import CENTRAL_WIDTH
from marl.networks.recurrent import CELLS
from marl.replay.ring import require_room

# These were set from the peak memory of runs. A weight has Adam's two moments, a target, and a
# gradient that is gathered into one buffer and held again by a recording.
COPIES = 8
SAVED_COPIES = 4  # while a checkpoint is written, which takes none of a GPU's memory
ACTIVATION_COPIES = 5
SIZES = ["attention", "history", "core_size", "core_layers", "mixer_size"]
SIZES += ["hypernetwork_size", "batch_size", "batch_limit", "rollout"]


class Layer(NamedTuple):
    inputs: int
    outputs: int
    uses: int = 1  # for each row of a batch


class Footprint(NamedTuple):
    weights: int
    activations: int  # for each row of a batch


def require_room_to_train(
    groups: Mapping[str, Group],
    settings: Mapping[str, AlgorithmSettings],
    worlds: int,
    device: torch.device,
) -> None:
    floats, copies = dict[str, int](), COPIES + SAVED_COPIES * (device.type == "cpu")
    for name, own in settings.items():
        weights, activations = footprint(own, groups[name], context_size(name, own, groups))
        floats[name] = copies * weights + ACTIVATION_COPIES * activations * own.most_rows(worlds)
    largest = settings[max(floats, key=floats.__getitem__)]
    given, fields = largest.model_dump(mode="json"), type(largest).model_fields
    changed = [key for key in SIZES if key in given and given[key] != fields[key].default]
    sizes = [f"{key}={given[key]}" for key in ("hidden", *changed)]
    what = f"algorithm: networks with {', '.join(sizes)}, their optimisers and a batch"
    require_room(sum(floats.values()), what, device)


def footprint(settings: AlgorithmSettings, group: Group, context: int) -> Footprint:
    """Roughly. A user's own network is taken to be as large as the dense layers it replaces."""
    shape = settings.network_shape()
    members, hidden = 1 if shape.shared else group.size, shape.hidden
    encoder, seen = list(_encoder(shape, group)), group.observation_size
    # Each is some layers, their number of copies, and how many times a row goes through them.
    stacks = [([*encoder, *_dense(seen, *hidden, group.action_size)], members, group.size)]
    if twins := ALGORITHMS.implementation(settings.name).twins:
        seen += settings.critic_sees_actions * group.action_size
        mixed: bool = str(settings.critic) == "mixed"
        critic = _dense(seen if mixed else seen + context, *hidden, 1)
        if shape.core:  # it maps the actor's state
            state = shape.core_layers * shape.core_size * CELLS[shape.core].vectors
            critic.append(Layer(state, state, uses=0))
        stacks.append(([*encoder, *critic], twins * members, twins * group.size))
        if mixed and context:
            narrow = [round(width * CENTRAL_WIDTH) for width in hidden]
            stacks.append((_dense(seen + context, *narrow, 1), twins, twins * group.size))
    stacks.append((_dense(seen + context, *settings.mixer_widths(group.size)), 1, 1))
    return Footprint(
        sum(copies * x.inputs * x.outputs for layers, copies, _ in stacks for x in layers),
        sum(passes * x.uses * x.outputs for layers, _, passes in stacks for x in layers),
    )


def _dense(*sizes: int) -> list[Layer]:
    return [Layer(*pair) for pair in pairwise(sizes)]


def _encoder(shape: Architecture, group: Group) -> Iterator[Layer]:
    """At each time, a cell keeps its gates twice: as the input drives them, and as feedback."""
    first, seen = shape.hidden[0], group.observation_size + group.action_size
    for block in group.entities:
        yield Layer(group.own_size + block.features, shape.attention, block.count)
    if shape.history:
        yield Layer(seen + first, CELLS["lstm"].gates * first, 2 * shape.history)
    if shape.core:
        size = shape.core_size
        for inputs in [first] + [size] * (shape.core_layers - 1):
            yield Layer(inputs + size, CELLS[shape.core].gates * size, uses=2)
