"""What is measured, what it is compared with, and the goals."""

import math
import os
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import work
from benchmarks.commands import commands
from benchmarks.contest import Entry, Ratio, Section
from benchmarks.race import WINNING_RETURN
from benchmarks.scores import scores
from marl.compiler.compiler import processor
from marl.config.load import load_experiment
from marl.core.schema import AUTO

STEPS = "steps/s"
ALGORITHMS = ("maddpg", "masac")
UPDATE_GOALS = {256: 10, 1024: 6}  # by batch size
LONGEST_WARMUP = 20_000  # for `--config`, whose own may take minutes
BRIEF_RUN = ("train.steps=1024", "train.warmup=512", "env.episode_steps=4", "eval.episodes=2")

COMMON = Path(__file__).with_name("common.yaml")
BARE = COMMON.with_name("bare.yaml")
SIZES = (
    f"env.agents={work.AGENTS}",
    f"env.worlds={work.TRAINING_WORLDS}",
    f"env.episode_steps={work.EPISODE_STEPS}",
    f"algorithm.hidden={list(work.HIDDEN)}",
    f"algorithm.batch_size={work.BATCH}",
    f"replay.capacity={work.CAPACITY}",
    f"train.warmup={work.WARMUP}",
    f"train.steps_per_update={work.STEPS_PER_UPDATE}",
)
SAC = (
    "algorithm.name=masac",
    f"algorithm.gamma={work.SAC_GAMMA}",
    f"algorithm.tau={work.SAC_TAU}",
    f"algorithm.actor_lr={work.SAC_RATE}",
    f"algorithm.critic_lr={work.SAC_RATE}",
    f"algorithm.temperature={work.SAC_TEMPERATURE}",
    "algorithm.action_penalty=0",
    "algorithm.pessimism=1",
    f"algorithm.hidden={list(work.HIDDEN)}",
    f"algorithm.batch_size={work.BATCH}",
    f"replay.capacity={work.CAPACITY}",
)
RACE = (f"train={{warmup: {work.BATCH}, steps_per_update: 1}}", *SAC)


class Options(NamedTuple):
    rounds: int
    seconds: float
    races: int
    cap: float
    device: str
    config: str | None
    against: str | None
    tasks: list[str] | None

    @property
    def brief(self) -> bool:
        """Only check that each case runs."""
        return not self.seconds

    @property
    def rows(self) -> int:
        """The size of a large replay."""
        return 50_000 if self.brief else 1_000_000

    @property
    def few_rounds(self) -> int:
        """For cases in which one call outlasts a turn."""
        return math.ceil(self.rounds / 2)

    def preset(self, config: str, *overrides: str) -> dict[str, Any]:
        """The arguments of one of our cases."""
        return {"config": config, "overrides": [f"device={self.device}", *overrides]}

    def common(self, *overrides: str) -> dict[str, Any]:
        """The same, for the training that the peers do too."""
        return self.preset(str(COMMON), *SIZES, *overrides)

    def add_other_checkout(self, section: Section, entry: Entry, goal: float | None) -> Section:
        """With `--against`, also measure a rate in that checkout, on the same config file."""
        if self.against:
            checkout = str(Path(self.against).resolve())
            other = replace(entry, label=f"{entry.label}, the other checkout", checkout=checkout)
            section.entries.append(other)
            section.ratios.append(Ratio(f"{entry.label} over the other's", entry, [other], goal))
        return section


def simulators(options: Options) -> Section:
    entries, ratios = [], []
    for name in ("spread", "tag"):
        scenario = {"scenario": f"simple_{name}"}
        ours = Entry(name, STEPS, "ours.simulator", {"config": name})
        vmas = Entry(f"{name}, VMAS", STEPS, "benchmarl.simulator", scenario, "benchmarl")
        jax = Entry(f"{name}, JaxMARL", STEPS, "jaxmarl.simulator", scenario, "jaxmarl")
        mpe2 = Entry(f"{name}, mpe2 (one world)", STEPS, "mpe2.simulator", scenario, "mpe2")
        entries += [ours, vmas, jax, mpe2]
        ratios += [Ratio(f"{name} over the faster of VMAS and JaxMARL", ours, [vmas, jax], 20)]
    banked = str(COMMON.with_name("kalman-bank.yaml"))
    for name, config in {"tracking-static": "tracking-static", "tracking": banked}.items():
        entries.append(Entry(name, STEPS, "ours.simulator", {"config": config}))
    section = Section(f"{work.WORLDS:,} worlds under random actions", entries, ratios)
    return options.add_other_checkout(section, entries[-1], None)


