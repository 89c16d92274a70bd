import runpy
from pathlib import Path

from marl.algorithms.registry import ALGORITHMS
from marl.config.experiment import Experiment
from marl.envs.registry import ENVIRONMENTS

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts/settings_page.py"))


def test_the_page_is_current():
    written = SCRIPT["PAGE"].read_text(encoding="utf-8")
    assert written == SCRIPT["page"](), "Run: .venv/bin/python scripts/settings_page.py"


def test_every_setting_is_described():
    models = [x.settings(name) for x in (ALGORITHMS, ENVIRONMENTS) for name in x.entries]
    fields = [field for model in [Experiment, *models] for field in SCRIPT["fields"](model, "")]
    assert [field.key for field in fields if not field.text] == []
