"""Write docs/settings.md from the settings models. A test checks that the page is current."""

import ast
import inspect
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple, get_args, get_origin

from pydantic_core import to_jsonable_python

from marl.algorithms.registry import ALGORITHMS
from marl.config.experiment import Experiment, GroupSettings
from marl.config.yaml_text import dump_yaml
from marl.core.schema import Settings
from marl.envs.registry import ENVIRONMENTS

PAGE = Path(__file__).parents[1] / "docs/settings.md"
INTRODUCTION = """\
# Settings

Every key of a [config](running.md#configs), with its default. `auto` is
[worked out from the task](algorithms.md#the-defaults). A preset may set another value, and
`marl config PRESET` prints what a run would use. `scripts/settings_page.py` writes this page.
"""
NAMES = [
    "| `env.name` |  | The task: a name from `marl list`, or your own `module:Class`. |",
    "| `algorithm.name` | `masac` | The [algorithm](algorithms.md), or your own `module:Class`. |",
]
FIRST = (
    "train.steps seed groups.NAME.policy algorithm.gamma algorithm.n_step algorithm.hidden"
    " algorithm.shared env.worlds eval.episodes device"
)
# Any other key stands under the first topic with a pattern for it, with or without its section.
LEARNING = {
    "The run": "name threads groups.* train.* callbacks eager cuda_graph",
    "Evaluation, checkpoints and logs": "eval.* checkpoint.* log.*",
    "Optimisation": "*_lr lr_* weight_decay gradient_clip reward_* batch_* huber tau actor_every",
    "Networks": "critic privileged factored pessimism agent_id activation layer_norm normalize"
    " attention *network",
    "Memory": "history core* sequence burn_in",
    "Replay": "replay.*",
    "Exploration": "wander* noise.* *temperature target_entropy entropy_bonus action_penalty"
    " *epsilon*",
    "MATD3, TeamReg and CoachReg": "target_noise cloning predict* masks follow_* coached_value",
    "MAPPO and IPPO": "rollout epochs minibatches gae_lambda clip",
    "IQL, VDN and QMIX": "target_every double_q mixer_size hypernetwork_size",
    "A3C": "*",
}
TRACKING = {
    "Estimators": "estimator filter.*",
    "Faults": "*_noise turn_lag compass_* depth_* div* range_[!l]* range_loss *outlier* echo_*"
    " *_rate seabed_gap dropout_*",
    "Targets": "motion *target_speed levy_* *_leg_steps *target_turn turn_by_speed *_spell_steps"
    " wander_turn *_depth",
    "Fleets": "shared_mind message_* teammate_swerve urgency commitment",
    "Observations": "observation full_ranges neighbours advisor current_smoothing risk_steps",
    "Rewards and metrics": "reward.* shaping.* error_* lost_error close_distance stray_limits"
    " *_clearance fence",
    "Scripts": "orbit_radius script.*",
}
FAMILIES = {
    "Particle worlds": "simple* coord_*",
    "Rail": "rail*",
    "PettingZoo, Gymnasium and VMAS": "gymnasium pettingzoo vmas",
}
KINDS = {
    "off-policy actor-critics": "maddpg matd3 masac mahrsac teamreg coachreg",
    "deterministic actors": "maddpg matd3 teamreg coachreg",
    "value-based algorithms": "iql vdn qmix",
    "on-policy algorithms": "mappo ippo a3c",
    "coordination tasks": "coord_spread coord_bounce coord_compromise coord_chase",
    "chases": "simple_tag simple_tag_guided simple_world_comm",
}


class Field(NamedTuple):
    key: str
    default: str
    text: str


def descriptions(model: type[Settings]) -> dict[str, str]:
    """The docstring under each field, from the nearest class that gives one."""
    found = {}
    for parent in reversed(model.__mro__[: model.__mro__.index(Settings)]):
        for field, text in pairwise(ast.parse(inspect.getsource(parent)).body[0].body):
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr):
                found[field.target.id] = " ".join(text.value.value.split())
    return found