def updates(options: Options) -> Section:
    entries, ratios = [], []
    for (batch, goal), name in product(UPDATE_GOALS.items(), ALGORITHMS):
        label, same = f"{name}, batch {batch}", {"algorithm": name, "batch": batch}
        arguments = options.common(f"algorithm.name={name}", f"algorithm.batch_size={batch}")
        ours = Entry(label, "ms", "ours.update", arguments)
        peer = Entry(f"{label}, BenchMARL", "ms", "benchmarl.update", same, "benchmarl")
        entries += [ours, peer]
        ratios.append(Ratio(f"{label}: speed over BenchMARL's", peer, [ours], goal))
    # BenchMARL's QMIX does less: no double Q-learning, and no hidden layer in its hypernetworks.
    arguments = options.common("algorithm.name=qmix", "env.continuous_actions=false")
    label, same = f"qmix, batch {work.BATCH}", {"algorithm": "qmix", "batch": work.BATCH}
    ours = Entry(label, "ms", "ours.update", arguments)
    peer = Entry(f"{label}, BenchMARL", "ms", "benchmarl.update", same, "benchmarl")
    entries += [ours, peer]
    ratios.append(Ratio(f"{label}: speed over BenchMARL's", peer, [ours], 8))
    return Section("one update of every agent on spread, sampling included", entries, ratios)


def arithmetic(options: Options) -> Section:
    layer = Entry("one layer's product", "GFLOP/s", "ours.layer_peak")
    peaks = [
        Entry("large product, torch", "GFLOP/s", "ours.torch_peak", {"device": options.device}),
        Entry("large product, NumPy", "GFLOP/s", "ours.numpy_peak"),
    ]
    peaks += [layer] * (options.device == "cpu")
    entries, ratios = list(peaks), []
    for batch, name in product((128, *UPDATE_GOALS), ALGORITHMS):
        arguments = options.common(f"algorithm.name={name}", f"algorithm.batch_size={batch}")
        entries.append(Entry(f"{name}, batch {batch}", "GFLOP/s", "ours.arithmetic", arguments))
        ratios.append(Ratio(f"{name}, batch {batch}: share of the peak", entries[-1], peaks, 0.75))
    return Section("an update's matrix products beside the float32 peak", entries, ratios)


def training(options: Options) -> Section:
    entries, ratios = [], []
    for name in ALGORITHMS:
        ours = Entry(name, STEPS, "ours.training", options.common(f"algorithm.name={name}"))
        same = {"algorithm": name}
        peers = [Entry(f"{name}, BenchMARL", STEPS, "benchmarl.training", same, "benchmarl")]
        if name == "maddpg":  # AgileRL has no MASAC, and JaxMARL's package has no trainer
            peers.append(Entry(f"{name}, AgileRL", STEPS, "agilerl.training", peer="agilerl"))
        entries += [ours, *peers]
        ratios.append(Ratio(f"{name} over the fastest peer", ours, peers, 12))
    title = f"spread, with an update of batch {work.BATCH} per {work.STEPS_PER_UPDATE} steps"
    return Section(title, entries, ratios)


