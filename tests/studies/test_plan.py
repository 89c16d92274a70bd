from pathlib import Path

import pytest

from marl.config.load import load_experiment
from marl.core.errors import UserError
from marl.studies.plan import load_sweep
from marl.studies.settings import Range

SWEEPS = Path(__file__).parents[2] / "configs" / "sweeps"
SEARCH = """
extends: tracking-static
sweep:
  random:
    samples: {samples}
    seed: {seed}
    ranges:
      algorithm.actor_lr: {{log_uniform: [1e-5, 1e-1]}}
      algorithm.n_step: {{integer: [1, 3]}}
"""


@pytest.fixture
def load(tmp_path):
    def load(text, *arguments):
        (tmp_path / "study.yaml").write_text(text, encoding="utf-8")
        return load_sweep(tmp_path / "study.yaml", arguments).runs

    return load


@pytest.mark.parametrize("path", sorted(SWEEPS.glob("*.yaml")), ids=lambda path: path.stem)
def test_every_shipped_sweep_validates(path, monkeypatch):
    monkeypatch.syspath_prepend(SWEEPS.parents[1] / "examples")
    assert len(load_sweep(path).runs) > 1


def test_each_run_has_the_settings_that_train_would_give_it():
    arguments = ["seed=1,2", "algorithm.name=masac,matd3", "train.steps=1e4"]
    runs = load_sweep("tracking-static", arguments).runs
    assert {run.name: run.experiment for run in runs} == {
        f"algorithm.name={name},seed={seed}": load_experiment(
            "tracking-static", [f"seed={seed}", f"algorithm.name={name}", "train.steps=1e4"]
        )
        for seed in (1, 2)
        for name in ("masac", "matd3")
    }


@pytest.mark.parametrize(
    ("text", "sizes"),
    [("[8,8]", [(8, 8)]), ("[8, 8], [16]", [(8, 8), (16,)]), ("[8],", [(8,)])],
)
def test_commas_inside_a_list_do_not_split_it(text, sizes):
    runs = load_sweep("tracking", [f"algorithm.hidden={text}"]).runs
    assert [run.experiment.algorithm.hidden for run in runs] == sizes


def test_the_file_then_the_variant_then_the_grid_then_the_command_line(load):
    text = """
    extends: tracking-static
    train: {steps: 10, warmup: 10}
    eval: {every: 10, episodes: 10}
    sweep:
      variants:
        plain:
        fleet: {extends: tracking-fleet, train.warmup: 20, eval: {every: 20, episodes: 20}}
      grid: {seed: [1, 2, 3], eval: {every: 30, episodes: [30, 31]}}
    """
    runs = load(text, "eval.episodes=40", "seed=7")
    assert [run.name for run in runs] == ["plain,seed=7", "fleet,seed=7"]
    assert [
        (x.name, x.env.agents, x.train.steps, x.train.warmup, x.eval.every, x.eval.episodes)
        for x in (run.experiment for run in runs)
    ] == [("study", 1, 10, 10, 30, 40), ("study", 3, 10, 20, 30, 40)]


def test_random_search_repeats_and_more_samples_only_add(load):
    few, many = (load(SEARCH.format(samples=n, seed=0)) for n in (5, 200))
    assert few == many[:5]
    assert few != load(SEARCH.format(samples=5, seed=1))
    rates = [run.experiment.algorithm.actor_lr for run in many]
    assert 1e-5 <= min(rates) < max(rates) <= 1e-1
    assert 80 < sum(rate < 1e-3 for rate in rates) < 120  # half, where uniform would give 1%
    assert {run.experiment.algorithm.n_step for run in many} == {1, 2, 3}


def test_a_typed_value_takes_a_key_out_of_the_search(load, capsys):
    runs = load(SEARCH.format(samples=30, seed=0), "algorithm.actor_lr=0.5")
    drawn = [(x.experiment.algorithm.n_step, x.experiment.algorithm.actor_lr) for x in runs]
    assert sorted(drawn) == [(1, 0.5), (2, 0.5), (3, 0.5)]
    assert "27 of 30 samples repeat" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ({"uniform": (2, 6)}, [2, 4, 6]),
        ({"log_uniform": (1, 100)}, [1, 10, 100]),
        ({"integer": (1, 3)}, [1, 2, 3]),
        ({"choice": ["a", "b", "c"]}, ["a", "b", "c"]),
    ],
)
def test_a_range_runs_from_end_to_end(kind, values):
    assert [Range(**kind).at(share) for share in (0, 0.5, 1 - 1e-12)] == values


