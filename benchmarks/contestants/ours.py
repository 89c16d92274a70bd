"""This project. Most cases take a config and its `KEY=VALUE` overrides."""

import os
import runpy
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from itertools import count
from time import perf_counter
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

import marl
from benchmarks.flops import update_flops
from benchmarks.race import Act, time_to_swing_up
from benchmarks.timing import Trial, Work, duration, milliseconds, rate
from benchmarks.work import BATCH, EPISODE_STEPS, HIDDEN, WORLDS
from marl.compiler.product import product
from marl.compiler.program import Program
from marl.compiler.tape import Tape
from marl.config.load import load_experiment
from marl.core.device import choose_device, seeded_torch
from marl.core.seeds import action_generator, stream_seeds
from marl.deploy.actor import Actor
from marl.envs.registry import make_environment
from marl.evaluation.drivers import RandomDriver
from marl.networks.dense import RELU, new_rows
from marl.networks.saving import restore_policy
from marl.training.choice import open_trainer
from marl.training.selection import score_policies
from marl.training.synchronous import SynchronousTrainer

PEAK_SIZE = 1024  # of the square matrices
RECORDED_CALLS = 2  # a tape's first calls, which are slow
FIRST_JUDGING, JUDGING_GAP = 2000, 0.03  # steps between evaluations, and a share of those so far
TORCH_SETTINGS = ExitStack()  # never closed, so torch stays as it is during a run


def simulator(config: str) -> Trial:
    """Steps and restarts, under random actions that are drawn beforehand."""
    env = make_environment(load_experiment(config).env, WORLDS, "train")
    env.reset(stream_seeds(0, "train", WORLDS))
    drivers = {group: RandomDriver(env, group, action_generator(0)) for group in env.groups}
    actions = [{name: own.act() for name, own in drivers.items()} for _ in range(EPISODE_STEPS)]

    def work() -> None:
        for action in actions:
            env.step(action)
            env.restart(env.done)

    return rate(work, EPISODE_STEPS * WORLDS)


def training(config: str, overrides: list[str]) -> Trial:
    state = warmed_up(config, overrides)
    if hasattr(state.learner, "update") and state.learner.replay.ready:
        _updater(state)
    return rate(state.advance, state.env.worlds, _wait(state.device))


def threaded(config: str, overrides: list[str], cores: list[int]) -> Trial:
    """Training with a thread on each of some cores, where every other case is held to one."""
    timed, usual = training(config, overrides), os.sched_getaffinity(0)

    def trial(seconds: float) -> float:
        os.sched_setaffinity(0, cores)
        with seeded_torch(0, len(cores), torch.device("cpu")):
            figure = timed(seconds)
        os.sched_setaffinity(0, usual)
        torch.set_flush_denormal(True)  # as the other cases' runs have it
        return figure

    trial(0.1)  # which compiles the helpers' code
    return trial


def step(config: str, overrides: list[str]) -> Trial:
    state = warmed_up(config, overrides)
    return milliseconds(state.advance, _wait(state.device))


def update(config: str, overrides: list[str]) -> Trial:
    state = warmed_up(config, overrides)
    return milliseconds(_updater(state), _wait(state.device))


def arithmetic(config: str, overrides: list[str]) -> Trial:
    state = warmed_up(config, overrides)
    (group,) = state.env.groups.values()
    settings: Any = state.experiment.algorithm
    sizes = group.size, group.observation_size, group.action_size
    flops = update_flops(settings.name, settings.batch_size, *sizes)
    return rate(_updater(state), flops / 1e9, _wait(state.device))


def overhead(config: str, overrides: list[str]) -> Trial:
    """The percentage. Random draws are torch's calls and not kernels, so they count."""
    state = warmed_up(config, overrides)
    _updater(state)
    inside = 0.0

    def timed(work: Callable[[Any], None]) -> Callable[[Any], None]:
        def run(argument: Any) -> None:
            nonlocal inside
            start = perf_counter()
            work(argument)
            inside += perf_counter() - start

        return run

    def trial(seconds: float) -> float:
        nonlocal inside
        with (
            patch.object(Program, "__call__", timed(Program.__call__)),
            patch.multiple(env := state.env, step=timed(env.step), restart=timed(env.restart)),
        ):
            inside, start = 0.0, perf_counter()
            while not inside or perf_counter() - start < seconds:
                state.advance()
            return 100 * (1 - inside / (perf_counter() - start))

    return trial


