"""A first particle scenario: scouts gather at a beacon that only the first of them can see."""

from pydantic import Field

from marl.particle import (
    Agents,
    Landmarks,
    ParticleSettings,
    ParticleWorld,
    distance,
    kernel,
    see,
    see_offsets,
)


class GatherSettings(ParticleSettings):
    agents: int = Field(3, ge=1)
    reach: float = 0.2


class Gather(ParticleWorld):
    Settings = GatherSettings

    def __init__(self, settings, worlds, purpose):
        self.reach = settings.reach
        scouts = Agents("scout", settings.agents, max_speed=1.0)
        beacon = Landmarks(radius=settings.reach, spawn=0.8, colour="gold")
        super().__init__(settings, worlds, [scouts], [beacon], metrics=["gathered"])

    def observe(self):
        observe(self.agents, self.landmarks, self.observations)

    def score(self):
        score(self.agents, self.landmarks, self.reach, self.metrics["gathered"])


@kernel
def observe(agents, landmarks, observations):
    for world in range(len(agents)):
        for me in agents[world]:
            row = observations[world, me.index]
            see(me, row, (me.vx, me.vy))
            see_offsets(me, row, agents[world])
            if me.index == 0:
                see_offsets(me, row, landmarks[world])
            else:
                see(me, row, (0.0, 0.0))


@kernel
def score(agents, landmarks, reach, gathered):
    for world in range(len(agents)):
        gathered[world] = 0
        for me in agents[world]:
            gap = distance(me, landmarks[world, 0])
            me.reward = -gap
            gathered[world] += gap < reach
