"""From a config, its `sweep` section and lists of values, to every run of a sweep, validated."""

import io
import itertools
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from marl.config.auto import evaluation_interval
from marl.config.experiment import Experiment
from marl.config.layers import Layer, dotted, nested, overlay
from marl.config.legacy import is_legacy
from marl.config.load import locate, read_config, to_values, validate
from marl.config.yaml_text import parse_yaml, read_text, show
from marl.core.errors import UserError, notice
from marl.core.schema import explained
from marl.studies.index import run_name
from marl.studies.settings import RandomSearch, Range, SearchSettings, SweepSettings

MAX_RUNS = 1000
WINNER_SEEDS = range(1, 6)  # of a search whose grid names none

Grid: TypeAlias = dict[str, list[Any]]  # dotted key -> the values to try


@dataclass(frozen=True)
class PlannedRun:
    name: str  # its folder
    label: str  # what it shares with its other seeds, as a report shows it
    experiment: Experiment


@dataclass(frozen=True)
class Search:
    label: str
    name: str  # the label, as a file's name
    values: Layer  # the config, over which a trial's values are laid
    settings: SearchSettings
    ranges: dict[str, Range]  # those of the settings that apply to this config
    seeds: list[int]  # on which the winner is trained

    def drawn(self, shares: Mapping[str, float]) -> dict[str, Any]:
        """A key without a share is in the middle of its range."""
        return {key: span.at(shares.get(key, 0.5)) for key, span in self.ranges.items()}

    def experiment(self, drawn: Mapping[str, Any], seed: int) -> Experiment:
        return validate(overlay(self.values, nested({**drawn, "seed": seed}), announce=False))


@dataclass(frozen=True)
class Sweep:
    name: str
    typed: Grid  # what the command line added
    runs: list[PlannedRun]  # with searches, their winners take the place of these
    searches: list[Search]


def load_sweep(source: str | Path, arguments: Iterable[str] = ()) -> Sweep:
    """Each argument is `KEY=A,B,...`, and replaces what the file says of that key."""
    path, typed = locate(str(source), Path()), _parse_grid(arguments)
    own, settings = _read_sweep(path)
    written = {k: v if isinstance(v, list) else [v] for k, v in dotted(settings.grid).items()}
    random, search = settings.random, settings.search
    grid = written | typed
    if search:
        grid.setdefault("seed", list(WINNER_SEEDS))
    variants = {name: changes or {} for name, changes in settings.variants.items()} or {"": {}}
    _check_size(grid, len(variants) * (random.samples if random else 1), search)
    for part, section in (("random", random), ("search", search)):
        for key in written.keys() & section.ranges if section else ():
            raise UserError(f"{key} is in both sweep.grid and sweep.{part}.ranges. Keep one.")
    points = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    varied = [key for key in grid if len(grid[key]) > 1 and key != "seed"]

    runs, values = [], {}
    with _each_notice_once():
        for variant, changes in variants.items():
            with _blamed_on(variant):
                base = _variant_values(path, own, nested(changes))
            for (sample, drawn), point in itertools.product(_samples(random, typed), points):
                parts = [variant, sample, *(f"{key}={show(point[key])}" for key in varied)]
                parts = list(filter(None, parts))
                with _blamed_on(label := ", ".join(parts)):
                    values[label] = overlay(base, nested(drawn | point))
                    experiment = validate(values[label])
                runs.append(PlannedRun(run_name(parts, experiment.seed), label, experiment))
        _check_distinct(runs)
        searches = _searches(search, runs, values, typed) if search else []
    return Sweep(path.stem, typed, runs, searches)


def _parse_grid(arguments: Iterable[str]) -> Grid:
    grid: Grid = {}
    for argument in arguments:
        key, equals, text = (part.strip() for part in argument.partition("="))
        if not (equals and all(key.split("."))):
            raise UserError(f"'{argument}' should look like KEY=A,B,..., such as seed=1,2,3.")
        if key in grid:
            raise UserError(f"{key} is given twice. List its values once, as in {key}=A,B.")
        values = parse_yaml(f"[{text}]", key, key)
        grid[key] = values if isinstance(values, list) else [values]
    return grid


def _read_sweep(path: Path) -> tuple[Layer, SweepSettings]:
    """The file's own settings, without those that it extends, and its `sweep` section."""
    text = read_text(path)
    own = None if is_legacy(text) else parse_yaml(text, str(path))
    if not (isinstance(own, dict) and "sweep" in own):
        return {"extends": path.name}, SweepSettings()
    with explained("sweep."):
        settings = SweepSettings.model_validate(own.pop("sweep") or {})
    return {key: value for key, value in own.items() if value is not None}, settings


