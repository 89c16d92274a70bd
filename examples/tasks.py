"""Four small tasks in everyday units, on which the defaults are checked. Each has a script.

With `PYTHONPATH=examples`, a config can name one as in `env: {name: "tasks:Heating"}`.
"""

from typing import ClassVar

import numpy as np
from gymnasium.spaces import Box, Discrete

import marl


class TaskSettings(marl.EnvSettings):
    scripted_policies: ClassVar = {"script": "A rule whose constants came from a grid search."}


class Task(marl.Environment):
    """What the four share. `x` is the state, and `luck` all of an episode's random numbers."""

    Settings = TaskSettings
    length = 100

    def __init__(self, groups, worlds, size):
        super().__init__(groups, worlds)
        self.seeds, self.episodes, self.time = np.zeros((3, worlds), np.uint64)
        self.x = np.zeros((worlds, size))
        self.luck = np.zeros((worlds, self.length + 2, 4))

    def seed(self, seeds):
        self.seeds[:], self.episodes[:] = seeds, 0

    def restart(self, which):
        for world in np.flatnonzero(which):
            generator = np.random.default_rng([self.seeds[world], self.episodes[world]])
            self.luck[world] = generator.random(self.luck.shape[1:])
        self.episodes[which] += 1
        self.time[which] = 0
        self.x[which] = self.start(*self.luck[which, -1].T)
        self.observe()

    def step(self, actions):
        reward, failed = self.move(actions, self.luck[np.arange(self.worlds), self.time])
        self.time += 1
        self.done[:] = failed | (self.time >= self.length)
        for view in self.views.values():
            view.reward[:], view.terminated[:] = reward, np.reshape(failed, (-1, 1))
        self.observe()

    def state(self):
        return {name: getattr(self, name) for name in ("seeds", "episodes", "time", "x", "luck")}


class Heating(Task):
    """A boiler of 8 kW holds a room at a set temperature, through a radiator that is slow to warm.

    Temperatures are in kelvin. Each step costs its energy and the squared error, in cents.
    """

    gains = 8000, 600

    def __init__(self, settings, worlds, purpose):
        super().__init__({"boiler": marl.Group(("boiler",), 4, Box(0, 8000, (1,)))}, worlds, 4)

    def start(self, room, outside, wanted, _):
        room = 287 + 8 * room
        return np.stack([room, room, 268 + 15 * outside, 291 + 4 * wanted], 1)

    def move(self, actions, luck):
        (room, radiator, outside, wanted), watts = self.x.T, actions["boiler"][:, 0, 0]
        flow = 200 * (radiator - room)
        radiator += (watts - flow) / 1500
        room += (flow - 150 * (room - outside)) / 8000
        outside += luck[:, 0] - 0.5
        return -(watts / 400 + 20 * (room - wanted) ** 2)[:, None], False

    def observe(self):
        self.views["boiler"].observation[:, 0] = self.x

    def scripted_actions(self, policy, group):
        room, radiator, outside, wanted = self.views[group].observation.T
        loss = 150 * (wanted - outside)
        watts = loss + self.gains[0] * (wanted - room)
        watts += self.gains[1] * (wanted + loss / 200 - radiator)
        return watts.T[..., None].clip(0, 8000).astype(np.float32)


class Supply(Task):
    """A shop orders from a factory, in 0 to 4 crates of 100. Goods take a step to arrive.

    They are unlike groups with one profit: 5 for a sale, less 2 to make and 0.2 a step to store.
    """

    length = 50
    stocks = (2.5, 50), (2, 50)

    def __init__(self, settings, worlds, purpose):
        groups = {name: marl.Group((name,), 2, Discrete(5)) for name in ("shop", "factory")}
        super().__init__(groups, worlds, 4)

    def start(self, shop, factory, demand, _):
        return np.stack([400 * shop, 400 * factory, 50 + 250 * demand, 0 * shop], 1).round()

    def move(self, actions, luck):
        shop, factory, demand, ordered = self.x.T
        sold = np.minimum(shop, (demand * (0.5 + luck[:, 0])).round())
        ordered[:], made = 100 * actions["shop"][:, 0], 100 * actions["factory"][:, 0]
        sent = np.minimum(ordered, factory)
        shop += sent - sold
        factory += made - sent
        return (5 * sold - 2 * made - 0.2 * (shop + factory))[:, None], False

    def observe(self):
        self.views["shop"].observation[:, 0] = self.x[:, [0, 2]]
        self.views["factory"].observation[:, 0] = self.x[:, [1, 2]]

    def scripted_actions(self, policy, group):
        """Order up to a multiple of the usual demand."""
        stock, demand = self.views[group].observation.transpose(2, 0, 1)
        level, base = self.stocks[group == "factory"]
        return ((level * demand + base - stock) / 100).round().clip(0, 4).astype(np.int64)


class Beam(Task):
    """Two agents each lift an end of a beam of 1 m, in mm, to keep a ball on it through gusts.

    A step pays 0.001 while the ball stays on, and up to as much again near the middle.
    """

    length = 200
    gains = 0.4, 0.4, 0.3

    def __init__(self, settings, worlds, purpose):
        super().__init__({"end": marl.Group(("left", "right"), 4, Box(-10, 10, (1,)))}, worlds, 4)

    def start(self, place, speed, left, right):
        return np.stack([place - 0.5, speed - 0.5, left - 0.5, right - 0.5], 1) * [600, 400, 80, 80]

    def move(self, actions, luck):
        self.x[:, 2:] = (self.x[:, 2:] + actions["end"][..., 0]).clip(-100, 100)
        place, speed, left, right = self.x.T
        speed += 0.35 * (left - right) + 60 * (luck[:, 0] - 0.5)
        place += 0.05 * speed
        fallen = abs(place) > 500
        return 0.001 * (~fallen * (2 - abs(place) / 500))[:, None], fallen

    def observe(self):
        self.views["end"].observation[:] = self.x[:, None]

    def scripted_actions(self, policy, group):
        place, speed, left, right = self.views[group].observation.transpose(2, 0, 1)
        lift = self.gains[0] * place + self.gains[1] * speed + self.gains[2] * (left - right)
        return (lift * [-1, 1]).clip(-10, 10)[..., None].astype(np.float32)


class Channels(Task):
    """Three radios each choose one of four channels, and earn its bits a second if they are alone.

    They are rivals in one group. All see the same: the channels' rates, which drift.
    """

    length = 20

    def __init__(self, settings, worlds, purpose):
        super().__init__({"radio": marl.Group(("a", "b", "c"), 4, Discrete(4))}, worlds, 4)

    def start(self, *rates):
        return 1e7 * np.stack(rates, 1)

    def move(self, actions, luck):
        chosen = actions["radio"]
        alone = (chosen[:, :, None] == chosen[:, None]).sum(2) == 1
        earned = alone * np.take_along_axis(self.x, chosen, 1)
        self.x[:] = (self.x + 4e6 * (luck - 0.5)).clip(0, 1e7)
        return earned, False

    def observe(self):
        self.views["radio"].observation[:] = self.x[:, None]

    def scripted_actions(self, policy, group):
        """Each takes one of the three best, which nothing can beat."""
        return np.argsort(-self.views[group].observation[:, 0], 1, kind="stable")[:, :3]
