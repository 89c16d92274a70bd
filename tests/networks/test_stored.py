import numpy as np
import pytest
import torch
from torch import nn

from marl.core.errors import RunError
from marl.networks.layers import Linear
from marl.networks.stored import arrays_of, load_arrays


def network():
    return nn.ModuleDict({"layer": Linear(1, 2, 3)})


def test_state_can_grow():
    before, after = network(), network()
    after.visits = nn.Buffer(torch.tensor(7))
    load_arrays(after, arrays_of(before))
    assert torch.equal(after.layer.weight, before.layer.weight)
    assert after.visits == 7


@pytest.mark.parametrize("name", ["gone.bias", "layer.bias"])
def test_a_stored_array_that_fits_nothing_is_refused(name):
    with pytest.raises(RunError, match=name):
        load_arrays(network(), {name: np.zeros((1, 1, 1))})
