"""What a particle scenario of your own is written with. docs/extending.md has an example."""

from marl.core.plane import distance
from marl.envs.particle.bodies import Agents, Landmarks
from marl.envs.particle.senses import (
    nearest,
    see,
    see_offsets,
    see_velocities,
    touches,
    touching,
)
from marl.envs.particle.settings import ParticleSettings
from marl.envs.particle.sized import kernel
from marl.envs.particle.world import ParticleWorld

__all__ = [
    "Agents",
    "Landmarks",
    "ParticleSettings",
    "ParticleWorld",
    "distance",
    "kernel",
    "nearest",
    "see",
    "see_offsets",
    "see_velocities",
    "touches",
    "touching",
]
