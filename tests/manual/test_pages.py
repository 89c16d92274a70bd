"""The manual's links lead somewhere, and its walk-throughs run as they are printed."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from manual_text import ROOT, blocks

from marl.runs.folder import Run

PAGES = {
    path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}
SHORT = {"train": ["train.steps=1e5", "eval.episodes=8"], "eval": ["--episodes", "8"]}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", PAGES[page], re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|\$\$.*?\$\$|`[^`\n]*`", "", PAGES[page], flags=re.DOTALL)
    broken = []
    for file, anchor in re.findall(r'(?:\]\(|src=")(?!http)([^)"#]*)#?([^)"]*)', prose):
        target = (page.parent / file).resolve() if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [x.name for x in ROOT.glob("docs/*.md") if x.name not in PAGES[ROOT / "README.md"]] == []


@pytest.mark.slow
def test_the_tutorial_ends_in_a_flight(cli):
    Path("mine.yaml").write_text(blocks("tutorial.md", "yaml")[0])
    for program, *arguments in map(shlex.split, "".join(blocks("tutorial.md", "sh")).splitlines()):
        if program == "marl":
            done = cli(*arguments, *SHORT.get(arguments[0], ()))
            assert done.status == 0, done.err
        elif program == "python":
            flight = runpy.run_path(ROOT / arguments[0])
    assert flight["command"].status == "tracking"
    assert flight["error"] < 5
    assert Path("flight.png").exists()


@pytest.mark.slow
def test_the_python_example_trains_resumes_and_acts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(blocks("running.md", "python")[0], names)
    assert Run(tmp_path / "second").finished(40_000)
    assert names["actions"].shape == (1, 1, 1)
