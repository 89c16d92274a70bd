"""The QMIX paper's game: VDN cannot represent its values, and so settles for 7 of the 8."""

import pytest
import torch
from matrix_games import TwoStep
from toys import RAW, advance, toy_training

from marl.evaluation.players import Players
from marl.evaluation.score import play_with

# As in the paper, every action in training is random, and one network serves both agents.
GAME = ["env.name=matrix_games:TwoStep", "train.steps_per_update=8", "replay.capacity=2000"]
GAME += ["algorithm={final_epsilon: 1, shared: true, agent_id: true, batch_size: 64, tau: 0.1}"]
GAME += [RAW, "algorithm={n_step: 1, actor_lr: 0.005, lr_half_life: 2000}"]


def trained(name, *overrides):
    mixer = ["algorithm.critic_lr=0.005"] * (name == "qmix")
    with toy_training(*GAME, f"algorithm.name={name}", *mixer, *overrides) as state:
        advance(state, 4000)
        returns = play_with(Players(state.experiment, state.policies()), 1, 0).metrics["return"]
    return state.learner.algorithms["team"], returns.item()


@torch.no_grad()
def team_values(algorithm, stage, state):
    """[the first agent's action, the second's]."""
    own = algorithm.policy.step(stage.expand(2, 1, 3), torch.zeros(2, 1, 0))[0][:, 0]
    pairs = torch.cartesian_prod(*own).T
    return algorithm.critic(pairs, state.expand(4, -1)).view(2, 2)


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize(("name", "earned"), [("qmix", 8), ("vdn", 7), ("iql", 7)])
@pytest.mark.slow
def test_only_qmix_finds_the_best_return(name, earned, seed):
    assert trained(name, f"seed={seed}")[1] == earned


@pytest.mark.parametrize(
    ("name", "table"),
    # The second is the sum of two values that is nearest to the payoffs in least squares.
    [("qmix", [[0, 1], [1, 8]]), ("vdn", [[-1.5, 2.5], [2.5, 6.5]])],
)
def test_the_values_of_the_risky_game_are_the_best_that_each_can_represent(name, table):
    algorithm, _ = trained(name)
    risky = torch.eye(3)[2]
    values = team_values(algorithm, risky, risky.repeat(2))
    torch.testing.assert_close(values, torch.tensor(table).float(), atol=0.4, rtol=0)


@pytest.mark.slow
def test_a_mixer_tells_by_the_true_state_what_no_agent_sees():
    algorithm, _ = trained("qmix", "env.blind=true", "algorithm.privileged=true")
    unseen = torch.zeros(3)
    for stage in (1, 2):
        values = team_values(algorithm, unseen, torch.cat([unseen, torch.eye(3)[stage], unseen]))
        # Blind agents rank their actions alike at every stage, so only the mean can be right.
        assert values.mean() == pytest.approx(TwoStep.PAYOFFS[stage].mean(), abs=0.7)
