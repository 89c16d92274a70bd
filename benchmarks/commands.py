"""The section that times the commands which follow training."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmarks.contest import Entry, Ratio, Section

if TYPE_CHECKING:
    from benchmarks.sections import Options


def commands(options: "Options") -> Section:
    def timed(label: str, words: str, **more: Any) -> Entry:
        arguments = {"words": words, "checkout": None, "brief": options.brief, **more}
        return Entry(label, "s", "commands.marl", arguments)

    # A script, as an untrained policy may lose its target and end the episode.
    steps = 10 if options.brief else 1000
    film = timed(
        f"render, {steps:,} steps", f"render RUN --policy assign-orbit env.episode_steps={steps}"
    )
    peak = replace(film, label="its peak memory", unit="MB", case="commands.peak")
    smooth = timed("estimate --smooth", "estimate LOG --smooth")
    entries = [film, peak, smooth]
    if not options.brief:  # each costs seconds, however small its input
        entries += [
            timed("the first estimate --smooth", "estimate LOG --smooth", cold=True),
            timed("render, one episode", "render RUN"),
            timed("export", "export RUN"),
            timed("report of one run", "report RUN"),
            timed("eval, 1,000 episodes", "eval RUN --episodes 1000"),
        ]
    pairs, ratios = [], []
    for ours in entries:
        pairs.append(ours)
        if options.against:
            arguments = ours.arguments | {"checkout": str(Path(options.against).resolve())}
            other = replace(ours, label=f"{ours.label}, the other", arguments=arguments)
            pairs.append(other)
            ratios.append(Ratio(f"{ours.label}: other's over ours", other, [ours]))
    title = "new processes, on a run of `sea` and a log of two hours"
    return Section(title, pairs, ratios, options.few_rounds)
