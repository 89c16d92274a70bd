"""What holds of replay for any settings. Every stored value tells which step it came from."""

import copy

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box

from marl.core.spaces import Group, View
from marl.replay.buffer import BatchLayout, Replay
from marl.replay.sequences import SequenceShape
from marl.replay.settings import ReplaySettings


class Case:
    """Random settings and episodes. An agent observes [world, time], and earns time + 1."""

    def __init__(self, seed):
        self.random = random = np.random.default_rng(seed)
        self.worlds, agents, self.n_step = random.integers(1, 5, 3).tolist()
        self.gamma, self.ending = random.uniform(0.5, 1), random.choice([0.02, 0.2, 0.9])
        self.held = int(random.integers(15, 40))  # steps of each world
        capacity = self.held * self.worlds + int(random.integers(self.worlds))
        self.settings = ReplaySettings(
            capacity=capacity, prioritized=seed % 2 == 1, finite_horizon=False, beta_steps=1000
        )
        group = Group(tuple("abcd"[:agents]), 2, Box(-1, 1, (1,)))
        self.sequence = (
            SequenceShape(*random.integers([1, 0], 5).tolist()) if seed % 3 == 0 else None
        )
        self.layout = BatchLayout(
            group,
            self.gamma,
            history=int(random.integers(1, 4)) if seed % 3 == 1 else 0,
            recurrent_memory=2 if self.sequence else 0,
        )
        self.view = View(group, self.worlds)
        self.done, self.terminated = [], []  # [time][world]

    def new_replay(self):
        layouts, cpu = {"g": self.layout}, torch.device("cpu")
        return Replay(self.settings, layouts, self.worlds, cpu, self.n_step, self.sequence)

    def step(self, *replays):
        view, time, agents = self.view, len(self.done), self.layout.group.size
        view.observation[..., 0], view.observation[..., 1] = np.arange(self.worlds)[:, None], time
        action = np.full((self.worlds, agents, 1), 1 / (time + 1), np.float32)
        for replay in replays:
            replay.record_action(
                {"g": view}, {"g": action}, {"g": torch.zeros(agents, self.worlds, 2)}
            )
        self.done.append(self.random.random(self.worlds) < self.ending)
        self.terminated.append(self.done[-1] & (self.random.random(self.worlds) < 0.5))
        view.observation[..., 1] = time + 0.5  # unlike any observation that is acted on
        view.reward[:], view.terminated[:] = time + 1, self.terminated[-1][:, None]
        for replay in replays:
            replay.record_outcome({"g": view}, {"g": view.reward}, self.done[-1])

    def draw(self, replay, seed):
        """A batch, whose errors are then reported."""
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            items, weights = replay.draw(24, seed)
            batch = replay.batch(items, weights)
            if self.settings.prioritized:
                replay.sampler.report(items, 10 * torch.rand(len(items)))
        return batch["g"]


@pytest.mark.parametrize("seed", range(18))
def test_whatever_is_drawn_is_a_recent_stretch_of_one_episode(seed):
    case, checked = Case(seed), 0
    replay = case.new_replay()
    for now in range(1, 4 * case.held):
        case.step(replay)
        if not replay.ready or now % 3:
            continue
        part = case.draw(replay, now)
        assert ((part.weight >= 0) & (part.weight <= 1 + 1e-6)).all()
        for row in part.weight[-1].nonzero().flatten().tolist():
            world, first = map(int, part.now.observation[-1, row])
            assert now - case.held <= first < now
            ahead = range(first, min(first + case.n_step, now))
            last = next((time for time in ahead if case.done[time][world]), ahead[-1])
            span = range(last + 1 - first)
            expected = [
                1 / (first + 1),
                sum(case.gamma**k * (first + k + 1) for k in span),
                0 if case.terminated[last][world] else case.gamma ** len(span),
            ]
            drawn = [x[-1, row].item() for x in (part.action, part.reward, part.discount)]
            assert drawn == pytest.approx(expected, rel=1e-5)
            assert part.next.observation[-1, row].tolist() == [world, last + 0.5]
            checked += 1
    assert checked > 50


@pytest.mark.parametrize("seed", range(12))
def test_a_replay_restored_at_any_moment_draws_the_same_from_then_on(seed):
    case = Case(seed)
    original, restored = case.new_replay(), case.new_replay()
    for now in range(case.random.integers(3 * case.held)):
        case.step(original)
        if original.ready:
            case.draw(original, now)
    restored.load_state(copy.deepcopy(original.state()))
    for now in range(case.held + 5):
        case.step(original, restored)
        assert original.ready == restored.ready
        if original.ready:
            one, other = case.draw(original, now), case.draw(restored, now)
            assert torch.equal(one.now.observation, other.now.observation)
            assert torch.equal(one.reward, other.reward)
            assert torch.equal(one.weight, other.weight)