def test_any_variants_name_gives_one_plain_folder(load):
    long = "é" * 200
    names = f"'../up': {{threads: 2}}, '-a <b>': {{threads: 3}}, {long}: , {long}x: {{threads: 4}}"
    runs = load(f"extends: tracking\nsweep: {{variants: {{{names}}}}}")
    assert [run.name for run in runs[:2]] == ["_._up,seed=1", "_a_b_,seed=1"]
    assert [run.label for run in runs] == ["../up", "-a <b>", long, f"{long}x"]
    assert max(len(run.name.encode()) for run in runs) < 255


def test_a_notice_is_given_once_for_all_runs(load, capsys):
    load("extends: tracking\nalgorithm: {name: masac, temperature: 1}", "seed=1,2", MATD3)
    assert capsys.readouterr().err.count("Dropped") == 1


MATD3 = "algorithm.name=matd3"
THOUSAND = ",".join(map(str, range(1, 1001)))


@pytest.mark.parametrize(
    ("section", "arguments", "message"),
    [
        ("", ["algorithm.gamma=0.9,7"], "With algorithm.gamma=7: algorithm.gamma: should be"),
        ("", ["algorithm.gama=0.9,0.8"], "Did you mean 'gamma'"),
        ("", ["seed"], "should look like KEY=A,B"),
        ("", ["seed="], "seed has no value"),
        ("", ["seed=1", "seed=2"], "seed is given twice"),
        ("", ["algorithm.name=masac,MASAC"], "have the same settings"),
        ("", [f"seed={THOUSAND}", f"threads={THOUSAND}"], "1,000,000 runs, and the limit is 1,000"),
        ("{grd: {}}", [], "sweep.grd: unknown key. Did you mean 'grid'"),
        ("{variants: {a: {extends: nowhere}}}", [], "With a: 'nowhere' is neither"),
        ("{variants: {a: , A: {threads: 2}}}", [], "would share a folder's name"),
        ("{variants: {off: , on: {threads: 2}}}", [], "in quotes"),
        ("{variants: {a: {1: 2}}}", [], "sweep.variants.a"),
        ("{random: {samples: 1e9, ranges: {seed: {integer: [1, 9]}}}}", [], "the limit is 1,000"),
        ("{random: {samples: 2, ranges: {seed: {integer: [9, 1]}}}}", [], "low below high"),
        ("{random: {samples: 2, ranges: {seed: {}}}}", [], "exactly one of"),
        ("{random: {samples: 2, ranges: {seed: {log_uniform: [0, 1]}}}}", [], "greater than 0"),
        ("{grid: {seed: 1}, random: {samples: 2, ranges: {seed: {choice: [1]}}}}", [], "in both"),
    ],
)
def test_mistakes_are_named(load, section, arguments, message):
    with pytest.raises(UserError, match=message):
        load(f"extends: tracking\nsweep: {section}", *arguments)


def test_a_range_is_left_out_of_the_searches_that_lack_its_key(tmp_path):
    (path := tmp_path / "a.yaml").write_text("""
    extends: tracking
    sweep:
      search:
        trials: 2
        ranges: {algorithm.tau: {uniform: [0.1, 0.2]}, algorithm.temperature: {uniform: [1, 2]}}
    """)
    masac, matd3 = load_sweep(path, ["algorithm.name=masac,matd3"]).searches
    assert list(masac.ranges) == ["algorithm.tau", "algorithm.temperature"]
    assert list(matd3.ranges) == ["algorithm.tau"]
    assert masac.seeds == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("trials", "ranges", "message"),
    [
        (9, "algorithm.gamma: {uniform: [0.9, 2]}", "allows algorithm.gamma="),
        (9, "algorithm.n_step: {uniform: [1, 5]}", "algorithm.n_step: should be a valid integer"),
        (9, "algorithm.gama: {uniform: [0.9, 1]}", "Did you mean 'gamma'"),
        (9, "algorithm.name: {choice: [masac, nobody]}", "nobody"),
        (9, "seed: {integer: [1, 9]}", "a seed is not tuned"),
        (996, "algorithm.gamma: {uniform: [0.9, 1]}", "1,001 runs"),
    ],
)
def test_a_search_is_checked_before_it_starts(load, trials, ranges, message):
    with pytest.raises(UserError, match=message):
        load(f"extends: tracking\nsweep: {{search: {{trials: {trials}, ranges: {{{ranges}}}}}}}")