def _variant_values(path: Path, own: Layer, changes: Layer) -> Layer:
    parent = changes.get("extends", own.get("extends"))
    values = {} if parent is None else read_config(locate(str(parent), path.parent))
    if parent != path.name:
        values["name"] = path.stem
    for layer in (own, changes):
        values = overlay(values, {key: layer[key] for key in layer if key != "extends"})
    return values


def _samples(search: RandomSearch | None, typed: Grid) -> list[tuple[str, dict[str, Any]]]:
    """The name and values of each draw that does not repeat an earlier one."""
    if search is None:
        return [("", {})]
    samples: dict[str, tuple[str, dict[str, Any]]] = {}
    for sample in range(1, search.samples + 1):
        shares = search.shares(sample)
        drawn = {key: x.at(shares[key]) for key, x in search.ranges.items() if key not in typed}
        samples.setdefault(show(drawn), (f"sample={sample}", drawn))
    if repeats := search.samples - len(samples):
        notice(f"{repeats} of {search.samples} samples repeat an earlier one, and are left out.")
    return list(samples.values())


def _searches(
    settings: SearchSettings, runs: list[PlannedRun], values: Mapping[str, Layer], typed: Grid
) -> list[Search]:
    """One for each label. `runs` are the sweep's without the search, and `values` their configs."""
    keys = {run.label: dotted(to_values(run.experiment)).keys() for run in runs}
    searches = []
    for label in values:
        # A key that only other algorithms or environments have is tuned in their searches alone.
        foreign = set().union(*keys.values()) - keys[label]
        ranges = {k: x for k, x in settings.ranges.items() if k not in typed and k not in foreign}
        for key in filter(foreign.__contains__, settings.ranges):
            notice(f"{key} is searched only in the configs that have it.")
        own = [run for run in runs if run.label == label]
        first = own[0].experiment
        if settings.grace < 1 and evaluation_interval(first) >= first.train.steps:
            notice("No trial can be stopped early, as eval.every is not below train.steps.")
        name = own[0].name.rpartition("seed=")[0].removesuffix(",")
        seeds = [run.experiment.seed for run in own]
        searches.append(Search(label, name, values[label], settings, ranges, seeds))
        with _blamed_on(label):
            _check_ranges(searches[-1])
    return searches


def _check_ranges(search: Search) -> None:
    """Try each choice and each end of a range, with the other keys in the middle of theirs."""
    if not search.ranges:
        raise UserError("sweep.search.ranges: no key is left to search.")
    for key, span in search.ranges.items():
        # The odd share gives a fraction, which a setting for whole numbers refuses.
        for value in span.choice or span.integer or [span.at(x) for x in (0, 0.377, 1)]:
            drawn = search.drawn({}) | {key: value}
            try:
                search.experiment(drawn, 0)
            except UserError as error:
                tried = ", ".join(f"{k}={show(x)}" for k, x in drawn.items())
                raise UserError(f"{error}\nsweep.search.ranges allows {tried}.") from error


def _check_size(grid: Grid, repeats: int, search: SearchSettings | None) -> None:
    for key, values in grid.items():
        if not values:
            raise UserError(f"{key} has no value. To unset it, write null.")
    size = repeats * math.prod(map(len, grid.values()))
    if search:
        size += search.trials * size // len(grid["seed"])
    if size > MAX_RUNS:
        raise UserError(f"This sweep has {size:,} runs, and the limit is {MAX_RUNS:,}.")


def _check_distinct(runs: list[PlannedRun]) -> None:
    settings: dict[str, PlannedRun] = {}
    folders: dict[str, PlannedRun] = {}
    for run in runs:
        first = settings.setdefault(json.dumps(to_values(run.experiment), sort_keys=True), run)
        if first is not run:
            raise UserError(f"'{first.name}' and '{run.name}' have the same settings. Keep one.")
        # Some file systems ignore case.
        if (first := folders.setdefault(run.name.casefold(), run)) is not run:
            raise UserError(f"'{first.label}' and '{run.label}' would share a folder's name.")


@contextmanager
def _blamed_on(label: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"With {label}: {error}" if label else str(error)) from error


@contextmanager
def _each_notice_once() -> Iterator[None]:
    with redirect_stderr(io.StringIO()) as notices:
        yield
    for line in dict.fromkeys(notices.getvalue().splitlines()):
        notice(line)