def algorithms(options: Options) -> Section:
    entries = []
    for name in ("maddpg", "matd3", "masac", "mahrsac"):
        arguments = options.preset("tracking-static", f"algorithm.name={name}")
        entries.append(Entry(name, STEPS, "ours.training", arguments))
    ratios = [Ratio("MAHRSAC's time over MASAC's", entries[2], [entries[3]], at_most=3)]
    cap = 0.01 if options.brief else options.cap
    for task, score in {"tracking-static": 300, "spread": -10}.items():
        for name in ("masac", "mahrsac"):
            arguments = options.preset(task, f"algorithm.name={name}")
            arguments |= {"score": score, "cap": cap, "rehearse": not options.brief}
            label = f"{name}, to {score} on {task}"
            entries.append(Entry(label, "s", "ours.time_to_score", arguments, cap=cap))
        label = f"MAHRSAC's time over MASAC's, on {task}"
        ratios.append(Ratio(label, entries[-1], [entries[-2]], at_most=3))
    title = "training on tracking-static, and to a score with a new seed in each round"
    return Section(title, entries, ratios)


def norm(options: Options) -> Section:
    entries, ratios = [], []
    for name, task in product(ALGORITHMS, ("simple_spread", "tracking")):
        bare = f"env.name={task}", f"algorithm.name={name}", "train.warmup=2000"
        for label, flag in (("without", "false"), ("with", "true")):
            arguments = options.preset(str(BARE), *bare, f"algorithm.layer_norm={flag}")
            entries.append(Entry(f"{name}, {task}, {label}", STEPS, "ours.training", arguments))
        label = f"{name}, {task}: time with over without"
        ratios.append(Ratio(label, entries[-2], [entries[-1]], at_most=1.15))
    return Section("training from a bare config, with and without layer norm", entries, ratios)


def overhead(options: Options) -> Section:
    pendulum = "env={name: gymnasium, id: Pendulum-v1}"
    cases = {
        "the race's SAC": (str(COMMON), pendulum, *RACE),
        "Pendulum, bare": (str(BARE), pendulum, "train={steps: 2e4, warmup: 256}"),
        "spread, bare": (str(BARE), "env.name=simple_spread", "train.warmup=256"),
    }
    entries = []
    for (name, (file, *keys)), worlds in product(cases.items(), (1, 8)):
        arguments = options.preset(file, *keys, f"env.worlds={worlds}")
        label = f"{name}, {worlds} world{'s' * (worlds > 1)}"
        entries.append(Entry(label, "%", "ours.overhead", arguments, at_most=15))
    return Section("the share of training steps outside kernels and the environment", entries)


def config(options: Options) -> Section:
    if not options.config:
        return Section("no config was given", [])
    warmup = load_experiment(options.config).train.warmup
    warmup = LONGEST_WARMUP if warmup == AUTO else min(warmup, LONGEST_WARMUP)
    arguments = options.preset(options.config, f"train.warmup={warmup}")
    entry = Entry("training", STEPS, "ours.training", arguments)
    section = Section(f"the config given, after {warmup:,} steps of warm-up", [entry])
    return options.add_other_checkout(section, entry, 2)


def agents(options: Options) -> Section:
    entries, ratios = [], []
    for critic, goal in (("central", None), ("pooled", 35)):
        for count in (3, 10, 30):
            # A row of 30 agents takes over 40 kB.
            small = options.common(
                f"env.agents={count}", f"algorithm.critic={critic}", *_filled(2000)
            )
            entries.append(Entry(f"{count} agents, {critic} critic", "ms", "ours.update", small))
        ratios.append(
            Ratio(f"30 agents over 3, {critic}", entries[-1], [entries[-3]], at_most=goal)
        )
    return Section("an update of maddpg on spread", entries, ratios, options.few_rounds)


def sac(options: Options) -> Section:
    arguments = options.preset(str(COMMON), "env.name=tracking", *SAC)
    ours = Entry("marl", "ms", "ours.update", arguments)
    peer = Entry("RLtools", "ms", "rltools.update", peer="rltools")
    ratio = Ratio("speed over RLtools'", peer, [ours], 1.3)
    return Section("a SAC update for one agent, sampling included", [ours, peer], [ratio])


