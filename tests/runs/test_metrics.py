import shutil
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator as Board

from marl.core import files
from marl.core.errors import RunError
from marl.runs.events import read_events
from marl.runs.metrics import MetricsLog, read_metrics, recover_metrics


def test_columns_may_appear_late_and_a_line_cut_short_is_left_out(tmp_path):
    rows = [{"step": 10, "a": 0.1}, {"step": 20, "b, c": -2}, {"step": 30, "a": 1e-9}]
    log = MetricsLog(tmp_path, [])
    for row in rows:
        log.append(row)
    path = tmp_path / "metrics.csv"
    assert path.read_text().splitlines() == ['step,a,"b, c"', "10,0.1,", "20,,-2", "30,1e-09,"]
    path.write_text(path.read_text() + ",,\n4", encoding="utf-8-sig")
    assert read_metrics(tmp_path) == rows
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("a")
    assert [(x.step, x.value) for x in events] == [
        (10, pytest.approx(0.1)),
        (30, pytest.approx(1e-9)),
    ]


@pytest.mark.parametrize(
    "content",
    [b"step;a\n1;2\n", b"step,\xe9\n", b"step\n" + bytes(10**6) + b"\n"],
    ids=["semicolons", "latin-1", "zeros"],
)
def test_a_damaged_table_is_named(content, tmp_path):
    (tmp_path / "metrics.csv").write_bytes(content)
    with pytest.raises(RunError, match=r"metrics\.csv is damaged"):
        read_metrics(tmp_path)


def rows_to(last):
    return [{"step": step, "a": step / 4} for step in range(10, last + 1, 10)]


def shown(board):
    return [event.step for event in board.Reload().Tensors("a")]


HARMS = {
    "emptied": lambda run: (run / "metrics.csv").write_text(""),
    "moved": lambda run: (run / "metrics.csv").rename(run / "mine.csv"),
    "cut": lambda run: (run / "metrics.csv").write_text("step,a\n10,2.5\n2"),
    "semicolons": lambda run: (run / "metrics.csv").write_text("step;a\n10;2,5\n"),
    "no events": lambda run: shutil.rmtree(run / "tensorboard"),
}


@pytest.mark.parametrize("resumed", [False, True])
@pytest.mark.parametrize("harm", HARMS)
def test_either_copy_restores_the_other(harm, resumed, tmp_path):
    log = MetricsLog(tmp_path, rows_to(30))
    HARMS[harm](tmp_path)
    if resumed:
        log.close()
        log = MetricsLog(tmp_path, recover_metrics(tmp_path))
    log.append(rows_to(40)[-1])
    log.close()
    assert read_metrics(tmp_path) == rows_to(40)
    assert shown(Board(str(tmp_path / "tensorboard"))) == [10, 20, 30, 40]


def test_a_tensorboard_that_is_open_follows_a_resume_that_goes_back(tmp_path):
    MetricsLog(tmp_path, rows_to(40)).close()
    board, older = Board(str(tmp_path / "tensorboard")), set(tmp_path.glob("tensorboard/*"))
    assert shown(board) == [10, 20, 30, 40]
    log = MetricsLog(tmp_path, rows_to(20))
    log.append({"step": 25, "a": 0})
    log.close()
    assert shown(board) == shown(Board(str(tmp_path / "tensorboard"))) == [10, 20, 25]
    assert [row["step"] for row in recover_metrics(tmp_path)] == [10, 20, 25]
    assert older < set(tmp_path.glob("tensorboard/*"))


def test_events_are_read_up_to_their_damage(tmp_path):
    MetricsLog(tmp_path, rows_to(30)).close()
    (path,) = tmp_path.glob("tensorboard/*")
    path.write_bytes(path.read_bytes()[:-6] + bytes(6))
    assert read_events(path.parent) == rows_to(20)


def test_a_table_that_windows_holds_open_is_filled_in_later(tmp_path, monkeypatch, capsys):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    log = MetricsLog(tmp_path, rows_to(10))
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", refuse)
        patch.setattr(files, "RENAME_TRIES", 2)
        log.append({"step": 20, "b": 1})
        log.append({"step": 30, "b": 2})
    log.append({"step": 40, "b": 3})
    log.close()
    assert [row["step"] for row in read_metrics(tmp_path)] == [10, 20, 30, 40]
    assert capsys.readouterr().err.count("Training goes on") == 1
