"""The examples of callbacks."""

import sys
from unittest.mock import Mock

from manual_text import command

import marl
from marl.runs.metrics import read_metrics


def test_the_curriculum_speeds_the_targets_up_and_then_stops(tmp_path):
    _, preset, callbacks = command("curriculum")
    short = ["env={worlds: 4, episode_steps: 5}", "log.every=40", "replay.capacity=1000"]
    result = marl.train(preset, [callbacks.replace("280", "-1e6"), *short], out=tmp_path / "run")
    assert result.stopped
    assert [row["curriculum/speed"] for row in read_metrics(result.path)] == [0.1, 0.2, 0.4]


def test_mlflow_gets_every_row_of_one_run(toy, tmp_path, monkeypatch):
    mlflow = Mock()
    mlflow.start_run.return_value.info.run_id = "abc"
    monkeypatch.setitem(sys.modules, "mlflow", mlflow)
    run = marl.train(toy, [command("to_mlflow")[-1], "train.steps=80"], out=tmp_path / "run")
    marl.resume(run.path, ["train.steps=160"], trust=True)
    assert [call.args for call in mlflow.start_run.call_args_list] == [(None,), ("abc",)]
    assert [call.args[0] for call in mlflow.log_metrics.call_args_list] == read_metrics(run.path)
