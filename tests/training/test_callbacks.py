import hashlib
import json
from pathlib import Path

import pytest
import toys
from run_contents import checkpoint, outcome

import marl
from marl.runs.metrics import read_metrics


class Curriculum(marl.Callback):
    """Lengthens the episodes at every other row, and may stop the run once."""

    def __init__(self, stop_at=None):
        self.rows, self.stop_at, self.calls = 0, stop_at, []

    def on_start(self, training):
        self.calls.append(("start", training.step))

    def on_log(self, training, row):
        self.rows += 1
        row["mine/rows"] = self.rows
        if self.rows % 2 == 0:
            training.change_env(length=5 + self.rows)
        if training.step == self.stop_at:
            training.stop()

    def on_end(self, training):
        self.calls.append(("end", training.step))

    def state(self):
        return {"rows": self.rows}

    def load_state(self, state):
        self.rows = state["rows"]


def test_a_callback_logs_changes_the_worlds_stops_and_resumes_exactly(toy, tmp_path):
    overrides, first, second = ["log.window=8"], Curriculum(stop_at=240), Curriculum()
    whole = marl.train(toy, overrides, out=tmp_path / "whole", callbacks=[Curriculum()]).path
    stopped = marl.train(toy, overrides, out=tmp_path / "run", callbacks=[first])
    assert (stopped.step, stopped.finished, stopped.stopped) == (240, False, True)
    assert marl.resume(stopped.path, trust=True, callbacks=[second]).finished
    assert first.calls + second.calls == [("start", 0), ("end", 240), ("start", 240), ("end", 480)]
    assert outcome(stopped.path) == outcome(whole)
    rows = read_metrics(whole)
    assert [row["mine/rows"] for row in rows] == [1, 2, 3, 4, 5, 6]
    assert [row["train/length"] for row in rows] == [5, 5, 7, 7, 9, 9]
    assert {row["eval/length"] for row in rows if "eval/length" in row} == {5}


class Faulty(marl.Callback):
    def __init__(self, agents=None):
        self.agents = agents

    def on_log(self, training, row):
        training.change_env(agents=self.agents) if self.agents else row.pop("no such figure")


@pytest.fixture
def named(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(Path(__file__).read_text())
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.usefixtures("named")
def test_a_config_names_callbacks_and_the_record_holds_their_code(cli, toy):
    done = cli("train", toy, "callbacks=[{name: 'mine:Curriculum', stop_at: 80}]", "--out", "run")
    assert done.out.startswith("Stopped by a callback, and saved, at step 80")
    files = {"mine": __file__, "toys": toys.__file__}
    digests = {name: hashlib.sha256(Path(x).read_bytes()).hexdigest() for name, x in files.items()}
    assert json.loads(Path("run/run.json").read_text())["code"] == digests
    assert cli("resume", "run", "callbacks=[]", "--trust").out.startswith("Finished")


@pytest.mark.usefixtures("named")
def test_a_strangers_callback_needs_trust(cli):
    entry = "callbacks=mine:Curriculum"
    cli("train", "pendulum", "train.steps=1", "eval.episodes=1", entry, "--out", "run")
    assert "would import 'mine:Curriculum'" in cli("resume", "run").err


@pytest.mark.usefixtures("named")
@pytest.mark.parametrize(
    ("entry", "status", "message", "step"),
    [
        ("wanbd", 2, "should be wandb, or", None),
        ("{name: 'mine:Curriculum', stop: 1}", 2, "unexpected keyword argument 'stop'", None),
        ("mine:Path", 2, "should be an instance of a marl.Callback", None),
        ("mine:Faulty", 1, "The callback Faulty raised KeyError", 80),
        ("{name: 'mine:Faulty', agents: 3}", 2, "would change the worlds' number or spaces", 80),
    ],
)
def test_a_faulty_callback_is_named_and_loses_nothing(entry, status, message, step, cli, toy):
    done = cli("train", toy, f"callbacks=[{entry}]", "--out", "run")
    assert (done.status, message in done.err) == (status, True), done.err
    assert checkpoint(Path("run"))["step"] == step if step else not Path("run").exists()


@pytest.mark.slow
def test_weights_and_biases_gets_every_row_of_one_run_offline(toy, tmp_path, monkeypatch):
    import wandb

    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / name))
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    run = marl.train(toy, ["callbacks=wandb", "train.steps=240"], out=tmp_path / "run").path
    marl.resume(run, ["train.steps=480"], trust=True)
    wandb.teardown()
    first, second = sorted(run.glob("wandb/offline-run-*/run-*.wandb"))
    assert first.name == second.name
    for file, row in ((first, 2), (second, 5)):
        loss = read_metrics(run)[row]["learner/critic_loss"]
        assert repr(loss)[:12].encode() in file.read_bytes()
