import numpy as np
import pytest

from marl.core.errors import RunError
from marl.runs import checkpoint
from marl.runs.checkpoint import DamagedCheckpointError, read_checkpoint, write_checkpoint

TREE = {
    "step": 2**70,
    "nested": {"none": None, "list": [0.1, "é"], "flags": np.array([True, False])},
    "strided": np.arange(6, dtype=np.uint64).reshape(2, 3).T,
    "scalar": np.array(1.5),
    "empty": np.zeros((3, 0), np.float32),
}


@pytest.fixture
def path(tmp_path):
    write_checkpoint(tmp_path / "one.safetensors", TREE)
    return tmp_path / "one.safetensors"


def test_a_tree_comes_back_as_it_was_whole_or_in_part(path):
    tree = read_checkpoint(path)
    np.testing.assert_equal(tree, TREE)
    for key in ("strided", "scalar", "empty"):
        assert (tree[key].dtype, tree[key].shape) == (TREE[key].dtype, TREE[key].shape)
    assert read_checkpoint(path, ["step"]) == {"step": 2**70}


def test_any_changed_byte_or_cut_is_detected(path):
    sound = path.read_bytes()
    for place in range(len(sound)):
        for damaged in (
            sound[:place],
            sound[:place] + bytes([sound[place] ^ 1]) + sound[place + 1 :],
        ):
            path.write_bytes(damaged)
            with pytest.raises(DamagedCheckpointError, match=r"one\.safetensors is damaged"):
                read_checkpoint(path)


def test_a_full_disk_is_named_and_leaves_the_previous_checkpoint(path, monkeypatch):
    def fill_disk(arrays, partial, metadata):
        partial.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(checkpoint, "save_file", fill_disk)
    with pytest.raises(RunError, match=r"one\.safetensors: No space left"):
        write_checkpoint(path, {"step": 1})
    assert read_checkpoint(path)["step"] == 2**70
    assert list(path.parent.iterdir()) == [path]
