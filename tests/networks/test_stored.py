import numpy as np
import pytest
import torch
from torch import nn
from toys import ALGORITHMS, toy_training

from marl.core.errors import RunError
from marl.networks.layers import Linear
from marl.networks.stored import StoredModule, arrays_of, load_arrays


class Before(StoredModule):
    def __init__(self):
        super().__init__()
        self.first = Linear(1, 2, 3)

    def stored(self):
        return {"layer": self.first}


class After(StoredModule):
    def __init__(self):
        super().__init__()
        self.register_buffer("visits", torch.tensor(7))
        self.renamed = Linear(1, 2, 3)

    def stored(self):
        return {"layer": self.renamed, "visits": self.visits}


def test_an_attribute_can_be_renamed_and_state_can_grow():
    before, after = Before(), After()
    load_arrays(after, arrays_of(before))
    assert torch.equal(after.renamed.weight, before.first.weight)
    assert after.visits == 7


@pytest.mark.parametrize("name", ["gone.bias", "layer.bias"])
def test_a_stored_array_that_fits_nothing_is_refused(name):
    with pytest.raises(RunError, match=name):
        load_arrays(Before(), {name: np.zeros((1, 1, 1))})


def test_a_part_that_is_not_listed_goes_under_its_attributes_name():
    module = Before()
    module.own = nn.Linear(1, 1, bias=False)
    assert list(arrays_of(module)) == ["layer.weight", "layer.bias", "own.weight"]


@pytest.mark.parametrize("name", [*ALGORITHMS, "mappo"])
def test_the_built_in_modules_name_all_that_they_store(name):
    memory = [] if name == "mahrsac" else ["algorithm.history=2"]
    with toy_training(f"algorithm.name={name}", "algorithm.normalize=true", *memory) as state:
        modules = state.learner.algorithms["team"].modules()
    for module in modules:
        attributes = {key.partition(".")[0] for key in module.state_dict()}
        if not all(attribute.isdigit() for attribute in attributes):
            listed = {id(part) for part in module.stored().values()}
            assert {id(getattr(module, attribute)) for attribute in attributes} <= listed
