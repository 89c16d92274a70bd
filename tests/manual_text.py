"""The code that the manual's pages and examples print."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


def command(example):
    """The arguments of the `marl` command in an example's docstring."""
    text = (EXAMPLES / f"{example}.py").read_text(encoding="utf-8").replace("\\\n", "")
    return shlex.split(re.search(r"PYTHONPATH=examples marl (.*)", text)[1])
