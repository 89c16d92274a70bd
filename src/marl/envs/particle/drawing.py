"""A picture of one particle world."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from marl.core.spaces import Array
from marl.envs.particle.bodies import Agents, Landmarks

PIXELS = 480
OVERSAMPLE = 2  # Pillow's shapes have hard edges, so draw large and shrink
TRAIL_STEPS = 12
INK, EDGE = "#222222", "#cccccc"


class Canvas:
    """Draws in the world's units, with y upwards, out to `extent` from the centre."""

    def __init__(self, extent: float) -> None:
        self.size = PIXELS * OVERSAMPLE
        self.scale = self.size / (2 * extent)
        self.image = Image.new("RGB", (self.size, self.size), "white")
        self.pen = ImageDraw.Draw(self.image, "RGBA")

    def pixel(self, point: Array) -> tuple[float, float]:
        return self.size / 2 + point[0] * self.scale, self.size / 2 - point[1] * self.scale

    def disc(self, centre: Array, radius: float, fill: str | None, outline: str | None) -> None:
        (x, y), reach = self.pixel(centre), radius * self.scale
        self.pen.ellipse((x - reach, y - reach, x + reach, y + reach), fill, outline, 3)

    def line(self, points: Array, colour: str) -> None:
        self.pen.line([self.pixel(point) for point in points], colour, 3, joint="curve")

    def label(self, centre: Array, radius: float, text: str) -> None:
        (x, y), words = self.pixel(centre), lettering(text)
        corner = round(x - words.width / 2), round(y - radius * self.scale - words.height)
        self.image.paste(words, corner, words)


@lru_cache(1024)
def lettering(text: str) -> Image.Image:
    """Words on clear film. A white edge keeps them legible over a dark landmark."""
    font, edge = ImageFont.load_default(12 * OVERSAMPLE), 4
    width, height = round(font.getlength(text)) + 4 * edge, 20 * OVERSAMPLE
    image, place = Image.new("RGBA", (width, height), "#ffffff00"), (width / 2, height - edge)
    ImageDraw.Draw(image).text(place, text, INK, font, "md", stroke_width=edge, stroke_fill="white")
    return image


def mask_colours(masks: Array) -> list[str]:
    """For CoachReg's one-hot masks, [agent, mask]: the colours of the timeline plot."""
    from matplotlib import colormaps, colors  # it is slow to import

    return [colors.to_hex(colormaps["tab10"](mask)) for mask in masks.argmax(-1)]


def draw_world(
    agent_kinds: Sequence[Agents],
    landmark_kinds: Sequence[Landmarks],
    colours: Sequence[str],  # one for each agent
    links: Sequence[tuple[int, int]],
    scenes: Mapping[str, Array],
    time: int,
) -> Array:
    paths = scenes["agent_position"][: time + 1]  # [time, agent, 2]
    # The view widens to keep everyone in it, and never narrows within an episode.
    canvas = Canvas(extent=max(1.3, float(np.abs(paths).max()) + 0.2))
    canvas.line(np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]]), EDGE)

    landmarks = [kind for kind in landmark_kinds for _ in range(kind.count)]
    for index in np.argsort([-kind.radius for kind in landmarks]):  # small ones on top
        landmark = landmarks[index]
        centre = scenes["landmark_position"][time, index]
        canvas.disc(centre, landmark.radius, landmark.colour, None)

    for pair in links:
        canvas.line(paths[-1, list(pair)], INK)
    agents = [(kind, number) for kind in agent_kinds for number in range(kind.count)]
    for index, (kind, _) in enumerate(agents):
        red, green, blue = ImageColor.getrgb(colours[index])[:3]
        translucent = f"#{red:02x}{green:02x}{blue:02x}b0"
        if 0 <= (goal := scenes["goal"][time, index]) < len(landmarks):
            ring = landmarks[goal].radius + 0.03 * (index + 1)
            canvas.disc(scenes["landmark_position"][time, goal], ring, None, kind.colour)
        canvas.line(paths[-TRAIL_STEPS:, index], translucent)
        canvas.disc(paths[-1, index], kind.radius, translucent, colours[index])

    for index, (kind, number) in enumerate(agents):
        text = f"{kind.name}_{number}"
        if kind.symbols and (message := scenes["message"][time, index]).any():
            text += f" says {message.argmax()}"
        canvas.label(paths[-1, index], kind.radius, text)
    return np.asarray(canvas.image.reduce(OVERSAMPLE))
