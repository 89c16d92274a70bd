"""TeamReg's and CoachReg's losses by hand, and which networks each one moves."""

import math

import numpy as np
import pytest
import torch
from run_contents import checkpoint
from toys import advance, random_batch, toy_training

import marl
from marl.algorithms.off_policy.update import update
from marl.core.batch import Moment
from marl.evaluation.masks import MaskCounts
from marl.networks.layers import Linear
from marl.networks.masks import MaskedLinear
from marl.networks.optimizer import Adam

TEAM = ["env.task=match", "env.agents=2", "algorithm.shared=false"]


@pytest.fixture
def gradients(monkeypatch):
    """Make one update, and return its optimisers' names and gradients in order, none applied."""

    def of_one_update(*overrides, weight=((1.0,), (1.0,))):
        with toy_training(*TEAM, *overrides) as state:
            advance(state, 160)
            algorithm, taken = state.learner.algorithms["team"], []
            names = {x: name.removesuffix("_optimizer") for name, x in algorithm.named_children()}

            def note(adam, gradient, scale, _):
                taken.append((names[adam], scale * gradient))

            monkeypatch.setattr(Adam, "step", note)
            part = random_batch(state.learner.replay, 32)["team"]
            part = part._replace(weight=part.weight * torch.tensor(weight))
            update({"team": algorithm}, {"team": part}, ["team"])
        assert [name for name, _ in taken[:3]] == ["critic", "central", "actor"]
        return taken[3:]

    return of_one_update


def moved(steps):
    return [(name, gradient.any(1).tolist()) for name, gradient in steps]


def algorithm_for(*overrides):
    with toy_training(*overrides) as state:
        return state.learner.algorithms["team"]


def test_teamregs_loss_for_continuous_actions():
    teamreg = algorithm_for("algorithm.name=teamreg", "env.agents=3")
    actual = torch.tensor([0.1, 0.2, 0.5]).view(3, 1, 1).atanh()
    predicted = torch.tensor([[0.2, 0.5], [0.0, 0.0], [0.4, -0.2]]).view(3, 1, 2, 1).atanh()
    errors = teamreg.prediction_errors(
        predicted, actual, Moment(None, None, None, torch.ones(3, 1))
    )
    assert errors.flatten().tolist() == pytest.approx([0, (0.25 + 0.01) / 3, (0.09 + 0.16) / 3])


def test_teamregs_loss_for_discrete_actions_is_kl_over_the_valid_ones():
    teamreg = algorithm_for("algorithm.name=teamreg", "env.agents=2", "env.discrete=true")
    actual = torch.tensor([[0.5, 7, 0.5], [0.2, 7, 0.8]]).view(2, 1, 3).log()
    valid = torch.tensor([True, False, True]).expand(2, 1, 3)
    moment = Moment(None, None, valid, torch.ones(2, 1))
    errors = teamreg.prediction_errors(torch.zeros(2, 1, 1, 3), actual, moment)
    expected = (0.2 * math.log(0.2 / 0.5) + 0.8 * math.log(0.8 / 0.5)) / 2
    assert errors.flatten().tolist() == pytest.approx([expected, 0], abs=1e-6)


def test_an_agents_prediction_loss_moves_itself_by_one_weight_and_teammates_by_the_other(gradients):
    first_only = {"weight": [[1.0], [0.0]]}
    steps = gradients("algorithm={name: teamreg, predicting: 1, predictable: 1}", **first_only)
    own, others = [True, False], [False, True]
    assert moved(steps) == [("actor", own), ("heads", own), ("actor", others)]
    scaled = gradients("algorithm={name: teamreg, predicting: 2, predictable: 3}", **first_only)
    for (_, plain), (_, gradient), factor in zip(steps, scaled, (2, 2, 3), strict=True):
        torch.testing.assert_close(gradient, factor * plain)
    modelling = gradients("algorithm={name: teamreg, predictable: 0}", **first_only)
    assert moved(modelling) == [("actor", own), ("heads", own)]


@pytest.mark.parametrize("discrete", [False, True])
def test_with_its_weights_at_zero_teamreg_learns_exactly_as_maddpg(discrete, toy, tmp_path):
    def policy(name, *weights):
        overrides = [*TEAM, f"env.discrete={discrete}", f"algorithm.name={name}", *weights]
        run = marl.train(toy, overrides, out=tmp_path / f"{name}{len(weights)}").path
        return checkpoint(run)["policies"]

    assert policy("teamreg", "algorithm={predicting: 0, predictable: 0}") == policy("maddpg")
    assert policy("teamreg") != checkpoint(tmp_path / "maddpg0")["policies"]


