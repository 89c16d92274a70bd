from itertools import product

import numpy as np
import pytest
import torch

from marl.core.action_form import ActionForm

KINDS = pytest.mark.parametrize("array", [np.asarray, torch.tensor], ids=["numpy", "torch"])
FEW = ActionForm((2,), (3, 2), (-1, 10))
MANY = ActionForm((1, 3), (9, 4, 8), (0, -2, 1), scored=True)


@KINDS
def test_indices_stand_for_every_combination_in_turn(array):
    decoded = FEW.decode(array([[0, 1, 2, 3, 4, 5]]), constant=array)
    assert decoded.tolist() == [[list(pair) for pair in product([-1, 0, 1], [10, 11])]]


@KINDS
def test_a_combination_is_valid_if_each_of_its_choices_is(array):
    valid = FEW.policy_mask(array([[[True, False, True, False, True]]]), array)
    assert valid.tolist() == [[[False, True, False, False, False, True]]]


@KINDS
def test_each_number_takes_its_best_valid_score(array):
    generator = np.random.default_rng(0)
    scores, mask = generator.uniform(-1, 1, (20, 2, 21)), generator.random((20, 2, 21)) < 0.5
    mask[..., [1, 10, 20]] = True
    decoded = MANY.decode(array(scores), array(mask), array)
    for row in np.ndindex(20, 2):
        parts = np.split(np.where(mask[row], scores[row], -9), [9, 13])
        best = [start + part.argmax() for start, part in zip((0, -2, 1), parts, strict=True)]
        assert decoded[row].tolist() == [best]


@KINDS
def test_floats_only_change_their_shape(array):
    decoded = ActionForm((2, 2)).decode(array([[[1.0, 2, 3, 4]]]), constant=array)
    assert decoded.tolist() == [[[[1, 2], [3, 4]]]]
