import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml
from PIL import Image
from run_contents import files

from marl.envs.registry import ENVIRONMENTS


@pytest.fixture
def run(cli, toy):
    assert cli("train", toy, "--out", "run").status == 0
    return Path("run")


def test_the_summary_gives_commands_that_work(cli, toy):
    done = cli("train", toy, "name=a run", "log.progress=true")
    (folder,) = Path("logs/a run").glob("*-seed1")
    assert "Training in" in done.err
    commands = [shlex.split(line) for line in done.out.splitlines() if line.startswith("  marl")]
    assert [words[1:3] for words in commands] == [
        [x, str(folder)] for x in ("eval", "render", "resume")
    ]
    assert [cli(*words[1:]).status for words in commands] == [0, 0, 0]


def test_eval_prints_one_object_and_neither_it_nor_render_changes_a_file(cli, run):
    assert cli("render", run, "--trust").out == "run/media/step-480-seed0.gif\n"
    before = files(run)
    result = json.loads(
        cli("eval", run, "--from", "last", "--episodes", 3, "--json", "--trust").out
    )
    assert (result["episodes"], result["step"]) == (3, 480)
    summary = {"mean": 5, "median": 5, "p5": 5, "p95": 5, "ci95": [5, 5], "count": 3}
    assert result["metrics"]["return"] == summary
    assert cli("render", run, "--trust").out == "run/media/step-480-seed0-2.gif\n"
    assert before.items() < files(run).items()


@pytest.mark.parametrize(("fps", "milliseconds"), [(20, 50), (4, 250)])
def test_a_gif_has_every_frame_its_delay_and_loops(cli, toy, fps, milliseconds):
    cli("render", toy, "--policy", "random", "--episodes", 2, "--fps", fps, "--out", "a.gif")
    with Image.open("a.gif") as gif:
        assert (gif.n_frames, gif.info["duration"], gif.info["loop"]) == (12, milliseconds, 0)
        gif.seek(3)
        assert gif.convert("RGB").getpixel((0, 0)) == (120, 120, 120)


def test_list_config_and_version(cli):
    words = cli("list").out.split()
    assert {"tracking-static", "mahrsac", "orbit", "random"} <= set(words)
    assert "  gamma: 0.5\n" in cli("config", "tracking", "algorithm.gamma=.5").out
    assert cli("--version").out.startswith("marl 0.")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train trackin", "Did you mean 'tracking'"),
        ("train missing.yaml", "'missing.yaml' is neither"),
        ("train toy.yaml --out run", "holds a run"),
        ("train toy.yaml --out .", "is not empty"),
        ("train toy.yaml --out toy.yaml/run", "Cannot write in"),
        ("train toy.yaml --init rum", "Did you mean 'run'"),
        ("train toy.yaml replay.capacity=1e14", "GiB"),
        ("train ~nobody-of-that-name/a.yaml", "is neither a config file nor a preset"),
        ("train tracking env.worlds=1e18", "env.worlds: 1,000,000,000,000,000,000 worlds need"),
        ("train spread env.worlds=1e10", "env.worlds: 10,000,000,000 worlds need"),
        ("train pendulum env.worlds=1e7", "env.worlds: should be less than or equal to 10000"),
        ("train toy.yaml groups.teem.policy=random", "Did you mean 'team'"),
        ("train toy.yaml groups.team.policy=random", "nothing would learn"),
        ("train toy.yaml eval.group=x", "eval.group: there is no group"),
        pytest.param(
            "train toy.yaml device=cuda",
            "needs a GPU",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU"),
        ),
        ("resume rum", "There is no run in rum"),
        ("resume run", "would import 'toys:Toy'"),
        ("eval run", "add --trust"),
        ("eval rum", "Did you mean 'run'"),
        ("eval run --trust --from 7", "It has: best, last, 160, 320, 480"),
        ("eval run --trust --episodes 0", "--episodes should be from 1"),
        ("eval run --trust --seed -1", "--seed should be 0 or more"),
        ("eval run --trust --policy randon", "Did you mean 'random'"),
        ("eval run --trust --policy teem=random", "Did you mean 'team'"),
        ("eval run --trust --record run/metrics.csv", "exists"),
        ("eval run --trust --record a.txt", "should end in .csv or .npz"),
        ("eval run --trust --env tracking-static", "does not fit"),
        ("eval run --trust seed=5", "with --seed"),
        ("eval run --trust groups.team.policy=randon", "Did you mean 'random'"),
        ("eval run/checkpoints/step-160.safetensors", "run --from 160"),
        ("train toy.yaml gamma=0.9", "Did you mean 'algorithm.gamma'"),
        ("train toy.yaml algorithm.hidden=128", "a list in brackets"),
        ("train toy.yaml log.windows.retrun=5", "Did you mean 'return'"),
        ("eval toy.yaml", "Nothing drives 'team'"),
        ("render run --trust --out nowhere/a.gif", "no folder nowhere"),
        ("render run --trust --episodes 400", "up to 2,000 frames"),
        ("render run --trust env.length=1e9", "up to 2,000 frames"),
    ],
)
def test_a_mistake_gets_a_short_message_and_status_2_and_writes_nothing(
    cli, run, arguments, message
):
    before = files(Path()), sorted(Path().rglob("*"))
    done = cli(*arguments.split())
    assert (done.status, done.out) == (2, "")
    assert message in done.err
    assert (files(Path()), sorted(Path().rglob("*"))) == before


