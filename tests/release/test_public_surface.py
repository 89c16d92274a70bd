"""A program written against a release keeps working in every later one."""

from pathlib import Path

from public_surface import surface

PINNED = (Path(__file__).parent / "public.txt").read_text(encoding="utf-8").splitlines()


def test_nothing_that_was_offered_has_gone_or_changed():
    assert sorted(set(PINNED) - set(surface())) == []


def test_whatever_is_offered_is_pinned():
    new = sorted(set(surface()) - set(PINNED))
    assert new == [], "If these are meant to last, add them to tests/release/public.txt."
