"""Laying one config over another, as `extends` and overrides do."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, get_args, get_origin

from marl.algorithms.registry import ALGORITHMS, DEFAULT
from marl.config.yaml_text import parse_value
from marl.core.errors import UserError, notice
from marl.core.registry import Registry
from marl.core.schema import AUTO, Settings
from marl.envs.registry import ENVIRONMENTS

Layer: TypeAlias = dict[str, Any]


def parse_overrides(overrides: Iterable[str]) -> Layer:
    """From `a.b=1` to {"a": {"b": 1}}. Values are YAML, and of two equal keys the later wins."""
    layer: Layer = {}
    for override in overrides:
        key, equals, text = override.partition("=")
        if not (equals and all(key.split("."))):
            raise UserError(f"'{override}' should look like KEY=VALUE, such as train.steps=1e6.")
        layer = merge(layer, nested({key.strip(): parse_value(text, key.strip())}))
    return layer


def merge(base: Layer, layer: Layer) -> Layer:
    merged = dict(base)
    for key, value in layer.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if both else value
    return merged


def merge_section(registry: Registry[Any], base: Layer, layer: Layer) -> tuple[Layer, list[str]]:
    """Merge, and list the inherited keys that were dropped as they suit only the former `name`."""
    dropped = []
    if "name" in base and "name" in layer:
        old, new = (registry.settings(registry.spell(x["name"])) for x in (base, layer))
        base = {key: x for key, x in base.items() if x != AUTO}  # the new one may have a number
        dropped = [key for key, x in base.items() if _has(old, key, x) and not _has(new, key, x)]
    return merge({key: base[key] for key in base if key not in dropped}, layer), dropped


def _has(settings: type[Settings], key: str, value: object) -> bool:
    """Whether it has the key and, if that is a choice among words, the word."""
    if key not in settings.model_fields:
        return False
    kind = settings.model_fields[key].annotation
    return get_origin(kind) is not Literal or value in get_args(kind)


def overlay(base: Layer, layer: Layer, announce: bool = True) -> Layer:
    """Merge two whole configs."""
    merged = merge(base, layer)
    for section, registry in (("env", ENVIRONMENTS), ("algorithm", ALGORITHMS)):
        old, new = base.get(section), layer.get(section)
        if isinstance(old, dict) and isinstance(new, dict):
            old = DEFAULT | old if registry is ALGORITHMS and "name" in new else old
            merged[section], dropped = merge_section(registry, old, new)
            if dropped and announce:
                keys = ", ".join(f"{section}.{key}" for key in dropped)
                notice(f"Dropped, as {merged[section]['name']} has no such setting: {keys}.")
    return merged


def dotted(layer: Layer, prefix: str = "") -> dict[str, Any]:
    """From {"a": {"b": 1}} to {"a.b": 1}."""
    flat: dict[str, Any] = {}
    for key, value in layer.items():
        is_section = isinstance(value, dict)
        flat |= dotted(value, f"{prefix}{key}.") if is_section else {f"{prefix}{key}": value}
    return flat


def nested(flat: Mapping[str, Any]) -> Layer:
    """From {"a.b": 1} to {"a": {"b": 1}}."""
    layer: Layer = {}
    for key, value in flat.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        layer = merge(layer, value)
    return layer
