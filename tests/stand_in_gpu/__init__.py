"""A stand-in for a GPU, so that the CUDA path is run on machines that have none.

    with installed() as gpu:
        torch.ones(3, device="cuda").sum().item()
    assert (gpu.launches.total(), gpu.waits.total()) == (2, 1)

The CPU does the arithmetic. The stand-in knows which tensors are meant to be on the GPU, and holds
torch to CUDA's rules for them. It knows nothing of speed, rounding, streams or a second GPU.
"""

from contextlib import contextmanager, nullcontext
from unittest.mock import patch

import torch

from stand_in_gpu.card import Card
from stand_in_gpu.graph import Graph
from stand_in_gpu.kernels import Kernels
from stand_in_gpu.placement import Placement


class Stream:
    """Work is finished as it is launched, so no stream is ever behind another."""

    def wait_stream(self, other):
        pass


@contextmanager
def installed(memory=None):
    """A GPU with so many bytes, or with no limit. Torch is as it was afterwards."""
    card = Card(memory)
    cuda = {
        "is_available": lambda: True,
        "current_device": lambda: 0,
        "device_count": lambda: 1,
        "mem_get_info": lambda device=None: (card.free(), card.memory),
        "synchronize": lambda device=None: card.wait("synchronize"),
        "manual_seed": card.generator.manual_seed,
        "manual_seed_all": card.generator.manual_seed,
        "get_rng_state": lambda device=None: card.idle_generator().get_state(),
        "set_rng_state": lambda state, device=None: card.idle_generator().set_state(state),
        "Stream": Stream,
        "current_stream": Stream,
        "stream": nullcontext,
        "CUDAGraph": lambda: Graph(card),
        "graph": Graph.capturing,
        "is_current_stream_capturing": lambda: card.capture is not None,
    }
    with patch.multiple(torch.cuda, **cuda), Placement(card), Kernels(card):
        yield card
