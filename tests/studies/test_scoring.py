import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import marl
from marl.evaluation.score import Episodes
from marl.runs.metrics import read_metrics
from marl.studies.index import add_labels
from marl.studies.scoring import errors_against_time, score_study

CONFIG = """
extends: tracking-static
env: {worlds: 4, episode_steps: 20}
algorithm: {hidden: [16], batch_size: 16}
replay: {capacity: 100}
train: {steps: 80, warmup: 40, steps_per_update: 8}
eval: {episodes: 4}
"""
RUNS = {
    "a1": ["seed=1"],
    "a2": ["seed=2", "log.every=20"],
    "b1": ["seed=1", "algorithm.name=matd3"],
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "tiny.yaml").write_text(CONFIG)
    for name, overrides in RUNS.items():
        marl.train(folder / "tiny.yaml", overrides, out=folder / "runs" / name)
    return folder / "runs"


@pytest.fixture
def report(trained, tmp_path, cli):
    """`marl report`, beside a copy of the runs. It gives the output, or else the complaint."""
    shutil.copytree(trained, tmp_path / "runs")

    def report(*arguments, status=0):
        ended = cli("report", *arguments)
        assert ended.status == status, ended.err
        return ended.err if status else ended.out

    return report


def seeds_by_name(summary):
    return {x["name"]: [run["seed"] for run in x["runs"]] for x in summary["variants"]}


def edit(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new))


def test_runs_are_grouped_by_settings_and_scored_as_eval_scores_them(report):
    summary = json.loads(report("runs", "runs/a1", "--json", "--episodes", "6"))
    assert seeds_by_name(summary) == {"algorithm.name=masac": [1, 2], "algorithm.name=matd3": [1]}
    first = summary["variants"][0]
    assert first["settings"] == {"algorithm.name": "masac"}
    alone = [marl.evaluate(f"runs/{name}", episodes=6)["metrics"] for name in ("a1", "a2")]
    returns = [metrics["return"]["mean"] for metrics in alone]
    assert [run["metrics"]["return"] for run in first["runs"]] == returns
    assert first["runs"][0]["metrics"]["error_m/median"] == alone[0]["error_m"]["median"]
    assert first["metrics"]["return"]["iqm"] == pytest.approx(sum(returns) / 2)
    assert summary["left_out"] == {}
    assert not list(Path().glob("*.html"))


def test_success_leads_and_tails_are_given(report):
    study = score_study([Path("runs/a1")], "best", 6, False, curves=False)
    assert study.headline("tracking")[:4] == ["success", "return", "error_m/median", "error_m/p95"]
    marl.evaluate("runs/a1", episodes=6, record="each.csv")
    errors = np.genfromtxt("each.csv", delimiter=",", names=True)["error_m"]
    assert study.variants[0].values("error_m/p95") == pytest.approx([np.nanpercentile(errors, 95)])


def test_a_curve_starts_with_the_policy_that_training_started_with(toy, tmp_path):
    still = "algorithm.normalize=false"  # or the warm-up would move the policy's inputs
    marl.train(toy, ["env.task=match", "train.steps=320", "seed=3", still], out=tmp_path / "run")
    [variant] = score_study([tmp_path / "run"], "best", 1, True).variants
    steps, _, [returns] = variant.curve("return")
    assert steps.tolist() == [0, 160, 320]
    assert returns[0] == returns[1] != returns[2]  # the warm-up lasts 160 steps


def test_a_searchs_trials_are_scored_only_if_their_folder_is_named(report):
    Path("runs/search").mkdir()
    Path("runs/search/search.json").touch()
    Path("runs/b1").rename("runs/search/b1")
    assert list(seeds_by_name(json.loads(report(".", "--json"))).values()) == [[1, 2]]
    assert list(seeds_by_name(json.loads(report("runs/search", "--json"))).values()) == [[1]]


def test_a_sweeps_labels_and_order_are_kept_and_its_missing_runs_named(report):
    add_labels(Path("runs"), {"b1": "B", "a2": "A", "a1": "A", "a3": "A"})
    summary = json.loads(report(".", "--json"))
    assert list(seeds_by_name(summary).items()) == [("B", [1]), ("A", [1, 2])]
    assert summary["left_out"] == {"runs/a3": "it has no checkpoint"}


def test_unfinished_repeated_and_damaged_runs_are_not_pooled_with_the_rest(report):
    shutil.copytree("runs/a1", "runs/copy")
    edit("runs/a2/config.yaml", "  steps: 80", "  steps: 800")
    Path("runs/b1/checkpoints/best.safetensors").write_bytes(b"cut short")
    summary = json.loads(report("runs", "--json"))
    assert seeds_by_name(summary) == {"train.steps=80": [1], "train.steps=800 (unfinished)": [2]}
    assert "damaged" in summary["left_out"]["runs/b1"]
    assert "repeats the settings and seed of runs/a1" in summary["left_out"]["runs/copy"]