def layer_peak() -> Trial:
    """A layer of 64 × 64 with its ReLU on 256 rows, which stays in cache, again and again."""
    size, rows, repeats = HIDDEN[0], BATCH, 100
    x, y = new_rows(size, rows).normal_(), new_rows(size, rows)
    weight, bias = torch.randn(size, size), torch.randn(size, 1)

    def work() -> None:
        for _ in range(repeats):
            product(y, weight.T, x, RELU.forward, bias)

    return rate(Tape(work, built_in=True), 2 * size * size * rows * repeats / 1e9)


def torch_peak(device: str) -> Trial:
    a, b, out = torch.rand(3, PEAK_SIZE, PEAK_SIZE, device=choose_device(device))
    return rate(partial(torch.mm, a, b, out=out), 2 * PEAK_SIZE**3 / 1e9, _wait(out.device))


def numpy_peak() -> Trial:
    """NumPy brings another BLAS, which is the faster one on some processors."""
    a, b, out = np.random.default_rng(0).random((3, PEAK_SIZE, PEAK_SIZE), np.float32)
    return rate(partial(np.matmul, a, b, out=out), 2 * PEAK_SIZE**3 / 1e9)


def run(config: str, overrides: list[str]) -> Trial:
    """A whole run, with its logs, evaluations and checkpoints."""
    train_once(config, [*overrides, "train.steps=1"])  # loads what the loop imports
    return duration(partial(train_once, config, overrides), warm=True)


def race(config: str, overrides: list[str], cap: float) -> Trial:
    """Each turn trains from nothing, with the next seed."""
    seeds = count(1)
    warmed_up(config, overrides).advance()  # compiles, as RLtools does before its clock starts

    def trial(_: float) -> float:
        state = _start(config, [*overrides, f"seed={next(seeds)}"])

        def policy() -> Act:
            (saved,) = state.learner.algorithms.values()
            actor = Actor(restore_policy(saved.saved_policy()), worlds=1, taped=True)
            return lambda observation: actor.act(observation[None, None])

        return time_to_swing_up(state.advance, policy, cap)

    return trial


def time_to_score(
    config: str, overrides: list[str], score: float, cap: float, rehearse: bool
) -> Trial:
    """Each turn trains from nothing, with the next seed. Evaluating is not timed."""
    seeds = count(1)
    if rehearse:  # it compiles the kernels
        _updater(warmed_up(config, overrides))

    def trial(_: float) -> float:
        state, spent = _start(config, [*overrides, f"seed={next(seeds)}"]), 0.0
        with closing(state):
            while state.step < state.experiment.train.steps:
                due, start = (1 + JUDGING_GAP) * state.step + FIRST_JUDGING, perf_counter()
                while state.step < due and perf_counter() - start < cap:
                    state.advance()
                spent += perf_counter() - start
                if spent >= cap or score_policies(state).score >= score:
                    return min(spent, cap)
        return cap  # the run ended short of the score

    return trial


def first_step(config: str, overrides: list[str]) -> None:
    """Run `marl train`, and end the process as soon as every world has stepped once."""
    advance = SynchronousTrainer.advance

    def advance_and_exit(self: SynchronousTrainer) -> None:
        advance(self)
        os._exit(0)

    SynchronousTrainer.advance = advance_and_exit  # type: ignore[method-assign]
    sys.argv = ["marl", "train", config, *overrides]
    runpy.run_module("marl", run_name="__main__")


def train_once(config: str, overrides: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        marl.train(config, overrides, out=folder)


def warmed_up(config: str, overrides: list[str]) -> SynchronousTrainer:
    state = _start(config, overrides)
    while state.step < state.experiment.train.warmup:
        state.advance()
    for _ in range(RECORDED_CALLS):
        state.advance()
    return state


def _start(config: str, overrides: list[str]) -> SynchronousTrainer:
    experiment = load_experiment(config, [*overrides, "threads=1"])
    trainer = TORCH_SETTINGS.enter_context(open_trainer(experiment, None))
    assert isinstance(trainer, SynchronousTrainer)
    return trainer


def _updater(state: SynchronousTrainer) -> Work:
    """One update, with each kind of update compiled and recorded beforehand."""
    learner: Any = state.learner  # only an off-policy one has `update`
    for _ in range(RECORDED_CALLS * (getattr(learner.common, "actor_every", 1) or 2)):
        learner.update(state.step)
    return partial(learner.update, state.step)


def _wait(device: torch.device) -> Work:
    return torch.cuda.synchronize if device.type == "cuda" else lambda: None
