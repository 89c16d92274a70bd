"""Random configs keep their values, however they are written down."""

import json
import random
from contextlib import suppress
from typing import Literal, get_args, get_origin

import pytest

from marl.algorithms.registry import ALGORITHMS
from marl.config.layers import dotted, nested
from marl.config.load import load_experiment, to_values, to_yaml, validate
from marl.config.yaml_text import dump_yaml, parse_yaml
from marl.core.errors import UserError
from marl.core.schema import Settings
from marl.envs.registry import ENVIRONMENTS

# Text that YAML would take for something else, if it were written carelessly.
PIECES = [
    *[
        "1",
        "0",
        "e",
        "E",
        "_",
        ".",
        "-",
        "+",
        ":",
        "#",
        ",",
        "[",
        "{",
        "~",
        "*",
        "&",
        "!",
        "%",
        "'",
        '"',
        "é",
        "海",
        "yes",
        "No",
        "null",
        "1e3",
        "0x1",
        ".inf",
    ],
    " ",
]


def random_text(chance):
    return "".join(chance.choices(PIECES, k=chance.randint(1, 4)))


def random_values(section, chance, prefix=""):
    """Another value for each setting, by dotted key. It may be out of range."""
    for key, value in section:
        kind = type(section).model_fields[key].annotation
        if isinstance(value, Settings):
            yield from random_values(value, chance, f"{prefix}{key}.")
        elif get_origin(kind) is Literal:
            yield prefix + key, chance.choice(get_args(kind))
        elif kind is bool:
            yield prefix + key, not value
        elif int in (kind, *get_args(kind)):
            yield prefix + key, chance.randint(1, 10 ** chance.randint(1, 9))
        elif float in (kind, *get_args(kind)):
            yield prefix + key, chance.choice([1, chance.random()]) * 10.0 ** chance.randint(-20, 3)


def random_config(chance):
    """A valid config, by dotted key."""
    env, algorithm = (chance.choice(list(x.entries)) for x in (ENVIRONMENTS, ALGORITHMS))
    config = {"name": "run" + random_text(chance), "env.name": env, "algorithm.name": algorithm}
    config["train.init"] = random_text(chance)
    if "id" in ENVIRONMENTS.settings(env).model_fields:
        config["env.id"] = random_text(chance)
    for key, value in chance.sample(list(random_values(validate(nested(config)), chance)), 20):
        with suppress(UserError):
            validate(nested(config | {key: value}))
            config[key] = value
    return config


def as_typed(value, chance):
    if isinstance(value, bool):
        return chance.choice([str(value), str(value).upper(), "yes" if value else "no"])
    if isinstance(value, int):
        return chance.choice([f"{value:_}", f"{value:.12e}", f"0{value}", f"{value}.0"])
    return (
        chance.choice([repr(value), f"{value:.17E}"])
        if isinstance(value, float)
        else json.dumps(value)
    )


@pytest.mark.parametrize("seed", range(40))
def test_a_config_survives_being_stored_saved_on_windows_and_typed(seed, tmp_path):
    chance = random.Random(seed)
    config = random_config(chance)
    experiment = validate(nested(config))
    assert config.items() <= dotted(to_values(experiment)).items()

    path = tmp_path / "mi ensayo é.yaml"
    for encoding, newline in (("utf-8", "\n"), ("utf-8-sig", "\r\n")):
        path.write_text(to_yaml(experiment), encoding, newline=newline)
        assert load_experiment(path) == experiment

    path.write_text("{}")
    overrides = [f"{key}={as_typed(value, chance)}" for key, value in config.items()]
    chance.shuffle(overrides)
    assert load_experiment(path, overrides) == experiment


def test_any_text_is_read_back_as_that_text():
    chance = random.Random(0)
    for text in {random_text(chance) for _ in range(1500)}:
        assert parse_yaml(dump_yaml({text: [text]}), "text") == {text: [text]}
