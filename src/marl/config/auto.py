"""The settings that are worked out from the task and the run's length, once, as a run starts."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from marl.config.experiment import Experiment
from marl.config.layers import Layer, dotted, merge, nested
from marl.config.load import to_values, validate
from marl.core.schema import AUTO

LONG_EPISODE = 1000  # steps: what an episode with no time limit in sight is taken to last
EPISODES = 200  # in an evaluation, where they cost little
EVALUATIONS = 10
NEED_REPLAY = {  # worked out for every run, but read only by algorithms with a replay
    "replay.capacity",
    "replay.prioritized",
    "replay.beta_steps",
    "train.warmup",
    "train.steps_per_update",
}


class Survey(NamedTuple):
    """What random play shows."""

    episode_steps: int
    dense: Collection[str]  # the groups whose rewards change at most steps
    alike: Collection[str]  # those whose agents' rewards move together
    opposed: Collection[tuple[str, str]] = ()  # pairs of dense groups whose rewards move apart


class Task(NamedTuple):
    survey: Callable[[], Survey]
    learners: Mapping[str, int]  # the groups that learn, and their numbers of agents
    shows_clock: bool


def evaluation_interval(experiment: Experiment) -> int:
    every = experiment.eval.every
    return _share(experiment, 1 / EVALUATIONS) if every == AUTO else every


def evaluation_episodes(experiment: Experiment) -> int:
    """Of `marl eval`, which may be given a config that no run has started from."""
    return EPISODES if experiment.eval.episodes == AUTO else experiment.eval.episodes


def work_out(experiment: Experiment, task: Task) -> tuple[Experiment, Layer]:
    """The experiment with no `auto` left in it, and by dotted key what took the place of each."""
    rules, env = _rules(experiment, task), experiment.env
    found = {key: rules[key]() for key in _automatic(to_values(experiment)) if key in rules}
    experiment = validate(merge(to_values(experiment), nested(found)))
    for name in experiment.groups:  # another algorithm may have settings of its own
        own = _automatic({"algorithm": experiment.algorithm_of(name).model_dump()})
        found |= {f"groups.{name}.{key}": rules[key]() for key in own if key in rules}
    settled = validate(merge(to_values(experiment), nested(found)))
    # The very same `env`, by which a run knows the notices that it has given.
    return settled.model_copy(update={"env": env}), found


def _automatic(values: Layer) -> list[str]:
    return [key for key, value in dotted(values).items() if value == AUTO]


def _rules(experiment: Experiment, task: Task) -> dict[str, Callable[[], Any]]:
    steps, slow = experiment.train.steps, experiment.env.steps_one_at_a_time

    def rare() -> bool:
        return not all(name in task.survey().dense for name in task.learners)

    def discount() -> float:
        """The end of an episode is worth a twentieth at its start.

        Between rivals, the gain of the moment would outweigh what the other makes of it later.
        """
        rivals = any(set(pair) <= task.learners.keys() for pair in task.survey().opposed)
        return round(
            min(max(1 - 3 / task.survey().episode_steps, 0.95 if rivals else 0.88), 0.99), 3
        )

    def pace() -> int:
        """A run has about so many updates, but a very long one should have more."""
        updates, most = (100_000, 16) if slow else (32_000, 48)
        return min(max(round(steps / updates), 1), most)

    def episodes() -> int:
        """Evaluating slow worlds should take half as many steps as training, at most."""
        if not slow:
            return len(experiment.env.fixed_episodes()) or EPISODES
        affordable = evaluation_interval(experiment) // 2 // task.survey().episode_steps
        return min(max(affordable, 16), EPISODES)

    def sequences() -> bool:
        """A replayed sequence's steps are much alike, so a batch of them holds few moments."""
        return any(x.has_replay and x.sequence_shape() for x in experiment.algorithms())

    def capacity() -> int:
        """Forgetting the wild, early steps sharpens the critic, but rare rewards are all needed."""
        kept = steps if rare() else steps // 4
        return min(max(kept, 100_000, 100 * experiment.env.worlds), 1_000_000)

    def warmup() -> int:
        """Random play should meet every kind of rare reward before a policy settles on one."""
        return min(steps // 20, 200_000 if rare() else 10_000)

    def lookahead() -> int:
        """Real steps make a rare reward's targets noisy, which pays only if it has far to go."""
        return min(max(round(task.survey().episode_steps / 33), 1), 3) if rare() else 3

    def sharing() -> bool:
        """It pools a team's experience. But it would tie rivals, and seekers of rare rewards."""
        teams = [name for name, agents in task.learners.items() if agents > 1]
        return bool(teams) and all(
            x in task.survey().dense and x in task.survey().alike for x in teams
        )

    def pessimism() -> float:
        """Twins' disagreement costs something at every step, which would drown a rare reward."""
        return 0.0 if rare() else 0.3

    return {
        "algorithm.gamma": discount,
        "algorithm.batch_size": lambda: 256 if sequences() else 128,
        "algorithm.n_step": lookahead,
        "algorithm.rollout": lambda: max(8, 1024 // experiment.env.worlds),
        "algorithm.pessimism": pessimism,
        "algorithm.shared": sharing,
        "algorithm.agent_id": lambda: experiment.algorithm.shared == AUTO and sharing(),
        "algorithm.lr_half_life": lambda: _share(experiment, 0.3),
        "algorithm.wander_steps": lambda: steps,
        "algorithm.epsilon_steps": lambda: _share(experiment, 0.1),
        "replay.capacity": capacity,
        "replay.finite_horizon": lambda: task.shows_clock,
        "replay.prioritized": lambda: sequences() and rare(),
        "replay.beta_steps": lambda: steps,
        "train.warmup": warmup,
        "train.steps_per_update": pace,
        "eval.every": lambda: evaluation_interval(experiment),
        "eval.episodes": episodes,
        "log.every": lambda: _share(experiment, 0.02),
    }


def _share(experiment: Experiment, share: float) -> int:
    return max(1, round(share * experiment.train.steps))