def extensions(options: Options) -> Section:
    own = "algorithm.name=benchmarks.contestants.own_algorithms"
    cases = {
        "built in": ["algorithm.name=masac"],
        "a loss of its own": [f"{own}:OwnLoss"],
        "the same, replayed": [f"{own}:Replayed"],
        "plain torch": ["algorithm.name=masac", "algorithm.eager=true"],
    }
    entries = [Entry(x, "ms", "ours.update", options.common(*keys)) for x, keys in cases.items()]
    ratios = [Ratio(f"{x.label}: time over built in", x, entries[:1]) for x in entries[1:]]
    return Section("an update of MASAC on spread, by who wrote it", entries, ratios)


def gpu(options: Options) -> Section:
    if options.device != "cuda":
        return Section("no GPU was asked for", [])
    entries, ratios = [], []
    large = ("algorithm.hidden=[256, 256]", "algorithm.batch_size=1024")
    for name, (size, keys) in product(("masac", "mahrsac"), {"small": (), "large": large}.items()):
        ways = {"CPU": "device=cpu", "GPU": "device=cuda", "graph": "algorithm.cuda_graph=true"}
        for way, key in ways.items():
            arguments = options.common(f"algorithm.name={name}", *keys, key)
            entries.append(Entry(f"{name}, {size}, {way}", STEPS, "ours.training", arguments))
        ratios += [Ratio(f"{x.label} over CPU", x, [entries[-3]]) for x in entries[-2:]]
    return Section("training on spread, on each device", entries, ratios)


def threads(options: Options) -> Section:
    cores = sorted(os.sched_getaffinity(0))[-2:] if hasattr(os, "sched_getaffinity") else []
    if len(cores) < 2 or options.device != "cpu":
        return Section("there are not two cores to pin", [])
    entries, ratios = [], []
    for name, common in {
        "the preset": options.preset("spread"),
        "masac": options.common("algorithm.name=masac"),
    }.items():
        one = Entry(f"{name}, one thread", STEPS, "ours.training", common)
        two = Entry(f"{name}, two threads", STEPS, "ours.threaded", common | {"cores": cores})
        entries += [one, two]
        ratios.append(Ratio(f"{name}: two threads over one", two, [one], 1.5))
    sea = options.preset("sea", *(BRIEF_RUN if options.brief else ()))
    one = Entry("`marl train sea`, one core", "s", "cores.train", sea | {"cores": cores[1:]})
    two = Entry("`marl train sea`, two cores", "s", "cores.train", sea | {"cores": cores})
    ratios.append(Ratio("`marl train sea`: speed on two cores over one", one, [two], 1.7))
    title = "training on spread, and the whole of a run at sea"
    return Section(title, [*entries, one, two], ratios, options.few_rounds)


def prioritized(options: Options) -> Section:
    entries, ratios = [], []
    for name in ("spread", "tracking-static"):
        for sampling, flag in (("uniform", "false"), ("prioritized", "true")):
            keys = (*_filled(options.rows), f"replay.prioritized={flag}")
            arguments = options.common(*keys) if name == "spread" else options.preset(name, *keys)
            entries.append(Entry(f"{name}, {sampling}", STEPS, "ours.training", arguments))
        label = f"{name}: prioritized time over uniform"
        ratios.append(Ratio(label, entries[-2], [entries[-1]], at_most=1.1))
    return Section(f"training with {options.rows:,} rows in replay", entries, ratios)


def startup(options: Options) -> Section:
    def command(label: str, *words: str, status: int = 0, peer: str | None = None) -> Entry:
        arguments = {"words": words, "status": status, "peer": peer, "warm": options.brief}
        return Entry(label, "s", "commands.python", arguments, peer)

    torch = command("import torch", "-c", "import torch")
    usage = command("marl --help", "-m", "marl", "--help")
    error = command("a config error", "-m", "marl", "train", "spread", "seed=-1", status=2)
    code = "from benchmarks.contestants.{} import first_step; first_step({})"
    ours = command("first step", "-c", code.format("ours", f"**{options.common()}"))
    peer = command("first step, BenchMARL", "-c", code.format("benchmarl", ""), peer="benchmarl")
    ratios = [
        Ratio("marl --help over import torch", usage, [torch], at_most=0.25),
        Ratio("a config error over import torch", error, [torch], at_most=0.25),
        Ratio("first step over BenchMARL's", ours, [peer], at_most=0.5),
    ]
    entries = [torch, usage, error, ours, peer]
    return Section("new processes, with warm caches", entries, ratios, options.few_rounds)


