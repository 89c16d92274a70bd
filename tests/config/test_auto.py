"""What is worked out from the task, and what becomes of it."""

import pytest
from run_contents import checkpoint

import marl
from marl.config.auto import Survey, Task, work_out
from marl.config.layers import dotted, overlay, parse_overrides
from marl.config.load import load_experiment, presets, read_config, to_values, validate
from marl.envs.registry import make_environment
from marl.runs.folder import Run
from marl.training.choice import open_trainer
from marl.training.survey import settle, survey


def bare(*overrides):
    return validate(
        overlay({"name": "bare", "env": {"name": "simple"}}, parse_overrides(overrides))
    )


def worked_out(*overrides, length=25):
    return work_out(bare(*overrides), Task(lambda: Survey(length, (), ()), {}, False))


@pytest.mark.parametrize(("length", "gamma"), [(5, 0.88), (100, 0.97), (200, 0.985), (5000, 0.99)])
def test_the_discount_follows_the_episode(length, gamma):
    assert worked_out(length=length)[0].algorithm.gamma == gamma


@pytest.mark.parametrize(
    ("env", "steps", "pace", "warmup"),
    [
        ("name: simple", 2e4, 1, 1000),
        ("name: simple", 1e8, 48, 10_000),
        ("name: gymnasium, id: Pendulum-v1", 2e5, 2, 10_000),
        ("name: gymnasium, id: Pendulum-v1", 1e8, 16, 10_000),
    ],
)
def test_the_pace_follows_the_run_and_the_kind_of_environment(env, steps, pace, warmup):
    train = worked_out(f"env={{{env}}}", f"train.steps={steps}")[0].train
    assert (train.steps_per_update, train.warmup) == (pace, warmup)


@pytest.mark.parametrize(
    ("dense", "length", "expected"),
    [
        (["agent"], 25, (10_000, 200_000, 3)),
        ([], 25, (40_000, 800_000, 1)),
        ([], 100, (40_000, 800_000, 3)),
    ],
)
def test_rare_rewards_are_sought_for_longer_and_all_kept(dense, length, expected):
    task = Task(lambda: Survey(length, dense, ()), {"agent": 1}, False)
    found = work_out(bare("train.steps=8e5"), task)[0]
    assert (found.train.warmup, found.replay.capacity, found.algorithm.n_step) == expected


@pytest.mark.parametrize(
    ("algorithm", "dense", "prioritized"),
    [
        ("name: mahrsac", [], True),
        ("name: mahrsac", ["agent"], False),
        ("name: masac", [], False),
        ("name: mappo, core: gru", [], False),
    ],
)
def test_sequences_are_prioritized_where_rewards_are_rare(algorithm, dense, prioritized):
    task = Task(lambda: Survey(100, dense, ()), {"agent": 1}, False)
    assert work_out(bare(f"algorithm={{{algorithm}}}"), task)[0].replay.prioritized is prioritized


@pytest.mark.parametrize("name", ["masac", "maddpg", "mappo", "qmix", "a3c"])
def test_no_auto_is_left_and_what_the_user_gives_wins(name):
    given = [f"algorithm={{name: {name}, gamma: 0.5, lr_half_life: null}}", "train.warmup=0"]
    experiment, found = worked_out(*given, "groups.agent.algorithm.gamma=auto")
    machine = {"device": "cpu", "threads": 1}
    assert "auto" not in dotted(to_values(experiment) | machine).values()
    assert (experiment.algorithm.gamma, experiment.algorithm.lr_half_life) == (0.5, None)
    assert (experiment.train.warmup, experiment.algorithm_of("agent").gamma) == (0, 0.88)
    assert not {"algorithm.gamma", "algorithm.lr_half_life", "train.warmup"} & set(found)


@pytest.mark.parametrize(
    ("base", "own", "key", "value"),
    [("masac", "mappo", "rollout", 8), ("mappo", "masac", "batch_size", 128)],
)
def test_a_group_may_be_of_another_family_than_the_config(base, own, key, value):
    family = [f"algorithm.name={base}", *(f"groups.{x}.algorithm.name={own}" for x in "ab")]
    assert getattr(worked_out(*family)[0].algorithm_of("b"), key) == value
    with pytest.raises(marl.UserError, match="give every group the same"):
        worked_out(*family, f"groups.a.algorithm.{key}=64")


def test_only_a_setting_that_can_be_worked_out_takes_auto():
    assert bare("algorithm.gamma=Auto").algorithm.gamma == "auto"
    with pytest.raises(marl.UserError, match=r"algorithm\.tau: should be a valid number"):
        bare("algorithm.tau=auto")


@pytest.mark.parametrize(
    ("env", "length"),
    [
        ("name: simple, episode_steps: 40", 40),
        ("name: gymnasium, id: Pendulum-v1", 200),
        ("name: 'small_games:Cue'", 10),  # it terminates, always at the same time
        ("name: gymnasium, id: CartPole-v1", 1000),  # random play falls long before the limit
    ],
)
def test_random_play_finds_how_long_an_episode_is(env, length):
    assert survey(bare(f"env={{{env}}}").env).episode_steps == length


