"""Score each mission's script when it steers by the truth, to measure the room left for a learner.

No vehicle could fly these. They are told where every tag is, and the tide. The estimates that are
scored still come from the ranges alone.
"""

import numpy as np

from marl.config.load import load_experiment
from marl.core.seeds import stream_seeds
from marl.envs.registry import make_environment
from marl.evaluation.drivers import Driver
from marl.evaluation.score import play_episodes
from marl.onboard import tide

SCRIPTS = {
    "sea-search": "search",
    "sea-survey": "tour",
    "sea-glider": "keeper",
    "sea-relay": "search",
}
EPISODES, WORLDS, SEED = 1000, 250, 7


class Informed(Driver):
    def act(self):
        minds = self.env.minds
        known = [minds.estimates, minds.leads, minds.waters]
        kept = [array.copy() for array in known]
        self.tell(minds, self.env.truth)
        actions = self.env.scripted_actions(self.script, self.group)
        for array, own in zip(known, kept, strict=True):
            array[...] = own
        return actions

    def tell(self, minds, truth):
        count, settings = self.env.minds_per_world, self.env.settings
        targets, seas = truth.targets.repeat(count, 0), truth.seas.repeat(count)
        for name in ("x", "y", "vx", "vy", "depth"):
            minds.estimates[name] = targets[name]
        minds.estimates["fixed"] = minds.leads["found"] = True
        minds.leads["sought"] = minds.leads["missed"] = 0
        if period := settings.tide_period:
            angle = seas["phase"] + 2 * np.pi * seas["step"] * settings.step_seconds / period
            peak, water = seas["peak_x"] + 1j * seas["peak_y"], minds.waters["mean"][:, 0]
            water[:, tide.STEADY] = 0
            water[:, tide.TIDE], water[:, tide.COMING] = peak * np.cos(angle), -peak * np.sin(angle)


for preset, script in SCRIPTS.items():
    env = make_environment(load_experiment(preset, []).env, WORLDS, "evaluate")
    driver = Informed(env, "vehicles")
    driver.script = script
    played = play_episodes(env, {"vehicles": driver}, stream_seeds(SEED, "evaluate", EPISODES))
    names = "success", "return", "lost", "collision"
    print(preset, *(f"{name} {np.nanmean(played.metrics[name]):.3f}" for name in names))
