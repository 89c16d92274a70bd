"""RLforUTracking's INI files: one [hyperparam] section, in km, km/s and episodes."""

import configparser
import math
import re
from typing import Literal

from pydantic import Field

from marl.config.layers import Layer, overlay
from marl.config.yaml_text import parse_yaml
from marl.core.errors import UserError, notice
from marl.core.schema import Settings, explained

KM = 1000.0
BATCH_DOUBLING_EPISODES = 400_000
# Beyond these, a value is probably not in km. The vehicle makes 1 m/s.
PLAUSIBLE = {
    "landmark_vel": (2, "m/s"),
    "max_vel": (2, "m/s"),
    "max_current_vel": (2, "m/s"),
    "max_range": (20_000, "m"),
    "rew_err_th": (200, "m"),
    "rew_dis_th": (5_000, "m"),
}
# A file describes a plain learner, so it gets none of the departures that are marl's defaults.
PLAIN: Layer = {
    "algorithm": {
        "name": "masac",
        "gamma": 0.995,
        "actor_lr": 1e-3,
        "critic_lr": 2e-3,
        "lr_half_life": None,
        "reward_floor": -10,  # the -100 for straying would drown the signal
        "reward_scale": 0.1,
        "critic": "central",
        "shared": False,
        "layer_norm": False,
        "normalize": False,
        "batch_size": 256,
        "n_step": 1,
        "tau": 0.3,
        "actor_every": None,
        "wander": 0,
        "action_penalty": 0,
        "pessimism": 1,
        "temperature": 0.05,
    },
    "replay": {"capacity": 500_000, "beta_steps": 1_000_000},
    "train": {"steps": 2_000_000, "warmup": 10_000, "steps_per_update": 128},
    "eval": {"every": 1_000_000, "episodes": 500},
    "checkpoint": {"every": 1_000_000},
    "log": {"every": 20_000},
}


class LegacyFile(Settings):
    """The file's keys, in lower case. An absent one takes the value of `PLAIN` or the preset."""

    dnn: Literal["maddpg", "matd3", "matd3_bc", "masac", "mahrsac"] = "masac"
    rnn: bool = False
    history_length: int = 5
    dim_1: int = 64
    dim_2: int = 64
    buffer_size: int | None = None
    exp_rep_buf: bool | None = None
    batch_size: int | None = None
    gamma: float | None = None
    tau: float | None = None
    lr_actor: float | None = None
    lr_critic: float | None = None
    weight_decay: float | None = None
    alpha: float | None = None
    automatic_entropy: bool | None = None
    seed: int | None = None
    number_of_episodes: int | None = None
    start_steps: int | None = None
    save_interval: int | None = None
    update_times: int | None = Field(None, ge=1)
    update_every: int | None = Field(None, ge=1)
    noise: float | None = None
    noise_reduction: float = Field(1.0, gt=0, le=1)
    parallel_envs: int = 128
    num_agents: int | None = None
    num_landmarks: int | None = None
    episode_length: int = 200
    scenario: str = "tracking"
    landmark_depth: float | None = None
    landmark_movable: bool = False
    movement: Literal["linear", "levy", "random"] = "linear"
    landmark_vel: float = 0.0003
    random_vel: bool = False
    max_vel: float = 0.0003
    pf_method: bool = False
    rew_err_th: float | None = None
    rew_dis_th: float | None = None
    max_range: float | None = None
    max_current_vel: float | None = None
    range_dropping: float | None = None
    reward_windows: int | None = None
    landmark_error_windows: int | None = None
    collision_outworld_windows: int | None = None
    render: bool | None = None
    progress_bar: bool | None = None
    benchmark: bool = True  # task metrics are always on
    pre_trained: bool | None = None
    pre_trained_ep: int = 0  # RLforUTracking never used it either


def is_legacy(text: str) -> bool:
    return bool(re.search(r"^\s*\[hyperparam\]", text, re.MULTILINE | re.IGNORECASE))