def fields(model: type[Settings], prefix: str) -> Iterator[Field]:
    described = descriptions(model)
    for name, field in model.model_fields.items():
        kind, key, text = field.annotation, prefix + name, described.get(name, "")
        if key in ("env", "algorithm", "env.name", "algorithm.name"):
            continue
        if key == "groups":
            yield from fields(GroupSettings, "groups.NAME.")
        elif inspect.isclass(kind) and issubclass(kind, Settings):
            yield from fields(kind, f"{key}.")
        else:
            choices = get_args(kind) if get_origin(kind) is Literal else ()
            if any(f"`{choice}`" not in text for choice in choices):
                text += f" One of {listed(choices)}."
            default = ""
            if not field.is_required():
                value = to_jsonable_python(field.get_default(call_default_factory=True))
                default = f"`{dump_yaml([value]).strip()[1:-1]}`"
            yield Field(key, default, text.replace("|", "&#124;"))


def listed(names) -> str:
    kind = next((kind for kind, all_ in KINDS.items() if {*all_.split()} == {*names}), None)
    return kind or ", ".join(f"`{name}`" for name in names)


def with_exceptions(values: dict[str, str]) -> list[str]:
    """The commonest of some names' values, and then each other one, led by its names."""
    holders = defaultdict(list)
    for name, value in values.items():
        holders[value].append(name)
    usual, *others = sorted(holders, key=lambda value: -len(holders[value]))
    others = [value for value in others if not usual.startswith(value)]
    return [usual, *(f"For {listed(holders[value])}: {value}" for value in others)]


def rows(models: dict[str, type[Settings]], prefix: str) -> dict[str, str]:
    """One row for each key of any of the models, which says who lacks it or differs."""
    owners = defaultdict(dict)
    for name, model in models.items():
        for field in fields(model, prefix):
            owners[field.key][name] = field
    found = {}
    for key, own in owners.items():
        defaults = with_exceptions({name: field.default for name, field in own.items()})
        texts = with_exceptions({name: field.text for name, field in own.items()})
        if lacking := [name for name in models if name not in own]:
            texts.append(
                f"Not {listed(lacking)}." if len(lacking) < len(own) else f"Only {listed(own)}."
            )
        found[key] = f"| `{key}` | {'. '.join(defaults)} | {' '.join(texts)} |"
    return found


def fits(name: str, patterns: str) -> bool:
    short = name.removeprefix("algorithm.").removeprefix("env.")
    return any(fnmatch(name, x) or fnmatch(short, x) for x in patterns.split())


def take(left: dict[str, str], patterns: str) -> list[str]:
    return [left.pop(key) for key in list(left) if fits(key, patterns)]


def table(title: str, lines: list[str]) -> str:
    return "\n".join([title, "", "| Key | Default | Meaning |", "|---|---|---|", *lines, ""])


def page() -> str:
    envs = {name: ENVIRONMENTS.settings(name) for name in ENVIRONMENTS.entries}
    algorithms = {name: ALGORITHMS.settings(name) for name in ALGORITHMS.entries}
    left = rows({"": Experiment}, "") | rows(algorithms, "algorithm.")
    left["env.worlds"] = rows(envs, "env.")["env.worlds"]
    topics = {"## The keys that most users need": [*NAMES, *map(left.pop, FIRST.split())]}
    topics |= {f"## {title}": take(left, patterns) for title, patterns in LEARNING.items()}

    def family(patterns: str) -> dict[str, str]:
        found = rows({name: envs.pop(name) for name in list(envs) if fits(name, patterns)}, "env.")
        del found["env.worlds"]
        return found

    left = family("tracking")
    parts = {f"### {title}": take(left, patterns) for title, patterns in TRACKING.items()}
    topics |= {"## Tracking": list(left.values()), **parts}
    topics |= {f"## {title}": list(family(names).values()) for title, names in FAMILIES.items()}
    assert not envs, f"Add {listed(envs)} to FAMILIES."
    return "\n".join([INTRODUCTION, *(table(*topic) for topic in topics.items())])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
