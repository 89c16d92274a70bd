"""Measure speed and memory on one core, and compare them with the goals. Use a quiet machine."""

import argparse
import json
import sys
import time
from typing import Any

from benchmarks import peers, report
from benchmarks.contest import Contest, confine
from benchmarks.referee import TASKS
from benchmarks.scores import CAPS
from benchmarks.sections import SECTIONS, Options
from benchmarks.worker import BenchmarkError
from marl.core.errors import UserError


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    add = parser.add_argument
    add("--peers", action="store_true", help=f"also run the peers, installed in {peers.FOLDER}")
    add("--json", action="store_true", help="print one JSON object")
    add(
        "--only",
        nargs="+",
        action="extend",
        choices=SECTIONS,
        metavar="WORD",
        help=f"run these sections alone: {', '.join(SECTIONS)}",
    )
    add("--config", metavar="FILE", help="also time training on this config, in section `config`")
    add("--against", metavar="FOLDER", help="another checkout of marl, to compare speeds with")
    add("--device", choices=("cpu", "cuda"), default="cpu", help="peers always use the CPU")
    add("--rounds", type=int, default=5, help="turns for each case")
    add("--seconds", type=float, default=0.2, help="a turn's length; 0 only checks that all runs")
    add("--races", type=int, default=3, help="seeds in sections `race` and `scores`")
    add(
        "--cap",
        type=float,
        default=60,
        help=f"seconds at which `race` is given up. In `scores`, marl has {CAPS} times as many",
    )
    add("--tasks", nargs="+", choices=TASKS, help="race on these alone, in section `scores`")
    arguments = parser.parse_args()
    if min(arguments.rounds, arguments.races, arguments.cap) <= 0 or arguments.seconds < 0:
        parser.error("--rounds, --races and --cap should be above 0, and --seconds 0 or more")
    if "config" in (arguments.only or ()) and not arguments.config:
        parser.error("--only config needs --config")
    return arguments


def run(arguments: argparse.Namespace) -> None:
    options = Options(*(getattr(arguments, name) for name in Options._fields))
    sections = {name: SECTIONS[name](options) for name in arguments.only or SECTIONS}
    entries = {
        name: [entry for entry in section.entries if arguments.peers or not entry.peer]
        for name, section in sections.items()
    }
    needed = sorted({entry.peer for own in entries.values() for entry in own if entry.peer})
    for peer in needed:
        peers.install(peer)
    if (core := confine()) is None:
        print("This system cannot pin a process, so JAX may use several cores.", file=sys.stderr)

    results: dict[str, Any] = {}
    with Contest(options.seconds) as contest:
        for name in filter(entries.get, sections):
            section, start = sections[name], time.monotonic()
            turns = contest.measure(entries[name], section.rounds or options.rounds)
            rows, seconds = report.summarize(section, turns), time.monotonic() - start
            results[name] = {"title": section.title, "seconds": seconds, "rows": rows}
            text = report.as_text(f"{name}: {section.title}", rows, seconds)
            print(text, file=sys.stderr if arguments.json else sys.stdout, flush=True)
    if arguments.json:
        pins = {peer: peers.PEERS[peer].packages + peers.PEERS[peer].bare for peer in needed}
        setting = options._asdict() | {"core": core, "peers": pins}
        print(json.dumps({"options": setting, "sections": results}))


if __name__ == "__main__":
    try:
        run(parse())
    except (BenchmarkError, UserError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
