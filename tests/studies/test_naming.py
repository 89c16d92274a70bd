import pytest
from reports import scored

from marl.config.load import load_experiment
from marl.studies.naming import Entry, as_variants
from marl.studies.plan import load_sweep

SPREAD = "simple_spread_v3"
MPE = f"env: {{name: pettingzoo, id: {SPREAD}}}"


def names(labelled, compare=()):
    groups = [[Entry(label, experiment, True, scored(1, 0))] for label, experiment in labelled]
    return [f"{x.task} | {x.method}" for x in as_variants(groups, compare)]


@pytest.fixture
def swept(tmp_path):
    def swept(text, *arguments, labels=True, compare=()):
        (tmp_path / "a.yaml").write_text(text)
        runs = load_sweep(tmp_path / "a.yaml", arguments).runs
        return names([(run.label * labels, run.experiment) for run in runs], compare)

    return swept


@pytest.mark.parametrize("labels", [True, False])
def test_runs_that_differ_only_in_an_option_are_different_tasks(swept, labels):
    assert swept(MPE, "env.options.N=2,3", "algorithm.name=masac,teamreg", labels=labels) == [
        f"{SPREAD}, N={n} | {method}" for n in (2, 3) for method in ("MASAC", "TeamReg")
    ]


def test_an_option_that_one_run_leaves_unset_makes_another_task(swept):
    text = MPE + "\nsweep: {variants: {a: {}, b: {env.options.N: 5}}}"
    assert swept(text) == ["a | MASAC", "b | MASAC"]
    assert swept(text, labels=False) == [f"{SPREAD} | MASAC", f"{SPREAD}, N=5 | MASAC"]


def test_compare_makes_an_option_part_of_the_method(swept):
    assert swept(MPE, "env.options.N=2,3", compare=["env.options"]) == [
        f"{SPREAD} | N=2",
        f"{SPREAD} | N=3",
    ]


@pytest.mark.parametrize(
    "key", ["worlds=4,8", "estimator=kalman_bank,least_squares", "shaping.risk_cost=0,1"]
)
def test_the_way_of_tackling_a_task_is_not_the_task(swept, key):
    assert [x.split(" | ")[0] for x in swept("extends: tracking", f"env.{key}")] == ["tracking"] * 2


def test_a_scripted_opponent_is_part_of_the_task(swept):
    first, second = swept("extends: tag", "groups.prey.policy=random,null")
    assert first.split(" | ")[0] != second.split(" | ")[0]


def test_a_variant_names_a_task_or_a_method_as_it_is_used(swept):
    tasks = "sweep: {variants: {Calm: {extends: tracking}, Tag: {extends: tag}}}"
    assert swept(tasks, "algorithm.n_step=1,5") == [
        f"{task} | n_step={n}" for task in ("Calm", "Tag") for n in (1, 5)
    ]
    methods = MPE + "\nsweep: {variants: {Ours: {algorithm.n_step: 5}, Theirs: {}}}"
    assert swept(methods, "env.options.N=2,3") == [
        f"{SPREAD}, N={n} | {method}" for method in ("Ours", "Theirs") for n in (2, 3)
    ]


def test_presets_far_apart_are_named_after_their_configs():
    presets = ["tracking-static", "tracking-fleet"]
    experiments = [load_experiment(x, ["algorithm.name=matd3"]) for x in presets]
    assert names(("", x) for x in experiments) == [f"{x} | MATD3" for x in presets]


def test_runs_that_stored_no_method_are_named_alike_on_every_task(swept):
    grid = "env.options.N=2,3", "algorithm.name=masac,matd3", "algorithm.gamma=auto,0.5"
    methods = ["MASAC", "MASAC, gamma=0.5", "MATD3", "MATD3, gamma=0.5"]
    assert [x.split(" | ")[1] for x in swept(MPE, *grid, labels=False)] == methods * 2


def test_what_each_task_tunes_for_itself_does_not_split_a_method():
    tuned = {"simple": "7e-4", "simple_spread": "4e-4"}
    runs = [
        ("", load_experiment("spread", [f"env.name={task}", *own]))
        for task, rate in tuned.items()
        for own in ([], ["algorithm.gamma=0.8", f"algorithm.actor_lr={rate}"])
    ]
    assert [x.split(" | ")[1] for x in names(runs)] == ["MADDPG", "MADDPG, gamma=0.8"] * 2
