"""A program written against a release keeps working in every later one.

`public.txt` is what the first release offered, and `added.txt` what has been offered since.
"""

import ast
from pathlib import Path

import pytest
from public_surface import surface

RELEASED, ADDED = (
    (Path(__file__).parent / name).read_text(encoding="utf-8").splitlines()
    for name in ("public.txt", "added.txt")
)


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


def test_nothing_that_was_offered_has_gone_or_changed():
    offered = set(surface())
    changed = {*RELEASED, *ADDED} - offered
    assert sorted(old for old in changed if not any(still_serves(old, x) for x in offered)) == []


def test_whatever_is_offered_is_pinned():
    new = sorted(set(surface()) - {*RELEASED, *ADDED})
    assert new == [], "If these are meant to last, add them to tests/release/added.txt."