def scaling(options: Options) -> Section:
    worlds, rows, steps = _tenfold(options)
    pairs = {
        "worlds": [Entry(f"collecting a step, {x}", "ms", "ours.step", y) for x, y in worlds],
        "rows": [Entry(f"an update, {x}", "ms", "ours.update", y) for x, y in rows],
        "steps": [Entry(f"a whole run, {x}", "s", "ours.run", y) for x, y in steps],
    }
    entries = [entry for pair in pairs.values() for entry in pair]
    ratios = [Ratio(f"ten times the {x}", b, [a], at_most=10) for x, (a, b) in pairs.items()]
    return Section("time at ten times the size", entries, ratios, options.few_rounds)


def memory(options: Options) -> Section:
    worlds, rows, steps = _tenfold(options._replace(device="cpu"))
    pairs = {
        "worlds": [Entry(f"added by {x}", "MB", "footprint.growth", y) for x, y in worlds],
        "rows": [Entry(f"added by {x}", "MB", "footprint.growth", y) for x, y in rows],
    }
    peaks = [Entry(f"peak of a whole run, {x}", "MB", "footprint.peak", y) for x, y in steps]
    entries = [*pairs["worlds"], *pairs["rows"], *peaks]
    ratios = [Ratio(f"ten times the {x}", b, [a], at_most=10) for x, (a, b) in pairs.items()]
    ratios.append(Ratio("ten times the steps, replay full", peaks[1], [peaks[0]], at_most=1.02))
    for name in ("masac", "mahrsac"):
        arguments = options.preset("tracking-static", f"algorithm.name={name}", "device=cpu")
        label = f"a transition of tracking-static, {name}"
        entries.append(Entry(label, "bytes", "footprint.transition", arguments))
    return Section("resident memory, on the CPU", entries, ratios, rounds=1)


def race(options: Options) -> Section:
    cap = 0.01 if options.brief else options.cap
    pendulum = "env={name: gymnasium, id: Pendulum-v1, worlds: 1}"
    arguments = options.preset(str(COMMON), pendulum, *RACE) | {"cap": cap}
    ours = Entry("marl", "s", "ours.race", arguments, cap=cap)
    peer = Entry("RLtools", "s", "rltools.race", {"cap": cap}, "rltools", cap)
    ratio = Ratio("speed over RLtools'", peer, [ours], 2.5 if processor().lanes == 16 else 1.2)
    title = f"SAC on Pendulum, to a return of {WINNING_RETURN}"
    return Section(title, [ours, peer], [ratio], 1 if options.brief else options.races)


def _filled(rows: int) -> tuple[str, str]:
    return f"replay.capacity={rows}", f"train.warmup={rows}"


def _tenfold(options: Options) -> tuple[list[tuple[str, dict[str, Any]]], ...]:
    """Labels and arguments at a size and at ten times it: of worlds, replay rows and steps."""
    worlds, rows, steps = [], [], []
    for factor in (1, 10):
        count = 1000 * factor
        keys = (f"env.worlds={count}", *_filled(10 * count), "train.steps_per_update=1e12")
        worlds.append((f"{count:,} worlds", options.common(*keys)))
        count = options.rows // 10 * factor
        rows.append((f"{count:,} rows", options.common("env.worlds=1000", *_filled(count))))
        count = (6000 if options.brief else 10_000) * factor
        keys = (f"train.steps={count}", *_filled(work.WARMUP), "train.steps_per_update=1000")
        steps.append((f"{count:,} steps", options.common(*keys)))
    return worlds, rows, steps


SECTIONS: dict[str, Callable[[Options], Section]] = {
    section.__name__: section
    for section in (
        *(simulators, updates, sac, arithmetic, training, algorithms, extensions, config),
        *(gpu, threads, agents, norm, overhead, prioritized, startup, scaling, memory, race),
        commands,
        scores,
    )
}
