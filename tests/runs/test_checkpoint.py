import os

import numpy as np
import pytest
from safetensors.numpy import load_file

from marl.core import slices
from marl.core.errors import RunError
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


@pytest.mark.parametrize("dtype", [*"?bBhHiIqQefdF"])
def test_safetensors_reads_what_is_written_in_slices(dtype, path, monkeypatch):
    monkeypatch.setattr(slices, "SLICE_BYTES", 16)
    array = (np.arange(21) % 4).reshape(7, 3).astype(dtype)
    distant = slices.DistantArray(array.shape, array.dtype, lambda a, b: array[a:b])
    write_checkpoint(path, {"odd": np.ones(3, np.uint8), "part": {"distant": distant}})
    stored = load_file(path)["1"]
    assert (stored.dtype, stored.tolist()) == (array.dtype, array.tolist())
    left = read_checkpoint(path, on_disk=[("part",)])["part"]["distant"]
    assert isinstance(left, slices.DistantArray)
    np.testing.assert_array_equal(left[5:100], array[5:], strict=True)


@pytest.mark.parametrize("value", [np.array(["a"]), object(), np.ones(1, ">f4")])
def test_a_value_that_no_checkpoint_holds_is_named(value, path):
    with pytest.raises(RunError, match="cannot hold values of type"):
        write_checkpoint(path, {"value": value})
    assert read_checkpoint(path)["step"] == 2**70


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
    def fill_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_disk)
    with pytest.raises(RunError, match=r"one\.safetensors: No space left"):
        write_checkpoint(path, {"step": 1})
    assert read_checkpoint(path)["step"] == 2**70
    assert list(path.parent.iterdir()) == [path]
