"""Episodes in a live window, where the user may steer one agent."""

from collections.abc import Callable, Sequence
from contextlib import closing

import numpy as np

from marl.core.errors import UserError, suggest
from marl.core.spaces import Array
from marl.envs.contract import Environment
from marl.envs.registry import make_environment
from marl.evaluation.drivers import Driver
from marl.evaluation.episodes import Returns, watch
from marl.evaluation.players import Players
from marl.evaluation.score import check_choices, episode_seeds
from marl.reporting.window import Window

HISTORY_BYTES = 2**23  # of past scenes, which draw trails. A foreign scene is a whole picture.


class Keyboard(Driver):
    """The arrow keys steer one agent. Its teammates, if it has any, keep their own driver."""

    def __init__(self, env: Environment, agent: str, window: Window) -> None:
        groups = {name: group for group in env.groups for name in env.groups[group].agents}
        if agent not in groups:
            raise UserError(f"--agent: there is no agent '{agent}'. {suggest(agent, groups)}")
        super().__init__(env, groups[agent])
        env.steer(self.group, 0, 0)  # refuses now, if it ever will
        self.index = env.groups[self.group].agents.index(agent)
        self.window = window
        self.teammates: Driver | None = None

    def act(self) -> Array:
        action = self.env.steer(self.group, *self.window.arrows)
        if self.teammates is None:
            return np.array([[action]])
        actions = self.teammates.act()
        actions[0, self.index] = action
        return actions

    def restart(self, which: Array) -> None:
        if self.teammates:
            self.teammates.restart(which)


def play(
    players: Players,
    agent: str | None,
    episodes: int,
    seed: int,
    fps: int,
    report: Callable[[str], None],
) -> None:
    """Play the episodes that `eval` plays with this seed, and `report` how each one ended."""
    check_choices(episodes, seed, noise=0)
    settings = players.experiment.env
    episodes = min(episodes, len(settings.fixed_episodes()) or episodes)
    with (
        closing(Window(f"marl: {players.experiment.name}", fps)) as window,
        closing(make_environment(settings, 1, "draw")) as env,
    ):
        if agent is None:
            drivers = players.drivers(env, seed)
        else:
            keyboard = Keyboard(env, agent, window)
            alone = env.groups[keyboard.group].size == 1
            drivers = players.drivers(env, seed, without=[keyboard.group] if alone else [])
            keyboard.teammates = drivers.get(keyboard.group)
            drivers[keyboard.group] = keyboard

        keys = (f"The arrows steer {agent}. " if agent else "") + "Space pauses. Esc quits."
        last, ending = Returns(), ""  # of the last episode
        for episode, own in enumerate(episode_seeds(settings, seed, "evaluate", episodes), 1):
            history: list[dict[str, Array]] = []
            for step, returns in enumerate(watch(env, drivers, np.array([own]))):
                if step and env.done[0]:
                    last, ending = returns, _ending(env, step, settings.headline_metrics)
                    scores = ", ".join(f"return/{group} {x:.1f}" for group, x in last.items())
                    report(f"episode {episode}: {scores}, {ending}")
                lines = [f"Episode {episode}, step {step}", *_score_lines(returns, last, ending)]
                window.show(_picture(env, history), [*lines, keys])
                if not window.open:
                    return


def _ending(env: Environment, length: int, metrics: Sequence[str]) -> str:
    figures = {"length": length} | {name: env.metrics[name][0] for name in metrics}
    return ", ".join(f"{name} {x:.4g}" for name, x in figures.items() if not np.isnan(x))


def _score_lines(returns: Returns, last: Returns, ending: str) -> list[str]:
    lines = [
        f"Return of {group}: {x:.1f}" + (f" (last episode {last[group]:.1f})" if last else "")
        for group, x in returns.items()
    ]
    return [*lines, ending and f"Last episode: {ending}"]


def _picture(env: Environment, history: list[dict[str, Array]]) -> Array:
    """The present scene, which joins the episode's latest ones in `history`."""
    history.append(scene := {name: array[0].copy() for name, array in env.scene().items()})
    del history[: -1 - HISTORY_BYTES // max(1, sum(array.nbytes for array in scene.values()))]
    scenes = {name: np.stack([past[name] for past in history]) for name in scene}
    return env.draw(scenes, len(history) - 1)
