"""Progress on standard error: a bar on a terminal, and plain lines anywhere else."""

import sys
import time
from collections.abc import Mapping

from tqdm import tqdm

from marl.errors import notice

LINE_SECONDS = 10


class Progress:
    def __init__(self, step: int, total: int, shown: bool) -> None:
        self.first, self.total = step, total
        self.start = self.last_line = time.monotonic()
        self.scores = ""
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
        # A line of their own, as a terminal is too narrow for the scores beside the bar.
        self.caption = tqdm(disable=self.lines or not shown, bar_format="{desc}", position=1)

    def show_scores(self, scores: Mapping[str, float]) -> None:
        self.scores = ", ".join(f"{name} {value:.4g}" for name, value in scores.items())
        self.caption.set_description_str(self.scores)

    def move_to(self, step: int) -> None:
        self.bar.update(min(step, self.total) - self.bar.n)
        if self.lines and (now := time.monotonic()) - self.last_line >= LINE_SECONDS:
            self.last_line = now
            rate = (step - self.first) / (now - self.start)
            left = tqdm.format_interval(max(0, self.total - step) / rate)
            line = f"step {step:,} of {self.total:,}, {rate:,.0f} steps/s, {left} left"
            notice(f"{line}, {self.scores}" if self.scores else line)

    def close(self) -> None:
        self.bar.close()
        self.caption.close()
