"""Playing episodes and drawing them."""

from collections.abc import Collection, Mapping
from contextlib import closing
from pathlib import Path

import numpy as np

from marl.core.errors import UserError
from marl.core.files import unused
from marl.core.memory import require_memory
from marl.core.spaces import Array
from marl.envs.contract import Environment
from marl.envs.registry import make_environment
from marl.evaluation.drivers import Driver
from marl.evaluation.episodes import Returns, watch
from marl.evaluation.players import Players
from marl.evaluation.score import check_choices, episode_seeds
from marl.reporting.caption import captioned
from marl.reporting.film import checked_format, write_film


def render(
    players: Players,
    path: Path,
    episodes: int = 1,
    seed: int = 0,
    noise: float = 0.0,
    fps: float = 20,
) -> list[Path]:
    """Draw the first episodes that `eval` plays with this seed, in turn. Returns what it wrote."""
    check_choices(episodes, seed, noise)
    film = checked_format(path, fps)
    seeds = episode_seeds(players.experiment.env, seed, "evaluate", episodes)
    with closing(make_environment(players.experiment.env, 1, "draw")) as env:
        drivers = players.drivers(env, seed, noise)
        played: list[dict[str, Array]] = []
        frames: list[tuple[dict[str, Array], int, str, Returns]] = []
        for episode, episode_seed in enumerate(seeds[:, None], 1):
            seen, scores = list[dict[str, Array]](), list[Returns]()
            for returns in watch(env, drivers, episode_seed):
                if (count := len(frames) + len(scores) + 1) > film.most_frames:
                    raise UserError(
                        f"{film.name} holds up to {film.most_frames:,} frames."
                        " Ask for fewer or shorter episodes."
                    )
                seen.append(_seen(env, drivers))
                scores.append(returns)
                size = sum(array.nbytes for array in seen[-1].values())
                require_memory(2 * count * size, f"--episodes: {count:,} frames")
            played.append(scenes := _stacked(seen, env.scene()))
            step = f"Episode {episode}, step" if episodes > 1 else "Step"
            frames += [(scenes, t, f"{step} {t}", x) for t, x in enumerate(scores)]
        pictures = (captioned(env.draw(scenes, t), title, x) for scenes, t, title, x in frames)
        write_film(path, pictures, fps)
    if not (rows := _mask_rows(env, played)):
        return [path]
    from marl.reporting.timeline import write_timeline

    write_timeline(timeline := unused(path.with_name(f"{path.stem}-masks.png")), rows)
    return [path, timeline]


def _seen(env: Environment, drivers: Mapping[str, Driver]) -> dict[str, Array]:
    """The scene, and the drivers' notes of the step that led to it."""
    notes = {f"{k}/{group}": x for group, own in drivers.items() for k, x in own.notes().items()}
    return {name: array[0].copy() for name, array in {**env.scene(), **notes}.items()}


def _stacked(seen: list[dict[str, Array]], scene: Collection[str]) -> dict[str, Array]:
    """A note goes with the frame that it was made in. The closing frame keeps the one before."""
    ahead = [*seen[1:], seen[-1]]
    return {k: np.stack([x[k] for x in (seen if k in scene else ahead)]) for k in seen[-1]}


def _mask_rows(env: Environment, played: list[dict[str, Array]]) -> dict[str, Array]:
    rows: dict[str, Array] = {}
    for name, group in env.groups.items():
        for key, labels in (
            (f"mask/{name}", group.agents),
            (f"coach_mask/{name}", ["coach" if len(env.groups) == 1 else f"coach ({name})"]),
        ):
            if key in played[0]:
                masks = np.concatenate([episode[key][:-1] for episode in played])
                each = masks.reshape(len(masks), len(labels), -1).swapaxes(0, 1)
                rows |= dict(zip(labels, each, strict=True))
    return rows
