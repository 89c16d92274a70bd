"""A live window that shows pictures over lines of text, and reads the keyboard."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from marl.core.errors import UserError, import_extra
from marl.core.spaces import Array

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # standard output is for results
if TYPE_CHECKING:
    import pygame
else:
    pygame = import_extra("pygame", "play")

LINE_PIXELS = 22
LEAST_WIDTH = 480


class Window:
    def __init__(self, title: str, fps: int) -> None:
        advice = "`marl render` draws a GIF without one."
        try:
            pygame.display.init()
        except pygame.error as error:
            raise UserError(f"`marl play` needs a display ({error}). {advice}") from error
        # With no display, SDL falls back on a driver that shows nothing.
        driver = pygame.display.get_driver()
        if driver in ("offscreen", "dummy") and driver != os.environ.get("SDL_VIDEODRIVER"):
            pygame.display.quit()
            raise UserError(f"`marl play` needs a display, and there is none. {advice}")
        pygame.display.set_caption(title)
        pygame.font.init()
        self.font = pygame.font.Font(None, LINE_PIXELS)
        self.clock = pygame.time.Clock()
        self.fps = fps
        self.open = True
        self.paused = False
        self.arrows = (0, 0)  # right and up, each −1, 0 or 1

    def show(self, picture: Array, lines: Sequence[str]) -> None:
        """Hold a picture for one frame, or for as long as the user pauses."""
        height, width, _ = picture.shape
        size = max(width, LEAST_WIDTH), height + LINE_PIXELS * len(lines) + LINE_PIXELS // 2
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != size:
            screen = pygame.display.set_mode(size)
        screen.fill("white")
        screen.blit(pygame.surfarray.make_surface(picture.swapaxes(0, 1)), (0, 0))
        for number, line in enumerate(lines):
            screen.blit(self.font.render(line, True, "black"), (12, height + number * LINE_PIXELS))
        self._wait_a_frame()
        while self.open and self.paused:
            self._wait_a_frame()

    def _wait_a_frame(self) -> None:
        pygame.display.flip()
        self.clock.tick(self.fps)
        events = pygame.event.get()
        tapped = {event.key for event in events if event.type == pygame.KEYDOWN}
        if pygame.K_ESCAPE in tapped or any(event.type == pygame.QUIT for event in events):
            self.open = False
        self.paused ^= pygame.K_SPACE in tapped
        held = pygame.key.get_pressed()
        right, left, up, down = (
            int(held[key] or key in tapped)  # a tap may be over before the frame is
            for key in (pygame.K_RIGHT, pygame.K_LEFT, pygame.K_UP, pygame.K_DOWN)
        )
        self.arrows = (right - left, up - down)

    def close(self) -> None:
        pygame.display.quit()
