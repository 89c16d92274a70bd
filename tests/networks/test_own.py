"""A user's own networks behave as they would alone, and are saved like any other."""

import sys

import pytest
import torch
from own_networks import Mixed
from run_contents import outcome
from toys import toy_training

import marl
from marl.networks.optimizer import Adam, descend
from marl.networks.own import OwnLayers

ACTOR, CRITIC = "network: 'own_networks:Mixed'", "critic_network: 'own_networks:Mixed'"
OWN = f"algorithm={{{ACTOR}, {CRITIC}}}"


def test_a_stack_learns_as_separate_modules_do_under_torchs_adam():
    torch.manual_seed(0)
    stack = OwnLayers("own_networks:Mixed", 2, [3, 8, 2])
    torch.manual_seed(0)
    apart = [Mixed(3, 2, (8,)) for _ in range(2)]
    optimizer = Adam(stack, 0.01, clip=0.1)
    peers = [torch.optim.Adam(module.parameters(), 0.01) for module in apart]
    x = torch.randn(2, 7, 3)
    for _ in range(5):
        descend(stack(x).square().sum(), {optimizer: 1})
        for module, peer, rows in zip(apart, peers, x, strict=True):
            peer.zero_grad()
            module(rows).square().sum().backward()
            torch.nn.utils.clip_grad_norm_(module.parameters(), 0.1)
            peer.step()
    torch.testing.assert_close(stack(x), torch.stack([apart[0](x[0]), apart[1](x[1])]))


@pytest.mark.parametrize(
    "settings",
    [
        f"name: matd3, {ACTOR}, {CRITIC}",
        f"name: mahrsac, core_size: 8, {ACTOR}, {CRITIC}",
        f"name: mappo, rollout: 9, {ACTOR}, {CRITIC}",
        f"name: qmix, epsilon_steps: 200, {ACTOR}",
    ],
)
@pytest.mark.slow
def test_a_run_with_them_resumes_exactly(settings, toy, tmp_path):
    overrides = ["env={task: match, agents: 2, discrete: true}", f"algorithm={{{settings}}}"]
    whole = marl.train(toy, overrides, out=tmp_path / "whole").path
    halves = marl.train(toy, [*overrides, "train.steps=320"], out=tmp_path / "halves").path
    marl.resume(halves, ["train.steps=480"], trust=True)
    assert outcome(halves) == outcome(whole)


def test_a_stored_run_never_imports_the_network_unasked(tmp_path, monkeypatch):
    overrides = [OWN, "train={steps: 64, warmup: 0}", "eval.episodes=1", "log.progress=false"]
    run = marl.train("spread", [*overrides, "replay.capacity=1000"], out=tmp_path / "run").path
    assert isinstance(marl.load_policy(run).policy.layers[0].template[0], Mixed)
    monkeypatch.delitem(sys.modules, "own_networks")
    with pytest.raises(marl.UserError, match="import own_networks first"):
        marl.load_policy(run)
    with pytest.raises(marl.UserError, match=r"own_networks:Mixed.*--trust"):
        marl.evaluate(run, episodes=1)
    assert "own_networks" not in sys.modules
    assert marl.evaluate(run, episodes=1, trust=True)["metrics"]["length"]["mean"] == 25


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("network: resnet", r"algorithm\.network: should look like package\.module:Class"),
        ("critic_network: 'own_networks:Missing'", "Cannot import 'own_networks:Missing'"),
        ("network: 'own_networks:TooWide'", r"should give \[2, 2\] values, not \[2, 3\]"),
        ("network: 'own_networks:Empty'", "has no parameters"),
        ("network: 'own_networks:NoModule'", r"subclass of torch\.nn\.Module"),
        ("network: 'own_networks:Mixed', name: teamreg", "takes no network"),
        ("network: 'own_networks:Mixed', name: coachreg", "takes no network"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(marl.UserError, match=message), toy_training(f"algorithm={{{settings}}}"):
        pass
