"""The searches of a sweep: one for each variant and point of the grid, checked before any runs."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from marl.config.auto import evaluation_interval
from marl.config.experiment import Experiment
from marl.config.layers import Layer, dotted, nested, overlay
from marl.config.load import to_values, validate
from marl.config.sweep_runs import PlannedRun, blamed_on
from marl.config.sweep_settings import Range, SearchSettings
from marl.config.yaml_text import show
from marl.core.errors import UserError, notice

TRIAL_SEEDS_ABOVE = 1000


@dataclass(frozen=True)
class Search:
    label: str
    name: str  # the label, as a file's name
    values: Layer  # the config, over which a trial's values are laid
    settings: SearchSettings
    ranges: dict[str, Range]  # those of the settings that apply to this config
    seeds: list[int]  # on which the winner is trained

    def experiment(self, drawn: Mapping[str, Any], seed: int) -> Experiment:
        return validate(overlay(self.values, nested({**drawn, "seed": seed}), announce=False))

    def unused_seed(self, used: Collection[int]) -> int:
        """Each trial has a seed of its own, so that the search cannot fit one seed's luck."""
        seeds = itertools.count(TRIAL_SEEDS_ABOVE + 1)
        return next(seed for seed in seeds if seed not in used and seed not in self.seeds)


def plan_searches(
    settings: SearchSettings,
    runs: Sequence[PlannedRun],
    values: Mapping[str, Layer],
    typed: Collection[str],
) -> list[Search]:
    """`runs` are the sweep's without the search, and `values` their configs, by label."""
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
        with blamed_on(label):
            _check_ranges(searches[-1])
    return searches


def _check_ranges(search: Search) -> None:
    """Try each choice and each end of a range, with the other keys in the middle of theirs."""
    if not search.ranges:
        raise UserError("sweep.search.ranges: no key is left to search.")
    middle = {key: span.at(0.5) for key, span in search.ranges.items()}
    for key, span in search.ranges.items():
        # The odd share gives a fraction, which a setting for whole numbers refuses.
        ends = span.choice or span.integer or [span.at(share) for share in (0, 0.377, 1)]
        for value in ends:
            try:
                search.experiment(middle | {key: value}, 0)
            except UserError as error:
                tried = ", ".join(f"{k}={show(x)}" for k, x in (middle | {key: value}).items())
                raise UserError(f"{error}\nsweep.search.ranges allows {tried}.") from error
