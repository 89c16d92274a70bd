"""The scripted policies. Each gives one train's action."""

from collections.abc import Callable

from marl.envs.rail.episode import Episode
from marl.envs.rail.track import FORWARD, STOP


def expert(episode: Episode, train: int) -> int:
    plan = episode.plans[train]
    return plan[episode.time] if episode.time < len(plan) else STOP


def greedy(episode: Episode, train: int) -> int:
    pose = episode.poses[train]
    return episode.routes[train].best_action(pose) if pose else FORWARD


def rules(episode: Episode, train: int) -> int:
    moves = [action for action in episode.valid[train] if action != STOP]
    if len(moves) > 1:
        return min(moves, key=lambda move: episode.deciding[train].branches[move].length)
    return moves[0] if moves else STOP


POLICIES: dict[str, Callable[[Episode, int], int]] = {
    "expert": expert,
    "greedy": greedy,
    "rules": rules,
}