def test_a_mask_keeps_every_mth_unit_and_is_sampled_only_in_training():
    torch.manual_seed(0)
    layer, x = MaskedLinear(Linear(1, 2, 7), masks=3), torch.ones(1, 200, 2)
    kept = layer(x, torch.tensor([0.0, 1.0, 0.0]))
    torch.testing.assert_close(kept, layer.linear(x) * torch.tensor([0, 1, 0, 0, 1, 0, 0]))
    assert len(layer(x)[0].unique(dim=0)) == 3
    likeliest = torch.eye(3)[layer.logits(x)[0, 0].argmax()]
    torch.testing.assert_close(layer.eval()(x), layer(x, likeliest))


def set_output(linear, shares):
    with torch.no_grad():
        linear.weight.zero_()
        linear.bias.copy_(torch.tensor(shares).log().view_as(linear.bias))


def test_coachregs_losses_by_hand():
    coachreg = algorithm_for(
        *TEAM, "algorithm={name: coachreg, masks: 2, hidden: [2], layer_norm: false}"
    )
    masked, moment = (
        coachreg.policy.masked,
        Moment(torch.randn(2, 1, 2), None, torch.zeros(0), None),
    )
    set_output(coachreg.coach.layers[-1], [0.2, 0.8])
    set_output(masked.logits, [[0.2, 0.8], [0.5, 0.5]])
    expected = 0.2 * math.log(0.2 / 0.5) + 0.8 * math.log(0.8 / 0.5)
    assert coachreg.disagreement(moment).flatten().tolist() == pytest.approx(
        [0, expected], abs=1e-6
    )

    # The agents would choose mask 0, and the coach mask 1: only their second units get through.
    set_output(masked.logits, [[1, 1e-30], [1, 1e-30]])
    set_output(coachreg.coach.layers[-1], [1e-30, 1])
    set_output(masked.linear, [[math.exp(9), math.exp(0.3)], [math.exp(9), math.exp(0.6)]])
    set_output(coachreg.policy.layers[-1], [1.0, 1.0])
    coachreg.policy.layers[-1].weight.data.fill_(1)
    actions = coachreg.coached_actions(moment).flatten().tolist()
    assert actions == pytest.approx([math.tanh(0.3), math.tanh(0.6)])
    with toy_training(*TEAM) as state:
        advance(state, 8)
        part = random_batch(state.learner.replay, 1)["team"]._replace(now=moment)
    losses = coachreg.after_actor_step(None, part, lambda actions: 10 * actions[None, ..., 0])
    assert losses["coached"].item() == pytest.approx(-5 * sum(actions), abs=0.1)


def test_coachregs_losses_reach_the_actors_and_the_coach_with_their_own_scales(gradients):
    ones = "algorithm={name: coachreg, follow_coach: 1, coached_value: 1, follow_agents: 1}"
    steps = gradients(ones, weight=[[1.0], [0.0]])
    # The first agent's agreement moves only its actor, but its critic's value moves both.
    coach = ("coach", [True])
    assert moved(steps) == [("actor", [True, False]), coach, ("actor", [True, True]), coach]
    weights = "algorithm={follow_coach: 2, coached_value: 3, follow_agents: 5}"
    scaled = gradients(ones, weights, weight=[[1.0], [0.0]])
    for (_, plain), (_, gradient), factor in zip(steps, scaled, (2, 5, 3, 1), strict=True):
        torch.testing.assert_close(gradient, factor * plain)


def test_mask_entropy_and_agreement_by_hand():
    counts = MaskCounts(worlds=1, agents=3, masks=4)
    for chosen in ([0, 0, 0], [0, 1, 0], [0, 2, 1], [0, 3, 1]):
        counts.add(np.eye(4, dtype=bool)[chosen][None])
    metrics = counts.metrics()
    assert metrics["mask_entropy"] == pytest.approx((0 + 2 + 1) / 3)
    assert metrics["mask_agreement"] == pytest.approx((3 + 1 + 0 + 0) / 12)


def test_masks_are_recorded_scored_and_plotted(cli, toy, tmp_path):
    marl.train(toy, [*TEAM, "algorithm.name=coachreg"], out="run")
    marl.evaluate("run", episodes=11, record="steps.npz", trust=True)
    played = np.load("steps.npz")
    agents, coach = played["mask/team"], played["coach_mask/team"]
    assert (agents.shape, coach.shape) == ((11, 5, 2, 4), (11, 5, 4))
    assert (agents.sum(-1) == 1).all()
    agreed = (agents[:, :, 0] == agents[:, :, 1]).all(-1).mean(1)
    np.testing.assert_allclose(played["mask_agreement"], agreed)
    assert cli("render", "run", "--out", "a.gif", "--trust").out.split() == ["a.gif", "a-masks.png"]
    assert (tmp_path / "a-masks.png").read_bytes().startswith(b"\x89PNG")
