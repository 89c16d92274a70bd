"""A picture of one particle world."""

import colorsys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageColor

from marl.core.spaces import Array
from marl.envs.canvas import OVERSAMPLE, Canvas
from marl.envs.particle.bodies import Agents, Landmarks, each
from marl.envs.particle.labels import Room, lettering, with_bars

if TYPE_CHECKING:
    from marl.envs.particle.world import ParticleWorld

PIXELS = 600
LETTERS = 15 * OVERSAMPLE
TRAIL_STEPS, LONGEST_STRIDE = 12, 0.4  # a body that goes further in a step was put there
WIDEST_SPOT = 0.12  # a label may lie on a landmark that is wider than this, and is not solid
INK, EDGE = "#222222", "#cccccc"
SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]])


class Sketch(Canvas):
    """It has y upwards, and reaches out to `extent` from the centre."""

    def __init__(self, extent: float) -> None:
        super().__init__((PIXELS, PIXELS), (-extent, extent), (2 * extent, -2 * extent))

    def trail(self, path: Array, colour: str) -> None:
        path = path[-TRAIL_STEPS:]
        jumps = np.flatnonzero(np.linalg.norm(np.diff(path, axis=0), axis=-1) > LONGEST_STRIDE)
        self.line(path[jumps.max(initial=-1) + 1 :], shade(colour, opacity=0.55))

    def label(self, room: Room, disc: Array, words: Image.Image, colour: str) -> None:
        """A thread leads to it. In a crowd that leaves no room, it is left out."""
        disc = self.pixels(disc)
        if (place := room.take(disc, words.size)) is not None:
            half = np.array(words.size) / 2
            near = disc[:2].clip(place - half, place + half)
            rim = disc[:2] + (near - disc[:2]) * disc[2] / np.linalg.norm(near - disc[:2])
            self.pen.line([*rim, *near], colour, 2)
            left, top = np.rint(place - half).astype(int).tolist()
            self.image.paste(words, (left, top), words)


def shade(colour: str, darkest: float = 0, lightest: float = 1, opacity: float = 1) -> str:
    """The same hue, with its lightness kept within bounds."""
    rgb = (part / 255 for part in ImageColor.getrgb(colour)[:3])
    hue, lightness, saturation = colorsys.rgb_to_hls(*rgb)
    parts = *colorsys.hls_to_rgb(hue, min(max(lightness, darkest), lightest), saturation), opacity
    return "#" + "".join(f"{round(255 * part):02x}" for part in parts)


def _agent_colours(env: "ParticleWorld", now: Mapping[str, Array]) -> list[str]:
    """Under CoachReg, an agent has the colour that its mask has in the timeline plot."""
    colours = list(env.colours)
    for name, rows in env.rows.items():
        if (masks := now.get(f"mask/{name}")) is not None:
            from matplotlib import colormaps, colors  # it is slow to import

            colours[rows] = [colors.to_hex(colormaps["tab10"](x)) for x in masks.argmax(-1)]
    return colours


