"""Playing episodes and drawing them."""

from contextlib import closing
from pathlib import Path

from marl.envs.registry import make_environment
from marl.errors import UserError
from marl.reporting.gif import MAX_FRAMES, write_gif
from marl.training.evaluation import check_choices, play_episodes
from marl.training.lineup import Lineup
from marl.training.recording import SCENE
from marl.training.seeds import stream_seeds


def render(
    lineup: Lineup,
    path: Path,
    episodes: int = 1,
    seed: int = 0,
    noise: float = 0.0,
    fps: float = 20,
) -> None:
    """Draw the first episodes that `eval` plays with this seed, one after another."""
    check_choices(episodes, seed, noise)
    with closing(make_environment(lineup.experiment.env, 1, "draw")) as env:
        drivers = lineup.drivers(env, seed, noise)
        films, frames = [], 0
        for episode_seed in stream_seeds(seed, "evaluate", episodes)[:, None]:
            metrics, trajectories = play_episodes(env, drivers, episode_seed, record=True)
            names = [name for name in trajectories if name.startswith(SCENE)]
            scenes = {name.removeprefix(SCENE): trajectories[name][0] for name in names}
            films.append((scenes, int(metrics["length"][0]) + 1))
            if (frames := frames + films[-1][1]) > MAX_FRAMES:
                raise UserError(f"A GIF holds up to {MAX_FRAMES:,} frames, and this needs more.")
        pictures = (env.draw(scenes, time) for scenes, length in films for time in range(length))
        write_gif(path, pictures, fps)
