"""A program that follows the released manual keeps working, or the changelog says what to change.

`names.txt` holds the names in that manual. Defaults are free to change.
"""

import ast
import re
from pathlib import Path

import pytest
from public_surface import surface

RELEASED = (Path(__file__).parent / "names.txt").read_text(encoding="utf-8").splitlines()
CHANGELOG = (Path(__file__).parents[2] / "CHANGELOG.md").read_text(encoding="utf-8")


def parameters(line):
    """A signature's positional parameters, and those given by name, each with its default."""
    arguments = ast.parse(f"def f({line.partition('(')[2]}: pass").body[0].args
    defaults = [None] * (len(arguments.args) - len(arguments.defaults)) + arguments.defaults
    return (
        [(x.arg, default and ast.unparse(default)) for x, default in zip(*pairs, strict=True)]
        for pairs in ((arguments.args, defaults), (arguments.kwonlyargs, arguments.kw_defaults))
    )


def still_serves(old, new):
    """Whether every call of the old signature suits the new, which may add optional parameters."""
    if "(" not in old or old.partition("(")[0] != new.partition("(")[0] or "**" in old:
        return old == new
    (ordered, named), (now_ordered, now_named) = parameters(old), parameters(new)
    added = {*now_ordered, *now_named} - {*ordered, *named}
    kept = now_ordered[: len(ordered)] == ordered and set(named) <= set(now_named)
    return kept and all(default is not None for _, default in added)


@pytest.mark.parametrize(
    ("new", "serves"),
    [
        ("f(a, b=1, d=2, *, c=None, e=3)", True),
        ("f(a, b=2, *, c=None)", False),
        ("f(a, d=2, b=1, *, c=None)", False),
        ("f(a, b=1, *, c=None, e)", False),
        ("f(a, b=1)", False),
    ],
)
def test_a_signature_may_only_gain_optional_parameters(new, serves):
    assert still_serves("f(a, b=1, *, c=None)", new) == serves


def test_each_name_in_the_manual_still_works_or_has_an_upgrade_step():
    offered = set(surface())
    gone = [old for old in {*RELEASED} - offered if not any(still_serves(old, x) for x in offered)]
    removals = re.findall(r"^- `(\S+)` is removed", CHANGELOG, re.MULTILINE)
    assert sorted(old for old in gone if old.split()[-1] not in removals) == []
