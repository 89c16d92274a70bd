"""The true state of every world. Nothing on board sees it except through `sense`."""

import numpy as np

from marl.core.records import fields
from marl.core.spaces import Array
from marl.envs.tracking import layouts, sensors, world
from marl.envs.tracking.conditions import Conditions
from marl.envs.tracking.settings import TrackingSettings
from marl.onboard.intervals import ends
from marl.onboard.radio import Radio
from marl.onboard.vehicle import VEHICLE


class Truth:
    def __init__(self, settings: TrackingSettings, worlds: int) -> None:
        agents, targets = settings.agents, settings.targets
        self.conditions = Conditions(
            settings,
            worlds,
            layout=layouts.LAYOUTS.index(settings.layout),
            levy_sigma=world.mantegna_sigma(settings.levy_exponent),
        )
        self.motions = np.array([world.MOTIONS.index(name) for name in settings.motions])
        self.random = np.zeros(worlds, np.uint64)
        self.seas = np.zeros(worlds, world.SEA)
        self.vehicles, self.turns = np.zeros((worlds, agents), VEHICLE), np.zeros((worlds, agents))
        self.targets = np.zeros((worlds, targets), world.TARGET)
        self.channels = np.zeros((worlds, targets, agents), sensors.CHANNEL)
        longest_delay = int(max(ends(settings.range_delay)))
        self.delayed = np.zeros((*self.channels.shape, longest_delay + 1), sensors.DELAYED)
        self.delivered = np.zeros((worlds, agents, agents), bool)

    def start(self, which: Array) -> None:
        self.conditions.draw(which, self.random)
        world.start(which, self.conditions.rules, self.motions, *self._moving())
        self.delivered[which] = False

    def move(self, rudders: Array) -> None:
        world.move(rudders, self.conditions.rules, *self._moving())

    def _moving(self) -> tuple[Array, Array, Array, Array, Array]:
        return self.random, self.seas, self.vehicles, self.turns, self.targets

    def sense(self, which: Array, fixes: Array, pings: Array) -> None:
        """Write what each vehicle measures, in the worlds of a mask."""
        rules, random = self.conditions.rules, self.random
        sensors.take_fixes(which, rules, random, self.vehicles, fixes)
        bodies, water = (self.seas, self.vehicles, self.targets), (self.channels, self.delayed)
        sensors.take_ranges(which, rules, random, *bodies, fixes, *water, pings)

    def carry_messages(self, radio: Radio) -> None:
        mail = radio.sending, radio.outbox, radio.inbox, radio.waiting
        rules = self.conditions.rules
        sensors.carry_messages(rules, self.random, self.vehicles, *mail, self.delivered)

    def state(self) -> dict[str, Array]:
        return (
            {"random": self.random, "turns": self.turns}
            | self.conditions.state()
            | fields(
                seas=self.seas,
                vehicles=self.vehicles,
                targets=self.targets,
                channels=self.channels,
                delayed=self.delayed,
            )
        )
