"""A trained policy as an ONNX file, with its normaliser and its memory."""

import json
import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from marl.core.errors import import_extra
from marl.core.spaces import Group
from marl.deploy.actor import act_in_form, choose_group
from marl.deploy.helm import OPSET, write_model
from marl.envs.contract import check_groups
from marl.envs.registry import make_environment
from marl.envs.settings import EnvSettings
from marl.networks.policy import Policy
from marl.networks.saving import restore_policy

if TYPE_CHECKING:
    from onnx import ModelProto


class Graph(nn.Module):
    """A policy over [world, agent, ...], with only the inputs and outputs that it needs."""

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.policy = policy

    def examples(self) -> dict[str, Tensor]:
        group, memory_size = self.policy.group, self.policy.encoder.memory_size
        rows = 2, group.size  # with one world, the exporter would fix that dimension
        inputs = {"observation": torch.zeros(*rows, group.observation_size)}
        if memory_size:
            inputs["memory"] = torch.zeros(*rows, memory_size)
        if group.mask_size and not group.masks_unseen:
            inputs["valid_actions"] = torch.ones(*rows, group.mask_size, dtype=torch.bool)
        return inputs

    def forward(
        self, observation: Tensor, memory: Tensor | None = None, valid_actions: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        given = (
            observation[..., :0] if x is None else x for x in (observation, memory, valid_actions)
        )
        form = self.policy.group.action_form
        outputs = act_in_form(self.policy, form, *(x.transpose(0, 1) for x in given))
        return tuple(x.transpose(0, 1) for x in outputs[: 1 if memory is None else 2])


def export(
    policies: Mapping[str, Any],
    group: str | None,
    settings: EnvSettings,
    out: Path,
    sample: bool | None = None,
) -> None:
    """Write one group's saved policy, sized for an environment, whose settings go with it."""
    import_extra("onnx", "export")
    import_extra("onnxscript", "export")
    group = choose_group("--group", group, policies)
    with closing(make_environment(settings, 1, "evaluate")) as env:
        check_groups("--group", [group], env)
    saved, own = policies[group], env.groups[group]
    own = replace(own, masks_unseen=own.masks_unseen and not saved.get("masked"))
    policy = restore_policy(saved, own, sample)
    notes = {"action": describe_action(policy.group), "sample": policy.samples}
    write_model(to_onnx(policy), settings, {k: json.dumps(x) for k, x in notes.items()}, out)


def describe_action(group: Group) -> dict[str, Any]:
    """One agent's action: its shape, and the least and greatest value of each number in it."""
    form, space = group.action_form, cast(Any, group.action_space)
    low, high = ([0], [space.n - 1]) if group.discrete else (space.low, space.high)
    if form and form.counts:
        low, high = np.array(form.starts), np.add(form.starts, form.counts) - 1
    shape = form.shape if form else space.shape
    bounds = {"low": np.reshape(low, shape).tolist(), "high": np.reshape(high, shape).tolist()}
    return {"shape": list(shape), **bounds}


def to_onnx(policy: Policy) -> "ModelProto":
    graph = Graph(policy).eval()
    inputs = graph.examples()
    with _quietly():
        program = torch.onnx.export(
            graph,
            kwargs=inputs,
            output_names=["action", "next_memory"][: 1 + ("memory" in inputs)],
            dynamic_shapes={name: {0: "worlds"} for name in inputs},
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model: ModelProto = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, which hold this machine's paths
    return model


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns about its own insides, which a user can do nothing about."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
