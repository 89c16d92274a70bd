"""A callback that speeds the targets up as the policy improves, and stops after the fastest.

PYTHONPATH=examples marl train tracking 'callbacks=[{name: curriculum:FasterTargets, goal: 280}]'
"""

import marl


class FasterTargets(marl.Callback):
    def __init__(self, goal=250):
        self.goal, self.speed = goal, 0.1

    def on_start(self, training):
        training.change_env(max_target_speed=self.speed)

    def on_log(self, training, row):
        row["curriculum/speed"] = self.speed
        if row.get("train/return", -1e9) > self.goal:
            if self.speed >= 0.4:
                training.stop()
            else:
                self.speed *= 2
                training.change_env(max_target_speed=self.speed)

    def state(self):
        return {"speed": self.speed}

    def load_state(self, state):
        self.speed = state["speed"]
