"""Score a scripted team on the `foraging` preset's task, to set beside the learners.

Each agent acts on its own observation. Both work out the same plan from it: the piece of food, and
a side of it for each, that they can both reach soonest.
"""

from itertools import permutations

import gymnasium
import numpy as np

TASK = "lbforaging:Foraging-8x8-2p-2f-coop-v3"
SIDE, EPISODES = 8, 1000
MOVES = {1: (-1, 0), 2: (1, 0), 3: (0, -1), 4: (0, 1)}
WAIT, LOAD = 0, 5


def neighbours(cell):
    """By the move that leads to each."""
    cells = {move: (cell[0] + down, cell[1] + right) for move, (down, right) in MOVES.items()}
    return {move: x for move, x in cells.items() if min(x) >= 0 and max(x) < SIDE}


def routes(start, blocked):
    """The shortest list of moves to every cell that can be reached."""
    found, reached = {start: []}, [start]
    for cell in reached:  # it grows, breadth first
        for move, after in neighbours(cell).items():
            if after not in found and after not in blocked:
                found[after] = [*found[cell], move]
                reached.append(after)
    return found


def act(agent, observation):
    *pieces, own, other = (tuple(x) for x in observation.astype(int).reshape(-1, 3).tolist())
    food = [piece[:2] for piece in pieces if piece[2]]
    places = [own[:2], other[:2]] if agent == 0 else [other[:2], own[:2]]
    ways = [routes(places[index], {*food, places[1 - index]}) for index in range(2)]
    plans = [
        [ways[0][first], ways[1][second]]
        for piece in food
        for first, second in permutations(neighbours(piece).values(), 2)
        if first in ways[0] and second in ways[1]
    ]
    if not plans:  # one agent has shut the other in, so it steps away
        return next((way[0] for way in ways[agent].values() if way), WAIT)
    plan = min(plans, key=lambda x: (max(map(len, x)), sum(map(len, x))))
    if not plan[agent]:
        return LOAD
    # Two agents that step into one cell both fail, so the second gives way.
    clash = (
        plan[0] and neighbours(places[0])[plan[0][0]] == neighbours(places[agent])[plan[agent][0]]
    )
    return WAIT if agent == 1 and clash else plan[agent][0]


if __name__ == "__main__":
    env = gymnasium.make(TASK, disable_env_checker=True)
    returns, lengths = np.zeros((2, EPISODES))
    for episode in range(EPISODES):
        (observations, _), over = env.reset(seed=episode), False
        while not over:
            actions = [act(agent, seen) for agent, seen in enumerate(observations)]
            observations, rewards, over, _, _ = env.step(actions)
            returns[episode] += sum(rewards)
            lengths[episode] += 1
    print(f"team_return {returns.mean():.3f}, length {lengths.mean():.1f}")
