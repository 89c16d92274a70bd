"""The time from a command to a score: marl on a bare config, beside peers as they come and tuned.

Each race is a new process with warm caches, and all of it is timed but the judging.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

from benchmarks.contest import Entry, Ratio, Section
from benchmarks.referee import TASKS

if TYPE_CHECKING:
    from benchmarks.sections import Options

CAPS = 5  # how many times `--cap` marl may take


class Goal(NamedTuple):
    ratio: float
    cap: float  # a peer gives up at this multiple of marl's time


AS_IT_COMES, TUNED = Goal(10, 10.5), Goal(2, 3)


class Rival(NamedTuple):
    name: str
    racer: str
    goal: Goal
    settings: dict[str, Any]


# With no `train.steps`, so the schedules are those of a million steps.
ENVS: dict[str, dict[str, Any]] = {
    "pendulum": {"name": "gymnasium", "id": TASKS["pendulum"].id},
    "lander": {"name": "gymnasium", "id": TASKS["lander"].id},
    "spread": {
        "name": "pettingzoo",
        "id": TASKS["spread"].id,
        "options": {"continuous_actions": True},
    },
}

# RL Baselines3 Zoo's hyperparams/sac.yml. The lander's rate is held at its first value.
ZOO: dict[str, dict[str, Any]] = {
    "pendulum": {"learning_rate": 1e-3},
    "lander": {
        "learning_rate": 7.3e-4,
        "tau": 0.01,
        "learning_starts": 10_000,
        "policy_kwargs": {"net_arch": [400, 300]},
    },
}

# The best of a few that were tried on seeds 100 and 101. They are much like marl's own defaults.
SMALL = {"policy_kwargs": {"net_arch": [64, 64]}, "batch_size": 128}
QUICKEST: dict[str, dict[str, Any]] = {
    "pendulum": {
        **SMALL,
        "worlds": 16,
        "learning_rate": 1e-2,
        "gamma": 0.95,
        "tau": 0.1,
        "n_steps": 3,
        "learning_starts": 2000,
        "ent_coef": "auto_0.1",
    },
    "lander": {
        **SMALL,
        "worlds": 8,
        "learning_rate": 2e-3,
        "gamma": 0.998,
        "tau": 0.05,
        "n_steps": 5,
        "learning_starts": 5000,
    },
}
ONLY_IN_SBX = {
    "lander": {"policy_kwargs": {"net_arch": [64, 64], "layer_norm": True}, "policy_delay": 2}
}

# BenchMARL's fine_tuned/vmas/conf/config.yaml gives the discount and the worlds.
QUICKEST_BENCHMARL = {
    "algorithm": "maddpg",
    "gamma": 0.9,
    "off_policy_n_envs_per_worker": 60,
    "hidden": [64, 64],
    "lr": 3e-3,
    "polyak_tau": 0.05,
    "off_policy_n_optimizer_steps": 600,
    "exploration_eps_init": 0.4,
}


def scores(options: "Options") -> Section:
    entries, ratios = [], []
    for task in options.tasks or (["pendulum"] if options.brief else TASKS):
        label = f"{task} to {TASKS[task].score:g}"
        ours = _ours(options, label, task, ENVS[task])
        entries.append(ours)
        if task == "spread":  # judged in mpe2 all the same
            own = {"name": "simple_spread"}
            entries.append(_ours(options, f"{label}, trained in marl's simulator", task, own))
        for name, racer, goal, settings in _rivals(task):
            arguments = _race(options, racer, task, settings)
            cap = 0.01 if options.brief else goal.cap
            peer = Entry(f"{task}, {name}", "s", "racing.race", arguments, racer, cap, pacer=ours)
            entries.append(peer)
            ratios.append(Ratio(f"{task}: speed over {name}", peer, [ours], goal.ratio))
    title = "from the command to a score, with warm caches and a bare config of MASAC"
    return Section(title, entries, ratios, 1 if options.brief else options.races)


def _ours(options: "Options", label: str, task: str, env: dict[str, Any]) -> Entry:
    config = {"env": env, "algorithm": {"name": "masac"}, "device": options.device}
    arguments, needs = _race(options, "ours", task, config), "box2d" if task == "lander" else None
    cap = 0.01 if options.brief else CAPS * options.cap
    return Entry(label, "s", "racing.race", arguments, needs, cap)


def _race(options: "Options", racer: str, task: str, settings: dict[str, Any]) -> dict[str, Any]:
    return {"racer": racer, "task": task, "settings": settings, "rehearse": not options.brief}


def _rivals(task: str) -> list[Rival]:
    if task == "spread":
        return [
            Rival("BenchMARL", "benchmarl", AS_IT_COMES, {"algorithm": "masac"}),
            Rival("BenchMARL, tuned", "benchmarl", TUNED, QUICKEST_BENCHMARL),
        ]
    torch, jax = {"library": "stable_baselines3"}, {"library": "sbx"}
    return [
        Rival("Stable-Baselines3", "sbx", AS_IT_COMES, torch),
        Rival("SBX", "sbx", AS_IT_COMES, jax),
        Rival("SBX, as in the Zoo", "sbx", TUNED, jax | ZOO[task]),
        Rival("Stable-Baselines3, tuned", "sbx", TUNED, torch | QUICKEST[task]),
        Rival("SBX, tuned", "sbx", TUNED, jax | QUICKEST[task] | ONLY_IN_SBX.get(task, {})),
    ]
