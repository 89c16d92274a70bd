"""Games of two agents with two actions each, whose best play is known."""

import numpy as np
from gymnasium.spaces import Discrete

import marl


class TwoStepSettings(marl.EnvSettings):
    blind: bool = False  # the state is only in `privileged`


class TwoStep(marl.Environment):
    """The game of the QMIX paper (Rashid et al., 2018, section 5).

    The first agent's first action chooses the second game. One pays 7 whatever is done there.
    The other pays 8 if both take action 1, 1 if one does, and 0 if neither does.
    """

    Settings = TwoStepSettings
    PAYOFFS = np.array([[[0, 0], [0, 0]], [[7, 7], [7, 7]], [[0, 1], [1, 8]]])

    def __init__(self, settings, worlds, purpose):
        group = marl.Group(("first", "second"), 3, Discrete(2), privileged_size=3)
        super().__init__({"team": group}, worlds)
        self.blind = settings.blind
        self.view, self.stage = self.views["team"], np.zeros(worlds, int)

    def seed(self, seeds):
        pass

    def restart(self, which):
        self.stage[which] = 0
        self._observe()

    def step(self, actions):
        first, second = actions["team"].T
        self.view.reward[:] = self.PAYOFFS[self.stage, first, second][:, None]
        self.done[:] = self.stage > 0
        self.view.terminated[:] = self.done[:, None]
        self.stage[:] = 1 + first
        self._observe()

    def _observe(self):
        self.view.privileged[:] = np.eye(3)[self.stage, None]
        self.view.observation[:] = 0 if self.blind else self.view.privileged


class Differ(marl.Environment):
    """Both agents see the same. They are paid 1 if the first takes action 0 and the second 1."""

    def __init__(self, settings, worlds, purpose):
        super().__init__({"team": marl.Group(("first", "second"), 1, Discrete(2))}, worlds)

    def seed(self, seeds):
        pass

    def restart(self, which):
        pass

    def step(self, actions):
        self.views["team"].reward[:] = (actions["team"] == [0, 1]).all(1, keepdims=True)
        self.views["team"].terminated[:] = self.done[:] = True
