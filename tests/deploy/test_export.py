import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium.spaces import Box, Discrete

from marl.core.spaces import Entities, Group
from marl.deploy.actor import Actor
from marl.deploy.export import to_onnx
from marl.networks.architecture import Architecture
from marl.networks.policy import Policy

BLOCKS = Entities("teammates", 2, 3), Entities("targets", 0, 2)
STEERING = Group(("a", "b", "c"), 10, Box(np.float32([-1, 0]), np.float32([3, 1])), BLOCKS)
CHOOSING = Group(("a", "b"), 10, Discrete(4), masks_actions=True)


@pytest.mark.parametrize(
    ("group", "network"),
    [
        (STEERING, {"layer_norm": True}),
        (STEERING, {"attention": 8, "shared": True, "stochastic": True}),
        (STEERING, {"history": 3}),
        (STEERING, {"core": "lstm", "core_size": 8, "core_layers": 2, "attention": 4}),
        (STEERING, {"masks": 4, "layer_norm": True}),
        (CHOOSING, {}),
        (CHOOSING, {"core": "gru", "core_size": 8, "core_layers": 1, "shared": True}),
    ],
    ids=["dense", "attention", "history", "lstm", "masks", "discrete", "discrete-gru"],
)
def test_the_file_acts_like_the_policy_in_any_number_of_worlds(group, network):
    torch.manual_seed(0)
    policy = Policy(group, Architecture((16, 16), normalize=True, **network)).eval()
    policy.normalizer.update(5 + 3 * torch.randn(group.size, 50, 10), torch.ones(group.size, 50))
    with torch.no_grad():
        policy.layers[-1].weight *= 20  # an untrained policy's actions hardly vary
    model = to_onnx(policy).SerializeToString()
    assert b".py" not in model
    session = onnxruntime.InferenceSession(model)
    names = [given.name for given in session.get_inputs()]

    generator = np.random.default_rng(0)
    for worlds in (1, 5):
        actor = Actor(policy, worlds)
        inputs, actions = {"memory": np.zeros_like(actor.memory.swapaxes(0, 1))}, []
        for _ in range(20):
            inputs["observation"] = np.float32(generator.normal(5, 3, (worlds, group.size, 10)))
            valid = generator.random((worlds, group.size, 4)) < 0.7 if group.discrete else None
            inputs["valid_actions"] = valid
            action, *memory = session.run(None, {name: inputs[name] for name in names})
            inputs["memory"] = memory[0] if memory else None
            np.testing.assert_allclose(action, actor.act(inputs["observation"], valid), atol=1e-5)
            actions.append(action)
        assert np.std(actions, axis=0).mean() > 0.01
