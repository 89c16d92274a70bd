"""Choosing a device, with the stand-in for a GPU."""

from unittest.mock import Mock

import pytest
import stand_in_gpu
import torch
from toys import toy_training

from marl.algorithms.choice import update_work
from marl.core.device import GPU_PAYS_FROM, choose_device
from marl.core.errors import UserError


def test_auto_takes_a_gpu_only_for_enough_work(stand_in, capsys):
    assert choose_device("auto", GPU_PAYS_FROM / 2).type == "cpu"
    assert "too little work" in capsys.readouterr().err
    assert choose_device("auto", GPU_PAYS_FROM).type == "cuda"
    assert choose_device("cuda").type == "cuda"


@pytest.mark.parametrize("problem", ["no kernel image", "out of memory"])
def test_a_gpu_that_fails_a_first_operation_is_passed_over_or_refused(problem, capsys, monkeypatch):
    if problem == "no kernel image":
        monkeypatch.setattr(torch, "ones", Mock(side_effect=RuntimeError(f"{problem}\nmore")))
    with stand_in_gpu.installed(memory=0):
        assert choose_device("auto", GPU_PAYS_FROM).type == "cpu"
        assert problem in capsys.readouterr().err
        with pytest.raises(UserError, match=problem):
            choose_device("cuda")


def test_the_work_is_counted_from_the_layers_the_team_and_the_batch():
    with toy_training("env.agents=2", "algorithm.critic=central") as state:
        work = update_work(state.env.groups, {"team": state.experiment.algorithm}, worlds=8)
    actor, critic = 2 * 16 + 16 * 16, 2 * (2 + 1) * 16 + 16 * 16
    assert work == 5 * (actor + critic) * 2 * 32
