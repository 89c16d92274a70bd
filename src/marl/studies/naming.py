"""Which runs share a task, and what a report calls each task and method."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from marl.config.experiment import Experiment
from marl.config.layers import dotted, nested
from marl.config.load import to_values, validate
from marl.config.origin import Origin
from marl.config.yaml_text import show
from marl.core.errors import UserError, suggest
from marl.core.schema import AUTO
from marl.evaluation.ranking import CROSSPLAY, LEARNERS, groups_among, ranking_return
from marl.reporting.study import ScoredRun, Variant
from marl.runs.resuming import ADJUSTABLE

NAMING_KEYS = 3  # with more differences than this, a config's name stands for them
# Runs that differ only in these are repeats of one experiment.
INCIDENTAL = {"name", "seed", *ADJUSTABLE} - {"train.steps"}
# These choose how a task is tackled, though they stand under `env`.
METHOD_KEYS = ("env.worlds", "env.workers")
SPELLINGS = {"teamreg": "TeamReg", "coachreg": "CoachReg"}  # the others are in capitals


@dataclass(frozen=True)
class Entry:
    label: str  # from its sweep, if it has one
    experiment: Experiment
    finished: bool
    scored: ScoredRun
    worked_out: Collection[str] = ()
    origin: Origin | None = None

    @cached_property
    def settings(self) -> dict[str, Any]:
        values = dotted(to_values(self.experiment))
        return {key: value for key, value in values.items() if key not in INCIDENTAL}

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The settings of a bare config with its environment and algorithm."""
        names = ("env.name", "env.id", "algorithm.name")
        bare = nested({key: self.settings[key] for key in names if key in self.settings})
        return dotted(to_values(validate({"name": "bare", **bare})))

    @cached_property
    def chosen(self) -> dict[str, Any]:
        """The settings as its config had them. What follows from the task names no method."""
        return self.settings | {key: AUTO for key in self.worked_out if key in self.settings}

    @property
    def parts(self) -> list[str]:
        return self.label.split(", ") if self.label else []

    @property
    def ranking(self) -> str:
        if sides := self.scored.against:
            chosen = [x for x in sides if self.experiment.eval.group in x.split("+")]
            return "/".join([f"{CROSSPLAY}return", *chosen])
        return ranking_return(self.experiment, groups_among(self.scored.scores))

    @property
    def environment(self) -> str:
        env = self.experiment.env
        return str(getattr(env, "id", env.name)).rpartition(":")[2]  # an adapter's name says little

    @property
    def config_name(self) -> str:
        return self.origin.task if self.origin else self.experiment.name

    def task_settings(self, compare: Collection[str]) -> dict[str, Any]:
        """Those that decide what a score means: the environment's, and who the others are."""
        env = self.experiment.env
        own = (f"env.{key}" for key in (*env.training_hints, *env.method_keys))
        free = [*compare, *METHOD_KEYS, *own]
        return {
            key: value
            for key, value in self.settings.items()
            if key.startswith("env.") or (key.startswith("groups.") and key.endswith(".policy"))
            if value is not None and not _is_under(key, free)
        }


def check_compared(keys: Iterable[str], experiments: Iterable[Experiment]) -> None:
    known = dict.fromkeys(key for x in experiments for key in dotted(to_values(x)))
    for key in keys:
        if not any(_is_under(other, [key]) for other in known):
            hint = suggest(key, (other for other in known if other.startswith("env.")))
            raise UserError(f"--compare: no run has the setting '{key}'. {hint}")


def as_variants(groups: Sequence[Sequence[Entry]], compare: Collection[str]) -> list[Variant]:
    """Each group's runs differ only in their seed."""
    firsts = [next((x for x in group if x.label), group[0]) for group in groups]
    differences = _differences([x.chosen for x in firsts])
    names = _numbered(
        _marked(x, x.label or _config_name(x, own))
        for x, own in zip(firsts, differences, strict=True)
    )
    by_task: dict[str, list[int]] = {}
    for index, entry in enumerate(firsts):
        key = json.dumps(entry.task_settings(compare), sort_keys=True)
        by_task.setdefault(key, []).append(index)
    tasks = [[firsts[index] for index in indices] for indices in by_task.values()]
    own_parts = [_task_parts(task, tasks, compare) for task in tasks]
    titles = _task_titles(tasks, own_parts, compare)

    variants = {}
    by_place = method_names(tasks, own_parts)
    for indices, methods, title in zip(by_task.values(), by_place, titles, strict=True):
        for i, method in zip(indices, methods, strict=True):
            runs = [entry.scored for entry in groups[i]]
            variants[i] = Variant(
                names[i], title, method, differences[i], _headline(firsts[i]), runs
            )
    return [variants[index] for index in sorted(variants)]


