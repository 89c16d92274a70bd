"""Networks that cannot fit in memory are refused before they are made."""

import pytest
from toys import toy_training

import marl
from marl.algorithms.footprint import footprint

WIDE = "hidden: [200, 200, 200]"


@pytest.mark.parametrize(
    "settings",
    [
        f"name: maddpg, {WIDE}",
        f"name: masac, {WIDE}, shared: true",
        f"name: matd3, {WIDE}, critic: central, history: 2",
        f"name: mappo, {WIDE}, critic: pooled",
        f"name: iql, {WIDE}",
        "name: mahrsac, core_size: 200, core_layers: 3",
        "name: qmix, mixer_size: 300, hypernetwork_size: 300",
    ],
)
def test_the_weights_are_counted_to_within_a_quarter(settings):
    with toy_training("env={agents: 3, discrete: true}", f"algorithm={{{settings}}}") as state:
        algorithm = state.learner.algorithms["team"]
    weights = sum(
        x.numel() for net in (algorithm.policy, algorithm.critic) for x in net.parameters()
    )
    counted = footprint(algorithm.settings, algorithm.group, algorithm.context_size)
    assert counted.weights == pytest.approx(weights, rel=0.25)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        (f"hidden: {[4096] * 8}", "hidden"),
        (f"name: a3c, hidden: {[4096] * 8}", "hidden"),
        ("name: mahrsac, core_size: 4096", "core_size=4096"),
        ("hidden: [1024, 1024], batch_size: 65536", "batch_size=65536"),
        ("hidden: [1024, 1024], batch_doubles_every: 9, batch_limit: 65536", "batch_limit=65536"),
    ],
)
def test_what_cannot_fit_is_refused_before_a_layer_is_made(
    settings, named, toy, tmp_path, monkeypatch
):
    monkeypatch.setattr("marl.core.memory.memory_limit", lambda: 4 << 30)
    monkeypatch.delattr("marl.algorithms.algorithm.Policy")
    with pytest.raises(marl.UserError, match=rf"{named}.* there are 4\.0 GiB"):
        marl.train(
            toy,
            ["env={agents: 3, discrete: true}", f"algorithm={{{settings}}}"],
            out=tmp_path / "run",
        )
