"""Progress on standard error: a bar on a terminal, and plain lines anywhere else."""

import sys
import time
from collections.abc import Mapping

from tqdm import tqdm

from marl.core.errors import notice

LINE_SECONDS = 10


class Progress:
    """Steps done out of a total, with a caption."""

    def __init__(self, step: int, total: int, shown: bool) -> None:
        self.first, self.total = step, total
        self.start = self.last_line = time.monotonic()
        self.words = ""
        self.lines = shown and not sys.stderr.isatty()
        self.bar = tqdm(
            total=total,
            initial=step,
            disable=self.lines or not shown,
            unit=" steps",
            unit_scale=True,
            dynamic_ncols=True,
            smoothing=0.05,
            bar_format="{percentage:3.0f}%|{bar}| {rate_fmt}, {remaining} left",
        )
        # A line of its own, as a terminal is too narrow for scores beside the bar.
        self.caption = tqdm(disable=self.lines or not shown, bar_format="{desc}", position=1)

    def show_caption(self, words: str) -> None:
        self.words = words
        self.caption.set_description_str(words)

    def show_scores(self, scores: Mapping[str, float]) -> None:
        self.show_caption(", ".join(f"{name} {value:.4g}" for name, value in scores.items()))

    def move_to(self, step: int) -> None:
        self.bar.update(min(step, self.total) - self.bar.n)
        if self.lines and (now := time.monotonic()) - self.last_line >= LINE_SECONDS:
            self.last_line = now
            parts = [f"step {step:,} of {self.total:,}"]
            if (rate := (step - self.first) / (now - self.start)) > 0:
                left = tqdm.format_interval(max(0, self.total - step) / rate)
                parts += [f"{rate:,.0f} steps/s", f"{left} left"]
            notice(", ".join(filter(None, [*parts, self.words])))

    def close(self) -> None:
        self.bar.close()
        self.caption.close()
