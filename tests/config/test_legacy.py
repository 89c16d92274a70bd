import pytest

import marl
from marl.config.load import load_experiment, to_yaml
from marl.core.errors import UserError
from marl.runs.metrics import read_metrics

FULL = """\
[hyperparam]
# A comment
DNN = MATD3_BC
RNN = True
HISTORY_LENGTH = 4
DIM_1 = 24
DIM_2 = 12
BUFFER_SIZE = 5000
EXP_REP_BUF = True
BATCH_SIZE = 16   # doubles later
LR_ACTOR = 3e-4
ALPHA = 0.2
number_of_episodes = 1000
episode_length = 50
START_STEPS = 10
save_interval = 100
UPDATE_EVERY = 30
UPDATE_TIMES = 20
noise = 0.5
noise_reduction = 0.5
parallel_envs = 4
SCENARIO = simple_track_v2
num_agents = 2
landmark_movable = True
movement = levy
random_vel = True
max_vel = 0.0007
landmark_depth = 120.0
pf_method = False
rew_err_th = 0.003
max_range = 0.8
max_current_vel = 0.0002
REWARD_WINDOWS = 77
PROGRESS_BAR = False
"""


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "old.txt").write_text(text)
        return tmp_path / "old.txt"

    return write


def test_units_and_episode_counts_are_converted(write):
    experiment = load_experiment(write(FULL))
    env, algorithm, train = experiment.env, experiment.algorithm, experiment.train
    assert (env.motion, env.min_target_speed, env.max_target_speed) == ("levy", 0, 0.7)
    assert (env.error_threshold, env.range_limit, env.max_current) == (3, 800, 0.2)
    assert (env.max_depth, env.worlds, env.agents, env.episode_steps) == (120, 4, 2, 50)
    assert (train.steps, train.warmup, train.steps_per_update) == (50_000, 500, 75)
    assert (experiment.checkpoint.every, experiment.log.windows) == (5000, {"return": 77})
    assert (algorithm.name, algorithm.cloning, algorithm.history) == ("matd3", 0, 4)
    assert (algorithm.hidden, algorithm.actor_lr, algorithm.gradient_clip) == ((24, 12), 3e-4, 0.5)
    assert (algorithm.batch_size, algorithm.batch_doubles_every) == (16, 20_000_000)
    noise = algorithm.noise
    assert (noise.kind, noise.scale, noise.decay, noise.decay_steps) == (
        "ou",
        0.5,
        "geometric",
        200,
    )
    assert experiment.replay.prioritized


def test_absent_keys_take_the_static_presets_values_and_are_listed(write, capsys):
    experiment, static = load_experiment(write("[hyperparam]")), load_experiment("tracking-static")
    speeds = {"min_target_speed", "max_target_speed"}  # a static target has no use for them
    assert experiment.env.model_dump(exclude=speeds) == static.env.model_dump(exclude=speeds)
    algorithm = experiment.algorithm
    assert (algorithm.hidden, experiment.train.steps) == ((64, 64), static.train.steps)
    assert (algorithm.critic, algorithm.n_step, algorithm.pessimism) == ("central", 1, 1)
    assert (algorithm.normalize, algorithm.layer_norm, algorithm.wander) == (False, False, 0)
    assert (algorithm.lr_half_life, algorithm.reward_scale) == (None, 0.1)
    (notice,) = capsys.readouterr().err.splitlines()
    assert "egocentric" in notice
    assert "max_range" in notice


def test_an_older_files_movable_target_goes_at_a_steady_speed(write):
    env = load_experiment(write("[hyperparam]\nlandmark_movable = True\npf_method = True")).env
    assert (env.motion, env.min_target_speed, env.max_target_speed) == ("linear", 0.3, 0.3)
    assert (env.estimator, env.range_limit, env.range_loss) == ("particle_filter", 1500, 0)


def test_printing_a_file_as_yaml_migrates_it(write, tmp_path):
    experiment = load_experiment(write(FULL))
    (tmp_path / "new.yaml").write_text(to_yaml(experiment))
    assert load_experiment(tmp_path / "new.yaml") == experiment


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("GAMA = 0.9", "gama: unknown key. Did you mean 'gamma'"),
        ("GAMMA = 0,9", "gamma: should be a valid number"),
        ("GAMMA = 9.5", r"algorithm\.gamma: should be less than 1"),
        ("GAMMA = 0.9\ngamma = 0.8", r"line  3\]: option 'gamma'"),
        ("DNN = MAPPO", "dnn: 'MAPPO' is not a choice"),
        ("SCENARIO = spread", "SCENARIO should be tracking"),
        ("[other]", "should have one section"),
    ],
)
def test_mistakes_are_named(write, line, message):
    with pytest.raises(UserError, match=message):
        load_experiment(write(f"[hyperparam]\n{line}"))


def test_a_file_trains_and_pre_trained_continues_its_latest_run(
    write, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    path = write(FULL + "PRE_TRAINED = True")
    first = marl.train(path, ["train.steps=800", "eval.episodes=2"])
    assert "no run to continue" in capsys.readouterr().err
    second = marl.train(path, ["train.steps=1100", "eval.episodes=2"])
    assert second.path == first.path
    assert [row["learner/updates"] for row in read_metrics(first.path)] == [4, 8]


@pytest.mark.parametrize(
    ("lines", "warning"),
    [
        ("landmark_movable = True\nlandmark_vel = 0.05", "makes 50 m/s"),
        ("max_range = 900", "If you mean 900 m, write 0.9."),
        ("landmark_vel = 0.05\nmax_range = 0.9", None),  # the target does not move
    ],
)
def test_a_value_that_is_hardly_in_km_gets_a_warning(lines, warning, write, capsys):
    load_experiment(write(f"[hyperparam]\n{lines}"))
    said = capsys.readouterr().err
    assert warning in said if warning else "is read as" not in said
