"""The order of calls round a capture, with CUDA mocked. tests/test_gpu.py runs the real thing."""

from unittest.mock import MagicMock

import torch

from marl.networks.cuda_graph import WARM_UP_CALLS, CudaGraph


def test_each_call_does_the_work_once_and_a_replay_reads_the_new_input(monkeypatch):
    cuda, seen = MagicMock(), []
    cuda.is_current_stream_capturing.return_value = False
    monkeypatch.setattr(torch, "cuda", cuda)
    graph = CudaGraph(lambda x: seen.append(x) or x)
    results = [graph(torch.tensor([float(call)])).item() for call in range(WARM_UP_CALLS + 2)]
    assert results == list(range(WARM_UP_CALLS + 2))
    assert len(seen) == WARM_UP_CALLS + 1  # the last of these was the capture
    assert cuda.CUDAGraph.return_value.replay.call_count == 2
