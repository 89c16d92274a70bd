import subprocess
import sys

import pytest

from marl.algorithms.registry import ALGORITHMS
from marl.config.load import load_experiment, presets, to_yaml
from marl.config.yaml_text import dump_yaml, parse_yaml
from marl.core.errors import UserError


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides):
        path = tmp_path / "mi ensayo é.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_experiment(path, overrides)

    return load


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-3", 0.001),
        ("1E6", 1e6),
        ("1_000_000", 10**6),
        ("010", 10),
        (".5", 0.5),
        ("-2.", -2.0),
        ("yes", True),
        ("True", True),
        ("1:30", "1:30"),
        ("2026-01-01", "2026-01-01"),
        ("'1e3'", "1e3"),
    ],
)
def test_scalars_read_as_people_mean_them_and_survive_being_written(text, value):
    for read in (parse_yaml(text, "text"), parse_yaml(dump_yaml([value]), "text")[0]):
        assert (read, type(read)) == (value, type(value))


def test_a_file_as_windows_saves_it_equals_the_same_overrides(load):
    text = "\ufeffextends: Tracking\r\nalgorithm:\r\n  name: MATD3\r\n  actor_lr: 1e-4\r\nlog:\r\n"
    experiment = load(text + "train: {steps: 2e6}\r\n")
    assert (experiment.algorithm.actor_lr, experiment.train.steps) == (0.0001, 2_000_000)
    overrides = ["algorithm.name=matd3", "algorithm.actor_lr=1e-4", "train.steps=2_000_000"]
    assert experiment == load_experiment("tracking", [*overrides, "name=mi ensayo é"])


def test_extends_is_relative_to_the_file_and_later_layers_win(load, tmp_path):
    (tmp_path / "bases").mkdir()
    (tmp_path / "bases/a.yaml").write_text(
        "{extends: tracking, name: a, env: {agents: 2}, seed: 4}"
    )
    (tmp_path / "bases/b.yaml").write_text("{extends: a.yaml, env: {targets: 3}, seed: 5}")
    experiment = load("{extends: bases/b.yaml, threads: 2, seed: 6}", "seed=7")
    assert (experiment.env.agents, experiment.env.targets, experiment.threads) == (2, 3, 2)
    assert (experiment.seed, experiment.name) == (7, "mi ensayo é")


@pytest.mark.parametrize("preset", presets())
def test_every_preset_round_trips_and_takes_every_algorithm(preset, load):
    experiment = load_experiment(preset)
    assert load(to_yaml(experiment)) == experiment
    for name in ALGORITHMS.entries:
        assert load(to_yaml(experiment), f"algorithm.name={name}").algorithm.name == name


def test_another_algorithm_drops_inherited_keys_with_a_notice_but_not_typed_ones(load, capsys):
    text = "{extends: tracking, algorithm: {name: masac, temperature: 0.3, gamma: 0.5}}"
    assert load(text, "algorithm.name=maddpg").algorithm.gamma == 0.5
    assert "algorithm.temperature" in capsys.readouterr().err
    with pytest.raises(UserError, match=r"algorithm\.temperature: unknown key"):
        load(text, "algorithm.name=maddpg", "algorithm.temperature=1")


def test_a_group_inherits_the_algorithm_and_changes_what_it_names(load):
    text = """
    env: {name: tracking}
    algorithm: {name: masac, gamma: 0.5, temperature: 0.3}
    groups: {prey: {algorithm: {name: matd3, critic: local}}}
    """
    experiment = load(text)
    prey = experiment.algorithm_of("prey")
    assert (prey.name, prey.critic, prey.gamma, prey.actor_every) == ("matd3", "local", 0.5, 2)
    assert experiment.algorithm_of("predators").temperature == 0.3


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("algorithm.gama=0.9", r"algorithm\.gama: unknown key. Did you mean 'gamma'"),
        ("Seed=2", "Seed: unknown key. Did you mean 'seed'"),
        ("algorithm.gamma=9.5", r"algorithm\.gamma: should be less than 1, not 9\.5"),
        ("algorithm.gamma=.nan", r"algorithm\.gamma: should be a"),
        ("algorithm.name=masak", r"algorithm\.name: 'masak' is unknown. Did you mean 'masac'"),
        ("algorithm.hidden=[64, 0]", r"algorithm\.hidden\.1: should be greater"),
        ("algorithm={name: maddpg, noise: {sigma: -1}}", r"^algorithm\.noise\.sigma: [^\n]*-1$"),
        ("env.estimator=kalman", r"env\.estimator: .* Did you mean 'kalman_bank'"),
        ("env.name=nowhere:Sea", "Cannot import 'nowhere:Sea'"),
        ("env=3", "env: should be a section"),
        ("train.steps=1.5", r"train\.steps: should be a valid integer"),
        ("train.steps=yes", r"train\.steps: should be a number"),
        ("algorithm.hidden=[64, yes]", r"algorithm\.hidden: should be a number"),
        ("algorithm=", "algorithm: should be a section"),
        ("seed=!!bool maybe", "seed: a value does not fit its !!tag"),
        ("device=gpu", "device: 'gpu' is not a choice"),
        ("name=../up", "name: should be a folder's name"),
        ("groups.a.algorithm.tau=7", r"groups\.a\.algorithm\.tau: should be less"),
        ("groups.a.algorithm.n_step=2", r"groups\.a\.algorithm\.n_step: set it once"),
        ("seed", "should look like KEY=VALUE"),
    ],
)
def test_a_mistake_names_its_key(override, message):
    with pytest.raises(UserError, match=message):
        load_experiment("tracking", [override])


