"""A bare config learns, whatever the units, and learns the game that it was given."""

import numpy as np
import pytest
from toys import advance

from marl.config.layers import overlay, parse_overrides
from marl.config.load import validate
from marl.evaluation.players import Players
from marl.evaluation.score import play_with
from marl.training.choice import open_trainer

HEADLINE = ["maddpg", "matd3", "masac", "mahrsac"]


def trained(env, name, steps, *overrides):
    """The pace is set only so that the test is quick."""
    values = {
        "name": "bare",
        "device": "cpu",
        "env": {"worlds": 8, **env},
        "algorithm": {"name": name},
    }
    values["train"] = {"steps": steps, "steps_per_update": 8}
    with open_trainer(validate(overlay(values, parse_overrides(overrides))), None) as trainer:
        advance(trainer, steps)
        return trainer


def cue_score(name, **env):
    """Out of 10, where the best constant action earns 5."""
    steps = 12_000 if name == "mappo" or env.get("choices", 0) > 3 else 4000
    trainer = trained({"name": "small_games:Cue", **env}, name, steps)
    played = play_with(Players(trainer.experiment, trainer.policies()), 64, 0)
    return played.metrics["return"].mean() / env.get("pay", 1)


@pytest.mark.parametrize(
    "name",
    [
        "masac",
        *(
            pytest.param(x, marks=pytest.mark.slow)
            for x in ("maddpg", "matd3", "mahrsac", "mappo", "iql")
        ),
    ],
)
def test_units_do_not_matter(name):
    choices = {"choices": 9} if name == "iql" else {}
    plain = cue_score(name, **choices)
    assert plain > 8.5
    for units in ({"pay": 1e6, "centre": 1000, "spread": 500}, {"pay": 1e-3, "spread": 1e-5}):
        assert cue_score(name, **choices, **units) == pytest.approx(plain, abs=0.3)


@pytest.mark.parametrize("name", ["masac", "maddpg"])
@pytest.mark.parametrize(
    ("choices", "least"), [(3, 7.5), pytest.param(20, 8, marks=pytest.mark.slow)]
)
def test_a_discrete_actor_does_not_stick_on_one_action(name, choices, least):
    """One action earns 5 at best, and two earn 7.5."""
    assert cue_score(name, choices=choices) > least


def played(game, name, *overrides, steps=4000):
    """The actions in training, [step, world, agent]."""
    return np.array(
        trained({"name": "small_games:Game", "game": game}, name, steps, *overrides).env.played
    )


@pytest.mark.parametrize("name", HEADLINE[:3])
def test_prisoners_in_one_group_defect_unless_they_are_told_to_serve_their_sum(name):
    assert played("dilemma", name)[-50:].mean() > 0.8
    assert played("dilemma", name, "algorithm.factored=true")[-50:].mean() < 0.2


@pytest.mark.parametrize("name", ["maddpg", "masac"])
def test_rivals_in_one_group_answer_each_other_at_matching_pennies(name):
    """The payoffs cancel, so agents that served their sum would have nothing to learn."""
    first, second = played("loaded", name)[-50:].mean((0, 1))
    assert (first < 0.2, second > 0.8) == (True, True)
    # In the fair game neither can settle, and each plays both sides about as often.
    fair = played("pennies", name, steps=16_000)[100:]
    assert fair.mean((0, 1)) == pytest.approx([0.5, 0.5], abs=0.15)
    sides = fair.reshape(38, -1, 2).mean(1) > 0.5
    assert np.diff(sides, axis=0).sum(0).min() >= 3  # a policy that was sure has changed its mind