def _task_parts(
    task: Sequence[Entry], tasks: Sequence[Sequence[Entry]], compare: Collection[str]
) -> list[str]:
    """The parts of its runs' labels that name the task. The rest name the method."""
    elsewhere = {part for other in tasks if other is not task for x in other for part in x.parts}
    keys = {key for other in tasks for key in other[0].task_settings(compare)}

    def names_task(part: str) -> bool:
        key, equals, _ = part.partition("=")
        if equals:
            return any(_is_under(other, [key]) for other in keys)
        # A variant's name is a task's if other tasks have none of it, or others in its place.
        is_everywhere = all(any(part in x.parts for x in other) for other in tasks)
        return not is_everywhere and (len(task) > 1 or part not in elsewhere)

    return [x for x in task[0].parts if all(x in entry.parts for entry in task) and names_task(x)]


def _task_titles(
    tasks: Sequence[Sequence[Entry]], parts: Sequence[list[str]], compare: Collection[str]
) -> list[str]:
    titles = []
    for task, own in zip(tasks, parts, strict=True):
        first = task[0]
        if any("=" not in part for part in own):
            titles.append(_shortened(own))
            continue
        kin = [first, *(x[0] for x in tasks if x[0].environment == first.environment)]
        keys = _differences([x.task_settings(compare) for x in kin])[0]
        is_named = sum(x.config_name == first.config_name for x in kin[1:]) == 1
        if len(keys) > NAMING_KEYS and is_named:
            titles.append(first.config_name)
        else:
            titles.append(_shortened([first.environment, *_as_parts(keys)[:NAMING_KEYS]]))
    return _numbered(titles)


def method_names(
    tasks: Sequence[Sequence[Entry]], task_parts: Sequence[Collection[str]]
) -> list[list[str]]:
    """For each task, its entries' methods. What names one on any task names it on all."""
    labelled = [
        [[part for part in x.parts if part not in own] for x in task]
        for task, own in zip(tasks, task_parts, strict=True)
    ]
    several = any(len({x.experiment.algorithm.name for x in task}) > 1 for task in tasks)

    def names(laid: Collection[str], others: Collection[str]) -> list[list[str]]:
        return [
            [
                ", ".join(
                    filter(None, [_method_parts(x, label, laid, several), _departures(x, others)])
                )
                for x, label in zip(task, labels, strict=True)
            ]
            for task, labels in zip(tasks, labelled, strict=True)
        ]

    # First by what was laid over each task. Where names still clash, as those of separate configs
    # may, their other differences are added.
    algorithms = [[x.experiment.algorithm.name for x in task] for task in tasks]
    laid = _fewest(_clashes(tasks, algorithms), lambda keys: names(keys, ()))
    others = _fewest(_clashes(tasks, names(laid, ())), lambda keys: names(laid, keys))
    return [
        _numbered(map(_marked, task, own))
        for task, own in zip(tasks, names(laid, others), strict=True)
    ]


def _fewest(keys: list[str], names: Callable[[list[str]], list[list[str]]]) -> list[str]:
    """Those that are needed to tell methods apart. First to go is each task's own tuning."""

    def count(keys: list[str]) -> tuple[list[int], int]:
        given = names(keys)
        return [len(set(own)) for own in given], len({x for own in given for x in own})

    while spare := [x for x in keys if count([y for y in keys if y != x])[0] == count(keys)[0]]:
        keys = min(
            ([y for y in keys if y != x] for x in reversed(spare)), key=lambda x: count(x)[1]
        )
    return keys


