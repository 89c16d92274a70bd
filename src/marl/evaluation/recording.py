"""Whole trajectories of evaluation episodes, and the files of `eval --record`."""

import csv
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from marl.core.files import replacing
from marl.core.memory import require_memory
from marl.core.spaces import Array
from marl.envs.contract import Environment
from marl.evaluation.drivers import Driver

SCENE = "scene/"


class Recorder:
    """It keeps the first episodes played. Observations and scenes have one more time: the start."""

    def __init__(self, env: Environment, episodes: int) -> None:
        self.env = env
        self.episodes = episodes
        self.rounds: list[dict[str, list[Array]]] = []  # one for each reset of all the worlds
        self.size = 0
        self.kept = 0  # this round's worlds are recorded up to this one

    def begin(self) -> None:
        self.kept = max(0, self.episodes - len(self.rounds) * self.env.worlds)
        if self.kept:
            self.rounds.append({})
            self._add(self._seen())

    def add_step(self, actions: Mapping[str, Array], drivers: Mapping[str, Driver]) -> None:
        if not self.kept:
            return
        arrays = self._seen()
        for group, view in self.env.views.items():
            own = {"action": actions[group], "reward": view.reward, **drivers[group].notes()}
            arrays |= {f"{name}/{group}": array for name, array in own.items()}
        self._add(arrays)

    def trajectories(self, lengths: Array) -> dict[str, Array]:
        """Name -> [episode, time, ...], with zeros after each episode's end."""
        lengths = lengths[: self.episodes]
        longest, worlds = int(lengths.max()), self.env.worlds
        trajectories = {}
        for name, frames in self.rounds[0].items():
            extra = name.startswith(("observation/", SCENE))
            whole = np.zeros(
                (self.episodes, longest + extra, *frames[0].shape[1:]), frames[0].dtype
            )
            for index, played in enumerate(self.rounds):
                part = np.stack(played[name], 1)[:, : longest + extra]
                whole[index * worlds : (index + 1) * worlds, : part.shape[1]] = part
            whole[np.arange(longest + extra) >= lengths[:, None] + extra] = 0
            trajectories[name] = whole
        return trajectories

    def _seen(self) -> dict[str, Array]:
        seen = {f"observation/{group}": view.observation for group, view in self.env.views.items()}
        return seen | {SCENE + name: array for name, array in self.env.scene().items()}

    def _add(self, arrays: Mapping[str, Array]) -> None:
        for name, array in arrays.items():
            self.rounds[-1].setdefault(name, []).append(kept := array[: self.kept].copy())
            self.size += kept.nbytes
        rounds = -(-self.episodes // self.env.worlds)
        needed = 2 * self.size * rounds // len(self.rounds)  # they are copied once, at the end
        require_memory(needed, f"--episodes: {self.episodes:,} recorded episodes")


def save_record(
    path: Path, metrics: Mapping[str, Array], trajectories: Mapping[str, Array]
) -> None:
    """A row of metrics for each episode (.csv), or those with the trajectories (.npz)."""
    with replacing(path) as partial:
        if path.suffix.lower() == ".npz":
            with partial.open("wb") as archive:
                np.savez_compressed(archive, **metrics, **trajectories)  # type: ignore[arg-type]
            return
        with partial.open("w", encoding="utf-8", newline="") as table:
            writer = csv.writer(table)
            writer.writerow(["episode", *metrics])
            for episode, row in enumerate(zip(*metrics.values(), strict=True)):
                writer.writerow([episode, *("" if np.isnan(value) else value for value in row)])
