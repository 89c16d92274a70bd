"""The true state of every world. Nothing on board sees it except through `sensors`."""

from typing import NamedTuple, get_args

import numpy as np

from marl.core.records import fields, record_type
from marl.core.spaces import Array
from marl.envs.tracking.settings import Motion, TrackingSettings
from marl.onboard.intervals import ends
from marl.onboard.vehicle import VEHICLE

SEA = record_type("current_x current_y peak_x peak_y phase", step=int)
# `depth_error` is the depth given less the true one, or NaN if none is given. `leg` is the number
# of steps until a target next turns, stops or goes. `sinking` is its vertical speed.
TARGET = record_type("x y depth vx vy speed course depth_error sinking", leg=int, motion=int)
# The sound's way between one vehicle and one target: the steps left of a run of echoes and of a
# silence, how much too long those echoes are, and the last range that the modem gave.
CHANNEL = record_type("echo_length last_slant", echo_steps=int, silent_steps=int)
DELAYED = record_type("x y slant")


class Truth(NamedTuple):
    motions: Array  # those that a target may draw
    rules: Array  # [world]: see `Conditions`
    random: Array  # [world]
    seas: Array  # [world]
    vehicles: Array  # [world, vehicle]
    turns: Array  # [world, vehicle]: its last, which a lag carries into the next
    targets: Array  # [world, target]
    channels: Array  # [world, target, vehicle]
    delayed: Array  # [world, target, vehicle, step]: a ring of the pings on their way
    delivered: Array  # [world, receiver, sender]: whether a message has just arrived

    @classmethod
    def blank(cls, settings: TrackingSettings, rules: Array) -> "Truth":
        worlds, agents, targets = len(rules), settings.agents, settings.targets
        longest_delay = int(max(ends(settings.range_delay)))
        return cls(
            motions=np.array([get_args(Motion).index(name) for name in settings.motions]),
            rules=rules,
            random=np.zeros(worlds, np.uint64),
            seas=np.zeros(worlds, SEA),
            vehicles=np.zeros((worlds, agents), VEHICLE),
            turns=np.zeros((worlds, agents)),
            targets=np.zeros((worlds, targets), TARGET),
            channels=np.zeros((worlds, targets, agents), CHANNEL),
            delayed=np.zeros((worlds, targets, agents, longest_delay + 1), DELAYED),
            delivered=np.zeros((worlds, agents, agents), bool),
        )

    def state(self) -> dict[str, Array]:
        return {"random": self.random, "turns": self.turns} | fields(
            seas=self.seas,
            vehicles=self.vehicles,
            targets=self.targets,
            channels=self.channels,
            delayed=self.delayed,
        )