def test_outside_code_needs_trust(report):
    edit("runs/b1/config.yaml", "name: tracking", "name: marl.envs.tracking.environment:Tracking")
    assert "add --trust" in report("runs", "--json", status=2)
    assert len(json.loads(report("runs", "--json", "--trust"))["variants"]) == 2


def test_a_page_never_replaces_a_file(report):
    Path("report.html").write_text("mine")
    assert report("runs/a1") == "report-2.html\n"
    assert Path("report-2.html").read_text(encoding="utf-8").count("<img") == 4
    assert "exists" in report("runs/a1", "--out", "report.html", status=2)
    assert Path("report.html").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["runs/a11"], "There is no run in runs/a11. Did you mean 'runs/a1'"),
        (["runs", "--episodes", "0"], "--episodes should be from 1"),
        (["runs/a1", "--metric", "sucess"], "Did you mean 'success'"),
        (["runs", "--minimize"], "--minimize needs --metric"),
        (["runs", "--compare", "env.max_curent"], "Did you mean 'env.max_current'"),
        (["runs", "--from", "bets"], "has no checkpoint 'bets'"),
    ],
)
def test_mistakes_are_named(report, arguments, message):
    assert message in report(*arguments, status=2)


def test_an_episode_that_has_ended_leaves_the_error_curve():
    misses = np.array([[1, 2, 0], [3, 4, 5], [8, 9, 7]])  # [episode, time]; the first is short
    scenes = {
        "scene/estimate": misses[:, :, None, None] * np.array([0.6, 0.8]),
        "scene/target_position": np.zeros((3, 3, 1, 2)),
        "scene/seconds": np.array([[0, 30, 0], [0, 30, 60], [0, 30, 60]]),
    }
    errors = errors_against_time(Episodes({}, scenes, steps=np.array([1, 2, 2])))
    np.testing.assert_allclose(errors, [[0, 30, 60], [3, 4, 6]])


BRIEF = ["train.steps=16", "env.worlds=4", "eval.episodes=4", "log.progress=false"]


def test_scripted_rivals_returns_rank_no_method(cli):
    for name in ("masac", "matd3"):
        marl.train("tag", [*BRIEF, f"algorithm.name={name}"], out=f"tag/{name}")
        marl.train("spread", [*BRIEF, f"algorithm.name={name}"], out=f"spread/{name}")
    assert "Ranked by return/adversary" in cli("report", "tag").err
    study = json.loads(cli("report", "tag", "spread", "--json").out)
    assert study["aggregate"]["metric"] == "learner_return"
    for variant in study["variants"]:
        own = "return/adversary" if "tag" in variant["task"] else "return"
        assert variant["metrics"]["learner_return"] == variant["metrics"][own]


def test_several_learning_groups_beside_a_script_are_ranked_together(tmp_path):
    env = ["env.name=simple_world_comm", "groups.agent.policy=random", "eval.every=16"]
    (path := tmp_path / "a.yaml").write_text("name: a")
    result = marl.train(path, [*BRIEF, *env], out=tmp_path / "run")
    row = read_metrics(result.path)[-1]
    own = (row["eval/return/leadadversary"] + 3 * row["eval/return/adversary"]) / 4
    assert result.best_score == row["eval/learner_return"] == pytest.approx(own)


def test_a_method_has_one_name_on_every_task_and_an_omission_is_told(cli):
    """Each task's config has tuning of its own, which names no method."""
    Path("a.yaml").write_text("env: {name: simple_spread}\nalgorithm: {gamma: 0.8, tau: 0.5}")
    Path("b.yaml").write_text("env: {name: simple}\nalgorithm: {gamma: 0.7, n_step: 2}")
    many = ["algorithm={gamma: 0.5, tau: 0.1, n_step: 4, batch_size: 8}"]
    methods = [[], ["algorithm.name=matd3"], ["algorithm.gamma=0.9"], many]
    for task, index in itertools.product("ab", range(len(methods))):
        marl.train(f"{task}.yaml", [*BRIEF, *methods[index]], out=f"runs/{task}{index}")
    marl.train("a.yaml", [*BRIEF, "algorithm.name=maddpg"], out="runs/alone")
    done = cli("report", "runs", "--json")
    assert list(json.loads(done.out)["aggregate"]["methods"]) == [
        "MASAC",
        "MATD3",
        "MASAC, gamma=0.9",
        "MASAC, gamma=0.5",
    ]
    assert "MADDPG is left out of the figures across tasks" in done.err
