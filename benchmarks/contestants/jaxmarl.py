"""JaxMARL's simulators. Its package holds no trainer."""

from typing import Any

import jax
import jaxmarl

from benchmarks.timing import Trial, rate
from benchmarks.work import EPISODE_STEPS, WORLDS


def simulator(scenario: str) -> Trial:
    """A whole episode of every world is one compiled call."""
    env = jaxmarl.make(f"MPE_{scenario}_v3", action_type="Continuous")
    key = jax.random.key(0)
    actions = {
        agent: jax.random.uniform(own, (EPISODE_STEPS, WORLDS, *env.action_space(agent).shape))
        for agent, own in zip(env.agents, jax.random.split(key, env.num_agents), strict=True)
    }
    keys = jax.random.split(key, (1 + EPISODE_STEPS, WORLDS))

    def step(state: Any, inputs: Any) -> Any:
        # `step` would also compute a reset every time, in case the episode had ended.
        observations, state, rewards, dones, _ = jax.vmap(env.step_env)(inputs[0], state, inputs[1])
        return state, (observations, rewards, dones)  # returned, or XLA would skip them

    def episode(keys: Any, actions: Any) -> Any:
        observations, state = jax.vmap(env.reset)(keys[0])
        return observations, jax.lax.scan(step, state, (keys[1:], actions))

    compiled = jax.jit(episode)
    return rate(lambda: jax.block_until_ready(compiled(keys, actions)), EPISODE_STEPS * WORLDS)
