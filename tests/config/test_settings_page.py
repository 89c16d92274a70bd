import runpy
from pathlib import Path

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts/settings_page.py"))


def test_the_page_is_current():
    written = SCRIPT["PAGE"].read_text(encoding="utf-8")
    assert written == SCRIPT["page"](), "Run: .venv/bin/python scripts/settings_page.py"


def test_every_setting_is_described():
    assert [line for line in SCRIPT["page"]().splitlines() if line.endswith("|  |")] == []
