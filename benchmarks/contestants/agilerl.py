"""AgileRL's MADDPG on mpe2, since it has no simulator of its own. Nothing is evolved or logged."""

from functools import partial

from agilerl.algorithms import MADDPG
from agilerl.components.replay_buffer import ReplayBuffer
from agilerl.training.train_multi_agent_off_policy import train_multi_agent_off_policy
from agilerl.vector.pz_async_vec_env import AsyncPettingZooVecEnv

from benchmarks import work
from benchmarks.contestants.mpe2 import make_world
from benchmarks.timing import Trial, rate

WORLDS = 20  # each is a process, so on one core more do not help
STEPS = 2 * WORLDS * work.EPISODE_STEPS  # in one call of its loop


class UnsharedMaddpg(MADDPG):  # type: ignore[misc]
    def get_group_id(self, agent_id: str) -> str:
        """Agents whose names begin alike would otherwise share their networks."""
        return agent_id


def training() -> Trial:
    env = AsyncPettingZooVecEnv([partial(make_world, "simple_spread")] * WORLDS)
    first, second = work.HIDDEN
    # The critics have just these two layers. An actor's encoder cannot do without a third.
    plain = {"layer_norm": False}
    agent = UnsharedMaddpg(
        [env.single_observation_space(name) for name in env.agents],
        [env.single_action_space(name) for name in env.agents],
        env.agents,
        O_U_noise=False,
        vect_noise_dim=WORLDS,
        batch_size=work.BATCH,
        learn_step=work.STEPS_PER_UPDATE,
        net_config={
            "encoder_config": {"hidden_size": [first], **plain},
            "latent_dim": first,
            "head_config": {"hidden_size": [second], **plain},
        },
    )
    # Its loop ends by evaluating, which is not training, and by closing the worlds.
    agent.test = lambda *_, **__: agent.metrics.add_fitness(0.0)
    env.close = lambda *_, **__: None
    replay = ReplayBuffer(work.CAPACITY)

    def train() -> None:
        train_multi_agent_off_policy(
            env,
            "spread",
            "MADDPG",
            [agent],
            replay,
            max_steps=agent.metrics.steps + STEPS,
            evo_steps=STEPS,
            verbose=False,
        )

    return rate(train, STEPS)