def draw_world(env: "ParticleWorld", scenes: Mapping[str, Array], time: int) -> Array:
    """From the bottom: places, rays, walls, trails, bodies, the places' rims, and labels."""
    agents, landmarks = each([*env.kinds.values()]), each(env.landmark_kinds)
    kinds: list[Agents | Landmarks] = [*agents, *landmarks]
    now = {name: values[time] for name, values in scenes.items()}
    colours = [*_agent_colours(env, now), *(kind.colour for kind in landmarks)]
    walls = now.get("wall", np.zeros((0, 4))).reshape(-1, 2, 2)
    positions = [scenes[x] for x in ("agent_position", "landmark_position") if x in scenes]
    paths = np.concatenate(positions, 1)[: time + 1]  # [time, body, 2]
    radii = now["radius"]
    only_talk = not (landmarks or walls.size or any(kind.moves for kind in agents))
    if only_talk:  # so where they stand means nothing, and they may sit in a ring
        angles = 2 * np.pi * (1 + np.arange(len(agents))) / len(agents)
        paths = 0.7 * np.stack([np.sin(angles), np.cos(angles) - 0.2], -1)[None]
        radii = np.full(len(agents), min(0.16, 1 / len(agents)))
    discs = np.column_stack([paths[-1], radii])
    # The view widens to keep everyone in it, and never narrows within an episode.
    reach = (abs(paths).max((0, 2)) + radii).max()
    canvas = Sketch(extent=1.1 * max(reach, abs(walls).max() if walls.size else 1.18))
    if not (walls.size or only_talk):
        canvas.line(SQUARE, EDGE)

    is_place = np.array([isinstance(x, Landmarks) and not (x.solid or x.movable) for x in kinds])
    order = np.argsort(-discs[:, 2], kind="stable")  # small ones on top
    places, bodies = order[is_place[order]], order[~is_place[order]]
    for index in places:
        canvas.disc(discs[index], shade(colours[index], darkest=0.78, opacity=0.7))
    for index, kind in enumerate(agents):
        _draw_sight(canvas, kind, discs[index], now.get("lidar"), index, colours[index])
    scenery = [discs[is_place]]
    for ends, wall in zip(walls, each(env.wall_kinds), strict=True):
        canvas.line(ends, wall.colour, max(wall.width * canvas.scale[0], 2))
        scenery.append(_beads(ends, wall.width / 2))
        for end in scenery[-1][[0, -1]]:
            canvas.disc(end, wall.colour)
    for index in bodies:
        canvas.trail(paths[:, index], colours[index])
    for pair in env.links:
        ends = discs[list(pair)]
        way = (ends[1, :2] - ends[0, :2]) / max(np.linalg.norm(ends[1, :2] - ends[0, :2]), 1e-9)
        canvas.line(ends[:, :2] + way * ends[:, 2:] * [[1], [-1]], INK)
        scenery.append(_beads(ends[:, :2], 0.01))
    for index in bodies:
        opacity = 0.75 if index < len(agents) else 1
        canvas.disc(discs[index], shade(colours[index], opacity=opacity))
    for index in (*bodies, *places):  # so whatever is covered still shows
        canvas.disc(discs[index], None, shade(colours[index], lightest=0.38))

    names = [agent for group in env.groups.values() for agent in group.agents]
    goals = _draw_goals(canvas, discs[len(agents) :], now["goal"], names, colours)
    kept_clear = [*discs[~is_place | (discs[:, 2] <= WIDEST_SPOT)], *(x for x, _, _ in goals)]
    room = Room(canvas.size[0], *map(canvas.pixels, (np.array(kept_clear), np.vstack(scenery))))
    size = LETTERS * 3 // 2 if only_talk else LETTERS
    for index, kind in enumerate(agents):
        ink = shade(colours[index], lightest=0.33)
        words = lettering(f"{names[index]} {env.note_for(index, now)}".strip(), ink, size)
        if kind.symbols:
            words = with_bars(words, now["message"][index, : kind.symbols], ink, size)
        canvas.label(room, discs[index], words, ink)
    for ring, text, ink in goals:
        canvas.label(room, ring, lettering(text, ink, size), ink)
    return canvas.picture()


def _beads(ends: Array, radius: float) -> Array:
    """Discs along a line, for labels to avoid."""
    return np.linspace([*ends[0], radius], [*ends[1], radius], 50)


def _draw_sight(
    canvas: Canvas, kind: Agents, disc: Array, lidar: Array | None, index: int, colour: str
) -> None:
    """A lidar's rays, with a dot where one is stopped, or else the edge of a limited sight."""
    if kind.rays and lidar is not None:
        angles = np.linspace(0, 2 * np.pi, kind.rays, endpoint=False)
        for angle, way in zip(angles, lidar[index], strict=False):
            end = disc[:2] + way * np.array([np.cos(angle), np.sin(angle)])
            canvas.line(np.array([disc[:2], end]), shade(colour, opacity=0.3), 2)
            if way < kind.sight:
                canvas.disc(np.array([*end, 7 / canvas.scale[0]]), colour)
    elif kind.sight and np.isfinite(kind.sight):
        canvas.disc(np.array([*disc[:2], kind.sight]), None, shade(colour, opacity=0.25))


def _draw_goals(
    canvas: Canvas, landmarks: Array, goals: Array, names: Sequence[str], colours: Sequence[str]
) -> list[tuple[Array, str, str]]:
    """Ring each agent's goal. It gives each ring, with the words and the colour of its label."""
    owners, rings = [at for at, goal in enumerate(goals) if 0 <= goal < len(landmarks)], []
    for number, agent in enumerate(owners):
        inner = np.count_nonzero(goals[owners[:number]] == goals[agent])
        ring = landmarks[goals[agent]] + (0, 0, 0.03 * (1 + inner))
        alone = len(owners) == 1
        ink = INK if alone else shade(colours[agent], lightest=0.33)
        canvas.disc(ring, None, ink)
        rings.append((ring, "goal" if alone else f"goal of {names[agent]}", ink))
    return rings
