import sys

import pytest

from marl.training import progress


@pytest.fixture
def show(capsys, monkeypatch):
    def show(terminal, shown=True, step=1000):
        monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
        monkeypatch.setattr(progress, "LINE_SECONDS", 0)
        view = progress.Progress(0, 2000, shown)
        view.show_scores({"return": 310.04, "lost": 0.0})
        view.move_to(step)
        view.close()
        return capsys.readouterr().err

    return show


def test_a_terminal_gets_a_bar_with_the_scores_on_a_line_of_their_own(show):
    lines = show(terminal=True).splitlines()
    assert any(line.startswith(" 50%|") and line.endswith("left") for line in lines)
    assert "return 310, lost 0" in lines


def test_anything_else_gets_plain_lines_or_nothing(show):
    (line,) = show(terminal=False).splitlines()
    assert line.startswith("step 1,000 of 2,000, ")
    assert line.endswith(" left, return 310, lost 0")
    assert show(terminal=False, shown=False) == ""
    assert show(terminal=False, step=0) == "step 0 of 2,000, return 310, lost 0\n"
