import pytest

import marl
from marl.core import memory
from marl.envs import registry

LONG = "train.steps=1e9"


@pytest.mark.parametrize(
    ("config", "overrides", "message"),
    [
        ("tracking-static", [], "would share train.steps"),
        ("spread", [], "would share train.steps"),
        ("sea", [], r"1,000,000 worlds need \d+\.\d GiB"),
        ("spread", [LONG, "replay.capacity=5e5"], "replay.capacity: .* at least 1,000,000"),
        ("spread", [LONG, "algorithm.name=mahrsac"], "replay.capacity: .* at least 14,000,000"),
        ("spread", [LONG, "replay.capacity=1e8"], "100,000,000 transitions in replay, need"),
        ("spread", [LONG, "algorithm={name: mappo, rollout: 64}"], "64,000,000 transitions"),
        ("spread", [LONG, "algorithm.hidden=[512, 512]"], "1,000,000 transitions in replay, need"),
    ],
)
def test_too_many_are_refused_before_they_are_built(config, overrides, message, cli, monkeypatch):
    def few_only(settings, worlds, purpose):
        assert worlds <= 8
        return build(settings, worlds, purpose)

    build = registry._build
    monkeypatch.setattr(registry, "_build", few_only)
    monkeypatch.setattr(memory, "memory_limit", lambda: 16 << 30)
    with pytest.raises(marl.UserError, match=message):
        marl.train(config, ["env.worlds=1e6", *overrides])


def test_many_that_fit_are_trained(toy, tmp_path):
    overrides = ["env.worlds=20000", "replay.capacity=1e5", "train={steps: 2e5, warmup: 1e9}"]
    rare = ["eval.every=1e9", "checkpoint.every=1e9", "log.every=1e9"]
    assert marl.train(toy, [*overrides, *rare], out=tmp_path / "run").step == 200_000
