"""A particle world as it really is: for privileged critics, and for recordings and films."""

from typing import TYPE_CHECKING

import numpy as np

from marl.core.plane import points
from marl.core.spaces import Array

if TYPE_CHECKING:
    from marl.envs.particle.world import ParticleWorld


def true_state(env: "ParticleWorld") -> Array:
    """[world, size]: each body's position and velocity, goals, messages, masses and walls."""
    agents, landmarks, walls = env.things
    motions = [np.stack([x["x"], x["y"], x["vx"], x["vy"]], -1) for x in (agents, landmarks)]
    goals = [
        agents["goal"][:, agent, None] == np.arange(count)
        for agent, count in enumerate(agents["goals"][0])
    ]
    rest = [env.mechanics.masses, _ends(walls)] if env.mechanics else []
    return np.hstack([x.reshape(len(x), -1) for x in (*motions, *goals, env.said, *rest)])


def scene(env: "ParticleWorld") -> dict[str, Array]:
    agents, landmarks, walls = env.things
    parts = {
        "agent_position": points(agents),
        "landmark_position": points(landmarks),
        "goal": np.where(agents["goals"] > 0, agents["goal"], -1),
        "message": env.said,
        "radius": np.hstack([agents["radius"], landmarks["radius"]]),
        "wall": _ends(walls),
        "lidar": env.optics.lidar["distance"] if env.optics else np.zeros(0),
    }
    return {name: values for name, values in parts.items() if values.size}


def _ends(walls: Array) -> Array:
    return np.stack([walls[field] for field in ("x", "y", "end_x", "end_y")], -1)
