"""Replay against a plain list of steps, over random episodes and many wrap-arounds."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box

from marl.core.errors import UserError
from marl.core.spaces import Group, View
from marl.replay.buffer import BatchLayout, Replay, item_errors
from marl.replay.sequences import SequenceShape, SequenceTable
from marl.replay.settings import ReplaySettings

CPU = torch.device("cpu")
GROUP = Group(("a", "b"), 1, Box(-1, 1, (1,)))
WORLDS, GAMMA = 3, 0.5


def fill(replay, times, seed):
    """Play random episodes in which agent b may leave or begin again. Gives steps[row number]."""
    random, view = np.random.default_rng(seed), View(GROUP, WORLDS)
    steps, ages = [], np.zeros(WORLDS, int)
    view.observation[:] = random.normal(size=view.observation.shape)
    for _ in range(times):
        now, active = view.observation.copy(), view.active.copy()
        action = random.uniform(-1, 1, (WORLDS, 2, 1)).astype(np.float32)
        memory = random.normal(size=(2, WORLDS, 3)).astype(np.float32)
        replay.record_action({"g": view}, {"g": action}, {"g": torch.from_numpy(memory)})
        view.observation[:] = random.normal(size=now.shape)
        view.reward[:] = random.normal(size=(WORLDS, 2))
        done = random.random(WORLDS) < 0.12
        view.terminated[:] = (done & (random.random(WORLDS) < 0.5))[:, None]
        view.terminated[:, 1] |= random.random(WORLDS) < 0.05
        view.terminated |= ~active
        view.active &= ~view.terminated | (active & (random.random((WORLDS, 1)) < 0.3))
        replay.record_outcome({"g": view}, {"g": view.reward}, done)
        steps += [
            SimpleNamespace(
                now=now[w],
                next=view.observation[w].copy(),
                action=action[w] * active[w, :, None],
                reward=view.reward[w].copy(),
                terminated=view.terminated[w].copy(),
                active=active[w],
                memory=memory[:, w],
                done=done[w],
                age=ages[w],
            )
            for w in range(WORLDS)
        ]
        ages = np.where(done, 0, ages + 1)
        view.observation[done], view.active[done] = random.normal(), True
    for row, step in enumerate(steps):  # what b is paid while it is out belongs to its last step
        back = next(k for k in range(step.age + 1) if steps[row - k * WORLDS].active[1])
        if back:
            steps[row - back * WORLDS].reward[1] += GAMMA**back * step.reward[1]
            step.reward[1] = 0
    return steps


def last_row(steps, row, n_step):
    for _ in range(n_step - 1):
        following = row + WORLDS
        if steps[row].done or following >= len(steps):
            break
        ended = steps[row].terminated & steps[row].active
        if ended.any() or (steps[following].active != steps[row].active).any():
            break
        row = following
    return row


def close(actual, expected):
    np.testing.assert_allclose(actual.numpy(), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_n_step_returns_and_history_windows_equal_a_plain_loop(seed):
    n_step, history, times = 1 + seed % 4, 1 + seed % 3, 5 + 7 * seed
    layouts = {"g": BatchLayout(GROUP, GAMMA, history=history)}
    settings = ReplaySettings(capacity=20 * WORLDS + 1, finite_horizon=seed > 7, prioritized=False)
    replay = Replay(settings, layouts, WORLDS, CPU, n_step)
    steps = fill(replay, times, seed)
    rows, weights = replay.draw(600, 0)
    batch = replay.batch(rows, weights)
    oldest = times - 20 + history if times > 20 else 0
    assert set(rows.tolist()) == set(range(oldest * WORLDS, len(steps)))

    def check_window(past, index, newest, available):
        for back in range(history):
            step = steps[newest - back * WORLDS] if back < available else None
            close(past.observations[:, index, -1 - back], step.now if step else 0)
            close(past.actions[:, index, -1 - back], step.action if step else 0)

    part = batch["g"]
    for row, index in {row: index for index, row in enumerate(rows.tolist())}.items():
        end = last_row(steps, row, n_step)
        span, first, last = steps[row : end + 1 : WORLDS], steps[row], steps[end]
        close(part.now.observation[:, index], first.now)
        close(part.action[:, index], first.action)
        close(part.reward[:, index], sum(GAMMA**k * step.reward for k, step in enumerate(span)))
        ended = last.terminated | (last.done & settings.finite_horizon)
        close(part.discount[:, index], GAMMA ** len(span) * ~ended)
        close(part.next.observation[:, index], last.next)
        close(part.weight[:, index], first.active)
        check_window(part.now.past, index, row - WORLDS, first.age)
        check_window(part.next.past, index, end, last.age + 1)


@pytest.mark.parametrize("seed", range(8))
def test_sequences_train_each_step_once_from_its_own_episode_and_stored_state(seed):
    shape, n_step, times = SequenceShape(4, seed % 4), 1 + seed % 3, 30 + 11 * seed
    settings = ReplaySettings(
        capacity=40 * WORLDS, prioritized=seed > 3, finite_horizon=False, beta_steps=1000
    )
    replay = Replay(
        settings, {"g": BatchLayout(GROUP, GAMMA, recurrent_memory=3)}, WORLDS, CPU, n_step, shape
    )
    steps = fill(replay, times, seed)
    items = torch.tensor(replay.sampler.live)
    part = replay.sequence_transitions(items, torch.ones(len(items)))[0]["g"]
    row_of = {step.now[0, 0].item() + step.next[0, 0].item(): n for n, step in enumerate(steps)}
    trained = Counter()
    for index in part.weight[0].nonzero().flatten().tolist():
        sequence, place = divmod(index, shape.length)
        now, after = part.now.past, part.next.past
        time = now.times[sequence, place].item()
        seen = after.observations[0, sequence, :, 0].tolist()
        row = row_of[seen[time] + seen[time + 1]]
        start, end = row - time * WORLDS, last_row(steps, row, n_step)
        trained[row] += 1
        close(part.now.observation[:, index], steps[row].now)
        assert steps[start].age == steps[row].age - time
        assert time >= shape.burn_in or steps[start].age == 0
        assert after.times[sequence, place] == time + 1 + (end - row) // WORLDS
        close(now.state[:, sequence], steps[start].memory[:, :2])
        close(now.actions[:, sequence, 0], steps[start].memory[:, 2:])
        for k, step in enumerate(steps[start : end + 1 : WORLDS]):
            close(after.observations[:, sequence, k], step.now)
            close(after.actions[:, sequence, k + 1], step.action)
    assert set(trained.values()) == {1}
    inner = range((max(0, times - 40) + 8) * WORLDS, (times - 9) * WORLDS)
    assert set(inner) <= set(trained)


def test_a_sequences_priority_is_the_mean_error_of_the_rows_that_count():
    settings = ReplaySettings(
        capacity=60, prioritized=True, alpha=1, epsilon=1, finite_horizon=False, beta_steps=1000
    )
    layouts = {"g": BatchLayout(GROUP, GAMMA, recurrent_memory=3)}
    replay = Replay(settings, layouts, WORLDS, CPU, sequence=SequenceShape(2, 0))
    errors = torch.tensor([[1.0, 3.0, 5.0, 99.0], [2.0, 6.0, 7.0, 99.0]])
    weights = torch.tensor([[1, 1, 0.2, 0]] * 2)
    replay.sampler.report(torch.tensor([0, 1]), item_errors(2, errors, weights))
    assert replay.sampler.tree.leaves[:2].tolist() == [1 + 3, 1 + 6]


@pytest.mark.parametrize(("capacity", "problem"), [(8, "at least 9"), (10**13, "GiB")])
def test_a_capacity_that_cannot_work_is_refused(capacity, problem):
    with pytest.raises(UserError, match=f"replay.capacity.*{problem}"):
        Replay(
            ReplaySettings(capacity=capacity, prioritized=False),
            {"g": BatchLayout(GROUP, GAMMA, history=2)},
            WORLDS,
            CPU,
        )


def test_recurrent_states_must_fit_the_gpu_that_holds_them(monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (1000, 2**40))
    with pytest.raises(UserError, match="100 recurrent states"):
        SequenceTable(SequenceShape(8, 4), {"team": (1, 64)}, 100, torch.device("cuda"), "key")