def read_legacy(text: str, source: str, preset: Layer) -> Layer:
    """The file, in the world of the preset `tracking-static`."""
    old = _parse(text, source)
    if not old.scenario.lower().startswith(("tracking", "simple_track")):
        raise UserError(f"{source}: SCENARIO should be tracking, not '{old.scenario}'.")
    absent = [key for key in LegacyFile.model_fields if key not in old.model_fields_set]
    defaults = f" Defaults stand in for: {', '.join(absent)}." if absent else ""
    notice(f"{source} is an RLforUTracking file. It gets the egocentric observation.{defaults}")
    _warn_of_units(old, source)
    steps = old.episode_length
    ratio = old.update_every and old.update_times and steps * old.update_every / old.update_times
    windows = {
        "return": old.reward_windows,
        "error_m": old.landmark_error_windows,
        "collision": old.collision_outworld_windows,
        "out_of_world": old.collision_outworld_windows,
    }
    layer = _without_absent(
        {
            "seed": old.seed,
            "env": _environment(old),
            "algorithm": _algorithm(old),
            "replay": {"capacity": old.buffer_size, "prioritized": old.exp_rep_buf},
            "train": {
                "steps": _times(old.number_of_episodes, steps),
                "warmup": _times(old.start_steps, steps),
                "steps_per_update": ratio,
                "resume": old.pre_trained,
            },
            "checkpoint": {"every": _times(old.save_interval, steps), "gif": old.render},
            "log": {"windows": windows, "progress": old.progress_bar},
        }
    )
    return overlay({"env": preset["env"], **PLAIN}, layer, announce=False)


def _parse(text: str, source: str) -> LegacyFile:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        parser.read_string(re.sub(r"(?m)^[ \t]+", "", text), source)  # no value spans lines
    except configparser.Error as error:
        raise UserError(error.message) from error
    if len(parser.sections()) > 1:
        raise UserError(f"{source} should have one section, not {parser.sections()}.")
    values = {key: parse_yaml(text, key) for key, text in parser.items(parser.sections()[0])}
    with explained(f"{source}: "):
        return LegacyFile.model_validate(values)


def _warn_of_units(old: LegacyFile, source: str) -> None:
    """Older versions of RLforUTracking had other units, and people type metres."""
    speed = "max_vel" if old.random_vel else "landmark_vel"
    unused = {"landmark_vel", "max_vel"} - ({speed} if old.landmark_movable else set())
    for key, (most, unit) in PLAUSIBLE.items():
        if key not in unused and (value := getattr(old, key) or 0) * KM > most:
            notice(
                f"{source}: {key} = {value:g} is read as k{unit}, which makes {value * KM:,g}"
                f" {unit}. If you mean {value:g} {unit}, write {value / KM:g}."
            )


def _environment(old: LegacyFile) -> Layer:
    speeds = (0.0, old.max_vel) if old.random_vel else (old.landmark_vel, old.landmark_vel)
    return {
        "worlds": old.parallel_envs,
        "agents": old.num_agents,
        "targets": old.num_landmarks,
        "episode_steps": old.episode_length,
        "estimator": "particle_filter" if old.pf_method else "least_squares",
        "motion": old.movement if old.landmark_movable else "static",
        "min_target_speed": _times(speeds[0], KM),
        "max_target_speed": _times(speeds[1], KM),
        "max_depth": old.landmark_depth,
        "max_current": _times(old.max_current_vel, KM),
        "range_limit": _times(old.max_range, KM),
        "range_loss": old.range_dropping,
        "error_threshold": _times(old.rew_err_th, KM),
        "close_distance": _times(old.rew_dis_th, KM),
    }


def _algorithm(old: LegacyFile) -> Layer:
    name = old.dnn.removesuffix("_bc")
    values: Layer = {
        "name": name,
        "hidden": [old.dim_1, old.dim_2],
        "gamma": old.gamma,
        "tau": old.tau,
        "actor_lr": old.lr_actor,
        "critic_lr": old.lr_critic,
        "weight_decay": old.weight_decay,
        "gradient_clip": 0.5,
        "batch_size": old.batch_size,
        "batch_doubles_every": BATCH_DOUBLING_EPISODES * old.episode_length,
        "batch_limit": 2048,
    }
    if name == "mahrsac":
        values |= {"core_size": old.dim_1, "core_layers": 2}
    elif old.rnn:
        values["history"] = old.history_length
    if name in ("masac", "mahrsac"):
        return values | {"temperature": old.alpha, "learn_temperature": old.automatic_entropy}
    values |= {"action_penalty": 1e-3, "noise": {"kind": "ou", "scale": old.noise}}
    if old.noise_reduction < 1:
        round_of_episodes = old.parallel_envs * old.episode_length
        half_life = round_of_episodes * math.log(0.5) / math.log(old.noise_reduction)
        values["noise"] |= {"decay": "geometric", "decay_steps": max(1, round(half_life))}
    return values


def _times(value: float | None, factor: float) -> float | None:
    return None if value is None else round(value * factor, 9)


def _without_absent(layer: Layer) -> Layer:
    return {
        key: _without_absent(value) if isinstance(value, dict) else value
        for key, value in layer.items()
        if value is not None
    }
