"""Cross-play, and naming a rival's checkpoint, against `marl eval` of the same players."""

import json
import shutil
from pathlib import Path

import pytest

import marl
from marl.runs.folder import Run

BRIEF = [
    "env.worlds=8",
    "algorithm={name: maddpg, hidden: [16], batch_size: 16}",
    "train={steps: 800, warmup: 100, steps_per_update: 20}",
    "eval={every: 400, episodes: 4}",
    "checkpoint.every=400",
    "log.progress=false",
]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contest")
    for name, scenario, keys in [
        ("a", "simple_tag", ["seed=1"]),
        ("b@<i>", "simple_tag", ["seed=2"]),
        ("hunters", "simple_tag", ["groups.agent.policy=runner", "env.episode_steps=20"]),
        ("crypto", "simple_crypto", ["env.episode_steps=2", "eval.episodes=64"]),
    ]:
        (config := folder / "task.yaml").write_text(f"env: {{name: {scenario}}}")
        marl.train(config, [*BRIEF, *keys], out=folder / "logs" / name)
    return folder / "logs"


@pytest.fixture
def logs(trained, cli):
    return shutil.copytree(trained, "logs")


def cells(cli, *arguments):
    done = cli("crossplay", *arguments, "--episodes", 5, "--json")
    return {tuple(x["players"].values()): x["metrics"] for x in json.loads(done.out)["cells"]}


def test_a_rival_is_named_with_its_checkpoint(logs, cli):
    def played(*policies):
        return marl.evaluate("logs/a", checkpoint="last", policies=policies, episodes=5)

    early = played("agent=logs/a@400")
    assert early["players"] == {"adversary": "logs/a@last", "agent": "logs/a@400"}
    assert played("agent=logs/a@last")["metrics"] == played()["metrics"] != early["metrics"]
    assert played("logs/a@400") == marl.evaluate("logs/a@400", episodes=5)
    assert played("logs/a@400") == marl.evaluate("logs/a", checkpoint=400, episodes=5)
    assert played("agent=logs/b@<i>")["players"]["agent"] == "logs/b@<i>@best"
    shown = cli("eval", "logs/a", "--from", "last", "groups.agent.policy=logs/a").out
    assert "adversary: logs/a@last\nagent: logs/a@best\n" in shown


def test_training_takes_a_named_checkpoint_as_its_rival_and_its_start(logs):
    keys = ["groups.agent.policy=logs/a@400", "train.steps=8", "algorithm.normalize=true"]
    result = marl.train("logs/a/config.yaml", keys, out="new", init="logs/a@400")
    old, new = Run(Path("logs/a")).read(400), Run(result.path).read("last")
    for group in ("agent", "adversary"):
        weights = [tree["policies"][group]["weights"]["layers.0.weight"] for tree in (old, new)]
        assert (weights[0] == weights[1]).all()


def test_every_side_meets_every_other_and_scores_as_in_eval(logs, cli):
    found = cells(cli, "logs/a", "logs/b@<i>@400", "--from", "last")
    runs = ["logs/a@last", "logs/b@<i>@400"]
    hunters, prey = ([*runs, x, "pendulum", "random"] for x in ("rusher", "runner"))
    assert set(found) == {(x, y) for x in hunters for y in prey}
    for (hunter, hunted), metrics in found.items():
        policies = [f"adversary={hunter}", f"agent={hunted}"]
        assert metrics == marl.evaluate("logs/a", policies=policies, episodes=5)["metrics"]


def test_a_run_enters_only_with_what_it_learned_and_another_world_is_told(logs, cli):
    found = cells(cli, "logs/a", "logs/hunters")
    assert ("logs/hunters", "logs/a") in found
    assert all(prey != "logs/hunters" for _, prey in found)
    done = cli("crossplay", "logs/a", "logs/hunters", "--episodes", 2)
    assert "logs/hunters trained with another env.episode_steps than logs/a" in done.err


def test_allies_stay_together(logs, cli):
    found = cells(cli, "logs/crypto", "logs/crypto@400")
    entrants = "logs/crypto", "logs/crypto@400", "heuristic", "random"
    assert set(found) == {(eve, pair, pair) for eve in entrants for pair in entrants}


def test_a_fixed_group_beside_a_contest_stays_while_the_runs_meet(cli):
    Path("tug.yaml").write_text("env: {name: 'small_games:Tug'}\ngroups: {ally: {policy: random}}")
    for seed, name in enumerate(["one", "random"]):
        marl.train("tug.yaml", [*BRIEF, f"seed={seed}"], out=name)
    found = cells(cli, "one", "random", "--trust")
    entrants = "one", "./random", "random"
    assert set(found) == {(left, right, "random") for left in entrants for right in entrants}
    alone = marl.evaluate("one", episodes=5, trust=True)["metrics"]
    assert found["one", "one", "random"]["learner_return"] == alone["learner_return"]
    assert cli("crossplay", "one", "--trust").out.count("The return of") == 2


def test_a_step_names_the_snapshot_that_its_worlds_rounded_it_up_to(logs):
    assert marl.evaluate("logs/a@393", episodes=1)["step"] == 400
    with pytest.raises(marl.UserError, match="no checkpoint '392'"):
        marl.evaluate("logs/a@392")


def test_the_tables_give_each_row_its_mean_and_its_worst(logs, cli):
    found = cells(cli, "logs/a", "logs/b@<i>")
    done = cli("crossplay", "logs/a", "logs/b@<i>", "--episodes", 5, "--out", "x.html")
    row = [x["return/agent"]["mean"] for (_, prey), x in found.items() if prey == "logs/a"]
    line = done.out.split("The return of agent")[1].splitlines()[2]
    shown = [float(x.replace("−", "-")) for x in line.split()[-2:]]
    assert line.startswith("logs/a ")
    assert shown == pytest.approx([sum(row) / len(row), min(row)], abs=0.5)
    page = Path("x.html").read_text()
    assert "logs/b@&lt;i&gt;" in page
    assert "<i>" not in page


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("crossplay logs/a@7", "has no checkpoint '7'"),
        ("crossplay logs/a logs/crypto", "logs/crypto learned none of the groups"),
        ("crossplay logs/nothing", "There is no run in logs/nothing"),
        ("eval logs/a --policy agent=logs/a@first", "has no checkpoint 'first'"),
        ("eval logs/a@last --from best", "leave out --from"),
    ],
)
def test_a_mistake_is_named(logs, cli, command, message):
    done = cli(*command.split())
    assert done.status == 2
    assert message in done.err


def test_one_group_has_nobody_to_play(cli, toy):
    cli("train", toy, "--out", "run")
    assert "needs two groups" in cli("crossplay", "run", "--trust").err