def test_a_strangers_run_imports_nothing_without_trust(cli, run, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("stranger.py").write_text("open('imported', 'w').close()")
    for named in (
        "algorithm: {name: 'stranger:A'}",
        "groups: {g: {algorithm: {name: 'stranger:A'}}}",
        "env: {name: 'stranger:A'}",
        "env: {name: gymnasium, id: 'stranger:A-v0'}",
        "env: {name: pettingzoo, id: stranger}",
    ):
        config = {"name": "a", "env": {"name": "tracking"}} | yaml.safe_load(named)
        (run / "config.yaml").write_text(yaml.dump(config))
        for command in ("eval", "render", "resume", "play", "export", "report"):
            assert "add --trust" in cli(command, run).err
        assert cli("train", "toy.yaml", "--resume", "--out", run).status == 2
        assert cli("eval", "toy.yaml", "--policy", run).status == 0
    assert not Path("imported").exists()


def test_a_run_from_a_newer_format_is_refused_as_such(cli, run):
    (run / "run.json").write_text('{"format": 4}')
    for path in [run / "config.yaml", *run.glob("checkpoints/*")]:
        path.write_text("something: new")
    shutil.copytree(run, "study/seed=1")
    Path("study/sweep.json").write_text('{"runs": {}}')
    for command in (
        *(f"{verb} run" for verb in ("eval", "render", "resume", "export", "report")),
        "eval toy.yaml --policy run",
        "train toy.yaml --init run",
        "train toy.yaml --resume --out run",
        "sweep toy.yaml --out study",
    ):
        done = cli(*command.split())
        assert done.status == 2
        assert "has format 4, and this marl reads up to 3" in done.err


@pytest.mark.parametrize(("typed", "status"), [("1e1", 0), ("1_0", 0), ("1.5", 2), ("nan", 2)])
def test_a_flag_takes_a_whole_number_as_a_setting_does(typed, status, cli, toy):
    done = cli("eval", toy, "--policy", "random", "--episodes", typed, "--seed", "1e2")
    assert done.status == status
    assert done.out.startswith("10 episodes") or "not a whole number" in done.err


@pytest.mark.parametrize("command", [["eval", "a.yaml"], ["eval", "spread", "--env", "a.yaml"]])
def test_overrides_can_mend_a_config_before_it_is_checked(cli, command):
    Path("a.yaml").write_text("env: {name: simple_spread, agents: 0}")
    assert cli(*command, "--policy", "random", "--episodes", 2).status == 2
    assert cli(*command, "env.agents=2", "--policy", "random", "--episodes", 2).status == 0


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere files' names are always Unicode")
def test_a_name_outside_ascii_in_an_ascii_locale(tmp_path):
    (tmp_path / "a.yaml").write_bytes("extends: spread\nname: Zoë".encode())
    locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    shown, trained = (
        subprocess.run(
            [sys.executable, "-m", "marl", verb, "a.yaml", "train.steps=1"],
            cwd=tmp_path,
            env=locale,
            capture_output=True,
        )
        for verb in ("config", "train")
    )
    assert shown.stdout.startswith("name: Zoë\n".encode())
    assert (trained.returncode, b"PYTHONUTF8=1" in trained.stderr) == (2, True)


def test_each_environments_script_has_its_own_description(cli):
    listed = cli("list").out
    for name in ENVIRONMENTS.entries:
        assert all(x in listed for x in ENVIRONMENTS.settings(name).scripted_policies.values())