def _clashes(tasks: Sequence[Sequence[Entry]], names: Sequence[Sequence[str]]) -> list[str]:
    """The keys in which entries differ that have the same name on a task."""
    alike: dict[tuple[int, str], list[dict[str, Any]]] = {}
    for index, (task, own) in enumerate(zip(tasks, names, strict=True)):
        for entry, name in zip(task, own, strict=True):
            alike.setdefault((index, name), []).append(entry.chosen)
    return sorted({key for x in alike.values() for own in _differences(x) for key in own})


def _method_parts(entry: Entry, label: list[str], telling: Collection[str], several: bool) -> str:
    laid = entry.origin.method if entry.origin and not entry.label else {}
    keys = sorted(key for key in laid if key in telling and key != "algorithm.name")
    parts = label or _as_parts({key: entry.chosen.get(key) for key in keys})
    algorithm = f"algorithm.name={entry.experiment.algorithm.name}"
    is_plain = all("=" in part for part in parts)  # a variant's own name says all
    if algorithm not in parts and is_plain and (several or not label):
        parts = [algorithm, *parts]
    return _shortened(parts)


def _departures(entry: Entry, keys: Collection[str]) -> str:
    """Its values of these keys, where they are not the default."""
    own = {key: entry.chosen[key] for key in keys if key in entry.chosen}
    return _shortened(_as_parts({k: x for k, x in own.items() if x != entry.defaults.get(k)}))


def _config_name(entry: Entry, differences: Mapping[str, Any]) -> str:
    if 0 < len(differences) <= NAMING_KEYS:
        return ", ".join(_as_parts(differences))
    names = [str(differences[key]) for key in ("env.name", "algorithm.name") if key in differences]
    return ", ".join(dict.fromkeys([entry.experiment.name, *names]))


def _headline(entry: Entry) -> list[str]:
    """The first that every variant has is the study's metric."""
    env, scores = entry.experiment.env, entry.scored.scores
    # The usual three count the scores of scripted rivals too.
    names = [LEARNERS, *({entry.ranking} - {"return"})]
    if sides := entry.scored.against:
        names += [
            f"{CROSSPLAY}{x}/{y}" for x in ("return", *env.headline_metrics[:1]) for y in sides
        ]
    else:
        names += ["success", "team_return", "return"]
    names += [name for name in scores if name.startswith("return/") and not name.endswith("/p95")]
    for name in env.headline_metrics:
        names += [f"{name}/median", f"{name}/p95"] if name in env.median_metrics else [name]
    return [name for name in dict.fromkeys(names) if name in scores]


def _differences(settings: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Of each, its values of the keys in which they differ."""
    keys = dict.fromkeys(key for values in settings for key in values)
    differing = [key for key in keys if _differs(key, settings)]
    return [{key: values[key] for key in differing if key in values} for values in settings]


def _differs(key: str, settings: Sequence[Mapping[str, Any]]) -> bool:
    # A key that only some algorithms or environments have is no difference in itself.
    if key.startswith(("env.", "algorithm.")) and not key.startswith("env.options."):
        section = f"{key.partition('.')[0]}.name"
        owners = {values.get(section) for values in settings if key in values}
        settings = [values for values in settings if values.get(section) in owners]
    return len({show(values.get(key)) for values in settings}) > 1


def _is_under(key: str, sections: Iterable[str]) -> bool:
    return any(f"{key}.".startswith(f"{section}.") for section in sections)


def _as_parts(values: Mapping[str, Any]) -> list[str]:
    return [f"{key}={show(value)}" for key, value in values.items()]


def _shortened(parts: Iterable[str]) -> str:
    """From `algorithm.name=masac` and `algorithm.n_step=5` to `MASAC, n_step=5`."""
    words = []
    for part in parts:
        if (name := part.removeprefix("algorithm.name=")) != part:
            part = name.partition(":")[2] or SPELLINGS.get(name, name.upper())
        elif "=" in part:
            part = part.removeprefix("algorithm.").removeprefix("env.").removeprefix("options.")
        words.append(part)
    return ", ".join(words)


def _marked(entry: Entry, name: str) -> str:
    return name if entry.finished else f"{name} (unfinished)"


def _numbered(names: Iterable[str]) -> list[str]:
    numbered, uses = [], Counter[str]()
    for name in names:
        uses[name] += 1
        numbered.append(name + (f" ({uses[name]})" if uses[name] > 1 else ""))
    return numbered
