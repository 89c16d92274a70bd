"""A VMAS scenario, with a heuristic. Its `env.id` is homing:Homing."""

import torch
from vmas.simulator.core import Agent, World
from vmas.simulator.heuristic_policy import BaseHeuristicPolicy
from vmas.simulator.scenario import BaseScenario
from vmas.simulator.utils import ScenarioUtils


class Homing(BaseScenario):
    def make_world(self, batch_dim, device, **kwargs):
        pigeons = kwargs.pop("pigeons", 2)
        ScenarioUtils.check_kwargs_consumed(kwargs)  # without this, a misspelt option goes unseen
        world = World(batch_dim, device)
        for index in range(pigeons):
            world.add_agent(Agent(f"pigeon_{index}"))
        return world

    def reset_world_at(self, env_index=None):  # one world, or all of them
        world, span = self.world, (-1, 1)
        ScenarioUtils.spawn_entities_randomly(world.agents, world, env_index, 0.1, span, span)

    def observation(self, agent):
        return torch.cat([agent.state.pos, agent.state.vel], dim=-1)

    def reward(self, agent):
        return -agent.state.pos.norm(dim=-1)


class HeuristicPolicy(BaseHeuristicPolicy):
    def compute_action(self, observation, u_range):
        return (-observation[:, :2]).clamp(-u_range, u_range)