ALIASES = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nenv: {}\nseed: 2", "line 3: 'seed' is also on line 1"),
        ("env:\n\tname: tracking", "line 2"),
        ("", "should hold settings"),
        ("{extends: tracking, sweep: {}}", "marl sweep"),
        ("seed: 1", r"env\.name is missing"),
        ("extends: mi ensayo é.yaml", "extends itself"),
        ("Extends: tracking", "as `extends`, in lower case"),
        ("{extends: tracking, train.steps: 5}", "put a key under its section"),
        ("extends: trackin", "Did you mean 'tracking'"),
        ("seed: !!python/object/apply:os.getpid []", "could not determine a constructor"),
        ("# é".encode("utf-16"), "not UTF-8"),
        ("#" * 300_000, "256 KiB"),
        ("a: " + "[" * 30 + "]" * 30, "nested more than 20"),
        ("a: " + "[" * 3000 + "]" * 3000, "nested more than 20"),
        ("a: &a [*a]", "nested more than 20"),
        (ALIASES, "more than 20,000 values"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_file_is_refused_with_its_cause(load, text, message):
    with pytest.raises(UserError, match=message):
        load(text)


def test_extends_has_a_depth_limit(load, tmp_path):
    for n in range(9):
        (tmp_path / f"{n}.yaml").write_text(f"extends: {n + 1}.yaml")
    (tmp_path / "9.yaml").write_text("extends: tracking")
    assert load("extends: 1.yaml").env.name == "tracking"
    with pytest.raises(UserError, match="more than 10 deep"):
        load("extends: 0.yaml")


def test_a_bad_value_is_refused_before_torch_or_numba_loads(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "marl", "train", "tracking"]
    done = subprocess.run(
        [*command, "algorithm.gamma=9.5"], capture_output=True, text=True, cwd=tmp_path
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 2
    assert "pydantic" in imported
    assert not imported & {"torch", "numba"}
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "name", ["2024", "010", "1e3", "1.10", "no", "run #2", "#2", "a: b", "[v2]", "it's", "*x"]
)
def test_a_name_stays_as_it_was_typed(name, tmp_path):
    experiment = load_experiment("spread", [f"name={name}", f"train.init={name}"])
    assert experiment.name == experiment.train.init == name
    (tmp_path / "again.yaml").write_text(to_yaml(experiment))
    assert load_experiment(tmp_path / "again.yaml") == experiment


def test_a_name_in_a_file_is_text_and_an_option_of_that_name_is_not(tmp_path):
    text = "name: 2024.10  # a comment\nenv: {name: gymnasium, id: X-v0, options: {name: 7}}"
    (tmp_path / "mine.yaml").write_text(text)
    experiment = load_experiment(tmp_path / "mine.yaml", ["env.options.label=lap #2"])
    assert (experiment.name, experiment.env.options) == ("2024.10", {"name": 7, "label": "lap #2"})


@pytest.mark.parametrize(
    ("code", "message"),
    [("class MinMix: ...", "Did you mean 'MinMix'"), ("1 / 0", r"ZeroDivisionError.*\n.*line 1")],
)
def test_a_class_that_cannot_be_imported_says_why(code, message, tmp_path, monkeypatch):
    (tmp_path / f"own{len(code)}.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(UserError, match=message):
        load_experiment("spread", [f"algorithm.name=own{len(code)}:Minmix"])


OUTSIDE = "env: {name: gymnasium, id: a, options: {%s}}"


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("None", None),
        ("'None'", "None"),
        ("[1, None]", [1, None]),
        ("none", "none"),
        ("'inf'", "inf"),
    ],
)
def test_pythons_none_is_null_in_a_file_and_in_an_override(typed, value, tmp_path):
    (path := tmp_path / "a.yaml").write_text(OUTSIDE % f"x: {typed}")
    experiment = load_experiment(path, [f"env.options.y={typed}", "eval.group=None"])
    assert (experiment.env.options, experiment.eval.group) == ({"x": value, "y": value}, None)
    path.write_text(to_yaml(experiment))
    assert load_experiment(path) == experiment


@pytest.mark.parametrize("typed", ["(3, 4)", "(3,)", "inf", "-inf"])
def test_an_option_that_only_python_would_read_as_a_value_is_refused(typed):
    with pytest.raises(UserError, match=r"env\.options\.size: YAML reads .* as text"):
        load_experiment("pendulum", [f"env.options.size={typed}"])
