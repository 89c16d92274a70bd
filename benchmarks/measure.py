"""Measure the simulators, the updates and replay's memory, on one CPU thread.

The timed cases take turns, so a change in the machine's speed falls on all of them alike.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from itertools import cycle
from typing import NamedTuple

import torch

from marl.config.load import load_experiment
from marl.envs.registry import make_environment
from marl.training.device import seeded_torch
from marl.training.drivers import RandomDriver
from marl.training.seeds import action_generator, stream_seeds
from marl.training.state import TrainingState

CPU = torch.device("cpu")
WORLDS = 1024


class Case(NamedTuple):
    work: Callable[[], None]
    count: int  # of the unit, in one call
    unit: str


def simulator(preset: str) -> Case:
    """Steps and restarts, under random actions that are drawn beforehand."""
    env = make_environment(load_experiment(preset).env, WORLDS, "train")
    env.reset(stream_seeds(0, "train", WORLDS))
    drivers = {group: RandomDriver(env, group, action_generator(0)) for group in env.groups}
    actions = cycle([{name: own.act() for name, own in drivers.items()} for _ in range(100)])

    def work() -> None:
        env.step(next(actions))
        env.restart(env.done)

    return Case(work, WORLDS, "steps/s")


def warmed_up(*overrides: str) -> TrainingState:
    experiment = load_experiment("tracking-static", overrides)
    env = make_environment(experiment.env, experiment.env.worlds, "train")
    state = TrainingState(experiment, env, CPU)
    while state.step < experiment.train.warmup:
        state.advance()
    return state


def training(*overrides: str) -> Case:
    state = warmed_up(*overrides)
    return Case(state.advance, state.env.worlds, "steps/s")


def replay_bytes(*overrides: str) -> float:
    """All that replay allocates, for each transition that it can hold."""
    replay = warmed_up(*overrides).learner.replay
    tensors = [replay.ring.table]
    if replay.sequences:
        tensors += [replay.sequences.first_rows, *replay.sequences.memories.values()]
    return sum(tensor.nbytes for tensor in tensors) / replay.ring.size


def rate(case: Case, seconds: float) -> float:
    start, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds or not calls:
        case.work()
        calls += 1
    return calls * case.count / elapsed


def measure(rounds: int, seconds: float) -> dict[str, dict[str, float | str]]:
    presets = ("tracking-static", "tracking", "spread", "tag")
    cases = {f"simulator: {preset}": simulator(preset) for preset in presets}
    for name in ("maddpg", "matd3", "masac", "mahrsac"):
        cases[f"training: {name}"] = training(f"algorithm.name={name}")
    cases["training: masac, prioritized"] = training("replay.prioritized=true")
    for case in cases.values():
        case.work()  # compiles the kernels
    turns = [{name: rate(case, seconds) for name, case in cases.items()} for _ in range(rounds)]
    results: dict[str, dict[str, float | str]] = {}
    for name, case in cases.items():
        rates = [turn[name] for turn in turns]
        spread = {"least": min(rates), "most": max(rates)}
        results[name] = {"median": statistics.median(rates), **spread, "unit": case.unit}
    for name in ("masac", "mahrsac"):
        size = replay_bytes(f"algorithm.name={name}")
        results[f"replay: {name}"] = {"median": size, "unit": "bytes a transition"}
    return results


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each case")
    parser.add_argument("--seconds", type=float, default=0.5, help="the length of a turn")
    arguments = parser.parse_args()
    with seeded_torch(0, 1, CPU):
        results = measure(max(1, arguments.rounds), arguments.seconds)
    if arguments.json:
        print(json.dumps(results))
        return
    for name, result in results.items():
        spread = f" ({result['least']:,.0f} to {result['most']:,.0f})" if "least" in result else ""
        print(f"{name:30} {result['median']:12,.0f} {result['unit']}{spread}")


if __name__ == "__main__":
    main()
