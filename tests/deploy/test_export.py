import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from gymnasium.spaces import Box, Discrete

import marl
from marl.core.action_form import ActionForm
from marl.core.spaces import Entities, Group
from marl.deploy.actor import Actor
from marl.deploy.export import describe_action, to_onnx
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


def run_file(policy, **inputs):
    session = onnxruntime.InferenceSession(to_onnx(policy).SerializeToString())
    return session.run(None, inputs)[0]


def test_a_large_constant_feature_does_not_change_the_actions():
    torch.manual_seed(0)
    policy = Policy(STEERING, Architecture((16, 16), normalize=True)).eval()
    observations = torch.randn(3, 50, 10)
    observations[..., 0] = 4_581_000.5  # a UTM northing
    policy.normalizer.update(observations, torch.ones(3, 50))
    with torch.no_grad():
        policy.layers[-1].weight *= 20
    observations = observations.transpose(0, 1).numpy()
    actions = run_file(policy, observation=observations)
    np.testing.assert_allclose(actions, Actor(policy, 50).act(observations), atol=1e-5)


@pytest.mark.parametrize(
    ("space", "form", "low", "high"),
    [
        (Discrete(3), ActionForm((), (3,), (5,)), 5, 7),
        (Discrete(6), ActionForm((2,), (3, 2), (-1, 10)), [-1, 10], [1, 11]),
        (
            Box(-1, 1, (21,)),
            ActionForm((3,), (9, 4, 8), (0, 0, 0), scored=True),
            [0, 0, 0],
            [8, 3, 7],
        ),
        (Box(0, 2, (2,)), ActionForm((2, 1)), [[0], [0]], [[2], [2]]),
    ],
    ids=["start", "combinations", "scores", "shaped"],
)
def test_the_action_is_as_the_environment_takes_it(space, form, low, high):
    group = Group(("a",), 4, space, masks_actions=bool(form.counts), action_form=form)
    policy, generator = Policy(group, Architecture((8,))).eval(), np.random.default_rng(0)
    inputs = {"observation": np.float32(generator.normal(size=(9, 1, 4)))}
    if form.counts:  # allow only the last choice of each number
        last = np.isin(np.arange(form.mask_size), np.cumsum(form.counts) - 1)
        inputs["valid_actions"] = np.tile(last, (9, 1, 1))
    actions = run_file(policy, **inputs)
    assert describe_action(group) == {"shape": list(form.shape), "low": low, "high": high}
    assert actions.shape == (9, 1, *form.shape)
    assert ((actions == high) if form.counts else (actions > low) & (actions < high)).all()


@pytest.mark.parametrize("name", ["mappo", "a3c"])
@pytest.mark.parametrize("late", [False, True])
def test_the_file_takes_masks_if_training_met_one_however_late(cli, name, late):
    Path("a.yaml").write_text("env: {name: gymnasium, id: 'foreign_envs:LateMask', worlds: 1}")
    brief = [f"env.options.late={late}", "train.steps=130", "eval={every: 130, episodes: 1}"]
    marl.train("a.yaml", [*brief, f"algorithm.name={name}"], out="run")
    assert cli("export", "run", "--trust").status == 0
    inputs = [x.name for x in onnxruntime.InferenceSession("policy.onnx").get_inputs()]
    assert inputs == ["observation", "valid_actions"][: 1 + late]


def test_the_file_states_its_action_and_has_the_documented_opset(cli):
    brief = ["train.steps=40", "train.warmup=20", "eval.episodes=1", "env.worlds=1"]
    marl.train("pendulum", brief, out="run")
    assert cli("export", "run").status == 0
    model = onnx.load("policy.onnx")
    notes = {note.key: note.value for note in model.metadata_props}
    assert json.loads(notes["action"]) == {"shape": [1], "low": [-2], "high": [2]}
    assert [(x.domain, x.version) for x in model.opset_import] == [("", 20)]
    assert "flies tracking's scripts" in cli("export", "run", "--policy=x", "--out=x.onnx").err


def test_a_config_exports_only_a_script(cli):
    assert "with --policy" in cli("export", "tracking").err
    assert "Did you mean 'planner'" in cli("export", "tracking", "--policy", "planer").err
    assert cli("export", "tracking", "--policy", "constant").status == 0
    onnx.checker.check_model("policy.onnx")
    assert marl.Pilot("policy.onnx").step(0, (0, 0), 0, 50).rudder == 0.5
