from contextlib import closing

from marl.runs.metrics import MetricsLog, read_metrics


def test_columns_may_appear_late_and_a_line_cut_short_is_left_out(tmp_path):
    rows = [{"step": 10, "a": 0.1}, {"step": 20, "b, c": -2}, {"step": 30, "a": 1e-9}]
    with closing(MetricsLog(tmp_path, [])) as log:
        for row in rows:
            log.append(row)
    path = tmp_path / "metrics.csv"
    assert path.read_text().splitlines() == ['step,a,"b, c"', "10,0.1,", "20,,-2", "30,1e-09,"]
    path.write_text(path.read_text() + "4", encoding="utf-8-sig")
    assert read_metrics(tmp_path) == rows
