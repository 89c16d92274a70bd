"""Write docs/settings.md from the settings models. A test checks that the page is current."""

import ast
import inspect
from collections.abc import Container, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic_core import to_jsonable_python

from marl.algorithms.registry import ALGORITHMS
from marl.config.experiment import Experiment, GroupSettings
from marl.config.yaml_text import dump_yaml
from marl.core.registry import Registry
from marl.core.schema import Settings
from marl.envs.registry import ENVIRONMENTS

PAGE = Path(__file__).parents[1] / "docs/settings.md"
INTRODUCTION = """\
# Settings

Every key of a [config](configuration.md), with its default. A preset may set another value:
`marl config PRESET` prints what a run would use. `scripts/settings_page.py` writes this page.
"""


def lineage(model: type[Settings]) -> list[type[Settings]]:
    return list(reversed(model.__mro__[: model.__mro__.index(Settings)]))


def descriptions(model: type[Settings]) -> dict[str, str]:
    """The docstring under each field, from the nearest class that gives one."""
    found = {}
    for parent in lineage(model):
        for field, text in pairwise(ast.parse(inspect.getsource(parent)).body[0].body):
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr):
                found[field.target.id] = " ".join(text.value.value.split())
    return found


def rows(model: type[Settings], prefix: str, only: Container[str] | None = None) -> Iterator[str]:
    described = descriptions(model)
    for name, field in model.model_fields.items():
        kind, key, text = field.annotation, prefix + name, described.get(name, "")
        if key in ("env", "algorithm", "env.name", "algorithm.name"):
            continue
        if only is not None and name not in only:
            continue
        if key == "groups":
            yield from rows(GroupSettings, "groups.NAME.")
        elif inspect.isclass(kind) and issubclass(kind, Settings):
            yield from rows(kind, f"{key}.")
        else:
            if get_origin(kind) is Literal:
                text += f" One of {', '.join(f'`{choice}`' for choice in get_args(kind))}."
            default = ""
            if not field.is_required():
                value = to_jsonable_python(field.get_default(call_default_factory=True))
                default = f"`{dump_yaml([value]).strip()[1:-1]}`"
            yield f"| `{key}` | {default} | {text.replace('|', '&#124;')} |"


def table(title: str, lines: list[str]) -> str:
    return "\n".join([title, "", "| Key | Default | Meaning |", "|---|---|---|", *lines, ""])


def named_tables(registry: Registry, section: str) -> Iterator[str]:
    """One table for each settings class, of the keys that it adds or changes."""
    users: dict[type[Settings], list[str]] = {}
    for name in registry.entries:
        for model in lineage(registry.settings(name)):
            users.setdefault(model, []).append(f"`{name}`")
    for model, names in users.items():
        title = f"## `{section}`"
        if len(names) < len(registry.entries):
            title = f"### {model.__name__.removesuffix('Settings')}\n\nFor {', '.join(names)}."
        if lines := list(rows(model, f"{section}.", inspect.get_annotations(model))):
            yield table(title, lines)


def page() -> str:
    parts = [INTRODUCTION, table("## The run", list(rows(Experiment, "")))]
    parts += [*named_tables(ALGORITHMS, "algorithm"), *named_tables(ENVIRONMENTS, "env")]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
