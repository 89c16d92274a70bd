"""How a worker acts and what it keeps, over single episodes."""

from toys import CPU, Taught, TaughtSettings

from marl.algorithms.a3c.algorithm import A3c
from marl.algorithms.a3c.player import Player
from marl.algorithms.a3c.settings import A3cSettings
from marl.core.seeds import episode_seed
from marl.training import asynchronous


def play(episode=0, **settings):
    """An episode of 40 steps that all look alike. A right answer earns 1, and a wrong one −1."""
    task = TaughtSettings(name="toy", task="match", discrete=True, length=40, clock_shown=False)
    env = Taught(task, 1, "train")
    algorithm = A3c(
        A3cSettings(name="a3c", gamma=0.99, lr_half_life=None, **settings),
        env.groups["team"],
        0,
        1,
        CPU,
    )
    return asynchronous.play(algorithm, env, seed=1, episode=episode, step=0)


def test_a_consistent_agent_decides_once_in_each_situation():
    report = play(consistent=True)
    assert (report.decisions, abs(report.metrics["return"])) == (1, 40)
    report = play(consistent=False)
    assert report.decisions == 40
    assert abs(report.metrics["return"]) < 40


def test_overrides_follow_the_guide_until_they_fade():
    guided = {"guide": "contrary", "guidance": {"step": 1}}
    assert play(episode=0, **guided).metrics["return"] == -40
    assert play(episode=100_000, **guided).metrics["return"] > -40


def test_an_agent_that_is_cut_off_before_the_others_is_not_taken_as_terminated():
    class Staggered(Taught):
        def step(self, actions):
            super().step(actions)
            view = self.views["team"]
            view.terminated[:] = ~view.active  # as the adapters mark those who are out
            view.active[0, 0] = self.age[0] < 2

    env = Staggered(TaughtSettings(name="toy", discrete=True, agents=2), 1, "train")
    settings = A3cSettings(name="a3c", gamma=0.99, lr_half_life=None)
    algorithm = A3c(settings, env.groups["team"], 0, 1, CPU)
    env.reset(episode_seed(1, "train", 0))
    player = Player(algorithm, env.views["team"], lambda: env.decisions("team"), None, 1, 0)
    while not env.done[0]:
        env.step({"team": player.act()[None]})
        player.observe(env.done, finite_horizon=False, step=0)
    assert not player.trajectories[0].terminated
