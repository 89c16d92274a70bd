from pathlib import Path

import pytest
from run_contents import files

from marl.core import slices
from marl.studies import mirror
from marl.studies.mirror import LAST, Mirror, pieces


@pytest.fixture
def ends(tmp_path):
    return Mirror(tmp_path / "node"), Mirror(tmp_path / "home")


def write(end, files):
    for name, content in files.items():
        (end.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (end.folder / name).write_bytes(content)


def test_only_changes_travel_and_nothing_echoes(ends):
    node, home = ends
    write(node, {"run.json": b"{}", "checkpoints/step-1": b"1", ".lock": b"", LAST: b"one"})
    home.apply(node.changes())
    assert node.changes() == home.changes() == {}

    write(node, {"checkpoints/step-2": b"2", LAST: b"second"})
    (node.folder / "checkpoints/step-1").unlink()
    changes = node.changes()
    assert changes == {"checkpoints/step-1": None, "checkpoints/step-2": b"2", LAST: b"second"}
    home.apply(changes)
    assert Mirror(home.folder).changes() == {
        "run.json": b"{}",
        "checkpoints/step-2": b"2",
        LAST: b"second",
    }


def test_a_large_file_goes_in_pieces_and_arrives_whole_or_not_at_all(ends, monkeypatch):
    node, home = ends
    for module in (mirror, slices):
        monkeypatch.setattr(module, "SLICE_BYTES", 4)
    write(home, {LAST: b"old"})
    write(node, {LAST: b"0123456789", "newer": b"abcdefghijkl"})
    home.receive(LAST, slice(0, 4), b"lost")  # from a copy that was cut short
    changes, sent = node.changes(), []
    (node.folder / "newer").replace(node.folder / LAST)
    for piece in pieces({LAST: changes[LAST]}):
        sent.append(node.send(*piece))
        home.receive(*piece, sent[-1])
    assert sent == [b"0123", b"4567", b"89"]
    assert (home.folder / LAST).read_bytes() == b"old"
    home.apply({LAST: changes[LAST]})
    assert files(home.folder) == {home.folder / LAST: b"0123456789"}
    assert node.changes()[LAST] == 12
    node.close()


def test_last_is_never_ahead_of_the_other_files(ends, monkeypatch):
    node, home = ends
    write(node, {"config.yaml": b"", LAST: b"", "metrics.csv": b"", "run.json": b""})
    read, written, replacing = [], [], mirror.replacing
    monkeypatch.setattr(Path, "read_bytes", lambda path: read.append(path.name) or b"")
    monkeypatch.setattr(mirror, "replacing", lambda x: written.append(x.name) or replacing(x))
    home.apply(node.changes())
    assert read[0] == written[-1] == "last.safetensors"
    assert written[0] == "run.json"
