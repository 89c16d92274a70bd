"""`marl play` on SDL's dummy display, with key presses posted to its queue."""

import os
import subprocess
import sys
from contextlib import closing

import numpy as np
import pygame
import pytest

from marl.core.errors import UserError
from marl.envs.registry import ENVIRONMENTS
from marl.evaluation.play import play
from marl.evaluation.players import open_players
from marl.evaluation.score import play_with
from marl.reporting.window import Window

PICTURE = np.zeros((10, 20, 3), np.uint8)


@pytest.fixture(autouse=True)
def dummy_display(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


def press(*keys):
    for key in keys:
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))
        pygame.event.post(pygame.event.Event(pygame.KEYUP, key=key))


@pytest.fixture
def watch(monkeypatch):
    """Plays with a key pressed at every frame. It gives the reports, each frame's text, and the
    actions of each step."""

    def watch(players, agent=None, key=pygame.K_a, episodes=1):
        reports, texts, actions = [], [], []
        show, kind = Window.show, ENVIRONMENTS.implementation(players.experiment.env.name)
        step = kind.step

        def show_and_press(window, picture, lines):
            texts.append(lines)
            press(key)
            show(window, picture, lines)

        monkeypatch.setattr(Window, "show", show_and_press)
        monkeypatch.setattr(kind, "step", lambda env, a: (actions.append(a), step(env, a)))
        play(players, agent, episodes, seed=3, fps=1000, report=reports.append)
        return reports, texts, actions

    return watch


def test_with_no_agent_it_shows_the_episodes_of_eval_and_their_scores(watch):
    players = open_players("spread", ["env.episode_steps=4"], policies=["pendulum"])
    reports, texts, _ = watch(players, episodes=2)
    first, second = play_with(players, 2, seed=3).metrics["return"]
    assert texts[5][:2] == ["Episode 2, step 0", f"Return of agent: 0.0 (last episode {first:.1f})"]
    assert texts[-1][1].startswith(f"Return of agent: {second:.1f}")
    assert reports[1].startswith(f"episode 2: return/agent {second:.1f}, length 4, covered")


def test_on_a_benchmark_it_shows_the_fixed_episodes_once(watch, monkeypatch):
    players = open_players("spread", ["env.episode_steps=1"], policies=["pendulum"])
    monkeypatch.setattr(type(players.experiment.env), "fixed_episodes", lambda _: range(2))
    reports, _, _ = watch(players, episodes=1000)
    returns = play_with(players, 2, seed=3).metrics["return"]
    assert [line.split()[3] for line in reports] == [f"{x:.1f}," for x in returns]


def test_the_arrows_steer_one_agent_and_its_teammates_carry_on(watch):
    players = open_players("tag", ["env.episode_steps=3"], policies=["adversary=rusher"])
    _, _, alone = watch(players)
    untouched = alone[0]["adversary"][0].copy()
    _, _, actions = watch(players, "adversary_1", pygame.K_UP)
    assert [step["adversary"][0, 1].tolist() for step in actions] == [[0, 0, 0, 0, 1]] * 3
    np.testing.assert_array_equal(actions[0]["adversary"][0, ::2], untouched[::2])


def test_a_lone_vehicle_needs_no_policy(watch):
    players = open_players("tracking-static", ["env.episode_steps=2"])
    _, _, actions = watch(players, "vehicle_0", pygame.K_LEFT)
    assert [step["vehicles"].tolist() for step in actions] == [[[[1.0]]]] * 2


def test_escape_quits_at_once(watch):
    reports, texts, _ = watch(open_players("spread", policies=["random"]), key=pygame.K_ESCAPE)
    assert (reports, len(texts)) == ([], 1)


def test_opposite_arrows_cancel_and_a_tap_lasts_one_frame():
    with closing(Window("test", 1000)) as window:
        press(pygame.K_LEFT, pygame.K_RIGHT, pygame.K_DOWN)
        window.show(PICTURE, [])
        assert window.arrows == (0, -1)
        window.show(PICTURE, [])
        assert window.arrows == (0, 0)


def test_space_holds_the_picture_until_it_is_pressed_again(monkeypatch):
    space = [pygame.event.Event(pygame.KEYDOWN, key=pygame.K_SPACE)]
    frames = [space, [], [], space, []]
    monkeypatch.setattr(pygame.event, "get", lambda: frames.pop(0))
    with closing(Window("test", 1000)) as window:
        window.show(PICTURE, [])
    assert frames == [[]]


@pytest.mark.parametrize(
    ("config", "agent", "message"),
    [
        ("tag", "agent0", "no agent 'agent0'. Did you mean 'agent_0'"),
        ("tag", "agent_0", "Nothing drives 'adversary'"),
        ("speaker-listener", "speaker_0", "'speaker' cannot be steered"),
        ("pendulum", "agent_0", "cannot be steered"),
    ],
)
def test_what_cannot_be_played_is_explained(config, agent, message):
    with pytest.raises(UserError, match=message):
        play(open_players(config), agent, 1, seed=0, fps=1000, report=print)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")
def test_no_display_is_explained():
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER", "XDG_RUNTIME_DIR")
    result = subprocess.run(
        [sys.executable, "-m", "marl", "play", "spread", "--policy", "random", "--episodes", "1"],
        env={name: value for name, value in os.environ.items() if name not in hidden},
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stdout) == (2, "")
    assert "needs a display" in result.stderr
