import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from marl.core.errors import RunError
from marl.runs.metrics import MetricsLog, read_metrics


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