@pytest.mark.parametrize(
    ("given", "shared", "agent_id"),
    [
        ("env.name=simple_spread", True, True),
        ("env={name: pettingzoo, id: mpe/simple_spread_v4}", True, True),
        ("env.name=coord_spread", False, False),  # random play seldom reaches a landmark
        ("env.name=simple_speaker_listener", False, False),  # one agent in each group
        ("env={name: 'small_games:Game', game: pennies}", False, False),  # rivals
        ("algorithm.shared=true", True, False),  # as a policy for any fleet size needs
    ],
)
def test_a_team_shares_its_networks_where_rewards_are_dense_and_alike(given, shared, agent_id):
    with open_trainer(
        bare("env.name=simple_spread", "replay.capacity=1000", given), None
    ) as trainer:
        settings = trainer.experiment.algorithm
    assert (settings.shared, settings.agent_id) == (shared, agent_id)


@pytest.mark.parametrize(
    ("env", "shown"),
    [
        ("name: coord_bounce", True),
        ("name: coord_chase", False),
        ("name: gymnasium, id: Pendulum-v1", False),
        ("name: gymnasium, id: 'foreign_envs:timed_pendulum'", True),
        ("name: gymnasium, id: 'foreign_envs:declared_pendulum', workers: 1", True),
    ],
)
def test_a_world_says_if_it_shows_its_clock(env, shown):
    world = make_environment(bare(f"env={{{env}}}").env, 1, "train")
    world.close()
    assert world.shows_clock == shown


def test_a_run_prints_and_stores_them_and_keeps_them_when_it_is_lengthened(cli, tmp_path):
    (config := tmp_path / "bare.yaml").write_text(
        "env: {name: simple, worlds: 8}\nalgorithm: {hidden: [8]}"
    )
    short = ["train.steps=400", "train.steps_per_update=20"]
    told = cli("train", config, *short, "--out", "first").err
    assert "algorithm.gamma=0.88" in told
    assert "train.warmup=20" in told
    assert "steps_per_update" not in told
    first = Run(tmp_path / "first")
    assert first.experiment().algorithm.wander_steps == 400

    assert cli("train", config, *short, "train.steps=800", "--out", "first", "--resume").status == 0
    assert first.experiment().algorithm.wander_steps == 400
    assert cli("train", first.config_path, "--out", "whole").status == 0
    assert checkpoint(first.path, parts=["learner"]) == checkpoint(
        tmp_path / "whole", parts=["learner"]
    )
    # The pace was the user's own, so leaving it out is a change.
    refusal = cli("train", config, "train.steps=900", "--out", "first", "--resume")
    assert "train.steps_per_update" in refusal.err
    assert refusal.status == 2


@pytest.mark.parametrize(
    "name", [x for x in presets() if not x.startswith(("sea", "utracking", "rail", "textbook"))]
)
def test_a_preset_sets_at_most_three_keys_of_its_learner(name):
    keys = dotted({key: x for key, x in read_config(name).items() if key != "env"})
    learner = [x for x in keys if x.startswith(("replay.", "train.")) or "algorithm." in x]
    assert len(set(learner) - {"algorithm.name", "train.steps"}) <= 3


@pytest.mark.parametrize(("name", "delay"), [("maddpg", 1), ("matd3", 2), ("masac", 1)])
def test_the_textbook_gives_each_algorithm_its_papers_form(name, delay):
    experiment = load_experiment("textbook", [f"algorithm.name={name}", "replay.capacity=1000"])
    with open_trainer(experiment, None) as trainer:
        algorithm = trainer.learner.algorithms["agent"]
    assert trainer.learner.period(algorithm) == delay
    assert (algorithm.reward_scale, algorithm.critic.central) == (None, None)
    assert not [x for x in algorithm.modules() if type(x).__name__ in ("LayerNorm", "Normalizer")]


@pytest.mark.parametrize(("world", "pessimism"), [("simple_spread", 0.3), ("coord_chase", 0)])
def test_twins_lean_to_the_lesser_only_where_rewards_are_dense(world, pessimism):
    with open_trainer(bare(f"env.name={world}", "replay.capacity=1000"), None) as trainer:
        assert trainer.experiment.algorithm.pessimism == pessimism


@pytest.mark.parametrize(
    ("keys", "gamma"),
    [
        (["env.name=simple_adversary"], 0.95),
        (["env.name=simple_adversary", "groups.adversary.policy=heuristic"], 0.88),
        (["env.name=simple_speaker_listener"], 0.88),
        (["env.name=simple_tag"], 0.88),
    ],
)
def test_rivals_with_dense_rewards_look_further_ahead(keys, gamma):
    experiment = load_experiment("spread", keys)
    settled, _ = settle(experiment, make_environment(experiment.env, 1, "train"))
    assert settled.algorithm.gamma == gamma
