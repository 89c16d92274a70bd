"""Choosing a device, with a GPU that is only pretended."""

from unittest.mock import Mock

import pytest
import torch
from toys import toy_training

from marl.algorithms.choice import update_work
from marl.core.device import GPU_PAYS_FROM, choose_device
from marl.core.errors import UserError


@pytest.fixture
def first_operation(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", operation := Mock())
    return operation


def test_auto_takes_a_gpu_only_for_enough_work(first_operation, capsys):
    assert choose_device("auto", GPU_PAYS_FROM / 2).type == "cpu"
    assert "too little work" in capsys.readouterr().err
    assert choose_device("auto", GPU_PAYS_FROM).type == "cuda"
    assert choose_device("cuda").type == "cuda"


def test_a_gpu_that_torch_has_no_kernels_for_is_passed_over_or_refused(first_operation, capsys):
    first_operation.side_effect = RuntimeError("CUDA error: no kernel image is available\nmore")
    assert choose_device("auto", GPU_PAYS_FROM).type == "cpu"
    assert "no kernel image" in capsys.readouterr().err
    with pytest.raises(UserError, match="no kernel image"):
        choose_device("cuda")


def test_the_work_is_counted_from_the_layers_the_team_and_the_batch():
    with toy_training("env.agents=2", "algorithm.critic=central") as state:
        work = update_work(state.env.groups, {"team": state.experiment.algorithm}, worlds=8)
    actor, critic = 2 * 16 + 16 * 16, 2 * (2 + 1) * 16 + 16 * 16
    assert work == 5 * (actor + critic) * 2 * 32
