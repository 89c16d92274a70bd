"""Exported scripts, and a plain boat for a Pilot to steer. Places are complex numbers."""

import cmath
import math

from marl.config.load import load_experiment
from marl.deploy.helm import export_script


def script_file(folder, preset="sea", script="orbit", overrides=()):
    path = folder / f"{preset}-{script}.onnx"
    export_script(script, load_experiment(preset, overrides).env, path)
    return path


class Boat:
    """It makes 1 m/s, and turns at once to the heading that it is given."""

    def __init__(self, place=0j, current=0j):
        self.time, self.place, self.heading, self.current = 1.75e9, place, 0.0, current

    def fix(self):
        return self.time, (self.place.real, self.place.imag), self.heading

    def range(self, target, depth=50):
        away = abs(target - self.place)
        return math.hypot(away, depth) + math.sin(self.time) if away < 900 else None

    def steer(self, heading):
        self.time, self.heading = self.time + 30, heading
        self.place += 30 * (cmath.rect(1, heading) + self.current)

    def step(self, pilot, target=None):
        command = pilot.step(*self.fix(), 50, None if target is None else self.range(target))
        self.steer(command.heading)
        return command
